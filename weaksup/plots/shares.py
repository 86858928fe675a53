"""Shares of some rows, with their intervals."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from weaksup._utils.summary import display_names, with_interval
from weaksup.plots.base import (
    LITERAL,
    Display,
    fitted_step,
    inches,
    is_supported,
    last_step_input,
    legible_ticks,
    points,
    titled,
)
from weaksup.proportions import Proportion
from weaksup.typing import Features

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SharesDisplay(Display):
    """A bar for each share, with its interval.

    Parameters
    ----------
    shares : array-like of shape (n_shares,)
    interval : (low, high), each like `shares`, optional
    display_labels : array-like of shape (n_shares,), optional
        By default, the shares are numbered from 0.
    title : str
    identified : bool
        If not, the title says so.

    Attributes
    ----------
    ax_, figure_, bars_ : matplotlib Axes, Figure and BarContainer
    """

    def __init__(
        self,
        shares: ArrayLike,
        interval: tuple[ArrayLike, ArrayLike] | None = None,
        *,
        display_labels: Iterable[Any] | None = None,
        title: str = "Shares of the unlabeled rows",
        identified: bool = True,
    ) -> None:
        self.shares = shares
        self.interval = interval
        self.display_labels = display_labels
        self.title = title
        self.identified = identified

    @classmethod
    def from_result(
        cls,
        result: Proportion,
        *,
        display_labels: Iterable[Any] | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw each component's share of the mixture."""
        return cls(
            result.nu,
            result.nu_interval,
            display_labels=result.component_names if display_labels is None else display_labels,
            title="Shares of the mixture",
            identified=result.distinguishable,
        ).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Features = None,
        *,
        display_labels: Iterable[Any] | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw a fitted estimator's `unlabeled_shares_`, or its `estimate_shares` of a batch X."""
        step = fitted_step(estimator, "unlabeled_shares_" if X is None else "estimate_shares")
        if X is None:
            shares = step.unlabeled_shares_
            interval = getattr(step, "unlabeled_shares_interval_", None)
        else:
            X = last_step_input(estimator, X)
            shares, interval = step.estimate_shares(X, return_interval=True)
        if display_labels is None:
            display_labels = getattr(step, "classes_", None)
        return cls(
            shares,
            interval,
            display_labels=display_labels,
            identified=is_supported(getattr(step, "decontamination_", None)),
        ).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on the axes, or on a new figure that is sized for the number of shares."""
        shares = np.asarray(self.shares, float)
        low, high = (shares, shares) if self.interval is None else np.asarray(self.interval, float)
        rows = range(len(shares))
        names = display_names(rows if self.display_labels is None else self.display_labels)
        if len(names) != len(shares):
            raise ValueError(f"There are {len(shares)} shares, but {len(names)} display_labels.")
        if not len(shares) or low.shape != shares.shape or ((low > shares) | (high < shares)).any():
            raise ValueError("There must be at least one share, each within its own interval.")
        ax = self._open(ax, (5.5 + inches(names), 1.4 + 0.27 * len(shares)))
        self.bars_ = ax.barh(rows, shares, 0.7, color="C0", alpha=0.5)
        if self.interval is not None:
            errors = [shares - low, high - shares]
            ax.errorbar(
                shares, rows, xerr=np.asarray(errors).tolist(), fmt="none", color="black", capsize=3
            )
        ticks, labels, style = legible_ticks(names, points(ax)[1] / len(shares))
        ax.set_yticks(ticks, labels, **style)
        numbers = ax.secondary_yaxis("right")
        numbers.set_yticks(
            ticks, [with_interval(shares[k], low[k], high[k]) for k in ticks], **style
        )
        numbers.tick_params(length=0)
        ax.set_title(titled(self.title, self.identified), **LITERAL)
        ax.set(xlabel="Share", xlim=(0, min(ax.get_xlim()[1], 1)), ylim=(len(shares) - 0.4, -0.6))
        return self
