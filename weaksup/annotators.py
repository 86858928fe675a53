"""A contamination model for each annotator of a crowd, fitted to their votes.

A *sample* is an (annotator, label) pair that was used. Given a row's class, its votes are
independent, and follow each annotator's flip rates. Those are shrunk towards a *simple model*, in
which the annotator answers as an expert with probability `skill`, and otherwise guesses:

    P(label | class) = skill * expert[class, label] + (1 - skill) * guess[label]

The crowd shares `expert`. An annotator's `skill` and `guess` are shrunk towards the crowd's.

Inside this module the class is the first axis, which makes sums over a few classes fast.
"""

from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices, Mask

__all__ = ["AnnotatorFit", "fit_annotators"]

#: The skill assumed at the start. Being above 0 is what ties each class to its label.
FIRST_SKILL = 2 / 3
#: The share of random answers in the prior of `expert`, so that it can learn any confusion.
SLIP = 0.01
#: Each strength, in votes, has a log-normal prior. It is wide (a factor of 17 is two standard
#: deviations), and only decides in crowds too small to choose.
STRENGTH, LOG_STRENGTH_VARIANCE = 10.0, 2.0
#: The fit ends when a round moves this much of an average row's posterior, or after MAX_ROUNDS.
#: Later rounds creep along directions that the votes barely determine.
TOLERANCE, MAX_ROUNDS = 2e-4, 50
#: Real votes share an item's difficulty, which free flip rates mistake for the annotators' habits.
#: The simple model cannot, so it has a say in the posterior: its probability after this many
#: typical votes, and at most a half. It thus yields only to habits that a short trial would show.
TRIAL = 30
#: A gain in log-likelihood below MIN_GAIN is chance: each pair of votes counts twice, so this is
#: two standard errors. Below MIN_VOTES even a good crowd may gain no more, and is not doubted.
MIN_GAIN, MIN_VOTES = 4.0, 100
#: The gold rows of a class that can overrule the meaning of its label. Fewer may be hard cases.
MIN_GOLD = 5


class _Votes(NamedTuple):
    """The stored entries of `members`, with one value for each in every field."""

    row: Indices
    sample: Indices
    annotator: Indices
    label: Indices
    cell: Indices  # numbers the distinct (row, label) pairs
    size: Floats  # the entry itself
    mass: Floats  # size in all copies of the row
    own: Floats  # size in one copy, which is what a row must not see of itself


class _Counts(NamedTuple):
    """The expected numbers of votes on which the rate of an (annotator, label) pair rests."""

    said: Floats  # [class, sample]
    seen: Floats  # [class, annotator]
    guessed: Floats  # [sample]
    guesses: Floats  # [annotator]
    cast: Floats  # [annotator]
    expert_said: Floats  # [class, label]
    expert_seen: Floats  # [class, 1]

    def at(self, sample: Indices, annotator: Indices, label: Indices) -> "_Counts":
        """Spread the tables over a list of pairs. The sample -1 has no votes."""
        index = (sample, annotator, sample, annotator, annotator, label, np.zeros_like(label))
        return _Counts(*(table.take(i, axis=-1) for table, i in zip(self, index, strict=True)))


class _Rates(NamedTuple):
    """P(label | class) for a list of pairs, each of shape (n_classes, n_pairs)."""

    full: Floats
    simple: Floats
    as_expert: Floats  # the first term of `simple`
    slopes: tuple[Floats, ...]  # of `full`, in the logarithm of each strength


@attrs.frozen(eq=False)
class _Crowd:
    """The counts, and the priors that they are shrunk towards."""

    counts: _Counts
    skill: float
    guess: Floats
    strengths: Floats  # of the priors on the flip rates, skill, guess and expert, in votes

    def rates(self, counts: _Counts, label: Indices, *, slopes: bool = False) -> _Rates:
        """Return the rates of the pairs that `counts` has been spread over."""
        n_classes = len(self.guess)
        ideal = ((1 - SLIP) * np.eye(n_classes) + SLIP / n_classes).take(label, axis=1)
        for_rates, for_skill, for_guess, for_expert = self.strengths
        usual = self.guess[label]
        skill, skill_pull = _shrink(
            counts.cast - counts.guesses, counts.cast, self.skill, for_skill
        )
        guess, guess_pull = _shrink(counts.guessed, counts.guesses, usual, for_guess)
        expert, expert_pull = _shrink(
            counts.expert_said, counts.expert_seen, ideal, for_expert * n_classes
        )
        as_expert = skill * expert
        simple = as_expert + (1 - skill) * guess
        full, pull = _shrink(counts.said, counts.seen, simple, for_rates)
        if not slopes:
            return _Rates(full, simple, as_expert, ())
        by_strength = (
            pull * (simple - full),
            pull * (expert - guess) * (skill_pull * (self.skill - skill)),
            pull * ((1 - skill) * guess_pull * (usual - guess)),
            pull * skill * expert_pull * (ideal - expert),
        )
        return _Rates(full, simple, as_expert, by_strength)


