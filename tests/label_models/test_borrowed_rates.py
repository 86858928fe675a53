import dask.array as da
import numpy as np
import pytest
from planted import cyclic
from scipy.special import softmax

from weaksup.datasets import flip_labels
from weaksup.reductions import LabelNoiseClassifier

N_CLASSES = 40
UNIFORM = 0.8 * np.eye(N_CLASSES) + 0.2 / N_CLASSES


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("rates", [UNIFORM, cyclic(N_CLASSES, 0.2)], ids=["uniform", "pairs"])
@pytest.mark.parametrize("tail", [0, 1])
def test_many_small_classes_keep_the_false_discovery_rate(rates, tail):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, N_CLASSES + 1) ** tail
    truth = rng.choice(N_CLASSES, 1600, p=shares / shares.sum())
    X = rng.normal(rng.normal(size=(N_CLASSES, 16))[truth])
    y = flip_labels(truth, rates, random_state=1)
    found = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(X, y)
    wrong, listed = y != truth, found.label_errors(fdr=0.1)
    assert found.wrong_share_ == pytest.approx(wrong.mean(), abs=0.05)
    low, high = found.wrong_share_interval_
    assert low + 0.015 < found.wrong_share_ < high < low + 0.25
    assert wrong[listed].mean() > 0.85
    assert wrong[listed].sum() > 0.6 * wrong.sum()


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize(("n_classes", "wrong_share"), [(60, 0.2), (300, 0.2), (60, 0)])
def test_wrong_labels_are_found_among_classes_of_five_rows(n_classes, wrong_share):
    rng, truth = np.random.default_rng(0), np.arange(5 * n_classes) % n_classes
    evidence = rng.standard_normal((len(truth), n_classes)) + 5 * np.eye(n_classes)[truth]
    scores = (1 - wrong_share) * softmax(5 * evidence, axis=1) + wrong_share / n_classes
    y = np.where(rng.random(len(truth)) < wrong_share, rng.permutation(truth), truth)
    flagged = (
        LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(scores, y).label_errors()
    )
    n_wrong, n_found = np.sum(y != truth), np.sum((y != truth)[flagged])
    assert n_found >= 0.9 * max(n_wrong, len(flagged))


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_a_dask_array_that_is_collected_whole_is_counted_once():
    rng, truth = np.random.default_rng(0), np.arange(1200) % N_CLASSES
    evidence = rng.standard_normal((len(truth), N_CLASSES)) + 3 * np.eye(N_CLASSES)[truth]
    scores, y = softmax(3 * evidence, axis=1) @ UNIFORM, flip_labels(truth, UNIFORM, random_state=1)
    plain, lazy = (
        LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(X, y)
        for X in (scores, da.from_array(scores, (500, -1)))
    )
    assert lazy.mixing_ == pytest.approx(plain.mixing_, abs=0.001)
