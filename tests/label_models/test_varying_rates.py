import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import BINARY, QUICK, noisy_gaussians, true_posterior
from scipy.special import expit, ndtr
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from weaksup import IdentificationWarning
from weaksup.reductions import LabelNoiseClassifier, PUClassifier

STORED = {"scorer": "precomputed", "random_state": 0}


def hesitant_labels(n_rows=6000, seed=0):
    """Return exact scores, and labels that err on 3% of the easy rows and often on hard ones."""
    rng = np.random.default_rng(seed)
    margin = rng.normal(size=n_rows)
    chance = 0.03 + 0.94 * expit(5 * margin)
    return (
        np.column_stack([1 - chance, chance]),
        1 * (rng.random(n_rows) < chance),
        1 * (margin > 0),
    )


def pu_rows(least, most, seed=0):
    """Return rows whose chance of a label follows a feature that says nothing of the class."""
    rng = np.random.default_rng(seed)
    truth = rng.random(3000) < 0.5
    X = rng.normal(np.outer(truth, [5, 0]))
    chance = least + (most - least) * ndtr(X[:, 1])
    return X, 1 * (truth & (rng.random(3000) < chance)), truth, chance


def test_errors_on_hard_rows_are_counted_and_flagged():
    scores, y, truth = hesitant_labels()
    wrong = y != truth
    varying, constant = (
        LabelNoiseClassifier(constant_rates=each, **STORED).fit(scores, y) for each in (False, True)
    )
    low, high = varying.wrong_share_interval_
    assert low < constant.wrong_share_ < wrong.mean() / 2 < varying.wrong_share_ <= high
    assert high > wrong.mean()
    assert wrong[varying.label_errors()].sum() > 1.5 * wrong[constant.label_errors()].sum()
    assert varying.decontamination_.diagnostics.depends_on_features
    assert "commoner on hard rows" in str(varying.decontamination_)


def test_a_false_discovery_rate_does_not_rest_on_errors_that_are_only_inferred():
    scores, y, _ = hesitant_labels()
    varying, constant = (
        LabelNoiseClassifier(constant_rates=each, **STORED).fit(scores, y).label_errors(fdr=0.4)
        for each in (False, True)
    )
    assert 0 < len(varying) <= len(constant)


def test_at_constant_rates_only_the_intervals_differ():
    X, y, _ = noisy_gaussians(BINARY, 4000, separation=3)
    scores = true_posterior(X, [0.5, 0.5], separation=3) @ BINARY
    varying, constant = (
        LabelNoiseClassifier(constant_rates=each, **STORED).fit(scores, y) for each in (False, True)
    )
    assert_array_equal(varying.posterior_, constant.posterior_)
    disputed = np.mean(scores.argmax(axis=1) != y)
    assert constant.wrong_share_interval_[1] < disputed < varying.wrong_share_interval_[1]
    assert varying.wrong_share_interval_[0] == pytest.approx(
        constant.wrong_share_interval_[0], abs=0.01
    )


def test_known_rates_are_constant():
    X, y, _ = noisy_gaussians(BINARY)
    found = LabelNoiseClassifier(flip_rates=[BINARY[0], [np.nan] * 2], **QUICK).fit(X, y)
    assert found.decontamination_.diagnostics.rates == "constant"


def test_an_empty_list_says_so_if_many_labels_may_be_wrong():
    X, y, _ = noisy_gaussians(np.eye(2), separation=2)
    found = LabelNoiseClassifier(**QUICK).fit(X, y)
    with pytest.warns(IdentificationWarning, match="up to 1[5-9]% may be wrong"):
        assert not len(found.label_errors())
    assert "No wrong labels were shown, but up to" in str(found.decontamination_)
    X, y, _ = noisy_gaussians(np.eye(2), separation=8)
    assert not len(LabelNoiseClassifier(**QUICK).fit(X, y).label_errors())


