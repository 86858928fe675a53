"""Small and lopsided data give finite answers, wide intervals and a warning that says why."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import cyclic, noisy_gaussians
from problems import SUPERVISED, WEAKEN, answer, make, problem

from weaksup import IdentificationWarning


def assert_sound(fitted, X):
    tables = [fitted.predict_proba(X), fitted.predict_proba(1e6 * X), fitted.posterior_]
    for table in [*tables, fitted.mixing_]:
        assert ((table >= 0) & (table <= 1)).all()
        assert_allclose(table.sum(axis=1), 1)
    low, high = fitted.mixing_interval_
    assert ((low >= 0) & (low <= fitted.mixing_) & (fitted.mixing_ <= high) & (high <= 1)).all()
    assert ((fitted.risks_ >= 0) & (fitted.risks_ <= 1)).all()


@pytest.mark.parametrize("seed", range(20))
def test_ten_positives_among_five_hundred_rows_fit(seed):
    X, _, truth = noisy_gaussians(np.eye(2), 500, shares=[0.8, 0.2], seed=seed)
    y = np.isin(np.arange(500), np.flatnonzero(truth)[:10])
    with pytest.warns(IdentificationWarning, match="Under 15 rows are labelled True"):
        fitted = make("pu", **{"scorer": None} if seed < 3 else {}).fit(X, y)
    assert_sound(fitted, X)
    low, high = fitted.unlabeled_shares_interval_
    # Ten rows could easily miss a quarter of their class, or overstate a quarter.
    assert high[1] - low[1] > 0.5 * fitted.unlabeled_shares_[1]


@pytest.mark.parametrize("sizes", [(30, 14, 2, 1), (3000, 3)])
@pytest.mark.parametrize("name", ["class_skew", "label_noise", "partial_labels", "reject_option"])
def test_a_class_of_a_row_or_two_is_named(name, sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(4 * np.eye(4)[truth])
    y = np.array(["big", "middle", "pair", "single"][-len(sizes) :], dtype=object)[truth]
    if name in ("class_skew", "reject_option"):
        y[: sizes[0] // 2] = None
    with pytest.warns(IdentificationWarning, match="'single'"):
        fitted = make(name, scorer=None).fit(X, y)
    assert_sound(fitted, X)
    if name == "label_noise":
        low, high = fitted.mixing_interval_
        assert (high - low)[-1].max() > 0.4


@pytest.mark.usefixtures("few_trees")
@pytest.mark.parametrize("n_rows", [12, 47])
@pytest.mark.parametrize("name", SUPERVISED)
def test_a_few_rows_give_finite_answers(name, n_rows):
    X, y, truth = problem(name, n_rows, seed=1)
    if name == "co_training":
        y = np.where(np.arange(n_rows) < 6, truth, -1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IdentificationWarning)
        fitted = make(name, scorer=None).fit(X, y)
    assert np.isfinite(answer(fitted, X)).all()
    if name != "novelty":
        assert_sound(fitted, X)


@pytest.mark.parametrize("name", ["crowd", "demix", "label_noise", "partial_labels"])
def test_constant_features_are_reported(name):
    _, _, truth = noisy_gaussians(cyclic(3, 0), 300)
    X, y = np.ones((300, 2)), WEAKEN[name](truth, np.random.default_rng(0))
    with pytest.warns(IdentificationWarning, match="do not tell the .* apart"):
        assert_sound(make(name, scorer=None).fit(X, y), X)
