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

        # A row that is a unit by itself is left out exactly, and only the rest need folds.
        folds, shared = np.full(len(rows), -1), np.bincount(units[rows])[units[rows]] > 1
        if shared.any():
            dense = np.unique(units[rows[shared]], return_inverse=True)[1]
            folds[shared] = deal_folds(dense, targets[rows[shared]].argmax(axis=1), _GROUP_FOLDS)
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
    kernel: Floats, landmarks: Indices, targets: Floats, weight: Floats, folds: Indices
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

    leverage = np.minimum(features**2 @ (1 / ridge) + share[:, None], 1 - 1e-4)
    fitted = np.array([features @ (moments / diagonal[:, None]) for diagonal in ridge.T])
    residuals = (centred - fitted) / (1 - leverage.T[:, :, None])
    for fold in np.unique(folds[folds >= 0]):
        test = folds == fold
        residuals[:, test] = _left_out(features[test], centred[test], moments, ridge)
    losses = [float(np.vdot(residual, residual)) for residual in residuals]
    best = int(np.argmin(losses))
    coefficients = whiten @ (rotation @ (moments / ridge[:, [best]]))
    held_out = targets - residuals[best] / root
    return losses[best], held_out, coefficients, mean_target - mean_kernel @ coefficients


def _left_out(features: Floats, centred: Floats, moments: Floats, ridge: Floats) -> Floats:
    """Return some rows' residuals at each penalty, with them taken out of the normal equations."""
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
