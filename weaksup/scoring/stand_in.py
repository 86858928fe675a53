"""A model to fit in place of the user's: fewer stored scores, or a table's rows repeated."""

from functools import partial
from typing import Any

import numpy as np

from weaksup.chunks import each_chunk
from weaksup.containers import count_rows, is_lazy, stack_rows, take_rows
from weaksup.model import ContaminationModel
from weaksup.typing import Features, Floats, Indices

# Past this many cells of rows by columns, the scores' own flaws outweigh their sampling error.
_MOST_CELLS = 1_000_000
_LEAST_ROWS = 20_000
# A frequency table has few distinct values, which this many rows measure well.
_MOST_REPEATS = 50_000


def subsample_size(X: Features) -> int | None:
    """Return how many rows of stored scores to fit, or None for all of them."""
    limit = max(_MOST_CELLS // max(np.shape(X)[-1], 1), _LEAST_ROWS)
    return limit if is_lazy(X) or count_rows(X) > limit else None


def subsample(model: ContaminationModel, limit: int, seed: int) -> ContaminationModel:
    """Return about `limit` random rows, sparing small samples, with the samples' shares unchanged.

    The rows depend on their positions alone, and not on how X is partitioned.
    """
    counts, totals = model.totals(model.sample_weight > 0), model.totals(model.sample_weight)
    chance = np.maximum(limit / counts.sum(), limit / len(counts) / 2 / counts)
    keep = partial(_keep, chance, seed)
    X, *vectors = zip(*each_chunk(keep, model.X, model.sample, model.sample_weight), strict=True)
    rows, sample, weight = map(np.concatenate, vectors)
    inflated = weight * (totals / np.bincount(sample, weight))[sample]
    # Scaling the weights back down keeps tests and intervals to what these rows can show.
    return model.replace(
        X=stack_rows(X),
        sample=sample,
        sample_weight=inflated * inflated.sum() / (inflated**2 / weight).sum(),
        groups=None if model.groups is None else np.asarray(model.groups[rows]),
    )


def repeat_rows(model: ContaminationModel) -> ContaminationModel:
    """Repeat the rows by their weights, so that one count can be held out and not a whole value."""
    weight = model.sample_weight
    repeats = np.ceil(weight * min(_MOST_REPEATS / weight.sum(), 1)).astype(int)
    rows = np.repeat(np.arange(len(weight)), repeats)
    return model.replace(
        X=take_rows(model.X, rows),
        sample=model.sample[rows],
        sample_weight=weight[rows] / repeats[rows],
        groups=None if model.groups is None else model.groups[rows],
    )


def _keep(
    chance: Floats, seed: int, start: int, X: Features, sample: Indices, weight: Floats
) -> tuple[Any, Indices, Indices, Floats]:
    draws = np.random.Generator(np.random.PCG64(seed).advance(start)).random(len(sample))
    rows = np.flatnonzero((draws < chance[sample]) & (weight > 0))
    return take_rows(X, rows), start + rows, sample[rows], weight[rows]
