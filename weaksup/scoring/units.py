"""Which rows must be held out together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from weaksup.containers import is_sparse, split_columns
from weaksup.typing import Features, Indices

# Equal rows count as copies of one record if they agree on the label this often. Where labels
# are drawn independently, any noise worth finding makes them agree less.
_COPIES_AGREE = 0.95


def find_records(X: Features, sample: Indices) -> Indices:
    """Number the rows 0, 1, ..., with one number for the copies of a record.

    A copy left in training would leak its label into the held-out score. The numbers depend on
    the rows' contents and not on their order, so the same holds for all that is drawn from them.
    """
    value = _rank_values(X)
    alone = np.empty(len(sample), dtype=np.intp)
    alone[np.lexsort((sample, value))] = np.arange(len(sample))
    keys = np.where(_are_copies(value, sample), len(sample) + value, alone)
    return np.unique(keys, return_inverse=True)[1]


def find_units(records: Indices, groups: NDArray[Any] | None, rng: np.random.Generator) -> Indices:
    """Number the rows 0, 1, ... at random, with one number for a group and any copies from it."""
    units = records
    if groups is not None:
        links = sparse.csr_array((np.ones(len(records)), (records, _rank_values(groups))))
        blocks: Any = [[None, links], [links.T, None]]
        units = connected_components(sparse.block_array(blocks), directed=False)[1][records]
    return rng.permutation(units.max() + 1)[units]


def deal_folds(units: Indices, sample: Indices, n_folds: int) -> Indices:
    """Give each row a fold, dealing out the units of each sample in turn."""
    sample_of_unit = np.zeros(units.max() + 1, dtype=np.intp)
    np.maximum.at(sample_of_unit, units, sample)
    return np.argsort(np.argsort(sample_of_unit, kind="stable"))[units] % n_folds


def _are_copies(value: Indices, sample: Indices) -> NDArray[np.bool_]:
    count = np.bincount(value)
    # A value that fills more rows than this is a level of a discrete feature, not a record, and
    # holding it out whole would leave nothing to score it by.
    repeated = (count > 1) & (count <= np.sqrt(len(value)))
    pairs = np.unique(value * (sample.max() + 1) + sample)
    n_labels = np.bincount(pairs // (sample.max() + 1))
    # The second kind of copy is a record that was put in several samples, as when the unlabeled
    # sample is all the data, the positives included.
    copied = max((n_labels == 1)[repeated].sum(), (n_labels == count)[repeated].sum())
    return np.asarray(repeated[value] & (copied >= _COPIES_AGREE * repeated.sum()))


def _rank_values(X: Features) -> Indices:
    """Return each row's rank among the distinct rows."""
    if is_sparse(X):
        # Distinct rows almost surely differ along a random direction.
        rows = X.sorted_indices() @ np.random.default_rng(0).normal(size=X.shape[1])
    else:
        table = np.column_stack(
            [
                column if column.dtype == float else np.unique(column, return_inverse=True)[1]
                for column in split_columns(X)
            ]
        ).astype(np.float64)
        table = np.ascontiguousarray(np.where(np.isnan(table), np.nan, table + 0.0))  # one NaN, 0
        rows = table.view(np.dtype((np.void, table.strides[0]))).ravel()
    return np.unique(rows, return_inverse=True)[1]
