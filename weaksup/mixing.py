"""The algebra of the mixing matrix Π (Blanchard and Scott 2014, section 4).

`mixing[sample, class]` is P(class | sample), and `flip_rates[class, sample]` is
P(sample | class). The rows of both sum to 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from weaksup.typing import Floats

__all__ = [
    "flip_rates_from_mixing",
    "is_recoverable",
    "mixing_from_flip_rates",
    "mixing_from_nu",
    "nu_from_mixing",
]


def is_recoverable(mixing: ArrayLike, *, tolerance: float = 1e-9) -> bool:
    """Tell whether Π is recoverable, by Lemma 2(c).

    Its inverse must have a positive diagonal, and no other entry above `tolerance`.

    Examples
    --------
    >>> is_recoverable([[0.8, 0.2], [0.3, 0.7]])
    True
    >>> is_recoverable([[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]])
    False
    """
    mixing = _check_square(mixing, "mixing")
    try:
        inverse = np.linalg.inv(mixing)
    except np.linalg.LinAlgError:
        return False
    if np.abs(inverse).max() * np.abs(mixing).max() * len(mixing) * np.finfo(float).eps > 1:
        return False  # it is singular but for rounding
    off_diagonal = ~np.eye(len(mixing), dtype=bool)
    return bool((np.diag(inverse) > 0).all() and (inverse[off_diagonal] <= tolerance).all())


def nu_from_mixing(mixing: ArrayLike) -> tuple[Floats, Floats]:
    """Return κ and ν of equation (11), P̃_ℓ = (1 − κ_ℓ) P_ℓ + Σ_j ν_ℓj P̃_j.

    The equation holds for any invertible Π, but ν ≥ 0 and κ_ℓ = κ* only for a recoverable one.

    Returns
    -------
    kappa : ndarray of shape (n_classes,)
    nu : ndarray of shape (n_classes, n_classes), with a zero diagonal
    """
    inverse = np.linalg.inv(_check_square(mixing, "mixing"))
    nu = np.eye(len(inverse)) - inverse / np.diag(inverse)[:, None]
    return nu.sum(axis=1), nu


def mixing_from_nu(nu: ArrayLike) -> Floats:
    """Return Π from the ν of equation (11): row ℓ of its inverse is (e_ℓ − ν_ℓ) / (1 − κ_ℓ)."""
    nu = _check_square(nu, "nu")
    kappa = nu.sum(axis=1, keepdims=True)
    if np.diag(nu).any() or (kappa >= 1).any():
        raise ValueError("nu must have a zero diagonal, and rows that sum to less than 1.")
    return np.linalg.inv((np.eye(len(nu)) - nu) / (1 - kappa))


def flip_rates_from_mixing(mixing: ArrayLike, sample_shares: ArrayLike) -> Floats:
    """Return P(sample | class) from Π and the samples' sizes or shares, by Bayes' rule.

    Examples
    --------
    >>> flip_rates_from_mixing([[1, 0], [0.5, 0.5]], [100, 200])
    array([[0.5, 0.5],
           [0. , 1. ]])
    """
    return _reverse(mixing, sample_shares, "sample_shares")


def mixing_from_flip_rates(flip_rates: ArrayLike, class_shares: ArrayLike) -> Floats:
    """Return Π from P(sample | class) and the true classes' sizes or shares, by Bayes' rule."""
    return _reverse(flip_rates, class_shares, "class_shares")


def normalize(weights: Floats) -> Floats:
    """Scale each row to sum to 1. A row of zeros becomes uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    if not totals.all():
        weights = np.where(weights.any(axis=-1, keepdims=True), weights, 1.0)
        totals = weights.sum(axis=-1, keepdims=True)
    return np.asarray(weights / totals)


def factors_for_shares(proba: Floats, weight: Floats, shares: Floats) -> Floats:
    """Return the factor on each column of `proba` that makes its rows average to `shares`.

    The rows are normalised after it, so this is Sinkhorn's scaling. Each step mends most of what is
    left, unless nearly every row is sure of its class. No factor is 0 or infinite.
    """
    factors: Floats = np.ones(len(shares))
    for _ in range(30):
        factors = normalize(shares / (weight / (proba @ factors) @ proba).clip(1e-300))
        factors = factors.clip(1e-12)
    return factors


def complete(known: Floats, weights: Floats) -> Floats:
    """Fill the NaNs of each row in proportion to `weights`, so that the row sums to 1.

    With counts as the weights, this is the maximum likelihood row that has the known entries.
    """
    unknown = np.isnan(known)
    if unknown.all():
        return normalize(np.maximum(weights, np.finfo(float).tiny))
    left = np.maximum(1 - np.nansum(known, axis=-1, keepdims=True), 0)
    weights = np.where(unknown, np.maximum(weights, np.finfo(float).tiny), 0)
    return np.where(unknown, left * normalize(weights), known)


def _reverse(conditional: ArrayLike, shares: ArrayLike, name: str) -> Floats:
    conditional, shares = np.asarray(conditional, dtype=float), np.asarray(shares, dtype=float)
    if conditional.ndim != 2 or shares.shape != conditional.shape[:1]:
        raise ValueError(
            f"{name} needs one value for each row of the matrix, got shapes {shares.shape} "
            f"and {conditional.shape}."
        )
    return normalize(conditional.T * shares)


def _check_square(matrix: ArrayLike, name: str) -> Floats:
    matrix = np.asarray(matrix, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be a square matrix, got shape {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} must be fully known, but it holds NaN or infinity.")
    return matrix
