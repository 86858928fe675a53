"""How far a corrected metric can be from the model's true performance."""

from numbers import Integral
from typing import Any, Unpack

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.utils import check_random_state, gen_batches

from weaksup._utils.validation import check_level
from weaksup.gold import GoldSampler
from weaksup.metrics.evaluation import Evaluation, evaluate, in_range
from weaksup.metrics.keywords import Keywords
from weaksup.typing import Floats, Seed

# Tables are drawn this many cells at a time, since one of scores has a column for every row.
_CELLS_AT_ONCE = 500_000
# A larger table of samples by scores is binned to about the second size, with these bins at least.
_MOST_CELLS, _BINNED_CELLS, _LEAST_BINS = 10_000, 1_000, 100


@attrs.frozen(eq=False, kw_only=True)
class MetricInterval:
    """The result of `confidence_interval`.

    Attributes
    ----------
    estimate, low, high : float, or ndarray of shape (n_classes,)
        The corrected metric, and the ends of its interval. Each class has an interval of its own.
    """

    estimate: Any
    low: Any
    high: Any


def confidence_interval(
    metric: str,
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    confidence_level: float = 0.95,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    n_draws: int = 2000,
    random_state: Seed = None,
    **contamination: Unpack[Keywords],
) -> MetricInterval:
    """Estimate a metric, with an interval for its value on all the data that the rows stand for.

    It allows for the sampling of the test rows and their labels, and with `decontamination`, for
    the error of that estimate. With `gold`, it assumes nothing about the weak labels. The rows
    must be independent, of each other and of the estimate.

    Parameters
    ----------
    metric : str
        "accuracy", "balanced_accuracy", "class_risks", "precision", "recall", "f1", "roc_auc" or
        "average_precision".
    y, y_pred, pos_label, average, sample_weight, **contamination
        As for that metric's function. For an area, `y_pred` is the scores.
    confidence_level : float, default=0.95
    n_draws : int, default=2000
        The number of Bayesian bootstrap draws.
    random_state : int or RandomState, optional

    Examples
    --------
    >>> y, y_pred = np.repeat([0, 1, 0, 1], [400, 100, 200, 300]), np.repeat([0, 1], 500)
    >>> flip_rates = [[0.9, 0.1], [0.4, 0.6]]
    >>> found = confidence_interval("accuracy", y, y_pred, flip_rates=flip_rates, random_state=0)
    >>> print(f"{found.estimate:.2f} ± {(found.high - found.low) / 2:.1f}")
    0.90 ± 0.1
    """
    tail = (1 - check_level(confidence_level, "confidence_level")) / 2
    if not isinstance(n_draws, Integral) or n_draws < 1:
        raise ValueError(f"n_draws must be a positive integer, got {n_draws!r}.")
    evaluation = evaluate(metric, y, y_pred, sample_weight, contamination, average, pos_label)
    # None must not draw from NumPy's global generator, which is the user's.
    rng = np.random.RandomState() if random_state is None else check_random_state(random_state)
    estimate, coarse = evaluation.value(), _binned(evaluation)
    if (by_gold := coarse.tally.by_gold) is None:
        draws = _draw_values(coarse, n_draws, rng)
    else:
        draws = _draw_by_gold(coarse, by_gold, n_draws, rng)
    if coarse is not evaluation:  # the bins keep the metric's spread, and move its value a little
        draws += estimate - coarse.value()
    # Where a draw leaves the metric undefined, it could be anything.
    low = np.quantile(np.nan_to_num(draws, nan=0), tail, axis=1).min(axis=0)
    high = np.quantile(np.nan_to_num(draws, nan=1), 1 - tail, axis=1).max(axis=0)
    return MetricInterval(
        estimate=estimate,
        low=in_range(np.fmin(low, estimate)),
        high=in_range(np.fmax(high, estimate)),
    )


def _binned(evaluation: Evaluation) -> Evaluation:
    """Merge neighbouring scores, if there are so many that drawing each would take minutes."""
    tally = evaluation.tally
    if tally.positive is None or tally.table.size <= _MOST_CELLS:
        return evaluation
    # The bins are narrow at both ends of the ranking, where precision changes fastest.
    edges = ndtr(np.linspace(-3.5, 3.5, max(_BINNED_CELLS // len(tally.table), _LEAST_BINS)))
    ranks = np.cumsum(tally.table.sum(axis=0)) / tally.table.sum()
    starts = np.unique(np.append(0, np.searchsorted(ranks, edges)))
    column, outputs = np.digitize(tally.column, starts) - 1, tally.outputs[starts]
    return attrs.evolve(evaluation, tally=attrs.evolve(tally, column=column, outputs=outputs))


def _draw_values(evaluation: Evaluation, n_draws: int, rng: np.random.RandomState) -> Floats:
    """Return sets of plausible values, each of which the interval must span.

    The first takes the table and the matrix as they are. A bootstrap is certain that an empty cell
    stays empty, so the rest give each sample one more row, anywhere. They also vary the matrix.
    """
    tally = evaluation.tally
    counts = tally.table * tally.scale
    values = []
    for batch in gen_batches(n_draws, max(_CELLS_AT_ONCE // counts.size, 1)):
        size = batch.stop - batch.start
        matrices = tally.contamination.draw(size, rng)
        tables = rng.standard_gamma(counts, (size, *counts.shape))
        plain = evaluation.formula(tally.joint(tables))
        draw, sample = np.indices(tables.shape[:2])
        anywhere = rng.randint(counts.shape[1], size=draw.shape)
        tables[draw, sample, anywhere] += rng.standard_exponential(draw.shape)
        values.append([plain, *evaluation.readings(tally.joint(tables, matrices))])
    return np.concatenate(values, axis=1)


def _draw_by_gold(
    evaluation: Evaluation, table: GoldSampler, n_draws: int, rng: np.random.RandomState
) -> Floats:
    """Return the same from gold rows: the test rows' plausible classes, in a bootstrap of them."""
    generator, values = np.random.default_rng(rng.randint(2**31)), []
    for batch in gen_batches(n_draws, max(_CELLS_AT_ONCE // table.counts.size, 1)):
        counts = table.draw_counts(batch.stop - batch.start, generator) - table.counts
        counts += generator.standard_gamma(table.counts + 1 / table.counts.size, counts.shape)
        values.append(evaluation.readings(evaluation.tally.of_counts(counts)))
    return np.concatenate(values, axis=1)
