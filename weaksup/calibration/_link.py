"""The link from scores of the weak labels to probabilities of the true classes."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import attrs
import numpy as np

from weaksup._utils.linalg import pseudo_inverse
from weaksup.calibration._readings import MANY_CLASSES, Labels, Reading, read
from weaksup.typing import Floats, Indices, Mask

# The knee is wider than the noise that the scores show, by as much again within these limits. So
# very sure scores, which show none, keep the order of their logarithms.
_EXTRA_WIDTH = (0.0005, 0.01)
# A slope of 1 on the linear term then means a log odds of 4 between two pure classes.
_LINEAR_SCALE = 4.0
# Cells of a table of rows by classes that fit in the processor's cache. A batch also has enough
# rows to pay for what is done once for each class.
_BATCH_CELLS, _LEAST_BATCH = 100_000, 1_000
# Among many small classes, chance gives a few more of another label than of their own.
_NEARLY_ALL = 0.9
# exp(±30) is as good as 0 or infinity here. Its square leaves room in single precision, whose
# smallest numbers are very slow.
_SATURATED = 30
_ABSENT = np.array([[0], [0], [-1e3]])


@attrs.frozen(eq=False, kw_only=True)
class Link:
    """q(x) ∝ exp(b + α log softplus(Q / width) + β Q), where Q = scores @ unmixing.

    Exact scores make Q the posterior itself. The first term follows Q where classes overlap, and
    flattens where Q is within its own noise of 0. The second is a softmax, which is the right
    form when the classes are separate and Q is only a noisy reading of the class.

    Attributes
    ----------
    unmixing : ndarray of shape (n_columns, n_classes)
        The inverse of the flip rates, which turns scores of the weak labels into Q.
    width : ndarray of shape (n_classes,)
        About the noise in each column of Q.
    coefficients : ndarray of shape (3, n_classes)
        α, β and b.
    may_shortlist : bool
        Whether the classes are read mostly from the columns in their own places, so that a row's
        best scores name its likeliest classes.
    dtype : type
        That of the fit. Posteriors are computed in it, so that the size of a chunk changes none.
    """

    unmixing: Floats
    width: Floats
    coefficients: Floats
    may_shortlist: bool
    dtype: Any = None

    @classmethod
    def start(
        cls, scores: Floats, weight: Floats, flip_rates: Floats, labels: Labels | None = None
    ) -> tuple[Self, Reading]:
        """Return the link that trusts some scores up to their noise, and its reading of them.

        With the rows' labels, that may be a shortlist.
        """
        unmixing = pseudo_inverse(flip_rates)
        n_columns, n_classes = unmixing.shape
        in_place = np.mean(unmixing.argmax(axis=0) == np.arange(n_classes))
        may_shortlist = n_columns == n_classes and bool(in_place > _NEARLY_ALL)
        reading = read(scores, unmixing, labels if may_shortlist else None)
        noise = reading.noise(weight)
        width = noise + noise.clip(*_EXTRA_WIDTH)
        coefficients = np.zeros((3, n_classes))
        coefficients[0], coefficients[2] = 1, np.log(width)
        link = cls(
            unmixing=unmixing,
            width=width,
            coefficients=coefficients,
            may_shortlist=may_shortlist,
            dtype=reading.unmixed.dtype.type,
        )
        return link, reading

    def shared(self) -> Self:
        """Return the link that gives every class the mean width and coefficients."""
        width, coefficients = np.full_like(self.width, self.width.mean()), self.coefficients.copy()
        coefficients[:] = coefficients.mean(axis=1, keepdims=True)
        return attrs.evolve(self, width=width, coefficients=coefficients)

    def without(self, absent: Mask) -> Self:
        """Return the link that gives some classes no probability."""
        return attrs.evolve(self, coefficients=np.where(absent, _ABSENT, self.coefficients))

    def tilted(self, factors: Floats) -> Self:
        """Return the link that multiplies each class's probability by a factor."""
        coefficients = self.coefficients.copy()
        coefficients[2] += np.log(factors)
        return attrs.evolve(self, coefficients=coefficients)

    def terms(self, reading: Reading) -> Floats:
        """Return what α and β multiply, as two of the reading's tables."""
        terms = np.empty((2, *reading.unmixed.shape), reading.unmixed.dtype)
        knee, ratio = terms
        width = reading.spread(self.width)
        np.multiply(reading.unmixed, 1 / width, out=ratio)
        np.exp(ratio.clip(-_SATURATED, _SATURATED, out=knee), out=knee)
        # This is softplus. NumPy's log1p is several times slower than log and its rounding error.
        rounded = 1 + knee
        knee -= rounded - 1
        np.maximum(np.log(rounded) + knee / rounded, ratio, out=knee)
        np.log(np.add(knee, 1e-9, out=knee), out=knee)
        ratio *= _LINEAR_SCALE * width / np.maximum(width, 1)
        return terms

    def __call__(self, scores: Floats) -> Floats:
        """Return P(class | scores), of shape (n_rows, n_classes)."""
        proba = np.empty((len(scores), len(self.width)), order=self._order)
        for rows in self._batches(len(scores)):
            part = self._proba(read(scores[rows], self.unmixing)).T
            np.divide(part, part.sum(axis=1, keepdims=True, dtype=float), out=proba[rows])
        return proba

    def posterior(self, flip_rates: Floats, scores: Floats, sample: Indices) -> Floats:
        """Return P(class | scores, sample), at flip rates of shape (n_classes, n_samples)."""
        flip_rates = np.asfortranarray(flip_rates)  # each row takes one column
        batches = list(self._batches(len(scores)))
        if len(batches) == 1:
            return self.weigh(scores, sample, flip_rates).posterior(flip_rates)
        posterior = np.empty((len(scores), len(self.width)), order=self._order)
        for rows in batches:
            weighed = self.weigh(scores[rows], sample[rows], flip_rates)
            posterior[rows] = weighed.posterior(flip_rates)
        return posterior

    def weigh(self, scores: Floats, sample: Indices, flip_rates: Floats) -> "Weighed":
        """Read some rows once, for their posteriors at any flip rates that are much like these."""
        labels = (flip_rates, sample) if self.may_shortlist else None
        reading = read(scores, self.unmixing, labels, self.dtype)
        return Weighed(reading, self._proba(reading), sample, self.width)

    @property
    def _order(self) -> Literal["C", "F"]:
        """The layout of a table of rows by classes, in which work on it is fastest."""
        return "C" if len(self.width) > MANY_CLASSES else "F"

    def _proba(self, reading: Reading) -> Floats:
        return evaluate(reading.coefficients(self.coefficients), self.terms(reading))

    def _batches(self, n_rows: int) -> Iterator[slice]:
        step = max(_BATCH_CELLS // len(self.width), _LEAST_BATCH)
        return (slice(start, start + step) for start in range(0, n_rows, step))


@attrs.frozen(eq=False)
class Weighed:
    """Rows that a link has read, with their samples. Flip rates are (n_classes, n_samples)."""

    reading: Reading
    proba: Floats
    sample: Indices
    width: Floats

    def posterior(self, flip_rates: Floats) -> Floats:
        """Return P(class | scores, sample), of shape (n_rows, n_classes)."""
        return self.reading.posterior(self.proba, flip_rates, self.sample, self.width)

    def likeliest(self, flip_rates: Floats) -> tuple[Indices, Floats]:
        """Return the few classes that hold nearly all of each row's posterior, and their q."""
        return self.reading.likeliest(self.proba, flip_rates, self.sample)


def evaluate(coefficients: Floats, terms: Floats) -> Floats:
    """Return the table of q, from a link's `terms` and its coefficients as a reading lays them."""
    alpha, beta, intercept = coefficients
    logits = alpha * terms[0]
    logits += beta * terms[1]
    logits += intercept
    logits -= logits.max(axis=0)
    # The floor keeps every class possible, so that a row's posterior is always defined.
    proba = np.exp(logits.clip(-2 * _SATURATED, 0, out=logits), out=logits)
    proba *= 1 / proba.sum(axis=0)
    return np.asarray(proba)
