import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK, class_errors, cyclic, noisy_gaussians

from weaksup.datasets import flip_labels
from weaksup.reductions import CrowdClassifier, LabelingFunctionClassifier, aggregate_votes

RATES = [cyclic(3, 0.1), cyclic(3, 0.4), np.full((3, 3), 1 / 3), 0.5 * np.eye(3) + [0.5, 0, 0]]


def crowd(n_rows=3000, turnout=0.5, seed=0):
    X, _, y = noisy_gaussians(np.eye(3), n_rows, seed=seed)
    votes = np.column_stack([flip_labels(y, r, random_state=5 + k) for k, r in enumerate(RATES)])
    cast = np.random.default_rng(seed + 1).random(votes.shape) < turnout
    return X, np.where(cast, votes, -1), y


def test_each_annotators_rates_are_found():
    X, votes, _ = crowd()
    found = CrowdClassifier(**QUICK).fit(X, votes)
    # An annotator sees about 500 rows of each class.
    assert_allclose(list(found.flip_rates_.values()), RATES, atol=3.5 * 0.5 / np.sqrt(500))
    assert class_errors(found, 3).max() < 0.06
    low, high = found.decontamination_.flip_rates_interval
    truth = np.column_stack([RATES[who][:, label] for who, label in found.annotator_labels_])
    assert np.mean((low - 0.002 <= truth) & (truth <= high)) > 0.85
    assert (high - low).max() < 0.12


def test_features_identify_annotators_who_never_meet():
    X, votes, y = crowd(turnout=1)
    votes[np.arange(len(y))[:, None] % 4 != np.arange(4)] = -1
    found = CrowdClassifier(**QUICK).fit(X, votes)
    assert_allclose(found.flip_rates_[1], RATES[1], atol=0.1)
    assert np.mean(found.posterior_.argmax(axis=1) == y) > 0.95


def test_features_improve_on_the_votes_alone_and_fill_rows_without_any():
    X, votes, y = crowd()
    item, annotator = np.indices(votes.shape).reshape(2, -1)
    alone = aggregate_votes(item, annotator, votes.ravel(), unlabeled=-1).labels
    right = CrowdClassifier(**QUICK).fit(X, votes).posterior_.argmax(axis=1) == y
    assert right.mean() > np.mean(alone == y) + 0.15
    assert right[(votes < 0).all(axis=1)].mean() > 0.9


def test_gold_labels_are_kept_against_votes_and_features():
    X, votes, y = crowd(600)
    gold = np.where(np.arange(600) < 60, y, -1)
    gold[0] = (y[0] + 1) % 3
    found = CrowdClassifier(**QUICK).fit(X, votes, gold=gold)
    assert_array_equal(found.posterior_[:60], np.eye(3)[gold[:60]])
    assert list(found.flip_rates_) == [0, 1, 2, 3]
    assert len(found.mixing_) == 4 * 3


def test_gold_corrects_the_rates_of_annotators_who_all_follow_the_wrong_feature():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y, seen = 1 * (X[:, 0] > 0), 1 * (X.sum(axis=1) > 0)
    votes = np.column_stack([np.full(2000, -1), *(seen ^ (rng.random(2000) < 0.05) for _ in "abc")])
    weak, checked = (
        CrowdClassifier(**QUICK).fit(X, votes, gold=np.where(np.arange(2000) < n, y, None))
        for n in (0, 200)
    )
    assert list(checked.flip_rates_) == [1, 2, 3]
    assert weak.flip_rates_[1].diagonal().min() > 0.9
    assert_allclose(checked.flip_rates_[1].diagonal(), np.mean(votes[:, 1] == y), atol=0.06)


def test_a_frame_names_its_annotators_and_classes():
    X, votes, _ = crowd(600)
    frame = pd.DataFrame(np.array(["a", "b", "c", None])[votes], columns=list("wxyz"))
    named, plain = (CrowdClassifier(**QUICK).fit(X, y) for y in (frame, votes))
    assert_array_equal(named.flip_rates_["x"], plain.flip_rates_[1])
    assert_array_equal(named.predict(X), np.array(list("abc"))[plain.predict(X)])


def test_score_is_the_true_accuracy():
    X, votes, y = crowd(6000)
    found = CrowdClassifier(**QUICK).fit(X[:3000], votes[:3000])
    accuracy = np.mean(found.predict(X[3000:]) == y[3000:])
    assert found.score(X[3000:], votes[3000:]) == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize(
    ("y", "gold", "message"),
    [
        ([["a", "b"], ["a"]], None, "None where there is no vote"),
        ([{"ann": "a"}, {"bob": "b"}], None, "first row is .*Pass a data frame"),
        (["a", "b"], {0: "a"}, "one entry for each of the 2 rows"),
        (["a", "b"], ["A", "B"], "gold holds 'A', 'B', but the classes are 'a', 'b'"),
    ],
)
def test_votes_and_gold_in_another_form_are_explained(y, gold, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CrowdClassifier().fit([[0], [1]], y, gold=gold)


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("reduction", [CrowdClassifier, LabelingFunctionClassifier])
def test_a_few_rows_of_many_classes_can_be_scored(reduction):
    truth = np.arange(600) % 30
    scores, votes = 0.01 + 0.7 * np.eye(30)[truth], np.c_[truth, truth, truth]
    fitted = reduction(scorer="precomputed", random_state=0).fit(scores, votes)
    votes[:, 1:] = -1
    assert fitted.score(scores[:30], votes[:30]) > 0.95
    with pytest.raises(ValueError, match="no votes"):
        fitted.score(scores[:30], np.full((30, 3), -1))
