"""A label model with the class probabilities that it is fitted to, and what is read off them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup.calibration import Link, calibrate, calibrate_rows
from weaksup.diagnostics import NoiseEvidence, Rates
from weaksup.intervals import CountSampler, Uncertainty
from weaksup.label_models._quantifier import Quantifier
from weaksup.mixing import complete, factors_for_shares, normalize
from weaksup.model import ContaminationModel
from weaksup.scoring import Samples, Scorer
from weaksup.typing import Floats, Indices, Mask

if TYPE_CHECKING:
    from weaksup.label_models._base import LabelModel

# A tilt whose factors are all above the first was found in full. So many tilts reach any link.
_SLIGHT_TILT, _MOST_TILTS = 1e-6, 8


@attrs.frozen(eq=False, kw_only=True)
class Fit:
    """One state of the estimation. Each step returns another.

    Attributes
    ----------
    samples : Samples
        The pools.
    label_model : LabelModel
    scorer : Scorer
    scores : ndarray of shape (n_rows, n_columns)
        Its held-out scores.
    vertices : ndarray of shape (n_classes, n_columns)
        What they would be for a row that is surely of each class. For the first scores, that is
        the pools' flip rates.
    link : Link
    proba : ndarray of shape (n_rows, n_classes)
        P(class | features): the link's reading of the scores.
    tilt : ndarray of shape (n_rows, n_classes), or 1
        The factors on the likelihood that hold the posteriors to the backend's estimate.
    """

    samples: Samples
    label_model: "LabelModel"
    scorer: Scorer
    scores: Floats
    vertices: Floats
    link: Link
    proba: Floats
    tilt: Floats | float = 1.0

    @classmethod
    def at_rates(cls, samples: Samples, label_model: "LabelModel", flip_rates: Floats) -> Self:
        """Calibrate the first scores at the pools' flip rates, of shape (n_classes, n_pools)."""
        scoring, link = samples.scoring, calibrate(samples.link_rows, flip_rates)
        return cls(
            samples=samples,
            label_model=label_model,
            scorer=scoring.scorer,
            scores=scoring.scores,
            vertices=flip_rates,
            link=link,
            proba=link(scoring.scores),
        )

    @property
    def model(self) -> ContaminationModel:
        return self.samples.scoring.model

    @cached_property
    def likelihood(self) -> Floats:
        """P(weak labels | class, row), of shape (n_rows, n_classes)."""
        likelihood = np.asarray(self.label_model.likelihood(self.model), dtype=float)
        name = f"{type(self.label_model).__name__}.likelihood"
        if likelihood.shape != self.proba.shape:
            raise ValueError(
                f"{name} must return a table of rows by classes, of shape {self.proba.shape}, got "
                f"{likelihood.shape}."
            )
        if not (likelihood.min() >= 0 and np.isfinite(likelihood.max())):
            raise ValueError(f"{name} must return finite numbers that are not negative.")
        if (impossible := ~likelihood.any(axis=1) & (self.model.sample_weight > 0)).any():
            raise ValueError(
                f"{name} is 0 for every class in row {impossible.argmax()}, so that no class could "
                "have given that row its weak labels."
            )
        return np.asarray(likelihood * self.tilt)

    @cached_property
    def posterior(self) -> Floats:
        """P(class | features, weak labels), by Bayes' rule."""
        return self.label_model.constrain(self.model, normalize(self.proba * self.likelihood))

    def with_model(self, label_model: "LabelModel") -> Self:
        if not hasattr(label_model, "likelihood"):
            raise TypeError(
                f"{type(self.label_model).__name__}.update must return the fitted label model, got "
                f"{type(label_model).__name__}."
            )
        return attrs.evolve(self, label_model=label_model)

    def recalibrated(self) -> Self:
        """Fit the link again, to each row's own likelihood."""
        rows = self.samples.by_row.link_rows
        link = calibrate_rows(rows, self.scores, self.likelihood, self.vertices)
        return attrs.evolve(self, link=link, proba=link(self.scores)).at_class_shares()

    def at_class_shares(self) -> Self:
        """Tilt the link to the label model's class shares, if it has any."""
        if (shares := self.label_model.class_shares(self.model)) is None:
            return self
        link, proba = self.link, self.proba
        # Rules may leave the link's own shares so far off that its probabilities are rounded to
        # their floor. Each tilt then shows only a part of what is needed.
        for _ in range(_MOST_TILTS):
            factors = factors_for_shares(proba, self.model.sample_weight, shares)
            link = link.tilted(factors)
            proba = link(self.scores)
            if factors.min() > _SLIGHT_TILT:
                break
        return attrs.evolve(self, link=link, proba=proba)

    def rescored(self, scorer: Scorer, posterior: Floats) -> Self:
        """Fit a scorer to posteriors, and calibrate its scores against the weak labels."""
        scoring = self.samples.scoring
        # Rows that were kept from the first scores now have posteriors to teach.
        weight = None if scoring.pools.deferred is None else self.model.sample_weight
        scores = scoring.fit_score(scorer, posterior @ scoring.pools.merge, weight)
        vertices = scoring.pools.merge.toarray()
        return attrs.evolve(self, scorer=scorer, scores=scores, vertices=vertices).recalibrated()


