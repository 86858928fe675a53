import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK, class_errors

from weaksup.datasets import make_contaminated
from weaksup.reductions import PUClassifier


def pu_data(share, n_rows=(1000, 500), separation=4.0, seed=0):
    mixing = [[1 - share, share], [0, 1]]
    samples = make_contaminated(
        mixing, n_rows, separation=separation, n_features=4, random_state=seed
    )
    return np.vstack(samples), np.repeat([0, 1], n_rows)


X, Y = pu_data(0.3)


def test_hidden_positives_are_counted_and_found():
    classifier = PUClassifier(random_state=0).fit(X, Y)
    assert_allclose(classifier.unlabeled_shares_, [0.7, 0.3], atol=3 * np.sqrt(0.25 / 1000))
    assert_array_equal(classifier.mixing_[1], [0, 1])
    assert_array_equal(classifier.posterior_[Y == 1], [[0, 1]] * 500)
    assert class_errors(classifier, 2).max() < 0.05


def test_probabilities_refer_to_the_unlabeled_rows_shares():
    X, y = pu_data(0.2, (3000, 6000), separation=2)
    classifier = PUClassifier(**QUICK).fit(X, y)
    # At the 73% of positives in all rows, this mean would be 0.2 higher.
    mean = classifier.predict_proba(X[y == 0])[:, 1].mean()
    assert mean == pytest.approx(classifier.unlabeled_shares_[1], abs=0.01)


def test_no_hidden_positives_are_invented():
    classifier = PUClassifier(random_state=0).fit(*pu_data(0))
    assert classifier.unlabeled_shares_[1] < 0.02
    assert class_errors(classifier, 2).max() < 0.05


def test_few_positives_among_many_unlabeled_rows():
    classifier = PUClassifier(random_state=0).fit(*pu_data(0.3, (10_000, 100)))
    assert classifier.unlabeled_shares_[1] == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("unlabeled", "positive", "pos_label", "negative"),
    [
        (-1, 1, None, -1),
        (1, 2, None, 1),
        (False, True, None, False),
        (1, 0, 0, 1),
        (np.nan, 1, None, 0),
        (pd.NA, True, None, False),
        ("unknown", "fraud", "fraud", "unknown"),
        (None, "fraud", None, "not fraud"),
    ],
)
def test_any_two_labels_give_the_same_answer(unlabeled, positive, pos_label, negative):
    expected = PUClassifier(criterion=0.1, **QUICK).fit(X, Y)
    y = [positive if label else unlabeled for label in Y]
    classifier = PUClassifier(pos_label=pos_label, criterion=0.1, **QUICK).fit(X, y)
    assert set(classifier.classes_) == {negative, positive}
    shares = dict(zip(classifier.classes_, classifier.unlabeled_shares_, strict=True))
    assert shares[positive] == pytest.approx(expected.unlabeled_shares_[1], abs=0.005)
    assert np.mean((classifier.predict(X) == positive) == expected.predict(X)) > 0.99


@pytest.mark.parametrize(
    ("y", "pos_label", "message"),
    [
        (np.where(Y, "positive", "unlabeled"), None, "Set pos_label to whichever of 'positive'"),
        (Y, 2, "Set pos_label .* got 2"),
        (np.ones(1500), None, "only one class"),
        (np.append(Y[:-1], np.nan), None, "too many values.* and missing values"),
    ],
)
def test_ambiguous_labels_are_refused(y, pos_label, message):
    with pytest.raises(ValueError, match=message):
        PUClassifier(pos_label=pos_label).fit(X, y)


def test_discoveries_are_unlabeled_rows_at_about_the_stated_rate():
    unlabeled, hidden, positives = make_contaminated(
        np.eye(2)[[0, 1, 1]], [1400, 600, 1000], random_state=0
    )
    y = ["spam"] * 1000 + [-1] * 2000
    classifier = PUClassifier(random_state=0).fit(np.vstack([positives, hidden, unlabeled]), y)
    found = classifier.discoveries(fdr=0.2)
    assert found.min() >= 1000
    assert np.mean(found >= 1600) == pytest.approx(0.2, abs=0.05)
    assert np.sum(found < 1600) > 580


def test_discoveries_keep_their_rate_where_the_classes_overlap():
    false_shares = []
    for seed in range(12):
        unlabeled, hidden, positives = make_contaminated(
            np.eye(2)[[0, 1, 1]], [2500, 400, 300], separation=2.5, random_state=seed
        )
        X, y = np.vstack([positives, hidden, unlabeled]), np.repeat([1, 0], [300, 2900])
        found = PUClassifier(**QUICK).fit(X, y).discoveries(fdr=0.1)
        false_shares.append(np.sum(found >= 700) / max(len(found), 1))
    assert 0.03 < np.mean(false_shares) < 0.12


@pytest.mark.parametrize("hidden", [0.0, 0.02])
def test_few_hidden_positives_beside_many_labelled_ones_have_a_narrow_interval(hidden):
    samples = make_contaminated([[1 - hidden, hidden], [0, 1]], 1000, separation=5, random_state=0)
    fitted = PUClassifier(**QUICK).fit(np.vstack(samples), np.repeat([0, 1], 1000))
    low, high = (end[1] for end in fitted.unlabeled_shares_interval_)
    assert low <= hidden + 1e-3 < high < 0.15
