"""What a plugin may use besides `weaksup` and `weaksup.typing`. The built-ins use nothing else."""

from weaksup._utils.containers import as_array, as_rows, column_names, holds_integers, take_columns
from weaksup._utils.pickles import Stamped
from weaksup._utils.selection import proba_of_another, select_rows
from weaksup._utils.validation import check_level, check_rows, draw_seed
from weaksup.classify import ChoosesRule, Lesson, lesson_of_posteriors, state_problem
from weaksup.config import all_or_nothing, shared_options
from weaksup.diagnostics import count_spanned_classes
from weaksup.estimation import LearntClasses, learn_classes
from weaksup.exceptions import warn
from weaksup.gold import Corrected, correct_with_gold
from weaksup.label_models import Bags, Sources, VoteFit, VoteModel, fit_votes, with_label_chances
from weaksup.labels import (
    check_marker,
    encode_complete,
    encode_labels,
    match_labels,
    quote,
    warn_of_blanks,
)
from weaksup.mixing import normalize
from weaksup.model import check_gold_order, check_weights, read_gold
from weaksup.scoring import FeatureEncoder, holdout_units, settle_columns

__all__ = [
    "Bags",
    "ChoosesRule",
    "Corrected",
    "FeatureEncoder",
    "LearntClasses",
    "Lesson",
    "Sources",
    "Stamped",
    "VoteFit",
    "VoteModel",
    "all_or_nothing",
    "as_array",
    "as_rows",
    "check_gold_order",
    "check_level",
    "check_marker",
    "check_rows",
    "check_weights",
    "column_names",
    "correct_with_gold",
    "count_spanned_classes",
    "draw_seed",
    "encode_complete",
    "encode_labels",
    "fit_votes",
    "holdout_units",
    "holds_integers",
    "learn_classes",
    "lesson_of_posteriors",
    "match_labels",
    "normalize",
    "proba_of_another",
    "quote",
    "read_gold",
    "select_rows",
    "settle_columns",
    "shared_options",
    "state_problem",
    "take_columns",
    "warn",
    "warn_of_blanks",
    "with_label_chances",
]
