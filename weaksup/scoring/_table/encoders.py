"""The encoding of each kind of column. None of these sees a label, or keeps a string."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from weaksup._utils.lengths import to_length_one
from weaksup._utils.pickles import Compressed
from weaksup._utils.rows import one_each
from weaksup.scoring._table.columns import FEW_LEVELS, Column
from weaksup.scoring._table.words import commonest, hash_levels, keep_terms
from weaksup.typing import Floats, Indices, Mask

# asinh is linear within this many median deviations of the centre, so only heavy tails shrink.
_LINEAR_RANGE = 3.0
# The greatest float, which some files write for a gap, overflows to infinity when it is scaled.
_MOST_ASINH = np.arcsinh(np.finfo(float).max)
# No column spans more than this once it is encoded, or a rare value would decide every distance.
_MAX_SPAN = 8.0
# Of many levels, only one that has a row in this many can be worth a tree's split.
_ONE_IN = 200
_DAY = 86_400.0
# The cycles in a date, in seconds: the time of day, the weekday and the season.
_CYCLES = {"date": (_DAY, 7 * _DAY, 365.2425 * _DAY), "time": (_DAY,)}
# A cycle seldom matters as much as a column does, so its circle has this small a radius.
_CYCLE_RADIUS = 0.5
# The weights of a text's words, pairs of words, and pieces of words. Pairs are the noisiest.
_TERM_WEIGHTS = (1.0, 0.7, 1.0)
# Pieces are used for up to this many characters in all, or this many words in each text. Many long
# texts have enough whole words in common, and their pieces would take most of the time and memory.
_LITTLE_TEXT, _FEW_WORDS = 3_000_000, 15
# The commonest terms of each sort that are kept, which bounds the size of a fitted model.
_MOST_TERMS = 100_000
# Trees and kernels read a text as this many main directions, found on this many distinct texts.
_N_DIRECTIONS, _DIRECTION_TEXTS = 48, 10_000
# Their entries are rounded to 1 / this. That moves a text by about 1%, and saves most of the size.
_STEPS = 512
# The length of that vector, which makes a text count in a distance as several numbers do.
_TEXT_LENGTH = 2.0


@attrs.frozen(eq=False)
class Numbers:
    """Centres columns on their medians, pulls far values in by asinh, and evens their scales.

    A gap becomes the centre, and is marked in a column of its own.
    """

    centre: Floats
    knee: Floats
    scale: Floats
    has_gaps: Mask

    @classmethod
    def fit(cls, numbers: Floats, share: Floats) -> Self:
        """Learn from (n_rows, n_columns), of which each is to have `share` of a unit variance."""
        centre, knee = np.reshape([_centre_and_knee(column) for column in numbers.T], (-1, 2)).T
        compressed = _compress(numbers, centre, knee)
        width = np.maximum(compressed.std(axis=0), np.ptp(compressed, axis=0) / _MAX_SPAN)
        scale = np.divide(np.sqrt(share), width, out=np.zeros_like(width), where=width > 0)
        return cls(centre, knee, scale, np.asarray(np.isnan(numbers).any(axis=0)))

    @property
    def spreads(self) -> Floats:
        """The step in each column that is encoded as 1, or 0 for a constant column."""
        return np.asarray(self.knee / np.where(self.scale > 0, self.scale, np.inf))

    def transform(self, numbers: Floats) -> list[Any]:
        scaled = _compress(numbers, self.centre, self.knee) * self.scale
        return [scaled, np.isnan(numbers[:, self.has_gaps])]


@attrs.frozen(eq=False)
class Cycles:
    """Puts dates or times on a circle for each cycle, so that 23:59 is next to 00:00."""

    periods: Floats

    @classmethod
    def fit(cls, column: Column, rows: Indices | slice) -> Self:
        seconds = column.numbers[rows]
        seconds = seconds[~np.isnan(seconds)]
        span = np.ptp(seconds) if len(seconds) else 0
        # In less than one turn, a cycle says nothing that the date itself does not.
        turns = [each for each in _CYCLES[column.kind] if span > each or column.kind == "time"]
        return cls(np.array([each for each in turns if span and np.ptp(seconds % each)]))

    def transform(self, column: Column) -> tuple[Floats, None]:
        angles = 2 * np.pi * (column.numbers[:, None] % self.periods) / self.periods
        return _CYCLE_RADIUS * np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)])), None


@attrs.frozen(eq=False)
class Levels:
    """Gives a category's commonest levels a dense column each, and all its levels sparse ones.

    Attributes
    ----------
    common : ndarray of int
        The sorted hashes of the levels that have a dense column.
    repeated : ndarray of int or None
        Those of all levels that came more than once, or None if every one of them is common.
    """

    common: Indices
    repeated: Indices | None

    @classmethod
    def fit(cls, column: Column, rows: Indices | slice) -> Self:
        strings = column.strings
        hashes, counts = np.unique(
            hash_levels(strings.levels)[strings.codes[rows]], return_counts=True
        )
        hashes, counts = hashes[counts > 1], counts[counts > 1]
        if len(hashes) <= FEW_LEVELS:
            return cls(hashes, None)
        is_common = counts * _ONE_IN >= len(strings.codes[rows])
        return cls(commonest(hashes[is_common], counts[is_common], FEW_LEVELS), hashes)

    def transform(self, column: Column) -> tuple[Mask, Any]:
        strings = column.strings
        hashes = hash_levels(strings.levels)[strings.codes]
        dense = hashes[:, None] == self.common
        if self.repeated is None:
            return dense, None
        marks = one_each(hashes, np.ones(len(hashes), dtype=np.float32), hashes.max() + 1)
        return dense, keep_terms(marks, self.repeated)


@attrs.frozen(eq=False, slots=False)
class Terms(Compressed):
    """Weighs a text's terms by TF-IDF, and sums them up in a few dense directions [1]_.

    Attributes
    ----------
    hashes : list of ndarray of int
        For words, pairs and maybe pieces, the sorted hashes of those that several rows have.
    weights : list of ndarray
        Their inverse document frequencies, as scikit-learn's TfidfTransformer has them.
    steps : ndarray of int, of shape (n_terms, n_directions)
        The directions, in steps of 1 / `_STEPS`.

    References
    ----------
    .. [1] S. Deerwester, S. Dumais, G. Furnas, T. Landauer and R. Harshman, "Indexing by latent
       semantic analysis", JASIS 41, 1990.
    """

    hashes: list[Indices]
    weights: list[Floats]
    steps: NDArray[np.int16]

    @classmethod
    def fit(cls, column: Column, rows: Indices | slice) -> Self:
        present, n_rows = np.unique(column.strings.codes[rows], return_counts=True)
        hashes, weights = [], []
        for counts in _counts(column, _needs_pieces(column.strings.levels)):
            counts = counts[present]
            used, term = np.unique(counts.indices, return_inverse=True)
            with_term = np.bincount(term, np.repeat(n_rows, np.diff(counts.indptr)))
            hashes.append(commonest(used[with_term > 1], with_term[with_term > 1], _MOST_TERMS))
            n_texts = np.bincount(term)[np.searchsorted(used, hashes[-1])]
            weights.append(1 + np.log((1 + len(present)) / (1 + n_texts), dtype=np.float32))
        fitted = cls(hashes, weights, np.empty((0, 0), dtype=np.int16))
        some = fitted._weigh(column, present[:: len(present) // _DIRECTION_TEXTS + 1])
        if not some.nnz:
            return fitted
        _, strengths, axes = randomized_svd(some, _N_DIRECTIONS, n_iter=1, random_state=0)
        steps = np.rint(_STEPS * axes[strengths > 1e-3].T).astype(np.int16, order="C")
        return attrs.evolve(fitted, steps=steps)

    def transform(self, column: Column) -> tuple[Floats, Any]:
        codes = column.strings.codes
        if not self.steps.size:
            return np.empty((len(codes), 0)), None
        terms = self._weigh(column, None)
        return _TEXT_LENGTH * to_length_one(terms @ self._directions)[codes], terms[codes]

    @cached_property
    def _directions(self) -> Floats:
        return self.steps.astype(np.float32)

    def _weigh(self, column: Column, levels: Indices | None) -> Any:
        """Return the terms of the distinct texts, or of some of them, in rows of length 1."""
        parts = zip(_counts(column, len(self.hashes) > 2), self.hashes, self.weights, strict=True)
        blocks = []
        for share, (counts, hashes, weights) in zip(_TERM_WEIGHTS, parts, strict=False):
            block = keep_terms(counts if levels is None else counts[levels], hashes)
            block.data = (1 + np.log(block.data)) * weights[block.indices]
            to_length_one(block).data *= share
            blocks.append(block)
        return to_length_one(sparse.hstack(blocks, format="csr"))


def _needs_pieces(texts: list[str]) -> bool:
    is_little = sum(map(len, texts)) <= _LITTLE_TEXT
    return is_little or sum(each.count(" ") for each in texts) < _FEW_WORDS * len(texts)


def _counts(column: Column, with_pieces: bool) -> list[Any]:
    return [*column.words, column.pieces] if with_pieces else column.words


def _compress(numbers: Floats, centre: Floats | float, knee: Floats) -> Floats:
    """Centre the numbers, and make them grow only logarithmically beyond each column's knee."""
    with np.errstate(over="ignore"):
        compressed = np.arcsinh((numbers - centre) / knee).clip(-_MOST_ASINH, _MOST_ASINH)
    return np.where(np.isnan(compressed), 0, compressed)


