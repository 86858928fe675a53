"""The share of true nulls among p-values: a mixture whose component is known to be uniform."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weaksup._utils.containers import as_array, is_missing
from weaksup._utils.validation import check_level
from weaksup.intervals import binomial_upper
from weaksup.typing import Floats

# The sets are the p-values above each cut. Every one costs a part of the bound's δ.
_CUTS = np.array([0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95])
# Finer rounding than this moves no set by as much as a five-hundredth.
_MOST_DECIMALS = 4


@attrs.frozen(kw_only=True)
class NullShare:
    """The result of `estimate_null_share`.

    Attributes
    ----------
    kappa : float
        The estimated share of true nulls. It errs upwards if some effects are too weak to show.
    upper_bound : float
        A bound on that share that holds at any sample size, for independent tests.
    confidence_level : float
    """

    kappa: float
    upper_bound: float
    confidence_level: float


def estimate_null_share(p_values: ArrayLike, *, confidence_level: float = 0.95) -> NullShare:
    """Estimate the share of hypotheses that are truly null, from their p-values.

    The nulls' p-values are uniform, and the others' are small. So the share of p-values above a
    cut, divided by 1 − cut, is at least the share of nulls. The cut with the least upper bound on
    that ratio gives the estimate.

    P-values may be rounded, or cut off, to a few decimals, and may come from discrete tests.

    Parameters
    ----------
    p_values : array-like of shape (n_tests,)
    confidence_level : float, default=0.95
        That of the result's `upper_bound`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> p_values = np.append(rng.random(8000), rng.beta(0.2, 20, size=2000))
    >>> round(estimate_null_share(p_values).kappa, 1)
    0.8
    """
    delta = 1 - check_level(confidence_level, "confidence_level")
    values = as_array(p_values)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1 or not len(values):
        raise ValueError(f"p_values must be a nonempty vector, got shape {values.shape}.")
    values = np.where(is_missing(values), np.nan, values).astype(float)
    wrong = ~((values >= 0) & (values <= 1))
    if wrong.any():
        raise ValueError(
            f"p_values must lie in [0, 1], but position {wrong.argmax()} holds {values[wrong][0]}."
        )
    cuts, lengths = _cuts(values)
    masses = np.array([np.mean(values > cut) for cut in cuts])
    bounds = binomial_upper(masses, len(values), delta / len(_CUTS)) / lengths
    best = bounds.argmin()
    return NullShare(
        kappa=min(float(masses[best] / lengths[best]), 1.0),
        upper_bound=min(float(bounds[best]), 1.0),
        confidence_level=confidence_level,
    )


def _cuts(values: Floats) -> tuple[Floats, Floats]:
    """Return cuts, and the least share of the nulls whose p-values are reported above each.

    A p-value that is reported as the cut itself may have lain above it. So a set takes in the
    values at its cut. It then holds every p-value that was above the cut, however it was rounded.
    """
    decimals = next((k for k in range(1, _MOST_DECIMALS + 1) if _is_rounded(values, k)), None)
    if decimals is None:
        return _CUTS, 1 - _CUTS
    step = 10.0**-decimals
    cuts = np.minimum(_CUTS.round(decimals), 1 - step)
    return cuts - step / 2, 1 - cuts


def _is_rounded(values: Floats, decimals: int) -> bool:
    # Very small p-values are often given in full, and single precision is not exact.
    values = values[values >= _CUTS[0]]
    return bool(np.abs(values - values.round(decimals)).max(initial=0) < 1e-7)
