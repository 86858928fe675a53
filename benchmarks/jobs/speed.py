"""How time and memory grow with the classes, and with the rows for every reduction."""

import warnings

import numpy as np
from scipy import sparse

from benchmarks.data import Data
from benchmarks.measures import in_new_process, peak_gigabytes, timed
from benchmarks.planted import blobs, fill_bags, fire_rules, flip_evenly, gold_for
from benchmarks.tables import Table
from weaksup import from_config, installed
from weaksup.reductions import LabelNoiseClassifier, aggregate_votes

N_FEATURES, GOLD = 6, "label_noise, gold="


def many_classes(data: Data) -> Table:
    inputs = [
        ("`LabelNoiseClassifier`, 3,000 rows", _fit_classes, *data.size((3000, 1000), (300, 20))),
        ("`aggregate_votes`, 30,000 votes", _aggregate, *data.size((30_000, 1900), (600, 20))),
    ]
    rows = []
    for title, measure, size, n_classes in inputs:
        few, many = (in_new_process(measure, size, each) for each in (10, n_classes))
        rows.append([title, f"{n_classes:,}", *many, *few, many[0] / few[0]])
    header = ["Classes", "Seconds", "Peak GB", "With ten: seconds", "Peak GB", "Ratio of times"]
    return Table(["Input", *header], rows)


def _fit_classes(n_rows, n_classes):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    X, y = blobs(n_rows, n_classes, 20, rng)
    seconds = timed(LabelNoiseClassifier(random_state=0).fit, X, flip_evenly(y, rng, 0.1))[1]
    return seconds, peak_gigabytes()


def _aggregate(n_votes, n_classes):
    """Each item has three votes, from among 60 annotators, and 70% of the votes are right."""
    warnings.simplefilter("ignore")
    rng, item = np.random.default_rng(0), np.arange(n_votes) // 3
    annotator = 3 * rng.integers(20, size=n_votes) + np.arange(n_votes) % 3
    label = flip_evenly(item % n_classes, rng, 0.3)
    return timed(aggregate_votes, item, annotator, label)[1], peak_gigabytes()


def growth(data: Data) -> Table:
    return tenfold(data.size([1000, 10_000, 100_000], [400]))


def tenfold(sizes: list[int]) -> Table:
    """Return each reduction's seconds to fit at each size, the worst ratio, and the peak memory."""
    names = [*(entry.name for entry in installed("reduction")), GOLD]
    rows = [[f"`{name}`", *in_new_process(_fit_sizes, name, sizes)] for name in names]
    header = [*(f"{size:,} rows" for size in sizes), "Worst ratio", "Peak GB"]
    return Table(["Reduction", *header], rows)


def _fit_sizes(name, sizes):
    warnings.simplefilter("ignore")
    seconds = []
    for n_rows in sizes:
        options, X, y, keywords = _problem(name, n_rows)
        reduction = from_config({"reduction": name.partition(",")[0], "random_state": 0})
        seconds.append(timed(reduction.set_params(**options).fit, X, y, **keywords)[1])
    ratios = np.divide(seconds[1:], seconds[:-1])
    return [*seconds, max(ratios, default=""), peak_gigabytes()]


def _problem(name, n_rows):
    """Return a reduction's options, X, y and the keywords of `fit`, for two classes."""
    rng = np.random.default_rng(0)
    X, y = blobs(n_rows, 2, N_FEATURES, rng)
    draw = rng.random(n_rows)
    match name:
        case "class_skew":
            return {}, X, np.where(draw < 0.3 + 0.4 * y, -1, y), {}
        case "co_training":
            return {}, X, np.where(np.arange(n_rows) < 20, y, -1), {}
        case "crowd":
            return {}, X, np.column_stack([flip_evenly(y, rng) for _ in range(3)]), {}
        case "demix":
            return {"n_components": 2}, X, flip_evenly(y, rng), {}
        case "label_noise":
            return {}, X, flip_evenly(y, rng), {}
        case "label_proportions":
            shares, bag = fill_bags(y, 50, rng)
            return {}, X, shares, {"groups": bag}
        case "labeling_functions":
            return {}, X, fire_rules(y, 10, rng), {}
        case "novelty" | "reject_option":
            return {}, X, np.where((draw < 0.5) | (y == 1), -1, y), {}
        case "partial_labels":
            return {}, X, np.eye(2, dtype=bool)[y] | (draw[:, None] < 0.5), {}
        case "pu":
            return {}, X, y * (draw < 0.5), {}
        case "topics":
            return {"n_components": 2}, _documents(y, rng), None, {}
        case _ if name == GOLD:
            return {}, X, flip_evenly(y, rng), {"gold": gold_for(np.arange(100), y)}
    raise ValueError(f"The benchmark has no problem for the reduction {name!r}.")


def _documents(y, rng):
    """Draw counts of 30 words from 20,000, by Zipf's law. A fifth are ranked by the class."""
    n_words, length = 20_000, 30
    frequency = 1 / np.arange(10, 10 + n_words)
    rank = rng.choice(n_words, (len(y), length), p=frequency / frequency.sum())
    ranking = np.array([rng.permutation(n_words) for _ in range(y.max() + 1)])
    words = np.where(rng.random(rank.shape) < 0.2, ranking[y[:, None], rank], rank)
    entries = np.ones(words.size), (np.arange(len(y)).repeat(length), words.ravel())
    return sparse.csr_array(entries, (len(y), n_words))
