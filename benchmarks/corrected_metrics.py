"""Corrected metrics beside the truth: their error, the models they choose, and their intervals.

    OMP_NUM_THREADS=1 python benchmarks/corrected_metrics.py accuracy FOLDER
    OMP_NUM_THREADS=1 python benchmarks/corrected_metrics.py search FOLDER
    OMP_NUM_THREADS=1 python benchmarks/corrected_metrics.py coverage

FOLDER holds cleanly labelled .npz files with keys X and y.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics as clean
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from tasks import flipped, read_folder

from weaksup import metrics
from weaksup.datasets import flip_labels
from weaksup.mixing import mixing_from_flip_rates
from weaksup.reductions import LabelNoiseClassifier, PUClassifier
from weaksup.typing import Floats, Indices, Mask

# Half of the positives are labelled.
PU = np.array([[1, 0], [0.5, 0.5]])
NOISE = np.array([[0.9, 0.1], [0.3, 0.7]])
THREE = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.2, 0.1, 0.7]])
CASES = [
    ("noise", LabelNoiseClassifier, NOISE),
    ("PU", PUClassifier, PU),
    ("three", LabelNoiseClassifier, THREE),
]
TREE = DecisionTreeClassifier(max_features="sqrt", random_state=0)
GRID = {"min_samples_leaf": [1, 5, 20, 80], "class_weight": [{1: w} for w in (0.5, 1, 2, 4)]}


def splits(folder: Path, seed: int) -> Iterator[tuple[str, Floats, Indices, Indices, Indices, int]]:
    """Yield each data set, up to 8,000 training and 4,000 test rows, and a seed for its flips."""
    for index, (name, X, y_true) in enumerate(read_folder(folder)):
        rows = np.random.default_rng(seed).permutation(len(X))
        train, test = np.split(rows, [min(8000, 3 * len(X) // 4)])
        yield name, X, y_true, train, test[:4000], 100 * seed + 2 * index + 1


def show(name: str, values: Any) -> None:
    print(f"{name:24}" + "".join(f"{value:11.4f}" for value in values), flush=True)


def accuracy(folder: Path, seed: int) -> None:
    """Print the accuracy found from noisy test labels, less the accuracy on the clean ones."""
    print(f"{'':24}{'with X':>11}{'estimated':>11}{'known':>11}{'naive':>11}")
    errors = defaultdict(list)
    draws = chain.from_iterable(splits(folder, 3 * seed + draw) for draw in range(3))
    for name, X, y_true, train, test, flip_seed in draws:
        y = flipped(y_true, flip_seed)
        noise = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(X[train], y[train])
        flip_rates = clean.confusion_matrix(y_true[train], y[train], normalize="true")
        models = {
            "own": noise,
            "linear": RidgeClassifier().fit(X[train], y[train]),
            "neighbour": KNeighborsClassifier(1).fit(X[train], y[train]),
            "clean": ExtraTreesClassifier(40, random_state=0).fit(X[train], y_true[train]),
        }
        for kind, model in models.items():
            y_pred = model.predict(X[test])
            score = partial(metrics.accuracy_score, y[test], y_pred)
            found = [
                score(decontamination=noise, X=X[test]),
                score(decontamination=noise),
                score(flip_rates=flip_rates, labels=noise.classes_),
                np.mean(y_pred == y[test]),
            ]
            errors[kind].append(np.subtract(found, np.mean(y_pred == y_true[test])))
        show(f"own, {name}", errors["own"][-1])
    for kind, values in errors.items():
        show(f"{kind}, mean", np.mean(values, axis=0))
        show(f"{kind}, mean absolute", np.abs(values).mean(axis=0))


def search(folder: Path, seed: int) -> None:
    """Print the true error of the tree that a scorer picks, less that of the clean labels' pick.

    All trees learn the weak labels, of odd against even classes, and only the scorer differs.
    """
    print(f"{'':24}{'corrected':>11}{'naive':>11}")
    for kind, reduction, flip_rates in CASES[:2]:
        regrets = []
        for name, X, y_true, train, test, flip_seed in splits(folder, seed):
            y_true = y_true % 2
            y = flip_labels(y_true, flip_rates, random_state=flip_seed)
            found = reduction(criterion="accuracy", random_state=0).fit(X[train], y[train])
            corrected = metrics.make_scorer("accuracy", decontamination=found)
            # PU metrics refer to the unlabeled rows, so the truth does too.
            counts = (y == 0) | (kind != "PU")
            folds = [(train[fit], train[held]) for fit, held in KFold(5).split(train)]
            on_clean = [
                [true_error(tree, X, y, y_true, counts, *rows) for rows in [(train, test), *folds]]
                for tree in (clone(TREE).set_params(**each) for each in ParameterGrid(GRID))
            ]
            errors, validated = np.array(on_clean)[:, 0], np.array(on_clean)[:, 1:].mean(axis=1)
            picks = [
                GridSearchCV(TREE, GRID, scoring=each, cv=folds, refit=False).fit(X, y).best_index_
                for each in (corrected, "accuracy")
            ]
            regrets.append(errors[picks] - errors[validated.argmin()])
            show(f"{kind}, {name}", regrets[-1])
        show(f"{kind}, mean", np.mean(regrets, axis=0))


def true_error(
    model: Any, X: Floats, y: Indices, y_true: Indices, counts: Mask, train: Indices, test: Indices
) -> float:
    is_wrong = model.fit(X[train], y[train]).predict(X[test]) != y_true[test]
    return float(np.average(is_wrong, weights=counts[test]))


def gaussians(
    flip_rates: Floats, n_rows: int, separation: float, seed: int
) -> tuple[Floats, Indices, Indices]:
    """Return X, the weak labels and the true ones, for equally likely unit Gaussians."""
    rng, n_classes = np.random.default_rng([seed, 0]), len(flip_rates)
    y_true = rng.integers(n_classes, size=n_rows)
    X = rng.normal(separation / np.sqrt(2) * np.eye(n_classes, 4)[y_true])
    return X, flip_labels(y_true, flip_rates, random_state=seed + 1), y_true


def outputs(X: Floats, n_classes: int) -> dict[str, Any]:
    """Return what each metric reads of a fixed model, which a noise feature makes imperfect."""
    margins = X[:, :n_classes] + X[:, 3:] * np.eye(n_classes)[1]
    predicted = dict.fromkeys(["accuracy", "precision", "recall", "f1"], margins.argmax(axis=1))
    return predicted | dict.fromkeys(["roc_auc", "average_precision"], margins[:, 1] - X[:, 0])


def coverage(n_trials: int, separation: float, seed: int) -> None:
    """Print how often a 95% interval from 1,000 test rows holds the truth, and its mean width."""
    print(f"{'':24}{'known':>11}{'width':>11}{'estimated':>11}{'width':>11}")
    for kind, reduction, flip_rates in CASES:
        n_classes, known = len(flip_rates), {"flip_rates": flip_rates}
        X, y, y_true = gaussians(flip_rates, 1_000_000, separation, seed)
        if kind == "PU":
            known = {"mixing": mixing_from_flip_rates(PU, [1, 1]), "unlabeled": 0}
            X, y_true = X[y == 0], y_true[y == 0]
        output = outputs(X, n_classes)
        options = {name: {} for name in output}
        if n_classes > 2:
            options = {"accuracy": {}, "f1": {"average": "macro"}, "recall": {"average": None}}
        truth = {
            name: getattr(clean, f"{name}_score")(y_true, output[name], **options[name])
            for name in options
        }
        results = {name: [] for name in truth}
        for trial in range(n_trials):
            first = 4 * (seed * n_trials + trial + 1)
            fitted = reduction(scorer=LinearDiscriminantAnalysis(), random_state=0)
            fitted.fit(*gaussians(flip_rates, 2000, separation, first)[:2])
            X, y, _ = gaussians(flip_rates, 1000, separation, first + 2)
            for name, true in truth.items():
                for source in (known, {"decontamination": fitted}):
                    keywords = {"n_draws": 500, "random_state": trial, **options[name], **source}
                    found = metrics.confidence_interval(
                        name, y, outputs(X, n_classes)[name], **keywords
                    )
                    is_held = (found.low <= true) & (true <= found.high)
                    results[name] += [np.mean(is_held), np.mean(found.high - found.low)]
        for name, values in results.items():
            show(f"{kind}, {name}", np.reshape(values, (-1, 4)).mean(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "search", "coverage"])
    parser.add_argument("folder", type=Path, nargs="?", help=".npz files with keys X and y")
    parser.add_argument("--trials", type=int, default=200, help="for coverage")
    parser.add_argument("--separation", type=float, default=3.0, help="for coverage")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.part == "coverage":
        coverage(arguments.trials, arguments.separation, arguments.seed)
    elif arguments.folder is None:
        parser.error(f"{arguments.part} needs a folder")
    else:
        {"accuracy": accuracy, "search": search}[arguments.part](arguments.folder, arguments.seed)


if __name__ == "__main__":
    main()
