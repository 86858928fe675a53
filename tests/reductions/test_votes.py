import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from weaksup import IdentificationWarning
from weaksup_reductions._label_matrix import is_label_matrix
from weaksup_reductions._vote_tables import read_long, read_wide
from weaksup_reductions.votes import aggregate_votes

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=300)
ITEM, WHO = np.nonzero(RNG.random((300, 6)) < 0.8)
SKILL = np.array([0.95, 0.8, 0.7, 0.2, 0.1, 0])
LABEL = np.where(RNG.random(len(WHO)) < SKILL[WHO], TRUTH[ITEM], RNG.integers(3, size=len(WHO)))
NAMES = np.array(["ant", "bee", "cat"])


@pytest.fixture(scope="module")
def clean():
    return aggregate_votes(ITEM, WHO, LABEL)


def test_skill_is_found_and_beats_the_majority(clean):
    tally = np.zeros((300, 3))
    np.add.at(tally, (ITEM, LABEL), 1)
    assert np.mean(clean.labels == TRUTH) > np.mean(tally.argmax(axis=1) == TRUTH) + 0.05
    assert_allclose(clean.accuracy, SKILL + (1 - SKILL) / 3, atol=0.1)
    assert list(clean.flip_rates) == list(range(6))
    assert clean.flip_rates[0].diagonal().min() > 0.85
    assert_array_equal(pickle.loads(pickle.dumps(clean)).flip_rates[5], clean.flip_rates[5])


def test_row_order_and_repeated_votes_change_nothing(clean):
    rows = np.random.default_rng(1).permutation(np.r_[: len(ITEM), :200, :50])
    assert_array_equal(
        aggregate_votes(ITEM[rows], WHO[rows], LABEL[rows]).posterior, clean.posterior
    )


@pytest.mark.parametrize(
    "column",
    [
        list,
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda values: pl.Series(values, dtype=pl.Categorical),
    ],
)
def test_text_in_any_container_gives_the_same_result(clean, column):
    item, who = ([f"{k:03}" for k in ids] for ids in (ITEM, WHO))
    result = aggregate_votes(column(item), column(who), column(NAMES[LABEL].tolist()))
    assert_array_equal(result.posterior, clean.posterior)
    assert_array_equal(result.labels, NAMES[clean.labels])
    assert_array_equal(result.flip_rates["002"], clean.flip_rates[2])


@pytest.mark.parametrize(
    "ids", [ITEM + 2**62, ITEM / 7, [("a", k) for k in ITEM], ITEM.astype("datetime64[ns]")]
)
def test_ids_of_any_type_serve_as_gold_keys(ids):
    votes = read_long(ids, WHO, LABEL, gold={ids[-1]: 2})
    assert votes.gold.tolist() == [-1] * 299 + [2]
    assert votes.item_ids[-1] == ids[-1]


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (lambda values: pd.Series(values, dtype="Int64"), "i"),
        (lambda values: pd.array(values, dtype="UInt8"), "i"),
        (pl.Series, "i"),
        (lambda values: pd.Series(values, dtype="Float64"), "f"),
    ],
)
def test_nullable_numbers_keep_their_kind(column, kind):
    label = column([*LABEL.tolist(), None])
    assert aggregate_votes([*ITEM, 0], [*WHO, 6], label).labels.dtype.kind == kind
    frame = pl.DataFrame if isinstance(label, pl.Series) else pd.DataFrame
    for columns in ({"a": label}, {"a": label, "b": label}):
        assert read_wide(frame(columns)).classes.dtype.kind == kind


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "skip"])
def test_an_item_with_only_abstentions_stays_undecided(clean, gap):
    result = aggregate_votes([*ITEM, 300], [*WHO, 6], [*NAMES[LABEL], gap], unlabeled="skip")
    assert np.flatnonzero(result.undecided).tolist() == [300]
    assert_allclose(result.posterior[:300], clean.posterior, atol=0.01)
    assert np.isnan(result.accuracy[6])
    assert_allclose(result.flip_rates[6].sum(axis=1), 1)
    assert "301 items (1 undecided), 7 annotators (1 unchecked)" in repr(result)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_tie_is_undecided_in_either_order(order):
    result = aggregate_votes([0] * 4, list("abcd")[order], list("xxyy")[order])
    assert (result.labels.tolist(), result.undecided.tolist()) == (["x"], [True])


