"""The few columns that matter in each row of a wide table, so that work can follow the data."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup._utils.chunks import cached_batches
from weaksup.typing import Floats, Indices


@attrs.frozen(eq=False)
class Shortlist:
    """Some columns for each row of a table. In a narrow table, each row has all, in their order.

    Attributes
    ----------
    columns : ndarray of int, of shape (n_rows, length)
    n_columns : int
        The width of the table.
    """

    columns: Indices
    n_columns: int

    @classmethod
    def of(cls, table: Floats, length: int, kept: Indices | None = None) -> Self:
        """List each row's greatest entries, as far as their first three digits tell them apart.

        `kept`, of shape (n_rows, n_kept), has columns that are listed whatever their entries.
        """
        n_rows, n_columns = table.shape
        if n_columns <= length:
            return cls(np.broadcast_to(np.arange(n_columns), table.shape), n_columns)
        # With its column in its last bits, a value needs no argpartition, which is much slower.
        last_bits = (1 << n_columns.bit_length()) - 1
        columns = np.empty((n_rows, length), dtype=np.intp)
        for rows in cached_batches(table):
            values = table[rows].astype(np.float32, order="C")
            if kept is not None:
                np.put_along_axis(values, kept[rows], np.finfo(np.float32).max, axis=1)
            bits = values.view(np.int32)
            bits &= ~last_bits
            bits |= np.arange(n_columns, dtype=np.int32)
            values.partition(-length, axis=1)
            columns[rows] = bits[:, -length:] & last_bits
        return cls(columns, n_columns)

    @property
    def n_left_out(self) -> int:
        """How many columns each row lacks."""
        return self.n_columns - int(self.columns.shape[1])

    def take(self, table: NDArray[Any]) -> NDArray[Any]:
        """Return the listed entries of a table, of shape (n_rows, length)."""
        return np.take_along_axis(table, self.columns, axis=1) if self.n_left_out else table

    def put(self, listed: Floats) -> Any:
        """Return the table with these listed entries and no others: sparse, if any are left out."""
        if not self.n_left_out:
            return listed
        starts = np.arange(0, listed.size + 1, listed.shape[1])
        entries = listed.ravel(), self.columns.ravel(), starts
        return sparse.csr_array(entries, (len(listed), self.n_columns))

    def lump(self, table: Floats) -> Floats:
        """Return the listed entries, and then the sum of the others in each row if any are left."""
        if not self.n_left_out:
            return table
        others = table.copy()
        np.put_along_axis(others, self.columns, 0, axis=1)
        return np.column_stack([self.take(table), others.sum(axis=1)])

    def by_column(self, listed: Floats) -> list[tuple[Indices, Floats]]:
        """Return, for each column, the rows that list it and their entries of a `take`."""
        n_rows, length = self.columns.shape
        if not self.n_left_out:
            return [(np.arange(n_rows), entries) for entries in listed.T.copy()]
        cells = np.argsort(self.columns.astype(np.min_scalar_type(self.n_columns)), None, "stable")
        ends = np.cumsum(np.bincount(self.columns.ravel(), minlength=self.n_columns))[:-1]
        rows, entries = np.split(cells // length, ends), np.split(listed.ravel()[cells], ends)
        return list(zip(rows, entries, strict=True))
