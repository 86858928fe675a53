"""The working model, which is fitted in place of the user's: with fewer rows, or repeated ones."""

from functools import partial
from typing import Any

import attrs
import numpy as np

from weaksup._utils.chunks import each_chunk, sum_chunks
from weaksup._utils.containers import count_rows, is_lazy, stack_rows, take_rows
from weaksup._utils.rows import rows_per_weight
from weaksup.model import ContaminationModel
from weaksup.scoring._units import is_frequency_table
from weaksup.typing import Features, Floats, Indices

# Past this many cells of rows by columns, the scores' own flaws outweigh their sampling error.
_MOST_CELLS = 1_000_000
_LEAST_ROWS = 20_000
# Among a thousand samples that expect fewer rows each, one would too often get none.
_LEAST_EACH = 15
# A frequency table has few distinct values, which this many rows measure well.
_MOST_REPEATS = 50_000


@attrs.frozen(eq=False, kw_only=True)
class _Drawn:
    X: Features
    rows: Indices
    sample: Indices
    #: Those of a sample sum to its weight in all rows.
    weight: Floats


def working_model(
    model: ContaminationModel, is_precomputed: bool, may_subsample: bool, seed: int
) -> tuple[ContaminationModel, Indices | slice]:
    """Return the model to score, and the positions of its rows in this one.

    It is often the same model. But very many stored scores are subsampled, and the rows of a
    frequency table are repeated.
    """
    if is_precomputed and may_subsample and needs_subsample(model.X, len(model.sample_names)):
        return _subsample(model, seed)
    if not is_precomputed and is_lazy(model.X):
        raise TypeError(
            "fit takes a Dask array only as stored scores with one label for each row. Set "
            "scorer='precomputed', or fit to rows that are in memory, and then predict the rest."
        )
    if not is_lazy(model.X) and is_frequency_table(model.X, _labels(model), model.sample_weight):
        return _repeat_rows(model)
    return model, slice(None)


def needs_subsample(X: Features, n_columns: int) -> bool:
    """Return whether rows of scores are more than enough to fit to, or are not at hand."""
    return is_lazy(X) or count_rows(X) > _subsample_size(n_columns)


def rows_to_test(
    X: Features, sample: Indices, weight: Floats, n_columns: int
) -> tuple[Features, Indices, Floats]:
    """Return the rows, or if need be a subsample whose weights claim only the rows in it."""
    if not needs_subsample(X, n_columns):
        return X, sample, weight
    drawn = _draw(X, sample, weight, _subsample_size(n_columns), 0)
    seen = rows_per_weight(drawn.weight, drawn.sample)
    return drawn.X, drawn.sample, drawn.weight * seen[drawn.sample]


def _labels(model: ContaminationModel) -> Indices:
    """Number what a frequency table lists each value once with: a sample, and a gold class."""
    if model.gold is None:
        return model.sample
    return np.asarray(model.sample + len(model.sample_names) * (model.gold.codes + 1))


def _subsample_size(n_columns: int) -> int:
    return max(_MOST_CELLS // n_columns, _LEAST_ROWS)


def _subsample(model: ContaminationModel, seed: int) -> tuple[ContaminationModel, Indices]:
    limit = _subsample_size(len(model.sample_names))
    drawn = _draw(model.X, model.sample, model.sample_weight, limit, seed)
    groups = None if model.groups is None else np.asarray(model.groups[drawn.rows])
    smaller = model.replace(
        X=drawn.X, sample=drawn.sample, sample_weight=drawn.weight, groups=groups, gold=None
    )
    return smaller, drawn.rows


def _draw(X: Features, sample: Indices, weight: Floats, limit: int, seed: int) -> _Drawn:
    """Collect about `limit` random rows, sparing small samples, and up to as many heavy ones.

    The rows depend on their positions alone, and not on how X is partitioned.
    """
    counts, totals = sum_chunks(partial(_sizes, int(sample.max()) + 1), sample, weight)
    least = max(limit / len(counts) / 2, _LEAST_EACH)
    chance = np.maximum(limit / counts.sum(), least / counts)
    parts = each_chunk(partial(_keep, chance, totals / counts, seed), X, sample, weight)
    kept, *columns = zip(*parts, strict=True)
    rows, sample, weight, chance = map(np.concatenate, columns)
    factor = (totals / np.bincount(sample, weight / chance))[sample] / chance
    return _Drawn(X=stack_rows(kept), rows=rows, sample=sample, weight=factor * weight)


def _sizes(n_samples: int, start: int, sample: Indices, weight: Floats) -> Floats:
    """Return a chunk's number of rows in each sample, and their weight, as (2, n_samples)."""
    return np.array([np.bincount(sample, each, n_samples) for each in (weight > 0, weight)])


def _repeat_rows(model: ContaminationModel) -> tuple[ContaminationModel, Indices]:
    """Repeat the rows by their weights, so that one count can be held out and not a whole value."""
    weight = model.sample_weight
    repeats = np.ceil(weight * min(_MOST_REPEATS / weight.sum(), 1)).astype(int)
    rows = np.repeat(np.arange(len(weight)), repeats)
    repeated = model.replace(
        X=take_rows(model.X, rows),
        sample=model.sample[rows],
        sample_weight=weight[rows] / repeats[rows],
        groups=None if model.groups is None else model.groups[rows],
        gold=None,
    )
    return repeated, rows


def _keep(
    chance: Floats, mean_weight: Floats, seed: int, start: int, *chunk: Any
) -> tuple[Any, Indices, Indices, Floats, Floats]:
    """Draw from a chunk. Return the kept rows' X, positions, samples, weights and chances."""
    X, sample, weight = chunk
    draws = np.random.Generator(np.random.PCG64(seed).advance(start)).random(len(sample))
    # A few rows may hold most of the weight, and an even draw would miss them.
    chance = np.minimum(chance[sample] * np.maximum(weight / mean_weight[sample], 1), 1)
    rows = np.flatnonzero((draws < chance) & (weight > 0))
    return take_rows(X, rows), start + rows, sample[rows], weight[rows], chance[rows]
