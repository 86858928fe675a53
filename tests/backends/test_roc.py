"""The ROC backend, on planted truths with exact scores."""

import numpy as np
import pytest
from mixtures import with_components
from planted import BINARY, QUICK, cyclic, planted_model
from scipy.special import ndtr, softmax
from scipy.stats import beta

from weaksup import decontaminate, estimate_proportion
from weaksup.backends.roc import ROCBackend
from weaksup.backends.roc_slopes import (
    ROC,
    binomial_tail_slope,
    binormal_slope,
    sanderson_scott_slope,
)
from weaksup.datasets import make_contaminated
from weaksup.discrete import kappa_star

METHODS = ["binormal", "sanderson_scott", "binomial_tail"]
every_method = pytest.mark.parametrize("method", METHODS)


def exact_scores(mixing, n_rows, seed, separation=5.0):
    """Draw Gaussian samples, and return P(sample | row) for the rows of each."""
    mixing = np.asarray(mixing, dtype=float)
    samples = make_contaminated(mixing, n_rows, separation=separation, random_state=seed)
    scores = []
    for X in samples:
        densities = softmax(X[:, : mixing.shape[1]] * separation / np.sqrt(2), axis=1)
        joint = densities @ mixing.T * n_rows
        scores.append(joint / joint.sum(axis=1, keepdims=True))
    return scores


def discrete_scores(distributions, n_rows, seed):
    """Draw from discrete distributions, whose exact scores are nearly all ties."""
    rng, distributions = np.random.default_rng(seed), np.asarray(distributions)
    table = (distributions / distributions.sum(axis=0)).T
    return [table[rng.choice(len(table), n_rows, p=each)] for each in distributions]


def estimate(scores, method, sample_weight=None, **parameters):
    return estimate_proportion(
        *scores,
        backend=ROCBackend(method=method, **parameters),
        scorer="precomputed",
        sample_weight=sample_weight,
        random_state=0,
    )


def curve(mixture, component, size):
    return ROC(mixture=mixture, component=component, mixture_size=size, component_size=size)


