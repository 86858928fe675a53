"""What is known: the observed samples, and the known entries of their mixing."""

from weaksup.model._gold import Gold, check_gold_order, distinct_gold, read_gold
from weaksup.model._known import (
    check_known,
    check_table_size,
    guess_mixing,
    match_classes,
    match_frame_labels,
    with_pure_components,
)
from weaksup.model._model import ContaminationModel, check_weights
from weaksup.model._pools import Pools

__all__ = [
    "ContaminationModel",
    "Gold",
    "Pools",
    "check_gold_order",
    "check_known",
    "check_table_size",
    "check_weights",
    "distinct_gold",
    "guess_mixing",
    "match_classes",
    "match_frame_labels",
    "read_gold",
    "with_pure_components",
]
