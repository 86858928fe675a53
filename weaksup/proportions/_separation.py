"""The separation distance 1 − κ*(F | H), and the two-sample test that its lower bound gives."""

import warnings
from typing import Any

import attrs
from numpy.typing import ArrayLike

from weaksup.backends import Backend, VCBackend
from weaksup.exceptions import EqualSamplesWarning
from weaksup.proportions._proportion import estimate_proportion
from weaksup.typing import Features, Seed


@attrs.frozen(kw_only=True)
class Separation:
    """The result of `estimate_separation`.

    Attributes
    ----------
    distance : float
        The estimated share of the first sample that the second's distribution cannot account for.
        It is never below `lower_bound`.
    lower_bound : float
        A bound on the distance that holds at any sample size, on the terms of `VCBackend`.
    confidence_level : float
    """

    distance: float
    lower_bound: float
    confidence_level: float

    @property
    def differ(self) -> bool:
        """Whether the distributions differ, as a test at the level 1 − `confidence_level`."""
        return self.lower_bound > 0


def estimate_separation(
    first: Features,
    second: Features,
    *,
    backend: str | Backend = "class_probability",
    scorer: Any = None,
    cv: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> Separation:
    """Estimate the share of `first` that the distribution of `second` cannot account for.

    This separation distance is 0 only if the two have one distribution, and 1 if `second` has a
    region that `first` lacks. It is not symmetric: put first the rows in which something new may
    have appeared. The keywords are those of `estimate_proportion`.

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> today, yesterday = make_contaminated([[0.8, 0.2], [1, 0]], random_state=0)
    >>> result = estimate_separation(today, yesterday, random_state=0)
    >>> round(result.distance, 1), result.differ
    (0.2, True)
    """
    with warnings.catch_warnings(action="ignore", category=EqualSamplesWarning):
        proportion = estimate_proportion(
            first,
            second,
            backend=backend,
            scorer=scorer,
            cv=cv,
            sample_weight=sample_weight,
            groups=groups,
            confidence_level=confidence_level,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
    nu, _ = VCBackend(delta=(1 - confidence_level) / 2).bound(proportion.samples)
    lower_bound = 1 - float(nu.sum())
    return Separation(
        distance=max(1 - proportion.kappa, lower_bound),
        lower_bound=lower_bound,
        confidence_level=confidence_level,
    )
