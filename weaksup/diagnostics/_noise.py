"""A test of whether labels are wrong, or their classes only overlap.

Rank the rows by their score for a label. Where classes only overlap, the label keeps getting more
frequent towards the top, and rarer towards the bottom. Where labels are flipped, its frequency
levels off at both ends. Ranks are used because any calibrated score fits the labels equally well
under either story.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import chdtrc, ndtr

from weaksup.diagnostics._tests import choose_tested, counts_by_rank
from weaksup.scoring import Samples
from weaksup.typing import Floats

_STEPS = np.linspace(-5, 5, 101)
_MAX_SEPARATION = 12.0
# Neighbours score each other, and a scorer's errors are not quite normal. Over 270 sets of clean
# Gaussians with 2 to 10 classes, the ratios were about this many times those of χ².
_OVERDISPERSION = 2.6
# A label with fewer rows than this, among larger ones, gives the scorer stray errors around each of
# its rows, and those pass for flips.
_RARE_ROWS = 100
# Small labels each show little, so more of them are tested, to make up this many rows.
_TESTED_ROWS, _LEAST_TESTED, _MOST_TESTED = 2_000, 10, 100
# This gives a p-value below 1e-20, which the other labels could only lower.
_CONCLUSIVE = 100.0


def measure_levelling(samples: Samples, mixing: Floats) -> tuple[float, float]:
    """Test, approximately, that every sample is pure.

    Each tested sample gives a likelihood ratio of flips against overlap alone. Flips add a
    parameter at each end of the ranks. With two classes both ends count as a degree of freedom of
    χ². With many, a label has hardly a row at the bottom, and only the top does. Both the sum of
    the ratios and the greatest are tested, and the lesser p-value is doubled.

    Parameters
    ----------
    samples : Samples
        One for each class, at the weights that a test may count.
    mixing : ndarray of shape (n_samples, n_samples)
        The estimate of Π. The samples in which it sees the most wrong rows are tested.

    Returns
    -------
    p_value : float
        Small if some labels are wrong.
    strength : float
        The mean of the tested samples' χ², which does not grow with their number.
    """
    count = int(np.clip(_TESTED_ROWS / samples.sizes.mean(), _LEAST_TESTED, _MOST_TESTED))
    tested = choose_tested(samples, samples.sizes * (1 - np.diag(mixing)), count)
    ratios, freedom = np.zeros(len(tested)), 1 + 1 / (samples.n_samples - 1)
    found: dict[bytes, float] = {}
    for position, index in enumerate(tested):
        counts = counts_by_rank(samples, index)
        # Labels of a few rows each often have the same counts.
        if (key := np.array(counts).round(9).tobytes()) not in found:
            found[key] = _levelling_off(*counts)
        ratios[position] = found[key] / _dispersion(samples.sizes, index)
        if max(ratios[position], ratios.sum() - 3 * len(tested)) > _CONCLUSIVE:
            break
    strength = float(ratios.sum() / (position + 1))
    if len(tested) == 1:
        return float(chdtrc(freedom, ratios[0])), strength
    # Noise may be spread over all labels, or confined to one.
    everywhere = chdtrc(freedom * len(ratios), ratios.sum())
    confined = len(ratios) * chdtrc(freedom, ratios.max())
    return min(2 * float(min(everywhere, confined)), 1.0), strength


def _dispersion(sizes: Floats, index: int) -> float:
    """Return what to divide a sample's ratio by, which is more if it or the rest are rare."""
    fewest = min(sizes[index], sizes.sum() - sizes[index])
    return _OVERDISPERSION * float(max(min(_RARE_ROWS, sizes.mean()) / fewest, 1))


def _levelling_off(inside: Floats, outside: Floats) -> float:
    """Return twice the log likelihood ratio of flips against overlap alone, for one sample.

    Under both, the class and the rest are two normal distributions on some monotone scale.

    Overlap alone has one parameter, the distance between them. Flips add the share of the sample
    that is not of its class (intruders), and the class's share of the other rows (strays). Each
    story is fitted to the part of each bin of ranks that belongs to the sample.

    Parameters
    ----------
    inside, outside : ndarray of shape (n_bins,)
        The counts of the sample's rows, and of all the others, from `counts_by_rank`.

    Returns
    -------
    ratio : float
        At least 0, and large if the sample's frequency levels off at the ends of the ranks.
    """
    total = inside + outside
    ranks, share = np.append(0, np.cumsum(total)) / total.sum(), float(inside.sum() / total.sum())

    # The search takes hundreds of steps on a few dozen numbers, so each call of NumPy counts.
    per_rank, cuts = (
        share / np.maximum(np.diff(ranks), 1e-300),
        np.full((2, 2 * len(_STEPS) + 2), np.inf),
    )
    cuts[:, 0] = -np.inf

    def deviance(separation: float, intruders: float = 0, strays: float = 0) -> float:
        # The class's share of this sample is 1 − intruders, and of the other rows it is strays.
        class_share = min(max(share * (1 - intruders) + (1 - share) * strays, 1e-9), 1 - 1e-9)
        cuts[1, 1:-1] = np.concatenate([_STEPS, _STEPS + separation])
        cuts[1].sort()
        np.subtract(cuts[1], separation, out=cuts[0])
        blends = np.array([[class_share, 1 - class_share], [1 - intruders, intruders]])
        pooled, of_sample = blends @ ndtr(cuts)
        below = np.interp(ranks, pooled, of_sample)
        frequency = np.minimum(np.maximum((below[1:] - below[:-1]) * per_rank, 1e-6), 1 - 1e-6)
        return float(-2 * (inside @ np.log(frequency) + outside @ np.log1p(-frequency)))

    clean = minimize_scalar(deviance, bounds=(0, _MAX_SEPARATION), options={"xatol": 0.01})
    odds = min(share / (1 - share), 1)
    # Square roots of the shares make the search as fine near no noise as the likelihood is.
    starts: Any = [[0.5, 0.2, 0.2 * np.sqrt(odds)], [2.0, 0.5, 0.5 * np.sqrt(odds)]]
    search: Any = {"method": "Nelder-Mead", "options": {"xatol": 0.02, "fatol": 0.1}}
    search["bounds"] = [(0, _MAX_SEPARATION), (0, 1), (0, 1)]

    def at(point: Any) -> float:
        return deviance(point[0], point[1] ** 2, point[2] ** 2)

    flipped = min(
        minimize(at, [min(clean.x + step, _MAX_SEPARATION), *roots], **search).fun
        for step, *roots in starts
    )
    return max(float(clean.fun - flipped), 0.0)
