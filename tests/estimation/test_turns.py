"""The chosen backend's estimate is the one that counts, in every reduction that takes one."""

from inspect import signature

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import QUICK
from problems import OPEN, WEAKEN, make

from weaksup import Backend, installed
from weaksup.backends import ClassProbabilityBackend, ROCBackend
from weaksup.reductions import ClassSkewClassifier, LabelNoiseClassifier

pytestmark = pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")

WITH_BACKEND = [e.name for e in installed("reduction") if "backend" in signature(e.cls).parameters]


class Scaled(Backend):
    def __init__(self, scale=1.0):
        self.scale = scale

    def estimate_nu(self, samples):
        return self.scale * ROCBackend().estimate_nu(samples)


class Stating(Backend):
    """Answers with a mixing matrix of its own, whatever the data say."""

    def __init__(self, mixing):
        self.mixing = mixing

    def estimate_nu(self, samples):
        raise NotImplementedError

    def estimate_mixing(self, samples, known):
        return self.mixing


def planted(name, n_rows=1500):
    """Return overlapping classes of unequal size, so that there is something for κ̂ to decide."""
    rng = np.random.default_rng(0)
    shares = [0.7, 0.3] if name in ("pu", "co_training") else [0.5, 0.2, 0.3]
    if name in OPEN:
        shares = [0.6, 0.3, 0.1]
    if name == "class_skew":  # halving every share of an even batch would leave it even
        shares = [0.1, 0.2, 0.7]
    truth = rng.choice(len(shares), n_rows, p=shares)
    return rng.normal(1.8 * np.tile(np.eye(3), 2)[truth]), WEAKEN[name](truth, rng)


@pytest.mark.parametrize("name", WITH_BACKEND)
def test_halving_the_backends_answers_moves_the_mixing_and_the_posteriors(name):
    X, y = planted(name)
    fitted = [make(name, scorer=None, backend=Scaled(scale)).fit(X, y) for scale in (1, 0.5)]
    whole, halved = (getattr(each, "classifier_", each) for each in fitted)
    assert np.abs(whole.mixing_ - halved.mixing_).max() > 0.05
    moved = np.abs(whole.posterior_ - halved.posterior_).sum(axis=1) / 2
    assert np.mean(moved > 0.05) > 0.05


@pytest.mark.parametrize("name", ["crowd", "partial_labels"])
def test_the_pools_hold_the_shares_that_the_backend_states(name):
    X, y = planted(name)
    free = make(name, **QUICK).fit(X, y).decontamination_.pooled
    # Moving rows round a cycle leaves each class's size, so some posteriors do fit this.
    step = np.roll(np.eye(3), 1, axis=1) - np.roll(np.eye(3), 2, axis=1)
    sizes = free.uncertainty.sizes[:, None]
    stated = free.mixing + 0.03 * step * sizes.min() / sizes
    held = make(name, backend=Stating(stated), **QUICK).fit(X, y).decontamination_.pooled
    assert_allclose(held.mixing, stated, atol=0.005)


def test_a_later_batch_is_counted_by_the_same_backend():
    X, y = planted("class_skew")
    fitted = ClassSkewClassifier(backend=Scaled(0.5), **QUICK).fit(X, y)
    shares, (low, high) = fitted.estimate_shares(X[y == -1], return_interval=True)
    assert_allclose(shares, fitted.unlabeled_shares_, atol=0.02)
    # The interval holds the backend's estimate, but does not follow it away from the truth.
    unbiased = ClassSkewClassifier(**QUICK).fit(X, y).unlabeled_shares_
    assert np.abs(shares - unbiased).max() > 0.08
    assert ((low < unbiased) & (unbiased < high)).all()


def test_a_subclass_of_the_default_backend_is_asked_for_its_own_answers():
    class Halved(ClassProbabilityBackend):
        def estimate_nu(self, samples):
            return super().estimate_nu(samples) / 2

    X, y = planted("label_noise")
    whole, halved = (
        LabelNoiseClassifier(backend=each, **QUICK).fit(X, y)
        for each in ("class_probability", Halved())
    )
    assert np.abs(whole.mixing_ - halved.mixing_).max() > 0.1


@pytest.mark.parametrize("name", ["crowd", "labeling_functions", "partial_labels"])
@pytest.mark.parametrize("backend", ["vc", "roc", Scaled(0.5)])
def test_intervals_hold_the_truth_whatever_the_backend(name, backend):
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 3000, p=[0.5, 0.2, 0.3])
    X, y = rng.normal(2.5 * np.eye(3)[truth]), WEAKEN[name](truth, rng)
    fitted = make(name, backend=backend).fit(X, y)
    counts = fitted.reduce(X, y).membership.T @ np.eye(3)[truth]
    mixing, (low, high) = counts / counts.sum(axis=1, keepdims=True), fitted.mixing_interval_
    assert np.mean((low <= mixing) & (mixing <= high)) >= 0.9
    assert ((low <= fitted.mixing_) & (fitted.mixing_ <= high)).all()
    shares, (low, high) = np.bincount(truth) / len(truth), fitted.class_shares_interval_
    assert ((low <= shares) & (shares <= high)).all()
