"""Learning from contaminated samples. The classes for each problem are in `weaksup.reductions`."""

from weaksup._utils.version import __version__ as __version__
from weaksup.backends import Backend
from weaksup.classify import MinmaxClassifier, Predictor, Reduction
from weaksup.config import Configurable, from_config, installed
from weaksup.diagnostics import Diagnostics
from weaksup.estimation import Decontamination, decontaminate
from weaksup.exceptions import (
    ColumnWarning,
    EqualSamplesWarning,
    IdentificationWarning,
    PluginWarning,
    VersionWarning,
)
from weaksup.hookspecs import hookimpl
from weaksup.intervals import Interval
from weaksup.label_models import LabelModel
from weaksup.model import ContaminationModel
from weaksup.proportions import (
    NullShare,
    Proportion,
    Separation,
    estimate_null_share,
    estimate_proportion,
    estimate_separation,
)
from weaksup.scoring import Samples

__all__ = [
    "Backend",
    "ColumnWarning",
    "Configurable",
    "ContaminationModel",
    "Decontamination",
    "Diagnostics",
    "EqualSamplesWarning",
    "IdentificationWarning",
    "Interval",
    "LabelModel",
    "MinmaxClassifier",
    "NullShare",
    "PluginWarning",
    "Predictor",
    "Proportion",
    "Reduction",
    "Samples",
    "Separation",
    "VersionWarning",
    "decontaminate",
    "estimate_null_share",
    "estimate_proportion",
    "estimate_separation",
    "from_config",
    "hookimpl",
    "installed",
]
