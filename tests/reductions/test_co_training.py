"""Co-training on Gaussian views, whose best error is known in closed form."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from scipy import sparse
from scipy.special import expit, ndtr
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from weaksup import IdentificationWarning, from_config
from weaksup.reductions import CoTrainingClassifier

SEPARATION = 3.0
#: The error of the best rule for both views. For one view it is four times as great.
BEST_ERROR = ndtr(-SEPARATION / np.sqrt(2))


def draw(n_rows=1000, n_classes=2, seed=0, correlation=0.0):
    """Return two views of four columns each, and the classes, which take turns."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % n_classes
    means = SEPARATION / np.sqrt(2) * np.eye(n_classes, 4)[truth]
    first, own = rng.normal(size=(2, n_rows, 4))
    second = correlation * first + np.sqrt(1 - correlation**2) * own
    return np.hstack([means + first, means + second]), truth


def hide(truth, n_labels=6):
    return np.where(np.arange(len(truth)) < n_labels, truth, -1)


def fit(X, y=None, **parameters):
    return CoTrainingClassifier(**QUICK | parameters).fit(X, y)


def rough(view):
    """A rule that errs on Φ(-0.95) = 17% of each class."""
    return (view[:, 1] - view[:, 0] + np.sqrt(3) * view[:, 2] > 0).astype(int)


X, TRUTH = draw()
Y = hide(TRUTH)
X_TEST, TRUTH_TEST = draw(6000, seed=99)


def is_near_best(classifier):
    return 1 - classifier.score(X_TEST, TRUTH_TEST) < BEST_ERROR + 0.01


@pytest.fixture(scope="module")
def fitted():
    return fit(X, Y)


def test_six_labels_reach_the_best_error_of_both_views(fitted):
    assert is_near_best(fitted)
    assert_allclose(fitted.risks_, BEST_ERROR, atol=0.01)
    exact = expit(SEPARATION / np.sqrt(2) * X_TEST @ np.tile([-1, 1, 0, 0], 2))
    assert np.abs(fitted.predict_proba(X_TEST)[:, 1] - exact).mean() < 0.015


def test_three_classes_are_learnt():
    X, truth = draw(1500, 3)
    assert fit(X, hide(truth, 9)).score(*draw(3000, 3, seed=1)) > 1 - 2 * BEST_ERROR - 0.01


def test_a_given_label_is_kept_even_if_both_views_dispute_it():
    y = Y.copy()
    y[0] = 1
    classifier = fit(X, y, rule=rough)
    assert_array_equal(classifier.posterior_[:6], np.eye(2)[y[:6]])
    assert classifier.predict(X[:1]) == 0


def test_a_rule_needs_no_labels_and_its_errors_are_measured():
    classifier = fit(X, rule=rough)
    assert is_near_best(classifier)
    assert_allclose(classifier.mixing_, [[0.83, 0.17], [0.17, 0.83]], atol=0.05)


def test_given_labels_name_the_classes_of_a_rule_that_is_mostly_wrong():
    def backwards(view):
        return (view[:, 1] < 0).astype(int)

    classifier = fit(X, Y, rule=backwards)
    assert is_near_best(classifier)
    shares = [[np.mean(TRUTH[backwards(X) == k] == true) for true in (0, 1)] for k in (0, 1)]
    assert_allclose(classifier.mixing_, shares, atol=0.07)
    low, high = classifier.mixing_interval_
    assert ((low <= classifier.mixing_) & (classifier.mixing_ <= high)).all()


def test_a_rule_may_abstain():
    def when_sure(view):
        return np.where(np.abs(view[:, 2]) < 0.7, np.array(["no", "yes"])[rough(view)], None)

    classifier = fit(X, rule=when_sure)
    assert_array_equal(classifier.decontamination_.counted, np.abs(X[:, 2]) < 0.7)
    assert classifier.score(X_TEST, np.array(["no", "yes"])[TRUTH_TEST]) > 0.97


def test_a_rule_for_one_class_leaves_its_abstentions_to_the_other():
    assert is_near_best(fit(X, Y, rule=lambda view: np.where(view[:, 1] > 2, 1, -1)))


def test_a_frozen_classifier_is_a_rule_that_survives_cloning():
    rule = FrozenEstimator(LogisticRegression().fit(X_TEST[:6, :4], TRUTH_TEST[:6]))
    assert is_near_best(clone(CoTrainingClassifier(rule=rule, **QUICK)).fit(X))


