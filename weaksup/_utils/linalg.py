"""Inverses of tables of classes by classes, which with many classes outweigh work on the rows."""

from typing import Any

import numpy as np
from scipy import linalg

from weaksup.typing import Floats

# A direction that is this much weaker than the strongest is rounding error or noise.
_NEGLIGIBLE = 1e-6
# Up to this size time hardly matters, and rounding should not show in a result.
_DOUBLE_CELLS = 50_000


def precision(table: Floats) -> type[np.floating[Any]]:
    """Return the type to compute in: for a large table, one twice as fast, and fine enough."""
    return np.float32 if table.size > _DOUBLE_CELLS else np.float64


def pseudo_inverse(matrix: Floats) -> Floats:
    """Return the pseudo-inverse, without the directions that are a millionth of the strongest.

    That takes a singular value decomposition only if the matrix may have such directions. For a
    square one that is far from singular, an LU decomposition gives the same ten times as fast.
    """
    if len(matrix) == len(matrix.T):
        square = matrix.T.astype(precision(matrix), order="F")
        routines: Any = linalg.get_lapack_funcs(["getrf", "gecon", "getri"], [square])
        factor, condition, invert = routines
        norm = np.abs(square).sum(axis=0).max()
        factors, pivots, _ = factor(square, overwrite_a=True)
        # LAPACK estimates the condition number in another norm, so it is given some room.
        if condition(factors, norm)[0] > 10 * _NEGLIGIBLE:
            inverse, _ = invert(factors, pivots, lwork=64 * len(matrix), overwrite_lu=True)
            return np.asarray(inverse.T, dtype=float)
    return np.linalg.pinv(matrix, rtol=_NEGLIGIBLE)
