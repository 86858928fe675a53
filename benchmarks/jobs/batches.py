"""New batches: their class shares beside QuaPy, and their novel rows beside outlier detectors."""

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import LocalOutlierFactor

from benchmarks.baselines import extra_trees
from benchmarks.data import Data
from benchmarks.measures import timed, total_variation
from benchmarks.planted import gaussians
from benchmarks.tables import Comparison, Table
from weaksup.reductions import ClassSkewClassifier, NoveltyDetector, RejectOptionClassifier

LEVEL, N_KNOWN, N_BATCH = 0.1, 2000, 800


def class_shares(data: Data) -> Table:
    from quapy.method.aggregative import EMQ, PACC, KDEyML

    def logistic():
        return LogisticRegression(max_iter=1000)

    linear = {
        "QuaPy, KDEyML": lambda: KDEyML(logistic()),
        "QuaPy, PACC": lambda: PACC(logistic()),
        "QuaPy, EMQ": lambda: EMQ(logistic()),
    }
    peers = linear | {"QuaPy, KDEyML, extra trees": lambda: KDEyML(extra_trees())}
    found = Comparison("Batches")

    def compare(case, name, estimator, X, y, batches):
        fitted, fitting = timed(estimator.fit, X, y)
        estimate = fitted.estimate_shares if name == "weaksup" else fitted.predict
        for batch, truth in batches:
            shares, seconds = timed(estimate, batch)
            error = total_variation(shares, np.bincount(truth, minlength=len(shares)) / len(truth))
            figures = {"share error": error, "seconds to fit": fitting, "for a batch": seconds}
            found.add(case, name, figures)

    for X, y, rng in data.clean():
        train, rest = np.array_split(rng.permutation(len(y)), 2)
        train = train[:4000]
        batches = [(X[rows], y[rows]) for rows in (_skew(rest, y, rng) for _ in range(4))]
        compare(
            "planted", "weaksup", ClassSkewClassifier(random_state=0), X[train], y[train], batches
        )
        for name, make in peers.items():
            compare("planted", name, make(), X[train], y[train], batches)
        if y.max() > 1:
            found.add("a class unseen", "weaksup", {"share error": _unseen(X, y, train, rest)})

    counts, meta = data.counts("shift/airline")
    tfidf, y = TfidfTransformer(sublinear_tf=True).fit_transform(counts), meta["y"]
    for airline in data.some(list(np.unique(meta["group"]))):
        is_new = meta["group"] == airline
        train = np.flatnonzero(~is_new)[:: data.size(1, 20)]
        ours = ClassSkewClassifier(random_state=0)
        compare("airlines", "weaksup", ours, counts[train], y[train], [(counts[is_new], y[is_new])])
        for name, make in linear.items():
            compare("airlines", name, make(), tfidf[train], y[train], [(tfidf[is_new], y[is_new])])
    return found.table()


def _skew(rows, y, rng):
    """Return up to 3,000 of the rows, at class shares from a Dirichlet."""
    shares = rng.dirichlet(np.full(y.max() + 1, 2))
    sizes = (shares * min(3000, *(np.bincount(y[rows]) / shares))).astype(int)
    return np.concatenate([rng.permutation(rows[y[rows] == k])[:n] for k, n in enumerate(sizes)])


def _unseen(X, y, train, rest):
    """Return the error of a batch's shares when the last class has no labelled row."""
    known, batch = train[y[train] < y.max()], rest[:3000]
    weak = np.append(y[known], np.full(len(batch), -1))
    fitted = RejectOptionClassifier(random_state=0).fit(X[np.append(known, batch)], weak)
    return total_variation(fitted.unlabeled_shares_, np.bincount(y[batch]) / len(batch))


def novelty(data: Data) -> Table:
    found = Comparison("Novel share")
    for share in (0.05, 0.3):
        for seed in range(data.size(40, 1)):
            rng, is_novel = np.random.default_rng(seed), np.arange(N_BATCH) < share * N_BATCH
            labels = rng.integers(2, size=N_KNOWN)
            truth = np.append(labels, np.where(is_novel, 2, rng.random(N_BATCH) < 0.1))
            X = gaussians(truth, 4, 10, rng)
            known, batch = np.split(X, [N_KNOWN])
            detector = NoveltyDetector(random_state=seed).fit(X, np.append(labels, [-1] * N_BATCH))
            lists = {
                "weaksup": np.isin(np.arange(N_KNOWN, len(X)), detector.discoveries(LEVEL)),
                "LocalOutlierFactor": _conformal(LocalOutlierFactor(novelty=True), known, batch),
                "IsolationForest": _conformal(IsolationForest(random_state=seed), known, batch),
            }
            for name, is_listed in lists.items():
                false = is_listed[~is_novel].sum() / max(is_listed.sum(), 1)
                figures = {"found": is_listed[is_novel].mean(), "false discoveries": false}
                found.add(f"{share:.0%}", name, figures)
            alarms = np.mean(detector.predict(batch[~is_novel]) == -1)
            found.add(f"{share:.0%}", "weaksup", {"false alarms": alarms})
    return found.table()


def _conformal(detector, known, batch):
    """Return the discoveries of Benjamini and Hochberg's rule, from split conformal p-values."""
    usual = np.sort(detector.fit(known[::2]).score_samples(known[1::2]))
    rank = np.searchsorted(usual, detector.score_samples(batch), side="right")
    return false_discovery_control((1 + rank) / (1 + len(usual))) <= LEVEL
