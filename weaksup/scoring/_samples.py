"""What a backend reads: weighted rows of several samples, with their features and scores."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup._utils.containers import is_sparse, take_rows
from weaksup._utils.rows import one_each
from weaksup.scoring._evidence import RowEvidence
from weaksup.scoring._scoring import Scoring
from weaksup.typing import Features, Floats, Indices, Mask

# A link has three numbers per class, which this many cells of rows by classes determine.
_LINK_CELLS, _LEAST_LINK_ROWS = 400_000, 10_000


@attrs.frozen(eq=False, kw_only=True, repr=False)
class Samples:
    """Weighted rows, each in one sample. Nothing is scored until `scores` is read.

    Attributes
    ----------
    sample : ndarray of shape (n_rows,)
        The sample of each row. In a κ̂ call, 0 is the mixture and the rest are the components.
    weight : ndarray of shape (n_rows,)
        Positive weights, in numbers of rows. Their sums keep the proportions of the samples.
    rows : ndarray of shape (n_rows,)
        Each row's position in the model. A row can be in two samples at once, since the core
        also asks about blends of the model's samples.
    """

    sample: Indices
    weight: Floats
    rows: Indices
    scoring: Scoring
    # The weight with which a row of each pool enters each of these, unless they are the pools.
    _transfer: Floats | None = None
    evidence: RowEvidence
    _is_half: bool = False
    # Whether these stand for all the rows of the caller's model, as they are.
    _is_whole: bool = False

    @classmethod
    def from_scoring(cls, scoring: Scoring) -> Self:
        """Return the samples that the scores are of."""
        counted = np.flatnonzero(scoring.weight)
        shares = scoring.shares[counted].tocoo()
        position, sample = (each.astype(np.intp) for each in shares.coords)
        rows = counted[position]
        evidence = RowEvidence(scoring)
        return cls(
            sample=sample,
            weight=evidence.weight[rows] * shares.data,
            rows=rows,
            scoring=scoring,
            evidence=evidence,
            is_whole=True,
        )

    @property
    def n_samples(self) -> int:
        return int((self.scoring.shares if self._transfer is None else self._transfer).shape[1])

    @cached_property
    def sizes(self) -> Floats:
        """The total weight of each sample."""
        return np.bincount(self.sample, self.weight, self.n_samples).astype(float)

    @cached_property
    def independent_sizes(self) -> Floats:
        """How many independent rows would measure each sample's means as well. For intervals."""
        weight = self.weight * self.evidence.for_means[self.rows]
        return np.bincount(self.sample, weight, self.n_samples).astype(float)

    @cached_property
    def scores(self) -> Floats:
        """Out-of-sample estimates of P(sample | row), of shape (n_rows, n_samples).

        They sum to 1 in each row, but noise may take them a little outside [0, 1].
        """
        scores = self.scoring.split_scores if self._is_half else self.scoring.scores
        if self._transfer is None:
            return (
                scores if np.array_equal(self.rows, np.arange(len(scores))) else scores[self.rows]
            )
        scores = np.maximum(scores[self.rows], 1e-9) @ self._transfer
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    @property
    def X(self) -> Features:
        """The rows' features, in the user's container, without columns that are left out."""
        return take_rows(self.scoring.table.used_X, self.rows)

    @property
    def units(self) -> Indices:
        """A random number for each row, shared by rows that must be held out together."""
        return self.scoring.units[self.rows]

    @property
    def seed(self) -> int:
        """The seed for anything random, which follows the user's `random_state`."""
        return self.scoring.seed

    @property
    def link_rows(self) -> Self:
        """A random subsample that is enough to fit a link to, at the same sizes. Often all rows."""
        # Caching self would make a cycle, which holds the scores until a garbage collection.
        return self if len(self.rows) <= _link_size(self.n_samples) else self._thinned

    @cached_property
    def _thinned(self) -> Self:
        return self.thin(_link_size(self.n_samples))

    @property
    def by_row(self) -> Self:
        """These with each row once, whole and in its main pool. Often they are so already.

        A subsample of a given size then holds as many distinct rows, however many pools share them.
        """
        weight = np.bincount(self.rows, self.weight).astype(float)
        rows = np.flatnonzero(weight)
        if len(rows) == len(self.rows):
            return self
        sample = self.scoring.strata[rows]
        return attrs.evolve(self, sample=sample, weight=weight[rows], rows=rows, is_whole=False)

    def mean(self, values: NDArray[Any]) -> Floats:
        """Return the mean of per-row values in each sample, of shape (n_samples, ...).

        The mean of a set's indicator is that set's empirical probability.
        """
        share = self.weight / self.sizes[self.sample]
        means = one_each(self.sample, share, self.n_samples).T @ values
        return np.asarray(means.toarray() if is_sparse(means) else means)

    @property
    def has_more(self) -> bool:
        """Whether these are a subsample of stored scores, whose rest `overall_mean` reads too."""
        scoring = self.scoring
        return (
            self._is_whole and scoring.is_precomputed and scoring.model is not scoring.input_model
        )

    @property
    def all_rows_per_row(self) -> float:
        """How many rows `overall_mean` reads for each of these."""
        if not self.has_more:
            return 1.0
        model = self.scoring.input_model
        return float(model.totals(model.sample_weight > 0).sum()) / len(self.rows)

    def overall_mean(self, function: Callable[[Floats, Indices], Floats]) -> Floats:
        """Return the mean of `function(scores, sample)` in each sample, over all its rows."""
        if self.has_more:
            return self.scoring.mean_of_input(function)
        return self.mean(function(self.scores, self.sample))

    def blend(self, blends: Floats) -> Self:
        """Return new samples: each row of `blends` gives one's shares of the present samples."""
        per_row = blends / self.sizes.clip(1e-300)
        transfer = (per_row / (per_row * blends).sum(axis=1, keepdims=True)).T
        sample, position = np.nonzero((transfer.T > 0)[:, self.sample])
        return attrs.evolve(
            self,
            sample=sample,
            weight=self.weight[position] * transfer[self.sample[position], sample],
            rows=self.rows[position],
            transfer=transfer if self._transfer is None else self._transfer @ transfer,
            is_whole=False,
        )

    def split(self) -> tuple[Self, Self]:
        """Return two random halves, both scored by a scorer that saw only the first.

        Sets that are chosen on the first half can be counted on the second with exact bounds.
        """
        origin, in_first = self.scoring.strata[self.rows], self.scoring.in_first_half
        # Each half must blend the model's samples in the same shares as the whole does.
        part = origin * self.n_samples + self.sample
        # Scaling all alike keeps the blends, and no part then counts for more than was seen of it.
        share = 0.5 * self.evidence.seen[self.rows].min()
        first, second = (
            self._keep(kept, part, share) for kept in (in_first[self.rows], ~in_first[self.rows])
        )
        return attrs.evolve(first, is_half=True), attrs.evolve(second, is_half=True)

    def where(self, kept: Mask) -> Self:
        """Return some of the rows, at their present weights."""
        sample, weight, rows = self.sample[kept], self.weight[kept], self.rows[kept]
        return attrs.evolve(self, sample=sample, weight=weight, rows=rows, is_whole=False)

    def as_seen(self) -> Self:
        """Return the rows at weights that claim no more evidence than they hold.

        A test must use these, or it would take for a finding the noise of a subsample, of a few
        heavy rows, or of a few groups.
        """
        weight = self.weight * self.evidence.for_tests[self.rows]
        return attrs.evolve(self, weight=weight, is_whole=False)

    def thin(self, limit: int, *, keep_sizes: bool = True) -> Self:
        """Return about `limit` random rows, sparing small samples. A test must not keep sizes."""
        counts = np.bincount(self.sample, minlength=self.n_samples)
        if counts.sum() <= limit:
            return self
        quota = np.maximum(limit * counts / counts.sum(), limit / self.n_samples / 2)
        chance = (self.units + 0.5) / (self.units.max() + 1)
        first = np.ones(self.n_samples)
        np.minimum.at(first, self.sample, chance)
        kept = chance <= np.maximum(quota / counts.clip(1), first)[self.sample]
        return self._keep(kept, self.sample, 1) if keep_sizes else self.where(kept)

    def _keep(self, kept: Mask, part: Indices, share: float) -> Self:
        """Return some rows, reweighted so that each part has `share` of its present weight."""
        before = np.bincount(part, self.weight)
        part, weight = part[kept], self.weight[kept]
        weight = weight * share * before[part] / np.bincount(part, weight)[part]
        return attrs.evolve(self.where(kept), weight=weight)


def _link_size(n_columns: int) -> int:
    """Return how many rows are enough to fit a link to."""
    return max(_LINK_CELLS // n_columns, _LEAST_LINK_ROWS)