def test_a_level_bounds_one_class_s_error():
    predicted = fit(X, rule=rough, criterion={1: 0.1}).predict(X_TEST)
    assert abs(np.mean(predicted[TRUTH_TEST == 1] != 1) - 0.1) < 0.04


def test_score_counts_only_labelled_rows(fitted):
    y = np.where(np.arange(len(X)) < 100, 1 - fitted.predict(X), -1)
    y[:25] = 1 - y[:25]
    assert fitted.score(X, y) == 0.25
    with pytest.raises(ValueError, match="needs labelled rows"):
        fitted.score(X, np.full(len(X), -1))
    with pytest.raises(ValueError, match="y holds 'x', 'y', but the classes are 0, 1"):
        fitted.score(X, np.array(["x", "y"])[TRUTH])


def test_rows_without_weight_teach_nothing():
    junk = np.hstack([X[:, :4], np.roll(X[:, 4:], 1, axis=0)])
    classifier = CoTrainingClassifier(rule=rough, **QUICK)
    classifier.fit(np.vstack([X, junk]), sample_weight=np.repeat([1, 0], len(X)))
    assert is_near_best(classifier)


def test_a_label_of_no_weight_is_left_out_where_all_rows_have_labels():
    y = np.where(np.arange(len(X)) < 50, 7, TRUTH + 8)
    classifier = CoTrainingClassifier(**QUICK).fit(X, y, sample_weight=y != 7)
    assert (classifier.classes_.tolist(), classifier.n_rounds_) == ([8, 9], 0)
    assert classifier.score(X_TEST, TRUTH_TEST + 8) > 1 - BEST_ERROR - 0.01


def test_a_vote_of_no_weight_is_left_out():
    classifier = CoTrainingClassifier(rule=lambda view: np.append(7, rough(view)[1:]), **QUICK)
    classifier.fit(X, sample_weight=np.arange(len(X)) > 0)
    assert classifier.classes_.tolist() == [0, 1]
    assert is_near_best(classifier)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_are_read_by_name_and_other_columns_are_ignored(library, fitted):
    frame = library.DataFrame({"id": np.arange(len(X)), **dict(zip("abcdefgh", X.T, strict=True))})
    y = [None if label < 0 else "xy"[label] for label in Y]
    classifier = fit(frame, y, views=[list("abcd"), list("efgh")])
    reordered = frame[list(frame.columns)[::-1]]
    assert_allclose(classifier.predict_proba(reordered), fitted.predict_proba(X), atol=1e-4)


def test_the_order_of_the_rows_does_not_matter(fitted):
    assert_allclose(fit(X[::-1], Y[::-1]).posterior_[::-1], fitted.posterior_, atol=1e-3)


def test_sparse_views_are_sliced():
    views = slice(4), [4, 5, 6, -1]
    classifier = fit(sparse.coo_array(X), Y, views=views, scorer=LogisticRegression())
    assert classifier.score(sparse.csr_array(X_TEST), TRUTH_TEST) > 1 - BEST_ERROR - 0.01


def test_texts_are_read_by_the_scorer():
    rng, truth = np.random.default_rng(0), TRUTH[:300]
    words = rng.integers(30, size=(2, 300, 8)) + 15 * truth[:, None]
    title, body = ([" ".join(f"w{word}" for word in text) for text in view] for view in words)
    frame = pd.DataFrame({"title": title, "body": body})
    scorer = make_pipeline(make_column_transformer((CountVectorizer(), 0)), MultinomialNB())
    classifier = fit(frame, hide(truth), views=["title", "body"], scorer=scorer)
    assert classifier.score(frame, truth) > 0.98


def test_with_every_label_it_is_an_ordinary_classifier_of_both_views():
    leaky = np.column_stack([X, TRUTH + 0.01 * X_TEST[: len(X), 2]])
    classifier = fit(leaky, TRUTH, views=[range(4), range(4, 8)])
    assert classifier.n_rounds_ == 0
    misleading = np.column_stack([X_TEST, 1 - TRUTH_TEST])
    assert classifier.score(misleading, TRUTH_TEST) > 1 - BEST_ERROR - 0.01


def test_dependent_views_draw_a_warning():
    with pytest.warns(IdentificationWarning, match="share more than the class"):
        fit(draw(correlation=0.7)[0], rule=rough)


