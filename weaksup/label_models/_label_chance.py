"""The share of hidden positives, where a positive's chance of a label may vary.

Rank the rows by their score. At a constant chance, labels are equally frequent among all the rows
at the top, and thin out only where the classes overlap. If the chance varies, they thin out from
the start, and then stop where the positives end. Both stories are fitted to those frequencies.
"""

from typing import Self

import attrs
import numpy as np
from scipy.special import ndtr, softmax

from weaksup.diagnostics import counts_by_rank
from weaksup.scoring import Samples
from weaksup.typing import Floats

# The distances between the classes that are tried, in standard deviations of a normal score.
_SEPARATIONS = np.array([0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.3, 2.6, 3, 3.5, 4, 5, 6, 8])
# The shares of hidden positives that are tried, which are closer together near 0.
_SHARE_EDGES = np.linspace(0, 1, 121) ** 2
# The least chance of a label over the greatest. The last is the constant story. Rows whose chance
# is near 0 cannot be told from negatives, so the ratio must have a floor.
_RATIOS = np.array([0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 1.0])
# The prior probabilities of a chance that rises evenly, and of one that has two levels, as when one
# kind of positive is easier to find than another.
_SHAPES = np.array([0.8, 0.2])
# A chance that varies may do so by very little, with this prior probability. That reading remains
# where nearly all positives are labelled, which leaves a chance no room to vary by more.
_HARDLY_VARYING = 1e-4
_STEPS = np.linspace(-5, 5, 61)
# Neighbouring rows score each other, and no real score is quite normal. So the evidence is divided
# by this, and counts no more than this many labelled rows.
_OVERDISPERSION, _MOST_LABELLED = 2.5, 1500


@attrs.frozen(eq=False, kw_only=True)
class VaryingChance:
    """What the ranks say of the hidden positives, if the chance of a label varies.

    Attributes
    ----------
    plausibility : ndarray of shape (n_shares,)
        The posterior probability of each step of their share of the unlabeled rows.
    odds : float
        How much better than a constant chance that story fits, as a Bayes factor.
    """

    plausibility: Floats
    odds: float

    @classmethod
    def fit(cls, samples: Samples, positive: int) -> Self:
        """Weigh every combination of a shape, a ratio, a separation and a share by its likelihood.

        The two classes are normal on some monotone scale. The chance rises with a positive's rank
        in its class: evenly, or in one step at the middle. Its mean follows from the share, and the
        number of labels.
        """
        labelled, unlabeled = counts_by_rank(samples, positive)
        is_used = labelled + unlabeled > 0
        labelled, unlabeled = labelled[is_used], unlabeled[is_used]
        n_rows = labelled.sum() + unlabeled.sum()
        ranks, of_labels = (
            np.append(0, np.cumsum(labelled + unlabeled)) / n_rows,
            labelled.sum() / n_rows,
        )
        of_positives = of_labels + (1 - of_labels) * _middles()
        below = np.array([_positives_below(ranks, of_positives, each) for each in _SEPARATIONS])
        ratios = _RATIOS[:, None, None, None]
        rises = np.array([below**2, np.maximum(2 * below - 1, 0)])[:, None]
        labels_below = (2 * ratios * below + (1 - ratios) * rises) / (1 + ratios)
        frequency = (of_labels * np.diff(labels_below) / np.diff(ranks)).clip(1e-6, 1 - 1e-6)
        fit = np.log(frequency) @ labelled + np.log1p(-frequency) @ unlabeled
        seen = samples.as_seen().sizes[positive]
        fit *= min(seen, _MOST_LABELLED) / labelled.sum() / _OVERDISPERSION
        is_possible = 2 * of_labels / (1 + _RATIOS[:, None, None]) <= of_positives
        posterior = np.tensordot(_SHAPES, softmax(np.where(is_possible, fit, -np.inf)), 1)
        varying = posterior[:-1].mean(axis=0).sum(axis=0) + 1e-300
        odds = varying.sum() / (posterior[-1].sum() + 1e-100)
        plausibility = varying + _HARDLY_VARYING * posterior[-1].sum(axis=0)
        return cls(plausibility=plausibility / plausibility.sum(), odds=float(odds))

    @property
    def share(self) -> float:
        """The posterior mean."""
        return float(self.plausibility @ _middles())

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Return plausible shares."""
        step = rng.choice(len(self.plausibility), n_draws, p=self.plausibility)
        return rng.uniform(_SHARE_EDGES[step], _SHARE_EDGES[step + 1])


def _middles() -> Floats:
    return (_SHARE_EDGES[1:] + _SHARE_EDGES[:-1]) / 2


def _positives_below(ranks: Floats, shares: Floats, separation: float) -> Floats:
    """Return the positives' part below each rank, for shares of all rows: (n_shares, n_ranks)."""
    cuts = np.sort(np.concatenate([_STEPS, _STEPS + separation, [-np.inf, np.inf]]))
    positives, negatives = ndtr(cuts - separation), ndtr(cuts)
    pooled = np.outer(shares, positives) + np.outer(1 - shares, negatives)
    return np.array([np.interp(ranks, each, positives) for each in pooled])
