import re

import numpy as np
import pytest
from planted import BINARY, QUICK, noisy_gaussians
from problems import make, problem

from weaksup import IdentificationWarning
from weaksup.reductions import LabelNoiseClassifier

KINDS = {
    "class_skew": "batch",
    "crowd": "votes",
    "label_noise": "labels",
    "label_proportions": "bags",
    "labeling_functions": "votes",
    "partial_labels": "candidates",
    "pu": "positives",
    "reject_option": "batch",
}
JARGON = re.compile(r"(?<!random )\bsamples?\b|kappa|equation|mixing|contaminat|identified|[Πκ]")


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_a_summary_speaks_of_the_users_kind_of_label(name, kind):
    X, y, _ = problem(name)
    found = make(name).fit(X, y).decontamination_
    assert found.diagnostics.wording.kind == kind
    assert not JARGON.search(" ".join(str(found).split()))
    assert "rows_to_check" in str(found)


def test_features_that_say_nothing_give_no_figure_as_a_finding():
    X, y, _ = problem("pu")
    with pytest.warns(IdentificationWarning, match="labelled rows apart from the unlabeled"):
        found = make("pu").fit(np.random.default_rng(0).normal(size=X.shape), y).decontamination_
    assert str(found).splitlines()[1] == "Nothing could be estimated."


def test_a_warning_points_to_the_callers_line():
    X, y, _ = problem("label_noise")
    with pytest.warns(IdentificationWarning) as caught:
        make("label_noise").fit(np.random.default_rng(0).normal(size=X.shape), y)
    assert caught[0].filename == __file__


def words(fitted):
    return " ".join(str(fitted.summary()).split())


def test_an_estimate_that_is_not_acted_on_is_explained():
    X, y, _ = noisy_gaussians(np.eye(2), separation=0.7)
    with pytest.warns(IdentificationWarning):
        fitted = LabelNoiseClassifier(**QUICK).fit(X, y)
    assert fitted.wrong_share_ > 0.05
    assert f"{fitted.wrong_share_:.1%}, includes what may be only overlap" in words(fitted)


def test_clean_separate_classes_are_not_said_to_be_past_telling():
    X, y, _ = noisy_gaussians(np.eye(2), separation=8)
    said = words(LabelNoiseClassifier(**QUICK).fit(X, y))
    assert "Few labels if any seem wrong" in said
    assert "cannot tell" not in said


def test_a_summary_rests_on_the_rates_that_were_given():
    X, y, _ = noisy_gaussians(BINARY)
    said = words(LabelNoiseClassifier(flip_rates=BINARY, **QUICK).fit(X, y))
    assert "the given rates are right" in said
    assert "unmistakable" not in said


def test_labels_that_are_taken_as_right_are_not_sent_to_be_checked():
    X, _, y = noisy_gaussians(BINARY)
    fitted = make("class_skew").fit(X, y)
    assert not len(fitted.rows_to_check(100))
    assert "assumes that the labels are right" in words(fitted)
    assert "rows_to_check" not in words(fitted)


@pytest.mark.parametrize("n_gold", [0, 50])
def test_a_summary_says_which_class_is_unseen_and_how_common(n_gold):
    X, _, truth = noisy_gaussians(np.eye(3), 900)
    y = np.where((truth == 2) | (np.arange(900) % 2 == 0), -1, truth)
    gold = np.where(np.arange(900) < n_gold, truth, np.nan)
    fitted = make("reject_option").fit(X, y, gold=gold)
    share = f"{fitted.unlabeled_shares_[2]:.1%} of the unlabeled rows"
    assert f"{share} are of an unseen class, called 2" in words(fitted)
    assert "unseen" not in words(make("class_skew").fit(*problem("class_skew")[:2]))


@pytest.mark.parametrize("label_chance", [None, 0.5])
def test_a_summary_counts_the_positives_though_gold_contradicts_a_label(label_chance):
    X, y, truth = noisy_gaussians([[1, 0], [0.5, 0.5]], 900)
    gold = np.where(np.arange(900) < 50, truth, np.nan)
    gold[y.argmax()] = 0
    with pytest.warns(IdentificationWarning, match="no label is taken as certain"):
        fitted = make("pu").fit(X, y, gold=gold, label_chance=label_chance)
    share = f"{fitted.unlabeled_shares_[1]:.1%} of the unlabeled rows"
    assert f"{share} are of the class 1" in words(fitted)
