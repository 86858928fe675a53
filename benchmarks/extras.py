"""The time of what follows a fit, and of each backend, as the rows and the classes grow.

All start from stored scores, so that no scorer's time is counted, except the kernel backend, which
reads five features. Times are CPU seconds.
"""

import argparse
import time
import warnings
from collections import defaultdict

import numpy as np
from stored_scores import make

from weaksup import estimate_proportion, metrics
from weaksup.datasets import make_contaminated
from weaksup.reductions import LabelNoiseClassifier, aggregate_votes

STORED = {"scorer": "precomputed", "random_state": 0}


def calls(n_rows, n_classes):
    scores, y, truth = make(n_rows, n_classes, seed=0, lead=3 + np.log10(n_classes))
    fitted, predicted = LabelNoiseClassifier(**STORED), scores.argmax(axis=1)
    known = {"decontamination": fitted}
    yield "fit", lambda: fitted.fit(scores, y)
    yield "predict", lambda: fitted.predict(scores)
    yield "label_errors(fdr=)", lambda: fitted.label_errors(0.1)
    yield "flip_rates_interval_", lambda: fitted.flip_rates_interval_
    yield "score", lambda: fitted.score(scores, y)
    yield "f1_score", lambda: metrics.f1_score(y, predicted, average="macro", **known)
    yield "roc_auc_score", lambda: metrics.roc_auc_score(y, scores[:, 1], pos_label=1, **known)
    yield (
        "interval of accuracy",
        lambda: metrics.confidence_interval("accuracy", y, predicted, **known),
    )
    yield (
        "interval of ROC area",
        lambda: metrics.confidence_interval("roc_auc", y, scores[:, 1], pos_label=1, **known),
    )
    rng, item = np.random.default_rng(0), np.arange(n_rows) // 5
    votes = np.where(rng.random(n_rows) < 0.7, truth[item], y)
    yield "aggregate_votes", lambda: aggregate_votes(item, rng.integers(50, size=n_rows), votes)
    if n_classes > 2:
        return
    samples = make_contaminated([[0.7, 0.3], [0, 1]], n_rows // 2, random_state=0)
    share = [1 / (1.3 + 0.7 * np.exp(2.83 * (X[:, 0] - X[:, 1]))) for X in samples]
    stored, found = [np.column_stack([1 - each, each]) for each in share], []
    for name in ("vc", "roc", "class_probability"):
        yield name, lambda b=name: found.append(estimate_proportion(*stored, backend=b, **STORED))
    yield "kernel", lambda: estimate_proportion(*samples, backend="kernel", random_state=0)
    yield "interval and bound of κ", lambda: (found[-1].interval, found[-1].upper_bound)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--classes", type=int, nargs="*", default=[10, 100])
    options, seconds = parser.parse_args(), defaultdict(list)
    cases = [*((n, 2) for n in options.rows), *((100_000, n) for n in options.classes)]
    warnings.simplefilter("ignore")
    for case in cases:
        for name, call in calls(*case):
            start = time.process_time()
            call()
            seconds[name].append(f"{time.process_time() - start:.2f}")
    print("| |", " | ".join(f"{rows:,} × {classes}" for rows, classes in cases), "|")
    for name, row in seconds.items():
        print(f"| {name} |", " | ".join(row + [""] * (len(cases) - len(row))), "|")


if __name__ == "__main__":
    main()
