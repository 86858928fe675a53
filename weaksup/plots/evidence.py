"""The curve from which a backend read a share."""

from typing import TYPE_CHECKING, Any, Self

from weaksup.backends import EvidenceCurve
from weaksup.plots.base import Display
from weaksup.proportions import Proportion

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class EvidenceDisplay(Display):
    """A backend's evidence curve, with the estimate and the stretch over which the curve is level.

    Parameters
    ----------
    curve : weaksup.backends.EvidenceCurve
    kappa : float

    Attributes
    ----------
    ax_, figure_, line_ : matplotlib Axes, Figure and Line2D
    """

    def __init__(self, curve: EvidenceCurve, *, kappa: float) -> None:
        self.curve = curve
        self.kappa = kappa

    @classmethod
    def from_result(cls, result: Proportion, *, ax: "Axes | None" = None) -> Self:
        """Draw the evidence for a result of `estimate_proportion`."""
        return cls(result.evidence, kappa=result.kappa).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on the axes, or on a new figure."""
        ax, curve = self._open(ax, (5.5, 4)), self.curve
        (self.line_,) = ax.plot(curve.x, curve.y, color="C0", marker=".", markersize=3)
        if curve.band is not None:
            ax.fill_between(
                curve.x, *curve.band, color="C0", alpha=0.2, lw=0, label="Sampling error"
            )
        if curve.flat is not None:
            ax.axvspan(*curve.flat, color="C2", alpha=0.1, lw=0, zorder=0, label="Level stretch")
        estimate: dict[str, Any] = {
            "color": "C1",
            "ls": "--",
            "label": f"Estimated share: {self.kappa:.3f}",
        }
        if curve.x_read is not None:
            ax.axvline(curve.x_read, **estimate)
        elif curve.y_read is not None:
            ax.axhline(curve.y_read, **estimate)
        else:
            ax.plot([], [], ls="", label=estimate["label"])
        verdict = (
            curve.verdict if curve.levels_off else f"{curve.verdict},\nso the share may be lower"
        )
        ax.set(title=verdict, xlabel=curve.x_label, ylabel=curve.y_label, xscale=curve.x_scale)
        if curve.x_scale == "log":
            from matplotlib.ticker import LogLocator, NullFormatter

            ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
            ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_inverted(bool(curve.x[0] > curve.x[-1]))
        # From 0, so that a slight fall does not look steep.
        ax.update_datalim([(curve.x[0], 0)])
        ax.autoscale_view()
        ax.legend(loc="best")
        return self
