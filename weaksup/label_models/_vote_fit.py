"""Each row's class from the votes of annotators, of rules, or of both.

An annotator who casts no vote was not asked, which says nothing. A rule that casts none has seen
the row, and one that names a single class has no other way to speak. So they have a model each:
`_annotator_fit` and `_rules`. The annotators are fitted first, and then help to judge the rules.
"""

from functools import reduce

import attrs
import numpy as np
from scipy import sparse

from weaksup.label_models._annotator_fit import AnnotatorFit, fit_annotators
from weaksup.label_models._annotator_rates import STRENGTH
from weaksup.label_models._rules import RuleRates, usual_mixing
from weaksup.label_models._sources import Sources, draw_rows
from weaksup.mixing import factors_for_shares, normalize
from weaksup.typing import Floats, Indices, Mask

#: Real rules err together, and on the rows that the features find hard too. Beside the features,
#: their log-likelihood is taken at this share of its face value, unless they prove independent.
TRUST = 0.7
# Annotators judge a rule well enough for EM to settle in this many steps.
_STEPS_BESIDE_ANNOTATORS = 3
# Without features, busy annotators are fitted on a random part of the rows. It leaves each this
# many votes for a class, which gives their rates to about 0.01.
_ENOUGH_VOTES = 1500
# Rules for a single class plainly leave the rest to the other. With several, that is a guess.
_UNNAMED = (
    "No rule names one of the classes, so the rows that no rule covers are taken to be mostly of "
    "that class. If they are not, state class_shares."
)
_TWO_VOICES = (
    "Counting near copies once, only two annotators overlap, so the votes cannot tell who is wrong "
    "where they differ. Add an unrelated annotator, or gold labels."
)


@attrs.frozen(eq=False, kw_only=True, repr=False)
class VoteFit:
    """What the votes say about the rows and their sources.

    Attributes
    ----------
    sources : Sources
    posterior : ndarray of shape (n_rows, n_classes)
    class_shares, prior : ndarray of shape (n_classes,)
        The classes' shares of the rows, and what the likelihood of a new row is multiplied by.
    crowd : AnnotatorFit or None
    rules : RuleRates or None
        The two models, each of which has only its own samples.
    doubt : str or None
        Why the votes cannot identify the rates, if they cannot.
    """

    sources: Sources
    posterior: Floats
    class_shares: Floats
    prior: Floats
    crowd: AnnotatorFit | None
    rules: RuleRates | None
    doubt: str | None

    @property
    def checked(self) -> Indices:
        """The sources whose rates the votes say something about. A rule's silence always does."""
        rules = np.unique(self.sources.source[self.sources.is_rule])
        return (
            rules if self.crowd is None else np.union1d(rules, np.flatnonzero(self.crowd.checked))
        )

    @property
    def flip_rates(self) -> Floats:
        """P(sample | class), as (n_classes, n_samples). For an annotator, given that they vote."""
        if self.crowd is not None and self.rules is None:
            return self.crowd.flip_rates
        is_rule = self.sources.is_rule
        rates = np.empty((len(self.class_shares), len(is_rule)))
        if self.crowd is not None:
            rates[:, ~is_rule] = self.crowd.flip_rates
        if self.rules is not None:
            rates[:, is_rule] = self.rules.fires.T
        return rates

    def matrix(self, source: int) -> Floats:
        """Return one source's P(label | class). What a rule's row lacks of 1 is its silence."""
        if self.crowd is not None and source not in self.sources.source[self.sources.is_rule]:
            return self.crowd.matrix(source)
        assert self.rules is not None  # for the type checker: every source is of one kind
        matrix, own = np.zeros((len(self.class_shares),) * 2), self.rules.rule == source
        matrix[:, self.rules.label[own]] = self.rules.fires[own].T
        return matrix

    def recounted_matrix(self, counts: Floats, class_sizes: Floats, source: int) -> Floats:
        """Return `matrix` for better counts of the classes, in each sample and in all rows.

        `counts` has shape (n_samples, n_classes). The fitted rates fill in where they are few.
        """
        own = np.flatnonzero(self.sources.source == source)
        said = np.zeros((len(class_sizes),) * 2)
        said[:, self.sources.label[own]] = counts[own].T
        seen = class_sizes if self.sources.is_rule[own].all() else said.sum(axis=1)
        return np.asarray((said + STRENGTH * self.matrix(source)) / (seen[:, None] + STRENGTH))

    def apply(self, votes: sparse.csr_array, source: Indices, label: Indices) -> Floats:
        """Return the posterior of new rows, of shape (n_rows, n_classes), at the fitted rates.

        Parameters
        ----------
        votes : csr_array of shape (n_rows, n_pairs)
        source, label : ndarray of int, of shape (n_pairs,)
            The pair of each column. One that was not in the fit gets the rates of the prior.
        """
        known, n_classes = self.sources, len(self.class_shares)
        keys = known.source * n_classes + known.label
        position = {key: sample for sample, key in enumerate(keys.tolist())}
        sample = np.array([position.get(k, -1) for k in (source * n_classes + label).tolist()], int)
        old, new = np.flatnonzero(sample >= 0), np.flatnonzero(sample < 0)
        move = sparse.csr_array((np.ones(len(old)), (old, sample[old])), (len(source), len(keys)))
        odds = _log_likelihood(votes @ move, known, self.crowd, self.rules)
        by_crowd = ~np.isin(source[new], known.source[known.is_rule]) & (self.crowd is not None)
        if self.crowd is not None and len(pairs := new[by_crowd]):
            unseen = np.full(len(pairs), -1)
            odds += self.crowd.log_likelihood(votes[:, pairs], unseen, source[pairs], label[pairs])
        if len(pairs := new[~by_crowd]):
            usual = usual_mixing(label[pairs], self.class_shares)
            odds += votes[:, pairs] @ np.log(usual / self.class_shares)
        return _times(self.prior, odds)


