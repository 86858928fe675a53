"""Which rows to check next."""

from functools import partial

import numpy as np
from scipy.stats import rankdata

from weaksup._utils.chunks import each_chunk, sum_chunks
from weaksup.gold._draws import enough_rows, uniform_at
from weaksup.typing import Floats, Indices, Mask

# The surest row's odds, against one more than this for the most doubtful.
_LEAST_ODDS = 0.5
# With this many candidates for each row that is wanted, no chance reaches 1.
_CANDIDATES_EACH = 4


def choose_open_rows(
    posterior: Floats, is_open: Mask, checked: Indices, n_rows: int, seed: int
) -> Indices:
    """Do as `choose_rows` among the rows that are open and not yet checked.

    Of very many, it reads the posteriors of a random part. The first two arguments may be Dask
    arrays, and `checked` holds sorted positions.
    """
    wanted = max(enough_rows(posterior.shape[1]), _CANDIDATES_EACH * n_rows)
    n_open = sum_chunks(lambda *chunk: _still_open(checked, *chunk).sum(), is_open)
    draw = partial(_candidates, checked, wanted / max(n_open, 1), [seed, len(checked)])
    rows, posterior = map(np.concatenate, zip(*each_chunk(draw, posterior, is_open), strict=True))
    return rows[choose_rows(posterior, n_rows, np.random.default_rng([seed, len(checked)]))]


def _still_open(checked: Indices, start: int, is_open: Mask) -> Mask:
    is_open = np.array(is_open)
    first, last = np.searchsorted(checked, [start, start + len(is_open)])
    is_open[checked[first:last] - start] = False
    return is_open


def _candidates(
    checked: Indices, chance: float, seed: list[int], start: int, posterior: Floats, is_open: Mask
) -> tuple[Indices, Floats]:
    is_drawn = uniform_at(seed, start, len(is_open)) < chance
    rows = np.flatnonzero(is_drawn & _still_open(checked, start, is_open))
    return start + rows, posterior[rows]


def choose_rows(posterior: Floats, n_rows: int, rng: np.random.Generator) -> Indices:
    """Draw distinct rows, spread over the classes, and more often where the class is in doubt.

    If the posteriors were right, a chance in proportion to the deviation of a row's class would
    give the narrowest intervals [1]_. But they can be sure and wrong, which only rows with a fair
    chance can show. So the chance follows the rank of the doubt, within a factor of three.

    The rows are laid out by their likeliest class and their doubt, each as long as its chance, and
    are picked at even steps from a random start.

    Parameters
    ----------
    posterior : ndarray of shape (n_candidates, n_classes)
    n_rows : int
        If there are fewer candidates, all are returned.
    rng : Generator

    Returns
    -------
    rows : ndarray of int
        In random order, so that the first few are a fair draw too.

    References
    ----------
    .. [1] Zrnic and Candès (2024), Active statistical inference.
    """
    if n_rows >= len(posterior):
        return rng.permutation(len(posterior))
    chance = _capped(odds_of_choice(np.vecdot(posterior, posterior)), n_rows)
    order = np.lexsort((rng.random(len(chance)), chance, posterior.argmax(axis=1)))
    picks = rng.uniform(1e-6, 1 - 1e-6) + np.arange(n_rows)
    return rng.permutation(order[np.searchsorted(np.cumsum(chance[order]), picks)])


def odds_of_choice(sureness: Floats) -> Floats:
    """Return each row's chance of being chosen, up to a factor, given its posterior's Σp²."""
    return np.asarray(_LEAST_ODDS + rankdata(-sureness) / len(sureness))


def _capped(odds: Floats, total: int) -> Floats:
    """Scale odds to chances with a given sum, where any that would pass 1 are held at 1."""
    falling = np.sort(odds)[::-1]
    n_held = np.arange(total)
    scales = (total - n_held) / np.cumsum(falling[::-1])[::-1][n_held]
    return np.asarray(np.minimum(odds * scales[np.argmax(scales * falling[n_held] <= 1)], 1))
