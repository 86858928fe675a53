"""From a lesson to a rule that predicts the true classes, and its estimated errors."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup.calibration import corrected_risks, effective_sizes
from weaksup.classify._criteria import (
    Criterion,
    decide,
    match_predicted_shares,
    minimise_worst_risk,
)
from weaksup.classify._lesson import Lesson
from weaksup.exceptions import warn
from weaksup.labels import quote
from weaksup.mixing import normalize
from weaksup.typing import Features, Floats

# Slight overlap makes a small risk come out this far below zero, and does no harm.
_LEAST_EXCESS = 0.02


@attrs.frozen(eq=False, kw_only=True)
class Rule:
    """All that is needed to predict.

    Attributes
    ----------
    proba : callable
        Gives P(class | row) at the class shares of the rows that were learnt.
    shift : ndarray of shape (n_classes,)
        The ratio of the class shares that predictions refer to, to those.
    gains : ndarray of shape (n_classes,) or (n_classes, n_classes)
        What `decide` weighs the probabilities by.
    counted_risks : ndarray of shape (n_classes,)
        The corrected error on each class, which chance can take outside [0, 1].
    """

    proba: Callable[[Features], Floats]
    shift: Floats
    gains: Floats
    counted_risks: Floats

    @property
    def risks(self) -> Floats:
        return self.counted_risks.clip(0, 1)


def learn_rule(lesson: Lesson, criterion: Criterion) -> Rule:
    """Return the rule that the criterion prefers, with its corrected risks.

    If new rows get other probabilities than those that the rule was chosen on, it is carried over
    to them by the share that it gives each class.
    """
    shift = np.ones(len(lesson.sizes))
    if lesson.target_shares is not None:
        shift = lesson.target_shares / np.maximum(normalize(lesson.sizes), 1e-12)
    if criterion.levels is None:
        gains = criterion.gains(lesson.sizes, shift)
    else:
        gains = _tune(criterion, criterion.levels, lesson, shift)
    predicted = decide(lesson.proba, gains)
    risks = corrected_risks(predicted, lesson.class_weights)
    if lesson.final_proba is not None and criterion.levels is not None:
        wanted = normalize(np.bincount(predicted, lesson.weight, len(gains)).astype(float))
        gains = match_predicted_shares(lesson.final_proba, lesson.weight, gains, wanted)
    return Rule(proba=lesson.final, shift=shift, gains=gains, counted_risks=risks)


def _tune(criterion: Criterion, levels: Floats, lesson: Lesson, shift: Floats) -> Floats:
    """Return the gains that meet a criterion's levels, and keep the worst other error least.

    Inseparable classes are tuned as one, or the rule would give up on them all.
    """
    merge, n_merged = lesson.merge, lesson.merge.sum(axis=0)
    proba, weights = lesson.proba, lesson.class_weights
    if merge.shape != (merge.trace(),) * 2:
        proba, weights = proba @ merge, weights @ merge / n_merged
    levels = np.fmin.reduce(np.where(merge.toarray() > 0, levels[:, None], np.nan))
    start = criterion.gains(lesson.sizes @ merge, shift @ merge / n_merged)
    # Where a class's error is not known, the others must not pay for it.
    measured = effective_sizes(lesson.weight, weights) * (lesson.is_known @ merge > 0)
    tuned = minimise_worst_risk(proba, weights, start, levels, measured)
    return np.asarray((merge @ (tuned * n_merged)).clip(1e-300))


def warn_of_negative_risks(rule: Rule, lesson: Lesson, classes: NDArray[Any]) -> None:
    """No error is negative, so one that seems so beyond doubt shows that Π̂ is wrong."""
    risks, sizes = rule.counted_risks, lesson.measured_sizes
    if sizes is None:
        return
    # Among many classes, the least of the errors strays further by chance.
    impossible = risks < -_LEAST_EXCESS - np.sqrt(np.maximum(np.log(len(risks)), 1) / sizes)
    if impossible.any():
        warn(
            f"The estimated errors of the classes {quote(classes[impossible])} are negative, so "
            "too many labels are taken for wrong. risks_ is too low, and a level may not be met."
        )
