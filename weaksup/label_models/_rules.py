"""Rules: how often each one fires in each class. That it stays silent is evidence too.

A *sample* is a (rule, label) pair that was used. Given a row's class, the rules fire independently,
except that those which overlap share their say (see `_shared_errors`).

The likelihood of real rules has its maximum far from the truth: rules for one class fire together
on long texts, or exclude each other, and a free fit bends the classes to explain that. So the fit
starts from a vote, and takes only a few steps of EM, under a prior that trusts the rules.
Rules that prove independent start from the maximum instead (see `_independent_votes`).
"""

from typing import Self

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from weaksup._utils.rows import one_each
from weaksup.label_models._shared_errors import discount
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices, Mask

#: A rule is expected to fire this often for its class's sake, and otherwise on any row.
SKILL = 0.85
#: That prior is worth PRIOR_ROWS + PRIOR_GROWTH * sqrt(n) of a sample's n rows. What the model gets
#: wrong does not average out over more rows, so a prior of a fixed size would soon have no say.
PRIOR_ROWS, PRIOR_GROWTH = 10.0, 6.0
#: A catch-all fires where the others are silent, which is counted already. But it also says what
#: its author takes those rows to be, so it keeps this much of its say.
CATCH_ALL_SAY = 0.75
# Rules find the plainer rows of their class, so it may have this many times the uncovered rows
# that the covered ones suggest.
_LEEWAY = 2.0
# With thousands of classes, temporary tables of them all would take most of the memory.
_CLASSES_AT_ONCE = 64


@attrs.frozen(eq=False, kw_only=True)
class RuleRates:
    """P(what a rule does | class).

    Attributes
    ----------
    rule, label : ndarray of int, of shape (n_samples,)
    fires : ndarray of shape (n_samples, n_classes)
    silent : ndarray of shape (n_rules, n_classes)
    sample_say, rule_say : ndarray of shape (n_samples,) and (n_rules,)
        How much a sample's votes count, and how much a rule's silence does.
    """

    rule: Indices
    label: Indices
    fires: Floats
    silent: Floats
    sample_say: Floats
    rule_say: Floats

    def log_likelihood(self, votes: sparse.csr_array, counted: sparse.csr_array) -> Floats:
        """Return log P(the row's votes and silences | class), of shape (n_rows, n_classes).

        `votes` has shape (n_rows, n_samples), and `counted` is the same after `discount`. Every
        row starts with the silence of all rules, and each vote takes its own rule's back.
        """
        total = np.empty((votes.shape[0], self.fires.shape[1]))
        for classes in gen_batches(total.shape[1], _CLASSES_AT_ONCE):
            silence = self.rule_say[:, None] * np.log(self.silent[:, classes])
            firing = self.sample_say[:, None] * np.log(self.fires[:, classes])
            total[:, classes] = counted @ firing - votes @ silence[self.rule] + silence.sum(axis=0)
        return total


