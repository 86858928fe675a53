"""Votes: a row is in a sample for each label that an annotator or a rule gave it."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse
from scipy.special import softmax

from weaksup._utils.rows import effective_weights
from weaksup.backends import Backend
from weaksup.exceptions import warn
from weaksup.intervals import CountSampler
from weaksup.label_models._base import LabelModel, turns_with_scorer
from weaksup.label_models._fit import Estimate, Fit, MixingEstimate
from weaksup.label_models._sources import Sources
from weaksup.label_models._vote_fit import VoteFit, fit_votes
from weaksup.mixing import factors_for_shares, normalize
from weaksup.model import ContaminationModel
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices, Mask

# With this many rows of votes, the third turn is as good as the fifth.
_MANY_ROWS, _TURNS_FOR_MANY = 100_000, 3
# This part of the features' usual error is spread over all classes. On a few hundred rows, a link
# can otherwise rule out even the commonest class, and its votes could not bring it back.
_DOUBT = 0.15
# More rows do not make a rule's precision surer than this many random ones would, since its errors
# follow the features. The benchmark `votes` measures how often the intervals then miss.
_WORTH_OF_A_RULE, _WORTH_OF_AN_INDEPENDENT_RULE = 8.0, 100.0


@attrs.frozen(eq=False, kw_only=True)
class VoteModel(LabelModel):
    """P(votes | class) for annotators and rules, as `fit_votes` estimates it.

    Each of the model's samples is one source's votes for the class that it names. A last sample
    that names every class holds the rows without a vote.

    Attributes
    ----------
    source : ndarray of int
        Whose each sample is, but for that last one.
    all_rules : bool
        Whether every source is known to be a rule. Otherwise the votes show which are.
    stated_shares : ndarray of shape (n_classes,), optional
        The classes' shares of the rows, if they are known.
    fitted : VoteFit
        The sources' rates, once they are fitted.
    """

    source: Indices
    all_rules: bool = False
    stated_shares: Floats | None = None
    fitted: VoteFit | None = None
    _likelihood: Floats | None = None

    def likelihood(self, model: ContaminationModel) -> Floats:
        if self._likelihood is None:
            named = model.membership @ sparse.csr_array(_named(model), dtype=float)
            return np.asarray(named.toarray())
        return self._likelihood

    def update(self, model: ContaminationModel, proba: Floats) -> "VoteModel":
        label, is_vote = _named(model).argmax(axis=1), _is_vote(model)
        votes, weight = model.membership[:, is_vote], effective_weights(model.sample_weight)
        if self.fitted is not None:
            sources = self.fitted.sources
        else:
            sources = Sources.survey(
                votes,
                self.source[np.flatnonzero(is_vote)],
                label[is_vote],
                len(model.classes),
                weight=weight,
                all_rules=self.all_rules,
            )
        doubt = _DOUBT * np.average(1 - proba.max(axis=1), weights=weight)
        proba = normalize(proba + doubt / proba.shape[1])
        fitted = fit_votes(
            votes,
            sources,
            weight=weight,
            proba=proba,
            class_shares=self.stated_shares,
            previous=self.fitted,
        )
        # Each row is judged by rates counted without it, so its likelihood is read off the fit.
        likelihood = normalize(fitted.posterior / proba.clip(1e-300))
        if (model.mixing == 0).any():
            likelihood = likelihood * (model.membership @ (model.mixing == 0) == 0)
        return attrs.evolve(self, fitted=fitted, likelihood=likelihood)

    def class_shares(self, model: ContaminationModel) -> Floats | None:
        if self.fitted is None or self.fitted.crowd is not None:
            return self.stated_shares
        return self.fitted.class_shares

    def constrain(self, model: ContaminationModel, posterior: Floats) -> Floats:
        if self.stated_shares is None:
            return posterior
        factors = factors_for_shares(posterior, model.sample_weight, self.stated_shares)
        return normalize(posterior * factors)

    def n_turns(self, model: ContaminationModel) -> int:
        n_turns = turns_with_scorer(model)
        return min(n_turns, _TURNS_FOR_MANY) if len(model.sample) > _MANY_ROWS else n_turns

    def start(self, samples: Samples, backend: Backend) -> Fit:
        return super().start(samples, backend).at_class_shares()

    def for_counting(self, fit: Fit) -> Fit:
        # Rules that are taken below their face value yield to the scores, which then look right.
        # So here they have their full say, at the rates that the posteriors count.
        if self.fitted is None or not self.fitted.sources.are_dependent_rules:
            return fit
        model = fit.model
        votes, weight = model.membership[:, _is_vote(model)], effective_weights(model.sample_weight)
        rules = attrs.evolve(self.fitted.sources.of_rules(votes, weight), are_independent=True)
        logs = rules.count(fit.posterior).log_likelihood(rules.votes, rules.counted)
        likelihood = softmax(logs, axis=1).clip(1e-40) * (self.likelihood(model) > 0)
        return fit.with_model(attrs.evolve(self, likelihood=likelihood)).recalibrated()

    def report(self, fit: Fit) -> Estimate:
        assert self.fitted is not None  # for the type checker: a turn has seen to it
        if self.fitted.doubt:
            warn(self.fitted.doubt)
        counted, sources = super().report(fit), self.fitted.sources
        by_sample, by_label = counted.by_sample, counted.by_label
        if self.fitted.crowd is None:
            worth = (
                _WORTH_OF_A_RULE if sources.are_dependent_rules else _WORTH_OF_AN_INDEPENDENT_RULE
            )
            by_sample = _with_firing_rates(_worth_at_most(by_sample, worth), fit)
            by_label = _worth_at_most(by_label, sources.most_rows / sources.n_classes)
        else:
            # Most annotators cast too few votes for plain counts, so shrunk rates are reported.
            by_sample.flip_rates[:, _is_vote(fit.model)] = self.fitted.flip_rates
        return attrs.evolve(
            counted, by_sample=by_sample, by_label=by_label, sample_likelihood=by_sample.flip_rates
        )


@attrs.frozen(eq=False, kw_only=True)
class RuleSampler(CountSampler):
    """The uncertainty of rules' samples, whose flip rates are their chances of firing."""

    #: How many samples a row of each class is in, on average.
    samples_per_row: Floats

    def flip_rates(self, joint: Floats) -> Floats:
        return np.asarray(normalize(joint) * self.samples_per_row[:, None]).clip(max=1)


