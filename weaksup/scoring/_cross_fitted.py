"""Out-of-sample scores from any scikit-learn classifier or Pipeline."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from weaksup._utils.containers import count_rows, take_rows
from weaksup._utils.jobs import Jobs
from weaksup.scoring._class_weights import find_undoing, undo
from weaksup.scoring._folds import Splits, in_halves
from weaksup.typing import Features, Floats, Indices

# A soft target enters as one weighted copy of the row per class. Lighter copies are left out.
_LEAST_TARGET = 0.02
# Repeating rows in place of weighting them makes a fit at most about this many times as large.
_MOST_REPEATS = 3
# A classifier memorises if its squared error on rows that it learnt is under this part of that on
# rows that it did not. Linear models were above it, and forests near 0. This many rows tell.
_MEMORISED, _PROBED_ROWS = 0.7, 1000


class CrossFittedScorer:
    """Fits a clone of the classifier for each split, and averages the clones on new rows.

    The clones learn the labels 0, 1, ..., which are the positions of `names`.
    """

    def __init__(
        self, classifier: Any, splits: Splits, seed: int, jobs: Jobs, names: Sequence[Any] = ()
    ) -> None:
        self.names = list(names)
        self.classifier = clone(classifier)
        unseeded = [
            name
            for name, value in self.classifier.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self.classifier.set_params(**dict.fromkeys(unseeded, seed))
        self.splits = splits
        self.seed = seed
        self.jobs = jobs
        self._earlier: CrossFittedScorer | None = None
        self._memorises = True

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        self.n_columns_ = targets.shape[1]
        fit = partial(self._fit_split, X, _weighted_copies(targets, weight))
        fitted = list(self.jobs.map(fit, self.splits, "folds", threads=False))
        self.models_ = [model for model, _ in fitted]
        if any(classifier is not None for classifier, _ in self.models_):
            self._earlier = None
        responses = np.empty_like(targets)
        for (_, test), (_, response) in zip(self.splits, fitted, strict=True):
            responses[test] = response
        self.margin_map_ = None
        if any(_gives_margins(classifier) for classifier, _ in self.models_):
            rows, labels, copies = _entries(_weighted_copies(targets, weight))
            self.margin_map_ = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
            weights = {"logisticregression__sample_weight": copies}
            _fit(self.margin_map_, responses[rows], labels, weights)
        scores = self._probabilities(responses)
        self._memorises = self._does_memorise(X, targets, weight, scores)
        self.factors_ = find_undoing(scores, weight, weight @ targets)
        return undo(scores, self.factors_)

    def predict(self, X: Features) -> Floats:
        if self._earlier is not None:
            self._earlier.predict(X)  # a refit to one class has no classifier to refuse bad rows
        responses = np.mean([self._respond(model, X) for model in self.models_], axis=0)
        return undo(self._probabilities(responses), self.factors_)

    def for_soft_targets(self, *, draft: bool = False) -> "CrossFittedScorer | None":
        if _weight_parameter(self.classifier) is None:
            return None
        # A classifier that memorises gains from every row and every further fit. Any other predicts
        # as well from the mean of two fits to halves, which cost as much as one fit to all rows.
        splits = self.splits if draft or self._memorises else in_halves(self.splits)
        scorer = CrossFittedScorer(self.classifier, splits, self.seed, self.jobs, self.names)
        scorer._earlier = self if hasattr(self, "models_") else None
        return scorer

    def without_rows(self) -> "CrossFittedScorer":
        scorer = copy(self)
        scorer.splits, scorer._earlier = [], self._earlier and self._earlier.without_rows()
        return scorer

    def _does_memorise(
        self, X: Features, targets: Floats, weight: Floats, held_out: Floats
    ) -> bool:
        train = self.splits[0][0]
        train = train[weight[train] > 0]
        rows = train[:: len(train) // _PROBED_ROWS + 1]
        if not len(rows):
            return True
        learnt = self._probabilities(self._respond(self.models_[0], take_rows(X, rows)))
        seen, unseen = (np.sum((each - targets[rows]) ** 2) for each in (learnt, held_out[rows]))
        return bool(seen < _MEMORISED * unseen)

    def _fit_split(
        self, X: Features, copies: Any, split: tuple[Indices, Indices]
    ) -> tuple[tuple[Any, Indices], Floats]:
        train, test = split
        rows, labels, copies = _entries(copies[train])
        # A rare label can be missing from a split, and some classifiers insist on 0, 1, ...
        seen, labels = np.unique(labels, return_inverse=True)
        classifier = None
        if len(seen) > 1:
            parameter = _weight_parameter(self.classifier)
            weights = {parameter: copies} if parameter and (copies != 1).any() else {}
            if parameter is None:
                rows, labels = (np.repeat(each, _repeats(copies)) for each in (rows, labels))
            classifier = _fit(self._clone(seen), take_rows(X, train[rows]), labels, weights)
        return (classifier, seen), self._respond((classifier, seen), take_rows(X, test))

    def _clone(self, seen: Indices) -> Any:
        """Return an unfitted classifier, with any `class_weight` by label turned into its codes."""
        classifier = clone(self.classifier)
        # In y, an unlabeled batch is -1.
        names = [-1 if name is None else name for name in self.names]
        for parameter, by_label in classifier.get_params().items():
            is_weights = parameter.rpartition("__")[2] == "class_weight"
            if is_weights and isinstance(by_label, dict) and set(by_label) <= set(names):
                by_position = {names.index(name): each for name, each in by_label.items()}
                by_code = {code: by_position.get(k, 1.0) for code, k in enumerate(seen.tolist())}
                classifier.set_params(**{parameter: by_code})
        return classifier

    def _respond(self, model: tuple[Any, Indices], X: Features) -> Floats:
        classifier, seen = model
        if classifier is None:
            response, floor = np.ones((count_rows(X), len(seen))), 0.0
        elif not _gives_margins(classifier):
            response, floor = classifier.predict_proba(X), 0.0
        else:
            margin = classifier.decision_function(X)
            response = np.column_stack([-margin, margin]) if margin.ndim == 1 else margin
            floor = response.min(axis=1, keepdims=True)
        if response.shape[1] != len(seen) or not np.isfinite(response).all():
            raise ValueError(
                f"scorer must give one finite score for each of the {len(seen)} labels, but gave "
                f"{response.shape[1]} per row, {np.sum(~np.isfinite(response))} of them not finite."
            )
        full = np.zeros((len(response), self.n_columns_)) + floor
        full[:, seen] = response
        return full

    def _probabilities(self, responses: Floats) -> Floats:
        if self.margin_map_ is None:
            return responses
        probabilities = np.zeros_like(responses)
        probabilities[:, self.margin_map_.classes_] = self.margin_map_.predict_proba(responses)
        return probabilities


def _gives_margins(fitted: Any) -> bool:
    """Tell whether a classifier has no probabilities. Some, as stacks, know only once fitted."""
    if fitted is None or hasattr(fitted, "predict_proba"):
        return False
    if not hasattr(fitted, "decision_function"):
        raise TypeError(f"scorer must have predict_proba or decision_function, got {fitted!r}.")
    return True


def _weighted_copies(targets: Floats, weight: Floats) -> sparse.csr_array:
    """Return the weight with which each row is learnt under each label."""
    least = np.minimum(_LEAST_TARGET, targets.max(axis=1, keepdims=True))
    return sparse.csr_array((targets >= least) * targets * weight[:, None])


def _entries(copies: sparse.csr_array) -> tuple[Indices, Indices, Floats]:
    entries = copies.tocoo()
    return entries.row.astype(np.intp), entries.col.astype(np.intp), entries.data


def _repeats(weight: Floats) -> Indices:
    """Return how often to repeat rows for a classifier that takes no weights: at least once."""
    unit = max(weight.min(), weight.mean() / _MOST_REPEATS)
    return np.asarray(np.maximum(np.rint(weight / unit), 1), dtype=np.intp)


def _fit(classifier: Any, X: Features, labels: Indices, weights: dict[str, Floats]) -> Any:
    # With routing on, a Pipeline would refuse weights that its steps had not requested.
    with config_context(enable_metadata_routing=False):
        return classifier.fit(X, labels, **weights)


def _weight_parameter(classifier: Any) -> str | None:
    """Return the name under which `fit` takes weights, if it does."""
    if isinstance(classifier, Pipeline):
        step, last = classifier.steps[-1]
        inner = _weight_parameter(last)
        return inner and f"{step}__{inner}"
    return "sample_weight" if has_fit_parameter(classifier, "sample_weight") else None
