"""Any table as well-scaled numbers, for the default scorer and for backends that read features."""

from copy import copy
from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse

from weaksup._utils.containers import count_rows, is_sparse, number_columns, take_rows
from weaksup.scoring._table.cells import as_table, count_columns, read_cells
from weaksup.scoring._table.columns import Column, Kinds
from weaksup.scoring._table.encoders import Cycles, Levels, Numbers, SparseNumbers, Terms
from weaksup.scoring._table.readings import ColumnReadings
from weaksup.scoring._table.table import Table, check_table
from weaksup.typing import Features, Floats, Indices

# Beside other columns, an embedding counts in a distance as this many numbers at most.
_EMBEDDING_WORTH = 16
# Beside one text or one level, all dense columns together have this length for the linear model.
_DENSE_LENGTH = 0.7

_ENCODERS: dict[str, Any] = {
    "date": Cycles,
    "time": Cycles,
    "category": Levels,
    "digits": Levels,
    "text": Terms,
}


@attrs.frozen(eq=False)
class Encoded:
    """The same rows in two forms.

    Attributes
    ----------
    features : float32 array of shape (n_rows, n_encoded), or CSR matrix if X is sparse
        For trees and kernels.
    terms : CSR matrix of shape (n_rows, n_terms), or None
        For a linear model: every word and every level. None if `features` says it all.
    """

    features: Any
    terms: Any


