"""A table's columns in a few plain forms, whichever library stored them."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, Self

import attrs
import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2 import dependencies as libraries
from numpy.typing import NDArray

from weaksup._utils.containers import (
    as_array,
    as_cells,
    column_names,
    frame_columns,
    is_frame,
    is_missing,
)
from weaksup.typing import Features, Floats, Indices

Stored = Literal["number", "date", "time", "duration", "embedding", "string", "category", "empty"]

_SECOND, _EPOCH = np.timedelta64(1, "s"), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_NUMBER = (Real, Decimal, np.bool_)
_SEQUENCE = (list, tuple, np.ndarray)


@attrs.frozen(eq=False)
class Strings:
    """A column of strings, with each distinct one stored once. A gap is the empty string.

    Attributes
    ----------
    levels : list of str
        Sorted, so that nothing that is computed from them depends on the order of the rows.
    codes : ndarray of shape (n_rows,)
        Each row's position in `levels`.
    """

    levels: list[str]
    codes: Indices

    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        values = list(values)
        position = {level: k for k, level in enumerate(sorted(set(values)))}
        codes = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
        return cls(list(position), codes)

    @property
    def counts(self) -> Indices:
        """How many rows have each level."""
        return np.bincount(self.codes, minlength=len(self.levels))


@attrs.frozen(eq=False)
class Cells:
    """One column as it is stored.

    Attributes
    ----------
    name : object
        Its heading, or else its position.
    stored : str
        "category" is a column that its frame declares as one. "empty" has nothing but gaps.
    values : Strings, or ndarray of shape (n_rows,) or (n_rows, n_dimensions)
        Floats have NaN for a gap. Dates are seconds since 1970 in UTC, and times and durations
        are seconds too. Embeddings whose lengths differ are kept as strings.
    """

    name: Any
    stored: Stored
    values: Any

    @property
    def n_rows(self) -> int:
        return len(self.values.codes if isinstance(self.values, Strings) else self.values)

    @property
    def has_only_gaps(self) -> bool:
        if isinstance(self.values, Strings):
            return self.values.levels == [""]
        return bool(np.isnan(self.values.flat[0]) and np.isnan(self.values).all())


def as_table(X: Features) -> Features:
    """Return a dense X as a frame, a lone series, or an array."""
    return X if is_frame(X) or libraries.is_into_series(X) else as_cells(X)


def count_columns(table: Features) -> int:
    """Count the columns of what `as_table` gives. A flat list, or a lone series, is one column."""
    return math.prod(getattr(table, "shape", ())[1:])


def read_cells(X: Features, positions: Sequence[int] | None = None) -> list[Cells]:
    """Return the columns of a dense X, or those at some positions."""
    X = as_table(X)
    positions = range(count_columns(X)) if positions is None else positions
    if is_frame(X):
        columns = frame_columns(X, positions)
    elif isinstance(X, np.ndarray):
        flat = X.reshape(len(X), count_columns(X))
        columns = [flat[:, k] for k in positions]
    else:
        columns = [X for _ in positions]
    names = column_names(X) or range(count_columns(X))
    pairs = zip(positions, columns, strict=True)
    return [Cells(names[k], *_read(names[k], column)) for k, column in pairs]


def seconds_since_1970(value: Any) -> float:
    """Return the time of a date, a datetime or the start of a period. With no zone it is UTC."""
    value = getattr(value, "start_time", value)
    if isinstance(value, np.datetime64):
        return float(_seconds(np.asarray(value)))
    if not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    aware = value if value.tzinfo else value.replace(tzinfo=dt.UTC)
    return float((aware - _EPOCH).total_seconds())


def _seconds_since_midnight(value: dt.time) -> float:
    return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6


def write(value: Any) -> str:
    """Write a cell as text. Equal numbers are written alike, and a list is its items."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, _NUMBER):
        is_whole = isinstance(value, Integral) or float(value).is_integer()
        return str(int(value) if is_whole else float(value))  # type: ignore[arg-type]
    if isinstance(value, set | frozenset):
        return " ".join(sorted(map(write, value)))
    if isinstance(value, dict):
        return " ".join(f"{key} {write(item)}" for key, item in value.items())
    return " ".join(map(write, value)) if isinstance(value, _SEQUENCE) else str(value)