@attrs.frozen(eq=False, repr=False)
class AnnotatorFit:
    """What the votes say about the rows and the annotators.

    Attributes
    ----------
    posterior : ndarray of shape (n_rows, n_classes)
    flip_rates : ndarray of shape (n_classes, n_samples)
        P(the sample's label | class, the sample's annotator). Labels that an annotator never used
        keep a little probability, so an annotator's columns may sum to less than 1.
    class_shares : ndarray of shape (n_classes,)
    accuracy : ndarray of shape (n_annotators,)
        The expected share of each annotator's votes that are right. NaN without votes.
    checked : ndarray of bool, of shape (n_annotators,)
        Whether any of the annotator's votes meets another vote, a gold label or `proba`.
    doubt : str or None
        Why the votes cannot identify the flip rates, if they cannot.
    """

    posterior: Floats
    flip_rates: Floats
    class_shares: Floats
    accuracy: Floats
    checked: Mask
    doubt: str | None
    _crowd: _Crowd
    _annotator: Indices
    _label: Indices

    def matrix(self, annotator: int) -> Floats:
        """Return one annotator's P(label | class), of shape (n_classes, n_classes)."""
        label = np.arange(len(self.class_shares))
        used = np.flatnonzero(self._annotator == annotator)
        sample = np.full_like(label, -1)
        sample[self._label[used]] = used
        # The last column of every table is empty, and stands for an annotator without votes.
        column = np.full_like(label, annotator if len(used) else -1)
        return self._crowd.rates(self._crowd.counts.at(sample, column, label), label).full


def fit_annotators(
    members: sparse.csr_array,
    annotator: Indices,
    label: Indices,
    n_classes: int,
    *,
    weight: Floats | None = None,
    proba: Floats | None = None,
    gold: Indices | None = None,
) -> AnnotatorFit:
    """Estimate each row's class and each annotator's flip rates.

    Each row is judged by rates counted on the *other* rows, so that no vote vouches for itself.
    The strengths of shrinkage are those that best predict each vote from the rest. The
    posterior is a weighted geometric mean of those under the flip rates and the simple model.
    Time and memory are proportional to the number of votes times `n_classes`.

    Parameters
    ----------
    members : csr_array of shape (n_rows, n_samples)
        How much each row is in each sample: 1 for a vote.
    annotator, label : ndarray of int, of shape (n_samples,)
        The pair that each sample stands for. The pairs are distinct.
    n_classes : int
    weight : ndarray of shape (n_rows,), optional
        Acts like repeating the rows.
    proba : ndarray of shape (n_rows, n_classes), optional
        Each row's prior, P(class | features). By default, the estimated class shares.
    gold : ndarray of int, of shape (n_rows,), optional
        The true class, or -1 where it is unknown.

    Examples
    --------
    Three annotators vote on two rows, and the last one dissents on the first row.

    >>> members = sparse.csr_array([[1, 0, 1, 0, 0, 1], [0, 1, 0, 1, 0, 1]])
    >>> annotator, label = np.repeat([0, 1, 2], 2), np.tile([0, 1], 3)
    >>> fit_annotators(members, annotator, label, 2).posterior.argmax(axis=1).tolist()
    [0, 1]
    """
    n_rows = members.shape[0]
    weight = np.ones(n_rows) if weight is None else np.asarray(weight, dtype=float)
    gold = np.full(n_rows, -1) if gold is None else np.asarray(gold)
    annotator, label = np.asarray(annotator, dtype=np.intp), np.asarray(label, dtype=np.intp)
    votes = _list_votes(members, annotator, label, n_classes, weight)
    log_proba = None if proba is None else np.log(np.maximum(proba.T, np.finfo(float).tiny))
    tally = np.zeros((n_classes, n_rows))
    np.add.at(tally, (votes.label, votes.row), votes.size)
    misnamed = _misnamed(tally, gold, weight)
    problem = _Problem(votes, annotator, label, n_classes, weight, log_proba, gold, misnamed)
    anchored = (gold >= 0) | (proba is not None)
    compared = anchored | (tally.sum(axis=0).round(9) > 1)
    checked = _total(votes.mass * compared[votes.row], votes.annotator, problem.n_annotators) > 0
    posterior = problem.combine(np.log(tally + SLIP / n_classes))

    if misnamed.any():
        # A crowd that is mostly wrong agrees with its majority, so start from the gold rows alone.
        on_gold = weight * (gold >= 0)
        listed = _list_votes(members, annotator, label, n_classes, on_gold)
        posterior = attrs.evolve(problem, votes=listed).solve(posterior)[0]
    if checked.any():
        posterior, crowd, gain = problem.solve(posterior)
    else:  # rounds could only drift, and would end by overruling the rarer labels
        crowd, gain = problem.count(posterior, *problem.first_split(posterior))[0], 0.0

    cast = crowd.counts.cast[:-1]
    right = _total(votes.mass * posterior[votes.label, votes.row], votes.annotator, len(cast))
    samples = crowd.counts.at(np.arange(len(label)), annotator, label)
    return AnnotatorFit(
        posterior=np.ascontiguousarray(posterior.T),
        flip_rates=crowd.rates(samples, label).full,
        class_shares=problem.shares(posterior),
        accuracy=right / np.where(cast > 0, cast, np.nan),
        checked=checked,
        doubt=_doubt(checked, bool(votes.mass @ anchored[votes.row]), cast.sum(), gain),
        crowd=crowd,
        annotator=annotator,
        label=label,
    )


