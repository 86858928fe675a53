"""Undo the class weights of a user's classifier.

They raise a rare label's scores everywhere, which makes its class seem to spread into the others.
"""

import numpy as np

from weaksup.mixing import normalize
from weaksup.typing import Floats

# "Balanced" weights divide a label's odds by its share. Others, and trees, go part of the way.
_POWERS = (0.25, 0.5, 0.75, 1.0)
# Weights hardly matter unless one label is this many times as common as another.
_UNBALANCED = 1.5
# Scores are left as they are, unless they misplace this share of the rows and undoing halves that.
_MISPLACED = 0.02


def find_undoing(scores: Floats, weight: Floats, sizes: Floats) -> Floats | None:
    """Return factors on the columns that bring the mean scores back to the labels' shares.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_labels)
    weight : ndarray of shape (n_rows,)
    sizes : ndarray of shape (n_labels,)
        The weight of the rows with each label.

    Returns
    -------
    factors : ndarray of shape (n_labels,), or None
        A power of the shares. None if the scores show no class weights.
    """
    shares = normalize(sizes)
    if not 0 < _UNBALANCED * shares.min() < shares.max():
        return None

    def misplaced(power: float) -> float:
        factors = shares**power
        means = factors * (weight / (scores @ factors).clip(1e-300) @ scores)
        return float(np.abs(normalize(means) - shares).sum() / 2)

    if (before := misplaced(0)) < _MISPLACED:
        return None
    after, power = min((misplaced(power), power) for power in _POWERS)
    return shares**power if after < before / 2 else None


def undo(scores: Floats, factors: Floats | None) -> Floats:
    """Return the scores without their class weights, if they have any."""
    return scores if factors is None else normalize(scores * factors)
