"""Candidate sets, bags, co-training, demixing and topics, each beside a plain baseline."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import normalized_mutual_info_score
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import SelfTrainingClassifier

from benchmarks.baselines import extra_trees
from benchmarks.data import Data
from benchmarks.planted import fill_bags, split
from benchmarks.tables import Table
from weaksup.reductions import (
    CoTrainingClassifier,
    Demixer,
    LabelProportionsClassifier,
    PartialLabelClassifier,
    TopicModel,
)

SOFT = "extra trees on soft labels"


def other_problems(data: Data) -> Table:
    """Each task yields weaksup's error, the baseline's, and weaksup's estimate of its own."""
    problems = [
        ("candidate sets", "test error", SOFT, _candidate_sets(data)),
        ("bags of about 8", "test error", SOFT, _bags(data, 8)),
        ("bags of about 256", "test error", SOFT, _bags(data, 256)),
        ("co-training, two images", "test error", "self-training", _co_training(data, True)),
        ("co-training, two halves", "test error", "self-training", _co_training(data, False)),
        ("demixing", "share error", "Gaussian mixture", _demixing(data)),
        ("topics", "1 − NMI", "LDA", _topics(data, LatentDirichletAllocation)),
        ("topics", "1 − NMI", "NMF", _topics(data, NMF)),
    ]
    rows = []
    for problem, measure, baseline, errors in problems:
        ours, theirs, *estimate = np.mean(list(errors), axis=0)
        rows.append([problem, measure, ours, *(estimate or [""]), theirs, baseline])
    return Table(["Problem", "Measure", "weaksup", "By `risks_`", "Baseline", "Which is"], rows)


def _by_soft_labels(X, shares, X_test):
    trees = ExtraTreesRegressor(min_samples_leaf=3, max_features=1 / 3, random_state=0)
    return trees.fit(X, shares).predict(X_test).argmax(axis=1)


def _candidate_sets(data):
    for name in data.some(["lost", "msrcv2", "birdsong"]):
        task, rng = data.arrays(f"partial/{name}"), np.random.default_rng(0)
        X, sets, y = task["X"], task["candidates"], task["y_true"]
        for _ in range(data.size(2, 1)):
            train, test = split(len(y), data.size(4000, 400), rng)
            ours = PartialLabelClassifier(criterion="accuracy", random_state=0)
            shares = sets[train] / sets[train].sum(axis=1, keepdims=True)
            yield [
                np.mean(ours.fit(X[train], sets[train]).predict(X[test]) != y[test]),
                np.mean(_by_soft_labels(X[train], shares, X[test]) != y[test]),
                ours.risks_ @ ours.class_shares_,
            ]


def _bags(data, size):
    for X, y, rng in data.clean():
        train, test = split(len(y), 4000, rng)
        shares, bag = fill_bags(y[train], data.size(size, 8), rng)
        ours = LabelProportionsClassifier(criterion="accuracy", random_state=0)
        yield [
            np.mean(ours.fit(X[train], shares, groups=bag).predict(X[test]) != y[test]),
            np.mean(_by_soft_labels(X[train], shares, X[test]) != y[test]),
            ours.risks_ @ ours.class_shares_,
        ]


def _co_training(data, has_two_images):
    """The default views are the halves of a row: of one image, or of two with the same parity."""
    images, digit = data.labelled("optdigits")
    for seed in range(data.size(4, 1)):
        rng, parts = np.random.default_rng(seed), []
        # Images are paired after the split, so that no test image is in training.
        for rows in split(len(digit), 2000, rng):
            X, y, partner = images[rows], digit[rows] % 2, np.empty(len(rows), dtype=int)
            for parity in (0, 1):
                partner[y == parity] = np.roll(np.flatnonzero(y == parity), 1)
            parts.append((np.hstack([X, X[partner]]) if has_two_images else X, y))
        (X, y), (X_test, y_test) = parts
        few = np.full(len(y), -1)
        for parity in (0, 1):
            few[np.flatnonzero(y == parity)[:5]] = parity
        ours = CoTrainingClassifier(criterion="accuracy", random_state=seed)
        models = ours, SelfTrainingClassifier(extra_trees())
        errors = [np.mean(model.fit(X, few).predict(X_test) != y_test) for model in models]
        yield [*errors, ours.risks_ @ ours.class_shares_]


def _demixing(data):
    """Six samples mix three classes, which are the letters modulo 3, and no row has a label."""
    X, letter = data.labelled("letter")
    for seed in range(data.size(4, 1)):
        rng = np.random.default_rng(seed)
        counts = rng.multinomial(data.size(1000, 40), rng.dirichlet(np.ones(3), 6))
        members = [rng.permutation(np.flatnonzero(letter % 3 == k)) for k in range(3)]
        rows = np.concatenate([members[k][: counts[:, k].sum()] for k in range(3)])
        sample = np.concatenate([np.arange(6).repeat(column) for column in counts.T])
        posterior = GaussianMixture(3, random_state=seed).fit(X[rows]).predict_proba(X[rows])
        estimates = [
            Demixer(3, random_state=seed).fit(X[rows], sample).mixing_,
            np.array([posterior[sample == k].mean(axis=0) for k in range(6)]),
        ]
        truth = counts / counts.sum(axis=1, keepdims=True)
        distances = [np.abs(truth[:, :, None] - e[:, None]).mean(axis=0) / 2 for e in estimates]
        yield [each[linear_sum_assignment(each)].sum() for each in distances]


def _topics(data, baseline):
    for name in data.some(["bbc", "20news"]):
        counts, meta = data.counts(f"text/{name}")
        rows = np.random.default_rng(0).permutation(counts.shape[0])[: data.size(4000, 200)]
        section = meta["y"][rows]
        models = [method(section.max() + 1, random_state=0) for method in (TopicModel, baseline)]
        topics = [model.fit_transform(counts[rows]).argmax(axis=1) for model in models]
        yield [1 - normalized_mutual_info_score(section, topic) for topic in topics]