@attrs.frozen(eq=False)
class _Problem:
    """The data, and the steps of the fit."""

    votes: _Votes
    annotator: Indices
    label: Indices
    n_classes: int
    weight: Floats
    log_proba: Floats | None
    gold: Indices
    misnamed: Mask

    @property
    def n_annotators(self) -> int:
        return int(self.annotator.max(initial=-1)) + 1

    def solve(self, posterior: Floats) -> tuple[Floats, _Crowd, float]:
        """Return the posterior and the crowd reached from a start, and the gain.

        The gain is the log-likelihood that the votes owe to the other evidence on their rows.
        """
        votes, (as_expert, strengths) = self.votes, self.first_split(posterior)
        for round_ in range(MAX_ROUNDS):
            crowd, others = self.count(posterior, as_expert, strengths)
            # Strengths react to the posterior a round late, so stepping every time overshoots.
            rates = crowd.rates(others, votes.label, slopes=round_ % 2 == 0)
            shares = self.shares(posterior)
            prior = np.log(shares)[:, None] if self.log_proba is None else 0
            log_full, log_simple = (
                prior + _total(votes.size * np.log(each), votes.row, len(self.weight))
                for each in (rates.full, rates.simple)
            )
            if rates.slopes:
                ratio, simple_ratio = (
                    self.combine(log).take(votes.row, axis=1) / each
                    for log, each in ((log_full, rates.full), (log_simple, rates.simple))
                )
                strengths = _step(strengths, rates, ratio, votes.mass)
                # By Bayes' rule, 1 / Σ (posterior / rate) is a vote's probability given the rest.
                predicted, simply = -np.log(ratio.sum(axis=0)), -np.log(simple_ratio.sum(axis=0))
                lead = (predicted - simply) @ votes.mass / votes.mass.sum()
                say = expit(-TRIAL * max(lead, 0))
                gain = (predicted - np.log(shares @ rates.full)) @ votes.mass
            previous, posterior = posterior, self.combine((1 - say) * log_full + say * log_simple)
            as_expert = posterior.take(votes.row, axis=1) * rates.as_expert / rates.simple
            moved = np.abs(posterior - previous).sum(axis=0) @ self.weight / 2
            if moved <= TOLERANCE * self.weight.sum():
                break
        return posterior, self.count(posterior, as_expert, strengths)[0], float(gain)

    def first_split(self, posterior: Floats) -> tuple[Floats, Floats]:
        """Return a start for each vote's P(class, cast as an expert), and for the strengths."""
        agrees = np.arange(self.n_classes)[:, None] == self.votes.label
        return FIRST_SKILL * agrees * posterior[:, self.votes.row], np.full(4, STRENGTH)

    def count(
        self, posterior: Floats, as_expert: Floats, strengths: Floats
    ) -> tuple[_Crowd, _Counts]:
        """Return the crowd, and for each vote the counts without its row."""
        votes, n_samples, n_annotators = self.votes, len(self.label), self.n_annotators
        classes, guessing = posterior.take(votes.row, axis=1), 1 - as_expert.sum(axis=0)
        said = _total(votes.mass * classes, votes.sample, n_samples + 1)
        guessed = _total(votes.mass * guessing, votes.sample, n_samples + 1)
        expert_said = _total(votes.mass * as_expert, votes.label, self.n_classes)
        skill = (expert_said.sum() + 3 * FIRST_SKILL) / (votes.mass.sum() + 3)
        # An expert names the true class at least half of the time. Without this, a rare class
        # drifts away from its label, to stand for whichever rows the crowd finds hard.
        lacking = expert_said.sum(axis=1) - 2 * expert_said.diagonal()
        expert_said += np.diag(np.maximum(lacking, 0) * ~self.misnamed)
        counts = _Counts(
            said=said,
            seen=_total(said[:, :-1], self.annotator, n_annotators + 1),
            guessed=guessed,
            guesses=_total(guessed[:-1], self.annotator, n_annotators + 1),
            cast=_total(votes.mass, votes.annotator, n_annotators + 1),
            expert_said=expert_said,
            expert_seen=expert_said.sum(axis=1, keepdims=True),
        )
        own_class, own_guess, own_expert = (votes.own * x for x in (classes, guessing, as_expert))
        # Every vote of a row has gone into the expert's matrix, and all of them must come out.
        in_cell, in_row = (
            _total(own_expert, group).take(group, axis=1) for group in (votes.cell, votes.row)
        )
        own = (own_class, own_class, own_guess, own_guess, votes.own, in_cell, in_row)
        others = counts.at(votes.sample, votes.annotator, votes.label)
        for count, part in zip(others, own, strict=True):
            count -= part
        guess = normalize(_total(guessed[:-1], self.label, self.n_classes) + 1)
        return _Crowd(counts, skill, guess, strengths), others

    def combine(self, log_odds: Floats) -> Floats:
        """Return the posterior, given also `proba` and the gold labels."""
        if self.log_proba is not None:
            log_odds = log_odds + self.log_proba
        posterior: Floats = softmax(log_odds, axis=0)
        known = np.flatnonzero(self.gold >= 0)
        posterior[:, known] = np.arange(self.n_classes)[:, None] == self.gold[known]
        return posterior

    def shares(self, posterior: Floats) -> Floats:
        """Return the class shares. A row without evidence would only echo them."""
        informed = (self.gold >= 0) | (self.log_proba is not None)
        informed[self.votes.row] = True
        return normalize(posterior @ (self.weight * informed) + 1)


