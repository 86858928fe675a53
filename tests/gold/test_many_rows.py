"""Gold beside stored scores that are not collected, in a frequency table, and of many classes."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import cyclic, noisy_gaussians, true_posterior

from weaksup import IdentificationWarning
from weaksup.reductions import LabelNoiseClassifier, PUClassifier, aggregate_votes

N_ROWS = 30_000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr("weaksup.scoring._working_model._subsample_size", lambda n_columns: 4000)
    monkeypatch.setattr("weaksup.gold._draws._ENOUGH_CELLS", 0)
    with dask.config.set(scheduler="synchronous"):
        yield


def partition(rows):
    return da.from_array(rows, ((7000, 0, 11_000, len(rows) - 18_000), *rows.shape[1:]))


def stored(n_gold):
    """A tenth of the labels are flipped, and a further 15% are sure and wrong."""
    rates, rng = cyclic(3, 0.1), np.random.default_rng(0)
    X, y, seeming = noisy_gaussians(rates, N_ROWS, separation=6.0)
    truth = np.where(rng.random(N_ROWS) < 0.15, (seeming + 2) % 3, seeming)
    gold = np.where(rng.permutation(N_ROWS) < n_gold, truth, np.nan)
    return true_posterior(X, np.ones(3), 6.0) @ rates, y, truth, gold


def fit(X, y, **keywords):
    return LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(X, y, **keywords)


@pytest.mark.parametrize("n_gold", [300, 10_000, N_ROWS])
@pytest.mark.parametrize("contain", [np.asarray, partition])
def test_dask_gives_the_answer_of_memory(n_gold, contain):
    scores, y, truth, gold = stored(n_gold)
    lazy, plain = fit(partition(scores), contain(y), gold=contain(gold)), fit(scores, y, gold=gold)
    assert isinstance(lazy.posterior_, da.Array)
    for name in ("posterior_", "mixing_", "mixing_interval_", "class_shares_interval_", "risks_"):
        assert_allclose(getattr(lazy, name), getattr(plain, name), atol=1e-6)
    assert_array_equal(lazy.rows_to_check(50), plain.rows_to_check(50))
    assert lazy.decontamination_.gold.n_gold == n_gold
    low, high = lazy.wrong_share_interval_
    assert low - 1e-9 < np.mean(y != truth) < high + 1e-9 < low + 0.12
    assert_allclose(plain.class_shares_, plain.posterior_.mean(axis=0))
    assert_array_equal(plain.posterior_.argmax(axis=1)[gold >= 0], truth[gold >= 0])


def test_a_review_on_dask_collects_few_rows(monkeypatch):
    scores, y, truth, _ = stored(0)
    lazy, sizes, compute = partition(scores), [], da.Array.compute

    def watch(array, **options):
        sizes.append(array.size)
        return compute(array, **options)

    monkeypatch.setattr(da.Array, "compute", watch)
    sheet = fit(lazy, partition(y)).review_sheet(lazy, 200)
    rows = sheet["row"]
    assert_array_equal(sheet["X"], scores[rows])
    assert isinstance(sheet["X"], np.ndarray)
    assert_array_equal(sheet["given_label"], y[rows])
    gold = np.where(np.isin(np.arange(N_ROWS), rows), truth, np.nan)
    checked = fit(lazy, partition(y), gold=partition(gold))
    assert not set(checked.rows_to_check(3000)) & set(rows)
    low, high = checked.wrong_share_interval_
    assert low < np.mean(y != truth) < high
    assert max(sizes) <= 200 * 3


def test_weights_groups_and_rows_of_an_unchecked_kind_on_dask():
    scores, y, _, gold = stored(900)
    gold[y == 2] = np.nan
    rng = np.random.default_rng(1)
    known = {"sample_weight": rng.exponential(size=N_ROWS), "groups": np.arange(N_ROWS) // 3}
    plain = fit(scores, y, gold=gold, **known)
    lazy = fit(partition(scores), y, gold=gold, **{k: partition(v) for k, v in known.items()})
    assert_allclose(lazy.mixing_interval_, plain.mixing_interval_, atol=1e-6)
    assert plain.decontamination_.gold.unseen_share == pytest.approx(np.mean(y == 2), abs=0.02)
    widths = np.diff(plain.mixing_interval_, axis=0)[0].max(axis=1)
    assert widths[0] < 0.2 < 0.8 < widths[2]


def test_gold_on_dask_is_checked_as_in_memory():
    scores, y, truth, gold = stored(300)
    with pytest.raises(ValueError, match="gold holds 7"):
        fit(partition(scores), y, gold=partition(np.where(gold == 2, 7, gold)))
    with pytest.raises(ValueError, match="one entry for each"):
        fit(partition(scores), y, gold=partition(gold[1:]))
    with pytest.warns(IdentificationWarning, match="picked for that"):
        fitted = fit(partition(scores), y, gold=partition(np.where(y != truth, gold, np.nan)))
    rows = np.flatnonzero((y != truth) & (gold >= 0))
    assert_array_equal(fitted.posterior_[rows].compute().argmax(axis=1), truth[rows])


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
@pytest.mark.parametrize("reduction", [LabelNoiseClassifier, PUClassifier])
def test_a_frequency_tables_gold_row_counts_as_often_as_it_occurs(reduction):
    rng = np.random.default_rng(0)
    value = rng.integers(4, size=8000)
    truth = (rng.random(8000) < np.array([0.1, 0.2, 0.8, 0.9])[value]).astype(int)
    y = truth * (rng.random(8000) < 0.6)
    gold = np.where(np.arange(8000) < 800, truth, -1)
    cells, counts = np.unique(np.c_[value, y, gold], axis=0, return_counts=True)
    rows = reduction(random_state=0).fit(value[:, None], y, gold=gold)
    table = reduction(random_state=0).fit(
        cells[:, :1], cells[:, 1], sample_weight=counts, gold=cells[:, 2]
    )
    assert table.decontamination_.gold.n_gold == rows.decontamination_.gold.n_gold
    assert_allclose(table.class_shares_, rows.class_shares_, atol=0.01)
    assert_allclose(table.class_shares_interval_, rows.class_shares_interval_, atol=0.012)
    assert_allclose(table.risks_, rows.risks_, atol=0.04)


def test_gold_among_a_thousand_classes_corrects_what_it_can():
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(4000) < 0.2, 0, rng.integers(1000, size=4000))
    votes = np.where(
        rng.random((4000, 3)) < 0.8, truth[:, None], rng.integers(1000, size=(4000, 3))
    )
    votes[(truth == 0) & (rng.random(4000) < 0.5)] = 1000  # a second name for the common class
    tracemalloc.start()
    result = aggregate_votes(votes, gold=dict(enumerate(truth[:300].tolist())))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * result.posterior.nbytes
    before, after = (np.mean(each.labels == truth) for each in (aggregate_votes(votes), result))
    assert after > before + 0.08
    low, high = (end[0] for end in result.class_shares_interval)
    assert low < np.mean(truth == 0) < high


def test_labels_that_take_turns_are_all_among_the_collected_rows():
    rates = cyclic(2, 0.1)
    X, y, truth = noisy_gaussians(rates, 5000, separation=2.5)
    scores = true_posterior(X, np.ones(2), 2.5) @ rates
    gold = np.where(np.random.default_rng(0).random(len(y)) < 0.05, truth, -1)
    rows = np.column_stack([np.flatnonzero(y == k)[:1900] for k in (0, 1)]).ravel()
    fitted = fit(da.from_array(scores[rows]), y[rows], gold=gold[rows])
    shares = fitted.predict_proba(scores[rows]).mean(axis=0)
    assert_allclose(shares, fitted.class_shares_, atol=0.02)