@attrs.frozen(eq=False, kw_only=True)
class RuleVotes:
    """The votes of some rules, and the steps of the fit.

    Attributes
    ----------
    votes, counted : csr_array of shape (n_rows, n_samples)
        The votes as they were cast, and as they count.
    rule, label : ndarray of int, of shape (n_samples,)
    weight : ndarray of shape (n_rows,)
    echoes : ndarray of shape (n_samples,)
        The sum of each sample's overlaps.
    is_catch_all : ndarray of bool, of shape (n_samples,)
    are_independent : bool
        Whether they passed a test of it, or are judged by annotators. The prior then does not grow.
    """

    votes: sparse.csr_array
    counted: sparse.csr_array
    rule: Indices
    label: Indices
    weight: Floats
    echoes: Floats
    is_catch_all: Mask
    are_independent: bool

    @classmethod
    def gather(
        cls,
        votes: sparse.csr_array,
        rule: Indices,
        label: Indices,
        weight: Floats,
        overlap: sparse.csr_array,
        are_independent: bool,
    ) -> Self:
        return cls(
            votes=votes,
            counted=discount(votes, overlap),
            rule=rule,
            label=label,
            weight=weight,
            echoes=overlap.sum(axis=1),
            is_catch_all=_find_catch_all(votes, rule, weight),
            are_independent=are_independent,
        )

    def first_posterior(self, n_classes: int, proba: Floats | None = None) -> Floats:
        """Return a weighted vote, of shape (n_rows, n_classes), that assumes no class shares.

        Where a narrow rule and a broad one conflict, the broad one is the likelier to be wrong: it
        loses less of its precision by it. So a vote weighs its rule's surprise, -log(coverage).
        A row that no rule covers goes to the catch-all's class, or to those that no rule names.
        Failing both, it is taken to be like the covered rows.

        How large a class is that no rule names, the votes cannot say. Given P(class | features) as
        `proba`, the uncovered rows therefore make up what the covered ones lack of its classes.
        Nor does a class get many more of them than look like its covered rows, or without
        features, than its rules' overlap says that they missed.
        """
        coverage = self.weight @ self.votes / self.weight.sum()
        of_rule = np.bincount(self.rule, coverage)[self.rule]
        # A rule that never abstains still tells something, if it has several labels.
        surprise = -np.log((of_rule / np.bincount(self.rule)[self.rule]).clip(1e-9, 0.999))
        say = surprise * (coverage > 0) * ~self.is_catch_all
        tally = (self.counted @ one_each(self.label, say, n_classes)).power(2)
        is_covered = tally.sum(axis=1) > 0
        tally = sparse.csr_array(tally / tally.sum(axis=1).clip(1e-300)[:, None])
        rest: Floats = np.bincount(self.label, self.is_catch_all, n_classes).astype(float)
        if not self.is_catch_all.any():
            rest = 1.0 * (np.bincount(self.label, coverage, n_classes) == 0)
        covered = self.weight @ tally
        if not rest.any():
            rest = covered
        elif proba is not None and not self.is_catch_all.any():
            rest = (self.weight @ proba - covered).clip(0) + rest
        rest, uncovered = normalize(rest), self.weight * ~is_covered
        if proba is not None and uncovered.any() and not self.is_catch_all.any():
            voted = sparse.csc_array(tally * self.weight[:, None])
            rest = _within(rest, _LEEWAY * _look_alike(proba, voted, uncovered))
        elif uncovered.any() and not self.is_catch_all.any():
            rest = _within(rest, self._missed(n_classes) / uncovered.sum())
        posterior: Floats = (SKILL * tally).toarray()
        posterior[~is_covered] = SKILL * rest
        posterior += (1 - SKILL) * normalize(covered + uncovered.sum() * rest)
        return posterior

    def count(self, posterior: Floats) -> RuleRates:
        """Take the M step: count each rule's rows by class, and shrink that towards the prior."""
        class_sizes, by_rule = self.weight @ posterior + 1, self._by_rule()
        sizes = (self.weight @ self.votes)[:, None]
        prior_rows = PRIOR_ROWS + (0 if self.are_independent else PRIOR_GROWTH) * np.sqrt(sizes)
        cast, shares = by_rule @ sizes, normalize(class_sizes)
        # The counts become the rates, a few classes at a time.
        fires = (self.votes * self.weight[:, None]).T @ posterior
        silent = np.empty((len(cast), len(shares)))
        for classes in gen_batches(len(shares), _CLASSES_AT_ONCE):
            said, usual = fires[:, classes], usual_mixing(self.label, shares, classes)
            fired = (said + prior_rows * usual) * ((sizes + 1e-9) / (sizes + prior_rows))
            # One more row of each class, on which the rule is silent as often as on any.
            rest = (class_sizes[classes] - 1 - by_rule @ said).clip(0)
            rest = (rest + (1 - cast / self.weight.sum())).clip(1e-9)
            totals = by_rule @ fired + rest
            fires[:, classes], silent[:, classes] = fired / totals[self.rule], rest / totals
        say = np.where(self.is_catch_all, CATCH_ALL_SAY, 1.0)
        return RuleRates(
            rule=self.rule,
            label=self.label,
            fires=fires,
            silent=silent,
            sample_say=say,
            rule_say=by_rule @ (sizes[:, 0] * say / (1 + self.echoes)) / cast[:, 0].clip(1e-9),
        )

    def _missed(self, n_classes: int) -> Floats:
        """Return how many rows of each class its rules missed, by capture and recapture.

        If two rules find a and b rows, of which m are the same, the class has about ab / m. Their
        wrong votes make that generous. All pairs of a class's rules are pooled, and m is taken a
        standard error low. Near copies count once, and rules that hardly meet give no limit.
        """
        named = one_each(self.label, np.ones(len(self.label)), n_classes)
        sizes, tally = self.weight @ self.counted, self.counted @ named
        products = (sizes @ named) ** 2 - sizes**2 @ named
        met = (self.weight @ (tally.power(2) - self.counted.power(2) @ named)).clip(0)
        met = (met - np.sqrt(2 * met)).clip(0)  # each pair is in these sums twice
        total = np.divide(products, met, out=np.full(n_classes, np.inf), where=met > 0)
        return np.asarray((total - self.weight @ (tally > 0)).clip(0) + 1)

    def _by_rule(self) -> sparse.csc_array:
        return sparse.csc_array(one_each(self.rule, np.ones(len(self.rule)), self.rule.max() + 1).T)


