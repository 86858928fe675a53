"""Every installed plugin passes the conformance checks, and the checks catch faulty ones."""

import numpy as np
import pytest
from planted import QUICK, cyclic
from problems import SUPERVISED, WEAKEN, make

from weaksup import Backend, ContaminationModel, Reduction, installed
from weaksup.backends import ClassProbabilityBackend
from weaksup.reductions import LabelNoiseClassifier
from weaksup.testing import check_backend, check_reduction

# vc is an upper bound, which needs many rows to come near. kernel is slow on many.
ACCURACY = {"vc": {"tolerance": 0.1, "n_rows": 10_000}, "kernel": {"n_rows": 1000}}


BACKENDS = [entry.name for entry in installed("backend")]


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_conforms(backend):
    check_backend(backend, **ACCURACY.get(backend, {}))


@pytest.mark.filterwarnings("ignore:.*too many labels are taken for wrong")  # vc does so by design
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", [name for name in SUPERVISED if hasattr(make(name), "backend")])
def test_every_reduction_recovers_a_planted_mixing_with_every_backend(name, backend):
    views = {"views": [[0], [1]]} if name == "co_training" else {}
    reduction = make(name, backend=backend, **views, **QUICK)
    n_classes = 2 if name in ("pu", "co_training") else 3
    accuracy = dict(ACCURACY.get(backend, {}))
    if (name, backend) == ("partial_labels", "vc"):
        # The set of all classes has a sixth of the rows, and takes up most of the pools' error.
        accuracy["n_rows"] *= 6
    if (name, backend) == ("labeling_functions", "vc"):
        accuracy["n_rows"] *= 3  # likewise, the rows without a vote are in every pool
    check_reduction(reduction, WEAKEN[name], n_classes=n_classes, **accuracy)


@pytest.mark.parametrize("name", [n for n in SUPERVISED if not hasattr(make(n), "backend")])
def test_every_reduction_without_a_backend_conforms(name):
    check_reduction(make(name, **QUICK), WEAKEN[name])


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
        check_reduction(Trusting(**QUICK), WEAKEN["label_noise"])


class Deaf(LabelNoiseClassifier):
    def fit(self, X, y):
        chosen, self.backend = self.backend, "class_probability"
        super().fit(X, y).backend = chosen
        return self


def test_a_reduction_that_ignores_its_backend_is_caught():
    with pytest.raises(AssertionError, match="ignores its backend"):
        check_reduction(Deaf(**QUICK), WEAKEN["label_noise"], n_rows=1000)


def test_a_reduction_with_nothing_to_estimate_need_not_ask_its_backend():
    known = LabelNoiseClassifier(flip_rates=cyclic(3, 0.2), **QUICK)
    check_reduction(known, WEAKEN["label_noise"], n_rows=1000)
