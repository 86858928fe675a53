"""From a contamination model to Π̂ and the true class of each row. Every problem comes this way."""

import warnings
from functools import partial
from typing import Any

import attrs
import numpy as np

from weaksup._utils.rows import effective_weights
from weaksup._utils.validation import check_level
from weaksup.backends import Backend
from weaksup.calibration import Link
from weaksup.config import resolve_backend
from weaksup.diagnostics import Diagnostics, diagnose, supported_mixing
from weaksup.estimation._gold import correct_estimate
from weaksup.estimation._gold_rows import CorrectedRows
from weaksup.estimation._result import Decontamination
from weaksup.estimation._turns import estimate
from weaksup.exceptions import IdentificationWarning
from weaksup.gold import RowLabels
from weaksup.label_models import ConstantRates, Estimate, Fit, MixingEstimate, choose_label_model
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, Gold
from weaksup.scoring import Samples, Scorer, Scoring
from weaksup.typing import Features, Floats, Seed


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
    """Estimate the true classes' shares of each sample, and the true class of each row.

    The classes must be jointly irreducible: each has a region where it is almost alone. If every
    class has a pure sample, they need only be linearly independent.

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
    return learn_classes(
        model,
        backend=backend,
        scorer=scorer,
        cv=cv,
        confidence_level=confidence_level,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    ).decontamination


@attrs.frozen(eq=False, kw_only=True)
class LearntClasses:
    """The result of `learn_classes`. It holds the training rows, so keep only what you need of it.

    Attributes
    ----------
    decontamination : Decontamination
    """

    decontamination: Decontamination
    estimate: Estimate = attrs.field(repr=False)
    gold: CorrectedRows | None = attrs.field(repr=False, default=None)

    @property
    def scores(self) -> Floats:
        """The training rows' scores of the weak labels, which did not see their own."""
        fit, scoring = self.estimate.fit, self.estimate.fit.samples.scoring
        is_same = scoring.model is scoring.input_model
        return fit.scores if is_same else fit.scorer.predict(scoring.input_model.X)

    @property
    def proba(self) -> Floats:
        """P(class | features) of the training rows, from those scores."""
        return self.estimate.fit.link(self.scores)

    @property
    def n_units(self) -> int:
        """How many independent rows were scored. Related rows count once."""
        return int(self.estimate.fit.samples.scoring.units.max()) + 1

    @property
    def predict_proba(self) -> "ClassProbabilities":
        """The function that gives the same for new rows. It can be pickled, and holds no rows."""
        return ClassProbabilities(self.estimate.fit.scorer, self.estimate.fit.link)


def _without_rows(scorer: Scorer) -> Scorer:
    return scorer.without_rows()


@attrs.frozen(eq=False)
class ClassProbabilities:
    """P(class | features), at the class shares of the rows that were learnt."""

    scorer: Scorer = attrs.field(converter=_without_rows)
    link: Link

    def __call__(self, X: Features) -> Floats:
        return self.link(self.scorer.predict(X))


def learn_classes(
    model: ContaminationModel,
    *,
    backend: str | Backend = "class_probability",
    confidence_level: float = 0.95,
    **options: Any,
) -> LearntClasses:
    """Decontaminate a model, and keep its P(class | features) for these rows and for new ones.

    The keywords are those of `weaksup.decontaminate`.
    """
    backend = resolve_backend(backend)
    check_level(confidence_level, "confidence_level")
    if model.gold is None:
        return _learn(model, backend, confidence_level, options)
    with warnings.catch_warnings(record=True, action="always") as caught:
        learnt = _learn(model, backend, confidence_level, options)
    learnt = _with_gold(learnt, model.gold, confidence_level)
    for each in caught:
        # Doubts of the weak labels alone are what gold rows are there to settle.
        if learnt.gold is None or not issubclass(each.category, IdentificationWarning):
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return learnt


def _learn(
    model: ContaminationModel, backend: Backend, confidence_level: float, options: dict[str, Any]
) -> LearntClasses:
    label_model = choose_label_model(model)
    samples = Samples.from_scoring(Scoring(model, label_model.pools(model), **options))
    found = estimate(samples, label_model, backend)
    diagnostics = diagnose(
        samples,
        found.pool_mixing,
        noise=found.noise,
        rates=found.rates,
        interchangeable=found.interchangeable,
        unresolved=model.classes[found.unresolved].tolist(),
        misfits=found.misfits,
        confidence_level=confidence_level,
    )
    return LearntClasses(
        decontamination=_result(found, diagnostics, confidence_level), estimate=found
    )