def usual_mixing(label: Indices, class_shares: Floats, classes: slice = slice(None)) -> Floats:
    """Return P(class | a rule names `label`), as (len(label), n_classes), before any evidence."""
    is_named = label[:, None] == np.arange(len(class_shares))[classes]
    return np.asarray(SKILL * is_named + (1 - SKILL) * class_shares[classes])


def _look_alike(proba: Floats, voted: sparse.csc_array, uncovered: Floats) -> Floats:
    """Return the share of the uncovered rows that each class could have, going by their looks.

    A quarter of a class's rows score above its upper quartile, so it has at most four times the
    rows that do. The median would fail for rules that are wrong half of the time, as those for a
    rare class are. Only the order of `proba` is used, which is right long before its scale is.

    Parameters
    ----------
    proba : ndarray of shape (n_rows, n_classes)
    voted : csc_array of shape (n_rows, n_classes)
        The weight of each covered row in each class. A class without any has no limit.
    uncovered : ndarray of shape (n_rows,)
        The weight of each row that is not covered.
    """
    shares = np.full(proba.shape[1], np.inf)
    for k in np.flatnonzero(voted.sum(axis=0)):
        own = slice(*voted.indptr[k : k + 2])
        rows, weight = voted.indices[own], voted.data[own]
        high = np.quantile(proba[rows, k], 0.75, weights=weight, method="inverted_cdf")
        shares[k] = 4 * (uncovered @ (proba[:, k] >= high) + 1) / uncovered.sum()
    return shares


def _within(shares: Floats, limits: Floats) -> Floats:
    """Pass what shares have above their limits on to the others, unless those have no room."""
    if limits[shares > 0].sum() <= 1:
        return shares
    is_full = np.full(len(shares), False)
    while (shares > limits).any():
        is_full |= shares > limits
        left = 1 - limits[is_full].sum()
        shares = np.where(is_full, limits, left * normalize(shares * ~is_full))
    return shares


def _find_catch_all(votes: sparse.csr_array, rule: Indices, weight: Floats) -> Mask:
    """Mark the rules that name one class on every row, or on just those that no other covers."""
    sizes, total = weight @ votes, weight.sum()
    is_one_sided = np.bincount(rule)[rule] == 1
    is_constant = is_one_sided & np.isclose(sizes, total, rtol=1e-9)
    n_votes = votes @ (1.0 * ~is_constant)
    if is_constant.any() or weight @ (n_votes == 0) > 0:
        return np.asarray(is_constant)
    is_alone = is_one_sided & ((weight * (n_votes > 1)) @ votes == 0)
    # Of rules that never meet, any could be called the rest. The broadest is.
    return np.asarray(is_alone & (np.arange(len(rule)) == sizes.argmax()))
