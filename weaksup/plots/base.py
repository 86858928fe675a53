"""What the displays share: their axes, literal text, and the way into a fitted estimator."""

from typing import TYPE_CHECKING, Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Properties that keep matplotlib from reading a user's text as mathematics or as TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# About the width of a character in a tick label, in inches.
_CHARACTER = 0.08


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


def titled(title: str, identified: bool) -> str:
    return title if identified else f"{title}\nNot identified: see the diagnostics"


def fitted_step(estimator: Any, attribute: str) -> Any:
    """Return the estimator, or a pipeline's last step, which must have a fitted attribute."""
    step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    check_is_fitted(step)
    if not hasattr(step, attribute):
        raise ValueError(f"This display needs {attribute}, which this {type(step).__name__} lacks.")
    return step
