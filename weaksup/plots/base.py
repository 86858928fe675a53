"""What the displays share: their axes, literal text, and the way into a fitted estimator."""

from math import ceil
from typing import TYPE_CHECKING, Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from weaksup.estimation import Decontamination
from weaksup.typing import Features

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Properties that keep matplotlib from reading a user's text as mathematics or as TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# About the width of a character in a tick label, in inches.
_CHARACTER = 0.08
#: Font sizes in points: below the first, text cannot be read.
LEAST_FONT, FONT = 6.0, 10.0
# The part of its row or column that a tick label may fill.
_FILL = 0.8


class Display:
    """A picture's data, and once it is drawn, its `ax_` and `figure_`."""

    def _open(self, ax: "Axes | None", size: tuple[float, float]) -> "Axes":
        """Take the caller's axes, or make a figure of this size in inches."""
        if ax is None:
            try:
                from matplotlib import pyplot
            except ImportError as error:
                raise ImportError(
                    f"{type(self).__name__} needs matplotlib to draw. Install it with "
                    "pip install 'weaksup[plots]'."
                ) from error
            ax = pyplot.subplots(figsize=size, layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def inches(labels: list[str]) -> float:
    """Return about how much room the longest label takes."""
    return _CHARACTER * max(map(len, labels))


def points(ax: "Axes") -> tuple[float, float]:
    """Return the width and the height of the axes, in the unit of font sizes."""
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def legible_ticks(labels: list[str], room: float) -> tuple[range, list[str], dict[str, Any]]:
    """Return the ticks, labels and text style for an axis with `room` points for each label.

    Where even the least font is too large, only every so many are labelled.
    """
    step = ceil(LEAST_FONT / (_FILL * room))
    style = {"fontsize": min(FONT, _FILL * room * step), **LITERAL}
    return range(0, len(labels), step), labels[::step], style


def is_supported(result: Decontamination | None) -> bool:
    """Tell whether to draw a result without a doubt. Gold rows settle those of the diagnostics."""
    return result is None or result.diagnostics.identified or result.gold is not None


def titled(title: str, identified: bool) -> str:
    return title if identified else f"{title}\nIn doubt: print the result for the reason"


def fitted_step(estimator: Any, attribute: str) -> Any:
    """Return the estimator, or a pipeline's last step, which must have a fitted attribute."""
    step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    check_is_fitted(step)
    if not hasattr(step, attribute):
        raise ValueError(f"This display needs {attribute}, which this {type(step).__name__} lacks.")
    return step


def last_step_input(estimator: Any, X: Features) -> Features:
    """Return X as a pipeline's last step gets it."""
    has_steps = isinstance(estimator, Pipeline) and len(estimator) > 1
    return estimator[:-1].transform(X) if has_steps else X
