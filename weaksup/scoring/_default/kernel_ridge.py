"""Kernel ridge regression on Nyström features, tuned and scored by held-out residuals."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from weaksup._utils.rows import first_units, is_alone
from weaksup.scoring._default.landmarks import Landmarks
from weaksup.scoring._units import deal_folds
from weaksup.typing import Floats, Indices

# From next to no smoothing to a nearly constant fit. The loss changes little between two of them.
_PENALTIES = np.logspace(-2.5, 2, 10, dtype=np.float32)
# The penalty is chosen on fewer than this many columns, since each takes time and memory.
_MOST_TUNED_COLUMNS = 32
# Keeps the landmarks' kernel matrix well conditioned in float32.
_JITTER = 1e-3
# A few hundred coefficients gain little from more rows, and memory stays bounded.
_MAX_ROWS = 50_000
# Units of several rows are left out in this many folds. Each costs a solve for every penalty.
_N_FOLDS = 5
# Rows are multiplied this many at a time, so that no second table of all of them is needed.
_BATCH_ROWS = 5_000
# In float32, 1 - leverage is rounding below this, and must not be divided by.
_LEAST_REST = 1e-4


class KernelRidge:
    """Ridge regression on each row's likeness to some landmarks, which fits smooth surfaces.

    Ridge regression has a formula for the residual that a row would have if it were left out [1]_.
    So one fit gives the held-out scores at every penalty, and the best penalty with them. This is
    what scikit-learn's Nystroem and RidgeCV do, but here whole units can be left out too.

    Parameters
    ----------
    n_landmarks : int

    Attributes
    ----------
    landmarks_ : Landmarks
    coefficients_ : ndarray of shape (n_landmarks, n_columns)
    intercept_ : ndarray of shape (n_columns,)

    References
    ----------
    .. [1] R. Rifkin and R. Lippert, "Notes on regularized least squares", MIT-CSAIL-TR-2007-025,
       2007.
    """

    def __init__(self, n_landmarks: int) -> None:
        self.n_landmarks = n_landmarks

    def fit_score(
        self, X: Any, targets: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> Floats:
        """Fit, and return each row's prediction with its unit left out. See `blend` for shapes."""
        rows = first_units(units, weight, _MAX_ROWS)
        learnt = X[rows]
        self.landmarks_ = Landmarks.place(learnt, self.n_landmarks)

        # A row that is a unit by itself is left out exactly, and only the rest need folds.
        folds, shared = np.full(len(rows), -1), ~is_alone(units[rows])
        if shared.any():
            dense = np.unique(units[rows[shared]], return_inverse=True)[1]
            folds[shared] = deal_folds(dense, targets[rows[shared]].argmax(axis=1), _N_FOLDS)
        scores = np.empty_like(targets)
        scores[rows] = self._fit(learnt, targets[rows], weight[rows], folds)
        unseen = np.delete(np.arange(len(units)), rows)
        if len(unseen):
            scores[unseen] = self.predict(X[unseen])
        return scores

    def predict(self, X: Any) -> Floats:
        """Return scores of shape (n_rows, n_columns)."""
        scores = np.empty((X.shape[0], len(self.intercept_)))
        for start in range(0, len(scores), _BATCH_ROWS):
            rows = slice(start, start + _BATCH_ROWS)
            scores[rows] = self.landmarks_.kernel(X[rows]) @ self.coefficients_ + self.intercept_
        return scores

    def _fit(self, X: Any, targets: Floats, weight: Floats, folds: Indices) -> Floats:
        """Fit at the penalty with the least held-out squared error.

        The features are rotated until they are uncorrelated. Each coefficient is then one
        division, ``moment / (strength + penalty)``, so all penalties cost about as much as one.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_rows, n_features)
        targets : ndarray of shape (n_rows, n_columns)
        weight : ndarray of shape (n_rows,)
            All positive.
        folds : ndarray of shape (n_rows,)
            The fold that the row is left out with, or -1 if it is left out alone.

        Returns
        -------
        ndarray of shape (n_rows, n_columns)
            The held-out predictions.
        """
        # Centring takes care of the intercept, and scaling rows by `root` of their weights.
        share = (weight / weight.sum()).astype(np.float32)
        root = np.sqrt(share * len(share))[:, None]
        # After `whiten`, the inner product of two rows approximates the kernel between them.
        among = self.landmarks_.among()
        factor = linalg.cholesky(among + _JITTER * np.eye(len(among)))
        whiten = linalg.lapack.dtrtri(factor)[0].astype(np.float32)
        features = self.landmarks_.kernel(X)
        mean_kernel, mean_target = share @ features, share @ targets
        features -= mean_kernel
        features *= root
        # A triangular product takes half the work, and no second array.
        features = linalg.blas.strmm(1, whiten, features.T, trans_a=1, overwrite_b=1).T

        # A row's leverage is the part that its own target has in its prediction.
        strength, rotation = linalg.eigh(features.T @ features, driver="evd")
        ridge = np.maximum(strength, 0)[:, None] + _PENALTIES
        leverage = np.empty((len(features), len(_PENALTIES)), dtype=np.float32)
        for rows in gen_batches(len(features), _BATCH_ROWS):
            features[rows] = features[rows] @ rotation
            leverage[rows] = features[rows] ** 2 @ (1 / ridge) + share[rows, None]

        # Some of the columns will do to choose the penalty, and then only that one is solved.
        centred = (root * (targets - mean_target)).astype(np.float32)
        residuals_of = partial(_held_out_residuals, features, root, folds)
        some = centred[:, :: centred.shape[1] // _MOST_TUNED_COLUMNS + 1]
        residuals = residuals_of(some, ridge, leverage)
        best = np.einsum("npl,npl->p", residuals, residuals, dtype=float).argmin()
        if some.shape == centred.shape:
            chosen = residuals[:, best]
        else:
            chosen = residuals_of(centred, ridge, leverage, [best])[:, 0]

        solution = features.T @ centred / ridge[:, [best]]
        self.coefficients_ = whiten @ (rotation @ solution)
        self.intercept_ = mean_target - mean_kernel @ self.coefficients_
        return np.asarray(targets - chosen / root)


def _held_out_residuals(
    features: Floats,
    root: Floats,
    folds: Indices,
    centred: Floats,
    ridge: Floats,
    leverage: Floats,
    tried: Any = slice(None),
) -> Floats:
    """Return the residuals of shape (n_rows, n_tried, n_columns), with each row's unit left out.

    The arguments are as in `KernelRidge._fit`. `tried` picks among the penalties, which are the
    columns of `ridge` and of `leverage`.
    """
    ridge, moments = ridge[:, tried], features.T @ centred
    residuals = np.tensordot(features, -moments[:, None] / ridge[:, :, None], axes=1)
    residuals += centred[:, None]
    residuals /= np.maximum(1 - leverage[:, tried], _LEAST_REST)[:, :, None]

    # The intercept is one more feature, whose moment is 0. A fold must leave that too.
    moments = np.vstack([moments, np.zeros(moments.shape[1])])
    ridge = np.vstack([ridge, np.full(ridge.shape[1], len(root) + _PENALTIES[0])])
    for fold in np.unique(folds[folds >= 0]):
        test = folds == fold
        own = np.hstack([features[test], root[test]])
        residuals[test] = _left_out(own, centred[test], moments, ridge).swapaxes(0, 1)
    return np.asarray(residuals)


def _left_out(features: Floats, centred: Floats, moments: Floats, ridge: Floats) -> Floats:
    """Return a fold's residuals in the fit to all other rows, at each penalty.

    The fit to all rows solves ``diag(ridge) @ coefficients = moments``. Both sides are sums over
    rows, so the fold's terms are subtracted from them, and the system is solved again.

    Parameters
    ----------
    features : ndarray of shape (n_fold_rows, n_coefficients)
    centred : ndarray of shape (n_fold_rows, n_columns)
        The fold's targets, centred and weighted as its features are.
    moments : ndarray of shape (n_coefficients, n_columns)
        ``features.T @ centred`` over all rows.
    ridge : ndarray of shape (n_coefficients, n_penalties)
        The diagonal of ``features.T @ features`` over all rows, plus each penalty.

    Returns
    -------
    ndarray of shape (n_penalties, n_fold_rows, n_columns)
    """
    features = features.astype(float)
    if len(features) < len(moments):  # the same by Woodbury's identity, in the smaller dimension
        scaled = [features / diagonal for diagonal in ridge.T]
        rest = np.eye(len(features))
        return np.array(
            [np.linalg.solve(rest - s @ features.T, centred - s @ moments) for s in scaled]
        )
    gram, moments = features.T @ features, moments - features.T @ centred
    solved = [np.linalg.solve(np.diag(diagonal) - gram, moments) for diagonal in ridge.T]
    return np.asarray(centred - features @ np.array(solved))
