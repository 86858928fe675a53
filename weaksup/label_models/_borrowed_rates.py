"""Flip rates of many small classes, which borrow from the rates of all classes together.

A hundred classes have ten thousand rates. Counted from a few thousand rows, most are one row or
none, and that row then vouches for its own flip. So each class's rates are shrunk towards the usual
ones, and each row is judged by rates that were counted without it.
"""

import attrs
import numpy as np

from weaksup.calibration import calibrate
from weaksup.mixing import flip_rates_from_mixing, normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices, Mask

# Classes with more rows than this count their own rates well, and few classes have little to lend.
_ENOUGH_ROWS, _LEAST_CLASSES = 100, 4
# The link is refitted this often, and the counts this often at each link.
_TURNS, _PASSES = 4, 3
# How many rows the usual rates may count as, in each class.
_STRENGTHS = (1.0, 10.0, 100.0, 1000.0)
# Each label is taken to be given wrongly this many more times, so that none is ruled out.
_EVEN_ROWS = 10


def needs_to_borrow(samples: Samples) -> bool:
    """Tell whether most classes have too few rows for rates of their own."""
    sizes = samples.as_seen().sizes
    return len(sizes) >= _LEAST_CLASSES and bool(np.median(sizes) < _ENOUGH_ROWS)


def borrow_rates(samples: Samples, mixing: Floats) -> Floats:
    """Return Π̂ at rates that are shrunk towards the usual ones, as far as predicts labels best.

    A class has a chance of keeping its label, with a beta prior around that of all classes. Its
    wrong labels have a Dirichlet prior around the shares of all wrong labels. The two priors'
    strengths are those under which the rows' labels are likeliest, each left out in turn.

    Parameters
    ----------
    samples : Samples
        One for each class.
    mixing : ndarray of shape (n_classes, n_classes)
        Where the search starts.

    References
    ----------
    Asuncion, Welling, Smyth and Teh (2009), On smoothing and inference for topic models. The
    updates are their CVB0.
    """
    label, n_classes = samples.sample, samples.n_samples
    weight = samples.weight * samples.as_seen().sizes.sum() / samples.sizes.sum()
    start = flip_rates_from_mixing(mixing, samples.sizes) * np.bincount(label, weight)[:, None]
    all_rows_per_row = samples.all_rows_per_row
    start *= all_rows_per_row
    flip_rates, unread = _Counts(start).shrunk(_STRENGTHS[-1], _STRENGTHS[1]), None
    for _ in range(_TURNS):
        link = calibrate(samples.link_rows, flip_rates)
        near, proba = link.weigh(samples.scores, label, flip_rates).likeliest(flip_rates)
        likelihood, cells = flip_rates[near, label[:, None]], near * n_classes + label[:, None]
        for _ in range(_PASSES):
            own = weight[:, None] * normalize(proba * likelihood)
            table = np.bincount(cells.ravel(), own.ravel(), n_classes**2).reshape(start.shape)
            if unread is None:
                # The start has counted stored scores beyond a subsample, and those go on counting.
                unread = (start - table).clip(0) if all_rows_per_row > 1 else 0.0
            counts = _Counts(table + unread)
            best, likelihood = counts.left_out(near, label, own).likeliest(proba, weight)
        flip_rates = counts.shrunk(*best)
    return normalize(flip_rates.T * counts.totals)


@attrs.frozen(eq=False, init=False)
class _Counts:
    """The expected rows of each class with each label, and what is usual among them."""

    table: Floats
    totals: Floats
    #: The share of all rows that keep their label.
    usual: float
    #: How often each label is given wrongly. No class's flips include its own label.
    wrongly: Floats

    def __init__(self, table: Floats) -> None:
        totals, wrongly = table.sum(axis=1), table.sum(axis=0) - np.diag(table) + _EVEN_ROWS
        self.__attrs_init__(table, totals, (np.trace(table) + 0.5) / (totals.sum() + 1), wrongly)

    def shrunk(self, keeping: float, spreading: float) -> Floats:
        """Return the flip rates, under priors of those strengths."""
        kept = (np.diag(self.table) + keeping * self.usual) / (self.totals + keeping)
        rates = np.outer(spreading / (self.wrongly.sum() - self.wrongly), self.wrongly)
        rates += self.table
        np.fill_diagonal(rates, 0)
        rates *= ((1 - kept) / rates.sum(axis=1))[:, None]
        np.fill_diagonal(rates, kept)
        return rates

    def left_out(self, near: Indices, label: Indices, own: Floats) -> "_LeftOut":
        """Return what each row sees of its classes `near`, without its `own` part of the counts."""
        given = label[:, None]
        return _LeftOut(
            count=self.table[near, given] - own,
            total=self.totals[near] - own,
            flipped=(self.totals - np.diag(self.table))[near] - own,
            background=self.wrongly[given] / (self.wrongly.sum() - self.wrongly)[near],
            is_own=near == given,
            usual=self.usual,
        )


@attrs.frozen(eq=False, kw_only=True)
class _LeftOut:
    """Counts of the other rows, for each row and each of its classes, of shape (n_rows, n_near)."""

    #: The class's rows with this row's label, with any label, and with a wrong one.
    count: Floats
    total: Floats
    flipped: Floats
    #: The label's usual share of the class's wrong labels.
    background: Floats
    is_own: Mask
    usual: float

    def likeliest(self, proba: Floats, weight: Floats) -> tuple[tuple[float, float], Floats]:
        """Return the two strengths that predict the labels best, and the rows' rates under them.

        A rate is the chance of keeping a label or not, times the label's share of that case.
        """
        flipped, is_own = self.flipped.clip(0), self.is_own
        in_case, usual = (
            np.where(is_own, self.count, flipped),
            np.where(is_own, self.usual, 1 - self.usual),
        )
        of_case = np.array([(in_case + k * usual) / (self.total + k) for k in _STRENGTHS])
        shares = np.array([(self.count + k * self.background) / (flipped + k) for k in _STRENGTHS])
        shares[:, is_own] = 1
        chances = (of_case * proba).transpose(1, 0, 2) @ shares.transpose(1, 2, 0)
        fits = np.tensordot(weight, np.log(chances.clip(1e-12)), axes=1)
        keeping, spreading = np.unravel_index(fits.argmax(), fits.shape)
        rates = (of_case[keeping] * shares[spreading]).clip(1e-12)
        return (_STRENGTHS[keeping], _STRENGTHS[spreading]), rates
