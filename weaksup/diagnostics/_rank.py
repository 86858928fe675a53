"""How many classes some samples span."""

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from weaksup._utils.rows import effective_weights
from weaksup.mixing import normalize
from weaksup.model import Pools
from weaksup.scoring import rows_to_test
from weaksup.typing import Floats, Indices, Mask

# Neighbouring rows score each other, and the classes were fitted to the same scores.
_OVERDISPERSION = 3.0
# A relative singular value, or a squared share of a direction, below this is rounding error.
_TINY = 1e-9


def find_tangled(pools: Pools) -> Mask:
    """Mark the classes that known shares cannot tell apart, as with fewer bags than classes.

    Their shares of the pools are a linear function of other classes' shares.
    """
    if np.isnan(pools.known).any() or pools.are_pure:
        return np.zeros(pools.merge.shape[0], dtype=bool)
    in_null_space = (linalg.null_space(pools.known, _TINY) ** 2).sum(axis=1)
    return np.asarray(pools.merge @ in_null_space > _TINY)


def count_spanned_classes(
    posterior: Floats, flip_rates: Floats, sample: Indices, weight: Floats, level: float
) -> int:
    """Return how many classes the samples are shown to span, by a test at `level`.

    Samples that mix r classes give the means of any statistic a rank of r. This is Bartlett's test
    of the canonical correlations between a row's sample and its out-of-sample class probabilities.

    Parameters
    ----------
    posterior : ndarray of shape (n_rows, n_classes)
    flip_rates : ndarray of shape (n_classes, n_samples)
        Those that the posteriors were found at.
    sample, weight : ndarray of shape (n_rows,)
    level : float
    """
    posterior, sample, weight = rows_to_test(posterior, sample, weight, flip_rates.shape[1])
    # The posterior has seen the row's sample, so Bayes' rule is undone first.
    proba = normalize(posterior / np.where(flip_rates > 0, flip_rates, 1).T[sample])
    weight = effective_weights(weight)
    sizes = np.bincount(sample, weight)
    centred = proba - np.average(proba, axis=0, weights=weight)
    variance, axes = np.linalg.eigh(centred.T * weight @ centred)
    varies = variance > 1e-9 * weight.sum()
    sums = np.zeros((len(sizes), varies.sum()))
    np.add.at(
        sums, sample, weight[:, None] * centred @ (axes[:, varies] / np.sqrt(variance[varies]))
    )
    correlations = linalg.svdvals(sums / np.sqrt(sizes)[:, None])
    for rank in range(len(correlations)):
        statistic = weight.sum() * (correlations[rank:] ** 2).sum() / _OVERDISPERSION
        if chdtrc((len(sizes) - 1 - rank) * (len(correlations) - rank), statistic) > level:
            return rank + 1
    return len(correlations) + 1
