"""Learning from contaminated samples. The classes for each problem are in `weaksup.reductions`."""

from weaksup.backends import Backend
from weaksup.decontamination import Decontamination, decontaminate
from weaksup.diagnostics import Diagnostics, IdentificationWarning
from weaksup.hookspecs import hookimpl
from weaksup.minmax import MinmaxClassifier
from weaksup.model import ContaminationModel
from weaksup.proportion import Proportion, estimate_proportion
from weaksup.reduction import Reduction
from weaksup.registry import PluginWarning, installed
from weaksup.samples import Samples

__all__ = [
    "Backend",
    "ContaminationModel",
    "Decontamination",
    "Diagnostics",
    "IdentificationWarning",
    "MinmaxClassifier",
    "PluginWarning",
    "Proportion",
    "Reduction",
    "Samples",
    "decontaminate",
    "estimate_proportion",
    "hookimpl",
    "installed",
]