def test_an_annotators_different_labels_share_one_vote():
    votes = read_long([0] * 4, list("aaab"), list("xxyx"))
    assert votes.membership.toarray().tolist() == [[0.5, 0.5, 1]]


def test_gold_as_a_mapping_or_a_column_is_kept():
    gold = {0: (TRUTH[0] + 1) % 3, 1: TRUTH[1]}
    result = aggregate_votes(ITEM, WHO, LABEL, gold=gold)
    assert_array_equal(result.posterior[:2], np.eye(3)[list(gold.values())])
    as_column = aggregate_votes(ITEM, WHO, LABEL, gold=pd.Series(ITEM).map(gold))
    assert_array_equal(as_column.posterior, result.posterior)
    assert as_column.labels.dtype.kind == "i"


def test_gold_may_add_an_item_and_a_class():
    result = aggregate_votes(ITEM, WHO, NAMES[LABEL], gold={999: "bat"})
    assert (result.item_ids[-1], result.labels[-1], result.undecided[-1]) == (999, "bat", False)
    assert np.mean(result.labels[:-1] == NAMES[TRUTH]) > 0.9


def test_one_vote_for_each_item_warns():
    with pytest.warns(IdentificationWarning, match="face value"):
        result = aggregate_votes(range(300), WHO[:300], LABEL[:300])
    assert_array_equal(result.labels, LABEL[:300])
    assert np.isnan(result.accuracy).all()
    assert "face value" in repr(result)


def test_a_unanimous_crowd_gives_its_one_class():
    assert aggregate_votes([0, 0, 0], [0, 1, 2], ["x"] * 3).labels.tolist() == ["x"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"item": [0]}, "columns of one table"),
        ({"item": [0, None]}, "item has missing ids"),
        ({"item": [None, None]}, "item has missing ids"),
        ({"item": [0, np.nan]}, "item has missing ids"),
        ({"annotator": ["a", pd.NA]}, "annotator has missing ids"),
        ({"annotator": ["a", 1]}, "one type"),
        ({"annotator": np.eye(2)}, "annotator must be one column"),
        ({"label": [None, None]}, "label holds no votes"),
        ({"label": [0.5, 1]}, "label holds continuous"),
        ({"gold": {"0": 1}}, "gold's keys"),
        ({"gold": {0: "1"}}, "with gold, mixes"),
        ({"gold": [1]}, "to_dict"),
        ({"gold": [0, 1]}, "two classes to the items 0"),
    ],
)
def test_a_bad_table_is_explained(changes, message):
    with pytest.raises(ValueError, match=message):
        aggregate_votes(**{"item": [0, 0], "annotator": ["a", "b"], "label": [0, 1]} | changes)


COLUMNS = {"z": [0, None, 2], "a": [1, None, None], "m": [None, None, None]}


