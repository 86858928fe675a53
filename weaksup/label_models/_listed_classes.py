"""The classes that each row may be, so that the work on votes follows them and not the classes.

Among thousands of classes, a row is one that somebody named, or a look-alike of that, or one that
its features suggest. Or else it is any of the *rest*, which its votes do not tell apart. So each
row lists a few classes, and a last column stands for the rest. Where the classes are few, every row
lists them all, and has no rest.
"""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup._utils.rows import one_each
from weaksup.typing import Floats, Indices, Mask

#: The most columns that a row has.
WIDTH = 24
#: How many of the classes that the features suggest are listed.
SUGGESTED = 6
#: NumPy is slow along short rows, so tables of fewer columns than this are stored by column.
FEW_COLUMNS = 8
# A look-alike's claim to a column, beside that of the label which it is mistaken for.
_SLIGHT = 1e-3


@attrs.frozen(eq=False)
class Listing:
    """Which class each column of each row stands for.

    Attributes
    ----------
    classes : ndarray of int, of shape (n_rows, width), or None
        `n_classes` in the last column, and in any that a row leaves empty. None if all are listed.
    n_classes : int
    """

    classes: Indices | None
    n_classes: int

    @classmethod
    def choose(cls, tally: sparse.csr_array, proba: Floats | None, gold: Indices) -> Self:
        """List each row's gold class, then its labels and likeliest classes, then look-alikes.

        `tally` holds the votes for each label. It and `proba` have shape (n_rows, n_classes).
        """
        n_rows, n_classes = tally.shape
        if n_classes <= WIDTH:
            return cls(None, n_classes)
        claims = tally + one_each(gold.clip(0), np.where(gold >= 0, np.inf, 0), n_classes)
        claims += _SLIGHT * tally @ _look_alikes(tally)
        if proba is not None:
            likeliest = np.array([np.argpartition(-row, SUGGESTED)[:SUGGESTED] for row in proba])
            rows = np.arange(n_rows).repeat(SUGGESTED), likeliest.ravel()
            claims += sparse.csr_array((proba[rows], rows), tally.shape)
        row, column = claims.tocoo().coords
        order = np.lexsort((-claims.data, row))
        place = np.arange(len(row)) - claims.indptr[row]
        kept = place < WIDTH - 1
        classes = np.full((n_rows, place[kept].max(initial=0) + 2), n_classes)
        classes[row[kept], place[kept]] = column[order][kept]
        return cls(classes, n_classes)

    def part(self, rows: slice | Indices) -> "Listing":
        """Return the listing of some rows."""
        return self if self.classes is None else Listing(self.classes[rows], self.n_classes)

    def is_class(self, classes: Indices) -> Mask:
        """Mark the column that stands for each row's given class, as (n_rows, width)."""
        listed = np.arange(self.n_classes) if self.classes is None else self.classes
        return np.asarray(listed == classes[:, None])

    def take(self, table: Floats | sparse.csr_array) -> Floats:
        """Return the listed entries of a table of rows by classes, with the others' sum last."""
        if self.classes is None:
            return table if isinstance(table, np.ndarray) else table.toarray()
        row, column = np.nonzero(self.classes < self.n_classes)
        listed = np.zeros(self.classes.shape)
        listed[row, column] = table[row, self.classes[row, column]]
        listed[:, -1] = (table.sum(axis=1) - listed.sum(axis=1)).clip(0)
        return listed

    def take_shares(self, shares: Floats) -> Floats:
        """Do the same for class shares that all rows have. If all are listed, it is one row."""
        if self.classes is None:
            return shares
        listed = np.append(shares, 0)[self.classes]
        listed[:, -1] = 1 - listed.sum(axis=1)
        return listed

    def add_up(self, weight: Floats, listed: Floats) -> Floats:
        """Return the weighted sum of each class's entries, leaving out the rest."""
        if self.classes is None:
            return np.asarray(weight @ listed)
        values = (listed * weight[:, None]).ravel()
        return np.bincount(self.classes.ravel(), values, self.n_classes + 1)[:-1].astype(float)

    def spread(self, posterior: Floats, prior: Floats) -> Floats:
        """Return posteriors of all classes. The rest is divided as the prior divides it.

        `prior` has shape (n_classes,) or (n_rows, n_classes).
        """
        if self.classes is None:
            return np.ascontiguousarray(posterior)
        rest = (self.take_shares if prior.ndim == 1 else self.take)(prior)[:, -1:]
        # A rest that is only rounding error must not be magnified.
        whole = prior * (posterior[:, -1:] / rest.clip(1e-12))
        row, column = np.nonzero(self.classes < self.n_classes)
        whole[row, self.classes[row, column]] = posterior[row, column]
        whole /= whole.sum(axis=1, keepdims=True)
        return np.asarray(whole)


