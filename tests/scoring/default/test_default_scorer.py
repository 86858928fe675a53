"""The default scorer as a classifier, and as the `scorer` of a reduction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import SUPERVISED, answer, make, problem
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from weaksup._utils.jobs import Jobs
from weaksup.reductions import LabelNoiseClassifier
from weaksup.scoring import DefaultScorer, Scoring
from weaksup.scoring._default.estimator import make_blend

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=300)
X = RNG.normal(4 * np.eye(3)[Y])
RANDOM = "Bags are drawn at random, so a weight equals repeats only statistically."
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": RANDOM for kind in ("dense", "sparse")
} | {"check_methods_subset_invariance": "It allows 1e-7, but the kernel is computed in float32."}


def quick(**parameters):
    return DefaultScorer(**{"n_trees": 20, "random_state": 0} | parameters)


def scoring(scorer, **options):
    return Scoring(LabelNoiseClassifier().reduce(X, Y), scorer=scorer, **options)


@parametrize_with_checks([DefaultScorer()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_row_gets_the_same_probabilities_alone_as_in_a_batch():
    scorer = quick().fit(X, Y)
    alone = np.vstack([scorer.predict_proba(row[None]) for row in X[:20]])
    # A score is a sum over the landmarks, and each term is rounded to float32.
    assert_allclose(alone, scorer.predict_proba(X)[:20], atol=len(X) * np.finfo(np.float32).eps)


@pytest.mark.parametrize("estimators", [None, ["kernel"]])
def test_probabilities_are_valid_even_where_ridge_regression_overshoots(estimators):
    scorer = quick(estimators=estimators).fit(X, Y)
    for proba in (scorer.held_out_proba_, scorer.predict_proba(2 * X)):
        assert proba.min() >= 0
        assert_allclose(proba.sum(axis=1), 1)
        assert np.mean(proba.argmax(axis=1) == Y) > 0.97


def test_a_frame_with_gaps_and_categories_is_read_by_its_column_names():
    frame = pd.DataFrame({"size": np.where(Y == 0, np.nan, X[:, 0]), "kind": [*map(str, Y == 1)]})
    names = np.array(["cat", "ant", "bee"])[Y]
    scorer = quick().fit(frame, names)
    assert scorer.classes_.tolist() == ["ant", "bee", "cat"]
    assert np.mean(scorer.predict(frame[["kind", "size"]]) == names) > 0.97


@pytest.mark.parametrize("jitter", [0, 0.01], ids=["copies", "groups"])
def test_related_rows_do_not_reveal_each_others_labels(jitter):
    rng, groups = np.random.default_rng(0), np.arange(200).repeat(3)
    rows = rng.normal(rng.normal(size=(200, 5))[groups], jitter)
    coins = rng.integers(2, size=200)[groups]
    scorer = quick(leaf_size=1).fit(rows, coins, groups=groups if jitter else None)
    # Three standard errors above chance, for 200 coins.
    assert np.mean(scorer.held_out_proba_.argmax(axis=1) == coins) < 0.5 + 3 * 0.5 / np.sqrt(200)
    assert scorer.score(rows, coins) > 0.9


@pytest.mark.parametrize(
    ("estimators", "container", "used"),
    [
        (None, np.asarray, ["forest", "kernel"]),
        (None, sparse.csr_array, ["forest", "kernel", "linear"]),
        (["linear", "forest"], np.asarray, ["forest"]),
        (["linear", "graph"], sparse.csr_array, ["linear"]),
    ],
)
def test_the_listed_estimators_are_used_where_they_suit_the_data(estimators, container, used):
    parts = quick(estimators=estimators).fit(container(X), Y).parts_
    assert list(parts) == used
    assert_allclose(sum(parts.values()), np.ones(3))


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"n_trees": 0}, {}, "n_trees must be None or a whole number of at least 1, got 0"),
        ({"leaf_size": 0.5}, {}, "leaf_size must be"),
        ({"n_landmarks": "auto"}, {}, "n_landmarks must be"),
        ({"estimators": "forest"}, {}, "a list of names"),
        ({"estimators": ["forrest"]}, {}, "Did you mean 'forest'"),
        ({"estimators": ["linear", "graph"]}, {}, "must include 'forest' or 'kernel'"),
        ({}, {"groups": [1, 2]}, r"groups must have shape \(300,\)"),
        ({}, {"groups": np.where(Y, Y, np.nan)}, "groups has a missing value"),
        ({}, {"groups": np.zeros(300)}, "All rows are in one group"),
    ],
)
def test_bad_input_is_refused_with_its_cause(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        quick(**parameters).fit(X, Y, **arguments)


def test_the_smallest_sizes_work():
    scorer = quick(n_trees=1, leaf_size=1, n_landmarks=1).fit(X, Y)
    assert_allclose(scorer.held_out_proba_.sum(axis=1), 1)


@pytest.mark.parametrize("name", SUPERVISED)
def test_an_instance_gives_exactly_the_result_of_none_and_stays_unfitted(name):
    (rows, y, _), scorer = problem(name, 300), DefaultScorer()
    given, default = (make(name, scorer=each).fit(rows, y) for each in (scorer, None))
    assert_array_equal(answer(given, rows), answer(default, rows))
    assert vars(scorer) == DefaultScorer().get_params()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_given_sizes_hold_for_every_fit(container):
    scorer = DefaultScorer(n_trees=7, leaf_size=9, n_landmarks=11)
    first = make_blend(scorer, 0, Jobs(), is_clean=False, has_unseen=False)
    table = container(X), np.eye(3)[Y], np.ones(300), np.arange(300)
    first.fit_score(*table)
    for blend in (first, first.for_soft_targets(), first.for_soft_targets(draft=True)):
        blend.fit_score(*table)
        forest, kernel = blend.estimators_["forest"], blend.estimators_["kernel"]
        assert (len(forest.trees_.n_nodes), forest.leaf_size, len(kernel.coefficients_)) == (
            7,
            9,
            11,
        )


def test_a_scorers_own_seed_and_jobs_come_before_the_reductions():
    scorer = DefaultScorer(n_jobs=2, random_state=np.random.RandomState(5))
    one, other = (scoring(scorer, n_jobs=3, random_state=seed).scorer for seed in (0, 1))
    assert (one.seed, one.jobs.n_jobs) == (other.seed, 2)
    unset = scoring(DefaultScorer(), n_jobs=3, random_state=0)
    assert (unset.scorer.seed, unset.scorer.jobs.n_jobs) == (unset.seed, 3)


def test_a_grid_search_sets_the_scorers_parameters():
    classifier = LabelNoiseClassifier(scorer=DefaultScorer(), random_state=0)
    search = GridSearchCV(
        classifier,
        {"scorer__n_trees": [5, 15]},
        scoring=lambda fitted, X, y: fitted.predict_proba(X).max(axis=1).mean(),
        cv=2,
    )
    few, more = search.fit(X, Y).cv_results_["mean_test_score"]
    assert few != more
    assert search.best_estimator_.scorer.n_trees in (5, 15)


def test_it_can_end_a_pipeline_that_reads_text():
    texts = [f"class{label} word{k % 50} item{k}" for k, label in enumerate(Y)]
    scorer = make_pipeline(CountVectorizer(), quick(n_trees=5, n_landmarks=20))
    classifier = LabelNoiseClassifier(scorer=scorer, cv=2, random_state=0)
    assert np.mean(classifier.fit(texts, Y).predict(texts) == Y) > 0.97
