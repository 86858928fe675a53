"""Which classes a link weighs in each row: all of them, or among very many, a shortlist.

A table of a reading has a column for each row, and a row for each class that is weighed in it. With
the classes first, sums over a few of them are much faster.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from weaksup._utils.linalg import precision
from weaksup._utils.shortlist import Shortlist
from weaksup.typing import Floats, Indices

#: More classes than this have too many flip rates to search over, and are not all weighed.
MANY_CLASSES = 223
# Scores that tell anything of so many classes put nearly all their weight on this many.
_SHORTLISTED = 12
# Among them are the classes that most often get the row's label: its own, and one that flips to it.
_FAVOURED = 2
# The link's first term where Q is 0, which is log softplus(0).
_KNEE_AT_ZERO = np.log(np.log(2))

#: P(sample | class), of shape (n_classes, n_samples), and each row's sample.
Labels = tuple[Floats, Indices]


def read(
    scores: Floats, unmixing: Floats, labels: Labels | None = None, dtype: Any = None
) -> "Reading":
    """Unmix scores of shape (n_rows, n_columns), by a matrix of shape (n_columns, n_classes).

    Given the rows' labels, very many classes are shortlisted. Each must then have the score in its
    own place. The `dtype` to compute in follows the size of the scores, unless it is given.
    """
    dtype = dtype or precision(scores)
    if labels is None or len(unmixing.T) <= MANY_CLASSES:
        return _EveryClass(scores, unmixing, dtype)
    flip_rates, sample = labels
    favoured = Shortlist.of(flip_rates.T, _FAVOURED).columns[sample]
    return _Shortlisted(scores, unmixing, favoured, dtype)


def posterior(proba: Floats, sample: Indices, flip_rates: Floats) -> Floats:
    """Return P(class | features, sample) from P(class | features), both (n_rows, n_classes)."""
    # With a class to a row, as the link leaves them, sums over a few classes are much faster.
    joint = flip_rates.take(sample, axis=1)
    joint *= proba.T
    joint /= joint.sum(axis=0)
    return joint.T


class Reading(ABC):
    """Some rows' Q = scores @ unmixing, and the way between the classes and its layout.

    Attributes
    ----------
    unmixed : ndarray of shape (n_weighed, n_rows)
    """

    unmixed: Floats

    @abstractmethod
    def spread(self, by_class: Floats) -> Floats:
        """Lay out values of shape (..., n_classes), so that they broadcast against the table."""

    @abstractmethod
    def add_up(self, table: Floats, factor: Floats) -> Floats:
        """Return each class's sum of the table times a factor, of shape (..., n_classes)."""

    @abstractmethod
    def gather(self, counts: Floats) -> Floats:
        """Return the table of some counts, of shape (n_classes, n_rows)."""

    @abstractmethod
    def likelihood(self, flip_rates: Floats, sample: Indices, width: Floats) -> Floats:
        """Return the table of P(the row's sample | class)."""

    @abstractmethod
    def posterior(
        self, proba: Floats, flip_rates: Floats, sample: Indices, width: Floats
    ) -> Floats:
        """Return P(class | features, sample), of shape (n_rows, n_classes), from a table of q."""

    @abstractmethod
    def likeliest(
        self, proba: Floats, flip_rates: Floats, sample: Indices
    ) -> tuple[Indices, Floats]:
        """Return each row's classes of greatest posterior and their q, both (n_rows, n_listed)."""

    def coefficients(self, coefficients: Floats) -> Floats:
        """Lay out a link's α, β and b."""
        return self.spread(coefficients)

    def gradient(self, by_logit: Floats, terms: Floats, coefficients: Floats) -> Floats:
        """Return the slopes in α, β and b, given those in the logits."""
        ones = np.ones(by_logit.shape[1], by_logit.dtype)
        return np.vstack([self.add_up(by_logit, terms), self.add_up(by_logit, ones)])

    def noise(self, weight: Floats) -> Floats:
        """Return the noise in each class's Q, from its negative part, which no probability has."""
        negative, weight = np.minimum(self.unmixed, 0), weight.astype(self.unmixed.dtype)
        n_negative = self._count_negative(weight)
        return np.sqrt(self.add_up(negative**2, weight) / np.maximum(n_negative, 1e-12))

    def _count_negative(self, weight: Floats) -> Floats:
        return self.add_up((self.unmixed < 0).astype(weight.dtype), weight)


class _EveryClass(Reading):
    def __init__(self, scores: Floats, unmixing: Floats, dtype: Any) -> None:
        scores, unmixing = scores.astype(dtype, copy=False), unmixing.astype(dtype, copy=False)
        self.unmixed = unmixing.T @ scores.T

    def spread(self, by_class: Floats) -> Floats:
        return by_class.astype(self.unmixed.dtype)[..., None]

    def add_up(self, table: Floats, factor: Floats) -> Floats:
        return np.asarray(np.vecdot(table, factor), dtype=float)

    def gather(self, counts: Floats) -> Floats:
        return counts

    def likelihood(self, flip_rates: Floats, sample: Indices, width: Floats) -> Floats:
        return flip_rates.astype(self.unmixed.dtype).take(sample, axis=1)

    def posterior(
        self, proba: Floats, flip_rates: Floats, sample: Indices, width: Floats
    ) -> Floats:
        return posterior(proba.T, sample, flip_rates)

    def likeliest(
        self, proba: Floats, flip_rates: Floats, sample: Indices
    ) -> tuple[Indices, Floats]:
        listed = Shortlist.of(posterior(proba.T, sample, flip_rates), _SHORTLISTED)
        return listed.columns, listed.take(proba.T)


