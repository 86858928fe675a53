"""Corrected metrics as the `scoring` of scikit-learn's model selection."""

from typing import Any, Unpack

import attrs
import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer as sklearn_scorer

from weaksup.metrics.evaluation import AREAS, check_metric, evaluate
from weaksup.metrics.keywords import Keywords, check_keywords, read_contamination
from weaksup.typing import Features, Floats

# Enough of the unclipped value to order monotone curves that are all perfect, and no more.
_TIE_BREAK = 1e-6


@attrs.frozen(eq=False, kw_only=True)
class CorrectedMetric:
    """A metric of weak labels and a model's output, unclipped, with its contamination bound."""

    metric: str
    average: str | None
    pos_label: Any
    keywords: Keywords = attrs.field(repr=False)

    def __call__(self, y: ArrayLike, y_pred: Any, sample_weight: ArrayLike | None = None) -> float:
        """Score predictions, or for an area, scores as scikit-learn's scorers hand them over.

        Those have a column for each sorted class, or for two classes are the second one's alone.
        """
        if self.metric not in AREAS:
            return self._evaluate(y, y_pred, sample_weight)
        bound = self._among(y, [])
        classes, scores = np.sort(bound.keywords["labels"]), np.asarray(y_pred)  # type: ignore[arg-type]
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return bound._evaluate(y, scores[:, classes.tolist().index(bound.pos_label)], sample_weight)

    def of_estimator(
        self, estimator: Any, X: Features, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> float:
        """Score an estimator, whose classes make up for labels that a small fold lacks."""
        trained_on = np.asarray(getattr(estimator, "classes_", ())).tolist()
        bound = self._among(y, trained_on) if trained_on else self
        if self.metric not in AREAS:
            return bound._evaluate(y, estimator.predict(X), sample_weight)
        if not trained_on:
            raise ValueError(f"{self.metric} needs a fitted classifier that has classes_.")
        return bound._evaluate(y, scores_for(bound.pos_label, estimator, X), sample_weight)

    def _among(self, y: ArrayLike, trained_on: list[Any]) -> "CorrectedMetric":
        """Return the metric with its classes settled, and for an area its positive class."""
        contamination, _ = read_contamination(y, trained_on, self.keywords)
        pos_label = self.pos_label
        if self.metric in AREAS:
            positive = contamination.positive(pos_label, default_is_last=self.metric == "roc_auc")
            pos_label = contamination.classes.tolist()[positive]
        keywords: Keywords = {**self.keywords, "labels": contamination.classes}
        return attrs.evolve(self, pos_label=pos_label, keywords=keywords)

    def _evaluate(self, y: ArrayLike, output: Any, sample_weight: ArrayLike | None) -> float:
        found = evaluate(
            self.metric, y, output, sample_weight, self.keywords, self.average, self.pos_label
        )
        readings = np.nan_to_num(found.readings(found.tally.joint()))
        unclipped, steadiest = readings[0], readings[-1]
        return float(steadiest + _TIE_BREAK * (unclipped - steadiest))


class CorrectedScorer(type(sklearn_scorer(max))):  # type: ignore[misc]
    """The result of `make_scorer`.

    Metadata routing, searches by several metrics and threshold tuning take only what scikit-learn's
    own `make_scorer` returns. This is such a scorer, which also reads the estimator's classes when
    it is called directly.
    """

    def __init__(self, metric: CorrectedMetric) -> None:
        method = ("predict_proba", "decision_function") if metric.metric in AREAS else "predict"
        self.__dict__.update(vars(sklearn_scorer(metric, response_method=method)))
        self.metric = metric

    def __call__(
        self, estimator: Any, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        return self.metric.of_estimator(estimator, X, y, sample_weight)

    def __repr__(self) -> str:
        return f"make_scorer({self.metric.metric!r})"


def make_scorer(
    metric: str,
    *,
    pos_label: Any = None,
    average: str = "binary",
    **contamination: Unpack[Keywords],
) -> CorrectedScorer:
    """Make a `scoring` for `GridSearchCV` or `cross_val_score` that takes weak labels.

    Every candidate and fold is corrected by the same contamination, as it is now. The scores are
    not clipped to [0, 1], since that would make the best candidates tie and bias a mean of folds.

    Parameters
    ----------
    metric : str
        "accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc" or
        "average_precision".
    pos_label, average, **contamination
        As for that metric's function.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from weaksup.datasets import flip_labels
    >>> X, y = make_blobs(5000, centers=[[0, 0], [8, 0]], random_state=0)
    >>> flip_rates = [[0.9, 0.1], [0.3, 0.7]]
    >>> noisy = flip_labels(y, flip_rates, random_state=0)
    >>> scoring = make_scorer("accuracy", flip_rates=flip_rates)
    >>> print(f"{cross_val_score(GaussianNB(), X, noisy, scoring=scoring).mean():.1f}")
    1.0
    """
    check_metric(metric, average, pos_label)
    if contamination.get("gold") is not None:
        raise ValueError(
            "A scorer sees other rows in each fold, so it cannot take gold. Pass the output of "
            "cross_val_predict to a metric instead."
        )
    if metric == "class_risks" or average is None:
        raise ValueError("A scorer must give one number, not one for each class.")
    keywords = check_keywords(contamination)
    return CorrectedScorer(
        CorrectedMetric(metric=metric, average=average, pos_label=pos_label, keywords=keywords)
    )


def scores_for(label: Any, estimator: Any, X: Features) -> Floats:
    """Return a classifier's scores for one class against the rest."""
    classes = np.asarray(estimator.classes_).tolist()
    # Margins do not round to ties. But of several, one alone ignores how likely the rest are.
    by_margin = hasattr(estimator, "decision_function") and (
        len(classes) <= 2 or not hasattr(estimator, "predict_proba")
    )
    scores = np.asarray(estimator.decision_function(X) if by_margin else estimator.predict_proba(X))
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    # A class that training never saw is equally unlikely everywhere.
    return np.asarray(scores[:, classes.index(label)] if label in classes else 0 * scores[:, 0])
