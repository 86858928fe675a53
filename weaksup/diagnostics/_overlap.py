"""The decision on which of the estimated flips to act on, and which may be only overlap.

Flips are acted on where the labels level off as overlap alone would not make them. The more labels
that would change, the surer the test must be: its p-value times their share of all rows must be
under `_ALLOWANCE`. That is about the share of clean labels that the decision changes, on average.
It is made for all the flips together, and then for each pair of classes that seem often confused.
"""

import attrs
import numpy as np

from weaksup._utils.linalg import pseudo_inverse
from weaksup.diagnostics._noise import measure_levelling
from weaksup.diagnostics._tests import rows_for_tests
from weaksup.mixing import flip_rates_from_mixing, mixing_from_flip_rates, normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

Pair = tuple[int, int]

_ALLOWANCE = 0.0075
# One weak feature makes every label level off, and most of them seem wrong. Labels that are mostly
# wrong are rarer than weak features. So they are believed only at this p-value, and only if the
# classes that were found differ, by the condition number of Π̂.
_MOSTLY_WRONG_LEVEL, _MOSTLY_WRONG_CONDITION = 1e-8, 30.0
# Fewer flips between two classes than this, beyond the usual, mislead nobody.
_MATERIAL = 0.04
# Among many small classes, some pairs swap this many rows by chance.
_LEAST_ROWS = 10
# Overlap looks like flips both ways, of which the lesser is seldom under this part of the two.
_BOTH_WAYS = 0.1
_MOST_TESTED = 10


@attrs.frozen(kw_only=True)
class NoiseEvidence:
    """What the labels show of noise.

    Attributes
    ----------
    p_value : float
        Of every sample being pure, and the classes only overlapping.
    strength : float
        How clearly the average label levels off, as a χ².
    is_shown : bool
        Whether the p-value is small enough to act on the estimate.
    overlapping : list of (int, int)
        If so, the positions of the pairs of classes between which it is not.
    """

    p_value: float
    strength: float
    is_shown: bool
    overlapping: list[Pair]


def weigh_noise(samples: Samples, mixing: Floats) -> NoiseEvidence:
    """Decide which flips of Π̂ to act on, given one sample for each class."""
    samples = rows_for_tests(samples)
    p_value, strength = measure_levelling(samples, mixing)
    changed = 1 - float(normalize(samples.sizes) @ np.diag(mixing))
    is_shown = p_value * changed < _ALLOWANCE
    if changed > 0.5:
        is_shown = (
            p_value < _MOSTLY_WRONG_LEVEL and np.linalg.cond(mixing) < _MOSTLY_WRONG_CONDITION
        )
    pairs = _find_overlapping(samples, mixing) if is_shown and len(mixing) > 2 else []
    return NoiseEvidence(
        p_value=p_value, strength=strength, is_shown=bool(is_shown), overlapping=pairs
    )


def _find_overlapping(samples: Samples, mixing: Floats) -> list[Pair]:
    """Return the pairs that seem often confused, yet show no sign of noise between them.

    Two classes that overlap look as if their labels were flipped both ways. So the suspects are the
    pairs with many flips in both directions, beyond the usual rate. Each is tested on its own rows,
    since noise in any other label would pass a test of the whole.

    Parameters
    ----------
    samples : Samples
        One for each class.
    mixing : ndarray of shape (n_classes, n_classes)
        The estimate of Π, P(class | sample).

    Returns
    -------
    pairs : list of (int, int)
        Positions of classes, the lesser first.
    """
    rates = flip_rates_from_mixing(mixing, samples.sizes)
    excess = _excess(rates)
    rows = excess * (samples.sizes @ mixing)[:, None]
    both = rows + rows.T
    is_mutual = (np.minimum(rows, rows.T) > _BOTH_WAYS * both) & (both > _LEAST_ROWS)
    mutual = np.triu(excess + excess.T) / 2 * is_mutual
    cells = [k for k in np.argsort(-mutual, axis=None)[:_MOST_TESTED] if mutual.flat[k] > _MATERIAL]
    if not cells:
        return []
    likeliest = (samples.scores @ pseudo_inverse(rates)).argmax(axis=1)
    pairs = sorted(divmod(int(cell), len(rates)) for cell in cells)
    changed = both / samples.sizes.sum()
    return [
        each for each in pairs if _p_value(samples, likeliest, each) * changed[each] >= _ALLOWANCE
    ]


def without_overlap(mixing: Floats, sizes: Floats, pairs: list[Pair]) -> Floats:
    """Return Π with the flips within those pairs lowered to the usual rate.

    The rows go back to the label of their class, and the classes keep their sizes.

    Parameters
    ----------
    mixing : ndarray of shape (n_classes, n_classes)
    sizes : ndarray of shape (n_classes,)
        The samples' numbers of rows.
    pairs : list of (int, int)
        From `weigh_noise`.

    Returns
    -------
    mixing : ndarray of shape (n_classes, n_classes)
    """
    rates = flip_rates_from_mixing(mixing, sizes)
    excess = _excess(rates)
    for pair in pairs:
        for true, given in (pair, pair[::-1]):
            rates[true, [true, given]] += excess[true, given] * np.array([1, -1])
    return mixing_from_flip_rates(rates, np.linalg.lstsq(rates.T, sizes)[0].clip(1e-9))


def _excess(rates: Floats) -> Floats:
    """Return how far each flip rate is above the median one, with 0 on the diagonal."""
    is_flip = ~np.eye(len(rates), dtype=bool)
    usual = np.quantile(rates[is_flip], 0.5, method="lower")
    return np.asarray(is_flip * np.maximum(rates - usual, 0))


def _p_value(samples: Samples, likeliest: Indices, pair: Pair) -> float:
    """Test two labels for noise, without the rows that seem to be of a third class."""
    rows = samples.where(np.isin(likeliest, pair))
    if not rows.sizes[[*pair]].all():
        return 1.0
    return measure_levelling(rows.blend(np.eye(samples.n_samples)[[*pair]]), np.eye(2))[0]
