"""Every class has a pure sample, and any other sample is a batch that mixes them."""

from functools import partial

import attrs
import numpy as np

from weaksup.backends import Backend
from weaksup.calibration import Link, PureRows, Statistic, posterior, unmixed_weights
from weaksup.intervals import NormalSampler, Uncertainty
from weaksup.label_models._base import LabelModel
from weaksup.label_models._fit import Estimate, Fit, MixingEstimate
from weaksup.label_models._quantifier import BatchShares, Quantifier
from weaksup.mixing import complete, flip_rates_from_mixing
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring import Samples, Scoring
from weaksup.typing import Floats, Indices

_NO_BATCH = "If the label that marks the batch is a class, set unlabeled=None."


@attrs.frozen(eq=False, kw_only=True)
class PureSamples(LabelModel):
    """Constant rates, where the classes can be learnt directly.

    The scorer learns from the pure samples alone, and the backend gives each batch's shares. The
    classes need only be linearly independent, so they may overlap as much as they like.

    Attributes
    ----------
    quantifier : Quantifier
    batches : dict
        The shares of each sample whose mixing was not known.
    """

    quantifier: Quantifier | None = None
    batches: dict[int, BatchShares] = attrs.Factory(dict)

    @staticmethod
    def suits(model: ContaminationModel) -> bool:
        """Tell whether every class has a pure sample, and nothing else says more of the classes.

        Known flip rates can. So can larger samples that are not marked as an unlabeled batch, if
        they are enough to tell the classes apart by themselves.
        """
        is_pure = model.mixing == 1
        if not is_pure.any(axis=0).all():
            return False
        is_mixed, sizes = ~is_pure.any(axis=1), model.totals(model.sample_weight)
        are_enough = is_mixed.sum() >= len(model.classes) and model.unlabeled is None
        if are_enough and sizes @ is_mixed > sizes @ ~is_mixed:
            return False
        return model.flip_rates is None or len(is_pure) == len(is_pure.T)

    def likelihood(self, model: ContaminationModel) -> Floats:
        return self._sample_likelihood(model).take(model.sample, axis=1).T

    def n_turns(self, model: ContaminationModel) -> int:
        return 0

    def pools(self, model: ContaminationModel) -> Pools:
        return Pools.of_pure_samples(model)

    def start(self, samples: Samples, backend: Backend) -> Fit:
        scoring, model = samples.scoring, samples.scoring.model
        fit = Fit.at_rates(samples, self, np.eye(samples.n_samples))
        pure = PureRows.from_samples(samples.link_rows, fit.link)
        is_table = len(model.sample) > len(scoring.input_model.sample)
        quantifier, batches = Quantifier(pure=pure, backend=backend, takes_counts=is_table), {}
        counted = samples.evidence.weight * samples.evidence.for_means
        for index in np.flatnonzero(np.isnan(model.mixing).any(axis=1)).tolist():
            rows, whole = model.sample == index, partial(_mean_of_sample, scoring, fit.link, index)
            batches[index] = quantifier.quantify_counted(
                fit.proba[rows], counted[rows], whole if samples.has_more else None
            )
        return fit.with_model(PureSamples(quantifier=quantifier, batches=batches))

    def report(self, fit: Fit) -> Estimate:
        model, batches = fit.model, self.batches
        mixing = self._mixing(model, {index: each.shares for index, each in batches.items()})
        evidence = fit.samples.evidence
        sizes = model.totals(evidence.weight)
        sampler = NormalSampler(
            mixing=self._mixing(model, {index: each.centre for index, each in batches.items()}),
            covariances={index: each.covariance for index, each in batches.items()},
        )
        rates = MixingEstimate(
            names=model.sample_names,
            mixing=mixing,
            flip_rates=flip_rates_from_mixing(mixing, sizes),
            uncertainty=Uncertainty(
                sampler=sampler,
                known=model.mixing,
                known_rates=model.flip_rates,
                sizes=sizes,
                independent_sizes=model.totals(evidence.weight * evidence.for_means),
            ),
        )
        likelihood = self._sample_likelihood(model)
        return Estimate(
            fit=fit,
            posterior=posterior(fit.proba, model.sample, likelihood),
            sample_likelihood=likelihood,
            by_sample=rates,
            by_label=rates,
            pool_mixing=np.eye(len(model.classes)),
            quantifier=self.quantifier,
            misfits=[f"{each.misfit} {_NO_BATCH}" for each in batches.values() if each.misfit],
        )

    def class_weights(self, estimate: Estimate, samples: Samples) -> Floats:
        return unmixed_weights(samples, estimate.pool_mixing)

    def _sample_likelihood(self, model: ContaminationModel) -> Floats:
        """Return the factors that move a row from the pure samples' class shares to its own's."""
        assert self.quantifier is not None  # for the type checker: start has seen to it
        mixing = self._mixing(model, {index: each.shares for index, each in self.batches.items()})
        return np.asarray(mixing.T / self.quantifier.pure.prior[:, None])

    @staticmethod
    def _mixing(model: ContaminationModel, shares: dict[int, Floats]) -> Floats:
        estimate = np.ones(model.mixing.shape)
        for index, row in shares.items():
            estimate[index] = row
        return complete(model.mixing, estimate)


def _mean_of_sample(scoring: Scoring, link: Link, index: int, statistic: Statistic) -> Floats:
    return np.asarray(scoring.mean_of_input(partial(_linked, link, statistic))[index])


def _linked(link: Link, statistic: Statistic, scores: Floats, sample: Indices) -> Floats:
    return statistic(link(scores))
