"""Rows and columns of arrays, lists, sparse matrices and frames.

A frame is whatever Narwhals reads eagerly: pandas, polars, an Arrow table. Those of pandas are
indexed directly, because Narwhals refuses the repeated column names that pandas allows.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2 import dependencies as libraries
from numpy.typing import NDArray
from scipy import sparse

from weaksup.typing import Features, Floats, Indices, Mask

# How each library is told that a column may be integers in one frame and floats in the next.
# Narwhals' own concat wants equal types.
_RELAXED_CONCAT = {
    nw.Implementation.POLARS: ("concat", {"how": "vertical_relaxed"}),
    nw.Implementation.PYARROW: ("concat_tables", {"promote_options": "permissive"}),
}
_NOT_IN_NUMPY = (nw.Decimal, nw.Int128)


def is_sparse(X: Features) -> bool:
    return bool(sparse.issparse(X))


def is_lazy(X: Features) -> bool:
    return hasattr(X, "__dask_graph__")


def is_frame(X: Features) -> bool:
    # Arrays come by far the most often, and ruling out every library takes longer than a slice.
    if isinstance(X, np.ndarray):
        return False
    return libraries.is_pandas_dataframe(X) or libraries.is_into_dataframe(X)


def column_names(X: Features) -> list[Any] | None:
    """Return the names of a frame's columns, or None if X is no frame.

    In pandas they may be of any type, and may repeat.
    """
    if not is_frame(X):
        return None
    return X.columns.tolist() if _is_pandas(X) else _frame(X).columns


def frame_columns(X: Features, positions: Iterable[int] | None = None) -> list[Any]:
    """Return a frame's columns, or those at some positions, each in its library's own type."""
    positions = range(X.shape[1]) if positions is None else positions
    if _is_pandas(X):
        is_named = X.columns.is_unique and X.columns.nlevels == 1  # which is the quicker way
        return [X[X.columns[k]] if is_named else X.iloc[:, k] for k in positions]
    if libraries.is_polars_dataframe(X):  # wrapping each column would slow a one-row predict
        return [X.to_series(k) for k in positions]
    frame = _frame(X)
    return [frame[:, k].to_native() for k in positions]


def number_columns(X: Features, wanted: Indices) -> tuple[Indices, Floats]:
    """Read at once those of some columns that are stored as numbers, with NaN for a gap.

    It returns their positions, and their values as an array of shape (n_rows, n_read).
    """
    found = wanted[_holds_numbers(X)[wanted]]
    if not len(found):
        return found, np.empty((count_rows(X), 0))
    part = X if len(found) == X.shape[1] else take_columns(X, found)
    if _is_pandas(X):
        return found, part.to_numpy(float, na_value=np.nan)
    return found, np.asarray(_frame(part).to_numpy() if is_frame(X) else part, dtype=float)


def _holds_numbers(X: Features) -> Mask:
    """Mark the columns whose type is a number that NumPy has. A lone series is left unmarked."""
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return np.full(X.shape[1], X.dtype.kind in "biuf")
    if not is_frame(X):
        return np.array([False])
    if _is_pandas(X):
        return np.array([each.kind in "biuf" for each in X.dtypes.to_numpy()])
    types = _frame(X).schema.values()
    return np.array([(t.is_numeric() or t == nw.Boolean) and t not in _NOT_IN_NUMPY for t in types])


def as_rows(X: Features, name: str = "X") -> Features:
    """Return X in a container whose rows can be counted and picked, converting only if needed."""
    if is_sparse(X):
        return X.tocsr()
    if is_lazy(X):
        if not hasattr(X, "chunks"):
            raise TypeError(f"{name} is a Dask frame. Pass {name}.to_dask_array(lengths=True).")
        X = X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
        return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    if isinstance(X, np.matrix) or (hasattr(X, "__array__") and not hasattr(X, "shape")):
        return restore_integers(as_array(X), X)
    if isinstance(X, str | bytes) or not (getattr(X, "shape", ()) or isinstance(X, Sequence)):
        raise TypeError(f"{name} must hold one row for each observation, got {type(X).__name__}.")
    return X


def count_rows(X: Features) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Features, rows: Indices | slice) -> Features:
    """Pick rows by position, into the same kind of container. An index goes with its rows."""
    if _is_pandas(X):
        return X.iloc[rows]
    if is_frame(X):
        return _frame(X)[rows].to_native()
    return X[rows] if isinstance(rows, slice) or hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Features, columns: Indices) -> Features:
    """Pick columns by position. A frame stays one."""
    if _is_pandas(X):
        return X.iloc[:, columns]
    if is_frame(X):
        return _frame(X)[:, columns].to_native()
    return (X if hasattr(X, "shape") else as_array(X))[:, columns]


def stack_rows(parts: Sequence[Features]) -> Features:
    """Stack samples into one container. Frames are matched by column name.

    Floats are rounded to the least precision that any sample has. Otherwise 0.1 in float16 and 0.1
    in float64 would be two values, and tell the samples apart.
    """
    if names := next(filter(None, map(column_names, parts)), None):
        parts = [match_columns(part, names) for part in parts]
        if len({type(part) for part in parts}) == 1:
            return _concat(_at_one_precision(parts))
    if not any(is_sparse(part) for part in parts):
        parts = [as_cells(part) for part in parts]
    if len({part.shape[1:] for part in parts}) > 1:
        shapes = [part.shape for part in parts]
        raise ValueError(f"All samples must have the same features, got shapes {shapes}.")
    if coarsest := _coarsest([part.dtype for part in parts]):
        parts = [part.astype(coarsest) if _fits(part, coarsest) else part for part in parts]
    if any(is_sparse(part) for part in parts):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    stacked = np.concatenate(parts)
    return stacked[:, None] if stacked.ndim == 1 and stacked.dtype.kind in "biuf" else stacked


def match_columns(X: Features, names: list[Any]) -> Features:
    """Put a frame's columns in the order of `names`. Other containers go by position."""
    present = column_names(X)
    if present is None or present == names:
        return X
    if differing := set(present) ^ set(names):
        raise ValueError(
            f"Both tables must have the same columns, but {sorted(map(str, differing))} "
            "are in only one of them."
        )
    if len(set(present)) < max(len(present), len(names)):
        repeated = [name for name in names if max(present.count(name), names.count(name)) > 1]
        raise ValueError(
            f"The columns cannot be matched by name, as {repeated[0]!r} names several of them."
        )
    if _is_pandas(X):
        return X.iloc[:, X.columns.get_indexer(names)]
    return _frame(X)[names].to_native()


