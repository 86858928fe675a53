"""Random rows that depend on their positions alone, and not on how the rows are partitioned."""

import numpy as np

from weaksup.typing import Floats

# More cells of rows by classes than this would not make a choice or a correction any better.
_ENOUGH_CELLS, _LEAST_ROWS = 500_000, 2_000
# A seed of its own, or these draws would repeat those of the working model's subsample.
_STREAM = 0x601D


def enough_rows(n_classes: int) -> int:
    """Return how many random rows can stand for any number."""
    return max(_ENOUGH_CELLS // n_classes, _LEAST_ROWS)


def uniform_at(seed: int | list[int], start: int, n_rows: int) -> Floats:
    """Return a uniform number for each of some consecutive positions."""
    bits = np.random.PCG64([_STREAM, *np.atleast_1d(seed).tolist()])
    return np.random.Generator(bits.advance(start)).random(n_rows)
