"""Which sources of votes share their errors, and how much each of their votes then counts.

Two votes with an *overlap* of 1 are one vote cast twice, and with an overlap of 0 are independent.
A vote counts as 1 / (1 + its overlaps with the other votes on its row).
"""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform
from sklearn.utils import gen_batches

from weaksup._utils.rows import one_each
from weaksup.typing import Floats, Indices, Mask

#: Sources with this much overlap are named as near copies.
NEAR_COPY = 0.5
# A smaller overlap changes no vote's weight by much, and leaving it out keeps the tables sparse.
_LEAST_OVERLAP = 0.02
# Two annotators are compared if they have this many rows in common. Only the busiest are, since
# the pairs grow with the square of their number.
_LEAST_COMMON_ROWS, _MOST_ANNOTATORS = 30, 300
# Where no other annotators can judge a pair, independent ones are taken to correlate this much
# at most. That belief yields to others whose own correlation is 3 standard errors above chance.
_BEST_CORRELATION, _BELIEF = 0.9, 3.0**2
# There are many pairs, so the excess of one must be this many standard errors.
_SIGNIFICANT = 4.0
# Cells of rows by samples that fit in the processor's cache.
_BLOCK = 2**18


def discount(votes: sparse.csr_array, overlap: sparse.csr_array) -> sparse.csr_array:
    """Return how much each vote counts, as (n_rows, n_samples), given the samples' overlaps."""
    if not overlap.nnz:
        return votes
    # Many rules that all overlap a little are several times faster as a dense table.
    table = overlap.toarray() if overlap.nnz > 0.05 * overlap.shape[0] ** 2 else overlap
    counted: sparse.csr_array = votes.astype(float)
    for rows in gen_batches(votes.shape[0], max(_BLOCK // votes.shape[1], 1000)):
        block = votes[rows]
        if block.nnz:
            echoes = (block @ table)[block.tocoo().coords]
            counted.data[votes.indptr[rows.start] : votes.indptr[rows.stop]] /= 1 + echoes
    return counted


def near_copies(overlap: sparse.csr_array, source: Indices) -> list[Indices]:
    """Return the groups of sources that are linked by near copies among their samples."""
    first, second = (source[each] for each in (overlap >= NEAR_COPY).nonzero())
    size = source.max(initial=0) + 1
    links = sparse.csr_array((np.ones(len(first)), (first, second)), (size, size))
    group = connected_components(links, directed=False)[1]
    return [np.flatnonzero(group == each) for each in np.flatnonzero(np.bincount(group) > 1)]


def overlap_of_rules(votes: sparse.csr_array, label: Indices, weight: Floats) -> sparse.csr_array:
    """Return the share of one sample's variance that another of the same label explains.

    That is the square of their correlation. Independent rules correlate too, through the class,
    but little unless each finds most of it, and then one of them is nearly as good as both.

    Parameters
    ----------
    votes : csr_array of shape (n_rows, n_samples)
    label : ndarray of shape (n_samples,)
    weight : ndarray of shape (n_rows,)

    Returns
    -------
    overlap : csr_array of shape (n_samples, n_samples)
        Its diagonal is empty.
    """
    weight = weight / weight.sum()
    coverage, both = weight @ votes, (votes.T @ (votes * weight[:, None]).tocsr()).tocoo()
    first, second = both.coords
    deviation = np.sqrt((coverage * (1 - coverage)).clip(1e-12))
    covariance = both.data - coverage[first] * coverage[second]
    overlap = (covariance / deviation[first] / deviation[second]).clip(0, 1) ** 2
    kept = (label[first] == label[second]) & (first != second) & (overlap >= _LEAST_OVERLAP)
    return sparse.csr_array((overlap[kept], (first[kept], second[kept])), both.shape)


def overlap_of_annotators(
    votes: sparse.csr_array, annotator: Indices, label: Indices, weight: Floats
) -> sparse.csr_array:
    """Return the correlation of the errors of annotators who agree more than skill can explain.

    Good annotators agree too, so agreement alone shows nothing. But if errors are independent, the
    correlation of a and b is the product of their skills, and so equals r_ac r_bd / r_cd for any
    two others (Spearman's tetrads). The annotators are clustered by their correlations, and each
    cluster, the tightest first, is held against what those outside it predict.

    The parameters and the result are as for `overlap_of_rules`.

    References
    ----------
    Jaffe, Fetaya, Nadler, Jiang and Kluger (2016), Unsupervised ensemble learning with dependent
    classifiers, groups sources by the same identity.
    """
    cast = np.bincount(annotator, weight @ votes)
    busy = np.argsort(-cast, kind="stable")[:_MOST_ANNOTATORS]
    busy = busy[cast[busy] >= _LEAST_COMMON_ROWS]
    if len(busy) < 2:
        return sparse.csr_array((len(label), len(label)))
    owner = one_each(annotator, np.ones(len(label)), len(cast))[:, busy]
    correlation, common = _correlate(votes, owner, label, weight)
    excess = np.zeros_like(correlation)
    clusters = [np.array([each]) for each in range(len(busy))]
    for first, second, distance, _ in linkage(squareform(1 - correlation, checks=False), "average"):
        if 1 - distance < NEAR_COPY:
            break
        left, right = clusters[int(first)], clusters[int(second)]
        clusters.append(inside := np.append(left, right))
        if _share_errors(correlation, common, excess > 0, left, right):
            expected = _expected(correlation, common, excess > 0, inside)
            block = np.ix_(inside, inside)
            excess[block] = np.maximum(excess[block], 1 - (1 - correlation[block]) / (1 - expected))
    np.fill_diagonal(excess, 0)
    n_active = np.count_nonzero(cast)
    if np.count_nonzero(excess) == n_active * (n_active - 1):
        # If all agree, they may as well all be right, and there is nobody for them to outvote.
        excess[:] = 0
    return sparse.csr_array(owner @ sparse.csr_array(excess) @ owner.T)


def _correlate(
    votes: sparse.csr_array, owner: sparse.csr_array, label: Indices, weight: Floats
) -> tuple[Floats, Floats]:
    """Return each two annotators' correlation on their common rows, and how many those are.

    `owner`, of shape (n_samples, n_annotators), marks whose each sample is. Votes are one-hot
    vectors, so their covariance is the agreement beyond chance.
    """
    used = np.flatnonzero(owner.sum(axis=1))
    votes, owner, label = votes[:, used], owner[used], label[used]
    both = sparse.csr_array(votes.T @ (votes * weight[:, None]).tocsr())
    common = (owner.T @ both @ owner).toarray()
    rows, n_annotators, whose = common.clip(1e-300), len(common), owner.indices.astype(np.intp)
    first, second = both.tocoo().coords
    is_same, pair = label[first] == label[second], whose[first] * n_annotators + whose[second]
    agreement = np.bincount(pair, both.data * is_same, common.size).reshape(common.shape)
    # For each pair of annotators, how often the first gave each label on their common rows.
    said = sparse.csr_array((both.data, (pair, label[first])), (common.size, label.max() + 1))
    swapped = np.arange(common.size).reshape(common.shape).T.ravel()
    by_chance, alike = (
        (said * other).sum(axis=1).reshape(common.shape) / rows / rows
        for other in (said[swapped], said)
    )
    covariance, variance = agreement / rows - by_chance, 1 - alike
    is_known = (common >= _LEAST_COMMON_ROWS) & (np.minimum(variance, variance.T) > 1e-9)
    np.fill_diagonal(is_known, False)
    correlation = covariance / np.sqrt((variance * variance.T).clip(1e-18))
    # Only rows that differ from the usual label can show a correlation.
    return correlation.clip(-1, 1) * is_known, common * np.minimum(2 * variance, 1) * is_known


def _expected(correlation: Floats, common: Floats, related: Mask, inside: Indices) -> Floats:
    """Return the correlations that some annotators would have if their errors were independent.

    r_ab r_cd = r_ac r_bd is solved by least squares over all unrelated pairs (c, d) of the others.
    """
    outside = np.setdiff1d(np.arange(len(common)), inside)
    among, across = np.ix_(outside, outside), np.ix_(inside, outside)
    rows, has_met = np.minimum(common, common.T)[among] * ~related[among], common[across] > 0
    # Chance alone adds 1 / rows to the square of a correlation.
    strength = has_met @ (rows * correlation[among] ** 2 - (rows > 0)) @ has_met.T
    product = correlation[across] @ (rows * correlation[among]) @ correlation[across].T
    # Each pair of the others is in these sums twice.
    expected = (product / 2 + _BELIEF * _BEST_CORRELATION) / (strength.clip(0) / 2 + _BELIEF)
    return np.asarray(expected.clip(0, _BEST_CORRELATION))


def _share_errors(
    correlation: Floats, common: Floats, related: Mask, left: Indices, right: Indices
) -> bool:
    """Tell whether two clusters are near copies of each other, beyond doubt."""
    inside = _expected(correlation, common, related, np.append(left, right))
    expected = inside[: len(left), len(left) :].mean()
    seen, rows = correlation[np.ix_(left, right)].mean(), common[np.ix_(left, right)].mean()
    error = np.sqrt((1 - expected**2) / rows)
    return bool(seen - expected >= max(NEAR_COPY * (1 - expected), _SIGNIFICANT * error))
