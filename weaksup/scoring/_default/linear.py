"""Ridge regression on sparse rows, which suits word counts better than trees or kernels do."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils import gen_batches

from weaksup._utils.lengths import to_length_one
from weaksup._utils.rows import first_units
from weaksup.scoring._units import deal_folds
from weaksup.typing import Floats, Indices

# Each fold is fitted to nine tenths of the rows, so it scores nearly as the fit to all does.
_N_FOLDS = 10
# With more rows than this, four fifths of them do as well.
_MANY_ROWS = 10_000
# For rows of length 1, the held-out loss on text is flat between about 1 and 3.
_PENALTY = 1.5
# The scores are then within about 0.001 of the exact ones on average, far less than their noise.
_TOLERANCE = 1e-3
# Rare terms come in sets that always go together, and evening them out one by one slows the solver.
_LEAST_CURVATURE = 20.0
# Folds are solved together, in tables of about this many cells.
_BATCH_CELLS = 4_000_000


class LinearRidge:
    """Ridge regression on rows that are scaled to length 1, so that long texts weigh no more.

    Parameters
    ----------
    n_folds : int, optional
        By default 10, or 5 for many rows.

    Attributes
    ----------
    coefficients_ : ndarray of shape (n_features, n_columns)
    intercept_ : ndarray of shape (n_columns,)
    """

    def __init__(self, n_folds: int | None = None) -> None:
        self.n_folds = n_folds

    def fit_score(
        self, X: Any, targets: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> Floats:
        """Fit, and return each row's prediction from the other folds. See `blend` for shapes."""
        rows = first_units(units, weight, len(units))
        n_folds = self.n_folds or (_N_FOLDS if len(rows) <= _MANY_ROWS else _N_FOLDS // 2)
        # One fit leaves out each fold. The last leaves out none, and scores units of no weight.
        fold_of_unit = np.full(units.max() + 1, n_folds)
        dense = np.unique(units[rows], return_inverse=True)[1]
        fold_of_unit[units[rows]] = deal_folds(dense, targets[rows].argmax(axis=1), n_folds)
        X, folds = to_length_one(X.copy()), fold_of_unit[units]
        weights = (folds[rows, None] != np.arange(n_folds + 1)) * weight[rows, None]
        fits, learnt = np.flatnonzero(weights.any(axis=0)), X[rows]
        scores = np.tile(np.average(targets, axis=0, weights=weight), (len(targets), 1))
        for batch in gen_batches(len(fits), _BATCH_CELLS // (max(X.shape) * targets.shape[1]) + 1):
            found = _fit(learnt, targets[rows], weights[:, fits[batch]] / weight[rows].mean())
            for fold, coefficients, intercept in zip(fits[batch], *found, strict=True):
                scores[folds == fold] = X[folds == fold] @ coefficients + intercept
        self.coefficients_, self.intercept_ = coefficients.copy(), intercept
        return scores

    def predict(self, X: Any) -> Floats:
        """Return scores of shape (n_rows, n_columns)."""
        return np.asarray(to_length_one(X.copy()) @ self.coefficients_ + self.intercept_)


def _fit(X: Any, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Solve ``(X.T @ W @ X + penalty) @ coefficients = X.T @ W @ targets``, for centred X.

    W has one fit's weights on its diagonal. Conjugate gradients [1]_ need only products with X, so
    X stays sparse: the products are centred in its place. All fits and columns are one system, so
    that a pass over X serves them all. scikit-learn's Ridge solves them one by one.

    Parameters
    ----------
    X : sparse matrix of shape (n_rows, n_features)
    targets : ndarray of shape (n_rows, n_columns)
    weights : ndarray of shape (n_rows, n_fits)

    Returns
    -------
    coefficients : ndarray of shape (n_fits, n_features, n_columns)
    intercept : ndarray of shape (n_fits, n_columns)

    References
    ----------
    .. [1] M. Hestenes and E. Stiefel, "Methods of conjugate gradients for solving linear systems",
       Journal of Research of the National Bureau of Standards 49, 1952.
    """
    n_fits, n_features = weights.shape[1], X.shape[1]
    weight = weights.astype(np.float32).repeat(targets.shape[1], axis=1)
    wanted, share = np.tile(targets.astype(np.float32), n_fits), weight / weight.sum(axis=0)
    transposed = X.T.tocsr()

    def moments(values: Floats) -> Floats:
        centred = values - np.einsum("rc,rc->c", share, values)
        centred *= weight
        return np.asarray(transposed @ centred).ravel()

    def normal(flat: Floats) -> Floats:
        return moments(X @ flat.reshape(n_features, -1)) + _PENALTY * flat

    # Common words have far more curvature than rare ones. Unless it is evened out, the number of
    # passes grows with the rows.
    curvature = weights.mean(axis=1) @ X.power(2) + _LEAST_CURVATURE
    inverse = np.repeat(1 / curvature.astype(np.float32), weight.shape[1])
    operator: Any = partial(LinearOperator, (len(inverse),) * 2, dtype=np.float32)
    system, evening = operator(normal), operator(lambda flat: flat * inverse)
    solution = cg(system, moments(wanted), rtol=_TOLERANCE, M=evening)[0].reshape(n_features, -1)
    intercept = np.einsum("rc,rc->c", share, wanted - X @ solution)
    return solution.reshape(n_features, n_fits, -1).swapaxes(0, 1), intercept.reshape(n_fits, -1)
