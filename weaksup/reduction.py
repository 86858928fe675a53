"""The base class of reductions."""

from abc import ABC, abstractmethod
from typing import Any, Self

from numpy.typing import ArrayLike

from weaksup.classifier import BaseClassifier
from weaksup.metrics import accuracy_score
from weaksup.model import ContaminationModel
from weaksup.typing import Features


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
        predicted = self.predict(X)
        return accuracy_score(y, predicted, sample_weight=sample_weight, decontamination=self)
