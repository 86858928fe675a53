"""Flip rates and flags from stored probabilities, beside cleanlab, and from files through Dask."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from cleanlab.count import estimate_py_and_noise_matrices_from_probabilities
from cleanlab.filter import find_label_issues
from scipy.special import softmax

from benchmarks.data import Data
from benchmarks.measures import in_new_process, peak_gigabytes, timed, total_variation
from benchmarks.tables import Table
from weaksup.reductions import LabelNoiseClassifier

HEADER = ["Method", "Seconds", "Peak GB", "Flip rates", "Flag error"]
# The chances that a label is right, names the next class, or is drawn from all classes.
RIGHT, NEXT, ANY = 0.75, 0.15, 0.1


def ten_classes(data: Data) -> Table:
    return _compare(data.size(1_000_000, 2000), 10, lead=3.5, repeats=3)


def thousand_classes(data: Data) -> Table:
    return _compare(*data.size((100_000, 1000), (2000, 20)), lead=6, repeats=1)


def _compare(n_rows, n_classes, lead, repeats):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.npz")
        np.savez(path, **_generate(n_rows, n_classes, lead, seed=0))
        methods = {"weaksup": _weaksup, "cleanlab": _cleanlab}
        rows = [
            [name, *in_new_process(_run, each, path, repeats)] for name, each in methods.items()
        ]
    return Table(HEADER, rows)


def _through_noise(proba):
    """Return the chance of each label, from that of each class."""
    return RIGHT * proba + NEXT * np.roll(proba, 1, axis=1) + ANY / proba.shape[1]


def _generate(n_rows, n_classes, lead, seed):
    """Return a slightly wrong model's probabilities of the weak labels, those, and the classes."""
    rng = np.random.default_rng(seed)
    truth, scores = rng.permutation(n_rows) % n_classes, np.empty((n_rows, n_classes))
    for rows in np.array_split(np.arange(n_rows), scores.size // 10**6 + 1):
        evidence, error = rng.standard_normal((2, len(rows), n_classes), dtype=np.float32)
        evidence[np.arange(len(rows)), truth[rows]] += lead
        exact = _through_noise(softmax(lead * evidence.astype(float), axis=1))
        scores[rows] = softmax(np.log(exact) + 0.3 * error, axis=1)
    outcomes = [truth, (truth + 1) % n_classes, rng.integers(n_classes, size=n_rows)]
    y = np.choose(rng.choice(3, n_rows, p=[RIGHT, NEXT, ANY]), outcomes)
    return {"scores": scores, "y": y, "truth": truth}


def _weaksup(scores, y):
    fitted = LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(scores, y)
    return fitted.flip_rates_, fitted.label_errors()


def _cleanlab(scores, y):
    rows = find_label_issues(y, scores, return_indices_ranked_by="self_confidence", n_jobs=1)
    return estimate_py_and_noise_matrices_from_probabilities(y, scores)[1].T, rows


def _run(method, path, repeats):
    warnings.simplefilter("ignore")
    with np.load(path) as task:
        scores, y, truth = task["scores"], task["y"], task["truth"]
    runs = [timed(method, scores, y) for _ in range(repeats)]
    (rates, flagged), peak = runs[0][0], peak_gigabytes()
    return [
        min(seconds for _, seconds in runs),
        peak,
        total_variation(rates, _through_noise(np.eye(len(rates)))),
        np.mean(np.isin(np.arange(len(y)), flagged) != (y != truth)),
    ]


def dask_scores(data: Data) -> Table:
    n_files, n_rows = data.size((20, 500_000), (2, 2000))
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(n_files):
            task = _generate(n_rows, 10, 3.5, seed)
            task["gold"] = np.where(np.arange(n_rows) < 100 // n_files, task["truth"], np.nan)
            for name, array in task.items():
                np.save(Path(folder, f"{name}{seed:02}.npy"), array)
        cases = {"weaksup": False, "with 100 gold rows": True}
        rows = [[name, *in_new_process(_run_lazily, folder, each)] for name, each in cases.items()]
    return Table(HEADER, rows)


def _run_lazily(folder, has_gold):
    import dask
    import dask.array as da

    def read(name):
        paths = sorted(Path(folder).glob(f"{name}*.npy"))
        like = np.load(paths[0], mmap_mode="r")
        files = [dask.delayed(np.load)(path) for path in paths]
        return da.concatenate([da.from_delayed(file, like.shape, like.dtype) for file in files])

    def audit():
        classifier = LabelNoiseClassifier(scorer="precomputed", random_state=0)
        classifier.fit(read("scores"), read("y"), gold=read("gold") if has_gold else None)
        is_missed = (classifier.label_error_proba_ > 0.5) != (read("y") != read("truth"))
        return classifier.flip_rates_, float(is_missed.mean())

    warnings.simplefilter("ignore")
    with dask.config.set(scheduler="synchronous"):
        (rates, missed), seconds = timed(audit)
    return [seconds, peak_gigabytes(), total_variation(rates, _through_noise(np.eye(10))), missed]
