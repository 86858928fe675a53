from itertools import product

import numpy as np
import pandas as pd
import pytest
from mixtures import Unfittable, draw_mixture, samples_of
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK, planted_model
from scipy import sparse
from scipy.stats import binom, binomtest
from sklearn.tree import DecisionTreeClassifier

from weaksup import decontaminate, estimate_proportion
from weaksup.backends.vc import VCBackend, tight_nu
from weaksup.backends.vc_bounds import Draws, tight_upper
from weaksup.backends.vc_sets import Family, dyadic_cells
from weaksup.datasets import make_contaminated
from weaksup.discrete import kappa_star
from weaksup.exceptions import IdentificationWarning
from weaksup.intervals._level_sets import binomial_upper
from weaksup.scoring import DefaultScorer

KAPPA = 0.3
COMBINATIONS = list(product(["scores", "cells"], ["tight", "paper"]))
DISCRETE = np.array([[0.1, 0.15, 0.15, 0.6], [0.7, 0.2, 0.05, 0.05], [0.05, 0.25, 0.7, 0.0]])
BINARY = [[0.8, 0.2], [0.3, 0.7]]
CYCLIC = [[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]]


def planted(n_rows, n_components=1, seed=0, **options):
    return draw_mixture([KAPPA / n_components] * n_components, n_rows, seed, **options)


def discrete(distributions, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.choice(len(each), (n_rows, 1), p=each) for each in distributions]


def kappa_of(samples, **options):
    return VCBackend(**options).estimate_nu(samples).sum()


def equation_10(classes, half, delta, mus):
    """Evaluate the printed formula for each μ, given each class's V_k and its sets' indicators."""
    n, least = half.sizes, np.full(len(mus), np.inf)
    for k, (vc_dimension, indicators) in enumerate(classes, start=1):
        part = 6 / np.pi**2 * delta / k**2
        epsilon = 3 * np.sqrt((vc_dimension * np.log(n + 1) - np.log(part / 2)) / n)
        frequency = half.mean(indicators.astype(float))
        below = np.maximum(mus @ frequency[1:] - (mus @ epsilon[1:])[:, None], 0)
        with np.errstate(divide="ignore"):
            least = np.minimum(least, ((frequency[0] + epsilon[0]) / below).min(axis=1))
    return least


@pytest.mark.parametrize("seed", range(4))
def test_linear_programme_is_equation_10_over_all_unions_of_cells(seed):
    rng = np.random.default_rng(seed)
    distributions = 0.7 * np.eye(3, 8) + 0.3 * rng.dirichlet(np.ones(8), size=3)
    samples = samples_of(discrete(distributions, 30_000, seed))
    first, second = samples.split()
    classes = []
    for _, cell in dyadic_cells(first, second):
        unions = np.array(list(product([False, True], repeat=cell.max() + 1)))
        classes.append((cell.max() + 1, unions.T[cell]))
    assert [vc_dimension for vc_dimension, _ in classes] == [2, 4, 8]

    nu = VCBackend(sets="cells", constants="paper").estimate_nu(samples)
    share = np.append(np.linspace(0, 1, 2001), nu[0] / nu.sum())
    ratios = equation_10(classes, second, 1 / 30_000, np.column_stack([share, 1 - share]))
    assert nu.sum() < 1
    assert nu.sum() == pytest.approx(ratios.max(), abs=1e-6)
    assert nu.sum() == pytest.approx(ratios[-1], abs=1e-6)


def test_linear_programme_is_equation_10_over_all_level_sets():
    parts = [np.round(1 / (1 + np.exp(x[:, 0] - x[:, 1])), 2) for x in planted(8000)]
    samples = samples_of([np.column_stack([1 - p, p]) for p in parts], scorer="precomputed")
    _, second = samples.split()
    level_sets = second.scores[:, [1]] >= np.unique(second.scores[:, 1])
    (expected,) = equation_10([(1, level_sets)], second, 0.01, np.ones((1, 1)))
    assert expected < 1
    assert kappa_of(samples, constants="paper", delta=0.01) == pytest.approx(expected)


