"""Every registered classifier takes gold rows, in the same way."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import SUPERVISED, make, problem
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksup.reductions import aggregate_votes

pytestmark = pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")

CLASSIFIERS = [name for name in SUPERVISED if is_classifier(make(name))]
each_classifier = pytest.mark.parametrize("name", CLASSIFIERS)


def gold_for(rows, truth):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, np.nan)


@each_classifier
@pytest.mark.parametrize("scorer", [{}, {"scorer": None}], ids=["naive_bayes", "default"])
def test_two_rounds_of_review(name, scorer):
    X, y, truth = problem(name)
    fitted = make(name, **scorer).fit(X, y)
    checked = np.empty(0, dtype=int)
    for _ in range(2):
        rows = fitted.rows_to_check(30)
        assert len(set(rows) - set(checked)) == 30
        checked = np.append(checked, rows)
        fitted.fit(X, y, gold=gold_for(checked, truth))
    assert_array_equal(fitted.posterior_[checked], np.eye(len(fitted.classes_))[truth[checked]])
    assert not set(fitted.rows_to_check(1000)) & set(checked)
    assert np.mean(fitted.predict(X) == truth) > 0.95
    shares, (low, high) = np.bincount(truth) / len(truth), fitted.class_shares_interval_
    assert ((low <= shares) & (shares <= high) & (high - low < 0.25)).all()
    assert "60 gold rows" in str(fitted.decontamination_)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).class_shares_interval_, (low, high))


@each_classifier
def test_class_shares_without_gold(name):
    X, y, truth = problem(name, n_rows=1000)
    fitted = make(name).fit(X, y)
    low, high = fitted.class_shares_interval_
    assert_allclose(fitted.class_shares_, np.bincount(truth) / len(truth), atol=0.05)
    assert ((low <= fitted.class_shares_) & (fitted.class_shares_ <= high)).all()


@each_classifier
def test_gold_of_only_gaps_changes_nothing(name):
    X, y, _ = problem(name)
    without, empty = (make(name).fit(X, y, gold=gold) for gold in (None, [None] * len(X)))
    assert_array_equal(empty.predict_proba(X), without.predict_proba(X))


@each_classifier
def test_with_every_row_gold_the_shares_are_counts(name):
    X, y, truth = problem(name)
    fitted = make(name).fit(X, y, gold=truth)
    assert_allclose(
        [fitted.class_shares_, *fitted.class_shares_interval_], [np.bincount(truth) / 400] * 3
    )
    assert not len(fitted.rows_to_check(5))


@each_classifier
def test_one_gold_row_of_one_class_is_enough(name):
    X, y, truth = problem(name)
    row = make(name).fit(X, y).rows_to_check(1)
    fitted = make(name).fit(X, y, gold=gold_for(row, truth))
    assert np.mean(fitted.predict(X) == truth) > 0.95


@each_classifier
def test_gold_goes_with_weights_and_groups(name):
    X, y, truth = problem(name)
    weight, gold = np.arange(400) % 3, gold_for(range(100, 200), truth)
    fitted = make(name).fit(X, y, sample_weight=weight, groups=np.arange(400) // 2, gold=gold)
    assert_allclose(fitted.class_shares_, np.bincount(truth, weight) / weight.sum(), atol=0.03)
    assert weight[fitted.rows_to_check(100)].all()


@each_classifier
def test_gold_is_routed_through_a_pipeline(name):
    X, y, truth = problem(name)
    gold = gold_for(range(100, 150), truth)
    direct = make(name).fit(StandardScaler().fit_transform(X), y, gold=gold)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(StandardScaler(), make(name).set_fit_request(gold=True))
        routed.fit(X, y, gold=gold)
    assert_array_equal(routed[-1].posterior_, direct.posterior_)


@each_classifier
def test_every_classifier_gives_a_sheet(name):
    X, y, _ = problem(name)
    frame = pd.DataFrame(X, index=[f"id{k}" for k in range(400)]).add_prefix("x")
    fitted = make(name).fit(frame, y)
    sheet = fitted.review_sheet(frame, 10)
    assert list(sheet) == ["row", "given_label", "suggested_label", "probability", *frame]
    assert_array_equal(sheet["row"], fitted.rows_to_check(10))
    assert_array_equal(sheet.index, frame.index[sheet["row"]])


@each_classifier
@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ([0, 1], "one entry for each of the 400 rows, got shape"),
        (["0", None] * 200, "One is text and the other is not"),
    ],
)
def test_bad_gold_is_explained(name, gold, message):
    X, y, _ = problem(name)
    with pytest.raises(ValueError, match=message):
        make(name).fit(X, y, gold=gold)


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("n_gold", [3, 6, 10, 19])
@pytest.mark.parametrize("picked", ["corrections", "one class"])
def test_a_few_rows_that_were_picked_by_their_outcome_do_no_harm(n_gold, picked):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=500)
        votes = truth[:, None] ^ (rng.random((500, 3)) < 0.35)
        labels = aggregate_votes(votes).labels
        rows = np.flatnonzero(labels != truth if picked == "corrections" else truth)[:n_gold]
        checked = aggregate_votes(votes, gold=dict(zip(rows.tolist(), truth[rows], strict=True)))
        assert np.mean(checked.labels == truth) > np.mean(labels == truth) - 0.03
