"""Mixture proportions from class probabilities."""

import numpy as np

from weaksup.backends.base import Backend
from weaksup.likelihood import fit_jointly, link_rows, posterior
from weaksup.mixing import flip_rates_from_mixing, normalize
from weaksup.samples import Samples
from weaksup.structure import guess_mixing, with_pure_components
from weaksup.typing import Floats, Indices

# Irreducibility as a prior: the purest tenth of a class's rows are taken to be pure, with the
# weight of √n rows. That keeps the fit from extrapolating far, and fades as n grows.
_ANCHOR_SHARE = 0.1
# Passes over all rows, after the link has been fitted to a subsample.
_EM_PASSES = 3


class ClassProbabilityBackend(Backend):
    """Fits the whole curve of P(sample | row), and reads the proportions where it levels off.

    The talk's formula reads the supremum of that curve, which is one noisy point. Here the
    scores are modelled as the true classes' probabilities times the flip rates, and both are
    fitted by maximum likelihood, for all samples at once. Π need not be recoverable.
    """

    def estimate_nu(self, samples: Samples) -> Floats:
        return self.estimate_mixing(samples, with_pure_components(samples.n_samples - 1))[0, 1:]

    def estimate_mixing(self, samples: Samples, known: Floats) -> Floats:
        subsample = link_rows(samples)
        start = _start(subsample, known)
        link, flip_rates = fit_jointly(subsample, start, _anchors(subsample, start))
        proba = link(samples.scores)
        for _ in range(1 if subsample is samples else _EM_PASSES):
            mixing = samples.mean(posterior(proba, samples.sample, flip_rates))
            flip_rates = flip_rates_from_mixing(mixing, samples.sizes)
        return mixing


def _start(samples: Samples, known: Floats) -> Floats:
    """Read each class's flip rates off the rows that are most surely of that class."""
    guess = guess_mixing(known)
    flip_rates = flip_rates_from_mixing(guess, samples.sizes)
    # With nothing known, the guess would only blur the samples' own scores.
    unmixing = np.eye(len(known)) if np.isnan(known).all() and len(known) == len(known.T) else None
    unmixed = samples.scores @ (np.linalg.pinv(flip_rates) if unmixing is None else unmixing)
    counts = np.empty_like(flip_rates)
    for index, (order, share) in enumerate(
        zip(_purest_first(unmixed, samples), guess.T, strict=True)
    ):
        sample, weight = samples.sample[order], samples.weight[order]
        own = np.cumsum(weight * (share == share.max())[sample])
        # Purity less a penalty that is steep enough to keep the cut off a few lucky rows.
        cut = np.argmax((own - np.sqrt(own[-1])) / np.cumsum(weight)) + 1
        counts[index] = np.bincount(sample[:cut], weight[:cut], samples.n_samples)
    return normalize((counts + 0.5 / samples.n_samples) * (known.T != 0))


def _anchors(samples: Samples, flip_rates: Floats) -> Floats:
    unmixed = samples.scores @ np.linalg.pinv(flip_rates, rtol=1e-6)
    sizes = samples.weight @ unmixed.clip(0, 1)
    anchors = np.zeros(unmixed.shape[::-1])
    for index, (order, size) in enumerate(zip(_purest_first(unmixed, samples), sizes, strict=True)):
        weight = samples.weight[order]
        wanted = max(_ANCHOR_SHARE * size, 1e-9)
        taken = np.clip(wanted - np.cumsum(weight) + weight, 0, weight)
        anchors[index, order] = taken * np.sqrt(size) / wanted
    return anchors


def _purest_first(unmixed: Floats, samples: Samples) -> Indices:
    """Order the rows for each class, by its lead over the best other class."""
    second, first = np.partition(unmixed, -2, axis=1)[:, -2:].T
    # Ties broken by row order would leak the sample, as rows are often sorted by it.
    shuffled = np.argsort(samples.units)
    behind = (np.where(first == unmixed.T, second, first) - unmixed.T)[:, shuffled]
    return shuffled[np.argsort(behind, axis=1, kind="stable")]
