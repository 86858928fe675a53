"""How far the scores merely echo the weak labels' errors, which must not pass for being right.

Errors are counted against the posteriors, which multiply the scores by the weak labels as if those
were independent given the class. Real rules and distractors follow the features. A scorer that
learnt from them then agrees with their errors, and the posteriors side with the scorer.
"""

import numpy as np

from weaksup.label_models._fit import Fit
from weaksup.mixing import factors_for_shares, normalize
from weaksup.typing import Floats, Indices

# Cells of rows by classes that are enough to measure one slope.
_CELLS = 400_000
# With fewer of those rows than this for each class, P(class | features) would explain any scores.
_ROWS_PER_CLASS = 2
# The slope counts from this many standard errors above 0.
_ERRORS = 2.0
# At the most echo, the features keep a third of their say. On real candidate sets that leaves the
# counted error about right, and on real rules a tenth too low. At a half, both are clearly low.
_MOST_DISCOUNT = 2.0


def without_echo(fit: Fit, rows: Indices, weight: Floats) -> Floats:
    """Take from some rows' posteriors the part of the features' say that is an echo.

    The classes keep their sizes. The result has shape (len(rows), n_classes).
    """
    posterior = fit.posterior[rows]
    if not (echo := measure_echo(fit)):
        return posterior
    say = 1 / (1 + _MOST_DISCOUNT * echo)
    tempered = normalize(posterior * fit.proba[rows].clip(1e-300) ** (say - 1))
    shares = normalize(weight @ posterior)
    return normalize(tempered * factors_for_shares(tempered, weight, shares))


def measure_echo(fit: Fit) -> float:
    """Return how far the features foretell the weak labels beyond what the class explains.

    The first scores predict each row's pools. If those depend on the class alone, whatever the
    scores hold besides P(class | features) is noise. So that rest is compared with what the row's
    posterior leaves unexplained of its pools.

    Returns
    -------
    echo : float
        The slope of the second on the first: 0 if the rest is noise, and 1 if it all comes true.
    """
    scoring, n_classes = fit.samples.scoring, fit.proba.shape[1]
    some = fit.samples.by_row.as_seen().thin(_CELLS // n_classes, keep_sizes=False)
    rows, weight = some.rows, some.weight
    if len(rows) < _ROWS_PER_CLASS * n_classes:
        return 0.0
    pools_of_class = normalize(((scoring.shares * scoring.weight[:, None]).T @ fit.posterior).T)
    unexplained = scoring.shares[rows].toarray() - fit.posterior[rows] @ pools_of_class
    root, scores, proba = np.sqrt(weight)[:, None], scoring.scores[rows], fit.proba[rows]
    rest = scores - proba @ np.linalg.lstsq(root * proba, root * scores, rcond=1e-6)[0]
    products = np.vecdot(rest, unexplained)
    beyond_chance = weight @ products - _ERRORS * np.sqrt(weight @ products**2)
    # A rest of a hundredth in one row is the least that is more than rounding.
    return float(np.clip(beyond_chance / (weight @ np.vecdot(rest, rest) + 1e-4), 0, 1))
