"""Stored trees answer as scikit-learn's do, in little room."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from weaksup._utils.jobs import Jobs
from weaksup.scoring._default import forest
from weaksup.scoring._default.forest import Forest
from weaksup.scoring._default.trees import Trees, top_of_tree


def grow(seed, n_rows=300):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    return X, ExtraTreeRegressor(random_state=seed).fit(X, rng.integers(2, size=n_rows)).tree_


def fit_forest(X, y, **options):
    fitted = Forest(Jobs(), n_trees=20, leaf_size=1, **options)
    fitted.fit_score(X, np.eye(2)[y], np.ones(len(y)), np.arange(len(y)), np.random.default_rng(0))
    return fitted


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [2, 5, 300])
def test_loaded_trees_give_the_means_of_scikit_learns_leaves(container, n_columns):
    new, parts, expected = grow(9)[0], [], 0
    for seed, n_rows in enumerate([300, 1, 2, 50]):
        tree = grow(seed, n_rows)[1]
        means = np.random.default_rng(seed).dirichlet([1 / n_columns] * n_columns, tree.n_leaves)
        parts.append(Trees.of(tree, *top_of_tree(tree, None), means))
        expected += means[np.cumsum(tree.children_left < 0)[tree.apply(new)] - 1] / 4
    trees = Trees.join(parts)
    scores = trees.predict(container(new))
    assert_allclose(scores, expected, atol=1 / 255)
    assert_allclose(scores.sum(axis=1), 1)
    assert_allclose([trees.predict(container(row[None]))[0] for row in new[:50]], scores[:50])
    assert np.array_equal(pickle.loads(pickle.dumps(trees)).predict(container(new)), scores)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("most_leaves", [2, 7, 40])
def test_the_top_of_a_tree_is_a_tree_within_the_limit(seed, most_leaves):
    tree = grow(seed)[1]
    is_kept, is_split = top_of_tree(tree, most_leaves)
    assert is_kept[is_split].all()
    assert is_kept.sum() == 2 * is_split.sum() + 1
    assert most_leaves // 2 <= np.sum(is_kept & ~is_split) <= most_leaves


def test_a_forest_grows_with_the_detail_and_not_with_the_rows():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 2), dtype=np.float32)
    noisy_halves = (X[:, 0] > 0.5) ^ (rng.random(6000) < 0.2)
    assert len(fit_forest(X, 1 * noisy_halves, most_leaves=600).trees_.means) <= 600
    squares = (12 * X).astype(int).sum(axis=1) % 2
    detailed, whole = fit_forest(X, squares, most_leaves=600), fit_forest(X, squares)
    assert np.array_equal(detailed.predict(X), whole.predict(X))


def test_a_pickled_leaf_takes_a_few_bytes_even_after_predicting():
    X = grow(0, 3000)[0]
    fitted = fit_forest(X, np.arange(3000) % 2)
    fitted.predict(X)
    assert len(pickle.dumps(fitted)) < 8 * len(fitted.trees_.means)


def test_rows_in_batches_get_the_same_scores(monkeypatch):
    X = grow(0)[0]
    fitted = fit_forest(X, 1 * (X[:, 0] > 0))
    at_once = fitted.predict(X)
    monkeypatch.setattr(forest, "_BATCH_ROWS", 70)
    assert np.array_equal(fitted.predict(X), at_once)


def test_all_trees_score_the_training_rows_but_only_some_are_kept():
    X, rows = grow(0)[0], np.arange(300)
    targets = np.eye(2)[1 * (X[:, 0] > 0)]
    few, every = (Forest(Jobs(), n_trees=20, leaf_size=1, n_kept=k) for k in (5, None))
    scores = [
        f.fit_score(X, targets, 1.0 + 0 * rows, rows, np.random.default_rng(0))
        for f in (few, every)
    ]
    assert np.array_equal(*scores)
    assert (len(few.trees_.n_nodes), len(every.trees_.n_nodes)) == (5, 20)