def as_array(values: Any) -> NDArray[Any]:
    """Convert to an array, without turning the numbers in a mixed list into strings.

    Masked entries become missing values.
    """
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        gap: Any = np.nan if values.dtype.kind == "f" else None
        return np.where(values.mask, gap, values.data)
    if hasattr(values, "__array__"):
        return np.asarray(_without_dictionaries(values))
    if len(values) and isinstance(values[0], str):  # spares long texts a fixed-width array
        return np.array(values, dtype=object)
    array = np.asarray(values)
    return np.array(values, dtype=object) if array.dtype.kind in "US" else array


def as_cells(X: Features) -> NDArray[Any]:
    """Convert X to an array. Rows whose lengths differ, as lists of words do, are one cell each."""
    try:
        return as_array(X)
    except ValueError:
        if not isinstance(X, list | tuple):
            raise
        return np.fromiter(X, dtype=object, count=len(X))


def holds_integers(values: Any) -> bool:
    """Tell whether a frame's columns, or one such column, hold only integers and gaps.

    In an array the gaps would make them floats.
    """
    columns = frame_columns(values) if is_frame(values) else [values]
    return all(_present_integers(column) is not None for column in columns)


def restore_integers(array: NDArray[Any], column: Any) -> NDArray[Any]:
    """Return the array of a column, with None for its gaps if they turned integers into floats."""
    if array.dtype.kind != "f" or (integers := _present_integers(column)) is None:
        return array
    exact = np.full(len(array), None)
    exact[~np.isnan(array)] = integers
    return exact


