"""Whether overlap is mistaken for noise or for class skew, on two unit Gaussians in 5 features."""

import argparse
import warnings

import numpy as np

from weaksup.datasets import flip_labels, make_contaminated
from weaksup.reductions import ClassSkewClassifier, LabelNoiseClassifier


def fit(sizes: list[int], separation: float, flips: list[float], seed: int) -> LabelNoiseClassifier:
    X = np.vstack(make_contaminated(np.eye(2), sizes, separation=separation, random_state=seed))
    rates = [[1 - flips[0], flips[0]], [flips[1], 1 - flips[1]]]
    y = flip_labels(np.repeat([0, 1], sizes), rates, random_state=seed + 10**6)
    return LabelNoiseClassifier(random_state=seed).fit(X, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    seeds = range(parser.parse_args().draws)
    warnings.simplefilter("ignore")
    print("clean labels: share of each class flagged, and how often both intervals reach 0")
    for sizes in ([2000, 2000], [4000, 40]):
        for separation in (0.5, 1, 2):
            rows = []
            for seed in seeds:
                fitted = fit(sizes, separation, [0, 0], seed)
                flagged = np.bincount(fitted.label_errors() >= sizes[0], minlength=2) / sizes
                rows.append([*flagged, not fitted.flip_rates_interval_.low[[0, 1], [1, 0]].any()])
            print(sizes, separation, np.mean(rows, axis=0).round(4), flush=True)

    rates = [fit([2000, 2000], 2, [0.1, 0.3], seed).flip_rates_[[0, 1], [1, 0]] for seed in seeds]
    print(
        "flips of 0.1 and 0.3, 2 apart: mean errors",
        np.abs(np.subtract(rates, [0.1, 0.3])).mean(axis=0).round(4),
    )

    errors = []
    for seed in seeds:
        mixing, sizes = [[1, 0], [0, 1], [0.8, 0.2]], [2500, 2500, 5000]
        X = np.vstack(make_contaminated(mixing, sizes, separation=1, random_state=seed))
        skew = ClassSkewClassifier(random_state=seed).fit(X, np.repeat([0, 1, -1], sizes))
        errors.append(skew.unlabeled_shares_[1] - 0.2)
    print(
        f"class skew, 1 apart: mean error {np.abs(errors).mean():.4f}, bias {np.mean(errors):+.4f}"
    )


if __name__ == "__main__":
    main()
