"""Positive and unlabeled rows: PUClassifier and each backend, beside their peers."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.baselines import extra_trees
from benchmarks.data import Data
from benchmarks.measures import holds, timed
from benchmarks.planted import position, split
from benchmarks.tables import Comparison, Table
from weaksup import estimate_proportion
from weaksup.backends import ClassProbabilityBackend, KernelBackend, ROCBackend, VCBackend
from weaksup.reductions import PUClassifier

BACKENDS = {
    "`class_probability`": ClassProbabilityBackend(),
    '`class_probability`, `method="eta_max"`': ClassProbabilityBackend(method="eta_max"),
    "`roc`": ROCBackend(),
    '`roc`, `method="sanderson_scott"`': ROCBackend(method="sanderson_scott"),
    '`roc`, `method="binomial_tail"`': ROCBackend(method="binomial_tail"),
    "`kernel`": KernelBackend(),
    "`vc`": VCBackend(),
    '`vc`, `sets="cells"`': VCBackend(sets="cells"),
}


def hidden_share(data: Data) -> Table:
    methods = {"weaksup": _weaksup, "best-bin estimate": _best_bin, "pulearn": _elkan_noto}
    found = Comparison("Chance of a label")
    for X, y, rng in data.clean():
        for side in data.some([0, 1]):
            train = split(len(y), 4000, rng)[0]
            is_positive = y[train] % 2 == side
            chances = {"constant": 0.5, "uneven": 0.1 + 0.8 * position(X[train], rng)}
            for case, chance in chances.items():
                weak = (is_positive & (rng.random(len(train)) < chance)).astype(int)
                is_hidden = is_positive[weak == 0]
                for name, method in methods.items():
                    (share, scores, interval), seconds = timed(method, X[train], weak)
                    figures = {
                        "share error": abs(share - is_hidden.mean()),
                        "1 − AP": 1 - average_precision_score(is_hidden, scores[weak == 0]),
                        "seconds": seconds,
                    }
                    if interval:
                        figures["interval holds"] = holds(*interval, is_hidden.mean()).item()
                    found.add(case, name, figures)
    return found.table()


# Each method returns the share of hidden positives, all rows' scores and an interval.


def _weaksup(X, y):
    fitted = PUClassifier(random_state=0).fit(X, y)
    interval = [end[1] for end in fitted.unlabeled_shares_interval_]
    return fitted.unlabeled_shares_[1], fitted.posterior_[:, 1], interval


def _best_bin(X, y):
    """The best-bin estimate (BBE) of Garg and others, 2021, on out-of-bag scores.

    It is the ratio of the unlabeled to the positive share above a threshold. The threshold is the
    one at which that ratio's upper confidence bound is least.
    """
    trees = extra_trees().set_params(bootstrap=True, oob_score=True, min_samples_leaf=5)
    scores = trees.fit(X, y).oob_decision_function_[:, 1]
    thresholds = np.unique(scores[y == 1])[:, None]
    unlabeled, positive = (np.mean(scores[y == k] >= thresholds, axis=1) for k in (0, 1))
    slack = 1.01 * np.sqrt(np.log(4 / 0.1) / (2 * np.bincount(y))).sum()
    best = np.argmin((unlabeled + slack) / positive)
    return unlabeled[best] / positive[best], scores, None


def _elkan_noto(X, y):
    from pulearn import ElkanotoPuClassifier

    trees = extra_trees().set_params(min_samples_leaf=5)
    fitted = ElkanotoPuClassifier(trees, hold_out_ratio=0.2, random_state=0).fit(X, y)
    n_unlabeled, n_labelled = np.bincount(y)
    share = min(1, n_labelled * (1 / fitted.c - 1) / n_unlabeled)
    return share, fitted.predict_proba(X)[:, 1], None


def backends(data: Data) -> Table:
    from pu_toolbox.prior import KernelMeanPriorEstimator

    def km2(mixture, component):
        peer = KernelMeanPriorEstimator(variant="km2", width_selection="mmd_grid", random_state=0)
        is_component = np.repeat([0, 1], [len(mixture), len(component)])
        return peer.fit(np.vstack([mixture, component]), is_component).estimate()

    def by(backend):
        return lambda *samples: estimate_proportion(*samples, backend=backend, random_state=0).kappa

    methods = {name: by(backend) for name, backend in BACKENDS.items()} | {"pu-toolbox's KM2": km2}
    tasks, rows = list(_two_samples(data)), []
    for name, method in methods.items():
        estimates, seconds = np.transpose([timed(method, *samples) for samples, _ in tasks])
        errors = estimates - [share for _, share in tasks]
        rows.append([name, np.abs(errors).mean(), errors.mean(), errors.min(), seconds.mean()])
    return Table(["Backend", "Error", "Bias", "Lowest miss", "Seconds"], rows)


def _two_samples(data):
    """Yield a mixture and a component, which is the odd classes, with its share of the mixture."""
    for X, y, rng in data.clean():
        for share in data.some([0.15, 0.5, 0.8]):
            outside, inside = (rng.permutation(X[y % 2 == side]) for side in (0, 1))
            component, spare = np.split(inside, [min(500, len(inside) // 3)])
            size = int(min(1500, len(spare) / share, len(outside) / (1 - share)))
            n_inside = int(share * size)
            mixture = np.vstack([spare[:n_inside], outside[: size - n_inside]])
            yield (mixture, component), n_inside / size
