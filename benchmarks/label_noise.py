"""LabelNoiseClassifier beside cleanlab, for error and time, on real data with planted flips.

    pip install cleanlab
    OMP_NUM_THREADS=1 python benchmarks/label_noise.py FOLDER

Each data set gives one task: up to 8,000 training rows and 4,000 clean test rows. A last task
starts from 1,000,000 × 10 stored probabilities. Times are CPU seconds.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from cleanlab.classification import CleanLearning
from cleanlab.count import estimate_py_and_noise_matrices_from_probabilities
from cleanlab.filter import find_label_issues
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, confusion_matrix
from tasks import flipped, read_folder

from weaksup.reductions import LabelNoiseClassifier
from weaksup.typing import Floats, Indices

# The flip rates, how doubtful each label is, and predictions for the test rows.
Answer = tuple[Floats, Floats, Indices]


def weaksup(X: Floats, y: Indices, X_test: Floats) -> Answer:
    classifier = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(X, y)
    return classifier.flip_rates_, classifier.label_error_proba_, classifier.predict(X_test)


def cleanlab_default(X: Floats, y: Indices, X_test: Floats, forest: bool = False) -> Answer:
    scorer = RandomForestClassifier(random_state=0) if forest else None
    peer = CleanLearning(scorer, seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(X, y)
    doubt = -peer.get_label_issues()["label_quality"].to_numpy()
    return peer.noise_matrix.T, doubt, peer.predict(X_test)


def cleanlab_forest(X: Floats, y: Indices, X_test: Floats) -> Answer:
    return cleanlab_default(X, y, X_test, forest=True)


def flip_error(flip_rates: Floats, y_true: Indices, y: Indices) -> float:
    actual = confusion_matrix(y_true, y, normalize="true")
    return float(np.abs(flip_rates - actual).sum(axis=1).mean() / 2)


def compare_on_features(folder: Path, seed: int) -> None:
    methods, results = (weaksup, cleanlab_forest, cleanlab_default), []
    for index, (_, X, y_true) in enumerate(read_folder(folder)):
        rows = np.random.default_rng(seed).permutation(len(X))
        train, test = np.split(rows, [min(8000, 3 * len(X) // 4)])
        y, test = flipped(y_true[train], 100 * seed + 2 * index + 1), test[:4000]
        for method in methods:
            start = time.process_time()
            flip_rates, doubt, predicted = method(X[train], y, X[test])
            seconds = time.process_time() - start
            missed = 1 - average_precision_score(y != y_true[train], doubt)
            wrong = np.mean(predicted != y_true[test])
            results.append([flip_error(flip_rates, y_true[train], y), missed, wrong, seconds])
    print(f"{'':17} flip rates  1 - AP  test error  seconds")
    for method, means in zip(methods, np.reshape(results, (-1, 3, 4)).mean(axis=0), strict=True):
        print("{:17} {:10.4f} {:7.4f} {:11.4f} {:8.2f}".format(method.__name__, *means))


def compare_on_stored_scores(seed: int) -> None:
    rng = np.random.default_rng(seed)
    y_true = rng.integers(10, size=1_000_000)
    y = flipped(y_true, seed + 1)
    posterior = softmax(3 * rng.normal(3 * np.eye(10)[y_true]), axis=1)
    proba = posterior @ confusion_matrix(y_true, y, normalize="true")

    start = time.process_time()
    classifier = LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(proba, y)
    classifier.label_errors()
    ours = time.process_time() - start, flip_error(classifier.flip_rates_, y_true, y)
    start = time.process_time()
    noise_matrix = estimate_py_and_noise_matrices_from_probabilities(y, proba)[1]
    find_label_issues(y, proba, return_indices_ranked_by="self_confidence", n_jobs=1)
    theirs = time.process_time() - start, flip_error(noise_matrix.T, y_true, y)
    for name, (seconds, error) in (("weaksup", ours), ("cleanlab", theirs)):
        print(f"stored scores, {name}: flip rates {error:.4f}, {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=".npz files with keys X and y")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    compare_on_features(arguments.folder, arguments.seed)
    compare_on_stored_scores(arguments.seed)


if __name__ == "__main__":
    main()
