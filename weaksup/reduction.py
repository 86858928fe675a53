"""The base class of reductions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weaksup.chunks import align, each_chunk, map_chunks
from weaksup.classifier import BaseClassifier
from weaksup.containers import as_rows, is_lazy, is_missing, take_rows
from weaksup.diagnostics import warn
from weaksup.labels import check_class_count, quote
from weaksup.metrics import accuracy_score
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, check_weights
from weaksup.typing import Features, Floats, Indices, Mask

__all__ = ["Reduction", "state_problem"]

Reduce = Callable[[Features, Any], ContaminationModel]


class Reduction(BaseClassifier, ABC):
    """A scikit-learn classifier for one kind of weak label. A subclass needs only `reduce`.

    It has the parameters and the fitted attributes of `MinmaxClassifier`.
    """

    @abstractmethod
    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        """State the problem: which sample each row is in, and what is known of Π."""

    def fit(
        self,
        X: Features,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the true classes from weak labels.

        Parameters
        ----------
        X : array-like, sparse matrix, data frame or list, of n_rows rows
        y : array-like of n_rows weak labels
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.
        groups : array-like of shape (n_rows,), optional
            Rows of one group are held out together when they are scored.
        """
        return self._fit_model(state_problem(self.reduce, X, y, sample_weight, groups))

    def score(self, X: Features, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the true classes, from weak labels of the kind that `fit` takes.

        It is corrected by this estimator's own Π̂. To compare estimators, give them all the same
        one with `weaksup.metrics.make_scorer`. For clean labels, use scikit-learn's metrics.
        """
        predicted, pooled = self.predict(X), self.decontamination_.pooled
        if pooled is None and np.linalg.matrix_rank(self.mixing_) < len(self.classes_):
            warn("The labels do not tell the classes apart, so the accuracy is unknown.")
            return np.nan
        if pooled is None:
            X = None if is_lazy(X) else X  # the closer estimate would collect all probabilities
            return accuracy_score(
                y, predicted, X=X, sample_weight=sample_weight, decontamination=self
            )
        labels, named = self.named_classes(y)
        if len(named) != len(predicted):
            raise ValueError(f"X has {len(predicted)} rows, but y has {len(named)}.")
        if not _same(labels, self.classes_).any():
            raise ValueError(
                f"y holds {quote(labels)}, but the classes are {quote(self.classes_)}."
            )
        # Undoing the pools' flip rates gives each row an unbiased, signed indicator of its class.
        pools = normalize(named) @ _same(labels, self.classes_) @ pooled.pools.merge
        right = (pools @ np.linalg.pinv(pooled.flip_rates))[_same(predicted, self.classes_)]
        weight = check_weights(sample_weight, predicted) * named.any(axis=1)
        return float(np.clip(np.average(right, weights=weight), 0, 1))

    def named_classes(self, y: Any) -> tuple[NDArray[Any], Floats]:
        """Return the classes in y, and how often each row names each. `score` needs it to pool."""
        raise NotImplementedError("To score a model that pools its samples, define named_classes.")


def state_problem(
    reduce: Reduce, X: Features, y: Any, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> ContaminationModel:
    """Return a reduction's model with weights and groups. A label of no weight is left out."""
    if is_lazy(X):
        X, reduce = as_rows(X), partial(_reduce_lazily, reduce)
        y = align(y, X) if is_lazy(y) else y
    model = reduce(X, y)
    if sample_weight is not None and model.pools is None:
        weight = check_weights(sample_weight, model.X)
        lost = np.flatnonzero(model.totals(weight) == 0)
        if len(lost):  # such rows keep their places, under a label that counts
            _, row = max(each_chunk(_heaviest, weight), key=itemgetter(0))
            model = reduce(X, _relabel(y, np.isin(model.sample, lost), row))
    return model.with_rows(sample_weight=sample_weight, groups=groups)


def _heaviest(start: int, weight: Floats) -> tuple[float, int]:
    """Return a chunk's greatest weight and its row. Dask's argmax fails on an empty partition."""
    return weight.max(), start + int(weight.argmax())


def _relabel(y: Any, is_lost: Mask, row: int) -> Any:
    """Give some rows the label of another."""
    if is_lazy(y) and is_lazy(is_lost):
        return np.where(is_lost, y[row : row + 1], y)
    return take_rows(as_rows(y, "y"), np.where(np.asarray(is_lost), row, np.arange(len(is_lost))))


def _reduce_lazily(reduce: Reduce, X: Features, y: Any) -> ContaminationModel:
    """State the problem without reading X, and if y is lazy too, for its distinct labels."""
    if not len(X):
        raise ValueError("X has no rows.")
    if not is_lazy(y):
        return reduce(np.broadcast_to(0.0, X.shape), y).replace(X=X, sample_weight=None)
    if y.shape != X.shape[:1]:
        raise ValueError(f"X has {len(X)} rows, so y needs one label each, got shape {y.shape}.")
    labels = _distinct(0, np.concatenate(list(each_chunk(_distinct, y))))
    try:
        # Labels that do not repeat would be refused as an id column.
        model = reduce(np.zeros((2 * len(labels), *X.shape[1:])), np.tile(labels, 2))
    except ValueError as error:
        error.add_note("As y is a Dask array, any row or count above is of its distinct labels.")
        raise
    sample = map_chunks(partial(_samples, labels, model.sample), y, shape=(), dtype=np.intp)
    return model.replace(X=X, sample=sample, sample_weight=None)


def _distinct(start: int, y: NDArray[Any]) -> NDArray[Any]:
    labels = np.fromiter(dict.fromkeys(_keys(y)), object) if y.dtype == object else np.unique(y)
    check_class_count(len(labels) - 1)  # one may be the marker of unlabeled rows
    return labels


def _samples(labels: NDArray[Any], sample: Indices, start: int, y: NDArray[Any]) -> Indices:
    if y.dtype != object:
        return sample[np.searchsorted(labels, y)]
    position = {label: index for index, label in enumerate(labels)}
    return sample[[position[label] for label in _keys(y)]]


def _keys(y: NDArray[Any]) -> NDArray[Any]:
    """Make all gaps equal. Among objects they cannot be sorted, and NaN differs from itself."""
    return np.where(is_missing(y), np.array(None), y)


def _same(labels: NDArray[Any], classes: NDArray[Any]) -> Mask:
    return np.asarray(labels.astype(object)[:, None] == classes.astype(object))
