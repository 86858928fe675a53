import numpy as np
import pytest
from numpy.testing import assert_allclose

from weaksup.discrete import nu_star, residue
from weaksup.mixing import (
    complete,
    flip_rates_from_mixing,
    is_recoverable,
    mixing_from_flip_rates,
    mixing_from_nu,
    nu_from_mixing,
)


def irreducible_classes(n_classes, rng):
    """Each class has one value of its own, and all share three more."""
    classes = np.hstack([np.diag(rng.uniform(0.1, 1, n_classes)), rng.random((n_classes, 3))])
    return classes / classes.sum(axis=1, keepdims=True)


def equation_11(samples):
    return np.array(
        [
            np.insert(nu_star(sample, *np.delete(samples, index, axis=0)), index, 0)
            for index, sample in enumerate(samples)
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_proposition_3_recovers_any_recoverable_mixing(seed):
    rng = np.random.default_rng(seed)
    n_classes = rng.integers(2, 7)
    # By Lemma 2(c), every recoverable matrix comes from some ν ≥ 0 with each κ below 1.
    nu = rng.random((n_classes, n_classes)) * (rng.random((n_classes, n_classes)) < 0.7)
    np.fill_diagonal(nu, 0)
    nu *= rng.uniform(0, 0.9, (n_classes, 1)) / np.maximum(nu.sum(axis=1, keepdims=True), 1e-9)
    mixing, classes = mixing_from_nu(nu), irreducible_classes(n_classes, rng)
    samples = mixing @ classes
    assert is_recoverable(mixing)
    assert_allclose(mixing_from_nu(equation_11(samples)), mixing, atol=1e-7)
    assert_allclose(residue(*samples), classes[0], atol=1e-7)
    assert_allclose(nu_from_mixing(mixing)[1], nu, atol=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_lemma_2_conditions_agree(seed):
    mixing = 0.5 * np.eye(3) + 0.5 * np.random.default_rng(seed).dirichlet([3, 3, 3], size=3)
    residues = [residue(*np.roll(mixing, -index, axis=0)) for index in range(3)]
    assert is_recoverable(mixing) == np.allclose(residues, np.eye(3), atol=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_common_background_noise_is_recoverable(seed):
    rng = np.random.default_rng(seed)
    kappa, background = rng.uniform(0, 0.95, (5, 1)), rng.dirichlet(np.ones(5))
    assert is_recoverable(kappa * background + (1 - kappa) * np.eye(5))


def test_novelty_matrix_is_recoverable_when_something_is_novel():
    assert is_recoverable([[1, 0, 0], [0, 1, 0], [0.6, 0.39, 0.01]])
    assert not is_recoverable([[1, 0, 0], [0, 1, 0], [0.6, 0.4, 0]])


def test_binary_noise_has_the_modified_proportions_of_the_talk():
    pi_0, pi_1 = 0.2, 0.35
    mixing = np.array([[1 - pi_0, pi_0], [pi_1, 1 - pi_1]])
    expected = [pi_0 / (1 - pi_1), pi_1 / (1 - pi_0)]
    samples = mixing @ irreducible_classes(2, np.random.default_rng(0))
    assert_allclose(nu_from_mixing(mixing)[0], expected)
    assert_allclose(equation_11(samples).sum(axis=1), expected)
    assert not is_recoverable([[0.4, 0.6], [0.5, 0.5]])


def test_equation_11_takes_cyclic_flips_for_no_noise():
    mixing = 0.8 * np.eye(3) + 0.2 * np.roll(np.eye(3), 1, axis=1)
    samples = mixing @ irreducible_classes(3, np.random.default_rng(0))
    assert not is_recoverable(mixing)
    assert_allclose(mixing_from_nu(equation_11(samples)), np.eye(3), atol=1e-9)


def test_flip_rates_and_mixing_describe_one_table_of_counts():
    counts = np.array([[70, 10], [5, 20], [25, 10]])  # sample by class
    mixing, flip_rates = counts / counts.sum(axis=1)[:, None], (counts / counts.sum(axis=0)).T
    assert_allclose(flip_rates_from_mixing(mixing, counts.sum(axis=1)), flip_rates)
    assert_allclose(mixing_from_flip_rates(flip_rates, counts.sum(axis=0)), mixing)


def test_completion_keeps_known_entries_and_shares_out_the_rest():
    known = np.array([[0.4, np.nan, np.nan], [np.nan, 0, np.nan], [1, 0, 0]])
    weights = np.array([[9.0, 1, 2], [0, 5, 0], [1, 1, 1]])
    assert_allclose(complete(known, weights), [[0.4, 0.2, 0.4], [0.5, 0, 0.5], [1, 0, 0]])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (is_recoverable, [np.ones((2, 3)) / 3], "square"),
        (nu_from_mixing, [[[1, 0], [np.nan, np.nan]]], "fully known"),
        (mixing_from_nu, [[[0, 1], [0, 0]]], "less than 1"),
        (flip_rates_from_mixing, [np.eye(2), [1, 2, 3]], "one value for each row"),
    ],
)
def test_bad_matrices_are_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
