import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression

from weaksup import IdentificationWarning
from weaksup.reductions import LabelNoiseClassifier

N = 2500


def yes_or_no(rng, y):
    return 1.0 * (rng.random((N, 1)) < np.where(y, 0.75, 0.3)[:, None])


def mostly_zero(rng, y):
    return yes_or_no(rng, y) * rng.lognormal(size=(N, 1))


def among_noise(rng, y):
    return np.column_stack([rng.normal(size=(N, 6)), yes_or_no(rng, y)])


def category(rng, y):
    return pd.DataFrame({"plan": np.array(["a", "b"])[yes_or_no(rng, y)[:, 0].astype(int)]})


def sparse_column(rng, y):
    return sparse.csr_array(mostly_zero(rng, y))


@pytest.mark.parametrize("make", [yes_or_no, mostly_zero, among_noise, category, sparse_column])
def test_clean_labels_on_a_weak_column_are_not_flagged(make):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=N)
    X = make(rng, y)
    name = {among_noise: 6, category: "plan"}.get(make, 0)
    with pytest.warns(IdentificationWarning, match=f"Only the columns {name!r} say much"):
        found = LabelNoiseClassifier(random_state=0).fit(X, y)
    with pytest.warns(IdentificationWarning, match="No label can be flagged"):
        assert not len(found.label_errors())
    assert found.decontamination_.diagnostics.weak_columns == (name,)
    assert found.wrong_share_interval_[0] == 0


def test_two_columns_that_part_the_classes_are_enough():
    X, truth = make_moons(1000, noise=0.2, random_state=0)
    wrong = np.random.default_rng(0).random(1000) < 0.2
    flagged = LabelNoiseClassifier(random_state=0).fit(X, truth ^ wrong).label_errors()
    assert np.mean(np.isin(np.arange(1000), flagged) != wrong) < 0.05


@pytest.mark.parametrize("n_classes", [2, 3])
def test_errors_in_one_region_of_separate_classes_are_flagged(n_classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=N)
    X = rng.normal(np.column_stack([np.tile(2 * np.eye(n_classes), 10)[truth], np.zeros(N)]))
    wrong = rng.random(N) < 0.4 * (rankdata(X[:, -1]) / N) ** 2
    found = LabelNoiseClassifier(random_state=0).fit(X, (truth + wrong) % n_classes)
    assert np.mean(np.isin(np.arange(N), found.label_errors()) != wrong) < 0.02
    assert found.wrong_share_ == pytest.approx(wrong.mean(), abs=0.02)
    assert np.mean(~wrong[found.label_errors(fdr=0.1)]) < 0.12


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_the_gap_of_one_yes_or_no_column_does_not_part_the_classes():
    rng = np.random.default_rng(0)
    is_yes, others = rng.integers(2, size=N), rng.normal(size=(N, 12))
    y = rng.random(N) < expit(4 * is_yes - 2 + others.sum(axis=1) / 6)
    X = np.column_stack([is_yes, 1 - is_yes, others])
    found = LabelNoiseClassifier(scorer=LogisticRegression(), random_state=0).fit(X, y)
    assert not found.decontamination_.label_model.noise.stand_apart
