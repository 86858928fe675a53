"""PartialLabelClassifier on real candidate sets, over five folds.

    python benchmarks/partial_labels.py FOLDER

FOLDER holds .npz files with X, candidates (rows by classes) and y_true.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.model_selection import KFold

from weaksup.reductions import PartialLabelClassifier

warnings.simplefilter("ignore")
print("| Data | Test error | risks_ | Training rows wrong | Error of mixing_ | Seconds |")
for path in sorted(Path(sys.argv[1]).glob("*.npz")):
    X, candidates, y = (np.load(path)[key] for key in ("X", "candidates", "y_true"))
    figures = []
    for train, test in KFold(5, shuffle=True, random_state=1).split(X):
        start = time.process_time()
        fit = PartialLabelClassifier(criterion="accuracy", random_state=0)
        found = fit.fit(X[train], candidates[train]).decontamination_
        seconds = time.process_time() - start
        counts = np.zeros(found.mixing.shape)
        np.add.at(counts, (found.sample, y[train]), 1)
        distance = np.abs(counts - found.mixing * counts.sum(axis=1, keepdims=True)).sum() / 2
        error = np.mean(fit.predict(X[test]) != y[test])
        wrong = np.mean(fit.posterior_.argmax(axis=1) != y[train])
        risk = fit.risks_ @ found.class_shares
        figures.append([error, risk, wrong, distance / len(train), seconds])
    print(f"| {path.stem} |", " | ".join(f"{x:.3f}" for x in np.mean(figures, axis=0)), "|")
