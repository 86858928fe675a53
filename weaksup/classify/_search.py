"""The search for a rule's gains, one class at a time, for any loss of the classes' risks."""

from collections.abc import Callable

import attrs
import numpy as np

from weaksup.typing import Floats, Indices

# Changes tried in a class's log weight: fine near the present value, and far-reaching.
_FINENESS, _EACH_WAY = 0.05, 150
_OFFSETS = _FINENESS * np.sinh(_FINENESS * np.arange(-_EACH_WAY, _EACH_WAY + 1))
# Moving one weight at a time would stall on max itself, where two classes tie. A smooth maximum
# does not, and it never raises one class's error unless another gains. It sharpens by stages.
SOFTNESS = (0.05, 0.05, 0.02, 0.02, 0.01, 0.005, 0.003, 0.002)
# The price of a step. Without it the search would wander after noise in a gap between classes.
_INERTIA = 1e-3
# The most urgent classes move in a stage: this many, or as many as a class has rows. Moving more
# would follow the noise of their few rows. A move takes no more rows than this many classes have on
# average, so that it has few rivals to count for.
_MOST_MOVED = 32


def descend(
    proba: Floats,
    weights: Floats,
    gains: Floats,
    tuned: Indices,
    loss: Callable[[Floats, "Move", float], Floats],
    urgency: Callable[[Floats], Floats],
) -> Floats:
    """Move the log gain of one class at a time to where the loss of the risks is least.

    A risk is a step function of the gains, so it has no gradient to follow. But the risks at all
    offsets of one gain cost only one pass over the rows, and so each move tries
    them all.

    Parameters
    ----------
    proba, weights : ndarray of shape (n_rows, n_classes)
    gains : ndarray of shape (n_classes,)
    tuned : ndarray of int, of shape (n_tuned,)
        The classes whose gains may move.
    loss : callable
        Takes the present risks, a move, and the softness of this stage. Returns a loss for each
        offset.
    urgency : callable
        Takes the present risks, and says how much each class needs a move.

    Returns
    -------
    gains : ndarray of shape (n_classes,)
        The greatest is 1.
    """
    contest, n_moved = _Contest(proba, weights, gains), max(_MOST_MOVED, len(proba) // len(gains))
    for softness in SOFTNESS:
        most_urgent = np.argsort(-urgency(contest.risks)[tuned], kind="stable")[:n_moved]
        for index in tuned[np.sort(most_urgent)]:
            move = contest.try_offsets(index)
            losses = loss(contest.risks, move, softness)
            losses += _INERTIA * np.abs(_OFFSETS[: len(losses)])
            contest.make(move, int(np.argmin(losses)))
    return np.asarray(np.exp(contest.log_gain - contest.log_gain.max()))


@attrs.frozen(eq=False, kw_only=True)
class Move:
    """What each offset of one class's log gain would do.

    Attributes
    ----------
    classes : ndarray of int, of shape (n_affected,)
        That class, and then its rivals.
    risks : ndarray of shape (n_affected, n_offsets)
        The offsets are the first so many, as far as the class may move.
    first_won, rival : ndarray of int, of shape (n_rows,)
        The first offset at which it wins each row, and the best of the other classes there.
    """

    classes: Indices
    risks: Floats
    first_won: Indices
    rival: Indices


class _Contest:
    """Which class wins each row, and the risks that follow, as the log gains move."""

    def __init__(self, proba: Floats, weights: Floats, gain: Floats) -> None:
        self.log_gain, self._weights = np.log(gain), weights
        self._logits = np.maximum(proba, np.finfo(proba.dtype).tiny, order="C")
        np.log(self._logits, out=self._logits)
        self._logits += self.log_gain.astype(proba.dtype)
        # What has been added to a class's logits since, which spares a pass over its column.
        self._added = np.zeros(len(gain), proba.dtype)
        self._winner = self._logits.argmax(axis=1)
        self._logit, self._stake = self._cells(np.arange(len(proba)), self._winner)
        self.risks: Floats = 1 - np.bincount(self._winner, self._stake, len(gain)).astype(float)

    def try_offsets(self, index: int) -> Move:
        """Return the risks at each offset of one class's log gain.

        The class wins a row from its rival once the offset exceeds the gap between them. So the
        rows are binned by gap, and running sums give the weight that has changed hands.
        """
        rival, logit, stake = self._winner.copy(), self._logit.copy(), self._stake.copy()
        won = np.flatnonzero(rival == index)
        others = self._logits.take(won, axis=0) + self._added
        others[:, index] = -np.inf
        rival[won] = others.argmax(axis=1)
        logit[won], stake[won] = self._cells(won, rival[won])
        gap = logit - self._logits[:, index] + (self._added - self._added[index]).take(rival)
        # This inverts the formula of the offsets, which is many times faster than a search.
        steps = np.floor(np.arcsinh(gap / _FINENESS) / _FINENESS)
        first_won = (steps + (_EACH_WAY + 1)).clip(0, len(_OFFSETS)).astype(np.intp)

        rows, n_offsets = self._within_reach(first_won, len(won))
        is_rival = np.bincount(rival[rows], minlength=len(self.risks)) > 0
        classes, n_bins = np.append(index, np.flatnonzero(is_rival)), n_offsets + 1
        cell = (np.cumsum(is_rival) * n_bins).take(rival[rows]) + first_won[rows]
        lost = np.bincount(cell, stake[rows], len(classes) * n_bins).astype(float)
        lost[:n_bins] = -np.bincount(first_won[rows], self._weights[rows, index], n_bins)
        # The sums start from an offset at which the class wins nothing.
        at_start = (self.risks - np.bincount(rival[won], stake[won], len(self.risks)))[classes]
        at_start[0] = 1
        risks = at_start[:, None] + np.cumsum(lost.reshape(-1, n_bins)[:, :-1], axis=1)
        return Move(classes=classes, risks=risks, first_won=first_won, rival=rival)

    def make(self, move: Move, offset: int) -> None:
        """Make a move, by the offset at that position."""
        index, wins = move.classes[0], move.first_won <= offset
        self.log_gain[index] += _OFFSETS[offset]
        self._added[index] += _OFFSETS[offset]
        self.risks[move.classes] = move.risks[:, offset]
        rows = np.flatnonzero(wins != (self._winner == index))
        self._winner[rows] = np.where(wins[rows], index, move.rival[rows])
        self._logit[rows], self._stake[rows] = self._cells(rows, self._winner[rows])

    def _within_reach(self, first_won: Indices, n_won: int) -> tuple[Indices | slice, int]:
        """Return the rows that a move may hand over, and how many of the offsets it may try."""
        most = n_won + _MOST_MOVED * len(first_won) // len(self.risks)
        if most >= len(first_won):
            return slice(None), len(_OFFSETS)
        n_within = np.searchsorted(np.cumsum(np.bincount(first_won)), most, side="right")
        n_offsets = int(np.clip(n_within, _EACH_WAY + 1, len(_OFFSETS)))
        return np.flatnonzero(first_won < n_offsets), n_offsets

    def _cells(self, rows: Indices, classes: Indices) -> tuple[Floats, Floats]:
        """Return the first logit and the weight of one class in each of some rows."""
        return self._logits[rows, classes], self._weights[rows, classes].astype(float)
