import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from scipy import sparse
from scipy.special import softmax
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB

from weaksup import EqualSamplesWarning, IdentificationWarning
from weaksup.label_models._bags import scale_to_shares
from weaksup.reductions import LabelProportionsClassifier
from weaksup.scoring import Scoring
from weaksup.scoring._cross_fitted import CrossFittedScorer


def in_bags(wanted, sizes, separation=2.0, seed=0):
    """Return X, each row's share of its own bag, the bags and the true classes."""
    rng, n_classes = np.random.default_rng(seed), len(wanted[0])
    counts = rng.multinomial(sizes, wanted)
    truth = np.tile(np.arange(n_classes), len(counts)).repeat(counts.ravel())
    bag = np.arange(len(counts)).repeat(counts.sum(axis=1))
    X = rng.normal(separation * np.eye(n_classes)[truth])
    return X, (counts / counts.sum(axis=1, keepdims=True))[bag], bag, truth


def dirichlet(n_bags, concentration=(1, 1, 1), seed=0):
    return np.random.default_rng([seed, 1]).dirichlet(concentration, n_bags)


def fit(X, shares, bag, **options):
    return LabelProportionsClassifier(**QUICK | options).fit(X, shares, groups=bag)


@pytest.mark.parametrize(("n_bags", "size"), [(400, 8), (25, 128)])
def test_the_error_nears_the_least_possible_and_risks_says_so(n_bags, size):
    X, shares, bag, _ = in_bags(dirichlet(n_bags), size)
    fitted = fit(X, shares, bag, scorer=None)
    X, _, _, truth = in_bags(np.eye(3), 4000, seed=1)
    error, least = (np.mean(each != truth) for each in (fitted.predict(X), X.argmax(axis=1)))
    assert error < least + 0.015
    assert fitted.risks_.mean() == pytest.approx(error, abs=0.03)


def test_four_similar_bags_cost_some_accuracy_and_risks_says_so():
    X, shares, bag, _ = in_bags(dirichlet(4), 800)
    fitted = fit(X, shares, bag, scorer=None)
    X, _, _, truth = in_bags(np.eye(3), 4000, seed=1)
    error = np.mean(fitted.predict(X) != truth)
    # Class 1 leads no bag, so even a perfect fit to the shares as soft labels never predicts it.
    assert error < 0.6 * np.mean(truth == 1)
    assert fitted.risks_.mean() == pytest.approx(error, abs=0.03)


def test_a_class_that_leads_no_bag_is_learnt_and_its_probability_is_calibrated():
    wanted = np.repeat([[0.95, 0.05], [0.65, 0.35]], 20, axis=0)
    X, shares, bag, truth = in_bags(wanted, 150)
    best = softmax(2 * X + np.log(np.bincount(truth)), axis=1)
    assert np.abs(fit(X, shares, bag).predict_proba(X) - best).mean() < 0.02


def test_two_bags_are_enough_for_two_classes():
    X, shares, bag, truth = in_bags([[0.8, 0.2], [0.3, 0.7]], 1000, separation=3.0)
    assert np.mean(fit(X, shares, bag, scorer=None).predict(X) == truth) > 0.96


def test_counts_of_a_bags_own_rows_sharpen_its_posteriors():
    X, shares, bag, truth = in_bags(dirichlet(600), 5)
    posterior = fit(X, shares, bag).posterior_
    assert_allclose(np.add.reduceat(posterior - shares, np.arange(0, len(X), 5)), 0, atol=0.1)
    assert posterior[shares == 0].max() == 0
    # This is the best that a row can do by itself.
    alone = (softmax(2 * X, axis=1) * shares).argmax(axis=1)
    assert np.mean(posterior.argmax(axis=1) != truth) < 0.75 * np.mean(alone != truth)


def test_shares_that_are_only_chances_are_not_forced_on_the_rows():
    chances = dirichlet(1000)
    X, _, bag, truth = in_bags(chances, 3, separation=5.0)
    assert np.mean(fit(X, chances[bag], bag).posterior_.argmax(axis=1) == truth) > 0.995