@pytest.mark.parametrize("pos_label", [0, 1])
def test_positives_with_a_low_chance_of_a_label_are_counted(pos_label):
    X, y, truth, _ = pu_rows(0.15, 0.8)
    share, labels = truth[y == 0].mean(), y if pos_label else 1 - y
    varying, constant = (
        PUClassifier(pos_label=pos_label, constant_rates=each, random_state=0).fit(X, labels)
        for each in (False, True)
    )
    low, high = (end[pos_label] for end in varying.unlabeled_shares_interval_)
    assert constant.unlabeled_shares_interval_.high[pos_label] < share
    assert low < share < high
    assert varying.unlabeled_shares_[pos_label] == pytest.approx(share, abs=0.05)
    assert truth[varying.discoveries()].sum() > 1.5 * truth[constant.discoveries()].sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_constant_chance_is_not_taken_to_vary(seed):
    X, y, truth, _ = pu_rows(0.45, 0.45, seed)
    found = PUClassifier(random_state=0).fit(X, y)
    assert found.decontamination_.diagnostics.rates == "may vary"
    assert found.unlabeled_shares_[1] == pytest.approx(truth[y == 0].mean(), abs=0.03)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_known_chances_find_positives_that_seldom_have_a_label(pos_label):
    X, y, truth, chance = pu_rows(0.04, 0.9)
    found = PUClassifier(pos_label=pos_label, random_state=0)
    found.fit(X, y if pos_label else 1 - y, label_chance=chance)
    seldom = X[truth & (chance < 0.2)]
    untold = PUClassifier(random_state=0).fit(X, y)
    assert np.mean(found.predict(seldom) == pos_label) > 1.5 * untold.predict(seldom).mean()


def test_known_chances_give_an_interval_that_covers():
    held, widths = 0, []
    for seed in range(30):
        X, y, truth, chance = pu_rows(0.04, 0.9, seed)
        found = PUClassifier(scorer=LogisticRegression(), cv=2, random_state=0)
        low, high = found.fit(X, y, label_chance=chance).unlabeled_shares_interval_
        held += low[1] < truth[y == 0].mean() < high[1]
        widths.append(high[1] - low[1])
    assert held >= binom.ppf(0.005, 30, 0.95)
    assert np.mean(widths) < 0.15


def test_one_known_chance_gives_the_share_by_counting():
    X, y, _, _ = pu_rows(0.4, 0.4)
    found = PUClassifier(**QUICK).fit(X, y, label_chance=0.4)
    assert_allclose(found.class_shares_[1], y.mean() / 0.4, atol=0.02)


@pytest.mark.parametrize(
    ("chance", "message"),
    [([0.5, 0.5], "one for each of the 3000 rows"), (0, "above 0"), (np.nan, "row 0 has nan")],
)
def test_what_are_not_chances_is_refused(chance, message):
    with pytest.raises(ValueError, match=message):
        PUClassifier().fit(*pu_rows(0.4, 0.4)[:2], label_chance=chance)


def test_a_kind_of_positive_that_is_seldom_labelled_is_counted():
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        kind = rng.choice(3, 1000, p=[0.5, 0.25, 0.25])
        X, y = rng.normal(6 * np.eye(3)[kind]), rng.random(1000) < np.array([0, 0.8, 0.25])[kind]
        share = PUClassifier(random_state=0).fit(X, y).unlabeled_shares_[1]
        errors.append(abs(share - np.mean(kind[~y] > 0)))
    assert np.mean(errors) < 0.05


def test_errors_of_a_label_whose_easy_rows_have_none_do_not_rank_last():
    rng = np.random.default_rng(0)
    margin = rng.normal(size=6000)
    chance = 0.1 + 0.9 * expit(4 * margin)
    y, scores = 1 * (rng.random(6000) < chance), np.column_stack([1 - chance, chance])
    is_wrong_zero = (y == 0) & (margin > 0.5)
    varying, constant = (
        LabelNoiseClassifier(constant_rates=each, **STORED).fit(scores, y).label_error_proba_
        for each in (False, True)
    )
    assert varying[is_wrong_zero].mean() > 2 * constant[is_wrong_zero].mean()
