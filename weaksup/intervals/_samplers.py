"""How far Π may be from Π̂, as random draws of plausible values. No scorer is refitted."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Literal, Self

import attrs
import numpy as np
from scipy import sparse

from weaksup._utils.shortlist import Shortlist
from weaksup.calibration import calibrate, effective_sizes, unmixed_weights
from weaksup.mixing import flip_rates_from_mixing, normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices, Mask

# Enough that the ends of a 95% interval move by a few hundredths of its width between seeds. Large
# matrices get fewer, down to the least that can show those ends.
_N_DRAWS, _LEAST_DRAWS = 1000, 100
_MOST_CELLS = 5_000_000
# The shares of a class that its set may hold.
_SET_MASSES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995])
# What a set's leak from other classes costs, against its standard error.
_LEAK_PRICE = 1.0
# A class of fewer rows, such as an unseen one that is not there, has that much less to leak.
_ABSENT_ROWS = 25
# The link's view of the leak is itself a guess. It errs low where the classes overlap, and high
# where a few rows overlap by chance. So each draw moves the vertex out by a normal multiple of it.
_LEAK_MEAN = 0.5
_LEAK_DEVIATION = 0.95
# A link can also be too sure of its purest rows. The leak into a set with nearly the whole class
# measures the overlap more robustly, and this share of it is about the bias that overlap causes.
_WIDE_MASS = 0.95
_WIDE_SHARE = 0.09
# The sets and the estimate are fitted to the rows that they count, which adds this much error.
_LINK_NOISE = 1.2
# Where a class's own sample is large they add a little less. With this many rows they add half as
# much again, since a set then takes in the rows whose few neighbours happen to have its label.
_LEAST_NOISE, _FEW_ROWS = 1.15, 30
# About as many rows as it takes to measure a share of variance within a third.
_BORROWED_ROWS = 20


def count_draws(n_cells: int) -> int:
    """Return how many matrices of that size to draw."""
    return int(np.clip(_MOST_CELLS // n_cells, _LEAST_DRAWS, _N_DRAWS))


class MixingSampler(ABC):
    """The uncertainty of an estimate of Π."""

    @abstractmethod
    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Return plausible Π of shape (n_draws, n_samples, n_classes), before any constraint."""

    def lumped(self, listed: Shortlist) -> "MixingSampler | None":
        """Return a sampler of the listed entries and of each row's other entries as one, if any."""
        return None

    def of_batch(self, batch: int) -> "MixingSampler | None":
        """Return a sampler of one row alone, where the other samples are pure, if there is one."""
        return None

    def flip_rates(self, joint: Floats) -> Floats:
        """Scale counts of shape (..., n_classes, n_samples) to P(sample | class)."""
        return normalize(joint)

    def leaked_part(self) -> float:
        """Return the other classes' rows among a class's surest, as a part of its contaminants."""
        return 0.0


