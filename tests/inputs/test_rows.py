"""The order, repetition, grouping and weights of the rows, for every reduction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import BINARY, cyclic, noisy_gaussians
from problems import REDUCTIONS, SUPERVISED, accuracy, answer, make, problem
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold, ShuffleSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from weaksup import estimate_proportion
from weaksup.datasets import flip_labels
from weaksup.scoring._cross_fitted import CrossFittedScorer
from weaksup.scoring._units import find_duplicates

STORED = [name for name in SUPERVISED if name not in ("co_training", "novelty")]


def stored_problem(name):
    X, y, truth = problem(name, 600)
    labels = y if y.ndim == 1 else truth
    return cross_val_predict(LinearDiscriminantAnalysis(), X, labels, method="predict_proba"), y


@pytest.mark.parametrize("name", REDUCTIONS)
def test_rows_sorted_by_label_give_the_same_answer(name):
    X, y, truth = problem(name)
    order = np.argsort(truth if y is None else y.reshape(len(y), -1)[:, 0], kind="stable")
    found = make(name).fit(X[order], y if y is None else y[order])
    assert_allclose(answer(found, X), answer(make(name).fit(X, y), X), atol=1e-3)


@pytest.mark.parametrize("name", STORED)
def test_weights_give_the_estimate_of_repeats_but_not_their_evidence(name):
    scores, y = stored_problem(name)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weight)
    weighted = make(name, scorer="precomputed").fit(scores, y, weight)
    repeated = make(name, scorer="precomputed").fit(scores[rows], y[rows])
    # Only the priors differ, which weigh as a few of the 400 effective rows.
    assert_allclose(weighted.mixing_, repeated.mixing_, atol=0.01)
    assert_allclose(weighted.risks_, repeated.risks_, atol=0.01)
    wider, narrower = (np.ptp(each.mixing_interval_, axis=0).sum() for each in (weighted, repeated))
    assert wider > narrower or wider == 0


@pytest.mark.parametrize("scorer", [None, LogisticRegression(), "precomputed"], ids=str)
@pytest.mark.parametrize("name", ["label_noise", "pu", "class_skew", "partial_labels"])
def test_the_scale_of_the_weights_changes_nothing(name, scorer):
    X, y = stored_problem(name) if scorer == "precomputed" else problem(name)[:2]
    weight = np.random.default_rng(0).integers(1, 9, len(y))
    small, large = (make(name, scorer=scorer).fit(X, y, weight * 2.0**k) for k in (-14, 14))
    assert_allclose(small.mixing_, large.mixing_, atol=1e-6)
    assert_allclose(small.mixing_interval_, large.mixing_interval_, atol=1e-6)


def test_a_further_batch_has_counts_for_weights_only_if_training_had():
    values, counts = np.c_[[0, 1, 0, 1]], [900, 100, 100, 900]
    table = make("class_skew").fit(values, [0, 0, 1, 1], counts)
    low, high = table.estimate_shares(values[:2], [7000, 3000], return_interval=True)[1]
    assert 0.2 < low[1] < 0.25 < high[1] < 0.3
    X, y, _ = problem("class_skew")
    rows = make("class_skew").fit(X, y)
    plain, heavy = (rows.estimate_shares(X, np.full(400, w), return_interval=True) for w in (1, 99))
    assert_allclose(plain[1], heavy[1])


@pytest.mark.parametrize("name", STORED)
def test_stored_scores_may_be_rounded(name):
    scores, y = stored_problem(name)
    expected = make(name, scorer="precomputed").fit(scores, y).mixing_
    for rounded in (scores.astype(np.float16), scores.round(2)):
        assert_allclose(
            make(name, scorer="precomputed").fit(rounded, y).mixing_, expected, atol=0.01
        )


def test_stored_scores_may_have_columns_that_no_label_uses():
    scores, y = stored_problem("label_noise")
    padded = np.column_stack([0.9 * scores[:, 0], np.full(len(y), 0.1), 0.9 * scores[:, 1]])
    found, expected = (make("label_noise", scorer="precomputed") for _ in range(2))
    assert_allclose(found.fit(padded, 2 * y).mixing_, expected.fit(scores, y).mixing_, atol=1e-6)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_rows_of_no_weight_teach_nothing(name):
    X, y, truth = problem(name)
    misleading, weight = np.tile(X[::-1], (2, 1)), np.repeat([1, 0], [400, 800])
    labels = y if y is None else np.concatenate([y, y, y])
    fitted = make(name).fit(np.vstack([X, misleading + 0.01]), labels, sample_weight=weight)
    assert accuracy(name, fitted, X, truth) > 0.93


@pytest.mark.parametrize("scorer", [GaussianNB(), LinearDiscriminantAnalysis(), None])
def test_weights_count_as_repeats_with_any_scorer(scorer):
    X, y, truth = noisy_gaussians(BINARY, 3000)
    weight = np.where(y != truth, 1, 3)
    expected = BINARY * (1 + 2 * np.eye(2))
    found = make("label_noise", scorer=scorer).fit(X, y, weight).flip_rates_
    assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=0.025)


@pytest.mark.parametrize("flip_first", [True, False])
def test_noise_is_found_in_repeated_rows(flip_first):
    X, y, truth = noisy_gaussians(cyclic(2, 0.2), 600, separation=5.0)
    X, y, truth = (np.repeat(each, 5, axis=0) for each in (X, y, truth))
    y = y if flip_first else flip_labels(truth, cyclic(2, 0.2), random_state=3)
    found = make("label_noise", scorer=RandomForestClassifier(30)).fit(X, y)
    assert_allclose(found.flip_rates_, confusion_matrix(truth, y, normalize="true"), atol=0.06)
    caught = np.sum((y != truth)[found.label_errors()])
    assert caught > max(len(found.label_errors()), np.sum(y != truth)) / 2


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("n_values", [3, 30])
def test_features_with_few_values_work_as_rows_or_as_a_frequency_table(n_values, as_table):
    value = np.random.default_rng(0).integers(n_values, size=3000)
    y = flip_labels(value % 3, cyclic(3, 0.2), random_state=1)
    table, weight = np.column_stack([value, y]), None
    if as_table:
        table, weight = np.unique(table, axis=0, return_counts=True)
    found = make("label_noise", scorer=None).fit(table[:, :1].astype(str), table[:, 1], weight)
    assert_allclose(found.flip_rates_, cyclic(3, 0.2), atol=3 * 0.4 / np.sqrt(1000))
    assert found.posterior_.argmax(axis=1).tolist() == (table[:, 0] % 3).tolist()


@pytest.mark.parametrize(
    "write",
    [np.c_.__getitem__, lambda v: np.c_[v].astype(str), lambda v: sparse.eye_array(60).tocsr()[v]],
    ids=["codes", "strings", "one-hot"],
)
def test_small_levels_with_clean_labels_are_not_taken_for_copies(write):
    rng = np.random.default_rng(0)
    level = rng.integers(60, size=500)
    X, y = write(level), rng.integers(2, size=60)[level]
    found = make("label_noise", scorer=None).fit(X, y)
    assert_allclose(found.flip_rates_, np.eye(2), atol=0.02)
    assert np.mean(found.predict(X) == y) > 0.97  # a level of a row or two cannot fill a leaf


@pytest.mark.parametrize(
    "values",
    [
        np.c_[np.arange(60) / 7],
        np.c_[np.arange(60) * 7],
        np.c_[np.arange(60), np.arange(60) % 2],
        np.array([f"text {k}" for k in range(60)]),
        np.c_[[f"a text that goes on, number {k}" for k in range(60)]],
    ],
    ids=["fractions", "scattered", "id and flag", "texts", "column of texts"],
)
def test_copies_in_a_column_or_two_are_still_held_out_together(values):
    labels = np.random.default_rng(0).integers(2, size=60)
    records = find_duplicates(values.repeat(5, axis=0), labels.repeat(5))
    assert not np.ptp(records.reshape(60, 5), axis=1).any()


def test_a_proportion_is_found_from_frequency_tables():
    values = np.arange(3)[:, None]
    weight = [700, 150, 150, 1, 500, 500]
    found = estimate_proportion(values, values, sample_weight=weight, random_state=0)
    assert found.kappa == pytest.approx(0.3, abs=0.04)


class Watchful(GaussianNB):
    """Reads each row's group from its last column, and insists on labels 0, 1, ..."""

    def fit(self, X, y, sample_weight=None):
        assert np.unique(y).tolist() == list(range(y.max() + 1))
        self.groups_ = set(X[:, -1])
        return super().fit(X[:, :-1], y, sample_weight)

    def predict_proba(self, X):
        groups = set(X[:, -1])
        assert len(groups) > 50 or not groups & self.groups_, "a group was on both sides"
        return super().predict_proba(X[:, :-1])


