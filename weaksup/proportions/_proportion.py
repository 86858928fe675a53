"""Mixture proportion estimation: how much of a mixture the components make up."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weaksup._utils.pickles import Stamped
from weaksup._utils.summary import Summary, Table, percent, with_interval
from weaksup._utils.validation import check_level
from weaksup.backends import Backend, ClassProbabilityBackend, EvidenceCurve
from weaksup.backends.base import checked_nu
from weaksup.config import resolve_backend
from weaksup.diagnostics import explain_no_difference, p_value_of_no_difference
from weaksup.exceptions import EqualSamplesWarning, warn
from weaksup.intervals import Interval, Uncertainty, VertexSampler, upper_bound
from weaksup.mixing import complete
from weaksup.model import ContaminationModel, with_pure_components
from weaksup.scoring import Findings, Samples, Scoring
from weaksup.typing import Features, Floats, Seed


@attrs.frozen(eq=False, kw_only=True)
class Proportion(Stamped):
    """The result of `estimate_proportion`. `str` gives a summary, as does a notebook.

    Everything but `kappa` and `nu` needs scores. With a backend that reads only features, the rows
    are scored when first needed.

    Attributes
    ----------
    kappa : float
        The components' share of the mixture.
    nu : ndarray of shape (n_components,)
        Each component's share. They sum to `kappa`.
    confidence_level : float
    findings : Findings
        How the columns were read, which rows are copies, and where the mixture differs.
    samples : Samples
        The rows that were read, with their scores.
    backend : Backend
        What read them.
    """

    kappa: float
    nu: Floats
    confidence_level: float
    findings: Findings = attrs.field(repr=False)
    samples: Samples = attrs.field(repr=False)
    backend: Backend = attrs.field(repr=False)

    @property
    def component_names(self) -> list[str]:
        """What messages, summaries and plots call the components."""
        return _component_names(len(self.nu))

    @cached_property
    def distinguishable(self) -> bool:
        """Whether the scores tell mixture from components. If not, `kappa` could be anything."""
        return p_value_of_no_difference(self.samples.as_seen()) < 1 - self.confidence_level

    @property
    def interval(self) -> tuple[float, float]:
        """(low, high) around `kappa`. Its lower end is too high if the rest is not irreducible."""
        low, high = self._uncertainty.interval(1 - self._uncertainty.draws[0][:, 0, 0], self.kappa)
        return float(low), float(high)

    @property
    def nu_interval(self) -> Interval:
        """(low, high) for each component's share."""
        return self._uncertainty.interval(self._uncertainty.draws[0][:, 0, 1:], self.nu)

    @cached_property
    def upper_bound(self) -> float:
        """A one-sided bound on the share, never below `kappa`. It assumes nothing of the rest."""
        bound = upper_bound(self.samples, self.nu, self.confidence_level)
        return max(bound, self.kappa)

    @cached_property
    def evidence(self) -> EvidenceCurve:
        """The backend's curve, which shows where `kappa` lies and whether it `levels_off`."""
        return self.backend.evidence(self.samples, self.nu, self.confidence_level)

    def __getstate__(self) -> dict[str, Any]:
        """Keep the user's strings out of a pickle, by settling first all that reads them."""
        state, scoring = attrs.asdict(self, recurse=False), self.samples.scoring.without_strings()
        if scoring is not self.samples.scoring:
            of_rows = attrs.evolve(self.samples.evidence, scoring=scoring)
            samples = attrs.evolve(self.samples, scoring=scoring, evidence=of_rows)
            state |= {"samples": samples, "evidence": self.evidence}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()

    def _summary(self) -> Summary:
        rows = [["share", "estimate"], ["kappa", with_interval(self.kappa, *self.interval)]]
        if len(self.nu) > 1:
            shares = map(with_interval, self.nu, *self.nu_interval)
            rows += map(list, zip(self.component_names, shares, strict=True))
        if not self.distinguishable:
            verdict = "The scores do not tell the samples apart, so kappa could be anything."
        else:
            doubt = "" if self.evidence.levels_off else ", so kappa may be lower"
            verdict = f"Evidence: {self.evidence.verdict.lower()}{doubt}."
        level = percent(self.confidence_level)
        return Summary(
            f"Mixture proportion by {type(self.backend).__name__}",
            [Table(f"Shares of the mixture, with {level} intervals", rows)],
            [
                "These assume that the components have a region to themselves.",
                f"One-sided {level} bound, which does not: kappa <= {self.upper_bound:.3f}.",
                verdict,
                *self.findings.remarks,
            ],
        )

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        samples, known = self.samples.link_rows, with_pure_components(len(self.nu))
        # Some backends err upwards by design, so all share the default one's interval.
        nu = (
            self.nu if self.backend.refines else ClassProbabilityBackend().estimate_nu(self.samples)
        )
        mixing = complete(known, np.append(1 - nu.sum(), nu))
        return Uncertainty(
            sampler=VertexSampler.around(samples, mixing, known),
            known=known,
            sizes=samples.sizes,
            unidentified=np.full(len(known), not self.distinguishable),
            confidence_level=self.confidence_level,
            seed=samples.seed,
        )


def estimate_proportion(
    mixture: Features,
    *components: Features,
    backend: str | Backend = "class_probability",
    scorer: Any = None,
    cv: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> Proportion:
    """Estimate what share of a mixture comes from components, of which you have rows too.

    Data can only show the greatest share that the components could make up. That is the true share
    if the rest of the mixture is *irreducible*: the components have a region where the rest has
    almost no rows. Otherwise the estimate is too high.

    Parameters
    ----------
    mixture : array-like, sparse matrix or data frame
        Rows of the components and of an unknown rest.
    *components : array-like, sparse matrix or data frame
        Further rows of each component alone, with the same features.
    sample_weight, groups : array-like, optional
        One value for each row: the mixture's, then each component's.
    backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `MinmaxClassifier`. Precomputed scores have the mixture's column first.

    Returns
    -------
    result : Proportion

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> mixture, component = make_contaminated([[0.7, 0.3], [0, 1]], random_state=0)
    >>> result = estimate_proportion(mixture, component, random_state=0)
    >>> round(result.kappa, 1)
    0.3
    """
    if not components:
        raise TypeError("estimate_proportion needs a mixture and at least one component.")
    backend = resolve_backend(backend)
    check_level(confidence_level, "confidence_level")
    model = ContaminationModel.from_samples(
        [mixture, *components],
        mixing=with_pure_components(len(components)),
        sample_names=["mixture", *_component_names(len(components))],
        unlabeled=0,
        sample_weight=sample_weight,
        groups=groups,
    )
    scoring = Scoring(
        model,
        scorer=scorer,
        cv=cv,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
        may_subsample=False,  # the bound should count every row
    )
    samples, findings = Samples.from_scoring(scoring), scoring.findings
    nu = checked_nu(backend, samples)
    result = Proportion(
        kappa=min(float(nu.sum()), 1.0),
        nu=nu,
        confidence_level=confidence_level,
        findings=findings,
        samples=samples,
        backend=backend,
    )
    if scoring.has_scored and not result.distinguishable:
        message = explain_no_difference("the samples {}", is_stored=scoring.is_precomputed)
        warn(message, EqualSamplesWarning)
    return result


def _component_names(n_components: int) -> list[str]:
    return [f"component {k + 1}" for k in range(n_components)]
