import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import BINARY, QUICK, cyclic, nan, noisy_gaussians, planted_model, true_posterior
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from weaksup import ContaminationModel, IdentificationWarning, decontaminate
from weaksup.mixing import flip_rates_from_mixing, mixing_from_nu

THREE = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.2, 0.1, 0.7]])


@pytest.mark.parametrize("truth", [BINARY, THREE, cyclic(4, 0.3)], ids=["two", "three", "cyclic"])
def test_a_planted_mixing_is_found(truth):
    result = decontaminate(planted_model(truth, 1500), random_state=0)
    assert_allclose(result.mixing, truth, atol=4 * np.sqrt(0.25 / 1500))
    assert result.diagnostics.identified
    assert_allclose(result.flip_rates, flip_rates_from_mixing(result.mixing, np.ones(len(truth))))
    assert_allclose(mixing_from_nu(result.nu), result.mixing, atol=1e-9)
    assert_allclose(result.kappa, result.nu.sum(axis=1))


def test_diagnostics_tell_recoverable_noise_from_cyclic():
    background = 0.7 * np.eye(3) + 0.1
    assert decontaminate(planted_model(background), **QUICK).diagnostics.recoverable
    assert not decontaminate(planted_model(cyclic(3, 0.3)), **QUICK).diagnostics.recoverable


def test_known_entries_of_the_mixing_are_kept_exactly():
    known = np.array([[0.8, nan, nan], [nan, nan, 0.1], [nan, nan, nan]])
    mixing = decontaminate(planted_model(THREE, 2000, mixing=known), **QUICK).mixing
    assert (mixing[0, 0], mixing[1, 2]) == (0.8, 0.1)
    assert_allclose(mixing.sum(axis=1), 1)
    assert_allclose(mixing, THREE, atol=4 * np.sqrt(0.25 / 2000))


def test_known_flip_rates_are_kept_exactly():
    X, y, y_true = noisy_gaussians(THREE, 6000, shares=[0.5, 0.3, 0.2])
    known = np.where([[1, 1, 1], [0, 0, 1], [0, 0, 0]], THREE, nan)
    result = decontaminate(ContaminationModel(X=X, sample=y, flip_rates=known), **QUICK)
    assert_array_equal(result.flip_rates[~np.isnan(known)], known[~np.isnan(known)])
    assert_allclose(result.flip_rates, THREE, atol=4 * np.sqrt(0.25 / 1200))
    assert_allclose(result.class_shares, np.bincount(y_true) / 6000, atol=4 * np.sqrt(0.25 / 6000))


def test_a_given_mixing_may_be_heavier_than_its_diagonal():
    truth = np.array([[0.3, 0.7], [0.9, 0.1]])
    model = planted_model(truth, mixing=truth)
    result = decontaminate(model, **QUICK)
    assert_array_equal(result.mixing, truth)
    assert np.mean(result.posterior.argmax(axis=1) == model.X[:, :2].argmax(axis=1)) > 0.95


def test_more_samples_than_classes():
    truth = np.array([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]])
    result = decontaminate(planted_model(truth, 2000, mixing=np.full((3, 2), nan)), **QUICK)
    assert_allclose(result.mixing, truth, atol=4 * np.sqrt(0.25 / 2000))
    assert result.nu is None


def test_the_posterior_is_bayes_rule_on_features_and_label():
    X, y, _ = noisy_gaussians(BINARY, 10_000, shares=[0.6, 0.4], separation=2.5)
    proba = true_posterior(X, [0.6, 0.4], separation=2.5)
    model = ContaminationModel(X=proba @ BINARY, sample=y)
    exact = proba * BINARY.T[y]
    exact /= exact.sum(axis=1, keepdims=True)
    result = decontaminate(model, scorer="precomputed", random_state=0)
    assert np.abs(result.posterior - exact).mean() < 0.015


def test_one_distribution_twice_is_reported_as_such():
    with pytest.warns(IdentificationWarning, match="do not tell the .* apart"):
        result = decontaminate(planted_model([[0.5, 0.5], [0.5, 0.5]], 500), random_state=0)
    assert not result.diagnostics.identified
    assert_allclose(result.posterior.sum(axis=1), 1)


def test_the_rows_are_scored_once():
    fitted = []

    class Counting(LinearDiscriminantAnalysis):
        def fit(self, X, y):
            fitted.append(len(X))
            return super().fit(X, y)

    decontaminate(planted_model(THREE, 400), scorer=Counting(), cv=4, random_state=0)
    assert fitted == [900] * 4
