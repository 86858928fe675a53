"""Generated data, and contamination that is planted in clean labels."""

import numpy as np
from scipy.stats import rankdata

from weaksup.datasets import flip_labels
from weaksup.typing import Floats, Indices

Generator = np.random.Generator


def split(n_rows: int, most: int, rng: Generator) -> tuple[Indices, Indices]:
    """Return up to `most` training rows, and up to 4,000 test rows, a quarter at least."""
    train, test = np.split(rng.permutation(n_rows), [min(most, 3 * n_rows // 4)])
    return train, test[:4000]


def flip_by_class(y: Indices, rng: Generator) -> Indices:
    """Flip 5% to 40% of each class's labels, mostly to a few other labels."""
    n_classes = y.max() + 1
    rates = rng.gamma(0.5, size=(n_classes, n_classes)) * (1 - np.eye(n_classes))
    rates *= rng.uniform(0.05, 0.4, (n_classes, 1)) / rates.sum(axis=1, keepdims=True)
    return flip_labels(y, rates + np.diag(1 - rates.sum(axis=1)), random_state=rng.integers(2**31))


def flip_evenly(y: Indices, rng: Generator, rate: float | Floats = 0.2) -> Indices:
    """Flip labels to any other label, at one rate or at each row's own."""
    other = (y + rng.integers(1, y.max() + 1, len(y))) % (y.max() + 1)
    return np.where(rng.random(len(y)) < rate, other, y)


def position(X: Floats, rng: Generator) -> Floats:
    """Return each row's rank along a random direction, from 0 to 1."""
    return np.asarray(rankdata(X @ rng.normal(size=X.shape[1])) / len(X))


def gold_for(rows: Indices, truth: Indices) -> Floats:
    """Return the argument `gold` for someone who has checked these rows."""
    return np.where(np.isin(np.arange(len(truth)), rows), truth, np.nan)


def gaussians(y: Indices, separation: float, n_features: int, rng: Generator) -> Floats:
    """Draw each row from its class's unit Gaussian. Any two means are `separation` apart."""
    return rng.normal(separation / np.sqrt(2) * np.eye(y.max() + 1, n_features)[y])


def blobs(n_rows: int, n_classes: int, n_features: int, rng: Generator) -> tuple[Floats, Indices]:
    """Draw equally large classes of three unit Gaussians each."""
    centres = rng.normal(scale=1.5, size=(n_classes, 3, n_features))
    y = rng.permutation(n_rows) % n_classes
    return rng.normal(centres[y, rng.integers(3, size=n_rows)]), y


def fire_rules(y: Indices, n_rules: int, rng: Generator) -> Indices:
    """Return votes of rules that each name one class: on 30% of its rows, and 6% of the others."""
    names = np.arange(n_rules) % (y.max() + 1)
    draw = rng.random((len(y), n_rules), np.float32)
    return np.where(draw < np.where(y[:, None] == names, 0.3, 0.06), names, -1)


def fill_bags(y: Indices, size: int, rng: Generator) -> tuple[Floats, Indices]:
    """Deal rows into bags of unequal class shares. Return each row's bag's shares, and its bag."""
    n_bags, n_classes = max(2, len(y) // size), y.max() + 1
    liking = rng.dirichlet(np.ones(n_bags), n_classes)
    bag = np.empty(len(y), dtype=int)
    for label in range(n_classes):
        bag[y == label] = rng.choice(n_bags, np.sum(y == label), p=liking[label])
    counts = np.zeros((n_bags, n_classes))
    np.add.at(counts, (bag, y), 1)
    return counts[bag] / counts[bag].sum(axis=1, keepdims=True), bag
