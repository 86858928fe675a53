"""Corrected metrics as the `scoring` of scikit-learn's model selection."""

from typing import Any, Unpack

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weaksup.metrics.contamination import Keywords, check_keywords, read_contamination
from weaksup.metrics.evaluation import AREAS, check_metric, evaluate
from weaksup.typing import Features, Floats

# Enough of the unclipped value to order monotone curves that are all perfect, and no more.
_TIE_BREAK = 1e-6


@attrs.frozen(eq=False, kw_only=True)
class CorrectedScorer:
    """The result of `make_scorer`."""

    metric: str
    average: str | None
    pos_label: Any
    keywords: Keywords = attrs.field(repr=False)

    def __call__(
        self, estimator: Any, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        # The estimator's classes make up for labels that a small fold lacks.
        trained_on = np.asarray(getattr(estimator, "classes_", ())).tolist()
        keywords, pos_label = self.keywords, self.pos_label
        if trained_on:
            contamination, _ = read_contamination(y, trained_on, keywords)
            keywords = {**keywords, "labels": contamination.classes}
        if self.metric not in AREAS:
            output = estimator.predict(X)
        elif trained_on:
            positive = contamination.positive(pos_label, default_is_last=self.metric == "roc_auc")
            pos_label = contamination.classes.tolist()[positive]
            output = scores_for(pos_label, estimator, X)
        else:
            raise ValueError(f"{self.metric} needs a fitted classifier that has classes_.")
        found = evaluate(self.metric, y, output, sample_weight, keywords, self.average, pos_label)
        readings = np.nan_to_num(found.readings(found.tally.joint()))
        unclipped, steadiest = readings[0], readings[-1]
        return float(steadiest + _TIE_BREAK * (unclipped - steadiest))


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
    if metric == "class_risks" or average is None:
        raise ValueError("A scorer must give one number, not one for each class.")
    return CorrectedScorer(
        metric=metric, average=average, pos_label=pos_label, keywords=check_keywords(contamination)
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
