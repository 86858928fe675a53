"""The table of rows that a person is asked to check."""

from typing import Any, Self

import attrs
import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from weaksup._utils.containers import column_names, count_rows, is_frame, is_lazy, take_rows
from weaksup._utils.pickles import Compressed
from weaksup.typing import Features, Floats, Indices


@attrs.frozen(eq=False, slots=False)
class RowLabels(Compressed):
    """Each row's samples, where it may be in several or in none. Only the sheet needs them.

    Attributes
    ----------
    n_each : ndarray of shape (n_rows,)
    steps : ndarray of shape (n_each.sum(),)
        From each sample to the row's next, and to its first from 0. Small numbers compress well.
    """

    n_each: Indices
    steps: Indices

    @classmethod
    def of(cls, membership: sparse.csr_array) -> Self:
        membership, n_each = membership.sorted_indices(), np.diff(membership.indptr)
        steps, first = np.diff(membership.indices, prepend=0), membership.indptr[:-1][n_each > 0]
        steps[first] = membership.indices[first]
        small = np.min_scalar_type(membership.shape[1])
        return cls(n_each.astype(small), steps.astype(small))

    def write(self, rows: Indices, names: NDArray[Any]) -> NDArray[Any]:
        """Write out some rows' samples, as in "first annotator: cat; second annotator: dog"."""
        shown = [": ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in names]
        ends = np.append(0, self.n_each.cumsum(dtype=np.intp))
        each = (self.steps[ends[row] : ends[row + 1]].cumsum() for row in rows)
        return np.array(["; ".join(shown[sample] for sample in row) for row in each], dtype=object)


def make_sheet(
    X: Features, rows: Indices, given: NDArray[Any], posterior: Floats, classes: NDArray[Any]
) -> Any:
    """Put some rows' positions, labels and suggested classes before their own columns."""
    sheet = {
        "row": rows,
        "given_label": given,
        "suggested_label": classes[posterior.argmax(axis=1)],
        "probability": posterior.max(axis=1),
    }
    if nw.dependencies.is_into_series(X):
        X = nw.from_native(X, series_only=True).to_frame().to_native()
    if not is_frame(X):
        part = take_rows(X, rows)
        return {**sheet, "X": np.asarray(part) if is_lazy(part) else part}
    names = column_names(X) or []
    # The user's columns keep their names, so those of the sheet give way.
    prefix = ""
    while any(prefix + name in names for name in sheet):
        prefix += "_"
    frame = nw.from_native(take_rows(X, rows), eager_only=True)
    columns = [
        nw.new_series(prefix + name, _one_type(values), backend=frame.implementation)
        for name, values in sheet.items()
    ]
    order = [*range(len(names), len(names) + len(sheet)), *range(len(names))]
    return frame.with_columns(columns)[:, order].to_native()


def one_label_each(names: NDArray[Any], unlabeled: int | None) -> NDArray[Any]:
    """Return the samples' names, with a candidate set as text, and None for the unlabeled."""
    shown = [
        ", ".join(map(str, name)) if isinstance(name, tuple) else name for name in names.tolist()
    ]
    if unlabeled is not None:
        shown[unlabeled] = None
    return np.array(shown, dtype=object)


def check_positions(rows: ArrayLike, X: Features) -> Indices:
    """Refuse anything but positions of rows of X."""
    positions, n_rows = np.asarray(rows), count_rows(X)
    is_whole = positions.dtype.kind in "iu" or not positions.size
    if positions.ndim != 1 or not is_whole or ((positions < 0) | (positions >= n_rows)).any():
        raise ValueError(f"rows must be a count, or a list of positions from 0 to {n_rows - 1}.")
    return positions.astype(np.intp)


def _one_type(values: NDArray[Any]) -> list[Any]:
    """Return a column that any frame can hold. Classes mix types if a reject label is text."""
    items: list[Any] = values.tolist()
    if len({type(item) for item in items if item is not None}) > 1:
        return [None if item is None else str(item) for item in items]
    return items
