"""weaksup's built-in reductions. They arrive by entry point, as any plugin's do."""

from weaksup import Reduction, hookimpl
from weaksup_reductions.label_noise import LabelNoiseClassifier
from weaksup_reductions.pu import PUClassifier

__all__ = ["LabelNoiseClassifier", "PUClassifier"]


@hookimpl
def weaksup_register_reductions() -> dict[str, type[Reduction]]:
    return {"label_noise": LabelNoiseClassifier, "pu": PUClassifier}
