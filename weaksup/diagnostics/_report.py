"""Whether an estimate of Π can be trusted."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup._utils.linalg import condition_number
from weaksup._utils.rows import effective_weights
from weaksup.diagnostics._overlap import NoiseEvidence, without_overlap
from weaksup.diagnostics._rank import find_tangled
from weaksup.diagnostics._tests import (
    p_value_of_no_difference,
    p_value_of_no_lift,
    rows_for_tests,
)
from weaksup.diagnostics._wording import Rates, Wording, choose_wording, explain_no_difference
from weaksup.exceptions import EqualSamplesWarning, IdentificationWarning, warn
from weaksup.labels import quote
from weaksup.mixing import is_recoverable
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring import Findings, Samples
from weaksup.typing import Floats, Mask

# An unsupported estimate of less noise than this misleads nobody, so it draws no warning.
_MATERIAL_NOISE = 0.05
# Sampling error alone puts small positive entries in the inverse of a recoverable matrix.
_RECOVERABLE_WITHIN = 0.01
# Undoing Π̂ then turns an error of one point into one of twenty.
_ILL_CONDITIONED = 20.0
# With fewer rows, a share within the sample is uncertain by more than a quarter.
_SMALL_SAMPLE = 15
# Stored scores look in-sample if they doubt this share of the rows, and at least this many, yet
# get fewer than this part of that number wrong. A timid model on clean labels errs far more often.
_DOUBTED_SHARE = 0.05
_DOUBTED_ROWS = 20
_IN_SAMPLE_ERRORS = 0.02


@attrs.frozen(kw_only=True)
class Diagnostics:
    """What the data say about the estimated rates and shares. `str` gives it in words.

    A label here is whatever the rows were sorted by: also a bag, a batch or a candidate set.

    Attributes
    ----------
    distinguishable : bool
        Whether the scores tell the labels apart at all.
    noise_p_value : float or None
        An approximate p-value of "every label is right, and the classes only overlap". None if
        that is not in question: the known rates settle it, or some rows are unlabeled.
    may_be_clean : bool
        Whether that fits the data too well to act on the estimate. Nothing is then flagged or
        corrected, but the estimated rates and wrong share stay as they are.
    weak_columns : tuple
        If that is because the scores rest on a few columns, which do not part the classes
        sharply, their names.
    overlapping : tuple of pairs
        Where there is noise, the pairs of classes that may be clean between themselves. Their
        confusion is not flagged or corrected.
    unresolved : tuple
        Classes with too few rows, or too like the others, to show how often their labels are wrong.
        Their rates are only assumed, and minmax does not trade other classes for them.
    inseparable : tuple of tuples
        Groups of classes that are always named together. Each group's probability is split evenly.
    tangled : tuple
        Classes that known shares cannot tell apart, as when there are fewer bags than classes.
    small : tuple
        Labels of fewer than 15 rows. With votes or candidate sets, classes that so few rows name.
    is_mixture : bool
        False if the labelled rows are taken as right, and a batch is no mixture of their classes.
    looks_in_sample : bool
        Whether precomputed scores seem to have seen the labels, which hides any noise.
    rates : {"constant", "may vary", "vary", "other"}
        Whether the chance of each label, given the class, is assumed to be constant, is allowed to
        vary with the features, or is seen to. "other" is for problems with no such rates.
    interchangeable : tuple of tuples
        Groups of classes that are never seen without one another, and so could swap names.
    recoverable : bool
        Whether `mixing` is square, and passes `weaksup.mixing.is_recoverable` up to 0.01.
    condition_number : float
        Of `mixing`: about the factor by which undoing the noise magnifies sampling error.
    findings : Findings
        How the columns were read, which rows are copies, and where a batch differs.
    wording : Wording
        The kind of weak label, as summaries name it. `wording.sample` is the word for one, such
        as "label" or "bag".
    doubts : tuple of str
        Each reason for doubt, in words.
    """

    distinguishable: bool
    noise_p_value: float | None
    may_be_clean: bool
    weak_columns: tuple[Any, ...]
    overlapping: tuple[tuple[Any, Any], ...]
    unresolved: tuple[Any, ...]
    inseparable: tuple[tuple[Any, ...], ...]
    tangled: tuple[Any, ...]
    small: tuple[Any, ...]
    is_mixture: bool
    looks_in_sample: bool
    rates: Rates
    interchangeable: tuple[tuple[Any, ...], ...]
    recoverable: bool
    condition_number: float
    findings: Findings = attrs.field(repr=False, eq=False)
    wording: Wording = attrs.field(repr=False)
    doubts: tuple[str, ...] = attrs.field(repr=False)

    @property
    def identified(self) -> bool:
        """Whether the data support the estimate, as far as these tests can tell."""
        is_confused = self.inseparable or self.tangled or self.interchangeable
        is_doubted = self.may_be_clean or self.overlapping or is_confused
        return self.distinguishable and self.is_mixture and not is_doubted

    @property
    def depends_on_features(self) -> bool:
        """Whether the rates are seen to vary with the features. False does not rule that out."""
        return self.rates == "vary"

    def __str__(self) -> str:
        limits = self.wording.explain_limits(self.rates)
        return "\n".join([*self.doubts, *self.findings.remarks, *limits])


def diagnose(
    samples: Samples,
    mixing: Floats,
    *,
    noise: NoiseEvidence | None,
    rates: Rates,
    interchangeable: Iterable[Mask],
    unresolved: Iterable[Any],
    misfits: Sequence[str],
    confidence_level: float,
) -> Diagnostics:
    """Put an estimate to the tests, and warn of the doubts that would mislead.

    Parameters
    ----------
    samples : Samples
        The pools.
    mixing : ndarray of shape (n_pools, n_classes)
        Their Π̂.
    noise : NoiseEvidence or None
        None if it is not in question that the pools are contaminated.
    rates : str
        As in `Diagnostics`.
    interchangeable : iterable of ndarray of shape (n_classes,)
    unresolved : iterable of classes
    misfits : sequence of str
        What is wrong with each batch that is no mixture of the classes.
    confidence_level : float
    """
    scoring, model = samples.scoring, samples.scoring.model
    samples = rows_for_tests(samples)
    level, unresolved = 1 - confidence_level, (*unresolved,)
    pools_share_rows = np.diff(scoring.shares.indptr).max() > 1
    p_value_of = p_value_of_no_lift if pools_share_rows else p_value_of_no_difference
    distinguishable = p_value_of(samples) < level
    may_be_clean = noise is not None and not (distinguishable and noise.is_shown(level))
    pairs = [] if noise is None or may_be_clean else noise.overlapping
    overlapping = tuple(tuple(model.classes[[*pair]].tolist()) for pair in pairs)
    looks_in_sample = scoring.is_precomputed and _looks_in_sample(samples)
    renamed = tuple(tuple(model.classes[group].tolist()) for group in interchangeable)
    small = _small(model, scoring.pools)
    inseparable = tuple(tuple(model.classes[group].tolist()) for group in scoring.pools.inseparable)

    found = Diagnostics(
        distinguishable=distinguishable,
        noise_p_value=None if noise is None else noise.p_value,
        may_be_clean=may_be_clean,
        weak_columns=() if noise is None else noise.weak_columns,
        overlapping=overlapping,
        unresolved=unresolved,
        inseparable=inseparable,
        tangled=tuple(model.classes[find_tangled(scoring.pools)].tolist()),
        small=tuple(small.tolist()),
        is_mixture=not misfits,
        looks_in_sample=looks_in_sample,
        rates=rates,
        interchangeable=renamed,
        recoverable=len(mixing) == len(mixing.T)
        and is_recoverable(mixing, tolerance=_RECOVERABLE_WITHIN),
        condition_number=condition_number(mixing),
        findings=scoring.findings,
        wording=choose_wording(model),
        doubts=(),
    )
    grave, mild = _explain(found, mixing, misfits, is_stored=scoring.is_precomputed)
    if grave:
        is_equal = not (distinguishable or looks_in_sample)
        warn(" ".join(grave), EqualSamplesWarning if is_equal else IdentificationWarning)
    return attrs.evolve(found, doubts=(*grave, *mild))


def _explain(
    found: Diagnostics, mixing: Floats, misfits: Sequence[str], *, is_stored: bool
) -> tuple[list[str], list[str]]:
    """Return in words the doubts that would mislead, and those that only a summary need give."""
    grave: list[str] = []
    mild: list[str] = []
    if found.looks_in_sample:
        grave.append(
            "The stored scores look in-sample: they are unsure of many rows, yet agree with almost "
            "every label. That hides wrong labels. Compute them with cross_val_predict."
        )
    if not found.distinguishable:
        grave.append(explain_no_difference(found.wording.told_apart, is_stored=is_stored))
    elif found.may_be_clean:
        is_material = np.diag(mixing).min() < 1 - _MATERIAL_NOISE
        doubts = grave if is_material else mild
        doubts.append(_explain_overlap(found.wording, is_material))
        if found.weak_columns:
            doubts.append(
                f"Only the columns {quote(found.weak_columns)} say much of the "
                f"{found.wording.sample}s, and they do not part the classes sharply. More telling "
                "columns would help."
            )
    if found.overlapping:
        grave.append(
            f"The classes in the pairs {quote(found.overlapping)} may only overlap: the data do "
            "not show that they are mixed up. Their rows are ranked, but not flagged or corrected "
            "for it."
        )
    grave += map(found.findings.explain, misfits)
    grave += [
        f"The classes {quote(group)} are inseparable, as they always come together. They share "
        "their probability evenly."
        for group in found.inseparable
    ]
    if found.tangled:
        grave.append(
            f"The given shares cannot tell the classes {quote(found.tangled)} apart: too few "
            f"{found.wording.sample}s mix them in different proportions. Their predictions and "
            f"risks_ may be wrong. Merge them, or add other {found.wording.sample}s."
        )
    grave += [
        f"The names of the classes {quote(group)} could be swapped: rows that look like one of "
        "them always name another too. A few gold rows would settle it."
        for group in found.interchangeable
    ]
    if found.unresolved:
        grave.append(
            f"The classes {quote(found.unresolved)} have too few rows, or are too like other "
            "classes, to show how often their labels are wrong, so their rates are only assumed."
        )
    if set(found.small) - set(found.unresolved):
        names = quote("unlabeled" if name is None else name for name in found.small)
        each = " (each)" if len(found.small) > 1 else ""
        grave.append(
            f"Under {_SMALL_SAMPLE} rows are labelled {names}{each}, so intervals are wide."
        )
    if found.condition_number > _ILL_CONDITIONED and found.distinguishable and not found.tangled:
        mild.append(
            "Some class is rare, or is mixed much like another, so its error in risks_ is "
            "unreliable."
        )
    return grave, mild


def _explain_overlap(wording: Wording, is_material: bool) -> str:
    """Say why nothing is flagged or corrected, where all the noise may be mere overlap."""
    if wording.kind != "labels":
        return (
            "The data cannot tell mixed samples from pure ones whose classes overlap, so each "
            "sample is taken as one class. Gold rows would tell: see rows_to_check."
        )
    if not is_material:
        return (
            "Few labels if any seem wrong, and classes that overlap would explain those. So rows "
            "are ranked, but none is flagged or corrected."
        )
    return (
        "The data cannot tell wrong labels from classes that overlap, so rows are ranked, but none "
        "is flagged or corrected. That does not show the labels to be clean. Gold rows would tell: "
        "see rows_to_check."
    )


def supported_mixing(
    diagnostics: Diagnostics, mixing: Floats, sizes: Floats, classes: NDArray[Any]
) -> Floats:
    """Return Π̂ without the noise that may be mere overlap, or itself if there is none."""
    if diagnostics.may_be_clean:
        return np.eye(len(mixing))
    position = classes.tolist().index
    pairs = [(position(first), position(second)) for first, second in diagnostics.overlapping]
    return without_overlap(mixing, sizes, pairs) if pairs else mixing


def _small(model: ContaminationModel, pools: Pools) -> NDArray[Any]:
    counts = model.totals(effective_weights(model.sample_weight, model.sample)) @ pools.named
    return np.asarray(pools.labels[(counts > 0) & (counts < _SMALL_SAMPLE)])


def _looks_in_sample(samples: Samples) -> bool:
    doubted = samples.weight @ (1 - samples.scores.max(axis=1))
    wrong = samples.weight @ (samples.scores.argmax(axis=1) != samples.sample)
    is_unsure = doubted > max(_DOUBTED_SHARE * samples.weight.sum(), _DOUBTED_ROWS)
    return bool(is_unsure and wrong < _IN_SAMPLE_ERRORS * doubted)
