"""Whether an estimate of Π can be trusted."""

import warnings
from typing import Any

import attrs
import numpy as np

from weaksup.evidence import p_value_of_no_difference, p_value_of_no_noise
from weaksup.labels import quote
from weaksup.mixing import is_recoverable
from weaksup.model import ContaminationModel
from weaksup.quantifier import Misfit
from weaksup.samples import Samples
from weaksup.typing import Floats, Mask

# The tests are sharp long before this many rows, and sort the rows once for each label.
_TESTED_ROWS = 100_000
# An unsupported estimate of less noise than this misleads nobody, so it draws no warning.
_MATERIAL_NOISE = 0.05
# Sampling error alone puts small positive entries in the inverse of a recoverable matrix.
_RECOVERABLE_WITHIN = 0.01


class IdentificationWarning(UserWarning):
    """The data cannot answer the question that was asked of them."""


@attrs.frozen(kw_only=True)
class Diagnostics:
    """What the data say about an estimate of Π.

    Attributes
    ----------
    distinguishable : bool
        Whether the scores tell the samples apart at all.
    noise_p_value : float or None
        An approximate p-value of "every sample is pure, and the classes only overlap". None if
        that is not in question: the known entries settle it, or a sample is unlabeled.
    may_be_clean : bool
        Whether that p-value is too large to reject it. Nothing is then flagged or corrected.
    unresolved : tuple
        Classes whose samples are too small, or too like the others, to show their contamination.
        They are taken as clean, and the minmax criterion does not trade other classes for them.
    is_mixture : bool
        False if every class has a pure sample, and some other sample is no mixture of them.
    recoverable : bool
        Whether Π̂ is square and recoverable (Lemma 2), up to 0.01.
    condition_number : float
        Of Π̂: about the factor by which decontamination magnifies sampling error.
    """

    distinguishable: bool
    noise_p_value: float | None
    may_be_clean: bool
    unresolved: tuple[Any, ...]
    is_mixture: bool
    recoverable: bool
    condition_number: float

    @property
    def identified(self) -> bool:
        """Whether the data support the estimate, as far as these tests can tell."""
        return self.distinguishable and self.is_mixture and not self.may_be_clean


def diagnose(
    model: ContaminationModel,
    samples: Samples,
    mixing: Floats,
    unresolved: Mask,
    misfits: list[Misfit],
    confidence_level: float,
) -> Diagnostics:
    """Put an estimate to the tests, and warn if it would mislead."""
    samples, level = samples.thin(_TESTED_ROWS), 1 - confidence_level
    is_square = len(mixing) == len(mixing.T)
    p_value = None
    if purity_is_in_question(model):
        p_value = p_value_of_no_noise(samples, mixing)
    diagnostics = Diagnostics(
        distinguishable=p_value_of_no_difference(samples) < level,
        noise_p_value=p_value,
        may_be_clean=p_value is not None and p_value >= level,
        unresolved=tuple(model.classes[unresolved].tolist()),
        is_mixture=all(map(check_fit, misfits)),
        recoverable=is_square and is_recoverable(mixing, tolerance=_RECOVERABLE_WITHIN),
        condition_number=float(np.linalg.cond(mixing)),
    )
    if not diagnostics.distinguishable:
        message = (
            "The scores do not tell the samples apart, so their classes are not identified. "
            "More rows, more telling features or another scorer may help."
        )
    elif diagnostics.may_be_clean and np.diag(mixing).min() < 1 - _MATERIAL_NOISE:
        message = (
            f"The estimated noise is not identified: overlapping classes with clean labels fit "
            f"as well (p = {p_value:.2f}). Rows are ranked, but none is flagged or corrected. If "
            "you know the rates, pass them as flip_rates."
        )
    elif unresolved.any():
        message = (
            f"The classes {quote(diagnostics.unresolved)} have too few rows, or are too like other "
            "classes, to estimate their noise. Their labels are taken as they are."
        )
    else:
        return diagnostics
    warnings.warn(message, IdentificationWarning, stacklevel=2)
    return diagnostics


def check_fit(misfit: Misfit) -> bool:
    """Tell whether a batch looks like a mixture of the known classes, and warn if not."""
    if misfit.is_real:
        warnings.warn(
            f"The batch does not look like a mixture of the known classes: at least "
            f"{misfit.share:.0%} of its rows are out of place (p = {misfit.p_value:.1g}), so its "
            "shares are unreliable. The classes may have drifted, or it holds a class that training "
            "never saw. For that, use RejectOptionClassifier.",
            IdentificationWarning,
            stacklevel=3,
        )
    return not misfit.is_real


def purity_is_in_question(model: ContaminationModel) -> bool:
    """Tell whether each sample might be its own class and nothing else, but is not known to be."""
    known = model.mixing if model.flip_rates is None else model.flip_rates
    unknown = np.isnan(known)
    if model.unlabeled is not None or len(known) != len(known.T) or not unknown.any():
        return False
    return bool((unknown | (known == np.eye(len(known)))).all())
