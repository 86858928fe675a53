import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from planted import QUICK, true_posterior
from scipy import sparse

from weaksup.datasets import make_contaminated
from weaksup.reductions import RejectOptionClassifier

SHARES = [0.4, 0.2, 0.1, 0.3]


def open_batch(shares, n_rows=(700, 700, 700, 2000), separation=4.0):
    mixing = [*np.eye(4)[:3], shares]
    samples = make_contaminated(mixing, n_rows, separation=separation, random_state=0)
    return np.vstack(samples), np.repeat([0, 1, 2, -1], n_rows)


def test_the_unseen_share_and_the_error_on_it_are_estimated():
    classifier = RejectOptionClassifier(random_state=0).fit(*open_batch(SHARES))
    assert_allclose(classifier.unlabeled_shares_, SHARES, atol=4 * np.sqrt(0.25 / 2000))
    pure = make_contaminated(np.eye(4), 3000, random_state=1)
    errors = [np.mean(classifier.predict(X) != label) for label, X in enumerate(pure)]
    assert errors[3] < 0.1
    assert_allclose(classifier.risks_[:3], errors[:3], atol=4 * np.sqrt(0.1 / 700))
    # An error of one standard deviation in the unseen share moves its risk by 0.01 / 0.3.
    assert classifier.risks_[3] == pytest.approx(errors[3], abs=2 * 0.01 / 0.3)


@pytest.mark.parametrize("separation", [1.5, 4])
def test_almost_nothing_is_rejected_when_nothing_is_unseen(separation):
    X, y = open_batch([0.6, 0.3, 0.1, 0], separation=separation)
    classifier = RejectOptionClassifier(random_state=0).fit(X, y)
    assert classifier.unlabeled_shares_[-1] < 0.02
    assert np.mean(classifier.predict(X[y == -1]) == 3) < 0.01


def test_stored_scores_have_the_batch_first_as_sorted_labels_do():
    X, y = open_batch(SHARES)
    density = true_posterior(X, np.full(4, 0.25)) @ np.array([SHARES, *np.eye(4)[:3]]).T
    scores = density * [2000, 700, 700, 700]
    classifier = RejectOptionClassifier(scorer="precomputed", random_state=0)
    classifier.fit(scores / scores.sum(axis=1, keepdims=True), y)
    assert_allclose(classifier.unlabeled_shares_, SHARES, atol=4 * np.sqrt(0.25 / 2000))


@pytest.mark.parametrize(
    ("names", "reject_label", "expected"),
    [
        ([3, 5, 7, -1], None, 8),
        (["x", "y", "z", None], None, "reject"),
        ([3, 5, 7, -1], "other", "other"),
        ([3, 5, 7, -1], 0, 0),
    ],
)
def test_the_reject_label_comes_last(names, reject_label, expected):
    X, y = open_batch(SHARES, (200, 200, 200, 400))
    classifier = RejectOptionClassifier(reject_label=reject_label, **QUICK)
    classifier.fit(X, [names[label] for label in y])
    assert classifier.predict(3 * np.eye(4, 5)).tolist() == [*names[:3], expected]
    assert classifier.classes_[-1] == expected


@pytest.mark.parametrize(
    ("y", "reject_label", "message"),
    [
        ([0, 1, -1], 1, "already a class or marks the unlabeled"),
        ([0, 1, -1], -1, "already a class or marks the unlabeled"),
        (["reject", "keep", None], None, "Set reject_label"),
        ([-1, 1, None], None, "set unlabeled=None"),
        ([0, 1, 2], None, "no unlabeled row"),
        ([-1, -1, None], None, "no labelled row"),
    ],
)
def test_clashing_or_missing_labels_are_refused(y, reject_label, message):
    with pytest.raises(ValueError, match=message):
        RejectOptionClassifier(reject_label=reject_label).fit(np.eye(3), y)


def test_stored_scores_are_refused_if_the_marker_does_not_sort_first():
    with pytest.raises(ValueError, match="unlabeled=9 does not sort first"):
        RejectOptionClassifier(unlabeled=9, scorer="precomputed").fit(np.eye(3), [0, 1, 9])


def test_a_frame_that_goes_by_position_draws_a_warning_if_the_marker_does_not_sort_first():
    classifier, y = RejectOptionClassifier(unlabeled="z", scorer="precomputed"), list("abz")
    classifier.reduce(pd.DataFrame(np.eye(3), columns=y), y)
    with pytest.warns(UserWarning, match="unlabeled='z' does not sort first"):
        classifier.reduce(pd.DataFrame(np.eye(3)), y)


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_no_more_rows_are_rejected_than_are_thought_unseen():
    excess = []
    for rng in map(np.random.default_rng, range(6)):
        truth = rng.integers(3, size=1000)
        X = sparse.csr_array(rng.poisson(rng.gamma(0.3, 0.2, (3, 1500))[truth] / 4))
        found = RejectOptionClassifier(random_state=0).fit(
            X[:700], np.where(np.arange(700) < 450, truth[:700], -1)
        )
        excess.append(found.predict_proba(X[700:])[:, -1].mean() - found.unlabeled_shares_[-1])
    assert max(excess) < 0.01


def test_about_as_many_of_the_batch_are_rejected_as_are_estimated_to_be_unseen():
    rejected, estimated = 0, 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        topics = rng.dirichlet(np.full(2000, 0.5)) * rng.lognormal(sigma=0.5, size=(4, 2000))
        truth = np.append(rng.integers(3, size=960), np.full(40, 3))
        X = sparse.csr_array(rng.poisson(50 * topics[truth]))
        y = np.where(np.arange(1000) < 600, truth, -1)
        classifier = RejectOptionClassifier(random_state=0).fit(X, y)
        rejected += np.sum(classifier.predict(X[600:]) == 3)
        estimated += 400 * classifier.unlabeled_shares_[-1]
    assert estimated > 30
    assert rejected == pytest.approx(estimated, rel=0.25)


def test_a_batch_with_nothing_unseen_has_narrow_intervals():
    shares = [0.55, 0.3, 0.15, 0]
    classifier = RejectOptionClassifier(random_state=0).fit(*open_batch(shares, [500] * 4))
    low, high = classifier.unlabeled_shares_interval_
    assert ((low <= shares) & (shares <= high)).all()
    assert (high - low).max() < 0.2
