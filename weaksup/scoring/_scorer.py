"""What the pipeline needs of a scorer."""

from typing import Protocol

from weaksup.typing import Features, Floats, Indices


class Scorer(Protocol):
    """Predicts a table of probabilities, out of sample for the rows that it is fitted to."""

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        """Fit to `targets`, of shape (n_rows, n_columns), and score each row without its unit."""

    def predict(self, X: Features) -> Floats:
        """Score new rows."""

    def for_soft_targets(self, *, draft: bool = False) -> "Scorer | None":
        """Return an unfitted scorer to train on posteriors, or None if it cannot learn them.

        A draft will be fitted several times and then thrown away, so it may be a quicker one.
        """

    def without_rows(self) -> "Scorer":
        """Return a fitted scorer that predicts the same, and keeps nothing for a further fit."""
