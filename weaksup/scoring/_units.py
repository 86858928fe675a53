"""Which rows must be held out together.

There is one rule: rows are copies of a record if they are too alike to be separate draws. A copy
left in training would leak its label into the held-out score. Separate draws can be equal too, in
discrete features, and those must score each other.
"""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from weaksup._utils.containers import count_rows, is_sparse
from weaksup.scoring._near_copies import find_near_copies, sketch
from weaksup.scoring._table.cells import Strings
from weaksup.scoring._table.origin import is_serial
from weaksup.scoring._table.table import Table
from weaksup.typing import Features, Floats, Indices, Mask

# Values are rare if chance would give them to fewer than this many rows.
_CHANCE_ROWS = 0.1
# Labels are tied if this share of the repeated values have only one. Where labels are drawn
# independently, any noise worth finding makes them agree less.
_COPIES_AGREE = 0.95


@attrs.frozen
class RelatedRows:
    """The copies and near copies that were found, and held out together. `str` gives it in words.

    Attributes
    ----------
    n_rows : int
        How many rows have a copy or a near copy.
    n_records : int
        How many records those rows are.
    """

    n_rows: int = 0
    n_records: int = 0

    @classmethod
    def count(cls, duplicate_id: Indices) -> "RelatedRows":
        sizes = np.bincount(duplicate_id)
        return cls(int(sizes[sizes > 1].sum()), int(np.sum(sizes > 1)))

    def __str__(self) -> str:
        if not self.n_rows:
            return "No row was taken for a copy of another."
        return (
            f"{self.n_rows:,} rows are copies or near copies of {self.n_records:,} "
            f"record{'s' * (self.n_records > 1)}. Each record is held out whole, and counts once."
        )


def find_duplicates(X: Features | Table, sample: Indices, copies: bool | None = None) -> Indices:
    """Number the rows 0, 1, ..., with one number for the copies and near copies of a record.

    The numbers depend on the rows' contents and not on their order, so the same holds for all that
    is drawn from them.

    Parameters
    ----------
    X : Table, or its X
        The columns that it leaves out are not compared.
    sample : ndarray of shape (n_rows,)
    copies : bool, optional
        The user's answer to whether rows that are alike are copies.
    """
    if not isinstance(copies, bool | None):
        raise ValueError(f"copies must be None, True or False, got {copies!r}.")
    table = Table.read(X)
    cells = _as_floats(table)
    value = _rank_rows(cells)
    alone = np.empty(len(sample), dtype=np.intp)
    alone[np.lexsort((sample, value))] = np.arange(len(sample))
    if copies is False:
        return alone
    record = _join_near_values(table, value, np.argsort(alone), sample, copies is None)
    has_near_copy = (np.bincount(record) > 1)[record][value]
    is_copy = has_near_copy | (copies or _are_copies(table, cells, value, sample))
    keys = np.where(is_copy, len(sample) + record[value], alone)
    return np.unique(keys, return_inverse=True)[1]


def is_frequency_table(X: Features, sample: Indices, weight: Floats) -> bool:
    """Tell whether the rows are common values, once with each label, and the weights are counts."""
    if weight.mean() < 2:
        return False
    cells = _as_floats(Table.read(X))
    value = _rank_rows(cells)
    count = np.bincount(value)
    is_once_each = (count > 1) & (count == _count_labels(value, sample))
    is_cell = is_once_each[value] & ~_is_rare(cells, weight.sum())
    return bool(np.average(is_cell, weights=weight) > 0.5)


def part_natural_repeats(
    duplicate_id: Indices, sample: Indices, learnt: Mask, in_batch: Mask
) -> Indices:
    """Number every row apart, if a batch repeats the learnt rows about as often as they do.

    Held-out scores must then gain from repeats as the batch's will, to be compared with them.
    """
    twins = np.bincount(duplicate_id, learnt)[duplicate_id] - learnt > 0
    if not twins[in_batch].any() or twins[in_batch].mean() < twins[learnt].mean() / 2:
        return duplicate_id
    return np.argsort(np.lexsort((sample, duplicate_id)))


def find_units(
    duplicate_id: Indices, groups: NDArray[Any] | None, rng: np.random.Generator
) -> Indices:
    """Number the rows 0, 1, ... at random, with one number for a group and any copies from it."""
    units = duplicate_id
    if groups is not None:
        links = sparse.csr_array(
            (np.ones(len(duplicate_id)), (duplicate_id, _rank_rows(_as_floats(Table.read(groups)))))
        )
        blocks: Any = [[None, links], [links.T, None]]
        units = connected_components(sparse.block_array(blocks), directed=False)[1][duplicate_id]
    return rng.permutation(units.max() + 1)[units]


