"""Demixer's error in Π, on disjoint samples drawn from one labelled .npz file (keys X and y)."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from weaksup.typing import Floats, Indices
from weaksup_reductions.demix import Demixer


def draw(y: Indices, n_samples: int, n_rows: int, seed: int) -> tuple[Indices, Indices, Floats]:
    """Return rows, their samples, and Π, which is redrawn until every class has enough rows."""
    rng, available = np.random.default_rng(seed), np.bincount(y)
    for _ in range(1000):
        counts = rng.multinomial(n_rows, rng.dirichlet(np.ones(len(available)), n_samples))
        if (counts.sum(axis=0) <= available).all():
            break
    else:
        raise SystemExit("The file has too few rows for these samples. Lower --rows.")
    rows = [rng.permutation(np.flatnonzero(y == k))[:n] for k, n in enumerate(counts.sum(axis=0))]
    sample = [np.repeat(np.arange(n_samples), column) for column in counts.T]
    return np.concatenate(rows), np.concatenate(sample), counts / n_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--name", default="letter")
    parser.add_argument("--classes", type=int, nargs="+", default=[3, 4])
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--backend", default="class_probability")
    options = parser.parse_args()
    with np.load(options.folder / f"{options.name}.npz") as data:
        X, label = data["X"], np.unique(data["y"], return_inverse=True)[1]

    for n_classes in options.classes:
        results = []
        for seed in range(options.seeds):
            rows, sample, truth = draw(label % n_classes, options.samples, options.rows, seed)
            demixer = Demixer(n_classes, backend=options.backend, random_state=seed)
            start = time.process_time()
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                demixer.fit(X[rows], sample)
            seconds = time.process_time() - start
            distances = np.abs(truth[:, :, None] - demixer.mixing_[:, None]).mean(axis=0) / 2
            pairs = linear_sum_assignment(distances)
            low, high = (end[:, pairs[1]] for end in demixer.mixing_interval_)
            covered = np.mean((low <= truth) & (truth <= high))
            width = np.mean(high - low)
            results.append([distances[pairs].sum(), covered, width, bool(caught), seconds])
        errors, covered, width, warned, seconds = np.transpose(results)
        print(
            f"{n_classes} classes: total variation {errors.mean():.3f} (worst {errors.max():.3f}), "
            f"{covered.mean():.0%} of entries covered at a width of {width.mean():.2f}, "
            f"{warned.sum():.0f} fits warned, {seconds.mean():.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
