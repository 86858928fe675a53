"""The classes' shares of one batch after another, with their intervals."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weaksup._utils.containers import as_rows, count_rows
from weaksup._utils.summary import display_names
from weaksup.exceptions import IdentificationWarning
from weaksup.plots.base import (
    LITERAL,
    Display,
    fitted_step,
    inches,
    is_supported,
    last_step_input,
    legible_ticks,
    points,
)
from weaksup.typing import Features, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Each round of matplotlib's ten colours gets the next of these, so that no two classes look alike.
_N_COLOURS, _MARKERS = 10, "os^Dv"
# A legend of more rows is taller than a new figure.
_LEGEND_ROWS = 14
_DOUBTED = "in doubt"


class SharesOverTimeDisplay(Display):
    """A line for each class's share of successive batches, in a band that is its interval.

    Parameters
    ----------
    shares : array-like of shape (n_periods, n_classes)
        NaN leaves a gap.
    interval : (low, high), each like `shares`, optional
    periods : array-like of shape (n_periods,), optional
        Numbers and dates are placed on a scale. Other names are spaced evenly, in the order given.
    display_labels : array-like of shape (n_classes,), optional
        By default, the classes are numbered from 0.
    doubts : dict, optional
        For each period whose shares are in doubt, the reason. Those periods are shaded.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    lines_ : list of matplotlib Line2D, one for each class
    """

    def __init__(
        self,
        shares: ArrayLike,
        interval: tuple[ArrayLike, ArrayLike] | None = None,
        *,
        periods: Iterable[Any] | None = None,
        display_labels: Iterable[Any] | None = None,
        doubts: Mapping[Any, str] | None = None,
    ) -> None:
        self.shares = shares
        self.interval = interval
        self.periods = periods
        self.display_labels = display_labels
        self.doubts = doubts

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        batches: Mapping[Any, Features] | Iterable[tuple[Any, Features]],
        *,
        display_labels: Iterable[Any] | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw a fitted estimator's `estimate_shares` of each batch.

        `batches` is a dict from each period to its rows, or such pairs, as from a frame's
        `groupby` or `group_by`. A period without rows is a gap. Where a batch is no mixture of the
        known classes, the warning goes into `doubts`, and the period is shaded.
        """
        step, by_period = fitted_step(estimator, "estimate_shares"), _by_period(batches, "batches")
        found = np.full((3, len(by_period), len(step.classes_)), np.nan)
        doubts = {}
        for k, (period, X) in enumerate(by_period.items()):
            if count_rows(as_rows(X)):
                found[:, k], doubt = _shares_and_doubt(step, last_step_input(estimator, X))
                if doubt:
                    doubts[period] = doubt
        return cls(
            found[0],
            (found[1], found[2]),
            periods=list(by_period),
            display_labels=step.classes_ if display_labels is None else display_labels,
            doubts=doubts,
        ).plot(ax)

    @classmethod
    def from_estimators(
        cls,
        estimators: Mapping[Any, Any] | Iterable[tuple[Any, Any]],
        *,
        display_labels: Iterable[Any] | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw the `unlabeled_shares_` of classifiers that were each fitted with one batch.

        `estimators` is a dict from each period to its classifier, or such pairs. Classes are
        matched by name and drawn in the order in which they first come. One that a classifier
        lacks has a gap there.
        """
        steps = {
            period: fitted_step(estimator, "unlabeled_shares_")
            for period, estimator in _by_period(estimators, "estimators").items()
        }
        classes = list(dict.fromkeys(each for step in steps.values() for each in _classes(step)))
        found = np.full((3, len(steps), len(classes)), np.nan)
        doubts = {}
        for k, (period, step) in enumerate(steps.items()):
            columns = [classes.index(each) for each in _classes(step)]
            found[:, k, columns] = step.unlabeled_shares_, *step.unlabeled_shares_interval_
            if not is_supported(getattr(step, "decontamination_", None)):
                doubts[period] = " ".join(step.decontamination_.diagnostics.doubts)
        return cls(
            found[0],
            (found[1], found[2]),
            periods=list(steps),
            display_labels=classes if display_labels is None else display_labels,
            doubts=doubts,
        ).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on the axes, or on a new figure."""
        (shares, low, high), periods, names = self._checked()
        n_columns = 1 + len(names) // _LEGEND_ROWS
        ax = self._open(ax, (6.5 + n_columns * (0.7 + inches([*names, _DOUBTED])), 3.6))
        x = _place(periods, ax)
        order = np.argsort(x, kind="stable")
        self.lines_ = []
        for k in range(len(names)):
            style: dict[str, Any] = {"color": f"C{k % _N_COLOURS}"}
            marker = _MARKERS[k // _N_COLOURS % len(_MARKERS)]
            self.lines_ += ax.plot(x[order], shares[order, k], marker=marker, ms=4, **style)
            if self.interval is not None:
                ax.fill_between(x[order], low[order, k], high[order, k], alpha=0.15, lw=0, **style)
                # A band has no width at a period that lies between two gaps.
                ax.vlines(x, low[:, k], high[:, k], alpha=0.4, lw=1, **style)
        half = np.diff(np.unique(x)).min() / 2 if len(np.unique(x)) > 1 else 0.5
        shaded = [
            ax.axvspan(at - half, at + half, color="0.9", lw=0, zorder=0)
            for at, period in zip(x, periods, strict=True)
            if period in (self.doubts or {})
        ]
        # From 0 and never past 1, but free to grow for another display on a shared axis.
        ax.update_datalim([(x[0], 0)])
        self.lines_[0].sticky_edges.y.extend([0, 1])
        ax.autoscale_view()
        ax.set(
            title="Class shares over time", ylabel="Share", xlim=(x.min() - half, x.max() + half)
        )
        # Labels are passed, as a legend that gathers them drops those that begin with "_".
        handles = [*self.lines_, *shaded[:1]]
        legend = ax.legend(
            handles,
            [*names, _DOUBTED][: len(handles)],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=n_columns,
            frameon=False,
        )
        for text in legend.get_texts():
            text.set(**LITERAL)
        return self

    def _checked(self) -> tuple[Floats, list[Any], list[str]]:
        """Return the shares stacked with their ends, the periods, and the classes' names."""
        shares = np.asarray(self.shares, float)
        if shares.ndim != 2 or not shares.size:
            raise ValueError(
                "shares must have a row for each period and a column for each class, got the "
                f"shape {shares.shape}."
            )
        interval = (shares, shares) if self.interval is None else self.interval
        ends = [np.asarray(end, float) for end in interval]
        if any(end.shape != shares.shape for end in ends) or (
            (ends[0] > shares).any() or (ends[1] < shares).any()
        ):
            raise ValueError("Each share must lie within its own interval.")
        n_periods, n_classes = shares.shape
        periods = list(range(n_periods) if self.periods is None else self.periods)
        names = display_names(
            range(n_classes) if self.display_labels is None else self.display_labels
        )
        if (len(periods), len(names)) != shares.shape:
            raise ValueError(
                f"The shares are of {n_periods} periods and {n_classes} classes, but there are "
                f"{len(periods)} periods and {len(names)} display_labels."
            )
        # Only NaN and NaT differ from themselves.
        if any(isinstance(each, Real | date | np.datetime64) and each != each for each in periods):
            raise ValueError("A period is missing. Name it, or leave its batch out.")
        return np.array([shares, *ends]), periods, names


def _by_period(given: Any, name: str) -> dict[Any, Any]:
    """Read a dict by period, or its pairs."""
    advice = f"{name} must be a dict by period, or pairs of a period and its value"
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = list(given) if isinstance(given, Iterable) else [given]
    if not pairs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError(f"{advice}, got {type(given).__name__ if pairs else 'none'}.")
    # polars names each group by a tuple, even of one key.
    read = {key[0] if isinstance(key, tuple) and len(key) == 1 else key: v for key, v in pairs}
    if len(read) < len(pairs):
        raise ValueError(f"{advice}, but a period comes twice.")
    return read


def _classes(step: Any) -> list[Any]:
    """Name an estimator's shares. A novelty detector has no classes, so its are numbered."""
    return list(getattr(step, "classes_", np.arange(len(step.unlabeled_shares_))).tolist())


def _shares_and_doubt(step: Any, X: Features) -> tuple[Floats, str]:
    """Return a batch's shares stacked with their ends, and what it was warned of, if anything."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", IdentificationWarning)
        shares, interval = step.estimate_shares(X, return_interval=True)
    doubts = []
    for each in caught:
        if issubclass(each.category, IdentificationWarning):
            doubts.append(str(each.message))
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return np.array([shares, *interval]), " ".join(doubts)


def _place(periods: list[Any], ax: "Axes") -> NDArray[np.float64]:
    """Label the x axis for the periods, and return their places on it."""
    from matplotlib import dates, ticker

    if all(isinstance(period, date | np.datetime64) for period in periods):
        # A date is drawn as its own clock shows it, whatever its zone.
        local = [p.replace(tzinfo=None) if getattr(p, "tzinfo", None) else p for p in periods]
        locator = dates.AutoDateLocator()
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        return np.asarray(dates.date2num(np.array(local, "datetime64[us]")))
    if all(isinstance(period, Real) for period in periods):
        x = np.array(periods, float)
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=not (x % 1).any()))
        ax.ticklabel_format(axis="x", style="plain", useOffset=False)
        return x
    names, room = display_names(periods), points(ax)[0] / len(periods)
    if 72 * inches(names) <= room:
        ax.set_xticks(range(len(names)), names, **LITERAL)
    else:
        # Slanted text needs about half as much room again as its height.
        ticks, labels, style = legible_ticks(names, room / 1.5)
        ax.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor", **style)
    return np.arange(len(periods), dtype=float)
