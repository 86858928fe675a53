"""Out-of-sample scores of the weak labels."""

from weaksup.scoring.base import Scorer
from weaksup.scoring.features import FeatureEncoder
from weaksup.scoring.scoring import Scoring

__all__ = ["FeatureEncoder", "Scorer", "Scoring"]
