"""Points that stand for the rows, and a kernel of several widths around them."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from weaksup._utils.chunks import cached_batches
from weaksup._utils.containers import is_sparse
from weaksup._utils.pickles import Compressed, to_few_digits
from weaksup._utils.rows import one_each
from weaksup.typing import Floats, Indices

# The widest Gaussian's squared width, as a multiple of the median squared distance: nearly linear.
_WIDTH = 2.0
# A sum of widths does as well as the best one, in one fit and not three. Each further Gaussian has
# a quarter of the last one's squared width, so it is its fourth power. These are their heights,
# which fall so that fine detail needs more rows than a broad trend does.
_NARROWER = (0.1, 0.03)
# A mean of this many rows has lost most of their noise.
_ROWS_EACH = 20
# A landmark that had one row would be that row, and a fitted model would give it away. So each mean
# takes in this many of the nearest picked rows, at this weight. That costs no accuracy but on a few
# hundred rows, where it adds about a hundredth to the kernel's error.
_N_NEIGHBOURS, _PULL = 7, 0.2
# With more columns, the landmarks would be most of a pickle, and are far enough apart for a grid.
_MANY_COLUMNS = 128
# Encoded features are of order 1, so a squared distance below this is rounding.
_ROUNDING = 1e-9


@attrs.frozen(eq=False, slots=False)
class Landmarks(Compressed):
    """The centres of a Nyström approximation [1]_. They see no labels, so they can leak none.

    A kernel says how alike two rows are. Comparing each row with a few hundred landmarks, in place
    of all other rows, makes time and memory linear in the rows.

    Attributes
    ----------
    points : array or sparse matrix of shape (n_landmarks, n_features)
        Any encoded rows will do: ``Landmarks(B, gamma).kernel(A)`` is the kernel between A and B.
    gamma : float
        The widest Gaussian is ``exp(-gamma * squared_distance)``.

    References
    ----------
    .. [1] C. Williams and M. Seeger, "Using the Nyström method to speed up kernel machines",
       NIPS 13, 2001.
    .. [2] K. Zhang, I. Tsang and J. Kwok, "Improved Nyström low-rank approximation and error
       analysis", ICML 2008.
    """

    points: Any
    gamma: float

    @classmethod
    def place(cls, X: Any, count: int) -> Self:
        """Pick some rows, and move each to the mean of the rows that are nearest to it.

        That one step of k-means makes the landmarks worth about twice as many; see [2] of the
        class. The kernel's width is set by the median distance between the picked rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_rows, n_features)
            The rows, in random order.
        count : int
            The number of landmarks. There are fewer if there are fewer distinct rows.

        Returns
        -------
        Landmarks
        """
        X = X[: _ROWS_EACH * count]
        chosen = np.unique(np.linspace(0, X.shape[0] - 1, count).astype(int))
        among = _Points.of(X[chosen].astype(float)).distances(X[chosen].astype(float))
        apart = among[among > _ROUNDING]
        nearest = _Points.of(X[chosen]).distances(X).argmin(axis=1)
        # Of equal landmarks only the first gets any rows, and the rest are dropped.
        kept, nearest = np.unique(nearest, return_inverse=True)
        members = one_each(nearest, np.ones(len(nearest)), len(kept)).T
        members += _PULL * _neighbours(among[np.ix_(kept, kept)], chosen[kept], len(nearest))
        points = (members / members.sum(axis=1)[:, None]).tocsr() @ X
        typical = float(np.median(apart)) if len(apart) else 1.0
        return cls(_rounded(points), 1 / (_WIDTH * typical))

    def kernel(self, X: Any) -> Floats:
        """Return the kernel between rows and landmarks: a weighted mean of three Gaussians.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_landmarks)
            1 where a row is at a landmark, and falling to 0 with distance. It has X's precision.
        """
        is_alike = X.dtype == self.points.dtype
        points = self._prepared if is_alike else _Points.of(self.points.astype(X.dtype))
        kernel = points.distances(X)
        for rows in cached_batches(kernel):  # as the kernel takes several passes
            block = kernel[rows]
            bump = np.exp(-self.gamma * block)
            total = bump.copy()
            for height in _NARROWER:
                bump *= bump
                bump *= bump
                total += height * bump
            np.divide(total, 1 + sum(_NARROWER), out=block)
        return kernel

    def among(self) -> Floats:
        """Return the (n_landmarks, n_landmarks) kernel, precisely enough to be factorised."""
        return self.kernel(self.points.astype(float))

    @cached_property
    def _prepared(self) -> "_Points":
        return _Points.of(self.points)


@attrs.frozen(eq=False)
class _Points:
    """Points, with the parts of |x|² - 2 x·p + |p|² that do not depend on the row x.

    scikit-learn's distances go through float64, at several times the cost.
    """

    factors: Any
    squares: Floats

    @classmethod
    def of(cls, points: Any) -> Self:
        transposed = points.T.tocsr() if is_sparse(points) else points.T
        return cls(-2 * transposed, row_norms(points, squared=True))

    def distances(self, X: Any) -> Floats:
        """Return squared distances of shape (n_rows, n_points)."""
        if is_sparse(X):
            distances = safe_sparse_dot(X, self.factors, dense_output=True)
            distances += row_norms(X, squared=True)[:, None]
        else:  # scikit-learn's helpers would take longer than one row's arithmetic
            distances = X @ self.factors
            distances += np.einsum("rf,rf->r", X, X)[:, None]
        distances += self.squares
        return np.asarray(np.maximum(distances, 0, out=distances))


def _rounded(points: Any) -> Any:
    """Round the landmarks so that they compress well. The kernel is fitted to them afterwards.

    Wide ones go on a grid, whose step is a quarter to a half of each column's deviation. That is
    small beside the noise in a mean of a few rows. Steps are powers of 2, so that values repeat.
    """
    if is_sparse(points) or points.shape[1] <= _MANY_COLUMNS:
        return to_few_digits(points)
    step = np.ldexp(0.25, np.frexp(points.std(axis=0))[1])
    return (np.rint(points / step) * step).astype(np.float32)


def _neighbours(among: Floats, rows: Indices, n_rows: int) -> sparse.csr_array:
    """Mark the nearest others of some rows, given their distances, as (len(rows), n_rows)."""
    count = min(_N_NEIGHBOURS, len(rows) - 1)
    np.fill_diagonal(among, np.inf)
    nearest = rows[np.argpartition(among, count, axis=1)[:, :count]]
    entries = np.ones(nearest.size), nearest.ravel(), count * np.arange(len(rows) + 1)
    return sparse.csr_array(entries, (len(rows), n_rows))
