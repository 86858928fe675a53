"""The ROC curve on the true classes, beside the one that the weak labels suggest."""

from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics as naive_metrics

from weaksup._utils.summary import display_names
from weaksup.labels import quote
from weaksup.metrics import roc_curve
from weaksup.metrics.keywords import SOURCES, Keywords, read_contamination
from weaksup.metrics.scorer import scores_for
from weaksup.plots.base import LITERAL, Display, fitted_step
from weaksup.typing import Features

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CorrectedROCDisplay(Display):
    """The corrected ROC curve of a score, and the naive one that takes the labels as true.

    Parameters
    ----------
    corrected, naive : (fpr, tpr), each array-like of shape (n_thresholds,)
    pos_label : label, optional
        The positive class, for the title.
    name : str, optional
        The model's name in the legend, where several share the axes.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    line_, naive_line_ : matplotlib Line2D
    """

    def __init__(
        self,
        corrected: tuple[ArrayLike, ArrayLike],
        naive: tuple[ArrayLike, ArrayLike],
        *,
        pos_label: Any = None,
        name: str | None = None,
    ) -> None:
        self.corrected = corrected
        self.naive = naive
        self.pos_label = pos_label
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y: ArrayLike,
        y_score: ArrayLike,
        *,
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **contamination: Unpack[Keywords],
    ) -> Self:
        """Draw the curves of stored scores, with the parameters of `weaksup.metrics.roc_curve`."""
        pos_label, is_labelled = _positives(y, pos_label, contamination)
        corrected = roc_curve(
            y, y_score, pos_label=pos_label, sample_weight=sample_weight, **contamination
        )
        naive = naive_metrics.roc_curve(is_labelled, y_score, sample_weight=sample_weight)
        return cls(corrected[:2], naive[:2], pos_label=pos_label, name=name).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Features,
        y: ArrayLike,
        *,
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **contamination: Unpack[Keywords],
    ) -> Self:
        """Draw the curves of any fitted classifier on held-out rows with weak labels y.

        If no contamination is given, the classifier must be a reduction, whose own is used.
        """
        step = fitted_step(estimator, "classes_")
        classes = step.classes_
        if hasattr(step, "decontamination_") and all(contamination.get(k) is None for k in SOURCES):
            contamination["decontamination"] = step
        pos_label, _ = _positives(y, pos_label, contamination, default_is_last=True)
        if pos_label not in classes.tolist():
            raise ValueError(f"The classifier knows {quote(classes)}, but not {pos_label!r}.")
        return cls.from_predictions(
            y,
            scores_for(pos_label, estimator, X),
            pos_label=pos_label,
            sample_weight=sample_weight,
            name=name,
            ax=ax,
            **contamination,
        )

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on the axes, or on a new figure. Both curves take the next colour of the cycle."""
        ax = self._open(ax, (4.8, 4.6))

        def label(kind: str, curve: tuple[ArrayLike, ArrayLike]) -> str:
            # The name never comes first, as a legend drops labels that begin with an underscore.
            name = "" if self.name is None else f", {self.name}"
            return f"{kind}{name} (AUC {naive_metrics.auc(*curve):.3f})"

        (self.line_,) = ax.plot(*self.corrected, label=label("Corrected", self.corrected))
        (self.naive_line_,) = ax.plot(
            *self.naive,
            "--",
            color=self.line_.get_color(),
            lw=1,
            label=label("By the labels", self.naive),
        )
        ax.plot([0, 1], [0, 1], ":", color="0.7", lw=1, zorder=0)
        positive = "" if self.pos_label is None else f" for {display_names([self.pos_label])[0]}"
        ax.set_title(f"ROC{positive}", **LITERAL)
        ax.set(xlabel="False positive rate", ylabel="True positive rate")
        for text in ax.legend(loc="lower right").get_texts():
            text.set(**LITERAL)
        return self


def _positives(
    y: ArrayLike, pos_label: Any, keywords: Keywords, *, default_is_last: bool = False
) -> tuple[Any, ArrayLike]:
    """Return the positive class, and the rows that their labels alone would put in it."""
    contamination, labels = read_contamination(y, (), keywords)
    positive = contamination.positive(pos_label, default_is_last=default_is_last)
    pos_label = contamination.classes.tolist()[positive]
    names = contamination.sample_names.tolist()
    # A class that no label names can only be among the unlabeled rows.
    own = names.index(pos_label) if pos_label in names else contamination.unlabeled
    if own is None or not (labels.sample == own).any():
        raise ValueError(f"No row of y is labelled {pos_label!r}, so there is no naive curve.")
    # A row with several labels goes by half of them or more.
    return pos_label, np.bincount(
        labels.row, labels.share * (labels.sample == own), labels.n_rows
    ) >= 0.5
