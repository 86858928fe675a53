"""The estimator of Blanchard and Scott (2014), equation (10): an upper bound on κ*."""

import numpy as np

from weaksup._utils.validation import check_choice, check_level
from weaksup.backends.base import Backend
from weaksup.backends.vc_bounds import Draws, family_delta, paper_epsilon, tight_bounds
from weaksup.backends.vc_sets import Family, cell_families, score_families
from weaksup.discrete import greatest_nu
from weaksup.exceptions import warn
from weaksup.scoring import Samples
from weaksup.typing import Floats

# Above the linear programme's feasibility tolerance, and far below any margin.
_TOLERANCE = 1e-6
# If κ̂ is 1 even with margins this narrow, the samples are to blame and not the margins. Two
# samples of 10,000 rows from one distribution rarely differ by twice this on a level set.
_NARROW_MARGIN = 0.02


class VCBackend(Backend):
    """Equation (10) of Blanchard and Scott (2014), which is at least κ* with a stated probability.

    κ̂ is the greatest Σν with Σ ν_i lower(H_i(C)) ≤ upper(F(C)) for every set C in the families
    C_1, C_2, ..., where the bounds on C_k spend 6 δ / (π k)². It errs upwards by design, and
    needs thousands of rows. For the nearest estimate use `"class_probability"`.

    Parameters
    ----------
    sets : {"scores", "cells"}, default="scores"
        Level sets of held-out scores, or dyadic cells of the features and their unions. Cells
        need no scorer, and suit a few features or discrete data, where they end as the distinct
        values and κ̂ tends to κ*.
    constants : {"tight", "paper"}, default="tight"
        "paper" uses ε = 3 √((V_k log(n + 1) − log(δ/2)) / n), over all thresholds or all unions.
        "tight" lists a few of those sets, and gives each a bound of its own: Clopper and
        Pearson's, or under weights or groups the better of Chernoff's and Hoeffding's.
    delta : float or "auto", default="auto"
        δ_i, the chance that each sample's bounds may fail. "auto" is 1 / n_i, for the sample's
        effective number of independent rows.

    Warns
    -----
    IdentificationWarning
        If κ̂ is 1 because the margins are too wide. A decontamination raises ValueError at any
        κ̂ of 1, which leaves no residue to estimate Π from.

    Notes
    -----
    Half of the rows choose the sets: they fit the scorer, and fix directions, thresholds and the
    cells' edges. Only the other half is counted. So κ̂ ≥ κ* with probability at least 1 − Σδ_i
    (Proposition 2(a)) at any sample size, with any scorer and without irreducibility, provided:

    - Units are independent. A unit is a row, a group, or the copies of one record. It counts as
      one draw, however many rows or how much weight it has. Samples may share units.
    - Weights and groups do not depend on the features drawn. Weights that do, such as importance
      weights or the counts of a frequency table, are not covered: repeat a table's rows instead.
      Nor, with few rows for each value, are equal rows that were drawn independently but are
      taken for copies.
    - If the rows of a sample differ in distribution, as in a blend, its F or H_i is taken to be
      their weighted mean over the counted half.
    - Precomputed scores come from a model that saw none of these rows. Cross-validated ones
      depend on each other's labels, and make the guarantee approximate.
    - The options and `random_state` were not picked for the answer that they give.

    The guarantee is for each κ̂ = Σν, not for a single ν_i or an entry of Π̂. Overestimating κ
    makes Π̂ show more noise than there is.

    Examples
    --------
    >>> from weaksup import estimate_proportion
    >>> from weaksup.datasets import make_contaminated
    >>> samples = make_contaminated([[0.7, 0.3], [0, 1]], 5000, random_state=0)
    >>> 0.3 <= estimate_proportion(*samples, backend=VCBackend(), random_state=0).kappa < 0.4
    True
    """

    def __init__(
        self, *, sets: str = "scores", constants: str = "tight", delta: float | str = "auto"
    ) -> None:
        self.sets = sets
        self.constants = constants
        self.delta = delta

    def estimate_nu(self, samples: Samples) -> Floats:
        nu, families = self.bound(samples)
        if _is_whole(nu) and not _shows_no_residue(samples, families):
            warn(f"The vc bound is vacuous: it cannot rule out kappa = 1 {self._advice(samples)}")
        return nu

    def estimate_mixing(self, samples: Samples, known: Floats) -> Floats:
        return _Refusing(self).estimate_mixing(samples, known)

    def bound(self, samples: Samples) -> tuple[Floats, list[Family]]:
        """Return ν̂ and the families behind it, of which there are none if a half lacks a sample."""
        check_choice(self.sets, "sets", ("scores", "cells"))
        check_choice(self.constants, "constants", ("tight", "paper"))
        sizes = np.array([each.size for each in _draws(samples)])
        if isinstance(self.delta, str):
            check_choice(self.delta, "delta (if not a number)", ("auto",))
            delta = 1 / sizes
        else:
            delta = np.full(len(sizes), check_level(self.delta, "delta"))

        on_scores, is_tight = self.sets == "scores", self.constants == "tight"
        unbounded = np.full(len(sizes) - 1, 1 / (len(sizes) - 1))
        if sizes.min() < 1 + _TOLERANCE:
            return unbounded, []
        first, second = samples.split()
        if not (first.sizes.all() and second.sizes.all()):
            return unbounded, []

        chosen_on, counted = _draws(first), _draws(second)
        families = (score_families if on_scores else cell_families)(
            first, second, lambda masses: tight_bounds(masses, chosen_on, delta), few=is_tight
        )
        return (tight_nu if is_tight else paper_nu)(families, counted, delta), families

    def _advice(self, samples: Samples) -> str:
        sizes = ", ".join(f"{each.size:.0f}" for each in _draws(samples))
        tighter = "" if self.constants == "tight" else ", or try constants='tight'"
        return (
            f"from data worth {sizes} independent rows. "
            f"Use backend='class_probability', which needs far fewer{tighter}."
        )


