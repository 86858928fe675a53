"""The structured likelihood, Σ_i log Σ_ℓ q_ℓ(x_i) P(weak labels of row i | class ℓ).

q is the link's P(class | features). At constant rates, the second factor is the flip rate
T[ℓ, sample of row i]. The link is fitted by maximising this, and so may the flip rates be.
"""

from functools import partial
from typing import Any

import attrs
import numpy as np
from scipy.optimize import Bounds, minimize

from weaksup._utils.linalg import pseudo_inverse
from weaksup._utils.rows import stable_order
from weaksup.calibration._link import Link, evaluate
from weaksup.calibration._readings import MANY_CLASSES, Reading
from weaksup.mixing import flip_rates_from_mixing, normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

# Each pass of EM removes a good part of the subsample's noise, unless the classes overlap widely.
_FURTHER_PASSES = 3
# The steps of a search, and its cells of rows by classes in all steps. Late steps gain little.
_MOST_STEPS, _LEAST_STEPS, _MOST_WORK = 200, 15, 60_000_000
# No label counts as more than this surprising, so that a stray row cannot bend the link.
_LEAST_LIKELIHOOD = 1e-9
# A normal prior on the mean slopes α and β of a joint fit, centred on well separated classes. In a
# few hundred rows, a chance pattern inside one class would otherwise be read as overlap.
_USUAL_SLOPES = np.array([[2.0], [1.0]])
_SLOPES_PRECISION = np.array([[0.5], [2.0]])
# At given rates, this part of it only keeps separable rows from driving the slopes to infinity.
_LOOSE = 0.02
# With fewer rows than this, a class's own three coefficients would learn its wrong labels by heart.
# So if most of at least so many classes are that small, they all share theirs.
_SHARING_ROWS, _SHARING_CLASSES = 8, 20


def calibrate(samples: Samples, flip_rates: Floats) -> Link:
    """Fit the link to the samples' scores, at flip rates of shape (n_classes, n_samples)."""
    rows, labels = (samples.scores, samples.weight), (flip_rates, samples.sample)
    link, reading = Link.start(*rows, flip_rates, labels)
    counts = np.bincount(samples.sample, minlength=samples.n_samples)
    is_shared = len(flip_rates) >= _SHARING_CLASSES and int(np.median(counts)) < _SHARING_ROWS
    link = link.shared() if is_shared else link
    link = _maximise(
        link, reading, samples.sample, samples.weight, flip_rates, is_shared=is_shared
    )[0]
    return link.without(flip_rates.sum(axis=1) == 0)


def calibrate_rows(samples: Samples, scores: Floats, likelihood: Floats, vertices: Floats) -> Link:
    """Fit the link to any scores, where each row has its own P(weak labels | class).

    Parameters
    ----------
    samples : Samples
        The rows to fit to, with their weights.
    scores : ndarray of shape (n_rows, n_columns)
    likelihood : ndarray of shape (n_rows, n_classes)
        Both have all the rows of the model.
    vertices : ndarray of shape (n_classes, n_columns)
        What the scores would be for a row that is surely of each class.
    """
    rows, position = np.unique(samples.rows, return_inverse=True)
    scores, weight = scores[rows], np.bincount(position, samples.weight).astype(float)
    likelihood, each = normalize(likelihood[rows]).T, np.arange(len(rows))
    start = Link.start(scores, weight, vertices, (likelihood, each))
    link = _maximise(*start, each, weight, likelihood)[0]
    return link.without(vertices.sum(axis=1) == 0)


def calibrate_to_classes(scores: Floats, posterior: Floats, weight: Floats) -> Link:
    """Fit the link where each row's class probabilities, (n_rows, n_classes), are given.

    The scores may be of anything. Least squares finds which of their columns go with each class.
    """
    root = np.sqrt(weight)[:, None]
    unmixing = np.linalg.lstsq(root * scores, root * posterior, rcond=1e-6)[0]
    start = Link.start(
        scores, weight, pseudo_inverse(unmixing), (posterior.T, np.arange(len(scores)))
    )
    # With every row in one sample, the labels say nothing, and only the given classes are fitted.
    one_sample, rates = np.zeros(len(scores), dtype=np.intp), np.ones((posterior.shape[1], 1))
    return _maximise(*start, one_sample, weight, rates, posterior.T * weight)[0]


