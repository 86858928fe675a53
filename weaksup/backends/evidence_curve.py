"""The curve behind an estimate of κ, and the one that any backend can offer."""

from collections.abc import Callable

import attrs
import numpy as np

from weaksup.intervals import (
    Interval,
    binomial_lower,
    binomial_upper,
    blend_quantiles,
    level_set_masses,
    likeness,
)
from weaksup.scoring import Samples
from weaksup.typing import Floats

_Bound = Callable[[Floats, float, float], Floats]

# Steps of a tenth or so in H(C), which is enough for a smooth line.
_N_SETS = 40
# The smallest set holds this many of the components' rows, and this share, or it is all noise.
_LEAST_ROWS = 15
_LEAST_MASS = 0.01
# The ratio has stopped falling at a set if no smaller one is lower by this much and this many
# standard errors. Without the first, enough rows would find a fall in any curve.
_NEGLIGIBLE_FALL = 0.01
_DEVIATIONS = 2.0
# Noise hides a fall too. So while H(C) shrinks by this factor, the ratio must be seen to move, its
# standard error included, by less than this part of its fall so far. The part is scaled by √H(C),
# since the far tail of any overlap looks level.
_STRETCH = 3.0
_LEVEL_PART = 0.25


@attrs.frozen(eq=False, kw_only=True)
class EvidenceCurve:
    """What a backend's κ̂ rests on, as `weaksup.plots.EvidenceDisplay` draws it.

    Attributes
    ----------
    x, y : ndarray of shape (n_points,)
        The curve, in the order in which it is read from left to right.
    x_label, y_label : str
    x_scale : {"linear", "log"}
    band : Interval or None
        The sampling error of each point on its own.
    x_read, y_read : float or None
        Where κ̂ lies, on whichever axis it is read from.
    flat : (float, float) or None
        The stretch of x over which the curve is level. None if it is not seen to level off, in
        which case κ̂ may be too high.
    hallmark : str
        What the curve does if it has such a stretch, as a verb for `verdict`.
    """

    x: Floats = attrs.field(repr=False)
    y: Floats = attrs.field(repr=False)
    x_label: str
    y_label: str
    x_scale: str = "linear"
    band: Interval | None = attrs.field(default=None, repr=False)
    x_read: float | None = None
    y_read: float | None = None
    flat: tuple[float, float] | None = None
    hallmark: str = attrs.field(default="level off", repr=False)

    @property
    def levels_off(self) -> bool:
        """Whether the curve has a level stretch. That supports κ̂, but is no proof of it."""
        return self.flat is not None

    @property
    def verdict(self) -> str:
        """`levels_off` in words."""
        return f"The curve {'does' if self.levels_off else 'is not seen to'} {self.hallmark}"


def level_set_curve(samples: Samples, nu: Floats, confidence_level: float) -> EvidenceCurve:
    """Trace F(C) / H(C), whose infimum is κ*, over ever smaller level sets C of the scores.

    F is the mixture, and H the blend of the components in proportion to ν. C starts as all rows,
    where the ratio is 1, and shrinks towards the rows that are most like H. If some region holds H
    alone, the ratio stops falling once C is inside it, at the height κ*.

    Parameters
    ----------
    samples : Samples
        The mixture, and then the components.
    nu : ndarray of shape (n_components,)
        The backend's estimate.
    confidence_level : float
        That of the band around each point.

    Returns
    -------
    curve : EvidenceCurve
        With H(C) as x, and the ratio as y.
    """
    # The floor leaves a direction where no trace of any component was found.
    blend = (nu + 1e-12) / (nu + 1e-12).sum()
    sizes = samples.independent_sizes
    n, m = sizes[0], 1 / (blend**2 / sizes[1:]).sum()
    statistic = likeness(samples, blend)
    wanted = np.geomspace(1, np.clip(_LEAST_ROWS / m, _LEAST_MASS, 0.5), _N_SETS)[1:]
    thresholds = np.append(-np.inf, blend_quantiles(samples, statistic, blend, wanted))
    masses = level_set_masses(samples, statistic, np.unique(thresholds))
    mixture, component = masses[0], np.minimum(blend @ masses[1:], 1)
    ratio, tail = mixture / component, (1 - confidence_level) / 2

    def margin(of_mixture: _Bound, of_component: _Bound) -> Floats:
        # The samples are independent, so their margins add as standard errors do.
        margins = (
            of_mixture(mixture, n, tail) - mixture,
            of_component(component, m, tail) - component,
        )
        return np.asarray(np.hypot(margins[0], ratio * margins[1]) / component)

    below, above = margin(binomial_lower, binomial_upper), margin(binomial_upper, binomial_lower)
    return EvidenceCurve(
        x=component,
        y=ratio,
        x_label="Known rows kept, as the cut on the scores rises",
        y_label="Mixture kept / known rows kept",
        x_scale="log",
        band=Interval(np.maximum(ratio - below, 0), ratio + above),
        y_read=min(float(nu.sum()), 1.0),
        flat=_level_stretch(component, ratio, n, m),
    )


def _level_stretch(mass: Floats, ratio: Floats, n: float, m: float) -> tuple[float, float] | None:
    """Return the masses between which the ratio is level, or None if it is not seen to be.

    The stretch starts at the first set that passes two checks. No smaller set has a clearly lower
    ratio, and the next few sets are measured well enough that a fall would have shown.

    Parameters
    ----------
    mass, ratio : ndarray of shape (n_sets,)
        H(C), which descends, and F(C) / H(C).
    n, m : float
        The effective numbers of rows of F and of H.
    """
    # Entry [i, j] compares set i with a set j inside it, whose rows it shares.
    fall, shrinkage = ratio[:, None] - ratio, mass[:, None] / mass
    variance = (ratio + 1 / (n * mass)) * (1 / n + ratio / m) / mass
    error = np.sqrt(variance[:, None] * np.maximum(shrinkage - 1, 0))
    falls_on = np.triu(fall > _NEGLIGIBLE_FALL + _DEVIATIONS * error, 1).any(axis=1)
    for start in np.flatnonzero(~falls_on):
        end = min(int(np.searchsorted(shrinkage[start], _STRETCH)), len(mass) - 1)
        moved = max(fall[start, start : end + 1].max(), 0) + error[start, end]
        allowed = _LEVEL_PART * np.sqrt(mass[start]) * (1 - ratio[start])
        if shrinkage[start, end] >= _STRETCH and moved < allowed:
            return float(mass[start]), float(mass[-1])
    return None
