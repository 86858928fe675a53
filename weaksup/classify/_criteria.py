"""Decision rules: from class probabilities to the prediction that a criterion prefers.

A rule has a gain for each class, and predicts the class with the greatest probability times gain.
With costs it has a matrix of gains, by the true class and then the predicted one.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup._utils.validation import check_choice, check_level
from weaksup.classify._search import SOFTNESS, Move, descend
from weaksup.labels import quote
from weaksup.model import match_frame_labels
from weaksup.typing import CriterionLike, Floats, Indices

# The price of exceeding a Neyman-Pearson level, against 1 for the other classes' error.
_EXCESS_PRICE = 1e3
# The risk of a class with fewer effective rows is mostly noise, which the rest must not pay for.
_MEASURABLE_ROWS = 5


@attrs.frozen(eq=False, kw_only=True)
class Criterion:
    """A criterion: costs, each class's error level (NaN to minimise), accuracy or balance."""

    costs: Floats | None = None
    levels: Floats | None = None
    is_accuracy: bool = False

    def gains(self, sizes: Floats, shift: Floats) -> Floats:
        """Return the rule if it follows from the probabilities alone, or else where to start.

        With costs, a prediction gains minus its expected cost. Otherwise each class's probability
        is divided by its size, which makes the errors of all classes count alike.

        Parameters
        ----------
        sizes : ndarray of shape (n_classes,)
            The classes' numbers of rows, to which the probabilities refer.
        shift : ndarray of shape (n_classes,)
            The factor by which each size changes where the costs will be paid.

        Returns
        -------
        gains : ndarray of shape (n_classes,), or with costs, (n_classes, n_classes)
        """
        if self.is_accuracy:
            return shift
        if self.costs is not None:
            return np.asarray(-shift[:, None] * self.costs)
        return np.asarray(1 / np.maximum(sizes, min(_MEASURABLE_ROWS, sizes.mean() / 10)))


def decide(proba: Floats, gains: Floats) -> Indices:
    """Return the class that a rule predicts for each row."""
    return np.asarray((proba @ gains if gains.ndim == 2 else proba * gains).argmax(axis=1))


def check_criterion(criterion: CriterionLike, classes: NDArray[Any], null: int = 0) -> Criterion:
    """Validate a criterion. A bare Neyman-Pearson level applies to the class at index `null`."""
    levels = np.full(len(classes), np.nan)
    if isinstance(criterion, str):
        check_choice(criterion, "criterion", ["minmax", "accuracy", "balanced"])
        return {
            "minmax": Criterion(levels=levels),
            "accuracy": Criterion(is_accuracy=True),
            "balanced": Criterion(),
        }[criterion]
    if isinstance(criterion, Real):
        criterion = {classes[null]: float(criterion)}
    if isinstance(criterion, Mapping):
        # Names are compared as text too, because the keys of a TOML table can be nothing else.
        position = {key: k for k, name in enumerate(classes) for key in (str(name), name)}
        for label, level in criterion.items():
            if label not in position:
                raise ValueError(f"criterion names {label!r}; the classes are {quote(classes)}.")
            levels[position[label]] = check_level(level, "A Neyman-Pearson criterion")
        if not np.isnan(levels).any():
            raise ValueError("criterion must leave one class without a level, to be minimised.")
        return Criterion(levels=levels)
    costs = np.asarray(match_frame_labels(criterion, "criterion", classes, classes), dtype=float)
    if costs.shape != (len(classes),) * 2 or not np.isfinite(costs).all():
        raise ValueError(
            "criterion must be a name, a Neyman-Pearson level, or finite costs[true, predicted] "
            f"for the classes {quote(classes)}, got {criterion!r}."
        )
    return Criterion(costs=costs)


