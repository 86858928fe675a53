import numpy as np
import pytest
from numpy.testing import assert_allclose
from planted import QUICK, cyclic, noisy_gaussians

from weaksup import IdentificationWarning
from weaksup.datasets import make_contaminated
from weaksup.diagnostics._overlap import without_overlap
from weaksup.mixing import flip_rates_from_mixing, mixing_from_flip_rates
from weaksup.reductions import LabelNoiseClassifier


def two_pairs(distance, second_rate):
    """Return rows of a and b, far apart with a fifth of their labels swapped, and of c and d."""
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=4000)
    X = rng.normal(np.diag([5, 5, 0, distance])[truth])
    y = truth ^ (rng.random(4000) < np.where(truth < 2, 0.2, second_rate))
    return X, np.array(list("abcd"))[y], y != truth, truth >= 2


@pytest.mark.parametrize("distance", [0.5, 1.0])
def test_noise_in_one_pair_does_not_get_the_overlap_of_another_flagged(distance):
    X, y, wrong, in_second = two_pairs(distance, 0)
    with pytest.warns(IdentificationWarning, match=r"pairs \('c', 'd'\) may only overlap"):
        found = LabelNoiseClassifier(random_state=0).fit(X, y)
    flagged = np.isin(np.arange(len(y)), found.label_errors())
    assert flagged[in_second].mean() < 0.005
    assert flagged[wrong].mean() > 0.95
    low = found.flip_rates_interval_.low
    assert low[2, 3] == low[3, 2] == 0
    assert low[0, 1] > 0.15


def test_real_noise_in_both_pairs_is_acted_on():
    X, y, wrong, _ = two_pairs(4.0, 0.2)
    found = LabelNoiseClassifier(**QUICK).fit(X, y)
    assert found.decontamination_.diagnostics.overlapping == ()
    assert wrong[found.label_errors()].sum() > 0.9 * wrong.sum()


def test_a_doubted_pair_keeps_the_noise_that_all_classes_have():
    usual = 0.85 * np.eye(3) + 0.05
    rates = usual + np.array([[0, 0, 0], [0, -0.2, 0.2], [0, 0.1, -0.1]])
    shares = np.array([0.5, 0.3, 0.2])
    lowered = without_overlap(mixing_from_flip_rates(rates, shares), shares @ rates, [(1, 2)])
    assert_allclose(flip_rates_from_mixing(lowered, shares @ rates), usual)


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_clean_classes_that_overlap_go_almost_unflagged(n_classes):
    flagged = []
    for seed, separation in enumerate([0.5, 1, 1.5, 2] * 3):
        X, y, _ = noisy_gaussians(np.eye(n_classes), 1000, separation=separation, seed=seed)
        flagged.append(len(LabelNoiseClassifier(random_state=0).fit(X, y).label_errors()) / 1000)
    assert np.mean(flagged) < 0.01


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_one_weak_feature_does_not_make_most_labels_wrong():
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=2500)
    length = rng.lognormal(np.array([0, 0.1, 0.3, 0, 0.4])[y], np.array([3, 5, 4, 6, 3])[y] / 10)
    assert not len(LabelNoiseClassifier(random_state=0).fit(length[:, None], y).label_errors())


def test_plain_flips_are_found_in_every_draw():
    for seed in range(10):
        X, y, truth = noisy_gaussians(cyclic(2, 0.2), 1500, separation=3, seed=2 * seed)
        listed = LabelNoiseClassifier(random_state=0).fit(X, y).label_errors()
        assert (y != truth)[listed].sum() > np.sum(y != truth) / 2


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_a_rare_clean_class_is_not_taken_for_strays():
    y, flagged = np.repeat([0, 1], [4000, 40]), 0
    for seed in range(5):
        X = np.vstack(make_contaminated(np.eye(2), [4000, 40], separation=2, random_state=seed))
        flagged += y[LabelNoiseClassifier(random_state=seed).fit(X, y).label_errors()].sum()
    assert flagged < 0.02 * 5 * 40
