"""LabelNoiseClassifier beside cleanlab, for error and time, on real data with planted flips.

    pip install cleanlab
    OMP_NUM_THREADS=1 python benchmarks/label_noise.py FOLDER
    OMP_NUM_THREADS=1 python benchmarks/label_noise.py --generated 100000

Each data set gives one task: up to 8,000 training rows and 4,000 clean test rows. Generated rows
have 15 features and 5 classes. Times are CPU seconds.
"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.classification import CleanLearning
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, confusion_matrix
from tasks import Dataset, blobs, flipped, read_folder

from weaksup.reductions import LabelNoiseClassifier
from weaksup.typing import Floats, Indices

# The flip rates, how doubtful each label is, and the fitted classifier.
Answer = tuple[Floats, Floats, Any]


def weaksup(X: Floats, y: Indices, scorer: Any = None) -> Answer:
    fitted = LabelNoiseClassifier(scorer=scorer, criterion="accuracy", random_state=0).fit(X, y)
    return fitted.flip_rates_, fitted.label_error_proba_, fitted


def cleanlab(X: Floats, y: Indices, scorer: Any = None) -> Answer:
    peer = CleanLearning(scorer, seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(X, y)
    return peer.noise_matrix.T, -peer.get_label_issues()["label_quality"].to_numpy(), peer


METHODS = {
    "weaksup": (weaksup, None),
    "cleanlab, 100-tree forest": (cleanlab, RandomForestClassifier(random_state=0)),
    "weaksup, logistic regression": (weaksup, LogisticRegression()),
    "cleanlab, default (logistic regression)": (cleanlab, None),
}


def flip_error(flip_rates: Floats, y_true: Indices, y: Indices) -> float:
    actual = confusion_matrix(y_true, y, normalize="true")
    return float(np.abs(flip_rates - actual).sum(axis=1).mean() / 2)


def compare_on_features(datasets: Iterable[Dataset], n_rows: int, seed: int) -> None:
    results = defaultdict(list)
    for index, (_, X, y_true) in enumerate(datasets):
        rows = np.random.default_rng(seed).permutation(len(X))
        train, test = np.split(rows, [min(n_rows, 3 * len(X) // 4)])
        y, test = flipped(y_true[train], 100 * seed + 2 * index + 1), test[:4000]
        for name, (method, scorer) in METHODS.items():
            start = time.process_time()
            flip_rates, doubt, fitted = method(X[train], y, clone(scorer, safe=False))
            seconds = time.process_time() - start
            missed = 1 - average_precision_score(y != y_true[train], doubt)
            wrong = np.mean(fitted.predict(X[test]) != y_true[test])
            results[name].append([flip_error(flip_rates, y_true[train], y), missed, wrong, seconds])
    print("| Method | Flip rates | 1 − AP | Test error | Fit, s |")
    print("|---" * 5 + "|")
    for name, figures in results.items():
        means = np.mean(figures, axis=0)
        print("| {} | {:.4f} | {:.4f} | {:.4f} | {:.2f} |".format(name, *means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help=".npz files with keys X and y")
    parser.add_argument("--generated", type=int, metavar="ROWS", help="train on generated rows")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not (arguments.folder or arguments.generated):
        parser.error("give a folder or --generated")
    warnings.simplefilter("ignore")
    if arguments.folder:
        compare_on_features(read_folder(arguments.folder), 8000, arguments.seed)
    if arguments.generated:
        X, y = blobs(2 * arguments.generated, 5, arguments.seed)
        compare_on_features([("blobs", X[:, :15], y)], arguments.generated, arguments.seed)


if __name__ == "__main__":
    main()
