"""The decision on which of the estimated flips to act on, and which may be only overlap.

Flips are acted on where overlap cannot explain the disputed labels, which shows in one of two ways.
Either the columns leave a gap between the classes, so that there is no overlap. Or the labels level
off among the surest rows, as overlap would not make them. That holds for scores that add up many
columns. A few columns can give any shape, so they must also part the classes sharply. The more
labels would change, the surer the test of levelling must be: its p-value times their share of all
rows must be under `_ALLOWANCE`, which is thus about the share of clean labels that are changed. The
test is made for all flips together, and then for each pair of classes that seem often confused.
"""

from typing import Any

import attrs
import numpy as np

from weaksup._utils.linalg import pseudo_inverse
from weaksup.diagnostics._columns import RankedColumns
from weaksup.diagnostics._noise import measure_levelling
from weaksup.diagnostics._tests import rows_for_tests
from weaksup.mixing import flip_rates_from_mixing, mixing_from_flip_rates, normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices, Mask

Pair = tuple[int, int]

_ALLOWANCE = 0.0075
# One weak feature makes every label level off, and most of them seem wrong. Labels that are mostly
# wrong are rarer than weak features. So they are believed only at this p-value, and only if the
# classes that were found differ, by the condition number of Π̂.
_MOSTLY_WRONG_LEVEL, _MOSTLY_WRONG_CONDITION = 1e-8, 30.0
# Classes stand apart if under this share of each lies in the gap, and four times as many labels are
# disputed. Where over a quarter are, the scores may have found clusters that are not the classes.
_IN_GAP, _DISPUTED_PER_GAP, _MOST_DISPUTED = 0.03, 4, 0.25
# Up to each number of columns, this share of the average class must be placed rightly: as normal
# classes 1.9 and 1.35 standard deviations apart are. Weak real columns seldom reach that.
_SHARP = {3: 0.83, 7: 0.75}
# Equal rows level off whatever their labels. So each class must also take this many values, unless
# the columns are strong: they place next to every row, and agree with this share of each label.
_LEAST_VALUES, _ALL_PLACED, _STRONG = 10, 0.97, 0.75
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
    levels_off : bool
        Whether that is clear enough to act on the estimate.
    stand_apart : bool
        Whether the columns leave a gap between the classes, which is enough by itself.
    weak_columns : tuple
        The few columns that the scores rest on, if that is why the levelling does not count.
    overlapping : list of (int, int)
        Where there is noise, the positions of the pairs of classes that show none.
    """

    p_value: float
    strength: float
    levels_off: bool
    stand_apart: bool
    weak_columns: tuple[Any, ...]
    overlapping: list[Pair]

    def is_shown(self, level: float) -> bool:
        """Tell whether to act on the estimate, for a user who tests at that level."""
        return self.stand_apart or (self.levels_off and self.p_value < level)


def weigh_noise(samples: Samples, mixing: Floats, proba: Floats, unresolved: Mask) -> NoiseEvidence:
    """Decide which flips of Π̂ to act on.

    Parameters
    ----------
    samples : Samples
        One for each class.
    mixing : ndarray of shape (n_classes, n_classes)
    proba : ndarray of shape (n_rows, n_classes)
        P(class | features) at that estimate, for all rows of the model.
    unresolved : ndarray of shape (n_classes,)
        The classes that are too small to estimate, and so say nothing of the columns either.
    """
    samples = rows_for_tests(samples)
    p_value, strength = measure_levelling(samples, mixing)
    changed = 1 - float(normalize(samples.sizes) @ np.diag(mixing))
    levels_off = p_value * changed < _ALLOWANCE
    if changed > 0.5:
        levels_off = (
            p_value < _MOSTLY_WRONG_LEVEL and np.linalg.cond(mixing) < _MOSTLY_WRONG_CONDITION
        )
    stand_apart = False
    weak_columns: tuple[Any, ...] = ()
    if columns := RankedColumns.read(samples):
        proba = proba[columns.rows]
        stand_apart = _stand_apart(columns, proba, samples.scoring.model.sample[columns.rows])
        if levels_off and not stand_apart:
            weak_columns = _find_weak(columns, proba[:, ~unresolved], mixing)
    levels_off = bool(levels_off and not weak_columns)
    has_pairs = levels_off and not stand_apart and len(mixing) > 2
    return NoiseEvidence(
        p_value=p_value,
        strength=strength,
        levels_off=levels_off,
        stand_apart=stand_apart,
        weak_columns=weak_columns,
        overlapping=_find_overlapping(samples, mixing) if has_pairs else [],
    )


def _stand_apart(columns: RankedColumns, proba: Floats, label: Indices) -> bool:
    """Tell whether too few rows lie between the classes to explain the disputed labels."""
    likeliest = proba.argmax(axis=1)
    disputed = np.average(likeliest != label, weights=columns.weight)
    if not _MATERIAL < disputed < _MOST_DISPUTED:
        return False
    in_gap = columns.share_in_gap(likeliest, proba.shape[1])
    return bool(in_gap < min(_IN_GAP, disputed / _DISPUTED_PER_GAP))


def _find_weak(columns: RankedColumns, proba: Floats, mixing: Floats) -> tuple[Any, ...]:
    """Name the columns that the scores rest on, if they are few and do not part the classes."""
    n_telling = columns.count_telling()
    if not (needed := [share for most, share in _SHARP.items() if n_telling <= most]):
        return ()
    in_class = proba / (columns.weight @ proba).clip(1e-300)
    placed = columns.weight @ in_class.max(axis=1) / proba.shape[1]
    is_strong = placed > _ALL_PLACED and np.diag(mixing).min() > _STRONG
    is_sharp = is_strong or (
        placed > needed[0] and columns.count_values(n_telling, proba) > _LEAST_VALUES
    )
    return () if is_sharp else tuple(dict.fromkeys(columns.names[:n_telling]))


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
