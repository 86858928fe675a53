"""weaksup's built-in reductions. They arrive by entry point, as any plugin's do."""

from weaksup import hookimpl
from weaksup_reductions.class_skew import ClassSkewClassifier
from weaksup_reductions.label_noise import LabelNoiseClassifier
from weaksup_reductions.novelty import NoveltyDetector
from weaksup_reductions.pu import PUClassifier
from weaksup_reductions.reject_option import RejectOptionClassifier

__all__ = [
    "ClassSkewClassifier",
    "LabelNoiseClassifier",
    "NoveltyDetector",
    "PUClassifier",
    "RejectOptionClassifier",
]


@hookimpl
def weaksup_register_reductions() -> dict[str, type]:
    return {
        "class_skew": ClassSkewClassifier,
        "label_noise": LabelNoiseClassifier,
        "novelty": NoveltyDetector,
        "pu": PUClassifier,
        "reject_option": RejectOptionClassifier,
    }
