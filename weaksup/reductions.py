"""One estimator for each kind of weak label. No module of the core imports this one."""

from weaksup_reductions import (
    ClassSkewClassifier,
    LabelNoiseClassifier,
    NoveltyDetector,
    PUClassifier,
    RejectOptionClassifier,
)

__all__ = [
    "ClassSkewClassifier",
    "LabelNoiseClassifier",
    "NoveltyDetector",
    "PUClassifier",
    "RejectOptionClassifier",
]
