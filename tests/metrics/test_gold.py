"""Metrics from many weak test labels and a few true ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from planted import QUICK
from scipy import sparse
from sklearn import metrics as plain

from weaksup import IdentificationWarning, metrics
from weaksup.reductions import LabelNoiseClassifier, PUClassifier


def judged(n_rows=3000, n_gold=200, seed=0, n_classes=2):
    """A model and a judge that err on the same hard rows, so the judge flatters the model."""
    rng = np.random.default_rng(seed)
    truth, hard = rng.integers(n_classes, size=n_rows), rng.random(n_rows)
    other = (truth + 1) % n_classes
    judge, predicted = np.where(hard < 0.15, other, truth), np.where(hard < 0.3, other, truth)
    return judge, predicted, truth, np.where(rng.permutation(n_rows) < n_gold, truth, np.nan)


def test_a_judge_that_shares_the_models_errors_is_seen_through():
    judge, predicted, _, gold = judged()
    found = metrics.confidence_interval("accuracy", judge, predicted, gold=gold, random_state=0)
    assert found.low < 0.7 < found.high < np.mean(judge == predicted)
    assert found.estimate == metrics.accuracy_score(judge, predicted, gold=gold)


def test_the_interval_covers_and_beats_the_gold_rows_alone():
    covered, widths = [], []
    for seed in range(40):
        judge, predicted, truth, gold = judged(1500, 100, seed)
        judge = np.where(np.arange(1500) % 3, truth, judge)
        found = metrics.confidence_interval(
            "accuracy", judge, predicted, gold=gold, n_draws=300, random_state=0
        )
        covered.append(found.low <= 0.7 <= found.high)
        widths.append(found.high - found.low)
    assert sum(covered) >= 35  # 95% of 40 falls below this one time in 70
    assert np.mean(widths) < 0.75 * 2 * 1.96 * np.sqrt(0.7 * 0.3 / 100)


@pytest.mark.parametrize(
    "name", ["accuracy_score", "balanced_accuracy_score", "f1_score", "confusion_matrix"]
)
def test_with_every_row_gold_a_metric_is_the_plain_one(name):
    judge, predicted, truth, _ = judged(300)
    weight = 1 + np.arange(300) % 3
    found = getattr(metrics, name)(judge, predicted, gold=truth, sample_weight=weight)
    assert_allclose(found, getattr(plain, name)(truth, predicted, sample_weight=weight))


def test_an_area_is_measured_against_the_truth():
    judge, _, truth, gold = judged(n_gold=400)
    score = judge + np.random.default_rng(1).normal(size=len(judge)) / 2
    found = metrics.confidence_interval("roc_auc", judge, score, gold=gold, random_state=0)
    assert found.low < plain.roc_auc_score(truth, score) < found.high < 0.9
    assert plain.roc_auc_score(judge, score) > 0.9
    assert metrics.roc_auc_score(judge, score, gold=truth) == pytest.approx(
        plain.roc_auc_score(truth, score)
    )


def test_votes_and_candidate_sets_in_any_form():
    judge, predicted, truth, gold = judged(n_classes=3, n_gold=300)
    table = (judge[:, None] == range(3)) | (truth[:, None] == range(3))
    forms = [
        table,
        sparse.csr_array(table),
        [set(np.flatnonzero(row).tolist()) for row in table],
        np.c_[judge, np.where(np.arange(3000) % 2, truth, -1)],
        pd.DataFrame({"a": judge, "b": np.where(np.arange(3000) % 2, truth, np.nan)}),
    ]
    for y in forms:
        # Three standard errors of the gold rows alone.
        assert metrics.accuracy_score(y, predicted, gold=gold) == pytest.approx(0.7, abs=0.08)


def test_text_labels_give_the_same():
    judge, predicted, _, gold = judged()
    names = np.array(["cat", "dog"])
    in_words = [None if np.isnan(each) else names[int(each)] for each in gold]
    found = metrics.accuracy_score(names[judge], names[predicted], gold=in_words)
    assert found == pytest.approx(metrics.accuracy_score(judge, predicted, gold=gold))


def test_for_pu_data_the_metrics_are_of_the_unlabeled_rows():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1000)
    X, y = rng.normal(2 * truth)[:, None], truth * (rng.random(1000) < 0.5)
    fitted = PUClassifier(**QUICK).fit(X, y)
    predicted = fitted.predict(X)
    found = metrics.precision_score(y, predicted, gold=truth, decontamination=fitted)
    assert found == pytest.approx(plain.precision_score(truth[y == 0], predicted[y == 0]))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"gold": [0, 1]}, "one entry for each of the 4 rows"),
        ({"gold": [None] * 4}, "only gaps"),
        ({"gold": ["0", "1", None, None]}, "One is text"),
        ({"gold": ["", "?", 0, 1]}, "use None or NaN"),
        ({"gold": [2, None, 0, 1]}, "gold holds 2, but the classes are 0, 1"),
        ({"gold": [0, 1, 0, 1], "flip_rates": np.eye(2)}, "got flip_rates and gold"),
    ],
)
def test_bad_gold_is_explained(keywords, message):
    with pytest.raises(ValueError, match=message):
        metrics.accuracy_score([0, 1, 0, 1], [0, 1, 1, 1], **keywords)


def test_a_scorer_refuses_gold():
    with pytest.raises(ValueError, match="cross_val_predict"):
        metrics.make_scorer("accuracy", gold=[0, 1])


def test_labels_of_either_sign():
    judge, _, _, gold = judged()
    always = np.ones(3000, dtype=int)
    found = metrics.accuracy_score(2 * judge - 1, always, gold=2 * gold - 1)
    assert found == pytest.approx(metrics.accuracy_score(judge, always, gold=gold))


def test_rates_that_the_gold_refuted_are_not_used_in_silence():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y, gold = X.sum(axis=1) > 0, np.where(np.arange(1000) < 150, X[:, 0] > 0, None)
    fitted = LabelNoiseClassifier(**QUICK).fit(X, y, gold=gold)
    with pytest.warns(IdentificationWarning, match="do not agree with constant rates"):
        fitted.score(X, y)
    with pytest.warns(IdentificationWarning, match="do not agree with constant rates"):
        metrics.accuracy_score(y, y, decontamination=fitted, gold=None)


def test_gold_that_holds_only_corrections_is_pointed_out():
    judge, predicted, truth, gold = judged()
    with pytest.warns(IdentificationWarning, match="not only the corrections"):
        metrics.accuracy_score(judge, predicted, gold=np.where(judge != truth, gold, np.nan))
