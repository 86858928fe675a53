"""Mixture proportion estimation: how much of a mixture the components make up."""

from functools import cached_property
from typing import Any

import attrs
from numpy.typing import ArrayLike

from weaksup import uncertainty
from weaksup.backends import Backend
from weaksup.backends.base import checked_nu
from weaksup.model import ContaminationModel
from weaksup.options import check_level
from weaksup.registry import resolve_backend
from weaksup.samples import Samples
from weaksup.scoring import Scoring
from weaksup.structure import with_pure_components
from weaksup.typing import Features, Floats, Seed


@attrs.frozen(eq=False, kw_only=True)
class Proportion:
    """The result of `estimate_proportion`.

    The interval and the bound need scores. With a backend that reads only features, the rows are
    scored when either is first read.

    Attributes
    ----------
    kappa : float
        κ̂, the components' share of the mixture.
    nu : ndarray of shape (n_components,)
        Each component's share. They sum to `kappa`.
    confidence_level : float
    samples : Samples
        The rows that were read, with their scores.
    """

    kappa: float
    nu: Floats
    confidence_level: float
    samples: Samples = attrs.field(repr=False)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """(low, high) for κ. Its lower end assumes irreducibility."""
        return uncertainty.interval(self.samples, self.nu, self.confidence_level)

    @cached_property
    def upper_bound(self) -> float:
        """A one-sided bound on κ, never below `kappa`. It holds without irreducibility."""
        bound = uncertainty.upper_bound(self.samples, self.nu, self.confidence_level)
        return max(bound, self.kappa)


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
    """Estimate κ in F = (1 − κ) G + Σ ν_i H_i, from samples of F and of each H_i.

    What data can show is κ*, the greatest such κ. The two are equal if G is irreducible, that is,
    if it holds no copy of the components.

    Parameters
    ----------
    mixture : array-like, sparse matrix or data frame
        Rows drawn from F.
    *components : array-like, sparse matrix or data frame
        Rows drawn from each H_i, with the same features.
    sample_weight, groups : array-like, optional
        One value for each row: the mixture's, then each component's.
    backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `MinmaxClassifier`. Precomputed scores have the mixture's column first.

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
        sample_names=["mixture", *(f"component {k + 1}" for k in range(len(components)))],
        unlabeled=0,
        sample_weight=sample_weight,
        groups=groups,
    )
    scoring = Scoring(
        model, scorer=scorer, cv=cv, n_jobs=n_jobs, random_state=random_state, verbose=verbose
    )
    samples = Samples.from_scoring(scoring)
    nu = checked_nu(backend, samples)
    return Proportion(
        kappa=min(float(nu.sum()), 1.0), nu=nu, confidence_level=confidence_level, samples=samples
    )
