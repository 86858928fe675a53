import numpy as np
import pytest
from planted import BINARY, QUICK, noisy_gaussians, planted_model, true_posterior
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from weaksup import ContaminationModel, IdentificationWarning, decontaminate
from weaksup.reductions import LabelNoiseClassifier

X, Y, Y_TRUE = noisy_gaussians(BINARY, 2000)


def test_a_sound_estimate_still_says_what_it_rests_on_and_cannot_see():
    result = decontaminate(ContaminationModel(X=X, sample=Y), random_state=0)
    assert result.diagnostics.identified
    assert not result.diagnostics.doubts
    words = " ".join(str(result).split())
    assert f"About {result.wrong_share:.1%} of the labels are wrong" in words
    for part in ("on a row's class alone", "follow the features", "rows_to_check", "gold="):
        assert part in words


def test_in_sample_scores_are_told_from_held_out_ones():
    forest = RandomForestClassifier(50, random_state=0)
    classifier = LabelNoiseClassifier(scorer="precomputed")
    with pytest.warns(IdentificationWarning, match="look in-sample"):
        classifier.fit(forest.fit(X, Y).predict_proba(X), Y)
    assert classifier.decontamination_.diagnostics.looks_in_sample
    classifier.fit(cross_val_predict(forest, X, Y, cv=3, method="predict_proba"), Y)
    assert not classifier.decontamination_.diagnostics.looks_in_sample


def test_scores_that_say_nothing_flag_nothing():
    shuffled = (true_posterior(X, [0.5, 0.5]) @ BINARY)[::-1]
    with pytest.warns(IdentificationWarning, match="do not tell the .* apart"):
        classifier = LabelNoiseClassifier(scorer="precomputed").fit(shuffled, Y)
    with pytest.warns(IdentificationWarning, match="No label can be flagged"):
        assert len(classifier.label_errors()) == 0


def test_an_ill_conditioned_mixing_is_put_in_words():
    truth = [[0.6, 0.38, 0.02], [0.58, 0.4, 0.02], [0, 0, 1]]
    with pytest.warns(IdentificationWarning, match="Under 15 rows are labelled 2"):
        result = decontaminate(planted_model(truth, (500, 500, 14), mixing=truth), **QUICK)
    assert "mixed much like another" in str(result.diagnostics)
    assert result.diagnostics.small == (2,)


def test_given_rates_place_a_rare_class_by_its_scores():
    rates = [[0.95, 0.05], [0.05, 0.95]]
    for seed in range(4):
        X, y, y_true = noisy_gaussians(
            rates, 2000, shares=[0.99, 0.01], separation=6, seed=2 * seed
        )
        result = decontaminate(ContaminationModel(X=X, sample=y, flip_rates=rates), random_state=0)
        assert result.class_shares[1] == pytest.approx(y_true.mean(), rel=0.5)


def test_given_rates_that_the_labels_contradict_are_reported():
    X, y, _ = noisy_gaussians(np.eye(2), 2000, shares=[0.97, 0.03])
    model = ContaminationModel(X=X, sample=y, flip_rates=[[0.8, 0.2], [0.2, 0.8]])
    with pytest.warns(IdentificationWarning, match="flip_rates do not fit"):
        decontaminate(model, **QUICK)


def test_overstated_rates_show_as_negative_risks():
    with pytest.warns(IdentificationWarning, match="too many labels are taken for wrong"):
        LabelNoiseClassifier(mixing=[[0.6, 0.4], [0.3, 0.7]], **QUICK).fit(X, Y)
