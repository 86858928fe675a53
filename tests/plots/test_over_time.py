import warnings
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import dates, pyplot
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from weaksup import IdentificationWarning
from weaksup.datasets import make_contaminated
from weaksup.plots import SharesOverTimeDisplay
from weaksup.reductions import ClassSkewClassifier, NoveltyDetector, RejectOptionClassifier

X = np.vstack(make_contaminated(np.eye(2, 3), 500, random_state=0))
Y = np.repeat(["ham", "spam"], 500)
PLANTED = np.array([[0.8, 0.2, 0], [0.5, 0.5, 0], [0.3, 0.3, 0.4]])
# Not in alphabetical order.
MONTHS = dict(zip(["Jan", "Feb", "Mar"], make_contaminated(PLANTED, random_state=1), strict=True))
# Three standard errors of a share of 1000 rows, and as much again for the known classes' 500.
TOLERANCE = 0.07


@pytest.fixture(scope="module")
def counter():
    return ClassSkewClassifier(**QUICK).fit(X, Y)


def with_batch(classifier, batch, y=Y):
    return classifier.fit(np.vstack([X, batch]), [*y, *[None] * len(batch)])


def drawn(display):
    return np.transpose([line.get_ydata() for line in display.lines_])


def strings(texts):
    return [text.get_text() for text in texts]


