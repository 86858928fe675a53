"""Tests of whether the scores tell the samples apart."""

import numpy as np
from scipy.special import ndtr, rel_entr

from weaksup.scoring import Samples
from weaksup.typing import Floats, Mask

# Bins of ranks, which are narrow at both ends.
_EDGES = np.concatenate([[0], ndtr(np.linspace(-3, 3, 49)), [1]])
# Neighbours score each other, which doubles the variance of a rank statistic, and a scorer's
# errors are not quite normal. On equal Gaussians, this factor brings the tests to their level.
_OVERDISPERSION = 3.0
_MOST_TESTED = 10
# No level tells this p-value from a lesser one, so further samples need no test.
_CONCLUSIVE = 1e-20
# The tests are sharp long before this many rows, and sort the rows once for each label.
_MOST_ROWS = 100_000
# Neighbouring cuts give nearly the same table, so all of them count as about this many tests.
_INDEPENDENT_CUTS = 4
# With fewer rows, a label's scores cannot show a region of its own.
_LEAST_ROWS = 10
# A label needs this many standard errors between its rows and any blend of the other labels' rows.
_LEAST_DISTANCE = 3.0


def rows_for_tests(samples: Samples) -> Samples:
    """Return enough of the rows for any test, at the weights that it may count."""
    return samples.as_seen().thin(_MOST_ROWS, keep_sizes=False)


def p_value_of_no_difference(samples: Samples) -> float:
    """Test, approximately, that all samples come from one distribution.

    If they do, a sample's own score ranks its rows no higher than the others. That is tested for
    the largest samples, and the least p-value is multiplied by their number (Bonferroni).
    """
    tested = choose_tested(samples, samples.sizes, _MOST_TESTED)
    least = 1.0
    for index in tested:
        if (least := min(least, _p_value_of_chance(samples, index))) < _CONCLUSIVE:
            break
    return min(len(tested) * least, 1.0)


def p_value_of_no_lift(pools: Samples) -> float:
    """Test the same of pools, which share rows: do rows score higher in their own than in all?

    A row's lift is its score for the pools that it is in, less its mean score over all pools. By
    chance alone the lifts sum to about 0, and their sum is compared with its standard error.
    """
    centred = pools.scores - np.average(pools.scores, axis=0, weights=pools.weight)
    own = centred[np.arange(len(centred)), pools.sample]
    lift = np.bincount(pools.rows, pools.weight * (own - centred @ pools.sizes / pools.sizes.sum()))
    variance = (lift**2 / np.bincount(pools.rows, pools.weight).clip(1e-300)).sum()
    return float(ndtr(-lift.sum() / np.sqrt(_OVERDISPERSION * variance + 1e-300)))


def find_unresolved(samples: Samples) -> Mask:
    """Mark the samples that are too small, or too like the others, to have a class of their own.

    Left free, such a class would take any region, and rows from the classes that are real. Of
    samples that are alike, the smallest is marked, if it is under half the mean size: a large one
    is better served by a doubtful estimate than by none. The two largest are never marked.

    Parameters
    ----------
    samples : Samples

    Returns
    -------
    marked : ndarray of bool, of shape (n_samples,)
    """
    means, sizes = samples.mean(samples.scores), samples.sizes
    marked = np.zeros(len(sizes), dtype=bool)
    may_mark = np.argsort(np.argsort(-sizes, kind="stable")) >= 2
    alike = may_mark & (sizes < _LEAST_ROWS)
    may_mark &= sizes < sizes.mean() / 2
    while (alike | may_mark).any():
        marked |= alike
        kept = np.flatnonzero(~marked)
        # Row ℓ of the inverse takes the other samples out of sample ℓ, and column ℓ is a score
        # that tells it from them. Its standard error says whether anything is left.
        inverse = np.linalg.inv(means[np.ix_(kept, kept)] + 1e-9 * np.eye(len(kept)))
        variance = samples.mean((samples.scores[:, kept] @ inverse) ** 2)[kept] - np.eye(len(kept))
        error = np.sqrt(np.abs((inverse**2 * variance.T) @ (1 / sizes[kept])))
        doubted = kept[(error * _LEAST_DISTANCE > np.diag(inverse)) & may_mark[kept]]
        if not len(doubted):
            break
        alike = np.arange(len(sizes)) == doubted[np.argmin(sizes[doubted])]
    return marked


def choose_tested(samples: Samples, priority: Floats, count: int) -> list[int]:
    """Return the samples to test: up to `count`, in descending priority."""
    # With two samples, the second's ranks only mirror the first's.
    return [0] if samples.n_samples == 2 else np.argsort(-priority)[:count].tolist()


def _p_value_of_chance(samples: Samples, index: int) -> float:
    """Test that a sample's own score ranks its rows no higher than the rest.

    Two tests share the level. One is of the area under the ROC (Mann and Whitney's). The other cuts
    the ranks in two at each bin's edge, and takes the cut whose 2 × 2 table is most surprising.
    """
    inside, outside = counts_by_rank(samples, index)
    n, m = inside.sum(), outside.sum()
    area = inside @ (np.cumsum(outside) - outside / 2) / (n * m)
    overall = (area - 0.5) * np.sqrt(12 * n * m / (n + m + 1))
    # A small class hardly moves the area, but stands out at one end of the ranks.
    below = np.cumsum([inside, outside], axis=1)
    table = np.array([below, np.maximum(np.array([[n], [m]]) - below, 0)])
    expected = table.sum(axis=1, keepdims=True) * np.array([[n], [m]]) / (n + m)
    deviance = 2 * rel_entr(table, expected).sum(axis=(0, 1))
    at_a_cut = np.sqrt(np.max(deviance, where=table[0, 0] < expected[0, 0], initial=0))
    p_values = ndtr(-np.array([overall, at_a_cut]) / np.sqrt(_OVERDISPERSION))
    return float(min(2 * p_values[0], 2 * _INDEPENDENT_CUTS * p_values[1]))


def counts_by_rank(samples: Samples, index: int) -> tuple[Floats, Floats]:
    """Count a sample's rows, and the others, in bins of its score. Equal scores share a bin.

    Returns
    -------
    inside, outside : ndarray of shape (n_bins,)
        Weighted counts, from the lowest scores to the highest.
    """
    _, value = np.unique(samples.scores[:, index], return_inverse=True)
    weight = np.bincount(value, samples.weight)
    cell = np.searchsorted(_EDGES, (np.cumsum(weight) - weight / 2) / weight.sum())[value]
    own = samples.sample == index
    inside, outside = (
        np.bincount(cell, samples.weight * rows, len(_EDGES)) for rows in (own, ~own)
    )
    return inside.astype(float), outside.astype(float)
