"""Where the search for the classes starts: a first guess at the flip rates, from the scores.

Usually each class is the commonest in a sample of its own. In a mixed membership model it need not
be, and the classes are found as the corners of the cloud of scores.
"""

import warnings

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from weaksup._utils.linalg import pseudo_inverse
from weaksup._utils.rows import one_each, stable_order
from weaksup._utils.shortlist import Shortlist
from weaksup.calibration import calibrate
from weaksup.mixing import flip_rates_from_mixing, normalize
from weaksup.model import guess_mixing
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

# A start only has to lie near the answer, which this many rows can show.
_START_ROWS = 10_000
# Two samples that lead to the same class each come first in it by chance, but not by this factor.
_CLEAR_LEAD = 1.5
# Among more classes, some rare one nearly always lacks a clear lead, and clustering is slow.
_MOST_DOUBTED = 12
# Enough clusters that a rare class gets one, and few enough that none is only stray rows.
_CLUSTERS_PER_CLASS = 3
# A row in which this many other classes come first is not among a class's purest.
_MOST_RANKED = 32
# How many rows the usual rates count as in a steadied start.
_USUAL_ROWS = 30


def start_from_own_samples(samples: Samples, known: Floats) -> Floats:
    """Read each class's flip rates off the rows that are most surely of that class.

    The rows are ranked for each class, and cut where the share of its own sample is surely the
    greatest. The samples' shares above the cut are its rates, of shape (n_classes, n_samples).
    """
    guess, unmixed = guess_mixing(known), samples.scores
    own = (guess == guess.max(axis=0)).T
    # The scores themselves rank best, unless some class must be read from a shared sample.
    if not (np.array_equal(own, np.eye(len(known))) and np.array_equal(known == 0, known.T == 0)):
        unmixed = unmixed @ pseudo_inverse(flip_rates_from_mixing(guess, samples.sizes))
    counts, penalty = own * 1.0, np.sqrt(own @ samples.sizes)
    for index, order in enumerate(purest_first(unmixed, samples)):
        if not len(order):
            continue
        sample, weight = samples.sample[order], samples.weight[order]
        hits = np.cumsum(weight * own[index, sample])
        # Purity less a penalty that is steep enough to keep the cut off a few lucky rows.
        cut = np.argmax((hits - penalty[index]) / np.cumsum(weight)) + 1
        counts[index] = np.bincount(sample[:cut], weight[:cut], samples.n_samples)
    return normalize((counts + 0.5 / samples.n_samples) * (known.T != 0))


def steady_start(samples: Samples, flip_rates: Floats) -> Floats:
    """Shrink rates that were read off a few rows of each class, where no search will mend them.

    Chance leaves out flips that a class has, and makes the rates near singular. So they move
    towards the usual share of flips, spread over the labels as the scores of the class's own rows
    are. Scores show that without the noise of counting. Rates of 0 stay so.
    """
    n_classes, scores, label = len(flip_rates), samples.scores, samples.sample
    best = scores.argmax(axis=1)
    sureness = samples.weight * (best == label) * scores[np.arange(len(best)), best] ** 2
    usual = normalize((one_each(label, sureness, samples.n_samples).T @ scores).clip(0))[:n_classes]
    is_flip, kept = flip_rates > 0, np.diag(flip_rates).mean()
    np.fill_diagonal(is_flip, False)
    usual *= is_flip
    # Whatever flips the scores do not show are taken to be even.
    unshown = (1 - kept - usual.sum(axis=1)).clip(1e-3) / is_flip.sum(axis=1).clip(1)
    usual = (1 - kept) * normalize(usual + unshown[:, None] * is_flip) * is_flip
    np.fill_diagonal(usual, kept * (np.diag(flip_rates) > 0))
    return normalize(len(label) / n_classes * flip_rates + _USUAL_ROWS * usual)