def fit_jointly(samples: Samples, flip_rates: Floats, purity_prior: Floats) -> tuple[Link, Floats]:
    """Fit the link and the flip rates together.

    Parameters
    ----------
    samples : Samples
    flip_rates : ndarray of shape (n_classes, n_samples)
        Where the search starts. Its zeros stay zero.
    purity_prior : ndarray of shape (n_classes, n_rows)
        Each row also counts as this many rows that are known to be of each class.
    """
    order = stable_order(samples.sample)
    sample, weight = samples.sample[order], samples.weight[order]
    start = Link.start(samples.scores[order], weight, flip_rates)
    return _maximise(*start, sample, weight, flip_rates, purity_prior.take(order, axis=1))


def can_fit_jointly(samples: Samples, flip_rates: Floats) -> bool:
    """Tell whether there are few enough rates to search over. If not, they are left to EM."""
    return flip_rates.size <= max(MANY_CLASSES**2, len(samples.rows))


def refine_mixing(samples: Samples, link: Link, flip_rates: Floats) -> Floats:
    """Return Π̂ for all rows by EM, from a link and flip rates that were fitted to `link_rows`.

    One pass reads every row. It shows how the subsample's counts are off, which changes little
    from pass to pass, so further passes need only the subsample.
    """
    subsample = samples.link_rows
    if subsample is samples and not samples.has_more:
        return samples.overall_mean(partial(link.posterior, flip_rates))
    # EM cannot leave a rate of 0, which a subsample gives to any flip that it happens to miss.
    flip_rates = normalize(flip_rates + (flip_rates > 0) * 0.1 / len(subsample.rows))
    mixing = samples.overall_mean(partial(link.posterior, np.asfortranarray(flip_rates)))
    weighed = link.weigh(subsample.scores, subsample.sample, flip_rates)
    offset = mixing - subsample.mean(weighed.posterior(flip_rates))
    for _ in range(_FURTHER_PASSES):
        counted = subsample.mean(weighed.posterior(flip_rates_from_mixing(mixing, samples.sizes)))
        mixing = normalize(np.maximum(counted + offset, mixing / 2))
    return mixing


