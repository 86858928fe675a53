"""Lists of rows, chosen by their posterior probabilities."""

import numpy as np

from weaksup._utils.chunks import map_chunks
from weaksup._utils.rows import stable_order
from weaksup._utils.validation import check_level
from weaksup.typing import Floats, Indices


def select_rows(proba: Floats, fdr: float | None = None) -> Indices:
    """Return the indices of the rows to act on, likeliest first.

    Without `fdr`, these are the rows with a probability above a half. With it, they are the
    longest list in which the expected share of false entries is at most `fdr`.

    Examples
    --------
    >>> select_rows(np.array([0.1, 0.7, 1.0, 0.95]), fdr=0.05)
    array([2, 3])
    """
    proba = np.asarray(proba)
    candidates = np.flatnonzero(proba > (0.5 if fdr is None else 0))
    order = candidates[stable_order(-proba[candidates])]
    if fdr is None:
        return order
    false_share = np.cumsum(1 - proba[order]) / np.arange(1, len(order) + 1)
    return order[false_share <= check_level(fdr, "fdr")]


def proba_of_another(proba: Floats, classes: Indices) -> Floats:
    """Return each row's probability of any class but the given one. For Dask arrays it is lazy.

    Examples
    --------
    >>> proba_of_another(np.array([[0.75, 0.25], [0.5, 0.5]]), np.array([0, 1]))
    array([0.25, 0.5 ])
    """
    others: Floats = map_chunks(_add_others, proba, classes, shape=(), dtype=float)
    return others


def _add_others(start: int, proba: Floats, classes: Indices) -> Floats:
    # One less the given class's probability would round the smallest away.
    others = np.array(proba)
    others[np.arange(len(others)), classes] = 0
    return np.asarray((others @ np.ones(others.shape[1])).clip(0, 1))
