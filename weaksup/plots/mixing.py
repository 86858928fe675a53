"""The mixing matrix or the flip rates, with their intervals."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from weaksup._utils.summary import display_names, is_certain, largest
from weaksup._utils.validation import check_choice
from weaksup.estimation import Decontamination
from weaksup.plots.base import (
    FONT,
    LEAST_FONT,
    LITERAL,
    Display,
    fitted_step,
    inches,
    is_supported,
    legible_ticks,
    points,
    titled,
)
from weaksup.typing import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KINDS = {
    "mixing": "True classes, by {}",
    "flip_rates": "Flip rates: each true class, by {}",
}
# A new figure has room for the numbers of this many.
_MOST_SAMPLES = 25
# The room that a cell needs, in font sizes: across for "0.12–0.34" and ".12", and down for a line.
_INTERVAL_ROOM, _NUMBER_ROOM, _LINE_ROOM = 6.4, 2.5, 1.15
# The colour map is too dark for black text above this value.
_DARK = 0.4
# Entries below this are greyed or left blank, or they would hide those that matter.
_NOTABLE = 0.05
_CENTERED: dict[str, Any] = {"ha": "center", "va": "center_baseline"}


class MixingDisplay(Display):
    """A heat map of the true classes behind each label, or of the flip rates.

    Each cell gives its estimate and its interval. If the cells are too small for that, each has
    three bands: the upper end, the estimate and the lower end. Colour follows the square root, so
    that small rates show.

    Parameters
    ----------
    matrix : array-like of shape (n_samples, n_classes), or the transpose for flip rates
    interval : (low, high), each like `matrix`
    classes, sample_names : array-like
    sample_sizes : array-like of shape (n_samples,), optional
        If given, only the largest samples are drawn: 25, or one more than there are classes.
    sample_word : str, default="label"
        What the title and the axis call a sample, such as "label", "vote" or "bag".
    kind : {"mixing", "flip_rates"}
    identified : bool
        If not, the title says so.

    Attributes
    ----------
    ax_, figure_, im_ : matplotlib Axes, Figure and AxesImage
    """

    def __init__(
        self,
        matrix: ArrayLike,
        interval: tuple[ArrayLike, ArrayLike],
        *,
        classes: Iterable[Any],
        sample_names: Iterable[Any],
        sample_sizes: ArrayLike | None = None,
        sample_word: str = "label",
        kind: str = "mixing",
        identified: bool = True,
    ) -> None:
        self.matrix = matrix
        self.interval = interval
        self.classes = classes
        self.sample_names = sample_names
        self.sample_sizes = sample_sizes
        self.sample_word = sample_word
        self.kind = kind
        self.identified = identified

    @classmethod
    def from_result(
        cls, result: Decontamination, *, kind: str = "mixing", ax: "Axes | None" = None
    ) -> Self:
        """Draw the `mixing` or the `flip_rates` of a decontamination."""
        check_choice(kind, "kind", _KINDS)
        return cls(
            getattr(result, kind),
            getattr(result, f"{kind}_interval"),
            classes=result.classes,
            sample_names=result.sample_names,
            sample_sizes=result.uncertainty.sizes,
            sample_word=result.diagnostics.wording.sample,
            kind=kind,
            identified=is_supported(result),
        ).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, kind: str = "mixing", ax: "Axes | None" = None
    ) -> Self:
        """Draw what a fitted reduction or `MinmaxClassifier` found."""
        found = fitted_step(estimator, "decontamination_").decontamination_
        return cls.from_result(found, kind=kind, ax=ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on the axes, or on a new figure that is sized for the matrix."""
        check_choice(self.kind, "kind", _KINDS)
        (matrix, low, high), rows, columns, note = self._abridged()
        across, down = np.clip(0.7 * np.array([len(columns), len(rows)]), 3, 10.5)
        ax = self._open(ax, (across + 1.4 + inches(rows), down + 0.9 + 0.7 * inches(columns)))
        title = _KINDS[self.kind].format(self.sample_word) + note
        ax.set_title(titled(title, self.identified), **LITERAL)
        by_sample, by_class = (ax.yaxis, ax.xaxis)[:: 1 if self.kind == "mixing" else -1]
        by_sample.set_label_text(self.sample_word.capitalize(), **LITERAL)
        by_class.set_label_text("True class")

        width, height = np.divide(points(ax), matrix.shape[::-1])
        ticks, labels, style = legible_ticks(rows, height)
        ax.set_yticks(ticks, labels, **style)
        ticks, labels, style = legible_ticks(columns, width)
        if 72 * inches(columns) > width:
            style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(ticks, labels, **style)

        font = min(FONT, width / _INTERVAL_ROOM, height / (3 * _LINE_ROOM))
        if font >= LEAST_FONT:
            self._paint(ax, matrix[:, None])
            _write_intervals(ax, matrix, low, high, font)
        else:
            bands = np.stack([high, matrix, low], axis=1)
            self._paint(ax, bands)
            _write_bands(ax, bands, min(FONT, width / _NUMBER_ROOM, height / (3 * _LINE_ROOM)))
        return self

    def _abridged(self) -> tuple[Floats, list[str], list[str], str]:
        """Return the matrix stacked with its ends, its names, and a note of what is left out."""
        samples, classes = display_names(self.sample_names), display_names(self.classes)
        by_class = self.kind == "flip_rates"
        shape = (len(classes), len(samples)) if by_class else (len(samples), len(classes))
        matrix, low, high = (np.asarray(each, float) for each in (self.matrix, *self.interval))
        if {matrix.shape, low.shape, high.shape} != {shape}:
            raise ValueError(
                f"The matrix and its interval must have the shape {shape} of their names, got "
                f"{matrix.shape}, {low.shape} and {high.shape}."
            )
        stack, note = np.array([matrix, low, high]), ""
        # A sample for each class and an unlabeled one are always drawn whole.
        most = max(_MOST_SAMPLES, len(classes) + 1)
        if self.sample_sizes is not None and len(samples) > most:
            if np.shape(self.sample_sizes) != (len(samples),):
                raise ValueError(
                    f"sample_sizes must have a size for each of {len(samples)} samples."
                )
            kept = largest(self.sample_sizes, most)
            note = f"\nThe {most} largest of {len(samples):,}"
            stack, samples = stack.take(kept, axis=1 + by_class), [samples[k] for k in kept]
        return (stack, classes, samples, note) if by_class else (stack, samples, classes, note)

    def _paint(self, ax: "Axes", bands: Floats) -> None:
        """Colour each cell from top to bottom, by values of shape (n_rows, n_bands, n_columns)."""
        from matplotlib.colors import PowerNorm

        n_rows, n_bands, n_columns = bands.shape
        self.im_ = ax.imshow(
            bands.reshape(-1, n_columns),
            cmap="Blues",
            norm=PowerNorm(0.5, 0, 1),
            aspect="auto",
            interpolation="nearest",
            extent=(-0.5, n_columns - 0.5, n_rows - 0.5, -0.5),
        )
        ax.grid(False)
        # Lines of full width would paint over small cells.
        across, down = np.minimum(1.5, 0.1 * np.divide(points(ax), (n_columns, n_rows)))
        ax.hlines(np.arange(n_rows - 1) + 0.5, -0.5, n_columns - 0.5, color="white", lw=down)
        ax.vlines(np.arange(n_columns - 1) + 0.5, -0.5, n_rows - 0.5, color="white", lw=across)
        if n_bands > 1:
            label = "Each cell, from the top: upper end, estimate, lower end"
            ticks = [0, 0.01, 0.05, 0.1, 0.25, 0.5, 1]
            bar = ax.figure.colorbar(
                self.im_, ax=ax, ticks=ticks, fraction=0.03, pad=0.02, aspect=40
            )
            bar.set_label(label, fontsize=min(FONT, 1.7 * points(ax)[1] / len(label)))


def _write_intervals(ax: "Axes", matrix: Floats, low: Floats, high: Floats, font: float) -> None:
    for row, column in np.ndindex(matrix.shape):
        value, least, most = (float(each[row, column]) for each in (matrix, low, high))
        ends = "" if is_certain(least, most) else f"\n{least:.2f}–{most:.2f}"
        color = _ink(value) if most >= _NOTABLE else "0.5"
        ax.text(column, row, f"{value:.2f}{ends}", color=color, fontsize=font, **_CENTERED)


def _write_bands(ax: "Axes", bands: Floats, font: float) -> None:
    if font < LEAST_FONT:
        return
    for row, column in np.argwhere(bands[:, 1] >= _NOTABLE):
        high, _, low = bands[row, :, column]
        for band in [1] if is_certain(low, high) else range(3):
            value = bands[row, band, column]
            text = f"{value:.2f}".removeprefix("0").replace("1.00", "1")
            style = {"color": _ink(value), "weight": "bold" if band == 1 else "normal", **_CENTERED}
            ax.text(column, row + (band - 1) / 3, text, fontsize=font, **style)


def _ink(value: float) -> str:
    return "white" if value > _DARK else "black"
