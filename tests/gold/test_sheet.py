import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from problems import count_in_bags, make, problem

X, CODES, TRUTH = problem("label_noise")
NAMES = np.array(["=1+1", "<b>007</b>"])
FITTED = make("label_noise").fit(X, NAMES[CODES])


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_sheet_is_a_frame_of_the_users_kind(library):
    table = library({"text": [f"row {k}" for k in range(400)], "x": X[:, 0]})
    rows = FITTED.label_errors()[:5]
    sheet = FITTED.review_sheet(table, rows)
    assert type(sheet) is type(table)
    assert_array_equal(np.asarray(sheet["text"]), [f"row {k}" for k in rows])
    assert_array_equal(np.asarray(sheet["given_label"]), NAMES[CODES[rows]])
    assert_array_equal(np.asarray(sheet["suggested_label"]), NAMES[TRUTH[rows]])
    assert_array_equal(np.asarray(sheet["probability"]), FITTED.posterior_[rows].max(axis=1))


def test_an_index_that_repeats_and_columns_of_the_same_name_are_kept():
    table = pd.DataFrame({"row": -np.arange(400), 7: X[:, 0]}, index=np.arange(400) // 100)
    sheet = FITTED.review_sheet(table, [399, 0, 1])
    assert_array_equal(sheet.index, [3, 0, 0])
    assert_array_equal(sheet["row"], [-399, 0, -1])
    assert_array_equal(sheet["_row"], [399, 0, 1])


def test_without_a_frame_it_is_a_dict():
    assert_array_equal(FITTED.review_sheet(X, 7)["row"], FITTED.rows_to_check(7))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_no_rows_give_an_empty_sheet(library):
    assert len(FITTED.review_sheet(library({"x": X[:, 0]}), [])) == 0


@pytest.mark.parametrize(
    ("name", "expected"), [("partial_labels", {"0", "1", "0, 1"}), ("pu", {None, 1})]
)
def test_other_labels_are_shown_as_a_person_would_write_them(name, expected):
    X, y, _ = problem(name)
    assert set(make(name).fit(X, y).review_sheet(X, range(400))["given_label"]) == expected


@pytest.mark.parametrize(
    ("table", "rows", "message"),
    [(X[:5], 3, "400 training rows"), (X, [400], "positions from 0 to 399"), (X, 0, "n_rows")],
)
def test_bad_requests_are_explained(table, rows, message):
    with pytest.raises(ValueError, match=message):
        FITTED.review_sheet(table, rows)


def test_one_column_of_texts_is_shown_too():
    texts = [f"row {k}" for k in range(400)]
    assert FITTED.review_sheet(texts, [7])["X"] == ["row 7"]
    sheet = FITTED.review_sheet(pd.Series(texts, range(1, 401), name="text"), [7])
    assert sheet.loc[8, "text"] == "row 7"


def test_a_bags_given_label_is_its_shares():
    X, _, truth = problem("label_proportions")
    shares = pd.DataFrame(count_in_bags(truth, None), columns=["cat", "dog"])
    gold = np.where(np.arange(len(X)) < 50, np.array(["cat", "dog"])[truth], None)
    fitted = make("label_proportions").fit(X, shares, gold=gold)
    rows = [np.flatnonzero(shares["dog"] == share)[0] for share in (0.75, 0.5, 0)]
    given = fitted.review_sheet(X, rows)["given_label"]
    assert given.tolist() == ["dog 75%, cat 25%", "cat 50%, dog 50%", "cat 100%"]