def _list_votes(
    members: sparse.csr_array, annotator: Indices, label: Indices, n_classes: int, weight: Floats
) -> _Votes:
    entries = sparse.coo_array(members)
    row, sample = (index[entries.data > 0].astype(np.intp) for index in entries.coords)
    size = entries.data[entries.data > 0].astype(float)
    cell = np.unique(row * n_classes + label[sample], return_inverse=True)[1]
    mass, own = size * weight[row], size * np.minimum(weight[row], 1)
    return _Votes(row, sample, annotator[sample], label[sample], cell, size, mass, own)


def _total(values: Floats, group: Indices, n_groups: int = 0) -> Floats:
    """Sum the last axis within groups."""
    if values.ndim == 1:
        return np.bincount(group, values, n_groups).astype(float, copy=False)
    return np.array([_total(each, group, n_groups) for each in values])


def _shrink(
    hits: Floats, trials: Floats, prior: Floats | float, strength: float
) -> tuple[Floats, Floats]:
    """Return a rate's posterior mean, and the weight of the prior in it."""
    inverse = 1 / (trials + strength)
    # Taking a row out of a sum can leave a rounding error below 0.
    return (np.maximum(hits, 0) + strength * prior) * inverse, strength * inverse


def _step(strengths: Floats, rates: _Rates, ratio: Floats, mass: Floats) -> Floats:
    """Take a scoring step in the log strengths, up the likelihood of each vote given the rest."""
    scores = np.array([np.einsum("kv,kv->v", ratio, slope) for slope in rates.slopes])
    gradient = scores @ mass - np.log(strengths / STRENGTH) / LOG_STRENGTH_VARIANCE
    # Two votes predict each other, which doubles the curvature that independent ones would give.
    curvature = 2 * scores**2 @ mass + 1 / LOG_STRENGTH_VARIANCE
    return np.asarray(strengths * np.exp(np.clip(gradient / curvature, -1, 1)))


def _misnamed(tally: Floats, gold: Indices, weight: Floats) -> Mask:
    """Mark the classes whose gold rows get some other label more often than their own."""
    known = np.flatnonzero((gold >= 0) & tally.any(axis=0))
    said = _total(tally[:, known] * weight[known], gold[known], len(tally))
    enough = _total(weight[known], gold[known], len(tally)) >= MIN_GOLD
    return np.asarray(enough & (said.diagonal() < said.max(axis=0)))


def _doubt(checked: Mask, anchored: bool, n_votes: float, gain: float) -> str | None:
    """Say why the flip rates are not identified. `anchored` votes meet gold or `proba`."""
    if not checked.any():
        return (
            "No vote can be compared with another vote or a gold label, so the votes are taken at "
            "face value. Have several annotators label some of the same items."
        )
    if checked.sum() < 3 and not anchored:
        return (
            "Only two annotators overlap, so the votes cannot tell who is wrong where they differ. "
            "Add a third annotator, or gold labels."
        )
    if n_votes >= MIN_VOTES and gain < MIN_GAIN:
        return (
            "The other evidence on an item predicts its votes no better than chance, so the "
            "annotators' skill is unknown. Check that the columns are aligned, and have more items "
            "labelled several times, or add gold labels."
        )
    return None
