"""The size of a pickled model and the time of one row's prediction, beside default LightGBM."""

import pickle
from statistics import median

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.data import Data
from benchmarks.measures import timed
from benchmarks.planted import flip_evenly
from benchmarks.tables import Comparison, Table
from weaksup.reductions import LabelNoiseClassifier

N_ROWS = 8000


def size_and_latency(data: Data) -> Table:
    found = Comparison("Data")
    for case, name, X, y, X_for_peer in _inputs(data):
        weak = flip_evenly(y, np.random.default_rng(0))
        classifier = LabelNoiseClassifier(random_state=0).fit(X, weak)
        peer = LGBMClassifier(n_jobs=1, verbose=-1).fit(X_for_peer, weak)
        models = {
            "weaksup's classifier": (classifier, X),
            "its `predictor()`": (classifier.predictor(), X),
            "LightGBM": (peer, X_for_peer),
        }
        for title, (model, rows) in models.items():
            size = len(pickle.dumps(model)) / 1e6
            seconds = [timed(model.predict, rows[k : k + 1])[1] for k in range(data.size(200, 3))]
            found.add(case, title, {"MB": size, f"ms, from {name}": 1000 * median(seconds)})
    return found.table()


def _inputs(data):
    """Yield a data set's name, its container's, X, y, and X as LightGBM takes it."""
    for case in data.some(["magic", "letter", "mushroom"]):
        X, y = (array[:N_ROWS] for array in data.labelled(case))
        yield case, "an array", X, y, X
        frame = pd.DataFrame(X).add_prefix("x")
        yield case, "a frame", frame, y, frame
    frame, y = data.frame("adult")
    texts = frame.select_dtypes(exclude="number").columns
    yield "Adult", "a frame", frame, y, frame.astype(dict.fromkeys(texts, "category"))
