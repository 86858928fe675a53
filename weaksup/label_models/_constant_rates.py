"""Constant rates, the papers' model: a row's sample depends on its class and on nothing else."""

import attrs
import numpy as np

from weaksup.backends import Backend, ClassProbabilityBackend
from weaksup.backends.base import checked_mixing
from weaksup.calibration import unmixed_weights
from weaksup.diagnostics import NoiseEvidence, find_unresolved, weigh_noise
from weaksup.exceptions import warn
from weaksup.intervals import CountSampler, MixingSampler, Uncertainty, VertexSampler
from weaksup.label_models._base import LabelModel
from weaksup.label_models._borrowed_rates import borrow_rates, needs_to_borrow
from weaksup.label_models._fit import Estimate, Fit, MixingEstimate
from weaksup.labels import quote
from weaksup.mixing import complete, flip_rates_from_mixing, mixing_from_flip_rates, normalize
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

#: What is known conflicts with the labels if a share is off by this many standard errors, and by
#: this much, since known rates are often rounded.
CONFLICT_ERRORS, CONFLICT_SHARE = 4.0, 0.02
# Posteriors allow for this share of wrong labels more, so that rows are ranked at rates of 0 too.
_LEAST_NOISE = 0.001
# The share of wrong labels that borrowed rates start from, if most classes have only a few rows.
_FIRST_GUESS = 0.1


@attrs.frozen(eq=False, kw_only=True)
class ConstantRates(LabelModel):
    """P(sample | class) is a flip rate. The backend's Π̂ gives them all, so nothing else is fitted.

    Attributes
    ----------
    mixing : ndarray of shape (n_samples, n_classes)
    flip_rates : ndarray of shape (n_classes, n_samples)
    unresolved : ndarray of int
        The classes whose samples are too small to estimate.
    noise : NoiseEvidence, optional
        If each sample might be pure.
    centre : ndarray of shape (n_samples, n_classes), optional
        The default backend's Π̂, if another was asked. Intervals do not follow that one's bias.
    """

    mixing: Floats = attrs.Factory(lambda: np.empty((0, 0)))
    flip_rates: Floats = attrs.Factory(lambda: np.empty((0, 0)))
    unresolved: Indices = attrs.Factory(lambda: np.empty(0, dtype=int))
    noise: NoiseEvidence | None = None
    centre: Floats | None = None

    def likelihood(self, model: ContaminationModel) -> Floats:
        return self.flip_rates.take(model.sample, axis=1).T

    def class_shares(self, model: ContaminationModel) -> Floats | None:
        # Only the batch's label speaks for a class that training never saw. Left free, a refitted
        # link would give that class whichever rows happen to look like the batch.
        if not _may_hold_unseen(model):
            return None
        return normalize(model.totals(model.sample_weight) @ self.mixing)

    def targets(self, model: ContaminationModel, posterior: Floats) -> Floats:
        # Every batch row has some chance of being unseen. A scorer learns those chances by heart,
        # and would then reject far more of the batch than was estimated. So the odds are cubed.
        if not _may_hold_unseen(model):
            return posterior
        is_unseen = ~(model.mixing == 1).any(axis=0)
        unseen = (posterior @ is_unseen)[:, None]
        return normalize(posterior * np.where(is_unseen, unseen, 1 - unseen) ** 2)

    def n_turns(self, model: ContaminationModel) -> int:
        return 0

    def pools(self, model: ContaminationModel) -> Pools:
        return Pools.of_samples(model)

    def start(self, samples: Samples, backend: Backend) -> Fit:
        model = samples.scoring.model
        mixing, unresolved = model.mixing, np.zeros(len(model.classes), dtype=bool)
        if _may_be_pure(model):
            unresolved = find_unresolved(samples.link_rows)
            mixing = np.where(unresolved | unresolved[:, None], np.eye(len(mixing)), mixing)
            if backend.refines and unresolved.mean() > 0.5 and _borrows(samples):
                # There is next to nothing for the backend to read, and EM cannot leave a rate of 0.
                mixing = (1 - _FIRST_GUESS) * np.eye(len(mixing)) + _FIRST_GUESS / len(mixing)
        centre = None
        if np.isnan(mixing if model.flip_rates is None else model.flip_rates).any():
            if not backend.refines:
                centre = checked_mixing(ClassProbabilityBackend(), samples, mixing)
            mixing = checked_mixing(backend, samples, mixing)
        mixing = self._in_form(mixing, samples, backend)
        flip_rates = flip_rates_from_mixing(np.nan_to_num(mixing), samples.sizes)
        if model.flip_rates is not None:
            flip_rates = complete(model.flip_rates, flip_rates)
        fitted = type(self)(
            mixing=mixing,
            flip_rates=flip_rates,
            unresolved=np.flatnonzero(unresolved),
            centre=centre,
        )
        fit = Fit.at_rates(samples, fitted, flip_rates)
        if not _may_be_pure(model):
            return fit
        noise = weigh_noise(samples, mixing, fit.proba, unresolved)
        return fit.with_model(attrs.evolve(fitted, noise=noise))

    def report(self, fit: Fit) -> Estimate:
        model, samples, mixing, likelihood = fit.model, fit.samples, self.mixing, self._row_rates()
        if _may_be_pure(model):
            is_open = np.isnan(model.mixing.T if model.flip_rates is None else model.flip_rates)
            is_open[:, self.unresolved] = False
            likelihood = likelihood + is_open * _LEAST_NOISE / (len(likelihood) - 1)
        given_label = fit.link.posterior(likelihood, fit.scores, model.sample)
        if model.flip_rates is not None:
            # The scores place a rare class far better than the label counts alone can.
            class_shares = normalize(model.sample_weight @ given_label)
            mixing = mixing_from_flip_rates(self.flip_rates, class_shares)
            _warn_of_conflict(model, class_shares @ self.flip_rates, samples)
        rates = MixingEstimate(
            names=model.sample_names,
            mixing=mixing,
            flip_rates=self.flip_rates,
            uncertainty=Uncertainty(
                sampler=self._sampler(fit, mixing),
                known=model.mixing,
                known_rates=model.flip_rates,
                sizes=samples.sizes,
                independent_sizes=samples.independent_sizes,
            ),
        )
        return Estimate(
            fit=fit,
            posterior=given_label,
            sample_likelihood=likelihood,
            by_sample=rates,
            by_label=rates,
            pool_mixing=mixing,
            noise=self.noise,
            rates="constant",
            unresolved=self.unresolved,
            borrowed=self.centre is None and _borrows(samples),
        )

    def class_weights(self, estimate: Estimate, samples: Samples) -> Floats:
        # Unlike the posteriors, these do not trust the link, so errors are counted without bias.
        return unmixed_weights(samples, estimate.pool_mixing)

    def _row_rates(self) -> Floats:
        """Return the flip rates by which each row's label is judged."""
        return self.flip_rates

    def _in_form(self, mixing: Floats, samples: Samples, backend: Backend) -> Floats:
        """Return the backend's Π̂, steadied if it is to be refined and the classes are small."""
        return borrow_rates(samples, mixing) if backend.refines and _borrows(samples) else mixing

    def _sampler(self, fit: Fit, mixing: Floats) -> MixingSampler:
        subsample, known = fit.samples.link_rows, fit.model.mixing
        if _borrows(fit.samples):  # a few rows of a class are too few to choose its surest from
            model, evidence = fit.model, fit.samples.evidence
            weight = evidence.weight * evidence.for_means
            posterior = fit.link.posterior(self.flip_rates, fit.scores, model.sample)
            counts = CountSampler.measure(model.membership, weight, posterior, mixing, known)
            return attrs.evolve(counts, leak=1.0)  # nor can any be taken for pure
        if self.centre is None:
            return VertexSampler.measure(subsample, fit.proba[subsample.rows], mixing, known)
        return VertexSampler.around(subsample, self.centre, known)


