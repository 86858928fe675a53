"""The rounds of co-training, in which each view learns from the other's labels."""

import warnings
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from scipy.optimize import linear_sum_assignment

from weaksup import ContaminationModel, Decontamination, IdentificationWarning
from weaksup.plugin import learn_classes, normalize, take_columns, warn
from weaksup.typing import Features, Floats, Indices
from weaksup_reductions.co_training._trust import cautious_posterior
from weaksup_reductions.co_training._views import look_dependent, view_scorer

# The test of dependence needs two fits of the second view, and a poor start is slow to take off.
_LEAST_ROUNDS = 4
# From 55% right, the views take about six rounds to agree. Dependent ones may drift for ever.
_MOST_ROUNDS = 10
# Refitting alone moves the views' agreement by about this much.
_LEAST_GAIN = 0.005
# Each class's present name counts as this many labels, so that one odd label cannot swap them.
_NAME_PRIOR = 1.0


@attrs.frozen(eq=False, kw_only=True)
class _View:
    """A view's likelihood ratios of the classes, for new rows."""

    columns: Indices
    predict_proba: Callable[[Features], Floats]
    class_shares: Floats

    def __call__(self, X: Features) -> Floats:
        return self.predict_proba(take_columns(X, self.columns)) / self.class_shares


@attrs.frozen(eq=False, kw_only=True)
class _Round:
    """What one view learnt from the other's labels."""

    view: _View
    found: Decontamination
    #: Of the training rows. Both are out of sample, so that they are a function of this view alone.
    scores: Floats
    ratios: Floats
    n_units: int


@attrs.frozen(eq=False)
class BothViews:
    """P(class | both views) for new rows. It holds no training row."""

    first: _View
    second: _View
    order: Indices

    def __call__(self, X: Features) -> Floats:
        return _joint(self.first(X), self.second(X), self.second.class_shares)[:, self.order]


def _joint(first: Floats, second: Floats, class_shares: Floats) -> Floats:
    """Independent views multiply their likelihood ratios."""
    return normalize(first * second * class_shares)


@attrs.frozen(eq=False, kw_only=True)
class CoTrained:
    """The end of the rounds. `first` is the first one's result, with its classes named.

    `proba` is the training rows' P(class | both views), out of sample, and
    `cautious` is the posterior that errors are counted against.
    """

    predict_proba: BothViews
    proba: Floats
    posterior: Floats
    cautious: Floats
    first: Decontamination
    n_rounds: int


def co_train(
    X: Features,
    views: tuple[Indices, Indices],
    model: ContaminationModel,
    given: Indices,
    weight: Floats,
    **options: Any,
) -> CoTrained:
    """Let the views label for each other, from the first round's `model`, and name the classes.

    `given` is each row's class or -1, and `options` are those of `decontaminate`.
    """
    # The core's doubts are of labels that the user never gave, and the next round mends.
    with warnings.catch_warnings(action="ignore", category=IdentificationWarning):
        rounds = _take_turns(X, views, model, given, weight, options)
    are_dependent = _are_dependent(rounds, given, weight, 1 - options["confidence_level"])
    if doubt := _find_doubt(rounds, given, are_dependent):
        warn(doubt)
    # The given labels name the classes, which a rule may have the wrong way round.
    identity, labelled = np.eye(len(model.classes)), (given >= 0) & (weight > 0)
    before, last = rounds[-2:]
    proba = _joint(before.ratios, last.ratios, last.view.class_shares)
    order = _match(identity[given[labelled]].T @ proba[labelled] + _NAME_PRIOR * identity)
    posterior = np.where(given[:, None] < 0, proba[:, order], identity[given])
    # The core names the classes by the greatest diagonal, which a poor start can get wrong.
    first = rounds[0].found
    columns = _match(posterior.T @ (first.posterior * model.sample_weight[:, None]))
    return CoTrained(
        predict_proba=BothViews(before.view, last.view, order),
        proba=proba[:, order],
        posterior=posterior,
        cautious=cautious_posterior(
            [before.ratios[:, order], last.ratios[:, order]],
            last.view.class_shares[order],
            given,
            weight,
            are_dependent=are_dependent,
        ),
        first=attrs.evolve(first, classes=model.classes[np.argsort(columns)]),
        n_rounds=len(rounds),
    )


def _take_turns(
    X: Features,
    views: tuple[Indices, Indices],
    model: ContaminationModel,
    given: Indices,
    weight: Floats,
    options: dict[str, Any],
) -> list[_Round]:
    """Fit the views in turn, each to the other's labels, while they come to agree better."""
    rounds, agreements = [], []
    for turn in range(_MOST_ROUNDS):
        scorer = view_scorer(options["scorer"], X, views[1 - turn % 2])
        learnt = learn_classes(model, **options | {"scorer": scorer})
        shares = learnt.decontamination.class_shares.clip(1e-12)
        rounds.append(
            _Round(
                view=_View(
                    columns=views[1 - turn % 2],
                    predict_proba=learnt.predict_proba,
                    class_shares=shares,
                ),
                found=learnt.decontamination,
                scores=learnt.scores,
                ratios=learnt.proba / shares,
                n_units=learnt.n_units,
            )
        )
        # Not the posteriors: they have seen the other view's label, and would hand it back.
        sample = np.where(given < 0, rounds[-1].ratios.argmax(axis=1), given)
        agreements.append(np.average(sample == model.sample, weights=weight))
        if len(rounds) >= _LEAST_ROUNDS and agreements[-1] < agreements[-3] + _LEAST_GAIN:
            break
        if not np.bincount(sample, weight, len(model.classes)).all():
            sample = model.sample  # this view lost a class, which the other may still find
        view = take_columns(X, views[turn % 2])
        model = model.replace(X=view, sample=sample, sample_weight=weight, gold=None)
    return rounds


def _are_dependent(rounds: list[_Round], given: Indices, weight: Floats, level: float) -> bool:
    """Test whether the views share more than the class, by their first and their last scores."""
    rows = (given < 0) & (weight > 0)
    weak = np.eye(len(rounds[0].found.classes))[rounds[0].found.sample]
    first = weak[rows], rounds[1::2][-1].scores[rows]
    second = rounds[0].scores[rows], rounds[::2][-1].scores[rows]
    n_rows = rows.mean() * rounds[-1].n_units
    return bool(rows.any()) and look_dependent(first, second, n_rows, level)


def _find_doubt(rounds: list[_Round], given: Indices, are_dependent: bool) -> str | None:
    """Say why the rounds cannot be trusted, if they cannot."""
    start, end = (rounds[k].found.diagnostics.distinguishable for k in (0, -1))
    # Views that agree in the end have made up for a poor start, if labels name the classes.
    if not end or not (start or (given >= 0).any()):
        return (
            "As far as the second view can tell, the weak classifier is no better than chance, "
            "so the classes are not identified. Give more labels or a better rule, and check "
            "that each view says something about the class."
        )
    if are_dependent:
        return (
            "The views seem to share more than the class, so they may agree on wrong labels, "
            "and risks_ may be too low. To measure it, check the rows that rows_to_check(100) "
            "names and fit again with gold=, or choose views that are measured separately."
        )
    return None


def _match(agreement: Floats) -> Indices:
    """Return the column that goes with each row, for the greatest total."""
    return linear_sum_assignment(agreement, maximize=True)[1]