def test_each_batch_has_its_shares_and_interval_in_the_order_given(counter):
    ax = pyplot.subplots()[1]
    display = SharesOverTimeDisplay.from_estimator(counter, MONTHS, ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    assert strings(ax.get_xticklabels()) == list(MONTHS)
    assert_allclose(drawn(display)[:2], PLANTED[:2, :2], atol=TOLERANCE)
    _, (low, high) = counter.estimate_shares(MONTHS["Feb"], return_interval=True)
    corners = ax.collections[2].get_paths()[0].vertices
    assert_allclose(np.unique(corners[corners[:, 0] == 1, 1]), [low[1], high[1]])


def test_only_a_batch_with_an_unseen_class_is_shaded(counter):
    display = SharesOverTimeDisplay.from_estimator(counter, MONTHS)
    with pytest.warns(IdentificationWarning) as caught:
        counter.estimate_shares(MONTHS["Mar"])
    assert display.doubts == {"Mar": str(caught[0].message)}
    (shade,) = display.ax_.patches
    assert (shade.get_x(), shade.get_width()) == (1.5, 1)
    assert strings(display.ax_.get_legend().get_texts()) == ["ham", "spam", "in doubt"]


def test_other_warnings_reach_the_caller(counter, monkeypatch):
    def warn_too(X, **options):
        warnings.warn("from the scorer", FutureWarning, stacklevel=1)
        return [0.5, 0.5], ([0, 0], [1, 1])

    monkeypatch.setitem(vars(counter), "estimate_shares", warn_too)
    with pytest.warns(FutureWarning, match="from the scorer"):
        assert not SharesOverTimeDisplay.from_estimator(counter, MONTHS).doubts


def test_groups_of_a_frame_go_through_a_pipeline_and_an_empty_one_is_a_gap():
    shift = FunctionTransformer(lambda rows: np.asarray(rows) - 10)
    pipeline = make_pipeline(shift, ClassSkewClassifier(**QUICK)).fit(pd.DataFrame(X + 10), Y)
    days = pd.to_datetime(np.repeat(["2025-01-15", "2025-03-15"], 1000))
    rows = pd.DataFrame(np.vstack([MONTHS["Jan"], MONTHS["Feb"]]) + 10, index=days)
    display = SharesOverTimeDisplay.from_estimator(pipeline, rows.resample("MS"))
    assert_allclose(drawn(display), [[0.8, 0.2], [np.nan] * 2, [0.5, 0.5]], atol=TOLERANCE)
    assert_array_equal(np.diff(display.lines_[0].get_xdata()), [31, 28])


def test_the_unordered_groups_of_polars_are_put_in_time_order():
    fitted = ClassSkewClassifier(**QUICK).fit(pl.DataFrame(X), Y)
    rows = pl.DataFrame(np.vstack([MONTHS["Feb"], MONTHS["Jan"]]))
    month = pl.Series("month", [date(2025, 2, 1)] * 1000 + [date(2025, 1, 1)] * 1000)
    display = SharesOverTimeDisplay.from_estimator(
        fitted, rows.group_by(month, maintain_order=True)
    )
    assert_allclose(drawn(display), PLANTED[:2, :2], atol=TOLERANCE)


def test_a_fit_for_each_batch_follows_the_unseen_class():
    fits = {month: with_batch(RejectOptionClassifier(**QUICK), MONTHS[month]) for month in MONTHS}
    display = SharesOverTimeDisplay.from_estimators(fits, display_labels=["ham", "spam", "new"])
    assert_allclose(drawn(display), PLANTED, atol=TOLERANCE)
    assert_allclose(np.array(display.interval)[:, 2], fits["Mar"].unlabeled_shares_interval_)
    assert strings(display.ax_.get_legend().get_texts()) == ["ham", "spam", "new"]


def test_classes_are_matched_by_name_and_a_doubted_fit_is_shaded():
    first = with_batch(ClassSkewClassifier(**QUICK), MONTHS["Jan"])
    with pytest.warns(IdentificationWarning):
        last = with_batch(ClassSkewClassifier(**QUICK), MONTHS["Mar"], np.repeat(["z", "ham"], 500))
    display = SharesOverTimeDisplay.from_estimators([(1, first), (2, last)])
    assert display.display_labels == ["ham", "spam", "z"]
    ham, z = last.unlabeled_shares_
    assert_allclose(drawn(display), [[*first.unlabeled_shares_, np.nan], [ham, np.nan, z]])
    assert list(display.doubts) == [2]


def test_novelty_detectors_have_shares_too():
    detector = with_batch(NoveltyDetector(**QUICK), MONTHS["Mar"])
    display = SharesOverTimeDisplay.from_estimators({"Mar": detector})
    assert_allclose(drawn(display), [detector.unlabeled_shares_])


@pytest.mark.parametrize(
    ("periods", "first"),
    [
        ([2031, 2021, 2022], 2021),
        ([date(2025, 1, day) for day in (11, 1, 2)], dates.date2num(date(2025, 1, 1))),
        (np.array([10, 0, 1], "datetime64[D]"), 0),
        (pd.to_datetime([10, 0, 1], unit="D").tz_localize("Asia/Tokyo"), 0),
    ],
)
def test_numbers_and_dates_are_sorted_and_keep_their_distances(periods, first):
    (line,) = SharesOverTimeDisplay([[0.3], [0.1], [0.2]], periods=periods).plot().lines_
    assert_allclose(line.get_data(), [first + np.array([0, 1, 10]), [0.1, 0.2, 0.3]])


def test_a_shared_axis_starts_at_zero_and_holds_both_displays():
    left, right = pyplot.subplots(1, 2, sharey=True)[1]
    SharesOverTimeDisplay([[0.3], [0.4]]).plot(left)
    assert left.get_ylim() == pytest.approx((0, 0.42))
    SharesOverTimeDisplay([[0.5], [0.99]]).plot(right)
    assert left.get_ylim() == (0, 1)


def test_names_are_drawn_literally():
    # The last is not valid mathtext, so drawing it as such raises.
    names = ["$5-$10", "<b>", "_other", "x $^$"]
    for n_copies in (1, 20):
        periods = [f"{name}{k or ''}" for k in range(n_copies) for name in names]
        shares = np.full((len(periods), 4), 0.25)
        display = SharesOverTimeDisplay(shares, periods=periods, display_labels=names).plot()
        display.figure_.draw_without_rendering()
        named = display.figure_.findobj(lambda it: isinstance(it, Text) and "$" in it.get_text())
        assert len(named) > 2
        assert not any(text.get_parse_math() for text in named)
        assert strings(display.ax_.get_legend().get_texts()) == names


def test_many_classes_and_periods_stay_legible():
    periods = pd.period_range("2015-01", periods=120, freq="M")
    display = SharesOverTimeDisplay(np.full((120, 30), 1 / 30), periods=periods).plot()
    display.figure_.draw_without_rendering()
    ax = display.ax_
    assert len({(line.get_color(), line.get_marker()) for line in display.lines_}) == 30
    assert strings(ax.get_xticklabels()) == [str(periods[k]) for k in ax.get_xticks()]
    assert min(label.get_fontsize() for label in ax.get_xticklabels()) >= 6
    assert display.figure_.bbox.count_contains(ax.get_legend().get_window_extent().corners()) == 4


def test_what_cannot_be_drawn_is_refused_before_a_figure_opens(counter):
    for batches in (X, pd.DataFrame(X), [X, X], {}, None):
        with pytest.raises(ValueError, match="batches must be a dict by period"):
            SharesOverTimeDisplay.from_estimator(counter, batches)
    with pytest.raises(ValueError, match="comes twice"):
        SharesOverTimeDisplay.from_estimator(counter, [("Jan", X), ("Jan", X)])
    with pytest.raises(ValueError, match="needs unlabeled_shares_"):
        SharesOverTimeDisplay.from_estimators({"Jan": counter})
    with pytest.raises(ValueError, match="a row for each period"):
        SharesOverTimeDisplay([0.5, 0.5]).plot()
    with pytest.raises(ValueError, match="within its own interval"):
        SharesOverTimeDisplay([[0.5]], ([[0.6]], [[0.7]])).plot()
    with pytest.raises(ValueError, match="but there are 2 periods"):
        SharesOverTimeDisplay([[0.5]], periods=["Jan", "Feb"]).plot()
    with pytest.raises(ValueError, match="A period is missing"):
        SharesOverTimeDisplay([[0.5], [0.5]], periods=[1, np.nan]).plot()
    assert not pyplot.get_fignums()