@attrs.frozen(eq=False, kw_only=True)
class VertexSampler(MixingSampler):
    """The uncertainty of classes that were found from regions where they are almost alone.

    If the set C_ℓ holds only class ℓ, then P̃_j(C_ℓ) = Π_jℓ P_ℓ(C_ℓ), and these masses give Π, as
    its rows sum to 1. So Π̂ is as uncertain as counts in the best such sets, plus what they hold of
    other classes. That includes the error of the pure samples.
    """

    #: P̃_j(C_ℓ) as Π̂ implies it, of shape (n_samples, n_classes).
    masses: Floats
    #: The mass of other classes in those sets, by the link.
    leaked: Floats
    #: What fitting multiplies the error of each class's counts by.
    inflation: Floats
    sizes: Floats
    possible: Mask

    @classmethod
    def measure(cls, samples: Samples, proba: Floats, mixing: Floats, known: Floats) -> Self:
        """Choose each class's set: the level set of its probability with the least total error.

        A larger set has less sampling error, but more of the other classes leak into it.

        Parameters
        ----------
        samples : Samples
        proba : ndarray of shape (n_rows, n_classes)
            P(class | features) of the samples' rows.
        mixing, known : ndarray of shape (n_samples, n_classes)
            Π̂, and what was known of Π.
        """
        n_classes = mixing.shape[1]
        in_class = normalize(np.multiply(proba.T, samples.weight, order="C"))
        size = effective_sizes(samples.weight, unmixed_weights(samples, mixing))
        size = size * samples.independent_sizes.sum() / samples.sizes.sum()
        leaks = np.minimum(samples.sizes @ mixing / _ABSENT_ROWS, 1)
        # Each row's part in a class's set, and in its wide set.
        held, in_set, total = np.empty(n_classes), np.zeros(in_class.shape), leaks @ in_class
        for index, column in enumerate(np.ascontiguousarray(proba.T)):
            order = np.argsort(-column)
            own = np.cumsum(in_class[index].take(order))
            ends = np.unique(np.searchsorted(own, _SET_MASSES))
            mass, of_all = own[ends].clip(1e-9, 1), np.cumsum(total.take(order))[ends]
            error = np.sqrt((1 - mass) / (mass * size[index]))
            best = np.argmin(error + _LEAK_PRICE * (of_all / mass - leaks[index]))
            wide = np.argmax(mass >= min(_WIDE_MASS, mass[-1]))
            held[index] = mass[best]
            in_set[index, order[: ends[best] + 1]] = 1
            in_set[index, order[: ends[wide] + 1]] += _WIDE_SHARE * mass[best]
        leak = in_class @ in_set.T
        np.fill_diagonal(leak, 0)
        possible = known != 0
        leaked = possible * (mixing @ leak)
        sizes = samples.independent_sizes
        inflation = _LEAST_NOISE * (1 + _FEW_ROWS / (sizes[mixing.argmax(axis=0)] + _FEW_ROWS))
        return cls(
            masses=mixing * held, leaked=leaked, inflation=inflation, sizes=sizes, possible=possible
        )

    @classmethod
    def around(cls, samples: Samples, mixing: Floats, known: Floats) -> Self:
        """The same, with the probabilities that the scores give at that Π̂."""
        link = calibrate(samples, flip_rates_from_mixing(mixing, samples.sizes))
        return cls.measure(samples, link(samples.scores), mixing, known)

    def leaked_part(self) -> float:
        is_other = 1 - np.eye(len(self.masses), self.masses.shape[1])
        held, leaked = (
            np.sum(self.sizes @ (each * is_other)) for each in (self.masses, self.leaked)
        )
        return float(leaked / (held + 1e-300))

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        masses = self._draw_masses(n_draws, rng)
        # Each class's scale is that which makes the rows sum to 1, by least squares.
        gram = masses.mT @ masses + 1e-14 * np.eye(masses.shape[2])
        return np.asarray(masses * np.linalg.solve(gram, masses.sum(axis=1)[..., None]).mT)

    def of_batch(self, batch: int) -> MixingSampler | None:
        pure = np.delete(np.arange(len(self.masses)), batch)
        own = self.possible[pure].argmax(axis=1)
        if len(np.unique(own)) != self.masses.shape[1] - 1:
            return None
        return _BatchOfVertices(
            self._cells([[batch]], np.arange(self.masses.shape[1])),
            self._cells(pure[:, None], own[:, None]),
            own,
        )

    def _cells(self, samples: Any, classes: Indices) -> Self:
        """Return the sampler of a table of some cells, whose samples are given as a column."""
        cells = samples, classes
        return type(self)(
            masses=self.masses[cells],
            leaked=self.leaked[cells],
            inflation=self.inflation[classes],
            sizes=self.sizes[np.ravel(samples)],
            possible=self.possible[cells],
        )

    def _draw_masses(self, n_draws: int, rng: np.random.Generator) -> Floats:
        sizes = self.sizes[:, None]
        cells = np.column_stack([self.masses, 1 - self.masses.sum(axis=1)])
        # One more row in each cell keeps the error of an empty one above zero.
        possible = np.column_stack([self.possible, np.ones(len(cells))])
        noise = np.sqrt((cells + possible / sizes).clip(0) / sizes)
        noise[:, :-1] *= self.inflation
        noise[:, -1] *= _LEAST_NOISE
        noise = noise * rng.standard_normal((n_draws, *cells.shape))
        masses = (cells + noise - cells * noise.sum(axis=2, keepdims=True))[..., :-1]
        further = rng.normal(_LEAK_MEAN, _LEAK_DEVIATION, (n_draws, 1, self.masses.shape[1]))
        return np.asarray(masses - further * self.leaked)


