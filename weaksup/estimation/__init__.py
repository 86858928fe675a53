"""From a contamination model to Π̂ and each row's posterior."""

from weaksup.estimation._decontaminate import (
    ClassProbabilities,
    LearntClasses,
    decontaminate,
    input_posterior,
    learn_classes,
    supported_estimate,
)
from weaksup.estimation._gold_rows import CorrectedRows
from weaksup.estimation._result import Decontamination
from weaksup.estimation._summary import summarise

__all__ = [
    "ClassProbabilities",
    "CorrectedRows",
    "Decontamination",
    "LearntClasses",
    "decontaminate",
    "input_posterior",
    "learn_classes",
    "summarise",
    "supported_estimate",
]
