import pickle

import numpy as np
import pytest
from planted import BINARY, QUICK, cyclic, noisy_gaussians
from scipy.stats import binom, norm

from weaksup import metrics
from weaksup.metrics.correction import joint_from_flip_rates, joint_from_mixing
from weaksup.reductions import LabelNoiseClassifier


def interval(*arguments, **keywords):
    return metrics.confidence_interval(*arguments, random_state=0, **keywords)


@pytest.mark.parametrize(
    ("metric", "truth"), [("f1", norm.cdf(1)), ("roc_auc", norm.cdf(np.sqrt(2)))]
)
def test_intervals_cover_at_about_their_level(metric, truth):
    n_trials, level, covered = 120, 0.8, 0
    for seed in range(n_trials):
        X, y, _ = noisy_gaussians(BINARY, 400, separation=2, seed=2 * seed)
        score = X[:, 1] - X[:, 0]
        output = score if metric == "roc_auc" else (score > 0).astype(int)
        found = interval(metric, y, output, flip_rates=BINARY, confidence_level=level, n_draws=200)
        covered += found.low <= truth <= found.high
    least, most = binom.interval(0.99, n_trials, level)
    assert least <= covered <= most


def test_symmetric_flips_widen_the_binomial_interval_by_a_known_factor():
    y, y_pred, weight = [0, 0, 1, 1], [0, 1, 0, 1], [3500, 1500, 1500, 3500]
    found = interval("accuracy", y, y_pred, sample_weight=weight, flip_rates=cyclic(2, 0.2))
    margin = 1.96 * np.sqrt(0.7 * 0.3 / 10_000) / (1 - 2 * 0.2)
    assert found.estimate == pytest.approx(5 / 6)
    assert [5 / 6 - found.low, found.high - 5 / 6] == pytest.approx([margin] * 2, rel=0.1)


def test_weights_that_sum_to_one_leave_the_interval_alone():
    _, y, y_true = noisy_gaussians(BINARY, 256)
    plain = interval("accuracy", y, y_true, flip_rates=BINARY)
    scaled = interval("accuracy", y, y_true, flip_rates=BINARY, sample_weight=[1 / 256] * 256)
    assert scaled.low == pytest.approx(plain.low)


def test_no_errors_in_a_few_rows_prove_little_and_an_absent_class_nothing():
    y = np.repeat([0, 1], 20)
    found = interval("class_risks", y, y, flip_rates=np.eye(3), labels=[0, 1, 2])
    assert found.low.tolist() == [0, 0, 0]
    assert found.high[:2] == pytest.approx([1 - 0.025 ** (1 / 20)] * 2, abs=0.03)
    assert found.high[2] == 1


def test_an_estimated_contamination_keeps_the_interval_wide_on_a_huge_test_set():
    fitted = LabelNoiseClassifier(**QUICK).fit(*noisy_gaussians(BINARY, 1000)[:2])
    joint = np.array([[0.4, 0.1], [0.1, 0.4]])
    y, y_pred, weight = [0, 0, 1, 1], [0, 1, 0, 1], 1e8 * (BINARY.T @ joint).ravel()
    known = interval("accuracy", y, y_pred, sample_weight=weight, flip_rates=fitted.flip_rates_)
    estimated = interval("accuracy", y, y_pred, sample_weight=weight, decontamination=fitted)
    assert estimated.estimate == known.estimate
    assert estimated.low < 0.8 < estimated.high
    assert estimated.high - estimated.low > 50 * (known.high - known.low)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("acuracy", {}, "Did you mean 'accuracy'"),
        ("accuracy", {"average": "macro"}, "average applies to"),
        ("accuracy", {"pos_label": 1}, "does not apply"),
        ("accuracy", {"confidence_level": 95}, "between 0 and 1"),
        ("accuracy", {"n_draws": 0}, "positive integer"),
    ],
)
def test_a_wrong_option_is_explained(metric, options, message):
    with pytest.raises(ValueError, match=message):
        interval(metric, [0, 1], [0, 1], flip_rates=BINARY, **options)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_binning_many_scores_keeps_the_interval(metric, monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.random(6000) < 0.3
    y, scores = truth ^ (rng.random(6000) < 0.1), rng.normal(1.5 * truth)
    options = {"flip_rates": [[0.9, 0.1], [0.1, 0.9]], "n_draws": 400, "random_state": 0}
    binned = metrics.confidence_interval(metric, y, scores, **options)
    monkeypatch.setattr("weaksup.metrics.interval._MOST_CELLS", np.inf)
    exact = metrics.confidence_interval(metric, y, scores, **options)
    assert binned.low != exact.low
    assert [binned.low, binned.high] == pytest.approx(
        [exact.low, exact.high], abs=0.15 * (exact.high - exact.low)
    )


def test_an_unseeded_interval_leaves_the_global_generator_alone():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    metrics.confidence_interval("accuracy", [0, 1], [0, 1], flip_rates=BINARY, n_draws=1)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("last", [[0.2, 0.8], [0.9, 0.1]], ids=["regular", "singular"])
def test_a_stack_of_matrices_is_undone_as_each_one_is(last):
    stack, table = np.array([BINARY, [[0.9, 0.1], last]]), np.array([[5.0, 1], [2, 4]])
    for correct in (joint_from_flip_rates, joint_from_mixing):
        each = [correct(table, matrix, None) for matrix in stack]
        assert correct(table, stack, None) == pytest.approx(np.array(each))


def test_many_flip_rates_near_zero_do_not_skew_the_interval():
    rates = cyclic(20, 0.2)
    fitted = LabelNoiseClassifier(**QUICK).fit(*noisy_gaussians(rates, 3000, separation=6)[:2])
    _, y, y_true = noisy_gaussians(rates, 10_000, seed=2)
    y_pred = np.where(np.arange(10_000) % 5, y_true, 0)
    found = interval("accuracy", y, y_pred, decontamination=fitted, n_draws=400)
    assert found.low < np.mean(y_pred == y_true) < found.high
    assert 0.5 < (found.high - found.estimate) / (found.estimate - found.low) < 2
