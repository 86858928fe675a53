"""Gold rows, whose true class the user has checked: what they correct, and which to check next."""

from weaksup.gold._choice import choose_open_rows
from weaksup.gold._corrected import (
    Corrected,
    correct_opinions,
    correct_with_gold,
    most_gold_rows,
    sum_by_kind,
)
from weaksup.gold._correction import Census, Correction
from weaksup.gold._draws import enough_rows, uniform_at
from weaksup.gold._findings import GoldFindings
from weaksup.gold._opinions import Opinions
from weaksup.gold._sampler import GoldSampler
from weaksup.gold._sheet import RowLabels, check_positions, make_sheet, one_label_each

__all__ = [
    "Census",
    "Corrected",
    "Correction",
    "GoldFindings",
    "GoldSampler",
    "Opinions",
    "RowLabels",
    "check_positions",
    "choose_open_rows",
    "correct_opinions",
    "correct_with_gold",
    "enough_rows",
    "make_sheet",
    "most_gold_rows",
    "one_label_each",
    "sum_by_kind",
    "uniform_at",
]
