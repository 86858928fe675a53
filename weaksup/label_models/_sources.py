"""What a table of votes shows of its sources: which are rules, and which share errors."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from weaksup.label_models._independent_votes import (
    MOST_SAMPLES,
    IndependentVotes,
    fit_if_independent,
)
from weaksup.label_models._rules import RuleVotes
from weaksup.label_models._shared_errors import (
    NEAR_COPY,
    discount,
    near_copies,
    overlap_of_annotators,
    overlap_of_rules,
)
from weaksup.mixing import normalize
from weaksup.model import check_table_size
from weaksup.typing import Floats, Indices, Mask

# A large table is surveyed on about this many random rows, and on this many pairs of votes.
_MOST_ROWS, _MOST_PAIRS = 40_000, 10_000_000
# Calling a spammer a rule does more harm than the reverse, so it takes this probability.
_SURELY_A_RULE = 0.99
# Annotators are taken to be independent until the votes deny it. Rules seldom are, so theirs must
# have passed a test with this many degrees of freedom.
_FREEDOM_FOR_RULES = 4
# Rules that have not passed it err on whole kinds of rows, which more rows do not mend. Their class
# shares are no surer than those of this many random rows.
_WORTH_OF_DEPENDENT_RULES = 40.0
# With a common seed such as 0, the draw could repeat the one that made or shuffled the user's rows.
_SEED = 0x5EED_0F_B0_7E5


@attrs.frozen(eq=False, kw_only=True)
class Sources:
    """Who votes. A sample is a (source, label) pair that was used.

    Attributes
    ----------
    source, label : ndarray of int, of shape (n_samples,)
    n_classes : int
    is_rule : ndarray of bool, of shape (n_samples,)
    overlap : csr_array of shape (n_samples, n_samples)
        How much of their errors two samples share.
    independent : IndependentVotes or None
        The maximum likelihood fit, if the sources prove independent but for their near copies.
    """

    source: Indices
    label: Indices
    n_classes: int
    is_rule: Mask
    overlap: sparse.csr_array
    independent: IndependentVotes | None = None

    @classmethod
    def survey(
        cls,
        votes: sparse.csr_array,
        source: Indices,
        label: Indices,
        n_classes: int,
        *,
        weight: Floats | None = None,
        all_rules: bool = False,
    ) -> Self:
        """Find which sources are rules, unless all are known to be, and which share errors.

        `votes`, of shape (n_rows, n_samples), holds how much each row is in each sample.
        """
        weight = np.ones(votes.shape[0]) if weight is None else weight
        sizes, is_rule = weight @ votes, np.full(len(label), True)
        # Rules that all have several labels and never abstain are no different from annotators.
        cast, n_labels = np.bincount(source, sizes)[source], np.bincount(source)[source]
        all_rules &= not (np.allclose(cast, weight.sum()) and n_labels.min() > 1)
        # Votes that all name one of several classes can only be those of rules.
        if not (all_rules or (n_classes > 1 and (label == label[0]).all())):
            is_rule = find_rules(sizes, source, label)
        check_table_size(int(is_rule.sum()), n_classes)
        rows = np.flatnonzero(weight)
        n_pairs = (np.diff(votes.indptr)[rows] ** 2.0).sum()
        share = min(_MOST_ROWS / len(rows), _MOST_PAIRS / max(n_pairs, 1))
        rows = rows[draw_rows(len(rows), share)]
        votes, weight = votes[rows], weight[rows]
        of_rules = overlap_of_rules(_only(votes, is_rule), label, weight)
        overlap = of_rules + overlap_of_annotators(_only(votes, ~is_rule), source, label, weight)
        sources = cls(
            source=source, label=label, n_classes=n_classes, is_rule=is_rule, overlap=overlap
        )
        if (independent := sources._fit_if_independent(votes, weight)) is None:
            return sources
        # The lesser overlaps have proved to be no more than the class explains.
        overlap = sparse.csr_array(overlap.multiply(overlap >= NEAR_COPY))
        return attrs.evolve(sources, overlap=overlap, independent=independent)

    @property
    def copies(self) -> list[Indices]:
        """The groups of sources that are near copies of each other."""
        return near_copies(self.overlap, self.source)

    @property
    def are_dependent_rules(self) -> bool:
        """Whether there are only rules to judge each other, and they are not shown independent."""
        return bool(self.is_rule.all()) and self.independent is None

    @property
    def most_rows(self) -> float:
        """The most random rows that the votes can be worth, for the class shares."""
        return _WORTH_OF_DEPENDENT_RULES if self.are_dependent_rules else np.inf

    def of_annotators(self, votes: sparse.csr_array) -> sparse.csr_array:
        """Return the annotators' columns of `votes`, as they count."""
        return discount(*self._part(votes, ~self.is_rule))

    def of_rules(self, votes: sparse.csr_array, weight: Floats) -> RuleVotes:
        """Return the rules' columns of `votes`."""
        votes, overlap = self._part(votes, self.is_rule)
        rule, label = self.source[self.is_rule], self.label[self.is_rule]
        return RuleVotes.gather(votes, rule, label, weight, overlap, not self.are_dependent_rules)

    def _part(
        self, votes: sparse.csr_array, kept: Mask
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        if kept.all():
            return votes, self.overlap
        return votes[:, kept], self.overlap[kept][:, kept]

    def _fit_if_independent(
        self, votes: sparse.csr_array, weight: Floats
    ) -> IndependentVotes | None:
        """Try the model of independent votes, with one of each group of copies and no catch-all."""
        is_used = weight @ votes > 0
        for group in self.copies:
            is_used &= ~np.isin(self.source, group[1:])
        if is_used.sum() > MOST_SAMPLES:
            return None
        if self.is_rule.all():
            rules, least = self.of_rules(votes, weight), _FREEDOM_FOR_RULES
            start, is_used = rules.first_posterior(self.n_classes), is_used & ~rules.is_catch_all
        else:
            start, least = normalize(votes @ np.eye(self.n_classes)[self.label]), 0
        return fit_if_independent(votes, self.source, is_used, weight, start, least)


def draw_rows(n_rows: int, share: float) -> Mask:
    """Mark a random share of the rows, the same each time."""
    return np.random.default_rng(_SEED).random(n_rows) < share


def find_rules(sizes: Floats, source: Indices, label: Indices) -> Mask:
    """Mark the samples of the sources that are rules, given the number of votes in each.

    A rule names one class. So may an annotator with few votes, by chance, and the share of rules
    among the sources is estimated by EM to weigh that chance. Where rules make up half of the
    sources or of the votes, the few sources with several labels are taken for rules as well.
    """
    cast, n_labels = np.bincount(source, sizes), np.bincount(source, sizes > 0)
    # A label that has nearly all the votes must still leave some surprise.
    share = (np.bincount(label, sizes) / sizes.sum()).clip(1e-9, 0.9)
    by_chance = np.bincount(source, (sizes - 1).clip(0) * np.log(share[label]))
    evidence, is_active = np.where(n_labels == 1, -by_chance, -np.inf), cast > 0
    belief = np.zeros(len(cast))
    for _ in range(20):
        belief = expit(logit((belief.sum() + 0.1) / (is_active.sum() + 1)) + evidence)
    is_rule = belief > _SURELY_A_RULE
    if n_labels.max() == 1 and len(set(label.tolist())) > 1 and cast[is_active].mean() >= 2:
        return np.full(len(source), True)  # a table too small to be sure has no annotator either
    if is_rule.any() and (belief.sum() >= is_active.sum() / 2 or belief @ cast >= cast.sum() / 2):
        return np.full(len(source), True)
    return np.asarray(is_rule[source])


def _only(votes: sparse.csr_array, kept: Mask) -> sparse.csr_array:
    """Empty the other samples."""
    votes = sparse.csr_array(
        (votes.data * kept[votes.indices], votes.indices, votes.indptr), votes.shape, copy=True
    )
    votes.eliminate_zeros()
    return votes