class _Refusing(Backend):
    """Makes a decontamination's κ̂ calls, and stops at the first that leaves no residue."""

    def __init__(self, backend: VCBackend) -> None:
        self.backend = backend

    def estimate_nu(self, samples: Samples) -> Floats:
        nu, _ = self.backend.bound(samples)
        if _is_whole(nu):
            raise ValueError(
                "The vc backend cannot estimate the mixing matrix: its bound is vacuous, and "
                "cannot tell one label's rows from a mixture of the rest "
                f"{self.backend._advice(samples)}"
            )
        return nu


def paper_nu(families: list[Family], draws: list[Draws], delta: Floats) -> Floats:
    """Return the ν̂ of equation (10), with the paper's ε."""
    epsilon = [
        [
            paper_epsilon(each, family.vc_dimension, part)
            for each, part in zip(draws, family_delta(delta, k), strict=True)
        ]
        for k, family in enumerate(families, start=1)
    ]
    return solve_equation_10(families, np.array(epsilon))


def tight_nu(families: list[Family], draws: list[Draws], delta: Floats) -> Floats:
    """Return the ν̂ of equation (10), with a margin of its own for each listed set."""
    uppers, lowers = zip(
        *(
            tight_bounds(family.masses, draws, family_delta(delta, k))
            for k, family in enumerate(families, start=1)
        ),
        strict=True,
    )
    upper, lower = np.hstack(uppers), np.hstack(lowers)
    # As Σν ≤ 1, no other set can bind, and fine cells are mostly such.
    telling = lower.max(axis=0) > upper
    return greatest_nu(upper[telling], lower[:, telling])


def solve_equation_10(families: list[Family], epsilon: Floats) -> Floats:
    """Return ν̂ = κ̂ μ̂, with κ̂ capped at 1, for margins of shape (n_families, n_samples).

    With ν = κ μ, "κ is at most the ratio on C" is linear in ν. A partition has too many unions
    to list, so each family adds the set that ν most violates, until none is violated.
    """
    signs = np.append(1, np.full(epsilon.shape[1] - 1, -1))
    bounds = np.empty((0, len(signs)))
    while True:
        nu = greatest_nu(bounds[:, 0], bounds[:, 1:].T)
        worst = np.array([family.worst(nu) for family in families]) + signs * epsilon
        violated = worst[worst[:, 1:] @ nu > worst[:, 0]]
        # Rounding can leave a set that is already there violated, so only new ones count.
        grown = np.unique(np.vstack([bounds, violated]), axis=0)
        if len(grown) == len(bounds):
            return nu
        bounds = grown


def _draws(samples: Samples) -> list[Draws]:
    units = samples.units
    membership = samples.sample == np.arange(samples.n_samples)[:, None]
    return [Draws.from_rows(samples.weight[rows], units[rows]) for rows in membership]


def _shows_no_residue(samples: Samples, families: list[Family]) -> bool:
    """Tell whether κ̂ stays 1 under narrow margins, in samples large enough for that to count."""
    if not families or min(each.size for each in _draws(samples)) < _NARROW_MARGIN**-2:
        return False
    narrow = np.full((len(families), samples.n_samples), _NARROW_MARGIN)
    return _is_whole(solve_equation_10(families, narrow))


def _is_whole(nu: Floats) -> bool:
    return bool(nu.sum() > 1 - _TOLERANCE)
