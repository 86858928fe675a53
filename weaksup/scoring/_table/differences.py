"""The columns in which a batch differs from the labelled rows."""

from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.special import chdtrc

from weaksup._utils.containers import count_rows, is_lazy, is_sparse, take_rows
from weaksup._utils.rows import one_each
from weaksup.labels import quote
from weaksup.scoring._table.cells import read_cells
from weaksup.scoring._table.columns import Column
from weaksup.scoring._table.readings import ColumnReadings
from weaksup.scoring._table.words import commonest, hash_levels, keep_terms
from weaksup.typing import Features, Floats, Indices

# This many rows measure a bin's share to within 0.01.
_ENOUGH_ROWS = 3_000
# Numbers are binned at these quantiles, and strings by this many of their commonest values.
_QUANTILES, _N_COMMON = np.array([0.02, 0.15, 0.3, 0.5, 0.7, 0.85, 0.98]), 30
# A shift of an embedding shows in any few of its dimensions.
_N_DIMENSIONS = 8
# A column is named if it differs by this much, and a χ² test finds that at this level.
_LEAST_DIFFERENCE, _LEVEL = 0.05, 1e-4
_MOST_NAMED = 5
_HEAVY = 100.0
# Wider tables are pixels or embeddings, whose columns mean nothing one by one.
_MOST_COLUMNS = 1_000
# More classes than this are compared as one.
_MOST_CLASSES = 100


@attrs.frozen(eq=False)
class Profile:
    """A histogram of each column in each class. It holds no rows and no strings.

    Attributes
    ----------
    readings : ColumnReadings
    bins : dict of int to ndarray
        By the column's position, the edges of its bins or the hashes of its commonest values.
    shares : list of ndarray of shape (n_bins, n_classes)
        For each of those columns.
    sizes : ndarray of shape (n_classes,)
        How many rows were counted.
    """

    readings: ColumnReadings = attrs.field(factory=ColumnReadings)
    bins: dict[int, Any] = attrs.field(factory=dict)
    shares: list[Floats] = attrs.field(factory=list)
    sizes: Floats = attrs.field(factory=lambda: np.zeros(0))

    @classmethod
    def measure(
        cls, columns: list[Column], readings: ColumnReadings, rows: Indices, label: Indices
    ) -> Self:
        """Profile some rows, which are in random order, by their `label`."""
        if len(columns) > _MOST_COLUMNS:
            return cls()
        rows = rows[:_ENOUGH_ROWS]
        classes, label = np.unique(label[rows], return_inverse=True)
        label = label * (len(classes) <= _MOST_CLASSES)
        bins = {k: _place_bins(c, rows) for k, c in enumerate(columns) if c.kind != "left out"}
        shares = [_histogram(columns[k], rows, bins[k], label) for k in bins]
        return cls(readings, bins, shares, np.bincount(label).astype(float))

    def compare(self, columns: list[Column], rows: Indices) -> dict[Any, float]:
        """Return the columns in which some rows differ most, with the greatest difference first.

        A batch may have other class shares, so it is compared with the blend of the classes that
        fits all its columns best. The difference is the total variation distance: the share of the
        rows that would have to move to another bin.
        """
        if not self.bins or not len(rows):
            return {}
        rows = rows[:_ENOUGH_ROWS]
        everyone = np.zeros_like(rows)
        found = [
            _histogram(columns[k], rows, bins, everyone)[:, 0] for k, bins in self.bins.items()
        ]
        # A heavy row makes the shares sum to 1, or a column that fits no class would tilt them.
        heavy = np.full(len(self.sizes), _HEAVY)
        blend = nnls(np.vstack([*self.shares, heavy]), np.concatenate([*found, [_HEAVY]]))[0]
        blend /= blend.sum()
        variance = 1 / len(rows) + np.sum(blend**2 / self.sizes)
        differences = {}
        for position, shares, own in zip(self.bins, self.shares, found, strict=True):
            expected = shares @ blend
            difference, total = float(np.abs(own - expected).sum() / 2), own + expected + 1e-12
            chi_squared = np.sum(2 * (own - expected) ** 2 / total) / variance
            if (
                difference > _LEAST_DIFFERENCE
                and chdtrc(np.sum(total > 1e-9), chi_squared) < _LEVEL
            ):
                differences[columns[position].name] = difference
        return dict(sorted(differences.items(), key=lambda item: -item[1])[:_MOST_NAMED])

    def compare_rows(self, X: Features, weight: Floats) -> dict[Any, float]:
        """The same for a batch that has not been read yet."""
        if not self.bins or is_lazy(X) or is_sparse(X):
            return {}
        rows = np.random.default_rng(0).permutation(np.flatnonzero(weight))[:_ENOUGH_ROWS]
        some = take_rows(X, rows)
        pairs = zip(self.readings.readings, read_cells(some), strict=True)
        return self.compare(
            [each.again(cells) for each, cells in pairs], np.arange(count_rows(some))
        )


def describe_differences(differences: dict[Any, float]) -> str:
    """Return a sentence that names the columns, or "" if there are none."""
    if not differences:
        return ""
    named = ", ".join(f"{quote([name])} ({size:.0%})" for name, size in differences.items())
    return f"The unlabeled rows differ most from the labelled in the columns {named}."


def _place_bins(column: Column, rows: Indices) -> Any:
    if column.has_numbers:
        # Gaps sort last, so an edge among them is NaN, and no number lies above it.
        values = np.sort(_dimensions(column, rows), axis=0)
        return values[(_QUANTILES * len(values)).astype(int)]
    hashes, counts = np.unique(_terms(column, rows).indices, return_counts=True)
    return commonest(hashes[counts > 1], counts[counts > 1], _N_COMMON)


def _histogram(column: Column, rows: Indices, bins: Any, label: Indices) -> Floats:
    """Return each class's share in each bin, as (n_bins, n_classes). One bin is for the rest."""
    n_classes = label.max() + 1
    if column.has_numbers:
        values, size = _dimensions(column, rows), len(bins) + 2
        position = (values > bins[:, None]).sum(axis=0, dtype=np.uint8)
        position[np.isnan(values)] = size - 1
        cell = (position + size * np.arange(values.shape[1])) * n_classes + label[:, None]
        counts = np.bincount(cell.ravel(), minlength=size * values.shape[1] * n_classes)
        counts = counts.reshape(-1, n_classes)
    else:
        terms, of_class = _terms(column, rows), np.eye(n_classes)[label]
        common = keep_terms(terms, bins).T @ of_class
        counts = np.vstack([common, terms.sum(axis=1) @ of_class - common.sum(axis=0)])
    return np.asarray(counts / np.maximum(counts.sum(axis=0), 1e-300))


def _dimensions(column: Column, rows: Indices) -> Floats:
    return column.floats.reshape(column.cells.n_rows, -1)[rows, :_N_DIMENSIONS]


def _terms(column: Column, rows: Indices) -> sparse.csr_array:
    """Return the counts of each row's words if it is text, or else a mark of its level."""
    strings = column.strings
    if column.kind == "text":
        return sparse.csr_array(column.words[0][strings.codes[rows]])
    hashes = hash_levels(strings.levels)[strings.codes[rows]]
    return sparse.csr_array(one_each(hashes, np.ones(len(rows)), hashes.max() + 1))
