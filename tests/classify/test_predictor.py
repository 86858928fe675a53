"""A predictor answers as its classifier does, and a criterion can change after the fit."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from problems import SUPERVISED, make, problem
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from weaksup import IdentificationWarning
from weaksup.datasets import make_contaminated
from weaksup.reductions import LabelNoiseClassifier, PUClassifier, RejectOptionClassifier
from weaksup.scoring import DefaultScorer

CLASSIFIERS = [name for name in SUPERVISED if hasattr(make(name), "predictor")]


def skewed(n_rows, seed=0):
    """Return overlapping classes of 90% and 10%, with a tenth of the labels flipped."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n_rows) < 0.1).astype(int)
    X = rng.normal(size=(n_rows, 3)) + 3 * truth[:, None] * [1, 0, 0]
    return X, truth ^ (rng.random(n_rows) < 0.1), truth


def quick(**parameters):
    return LabelNoiseClassifier(scorer=GaussianNB(), random_state=0, **parameters)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_loaded_predictor_answers_as_its_classifier(name):
    X, y, _ = problem(name)
    fitted, new = make(name).fit(X, y), problem(name, seed=1)[0]
    predictor = pickle.loads(pickle.dumps(fitted.predictor()))
    assert np.array_equal(predictor.predict(new), fitted.predict(new))
    assert np.array_equal(predictor.predict_proba(new), fitted.predict_proba(new))
    assert np.array_equal(predictor.risks_, fitted.risks_)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_predictor_does_not_grow_with_the_training_rows(name):
    fits = (make(name).fit(*problem(name, n_rows)[:2]) for n_rows in (400, 2400))
    small, large = (len(pickle.dumps(each.predictor())) for each in fits)
    assert large < small + 2000  # less than a byte for each further row


def test_a_predictor_matches_columns_by_name_and_ends_a_pipeline():
    X, y, truth = skewed(600)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    predictor = quick().fit(frame, y).predictor()
    assert np.array_equal(predictor.predict(frame[["c", "a", "b"]]), predictor.predict(frame))
    with pytest.raises(ValueError, match="'b'"):
        predictor.predict(frame[["a", "c"]])

    pipeline = make_pipeline(StandardScaler(), quick()).fit(X, y)
    shipped = make_pipeline(pipeline[0], clone(pipeline[-1].predictor()))
    assert shipped.score(X, truth) == np.mean(pipeline.predict(X) == truth)
    with pytest.raises(TypeError, match="cannot be fitted"):
        shipped.fit(X, y)


@pytest.mark.parametrize("scorer", [GaussianNB(), DefaultScorer(n_trees=5, n_landmarks=20)])
def test_a_predictor_says_what_input_it_takes_and_refuses_an_empty_one(scorer):
    X, y, _ = skewed(600)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    classifier = LabelNoiseClassifier(scorer=scorer, random_state=0).fit(frame, y)
    predictor = classifier.predictor()
    assert get_tags(predictor).input_tags == get_tags(scorer).input_tags
    for empty in (frame[:0], X[:0], []):
        for predict in (predictor.predict, classifier.predict_proba):
            with pytest.raises(ValueError, match="X has no rows"):
                predict(empty)
    with pytest.raises(ValueError, match="'a' names several"):
        predictor.predict(frame[["a", "b", "c", "a"]])


def test_a_predictor_is_unmoved_by_what_happens_to_its_classifier():
    X, y, _ = skewed(600)
    classifier = quick().fit(X, y)
    predictor, before = classifier.predictor(), classifier.predict(X)
    classifier.set_criterion("accuracy").fit(X, 1 - y)
    assert np.array_equal(predictor.predict(X), before)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("criterion", ["minmax", "accuracy", 0.2])
def test_a_new_criterion_gives_what_a_fit_with_it_gives(name, criterion):
    X, y, _ = problem(name)
    X += np.random.default_rng(0).normal(scale=2, size=X.shape)
    with warnings.catch_warnings(action="ignore", category=IdentificationWarning):
        changed = pickle.loads(pickle.dumps(make(name, criterion="balanced").fit(X, y)))
        assert changed.set_criterion(criterion).criterion == criterion
        refitted = make(name, criterion=criterion).fit(X, y)
    assert np.array_equal(changed.predict(X), refitted.predict(X))
    assert np.array_equal(changed.risks_, refitted.risks_)