def minimise_worst_risk(
    proba: Floats, weights: Floats, gains: Floats, levels: Floats, sizes: Floats
) -> Floats:
    """Tune gains for the least max R̂_ℓ, holding classes that have a level to it.

    A class's risk R̂_ℓ is the estimated share of its rows that the rule gets wrong. Raising its gain
    lowers that, at the others' expense. The search moves one gain at a time, to lower a smooth
    maximum of the risks plus a price for exceeding any level.

    Parameters
    ----------
    proba : ndarray of shape (n_rows, n_classes)
    weights : ndarray of shape (n_rows, n_classes)
        Each class's weights on the rows, from `class_weights`. A column sums to 1, and its negative
        entries cancel the rows of other classes that carry the label.
    gains : ndarray of shape (n_classes,)
        The rule to start from.
    levels : ndarray of shape (n_classes,)
        The greatest risk allowed, or NaN for a class whose risk is to be minimised.
    sizes : ndarray of shape (n_classes,)
        Effective numbers of rows. A class that is too small to measure is left out of the maximum.

    Returns
    -------
    gains : ndarray of shape (n_classes,)

    References
    ----------
    G. Blanchard and C. Scott, "Decontamination of Mutually Contaminated Models", AISTATS 2014.
    """
    bounded = ~np.isnan(levels)
    tuned = bounded | (sizes >= _MEASURABLE_ROWS)
    free = tuned & ~bounded if (tuned & ~bounded).any() else ~bounded
    if (bounded | free).sum() < 2:
        return gains
    if (~(bounded | free)).any():
        gains = np.minimum(gains, gains[bounded | free].max())

    def loss(risks: Floats, moved: Move, softness: float) -> Floats:
        is_free, is_bounded = free[moved.classes], bounded[moved.classes]
        unmoved = np.ones(len(risks), dtype=bool)
        unmoved[moved.classes] = False
        worst = np.logaddexp(
            _log_sum_exp(np.maximum(moved.risks[is_free], 0) / softness),
            _log_sum_exp(np.maximum(risks[free & unmoved], 0) / softness),
        )
        excess = (moved.risks - levels[moved.classes, None])[is_bounded].clip(0).sum(axis=0)
        excess += (risks - levels)[bounded & unmoved].clip(0).sum()
        # A hard limit would also stall the search, so it too sharpens by stages.
        price = excess / softness**2 / 2 if softness > SOFTNESS[-1] else _EXCESS_PRICE
        return np.asarray(softness * worst + price * excess)

    def urgency(risks: Floats) -> Floats:
        return np.where(bounded, np.where(risks > levels, np.inf, 1), risks)

    return descend(proba, weights, gains, np.flatnonzero(tuned), loss, urgency)


def match_predicted_shares(proba: Floats, weight: Floats, gains: Floats, shares: Floats) -> Floats:
    """Tune gains until each class is predicted for its share of the rows.

    This carries a rule over to better probabilities without looking at any label.

    Parameters
    ----------
    proba : ndarray of shape (n_rows, n_classes)
    weight : ndarray of shape (n_rows,)
    gains : ndarray of shape (n_classes,)
        The rule to start from.
    shares : ndarray of shape (n_classes,)
        The share of the weight for which each class should be predicted.

    Returns
    -------
    gains : ndarray of shape (n_classes,)
    """
    weights = np.broadcast_to((weight / weight.sum())[:, None], proba.shape)

    def loss(missed: Floats, moved: Move, softness: float) -> Floats:
        return np.asarray(np.abs(1 - moved.risks[0] - shares[moved.classes[0]]) * len(shares))

    def urgency(missed: Floats) -> Floats:
        return np.asarray(np.abs(1 - missed - shares))

    return descend(proba, weights, gains, np.arange(len(shares)), loss, urgency)


def _log_sum_exp(values: Floats) -> Floats:
    """Reduce the first axis, which may be empty. SciPy's would take most of the search's time."""
    if not len(values):
        return np.array(-np.inf)
    peak = values.max(axis=0)
    return np.asarray(peak + np.log(np.exp(values - peak).sum(axis=0)))
