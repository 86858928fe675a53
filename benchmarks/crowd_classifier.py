"""CrowdClassifier beside the same scorer trained on aggregated votes.

    python benchmarks/crowd_classifier.py FILE

FILE is an .npz with X, votes (item, annotator, label), y_true, X_test and y_test.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote

from weaksup.reductions import ClassSkewClassifier, CrowdClassifier, aggregate_votes

warnings.simplefilter("ignore")
data = np.load(sys.argv[1])
X, votes = data["X"], pd.DataFrame(data["votes"], columns=["task", "worker", "label"])
wide = np.full((len(X), votes.worker.max() + 1), -1)
wide[votes.task, votes.worker] = votes.label
labels = {
    "majority vote": MajorityVote().fit_predict(votes).sort_index().to_numpy(int),
    "Dawid-Skene": DawidSkene().fit_predict(votes).sort_index().to_numpy(int),
    "aggregate_votes": aggregate_votes(*data["votes"].T).labels,
    "true labels": data["y_true"],
}
# With no batch, ClassSkewClassifier is the default scorer trained on labels as they are.
methods = {name: (ClassSkewClassifier, y) for name, y in labels.items()}
for name, (cls, y) in {"CrowdClassifier": (CrowdClassifier, wide), **methods}.items():
    fits = [cls(criterion="accuracy", random_state=seed).fit(X, y) for seed in range(20)]
    train = np.mean([fit.posterior_.argmax(axis=1) == data["y_true"] for fit in fits])
    test = np.mean([fit.predict(data["X_test"]) == data["y_test"] for fit in fits])
    print(f"| {name} | {train:.3f} | {test:.3f} |")