def is_missing(values: NDArray[Any]) -> Mask:
    """Mark None, NaN, NaT and pandas' NA."""
    if values.dtype.kind != "O":
        return np.asarray(values != values)
    # NA compares as NA, which is neither True nor False.
    present = (v is not None and ((v == v) is True or (v == v) is np.True_) for v in values)
    return ~np.fromiter(present, dtype=bool, count=len(values))


def _is_pandas(X: Features) -> bool:
    return not isinstance(X, np.ndarray) and (
        libraries.is_pandas_like_dataframe(X) or libraries.is_pandas_like_series(X)
    )


def _frame(X: Features) -> nw.DataFrame[Any]:
    frame: nw.DataFrame[Any] = nw.from_native(X, eager_only=True)
    return frame


def _at_one_precision(frames: list[Features]) -> list[Features]:
    """Round each column of floats to the least precision that it has in any of the frames."""
    tables = [frame_columns(frame) for frame in frames]
    casts: list[dict[Any, Any]] = [{} for _ in frames]
    for name, *columns in zip(column_names(frames[0]) or (), *tables, strict=True):
        if coarsest := _coarsest([as_array(column[:0]).dtype for column in columns]):
            for cast, column in zip(casts, columns, strict=True):
                if _fits(as_array(column), coarsest):
                    cast[name] = coarsest
    return [
        _cast(frame, cast) if cast else frame for frame, cast in zip(frames, casts, strict=True)
    ]


def _cast(frame: Features, dtypes: dict[Any, Any]) -> Features:
    if _is_pandas(frame):
        return frame.astype(dtypes)
    table = _frame(frame)
    rounded = [
        nw.new_series(
            name, table[name].to_numpy().astype(dtype).astype(float), backend=table.implementation
        )
        for name, dtype in dtypes.items()
    ]
    return table.with_columns(rounded).to_native()


def _coarsest(dtypes: list[np.dtype[Any]]) -> type | None:
    """Return the least precise type of float, if there are several."""
    floats = {dtype for dtype in dtypes if dtype.kind == "f"}
    return min(floats, key=lambda dtype: dtype.itemsize).type if len(floats) > 1 else None


def _fits(values: Any, dtype: type) -> bool:
    """Tell whether values are more precise floats, and within the range of a type."""
    if values.dtype.kind != "f" or values.dtype == dtype:
        return False
    cells = values.data if is_sparse(values) else values
    return not (np.abs(cells) > np.finfo(dtype).max).any()


def _concat(frames: list[Features]) -> Features:
    library = _frame(take_columns(frames[0], np.arange(0))).implementation
    function, options = _RELAXED_CONCAT.get(library, ("concat", {}))
    return getattr(library.to_native_namespace(), function)(frames, **options)


def _without_dictionaries(values: Any) -> Any:
    """Decode Arrow's categories. Converted as they are, their gaps would come out as a category."""
    arrow = libraries.get_pyarrow()
    if arrow is None:
        return values
    if isinstance(values, arrow.Table) and any(map(arrow.types.is_dictionary, values.schema.types)):
        return arrow.table(list(map(_without_dictionaries, values.columns)), values.column_names)
    if isinstance(values, arrow.ChunkedArray) and arrow.types.is_dictionary(values.type):
        return values.cast(values.type.value_type)
    return values


def _present_integers(column: Any) -> NDArray[Any] | None:
    """Return the values of a frame's column without its gaps, or None unless all are integers."""
    # Narwhals takes the columns of frames, but not the arrays that those are made of.
    pandas, arrow = libraries.get_pandas(), libraries.get_pyarrow()
    if pandas is not None and isinstance(
        column, pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        column = pandas.Series(column)
    elif arrow is not None and isinstance(column, arrow.Array):
        column = arrow.chunked_array([column])
    if not libraries.is_into_series(column):
        return None
    present = as_array(nw.from_native(column, series_only=True).drop_nulls().to_native())
    return present if present.dtype.kind in "iu" or not len(present) else None
