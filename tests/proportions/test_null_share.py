import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from weaksup import estimate_null_share


def p_values(null_share, n_tests, seed, effect=3.5):
    rng = np.random.default_rng(seed)
    return norm.sf(rng.normal(effect * (rng.random(n_tests) >= null_share)))


@pytest.mark.parametrize("share", [0, 0.5, 0.9, 1])
def test_the_share_of_nulls_is_found_and_bounded(share):
    results = [estimate_null_share(p_values(share, 2000, seed)) for seed in range(200)]
    assert np.mean([abs(r.kappa - share) for r in results]) < 2 * np.sqrt(0.25 / 2000)
    assert sum(r.upper_bound < share for r in results) <= binom.ppf(0.99, 200, 0.05)
    assert np.mean([r.upper_bound for r in results]) < share + 0.06


def test_weak_effects_do_not_lower_the_bound():
    assert estimate_null_share(p_values(0.6, 20_000, 0, effect=0.7)).upper_bound > 0.6


@pytest.mark.parametrize(
    ("values", "message"),
    [([], "nonempty"), ([0.1, 5.0], "position 1 holds 5.0"), ([None, 0.1], "position 0 holds nan")],
)
def test_what_is_not_p_values_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        estimate_null_share(values)


@pytest.mark.parametrize("decimals", [1, 2, 3])
@pytest.mark.parametrize("rounding", [np.round, np.floor, np.ceil])
def test_rounding_does_not_lower_the_share(rounding, decimals):
    exact = p_values(0.8, 50_000, 0)
    found = estimate_null_share(rounding(exact * 10**decimals) / 10**decimals)
    assert 0.8 - 0.01 < found.kappa < 0.8 + 0.01 + 10.0**-decimals
    assert found.upper_bound > 0.8


@pytest.mark.parametrize("others", [[], [0.0], [1.0]])
def test_p_values_that_are_all_tiny_leave_hardly_any_nulls(others):
    found = estimate_null_share(np.append(p_values(0, 500, 0, effect=8), others))
    assert found.kappa <= found.upper_bound < 0.03


def test_a_frame_of_one_column_is_its_values():
    values = p_values(0.5, 500, 0)
    assert estimate_null_share(pd.DataFrame({"p": values})) == estimate_null_share(values)
