import numpy as np
import pytest
from planted import BINARY, QUICK, nan, noisy_gaussians

from weaksup import IdentificationWarning
from weaksup.reductions import LabelNoiseClassifier, PUClassifier

HIDING = np.array([[1, 0], [0.5, 0.5]])


@pytest.mark.parametrize("fdr", [None, 0.1])
def test_features_that_say_nothing_flag_no_label_though_some_rates_are_known(fdr):
    X, y, _ = noisy_gaussians(BINARY, 1000, separation=0)
    with pytest.warns(IdentificationWarning, match="do not tell"):
        fitted = LabelNoiseClassifier(flip_rates=[BINARY[0], [nan, nan]], **QUICK).fit(X, y)
    with pytest.warns(IdentificationWarning, match="no better than chance"):
        assert not len(fitted.label_errors(fdr))


def test_features_that_say_nothing_discover_no_positive_but_those_that_were_checked():
    X, y, truth = noisy_gaussians(HIDING, 1000, separation=0)
    with pytest.warns(IdentificationWarning, match="do not tell"):
        fitted = PUClassifier(**QUICK).fit(X, y)
    with pytest.warns(IdentificationWarning, match="up to 100% .* no better than chance"):
        assert not len(fitted.discoveries())
    is_checked = np.arange(1000) < 100
    listed = fitted.fit(X, y, gold=np.where(is_checked, truth, nan)).discoveries()
    assert set(listed) >= set(np.flatnonzero(is_checked & (truth != y)))


def test_a_list_that_is_empty_for_want_of_sure_rows_says_so():
    X, y, _ = noisy_gaussians(HIDING, 2000, separation=1)
    with pytest.warns(IdentificationWarning, match="may be wrong: no row is sure enough"):
        assert not len(
            LabelNoiseClassifier(flip_rates=HIDING, **QUICK).fit(X, y).label_errors(1e-4)
        )
    with pytest.warns(IdentificationWarning, match="may be positive: no row is sure enough"):
        assert not len(PUClassifier(**QUICK).fit(X, y, label_chance=0.5).discoveries(1e-4))


def test_an_empty_list_is_quiet_where_few_rows_can_be_missed():
    X, y, _ = noisy_gaussians(np.eye(2), 2000, separation=8)
    assert not len(LabelNoiseClassifier(**QUICK).fit(X, y).label_errors())
    assert not len(PUClassifier(constant_rates=True, **QUICK).fit(X, y).discoveries())
