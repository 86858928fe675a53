import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import BINARY, QUICK, cyclic, nan, noisy_gaussians, planted_model
from scipy.stats import binom

from weaksup import ContaminationModel, IdentificationWarning, decontaminate
from weaksup.mixing import flip_rates_from_mixing, nu_from_mixing
from weaksup.reductions import LabelNoiseClassifier


def test_intervals_cover_the_mixing_and_what_follows_from_it():
    kappa, nu = nu_from_mixing(BINARY)
    truths = {"mixing": BINARY, "nu": nu, "kappa": kappa}
    truths["flip_rates"] = flip_rates_from_mixing(BINARY, [1, 1])
    results = [decontaminate(planted_model(BINARY, 500, 5, seed), **QUICK) for seed in range(40)]
    for name, truth in truths.items():
        low, high = np.moveaxis([getattr(each, f"{name}_interval") for each in results], 1, 0)
        assert ((low <= truth) & (truth <= high)).sum(axis=0).min() >= binom.ppf(0.005, 40, 0.95)
        assert np.mean(high - low) < 0.15


def test_for_separate_classes_the_interval_is_near_the_binomial_one():
    model = planted_model([[1, 0], [0.3, 0.7]], (100, 2000), 10, mixing=[[1, 0], [nan, nan]])
    low, high = decontaminate(model, **QUICK).mixing_interval
    assert_array_equal([low[0], high[0]], [[1, 0], [1, 0]])
    # The allowance for fitting adds a fifth. The 100 pure rows add a little more, since they cannot
    # show that the set holds their whole class.
    assert 1 <= (high - low)[1, 0] / (1.2 * 2 * 1.96 * np.sqrt(0.21 / 2000)) < 1.3


def test_rates_that_are_truly_zero_are_covered():
    X, y, _ = noisy_gaussians(cyclic(3, 0.2), 3000, separation=5)
    low, high = LabelNoiseClassifier(random_state=0).fit(X, y).flip_rates_interval_
    assert_array_equal(low[cyclic(3, 0.2) == 0], 0)
    assert (high[cyclic(3, 0.2) == 0] > 0).all()


def test_without_evidence_of_noise_the_intervals_reach_zero():
    X, y, _ = noisy_gaussians(np.eye(2), 2000, separation=0.7)
    with pytest.warns(IdentificationWarning, match="cannot tell wrong labels from"):
        classifier = LabelNoiseClassifier(random_state=0).fit(X, y)
    assert classifier.flip_rates_[0, 1] > 0.1
    assert classifier.flip_rates_interval_.low[[0, 1], [1, 0]].tolist() == [0, 0]


def test_draws_keep_known_flip_rates():
    X, y, _ = noisy_gaussians(BINARY)
    model = ContaminationModel(X=X, sample=y, flip_rates=[BINARY[0], [nan, nan]])
    mixing, flip_rates = decontaminate(model, **QUICK).draw_mixing(50, random_state=0)
    assert_allclose(flip_rates[:, 0], [BINARY[0]] * 50)
    assert flip_rates[:, 1, 0].std() > 0.005
    assert_allclose(mixing.sum(axis=2), 1)
