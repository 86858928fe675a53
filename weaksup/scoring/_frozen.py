"""Scores from a classifier that the user has fitted, and wrapped in `FrozenEstimator`."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from weaksup.exceptions import warn
from weaksup.model import Pools
from weaksup.scoring._class_weights import find_undoing, undo
from weaksup.scoring._cross_fitted import CrossFittedScorer
from weaksup.scoring._precomputed import PrecomputedScorer
from weaksup.typing import Features, Floats, Indices

# Scores that have seen the labels dispute under this part of the labels that they are unsure of,
# and of those that held-out scores dispute. The latter must be beyond chance, too.
_SEEN, _DEVIATIONS = 0.6, 3.0


def thaw(classifier: Any) -> Any:
    """Return what a frozen classifier, or a Pipeline that ends in one, wraps. Or else None."""
    if isinstance(classifier, Pipeline):
        *steps, (name, last) = classifier.steps
        inner = thaw(last)
        return None if inner is None else Pipeline([*steps, (name, inner)])
    return classifier.estimator if isinstance(classifier, FrozenEstimator) else None


class FrozenScorer:
    """Takes a frozen classifier's scores as they are, unless it was fitted to these very rows.

    It then agrees with their labels, right or wrong, and would hide all contamination. Unfitted
    copies of it are cross-fitted in its place.

    Parameters
    ----------
    frozen, thawed : CrossFittedScorer
        Of the classifier as it was given, and of what it wraps.
    pools : Pools
        To whose labels the frozen classifier's `classes_` are matched.
    """

    def __init__(self, frozen: CrossFittedScorer, thawed: CrossFittedScorer, pools: Pools) -> None:
        self.frozen, self.thawed, self.columns = frozen, thawed, PrecomputedScorer(pools)
        self.is_thawed = False
        self.factors: Floats | None = None

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        # A shallow copy of this scorer shares both, and must not refit the original's.
        self.frozen, self.thawed = copy(self.frozen), copy(self.thawed)
        self.is_thawed, classifier = False, self.frozen.classifier
        if hasattr(classifier, "predict_proba"):
            classifier.fit(X, targets.argmax(axis=1))  # for any steps before the frozen one
            scores = self._predict_frozen(X)
            self.factors = find_undoing(scores, weight, weight @ targets)
            scores = undo(scores, self.factors)
        else:
            scores = self.frozen.fit_score(X, targets, weight, units)
        n_disputed = _count_disputed(scores, targets, weight)
        if n_disputed > _SEEN * np.sum(1 - scores[weight > 0].max(axis=1)) + 1e-6:
            return scores
        held_out = self.thawed.fit_score(X, targets, weight, units)
        expected = _count_disputed(held_out, targets, weight)
        self.is_thawed = n_disputed < min(
            _SEEN * expected, expected - _DEVIATIONS * np.sqrt(expected)
        )
        if self.is_thawed:
            warn(
                f"The frozen scorer seems to have been fitted to these rows: it disputes "
                f"{n_disputed} labels, and held-out copies of it dispute {expected}. That would "
                "hide wrong labels, so the copies are used. If it never saw these rows, pass its "
                "probabilities with scorer='precomputed'."
            )
        return held_out if self.is_thawed else scores

    def predict(self, X: Features) -> Floats:
        if self.is_thawed:
            return self.thawed.predict(X)
        has_proba = hasattr(self.frozen.classifier, "predict_proba")
        return undo(self._predict_frozen(X), self.factors) if has_proba else self.frozen.predict(X)

    def for_soft_targets(self, *, draft: bool = False) -> CrossFittedScorer | None:
        return self.thawed.for_soft_targets(draft=draft) if self.is_thawed else None

    def without_rows(self) -> "FrozenScorer":
        scorer = copy(self)
        scorer.frozen, scorer.thawed = self.frozen.without_rows(), self.thawed.without_rows()
        return scorer

    def _predict_frozen(self, X: Features) -> Floats:
        classifier = self.frozen.classifier
        headings = np.asarray(getattr(classifier, "classes_", ())).tolist()
        return self.columns.arrange(classifier.predict_proba(X), headings)


def _count_disputed(scores: Floats, targets: Floats, weight: Floats) -> int:
    """Count the rows whose best score is for a label that they do not have."""
    own = targets[np.arange(len(targets)), scores.argmax(axis=1)]
    return int(np.count_nonzero((own == 0) & (weight > 0)))