def test_tight_constants_share_delta_among_families_and_sets():
    draws = [Draws.from_rows(np.ones(1000), np.arange(1000))] * 2
    families = [Family(np.ones((2, 1))), Family(np.array([[0.3, 0.9, 1.0], [0.8, 0.9, 1.0]]))]
    two_sided = 1 - 2 * (6 / np.pi**2 * 0.001 / 2**2 / 3)
    upper = binomtest(300, 1000).proportion_ci(two_sided).high
    lower = binomtest(800, 1000).proportion_ci(two_sided).low
    assert_allclose(tight_nu(families, draws, np.full(2, 0.001)), [upper / lower], rtol=1e-5)


def test_bound_holds_when_the_set_lies_in_the_heavy_rows_alone():
    weight, delta = np.append(np.ones(10), np.full(10_000, 0.001)), 1e-5
    draws = Draws.from_rows(weight, np.arange(len(weight)))
    hits, rate = np.arange(11), np.linspace(0.01, 0.99, 99)[:, None]

    def worst_failure(upper):
        return (binom.pmf(hits, 10, rate) * (upper < rate / 2)).sum(axis=1).max()

    assert worst_failure(tight_upper(hits / 20, draws, delta)) <= delta
    assert worst_failure(binomial_upper(hits / 20, draws.size, delta)) > delta


def test_bound_holds_for_unlike_rows_of_equal_weight():
    draws, delta = Draws.from_rows(np.ones(20), np.arange(20)), 0.1
    # The worst case: all rows but one are surely in the set, and that one is missed.
    (upper,) = tight_upper(np.array([19 / 20]), draws, delta)
    assert 20 * (1 - upper) <= delta


@pytest.mark.parametrize("seed", range(10))
def test_kappa_is_never_below_the_truth_and_tight_constants_come_within_a_tenth(seed):
    samples = samples_of(planted(10_000, seed=seed), seed=seed)
    for sets in ("scores", "cells"):
        tight, paper = (kappa_of(samples, sets=sets, constants=c) for c in ("tight", "paper"))
        assert KAPPA <= tight < KAPPA + 0.1 < paper < 1


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("sets", ["scores", "cells"])
def test_sets_that_overfit_do_not_break_the_guarantee(sets):
    for seed in range(5):
        parts = make_contaminated([[0, 1], [0, 1]], 1000, n_features=20, random_state=seed)
        samples = samples_of(parts, DecisionTreeClassifier(), seed)
        assert kappa_of(samples, sets=sets) == pytest.approx(1)


def test_cells_do_not_depend_on_the_counted_half():
    first, second = samples_of(planted(1000)).split()
    _, other = samples_of(planted(500, seed=1, separation=20)).split()
    for (cell, _), (same, _) in zip(
        dyadic_cells(first, second), dyadic_cells(first, other), strict=True
    ):
        assert_array_equal(cell, same)


