import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from weaksup.label_models import _annotator_rounds as annotators
from weaksup.label_models._annotator_fit import fit_annotators
from weaksup.label_models._annotator_rates import STRENGTH, Strengths


def coin(first, second=None):
    second = first if second is None else second
    return [[first, 1 - first], [1 - second, second]]


def plant(rates, n_rows, shares=None, answered=1.0):
    """Return the arguments of `fit_annotators`, the classes, and the true model's posterior."""
    rng, rates = np.random.default_rng(0), np.array(rates)
    n_annotators, n_classes, _ = rates.shape
    y = rng.choice(n_classes, n_rows, p=shares)
    row, who = np.nonzero(rng.random((n_rows, n_annotators)) < answered)
    said = (rates[who, y[row]].cumsum(axis=1) < rng.random((len(row), 1))).sum(axis=1)
    pairs, sample = np.unique(who * n_classes + said, return_inverse=True)
    membership = sparse.csr_array((np.ones(len(row)), (row, sample)), (n_rows, len(pairs)))
    best = np.ones((n_rows, n_classes)) * (shares or 1)
    np.multiply.at(best, row, rates[who, :, said])
    return (
        (membership, *np.divmod(pairs, n_classes), n_classes),
        y,
        best / best.sum(axis=1)[:, None],
    )


def error(posterior, y):
    return np.mean(posterior.argmax(axis=1) != y)


CROWDS = {
    "biased": [coin(0.9, 0.7), coin(0.7, 0.9), coin(0.8), coin(0.85, 0.6), coin(0.6)],
    "adversaries": [coin(0.75)] * 3 + [coin(0.1)] * 2,
    "spammers": [coin(0.85)] * 3 + [coin(0.95, 0.05)] * 4,
    "own confusions": 0.3 * np.eye(4) + 0.7 * np.random.default_rng(0).dirichlet([0.3] * 4, (6, 4)),
}


@pytest.mark.parametrize("name", CROWDS)
def test_the_planted_rates_and_posterior_are_recovered(name):
    problem, y, best = plant(CROWDS[name], 8_000)
    fit = fit_annotators(*problem)
    matrices = np.array([fit.matrix(k) for k in range(len(CROWDS[name]))])
    # Four standard errors of a rate counted on 2,000 rows.
    assert_allclose(matrices, CROWDS[name], atol=4 * 0.5 / np.sqrt(2_000))
    assert_allclose(fit.flip_rates, matrices[problem[1], :, problem[2]].T)
    assert_allclose(fit.accuracy, np.einsum("akk->a", CROWDS[name]) / problem[3], atol=0.03)
    assert np.abs(fit.posterior - best).mean() < 0.02
    assert error(fit.posterior, y) < error(best, y) + 0.005
    assert fit.doubt is None


def test_unequal_class_shares_are_recovered():
    problem, _, _ = plant(CROWDS["biased"], 5_000, [0.8, 0.2])
    assert_allclose(fit_annotators(*problem).class_shares, [0.8, 0.2], atol=0.025)


def test_annotators_with_few_votes_are_not_overfitted():
    problem, y, best = plant([0.6 * np.eye(5) + 0.08] * 800, 1_500, answered=0.005)
    fit = fit_annotators(*problem)
    # Ties alone move the error by about 0.01.
    assert error(fit.posterior, y) < error(best, y) + 0.025
    assert abs(fit.posterior.max(axis=1).mean() - best.max(axis=1).mean()) < 0.04
    assert_allclose([fit.matrix(k).sum(axis=1) for k in range(0, 800, 40)], 1)


def test_weights_act_like_repeated_rows():
    (membership, *rest), y, _ = plant(CROWDS["biased"], 200, answered=0.7)
    weight, gold = np.arange(200) % 4, np.where(np.arange(200) < 20, y, -1)
    rows = np.repeat(np.arange(200), weight)
    weighted = fit_annotators(membership, *rest, weight=weight, gold=gold)
    repeated = fit_annotators(membership[rows], *rest, gold=gold[rows])
    assert_allclose(weighted.posterior[rows], repeated.posterior)
    assert_allclose(weighted.flip_rates, repeated.flip_rates)


def test_proba_identifies_annotators_who_never_overlap():
    rng = np.random.default_rng(1)
    proba = rng.dirichlet([0.3, 0.3], 4_000)
    y, who = rng.random(4_000) < proba[:, 1], np.arange(4_000) % 2
    said = y ^ (rng.random(4_000) < np.array([0.05, 0.35])[who])
    membership = sparse.csr_array(np.eye(4)[2 * who + said])
    fit = fit_annotators(membership, np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), 2, proba=proba)
    assert_allclose([fit.matrix(0), fit.matrix(1)], [coin(0.95), coin(0.65)], atol=0.05)
    assert fit.doubt is None


