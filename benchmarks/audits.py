"""Find wrong labels and train despite them, by weaksup or by cleanlab, and judge the outcome."""

from typing import Any, NamedTuple

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.base import clone
from sklearn.metrics import average_precision_score

from weaksup.reductions import LabelNoiseClassifier
from weaksup.typing import Floats, Indices


class Audit(NamedTuple):
    flip_rates: Floats
    doubt: Floats
    flagged: Indices
    classifier: Any


def by_weaksup(X: Any, y: Indices, scorer: Any = None) -> Audit:
    fitted = LabelNoiseClassifier(scorer=scorer, criterion="accuracy", random_state=0).fit(X, y)
    return Audit(fitted.flip_rates_, fitted.label_error_proba_, fitted.label_errors(), fitted)


def by_cleanlab(X: Any, y: Indices, scorer: Any = None) -> Audit:
    peer = CleanLearning(clone(scorer, safe=False), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    issues = peer.fit(X, y).get_label_issues()
    flagged = np.flatnonzero(issues["is_label_issue"])
    return Audit(peer.noise_matrix.T, -issues["label_quality"].to_numpy(), flagged, peer)


def judge(
    audit: Audit, y: Indices, truth: Indices, X_test: Any, y_test: Indices
) -> dict[str, float]:
    is_wrong = y != truth
    return {
        "1 − AP": 1 - average_precision_score(is_wrong, audit.doubt),
        "flag error": np.mean(np.isin(np.arange(len(y)), audit.flagged) != is_wrong),
        "test error": np.mean(audit.classifier.predict(X_test) != y_test),
    }
