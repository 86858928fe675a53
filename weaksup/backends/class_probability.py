"""Mixture proportions from class probabilities."""

import numpy as np

from weaksup._utils.validation import check_choice
from weaksup.backends.base import Backend
from weaksup.backends.starts import (
    purest_first,
    start_from_corners,
    start_from_own_samples,
    steady_start,
)
from weaksup.calibration import Batch, Link, calibrate, can_fit_jointly, fit_jointly, refine_mixing
from weaksup.diagnostics import p_value_of_no_difference
from weaksup.discrete import greatest_nu
from weaksup.model import with_pure_components
from weaksup.scoring import Samples
from weaksup.typing import Floats

# Irreducibility as a prior: the purest tenth of a class's rows are taken to be pure, with the
# weight of √n rows. That keeps the fit from extrapolating far, and fades as n grows.
_PURE_SHARE = 0.1
# Among many classes, a link that leaks a little to each fits as well as a few flips to each do, and
# only irreducibility says otherwise. So the purest √n rows also weigh as a share of all n. That
# falls to a quarter where the scores' noise is `_SMOOTH`, and is nothing for two classes.
_FIRMNESS, _SMOOTH = 0.9, 0.03
# Two samples count as alike above this p-value, as in the diagnostics' default.
_ALIKE = 0.05
# A fit keeps its start's unmixing and prior. Clusters are a rough start, so both are renewed.
_RESTARTS = 2


class ClassProbabilityBackend(Backend):
    """Reads the proportions from the extremes of η(x) = P(sample | row).

    Parameters
    ----------
    method : {"likelihood", "eta_max"}, default="likelihood"
        "likelihood" models the scores as the true classes' probabilities times the flip rates,
        and fits both by maximum likelihood, for all samples at once. It uses the whole curve that
        leads to the extreme. Candidate sets and annotators are then fitted with them, by turns,
        and a batch's class shares by its mean posterior. "eta_max" is the plain formula
        κ = (1 − θ)/θ · inf η/(1 − η), where θ is the mixture's share of the rows. It needs smooth
        and well calibrated scores.
    quantile : float, default=0.0
        For "eta_max": the share of each sample's most extreme rows to pass over. The infimum
        itself reads one noisy point, and is too small unless the scores are exact.
    """

    def __init__(self, *, method: str = "likelihood", quantile: float = 0.0) -> None:
        self.method = method
        self.quantile = quantile

    def estimate_nu(self, samples: Samples) -> Floats:
        if self._checked_method() == "eta_max":
            return _eta_max(samples, self.quantile)
        return _fit_mixing(samples, with_pure_components(samples.n_samples - 1))[0, 1:]

    def estimate_mixing(self, samples: Samples, known: Floats) -> Floats:
        return (_fit_mixing if self.refines else super().estimate_mixing)(samples, known)

    def estimate_shares(self, batch: Batch) -> Floats:
        return batch.matched_means[0] if self.refines else super().estimate_shares(batch)

    @property
    def refines(self) -> bool:
        # A subclass with its own answer to a κ̂ call must be asked for it.
        is_own = type(self).estimate_nu is ClassProbabilityBackend.estimate_nu
        return self._checked_method() == "likelihood" and is_own

    def _checked_method(self) -> str:
        check_choice(self.method, "method", ["likelihood", "eta_max"])
        if not (isinstance(self.quantile, float | int | np.floating) and 0 <= self.quantile < 1):
            raise ValueError(f"quantile must be at least 0 and below 1, got {self.quantile!r}.")
        return self.method


def _eta_max(samples: Samples, quantile: float) -> Floats:
    """Take the greatest ν with Σ ν_i h_i(x) ≤ f(x) at every row: for one component, inf f/h."""
    subsample = samples.link_rows
    densities = np.maximum(subsample.scores, 0) / samples.sizes
    ratios = densities[:, 1:] / np.maximum(densities[:, :1], 1e-12 / samples.sizes[0])
    limits = [
        np.quantile(ratio, 1 - quantile, weights=weight, method="inverted_cdf")
        for ratio, weight in zip(
            ratios.T,
            subsample.weight * np.eye(samples.n_samples)[1:, subsample.sample],
            strict=True,
        )
    ]
    kept = (ratios <= limits).all(axis=1) | (quantile == 0)
    return greatest_nu(densities[kept, 0], densities[kept, 1:].T)


def _fit_mixing(samples: Samples, known: Floats) -> Floats:
    """Return Π̂ by maximum likelihood, in the shape of `known`, whose zeros it keeps.

    The flip rates and the link are fitted together on a subsample, from a rough start and under a
    prior that each class's purest rows are pure. EM then carries the rates over to all rows.
    """
    subsample = samples.link_rows
    is_pure = (known == 1).any(axis=1)
    if len(known) == 2 and is_pure.any() and p_value_of_no_difference(subsample) > _ALIKE:
        # Any residue would be made of noise, and κ* of a distribution within itself is 1.
        return np.tile(known[is_pure][0], (2, 1))
    corners = start_from_corners(samples, known)
    start = start_from_own_samples(subsample, known) if corners is None else corners
    if not can_fit_jointly(subsample, start):
        if corners is None:
            start = steady_start(subsample, start)
        return refine_mixing(samples, calibrate(subsample, start), start)
    for _ in range(0 if corners is None else _RESTARTS):
        start = fit_jointly(subsample, start, _purity_prior(subsample, start, known))[1]
    prior, has_sample = _purity_prior(subsample, start, known), (known == 1).any(axis=0)
    if (~has_sample).sum() == 1:
        # The residue may not exist at all, and the prior would invent it from noise.
        prior[~has_sample] = 0
    link, flip_rates = fit_jointly(subsample, start, prior)
    return refine_mixing(samples, link, flip_rates)


def _purity_prior(samples: Samples, flip_rates: Floats, known: Floats) -> Floats:
    """Return how many known rows of each class each row counts as, of shape (n_classes, n_rows)."""
    link, reading = Link.start(samples.scores, samples.weight, flip_rates)
    unmixed = samples.scores @ link.unmixing
    sizes = samples.weight @ unmixed.clip(0, 1)
    firmness = _FIRMNESS / (1 + reading.noise(samples.weight).mean() / _SMOOTH) ** 2
    # Pure samples may overlap each other as much as they like.
    firmness *= 0 if (known == 1).any() else 1 - 2 / len(flip_rates)
    prior = np.zeros(unmixed.shape[::-1])
    for index, (order, size) in enumerate(zip(purest_first(unmixed, samples), sizes, strict=True)):
        weight, root = samples.weight[order], np.sqrt(size)
        before = np.cumsum(weight) - weight
        for wanted, worth in ((_PURE_SHARE * size, root), (root, firmness * size)):
            prior[index, order] += np.clip(wanted - before, 0, weight) * worth / (wanted + 1e-9)
    return prior
