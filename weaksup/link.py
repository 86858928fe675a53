"""The link from scores of the weak labels to probabilities of the true classes."""

from typing import Self

import attrs
import numpy as np
from sklearn.utils import gen_batches

from weaksup.typing import Floats, Mask

# The knee's width when the scores show no noise at all.
_LEAST_WIDTH = 0.01
# A slope of 1 on the linear term then means a log odds of 4 between two pure classes.
_LINEAR_SCALE = 4.0
# Cells of a table of rows by classes that fit in the processor's cache.
_BATCH_CELLS = 100_000
_ABSENT = np.array([[0], [0], [-1e3]])


@attrs.frozen(eq=False, kw_only=True)
class Link:
    """q(x) ∝ exp(b + α log softplus(Q / width) + β Q), where Q = scores @ unmixing.

    Exact scores make Q the posterior itself. The first term follows Q where classes overlap, and
    flattens where Q is within its own noise of 0. The second is a softmax, which is the right
    form when the classes are separate and Q is only a noisy reading of the class.
    """

    unmixing: Floats
    width: Floats
    #: Rows α, β and b, with one column per class.
    coefficients: Floats

    @classmethod
    def start(cls, scores: Floats, weight: Floats, flip_rates: Floats) -> Self:
        """Return the link that trusts the scores, up to their noise."""
        unmixing = np.linalg.pinv(flip_rates, rtol=1e-6)
        # A probability cannot be negative, so the negative part of Q measures its noise.
        negative = np.minimum(scores @ unmixing, 0)
        noise = np.sqrt(weight @ negative**2 / np.maximum(weight @ (negative < 0), 1e-12))
        coefficients = np.zeros((3, len(flip_rates)))
        coefficients[0], coefficients[2] = 1, np.log(_LEAST_WIDTH + noise)
        return cls(unmixing=unmixing, width=_LEAST_WIDTH + noise, coefficients=coefficients)

    def without(self, absent: Mask) -> Self:
        """Return the link that gives some classes no probability."""
        return attrs.evolve(self, coefficients=np.where(absent, _ABSENT, self.coefficients))

    def terms(self, scores: Floats) -> Floats:
        """Return what α and β multiply, of shape (2, n_classes, n_rows)."""
        unmixed, width = self.unmixing.T @ scores.T, self.width[:, None]
        ratio = unmixed / width
        softplus = np.maximum(ratio, 0) + np.log1p(np.exp(-np.abs(ratio)))
        return np.stack([np.log(softplus + 1e-9), _LINEAR_SCALE * unmixed / np.maximum(width, 1)])

    def __call__(self, scores: Floats) -> Floats:
        """Return P(class | scores), of shape (n_rows, n_classes)."""
        proba = np.empty((len(scores), len(self.width)))
        for rows in gen_batches(len(scores), max(_BATCH_CELLS // len(self.width), 100)):
            proba[rows] = evaluate(self.coefficients, self.terms(scores[rows])).T
        return proba


def evaluate(coefficients: Floats, terms: Floats) -> Floats:
    """Return q, of shape (n_classes, n_rows)."""
    logits = np.einsum("tl,tln->ln", coefficients[:2], terms) + coefficients[2][:, None]
    logits -= logits.max(axis=0)
    # The floor keeps every class possible, so that a row's posterior is always defined.
    proba = np.exp(np.maximum(logits, -100, out=logits), out=logits)
    return np.asarray(proba / proba.sum(axis=0))
