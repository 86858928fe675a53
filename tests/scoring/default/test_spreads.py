"""Columns of one unit keep their spreads, and others are put on one scale."""

import numpy as np
from numpy.testing import assert_allclose

from weaksup._utils.jobs import Jobs
from weaksup.scoring import DefaultScorer
from weaksup.scoring._default.blend import Blend


def rows(seed, n_rows=600):
    """Return 60 even columns, and a class that is a ring in the first two."""
    X = np.random.default_rng(seed).normal(size=(n_rows, 60))
    return X, (X[:, :2] ** 2).sum(axis=1) > 1.39


def fit(X, y):
    return DefaultScorer(estimators=["kernel"], random_state=0).fit(X, y)


def held_out(X, y):
    """Score with the rows in one order. `DefaultScorer` draws its order from their values."""
    blend = Blend(seed=0, jobs=Jobs(), labels="contaminated", allowed=("kernel",))
    return blend.fit_score(X, np.eye(2)[1 * y], np.ones(len(y)), np.arange(len(y)))


def test_narrow_components_are_not_magnified():
    (X, y), (new, truth), spreads = rows(0), rows(1), 1 / np.arange(1, 61)
    assert fit(X, y).score(new, truth) < 0.65
    assert fit(X * spreads, y).score(new * spreads, truth) > 0.85


def test_units_that_mean_nothing_change_nothing():
    X, units = rows(0)[0], 10.0 ** np.linspace(-3, 3, 60)
    y = X[:, :3].sum(axis=1) > 0
    assert_allclose(held_out(X * units, y), held_out(X, y), atol=1e-3)


def test_a_narrow_table_owes_nothing_to_its_units():
    X, y = rows(0)
    X, spreads = X[:, :10], 1 / np.arange(1, 11) ** 2
    assert_allclose(held_out(X * spreads, y), held_out(X, y), atol=1e-3)


def test_distractors_that_follow_the_wide_columns_do_not_hide_the_narrow_ones():
    X, spreads = rows(0)[0], 1 / np.arange(1, 61)
    truth, distractor = 1 * (X[:, -1] > 0), 2 + (X[:, 0] * X[:, 1] > 0)
    targets = (np.eye(4)[truth] + np.eye(4)[distractor]) / 2
    blend = Blend(seed=0, jobs=Jobs(), labels="contaminated", allowed=("kernel",))
    scores = blend.fit_score(X * spreads, targets, np.ones(len(X)), np.arange(len(X)))
    assert np.mean(scores[:, :2].argmax(axis=1) == truth) > 0.85
    assert np.ptp(blend.encoder_.transform(X * spreads).std(axis=0)) < 0.1
