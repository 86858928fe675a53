"""The base class of reductions."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weaksup.classifier import BaseClassifier
from weaksup.containers import is_lazy
from weaksup.diagnostics import warn
from weaksup.labels import quote
from weaksup.metrics import accuracy_score
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, check_weights
from weaksup.problem import state_problem
from weaksup.typing import Features, Floats, Mask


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


def _same(labels: NDArray[Any], classes: NDArray[Any]) -> Mask:
    return np.asarray(labels.astype(object)[:, None] == classes.astype(object))
