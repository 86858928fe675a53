"""Scores that the user computed: X holds the out-of-sample probabilities of the weak labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from weaksup.containers import match_columns
from weaksup.labels import quote
from weaksup.mixing import normalize
from weaksup.typing import Features, Floats, Indices

# Room for probabilities that were stored as float16 or with two decimals.
_ROUNDING = 0.05


class StoredScorer:
    """Checks stored probabilities, and puts their columns in the order of the samples."""

    def __init__(self, sample_names: NDArray[Any]) -> None:
        self.sample_names = sample_names

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        return self.predict(X)

    def predict(self, X: Features) -> Floats:
        names = self.sample_names
        headings = {str(column): column for column in getattr(X, "columns", ())}
        if set(headings) == set(map(str, names)):
            X = match_columns(X, [headings[str(name)] for name in names])
        scores: Floats = check_array(X, dtype=float, input_name="X")
        totals = scores.sum(axis=1)
        if scores.min() < -1e-6 or np.abs(totals - 1).max() > _ROUNDING:
            raise ValueError(
                "With scorer='precomputed', each row of X must be probabilities that sum to 1, but "
                f"values go down to {scores.min():.3g} and sums run from {totals.min():.3g} to "
                f"{totals.max():.3g}. If these are logits, apply a softmax first."
            )
        if scores.shape[1] == len(names):
            return np.asarray(scores / totals[:, None])
        if names.dtype.kind in "iu" and names.min() >= 0 and names.max() < scores.shape[1]:
            return normalize(scores[:, names])  # some columns belong to classes that no label uses
        raise ValueError(
            f"With scorer='precomputed', X needs a column for each of {quote(names)}, in that "
            f"order, but it has {scores.shape[1]}."
        )

    def for_soft_targets(self) -> None:
        return None
