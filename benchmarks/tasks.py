"""Tasks with planted answers, made from a folder of cleanly labelled .npz files (keys X and y)."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.preprocessing import StandardScaler

from weaksup.datasets import flip_labels
from weaksup.typing import Floats, Indices

Dataset = tuple[str, Floats, Indices]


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

    The component is the even labels or the odd ones, at κ = 0.15, 0.5 and 0.8.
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
