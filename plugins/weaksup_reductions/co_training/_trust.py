"""How far the product of two views' likelihood ratios can be believed, for counting its errors.

Each view is calibrated on the other's labels, and blames them for as much of the disagreement as it
can. So both claim to be surer than they are. What they share besides the class is counted twice as
well. Either fault is mended by raising the product to a power below 1.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from weaksup.plugin import normalize
from weaksup.typing import Floats, Indices

# The parts of the views' evidence that may be real. The given labels choose among them.
_PARTS = np.linspace(1, 0.05, 20)
# Before those are seen, the chance that all of it is, if the views pass the test of independence.
_ALL_IS_REAL = 0.9
_LEAST_POWER = 0.05
# A given label may be a slip, so none counts as more surprising than this.
_LEAST_CHANCE = 0.001
# This many rows measure the views' agreement to about 0.003, and this many labels choose a part.
_ENOUGH_ROWS, _ENOUGH_LABELS = 20_000, 2_000


def cautious_posterior(
    views: list[Floats], shares: Floats, given: Indices, weight: Floats, *, are_dependent: bool
) -> Floats:
    """Return each row's class, no surer than the views' agreement and the given labels bear out.

    Parameters
    ----------
    views : two ndarrays of shape (n_rows, n_classes)
        Each view's held-out likelihood ratios.
    shares : ndarray of shape (n_classes,)
    given : ndarray of shape (n_rows,)
        Each row's class, or -1.
    weight : ndarray of shape (n_rows,)
    are_dependent : bool
        Whether the views were seen to share more than the class.

    Returns
    -------
    posterior : ndarray of shape (n_rows, n_classes)
    """
    logs, log_shares = [np.log(view.clip(1e-12)) for view in views], np.log(shares.clip(1e-12))
    rng = np.random.default_rng(0)
    some = rng.permutation(np.flatnonzero(weight))[:_ENOUGH_ROWS]
    power = _power_for_agreement([each[some] for each in logs], log_shares, weight[some])
    evidence = power * (logs[0] + logs[1])
    rows = rng.permutation(np.flatnonzero((given >= 0) & (weight > 0)))[:_ENOUGH_LABELS]
    # Labels are often chosen class by class, so they have shares of their own.
    log_labelled = np.log(np.bincount(given[rows], minlength=len(shares)) + 1)
    belief = np.full(len(_PARTS), 1 / len(_PARTS))
    if not are_dependent:
        belief = (1 - _ALL_IS_REAL) * belief + _ALL_IS_REAL * (_PARTS == 1)
    labelled = softmax(_PARTS[:, None, None] * evidence[rows] + log_labelled, axis=2)
    fits = np.log(labelled[:, np.arange(len(rows)), given[rows]] + _LEAST_CHANCE).sum(axis=1)
    part = softmax(np.log(belief) + fits) @ _PARTS
    posterior: Floats = softmax(part * evidence + log_shares, axis=1)
    posterior[given >= 0] = given[given >= 0, None] == np.arange(len(shares))
    return posterior


def _power_for_agreement(logs: list[Floats], log_shares: Floats, weight: Floats) -> float:
    """Return the power, up to 1, at which independent views would agree as often as these do.

    A view's probabilities imply how often it names each class for each true one. Two such tables
    imply how often the views name the same.
    """
    named = [each.argmax(axis=1) for each in logs]
    seen, classes = np.average(named[0] == named[1], weights=weight), np.arange(len(log_shares))

    def excess(power: float) -> float:
        first, second = (
            normalize(softmax(power * each + log_shares, axis=1).T * weight)
            @ (name[:, None] == classes)
            for each, name in zip(logs, named, strict=True)
        )
        return float(np.exp(log_shares) @ np.vecdot(first, second) - seen)

    if excess(1) <= 0:
        return 1.0
    return _LEAST_POWER if excess(_LEAST_POWER) >= 0 else brentq(excess, _LEAST_POWER, 1, xtol=1e-3)
