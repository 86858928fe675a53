"""A decontamination in plain words: what was found, then the figures, then how far to trust it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from weaksup._utils.summary import Summary, Table, matrix_table, percent, shares_table
from weaksup.labels import quote

if TYPE_CHECKING:
    from weaksup.estimation._result import Decontamination


def summarise(found: "Decontamination") -> Summary:
    """Lay out a result in the words of its kind of problem."""
    diagnostics = found.diagnostics
    return Summary(
        f"{len(found.sample):,} rows in {len(found.classes):,} classes, with "
        f"{percent(found.uncertainty.confidence_level)} intervals",
        _tables(found),
        [str(found.gold), *diagnostics.findings.remarks]
        if found.gold
        else str(diagnostics).splitlines(),
        finding=_finding(found),
    )


def _finding(found: "Decontamination") -> str:
    """Say briefly what was found, where one number says it."""
    diagnostics, kind = found.diagnostics, found.diagnostics.wording.kind
    if not (diagnostics.distinguishable or found.gold):
        return "Nothing could be estimated."
    if kind in ("positives", "batch"):
        return _sought_class(found)
    return _wrong_labels(found) if kind == "labels" else ""


def _sought_class(found: "Decontamination") -> str:
    """Give the unlabeled rows' share of the one labelled class, or else of the one unseen class."""
    assert found.unlabeled is not None  # for the type checker
    is_labelled = np.delete(found.likelihood, found.unlabeled, axis=1).any(axis=1)
    is_sought = is_labelled if is_labelled.sum() == 1 else ~is_labelled
    if is_sought.sum() != 1:
        return ""
    cell = found.unlabeled, is_sought.argmax()
    share, low, high = (each[cell] for each in (found.mixing, *found.mixing_interval))
    name = quote(found.classes[is_sought])
    which = f"the class {name}" if is_sought is is_labelled else f"an unseen class, called {name}"
    return f"About {share:.1%} of the unlabeled rows are of {which} ({low:.1%} to {high:.1%})."


def _wrong_labels(found: "Decontamination") -> str:
    low, high = found.wrong_share_interval
    if _may_be_overlap(found):
        bounds = (
            f"No wrong labels were shown, but up to {high:.1%} may be wrong."
            if found.diagnostics.may_be_clean
            else f"Between {low:.1%} and {high:.1%} of the labels are wrong."
        )
        return (
            f"{bounds} The estimate of the wrong share, {found.wrong_share:.1%}, includes what may "
            "be only overlap between the classes."
        )
    if high == 0:
        return "The labels are taken to be right."
    return f"About {found.wrong_share:.1%} of the labels are wrong ({low:.1%} to {high:.1%})."


def _may_be_overlap(found: "Decontamination") -> bool:
    """Tell whether some of the estimated noise is not acted on."""
    diagnostics = found.diagnostics
    return not found.gold and (diagnostics.may_be_clean or bool(diagnostics.overlapping))


def _tables(found: "Decontamination") -> list[Table]:
    wording = found.diagnostics.wording
    if wording.kind in ("positives", "batch"):
        shares, low, high = (
            each[found.unlabeled] for each in (found.mixing, *found.mixing_interval)
        )
        caption = "The true classes of the unlabeled rows"
        return [shares_table(caption, found.classes, shares, (low, high))]
    classes, samples = ("true class", found.classes), (wording.sample, _sample_names(found))
    if wording.kind == "labels":
        caption = "How often each true class gets each label" + (
            ", with what may be only overlap" if _may_be_overlap(found) else ""
        )
        rates = found.flip_rates, found.flip_rates_interval
        return [matrix_table(caption, *rates, classes, samples)]
    caption = "The true classes of all rows"
    tables = [shares_table(caption, found.classes, found.class_shares, found.class_shares_interval)]
    if wording.kind == "bags":  # whose own shares were given
        return tables
    of = {"candidates": "with each set of candidates", "votes": "with each vote"}
    caption = f"The true classes of the rows {of.get(wording.kind, 'in each sample')}"
    mixing, sizes = (found.mixing, found.mixing_interval), found.uncertainty.sizes
    return [matrix_table(caption, *mixing, samples, classes, sizes=sizes), *tables]


def _sample_names(found: "Decontamination") -> NDArray[Any]:
    names = found.sample_names.astype(object)
    for index, name in enumerate(names):
        if isinstance(name, tuple) and name == (None, None):
            names[index] = "no vote"
    if found.unlabeled is not None and names[found.unlabeled] in found.classes.tolist():
        names[found.unlabeled] = f"{names[found.unlabeled]} (unlabeled)"
    return names