def _maximise(
    link: Link,
    reading: Reading,
    sample: Indices,
    weight: Floats,
    flip_rates: Floats,
    purity_prior: Floats | None = None,
    *,
    is_shared: bool = False,
) -> tuple[Link, Floats]:
    """Maximise the structured likelihood over the link, and given a prior, over the rates too.

    For each row, the link gives q = softmax(α·knee + β·linear + b) over the classes, and the row's
    label has the probability Σ_ℓ q_ℓ T[ℓ, sample]. The sum of the logs of those, less a normal
    penalty on the slopes α and β, is maximised by L-BFGS-B. Its gradient in a row's logits is the
    row's posterior less q, as in logistic regression with the posterior for a label.

    Parameters
    ----------
    link : Link
        The start. Only its coefficients change.
    reading : Reading
        Of the rows' scores. If the rates are searched, it must weigh every class, and the rows
        must be sorted by sample.
    sample, weight : ndarray of shape (n_rows,)
    flip_rates : ndarray of shape (n_classes, n_samples)
        T. To give each row its own likelihood, make each a sample.
    purity_prior : ndarray of shape (n_classes, n_rows), optional
        As for `fit_jointly`. Without it, the flip rates are held.
    is_shared : bool
        Whether the classes start with the same coefficients, and keep them the same.

    Returns
    -------
    link : Link
    flip_rates : ndarray of shape (n_classes, n_samples)

    References
    ----------
    Patrini, Rozza, Menon, Nock and Qu (2017), Making deep neural networks robust to label noise:
    a loss correction approach. This likelihood is their "forward" loss.
    """
    n_classes, n_rows, terms = len(flip_rates), len(weight), link.terms(reading)
    short_weight, is_joint = weight.astype(terms.dtype), purity_prior is not None
    is_searched = is_joint and flip_rates.shape[1] > 1
    start_likelihood = reading.likelihood(flip_rates, sample, link.width)
    if purity_prior is not None:
        counts = np.bincount(sample, minlength=flip_rates.shape[1])
        starts = (np.cumsum(counts) - counts)[counts > 0]
        prior = reading.gather(purity_prior)
        pure = np.nonzero(prior)
        pure_weight = prior[pure]
    tightness = _SLOPES_PRECISION * (1 if is_joint else _LOOSE)

    def pooled(sums: Floats) -> Floats:
        return np.repeat(sums.mean(axis=-1, keepdims=True), n_classes, -1) if is_shared else sums

    # The search runs in steps of roughly one standard error, and on the square roots of the
    # rates, in which a multinomial likelihood is equally curved everywhere.
    proba = evaluate(reading.coefficients(link.coefficients), terms)
    root_size = np.sqrt(pooled(reading.add_up(proba, short_weight)) + 1)
    link_scale, rate_scale = 0.3 * root_size, 2 * root_size[:, None]
    # It takes each intercept at the centre of the terms, which decouples it from the slopes.
    doubt = proba * (1 - proba)
    centre = pooled(reading.add_up(doubt * short_weight, terms))
    centre /= pooled(reading.add_up(doubt, short_weight)) + 1e-12

    def unpack(point: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the link's coefficients, the rates' square roots, and the rates."""
        coefficients = point[: 3 * n_classes].reshape(3, -1) / link_scale
        coefficients[2] -= (coefficients[:2] * centre).sum(axis=0)
        roots = point[3 * n_classes :].reshape(n_classes, -1)
        return coefficients, roots, normalize(roots**2) if is_joint else flip_rates

    def loss(point: Floats) -> tuple[float, Floats]:
        """Return minus the penalised log-likelihood, and its gradient. `by_x` is its slope in x."""
        coefficients, roots, rates = unpack(point)
        proba = evaluate(reading.coefficients(coefficients), terms)
        by_logit = proba * (
            np.repeat(rates.astype(terms.dtype), counts, axis=1)
            if is_searched
            else start_likelihood
        )
        likelihood = by_logit.sum(axis=0) + _LEAST_LIKELIHOOD
        per_likelihood = short_weight / likelihood
        by_logit *= per_likelihood
        # A standard normal prior ties each class's slopes to the mean, for classes with few rows.
        mean = coefficients[:2].mean(axis=1, keepdims=True)
        pull = coefficients[:2] - mean
        value = weight @ np.log(likelihood) - (pull**2).sum() / 2
        value -= (tightness * (mean - _USUAL_SLOPES) ** 2).sum() / 2
        pull += tightness * (mean - _USUAL_SLOPES) / n_classes
        by_root = np.zeros(roots.shape)
        if is_joint:
            value += pure_weight @ np.log(proba[pure])
            by_logit[pure] += pure_weight
        if is_searched:
            by_rate = np.zeros(rates.shape)
            by_rate[:, counts > 0] = np.add.reduceat(proba * per_likelihood, starts, axis=1)
            by_rate -= (by_rate * rates).sum(axis=1, keepdims=True)
            by_root = 2 * roots * by_rate / (roots**2).sum(axis=1, keepdims=True)
        proba *= by_logit.sum(axis=0)
        by_logit -= proba
        by_link = pooled(reading.gradient(by_logit, terms, coefficients))
        by_link[:2] -= pull + centre * by_link[2]
        return -float(value), -np.append(by_link / link_scale, by_root)

    coefficients = link.coefficients.copy()
    coefficients[2] += (coefficients[:2] * centre).sum(axis=0)
    start = np.append(
        coefficients * link_scale, np.sqrt(flip_rates) * rate_scale if is_joint else []
    )
    # A higher score never makes a class less likely. Leaving a row out lowers its own label's
    # score, and a negative slope could read the label from that.
    bounds = Bounds(np.where(np.arange(len(start)) < 2 * n_classes, 0, -np.inf))
    n_steps = int(np.clip(_MOST_WORK / (n_rows * n_classes), _LEAST_STEPS, _MOST_STEPS))
    options: Any = {"ftol": 1e-7, "maxiter": n_steps}
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    coefficients, _, rates = unpack(result.x)
    return attrs.evolve(link, coefficients=coefficients), rates
