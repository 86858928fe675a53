"""Mixture proportions from kernel mean embeddings (Ramaswamy, Scott and Tewari, 2016).

If the mixture F holds a share κ of the component H, then λF + (1 − λ)H at λ = 1/(1 − κ) is F with
that share taken out. Taking out more than F holds leaves negative mass somewhere, which is no
distribution. A kernel turns distributions into vectors, so that the distance d̂(λ) to the nearest
real one can be measured. The estimate is the λ at which that distance starts to rise.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from weaksup._utils.validation import check_choice
from weaksup.backends.base import Backend
from weaksup.backends.evidence_curve import EvidenceCurve
from weaksup.backends.kernel_discrepancy import Discrepancy, measure_discrepancy
from weaksup.backends.kernel_distance import DistanceFunction
from weaksup.scoring import Samples
from weaksup.typing import Floats

_THRESHOLDS = ("noise", "km1", "km2", "value")
# Outside these the kernel matrix is the identity, or constant to within its jitter.
_WIDTH_LIMITS = (0.01, 10)
# KM2 as published: where it reads the initial slope, and the weight it gives the final one.
_KM2_START = 1.05
_KM2_WEIGHT = 0.2
# The noise in d̂(λ) grows with λ, so a fixed τ would put a ceiling on κ̂. τ is λ times this share
# of the MMD's noise. Less stops too soon when κ is high, and more overshoots when it is low.
_VALUE_SHARE = 0.5
# Noise alone reaches a threshold at its own level a little early, at any size. So past this many
# effective rows, the threshold shrinks more slowly than the noise, by this power of the size.
_NOISE_ROWS = 1000
_NOISE_GROWTH = 1 / 3
# The search for λ̂ ends here with κ̂ = 1. The core's blends can put λ in the thousands.
_MAX_LAMBDA = 1e5
# In log λ, which makes it the relative error of 1 − κ̂.
_PRECISION = 2e-3
# d̂ has a corner at λ̂ if its slope gains this part of the MMD by this multiple of λ̂. Gaussians one
# standard deviation apart gain at most about 0.4, and those three apart about 0.5 or more.
_CORNER_GAIN = 0.45
_CORNER_REACH = 1.5
# The evidence curve runs to twice λ̂, or to this λ where κ̂ is 1, in enough steps for a smooth line.
_SHOWN_LAMBDA = 10.0
_N_LAMBDAS = 25
# This many take about ten seconds, and the bias that is left hardly shrinks with more.
_MOST_ROWS = 100_000


class KernelBackend(Backend):
    """Finds where λF + (1 − λ)H leaves the set of distributions, as a Gaussian kernel sees it.

    The distance d̂(λ) to that set is convex, and near 0 until λ = 1/(1 − κ*). With several
    components, H is whichever blend of them keeps d̂ least at each λ. The backend reads only the
    features, and trains no scorer. Time and memory are linear in the rows, up to the 100,000
    that it reads at most.

    The kernel weighs all columns alike, so κ̂ is too high if many are irrelevant or the classes
    overlap. With few columns and classes well apart it is a little low, and that bias fades more
    slowly than 1/√n. If no width tells the mixture from a blend of the components, κ̂ is 1.

    Parameters
    ----------
    threshold : {"noise", "km1", "km2", "value"}
        What marks λ̂. The first three are thresholds on the slope of d̂, which rises to the
        maximum mean discrepancy (MMD) between F and H.

        - "noise": the MMD that sampling error alone would give. It is KM1's threshold, with the
          constant read from the data, and it shrinks more slowly for large samples.
        - "km1": 1/√min(n, m). That can lie below the noise when the samples are of like size
          and barely differ, and then κ̂ is far too low.
        - "km2": 0.8 × the initial slope + 0.2 × the MMD. It does not shrink to 0 as n grows, so
          some bias remains unless the classes are well apart.
        - "value": a threshold on d̂ itself. It is the least accurate, and mostly errs upwards.
    width : float, optional
        The kernel's standard deviation, from 0.01 to 10 times the median distance between encoded
        rows. By default it is the multiple at which the MMD most exceeds its noise.
    n_landmarks : int
        The rank of the kernel's approximation, which is exact if there are no more distinct rows.

    Examples
    --------
    >>> from weaksup import estimate_proportion
    >>> from weaksup.datasets import make_contaminated
    >>> mixture, component = make_contaminated([[0.7, 0.3], [0, 1]], random_state=0)
    >>> result = estimate_proportion(mixture, component, backend=KernelBackend(), random_state=0)
    >>> round(result.kappa, 1)
    0.3
    """

    def __init__(
        self, *, threshold: str = "noise", width: float | None = None, n_landmarks: int = 300
    ) -> None:
        self.threshold = threshold
        self.width = width
        self.n_landmarks = n_landmarks

    def estimate_nu(self, samples: Samples) -> Floats:
        check_choice(self.threshold, "threshold", _THRESHOLDS)
        return _estimate_nu(self._compare(samples), self.threshold)

    def distance(self, samples: Samples, lambdas: ArrayLike) -> Floats:
        """Return d̂ at each λ.

        Parameters
        ----------
        samples : Samples
            Sample 0 is the mixture F, and the rest are the components.
        lambdas : array-like of shape (n_lambdas,)
            Values of 1/(1 − κ), so at least 1. Increasing order is fastest.

        Returns
        -------
        distances : ndarray of shape (n_lambdas,)
        """
        lambdas = np.asarray(lambdas, dtype=float)
        if lambdas.ndim != 1 or not (np.isfinite(lambdas) & (lambdas >= 1)).all():
            raise ValueError(f"lambdas must list finite numbers of at least 1, got {lambdas}.")
        distance = DistanceFunction(self._compare(samples).embedding)
        return np.array([distance(lam).value for lam in lambdas.tolist()])

    def evidence(self, samples: Samples, nu: Floats, confidence_level: float) -> EvidenceCurve:
        """Return d̂(λ), which is level up to λ̂ if it turns a corner there. It has no band."""
        found, left = self._compare(samples), 1 - float(nu.sum())
        distance = DistanceFunction(found.embedding)
        lam = 1 / left if left > 1 / _MAX_LAMBDA else None
        lambdas = np.linspace(1, _SHOWN_LAMBDA if lam is None else 2 * lam, _N_LAMBDAS)
        values = np.array([distance(each).value for each in lambdas.tolist()])
        flat = None
        if lam is not None:
            gain = distance(_CORNER_REACH * lam).slope - distance(lam).slope
            flat = (1.0, lam) if gain > _CORNER_GAIN * found.mmd else None
        return EvidenceCurve(
            x=lambdas,
            y=values,
            x_label="1 / (1 − share taken out)",
            y_label="Distance of the rest from any distribution",
            x_read=lam,
            flat=flat,
            hallmark="turn a sharp corner",
        )

    def _compare(self, samples: Samples) -> Discrepancy:
        """Check the options, and measure how the mixture differs from the components."""
        width, n_landmarks = self.width, self.n_landmarks
        low, high = _WIDTH_LIMITS
        if width is not None and not (isinstance(width, Real) and low <= width <= high):
            raise ValueError(f"width must be None or from {low} to {high}, got {width!r}.")
        if not isinstance(n_landmarks, Integral) or n_landmarks < 2:
            raise ValueError(f"n_landmarks must be an integer of at least 2, got {n_landmarks!r}.")
        samples = samples.as_seen().thin(_MOST_ROWS, keep_sizes=False)
        return measure_discrepancy(samples, width, n_landmarks)


def _estimate_nu(found: Discrepancy, threshold: str) -> Floats:
    """Find the λ̂ at which d̂ starts to rise, and return ν̂ = (1 − 1/λ̂) β.

    Sampling noise keeps d̂ a little above 0 from the start, so the rise is taken to begin where its
    slope, or its value, reaches a level. β is the blend of the components that is nearest there.

    Parameters
    ----------
    found : Discrepancy
    threshold : {"noise", "km1", "km2", "value"}
        How the level is set. See `KernelBackend`.

    Returns
    -------
    nu : ndarray of shape (n_components,)
        Sums to 1 if the level is never reached, as the mixture may then be all components.

    References
    ----------
    H. G. Ramaswamy, C. Scott and A. Tewari, "Mixture Proportion Estimation via Kernel Embeddings
    of Distributions", ICML 2016.
    """
    if not found.is_significant:
        return found.blend
    distance = cache(DistanceFunction(found.embedding))
    # For samples that share no rows, these are the mixture's weights and the components'.
    added, removed = np.maximum(found.contrast, 0), np.maximum(-found.contrast, 0)
    if threshold == "km1":
        level = float(max(np.linalg.norm(added), np.linalg.norm(removed)))
    elif threshold == "km2":
        # Shared rows cancel, and put off the λ at which d̂ starts to rise.
        initial = distance(_KM2_START / added.sum()).slope
        level = (1 - _KM2_WEIGHT) * initial + _KM2_WEIGHT * found.mmd
    elif threshold == "value":
        level = _VALUE_SHARE * found.noise
    else:
        size = added.sum() ** 2 / (found.contrast @ found.contrast)
        level = found.noise * max(size / _NOISE_ROWS, 1) ** _NOISE_GROWTH
    if found.mmd <= level:  # neither the slope nor d̂/λ can exceed the MMD
        return found.blend

    def reading(lam: float) -> float:
        return distance(lam).value / lam if threshold == "value" else distance(lam).slope

    lam = _first_crossing(reading, level)
    return found.blend if lam is None else (1 - 1 / lam) * distance(lam).blend


def _first_crossing(rising: Callable[[float], float], level: float) -> float | None:
    """Return the λ at which a function that is 0 at λ = 1 reaches a level, if it does."""

    def excess(log_lambda: float) -> float:
        return (rising(float(np.exp(log_lambda))) if log_lambda else 0) - level

    # Short steps upwards keep each solution close to the one it starts from.
    ladder = np.arange(0, np.log(_MAX_LAMBDA), np.log(1.5)).tolist()
    for low, high in pairwise(ladder):
        if excess(high) >= 0:
            return float(np.exp(brentq(excess, low, high, xtol=_PRECISION)))
    return None