def test_a_rule_of_chance_draws_a_warning():
    with pytest.warns(IdentificationWarning, match="no better than chance"):
        fit(X, rule=lambda view: view[:, 2] > 0)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"views": [[0, 1], [1, 2]]}, "both hold 1"),
        ({"views": [[7], [-1]]}, "both hold 7"),
        ({"views": [0, 1, 2]}, "two sets of columns"),
        ({"views": [[0], [8]]}, "among the 8 columns"),
        ({"views": [[0], []]}, "selects none"),
        ({"views": [["a"], ["b"]]}, "not a data frame"),
        ({"scorer": "precomputed"}, "labels of its own making"),
        ({"criterion": "best", "rule": rough}, "criterion"),
        ({"rule": lambda view: [1] * len(view)}, "never votes for 0"),
        ({"rule": LogisticRegression()}, "FrozenEstimator"),
        ({"rule": lambda view: 1}, "one label for each"),
        ({"rule": lambda view: view[:, 0]}, "rule must return class labels"),
        ({"rule": lambda view: ["spam"] * len(view)}, "of the kind in y"),
        ({"rule": lambda view: [None] * len(view)}, "rule must vote"),
    ],
)
def test_a_wrong_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(X, Y, **parameters)


def test_labels_of_one_class_need_a_rule():
    with pytest.raises(ValueError, match="or pass a rule"):
        fit(X, hide(TRUTH, 1))


def test_views_survive_a_config_file(tmp_path):
    CoTrainingClassifier(views=(["a", "b"], np.arange(2, 4))).to_config(tmp_path / "job.toml")
    assert from_config(tmp_path / "job.toml").views == [["a", "b"], [2, 3]]


def test_unlabeled_rows_of_no_weight_get_their_class_from_the_labelled_ones():
    truth = np.arange(300) % 3
    rows = np.random.default_rng(0).normal(4 * np.eye(3)[truth][:, [0, 1, 2] * 2])
    y = np.where(np.arange(300) < 60, truth, -1)
    classifier = CoTrainingClassifier(random_state=0).fit(rows, y, sample_weight=y >= 0)
    assert np.mean(classifier.posterior_.argmax(axis=1) == truth) > 0.97


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize(("gap", "shared"), [(1.5, 0.0), (2.0, 0.5)])
def test_risks_allow_for_views_that_overlap_or_share_noise(gap, shared):
    runs = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        truth, common = np.arange(5000) % 2, np.tile(rng.normal(size=(5000, 3)), 2)
        rows = np.sqrt(1 - shared) * rng.normal(size=(5000, 6)) + np.sqrt(shared) * common
        rows += gap / np.sqrt(3) * truth[:, None]
        found = CoTrainingClassifier(random_state=0).fit(rows[:1000], hide(truth[:1000], 40))
        runs.append([found.risks_.mean(), 1 - found.score(rows[1000:], truth[1000:])])
    counted, error = np.mean(runs, axis=0)
    assert counted == pytest.approx(error, abs=0.03)


def test_a_rule_may_name_many_classes():
    truth = np.arange(100) % 25
    rows = np.tile(np.eye(25)[truth], 2)
    model = CoTrainingClassifier(rule=lambda view: view.argmax(axis=1)).reduce(rows, None)
    assert_array_equal(model.classes[model.sample], truth)


def test_gold_that_only_repeats_y_measures_nothing(fitted):
    with pytest.warns(IdentificationWarning, match="y labels every gold row"):
        repeated = CoTrainingClassifier(**QUICK).fit(X, Y, gold=Y)
    assert_array_equal(repeated.risks_, fitted.risks_)
    assert_array_equal(repeated.mixing_, fitted.mixing_)


def test_a_sheet_has_the_rows_to_check_for_any_type_of_count(fitted):
    assert_array_equal(fitted.review_sheet(X, np.int64(20))["row"], fitted.rows_to_check(20))


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("n_corrections", [15, 30, 1000])
def test_gold_that_holds_only_corrections_keeps_its_rows_and_misleads_no_others(n_corrections):
    truth = np.arange(600) % 2
    rows, y = np.random.default_rng(0).normal(truth[:, None], size=(600, 6)), hide(truth, 40)
    plain = fit(rows, y)
    wrong = np.flatnonzero(plain.posterior_.argmax(axis=1) != truth)[:n_corrections]
    gold = np.where(np.isin(np.arange(600), wrong), truth, -1)
    with pytest.warns(IdentificationWarning, match="picked for that"):
        corrected = CoTrainingClassifier(**QUICK).fit(rows, y, gold=gold)
    assert_array_equal(corrected.posterior_.argmax(axis=1)[wrong], truth[wrong])
    assert corrected.score(rows, truth) > plain.score(rows, truth) - 0.02
    assert_array_equal(corrected.risks_, plain.risks_)
