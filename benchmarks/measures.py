"""Time, memory and the errors that several benchmarks report."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")


def timed(function: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[T, float]:
    """Return a call's result and its CPU seconds."""
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function where its peak memory is its own, and where a crash ends nothing else."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes() -> float:
    """Return this process's peak memory. `getrusage` would count its parent's too."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024e-9


def total_variation(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the share of the mass that is misplaced: of one distribution, or the mean of rows'."""
    return float(np.abs(np.subtract(estimate, truth)).sum(axis=-1).mean() / 2)


def label_errors(scores: NDArray[Any], truth: NDArray[Any]) -> NDArray[Any]:
    """Return each row's chance that its best-scored class is wrong, if ties are drawn by lot."""
    tied = scores >= scores.max(axis=1, keepdims=True) - 1e-12
    is_true = truth[:, None] == np.arange(scores.shape[1])
    return 1 - (tied & is_true).sum(axis=1) / tied.sum(axis=1)


def holds(low: ArrayLike, high: ArrayLike, truth: ArrayLike) -> NDArray[np.bool_]:
    """Return whether each interval holds its truth, but for rounding."""
    return np.ravel((np.subtract(low, truth) <= 1e-9) & (np.subtract(truth, high) <= 1e-9))
