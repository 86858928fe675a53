"""Gold rows that were picked by their outcome, as when only corrections are passed."""

import numpy as np

from weaksup.gold._opinions import Opinions
from weaksup.typing import Floats, Indices, Mask

# Gold rows that all have one outcome are taken to be picked for it, if its chance is below this.
# Doubting a fair sample costs little, for it must then be a few rows. Believing ten corrections
# would turn every label round.
_NO_CHANCE = 0.02
# The weak model may be wrong, so no one row counts as more surprising than this.
_LEAST_CHANCE = 0.001


def find_picked_outcome(
    known: Opinions, truth: Indices, matters: Mask, class_shares: Floats
) -> str | None:
    """Say what all the gold rows have in common, if chance is unlikely to have given it.

    Parameters
    ----------
    known : Opinions
        Of the gold rows.
    truth : ndarray of int, of shape (n_gold,)
    matters : ndarray of bool, of shape (n_gold,)
        Whether the row stands for more than itself. Where most rows of a kind were checked, it
        matters little which ones were not.
    class_shares : ndarray of shape (n_classes,)
    """
    if len(truth) < 2:  # one row has nothing in common, and too little say to do harm
        return None
    weak, votes = known.ranking, known.votes
    is_first = np.arange(votes.shape[1]) == truth[:1].repeat(len(truth))[:, None]
    is_unlikely = weak < weak.max(axis=1, keepdims=True)
    is_outvoted = votes < votes.max(axis=1, keepdims=True)
    # Rows that were chosen by their label or their posterior may all be of one class. If neither
    # explains some of them, each is no likelier to be than a random row, or than a toss of a coin.
    is_unexplained = (is_first & is_unlikely & is_outvoted).any()
    at_most = (is_first @ class_shares).clip(0.5) if is_unexplained else 1
    outcomes = {
        "are of one class": (is_first, at_most),
        "contradict their labels": (votes == 0, 1),
        "contradict their likeliest classes": (is_unlikely, 1),
    }
    for name, (is_such, limit) in outcomes.items():
        log_chance = matters @ np.log(np.minimum(np.vecdot(weak, is_such), limit) + _LEAST_CHANCE)
        if is_such[np.arange(len(truth)), truth].all() and log_chance < np.log(_NO_CHANCE):
            return name
    return None
