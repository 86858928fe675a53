"""One estimator for each kind of weak label. No module of the core imports this one."""

from weaksup_reductions import (
    ClassSkewClassifier,
    CoTrainingClassifier,
    CrowdClassifier,
    Demixer,
    LabelNoiseClassifier,
    NoveltyDetector,
    PartialLabelClassifier,
    PUClassifier,
    RejectOptionClassifier,
    TopicModel,
    aggregate_votes,
)

__all__ = [
    "ClassSkewClassifier",
    "CoTrainingClassifier",
    "CrowdClassifier",
    "Demixer",
    "LabelNoiseClassifier",
    "NoveltyDetector",
    "PUClassifier",
    "PartialLabelClassifier",
    "RejectOptionClassifier",
    "TopicModel",
    "aggregate_votes",
]
