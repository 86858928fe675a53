"""Tasks with planted answers: generated, or from a folder of labelled .npz files (keys X, y)."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from weaksup.datasets import flip_labels
from weaksup.typing import Floats, Indices

Dataset = tuple[str, Floats, Indices]
Batch = tuple[Floats, Floats]


def read_folder(folder: Path) -> Iterator[Dataset]:
    """Yield each file's name, standardised features and labels."""
    paths = sorted(folder.glob("*.npz"))
    if not paths:
        raise SystemExit(f"{folder} holds no .npz file.")
    for path in paths:
        with np.load(path) as data:
            X = StandardScaler().fit_transform(data["X"].astype(float))
            yield path.stem, X, np.unique(data["y"], return_inverse=True)[1]


def proportion_tasks(folder: Path, seed: int) -> Iterator[tuple[Floats, Floats, float]]:
    """Yield a mixture of up to 3,000 rows, a component of up to 1,000, and κ.

    The component is the even labels or the odd ones, at κ = 0.15, 0.5 and 0.8. Its rows come first
    in the mixture.
    """
    for name, X, y in read_folder(folder):
        for side in (0, 1):
            for kappa in (0.15, 0.5, 0.8):
                # RandomState's stream is frozen, so the tasks stay the same in any NumPy.
                key = f"proportion/{name}/side{side}/kappa{kappa}/seed{seed}"
                rng = np.random.RandomState(zlib.crc32(key.encode()))
                inside, outside = (rng.permutation(X[y % 2 == s]) for s in (side, 1 - side))
                component, spare = np.split(inside, [min(1000, len(inside) // 3)])
                size = int(min(3000, len(spare) / kappa, len(outside) / (1 - kappa)))
                planted = int(kappa * size)
                mixture = np.vstack([spare[:planted], outside[: size - planted]])
                yield mixture, component, planted / size


def flipped(y: Indices, seed: int) -> Indices:
    """Flip 5% to 40% of each class's labels, mostly to a few other labels."""
    rng, n_classes = np.random.default_rng(seed), y.max() + 1
    rates = rng.gamma(0.5, size=(n_classes, n_classes)) * (1 - np.eye(n_classes))
    rates *= rng.uniform(0.05, 0.4, (n_classes, 1)) / rates.sum(axis=1, keepdims=True)
    return flip_labels(y, rates + np.diag(1 - rates.sum(axis=1)), random_state=seed + 1)


def skew_tasks(folder: Path, seed: int) -> Iterator[tuple[Floats, Indices, list[Batch]]]:
    """Yield up to 4,000 labelled rows, and five batches of up to 3,000 with their class shares."""
    rng = np.random.default_rng(seed)
    for _, X, y in read_folder(folder):
        train, rest = np.array_split(rng.permutation(len(y)), 2)
        members, batches = [rest[y[rest] == label] for label in range(y.max() + 1)], []
        for shares in rng.dirichlet(np.full(len(members), 2), size=5):
            sizes = (shares * min(3000, *(np.bincount(y[rest]) / shares))).astype(int)
            rows = [rng.permutation(each)[:size] for each, size in zip(members, sizes, strict=True)]
            batches.append((X[np.concatenate(rows)], sizes / sizes.sum()))
        yield X[train[:4000]], y[train[:4000]], batches


def blobs(n_rows: int, n_classes: int, seed: int) -> tuple[Floats, Indices]:
    """Draw classes of three unit Gaussians each, in 50 features of which 20 carry the class."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(3 * n_classes, 50)) * (np.arange(50) < 20)
    blob = rng.integers(len(centres), size=n_rows)
    return rng.normal(centres[blob]), blob % n_classes


def documents(n_rows: int, n_classes: int, seed: int) -> tuple[sparse.csr_array, Indices]:
    """Draw counts of 30 words from 20,000, by Zipf's law. A fifth are ranked by the class."""
    rng, n_words, length = np.random.default_rng(seed), 20_000, 30
    y = rng.integers(n_classes, size=n_rows)
    frequency = 1 / np.arange(10, 10 + n_words)
    rank = rng.choice(n_words, (n_rows, length), p=frequency / frequency.sum())
    ranking = np.array([rng.permutation(n_words) for _ in range(n_classes)])
    words = np.where(rng.random(rank.shape) < 0.2, ranking[y[:, None], rank], rank)
    entries = np.ones(words.size), (np.arange(n_rows).repeat(length), words.ravel())
    return sparse.csr_array(entries, (n_rows, n_words)), y