def _centre_and_knee(column: Floats) -> tuple[float, float]:
    """Return a column's median, and the distance from it at which compression sets in.

    Values equal to the median are left out of that distance, or a mostly constant column's would
    be 0.
    """
    values = column[~np.isnan(column)]
    centre = _median(values) if len(values) else 0.0
    distance = np.abs(values[values != centre] - centre)
    return centre, _LINEAR_RANGE * _median(distance) if len(distance) else 1.0


def _median(values: Floats) -> float:
    """Return `np.median(values)` by a sort, which NumPy does faster than a partition."""
    ordered, half = np.sort(values), len(values) // 2
    return float(ordered[half] if len(values) % 2 else (ordered[half - 1] + ordered[half]) / 2)


@attrs.frozen(eq=False)
class SparseNumbers:
    """Scales a sparse matrix by each column's greatest size, and drops its empty columns."""

    used: Indices
    knee: Floats

    @classmethod
    def fit(cls, X: Any) -> Self:
        peak = abs(_sparse_floats(X)).max(axis=0).toarray().ravel()
        # Hashed features leave most columns empty, and every split of a tree would try them.
        used = np.flatnonzero(peak) if peak.any() else np.arange(1)
        return cls(used, np.maximum(peak[used], 1e-300))

    def transform(self, X: Any) -> Any:
        matrix = _sparse_floats(X)[:, self.used]
        matrix.data = _compress(matrix.data, 0.0, self.knee[matrix.indices] / _LINEAR_RANGE)
        # scikit-learn's trees take no other types.
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
        return matrix.astype(np.float32)


def _sparse_floats(X: Any) -> Any:
    """Return a copy as finite floats in CSR form, with each cell stored once."""
    matrix: Any = sparse.csr_array(X, dtype=float, copy=True)
    if not np.isfinite(matrix.data).all():
        raise ValueError("A sparse X must not contain NaN or infinity. Replace them with numbers.")
    matrix.sum_duplicates()
    return matrix