@attrs.frozen(eq=False, kw_only=True)
class MixingEstimate:
    """How some samples mix the classes.

    Attributes
    ----------
    names : ndarray of shape (n_samples,)
    mixing : ndarray of shape (n_samples, n_classes)
    flip_rates : ndarray of shape (n_classes, n_samples)
    uncertainty : Uncertainty
    """

    names: NDArray[Any]
    mixing: Floats
    flip_rates: Floats
    uncertainty: Uncertainty = attrs.field(repr=False)

    @property
    def n_merged(self) -> int:
        """How many classes are never named, or never apart from an earlier one."""
        groups = self.uncertainty.inseparable
        return int(np.sum(self.uncertainty.sizes == 0) + np.sum(groups) - len(groups))

    @property
    def is_solvable(self) -> bool:
        """Whether the contamination can be undone, for all the other classes."""
        return bool(np.linalg.matrix_rank(self.mixing) >= len(self.flip_rates) - self.n_merged)

    @classmethod
    def count(
        cls,
        fit: Fit,
        names: NDArray[Any],
        membership: sparse.csr_array,
        known: Floats | None = None,
        annotator: Indices | None = None,
    ) -> Self:
        """Add up the posteriors in each sample, given its rows as (n_rows, n_samples)."""
        evidence = fit.samples.evidence
        weight = evidence.weight * evidence.for_means
        counts = membership.T @ (fit.posterior * weight[:, None])
        known = np.full(counts.shape, np.nan) if known is None else known
        mixing = complete(known, counts)
        sampler = CountSampler.measure(membership, weight, fit.posterior, mixing, known, annotator)
        return cls(
            names=names,
            mixing=mixing,
            flip_rates=sampler.flip_rates(counts.T),
            uncertainty=Uncertainty(sampler=sampler, known=known, sizes=membership.T @ weight),
        )


@attrs.frozen(eq=False, kw_only=True)
class Estimate:
    """What every label model reports to the later stages.

    Attributes
    ----------
    fit : Fit
    posterior : ndarray of shape (n_rows, n_classes)
    sample_likelihood : ndarray of shape (n_classes, n_samples)
        What the posterior multiplies P(class | features) by, for a row of each sample.
    by_sample, by_label : MixingEstimate
        Of the model's samples, and of the rows that name each label. Often they are the same.
    pool_mixing : ndarray of shape (n_pools, n_classes)
    noise : NoiseEvidence or None
        None if it is not in question that the samples are contaminated.
    measured : Estimate or None
        The estimate without any errors that are only inferred, if it has some.
    rates : str
        As in `Diagnostics`.
    interchangeable : list of ndarray of shape (n_classes,)
        Groups of classes whose names could be swapped.
    unresolved : ndarray of int
        The classes whose samples were too small to estimate.
    borrowed : bool
        Whether those have the other classes' usual rates, and so need no wider intervals.
    quantifier : Quantifier, optional
        What finds the class shares of further batches, if they can be found.
    misfits : list of str
        What is wrong with each batch that is no mixture of the classes.
    """

    fit: Fit
    posterior: Floats
    sample_likelihood: Floats
    by_sample: MixingEstimate
    by_label: MixingEstimate
    pool_mixing: Floats
    noise: NoiseEvidence | None = None
    measured: "Estimate | None" = None
    rates: Rates = "other"
    interchangeable: list[Mask] = attrs.Factory(list)
    unresolved: Indices = attrs.Factory(lambda: np.empty(0, dtype=int))
    borrowed: bool = False
    quantifier: Quantifier | None = None
    misfits: list[str] = attrs.Factory(list)
