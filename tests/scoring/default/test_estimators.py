import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from weaksup._utils.jobs import Jobs
from weaksup._utils.pickles import to_few_digits
from weaksup.scoring._default import forest, kernel_ridge
from weaksup.scoring._default.blend import Blend
from weaksup.scoring._default.focused import FocusedRidge
from weaksup.scoring._default.forest import Forest
from weaksup.scoring._default.graph import Graph
from weaksup.scoring._default.kernel_ridge import KernelRidge
from weaksup.scoring._default.landmarks import Landmarks
from weaksup.scoring._default.linear import LinearRidge

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=300)
X = np.maximum(RNG.normal(3 * np.eye(3, 6)[Y]), 0).astype(np.float32)
SPARSE, TARGETS = sparse.csr_array(X), np.eye(3)[Y]
WEIGHT, ALONE = RNG.uniform(0.5, 2, 300), RNG.permutation(300)
ESTIMATORS = {
    "forest": (lambda: Forest(Jobs(), leaf_size=2, n_trees=30), X),
    "sparse forest": (lambda: Forest(Jobs(), leaf_size=2, n_trees=30), SPARSE),
    "kernel": (lambda: KernelRidge(60), X),
    "sparse kernel": (lambda: KernelRidge(60), SPARSE),
    "linear": (LinearRidge, SPARSE),
    "graph": (Graph, X),
    "focused": (lambda: FocusedRidge(np.float32([[1, 1, 1, 0.1, 0, 0.5]] * 3)), X),
}
each_estimator = pytest.mark.parametrize(("make", "features"), ESTIMATORS.values(), ids=ESTIMATORS)


def score(estimator, features=X, targets=TARGETS, weight=WEIGHT, units=ALONE):
    return estimator.fit_score(features, targets, weight, units, np.random.default_rng(1))


def relabelled(rows):
    return np.where(rows[:, None], np.roll(TARGETS, 1, axis=1), TARGETS)


@each_estimator
def test_rows_of_no_weight_are_scored_but_teach_nothing(make, features):
    idle, estimator, other = ALONE < 60, make(), make()
    scores = score(estimator, features, weight=WEIGHT * ~idle)
    score(other, features, relabelled(idle), WEIGHT * ~idle)
    assert_allclose(other.predict(features), estimator.predict(features), atol=1e-6)
    assert np.mean(scores[idle].argmax(axis=1) == Y[idle]) > 0.9


@each_estimator
def test_the_order_of_the_rows_changes_nothing(make, features):
    order = np.argsort(Y)
    shuffled = score(make(), features[order], TARGETS[order], WEIGHT[order], ALONE[order])
    assert_allclose(shuffled, score(make(), features)[order], atol=1e-5)


