"""ClassSkewClassifier beside QuaPy's KDEyML, for error and time, on real data with planted shares.

    pip install quapy
    OMP_NUM_THREADS=1 python benchmarks/class_skew.py FOLDER

Each data set gives up to 4,000 labelled rows, and five batches of up to 3,000. The error is the
total variation of a batch's shares. Times are CPU seconds.
"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from quapy.method.aggregative import KDEyML
from sklearn.ensemble import RandomForestClassifier
from tasks import skew_tasks

from weaksup.reductions import ClassSkewClassifier

# Each method's estimator, and the names of its calls that estimate shares and that only score.
METHODS: dict[str, tuple[Callable[[], Any], str, str]] = {
    "weaksup": (lambda: ClassSkewClassifier(random_state=0), "estimate_shares", "predict_proba"),
    "KDEyML, 100-tree forest": (
        lambda: KDEyML(RandomForestClassifier(random_state=0)),
        "predict",
        "classify",
    ),
    "KDEyML, default": (KDEyML, "predict", "classify"),
}


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=".npz files with keys X and y")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results = defaultdict(list)
    for X, y, batches in skew_tasks(arguments.folder, arguments.seed):
        for name, (make, estimate, score) in METHODS.items():
            fitted, fitting = timed(make().fit, X, y)
            for batch, shares in batches:
                found, estimating = timed(getattr(fitted, estimate), batch)
                scoring = timed(getattr(fitted, score), batch)[1]
                error = np.abs(found - shares).sum() / 2
                results[name].append([error, fitting + estimating, estimating, scoring])
    print("| Method | Error | Fit and first batch, s | Further batch, s | Scoring it alone, s |")
    print("|---" * 5 + "|")
    for name, rows in results.items():
        print("| {} | {:.4f} | {:.2f} | {:.3f} | {:.3f} |".format(name, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
