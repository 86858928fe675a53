"""A regression of the gold rows' classes on the weak model, which it leaves only for good reason.

The logit of class c for a row is

    log(weak posterior of c) + Σ_t θ_t · (reading t of c) + Σ_d w_cd · (column d of the row)

A reading says something of each class, such as its share of the row's votes, and has one slope for
all classes. A column, such as whether some rule fired, has a coefficient for each class. All have
normal priors around 0, which is the weak model. With kernel features for columns, that is a
Gaussian process classifier (Rasmussen and Williams 2006, chapter 3), fitted at its mode.

Among many classes, only those with some gold rows get coefficients.
"""

from typing import Any

import attrs
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from weaksup.gold._design import Design
from weaksup.typing import Floats, Indices

N_FOLDS = 5
# Prior deviations of the coefficients of a constant, of the labels and of the features. Errors may
# follow the labels or the features, a little or a lot, so each setting is tried.
_SETTINGS = np.array([[1, labels, features] for labels in (0.5, 2) for features in (1, 4, 10)])
# The weak model's prior weight. A few rows cannot improve on it where it is right, and where it is
# wrong they soon outweigh this.
_TRUST_IN_WEAK = 0.9
# A few rows that all point one way are as likely to have been picked for it, in some way that no
# test foresees, as to be a sample. So this many get half of their correction, and ten a quarter.
_FEW_ROWS = 15
# With more gold rows than this, the settings are compared on so many, and the best is fitted.
_MOST_COMPARED = 300
# Up to this many classes all get coefficients. Among more, a class needs this many gold rows to
# learn any, and the search takes no more than this many classes.
_FEW_CLASSES, _LEAST_GOLD, _MOST_OWN = 32, 5, 100
# The other classes that a row keeps apart, and a claim to be one of them that beats any offset.
_LISTED, _SURE = 8, 1e6
# A typical p(1 − p). The search runs in steps of about one standard error, which this sets.
_CURVATURE = 0.1
_SEARCH: Any = {"maxiter": 25, "maxcor": 5, "ftol": 1e-5}


@attrs.frozen(eq=False, kw_only=True)
class Regression:
    """The mean of the fits that each leave out one fold of the gold rows.

    Attributes
    ----------
    slopes : ndarray of shape (n_readings,)
    own : ndarray of int, of shape (n_own,)
        The classes that have coefficients.
    coefficients : ndarray of shape (n_columns, n_own)
    held_out : ndarray of shape (n_gold, n_classes)
        Each gold row's class probabilities, by the fit that left it out.
    """

    slopes: Floats
    own: Indices
    coefficients: Floats
    held_out: Floats

    def predict(self, design: Design) -> Floats:
        """Return class probabilities of shape (n_rows, n_classes)."""
        shift = np.tensordot(self.slopes, design.readings, 1)
        shift[:, self.own] += design.columns @ self.coefficients
        return softmax(design.offset + shift, axis=1)


def fit_regression(design: Design, targets: Floats, folds: Indices) -> Regression:
    """Fit each setting of the priors, and average the fits by how well they predict held-out rows.

    Parameters
    ----------
    design : Design
        Of the rows to learn from, in random order.
    targets : ndarray of shape (n_rows, n_classes)
        How many times each row counts as each class. For a gold row, once as its own.
    folds : ndarray of int, of shape (n_rows,)
        -1 for a row that is no gold row, but part of the prior.
    """
    whole, own, rows = design, _own_classes(targets[folds >= 0]), slice(_MOST_COMPARED)
    design, targets, column = _narrowed(design, targets, own)
    first = design.first(_MOST_COMPARED)
    fits = _fit_folds(first, targets[rows], folds[rows], _SETTINGS, len(own))
    gains = _gains(design.offset[rows], fits[2], targets[rows], folds[rows])
    if len(targets) > _MOST_COMPARED:
        fits = _fit_folds(design, targets, folds, _SETTINGS[[gains.argmax()]], len(own))
        gains = _gains(design.offset, fits[2], targets, folds)
    prior_odds = (1 - _TRUST_IN_WEAK) / _TRUST_IN_WEAK / len(gains)
    weight = softmax(np.append(0, gains + np.log(prior_odds)))
    weight /= 1 + (_FEW_ROWS / np.sum(folds >= 0)) ** 3
    slopes, coefficients, shift = (np.tensordot(weight[1:], each, 1) for each in fits)
    held_out = softmax(whole.offset + np.take_along_axis(shift, column, axis=1), axis=1)
    return Regression(
        slopes=slopes, own=own, coefficients=coefficients, held_out=held_out[folds >= 0]
    )


def _own_classes(targets: Floats) -> Indices:
    """Return the classes that get coefficients: all of a few, or the commonest among the gold."""
    counts = targets.sum(axis=0)
    if len(counts) <= _FEW_CLASSES:
        return np.arange(len(counts))
    n_own = np.clip(np.sum(counts >= _LEAST_GOLD), 1, _MOST_OWN)
    return np.argsort(-counts, kind="stable")[:n_own]


