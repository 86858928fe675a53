"""The counts of a crowd's votes on which its rates rest, with and without each vote's own row."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from weaksup.label_models._annotator_rates import Counts, Prior, Strengths
from weaksup.label_models._listed_classes import Cells, Listing, gather
from weaksup.typing import Floats, Indices, Mask

#: The skill assumed at the start. Being above 0 is what ties each class to its label.
FIRST_SKILL = 2 / 3


class CastVotes(NamedTuple):
    """The stored entries of `membership`, in the order of their rows. Each has shape (n_votes,)."""

    row: Indices
    sample: Indices
    annotator: Indices
    label: Indices
    #: How much of a vote it is, and that times its row's weight.
    size: Floats
    mass: Floats


class OwnPart(NamedTuple):
    """What the rows of some votes added to each vote's counts. Each has a row for each vote."""

    size: Floats
    as_class: Floats
    as_guess: Floats
    #: As an expert: by the row's votes for the same label, and by all its votes.
    with_label: Floats
    with_any: Floats


class Counter:
    """Counts the votes. Its `Counts` are flat, in the order of its cells.

    Parameters
    ----------
    votes : CastVotes
    listing : Listing
    n_rows : int
    annotator, label : ndarray of int, of shape (n_samples,)
    discount : ndarray of shape (n_classes,)
        The share of each class's one-way errors that is left out of the expert's counts.
    misnamed : ndarray of bool, of shape (n_classes,)
        The classes that the expert need not name rightly.
    """

    def __init__(
        self,
        votes: CastVotes,
        listing: Listing,
        n_rows: int,
        annotator: Indices,
        label: Indices,
        *,
        discount: Floats,
        misnamed: Mask,
    ) -> None:
        self.votes, self.n_classes = votes, listing.n_classes
        # An empty last sample and annotator give the index -1 no votes.
        self.n_samples, self.n_annotators = len(label) + 1, annotator.max(initial=-1) + 2
        listed, mass, each = listing.part(votes.row), votes.mass, np.arange(len(votes.row))
        self.said = Cells(listed, votes.sample, self.n_samples, mass, votes.row, n_rows)
        self.seen = Cells(listed, votes.annotator, self.n_annotators, mass, votes.row, n_rows)
        self.expert = Cells(listed, votes.label, self.n_classes, mass, each, len(each))
        self.expert_seen = Cells(listed, 0 * each, 1, mass, each, len(each))
        self.cast = _column(votes.annotator, mass, self.n_annotators)
        self._annotator, self._label = np.append(annotator, 0), np.append(label, 0)
        self._is_wrong = self._label[self.said.group] != self.said.of_class
        self._mirrored = self.expert.mirrored()
        self._diagonal = np.flatnonzero(self.expert.group == self.expert.of_class)
        self._discount = np.append(discount, 0)[self.expert.of_class]
        self._misnamed = misnamed

    def count(
        self, posterior: Floats, as_expert: Floats, shares: Floats, strengths: Strengths
    ) -> tuple[Counts, Prior]:
        """Return the counts on all rows, and the crowd's part of them as the prior.

        A row's class is uncertain, so each vote counts towards every class, by its posterior.

        Parameters
        ----------
        posterior : ndarray of shape (n_rows, width)
        as_expert : ndarray of shape (n_votes, width)
            Each vote's P(class, cast as an expert). What a row lacks of 1 is the chance of a guess.
        shares : ndarray of shape (n_classes,)
        strengths : Strengths

        Returns
        -------
        counts : Counts
        prior : Prior
        """
        votes, posterior = self.votes, np.ascontiguousarray(posterior)
        guessing = votes.mass * (1 - as_expert.sum(axis=1))
        guessed = _column(votes.sample, guessing, self.n_samples)
        expert_said = self.expert.count(as_expert)
        skill = (expert_said.sum() + 3 * FIRST_SKILL) / (votes.mass.sum() + 3)
        self._restrain(expert_said)
        counts = Counts(
            said=self.said.share_out(self.said.count(posterior), shares, self._is_wrong),
            seen=self.seen.share_out(self.seen.count(posterior), shares),
            guessed=guessed,
            guesses=_column(self._annotator, guessed[:, 0], self.n_annotators),
            cast=self.cast,
            expert_said=expert_said,
            expert_seen=self._by_class(expert_said)[self.expert_seen.of_class],
        )
        guess = _column(self._label, guessed[:, 0], self.n_classes) + 1
        return counts, Prior(skill, guess / guess.sum(), strengths)

    def without_own_row(self, counts: Counts, span: slice, own: OwnPart) -> Counts:
        """Return for each of some consecutive votes the counts on all other rows.

        A rate that counted the vote which it judges would agree with that vote, above all for an
        annotator with few votes. So what a row added to each count is taken out again.
        """
        sample, annotator = self.votes.sample[span], self.votes.annotator[span]
        return Counts(
            said=self.said.without(counts.said, span, own.as_class),
            seen=self.seen.without(counts.seen, span, own.as_class),
            guessed=gather(counts.guessed, sample) - own.as_guess,
            guesses=gather(counts.guesses, annotator) - own.as_guess,
            cast=gather(counts.cast, annotator) - own.size,
            expert_said=self.expert.without(counts.expert_said, span, own.with_label),
            expert_seen=self.expert_seen.without(counts.expert_seen, span, own.with_any),
        )

    def tables(self, counts: Counts) -> Counts:
        """Return the counts as tables, in which any pair can be looked up."""
        return counts._replace(
            said=self.said.table(counts.said),
            seen=self.seen.table(counts.seen),
            expert_said=self.expert.table(counts.expert_said),
            expert_seen=self.expert_seen.table(counts.expert_seen),
        )

    def _restrain(self, expert_said: Floats) -> None:
        """Discount the expert's one-way errors, and keep each class to its label, in place."""
        back = np.append(expert_said, 0)[self._mirrored]
        expert_said -= self._discount * np.maximum(expert_said - back, 0)
        # An expert names the true class at least half of the time. Without this, a rare class
        # drifts away from its label, to stand for whichever rows the crowd finds hard.
        named = self.expert.of_class[self._diagonal]
        lacking = self._by_class(expert_said)[named] - 2 * expert_said[self._diagonal]
        expert_said[self._diagonal] += np.maximum(lacking, 0) * ~self._misnamed[named]

    def _by_class(self, expert_said: Floats) -> Floats:
        return np.bincount(self.expert.of_class, expert_said, self.n_classes + 1).astype(float)


def summing(group: Indices, n_groups: int, weight: Floats) -> sparse.csc_array:
    """Return the matrix, of shape (n_groups, len(group)), that sums rows within their groups."""
    return sparse.csc_array((weight, group, np.arange(len(group) + 1)), (n_groups, len(group)))


def _column(group: Indices, values: Floats, n_groups: int) -> Floats:
    """Return each group's sum, of shape (n_groups, 1)."""
    return np.bincount(group, values, n_groups).astype(float)[:, None]
