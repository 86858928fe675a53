"""Predictions from a fitted rule, and the small object that holds nothing else."""

from copy import copy
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import InputTags, Tags, get_tags

from weaksup._utils.chunks import over_rows
from weaksup._utils.pickles import StampedEstimator
from weaksup._utils.validation import check_rows
from weaksup.classify._criteria import decide
from weaksup.classify._rule import Rule
from weaksup.mixing import normalize
from weaksup.typing import Features, Floats

# What `check_rows` notes of the columns in `fit`, and compares later rows with.
_COLUMNS = ("_columns", "n_features_in_", "feature_names_in_")


class PredictsByRule(ClassifierMixin):
    """The predictions of an estimator that has learnt a `Rule`."""

    _rule: Rule
    classes_: NDArray[Any]

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the true class that the criterion prefers for each row."""
        X = check_rows(self, X)
        predict = partial(_predict, self._rule, self.classes_)
        return over_rows(predict, X, (), self.classes_.dtype)

    def predict_proba(self, X: Features) -> Floats:
        """Return the calibrated probability of each true class, in the order of `classes_`.

        It refers to the class shares of the unlabeled sample if there is one, and otherwise to
        those of the training rows. The criterion does not change it.
        """
        X = check_rows(self, X)
        return over_rows(partial(_predict_proba, self._rule), X, self.classes_.shape, float)


class Predictor(PredictsByRule, StampedEstimator):
    """A fitted classifier's predictions and nothing else, for deployment.

    A classifier's `predictor` method makes one. It has no training row, nor any row's label, score
    or posterior. The default scorer grows only while more detail predicts better, and not at all
    beyond about 40,000 rows. A scorer of your own is kept as it was fitted, with whatever it holds.
    `score` is the accuracy against true labels.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    risks_ : ndarray of shape (n_classes,)
        The estimated error of `predict` on each true class.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had columns with text names.

    Examples
    --------
    >>> import pickle
    >>> from sklearn.datasets import load_iris
    >>> from weaksup.reductions import LabelNoiseClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> saved = pickle.dumps(LabelNoiseClassifier(random_state=0).fit(X, y).predictor())
    >>> pickle.loads(saved).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _input_tags = InputTags()

    @classmethod
    def of(cls, fitted: PredictsByRule) -> Self:
        """Take what is needed from a fitted classifier.

        :meta private:
        """
        predictor = cls()
        predictor._rule, predictor.classes_ = fitted._rule, fitted.classes_.copy()
        predictor._input_tags = get_tags(fitted).input_tags
        vars(predictor).update({key: vars(fitted)[key] for key in _COLUMNS if key in vars(fitted)})
        return predictor

    @property
    def risks_(self) -> Floats:
        return self._rule.risks

    def fit(self, X: Features, y: Any = None) -> NoReturn:
        """Refuse to learn. A Pipeline takes only steps that have this method."""
        raise TypeError("A Predictor cannot be fitted. Fit a classifier, and call predictor().")

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags = copy(self._input_tags)
        return tags


def _predict(rule: Rule, classes: NDArray[Any], X: Features) -> NDArray[Any]:
    return np.asarray(classes[decide(rule.proba(X), rule.gains)])


def _predict_proba(rule: Rule, X: Features) -> Floats:
    return normalize(rule.proba(X) * rule.shift)
