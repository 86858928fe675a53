"""Whether an estimate of Π can be trusted."""

from weaksup.diagnostics._naming import find_interchangeable
from weaksup.diagnostics._overlap import NoiseEvidence, weigh_noise
from weaksup.diagnostics._rank import count_spanned_classes
from weaksup.diagnostics._report import Diagnostics, diagnose, supported_mixing
from weaksup.diagnostics._tests import (
    counts_by_rank,
    find_unresolved,
    p_value_of_no_difference,
    rows_for_tests,
)
from weaksup.diagnostics._wording import Rates, explain_no_difference
from weaksup.exceptions import EqualSamplesWarning

__all__ = [
    "Diagnostics",
    "EqualSamplesWarning",
    "NoiseEvidence",
    "Rates",
    "count_spanned_classes",
    "counts_by_rank",
    "diagnose",
    "explain_no_difference",
    "find_interchangeable",
    "find_unresolved",
    "p_value_of_no_difference",
    "rows_for_tests",
    "supported_mixing",
    "weigh_noise",
]
