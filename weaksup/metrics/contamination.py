"""What is known of a test set: its weak labels, and how they mix the true classes."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup.intervals import Uncertainty
from weaksup.labels import quote
from weaksup.metrics.gold import GoldSet
from weaksup.typing import Floats, Indices


@attrs.frozen(eq=False)
class WeakLabels:
    """The labels in y, as an entry for each. A row with several is divided among them."""

    row: Indices
    sample: Indices
    share: Floats
    n_rows: int
    #: With gold rows, y is read by this alone, and all rows are in one sample.
    gold_set: GoldSet | None = None


@attrs.frozen(eq=False, kw_only=True)
class Contamination:
    """How the samples of a test set mix the true classes."""

    classes: NDArray[Any]
    sample_names: NDArray[Any]
    unlabeled: int | None
    #: Π if `is_mixing`, and otherwise the flip rates.
    matrix: Floats
    is_mixing: bool
    #: Where the matrix comes from, unless it is known.
    uncertainty: Uncertainty | None = None
    #: How many classes no weak label can tell from the others, and are answered for together.
    n_merged: int = 0
    #: The labelled class of PU data.
    usual_positive: int | None = attrs.field()

    @usual_positive.default
    def _labelled_class(self) -> int | None:
        is_pu = self.sample_names.tolist() == self.classes.tolist()
        return 1 - self.unlabeled if self.unlabeled is not None and is_pu else None

    def draw(self, n_draws: int, rng: np.random.RandomState) -> Floats:
        """Return a stack of plausible values of the matrix, or the matrix itself if it is known."""
        if self.uncertainty is None:
            return self.matrix
        # These may be negative. Those of `draw_mixing` are clipped, and so overstate the noise.
        mixing, flip_rates = self.uncertainty.draws
        return (mixing if self.is_mixing else flip_rates)[rng.randint(len(mixing), size=n_draws)]

    def check_solvable(self, sizes: Floats) -> None:
        """Refuse a matrix that cannot be undone with test samples of these sizes."""
        if np.linalg.matrix_rank(self.matrix) < len(self.classes) - self.n_merged:
            raise ValueError(
                "The contamination cannot be undone: its matrix is singular, so the labels do not "
                "tell some classes apart."
            )
        if self.is_mixing:
            is_enough = np.linalg.matrix_rank(self.matrix[sizes > 0]) == len(self.classes)
        else:
            is_enough = self.unlabeled is None or sizes[self.unlabeled] > 0
        if not is_enough:
            names = self.sample_names[sizes == 0].tolist()
            lacking = quote(["unlabeled" if name is None else name for name in names])
            raise ValueError(
                f"y has no rows for {lacking}, and the contamination cannot be undone without "
                "them. Use a larger test set, or stratify the split by y."
            )

    def positive(self, pos_label: Any, *, default_is_last: bool = False) -> int:
        """Return the index of the positive class."""
        classes = self.classes.tolist()
        if pos_label is None:
            if len(classes) > 2:
                raise ValueError(f"Set pos_label to one of {quote(classes)}, to face all the rest.")
            if self.usual_positive is not None:
                return self.usual_positive
            pos_label = classes[-1] if default_is_last else 1
        if pos_label not in classes:
            raise ValueError(f"Set pos_label to one of {quote(classes)}, got {pos_label!r}.")
        return int(classes.index(pos_label))


def find_positions(values: list[Any], names: NDArray[Any], argument: str) -> Indices:
    """Return the position of each value among the names, which may be of mixed types."""
    position = {name: index for index, name in enumerate(names.tolist())}
    if strangers := [value for value in dict.fromkeys(values) if value not in position]:
        raise ValueError(
            f"{argument} holds {quote(strangers)}, but the contamination is of {quote(names)}."
        )
    return np.array([position[value] for value in values], dtype=np.intp)
