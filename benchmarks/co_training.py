"""CoTrainingClassifier from 10 labels, beside training on those labels and on every label.

    OMP_NUM_THREADS=1 python benchmarks/co_training.py FOLDER

The task is even against odd in FOLDER/optdigits.npz, with a third of the rows held out. Ten random
training rows keep their labels, drawn again if they hold only one class. Times are CPU seconds.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.semi_supervised import SelfTrainingClassifier

from weaksup.reductions import CoTrainingClassifier
from weaksup.typing import Floats, Indices

N_LABELS = 10


def two_images(X: Floats, y: Indices, rng: np.random.Generator) -> Floats:
    """Put beside each row another of its class, which makes independent views."""
    partner = np.empty(len(y), dtype=int)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        partner[rows] = np.roll(rows, 1)
    return np.hstack([X, X[partner]])


def two_halves(X: Floats, y: Indices, rng: np.random.Generator) -> Floats:
    """Leave each image whole, so that the default views are its top and its bottom."""
    return X


def compare(X: Floats, y: Indices, X_test: Floats, y_test: Indices, seed: int) -> dict[str, Floats]:
    """Return each method's test accuracy, its seconds, and whether it doubted the views."""
    rng, few = np.random.default_rng(seed), np.arange(1)
    while len(np.unique(y[few])) < 2:
        few = rng.choice(len(y), N_LABELS, replace=False)
    masked = np.full(len(y), -1)
    masked[few] = y[few]
    # With no unlabeled row, this is the default scorer on all columns.
    ours = CoTrainingClassifier(criterion="accuracy", random_state=seed)
    trees = ExtraTreesClassifier(random_state=seed)
    methods = {
        "every label": (ours, X, y),
        "co-training": (ours, X, masked),
        "10 labels alone": (ours, X[few], y[few]),
        "10 labels, extra trees": (trees, X[few], y[few]),
        "SelfTrainingClassifier": (SelfTrainingClassifier(trees), X, masked),
    }
    results = {}
    for name, (classifier, *data) in methods.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            start = time.process_time()
            classifier.fit(*data)
            seconds = time.process_time() - start
        doubted = any("share more than the class" in str(each.message) for each in caught)
        results[name] = np.array([100 * classifier.score(X_test, y_test), seconds, doubted])
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds optdigits.npz, with keys X and y")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    with np.load(arguments.folder / "optdigits.npz") as data:
        X, y = data["X"].astype(float), data["y"].astype(int) % 2
    for make_views in (two_images, two_halves):
        runs = []
        for seed in range(arguments.seeds):
            rng = np.random.default_rng(seed)
            test, train = np.split(rng.permutation(len(y)), [len(y) // 3])
            # Rows are paired after the split, so that no test image is in training.
            X_train, X_test = (make_views(X[rows], y[rows], rng) for rows in (train, test))
            runs.append(compare(X_train, y[train], X_test, y[test], seed))
        print(f"{make_views.__name__:23} accuracy  worst  seconds  warned of dependence")
        for name in runs[0]:
            accuracy, seconds, doubted = np.transpose([run[name] for run in runs])
            figures = accuracy.mean(), accuracy.min(), seconds.mean(), doubted.sum()
            print("{:23} {:8.1f} {:6.1f} {:8.1f} {:4.0f}".format(name, *figures), flush=True)


if __name__ == "__main__":
    main()