@pytest.mark.parametrize(
    "y",
    [
        list(zip(*COLUMNS.values(), strict=True)),
        np.array(list(COLUMNS.values()), dtype=float).T,
        np.array([[0, 1, -1], [-1, -1, -1], [2, -1, -1]]),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS, dtype="Int64"),
        pl.DataFrame(COLUMNS),
        sparse.csr_array(([0, 1, 2], ([0, 0, 2], [0, 1, 0])), (3, 3)),
        sparse.coo_matrix(([0, 1, 2, 2], ([0, 0, 2, 2], [0, 1, 0, 0])), (3, 3)),
    ],
)
def test_a_wide_table_is_read_from_any_container(y):
    votes = read_wide(y, gold=[None, 1, -1], unlabeled=-1)
    assert votes.membership.toarray().tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert (votes.annotator.tolist(), votes.label.tolist()) == ([0, 0, 1], [0, 2, 1])
    assert (votes.classes.tolist(), votes.gold.tolist()) == ([0, 1, 2], [-1, 1, -1])
    assert votes.annotator_ids.tolist() == (list("zam") if hasattr(y, "columns") else [0, 1, 2])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_wide_frame_of_text_may_have_an_empty_column(frame):
    votes = read_wide(frame({"a": ["x", None], "b": ["x", "y"], "c": [np.nan, np.nan]}))
    assert votes.classes.tolist() == ["x", "y"]
    assert votes.membership.sum(axis=1).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[[0, 1]]], "a column for each annotator"),
        ([[0, 1], [0]], "a column for each annotator"),
        (sparse.dia_array(np.eye(2)), "pads y"),
        (pd.DataFrame([[0, 1]], columns=["a", "a"]), "one name"),
    ],
)
def test_a_bad_wide_table_is_explained(y, message):
    with pytest.raises(ValueError, match=message):
        read_wide(y)


@pytest.mark.parametrize("unlabeled", [-1, 0, None, "skip"])
@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_a_large_matrix_of_integers_is_read_as_any_other_table(dtype, unlabeled):
    table = np.asfortranarray(np.random.default_rng(0).choice([-1, 0, 3, 127], (9000, 12)), dtype)
    table[:, 2], table[100:6000] = -1, 0
    assert is_label_matrix(table)
    quick, usual = (read_wide(each, unlabeled=unlabeled) for each in (table, table.astype(object)))
    assert (quick.membership != usual.membership).nnz == 0
    for field in ("annotator", "label", "classes"):
        assert_array_equal(getattr(quick, field), getattr(usual, field))


@pytest.mark.parametrize(
    ("labels", "gap"), [(np.arange(3), -1), (np.arange(3), -1.0), (NAMES, ""), (NAMES, "nan")]
)
def test_a_marker_of_gaps_in_gold_does_not_become_a_class(labels, gap):
    gold = np.where(ITEM < 50, labels[TRUTH[ITEM]], gap)
    with pytest.raises(ValueError, match="which no vote names"):
        aggregate_votes(ITEM, WHO, labels[LABEL], gold=gold)
    result = aggregate_votes(ITEM, WHO, labels[LABEL], gold=gold, unlabeled=gap)
    assert_array_equal(result.classes, labels)
    assert np.mean(result.labels == labels[TRUTH]) > 0.9


def test_a_marker_in_gold_is_not_read_as_true():
    with pytest.raises(ValueError, match="gold holds -1, which no vote names"):
        aggregate_votes(ITEM, WHO, LABEL == 1, gold=np.where(ITEM < 50, TRUTH[ITEM] == 1, -1.0))


def test_gold_may_add_the_class_minus_one_if_nothing_marks_gaps():
    result = aggregate_votes(ITEM, WHO, LABEL, gold={999: -1}, unlabeled=None)
    assert result.labels[-1] == -1


def test_gold_meets_the_right_rows_of_a_wide_table():
    table = np.full((300, 6), -1)
    table[ITEM, WHO] = LABEL
    shuffled = pd.Series(TRUTH).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="another order"):
        aggregate_votes(pd.DataFrame(table), gold=shuffled)
    with pytest.raises(ValueError, match="id column"):
        aggregate_votes(table, gold=np.arange(300))
    assert aggregate_votes(table, gold={7.0: 2}).posterior[7, 2] == 1


def test_among_many_classes_gold_and_new_votes_need_not_repeat():
    truth = np.arange(600) % 100
    result = aggregate_votes(np.c_[truth, truth, truth])
    assert_array_equal(result.apply(range(30), [0] * 30, truth[:30]).labels, truth[:30])
    item, who = np.indices((600, 3)).reshape(2, -1)
    result = aggregate_votes(item, who, truth[item], gold=dict(enumerate(truth[:30])))
    assert_array_equal(result.labels, truth)
