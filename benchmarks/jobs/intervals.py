"""How often 95% intervals hold a planted truth, and whether clean labels are left alone."""

from collections import defaultdict
from itertools import chain, product

import numpy as np
from scipy.special import ndtr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks.data import Data
from benchmarks.measures import holds
from benchmarks.planted import flip_evenly, gaussians, gold_for
from benchmarks.tables import Comparison, Table
from weaksup import ContaminationModel, decontaminate, estimate_proportion
from weaksup.datasets import flip_labels, make_contaminated
from weaksup.metrics import confidence_interval
from weaksup.reductions import (
    CrowdClassifier,
    LabelNoiseClassifier,
    PartialLabelClassifier,
    PUClassifier,
)

FLIP_RATES = np.array([[0.8, 0.15, 0.05], [0, 0.8, 0.2], [0.1, 0.1, 0.8]])
CLASS_SHARES = [0.45, 0.35, 0.2]
FIRST_SEED = 2000


class Tally:
    """Collects the intervals of repeated draws, by any key."""

    def __init__(self):
        self.hits, self.widths = defaultdict(list), defaultdict(list)

    def add(self, key, truth, low, high):
        self.hits[key].append(holds(low, high, truth))
        self.widths[key].append(np.subtract(high, low))

    def cell(self, key):
        return f"{np.mean(self.hits[key]):.0%}, {np.mean(self.widths[key]):.3f}"


def _draws(n_draws):
    """Yield each draw's seed, a generator apart from that seed's own, and the options of a fit."""
    for seed in range(FIRST_SEED, FIRST_SEED + n_draws):
        options = {"scorer": LinearDiscriminantAnalysis(), "random_state": seed}
        yield seed, np.random.default_rng([seed, 1]), options


def _flip(y, rates, rng):
    return flip_labels(y, rates, random_state=rng.integers(2**31))


def coverage(data: Data) -> Table:
    """Each case yields what is estimated, its truth, and the interval's ends."""
    tally, cases = Tally(), (_two_samples, _labels, _batches, _metrics)
    for draw in _draws(data.size(100, 1)):
        for case in chain.from_iterable(each(*draw) for each in cases):
            tally.add(*case)
    rows = [
        [name, tally.cell(name), f"{np.mean(hits, axis=0).min():.0%}" if hits[0].size > 1 else ""]
        for name, hits in tally.hits.items()
    ]
    return Table(["Interval of", "Coverage, width", "Worst entry"], rows)


def _two_samples(seed, rng, options):
    samples = make_contaminated([[0.6, 0.4], [0, 1]], [1000, 500], separation=3, random_state=seed)
    result = estimate_proportion(*samples, **options)
    yield "a proportion, classes 3 apart", 0.4, *result.interval
    yield "its upper bound (width is slack)", 0.4, 0.4, result.upper_bound

    mixing = [[0.5, 0.3, 0.2], [0, 1, 0], [0, 0, 1]]
    samples = make_contaminated(mixing, [800, 400, 400], random_state=seed)
    yield "two proportions", [0.3, 0.2], *estimate_proportion(*samples, **options).nu_interval

    centres = rng.normal(scale=3, size=(40, 10))
    samples = [rng.normal(centres[rng.integers(k, size=n)]) for k, n in ((40, 400), (20, 100))]
    result = estimate_proportion(*samples, random_state=seed)
    yield "a proportion, 500 rows in 40 clusters (default scorer)", 0.5, *result.interval


def _labels(seed, rng, options):
    def flip_rates_interval(**model):
        return decontaminate(ContaminationModel(**model), **options).flip_rates_interval

    y = rng.choice(3, 1600, p=CLASS_SHARES)
    X, weak = gaussians(y, 4, 5, rng), _flip(y, FLIP_RATES, rng)
    yield "flip rates of three classes", FLIP_RATES, *flip_rates_interval(X=X, sample=weak)

    X, y, rates = X[:900], y[:900], 0.7 * np.eye(3) + 0.3 * np.array([0.5, 0.3, 0.2])
    interval = flip_rates_interval(X=X, sample=_flip(y, rates, rng), common_background=True)
    yield "those with a common background", rates, *interval

    rates = [FLIP_RATES, 0.6 * np.eye(3) + 0.4 / 3, 0.3 * np.eye(3) + [0.4, 0.2, 0.1]]
    model = CrowdClassifier().reduce(X, np.column_stack([_flip(y, each, rng) for each in rates]))
    truth = np.column_stack([rates[annotator][:, label] for annotator, label in model.sample_names])
    yield "those of three annotators", truth, *decontaminate(model, **options).flip_rates_interval

    y, rates = np.arange(1500) % 10, 0.7 * np.eye(10) + 0.2 * np.roll(np.eye(10), 1, axis=1) + 0.01
    interval = flip_rates_interval(X=gaussians(y, 5, 10, rng), sample=_flip(y, rates, rng))
    yield "those of ten classes, 5 apart", rates, *interval

    truth = np.array([[0.8, 0.2, 0], [0.4, 0, 0.6], [0, 0.7, 0.3]])
    X, is_named = np.vstack(make_contaminated(truth, 300, random_state=seed)), truth > 0
    model = PartialLabelClassifier(random_state=seed).reduce(X, is_named.repeat(300, axis=0))
    low, high = decontaminate(model, **options).mixing_interval
    yield "three candidate sets' shares", truth[is_named], low[is_named], high[is_named]


