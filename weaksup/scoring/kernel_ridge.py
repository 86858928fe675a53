"""Kernel ridge regression on Nyström features, tuned and scored by held-out residuals."""

from typing import Any

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from weaksup.scoring.units import deal_folds
from weaksup.typing import Floats, Indices

# Squared widths, as multiples of the median squared distance: local, middling and nearly linear.
_WIDTHS = (0.15, 0.5, 2.0)
_PENALTIES = np.logspace(-2, 2, 9, dtype=np.float32)
# Keeps the landmarks' kernel matrix positive definite in float32.
_JITTER = 1e-3
# A few hundred coefficients gain little from more rows, and memory stays bounded.
_MAX_ROWS = 50_000
_GROUP_FOLDS = 5


class KernelRidge:
    """Regresses targets on Gaussian bumps around `n_landmarks` random rows."""

    def __init__(self, n_landmarks: int) -> None:
        self.n_landmarks = n_landmarks

    def fit_score(
        self, X: Any, targets: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> Floats:
        """Fit, and return each row's prediction with its unit left out."""
        # Units are numbered at random, so the first rows in their order are a random sample.
        rows = np.argsort(units, kind="stable")
        rows = rows[weight[rows] > 0]
        rows = rows[units[rows] <= units[rows[:_MAX_ROWS][-1]]]
        landmarks = np.unique(np.linspace(0, len(rows) - 1, self.n_landmarks).astype(int))
        self.landmarks_ = X[rows[landmarks]]
        distances = euclidean_distances(X[rows], self.landmarks_, squared=True)
        among = distances[landmarks]
        typical = np.median(among[among > 0]) if among.any() else 1.0

        folds = None
        if len(np.unique(units[rows])) < len(rows):
            folds = deal_folds(units[rows], targets[rows].argmax(axis=1), _GROUP_FOLDS)
        least = np.inf
        scores = np.empty_like(targets)
        for width in _WIDTHS:
            gamma = np.float32(1 / (width * typical))
            kernel = np.exp(-gamma * distances)
            loss, held_out, *fit = _fit(kernel, landmarks, targets[rows], weight[rows], folds)
            if loss < least:
                least, scores[rows], self.gamma_ = loss, held_out, gamma
                self.coefficients_, self.intercept_ = fit
        unseen = np.setdiff1d(np.arange(len(units)), rows, assume_unique=True)
        if len(unseen):
            scores[unseen] = self.predict(X[unseen])
        return scores

    def predict(self, X: Any) -> Floats:
        batches = (
            np.exp(-self.gamma_ * euclidean_distances(X[rows], self.landmarks_, squared=True))
            for rows in gen_batches(X.shape[0], 10_000)
        )
        return np.asarray(np.vstack([k @ self.coefficients_ for k in batches]) + self.intercept_)


def _fit(
    kernel: Floats, landmarks: Indices, targets: Floats, weight: Floats, folds: Indices | None
) -> tuple[float, Floats, Floats, Floats]:
    """Return the held-out loss and predictions, coefficients and intercept at the best penalty."""
    share = (weight / weight.sum()).astype(np.float32)
    root = np.sqrt(share * len(share))[:, None]
    among = kernel[landmarks].astype(float) + _JITTER * np.eye(len(landmarks))
    whiten = linalg.lapack.dtrtri(linalg.cholesky(among))[0].astype(np.float32)
    mean_kernel, mean_target = share @ kernel, share @ targets
    features = (root * (kernel - mean_kernel)) @ whiten
    strength, rotation = linalg.eigh(features.T @ features, driver="evd")
    features = features @ rotation
    centred = (root * (targets - mean_target)).astype(np.float32)
    ridge = np.maximum(strength, 0)[:, None] + _PENALTIES
    moments = features.T @ centred

    if folds is None:
        leverage = np.minimum(features**2 @ (1 / ridge) + share[:, None], 1 - 1e-4)
        residuals = [
            (centred - features @ (moments / ridge[:, [k]])) / (1 - leverage[:, [k]])
            for k in range(len(_PENALTIES))
        ]
    else:
        residuals = list(_fold_residuals(features, centred, ridge, folds))
    losses = [float(np.vdot(residual, residual)) for residual in residuals]
    best = int(np.argmin(losses))
    coefficients = whiten @ (rotation @ (moments / ridge[:, [best]]))
    held_out = targets - residuals[best] / root
    return losses[best], held_out, coefficients, mean_target - mean_kernel @ coefficients


def _fold_residuals(features: Floats, centred: Floats, ridge: Floats, folds: Indices) -> Floats:
    """Refit without each fold, by taking its rows out of the normal equations."""
    residuals = np.empty((ridge.shape[1], *centred.shape), dtype=np.float32)
    for fold in np.unique(folds):
        test = folds == fold
        moments = features[~test].T @ centred[~test]
        gram = features[test].T.astype(float) @ features[test]
        for k, diagonal in enumerate(ridge.T):
            coefficients = np.linalg.solve(np.diag(diagonal) - gram, moments)
            residuals[k, test] = centred[test] - features[test] @ coefficients
    return residuals
