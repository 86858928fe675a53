"""A model to fit in place of the user's: fewer stored scores, or a table's rows repeated."""

from functools import partial
from typing import Any

import numpy as np

from weaksup.chunks import each_chunk
from weaksup.containers import count_rows, is_lazy, stack_rows, take_rows
from weaksup.model import ContaminationModel
from weaksup.scoring.units import is_frequency_table
from weaksup.typing import Features, Floats, Indices

# Past this many cells of rows by columns, the scores' own flaws outweigh their sampling error.
_MOST_CELLS = 1_000_000
_LEAST_ROWS = 20_000
# A frequency table has few distinct values, which this many rows measure well.
_MOST_REPEATS = 50_000


def stand_in(
    model: ContaminationModel, is_precomputed: bool, may_subsample: bool, seed: int
) -> tuple[ContaminationModel, Floats]:
    """Return the model to score, often the same one, and the share that it has of each sample."""
    if is_lazy(model.X) and (model.pools is not None or not is_precomputed):
        raise TypeError(
            "fit takes a Dask array only as stored scores with one label for each row. Set "
            "scorer='precomputed', or fit to rows that are in memory, and then predict the rest."
        )
    if model.pools is None and is_precomputed:
        limit = subsample_size(len(model.sample_names))
        if may_subsample and (is_lazy(model.X) or count_rows(model.X) > limit):
            return _subsample(model, limit, seed)
    elif model.pools is None and is_frequency_table(model.X, model.sample, model.sample_weight):
        model = _repeat_rows(model)
    return model, np.ones(len(model.sample_names))


def subsample_size(n_columns: int) -> int:
    """Return how many rows of scores are enough to fit to."""
    return max(_MOST_CELLS // n_columns, _LEAST_ROWS)


def draw_rows(
    X: Features, sample: Indices, weight: Floats, chance: Floats, seed: int
) -> tuple[Features, Indices, Indices, Floats]:
    """Collect each row with its sample's chance: its features, position, sample and weight."""
    parts = each_chunk(partial(_keep, chance, seed), X, sample, weight)
    kept, rows, samples, weights = zip(*parts, strict=True)
    return stack_rows(kept), np.concatenate(rows), np.concatenate(samples), np.concatenate(weights)


def _subsample(
    model: ContaminationModel, limit: int, seed: int
) -> tuple[ContaminationModel, Floats]:
    """Return about `limit` random rows, sparing small samples, and the share kept of each.

    Their weights keep the samples' sizes. The rows depend on their positions alone, and not on
    how X is partitioned.
    """
    counts, totals = model.totals(model.sample_weight > 0), model.totals(model.sample_weight)
    chance = np.maximum(limit / counts.sum(), limit / len(counts) / 2 / counts)
    X, rows, sample, weight = draw_rows(model.X, model.sample, model.sample_weight, chance, seed)
    seen = np.bincount(sample, weight) / totals
    smaller = model.replace(
        X=X,
        sample=sample,
        sample_weight=weight / seen[sample],
        groups=None if model.groups is None else np.asarray(model.groups[rows]),
    )
    return smaller, seen


def _repeat_rows(model: ContaminationModel) -> ContaminationModel:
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
