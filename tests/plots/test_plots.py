import sys
from importlib import import_module
from unittest.mock import patch

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from planted import BINARY, QUICK, cyclic, noisy_gaussians
from scipy.special import ndtr, ndtri
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import auc, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from weaksup import Backend, IdentificationWarning, estimate_proportion
from weaksup.backends import KernelBackend
from weaksup.datasets import make_contaminated
from weaksup.plots import CorrectedROCDisplay, EvidenceDisplay, MixingDisplay, SharesDisplay
from weaksup.reductions import (
    ClassSkewClassifier,
    LabelNoiseClassifier,
    NoveltyDetector,
    PUClassifier,
    RejectOptionClassifier,
)

# The last is not valid mathtext, so drawing it as such raises.
NAMES = np.array(["$5-$10", "<b>", "_other", "x $^$"])


class Guess(Backend):
    def estimate_nu(self, samples):
        return np.array([0.25])


def proportion(separation, backend="class_probability"):
    mixing = [[0.7, 0.3], [0, 1]]
    samples = make_contaminated(mixing, 2000, separation=separation, random_state=0)
    return estimate_proportion(*samples, backend=backend, **QUICK)


def batch(mixing, labels):
    return np.vstack(make_contaminated(mixing, random_state=0)), np.repeat(labels, 1000)


def strings(texts):
    return [text.get_text() for text in texts]


def blank(n_classes, names=None):
    matrix, names = cyclic(n_classes, 0.2), range(n_classes) if names is None else names
    interval = 0.9 * matrix, 1.1 * matrix
    return MixingDisplay(matrix, interval, classes=names, sample_names=names)


def test_matplotlib_is_not_loaded_until_something_is_drawn():
    with patch.dict(sys.modules):
        for name in [name for name in sys.modules if name.startswith(("weaksup", "matplotlib"))]:
            del sys.modules[name]
        import_module("weaksup.plots")
        assert "matplotlib" not in sys.modules


def test_a_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"weaksup\[plots\]"):
        SharesDisplay([0.5]).plot()


