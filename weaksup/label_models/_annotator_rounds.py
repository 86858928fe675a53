"""The rounds of a crowd's fit, which judge the rows and count the votes in turns.

Tables have a column for each class that a row lists (see `_listed_classes`), and `width` of them.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from weaksup.label_models._annotator_counts import FIRST_SKILL, CastVotes, Counter, OwnPart, summing
from weaksup.label_models._annotator_rates import Counts, Prior, Rates, Strengths
from weaksup.label_models._listed_classes import Listing, arrange, gather
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices, Mask

#: The fit ends when a round moves this much of an average row's posterior, or after MAX_ROUNDS.
#: Later rounds creep along directions that the votes barely determine.
TOLERANCE, MAX_ROUNDS = 2e-4, 50
#: Gold or `proba` can hold the posterior still while the rates are far from fitted, so the last
#: round must also move less than this share of the votes in or out of the expert's counts.
EXPERT_TOLERANCE = 1e-3
#: Real votes share an item's difficulty, which free flip rates mistake for the annotators' habits.
#: The simple model cannot, so it has a say in the posterior: its probability after this many
#: typical votes, and at most a half. It thus yields only to habits that a short trial would show.
TRIAL = 30
#: Classes that look alike are mistaken both ways. Errors that run one way are also the mark of a
#: class that has swallowed some of another's rows, and counting them feeds its growth, so this
#: share of them is left out. More helps real crowds further, but hides true one-way confusions.
ONE_WAY_DISCOUNT = 0.2
#: Votes and rows, times columns, in a block. Its temporary arrays of 1 MB stay in the cache.
BLOCK = 2**17


class Rows(NamedTuple):
    """What is known of each row. `log_proba` has shape (n_rows, width)."""

    membership: sparse.csr_array
    listing: Listing
    weight: Floats
    log_proba: Floats | None
    gold: Indices

    def part(self, rows: slice) -> "Rows":
        """Return some consecutive rows."""
        log_proba = None if self.log_proba is None else self.log_proba[rows]
        listing = self.listing.part(rows)
        return Rows(self.membership[rows], listing, self.weight[rows], log_proba, self.gold[rows])

    @property
    def has_side_information(self) -> Mask:
        """Mark the rows that have a gold label or `proba` besides their votes."""
        return (self.gold >= 0) | (self.log_proba is not None)

    @property
    def informed_weight(self) -> Floats:
        """The weights for the class shares. A row of which nothing is known would echo them."""
        return self.weight * (self.has_side_information | (np.diff(self.membership.indptr) > 0))

    def combine(self, log_odds: Floats) -> Floats:
        """Return the posterior, (n_rows, width), given also `proba` and the gold labels."""
        if self.log_proba is not None:
            log_odds = log_odds + self.log_proba
        posterior: Floats = softmax(log_odds, axis=1)
        known = np.flatnonzero(self.gold >= 0)
        posterior[known] = self.listing.part(known).is_class(self.gold[known])
        return posterior

    def shares(self, posterior: Floats) -> Floats:
        """Return the class shares."""
        return normalize(self.listing.add_up(self.informed_weight, posterior) + 1)


class Solution(NamedTuple):
    """Where the rounds end.

    Attributes
    ----------
    posterior : ndarray of shape (n_rows, width)
    counts : Counts
    prior : Prior
    gain : float
        The log-likelihood that the votes owe to what else is known of their rows.
    say : float
        The simple model's share of the log odds.
    """

    posterior: Floats
    counts: Counts
    prior: Prior
    gain: float
    say: float


def solve(
    rows: Rows, annotator: Indices, label: Indices, misnamed: Mask, start: Floats, n_rounds: int
) -> Solution:
    """Judge the rows and count the votes in turns, until neither changes.

    A round judges each block's rows by the counts on all other rows, and then counts afresh.
    Every second round also tunes the strengths of the priors, and the simple model's say.

    Parameters
    ----------
    rows : Rows
    annotator, label : ndarray of int, of shape (n_samples,)
    misnamed : ndarray of bool, of shape (n_classes,)
        The classes whose gold rows show that they mostly get another label.
    start : ndarray of shape (n_rows, width)
        The first posterior.
    n_rounds : int
        The most that are run.
    """
    votes, weight = _cast_votes(rows, annotator, label), rows.weight
    side_share = votes.mass[rows.has_side_information[votes.row]].sum() / (votes.mass.sum() or 1)
    # Rows with side information cannot be swallowed, and a misnamed class does err one way.
    discount = ONE_WAY_DISCOUNT * (1 - side_share) * ~misnamed
    counter = Counter(
        votes, rows.listing, len(weight), annotator, label, discount=discount, misnamed=misnamed
    )
    blocks = _make_blocks(rows, votes, start.shape[1])
    # Each vote's P(class, cast as an expert).
    as_expert = gather(FIRST_SKILL * start, votes.row)
    as_expert *= rows.listing.part(votes.row).is_class(votes.label)
    posterior, shares, strengths, say, gain = start, rows.shares(start), Strengths(), 0.5, 0.0
    counts, prior = counter.count(posterior, as_expert, shares, strengths)
    for round_ in range(n_rounds):
        previous, posterior, trials = posterior, np.empty_like(posterior), []
        for block in blocks:
            own = block.own_part(previous[block.span], as_expert[block.votes])
            others = counter.without_own_row(counts, block.votes, own)
            rates, listed = Rates(others, block.label, block.is_named, prior), block.take(shares)
            full, simple = (block.log_odds(each, listed) for each in (rates.full, rates.simple))
            posterior[block.span] = judged = block.rows.combine(full + say * (simple - full))
            as_expert[block.votes] = gather(judged, block.row) * rates.as_expert / rates.simple
            # Strengths react to the posterior a round late, so stepping every time overshoots.
            if round_ % 2 == 0:
                trials.append(block.trial(rates, full, simple, listed))
        if trials:
            scores, lead, gains = map(np.concatenate, zip(*trials, strict=True))
            strengths, gain = strengths.step(scores, votes.mass), votes.mass @ gains
            say = expit(-TRIAL * max(np.average(lead, weights=votes.mass), 0))
        before, shares = counts, rows.shares(posterior)
        counts, prior = counter.count(posterior, as_expert, shares, strengths)
        moved = (weight @ np.abs(posterior - previous)).sum() / 2 / weight.sum()
        recounted = np.abs(counts.expert_said - before.expert_said).sum() / votes.mass.sum()
        if moved <= TOLERANCE and recounted <= EXPERT_TOLERANCE:
            break
    return Solution(posterior, counter.tables(counts), prior, float(gain), float(say))


class _Block:
    """Some consecutive rows and their votes."""

    def __init__(self, rows: Rows, span: slice, votes: CastVotes) -> None:
        self.span, self.rows, n_rows = span, rows.part(span), span.stop - span.start
        self.votes = slice(*rows.membership.indptr[[span.start, span.stop]])
        self.row, self.label = votes.row[self.votes] - span.start, votes.label[self.votes]
        self.is_named = arrange(self.rows.listing.part(self.row).is_class(self.label))
        # Numbers the distinct (row, label) pairs.
        cells, self.cell = np.unique(self.label * n_rows + self.row, return_inverse=True)
        # A vote's size in one copy of its row, which is what the row must not see of itself.
        size = votes.size[self.votes]
        self.own = (size * np.minimum(self.rows.weight, 1)[self.row])[:, None]
        self.by_row = summing(self.row, n_rows, size)
        self.own_by_row = summing(self.row, n_rows, self.own[:, 0])
        self.own_by_cell = summing(self.cell, len(cells), self.own[:, 0])

    def take(self, shares: Floats) -> Floats:
        """Return the listed classes' shares. Their logarithm is finite."""
        return self.rows.listing.take_shares(shares).clip(1e-300)

    def own_part(self, posterior: Floats, as_expert: Floats) -> OwnPart:
        """Return what each vote's row added to the counts, given what they were made from."""
        return OwnPart(
            size=self.own,
            as_class=self.own * gather(posterior, self.row),
            as_guess=self.own * (1 - as_expert.sum(axis=1, keepdims=True)),
            # Every vote of a row has gone into the expert's matrix, and all must come out.
            with_label=gather(self.own_by_cell @ as_expert, self.cell),
            with_any=gather(self.own_by_row @ as_expert, self.row),
        )

    def log_odds(self, rates: Floats, shares: Floats) -> Floats:
        """Return what `combine` takes. Where there is `proba`, it replaces the shares.

        A row's votes are independent given its class, so the logarithms of their `rates`, of shape
        (n_block_votes, width), add up to a table of shape (n_block_rows, width).
        """
        log_odds = arrange(self.by_row @ np.log(rates))
        return log_odds + np.log(shares) if self.rows.log_proba is None else log_odds

    def trial(
        self, rates: Rates, full: Floats, simple: Floats, shares: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Predict each vote from the rest of its row, to see how well the two models do.

        Parameters
        ----------
        rates : Rates
            Of the block's votes.
        full, simple : ndarray of shape (n_block_rows, width)
            The rows' log odds under the flip rates, and under the simple model.
        shares : ndarray of shape (width,) or (n_block_rows, width)

        Returns
        -------
        slopes : ndarray of shape (n_block_votes, 4)
            The derivatives of the vote's log-probability in the logarithms of the strengths.
        lead, gain : ndarray of shape (n_block_votes,)
            How far that log-probability is above the simple model's, and above chance.
        """
        # By Bayes' rule, 1 / Σ (posterior / rate) is a vote's probability given the rest.
        ratio = gather(self.rows.combine(full), self.row) / rates.full
        simple_ratio = gather(self.rows.combine(simple), self.row) / rates.simple
        predicted, simply = -np.log(ratio.sum(axis=1)), -np.log(simple_ratio.sum(axis=1))
        shares = shares if shares.ndim == 1 else gather(shares, self.row)
        by_chance = np.log((rates.full * shares).sum(axis=1))
        return rates.slopes(ratio), predicted - simply, predicted - by_chance


def _cast_votes(rows: Rows, annotator: Indices, label: Indices) -> CastVotes:
    row, sample = (index.astype(np.intp) for index in rows.membership.tocoo().coords)
    size = rows.membership.data
    return CastVotes(row, sample, annotator[sample], label[sample], size, size * rows.weight[row])


def _make_blocks(rows: Rows, votes: CastVotes, width: int) -> list[_Block]:
    n_rows = len(rows.weight)
    cost = rows.membership.indptr[:-1] + np.arange(n_rows)  # rows without votes count too
    starts = np.unique(cost * width // BLOCK, return_index=True)[1]
    return [_Block(rows, slice(*ends), votes) for ends in pairwise([*starts, n_rows])]
