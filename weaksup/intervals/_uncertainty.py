"""Intervals for Π and all that follows from it, as quantiles of plausible draws."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from weaksup._utils.shortlist import Shortlist
from weaksup.intervals._partial_draws import BatchDraws, ListedDraws
from weaksup.intervals._samplers import MixingSampler, count_draws
from weaksup.mixing import complete, normalize
from weaksup.typing import Floats, Mask

# A Dirichlet with this parameter reaches both 0 and 1 within its middle 95%.
_IGNORANCE = 0.2
# A matrix of more cells than this is drawn only in so many entries of each row.
_MOST_DRAWN, _LISTED = 50_000, 8


class Interval(NamedTuple):
    """The lower and upper ends for each entry of an array."""

    low: Floats
    high: Floats


@attrs.frozen(eq=False, kw_only=True)
class Uncertainty:
    """Draws of Π that keep its known entries, and allow for what the diagnostics doubt.

    Attributes
    ----------
    sampler : MixingSampler
    other : MixingSampler, optional
        Of another reading of the same scores, which gets half of the draws.
    known : ndarray of shape (n_samples, n_classes)
    known_rates : ndarray of shape (n_classes, n_samples), optional
        What was known of Π and of the flip rates, with NaN for the rest.
    sizes : ndarray of shape (n_samples,)
        The samples' weights.
    independent_sizes : ndarray of shape (n_samples,), optional
        How many independent rows they are worth, if that differs.
    unidentified : ndarray of shape (n_samples,)
        The samples about whose unknown entries the data say nothing.
    inseparable : list of ndarray of shape (n_classes,)
        Groups of classes among which a share may be divided in any way.
    may_be_clean : bool
        Whether all the noise may be mere overlap.
    unsupported : ndarray of shape (n_samples, n_classes), or 0
        The part of Π̂ that may be mere overlap, if only some may be.
    estimate : ndarray of shape (n_samples, n_classes), optional
        Π̂. With it, the intervals of a very large matrix come from draws of its greatest entries.
    """

    sampler: MixingSampler
    other: MixingSampler | None = None
    known: Floats
    known_rates: Floats | None = None
    sizes: Floats
    independent_sizes: Floats = attrs.Factory(lambda self: self.sizes, takes_self=True)
    unidentified: Mask = attrs.Factory(lambda self: np.zeros(len(self.sizes), bool), True)
    inseparable: list[Mask] = attrs.Factory(list)
    may_be_clean: bool = False
    unsupported: Floats | float = 0.0
    estimate: Floats | None = None
    confidence_level: float = 0.95
    seed: int = 0

    def draw(self, n_draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return plausible mixing matrices, and the flip rates that go with them."""
        mixing, flip_rates = self._draw_signed(n_draws, rng)
        if self.known_rates is not None:
            return complete(self.known, mixing), complete(self.known_rates, flip_rates)
        return complete(self.known, mixing), self.sampler.flip_rates(flip_rates.clip(0))

    @cached_property
    def draws(self) -> tuple[Floats, Floats]:
        """The draws behind every interval of a matrix that is drawn whole, so that all agree.

        Their entries may be negative. Clipping many small ones would bias a large one beside them.
        """
        return self._draw_signed(count_draws(self.known.size), np.random.default_rng(self.seed))

    def interval(self, draws: Floats, estimate: Floats | float, *, least: float = 0) -> Interval:
        """Return the middle of the draws of some quantity, widened to hold its estimate."""
        return _around(self._ends(draws, least), estimate)

    def mixing_interval(self, estimate: Floats) -> Interval:
        """Return the interval of each entry of Π."""
        if self._partial_draws is None:
            return self.interval(self.draws[0], estimate)
        ends = self._partial_draws.mixing_ends(self._ends)
        return _around(np.where(np.isnan(self.known), ends, self.known), estimate)

    def flip_rates_interval(self, estimate: Floats) -> Interval:
        """Return the interval of each flip rate."""
        if self._partial_draws is None:
            return self.interval(self.draws[1], estimate)
        return _around(
            self._partial_draws.flip_rate_ends(self._ends) * (self.known.T != 0), estimate
        )

    def class_share_draws(self) -> Floats:
        """Return the draws of the classes' shares of these samples, as (n_draws, n_classes)."""
        shares, some = normalize(self.sizes), self._partial_draws
        return shares @ self.draws[0] if some is None else some.class_shares(shares)

    def diagonal_draws(self) -> Floats:
        """Return the draws of the diagonal of Π."""
        some = self._partial_draws
        return np.diagonal(self.draws[0], axis1=1, axis2=2) if some is None else some.diagonal()

    @cached_property
    def _partial_draws(self) -> ListedDraws | BatchDraws | None:
        """The draws of a very large matrix, unless its entries are tied across rows or columns."""
        is_large = self.known.size > _MOST_DRAWN and self.known.shape[1] > 2 * _LISTED
        if (
            self.estimate is None
            or not is_large
            or self.known_rates is not None
            or self.inseparable
        ):
            return None
        rng, n_draws = np.random.default_rng(self.seed), count_draws(self.known.size)
        impure = np.flatnonzero(~(self.known == 1).any(axis=1))
        if len(impure) == 1 and np.isnan(self.known[impure]).any():
            return self._draw_batch(int(impure[0]), n_draws, rng)
        return self._draw_listed(self.estimate, n_draws, rng)

    def _draw_listed(
        self, estimate: Floats, n_draws: int, rng: np.random.Generator
    ) -> ListedDraws | None:
        own = np.arange(len(estimate))[:, None] % estimate.shape[1]
        listed = Shortlist.of(estimate, _LISTED, own)
        sampler = self.sampler.lumped(listed)
        other = None if self.other is None else self.other.lumped(listed)
        if sampler is None or (other is None) != (self.other is None):
            return None
        lumped = attrs.evolve(self, sampler=sampler, other=other)
        mixing = lumped._draw_mixing(n_draws, rng, listed.lump)
        shares = self._draw_shares(n_draws, rng)
        return ListedDraws.of(listed, mixing, shares, estimate, self.independent_sizes, rng)

    def _draw_batch(self, batch: int, n_draws: int, rng: np.random.Generator) -> BatchDraws | None:
        if (sampler := self.sampler.of_batch(batch)) is None:
            return None
        alone = Uncertainty(
            sampler=sampler,
            known=self.known[[batch]],
            sizes=self.sizes[[batch]],
            unidentified=self.unidentified[[batch]],
        )
        mixing = alone._draw_mixing(n_draws, rng, np.asarray)[:, 0]
        shares = self._draw_shares(n_draws, rng)
        return BatchDraws(pure=1.0 * (self.known == 1), batch=batch, mixing=mixing, shares=shares)

    def _ends(self, draws: Floats, least: float = 0) -> Floats:
        # Each end then lies as far out as that of either reading alone.
        tail = (1 - self.confidence_level) / (2 if self.other is None else 4)
        ends = np.quantile(draws, [tail, 1 - tail], axis=0)
        # Rounding error must not keep an interval from reaching 0 or 1.
        return np.asarray(ends.round(12).clip(least, 1))

    def _draw_signed(self, n_draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        mixing = self._draw_mixing(n_draws, rng, np.asarray)
        joint = mixing * self._draw_shares(n_draws, rng)[:, :, None]
        if self.known_rates is None:
            return mixing, self.sampler.flip_rates(joint.mT)
        flip_rates = _restore(self.known_rates, joint.mT)
        return normalize(flip_rates.mT * joint.sum(axis=1)[:, None, :]), flip_rates

    def _draw_mixing(
        self, n_draws: int, rng: np.random.Generator, lump: Callable[[Floats], Floats]
    ) -> Floats:
        """Draw Π. `lump` puts a matrix of its shape in the shape of the samplers' draws."""
        mixing = self.sampler.draw(n_draws, rng)
        if self.unidentified.any():
            ignorance = lump(np.full(self.known.shape, _IGNORANCE))[self.unidentified]
            mixing[:, self.unidentified] = rng.gamma(ignorance, size=(n_draws, *ignorance.shape))
        for group in self.inseparable:
            split = rng.dirichlet(np.full(group.sum(), _IGNORANCE), mixing.shape[:2])
            mixing[..., group] = split * mixing[..., group].sum(axis=2, keepdims=True)
        mixing = _restore(lump(self.known), mixing)
        if self.may_be_clean or np.any(self.unsupported):
            # Overlap could explain any part of the estimated noise, or all of it.
            kept = rng.uniform(-0.5, 1.5, (n_draws, 1, 1)).clip(0, 1)
            if self.may_be_clean:
                doubted: Floats = mixing - lump(np.eye(len(self.known)))
            else:
                doubted = lump(np.broadcast_to(self.unsupported, self.known.shape))
            mixing = mixing - (1 - kept) * doubted
        if self.other is not None:
            is_other = np.arange(n_draws) % 2 == 1
            cells = np.ix_(is_other, ~self.unidentified)
            mixing[cells] = self.other.draw(int(is_other.sum()), rng)[:, ~self.unidentified]
        return mixing

    def _draw_shares(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Draw the samples' shares of the rows."""
        seen = self.independent_sizes
        return normalize(rng.gamma(seen, self.sizes / seen.clip(1e-300), (n_draws, len(seen))))


def _around(ends: Floats, estimate: Floats | float) -> Interval:
    return Interval(np.minimum(ends[0], estimate), np.maximum(ends[1], estimate))


def _restore(known: Floats, draws: Floats) -> Floats:
    """Put the known entries back, and scale the rest, whatever their signs, to fill each row."""
    unknown = np.isnan(known)
    left = 1 - np.nansum(known, axis=-1, keepdims=True)
    return np.where(unknown, left * normalize(draws * unknown), known)
