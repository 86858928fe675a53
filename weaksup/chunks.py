"""Work on rows a chunk at a time: slices of an array in memory or on disk, or Dask's partitions."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from weaksup.containers import count_rows, is_lazy, take_rows

# Small enough that temporary tables cost little memory, and large enough to hide Python's time.
_CHUNK_CELLS = 500_000
_LEAST_ROWS = 1_000

#: Takes a chunk's first position, and then that chunk of each array.
OnChunk = Callable[..., Any]


def each_chunk(function: OnChunk, *arrays: Any) -> Iterator[Any]:
    """Yield the function's result for each chunk of the arrays' rows, in order."""
    if not is_lazy(arrays[0]):
        return _each(function, 0, *arrays)
    tasks = _tasks(partial(_listed, function), arrays)
    return (result for part in import_module("dask").compute(*tasks) for result in part)


def sum_chunks(function: OnChunk, *arrays: Any) -> Any:
    """Return the sum of the function's results. Each partition adds up its own."""
    if not is_lazy(arrays[0]):
        return _summed(function, 0, *arrays)
    return import_module("dask").delayed(sum)(_tasks(partial(_summed, function), arrays)).compute()


def map_chunks(function: OnChunk, *arrays: Any, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    """Stack results that have `shape` for each row. For a Dask array the stack is lazy."""
    fill = partial(_stacked, function, shape, dtype)
    if not is_lazy(arrays[0]):
        return fill(0, *arrays)
    library = import_module("dask.array")
    pairs = zip(_tasks(fill, arrays), arrays[0].chunks[0], strict=True)
    return library.concatenate([library.from_delayed(t, (n, *shape), dtype) for t, n in pairs])


def align(values: Any, X: Any) -> Any:
    """Return per-row values as a Dask array that is partitioned as the Dask array X is."""
    values = import_module("dask.array").asarray(values)
    if np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    return values.rechunk(X.chunks[:1]) if values.shape == X.shape[:1] else values


def lazy_ones(X: Any) -> Any:
    """Return a 1 for each row of the Dask array X."""
    return import_module("dask.array").ones(len(X), chunks=X.chunks[:1])


def _tasks(function: OnChunk, arrays: tuple[Any, ...]) -> list[Any]:
    dask, X = import_module("dask"), arrays[0]
    blocks = [each.to_delayed().ravel() for each in (X, *(align(a, X) for a in arrays[1:]))]
    starts = np.cumsum([0, *X.chunks[0][:-1]]).tolist()
    # As a node of its own, a fitted scorer is sent to each worker once.
    shared, call = dask.delayed(function, traverse=False), dask.delayed(lambda f, *args: f(*args))
    return [call(shared, start, *parts) for start, *parts in zip(starts, *blocks, strict=True)]


def _each(function: OnChunk, first: int, *arrays: Any) -> Iterator[Any]:
    width = int(np.prod(getattr(arrays[0], "shape", ())[1:]))
    step = max(_CHUNK_CELLS // max(width, 1), _LEAST_ROWS)
    for start in range(0, count_rows(arrays[0]), step):
        rows = slice(start, start + step)
        yield function(first + start, *(take_rows(each, rows) for each in arrays))


def _listed(function: OnChunk, first: int, *arrays: Any) -> list[Any]:
    return list(_each(function, first, *arrays))


def _summed(function: OnChunk, first: int, *arrays: Any) -> Any:
    return sum(_each(function, first, *arrays))


def _stacked(
    function: OnChunk, shape: tuple[int, ...], dtype: DTypeLike, first: int, *arrays: Any
) -> Any:
    stack, filled = np.empty((count_rows(arrays[0]), *shape), dtype), 0
    for result in _each(function, first, *arrays):
        stack[filled : filled + len(result)] = result
        filled += len(result)
    return stack