def test_gold_is_kept_and_exposes_a_crowd_that_is_mostly_wrong():
    problem, y, best = plant([coin(0.8)] * 2 + [coin(0.15)] * 4, 1_000)
    assert error(fit_annotators(*problem).posterior, y) > 0.9
    fit = fit_annotators(*problem, gold=np.where(np.arange(1_000) < 30, y, -1))
    assert_array_equal(fit.posterior[:30], np.eye(2)[y[:30]])
    assert error(fit.posterior, y) < error(best, y) + 0.01


def test_a_wrong_gold_label_does_not_overturn_the_crowd():
    problem, y, best = plant([coin(0.8)] * 5, 500)
    fit = fit_annotators(*problem, gold=np.where(np.arange(500) < 2, 1 - y, -1))
    assert error(fit.posterior, y) < error(best, y) + 0.02


def test_a_row_without_votes_gets_the_class_shares():
    problem, _, _ = plant([coin(0.9)] * 4, 1_000, [0.7, 0.3], answered=0.5)
    fit, silent = fit_annotators(*problem), problem[0].sum(axis=1) == 0
    assert silent.any()
    assert np.abs(fit.posterior[silent] - fit.class_shares).max() < 1e-3


def test_single_votes_are_taken_at_face_value():
    said = (np.arange(400) < 20).astype(int)
    fit = fit_annotators(sparse.csr_array(np.eye(2)[said]), np.zeros(2, int), np.arange(2), 2)
    assert_array_equal(fit.posterior.argmax(axis=1), said)
    assert "face value" in fit.doubt
    assert not fit.checked.any()


@pytest.mark.parametrize(
    ("rates", "reason"),
    [
        ([coin(0.9), coin(0.7)], "two annotators"),
        ([coin(0.5)] * 3 + [coin(0.9, 0.1)] * 2, "chance"),
    ],
)
def test_a_crowd_that_cannot_answer_is_doubted(rates, reason):
    assert reason in fit_annotators(*plant(rates, 1_000)[0]).doubt


ONE_WAY = 0.8 * np.array([[1, 0, 0], [0.3, 0.7, 0], [0, 0, 1]]) + 0.2 / 3


@pytest.mark.parametrize("source", ["gold", "proba"])
def test_side_information_keeps_a_one_way_confusion_whole(source):
    problem, y, _ = plant([ONE_WAY] * 400, 3_000, answered=0.01)
    fit = fit_annotators(*problem, **{source: y if source == "gold" else np.eye(3)[y]})
    # Three standard errors of a rate counted on 4,000 votes.
    assert_allclose(np.mean([fit.matrix(k) for k in range(400)], axis=0), ONE_WAY, atol=0.023)


def test_votes_alone_still_show_a_one_way_confusion():
    problem, y, best = plant([ONE_WAY] * 100, 3_000, answered=0.05)
    fit = fit_annotators(*problem)
    assert np.mean([fit.matrix(k)[1, 0] - fit.matrix(k)[0, 1] for k in range(100)]) > 0.24 / 2
    assert error(fit.posterior, y) < error(best, y) + 0.015


def test_the_discount_keeps_rare_classes_from_swallowing_common_ones(monkeypatch):
    shares = np.geomspace(1, 50, 20) / np.geomspace(1, 50, 20).sum()
    problem, _, _ = plant([0.55 * np.eye(20) + 0.45 / 20] * 40, 600, list(shares), answered=0.1)
    discounted = fit_annotators(*problem).class_shares
    monkeypatch.setattr(annotators, "ONE_WAY_DISCOUNT", 0)
    plain = fit_annotators(*problem).class_shares
    assert shares[:10].sum() < discounted[:10].sum() < plain[:10].sum()


@pytest.mark.parametrize("n_classes", [3, 9])
def test_the_size_of_the_blocks_changes_nothing(monkeypatch, n_classes):
    rates = [0.6 * np.eye(n_classes) + 0.4 / n_classes] * 5
    problem, y, _ = plant(rates, 200, answered=0.5)
    known = {"gold": np.where(np.arange(200) % 9, -1, y), "weight": np.arange(200) % 5 / 2}
    whole = fit_annotators(*problem, **known)
    monkeypatch.setattr(annotators, "BLOCK", 100 * n_classes)
    assert_allclose(fit_annotators(*problem, **known).posterior, whole.posterior)


def test_strengths_that_overshoot_settle():
    strengths, best = Strengths(), STRENGTH * np.exp(0.4)
    for _ in range(20):
        # The slopes' squares show far less than the true curvature.
        slopes = 0.01 * np.log(best / strengths.values)
        strengths = strengths.step(slopes[None], np.array([1e6]))
    assert_allclose(strengths.values, best, rtol=0.01)


def test_memory_follows_the_votes():
    n_rows, n_classes = 1_000, 60
    label = np.repeat(np.arange(n_rows) % n_classes, 3)
    membership = sparse.csr_array(
        (np.ones(3 * n_rows), np.arange(3 * n_rows), 3 * np.arange(1_001))
    )
    tracemalloc.start()
    fit_annotators(membership, np.arange(3 * n_rows), label, n_classes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3 * n_rows * n_classes**2  # one matrix for each annotator
