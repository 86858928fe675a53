"""Whether a table's numbers share a unit, so that a wider column should count for more.

Ages and incomes must be put on one scale. Principal components, embeddings and pixels already are,
and their narrow columns are mostly noise, which even scales would magnify. Nothing in the numbers
says which kind they are, so a small kernel is fitted both ways.
"""

import numpy as np

from weaksup._utils.rows import first_units
from weaksup.scoring._default.kernel_ridge import KernelRidge
from weaksup.typing import Floats, Indices

# Fewer narrow columns add little noise, and the result then owes nothing to any column's unit.
_LEAST_NUMBERS = 20
# No column is left with less than this part of the widest one's spread, so that none is lost.
_LEAST_SPREAD = 0.05
# Factors that differ by less than this change nothing, as those of standardised columns do.
_NEARLY_EVEN = 0.1
# The trial has so many rows and landmarks, which takes a small part of a fit's time.
_TRIAL_ROWS, _TRIAL_LANDMARKS = 2_000, 150
# On fewer rows its result is luck.
_LEAST_ROWS = 100
# Even scales are the safer reading, and stand unless the held-out error falls by this share.
_LEAST_GAIN = 0.005


def plausible_factors(spreads: Floats) -> Floats | None:
    """Return what gives evenly scaled columns back their spreads, if that is worth a trial.

    The factors keep the total variance, against which columns of other kinds count.
    """
    varies = spreads > 0
    if np.count_nonzero(varies) < _LEAST_NUMBERS:
        return None
    relative = (spreads / spreads.max()).clip(_LEAST_SPREAD)
    factors = relative / np.sqrt(np.mean(relative[varies] ** 2))
    return None if factors[varies].std() < _NEARLY_EVEN else factors


def spreads_help(
    features: Floats, factors: Floats, targets: Floats, weight: Floats, units: Indices
) -> bool:
    """Tell whether the targets are predicted better if the first features are scaled by `factors`.

    Only rows that name one class can tell. The further candidates in a set, and a bag's other
    classes, often follow the widest features, and would vote for what hides the true class.
    The other shapes are given in `blend`.
    """
    weight = weight * (np.count_nonzero(targets, axis=1) == 1)
    if np.count_nonzero(weight) < _LEAST_ROWS:
        return False
    rows = first_units(units, weight, _TRIAL_ROWS)
    targets, weight, units = targets[rows], weight[rows], units[rows]
    even, spread = features[rows], features[rows]
    spread[:, : len(factors)] *= factors

    def error(X: Floats) -> float:
        kernel, rng = KernelRidge(_TRIAL_LANDMARKS), np.random.default_rng(0)
        scores = kernel.fit_score(X, targets, weight, units, rng)
        return float(weight @ ((scores - targets) ** 2).sum(axis=1))

    return error(spread) < (1 - _LEAST_GAIN) * error(even)