def fit_votes(
    votes: sparse.csr_array,
    sources: Sources,
    *,
    weight: Floats | None = None,
    proba: Floats | None = None,
    gold: Indices | None = None,
    class_shares: Floats | None = None,
    previous: VoteFit | None = None,
) -> VoteFit:
    """Estimate each row's class and each source's rates.

    Parameters
    ----------
    votes : csr_array of shape (n_rows, n_samples)
        How much each row is in each sample: 1 for a vote.
    sources : Sources
    weight : ndarray of shape (n_rows,), optional
        Acts like repeating the rows.
    proba : ndarray of shape (n_rows, n_classes), optional
        P(class | features).
    gold : ndarray of int, of shape (n_rows,), optional
        The true class, or -1 where it is unknown.
    class_shares : ndarray of shape (n_classes,), optional
        What the posteriors must add up to.
    previous : VoteFit, optional
        A fit to the same votes and an earlier `proba`, from which the rules go on.

    Examples
    --------
    A broad rule names class 0 on five rows, and a narrow one names class 1 on the last of them.

    >>> votes = sparse.csr_array([[1.0, 0]] * 4 + [[1, 1], [0, 1], [0, 0]])
    >>> sources = Sources.survey(votes, np.array([0, 1]), np.array([0, 1]), 2, all_rules=True)
    >>> fit_votes(votes, sources).posterior[:6].argmax(axis=1).tolist()
    [0, 0, 0, 0, 1, 1]
    """
    n_rows = votes.shape[0]
    known = _Known(
        weight=np.ones(n_rows) if weight is None else weight,
        proba=proba,
        gold=np.full(n_rows, -1) if gold is None else gold,
        class_shares=class_shares,
    )
    if sources.is_rule.all():
        return _fit_rules(votes, sources, known, previous)
    crowd, posterior = _fit_crowd(votes, sources, known)
    rates, shares = None, crowd.class_shares
    if sources.is_rule.any():
        rules, of_crowd = sources.of_rules(votes, known.weight), posterior
        for _ in range(_STEPS_BESIDE_ANNOTATORS):
            rates = rules.count(posterior)
            posterior = _times(of_crowd, rates.log_likelihood(rules.votes, rules.counted))
    if rates is not None or len(crowd.posterior) < n_rows:
        shares = normalize(known.weight @ posterior)
    posterior, tilt = known.settle(posterior)
    n_voices = crowd.checked.sum() - sum(len(group) - 1 for group in sources.copies)
    has_judge = rates is not None or proba is not None or (known.gold >= 0).any()
    return VoteFit(
        sources=sources,
        posterior=posterior,
        class_shares=shares if class_shares is None else class_shares,
        prior=crowd.class_shares * tilt,
        crowd=crowd,
        rules=rates,
        doubt=crowd.doubt or (_TWO_VOICES if n_voices < 3 and not has_judge else None),
    )


@attrs.frozen(eq=False, kw_only=True)
class _Known:
    """What is known besides the votes. See `fit_votes`."""

    weight: Floats
    proba: Floats | None
    gold: Indices
    class_shares: Floats | None

    def settle(self, posterior: Floats) -> tuple[Floats, Floats]:
        """Make a posterior agree with the stated shares and with gold. Return the tilt too."""
        tilt: Floats = np.ones(posterior.shape[1])
        rows = np.flatnonzero(self.gold >= 0)
        if self.class_shares is not None:
            tilt = factors_for_shares(posterior, self.weight, self.class_shares)
            posterior = normalize(posterior * tilt)
        posterior[rows] = self.gold[rows, None] == np.arange(len(tilt))
        return posterior, tilt


