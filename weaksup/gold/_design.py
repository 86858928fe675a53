"""What is known of each row besides its gold, as the terms of a regression."""

from typing import Any, Self

import attrs
import numpy as np
from scipy import linalg

from weaksup.gold._opinions import Opinions
from weaksup.scoring import Landmarks
from weaksup.typing import Floats, Indices

# The weak model is never surer of a row than this, or gold could not move it.
_LEAST_DOUBT = 0.002
# The logit of a class that a row is known not to be.
_IMPOSSIBLE = -1e4
# Scores are noisy near 0, and their logarithm would magnify that.
_LEAST_SCORE = 0.02
# The prior deviation of the log odds that all of a row's votes are worth.
_VOTES_WORTH = 4.0
# So many gold rows are landmarks of the kernel, and so many labels get coefficients of their own.
# With more gold rows than that, the final scorer learns any finer detail.
_MOST_COLUMNS = 200
# Rows that set the kernel's width and its mean.
_USUAL_ROWS = 100
# Keeps the landmarks' kernel matrix well conditioned in single precision.
_JITTER = 1e-3


@attrs.frozen(eq=False, kw_only=True)
class Design:
    """What the regression knows of some rows.

    Attributes
    ----------
    offset : ndarray of shape (n_rows, n_classes)
        The log of the weak posterior.
    readings : ndarray of shape (n_readings, n_rows, n_classes)
        Scaled so that a slope of 1 is plausible.
    labels, features : ndarray of shape (n_rows, n_columns)
        Two blocks of columns.
    """

    offset: Floats
    readings: Floats
    labels: Floats
    features: Floats

    @property
    def columns(self) -> Floats:
        return np.hstack([np.ones((len(self.offset), 1)), self.labels, self.features])

    def first(self, n_rows: int) -> "Design":
        return Design(
            offset=self.offset[:n_rows],
            readings=self.readings[:, :n_rows],
            labels=self.labels[:n_rows],
            features=self.features[:n_rows],
        )


@attrs.frozen(eq=False, kw_only=True)
class Designer:
    """Gives any rows' design.

    Attributes
    ----------
    labels : ndarray of int
        The weak labels that have a column: those that the most gold rows have.
    scale : float
        Gives a usual row's labels the length 1.
    kernel : _Kernel or None
    """

    labels: Indices
    scale: float
    kernel: "_Kernel | None"

    @classmethod
    def of(cls, known: Opinions, gold_rows: Indices) -> Self:
        """Choose the columns by the gold rows, which are in random order."""
        counts = known.membership[gold_rows].count_nonzero(axis=0)
        kept = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_COLUMNS)]
        return cls(
            labels=kept,
            scale=max(known.membership.nnz / len(known.posterior), 1) ** -0.5,
            kernel=None if known.features is None else _Kernel.of(known.features, gold_rows),
        )

    def __call__(self, known: Opinions) -> Design:
        weak = np.log(known.posterior + _LEAST_DOUBT / known.posterior.shape[1])
        readings = [weak, _VOTES_WORTH * known.votes]
        if known.scores is not None:
            readings.append(np.log(known.scores.clip(0) + _LEAST_SCORE))
        return Design(
            offset=weak if known.possible is None else np.where(known.possible, weak, _IMPOSSIBLE),
            readings=np.array(readings),
            labels=self.scale * known.membership[:, self.labels].toarray(),
            features=self.kernel(known.features) if self.kernel else np.empty((len(weak), 0)),
        )


@attrs.frozen(eq=False)
class _Kernel:
    """Centred Nyström features, whose inner products are the default scorer's kernel."""

    landmarks: Landmarks
    centre: Floats
    whiten: Floats

    @classmethod
    def of(cls, features: Any, gold_rows: Indices) -> Self:
        usual = features[np.unique(np.linspace(0, features.shape[0] - 1, _USUAL_ROWS).astype(int))]
        gamma = Landmarks.place(usual, _USUAL_ROWS).gamma
        landmarks = Landmarks(features[gold_rows[:_MOST_COLUMNS]], gamma)
        strength, axes = linalg.eigh(landmarks.among())
        whiten = (axes / np.sqrt(strength.clip(0) + _JITTER)).astype(np.float32)
        return cls(landmarks, landmarks.kernel(usual).mean(axis=0), whiten)

    def __call__(self, features: Any) -> Floats:
        return np.asarray((self.landmarks.kernel(features) - self.centre) @ self.whiten)
