"""The maximum likelihood fit of independent votes, for tables that pass a test of independence.

The fits of annotators and of rules stop early on purpose, since on real votes the maximum is in the
wrong place. That leaves them near the majority's class shares, which overstate a rare or much-voted
class. Where the votes bear the model out, there is no need for that caution, and they start here.
"""

from collections.abc import Callable

import attrs
import numpy as np
from scipy import sparse
from scipy.special import softmax

from weaksup._utils.rows import one_each
from weaksup.typing import Floats, Indices, Mask

# Two samples are compared if they should have this many rows in common.
_LEAST_EXPECTED = 2.0
# The misfit may exceed its degrees of freedom by this many standard deviations.
_DEVIATIONS = 3.0
# The search ends when a leap gains less log-likelihood than this, or after so many leaps.
_TOLERANCE, _MOST_LEAPS = 1e-3, 40
# A misfit this many times too large, after a few leaps, will not be mended by the others.
_HOPELESS, _FIRST_LEAPS = 3.0, 4
#: The test holds a table of samples by samples.
MOST_SAMPLES = 1000


@attrs.frozen(eq=False)
class IndependentVotes:
    """The log odds of the classes, which are linear in the votes.

    Attributes
    ----------
    per_vote : ndarray of shape (n_samples, n_classes)
    of_silence : ndarray of shape (n_classes,)
        Those of a row without votes.
    """

    per_vote: Floats
    of_silence: Floats

    def posterior(self, votes: sparse.csr_array) -> Floats:
        """Return P(class | votes), of shape (n_rows, n_classes)."""
        return np.asarray(softmax(votes @ self.per_vote + self.of_silence, axis=1))


def fit_if_independent(
    votes: sparse.csr_array,
    source: Indices,
    is_used: Mask,
    weight: Floats,
    start: Floats,
    least_freedom: int,
) -> IndependentVotes | None:
    """Fit a latent class model, and return it unless the pairs of votes contradict it.

    Given the class, each source gives one of its labels or none, independently of the others. The
    test is Pearson's, on how many rows each two samples have in common.

    Parameters
    ----------
    votes : csr_array of shape (n_rows, n_samples)
    source : ndarray of shape (n_samples,)
    is_used : ndarray of shape (n_samples,)
        The other samples get no say. At most MOST_SAMPLES are used.
    weight : ndarray of shape (n_rows,)
    start : ndarray of shape (n_rows, n_classes)
        A first posterior, which ties each class to its label.
    least_freedom : int
        The degrees of freedom that the test must have.
    """
    if is_used.sum() < 2:
        return None
    table = _Table(votes[:, is_used], source[is_used], weight, start)
    freedom = table.compared.sum() - (start.shape[1] - 1) * (table.is_free.sum() + 1)
    if freedom < least_freedom:
        return None
    limit = freedom + _DEVIATIONS * np.sqrt(2 * max(freedom, 1))
    counts = _climb(table.step, table.first_counts, _FIRST_LEAPS)
    if table.misfit(counts) > _HOPELESS * limit:
        return None
    counts = _climb(table.step, counts, _MOST_LEAPS)
    if table.misfit(counts) > limit:
        return None
    found, per_vote = table.odds(counts), np.zeros((len(source), start.shape[1]))
    per_vote[is_used] = found.per_vote
    return attrs.evolve(found, per_vote=per_vote)


class _Table:
    """The distinct rows of votes, and the steps of EM.

    The parameters are `counts`, of shape (n_samples + 1, n_classes): each class's rows in each
    sample, and last in all.
    """

    def __init__(
        self, votes: sparse.csr_array, source: Indices, weight: Floats, start: Floats
    ) -> None:
        _, last, self.source = np.unique(source[::-1], return_index=True, return_inverse=True)
        self.source, self.n_rows = self.source[::-1], weight.sum()
        self.by_source = one_each(self.source, np.ones(len(source)), len(last)).T
        self.coverage = weight @ votes / self.n_rows
        self.silence = (1 - self.by_source @ self.coverage).clip(1e-9)
        # If a source always votes, its last label follows from the others.
        self.is_free = np.full(len(source), True)
        self.is_free[len(source) - 1 - last] = self.silence > 1e-6
        by_chance = self.n_rows * np.outer(self.coverage, self.coverage)
        self.compared = (by_chance >= _LEAST_EXPECTED) & (self.source[:, None] < self.source)
        self.compared &= self.is_free[:, None] & self.is_free
        self.first_counts = np.vstack([votes.T @ (start * weight[:, None]), weight @ start])
        # Equal rows, and almost surely no others, have the same sum of random numbers.
        key = votes @ np.random.default_rng(0).random(len(source))
        _, first, pattern = np.unique(key, return_index=True, return_inverse=True)
        self.votes, self.weight = votes[first], np.bincount(pattern, weight)
        self.weighted = (self.votes * self.weight[:, None]).T.tocsr()

    def rates(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return P(sample | class), P(a source is silent | class) and the class shares.

        Each class has one more row, which is like any row.
        """
        fires, sizes = counts[:-1] + self.coverage[:, None] + 1e-12, counts[-1] + 1
        silent = (counts[-1] - self.by_source @ counts[:-1]).clip(0) + self.silence[:, None]
        totals = self.by_source @ fires + silent
        return fires / totals[self.source], silent / totals, sizes / sizes.sum()

    def odds(self, counts: Floats) -> IndependentVotes:
        fires, silent, shares = map(np.log, self.rates(counts))
        return IndependentVotes(fires - silent[self.source], shares + silent.sum(axis=0))

    def step(self, counts: Floats) -> tuple[Floats, float]:
        """Return the counts after a step of EM, and the log-likelihood before it."""
        odds = self.odds(counts)
        joint = np.asfortranarray(self.votes @ odds.per_vote + odds.of_silence)
        top = joint.max(axis=1, keepdims=True)
        joint = np.exp(joint - top)
        total = joint.sum(axis=1, keepdims=True)
        joint /= total
        counts = np.vstack([self.weighted @ joint, self.weight @ joint])
        return counts, float(self.weight @ (np.log(total) + top)[:, 0])

    def misfit(self, counts: Floats) -> float:
        """Return Pearson's statistic over the pairs of samples that are compared."""
        fires, _, shares = self.rates(counts)
        expected = self.n_rows * (fires * shares) @ fires.T
        # The samples' own sizes are fitted, which leaves this much of the Poisson variance.
        variance = expected * np.outer(1 - self.coverage, 1 - self.coverage)
        squares = ((self.weighted @ self.votes).toarray() - expected) ** 2
        return float(np.sum(squares[self.compared] / variance[self.compared].clip(1e-9)))


def _climb(step: Callable[[Floats], tuple[Floats, float]], counts: Floats, n_leaps: int) -> Floats:
    """Run EM by leaps, each of which extrapolates two steps. Plain steps would take thousands.

    References
    ----------
    Varadhan and Roland (2008), Simple and globally convergent methods for accelerating the
    convergence of any EM algorithm. This is their SQUAREM.
    """
    best = -np.inf
    for _ in range(n_leaps):
        once, value = step(counts)
        if value < best + _TOLERANCE:
            break
        twice, best = step(once)[0], value
        move, bend = once - counts, twice - 2 * once + counts
        reach = float(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-12))
        leapt = twice
        while reach > 1:
            tried, reached = step((counts + 2 * reach * move + reach**2 * bend).clip(0))
            if reached >= value:
                leapt = tried
                break
            reach /= 4
        counts = leapt
    return counts
