"""Contaminated data whose truth is known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weaksup.labels import encode_labels
from weaksup.model import check_known
from weaksup.typing import Floats

__all__ = ["flip_labels", "make_contaminated"]


def make_contaminated(
    mixing: ArrayLike,
    n_rows: ArrayLike = 1000,
    *,
    separation: float = 4.0,
    n_features: int = 5,
    random_state: int | None = None,
) -> list[Floats]:
    """Draw samples that mix unit Gaussians in the given proportions.

    Class k is centred on axis k, so the greatest of the first n_classes features names the
    nearest mean, which is the minmax rule. The shared covariance makes the classes irreducible.

    Parameters
    ----------
    mixing : array-like of shape (n_samples, n_classes)
        Each sample's class shares.
    n_rows : int, or one int for each sample
    separation : float
        The distance between any two means, in standard deviations.
    n_features : int
        Raised to the number of classes if that is greater.
    random_state : int, optional

    Returns
    -------
    samples : list of ndarray of shape (n_rows, n_features)
    """
    rng = np.random.default_rng(random_state)
    if np.ndim(mixing) != 2:
        raise ValueError(
            f"mixing must have a row of class shares for each sample, got shape {np.shape(mixing)}."
        )
    mixing = _check_full(mixing, "mixing", *map(np.arange, np.shape(mixing)))
    n_classes = mixing.shape[1]
    means = separation / np.sqrt(2) * np.eye(n_classes, max(n_features, n_classes))
    if np.shape(n_rows) not in ((), (1,), (len(mixing),)):
        raise ValueError(f"n_rows must be one number or {len(mixing)}, got {n_rows!r}.")
    sizes = np.broadcast_to(n_rows, len(mixing))
    return [
        rng.normal(means[rng.choice(n_classes, size, p=shares)])
        for size, shares in zip(sizes, mixing, strict=True)
    ]


def flip_labels(
    y: ArrayLike, flip_rates: ArrayLike, *, random_state: int | None = None
) -> NDArray[Any]:
    """Return noisy labels, drawn from `flip_rates[true, given]` over the sorted labels.

    Examples
    --------
    >>> flip_labels(["cat", "dog"], [[0, 1], [0, 1]]).tolist()
    ['dog', 'dog']
    """
    labels, codes = encode_labels(y)
    if (codes < 0).any():
        raise ValueError(f"y has a missing value in row {codes.argmin()}.")
    cumulative = _check_full(flip_rates, "flip_rates", labels, labels).cumsum(axis=1)
    draws = np.random.default_rng(random_state).random((len(codes), 1))
    return np.asarray(labels[(draws >= cumulative[codes, :-1]).sum(axis=1)])


def _check_full(matrix: ArrayLike, name: str, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
    full = check_known(matrix, name, rows, columns)
    if np.isnan(full).any():
        raise ValueError(f"{name} must be fully known to draw from it, but it holds NaN.")
    return full
