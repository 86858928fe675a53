import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import QUICK
from scipy.stats import binom

from weaksup import IdentificationWarning, estimate_proportion
from weaksup.backends import ClassProbabilityBackend
from weaksup.datasets import make_contaminated
from weaksup.reductions import PUClassifier


def two_samples(kappa, n_rows=1000, separation=4.0, seed=0):
    mixing = [[1 - kappa, kappa], [0, 1]]
    return make_contaminated(mixing, n_rows, separation=separation, random_state=seed)


@pytest.mark.parametrize("kappa", [0, 0.3, 0.9])
def test_a_planted_proportion_is_found(kappa):
    result = estimate_proportion(*two_samples(kappa), random_state=0)
    assert result.kappa == pytest.approx(kappa, abs=3 * np.sqrt(0.25 / 1000))
    assert result.interval[0] <= result.kappa <= min(result.interval[1], result.upper_bound)
    assert result.upper_bound < kappa + 0.12


def test_each_of_several_components_gets_its_share():
    nu = [0.3, 0.0, 0.2]
    samples = make_contaminated([[0.5, *nu], *np.eye(4)[1:]], 1500, random_state=0)
    result = estimate_proportion(*samples, random_state=0)
    assert_allclose(result.nu, nu, atol=3 * np.sqrt(0.25 / 1500))
    assert result.kappa == pytest.approx(result.nu.sum())
    assert ((result.nu_interval.low <= nu) & (nu <= result.nu_interval.high)).all()
    assert result.interval[0] < 0.5 < result.upper_bound < 0.65


def test_overlapping_components_are_not_counted_twice():
    rng = np.random.default_rng(0)
    uniforms = [rng.choice(values, 2000) for values in ([0, 1, 2], [0, 1], [1, 2])]
    result = estimate_proportion(*uniforms, random_state=0)
    assert result.kappa == pytest.approx(2 / 3, abs=4 * np.sqrt(2 / 2000))


@pytest.mark.parametrize("seed", range(5))
def test_one_distribution_twice_never_gives_a_confident_middle_value(seed):
    with pytest.warns(IdentificationWarning, match="do not tell the samples apart"):
        result = estimate_proportion(*two_samples(1.0, 300, seed=seed), random_state=0)
    assert (result.kappa, result.distinguishable) == (1, False)
    assert result.interval[0] < 0.05


def test_the_interval_and_the_bound_cover_the_truth():
    results = [estimate_proportion(*two_samples(0.4, 400, 3, seed), **QUICK) for seed in range(60)]
    most_misses = binom.ppf(0.995, 60, 0.05)
    assert sum(not r.interval[0] <= 0.4 <= r.interval[1] for r in results) <= most_misses
    assert sum(r.upper_bound < 0.4 for r in results) <= most_misses
    assert np.mean([np.ptp(r.interval) for r in results]) < 0.25


def test_the_bound_holds_without_irreducibility():
    # The residue is itself half the component, so κ* is 0.65, though 0.3 was mixed in.
    assert estimate_proportion(*two_samples(0.3 + 0.7 / 2), **QUICK).upper_bound >= 0.65


def test_intervals_shrink_with_more_rows_and_less_confidence():
    def width(n_rows, level):
        samples = two_samples(0.4, n_rows)
        return np.ptp(estimate_proportion(*samples, confidence_level=level, **QUICK).interval)

    assert width(8000, 0.95) < width(500, 0.95) / 2
    assert width(500, 0.6) < width(500, 0.95) / 1.5


def test_weights_give_the_estimate_of_repeated_rows():
    mixture, component = (1 / (1 + np.exp(X[:, :2] - X[:, 1::-1])) for X in two_samples(0.3, 300))
    mixture, component = mixture[:, ::-1], component[:, ::-1]
    counts = np.random.default_rng(0).integers(0, 4, 600)
    weighted = estimate_proportion(
        mixture, component, scorer="precomputed", random_state=0, sample_weight=counts
    )
    repeated = estimate_proportion(
        mixture.repeat(counts[:300], axis=0),
        component.repeat(counts[300:], axis=0),
        scorer="precomputed",
        random_state=0,
    )
    assert weighted.kappa == pytest.approx(repeated.kappa, abs=0.01)
    assert np.ptp(weighted.interval) > np.ptp(repeated.interval)


def test_a_result_survives_pickling():
    result = estimate_proportion(*two_samples(0.3, 200), **QUICK)
    assert pickle.loads(pickle.dumps(result)).interval == result.interval


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"backend": "class_probabilty"}, ValueError, "Did you mean 'class_probability'"),
        ({"backend": 3}, TypeError, "registered name or an instance"),
        ({"scorer": "forest"}, TypeError, "scorer must be None, 'precomputed', or"),
        ({"confidence_level": 95}, ValueError, "confidence_level must be a number between 0 and 1"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        estimate_proportion(*two_samples(0.3, 50), **options)


def test_a_missing_or_empty_component_is_refused():
    with pytest.raises(TypeError, match="at least one component"):
        estimate_proportion(np.zeros((5, 2)))
    with pytest.raises(ValueError, match="'component 1' has no rows"):
        estimate_proportion(np.zeros((5, 2)), np.zeros((0, 2)))


def test_copies_and_rescaled_weights_do_not_change_the_evidence():
    samples = two_samples(0.3, 300)
    once = estimate_proportion(*samples, **QUICK)
    copied = estimate_proportion(*(X.repeat(5, axis=0) for X in samples), **QUICK)
    rescaled = estimate_proportion(*samples, sample_weight=np.full(600, 1 / 600), **QUICK)
    assert_allclose(copied.interval, once.interval, atol=0.01)
    assert_allclose(rescaled.interval, once.interval, atol=1e-3)


@pytest.mark.parametrize("backend", ["vc", ClassProbabilityBackend(method="eta_max")], ids=str)
def test_an_interval_does_not_follow_a_biased_backend(backend):
    samples = two_samples(0.3, 400)
    found = estimate_proportion(*samples, backend=backend, **QUICK)
    usual = estimate_proportion(*samples, **QUICK).interval
    assert_allclose(found.interval, [min(usual[0], found.kappa), max(usual[1], found.kappa)])


def test_nor_does_that_of_a_classifier():
    X, y = np.vstack(two_samples(0.3, 400)), np.repeat([0, 1], 400)
    with pytest.warns(IdentificationWarning, match="too many labels are taken for wrong"):
        found = PUClassifier(backend="vc", **QUICK).fit(X, y)
    assert found.unlabeled_shares_interval_.low[1] < 0.3 < found.unlabeled_shares_[1] - 0.08