@attrs.frozen(eq=False)
class _BatchOfVertices(MixingSampler):
    """A batch's shares, where all classes but one have pure samples, which give their scales."""

    batch: VertexSampler
    pure: VertexSampler
    #: The class of each pure sample.
    own: Indices

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        masses, held = (each._draw_masses(n_draws, rng) for each in (self.batch, self.pure))
        shares = np.zeros(masses.shape)
        shares[..., self.own] = masses[..., self.own] / held.mT
        is_unseen = ~np.isin(np.arange(masses.shape[2]), self.own)
        return np.asarray(shares + is_unseen * (1 - shares.sum(axis=2, keepdims=True)))


@attrs.frozen(eq=False, kw_only=True)
class NormalSampler(MixingSampler):
    """The uncertainty of rows of Π that are estimated one by one, each with a covariance."""

    mixing: Floats
    covariances: dict[int, Floats]
    #: How a covariance is factored. The first takes any, and the second is far faster.
    method: Literal["svd", "cholesky"] = "svd"

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        draws = np.tile(self.mixing, (n_draws, 1, 1))
        for row, covariance in self.covariances.items():
            draws[:, row] = rng.multivariate_normal(
                self.mixing[row], covariance, n_draws, check_valid="ignore", method=self.method
            )
        return draws

    def of_batch(self, batch: int) -> Self:
        covariances = {0: self.covariances[batch]}
        return type(self)(mixing=self.mixing[[batch]], covariances=covariances, method="cholesky")


@attrs.frozen(eq=False, kw_only=True)
class CountSampler(MixingSampler):
    """The uncertainty of many small samples, which is mostly that of their own few rows."""

    counts: Floats
    #: One row, divided among each sample's possible classes.
    prior: Floats
    #: Whose label each sample is, if flip rates are to be given who was asked.
    annotator: Indices | None
    #: What `leaked_part` returns, since counts cannot show it.
    leak: float = 0.0

    @classmethod
    def measure(
        cls,
        membership: sparse.csr_array,
        weight: Floats,
        posterior: Floats,
        mixing: Floats,
        known: Floats,
        annotator: Indices | None = None,
    ) -> Self:
        """Count a sample's rows by the Fisher information that the classes' overlap leaves.

        A row whose class is sure counts whole, and one whose posterior is only its sample's class
        shares counts for nothing. The draws are from a Dirichlet on those counts.

        Parameters
        ----------
        membership : sparse array of shape (n_rows, n_samples)
        weight : ndarray of shape (n_rows,)
        posterior : ndarray of shape (n_rows, n_classes)
        mixing, known : ndarray of shape (n_samples, n_classes)
            Π̂, and what was known of Π.
        annotator : ndarray of shape (n_samples,), optional
        """
        sizes = membership.T @ weight
        chance = (mixing**2).sum(axis=1)
        explained = (
            membership.T @ (weight * np.einsum("ij,ij->i", posterior, posterior)) - sizes * chance
        )
        mixed = sizes * (1 - chance)
        # A sample that is small or nearly pure cannot show its overlap, so it borrows the others'.
        usual = (explained.sum() + 1e-9) / (mixed.sum() + 1e-9)
        share = (explained + _BORROWED_ROWS * usual) / (mixed + _BORROWED_ROWS)
        informative = sizes * share / _LINK_NOISE**2
        possible = known != 0
        possible = possible[:1] if possible.all() else possible  # one row then serves them all
        prior = np.broadcast_to(possible / possible.sum(axis=1, keepdims=True), known.shape)
        return cls(counts=informative.clip(0)[:, None] * mixing, prior=prior, annotator=annotator)

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        draws = normalize(rng.gamma(self.counts + self.prior, size=(n_draws, *self.prior.shape)))
        # Stretching undoes the prior's pull, so that a share that may be 0 can be drawn as 0.
        return np.asarray(draws + (draws - self.prior) / (self.counts.sum(axis=1)[:, None] + 1))

    def lumped(self, listed: Shortlist) -> Self | None:
        if self.annotator is not None:
            return None
        return attrs.evolve(self, counts=listed.lump(self.counts), prior=listed.lump(self.prior))

    def leaked_part(self) -> float:
        return self.leak

    def flip_rates(self, joint: Floats) -> Floats:
        if self.annotator is None:
            return normalize(joint)
        totals = np.apply_along_axis(partial(np.bincount, self.annotator), -1, joint)
        return np.asarray(joint / np.maximum(totals, 1e-300)[..., self.annotator])