class _Shortlisted(Reading):
    """Each row's favoured classes and those with its best scores, and last, one for the rest.

    The rest are taken to have one score, their mean, so that Q costs nothing for each class. They
    get together what the link gives their mean Q, and divide it as the link's widths do.
    """

    def __init__(self, scores: Floats, unmixing: Floats, favoured: Indices, dtype: Any) -> None:
        self._listed = Shortlist.of(scores, _SHORTLISTED, favoured)
        columns, n_classes = self._listed.columns, len(unmixing)
        best, total = self._listed.take(scores), scores @ np.ones(n_classes, scores.dtype)
        rest = (total - best.sum(axis=1))[:, None] / self._listed.n_left_out
        among = unmixing.take(columns[:, :, None] * n_classes + columns[:, None, :])
        unmixed = ((best - rest)[:, None, :] @ among)[:, 0] + rest * unmixing.sum(axis=0)[columns]
        of_rest = (total - unmixed.sum(axis=1)) / self._listed.n_left_out
        self.unmixed = np.vstack([unmixed.T, of_rest]).astype(dtype, order="C")
        self._classes = np.vstack([columns.T, np.full(len(scores), n_classes)]).copy()

    def spread(self, by_class: Floats) -> Floats:
        return self._with_rest(by_class, by_class.mean(axis=-1))

    def add_up(self, table: Floats, factor: Floats) -> Floats:
        listed, n_classes = self._classes[:-1].ravel(), self._listed.n_columns
        products = (table * factor)[..., :-1, :]
        sums = [np.bincount(listed, each, n_classes) for each in products.reshape(-1, len(listed))]
        return np.reshape(sums, (*products.shape[:-2], n_classes))

    def gather(self, counts: Floats) -> Floats:
        return self._listed.lump(counts.T).T

    def likelihood(self, flip_rates: Floats, sample: Indices, width: Floats) -> Floats:
        listed, of_rest, rest_width = self._rates(flip_rates, sample, width)
        return np.vstack([listed, of_rest / rest_width]).astype(self.unmixed.dtype)

    def posterior(
        self, proba: Floats, flip_rates: Floats, sample: Indices, width: Floats
    ) -> Floats:
        listed, of_rest, rest_width = self._rates(flip_rates, sample, width)
        listed, factor = listed * proba[:-1], proba[-1] / rest_width
        total = listed.sum(axis=0) + factor * of_rest
        full = flip_rates.T[sample]
        full *= width
        full *= (factor / total)[:, None]
        np.put_along_axis(full, self._listed.columns, (listed / total).T, axis=1)
        return full

    def likeliest(
        self, proba: Floats, flip_rates: Floats, sample: Indices
    ) -> tuple[Indices, Floats]:
        return self._listed.columns, proba[:-1].T

    def coefficients(self, coefficients: Floats) -> Floats:
        alpha, beta = coefficients[:2].mean(axis=1)
        share = self._listed.n_left_out / self._listed.n_columns
        intercept = logsumexp(_logits_at_zero(coefficients)) + np.log(share) - alpha * _KNEE_AT_ZERO
        return self._with_rest(coefficients, np.array([alpha, beta, intercept]))

    def gradient(self, by_logit: Floats, terms: Floats, coefficients: Floats) -> Floats:
        gradient, n_classes = super().gradient(by_logit, terms, coefficients), coefficients.shape[1]
        by_slopes, by_intercept = terms[:, -1] @ by_logit[-1], by_logit[-1].sum()
        by_class = by_intercept * softmax(_logits_at_zero(coefficients))
        gradient[:2] += by_slopes[:, None] / n_classes
        gradient[0] += _KNEE_AT_ZERO * (by_class - by_intercept / n_classes)
        gradient[2] += by_class
        return gradient

    def _count_negative(self, weight: Floats) -> Floats:
        # Off the shortlist, Q is about 0, and as often below as above.
        left_out = weight.sum() - self.add_up(np.ones_like(self.unmixed), weight)
        return np.asarray(super()._count_negative(weight) + left_out.clip(0) / 2)

    def _with_rest(self, by_class: Floats, of_rest: Floats) -> Floats:
        extended = np.concatenate([by_class, np.expand_dims(of_rest, -1)], axis=-1)
        return np.asarray(extended.astype(self.unmixed.dtype).take(self._classes, axis=-1))

    def _rates(self, flip_rates: Floats, sample: Indices, width: Floats) -> tuple[Floats, ...]:
        """Return the listed classes' rates, and the rest's sums of rate × width and of width."""
        listed, widths = flip_rates[self._classes[:-1], sample], width[self._classes[:-1]]
        of_rest = (width @ flip_rates)[sample] - (listed * widths).sum(axis=0)
        return listed, of_rest.clip(0), width.sum() - widths.sum(axis=0)


def _logits_at_zero(coefficients: Floats) -> Floats:
    return np.asarray(coefficients[2] + _KNEE_AT_ZERO * coefficients[0])