def test_scaling_leaves_one_row_for_each_class():
    posterior = np.array([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8], [0.3, 0.7]])
    shares, bag = np.repeat([[0.5, 0.5], [0.25, 0.75]], 2, axis=0), np.array([0, 0, 1, 1])
    scaled = scale_to_shares(posterior, shares, bag, np.ones(4))
    # The odds ratio of 9 between the first two rows is kept, and split evenly.
    assert_allclose(scaled[:2], [[0.75, 0.25], [0.25, 0.75]], atol=1e-6)
    assert_allclose(scaled[2:].mean(axis=0), [0.25, 0.75], atol=1e-6)


def test_thousands_of_unequal_bags_take_memory_by_the_row():
    peaks = []
    for n_bags in (2000, 8000):
        sizes = np.random.default_rng(0).geometric(0.2, n_bags)
        chances = dirichlet(n_bags)  # so that no two bags are one sample
        X, _, bag, truth = in_bags(chances, sizes, separation=4.0)
        tracemalloc.start()
        fitted = fit(X, chances[bag], bag)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert np.mean(fitted.predict(X) == truth) > 0.99
    assert peaks[1] < 4.5 * peaks[0]


def test_small_bags_are_held_out_whole_and_large_ones_by_the_row():
    sizes = [1000, *[5] * 400]
    X, shares, bag, _ = in_bags(dirichlet(401), sizes)
    model = LabelProportionsClassifier().reduce(X, shares).with_rows(groups=bag)
    units = Scoring(model, model.label_model.pools(model)).units
    assert len(set(units[:1000])) == 1000
    assert not np.ptp(units[1000:].reshape(-1, 5), axis=1).any()


def test_copies_that_chain_all_bags_together_are_held_out_without_their_bags():
    X, shares, bag, truth = in_bags(dirichlet(300), 8, separation=4.0)
    for each in range(3):  # 100 records of each class fill all the bags
        rows = np.flatnonzero(truth == each)
        X[rows] = np.resize(X[rows[:100]], (len(rows), 3))
    assert np.mean(fit(X, shares, bag).predict(X) == truth) > 0.98


class Apart(GaussianNB):
    """Reads each row's bag from its last column."""

    def fit(self, X, y, sample_weight=None):
        self.bags_ = set(X[:, -1])
        return super().fit(X[:, :-1], y, sample_weight)

    def predict_proba(self, X):
        assert not set(X[:, -1]) & self.bags_
        return super().predict_proba(X[:, :-1])


def test_a_splitter_by_groups_holds_out_large_bags_too(monkeypatch):
    # This probe predicts training rows on purpose, and its predictions become no row's score.
    monkeypatch.setattr(CrossFittedScorer, "_does_memorise", lambda *_: False)
    X, shares, bag, truth = in_bags(dirichlet(40), 50, separation=4.0)
    fitted = fit(np.column_stack([X, bag]), shares, bag, scorer=Apart(), cv=GroupKFold(5))
    assert np.mean(fitted.posterior_.argmax(axis=1) == truth) > 0.98


def test_equal_shares_in_all_bags_are_refused():
    X, _, bag, _ = in_bags(dirichlet(10), 20)
    with pytest.raises(ValueError, match=r"All bags have the same shares.* nothing tells"):
        fit(X, np.tile([0.2, 0.3, 0.5], (200, 1)), bag)


def test_shares_that_differ_only_by_chance_are_reported():
    X, shares, bag, _ = in_bags(np.full((6, 2), 0.5), 500)
    with pytest.warns(EqualSamplesWarning):
        assert not fit(X, shares, bag, scorer=None).decontamination_.diagnostics.identified


def test_too_few_bags_name_the_classes_that_they_cannot_tell_apart():
    wanted = np.array([[0.6, 0.3, 0.1, 0], [0.1, 0.3, 0.6, 0], [0, 0, 0, 1]])
    X, _, bag, _ = in_bags(wanted, 400)
    with pytest.warns(IdentificationWarning, match="cannot tell the classes 'a', 'b', 'c' apart"):
        fitted = fit(X, pd.DataFrame(wanted[bag], columns=list("abcd")), bag)
    assert fitted.decontamination_.diagnostics.tangled == ("a", "b", "c")
    assert not fitted.decontamination_.diagnostics.identified


def test_classes_that_are_always_in_one_ratio_are_inseparable():
    wanted = dirichlet(30, (1, 1)) @ [[1, 0, 0], [0, 0.25, 0.75]]
    X, _, bag, truth = in_bags(wanted, 50, separation=4.0)
    with pytest.warns(IdentificationWarning, match="classes 1, 2"):
        fitted = fit(X, wanted[bag], bag)
    assert fitted.decontamination_.diagnostics.inseparable == ((1, 2),)
    assert np.mean((fitted.predict(X) == 0) == (truth == 0)) > 0.98


