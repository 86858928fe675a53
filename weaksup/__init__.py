"""Learning from contaminated samples. The classes for each problem are in `weaksup.reductions`."""

from weaksup.backends import Backend
from weaksup.config import from_config
from weaksup.configurable import Configurable
from weaksup.decontamination import Decontamination, decontaminate
from weaksup.diagnostics import Diagnostics, IdentificationWarning
from weaksup.hookspecs import hookimpl
from weaksup.minmax import MinmaxClassifier
from weaksup.model import ContaminationModel
from weaksup.null_share import NullShare, estimate_null_share
from weaksup.proportion import Proportion, estimate_proportion
from weaksup.reduction import Reduction
from weaksup.registry import PluginWarning, installed
from weaksup.samples import Samples
from weaksup.separation import Separation, estimate_separation
from weaksup.uncertainty import Interval

__all__ = [
    "Backend",
    "Configurable",
    "ContaminationModel",
    "Decontamination",
    "Diagnostics",
    "IdentificationWarning",
    "Interval",
    "MinmaxClassifier",
    "NullShare",
    "PluginWarning",
    "Proportion",
    "Reduction",
    "Samples",
    "Separation",
    "decontaminate",
    "estimate_null_share",
    "estimate_proportion",
    "estimate_separation",
    "from_config",
    "hookimpl",
    "installed",
]