@pytest.mark.parametrize("kind", ["mixing", "flip_rates"])
def test_each_cell_has_its_own_estimate_and_interval(kind):
    fitted = ClassSkewClassifier(**QUICK).fit(*batch([[1, 0], [0, 1], [0.8, 0.2]], [3, 7, -1]))
    ax = pyplot.subplots()[1]
    display = MixingDisplay.from_estimator(fitted, kind=kind, ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    matrix = getattr(fitted.decontamination_, kind)
    low, high = getattr(fitted.decontamination_, f"{kind}_interval")
    assert_array_equal(display.im_.get_array(), matrix)
    cell, axis = ((2, 0), ax.yaxis) if kind == "mixing" else ((0, 2), ax.xaxis)
    written = {text.get_position()[::-1]: text.get_text() for text in ax.texts}
    assert written[cell] == f"{matrix[cell]:.2f}\n{low[cell]:.2f}–{high[cell]:.2f}"
    assert strings(axis.get_ticklabels()) == ["3", "7", "unlabeled"]


@pytest.mark.parametrize("n_classes", [2, 10, 30])
def test_numbers_stay_inside_their_cells(n_classes):
    display = blank(n_classes, [f"a rather long class name {k}" for k in range(n_classes)]).plot()
    display.figure_.draw_without_rendering()
    assert len(display.ax_.texts) >= 2 * n_classes
    for text in display.ax_.texts:
        assert text.get_window_extent().width < display.ax_.bbox.width / n_classes


def test_small_cells_give_the_interval_as_bands():
    display = blank(26).plot()
    assert_allclose(display.im_.get_array()[:3, 1], [0.22, 0.2, 0.18])
    assert strings(display.ax_.texts[3:6]) == [".22", ".20", ".18"]


def tall(kind, **options):
    matrix = cyclic(16, 0.2)[np.arange(300) % 16]
    matrix = matrix if kind == "mixing" else matrix.T
    names = {"classes": range(16), "sample_names": [f"set {k}" for k in range(300)]}
    return MixingDisplay(matrix, (matrix, matrix), kind=kind, **names, **options).plot()


@pytest.mark.parametrize("kind", ["mixing", "flip_rates"])
def test_of_hundreds_of_samples_the_largest_are_drawn(kind):
    display = tall(kind, sample_sizes=np.arange(300))
    axis = display.ax_.yaxis if kind == "mixing" else display.ax_.xaxis
    assert strings(axis.get_ticklabels()) == [f"set {k}" for k in range(275, 300)]
    assert "25 largest of 300" in display.ax_.get_title()
    drawn = display.im_.get_array()
    first = drawn[0] if kind == "mixing" else drawn[:: len(drawn) // 16, 0]
    assert_allclose(first, cyclic(16, 0.2)[275 % 16])


def test_crowded_ticks_are_thinned_and_stay_legible():
    ax = tall("mixing").ax_
    assert strings(ax.get_yticklabels()) == [f"set {k}" for k in ax.get_yticks()]
    assert len(ax.get_xticks()) == 16
    shares = SharesDisplay(np.full(100, 0.01)).plot(pyplot.subplots()[1]).ax_
    for label in [*ax.get_xticklabels(), *ax.get_yticklabels(), *shares.get_yticklabels()]:
        assert label.get_fontsize() >= 6


def test_an_unidentified_matrix_says_so():
    X, y, _ = noisy_gaussians(np.eye(2), separation=1.0)
    with pytest.warns(IdentificationWarning):
        fitted = LabelNoiseClassifier(**QUICK).fit(X, y)
    assert "In doubt" in MixingDisplay.from_estimator(fitted).ax_.get_title()


@pytest.mark.parametrize("display", [MixingDisplay, SharesDisplay])
def test_gold_rows_settle_a_doubt(display):
    X, y, truth = noisy_gaussians([[1, 0], [0.5, 0.5]], 600, separation=0)
    fitted = PUClassifier(**QUICK).fit(X, y, gold=np.where(np.arange(600) < 100, truth, np.nan))
    assert not fitted.decontamination_.diagnostics.identified
    assert "In doubt" not in display.from_estimator(fitted).ax_.get_title()


@pytest.mark.parametrize("kind", ["mixing", "flip_rates"])
def test_labels_are_called_labels(kind):
    X, y, _ = noisy_gaussians(BINARY, 300)
    fitted = LabelNoiseClassifier(flip_rates=BINARY, **QUICK).fit(X, y)
    ax = MixingDisplay.from_estimator(fitted, kind=kind).ax_
    down, across = ("Label", "True class") if kind == "mixing" else ("True class", "Label")
    assert (ax.get_ylabel(), ax.get_xlabel()) == (down, across)
    assert ax.get_title().endswith(" label")


@pytest.mark.parametrize("backend", ["class_probability", KernelBackend(n_landmarks=50)], ids=str)
def test_the_evidence_is_drawn_without_the_papers_symbols(backend):
    figure = EvidenceDisplay.from_result(proportion(0.7, backend)).figure_
    assert not set("κλνΠ") & set("".join(strings(figure.findobj(Text))))


def test_names_are_drawn_literally():
    curve = [0, 1], [0, 1]
    roc = CorrectedROCDisplay(curve, curve, pos_label=NAMES[3], name=NAMES[2]).plot()
    CorrectedROCDisplay(curve, curve, pos_label=NAMES[3], name=NAMES[0]).plot(roc.ax_)
    assert len(roc.ax_.get_legend().get_texts()) == 4
    shares = SharesDisplay([0.1, 0.2, 0.3, 0.4], display_labels=NAMES).plot()
    for display in (roc, shares, blank(4, NAMES).plot()):
        display.figure_.draw_without_rendering()
        named = display.figure_.findobj(lambda it: isinstance(it, Text) and "$" in it.get_text())
        assert named
        assert not any(text.get_parse_math() for text in named)
    assert strings(shares.ax_.get_yticklabels()) == NAMES.tolist()


@pytest.mark.parametrize(
    "backend", ["class_probability", "roc", "vc", KernelBackend(n_landmarks=50), Guess()], ids=str
)
@pytest.mark.parametrize(("separation", "levels_off"), [(4.0, True), (0.7, False)])
def test_the_evidence_levels_off_only_where_classes_are_apart(backend, separation, levels_off):
    result = proportion(separation, backend)
    display = EvidenceDisplay.from_result(result)
    assert result.evidence.levels_off == levels_off
    assert ("may be lower" in display.ax_.get_title()) != levels_off
    x, y = display.ax_.lines[-1].get_data()
    read = 1 - 1 / x[0] if isinstance(backend, KernelBackend) else y[0]
    assert read == pytest.approx(result.kappa)


def test_the_band_holds_the_true_ratio():
    curve = proportion(1.0).evidence
    x, low, high = curve.x[1:], curve.band.low[1:], curve.band.high[1:]
    truth = 0.3 + 0.7 * ndtr(ndtri(x) - 1) / x
    assert np.mean((low <= truth) & (truth <= high)) > 0.8
    # At H(C) = 1/2, F(C) is 0.26, and the ratio has this standard error from 2000 rows of each.
    error = np.sqrt((0.26 * 0.74 + 0.52**2 / 4) / 2000) / 0.5
    assert np.interp(0.5, x[::-1], (high - low)[::-1]) == pytest.approx(4 * error, rel=0.15)


def test_constant_scores_and_equal_samples_can_be_drawn():
    scores = np.full((50, 2), 0.5)
    with pytest.warns(IdentificationWarning):
        constant = estimate_proportion(scores, scores, scorer="precomputed", random_state=0)
    equal = estimate_proportion(scores, scores, backend="kernel", random_state=0)
    for result in (constant, equal):
        display = EvidenceDisplay.from_result(result)
        display.figure_.draw_without_rendering()
        assert not result.evidence.levels_off
        assert "Estimated share: 1.000" in strings(display.ax_.get_legend().get_texts())


def drawn_shares(display):
    ends = np.array(display.ax_.collections[0].get_segments())[:, :, 0].T
    return np.vstack([display.bars_.datavalues, ends])


def test_shares_are_drawn_with_their_intervals():
    result = proportion(4.0)
    assert_allclose(
        drawn_shares(SharesDisplay.from_result(result)), [result.nu, *result.nu_interval]
    )
    X, y = batch([[1, 0], [0, 1], [0.8, 0.2]], [3, 7, -1])
    pipeline = make_pipeline(StandardScaler(), ClassSkewClassifier(**QUICK)).fit(10 + X, y)
    fitted, display = pipeline[-1], SharesDisplay.from_estimator(pipeline)
    assert_allclose(
        drawn_shares(display), [fitted.unlabeled_shares_, *fitted.unlabeled_shares_interval_]
    )
    assert strings(display.ax_.get_yticklabels()) == ["3", "7"]
    later = SharesDisplay.from_estimator(pipeline, 10 + X[500:2000])
    assert_allclose(later.bars_.datavalues, [1 / 3, 2 / 3], atol=0.03)


def test_a_novelty_detector_has_shares_too():
    fitted = NoveltyDetector(**QUICK).fit(*batch([[1, 0], [0.8, 0.2]], [0, -1]))
    assert_allclose(SharesDisplay.from_estimator(fitted).bars_.datavalues, fitted.unlabeled_shares_)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_the_corrected_roc_follows_the_true_classes_and_the_naive_one_the_labels(pos_label):
    X, y, y_true = noisy_gaussians(BINARY, 8000, separation=2.0)
    model = RidgeClassifier().fit(X, y)
    display = CorrectedROCDisplay.from_estimator(
        model, X, y, pos_label=pos_label, flip_rates=BINARY
    )
    scores = model.decision_function(X)
    # Three standard errors of an area from 8000 rows, magnified by 1 / (1 − 0.1 − 0.3).
    assert auc(*display.line_.get_data()) == pytest.approx(roc_auc_score(y_true, scores), abs=0.03)
    assert auc(*display.naive_line_.get_data()) == pytest.approx(roc_auc_score(y, scores))


@pytest.mark.parametrize(
    ("reduction", "mixing", "labels", "pos_label", "marker"),
    [
        (PUClassifier, [[0.6, 0.4], [0, 1]], [0, 1], None, 1),
        (RejectOptionClassifier, [[1, 0, 0], [0, 1, 0], [0.3, 0.3, 0.4]], [0, 1, -1], 2, -1),
    ],
)
def test_a_reduction_corrects_its_own_roc(reduction, mixing, labels, pos_label, marker):
    X, y = batch(mixing, labels)
    fitted = reduction(**QUICK).fit(X, y)
    display = CorrectedROCDisplay.from_estimator(fitted, X, y, pos_label=pos_label)
    naive = roc_auc_score(y == marker, fitted.predict_proba(X)[:, -1])
    assert auc(*display.naive) == pytest.approx(naive)
    assert auc(*display.corrected) > 0.95 > naive


def test_a_classifiers_second_class_is_positive_by_default():
    X, y, _ = noisy_gaussians(BINARY, 300)
    y = np.array(["ham", "spam"])[y]
    model = RidgeClassifier().fit(X, y)
    assert CorrectedROCDisplay.from_estimator(model, X, y, flip_rates=BINARY).pos_label == "spam"


def test_what_cannot_be_drawn_is_refused_before_a_figure_opens():
    X, y, _ = noisy_gaussians(BINARY, 300)
    fitted = LabelNoiseClassifier(flip_rates=BINARY, **QUICK).fit(X, y)
    with pytest.raises(NotFittedError):
        MixingDisplay.from_estimator(LabelNoiseClassifier())
    with pytest.raises(ValueError, match="Did you mean 'flip_rates'"):
        MixingDisplay.from_estimator(fitted, kind="flip_rate")
    with pytest.raises(ValueError, match="shape"):
        blank(3, ["a", "b"]).plot()
    with pytest.raises(ValueError, match="needs unlabeled_shares_"):
        SharesDisplay.from_estimator(fitted)
    with pytest.raises(ValueError, match="2 shares, but 1"):
        SharesDisplay([0.5, 0.5], display_labels=["a"]).plot()
    with pytest.raises(ValueError, match="within its own interval"):
        SharesDisplay([0.5], ([0.6], [0.7])).plot()
    with pytest.raises(ValueError, match="each of 300 samples"):
        tall("mixing", sample_sizes=[1, 2])
    with pytest.raises(ValueError, match="exactly one of flip_rates="):
        CorrectedROCDisplay.from_estimator(RidgeClassifier().fit(X, y), X, y)
    assert not pyplot.get_fignums()