class Cells:
    """A table that counts votes by a group, such as their annotator, and by their row's class.

    Its values are a flat array, with a cell for each pair that occurs.

    Parameters
    ----------
    listing : Listing
        With a row for each vote.
    group : ndarray of int, of shape (n_votes,)
    n_groups : int
    mass : ndarray of shape (n_votes,)
        How much each vote counts.
    source : ndarray of int, of shape (n_votes,)
    n_sources : int
        Which row each vote has in what `count` is given, and how many rows that has.

    Attributes
    ----------
    group, of_class : ndarray of int, of shape (n_cells,)
        Each cell's group and class, which is `n_classes` for the rest.
    """

    def __init__(
        self,
        listing: Listing,
        group: Indices,
        n_groups: int,
        mass: Floats,
        source: Indices,
        n_sources: int,
    ) -> None:
        self.shape, self._is_full = (n_groups, listing.n_classes), listing.classes is None
        if listing.classes is None:
            self.group, self.of_class = np.indices(self.shape).reshape(2, -1)
            self._index = group
            self._sum = sparse.csc_array((mass, (group, source)), (n_groups, n_sources))
            return
        width, stride = listing.classes.shape[1], listing.n_classes + 1
        keys, index = np.unique(group[:, None] * stride + listing.classes, return_inverse=True)
        self.group, self.of_class = np.divmod(keys, stride)
        self._index = index.reshape(len(group), width)
        entries = index.ravel(), (source[:, None] * width + np.arange(width)).ravel()
        self._sum = sparse.csc_array((mass.repeat(width), entries), (len(keys), n_sources * width))

    def count(self, listed: Floats) -> Floats:
        """Add up a table of shape (n_sources, width) into the cells."""
        return np.asarray(self._sum @ (listed if self._is_full else listed.ravel())).ravel()

    def share_out(self, counts: Floats, shares: Floats, is_open: Mask | bool = True) -> Floats:
        """Give each group's open cells their class's share of the group's rest."""
        if self._is_full:
            return counts
        rest = np.bincount(self.group, counts * (self.of_class == self.shape[1]))
        return np.asarray(counts + is_open * rest[self.group] * np.append(shares, 0)[self.of_class])

    def without(self, counts: Floats, votes: slice, own: Floats) -> Floats:
        """Return some votes' cells less `own`, as (n_votes, width). The rest has no counts."""
        if self._is_full:
            listed = gather(counts.reshape(self.shape), self._index[votes])
        else:
            listed = arrange(counts[self._index[votes]])
        listed -= own
        if not self._is_full:
            listed[:, -1] = 0
        return listed

    def mirrored(self) -> Indices:
        """Return for each cell that with its group and class swapped, or -1 if there is none."""
        stride = self.shape[1] + 1
        keys, wanted = self.group * stride + self.of_class, self.of_class * stride + self.group
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, found, -1)

    def table(self, counts: Floats) -> sparse.csr_array:
        """Return the counts as a table of groups by classes."""
        kept = self.of_class < self.shape[1]
        return sparse.csr_array((counts[kept], (self.group[kept], self.of_class[kept])), self.shape)


def _look_alikes(tally: sparse.csr_array) -> sparse.csr_array:
    """Mark for each label the other that shares most rows with it, if that is more than one."""
    together: Any = tally.T @ tally
    together = sparse.csr_array(together - sparse.diags_array(together.diagonal()))
    is_often = together.max(axis=1).toarray() > 1
    return sparse.csr_array(one_each(together.argmax(axis=1), 1.0 * is_often, tally.shape[1]))


def arrange(table: NDArray[Any]) -> NDArray[Any]:
    """Store a table in the order that is faster to compute with."""
    return np.asarray(table, order="F" if table.shape[1] < FEW_COLUMNS else "C")


def gather(table: Floats, rows: Indices) -> Floats:
    """Return a copy of `table[rows]`, in the order of `arrange`."""
    if table.shape[1] < FEW_COLUMNS:
        return table.T.take(rows, axis=1).T
    return table.take(rows, axis=0)