@pytest.mark.filterwarnings("ignore:.*too few rows to promise", "ignore::weaksup.ColumnWarning")
@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
@pytest.mark.parametrize("name", SUPERVISED)
def test_groups_stay_on_one_side_of_every_split(name, cv, monkeypatch):
    # This probe predicts training rows on purpose, and its predictions become no row's score.
    # Its answer here sends the refit to halves, so that those splits are watched too.
    monkeypatch.setattr(CrossFittedScorer, "_does_memorise", lambda *_: False)
    X, y, _ = problem(name)
    groups = np.arange(len(X)) // 4
    # Each view ends with the group.
    X = np.column_stack([X[:, :3], groups, X[:, 3:], groups])
    fitted = make(name, scorer=Watchful(), cv=cv).fit(X, y, groups=groups.astype(str))
    assert np.isfinite(answer(fitted, X)).all()


@pytest.mark.parametrize("name", SUPERVISED)
def test_a_splitter_must_test_each_row_once(name):
    X, y, _ = problem(name)
    with pytest.raises(ValueError, match="cv must test each row exactly once"):
        make(name, cv=ShuffleSplit(random_state=0)).fit(X, y)


@pytest.mark.parametrize(
    "name", ["class_skew", "co_training", "demix", "label_noise", "novelty", "reject_option"]
)
def test_a_label_of_no_weight_is_dropped(name):
    X, y, truth = problem(name)
    y[-50:] = 7
    fitted = make(name).fit(X, y, sample_weight=y != 7)
    assert accuracy(name, fitted, X, truth) > 0.93
    assert len(getattr(fitted, "classes_", range(3))) == truth.max() + 1
