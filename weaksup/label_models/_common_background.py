"""Common background noise (Blanchard and Scott 2014, section 4.1): π_i = κ_i c + (1 − κ_i) e_i."""

import attrs
import numpy as np

from weaksup._utils.shortlist import Shortlist
from weaksup.backends import Backend
from weaksup.calibration import calibrate, posterior
from weaksup.exceptions import warn
from weaksup.intervals import MixingSampler
from weaksup.label_models._constant_rates import CONFLICT_ERRORS, CONFLICT_SHARE, ConstantRates
from weaksup.label_models._fit import Fit
from weaksup.mixing import flip_rates_from_mixing, normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats

# Proportional fitting converges within a few passes, unless one class holds half of all errors.
_PASSES = 100
# Passes of EM that let the rows correct an estimate that was forced into the form.
_EM_PASSES = 3


@attrs.frozen(eq=False, kw_only=True)
class CommonBackground(ConstantRates):
    """Constant rates at which every sample is contaminated by the same mixture of the classes."""

    def _in_form(self, mixing: Floats, samples: Samples, backend: Backend) -> Floats:
        samples, free = samples.link_rows, mixing
        mixing = nearest_common_background(free, samples.sizes)
        error = CONFLICT_ERRORS * np.sqrt((free + mixing) / samples.sizes[:, None])
        if (np.abs(free - mixing) > error + CONFLICT_SHARE).any():
            warn(
                "The labels do not fit common_background: some classes are confused far more often."
            )
        return _refined(mixing, samples) if backend.refines else mixing

    def _sampler(self, fit: Fit, mixing: Floats) -> MixingSampler:
        return _InForm(super()._sampler(fit, mixing), fit.samples.sizes)


@attrs.frozen(eq=False)
class _InForm(MixingSampler):
    """Another sampler's draws, each moved to the nearest common background."""

    free: MixingSampler
    sizes: Floats

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        return nearest_common_background(normalize(self.free.draw(n_draws, rng)), self.sizes)

    def lumped(self, listed: Shortlist) -> MixingSampler | None:
        # The form needs whole matrices. Without it, the intervals are only wider.
        return self.free.lumped(listed)


def _refined(mixing: Floats, samples: Samples) -> Floats:
    flip_rates = flip_rates_from_mixing(mixing, samples.sizes)
    proba = calibrate(samples, flip_rates)(samples.scores)
    for _ in range(_EM_PASSES):
        mixing = samples.mean(posterior(proba, samples.sample, flip_rates))
        mixing = nearest_common_background(mixing, samples.sizes)
        flip_rates = flip_rates_from_mixing(mixing, samples.sizes)
    return mixing


def nearest_common_background(mixing: Floats, sizes: Floats) -> Floats:
    """Return the likeliest Π of that form, for the counts that a Π, or each of a stack, implies.

    Off the diagonal it has rank one, and keeps each label's and each class's number of errors.
    It is found by iterative proportional fitting: the background c is rescaled until the errors
    that it implies have those margins.

    Parameters
    ----------
    mixing : ndarray of shape (..., n_classes, n_classes)
    sizes : ndarray of shape (n_classes,)
        The samples' numbers of rows.
    """
    identity = np.eye(len(sizes))
    errors = mixing * sizes[:, None] * (1 - identity)
    by_label, by_class = errors.sum(axis=-1), errors.sum(axis=-2).clip(1e-12)
    background = by_class
    for _ in range(_PASSES):
        background = by_class / _others(by_label.clip(1e-12) / _others(background))
        # Draws around clean labels have negative counts, whose clipped totals disagree. The free
        # scale would then grow with each pass, until it overflowed.
        background = (background / background.sum(axis=-1, keepdims=True)).clip(1e-30)
    errors = (by_label / sizes / _others(background))[..., None] * background[..., None, :]
    errors *= 1 - identity
    return np.asarray(errors + identity * (1 - errors.sum(axis=-1, keepdims=True)))


def _others(values: Floats) -> Floats:
    return np.asarray(values @ (1 - np.eye(values.shape[-1])))
