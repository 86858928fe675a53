"""Work on rows a chunk at a time: slices of an array in memory or on disk, or Dask's partitions."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from weaksup._utils.containers import count_rows, is_lazy, take_rows
from weaksup._utils.jobs import Jobs

# Small enough that temporary tables cost little memory, and large enough to hide Python's time.
_CHUNK_CELLS = 500_000
_LEAST_ROWS = 1_000
# Cells of a table that fit in the processor's cache, with the temporary tables made from them.
_CACHED_CELLS = 100_000
_BAR_STEPS = 10
_QUIET = Jobs()

#: Takes a chunk's first position, and then that chunk of each array.
OnChunk = Callable[..., Any]


def each_chunk(function: OnChunk, *arrays: Any, jobs: Jobs = _QUIET) -> Iterator[Any]:
    """Yield the function's result for each chunk of the arrays' rows, in order."""
    if not is_lazy(arrays[0]):
        return _each(function, jobs, 0, *arrays)
    return chain.from_iterable(_compute(_tasks(partial(_gathered, list, function), arrays), jobs))


def sum_chunks(function: OnChunk, *arrays: Any, jobs: Jobs = _QUIET) -> Any:
    """Return the sum of the function's results. Each partition adds up its own."""
    if not is_lazy(arrays[0]):
        return sum(_each(function, jobs, 0, *arrays))
    return sum(_compute(_tasks(partial(_gathered, sum, function), arrays), jobs))


def map_chunks(
    function: OnChunk, *arrays: Any, shape: tuple[int, ...], dtype: DTypeLike, jobs: Jobs = _QUIET
) -> Any:
    """Stack results that have `shape` for each row. For a Dask array the stack is lazy."""
    if not is_lazy(arrays[0]):
        return _stacked(function, shape, dtype, jobs, 0, *arrays)
    library, fill = import_module("dask.array"), partial(_stacked, function, shape, dtype, _QUIET)
    pairs = zip(_tasks(fill, arrays), arrays[0].chunks[0], strict=True)
    return library.concatenate([library.from_delayed(t, (n, *shape), dtype) for t, n in pairs])


def over_rows(
    function: Callable[[Any], Any], X: Any, shape: tuple[int, ...], dtype: DTypeLike
) -> NDArray[Any]:
    """Apply a function to all rows at once, or by chunks if they are not in memory.

    `function` takes some rows of X and returns an array with as many. `shape` and `dtype` are those
    of its answer for one row, such as () for a label. For a Dask array, the result is lazy too.
    """
    if is_lazy(X) or isinstance(X, np.memmap):
        rows: NDArray[Any] = map_chunks(partial(_anywhere, function), X, shape=shape, dtype=dtype)
        return rows
    return np.asarray(function(X))


def cached_batches(table: NDArray[Any]) -> Iterator[slice]:
    """Yield slices of a table's rows that are small enough to stay in the processor's cache."""
    step = max(_CACHED_CELLS // table.shape[1], 1)
    return (slice(start, start + step) for start in range(0, len(table), step))


def align(values: Any, X: Any) -> Any:
    """Partition a NumPy or Dask array of one value for each row as the Dask array X is."""
    library = import_module("dask.array")
    if not is_lazy(values):  # Dask cannot choose partitions for Python objects
        return library.from_array(values, X.chunks[:1])
    values = library.asarray(values)
    if np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    return values.rechunk({0: X.chunks[0]}) if values.shape[:1] == X.shape[:1] else values


def lazy_ones(X: Any) -> Any:
    """Return a 1 for each row of the Dask array X."""
    return import_module("dask.array").ones(len(X), chunks=X.chunks[:1])


def _tasks(function: OnChunk, arrays: tuple[Any, ...]) -> list[Any]:
    dask, X = import_module("dask"), arrays[0]
    blocks = [each.to_delayed().ravel() for each in (X, *(align(a, X) for a in arrays[1:]))]
    starts = np.cumsum([0, *X.chunks[0][:-1]]).tolist()
    # As a node of its own, a fitted scorer is sent to each worker once.
    shared, call = dask.delayed(function, traverse=False), dask.delayed(operator.call)
    return [call(shared, start, *parts) for start, *parts in zip(starts, *blocks, strict=True)]


def _compute(tasks: list[Any], jobs: Jobs) -> Iterator[Any]:
    # A bar needs steps, but workers idle at the end of each.
    step = len(tasks) // _BAR_STEPS + 1 if jobs.verbose else len(tasks)
    starts = range(0, len(tasks), step)
    for start in jobs.watch(starts, "partitions", len(starts)):
        yield from import_module("dask").compute(*tasks[start : start + step])


def _each(function: OnChunk, jobs: Jobs, first: int, *arrays: Any) -> Iterator[Any]:
    width = int(np.prod(getattr(arrays[0], "shape", ())[1:]))
    starts = range(0, count_rows(arrays[0]), max(_CHUNK_CELLS // max(width, 1), _LEAST_ROWS))
    for start in jobs.watch(starts, "chunks", len(starts)):
        rows = slice(start, start + starts.step)
        yield function(first + start, *(take_rows(each, rows) for each in arrays))


def _anywhere(function: Callable[[Any], Any], start: int, X: Any) -> Any:
    return function(np.asarray(X))


def _gathered(gather: Callable[[Any], Any], function: OnChunk, first: int, *arrays: Any) -> Any:
    return gather(_each(function, _QUIET, first, *arrays))


def _stacked(
    function: OnChunk,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    jobs: Jobs,
    first: int,
    *arrays: Any,
) -> Any:
    stack, filled = np.empty((count_rows(arrays[0]), *shape), dtype), 0
    for result in _each(function, jobs, first, *arrays):
        stack[filled : filled + len(result)] = result
        filled += len(result)
    return stack
