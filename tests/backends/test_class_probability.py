import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import QUICK

from weaksup import estimate_proportion
from weaksup.backends import ClassProbabilityBackend
from weaksup.datasets import make_contaminated
from weaksup.discrete import nu_star
from weaksup.testing import check_backend


def exact_scores(distributions, sizes):
    """Return each sample as exact scores of discrete values, in their exact frequencies."""
    counts = np.round(np.array(distributions) * np.array(sizes)[:, None]).astype(int)
    return [(counts / counts.sum(axis=0)).T.repeat(each, axis=0) for each in counts]


@pytest.mark.parametrize(
    "distributions",
    [
        [[0.2, 0.3, 0.5], [0.5, 0.4, 0.1]],
        [[0.1, 0.3, 0.2, 0.4], [0.5, 0, 0.4, 0.1], [0, 0.6, 0.2, 0.2]],
    ],
    ids=["one component", "two"],
)
def test_eta_max_is_exact_for_exact_scores(distributions):
    # κ*(F | H) is 0.4 in the first case, and κ*(H | F), which the talk's formula gives, is 0.2.
    samples = exact_scores(distributions, [1000, 300, 500][: len(distributions)])
    backend = ClassProbabilityBackend(method="eta_max")
    result = estimate_proportion(*samples, backend=backend, scorer="precomputed")
    assert_allclose(result.nu, nu_star(*distributions), atol=1e-9)


def test_a_quantile_steadies_eta_max():
    samples = make_contaminated([[0.5, 0.5], [0, 1]], 2000, random_state=0)
    plain, steadied = (
        estimate_proportion(
            *samples, backend=ClassProbabilityBackend(method="eta_max", quantile=q), random_state=0
        ).kappa
        for q in (0, 0.5)
    )
    assert plain < 0.35
    assert steadied == pytest.approx(0.5, abs=3 * np.sqrt(0.25 / 2000))


@pytest.mark.parametrize("n_components", [1, 2, 5])
def test_the_error_falls_as_n_grows(n_components):
    nu = np.full(n_components, 0.5 / n_components)
    mixing = [[0.5, *nu], *np.eye(n_components + 1)[1:]]

    def error(n_rows):
        draws = (make_contaminated(mixing, n_rows, random_state=seed) for seed in range(6))
        return np.mean([np.abs(estimate_proportion(*X, **QUICK).nu - nu).sum() for X in draws])

    assert error(5000) < error(200) / 2


class CallsOnly(ClassProbabilityBackend):
    def estimate_mixing(self, samples, known):
        return super(ClassProbabilityBackend, self).estimate_mixing(samples, known)


def test_its_kappa_calls_conform_without_the_joint_fit():
    check_backend(CallsOnly())


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"method": "eta-max"}, "Did you mean 'eta_max'"), ({"quantile": 1}, "below 1, got 1")],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        estimate_proportion([[0], [1]], [[2], [3]], backend=ClassProbabilityBackend(**parameters))


def test_a_quantile_may_be_any_numpy_float():
    assert not ClassProbabilityBackend(method="eta_max", quantile=np.float32(0.1)).refines
