"""Choices, sums and weights of rows."""

from typing import Any

import numpy as np
from scipy import sparse

from weaksup.typing import Floats, Indices, Mask


def stable_order(values: Floats | Indices) -> Indices:
    """Return the order that sorts values, with ties in their present order.

    NumPy's own stable sort has no vector instructions, and is slower than these two plain ones.
    """
    order = np.argsort(values)
    ordered = values[order]
    is_greater = ordered[1:] != ordered[:-1]
    if is_greater.all():
        return order
    before = np.append(0, np.cumsum(is_greater)) * len(values)
    return np.asarray(np.sort(before + order) - before)


def is_alone(units: Indices) -> Mask:
    """Mark the rows that are a unit by themselves."""
    return np.asarray(np.bincount(units)[units] == 1)


def first_units(units: Indices, weight: Floats, limit: int) -> Indices:
    """Return about `limit` rows that have weight, as whole units and in their order.

    Units are numbered at random, so this is a random sample that ignores the rows' own order.
    """
    rows = stable_order(units)
    rows = rows[weight[rows] > 0]
    return np.asarray(rows[units[rows] <= units[rows[:limit][-1]]])


def one_each(columns: Indices, values: Floats, n_columns: int) -> Any:
    """Return the sparse matrix with one value in each row. Its transpose adds up rows by column."""
    return sparse.csr_array(
        (values, columns, np.arange(len(columns) + 1)), (len(columns), n_columns)
    )


def rows_per_weight(weight: Floats, sample: Indices) -> Floats:
    """Return, for each sample, what scales its weights to sum to Kish's effective number of rows.

    That number is (Σw)² / Σw². A mean is as precise as one of so many rows of equal weight.
    """
    totals, squares = np.bincount(sample, weight), np.bincount(sample, weight**2)
    return np.asarray(totals / np.where(squares > 0, squares, 1))


def effective_weights(weight: Floats, sample: Indices | None = None) -> Floats:
    """Scale weights to numbers of rows, whatever scale they came in. Equal weights become 1.

    They then sum to Kish's number. Several samples keep their proportions, so the one with the
    lightest rows gets its Kish's number, and the others more.
    """
    sample = np.zeros(len(weight), dtype=np.intp) if sample is None else sample
    return np.asarray(weight * rows_per_weight(weight, sample).max())


def design_effects(values: Floats, weight: Floats, sample: Indices, units: Indices) -> Floats:
    """Return how many times likeness within units multiplies the variance of each sample's mean.

    It is the ratio of the cluster-robust variance to that of independent rows, summed over the
    columns. It is never under 1, and is 1 for a sample in too few units to measure it.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_columns)
    weight, sample, units : ndarray of shape (n_rows,)

    Returns
    -------
    effects : ndarray of shape (n_samples,)

    References
    ----------
    Kish (1965), Survey Sampling.
    """
    n_samples, totals = int(sample.max()) + 1, np.bincount(sample, weight).clip(1e-300)
    means = one_each(sample, weight, n_samples).T @ values / totals[:, None]
    centred = (values - means[sample]) * weight[:, None]
    cells, cell = np.unique(units * n_samples + sample, return_inverse=True)
    sums, of_cell = one_each(cell, np.ones(len(cell)), len(cells)).T @ centred, cells % n_samples
    together = np.bincount(of_cell, (sums**2).sum(axis=1), n_samples)
    apart = np.bincount(sample, (centred**2).sum(axis=1)).clip(1e-300)
    n_units = np.bincount(of_cell, np.bincount(cell, weight) > 0, n_samples)
    # Centring takes one unit's worth from the sum, and Student's t allows for about two more.
    return np.asarray(np.maximum(together / apart * n_units / (n_units - 3).clip(1), 1))
