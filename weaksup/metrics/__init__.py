"""Any model's performance on the true classes, from weak test labels.

The names and the order of arguments are scikit-learn's, with the weak labels first. Every function
takes the contamination as keywords, which `confusion_matrix` describes.
"""

from weaksup.metrics.classification import (
    accuracy_score,
    balanced_accuracy_score,
    class_risks,
    confusion_matrix,
    f1_score,
    precision_score,
    recall_score,
)
from weaksup.metrics.interval import MetricInterval, confidence_interval
from weaksup.metrics.ranking import (
    average_precision_score,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)
from weaksup.metrics.scorer import make_scorer

__all__ = [
    "MetricInterval",
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "class_risks",
    "confidence_interval",
    "confusion_matrix",
    "f1_score",
    "make_scorer",
    "precision_recall_curve",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]
