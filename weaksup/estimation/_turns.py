"""From the backend's estimate to a fitted label model: held to that estimate, or refined."""

import warnings

import attrs
import numpy as np

from weaksup.backends import Backend, ClassProbabilityBackend
from weaksup.exceptions import IdentificationWarning
from weaksup.label_models import Estimate, Fit, LabelModel
from weaksup.mixing import normalize
from weaksup.scoring import Samples
from weaksup.typing import Floats

# Posteriors that move less than this, on average, are not worth another turn.
_SETTLED = 0.005
# A step moves a log odds by at most the log of the ratio that is left to mend. This many mend all
# but what only rows of a sure class could, and an estimate that no posteriors fit does no harm.
_SCALINGS = 100


def estimate(samples: Samples, label_model: LabelModel, backend: Backend) -> Estimate:
    """Ask the backend how the pools mix the classes, and fit the label model to its answer."""
    fit = label_model.start(samples, backend)
    if not (n_turns := label_model.n_turns(fit.model)):
        return fit.label_model.report(fit)
    fit = _refine(fit, n_turns) if backend.refines else _hold(fit)
    found = fit.label_model.report(fit)
    return found if backend.refines else _with_unbiased_intervals(found, samples, label_model)


def _with_unbiased_intervals(found: Estimate, samples: Samples, model: LabelModel) -> Estimate:
    """Draw the intervals around the default backend's estimate. They still hold this one.

    Another backend may be biased, as a bound is on purpose, and counts cannot show that.
    """
    with warnings.catch_warnings(action="ignore", category=IdentificationWarning):
        centre = estimate(samples, model, ClassProbabilityBackend())
    return attrs.evolve(
        found,
        by_sample=attrs.evolve(found.by_sample, uncertainty=centre.by_sample.uncertainty),
        by_label=attrs.evolve(found.by_label, uncertainty=centre.by_label.uncertainty),
    )


def _refine(fit: Fit, n_turns: int) -> Fit:
    """Fit the label model and the link by turns, and between turns the scorer, if it can be."""
    scoring = fit.samples.scoring
    scorer = scoring.second_scorer(draft=True) if n_turns > 1 else None
    fit = _updated(fit)
    if scorer is None:
        return _finished(_updated(fit.recalibrated()))
    # Scores that will be refitted need only a safe start, and unmixing would magnify their noise.
    fit = _updated(attrs.evolve(fit, vertices=scoring.pools.merge.toarray()).recalibrated())
    for _ in range(n_turns - 1):
        before, fit = fit.posterior, _updated(fit.rescored(scorer, fit.posterior))
        moved = np.abs(fit.posterior - before).sum(axis=1) / 2
        if np.average(moved, weights=fit.model.sample_weight) < _SETTLED:
            break
    return _finished(fit)


def _hold(fit: Fit) -> Fit:
    """Fit the label model at the backend's link, and scale the posteriors to the backend's Π̂."""
    fit = _scaled(_finished(_updated(fit)))
    # Once more, so that the label model's own parameters follow the scaling too.
    return _scaled(_finished(_updated(fit)))


def _updated(fit: Fit) -> Fit:
    return fit.with_model(fit.label_model.update(fit.model, _prior(fit)))


def _finished(fit: Fit) -> Fit:
    return fit.with_model(fit.label_model.finish(fit.model, _prior(fit)))


def _prior(fit: Fit) -> Floats:
    return normalize(fit.proba * fit.tilt)


def _scaled(fit: Fit) -> Fit:
    """Tilt the posteriors as little as will make each pool hold the backend's share of each class.

    There is a factor for each pool and class, and a row is multiplied by the geometric mean of its
    pools' factors. Each step multiplies a factor by the wanted count over the present one.

    References
    ----------
    Darroch and Ratcliff (1972), Generalized iterative scaling for log-linear models.
    """
    samples, scoring = fit.samples.link_rows, fit.samples.scoring
    rows, position = np.unique(samples.rows, return_inverse=True)
    shares, weight = scoring.shares[rows], np.bincount(position, samples.weight)[:, None]
    untilted = attrs.evolve(fit, tilt=1.0).posterior[rows]
    sizes = shares.T @ weight
    # The vertices are still the backend's flip rates, which give its Π̂ by Bayes' rule.
    class_sizes = np.linalg.lstsq(fit.vertices.T, sizes[:, 0])[0].clip(0)
    wanted = sizes * normalize(fit.vertices.T * class_sizes)
    log_factor = np.zeros(wanted.shape)
    for _ in range(_SCALINGS):
        counts = shares.T @ (weight * normalize(untilted * _exp(shares @ log_factor)))
        # One more row on each side keeps a class that a pool lacks from needing an infinite factor.
        log_factor += np.log((wanted + 1) / (counts + 1))
    return attrs.evolve(fit, tilt=_exp(scoring.shares @ log_factor))


def _exp(logs: Floats) -> Floats:
    """Return exp, up to a factor for each row, and never so small that a class is ruled out."""
    return np.asarray(np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-100)))
