import numpy as np
import pytest
from scipy.optimize import nnls

from weaksup._utils.linalg import condition_number, pseudo_inverse, solve_nonnegative

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "matrix",
    [np.eye(4) + RNG.random((4, 4)), RNG.random((5, 3)), np.ones((3, 3)), np.diag([1, 1e-8])],
    ids=["regular", "tall", "singular", "nearly singular"],
)
def test_the_pseudo_inverse_is_numpys(matrix):
    assert pseudo_inverse(matrix) == pytest.approx(np.linalg.pinv(matrix, rtol=1e-6))


def test_a_large_condition_number_is_within_a_tenth():
    matrix = np.diag(RNG.uniform(0.05, 1, 300)) + RNG.random((300, 300)) / 300
    assert condition_number(matrix) == pytest.approx(np.linalg.cond(matrix), rel=0.1)
    matrix[0] = matrix[1]
    assert condition_number(matrix) > 1e10


def test_a_large_nonnegative_solution_is_scipys():
    design, target = RNG.standard_normal((600, 200)), RNG.standard_normal(600)
    assert solve_nonnegative(design, target) == pytest.approx(nnls(design, target)[0], abs=1e-8)
