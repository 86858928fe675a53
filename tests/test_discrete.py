import numpy as np
import pytest
from numpy.testing import assert_allclose

from weaksup.discrete import is_jointly_irreducible, kappa_star, nu_star, residue


def test_three_uniforms_of_the_paper():
    mixture, components = np.full(3, 1 / 3), np.array([[0.5, 0.5, 0], [0, 0.5, 0.5]])
    assert kappa_star(mixture, *components) == pytest.approx(2 / 3)
    nu = nu_star(mixture, *components)
    assert_allclose(residue(mixture, *components) / 3 + nu @ components, mixture, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_kappa_is_the_least_ratio_for_the_best_blend_of_components(seed):
    mixture, first, second = np.random.default_rng(seed).dirichlet(np.ones(5), size=3)
    mu = np.linspace(0, 1, 20_001)[:, None]
    equation_7 = (mixture / (mu * first + (1 - mu) * second)).min(axis=1).max()
    assert kappa_star(mixture, first, second) == pytest.approx(equation_7, abs=1e-3)
    assert kappa_star(mixture, first) == pytest.approx((mixture / first).min())


@pytest.mark.parametrize("seed", range(20))
def test_residue_holds_none_of_the_components(seed):
    mixture, *components = np.random.default_rng(seed).dirichlet(np.ones(6), size=4)
    assert kappa_star(residue(mixture, *components), *components) == pytest.approx(0, abs=1e-7)


def test_a_rare_value_that_the_mixture_lacks_rules_a_component_out():
    assert_allclose(nu_star([0.5, 0.5, 0], [1 - 1e-10, 0, 1e-10], [0, 1, 0]), [0, 0.5])


def test_a_mixture_of_the_components_has_no_residue():
    assert kappa_star([0.3, 0.7], [1, 0], [0, 1]) == pytest.approx(1)
    with pytest.raises(ValueError, match="no residue"):
        residue([0.3, 0.7], [1, 0], [0, 1])


def test_joint_irreducibility_is_stronger_than_pairwise():
    pairs = [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]
    assert is_jointly_irreducible(*pairs[:2])
    assert is_jointly_irreducible(*pairs[1:])
    assert not is_jointly_irreducible(*pairs)
    assert is_jointly_irreducible([0.1, 0, 0, 0.9], [0, 0.1, 0, 0.9], [0, 0, 0.1, 0.9])


@pytest.mark.parametrize("seed", range(30))
def test_joint_irreducibility_agrees_with_lemma_1(seed):
    rng = np.random.default_rng(seed)
    classes = rng.uniform(0.1, 1, (3, 8)) * (rng.random((3, 8)) < 0.4)
    classes[:, 0] = 1
    classes /= classes.sum(axis=1, keepdims=True)
    others = [np.delete(classes, index, axis=0) for index in range(3)]
    irreducible = all(
        kappa_star(rest.mean(axis=0), one) == 0 for one, rest in zip(classes, others, strict=True)
    )
    assert is_jointly_irreducible(*classes) == irreducible


@pytest.mark.parametrize(
    ("distributions", "message"),
    [
        ([[0.5, 0.5]], "at least two"),
        ([[0.5, 0.5], [1, 0, 0]], "one length"),
        ([[0.5, 0.5], [2, 3]], "Distribution 1 must be nonnegative and sum to 1"),
        ([[np.nan, 0.5], [1, 0]], "Distribution 0"),
    ],
)
def test_bad_distributions_are_refused(distributions, message):
    with pytest.raises(ValueError, match=message):
        kappa_star(*distributions)