def may_be_identity(known: Floats) -> bool:
    """Tell whether a table of known rates is square, and could be the identity but need not be."""
    unknown = np.isnan(known)
    if len(known) != len(known.T) or not unknown.any():
        return False
    return bool((unknown | (known == np.eye(len(known)))).all())


def _may_be_pure(model: ContaminationModel) -> bool:
    """Tell whether each sample might be its own class and nothing else, but is not known to be."""
    known = model.mixing if model.flip_rates is None else model.flip_rates
    return model.unlabeled is None and may_be_identity(known)


def _may_hold_unseen(model: ContaminationModel) -> bool:
    return model.unlabeled is not None and len(model.classes) > 2


def _borrows(samples: Samples) -> bool:
    """Tell whether nothing is known of the rates, and the classes are too small to show them."""
    model = samples.scoring.model
    is_free = np.isnan(model.mixing).all() and model.flip_rates is None and _may_be_pure(model)
    return bool(is_free) and needs_to_borrow(samples)


def _warn_of_conflict(model: ContaminationModel, expected: Floats, samples: Samples) -> None:
    """Warn if the samples' shares of the rows are not those that the known rates lead to."""
    shares = normalize(samples.sizes)
    error = shares * np.maximum(CONFLICT_ERRORS / samples.independent_sizes**0.5, CONFLICT_SHARE)
    if (conflict := np.abs(expected - shares) > error).any():
        warn(
            f"The known flip_rates do not fit how often {quote(model.sample_names[conflict])} "
            "occur. Check that rows are true classes and columns are given labels."
        )