def _batches(seed, rng, options):
    mixing, sizes = [*np.eye(3), [0.6, 0.3, 0.1]], [150, 150, 150, 500]
    samples = make_contaminated(mixing, sizes, separation=2, random_state=seed)
    model = ContaminationModel.from_samples(samples, mixing=[*np.eye(3), [np.nan] * 3])
    low, high = decontaminate(model, **options).mixing_interval
    yield "a batch's three shares, 2 apart", mixing[3], low[3], high[3]

    for kind, X, y, _, keywords in _related_rows(rng):
        # The first third of the rows keep their true class, and the rest are a batch.
        sample = np.where(np.arange(len(y)) < len(y) // 3, y, 2)
        model = ContaminationModel(
            X=X, sample=sample, mixing=[*np.eye(2), [np.nan] * 2], **keywords
        )
        low, high = decontaminate(model, **options).mixing_interval
        yield f"a batch's share, {kind}", 0.5, low[2, 1], high[2, 1]
        order = np.append(np.flatnonzero(sample == 2), np.flatnonzero(sample == 1))
        ordered = {key: value[order] for key, value in keywords.items()}
        result = estimate_proportion(X[sample == 2], X[sample == 1], **ordered, **options)
        yield f"a proportion, {kind}", 0.5, *result.interval
        yield f"its upper bound, {kind}", 0.5, 0.5, result.upper_bound


def _related_rows(rng):
    """Yield a name, X, the classes, labels with 15% flips, and the weights or the groups."""
    y = rng.integers(2, size=1200)
    X, weak, group = gaussians(y, 4, 3, rng), flip_evenly(y, rng, 0.15), np.arange(1200) // 5
    yield "with weights", X, y, weak, {"sample_weight": 100 * rng.lognormal(size=1200)}
    yield "in groups", rng.normal(X[group], 0.2), y[group], weak[group], {"groups": group}


def _metrics(seed, rng, options):
    """A fixed, imperfect model is judged on 1,000 weak labels, at rates from 2,000 others."""
    y = rng.integers(2, size=50_000)
    X, weak = gaussians(y, 3, 3, rng), _flip(y[:3000], [[0.9, 0.1], [0.3, 0.7]], rng)
    noise = LabelNoiseClassifier(**options).fit(X[1000:3000], weak[1000:])
    margin = X[:, 1] - X[:, 0] + X[:, 2]
    predicted = (margin > 0).astype(int)
    for name, metric, output in [
        ("accuracy", accuracy_score, predicted),
        ("f1", f1_score, predicted),
        ("roc_auc", roc_auc_score, margin),
    ]:
        found = confidence_interval(
            name, weak[:1000], output[:1000], decontamination=noise, n_draws=500, random_state=seed
        )
        yield f"corrected `{name}`, 3 apart", metric(y, output), found.low, found.high


def rate_coverage(data: Data) -> Table:
    tally = Tally()
    for _, rng, options in _draws(data.size(100, 1)):
        y = rng.integers(2, size=2000)
        X, draw, related = gaussians(y, 4, 3, rng), rng.random(2000), list(_related_rows(rng))
        # Each has a mean of 1 in both classes.
        factors = {"constant rates": 1.0, "rates that follow a feature": 0.3 + 1.4 * ndtr(X[:, 2])}
        for stated in (False, True):
            for case, factor in factors.items():
                weak = y ^ (draw < 0.15 * factor)
                model = LabelNoiseClassifier(constant_rates=stated).reduce(X, weak)
                interval = decontaminate(model, **options).wrong_share_interval
                tally.add((f"wrong labels, {case}", stated), 0.15, *interval)
                model = PUClassifier(constant_rates=stated).reduce(X, y * (draw < 0.45 * factor))
                low, high = decontaminate(model, **options).mixing_interval
                tally.add((f"hidden positives, {case}", stated), 0.55 / 1.55, low[0, 1], high[0, 1])
            for case, rows, _, weak, keywords in related:
                model = ContaminationModel(X=rows, sample=weak, constant_rates=stated, **keywords)
                interval = decontaminate(model, **options).wrong_share_interval
                tally.add((f"wrong labels, {case}", stated), 0.15, *interval)
    names = sorted({name for name, _ in tally.hits})
    rows = [[name, tally.cell((name, False)), tally.cell((name, True))] for name in names]
    return Table(["Share of", "Default", "`constant_rates=True`"], rows)


def overlap(data: Data) -> Table:
    from benchmarks.audits import by_cleanlab, by_weaksup

    found, methods = Comparison("Labels"), {"weaksup": by_weaksup, "cleanlab": by_cleanlab}
    n_draws, n_rows = data.size((10, 2000), (1, 200))
    for separation, n_classes, seed in product((0.5, 1, 2), (2, 3), range(n_draws)):
        rng = np.random.default_rng([seed, n_classes, int(10 * separation)])
        y = rng.integers(n_classes, size=n_rows)
        X = gaussians(y, separation, 5, rng)
        for name, method in methods.items():
            found.add(
                f"clean, {separation} apart", name, {"flagged": len(method(X, y).flagged) / n_rows}
            )

    (frame, y), recalls = data.frame("adult"), []
    for rng in map(np.random.default_rng, range(n_draws)):
        rows = rng.permutation(len(y))[:4000]
        weak = flip_evenly(y[rows], rng)
        is_wrong = weak != y[rows]
        recalls.append(is_wrong[by_weaksup(frame.iloc[rows], weak).flagged].sum() / is_wrong.sum())
    figures = {"wrong labels flagged": np.mean(recalls), "in the worst draw": min(recalls)}
    found.add("Adult, 20% flipped", "weaksup", figures)
    return found.table()


def gold_coverage(data: Data) -> Table:
    tally, noises = Tally(), ("constant", "by the features")
    for noise, (seed, rng, _) in product(noises, _draws(data.size(150, 1))):
        truth = rng.choice(3, 2000, p=[0.5, 0.3, 0.2])
        X = gaussians(truth, 3, 10, rng)
        # This labeller goes by the features, misreads one of them, and favours the last class.
        seen = X[:, :3] + np.outer(X[:, 3], [1.2, 0, 0]) + [0, 0, 0.5]
        y = (seen + rng.gumbel(size=seen.shape) / 3).argmax(axis=1)
        if noise == "constant":
            y = flip_evenly(truth, rng, 0.18)
        scores = cross_val_predict(LinearDiscriminantAnalysis(), X, y, method="predict_proba")
        shares = np.append(np.bincount(truth) / len(y), np.mean(y != truth))
        for way, low, high in chain(_by_gold(scores, y, truth, seed), _by_ppi(scores, y, truth)):
            tally.add((way, noise, "class"), shares[:3], low[:3], high[:3])
            tally.add((way, noise, "wrong"), shares[3], low[3], high[3])
    columns = list(product(noises, ("class", "wrong")))
    ways = dict.fromkeys(way for way, *_ in tally.hits)
    rows = [[way, *(tally.cell((way, *column)) for column in columns)] for way in ways]
    header = [
        "Constant: class shares",
        "Wrong share",
        "By the features: class shares",
        "Wrong share",
    ]
    return Table(["Gold rows", *header], rows)


def _by_gold(scores, y, truth, seed):
    """Yield each way to pick rows, with the ends for the class shares and the wrong share."""
    classifier = LabelNoiseClassifier(scorer="precomputed", criterion="accuracy", random_state=seed)
    classifier.fit(scores, y)
    ways = {
        "30 at random": np.arange(30),
        "100 at random": np.arange(100),
        "100 by `rows_to_check`": classifier.rows_to_check(100),
        "100 worst first": np.argsort(-classifier.label_error_proba_)[:100],
    }
    for way, rows in ways.items():
        classifier.fit(scores, y, gold=gold_for(rows, truth))
        yield way, *np.c_[classifier.class_shares_interval_, classifier.wrong_share_interval_]


def _by_ppi(scores, y, truth):
    """Yield the same for PPI++, whose guess is the mean of the label and the scores."""
    from ppi_py import ppi_mean_ci

    given = np.eye(3)[y]
    guesses = np.c_[(given + scores) / 2, 1 - np.vecdot(given, scores)]
    outcomes = np.c_[np.eye(3)[truth], y != truth]
    for n_gold in (30, 100):
        ends = [
            ppi_mean_ci(outcome[:n_gold], guess[:n_gold], guess[n_gold:], alpha=0.05)
            for outcome, guess in zip(outcomes.T, guesses.T, strict=True)
        ]
        yield f"{n_gold} at random, ppi-python", *np.array(ends)[:, :, 0].T