def _fit_rules(
    votes: sparse.csr_array, sources: Sources, known: _Known, previous: VoteFit | None
) -> VoteFit:
    """Take one step of EM: from the previous fit, the maximum likelihood, or the rules' vote."""
    rules, weight = sources.of_rules(votes, known.weight), known.weight
    if previous is not None:
        posterior = previous.posterior
    elif sources.independent is not None:
        posterior = known.settle(sources.independent.posterior(votes))[0]
    else:
        posterior = known.settle(rules.first_posterior(sources.n_classes, known.proba))[0]
    rates, shares = rules.count(posterior), normalize(weight @ posterior + 1)
    prior, log_likelihood = shares, rates.log_likelihood(votes, rules.counted)
    if known.proba is not None:
        # The features say which rows are alike, but the votes say how large each class is. Left to
        # the features, a class drifts to whatever predicts silence, such as a short text.
        prior = known.proba * factors_for_shares(known.proba, weight, shares)
        log_likelihood *= 1 if rules.are_independent else TRUST
    posterior, tilt = known.settle(_times(prior, log_likelihood))
    is_guess = (
        1 < len(set(sources.label.tolist())) < sources.n_classes
        and known.class_shares is None
        and (np.diff(votes.indptr) == 0).any()
    )
    return VoteFit(
        sources=sources,
        posterior=posterior,
        class_shares=normalize(weight @ posterior),
        prior=shares * tilt,
        crowd=None,
        rules=rates,
        doubt=_UNNAMED if is_guess else None,
    )


def _fit_crowd(
    votes: sparse.csr_array, sources: Sources, known: _Known
) -> tuple[AnnotatorFit, Floats]:
    """Fit the annotators, and return also the posterior of every row given their votes."""
    annotator, label = sources.source[~sources.is_rule], sources.label[~sources.is_rule]
    rows: Indices = np.arange(votes.shape[0])
    start = None
    if known.proba is None:
        rows = _enough_rows(votes, sources, known.gold >= 0)
    part = votes if len(rows) == votes.shape[0] else votes[rows]
    if known.proba is None and sources.independent is not None:
        start = sources.independent.posterior(part)
    crowd = fit_annotators(
        sources.of_annotators(part),
        annotator,
        label,
        sources.n_classes,
        weight=known.weight[rows],
        proba=known.proba,
        gold=known.gold[rows],
        start=start,
    )
    if part is votes:
        return crowd, crowd.posterior
    posterior = _times(crowd.class_shares, _log_likelihood(votes, sources, crowd, None))
    posterior[rows] = crowd.posterior
    return crowd, posterior


def _enough_rows(votes: sparse.csr_array, sources: Sources, is_gold: Mask) -> Indices:
    """Choose rows that leave every annotator enough votes, or all that they have."""
    cast = np.bincount(sources.source, votes.sum(axis=0) * ~sources.is_rule)
    needed = _ENOUGH_VOTES * sources.n_classes / cast.clip(1)
    share = np.median(needed[cast > 0])
    if share > 0.5:
        return np.arange(votes.shape[0])
    is_scarce = (needed[sources.source] > 4 * share) & ~sources.is_rule
    is_drawn = draw_rows(votes.shape[0], share)
    return np.flatnonzero(is_drawn | is_gold | (votes @ (1.0 * is_scarce) > 0))


def _log_likelihood(
    votes: sparse.csr_array, sources: Sources, crowd: AnnotatorFit | None, rates: RuleRates | None
) -> Floats:
    """Return log P(votes | class) under the fitted models, of shape (n_rows, n_classes)."""
    parts = []
    if crowd is not None:
        annotator, label = sources.source[~sources.is_rule], sources.label[~sources.is_rule]
        counted = sources.of_annotators(votes)
        parts.append(crowd.log_likelihood(counted, np.arange(len(label)), annotator, label))
    if rates is not None:
        rules = sources.of_rules(votes, np.ones(votes.shape[0]))
        parts.append(rates.log_likelihood(rules.votes, rules.counted))
    return reduce(np.add, parts)


def _times(prior: Floats, log_likelihood: Floats) -> Floats:
    """Turn `log_likelihood` into the posterior, in place. No class is ruled out by rounding."""
    table = log_likelihood
    table -= table.max(axis=1, keepdims=True)
    np.exp(table.clip(-100, out=table), out=table)
    table *= prior
    table /= table.sum(axis=1, keepdims=True)
    return table
