from itertools import product

import numpy as np
import pytest
from planted import noisy_gaussians, true_posterior

from weaksup.calibration import corrected_risks
from weaksup.classify._criteria import check_criterion, match_predicted_shares, minimise_worst_risk

SHARES = np.array([0.6, 0.3, 0.1])
X, _, Y = noisy_gaussians(np.eye(3), 6000, shares=SHARES, separation=2)
PROBA = true_posterior(X, SHARES, separation=2)
SIZES = np.bincount(Y)
WEIGHTS = np.eye(3)[Y] / np.bincount(Y)


def risks(gains):
    return corrected_risks((PROBA * gains).argmax(axis=1), WEIGHTS)


GRID = np.array(
    [risks(np.exp([0, a, b])) for a, b in product(np.arange(0.3, 1.2, 0.03), np.arange(1, 5, 0.04))]
)


def test_no_rule_on_a_fine_grid_has_a_smaller_worst_risk():
    found = risks(minimise_worst_risk(PROBA, WEIGHTS, np.ones(3), np.full(3, np.nan), SIZES))
    assert found.max() <= GRID.max(axis=1).min() + 0.002


def test_a_level_is_met_at_the_least_cost_to_the_other_classes():
    found = risks(
        minimise_worst_risk(PROBA, WEIGHTS, np.ones(3), np.array([np.nan, np.nan, 0.05]), SIZES)
    )
    assert 0.04 < found[2] <= 0.05
    assert found[:2].max() <= GRID[GRID[:, 2] <= 0.05, :2].max(axis=1).min() + 0.01


def test_predicted_shares_can_be_matched():
    gains = match_predicted_shares(PROBA, np.ones(6000), np.ones(3), np.array([0.2, 0.3, 0.5]))
    shares = np.bincount((PROBA * gains).argmax(axis=1)) / 6000
    assert shares == pytest.approx([0.2, 0.3, 0.5], abs=0.005)


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("minimax", "Did you mean 'minmax'"),
        (5, "between 0 and 1, got 5"),
        ({"cow": 0.1}, "criterion names 'cow'; the classes are 'cat', 'dog'"),
        ({"cat": 0.1, "dog": 0.1}, "leave one class without a level"),
        (np.ones((3, 3)), r"costs\[true, predicted\]"),
        (None, "criterion must be a name"),
    ],
)
def test_bad_criteria_are_refused(criterion, message):
    with pytest.raises(ValueError, match=message):
        check_criterion(criterion, np.array(["cat", "dog"]))


def test_among_many_classes_a_bias_against_some_is_undone():
    rng = np.random.default_rng(0)
    truth = np.arange(20_000) % 100
    logits = 4 * (rng.standard_normal((len(truth), 100)) + 4 * np.eye(100)[truth])
    risks_unbiased = corrected_risks(logits.argmax(axis=1), np.eye(100)[truth] / 200)
    logits[:, :10] -= 8
    proba, weights = np.exp(logits - logits.max(axis=1, keepdims=True)), np.eye(100)[truth] / 200
    gains = minimise_worst_risk(
        proba, weights, np.ones(100), np.full(100, np.nan), np.full(100, 200)
    )
    before, after = (corrected_risks((proba * each).argmax(axis=1), weights) for each in (1, gains))
    assert before.max() > 0.6
    assert after.max() <= risks_unbiased.max()