def test_a_bare_level_set_later_still_bounds_false_positives():
    X, _, truth = skewed(4000)
    y = np.where(truth * (np.arange(4000) % 2), "a positive", "unlabeled")
    classifier = PUClassifier(pos_label="a positive", scorer=GaussianNB(), random_state=0)
    predicted = classifier.fit(X, y).set_criterion(0.3).predict(X)
    assert 0.2 < np.mean(predicted[truth == 0] == "a positive") < 0.33


def test_a_bad_criterion_changes_nothing():
    X, y, _ = skewed(600)
    classifier = quick().fit(X, y)
    before = classifier.predict(X)
    with pytest.raises(ValueError, match="Did you mean 'accuracy'"):
        classifier.set_criterion("acuracy")
    assert classifier.criterion == "minmax"
    assert np.array_equal(classifier.predict(X), before)


@pytest.mark.parametrize("call", [("predictor",), ("summary",), ("set_criterion", "minmax")])
def test_an_unfitted_classifier_says_so(call):
    with pytest.raises(NotFittedError):
        getattr(quick(), call[0])(*call[1:])


def test_the_summary_estimates_both_rules():
    X, y, _ = skewed(20_000)
    new, _, truth = skewed(20_000, seed=1)
    classifier = LabelNoiseClassifier(random_state=0).fit(X, y)
    rows = {row[0]: row for row in classifier.summary().tables[-1].rows[1:]}
    assert list(rows) == ["minmax (in use)", "accuracy"]
    for name, (*_, accuracy, worst) in rows.items():
        is_wrong = classifier.set_criterion(name.split()[0]).predict(new) != truth
        assert float(accuracy) == pytest.approx(1 - is_wrong.mean(), abs=0.02)
        greatest = max(is_wrong[truth == each].mean() for each in (0, 1))
        assert float(worst.split(",")[0]) == pytest.approx(greatest, abs=0.07)


def test_the_summary_says_when_its_accuracy_is_that_of_the_unlabeled_rows():
    X, _, truth = skewed(8000)
    X[:, 0] -= 1.5 * truth
    y = truth * (np.arange(8000) % 3 > 0)
    classifier = PUClassifier(criterion="accuracy", scorer=GaussianNB(), random_state=0).fit(X, y)
    table, is_right = classifier.summary().tables[-1], classifier.predict(X) == truth
    assert "for the unlabeled rows" in table.caption
    shown = float(table.rows[1][2])
    assert abs(shown - is_right[y == 0].mean()) < abs(shown - is_right.mean())
    assert "unlabeled" not in quick().fit(*skewed(600)[:2]).summary().tables[-1].caption


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_the_summary_gives_no_accuracy_if_the_features_say_nothing():
    X, y, _ = skewed(600)
    table = quick().fit(X[:, 1:], y).summary().tables[-1]
    assert [row[2:] for row in table.rows[1:]] == [["unknown", "unknown"]] * 2


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_the_summary_names_the_classes_whose_errors_are_assumed():
    X, y, _ = skewed(2000)
    labels = np.where(np.arange(2000) < 12, "rare", y)
    assert "on 'rare' are only assumed" in quick().fit(X, labels).summary().tables[-1].caption


def test_the_summary_keeps_labels_as_text():
    X, y, _ = skewed(600)
    summary = quick(criterion=[[0, 1], [5, 0]]).fit(X, np.array(["<b>", "<i>"])[y]).summary()
    assert "your own (in use)" in str(summary)
    assert "<i>" in str(summary)
    assert "<i>" not in summary._repr_html_()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_default_scorers_predictor_has_no_array_over_the_rows(name):
    lengths = set()

    class Spy(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray):
                lengths.update(value.shape)
            return NotImplemented

    X, y, _ = problem(name, n_rows=404)
    fitted = make(name, scorer=DefaultScorer(n_trees=10, n_landmarks=50)).fit(X, y)
    Spy(io.BytesIO()).dump(fitted.predictor())
    assert len(X) not in lengths
    Spy(io.BytesIO()).dump(fitted)
    assert len(X) in lengths


def test_an_absent_unseen_class_is_not_the_worst_in_the_summary():
    samples = make_contaminated([[1, 0], [0, 1], [0.5, 0.5]], 300, separation=6, random_state=0)
    fitted = RejectOptionClassifier(scorer=GaussianNB(), random_state=0)
    fitted.fit(np.vstack(samples), np.repeat([0, 1, -1], 300))
    in_use = fitted.summary().tables[-1].rows[1]
    assert float(in_use[-1].split(",")[0]) < 0.1
