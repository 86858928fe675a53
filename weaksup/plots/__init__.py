"""Pictures of results, as scikit-learn's Display classes. Drawing needs the extra `plots`."""

from weaksup.plots.evidence import EvidenceDisplay
from weaksup.plots.mixing import MixingDisplay
from weaksup.plots.over_time import SharesOverTimeDisplay
from weaksup.plots.roc import CorrectedROCDisplay
from weaksup.plots.shares import SharesDisplay

__all__ = [
    "CorrectedROCDisplay",
    "EvidenceDisplay",
    "MixingDisplay",
    "SharesDisplay",
    "SharesOverTimeDisplay",
]
