"""Each annotator's flip rates, from counts of votes that are mostly too few to fill a matrix.

The rates are shrunk towards a *simple model*, in which the annotator answers as an expert with
probability `skill`, and otherwise guesses:

    P(label | class) = skill * expert[class, label] + (1 - skill) * guess[label]

The crowd shares `expert`. An annotator's `skill` and `guess` are shrunk towards the crowd's.
A *sample* is an (annotator, label) pair that was used. The class is the last axis of every array.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from weaksup.typing import Floats, Indices, Mask

#: The share of random answers in the prior of `expert`, so that it can learn any confusion.
SLIP = 0.01
#: Each strength, in votes, has a log-normal prior. It is wide (a factor of 17 is two standard
#: deviations), and only decides in crowds too small to choose.
STRENGTH, LOG_STRENGTH_VARIANCE = 10.0, 2.0


class Counts(NamedTuple):
    """The expected numbers of votes on which the rate of an (annotator, label) pair rests.

    The tables by sample and by annotator end in an empty row, so that the index -1 has no votes.
    Those by class are sparse once a fit is over, and flat while a `Counter` works on them.
    """

    said: Any  # [sample, class]
    seen: Any  # [annotator, class]
    guessed: Floats  # [sample, 1]
    guesses: Floats  # [annotator, 1]
    cast: Floats  # [annotator, 1]
    expert_said: Any  # [label, class]
    expert_seen: Any  # [1, class]

    def at(self, sample: Indices, annotator: Indices, label: Indices) -> "Counts":
        """Gather each table's rows for a list of pairs, once a fit is over."""
        return Counts(
            said=self.said[sample].toarray(),
            seen=self.seen[annotator].toarray(),
            guessed=self.guessed[sample],
            guesses=self.guesses[annotator],
            cast=self.cast[annotator],
            expert_said=self.expert_said[label].toarray(),
            expert_seen=self.expert_seen.toarray(),
        )


class Strengths(NamedTuple):
    """The search for the strengths of the priors on the flip rates, skill, guess and expert."""

    values: Floats = np.full(4, STRENGTH)
    last_step: Floats = np.zeros(4)
    reach: Floats = np.ones(4)  # the longest step allowed

    def step(self, slopes: Floats, mass: Floats) -> "Strengths":
        """Take a scoring step in their logarithms, given each vote's log-likelihood's slopes.

        A strength is the number of votes that its prior is worth. The step is Newton's, with the
        squares of the slopes standing in for the second derivatives.

        Parameters
        ----------
        slopes : ndarray of shape (n_votes, 4)
        mass : ndarray of shape (n_votes,)
            How much each vote counts.

        Returns
        -------
        strengths : Strengths
        """
        gradient = mass @ slopes - np.log(self.values / STRENGTH) / LOG_STRENGTH_VARIANCE
        # Two votes predict each other, which doubles the curvature that independent ones give.
        curvature = 2 * mass @ slopes**2 + 1 / LOG_STRENGTH_VARIANCE
        # That can still be too little, and the steps would then leap to and fro for ever.
        reach = np.where(gradient * self.last_step < 0, self.reach / 2, self.reach)
        step = np.clip(gradient / curvature, -reach, reach)
        return Strengths(self.values * np.exp(step), step, reach)


@attrs.frozen(eq=False)
class Prior:
    """What the counts are shrunk towards, and how hard."""

    skill: float
    guess: Floats  # [label, 1]
    strengths: Strengths


class Rates:
    """P(label | class) for the pairs that `counts` was gathered for.

    The skill, the guess and the expert are each shrunk towards their priors, and make up the simple
    model. That in turn is the prior of the annotator's own counts. So an annotator with few votes
    gets about the crowd's rates, and one with many gets their own.

    Parameters
    ----------
    counts : Counts
        With a row for each pair in every table, and a column for each of some classes.
    label : ndarray of int, of shape (n_pairs,)
    is_named : ndarray of bool, of shape (n_pairs, n_classes)
        Whether the label names the column's class.
    prior : Prior

    Attributes
    ----------
    full, simple, as_expert : ndarray of shape (n_pairs, n_classes)
        The flip rates, those of the simple model, and the first of its two terms.
    """

    def __init__(self, counts: Counts, label: Indices, is_named: Mask, prior: Prior) -> None:
        for_rates, for_skill, for_guess, for_expert = prior.strengths.values
        usual, n_classes = prior.guess[label], len(prior.guess)
        ideal = is_named * (1 - SLIP) + SLIP / n_classes
        self._skill = _shrink(counts.cast - counts.guesses, counts.cast, prior.skill, for_skill)
        self._guess = _shrink(counts.guessed, counts.guesses, usual, for_guess)
        self._expert = _shrink(
            counts.expert_said, counts.expert_seen, ideal, for_expert * n_classes
        )
        self.as_expert = self._skill.rate * self._expert.rate
        self.simple = self.as_expert + (1 - self._skill.rate) * self._guess.rate
        self._full = _shrink(counts.said, counts.seen, self.simple, for_rates)
        self.full = self._full.rate

    def slopes(self, weights: Floats) -> Floats:
        """Differentiate each pair's Σ weights * full in the logarithm of each strength.

        Parameters
        ----------
        weights : ndarray of shape (n_pairs, n_classes)

        Returns
        -------
        slopes : ndarray of shape (n_pairs, 4)
            For the priors on the flip rates, the skill, the guess and the expert.
        """
        skill, guess, expert = self._skill, self._guess, self._expert
        on_simple = weights * self._full.pull
        total = on_simple.sum(axis=1, keepdims=True)
        return np.hstack(
            [
                _dot(on_simple, self.simple - self.full),
                (_dot(on_simple, expert.rate) - total * guess.rate) * skill.slope,
                total * (1 - skill.rate) * guess.slope,
                _dot(on_simple, expert.slope) * skill.rate,
            ]
        )


class _Shrunk(NamedTuple):
    """A rate that lies between its counts and its prior."""

    rate: Floats  # the posterior mean
    pull: Floats  # the weight of the prior in it
    prior: Floats | float

    @property
    def slope(self) -> Floats:
        """The rate's derivative in the logarithm of the strength."""
        return self.pull * (self.prior - self.rate)


def _shrink(hits: Floats, trials: Floats, prior: Floats | float, strength: float) -> _Shrunk:
    """Return the rate of hits after adding `strength` trials that hit at the rate `prior`."""
    pull = strength / (trials + strength)
    # Taking a row out of a sum can leave less than 0.
    return _Shrunk((np.maximum(hits, 0) * (1 / strength) + prior) * pull, pull, prior)


def _dot(first: Floats, second: Floats) -> Floats:
    """Return the inner products of matching rows, as a column."""
    return np.asarray(np.einsum("vk,vk->v", first, second))[:, None]
