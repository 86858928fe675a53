"""Corrected curves of a score, and their areas."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from weaksup.metrics.correction import monotone_joint, monotone_rates
from weaksup.metrics.evaluation import Tally, evaluate
from weaksup.metrics.formulas import precision_by_threshold
from weaksup.metrics.keywords import Keywords
from weaksup.typing import Floats


def roc_curve(
    y: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> tuple[Floats, Floats, Floats]:
    """Estimate the ROC curve on the true classes.

    Parameters
    ----------
    y, sample_weight, **contamination
        As for `confusion_matrix`.
    y_score : array-like of shape (n_rows,)
        Higher for rows more likely to be positive.
    pos_label : label, optional
        The class that faces all the rest. Of two classes, the default is the labelled class of PU
        data, and otherwise 1.

    Returns
    -------
    fpr, tpr : ndarray of shape (n_thresholds,)
        The rates at which scores reach each threshold. Both rise from 0 to 1.
    thresholds : ndarray of shape (n_thresholds,)
        Infinity, then the distinct scores in descending order.

    Examples
    --------
    >>> y, y_score = [1, 1, 0, 0, 0, 0], [0.9, 0.9, 0.9, 0.2, 0.2, 0.2]
    >>> fpr, tpr, _ = roc_curve(y, y_score, mixing=[[0.75, 0.25], [0, 1]])
    >>> fpr.round(2), tpr.round(2)
    (array([0., 0., 1.]), array([0., 1., 1.]))
    """
    tally = Tally.of_scores(y, y_score, sample_weight, contamination, pos_label)
    fpr, tpr = monotone_rates(tally.joint())
    return np.append(0, fpr), np.append(0, tpr), np.append(np.inf, tally.outputs)


def precision_recall_curve(
    y: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> tuple[Floats, Floats, Floats]:
    """Estimate the precision and the recall at each point of `roc_curve`, with its parameters.

    Returns
    -------
    precision, recall : ndarray of shape (n_thresholds + 1,)
        As in scikit-learn, recall falls, and the last point is a precision of 1 at a recall of 0.
    thresholds : ndarray of shape (n_thresholds,)
        The distinct scores in ascending order.
    """
    tally = Tally.of_scores(y, y_score, sample_weight, contamination, pos_label)
    joint = tally.joint()
    precision, recall = precision_by_threshold(monotone_joint(joint)), monotone_rates(joint)[1]
    return np.append(precision[::-1], 1), np.append(recall[::-1], 0), tally.outputs[::-1]


def roc_auc_score(
    y: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> float:
    """Estimate the area under `roc_curve`, with its parameters.

    As in scikit-learn, the default positive of two classes is the greater, except for PU data.
    """
    found = evaluate("roc_auc", y, y_score, sample_weight, contamination, pos_label=pos_label)
    return float(found.value())


def average_precision_score(
    y: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> float:
    """Estimate the area under the steps of `precision_recall_curve`, with its parameters."""
    found = evaluate(
        "average_precision", y, y_score, sample_weight, contamination, pos_label=pos_label
    )
    return float(found.value())
