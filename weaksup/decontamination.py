"""From a contamination model to Π̂ and the true class of each row."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from weaksup.backends import Backend
from weaksup.diagnostics import Diagnostics, diagnose, purity_is_in_question
from weaksup.evidence import find_unresolved
from weaksup.likelihood import calibrate, link_rows, posterior
from weaksup.link import Link
from weaksup.mixing import (
    complete,
    flip_rates_from_mixing,
    mixing_from_flip_rates,
    normalize,
    nu_from_mixing,
)
from weaksup.model import ContaminationModel
from weaksup.options import check_level
from weaksup.quantifier import Misfit, Quantifier
from weaksup.registry import resolve_backend
from weaksup.samples import Samples
from weaksup.scoring import Scoring
from weaksup.structure import match_classes
from weaksup.typing import Floats, Indices, Mask, Seed

# Beyond this, inverting Π̂ gives nothing but rounding error.
_SINGULAR = 1e10


@attrs.frozen(eq=False, kw_only=True)
class Decontamination:
    """The result of `decontaminate`.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    sample : ndarray of shape (n_rows,)
        The sample of each row.
    unlabeled : int or None
        The model's unlabeled sample.
    mixing : ndarray of shape (n_samples, n_classes)
        Π̂, or P(class | sample). The known entries are exactly as given.
    flip_rates : ndarray of shape (n_classes, n_samples)
        P(sample | class). With one sample for each label, P(given label | true class).
    class_shares : ndarray of shape (n_classes,)
        The true classes' shares of all rows together.
    posterior : ndarray of shape (n_rows, n_classes)
        Each row's true class, given its features and its sample.
    kappa : ndarray of shape (n_classes,), or None
    nu : ndarray of shape (n_classes, n_classes), or None
        The terms of equation (11) for Π̂, or None if it has no inverse.
    diagnostics : Diagnostics
    link : callable
        Maps the scores to P(class | features), at the class shares of the rows that were learnt.
    quantifier : Quantifier or None
        If every class has a pure sample, what finds the class shares of other batches.
    """

    classes: NDArray[Any]
    sample: Indices = attrs.field(repr=False)
    unlabeled: int | None = attrs.field(repr=False)
    mixing: Floats
    flip_rates: Floats
    class_shares: Floats
    posterior: Floats = attrs.field(repr=False)
    kappa: Floats | None = attrs.field(repr=False)
    nu: Floats | None = attrs.field(repr=False)
    diagnostics: Diagnostics
    link: Link = attrs.field(repr=False)
    quantifier: Quantifier | None = attrs.field(repr=False)


def decontaminate(
    model: ContaminationModel,
    *,
    backend: str | Backend = "class_probability",
    scorer: Any = None,
    cv: Any = None,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> Decontamination:
    """Estimate the unknown entries of Π, and the true class of each row.

    The classes must be jointly irreducible: each has a region where it is almost alone. If every
    class has a pure sample, they need only be linearly independent, and no backend is called.

    Parameters
    ----------
    model : ContaminationModel
    backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `MinmaxClassifier`.

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> samples = make_contaminated([[0.9, 0.1], [0.3, 0.7]], random_state=0)
    >>> decontaminate(ContaminationModel.from_samples(samples), random_state=0).mixing.round(1)
    array([[0.9, 0.1],
           [0.3, 0.7]])
    """
    scoring = Scoring(
        model, scorer=scorer, cv=cv, n_jobs=n_jobs, random_state=random_state, verbose=verbose
    )
    return decontaminate_scored(scoring, backend, confidence_level)


def decontaminate_scored(
    scoring: Scoring, backend: str | Backend, confidence_level: float
) -> Decontamination:
    """Decontaminate a model whose scoring pass the caller wants to keep."""
    backend = resolve_backend(backend)
    check_level(confidence_level, "confidence_level")
    model, samples = scoring.model, Samples.from_scoring(scoring)
    unresolved = np.zeros(len(model.classes), dtype=bool)
    if purity_is_in_question(model):
        unresolved = find_unresolved(link_rows(samples))
    quantifier, misfits = None, []
    if scoring.by_class:
        subsample = link_rows(samples)
        link = calibrate(subsample, np.eye(len(model.classes)))
        proba, quantifier = link(scoring.scores), Quantifier.from_samples(subsample, link)
        mixing, misfits = _quantify(model, proba, quantifier)
        sizes = np.bincount(model.sample, model.sample_weight)
        flip_rates, class_shares = flip_rates_from_mixing(mixing, sizes), normalize(sizes @ mixing)
        # These take probabilities at the pure samples' class shares to those within each sample.
        rates = mixing.T / quantifier.prior[:, None]
    else:
        mixing, flip_rates, class_shares = _estimate(model, samples, backend, unresolved)
        link = calibrate(link_rows(samples), flip_rates)
        proba, rates = link(scoring.scores), flip_rates
    diagnostics = diagnose(model, samples, mixing, unresolved, misfits, confidence_level)
    kappa = nu = None
    if (
        len(mixing) == len(mixing.T)
        and diagnostics.condition_number < _SINGULAR
        and np.diag(np.linalg.inv(mixing)).all()
    ):
        kappa, nu = nu_from_mixing(mixing)
    return Decontamination(
        classes=model.classes,
        sample=model.sample,
        unlabeled=model.unlabeled,
        mixing=mixing,
        flip_rates=flip_rates,
        class_shares=class_shares,
        posterior=posterior(proba, model.sample, rates),
        kappa=kappa,
        nu=nu,
        diagnostics=diagnostics,
        link=link,
        quantifier=quantifier,
    )


def _estimate(
    model: ContaminationModel, samples: Samples, backend: Backend, unresolved: Mask
) -> tuple[Floats, Floats, Floats]:
    """Return Π̂, the flip rates and the class shares, with the known entries in place."""
    mixing, known_rates, shares = model.mixing, model.flip_rates, normalize(samples.sizes)
    if unresolved.any():
        mixing = np.where(unresolved | unresolved[:, None], np.eye(len(mixing)), mixing)
    if np.isnan(mixing if known_rates is None else known_rates).any():
        estimate = backend.estimate_mixing(samples, mixing)
        mixing = complete(mixing, estimate[:, match_classes(estimate, mixing)])
    if known_rates is None:
        return mixing, flip_rates_from_mixing(mixing, shares), shares @ mixing
    flip_rates = complete(known_rates, np.nan_to_num(mixing.T) * shares)
    # The floor keeps a class in the model though chance has left it no share.
    class_shares = normalize(np.maximum(nnls(flip_rates.T, shares)[0], 1e-12))
    return mixing_from_flip_rates(flip_rates, class_shares), flip_rates, class_shares


def _quantify(
    model: ContaminationModel, proba: Floats, quantifier: Quantifier
) -> tuple[Floats, list[Misfit]]:
    """Return Π̂ when the classes are known, and how well it fits each sample that it estimates."""
    estimate, misfits = np.ones(model.mixing.shape), []
    for index in np.flatnonzero(np.isnan(model.mixing).any(axis=1)):
        rows = model.sample == index
        estimate[index], misfit = quantifier.quantify(proba[rows], model.sample_weight[rows])
        misfits.append(misfit)
    return complete(model.mixing, estimate), misfits
