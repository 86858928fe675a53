"""Algebra on tables of classes by classes, which with many classes outweighs work on the rows."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

from weaksup.typing import Floats

# A direction that is this much weaker than the strongest is rounding error or noise.
_NEGLIGIBLE = 1e-6
# Up to this size time hardly matters, and rounding should not show in a result.
_DOUBLE_CELLS = 50_000
# Enough for a norm within a few percent, and for nearly every set of constraints to settle.
_POWER_STEPS, _MOST_EXCHANGES = 12, 30


def precision(table: Floats) -> type[np.floating[Any]]:
    """Return the type to compute in: for a large table, one twice as fast, and fine enough."""
    return np.float32 if table.size > _DOUBLE_CELLS else np.float64


def pseudo_inverse(matrix: Floats, rtol: float = _NEGLIGIBLE) -> Floats:
    """Return the pseudo-inverse, without the directions that are `rtol` of the strongest.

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
    return np.linalg.pinv(matrix, rtol=rtol)


def condition_number(matrix: Floats) -> float:
    """Return the greatest singular value over the least, roughly if the matrix is large.

    The power method finds the norms of the matrix and its inverse, with no decomposition.
    """
    if matrix.size <= _DOUBLE_CELLS:
        return float(np.linalg.cond(matrix))
    inverse, product = pseudo_inverse(matrix, rtol=1e-15), 1.0
    if np.vdot(inverse.T, matrix) < min(matrix.shape) - 0.5:  # the trace is the rank
        return np.inf
    for each in (matrix.astype(np.float32), inverse.astype(np.float32)):
        scale = float(np.abs(each).max())
        each /= scale
        vector = np.random.default_rng(0).standard_normal(each.shape[1], dtype=np.float32)
        for _ in range(_POWER_STEPS):
            vector = (each @ (vector / np.linalg.norm(vector))) @ each
        product *= scale * float(np.sqrt(np.linalg.norm(vector)))
    return product


def solve_nonnegative(design: Floats, target: Floats) -> Floats:
    """Return the x ≥ 0, of shape (n_columns,), for which design @ x is nearest the target.

    SciPy's method frees one variable a step. For a large design, all that are on the wrong side of
    their bound are exchanged at once, which takes a few steps where it settles.

    References
    ----------
    Portugal, Júdice and Vicente (1994), A comparison of block pivoting and interior-point
    algorithms for linear least squares problems with nonnegative variables.
    """
    if design.size > _DOUBLE_CELLS:
        gram, pull = design.T @ design, target @ design
        gram[np.diag_indices_from(gram)] += 1e-10 * np.trace(gram) / len(gram)
        is_free = np.ones(len(gram), dtype=bool)
        for _ in range(_MOST_EXCHANGES):
            factor = linalg.cho_factor(gram[is_free][:, is_free].T, check_finite=False)
            solution = np.zeros(len(gram))
            solution[is_free] = linalg.cho_solve(factor, pull[is_free], check_finite=False)
            slope = gram @ solution - pull
            is_wrong = np.where(is_free, solution < 0, slope < -1e-9 * np.abs(pull).max())
            if not is_wrong.any():
                return solution
            is_free ^= is_wrong
    return np.asarray(nnls(design, target)[0])
