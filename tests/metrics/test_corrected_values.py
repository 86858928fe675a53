"""Metrics from weak labels equal scikit-learn's from clean ones, if the labels flip as expected."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from planted import BINARY, QUICK, cyclic, noisy_gaussians
from sklearn import metrics as clean
from sklearn.exceptions import NotFittedError

from weaksup import metrics
from weaksup.datasets import make_contaminated
from weaksup.mixing import mixing_from_flip_rates
from weaksup.reductions import ClassSkewClassifier, LabelNoiseClassifier, PUClassifier

THREE = cyclic(3, 0.2)
PU = np.array([[1, 0], [0.6, 0.4]])


def model_output(shares, n_rows=300, seed=0):
    """Return true classes, predictions, and scores for class 1 that have ties."""
    rng = np.random.default_rng(seed)
    y_true = rng.choice(len(shares), n_rows, p=shares)
    margins = rng.normal(1.5 * np.eye(len(shares))[y_true])
    return y_true, margins.argmax(axis=1), margins[:, 1].round(1)


def as_expected(flip_rates, y_true):
    """Give each row every label, weighted by its chance. Return the rows, labels and weights."""
    rows, y = np.nonzero(flip_rates[y_true])
    return rows, y, flip_rates[y_true[rows], y]


@pytest.fixture(params=["flip_rates", "mixing"])
def three_classes(request):
    y_true, y_pred, score = model_output([0.5, 0.3, 0.2])
    rows, y, weight = as_expected(THREE, y_true)
    matrices = {"flip_rates": THREE, "mixing": mixing_from_flip_rates(THREE, np.bincount(y_true))}
    keywords = {"sample_weight": weight, request.param: matrices[request.param]}
    return y_true, y_pred, score, rows, y, keywords


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("accuracy_score", {}),
        ("balanced_accuracy_score", {}),
        *[("confusion_matrix", {"normalize": how}) for how in (None, "true", "pred", "all")],
        *[
            (name, {"average": average})
            for name in ("precision_score", "recall_score", "f1_score")
            for average in (None, "micro", "macro", "weighted")
        ],
    ],
)
def test_predictions_get_their_clean_metrics(three_classes, name, options):
    y_true, y_pred, _, rows, y, keywords = three_classes
    found = getattr(metrics, name)(y, y_pred[rows], **options, **keywords)
    assert_allclose(found, getattr(clean, name)(y_true, y_pred, **options))


def test_scores_get_their_clean_curves_and_areas(three_classes):
    y_true, _, score, rows, y, keywords = three_classes
    for name in ("roc_curve", "precision_recall_curve"):
        found = getattr(metrics, name)(y, score[rows], pos_label=1, **keywords)
        expected = getattr(clean, name)(y_true == 1, score, drop_intermediate=False)
        for ours, theirs in zip(found, expected, strict=True):
            assert_allclose(ours, theirs, atol=1e-9)
    for name in ("roc_auc_score", "average_precision_score"):
        found = getattr(metrics, name)(y, score[rows], pos_label=1, **keywords)
        assert found == pytest.approx(getattr(clean, name)(y_true == 1, score))


@pytest.mark.parametrize("source", ["flip_rates", "mixing"])
def test_pu_metrics_refer_to_the_unlabeled_rows(source):
    y_true, y_pred, _ = model_output([0.6, 0.4])
    rows, y, weight = as_expected(PU, y_true)
    matrix = PU if source == "flip_rates" else mixing_from_flip_rates(PU, np.bincount(y_true))
    keywords = {"sample_weight": weight, source: matrix}
    among_unlabeled = clean.confusion_matrix(y_true, y_pred, sample_weight=PU[y_true, 0])
    for labels in (y, np.where(y, 1, np.nan)):
        found = metrics.confusion_matrix(labels, y_pred[rows], unlabeled=0, **keywords)
        assert_allclose(found, among_unlabeled)
    found = metrics.confusion_matrix(y, y_pred[rows], **keywords)
    assert_allclose(found, clean.confusion_matrix(y_true, y_pred))


@pytest.mark.parametrize("names", [["no", "yes"], [False, True], [1, 2], [-1.0, 1.0]])
def test_labels_of_any_type_follow_scikit_learns_positive_class(names):
    y_true, y_pred, score = model_output([0.6, 0.4])
    rows, y, weight = as_expected(BINARY, y_true)
    y_true, y_pred, y = (np.array(names)[codes] for codes in (y_true, y_pred, y))
    keywords = {"sample_weight": weight, "flip_rates": BINARY}
    options = {"pos_label": "no"} if "no" in names else {}
    found = metrics.f1_score(pd.Categorical(y), y_pred[rows].tolist(), **options, **keywords)
    assert found == pytest.approx(clean.f1_score(y_true, y_pred, **options))
    found = metrics.roc_auc_score(y, score[rows], **keywords)
    assert found == pytest.approx(clean.roc_auc_score(y_true, score))


def test_a_frame_is_read_by_its_labels():
    frame = pd.DataFrame(BINARY, index=["a", "b"], columns=["a", "b"]).iloc[::-1]
    found = metrics.confusion_matrix(list("a" * 12 + "b" * 8), ["a"] * 20, flip_rates=frame)
    assert_allclose(found, [[10, 0], [10, 0]])


@pytest.mark.parametrize("seed", range(5))
def test_a_small_test_set_gives_a_valid_matrix_with_the_right_margins(seed):
    flip_rates = cyclic(5, 0.3)
    _, y, y_true = noisy_gaussians(flip_rates, 200, seed=seed)
    unbiased = np.linalg.solve(flip_rates.T, clean.confusion_matrix(y, y_true))
    found = metrics.confusion_matrix(y, y_true, flip_rates=flip_rates)
    assert unbiased.min() < -1
    assert found.min() >= 0
    assert_allclose(found.sum(axis=0), np.bincount(y_true), atol=1e-4)
    assert_allclose(found.sum(axis=1), unbiased.sum(axis=1), atol=1e-4)
    risks = metrics.class_risks(y, y_true, flip_rates=flip_rates)
    assert_allclose(risks, (1 - np.diag(unbiased) / unbiased.sum(axis=1)).clip(0, 1))


@pytest.mark.parametrize("seed", range(5))
def test_a_small_test_set_gives_monotone_curves_that_enclose_the_areas(seed):
    X, y, _ = noisy_gaussians(BINARY, 100, seed=seed)
    fpr, tpr, _ = metrics.roc_curve(y, X[:, 1], flip_rates=BINARY)
    precision, recall, _ = metrics.precision_recall_curve(y, X[:, 1], flip_rates=BINARY)
    for rates in (fpr, tpr, recall[::-1]):
        assert (rates[0], rates[-1]) == (0, 1)
        assert np.diff(rates).min() >= 0
    assert 0 <= precision.min() <= precision.max() <= 1
    area = metrics.roc_auc_score(y, X[:, 1], flip_rates=BINARY)
    assert area == pytest.approx(clean.auc(fpr, tpr))
    area = metrics.average_precision_score(y, X[:, 1], flip_rates=BINARY)
    assert area == pytest.approx(-np.diff(recall) @ precision[:-1])


@pytest.fixture(scope="module")
def noise_classifier():
    return LabelNoiseClassifier(**QUICK).fit(*noisy_gaussians(BINARY)[:2])


def test_estimated_noise_transfers_to_other_class_shares(noise_classifier):
    y_true, y_pred, _ = model_output([0.9, 0.1])
    rows, y, weight = as_expected(noise_classifier.flip_rates_, y_true)
    for source in (noise_classifier, noise_classifier.decontamination_):
        found = metrics.f1_score(y, y_pred[rows], sample_weight=weight, decontamination=source)
        assert found == pytest.approx(clean.f1_score(y_true, y_pred))


def test_labels_that_may_be_clean_are_not_corrected(noise_classifier):
    found = noise_classifier.decontamination_
    found = attrs.evolve(found, supported_mixing=np.eye(2))
    y, y_pred, _ = model_output([0.6, 0.4])
    accuracy = metrics.accuracy_score(y, y_pred, decontamination=found)
    assert accuracy == pytest.approx(np.mean(y == y_pred))


def test_a_pu_estimate_transfers_to_another_number_of_positives():
    X = np.vstack(make_contaminated([[0.7, 0.3], [0, 1]], random_state=0))
    fitted = PUClassifier(**QUICK).fit(X, [None] * 1000 + ["fraud"] * 1000)
    share = fitted.unlabeled_shares_[0]
    # A model that finds four frauds in five, and raises no false alarm.
    y, y_pred = ["fraud", "fraud", None, None], ["fraud", "not fraud"] * 2
    weight = [4, 1, 800 * share, 1000 - 800 * share]
    keywords = {"sample_weight": weight, "decontamination": fitted}
    assert metrics.accuracy_score(y, y_pred, **keywords) == pytest.approx(1 - 0.2 * share)
    assert metrics.recall_score(y, y_pred, **keywords) == pytest.approx(0.8)
    with pytest.raises(ValueError, match="no rows for 'fraud'"):
        metrics.accuracy_score(y[2:], y_pred[2:], decontamination=fitted)


def test_clean_rows_are_weighted_to_the_shares_of_the_batch():
    X = np.vstack(make_contaminated([[1, 0], [0, 1], [0.9, 0.1]], 500, random_state=0))
    fitted = ClassSkewClassifier(unlabeled=9, **QUICK).fit(X, np.repeat([0, 1, 9], 500))
    for y in ([0, 1], [0, 1, 9]):
        accuracy = metrics.accuracy_score(y, [0] * len(y), decontamination=fitted)
        assert accuracy == pytest.approx(fitted.unlabeled_shares_[0])


def test_a_class_that_the_test_set_lacks_has_no_risk_and_leaves_the_mean():
    y, y_pred, known = list("aabb"), list("abbb"), {"flip_rates": np.eye(3), "labels": list("cba")}
    assert_allclose(metrics.class_risks(y, y_pred, **known), [np.nan, 0, 0.5])
    assert metrics.recall_score(y, y_pred, average="macro", **known) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("y", "keywords", "error", "message"),
    [
        ([0, 1], {}, ValueError, "exactly one.*none"),
        ([0, 1], {"mixing": BINARY, "flip_rates": BINARY}, ValueError, "flip_rates and mixing"),
        ([0, 1], {"flip_rate": BINARY}, TypeError, "Did you mean 'flip_rates'"),
        ([0, 1], {"flip_rates": THREE}, ValueError, "list them all in labels"),
        ([0, 1], {"flip_rates": [[0.5, 0.5]] * 2}, ValueError, "singular"),
        ([0, 1], {"mixing": [[1, 0], [np.nan] * 2]}, ValueError, "fully known"),
        ([0, 1], {"flip_rates": THREE, "labels": [0, 1, 2]}, ValueError, "needs two classes"),
        ([0, 2], {"flip_rates": BINARY, "labels": [0, 2]}, ValueError, "y_pred holds 1"),
        ([0, 0], {"mixing": BINARY}, ValueError, "no rows for 1"),
        ([None, 1], {"mixing": BINARY}, ValueError, "no unlabeled rows"),
        (["a", "b"], {"mixing": BINARY}, ValueError, "mix types"),
        ([0, 1, 1], {"mixing": BINARY}, ValueError, "got 3 and 2"),
        ([0, 1], {"mixing": BINARY, "pos_label": 2}, ValueError, "Set pos_label"),
        ([0, 1], {"decontamination": PUClassifier()}, NotFittedError, "not fitted"),
        ([0, 1], {"decontamination": BINARY}, TypeError, "got ndarray"),
    ],
)
def test_a_wrong_argument_is_explained(y, keywords, error, message):
    with pytest.raises(error, match=message):
        metrics.precision_score(y, [0, 1], **keywords)


@pytest.mark.parametrize(
    ("y", "score", "message"),
    [([0, 1], np.eye(2), "one finite number"), ([0, 0], [0.1, 0.2], "none or all")],
)
def test_scores_that_give_no_curve_are_refused(y, score, message):
    with pytest.raises(ValueError, match=message):
        metrics.roc_curve(y, score, flip_rates=BINARY, labels=[0, 1])


@pytest.mark.parametrize(
    ("y", "y_pred", "message"),
    [
        ([0, 1], [0.2, 0.7], "not scores or probabilities"),
        ([0, 1], np.eye(2), r"y_pred must be one class.*\(2, 2\)"),
        ([0, 1], None, "y_pred must be one class"),
        ([0, 1], [0, np.nan], "y_pred is missing in row 1"),
        ([], [], "at least one row"),
    ],
)
def test_predictions_that_are_not_classes_are_explained(y, y_pred, message):
    with pytest.raises(ValueError, match=message):
        metrics.accuracy_score(y, y_pred, flip_rates=BINARY)


def test_a_models_output_may_be_a_column():
    y, y_pred, score = model_output([0.6, 0.4])
    for metric, output in ((metrics.f1_score, y_pred), (metrics.roc_auc_score, score)):
        assert metric(y, output[:, None], flip_rates=BINARY) == metric(y, output, flip_rates=BINARY)


def test_a_test_set_may_have_one_row_of_each_of_many_classes():
    y_pred = np.arange(30).clip(3)
    assert metrics.accuracy_score(range(30), y_pred, flip_rates=np.eye(30)) == pytest.approx(0.9)


def test_a_label_without_rows_is_named_as_it_is_written():
    with pytest.raises(ValueError, match="no rows for 'None of these'"):
        metrics.accuracy_score(["a"], ["a"], mixing=BINARY, labels=["a", "None of these"])