@pytest.mark.parametrize("kappa", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("impurity", [0.0, 0.3])
def test_binormal_slope_extrapolates_an_exact_curve_to_its_end(kappa, impurity):
    cuts = np.concatenate([[-np.inf], np.linspace(-5, 8, 2000), [np.inf]])
    residue = ndtr((cuts - 2.2) / 1.1)
    component = (1 - impurity) * ndtr(cuts) + impurity * residue
    roc = curve(kappa * component + (1 - kappa) * residue, component, 1e7)
    assert binormal_slope(roc) == pytest.approx(kappa, abs=0.002)


@pytest.mark.parametrize(("gamma", "delta", "mu"), [(0.3, 0.05, 1.0), (0.1, 0.2, 0.5)])
def test_sanderson_and_scotts_own_curve_gives_their_kappa(gamma, delta, mu):
    x = np.geomspace(1, 1e-9, 20_000)
    p = (1 - gamma) * (1 + delta * (x**-mu - 1)) ** (-1 / mu) + gamma * x
    slope = sanderson_scott_slope(curve(1 - p, 1 - x, 1000))
    assert slope == pytest.approx((1 - gamma) * delta + gamma, abs=0.002)


def test_tail_slope_is_the_ratio_of_clopper_and_pearsons_bounds():
    # The corner holds 280 of F's 1,000 rows and 700 of H's, and its rank of 0.49 is on the grid.
    roc = curve(np.array([0, 0.28, 1]), np.array([0, 0.7, 1]), 1000)
    bound = beta.ppf(0.99, 281, 720) / beta.ppf(0.01, 700, 301)
    assert binomial_tail_slope(roc, 0.01, conservative=True) == pytest.approx(bound)
    assert binomial_tail_slope(roc, 0.01, conservative=False) == pytest.approx(0.4)


def test_conservative_estimates_stay_above_kappa():
    draws = [exact_scores(with_components([0.3]), 1000, seed) for seed in range(20)]
    bounds = [estimate(each, "binomial_tail", conservative=True).kappa for each in draws]
    assert 0.3 < min(bounds) <= max(bounds) < 0.45


@every_method
@pytest.mark.parametrize("n_components", [1, 2, 5])
def test_error_falls_as_rows_grow(method, n_components):
    nu = np.arange(1, n_components + 1) / (n_components * (n_components + 1))
    errors = [
        np.mean(
            [
                np.abs(estimate(exact_scores(with_components(nu), n, seed), method).nu - nu).sum()
                for seed in range(3)
            ]
        )
        for n in (100, 1000, 10_000)
    ]
    assert errors[0] > errors[1] > errors[2]
    # Twice the sum of the standard errors with which labelled rows would give ν.
    assert errors[2] < 2 * np.sqrt(nu * (1 - nu) / 10_000).sum()


@every_method
def test_overlapping_components_are_estimated_jointly(method):
    # Alone, each of the paper's uniforms makes up 2/3 of the mixture. Together they still do.
    scores = discrete_scores([[1 / 3, 1 / 3, 1 / 3], [0.5, 0.5, 0], [0, 0.5, 0.5]], 10_000, 0)
    assert estimate(scores, method).kappa == pytest.approx(2 / 3, abs=0.04)


@every_method
def test_a_short_last_stretch_of_the_roc_is_not_missed(method):
    # The rest of the curve points to 0.55. On 100 and 2,000 rows, the bound's margin is 0.03.
    distributions = [[0.002, 0.498, 0.5], [0.04, 0.9, 0.06]]
    kappa = estimate(discrete_scores(distributions, 50_000, 0), method).kappa
    assert kappa == pytest.approx(kappa_star(*distributions), abs=0.05)


@every_method
def test_an_absent_component_gets_no_share(method):
    result = estimate(exact_scores(with_components([0.4, 0.0]), 2000, 0), method)
    assert result.nu == pytest.approx([0.4, 0.0], abs=3 * 0.5 / np.sqrt(2000))


@every_method
@pytest.mark.parametrize("n_components", [1, 3])
@pytest.mark.filterwarnings("ignore::weaksup.EqualSamplesWarning")
def test_identical_samples_give_kappa_near_one(method, n_components):
    rng = np.random.default_rng(0)
    scores = rng.dirichlet(np.full(n_components + 1, 20), (n_components + 1, 5000))
    assert estimate(scores, method).kappa > 0.9


@every_method
@pytest.mark.parametrize("n_components", [1, 3])
def test_disjoint_samples_give_kappa_near_zero(method, n_components):
    scores = discrete_scores(np.eye(n_components + 1), 1000, 0)
    assert estimate(scores, method).kappa < 3 / 1000


@every_method
@pytest.mark.filterwarnings("ignore::weaksup.EqualSamplesWarning")
def test_tied_scores_do_not_leak_the_row_order(method):
    # The rows come sorted by sample, so ranking ties by position would separate them perfectly.
    assert estimate(np.full((2, 1000, 2), 0.5), method).kappa > 0.9


@every_method
def test_weights_change_the_mixture(method):
    scores = discrete_scores([[0.5, 0.5], [1, 0]], 4000, 0)
    of_residue = np.vstack(scores)[:, 0] == 1
    result = estimate(scores, method, sample_weight=np.where(of_residue, 3.0, 1.0))
    assert result.kappa == pytest.approx(0.25, abs=3 * 0.5 / np.sqrt(4000))


@every_method
@pytest.mark.parametrize("n_rows", [[2, 2], [5000, 3], [3, 5000]])
@pytest.mark.filterwarnings("ignore::weaksup.EqualSamplesWarning")
def test_tiny_samples_still_give_a_proportion(method, n_rows):
    scores = exact_scores(with_components([0.5]), np.array(n_rows), 0)
    assert 0 <= estimate(scores, method).kappa <= 1


def test_random_overlapping_components_match_the_exact_programme():
    errors = []
    for seed in range(10):
        distributions = np.random.default_rng(seed).dirichlet(np.ones(6), 4)
        kappa = estimate(discrete_scores(distributions, 10_000, seed), "binomial_tail").kappa
        errors.append(abs(kappa - kappa_star(*distributions)))
    # The standard error of a ratio of 0.3 on a set that holds a twentieth of a component.
    assert np.mean(errors) < np.sqrt(0.3 * 1.3 / 500)


@every_method
@pytest.mark.parametrize(
    "mixing",
    [BINARY, cyclic(3, 0.4), cyclic(10, 0.2)],
    ids=["two classes", "heavy cyclic", "ten classes"],
)
def test_a_planted_mixing_is_recovered(method, mixing):
    n_rows = 1000
    model = planted_model(mixing, n_rows, separation=6)
    result = decontaminate(model, backend=ROCBackend(method=method), **QUICK)
    assert result.mixing == pytest.approx(mixing, abs=4 * 0.5 / np.sqrt(n_rows))