def deal_folds(units: Indices, sample: Indices, n_folds: int) -> Indices:
    """Give each row a fold, dealing out the units of each sample in turn."""
    sample_of_unit = np.zeros(units.max() + 1, dtype=np.intp)
    np.maximum.at(sample_of_unit, units, sample)
    return np.argsort(np.argsort(sample_of_unit, kind="stable"))[units] % n_folds


def _are_copies(table: Table, cells: Any, value: Indices, sample: Indices) -> Mask:
    """Mark the equal rows that chance does not explain, by their values or by their labels."""
    count = np.bincount(value)
    # A value that fills more rows than this is a level of a discrete feature, not a record, and
    # holding it out whole would leave nothing to score it by.
    repeated = (count > 1) & (count <= np.sqrt(len(value)))
    if not repeated.any():
        return np.asarray(repeated[value])
    # A record in several samples is a copy too, as when the unlabeled sample is all the data.
    n_labels = _count_labels(value, sample)
    agree, differ = ((n_labels == n)[repeated].mean() >= _COPIES_AGREE for n in (1, count))
    are_tied = differ or (agree and not _must_meet(table, cells, len(count)))
    is_copy: Mask = repeated[value]
    if not are_tied:
        is_copy[is_copy] = _is_rare(cells, len(value), is_copy)
    return is_copy


def _join_near_values(
    table: Table, value: Indices, order: Indices, sample: Indices, needs_labels: bool
) -> Indices:
    """Number the distinct values, with one number for those that are near copies."""
    rows = order[np.unique(value[order], return_index=True)[1]]
    columns = table.used
    if not (columns or is_sparse(table.X)):
        return np.arange(len(rows))
    # Each copy may have its own key or time of entry, which the rest of a rare row can do without.
    rest = [column for column in columns if not is_serial(column)]
    if 0 < len(rest) < len(columns):
        has_text = any(column.kind == "text" for column in rest)
        if has_text or _is_rare(_as_floats(Table(table.X, rest)), len(value)).mean() > 0.5:
            columns = rest
    return find_near_copies(sketch(table.X, columns, rows), sample[rows], needs_labels)


def _count_labels(value: Indices, sample: Indices) -> Indices:
    """Return the number of samples that each distinct value is in."""
    return np.bincount(np.unique(value * (sample.max() + 1) + sample) // (sample.max() + 1))


def _must_meet(table: Table, cells: Any, n_values: int) -> bool:
    """Tell whether discrete columns take most of their possible values.

    Separate draws then meet by chance, so labels that agree are clean, and no sign of copies.
    """
    present = cells.data if is_sparse(cells) else cells[~np.isnan(cells)]
    has_text = any(column.kind == "text" for column in table.used)
    if has_text or not np.isfinite(present).all() or (present % 1).any():
        return False
    if np.isin(present, (0, 1)).all() and (cells != 0).sum(axis=1).max() == 1:
        return True  # one feature, with a column for each level
    if is_sparse(cells):
        span = (cells.max(axis=0) - cells.min(axis=0)).data
    else:
        span = np.fmax.reduce(cells) - np.fmin.reduce(cells)
    return bool(np.nansum(np.log1p(span)) < np.log(2 * n_values - 1))


def _is_rare(cells: Any, n_draws: float, rows: Mask | slice = slice(None)) -> Mask:
    """Mark which of `rows` would hardly come again, if the columns were independent."""
    if is_sparse(cells):
        present = (cells != 0).astype(float)
        log_chance = (present @ np.log(np.maximum(present.mean(axis=0), 1e-300)))[rows]
    else:
        log_chance = np.zeros(len(cells))[rows]
        for column in cells.T:
            levels, count = np.unique(column, return_counts=True)
            log_chance += np.log(count / len(cells))[np.searchsorted(levels, column[rows])]
    return np.asarray(log_chance < np.log(_CHANCE_ROWS / n_draws))


def _as_floats(table: Table) -> Any:
    """Return the columns in use as floats, in which equal rows are equal to the bit."""
    if is_sparse(table.X):
        return sparse.csr_array(table.X).sorted_indices()
    stored = (column.cells.values for column in table.used)
    columns = [each.codes if isinstance(each, Strings) else each for each in stored]
    cells = np.column_stack(columns or [np.zeros(count_rows(table.X))]).astype(np.float64)
    return np.ascontiguousarray(np.where(np.isnan(cells), np.nan, cells + 0.0))


def _rank_rows(cells: Any) -> Indices:
    """Return each row's rank among the distinct rows."""
    if is_sparse(cells):
        # Distinct rows almost surely differ along a random direction.
        rows = cells @ np.random.default_rng(0).normal(size=cells.shape[1])
    else:
        rows = cells.view(np.dtype((np.void, cells.strides[0]))).ravel()
    return np.unique(rows, return_inverse=True)[1]