def test_a_class_that_is_in_no_bag_is_never_predicted():
    X, shares, bag, truth = in_bags(dirichlet(50, (1, 1)) @ np.eye(3)[::2], 20, separation=4.0)
    fitted = fit(X, shares, bag)
    assert fitted.predict_proba(X)[:, 1].max() < 1e-9
    assert np.mean(fitted.predict(X) == truth) > 0.98


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frames_columns_name_the_classes_in_any_order(frame):
    X, shares, bag, _ = in_bags(dirichlet(50), 10)
    named = frame({"fox": shares[:, 2], "cat": shares[:, 0], "dog": shares[:, 1]})
    fitted, expected = fit(X, named, [f"bag {k:02}" for k in bag]), fit(X, shares, bag)
    assert fitted.classes_.tolist() == ["cat", "dog", "fox"]
    assert_array_equal(fitted.posterior_, expected.posterior_)
    assert fitted.score(X, named) == expected.score(X, shares)


@pytest.mark.parametrize(
    "write", [np.ndarray.tolist, sparse.csr_array, np.float32, lambda y: y.round(2)]
)
def test_shares_may_be_in_any_table_and_rounded(write):
    X, shares, bag, _ = in_bags(dirichlet(200), 7)
    moved = fit(X, write(shares), bag).posterior_ - fit(X, shares, bag).posterior_
    assert np.abs(moved).mean() < 0.01


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda y: 100 * y, "sum to 100.*Divide counts or percentages"),
        (lambda y: y[:, :2], "must sum to 1"),
        (lambda y: y[:, 0], r"np.column_stack\(\[1 - y, y\]\)"),
        (lambda y: np.where(np.arange(200)[:, None] == 7, np.nan, y), "missing .* in row 7"),
        (lambda y: pd.DataFrame(y).assign(bag="a").rename(columns=str), "only numbers"),
        (lambda y: y[::10], "X has 200 rows"),
        (lambda y: np.roll(y, 1, axis=0), "rows of the bag 0 have different shares"),
    ],
    ids=["percent", "class left out", "one column", "gap", "text", "row for each bag", "shifted"],
)
def test_bad_shares_are_explained(spoil, cause):
    X, shares, bag, _ = in_bags(dirichlet(20), 10)
    with pytest.raises(ValueError, match=cause):
        fit(X, spoil(shares), bag)


def test_score_reads_the_accuracy_from_bags_that_were_filled_in_another_way():
    fitted = fit(*in_bags(dirichlet(100), 20)[:3])
    X, shares, _, truth = in_bags(dirichlet(1500, (2, 0.5, 0.5), seed=1), 4, seed=1)
    assert fitted.score(X, shares) == pytest.approx(np.mean(fitted.predict(X) == truth), abs=0.02)
    assert fitted.score(X, truth) == pytest.approx(np.mean(fitted.predict(X) == truth))
    with pytest.warns(IdentificationWarning, match="the accuracy is unknown"):
        assert np.isnan(fitted.score(X, np.full(shares.shape, 1 / 3)))


def test_gold_rows_tell_apart_the_classes_that_the_shares_cannot():
    wanted = dirichlet(30, (1, 1)) @ [[1, 0, 0], [0, 0.5, 0.5]]
    X, _, bag, truth = in_bags(wanted, 50, separation=4.0)
    gold = np.where(np.arange(len(X)) % 13 == 0, truth, np.nan)
    fitted = LabelProportionsClassifier(random_state=0).fit(X, wanted[bag], groups=bag, gold=gold)
    assert np.mean(fitted.predict(X) == truth) > 0.95


def test_counts_still_hold_when_each_bag_has_a_weight_of_any_scale():
    X, shares, bag, _ = in_bags(dirichlet(300), 5)
    weight = np.random.default_rng(0).uniform(0.5, 2, 300)[bag]
    one, tiny = (
        LabelProportionsClassifier(**QUICK).fit(X, shares, scale * weight, bag).posterior_
        for scale in (1, 1e-12)
    )
    assert_allclose(tiny, one, atol=1e-6)
    assert_allclose(np.add.reduceat(one - shares, np.arange(0, len(X), 5)), 0, atol=0.1)
