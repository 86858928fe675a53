"""Gold rows find errors that follow the features, which the weak labels alone cannot show."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from weaksup import ContaminationModel, IdentificationWarning, MinmaxClassifier
from weaksup.reductions import (
    ClassSkewClassifier,
    LabelNoiseClassifier,
    PartialLabelClassifier,
    PUClassifier,
)


def biased(n_rows=2000, seed=0):
    """The labeller draws the boundary in the wrong place, so a fifth of the labels are wrong."""
    X = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return X, (X[:, 0] + 0.7 * X[:, 1] > 0).astype(int), (X[:, 0] > 0).astype(int)


def flipped(n_rows=2000, seed=0, rate=0.2):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n_rows)
    return rng.normal(2.5 * truth[:, None] * [1, 0, 0]), truth ^ (rng.random(n_rows) < rate), truth


def gold_for(rows, truth):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, np.nan)


def fit(X, y, gold, **options):
    return LabelNoiseClassifier(**QUICK | options).fit(X, y, gold=gold)


@pytest.mark.parametrize("scorer", [None, LogisticRegression(), KNeighborsClassifier(25)])
def test_a_misplaced_boundary_is_counted_flagged_and_moved(scorer):
    X, y, truth = biased()
    fitted = fit(X, y, gold_for(range(150), truth), scorer=scorer)
    low, high = fitted.wrong_share_interval_
    assert 0.08 < low < np.mean(y != truth) < high < 0.3
    flagged = np.isin(np.arange(len(y)), fitted.label_errors())
    assert np.mean(flagged != (y != truth)) < 0.08
    X_new, _, truth_new = biased(seed=1)
    errors = np.bincount(truth_new, fitted.predict(X_new) != truth_new) / np.bincount(truth_new)
    assert errors.max() < 0.1
    assert_allclose(fitted.risks_, errors, atol=0.06)
    assert not fitted.decontamination_.gold.agree
    assert "does not agree with constant rates" in " ".join(str(fitted.decontamination_).split())


def test_risks_are_measured_where_the_features_cannot_mend_them():
    X, _, _ = biased()
    y, truth = (X[:, 0] > 0).astype(int), np.random.default_rng(1).integers(2, size=len(X))
    assert fit(X, y, gold_for(range(100), truth)).risks_.mean() == pytest.approx(0.5, abs=0.12)


def test_gold_that_fits_constant_rates_says_so_and_costs_nothing():
    X, y, truth = flipped()
    without, with_gold = (fit(X, y, gold) for gold in (None, gold_for(range(60), truth)))
    assert with_gold.decontamination_.gold.agree
    assert np.mean(with_gold.predict(X) == without.predict(X)) > 0.97


def test_a_gold_rows_label_is_known_to_be_right_or_wrong():
    X, y, truth = flipped()
    fitted = fit(X, y, gold_for(range(100), truth))
    wrong = (y != truth)[:100]
    assert_array_equal(fitted.label_error_proba_[:100], wrong)
    assert_array_equal(np.isin(range(100), fitted.label_errors()), wrong)


def test_checking_only_the_worst_rows_leaves_the_rest_open():
    X, y, truth = biased()
    worst = np.argsort(-np.abs(y - 1 / (1 + np.exp(-X[:, 0] - 0.7 * X[:, 1]))))[:100]
    fitted = fit(X, y, gold_for(worst, truth))
    low, high = fitted.wrong_share_interval_
    assert np.sum((y != truth)[worst]) / len(y) <= low + 1e-9 < np.mean(y != truth) < high
    assert fitted.decontamination_.gold.unseen_share > 0.5
    assert "none was checked" in " ".join(str(fitted.decontamination_).split())


def test_a_label_that_was_never_checked_stays_in_doubt():
    X, y, truth = flipped()
    low, high = fit(X, y, gold_for(np.flatnonzero(y == 0)[:100], truth)).mixing_interval_
    assert (high - low)[0].max() < 0.2
    assert (high - low)[1].min() > 0.9


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("way", ["random", "offered"])
def test_intervals_cover(way):
    covered = []
    for seed in range(30):
        X, y, truth = biased(600, seed)
        rows = np.arange(40) if way == "random" else fit(X, y, None).rows_to_check(40)
        fitted = fit(X, y, gold_for(rows, truth))
        low, high = np.c_[fitted.wrong_share_interval_, np.array(fitted.class_shares_interval_)]
        shares = np.array([np.mean(y != truth), 1 - truth.mean(), truth.mean()])
        covered.append((low <= shares) & (shares <= high))
    assert (np.sum(covered, axis=0) >= 26).all()  # 95% of 30 falls below this one time in 60


def test_the_advised_rows_halve_the_interval():
    widths = []
    for seed in range(5):  # the width from one draw varies by a fifth
        X, y, truth = flipped(3000, seed)
        few = fit(X, y, gold_for(range(150), truth))
        more = fit(X, y, gold_for(range(150 + few.decontamination_.gold.rows_to_halve), truth))
        widths.append([np.diff(each.wrong_share_interval_)[0] for each in (few, more)])
    before, after = np.mean(widths, axis=0)
    assert after / before == pytest.approx(0.5, abs=0.1)


def test_stored_scores_and_a_subsample_of_them(monkeypatch):
    X, y, truth = flipped(5000)
    scores = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    whole = fit(scores, y, gold_for(range(200), truth), scorer="precomputed")
    monkeypatch.setattr("weaksup.scoring._working_model._subsample_size", lambda n_columns: 2000)
    part = fit(scores, y, gold_for(range(200), truth), scorer="precomputed")
    for each in (whole, part):
        assert_array_equal(each.posterior_[:200, 1], truth[:200])
        assert each.wrong_share_ == pytest.approx(0.2, abs=0.05)
    assert np.mean(whole.predict(scores) == part.predict(scores)) > 0.97


def test_a_scorer_may_read_rows_that_are_no_table():
    X, y, truth = flipped(500)
    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
    scorer = make_pipeline(flatten, LogisticRegression())
    fitted = fit(X[:, :, None], y, gold_for(range(50), truth), scorer=scorer)
    assert np.mean(fitted.predict(X[:, :, None]) == truth) > 0.85


@pytest.mark.parametrize(
    "contain",
    [
        list,
        lambda gold: pd.Series(gold, dtype="Int64", index=range(7, 507)),
        lambda gold: pd.Series(gold, dtype="category"),
        pl.Series,
        pa.array,
        lambda gold: np.array([-1 if each is None else each for each in gold]),
        lambda gold: np.ma.masked_invalid(np.array(gold, dtype=float)),
    ],
)
def test_gold_in_any_container(contain):
    X, y, truth = flipped(500)
    found = fit(X, y, contain([*truth[:50].tolist(), *[None] * 450]))
    assert_array_equal(found.posterior_, fit(X, y, gold_for(range(50), truth)).posterior_)


def test_minus_one_is_a_class_where_it_is_one():
    X, y, truth = flipped(500)
    fitted = fit(X, 2 * y - 1, 2 * gold_for(range(50), truth) - 1)
    assert_array_equal(fitted.posterior_[:50, 1], truth[:50])


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (["bird", None] * 250, "'bird', but the classes are 'cat', 'dog'. A class that no weak"),
        (["cat", ""] * 250, "use None or NaN"),
        ([0, None] * 250, "One is text"),
        ({3: "cat"}, "got a dict"),
    ],
)
def test_gold_that_is_no_class_is_refused(gold, message):
    X, y, _ = flipped(500)
    with pytest.raises(ValueError, match=message):
        fit(X, np.array(["cat", "dog"])[y], gold)


def test_known_negatives_correct_positives_that_are_not_typical():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(3000, 2)), rng.integers(2, size=3000)
    X[:, 0] += 3 * truth
    y = truth * (X[:, 1] > 0) * (rng.random(3000) < 0.8)
    rows = np.flatnonzero(y == 0)[:150]
    fitted = PUClassifier(random_state=0).fit(X, y, gold=gold_for(rows, truth))
    low, high = (end[1] for end in fitted.unlabeled_shares_interval_)
    assert low < truth[y == 0].mean() < high < low + 0.15
    assert np.mean(fitted.predict(X) == truth) > 0.88
    assert_array_equal(fitted.mixing_[1], [0, 1])
    assert not y[fitted.rows_to_check(500)].any()


def test_checked_rows_of_a_batch_see_through_drift():
    rng = np.random.default_rng(0)
    truth, in_batch = rng.integers(2, size=3000), np.arange(3000) >= 1500
    X = rng.normal(3 * truth + 1.5 * in_batch)[:, None]
    y = np.where(in_batch, -1, truth)
    fitted = ClassSkewClassifier(**QUICK).fit(X, y, gold=gold_for(range(1500, 1700), truth))
    low, high = (end[1] for end in fitted.unlabeled_shares_interval_)
    assert low < truth[in_batch].mean() < high < 0.6
    assert fitted.estimate_shares(X[:1500])[1] == pytest.approx(truth[:1500].mean(), abs=0.03)


def test_gold_outside_its_candidate_set_is_believed_and_pointed_out():
    X, y, truth = flipped(600)
    candidates = (y[:, None] == range(2)) | (np.arange(600) % 2 == 0)[:, None]
    with pytest.warns(IdentificationWarning, match="taken to rule out"):
        fitted = PartialLabelClassifier(**QUICK).fit(
            X, candidates, gold=gold_for(range(100), truth)
        )
    assert_array_equal(fitted.posterior_[:100, 1], truth[:100])


def test_a_few_pure_rows_do_not_push_out_the_weak_labels():
    rng = np.random.default_rng(0)
    truth = np.arange(4000) % 2
    X = rng.normal(0.55 * truth[:, None], size=(4000, 30))
    y = truth ^ (rng.random(4000) < 0.2)
    sample = np.append(2 + truth[:30], y[30:2000])
    mixing = np.vstack([np.full((2, 2), np.nan), np.eye(2)])
    fitted = MinmaxClassifier(random_state=0).fit(
        ContaminationModel(X=X[:2000], sample=sample, mixing=mixing)
    )
    assert np.mean(fitted.predict(X[2000:]) != truth[2000:]) < 0.1  # the least possible is 0.066


@pytest.mark.parametrize("size", [10, 20])
def test_whole_groups_that_were_checked_count_once(size):
    covered, groups = 0, np.arange(600) // size
    for seed in range(30):
        X, y, _ = flipped(600, seed, rate=0)
        truth = y ^ (np.random.default_rng([seed, 1]).random(600) < 0.2)[groups]
        fitted = LabelNoiseClassifier(**QUICK).fit(
            X, y, groups=groups, gold=gold_for(range(100), truth)
        )
        low, high = fitted.wrong_share_interval_
        covered += low <= np.mean(y != truth) <= high
    assert covered >= 26  # 95% of 30 falls below this one time in 60


def test_known_negatives_alone_are_kept_and_not_taken_for_a_sample():
    X, _, truth = flipped()
    y = truth * (np.arange(2000) % 2)
    rows, without = np.flatnonzero(truth == 0)[:300], PUClassifier(**QUICK).fit(X, y)
    with pytest.warns(IdentificationWarning, match="are of one class, which chance would"):
        fitted = PUClassifier(**QUICK).fit(X, y, gold=gold_for(rows, truth))
    assert_array_equal(fitted.unlabeled_shares_, without.unlabeled_shares_)
    assert not fitted.posterior_[rows, 1].any()
    assert not set(fitted.rows_to_check(2000)) & set(rows)


@pytest.mark.filterwarnings("ignore:The gold rows contradict their labels")
@pytest.mark.parametrize("seed", range(6))
def test_corrections_alone_do_not_turn_the_labels_round(seed):
    X, y, truth = flipped(seed=seed, rate=0.1)
    fitted = fit(X, y, gold_for(np.flatnonzero(y != truth)[:50], truth))
    assert fitted.wrong_share_ == pytest.approx(0.1, abs=0.05)
    assert np.mean(fitted.predict(X) == truth) > 0.87


def test_gold_on_certain_rows_leaves_the_intervals():
    X, _, truth = flipped()
    y = truth * (np.arange(2000) % 2)
    with pytest.warns(IdentificationWarning, match="certain anyway"):
        fitted = PUClassifier(**QUICK).fit(X, y, gold=np.where(y, 1, np.nan))
    assert_array_equal(fitted.mixing_interval_, PUClassifier(**QUICK).fit(X, y).mixing_interval_)


def test_gold_whose_index_is_in_another_order_is_refused():
    X, y, truth = flipped(500)
    with pytest.raises(ValueError, match="index of X in another order"):
        fit(pd.DataFrame(X), y, pd.Series(gold_for(range(50), truth))[::-1])