def start_from_corners(samples: Samples, known: Floats) -> Floats | None:
    """Guess the flip rates, in no order, where the classes have no samples of their own.

    Return None where they do: if anything is known, or Π is square and its diagonal dominates.
    """
    n_samples, n_classes = known.shape
    is_square = n_samples == n_classes
    # With two samples, each is the better for one of the classes.
    if not np.isnan(known).all() or (is_square and not 2 < n_classes <= _MOST_DOUBTED):
        return None
    samples, to_beat = samples.thin(max(_START_ROWS, 100 * n_samples)), -np.inf
    if is_square:
        own = start_from_own_samples(samples, known)
        if (np.diag(own) > _CLEAR_LEAD * (own - np.diag(np.diag(own))).max(axis=1)).all():
            return None
        # Chance alone gains less than 1 in log-likelihood for each rate.
        n_rows = min(len(samples.rows), samples.sizes.sum())
        to_beat = _mean_log_likelihood(samples, own) + known.size / n_rows
    points = _principal_scores(samples, n_classes - 1)
    starts = [
        _corner_clusters(samples, points, n_classes, per_class * n_classes)
        for per_class in (1, _CLUSTERS_PER_CLASS)
    ]
    fits = [_mean_log_likelihood(samples, start) for start in starts]
    return starts[int(np.argmax(fits))] if max(fits) > to_beat else None


def purest_first(unmixed: Floats, samples: Samples) -> list[Indices]:
    """Order the rows for each class, by its lead over the next. Hopeless rows may be left out."""
    ranked = Shortlist.of(unmixed, _MOST_RANKED)
    # Ties broken by row order would leak the sample, as rows are often sorted by it.
    shuffled = np.argsort(samples.units)
    values = ranked.take(unmixed)[shuffled]
    second, first = np.sort(values, axis=1)[:, -2:].T[:, :, None]
    behind = np.where(first == values, second, first) - values
    by_class = Shortlist(ranked.columns[shuffled], ranked.n_columns).by_column(behind)
    return [shuffled[rows[stable_order(gaps)]] for rows, gaps in by_class]


def _principal_scores(samples: Samples, n_directions: int) -> Floats:
    """Project the scores on the directions in which the samples differ, each at variance 1."""
    root = np.sqrt(normalize(samples.sizes))
    centred = (samples.scores - np.average(samples.scores, axis=0, weights=samples.weight)) / root
    # The scores' own covariance would count their noise. That with the sample does not.
    covariance = samples.mean(centred) * root[:, None]
    points = centred @ np.linalg.eigh(covariance + covariance.T)[1][:, -n_directions:]
    return np.asarray(points / np.sqrt(normalize(samples.weight) @ points**2 + 1e-18))


def _corner_clusters(samples: Samples, points: Floats, n_classes: int, n_clusters: int) -> Floats:
    """Cluster the rows, and return the samples' shares of the clusters that span the most."""
    from sklearn.cluster import KMeans  # which would double the time to import weaksup

    order = np.argsort(samples.units, kind="stable")
    means = KMeans(min(n_clusters, len(points)), n_init=3, random_state=samples.seed)
    with warnings.catch_warnings():
        # Scores with few distinct values leave clusters empty, which the diagnostics will show.
        warnings.simplefilter("ignore", ConvergenceWarning)
        cluster: Indices = means.fit_predict(points[order], sample_weight=samples.weight[order])
    counts = np.full((means.n_clusters, samples.n_samples), 0.5 / samples.n_samples)
    np.add.at(counts, (cluster, samples.sample[order]), samples.weight[order])
    # Each pivot is the point farthest from the span of the earlier ones, and so is a corner.
    centres = np.column_stack([means.cluster_centers_, np.ones(means.n_clusters)])
    return normalize(counts[linalg.qr(centres.T, pivoting=True, mode="r")[1][:n_classes]])


def _mean_log_likelihood(samples: Samples, flip_rates: Floats) -> float:
    proba = calibrate(samples, flip_rates)(samples.scores)
    likelihood = (proba * flip_rates.T[samples.sample]).sum(axis=1)
    return float(np.average(np.log(likelihood), weights=samples.weight))