@pytest.mark.parametrize("sets", ["scores", "cells"])
def test_a_group_of_near_copies_counts_as_one_draw(sets):
    rng = np.random.default_rng(0)
    parts = [rng.normal(np.repeat(part, 20, axis=0), 0.01) for part in planted(400)]
    grouped = kappa_of(samples_of(parts, groups=np.arange(16_000) // 20), sets=sets)
    apart = DefaultScorer(copies=False, estimators=["kernel"], n_landmarks=20)
    assert grouped > kappa_of(samples_of(parts, apart), sets=sets) + 0.1
    assert kappa_of(samples_of(parts), sets=sets) == pytest.approx(grouped, abs=0.05)
    assert grouped == pytest.approx(kappa_of(samples_of(planted(400)), sets=sets), abs=0.15)


def test_heavier_rows_are_not_more_draws():
    parts = planted(1000)
    heavy = samples_of(parts, sample_weight=np.full(2000, 50.0))
    assert kappa_of(heavy) == pytest.approx(kappa_of(samples_of(parts)))


def test_bound_holds_for_a_blend_that_shares_rows_with_the_components():
    blends = np.array([[4, 1, 1], [0, 6, 0], [0, 0, 6]]) / 6
    truth = kappa_star(*blends @ CYCLIC)
    for seed in range(5):
        parts = make_contaminated(CYCLIC, [6000, 2000, 4000], random_state=seed)
        assert truth <= kappa_of(samples_of(parts, seed=seed).blend(blends)) < 1


@pytest.mark.parametrize("n_components", [1, 2, 5])
def test_error_falls_as_the_samples_grow(n_components):
    errors = [kappa_of(samples_of(planted(n, n_components))) - KAPPA for n in (400, 2500, 16_000)]
    assert errors[0] > errors[1] > errors[2] > 0
    assert errors[2] < errors[0] / 3  # the margins fall as √(log n / n), here five times


def test_cells_approach_the_exact_answer_for_discrete_data():
    errors = [
        kappa_of(samples_of(discrete(DISCRETE, n)), sets="cells") - kappa_star(*DISCRETE)
        for n in (1000, 100_000)
    ]
    assert 0 < errors[1] < 0.02 < errors[0]


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: pd.DataFrame({"word": np.array(list("abcd"))[x.ravel()], "gap": None}),
        lambda x: np.where(x == 3, np.nan, x),
        lambda x: sparse.csr_array(np.eye(4, 300)[x.ravel()]),
    ],
    ids=["categories", "gaps", "sparse"],
)
def test_cells_take_any_table_and_fit_no_scorer(convert):
    parts = map(convert, discrete(DISCRETE, 10_000))
    backend = VCBackend(sets="cells")
    result = estimate_proportion(*parts, backend=backend, scorer=Unfittable(), random_state=0)
    assert 0 < result.kappa - kappa_star(*DISCRETE) < 0.1


def test_a_greater_delta_gives_a_lower_bound():
    samples = samples_of(planted(2000))
    assert kappa_of(samples, delta=0.05) < kappa_of(samples, delta=1 / 2000)
    assert kappa_of(samples) == pytest.approx(kappa_of(samples, delta=1 / 2000))


@pytest.mark.parametrize(
    ("n_rows", "sets", "constants"),
    [
        (1000, "scores", "paper"),
        (5000, "cells", "paper"),
        (8, "cells", "tight"),
        (1, "scores", "tight"),
    ],
)
def test_a_vacuous_bound_warns_and_names_another_backend(n_rows, sets, constants):
    samples = samples_of(planted(n_rows, 2))
    with pytest.warns(IdentificationWarning, match="vacuous.*class_probability") as caught:
        assert kappa_of(samples, sets=sets, constants=constants) == pytest.approx(1)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("sets", "constants"), COMBINATIONS)
def test_large_samples_of_one_distribution_give_one_without_a_warning(sets, constants):
    samples = samples_of(discrete(DISCRETE[[0, 0]], 10_000))
    assert kappa_of(samples, sets=sets, constants=constants) == 1


@pytest.mark.parametrize("mixing", [BINARY, CYCLIC], ids=["binary", "cyclic"])
def test_decontamination_recovers_a_planted_mixing(mixing):
    model = planted_model(mixing, 10_000)
    result = decontaminate(model, backend=VCBackend(), **QUICK)
    assert_allclose(result.mixing, mixing, atol=0.1)


@pytest.mark.parametrize("mixing", [BINARY, CYCLIC], ids=["binary", "cyclic"])
def test_decontamination_refuses_a_vacuous_bound(mixing):
    model = planted_model(mixing, 1000)
    with pytest.raises(ValueError, match=r"vacuous.*class_probability"):
        decontaminate(model, backend=VCBackend(constants="paper"), **QUICK)


def test_nu_converges_where_it_is_unique():
    nu, components = np.array([0.3, 0.2]), np.array([[0.6, 0, 0.4, 0], [0, 0.6, 0.4, 0]])
    distributions = [nu @ components + 0.5 * np.array([0, 0, 0.2, 0.8]), *components]
    errors = [
        np.abs(
            VCBackend(sets="cells").estimate_nu(samples_of(discrete(distributions, n))) - nu
        ).max()
        for n in (500, 5000, 50_000)
    ]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < errors[0] / 5  # half of the gain that 1/√n would give