def _with_gold(learnt: LearntClasses, gold: Gold, confidence_level: float) -> LearntClasses:
    weak, acted_on = learnt.decontamination, supported_estimate(learnt)
    posterior = weak.posterior if acted_on is learnt.estimate else input_posterior(acted_on)
    found = correct_estimate(
        learnt.estimate, posterior, weak.posterior, gold.codes, confidence_level
    )
    weak = attrs.evolve(weak, checked=gold.rows)
    if found is None:
        pinned = attrs.evolve(weak, posterior=gold.pin(weak.posterior))
        return attrs.evolve(learnt, decontamination=pinned)
    mixing = found.by_sample.mixing
    result = attrs.evolve(
        weak,
        mixing=mixing,
        supported_mixing=mixing,
        flip_rates=found.by_sample.flip_rates,
        uncertainty=found.by_sample.uncertainty,
        pooled=found.by_label,
        whole=found.whole,
        class_shares=normalize(found.whole.uncertainty.sizes @ found.whole.mixing),
        posterior=found.rows.posterior,
        measured_posterior=None,
        gold=found.rows.corrected.findings,
    )
    return attrs.evolve(learnt, decontamination=result, gold=found.rows)


def supported_estimate(learnt: LearntClasses) -> Estimate:
    """Return the estimate to act on, which has no noise that may be mere overlap."""
    found, result = learnt.estimate, learnt.decontamination
    if not (result.diagnostics.may_be_clean or result.diagnostics.overlapping):
        return found
    mixing, rates = result.supported_mixing, result.supported_flip_rates
    fit = Fit.at_rates(found.fit.samples, ConstantRates(mixing=mixing, flip_rates=rates), rates)
    return attrs.evolve(
        found, fit=fit, posterior=fit.posterior, sample_likelihood=rates, pool_mixing=mixing
    )


def input_posterior(found: Estimate) -> Floats:
    """Return the posteriors of the caller's rows, which may not be the ones that were scored."""
    scoring, rates = found.fit.samples.scoring, found.sample_likelihood
    if scoring.model is scoring.input_model:
        return found.posterior
    posterior = partial(found.fit.link.posterior, np.asfortranarray(rates))
    return scoring.map_input(posterior, len(rates))


def _result(found: Estimate, diagnostics: Diagnostics, confidence_level: float) -> Decontamination:
    model = found.fit.samples.scoring.input_model
    by_sample = by_label = _with_doubts(found.by_sample, found, diagnostics, confidence_level)
    if found.by_label is not found.by_sample:
        by_label = _with_doubts(found.by_label, found, diagnostics, confidence_level)
    mixing, sizes = by_sample.mixing, by_sample.uncertainty.sizes
    class_sizes, scored = by_label.uncertainty.sizes @ by_label.mixing, found.fit.model
    if scored.several_each is not None:
        # A row that names no label, such as one on which no rule fires, counts by its posterior.
        has_none = np.diff(scored.several_each.indptr) == 0
        class_sizes += (effective_weights(scored.sample_weight) * has_none) @ found.posterior
    return Decontamination(
        classes=model.classes,
        sample_names=model.sample_names,
        sample=model.sample,
        counted=model.sample_weight > 0,
        unlabeled=model.unlabeled,
        mixing=mixing,
        flip_rates=by_sample.flip_rates,
        supported_mixing=supported_mixing(diagnostics, mixing, sizes, model.classes),
        class_shares=normalize(class_sizes),
        posterior=input_posterior(found),
        diagnostics=diagnostics,
        measured_posterior=None if found.measured is None else input_posterior(found.measured),
        link=found.fit.link,
        likelihood=found.sample_likelihood,
        quantifier=found.quantifier,
        pooled=by_label,
        whole=by_label,
        row_labels=None if model.several_each is None else RowLabels.of(model.several_each),
        label_model=found.fit.label_model,
        uncertainty=by_sample.uncertainty,
    )


def _with_doubts(
    rates: MixingEstimate, found: Estimate, diagnostics: Diagnostics, confidence_level: float
) -> MixingEstimate:
    """Widen an estimate's intervals for whatever the diagnostics doubt."""
    scoring, sizes = found.fit.samples.scoring, rates.uncertainty.sizes
    unidentified = np.full(len(sizes), not diagnostics.distinguishable)
    unidentified[found.unresolved] |= not found.borrowed
    supported = supported_mixing(diagnostics, rates.mixing, sizes, scoring.model.classes)
    uncertainty = attrs.evolve(
        rates.uncertainty,
        unidentified=unidentified,
        inseparable=[*scoring.pools.inseparable, *found.interchangeable],
        may_be_clean=diagnostics.may_be_clean,
        unsupported=0.0 if supported is rates.mixing else rates.mixing - supported,
        estimate=rates.mixing,
        confidence_level=confidence_level,
        seed=scoring.seed,
    )
    return attrs.evolve(rates, uncertainty=uncertainty)
