"""Accuracy from weak test labels, corrected and not: its error, and the model that it picks."""

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.data import Data
from benchmarks.planted import flip_by_class, split
from benchmarks.tables import Comparison, Table
from weaksup.datasets import flip_labels
from weaksup.metrics import accuracy_score
from weaksup.reductions import LabelNoiseClassifier, PUClassifier

GRID = {"min_samples_leaf": [1, 5, 20, 80], "class_weight": [{1: w} for w in (0.5, 1, 2, 4)]}
SEARCHES = {
    "flips of 0.1 and 0.3": (LabelNoiseClassifier, [[0.9, 0.1], [0.3, 0.7]]),
    "half of the positives labelled": (PUClassifier, [[1, 0], [0.5, 0.5]]),
}


def corrected_metrics(data: Data) -> Table:
    found = Comparison("Task")
    for X, y, rng in data.clean():
        train, test = split(len(y), 4000, rng)
        weak = flip_by_class(y, rng)
        noise = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(
            X[train], weak[train]
        )
        models = {
            "its own classifier": noise,
            "a linear model": RidgeClassifier().fit(X[train], weak[train]),
            "nearest neighbour": KNeighborsClassifier(1).fit(X[train], weak[train]),
        }
        for case, model in models.items():
            predicted = model.predict(X[test])
            for name, score in _accuracies(weak[test], predicted, noise, X[test]).items():
                found.add(case, name, {"error": abs(score - np.mean(predicted == y[test]))})

        for case, (reduction, rates) in SEARCHES.items():
            weak = flip_labels(y % 2, rates, random_state=rng.integers(2**31))
            noise = reduction(criterion="accuracy", random_state=0).fit(X[train], weak[train])
            # PU metrics refer to the unlabeled rows, so the truth does too.
            counted = (weak[test] == 0) | (reduction is not PUClassifier)
            errors, scores = [], []
            for options in ParameterGrid(GRID):
                tree = DecisionTreeClassifier(max_features="sqrt", random_state=0, **options)
                predicted = tree.fit(X[train], weak[train]).predict(X[test])
                errors.append(np.mean((predicted != y[test] % 2)[counted]))
                scores.append(_accuracies(weak[test], predicted, noise, X[test]))
            for name in scores[0]:
                pick = np.argmax([each[name] for each in scores])
                found.add(case, name, {"regret": errors[pick] - min(errors)})
    return found.table()


def _accuracies(weak, predicted, noise, X):
    return {
        "corrected, with `X`": accuracy_score(weak, predicted, decontamination=noise, X=X),
        "corrected": accuracy_score(weak, predicted, decontamination=noise),
        "uncorrected": np.mean(weak == predicted),
    }