@pytest.mark.parametrize("units", [ALONE, ALONE // 3], ids=["rows", "groups"])
@pytest.mark.parametrize("max_bag", [30_000, 50])
def test_a_units_targets_do_not_reach_its_forest_scores(units, max_bag, monkeypatch):
    monkeypatch.setattr(forest, "MAX_BAG", max_bag)
    own, make = units == 7, ESTIMATORS["forest"][0]
    before, after = (score(make(), X, each, units=units) for each in (TARGETS, relabelled(own)))
    assert_allclose(after[own], before[own], atol=1e-12)
    assert not np.allclose(after[~own], before[~own])


def test_a_leaf_averages_all_other_rows_and_not_only_the_bag():
    estimator, weighted = Forest(Jobs(), leaf_size=1, n_trees=30), WEIGHT[:, None] * TARGETS
    scores = score(estimator, np.zeros_like(X))
    assert_allclose(scores, (weighted.sum(axis=0) - weighted) / (WEIGHT.sum() - WEIGHT)[:, None])
    # A stored mean is a byte.
    assert_allclose(estimator.predict(X[:1])[0], weighted.sum(axis=0) / WEIGHT.sum(), atol=1 / 255)


def test_a_forest_tells_apart_more_classes_than_a_tree_stores():
    y = np.arange(1000) % 100
    features = np.random.default_rng(0).normal(5 * np.column_stack(np.divmod(y, 10)), 0.5)
    estimator = Forest(Jobs(), leaf_size=1, n_trees=30)
    scores = score(estimator, features.astype("f"), np.eye(100)[y], np.ones(1000), np.arange(1000))
    assert np.mean(scores.argmax(axis=1) == y) > 0.97


@pytest.mark.parametrize("features", [X, SPARSE], ids=["dense", "sparse"])
def test_the_kernel_is_a_sum_of_three_gaussians(features):
    landmarks = Landmarks.place(features, 20)
    assert sparse.issparse(landmarks.points) == sparse.issparse(features)
    bumps = [rbf_kernel(features, landmarks.points, k * landmarks.gamma) for k in (1, 4, 16)]
    expected = np.average(bumps, axis=0, weights=[1, 0.1, 0.03])
    assert_allclose(landmarks.kernel(features), expected, atol=1e-5)


def test_landmarks_move_to_the_means_of_their_rows_and_never_coincide():
    rows = np.array([[0], [1], [5], [0], [9], [13], [12]], dtype=np.float32)
    # The rows 0, 0 and 12 are picked. Each mean takes in a fifth of the other picked row.
    means = np.array([[(6 + 0.2 * 12) / 4.2], [34 / 3.2]])
    assert_allclose(Landmarks.place(rows, 3).points, to_few_digits(means), rtol=1e-6)


def test_no_landmark_is_a_training_row():
    rows = np.random.default_rng(0).normal(size=(200, 10)).astype(np.float32)
    points = Landmarks.place(rows, 500).points
    assert np.linalg.norm(points[:, None] - rows, axis=2).min() > 0.1


def test_wide_landmarks_take_about_a_byte_a_number_and_barely_move(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(1000, 300)) * np.logspace(-3, 0, 300)
    coarse = Landmarks.place(rows.astype(np.float32), 100)
    monkeypatch.setattr("weaksup.scoring._default.landmarks._MANY_COLUMNS", 300)
    fine = Landmarks.place(rows.astype(np.float32), 100)
    assert len(pickle.dumps(coarse)) < 1.2 * coarse.points.size < len(pickle.dumps(fine))
    assert ((coarse.points - fine.points).std(axis=0) < 0.2 * fine.points.std(axis=0)).all()


def test_the_kernels_scores_equal_refits_without_each_row(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_PENALTIES", np.array([0.3], dtype=np.float32))
    estimator = KernelRidge(40)
    scores, weight = score(estimator), WEIGHT / WEIGHT.mean()
    among = estimator.landmarks_.among() + 1e-3 * np.eye(40)
    features = estimator.landmarks_.kernel(X) @ np.linalg.inv(np.linalg.cholesky(among)).T
    assert_allclose(
        estimator.predict(X), Ridge(0.3).fit(features, TARGETS, weight).predict(features), atol=1e-3
    )
    for row in range(5):
        refit = Ridge(0.3).fit(features, TARGETS, weight * (np.arange(300) != row))
        assert_allclose(scores[row], refit.predict(features)[row], atol=1e-3)


def test_the_linear_estimator_is_ridge_regression():
    estimator, scaled = LinearRidge(), normalize(X)
    score(estimator, SPARSE)
    exact = Ridge(1.5).fit(scaled, TARGETS, WEIGHT / WEIGHT.mean()).predict(scaled)
    assert_allclose(estimator.predict(SPARSE), exact, atol=0.005)


def test_text_is_learnt():
    rng = np.random.default_rng(0)
    words = np.column_stack(
        [rng.integers(30, 5000, (300, 10)), 10 * Y + rng.integers(10, size=300)]
    )
    counts = sparse.csr_array((np.ones(words.size), (np.arange(300).repeat(11), words.ravel())))
    scores = Blend(seed=0, jobs=Jobs(), labels="clean").fit_score(
        counts, TARGETS, np.ones(300), ALONE
    )
    assert np.mean(scores.argmax(axis=1) == Y) > 0.97


def test_a_large_groups_targets_do_not_reach_its_kernel_scores(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_PENALTIES", np.float32([0.01]))
    rng = np.random.default_rng(0)
    rows, labels, units = rng.normal(size=(200, 3)), rng.integers(2, size=200), np.arange(200) % 5

    def scores(label):
        targets = np.eye(2)[np.where(units == 0, label, labels)]
        fit = KernelRidge(20).fit_score(rows.astype(np.float32), targets, np.ones(200), units, rng)
        return fit[units == 0]

    assert_allclose(scores(0), scores(1), atol=1e-3)
