"""A weaksup plugin with one reduction and one backend."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from weaksup import Backend, ContaminationModel, Reduction, Samples, hookimpl
from weaksup.discrete import greatest_nu
from weaksup.labels import encode_complete
from weaksup.typing import Features, Floats


class ComplementaryLabelClassifier(Reduction):
    """Learn from labels that each name one class which the row is not."""

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        labels, sample = encode_complete(y)
        # The rows marked "not ℓ" hold none of class ℓ, and the others in unknown shares.
        mixing = np.where(np.eye(len(labels)), 0, np.nan)
        return ContaminationModel(
            X=X, sample=sample, mixing=mixing, classes=labels, sample_names=labels
        )


class CellBackend(Backend):
    """Compare the samples on clusters of the scores. It suits well separated classes."""

    def __init__(self, *, n_init: int = 10) -> None:
        self.n_init = n_init

    def estimate_nu(self, samples: Samples) -> Floats:
        clusters = KMeans(samples.n_samples, n_init=self.n_init, random_state=samples.seed)
        cell = clusters.fit_predict(samples.scores)
        masses = samples.mean(np.eye(samples.n_samples)[cell])
        return greatest_nu(masses[0], masses[1:])


@hookimpl
def weaksup_register_reductions() -> dict[str, type]:
    return {"complementary": ComplementaryLabelClassifier}


@hookimpl
def weaksup_register_backends() -> dict[str, type]:
    return {"cells": CellBackend}
