"""One estimator for each kind of weak label. No module of the core imports this one."""

from weaksup_reductions import LabelNoiseClassifier, PUClassifier

__all__ = ["LabelNoiseClassifier", "PUClassifier"]
