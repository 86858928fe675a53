"""The base class of reductions."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weaksup.classifier import BaseClassifier
from weaksup.metrics import accuracy_score
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel
from weaksup.typing import Features, Mask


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
        model = self.reduce(X, y)
        return self._fit_model(model.with_rows(sample_weight=sample_weight, groups=groups))

    def score(self, X: Features, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the true classes, from weak labels of the kind that `fit` takes.

        It is corrected by this estimator's own Π̂. To compare estimators, give them all the same
        one with `weaksup.metrics.make_scorer`. For clean labels, use scikit-learn's metrics.
        """
        predicted, pooled = self.predict(X), self.decontamination_.pooled
        if pooled is None:
            return accuracy_score(
                y, predicted, X=X, sample_weight=sample_weight, decontamination=self
            )
        test = self.reduce(X, y).with_rows(sample_weight=sample_weight, groups=None)
        assert test.pools is not None  # for the type checker
        named = test.pools.named @ _same(test.classes, self.classes_) @ pooled.pools.merge
        shares = test.pools.members @ normalize(named)
        weight = test.sample_weight * shares.any(axis=1)
        # Undoing the pools' flip rates gives each row an unbiased, signed indicator of its class.
        right = normalize(shares) @ np.linalg.pinv(pooled.flip_rates)
        right = right[_same(predicted, self.classes_)]
        return float(np.clip(np.average(right, weights=weight), 0, 1))


def _same(labels: NDArray[Any], classes: NDArray[Any]) -> Mask:
    return np.asarray(labels.astype(object)[:, None] == classes)