def _narrowed(design: Design, targets: Floats, own: Indices) -> tuple[Design, Floats, Indices]:
    """Keep the `own` classes and each row's likeliest others, and merge its rest into one.

    The rest has their total probability and their mean readings, which is exact to first order in
    the slopes. The last result is the column that each class of each row went into.
    """
    n_rows, n_classes = targets.shape
    n_listed = min(_LISTED, n_classes - len(own))
    claim = design.offset + _SURE * (targets >= 1)
    claim[:, own] = -np.inf
    listed = np.hstack([np.tile(own, (n_rows, 1)), np.argsort(-claim, axis=1)[:, :n_listed]])
    column = np.full(targets.shape, listed.shape[1])
    np.put_along_axis(column, listed, np.arange(listed.shape[1]), axis=1)
    tables = design.offset[None], design.readings, targets[None]
    offset, readings, kept = (np.take_along_axis(each, listed[None], axis=2) for each in tables)
    if (in_rest := column == listed.shape[1]).any():
        rest = np.where(in_rest, design.offset, -np.inf)
        offset = np.dstack([offset, logsumexp(rest, axis=1)])
        readings = np.dstack([readings, np.vecdot(design.readings, softmax(rest, axis=1))])
        kept = np.dstack([kept, np.vecdot(targets, in_rest)])
    return attrs.evolve(design, offset=offset[0], readings=readings), kept[0], column


def _gains(offset: Floats, shifts: Floats, targets: Floats, folds: Indices) -> Floats:
    """Return what each of a stack of held-out shifts adds to the gold rows' log likelihood."""
    change = log_softmax(offset + shifts, axis=2) - log_softmax(offset, axis=1)
    return np.asarray(np.vecdot(change, targets) @ (folds >= 0))


def _fit_folds(
    design: Design, targets: Floats, folds: Indices, settings: Floats, n_own: int
) -> tuple[Floats, Floats, Floats]:
    """Maximise the posterior density for every setting and every fold that is left out.

    The problems are independent and small, so one search over the sum of their losses solves them
    all. It runs on each setting's principal components of the columns, of which there are no more
    than rows, each scaled to about its standard error. The first `n_own` classes get coefficients.

    Returns
    -------
    slopes : ndarray of shape (n_settings, n_readings)
    coefficients : ndarray of shape (n_settings, n_columns, n_own)
        Both are means over the folds.
    shift : ndarray of shape (n_settings, n_gold, n_classes)
        What is added to each row's offset by the fit that left it out.
    """
    (n_rows, n_classes), n_settings = design.offset.shape, len(settings)
    deviation = np.repeat(settings, [1, design.labels.shape[1], design.features.shape[1]], axis=1)
    left, strength, right = np.linalg.svd(design.columns * deviation[:, None], full_matrices=False)
    step = 1 / np.sqrt(1 + _CURVATURE * strength**2)[:, None]
    components = (left * strength[:, None] * step).astype(np.float32)
    # Arrays of logits are (n_settings, n_folds, n_classes, n_rows).
    readings = design.readings.mT.reshape(len(design.readings), -1)
    slope_step = 1 / np.sqrt(1 + _CURVATURE * design.readings.var(axis=2).sum(axis=1))
    readings = (readings * slope_step[:, None]).astype(np.float32)
    offset = np.ascontiguousarray(design.offset.T, dtype=np.float32)
    learnt = ((np.arange(N_FOLDS)[:, None] != folds)[:, None] * targets.T).astype(np.float32)
    counts = learnt.sum(axis=1, keepdims=True)
    shape, n_slopes = (n_settings, N_FOLDS, n_classes, n_rows), n_settings * N_FOLDS * len(readings)

    def unpack(point: Floats) -> tuple[Floats, Floats]:
        slopes = point[:n_slopes].reshape(n_settings, N_FOLDS, -1)
        return slopes, point[n_slopes:].reshape(n_settings, N_FOLDS * n_own, -1)

    def shifts(point: Floats) -> Floats:
        slopes, weights = unpack(point.astype(np.float32))
        shift: Floats = (slopes @ readings).reshape(shape)
        shift[:, :, :n_own] += (weights @ components.mT).reshape(*shape[:2], n_own, n_rows)
        return shift

    def loss(point: Floats) -> tuple[float, Floats]:
        logits = shifts(point) + offset
        logits -= logits.max(axis=2, keepdims=True)
        odds = np.exp(logits.clip(-60))  # smaller numbers are very slow in single precision
        total = odds.sum(axis=2, keepdims=True)
        surprise = np.sum(counts * np.log(total), dtype=float)
        surprise -= np.sum(learnt * logits, dtype=float)
        error = odds * (counts / total) - learnt
        slopes, weights = unpack(point)
        pull = np.append(slopes * slope_step**2, weights * step**2)
        gradient = np.append(
            error.reshape(n_settings, N_FOLDS, -1) @ readings.T,
            error[:, :, :n_own].reshape(n_settings, -1, n_rows) @ components,
        )
        return surprise + pull @ point / 2, gradient + pull

    start = np.zeros(n_slopes + strength.size * N_FOLDS * n_own)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=_SEARCH).x
    slopes, weights = unpack(best)
    weights = weights.reshape(n_settings, N_FOLDS, n_own, -1).mean(axis=1)
    return (
        slopes.mean(axis=1) * slope_step,
        ((weights * step) @ right * deviation[:, None]).mT,
        shifts(best)[:, folds, :, np.arange(n_rows)].swapaxes(0, 1).astype(float),
    )
