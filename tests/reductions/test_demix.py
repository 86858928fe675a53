import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from scipy.optimize import linear_sum_assignment
from sklearn.model_selection import cross_val_score

from weaksup import IdentificationWarning
from weaksup.datasets import make_contaminated
from weaksup_reductions.demix import Demixer

# The first two samples are alike, and the last class leads in none of the first three.
MIXING = np.array(
    [[0.7, 0.2, 0.1], [0.7, 0.25, 0.05], [0.2, 0.7, 0.1], [0.1, 0.2, 0.7], [0.4, 0.2, 0.4]]
)
# The first class leads in every sample.
SQUARE = np.array([[0.9, 0.05, 0.05], [0.55, 0.4, 0.05], [0.5, 0.15, 0.35]])
MEANS = 6 / np.sqrt(2) * np.eye(3, 5)


def draw(mixing, n_rows=1000, seed=0):
    samples = make_contaminated(mixing, n_rows, separation=6, random_state=seed)
    return np.vstack(samples), np.repeat(np.arange(len(mixing)), n_rows)


def true_order(demixer):
    return linear_sum_assignment(-demixer.transform(MEANS))[1]


@pytest.fixture(scope="module")
def fitted():
    return Demixer(3, **QUICK).fit(*draw(MIXING))


@pytest.mark.parametrize("backend", ["class_probability", "roc"])
@pytest.mark.parametrize("mixing", [MIXING, SQUARE], ids=["tall", "square"])
def test_the_mixing_is_recovered_with_no_dominant_diagonal(mixing, backend):
    demixer = Demixer(3, backend=backend, **QUICK).fit(*draw(mixing, 2000))
    assert_allclose(demixer.mixing_[:, true_order(demixer)], mixing, atol=0.04)
    assert demixer.n_spanned_ == 3


def test_the_intervals_are_narrow_and_hold_the_truth(fitted):
    low, high = (end[:, true_order(fitted)] for end in fitted.mixing_interval_)
    assert np.mean((low <= MIXING) & (high >= MIXING)) > 0.85
    assert (high - low).max() < 0.12


def test_components_weigh_the_rows_into_each_class(fitted):
    X, order = draw(MIXING)[0], true_order(fitted)
    assert_allclose((fitted.components_ @ X)[order], MEANS, atol=0.12)
    assert np.mean(fitted.posterior_[:, order].argmax(axis=1) == X[:, :3].argmax(axis=1)) > 0.99


def test_row_order_and_the_type_of_the_ids_change_nothing(fitted):
    X, y = draw(MIXING)
    order = np.random.default_rng(0).permutation(len(y))
    frame, ids = pd.DataFrame(X[order], columns=[*"vwxyz"]), pd.Series([*"abcde"])[y[order]]
    other = Demixer(3, **QUICK).set_output(transform="pandas").fit(frame, ids)
    assert_allclose(other.mixing_, fitted.mixing_, atol=1e-4)
    assert_allclose(other.components_, fitted.components_[:, order], atol=1e-5)
    assert other.samples_.tolist() == [*"abcde"]
    assert other.transform(frame).columns.tolist() == ["demixer0", "demixer1", "demixer2"]


def test_weights_change_the_shares_and_the_components():
    X, y = draw(MIXING)
    weight = np.where((y == 0) & (X[:, :3].argmax(axis=1) == 0), 0, 1)
    demixer = Demixer(3, **QUICK).fit(X, y, sample_weight=weight)
    assert_allclose(demixer.mixing_[0, true_order(demixer)], [0, 2 / 3, 1 / 3], atol=0.06)
    assert_array_equal(demixer.components_[:, weight == 0], 0)


@pytest.mark.parametrize("backend", ["class_probability", "roc"])
@pytest.mark.parametrize("n_samples", [3, 5])
def test_samples_on_a_line_are_said_to_span_two_classes(n_samples, backend):
    X, y = draw(np.linspace([0.8, 0.1, 0.1], [0.1, 0.45, 0.45], n_samples))
    with pytest.warns(IdentificationWarning) as caught:
        assert Demixer(3, backend=backend, **QUICK).fit(X, y).n_spanned_ == 2
    assert any("span only 2 of 3" in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("spread", [0, 1], ids=["constant", "noise"])
def test_samples_that_are_alike_are_not_identified(spread):
    X, y = draw([[1, 0]] * 4, 200)
    with pytest.warns(IdentificationWarning, match="do not tell the samples apart"):
        demixer = Demixer(3, random_state=0).fit(spread * X, y)
    assert not demixer.decontamination_.diagnostics.identified
    assert_allclose(demixer.components_.sum(axis=1), 1)


def test_the_score_is_the_log_probability_of_the_sample(fitted):
    X, y = draw(MIXING, seed=1)
    exact = np.sum(MIXING * np.log(MIXING / MIXING.sum(axis=0)), axis=1)
    assert fitted.score(X, y) == pytest.approx(exact.mean(), abs=0.02)
    assert fitted.score(X[y == 3], y[y == 3]) == pytest.approx(exact[3], abs=0.05)
    with pytest.raises(ValueError, match="samples 5, which fit did not see"):
        fitted.score(X, y + 1)


def test_cross_validation_shows_too_few_components():
    X, y = draw(MIXING, 500)
    two, three = (cross_val_score(Demixer(n, **QUICK), X, y, cv=2).mean() for n in (2, 3))
    assert three > two + 0.05


@pytest.mark.parametrize("n_components", [1, 6, 2.5, "3"])
def test_an_impossible_number_of_components_is_refused(n_components):
    with pytest.raises(ValueError, match=r"n_components must be an integer from 2 to .* 5"):
        Demixer(n_components).fit(*draw(MIXING, 20))


def test_a_row_with_no_sample_is_named():
    with pytest.raises(ValueError, match=r"missing labels .* row 2"):
        Demixer().fit(np.eye(4), ["a", "b", None, "a"])