def _worth_at_most(counted: MixingEstimate, n_rows: float) -> MixingEstimate:
    """Add to each sample's own sampling error that of `n_rows` rows."""
    sampler: Any = counted.uncertainty.sampler
    counts = sampler.counts / (1 + sampler.counts.sum(axis=1, keepdims=True) / n_rows)
    uncertainty = attrs.evolve(counted.uncertainty, sampler=attrs.evolve(sampler, counts=counts))
    return attrs.evolve(counted, uncertainty=uncertainty)


def _with_firing_rates(counted: MixingEstimate, fit: Fit) -> MixingEstimate:
    """Make the flip rates each sample's share of all the rows of a class."""
    plain: Any = counted.uncertainty.sampler
    joint = (counted.mixing * counted.uncertainty.sizes[:, None]).T
    class_sizes = effective_weights(fit.model.sample_weight) @ fit.posterior
    sampler = RuleSampler(
        counts=plain.counts,
        prior=plain.prior,
        annotator=None,
        samples_per_row=joint.sum(axis=1) / class_sizes.clip(1e-300),
    )
    uncertainty = attrs.evolve(counted.uncertainty, sampler=sampler)
    return attrs.evolve(counted, flip_rates=sampler.flip_rates(joint), uncertainty=uncertainty)


def _named(model: ContaminationModel) -> Mask:
    if model.named is None:
        raise ValueError("A VoteModel needs named, which says what label each sample is.")
    return model.named


def _is_vote(model: ContaminationModel) -> Mask:
    return np.asarray(_named(model).sum(axis=1) == 1)