def _read(name: Any, column: Any) -> tuple[Stored, Any]:
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype):
        return _read_array(name, column)
    # pandas' commonest types are told by name, as wrapping a column would slow a one-row predict.
    if (type_name := getattr(dtype, "name", "")) in ("str", "string"):
        return _read_array(name, column)
    if type_name == "category":
        return _read_categories(column.tolist())
    series = nw.from_native(column, series_only=True)
    if series.dtype in (nw.Categorical, nw.Enum):
        return _read_categories(series.to_list())
    if series.dtype == nw.Datetime:
        return _read_array(name, series.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
    if series.dtype in (nw.Struct, nw.Time, nw.Decimal, nw.Int128):
        return _read_objects(_objects(series.to_list()))
    return _read_array(name, as_array(column))


def _read_categories(cells: list[Any]) -> tuple[Stored, Any]:
    stored, values = _read_objects(_objects(cells), as_strings=True)
    return "category" if stored == "string" else stored, values


def _read_array(name: Any, column: Any) -> tuple[Stored, Any]:
    array = np.asarray(column)
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError(
            f"Complex data not supported: split column {name!r} into real and imaginary parts."
        )
    if kind in "biuf":
        values = array.astype(float)
        return (
            ("number", values)
            if array.ndim == 1
            else ("embedding", values.reshape(len(values), -1))
        )
    if kind in "mM":
        return "date" if kind == "M" else "duration", _seconds(array)
    return _read_objects(array if array.ndim == 1 else _objects(array.tolist()))


def _read_objects(cells: NDArray[Any], as_strings: bool = False) -> tuple[Stored, Any]:
    """Read Python objects by their types. A mixture of types is read as strings."""
    cells = cells.astype(object)
    types = set(map(type, cells))
    if types == {str}:
        return "string", Strings.of(cells)
    is_gap = np.zeros(len(cells), dtype=bool)
    is_scalar = np.array([not isinstance(cell, _SEQUENCE) for cell in cells], dtype=bool)
    is_gap[is_scalar] = is_missing(cells[is_scalar])
    present = cells[~is_gap]
    if not len(present):
        return "empty", np.full(len(cells), np.nan)
    types = set(map(type, present))

    def filled(values: Any) -> Floats:
        full = np.full((len(cells), *np.shape(values)[1:]), np.nan)
        full[~is_gap] = values
        return full

    def all_are(*wanted: type) -> bool:
        return all(issubclass(each, wanted) for each in types)

    if all_are(dt.timedelta, np.timedelta64):
        return "duration", filled(_seconds(present.astype("m8[us]")))
    if all_are(*_NUMBER) and not as_strings:
        return "number", filled(present.astype(float))
    if all_are(dt.date, np.datetime64) or all(hasattr(each, "start_time") for each in types):
        return "date", filled([seconds_since_1970(cell) for cell in present])
    if all_are(dt.time):
        return "time", filled([_seconds_since_midnight(cell) for cell in present])
    stored: Stored = "string"
    if all_are(*_SEQUENCE):
        # Lists of tags, or of whole codes that vary in number, are read as words.
        arrays = [_flatten(cell) for cell in present]
        kinds = {array.dtype.kind for array in arrays if len(array)}
        if kinds and kinds <= set("biuf") and len({*map(len, arrays)}) == 1:
            return "embedding", filled(np.array(arrays, dtype=float))
        stored = "embedding" if "f" in kinds else stored
    pairs = zip(cells, is_gap, strict=True)
    return stored, Strings.of("" if gap else write(cell) for cell, gap in pairs)


def _flatten(cell: Any) -> NDArray[Any]:
    try:
        items = np.ravel(cell)
    except ValueError:  # lists of lists that vary in length
        return _objects(list(cell))
    has_gaps = items.dtype.kind == "O" and all(isinstance(k, Real | None) for k in items)
    return items.astype(float) if has_gaps else items


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))


def _seconds(times: NDArray[Any]) -> Floats:
    """Return dates or durations in seconds, with NaN for NaT."""
    if np.datetime_data(times.dtype)[0] in "YM":  # months have no one length
        times = times.astype(f"{times.dtype.kind}8[s]")
    return np.asarray((times - np.zeros((), times.dtype)) / _SECOND)
