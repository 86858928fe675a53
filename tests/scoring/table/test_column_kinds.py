"""Each kind of column is read as what it holds, whichever library stored it."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from weaksup import estimate_proportion, from_config
from weaksup.reductions import PUClassifier
from weaksup.scoring import DefaultScorer, FeatureEncoder
from weaksup.scoring._table.table import Table

RNG = np.random.default_rng(0)
N = 120
VALUES = RNG.normal(size=N).round(3)
DAYS = [dt.date(2020, 1, 1) + dt.timedelta(int(k)) for k in RNG.integers(900, size=N)]
MOMENTS = [dt.datetime.combine(day, dt.time(k % 24), dt.UTC) for k, day in enumerate(DAYS)]
WORDS = np.array(["ant", "bee", "cow", "dog", "elk", "fox", "gnu", "hen"])


def gappy(values):
    return [None if k % 10 == 3 else value for k, value in enumerate(values)]


#: Columns that Arrow can store, each with the kind that it should be read as.
COLUMNS = {
    "float": (VALUES.tolist(), "number"),
    "flag": ((VALUES > 0).tolist(), "number"),
    "decimal": ([Decimal(f"{value:.3f}") for value in VALUES], "number"),
    "day": (DAYS, "date"),
    "moment": (MOMENTS, "date"),
    "written day": ([str(day) for day in DAYS], "date"),
    "clock": ([moment.time() for moment in MOMENTS], "time"),
    "wait": ([dt.timedelta(seconds=int(1000 * value)) for value in VALUES], "duration"),
    "colour": (RNG.choice(["red", "light green"], N).tolist(), "category"),
    "zip": ([f"{code:05d}" for code in RNG.integers(9, size=N)], "category"),
    "rooms": ([str(count) for count in RNG.integers(1, 9, size=N)], "digits"),
    "price": ([f"${1000 * abs(value):,.2f}" for value in VALUES], "number"),
    "note": ([" ".join(RNG.choice(WORDS, 7)) for _ in range(N)], "text"),
    "tags": ([RNG.choice(WORDS, 2 + k % 3).tolist() for k in range(N)], "text"),
    "vector": (RNG.normal(size=(N, 5)).tolist(), "embedding"),
}


def encode(X, **options):
    return FeatureEncoder(**options).fit(X).transform(X)


@pytest.mark.parametrize("fill", [list, gappy])
def test_every_library_gives_the_same_kinds_and_numbers(fill):
    table = pa.table({name: fill(values) for name, (values, _) in COLUMNS.items()})
    encoder = FeatureEncoder().fit(table)
    expected = encoder.transform(table)
    assert expected.dtype == np.float32
    for frame in (
        table,
        pl.DataFrame(table),
        table.to_pandas(),
        table.to_pandas(types_mapper=pd.ArrowDtype),
        pd.DataFrame({name: pd.Series(fill(v), dtype=object) for name, (v, _) in COLUMNS.items()}),
    ):
        assert dict(FeatureEncoder().fit(frame).columns_) == {k: v[1] for k, v in COLUMNS.items()}
        assert_allclose(encode(frame), expected, atol=1e-4)
        assert_allclose(encoder.transform(frame), expected, atol=1e-4)


def test_a_row_is_encoded_alone_as_in_its_batch():
    frame = pa.table({name: gappy(values) for name, (values, _) in COLUMNS.items()}).to_pandas()
    encoder = FeatureEncoder().fit(frame)
    alone = [encoder.transform(frame.iloc[[k]]) for k in range(5)]
    assert_allclose(np.vstack(alone), encoder.transform(frame)[:5], atol=1e-5)


def test_the_order_of_the_rows_changes_nothing():
    table = pa.table({name: values for name, (values, _) in COLUMNS.items()})
    order = np.random.default_rng(1).permutation(N)
    assert_allclose(encode(table.take(order)), encode(table)[order], atol=1e-4)


@pytest.mark.parametrize("stray", ["?", "", "n/a", "not measured", "<0.001"])
def test_stray_text_among_numbers_is_a_gap(stray):
    clean = np.array(gappy(VALUES), dtype=float)[:, None]
    for written in (str, float):
        column = [[stray if value is None else written(value)] for value in gappy(VALUES.tolist())]
        assert_array_equal(encode(column), encode(clean))
        assert_array_equal(FeatureEncoder().fit(column).transform([[stray]]), encode(clean)[[3]])


def test_a_date_is_the_same_in_any_form():
    days = pd.to_datetime(DAYS)
    expected = encode(pd.DataFrame({"a": days}))
    zoned = days.tz_localize("UTC").tz_convert("Asia/Tokyo")
    for column in (DAYS, days.to_period("D"), zoned, days.as_unit("ns"), zoned.astype(str)):
        assert_allclose(encode(pd.DataFrame({"a": column})), expected, atol=1e-5)
    assert_allclose(encode(np.array(DAYS, dtype="M8[D]")[:, None]), expected, atol=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        "%m/%d/%Y %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%y %I:%M %p",
        "%B %d, %Y %H:%M",
        "%Y/%m/%d %H:%M",
    ],
)
def test_written_dates_are_read_in_the_format_that_fits_them_all(form):
    typed, written = (
        pd.DataFrame({"a": MOMENTS}),
        pd.DataFrame({"a": [f"{m:{form}}" for m in MOMENTS]}),
    )
    encoder = FeatureEncoder().fit(written)
    assert_allclose(encoder.transform(written), encode(typed), atol=1e-5)
    ambiguous = [k for k, moment in enumerate(MOMENTS) if moment.day <= 12]
    assert_allclose(encoder.transform(written.iloc[ambiguous]), encode(typed)[ambiguous], atol=1e-5)


@pytest.mark.parametrize("name", ["float", "day", "moment", "clock", "wait"])
def test_values_may_come_back_as_strings(name):
    typed = pd.DataFrame({"a": COLUMNS[name][0]})
    assert_allclose(
        FeatureEncoder().fit(typed).transform(typed.astype(str)), encode(typed), atol=1e-5
    )


def test_a_decimal_comma_is_read():
    written = [[f"{value:.2f}".replace(".", ",")] for value in VALUES]
    assert_allclose(encode(written), encode(np.c_[[float(f"{value:.2f}") for value in VALUES]]))


def test_broken_text_is_read():
    assert encode(["half an emoji \ud83d", "a whole one \U0001f600"] * 2).shape == (4, 2)


def test_the_kinds_can_be_saved_in_a_config():
    scorer = DefaultScorer(columns={0: "category"})
    loaded = from_config(PUClassifier(scorer=scorer).to_config()).scorer
    assert FeatureEncoder(loaded.columns).fit(np.c_[VALUES]).columns_[0] == "category"


def test_an_embedding_alone_is_its_dimensions():
    vectors = np.array(COLUMNS["vector"][0])
    for X in (pl.DataFrame({"e": vectors}), pd.DataFrame({"e": list(vectors)}), pl.Series(vectors)):
        assert_array_equal(encode(X), encode(vectors))


def test_declared_categories_are_not_numbers():
    codes = RNG.integers(1, 4, size=N)
    arrow = pa.table({"a": pa.array(codes).dictionary_encode()})
    for frame in (pd.DataFrame({"a": pd.Categorical(codes)}), arrow):
        assert FeatureEncoder().fit(frame).columns_["a"] == "category"
        assert_array_equal(encode(frame), encode(np.c_[codes], columns={0: "category"}))


def held_out_accuracy(X, y):
    fitted = DefaultScorer(n_trees=20, random_state=0).fit(X, y)
    return np.mean(fitted.held_out_proba_.argmax(axis=1) == y)


@pytest.mark.parametrize(
    ("first", "space"),
    [(0x61, " "), (0x430, " "), (0x627, " "), (0x932, " "), (0x4E00, ""), (0xE01, "")],
    ids=["latin", "cyrillic", "arabic", "devanagari", "han", "thai"],
)
def test_text_is_learnt_in_any_script(first, space):
    rng = np.random.default_rng(0)
    words = ["".join(map(chr, first + rng.integers(20, size=4))) for _ in range(60)]
    y = rng.integers(2, size=300)
    drawn = np.c_[rng.integers(10, 60, size=(300, 6)), 5 * y + rng.integers(5, size=300)]
    texts = [space.join(words[k] for k in rng.permutation(row)) for row in drawn]
    assert held_out_accuracy(texts, y) > 0.95


def test_names_are_learnt_from_their_parts():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    stems = ["".join(rng.choice(list("bdklmr"), 6)) for _ in y]
    names = [[stem + ("escu", "sson")[label]] for stem, label in zip(stems, y, strict=True)]
    assert held_out_accuracy(names, y) > 0.95


def test_a_thousand_levels_are_told_apart():
    rng = np.random.default_rng(0)
    level = rng.integers(1000, size=6000)
    frame = pd.DataFrame({"shop": [f"S{k}" for k in level], "noise": rng.normal(size=6000)})
    assert held_out_accuracy(frame, rng.integers(2, size=1000)[level]) > 0.95


def test_a_weekday_is_learnt_from_dates():
    days = pd.Timestamp("2000") + pd.to_timedelta(RNG.integers(9000, size=400), unit="D")
    assert held_out_accuracy(pd.DataFrame({"day": days}), (days.day_of_week > 4).astype(int)) > 0.95


def test_codes_may_come_back_as_numbers():
    frame = pd.DataFrame({"zip": COLUMNS["zip"][0]})
    encoder = FeatureEncoder().fit(frame)
    for dtype in (int, float):
        assert_array_equal(encoder.transform(frame.astype(dtype)), encoder.transform(frame))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("float", "colour", "held numbers when fitting, but holds strings"),
        ("colour", "float", "held categories when fitting, but holds numbers"),
        ("note", "day", "held text when fitting, but holds dates"),
        ("day", "float", "held dates when fitting, but holds numbers"),
        ("float", "wait", "held numbers when fitting, but holds durations"),
        ("vector", "float", "held embeddings of 5 dimensions when fitting, but holds numbers"),
    ],
)
def test_a_change_of_type_names_the_column(before, after, message):
    encoder = FeatureEncoder().fit(pd.DataFrame({"b": VALUES, "mine": COLUMNS[before][0]}))
    with pytest.raises(ValueError, match=f"Column 'mine' of X {message}"):
        encoder.transform(pd.DataFrame({"b": VALUES, "mine": COLUMNS[after][0]}))


@pytest.mark.parametrize(
    ("column", "kinds", "message"),
    [
        ([[1.5], [1.5, 2.5]], None, "'a' of X holds lists of numbers whose lengths differ"),
        ([1, np.inf], None, "infinity in column 'a'"),
        ([1j, 2j], None, "split column 'a'"),
        (["x", "y"], {"a": "number"}, "'a' of X has no value that reads as a number"),
        ([1, 2], {"a": "embedding"}, "'a' of X holds numbers, and is no embedding"),
        ([1, 2], {"A": "number"}, "names 'A', which X lacks. Did you mean 'a'"),
        ([1, 2], {"a": "categorical"}, "Did you mean 'category'"),
        ([1, 2], ["a"], "columns must be None or a dict"),
        ([1, 2], {"a": "left out"}, "nothing to learn from"),
    ],
)
def test_a_bad_column_is_named(column, kinds, message):
    with pytest.raises(ValueError, match=message):
        FeatureEncoder(kinds).fit(pd.DataFrame({"a": column}))


def test_the_readings_print_as_a_table_and_headings_stay_text():
    frame = pd.DataFrame({"<b>": gappy(VALUES), "colour": COLUMNS["colour"][0]})
    readings = FeatureEncoder().fit(frame).columns_
    assert repr(readings).splitlines()[2:] == [
        "  <b>     number    12 missing",
        "  colour  category  2 distinct",
    ]
    assert "&lt;b&gt;" in readings._repr_html_()


@pytest.mark.parametrize("form", ["{}kg", "{} km/h", "{} °C", "{} €", "${}", "¥ {}", "{} %"])
def test_a_unit_or_a_currency_leaves_a_number_one(form):
    written = pd.DataFrame({"a": [form.format(value) for value in VALUES]})
    encoder, plain = FeatureEncoder().fit(written), VALUES[:, None]
    assert_array_equal(
        encoder.transform(written[:3]), FeatureEncoder().fit(plain).transform(plain[:3])
    )


def test_numbers_in_several_units_are_not_read_as_one_scale():
    written = [f"{value} {'kg' if k % 3 else 'g'}" for k, value in enumerate(VALUES)]
    assert FeatureEncoder().fit(written).columns_[0] != "number"


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ([f"{day:%m/%d/%Y}" for day in DAYS], ["1/2/2020", "25/2/2020"]),
        (VALUES, ["1,250", "0,5"]),
        ([f"{value} kg" for value in VALUES], ["0", "3 lb", "4 lb"]),
    ],
)
def test_a_change_of_format_is_refused_even_if_some_values_still_read(first, later):
    encoder = FeatureEncoder().fit(pd.DataFrame({"a": first}))
    with pytest.raises(ValueError, match=r"Column 'a' .* written in another way"):
        encoder.transform(pd.DataFrame({"a": later}))
    assert len(encoder.transform(pd.DataFrame({"a": [str(first[0]), "not measured"]}))) == 2


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([list(WORDS[: 1 + k % 5]) for k in range(N)], "differ in length"),
        ([[value, [1.0, value]] for value in VALUES], "hold lists"),
        ([{"a": value, "b": "ant"} for value in VALUES], "are records"),
        (pd.DataFrame({"a": VALUES, "b": "ant"}).to_records(index=False), "are records"),
    ],
)
def test_rows_that_are_no_table_are_refused_in_plain_words(X, message):
    with pytest.raises(ValueError, match=message):
        PUClassifier().fit(X, np.arange(N) % 2)


def test_a_scorer_of_the_users_own_takes_lists_of_words():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2
    X = [[["yak", "emu"][each], *rng.choice(WORDS, rng.integers(3, 9))] for each in truth]
    scorer = make_pipeline(CountVectorizer(analyzer=list), LogisticRegression())
    fitted = PUClassifier(scorer=scorer, random_state=0).fit(X, truth * (np.arange(400) < 200))
    assert_array_equal(fitted.predict(X), truth)
    assert estimate_proportion(
        X[:200], X[201::2], scorer=scorer, random_state=0
    ).kappa == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
def test_new_rows_are_encoded_as_the_training_rows_were(library):
    """New rows have their plain numbers read as a block, between columns of other kinds."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "vector": list(rng.normal(size=(60, 3))),
            "gaps": np.where(rng.random(60) < 0.2, np.nan, rng.normal(size=60)),
            "level": rng.choice(["a", "b"], 60),
            "whole": rng.integers(9, size=60, dtype=np.int8),
            "dropped": rng.normal(size=60),
            "written": rng.normal(size=60).astype(str),
            "day": pd.date_range("2024-01-01", periods=60, freq="5h"),
            "flag": rng.random(60) < 0.5,
            "single": rng.normal(size=60).astype(np.float32),
        }
    )
    X = library(frame)
    encoder = FeatureEncoder({"dropped": "left out"}).fit(X)
    expected = encoder.encode(Table.read(X, encoder.columns)).features
    assert np.array_equal(encoder.transform(X), expected)
    assert np.array_equal(encoder.transform(X[7:8]), expected[7:8])