class FeatureEncoder:
    """Encode any table as float32 columns of comparable scale.

    - A number is centred on its median, has its far values pulled in by asinh, and is scaled to a
      standard deviation of at most 1. A gap becomes the centre, and is marked in another column.
    - A date is such a number, with its time of day, weekday and season. Times and durations are
      numbers too, and so is each dimension of an embedding.
    - A category has a 0/1 column for each of its commonest levels.
    - A text is the main directions of its words' TF-IDF weights.

    It sees no labels, so it can be fitted to all rows without a leak. It keeps hashes of words and
    levels, and no strings. Sparse input stays sparse: it is scaled by each column's greatest size
    and not centred, and its empty columns are dropped.

    Parameters
    ----------
    columns : dict, optional
        The kinds of some columns, as for `DefaultScorer`.

    Attributes
    ----------
    columns_ : ColumnReadings
        How each column was read.

    Examples
    --------
    >>> rows = [[1.5, "red", "2024-03-01"], ["?", "red", "2024-03-02"]] * 2
    >>> dict(FeatureEncoder().fit(rows).columns_)
    {0: 'number', 1: 'category', 2: 'date'}
    """

    def __init__(self, columns: Kinds = None) -> None:
        self.columns = columns

    def fit(self, X: Features) -> Self:
        """Learn each column's kind and encoding from X, a table or a list of strings."""
        return self.fit_rows(Table.read(X, self.columns), slice(None))

    def transform(self, X: Features) -> Any:
        """Return a matrix of shape (n_rows, n_encoded): numbers, marks of gaps, then the rest."""
        return self.encode(X).features

    def fit_rows(self, table: Table, rows: Indices | slice) -> Self:
        """Fit to some rows of a table that has been read.

        :meta private:
        """
        self.columns_ = ColumnReadings.of(table.columns)
        self.is_text_ = {column.kind for column in table.used} == {"text"}
        self.is_sparse_ = is_sparse(table.X)
        if self.is_sparse_:
            self.n_columns_ = table.X.shape[1]
            self.sparse_ = SparseNumbers.fit(take_rows(table.X, rows))
            return self
        check_table(table.X)
        self.n_columns_ = len(table.columns)
        used = table.used
        if not used:
            raise ValueError("Every column of X is left out, so there is nothing to learn from.")
        widths = np.array([each.numbers[:1].size for each in used if each.has_numbers], dtype=int)
        share = np.minimum(_EMBEDDING_WORTH / widths, 1) if len(used) > 1 else np.ones(len(widths))
        self.numbers_ = Numbers.fit(_numbers(table.columns)[rows], np.repeat(share, widths))
        # Where each column's numbers go among all of them, and the columns that are just a number.
        has_numbers = [column.has_numbers for column in table.columns]
        self._ends = np.append(0, widths.cumsum())[np.cumsum(has_numbers)]
        self._plain = np.flatnonzero([each.is_plain for each in self.columns_.readings])
        self._used = {k for k, column in enumerate(table.columns) if column.kind != "left out"}
        self.encoders_ = {
            position: _ENCODERS[column.kind].fit(column, rows)
            for position, column in enumerate(table.columns)
            if column.kind in _ENCODERS
        }
        return self

    def scaled(self, factors: Floats) -> Self:
        """Return an encoder that multiplies the numbers by some factors.

        :meta private:
        """
        encoder = copy(self)
        encoder.numbers_ = attrs.evolve(self.numbers_, scale=self.numbers_.scale * factors)
        return encoder

    def encode(self, X: Features | Table) -> Encoded:
        """Return X in both forms.

        :meta private:
        """
        if isinstance(X, Table):
            if self not in X.encodings:
                X.encodings.clear()
                X.encodings[self] = (
                    self.encode(X.X)
                    if self.is_sparse_
                    else self._encode(_numbers(X.columns), X.columns)
                )
            return X.encodings[self]  # type: ignore[no-any-return]
        if self.is_sparse_:
            self._check_width(np.shape(X)[1])
            features = self.sparse_.transform(X)
            return Encoded(features, features)
        if is_sparse(X):
            raise TypeError("X was dense when fitting, but is sparse now. Pass X.toarray().")
        check_table(X)
        return self._encode(*self._read(as_table(X)))

    def _read(self, X: Features) -> tuple[Floats, dict[int, Column]]:
        """Return all numbers of new rows side by side, and the columns that were read one by one.

        Plain numbers are read as a block, or a wide table's one row would take milliseconds.
        """
        self._check_width(count_columns(X))
        numbers = np.empty((count_rows(X), self._ends[-1]))
        plain, block = number_columns(X, self._plain)
        if np.isinf(block).any():  # read one by one, its column raises an error with its name
            plain, block = plain[:0], block[:, :0]
        numbers[:, self._ends[plain] - 1] = block
        columns: dict[int, Column] = {}
        others = sorted(self._used.difference(plain.tolist()))
        if not others:
            return numbers, columns
        for position, cells in zip(others, read_cells(X, others), strict=True):
            column = columns[position] = self.columns_.readings[position].again(cells)
            if column.has_numbers:
                own, end = np.atleast_2d(column.numbers.T).T, self._ends[position]
                numbers[:, end - own.shape[1] : end] = own
        return numbers, columns

    def _encode(self, numbers: Floats, columns: list[Column] | dict[int, Column]) -> Encoded:
        dense, terms = self.numbers_.transform(numbers), []
        plain = list(dense)
        for position, encoder in self.encoders_.items():
            block, own_terms = encoder.transform(columns[position])
            dense.append(block)
            if own_terms is None:
                plain.append(block)
            else:
                terms.append(own_terms)
        features = np.hstack(dense, dtype=np.float32)
        if not features.shape[1]:  # no string came twice, yet the estimators need a column
            features = np.zeros((len(features), 1), dtype=np.float32)
        if not terms:
            return Encoded(features, None)
        rest = np.hstack(plain, dtype=np.float32)
        n_plain = len(self._used) - len(terms)
        rest *= np.float32(_DENSE_LENGTH / np.sqrt(max(n_plain, 1)))
        return Encoded(features, sparse.hstack([*terms, sparse.csr_array(rest)], format="csr"))

    def _check_width(self, n_columns: int) -> None:
        if n_columns != self.n_columns_:
            raise ValueError(f"X has {n_columns} features, but {self.n_columns_} are expected.")


def ordered_features(table: Table, rows: Indices) -> list[Any]:
    """Return features of a dense table whose order alone will be read, so that need no scaling.

    A category is its levels' numbers. A text is its main directions, which are learnt from `rows`.
    """
    features = []
    for column in table.used:
        if column.kind == "text":
            features += list(Terms.fit(column, rows).transform(column)[0].T)
        elif column.kind == "category":
            features.append(column.strings.codes)
        else:
            features += list(np.atleast_2d(column.floats.T))
    return features


def _numbers(columns: list[Column]) -> Floats:
    """Return the values of all columns that have numbers, side by side."""
    rows = [np.atleast_2d(column.numbers.T) for column in columns if column.has_numbers]
    return np.concatenate(rows).T if rows else np.empty((columns[0].cells.n_rows, 0))
