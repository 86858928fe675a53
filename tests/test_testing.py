"""Every installed plugin passes the conformance checks, and the checks catch faulty ones."""

import numpy as np
import pytest
from planted import QUICK, cyclic

from weaksup import Backend, ContaminationModel, Reduction, from_config, installed
from weaksup.backends import ClassProbabilityBackend
from weaksup.datasets import flip_labels
from weaksup.testing import check_backend, check_reduction

# vc is an upper bound, which needs many rows to come near. kernel is slow on many.
ACCURACY = {"vc": {"tolerance": 0.1, "n_rows": 10_000}, "kernel": {"n_rows": 1000}}


def skew(y, rng):
    return np.where(rng.random(len(y)) < 0.2 + 0.3 * y, -1, y)


def hide_the_last(y, rng):
    return np.where(y == 2, -1, skew(y, rng))


def add_candidates(y, rng):
    return (rng.random((len(y), 3)) < 0.4) | (y[:, None] == range(3))


def vote(y, rng):
    return np.column_stack(
        [flip_labels(y, cyclic(3, r), random_state=k) for k, r in enumerate([0.1, 0.3])]
    )


PROBLEMS = {
    "partial_labels": (3, add_candidates),
    "crowd": (3, vote),
    "class_skew": (3, skew),
    "novelty": (3, hide_the_last),
    "reject_option": (3, hide_the_last),
    "label_noise": (3, lambda y, rng: flip_labels(y, cyclic(3, 0.2), random_state=1)),
    "pu": (2, lambda y, rng: y * (rng.random(len(y)) < 0.6)),
}
BACKENDS = [entry.name for entry in installed("backend")]


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_conforms(backend):
    check_backend(backend, **ACCURACY.get(backend, {}))


@pytest.mark.filterwarnings("ignore:.*contamination is overstated")  # vc does so by design
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", [entry.name for entry in installed("reduction")])
def test_every_reduction_recovers_a_planted_mixing_with_every_backend(name, backend):
    reduction = from_config({"reduction": name, "backend": backend}).set_params(**QUICK)
    n_classes, weaken = PROBLEMS[name]
    check_reduction(reduction, weaken, n_classes=n_classes, **ACCURACY.get(backend, {}))


class Unweighted(ClassProbabilityBackend):
    def estimate_nu(self, samples):
        samples.weight[:] = 1
        return super().estimate_nu(samples)


class Unseeded(ClassProbabilityBackend):
    def estimate_nu(self, samples):
        return super().estimate_nu(samples) * np.random.default_rng().uniform(0.99, 1)


class Constant(Backend):
    def estimate_nu(self, samples):
        return np.full(samples.n_samples - 1, 0.3)


class Trusting(Reduction):
    def reduce(self, X, y):
        return ContaminationModel(X=X, sample=y, mixing=np.eye(3))


@pytest.mark.parametrize(
    ("backend", "message"),
    [(Unweighted(), "weighted rows"), (Unseeded(), "samples.seed"), (Constant(), "3 components")],
)
def test_a_faulty_backend_is_caught(backend, message):
    with pytest.raises(AssertionError, match=message):
        check_backend(backend)


def test_a_faulty_reduction_is_caught():
    with pytest.raises(AssertionError, match="Wrong Π"):
        check_reduction(Trusting(**QUICK), PROBLEMS["label_noise"][1])
