"""What is known of Π: checking it, and holding an estimate to it. NaN marks an unknown entry."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from weaksup._utils.containers import match_columns
from weaksup.labels import quote
from weaksup.mixing import complete
from weaksup.typing import Floats, Indices, Mask

# Lets through rates that were typed to three decimals, such as three times 0.333.
_ROUNDING = 2e-3

# A smaller share of a sample cannot be told from none.
_ABSENT = 1e-3

#: A fit holds about ten tables of samples by classes, which at this size take 160 MB each.
MAX_RATES = 20_000_000


def check_known(matrix: ArrayLike, name: str, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
    """Validate a partly known matrix whose rows sum to 1, and fill in what that implies."""
    known = np.array(match_frame_labels(matrix, name, rows, columns), dtype=float)
    if known.shape != (len(rows), len(columns)):
        raise ValueError(
            f"{name} must have shape {(len(rows), len(columns))}, with rows for {quote(rows)} and "
            f"columns for {quote(columns)}, got {known.shape}."
        )
    if ((known < -1e-12) | (known > 1 + 1e-12)).any():
        raise ValueError(f"{name} must hold probabilities in [0, 1], and NaN where unknown.")
    known = known.clip(0, 1)
    total, n_unknown = np.nansum(known, axis=1), np.isnan(known).sum(axis=1)
    wrong = (total > 1 + _ROUNDING) | ((n_unknown == 0) & (total < 1 - _ROUNDING))
    if wrong.any():
        raise ValueError(
            f"Each row of {name} must be able to sum to 1, but the known entries for "
            f"{quote(rows[wrong])} sum to {quote(total[wrong].round(6))}."
        )
    rounded = ((n_unknown == 0) | (total > 1)) & (np.abs(total - 1) > 1e-12)
    known[rounded] /= total[rounded, None]
    implied = (n_unknown == 1) | (total >= 1 - 1e-12)
    known[implied] = complete(known[implied], np.ones_like(known[implied]))
    return known


def check_identifiable(mixing: Floats, flip_rates: Floats | None, classes: NDArray[Any]) -> None:
    """Refuse known entries that leave some classes undetermined, however many rows there are."""
    absent = (mixing == 0).all(axis=0)
    if absent.any():
        raise ValueError(f"No sample may hold the classes {quote(classes[absent])}.")
    known = mixing if flip_rates is None else flip_rates
    if np.isnan(known).all() and len(mixing) >= len(classes):
        return
    tangled = _find_tangled(known, is_by_class=flip_rates is not None)
    if tangled.any():
        raise ValueError(
            f"The classes {quote(classes[tangled])} cannot be identified: too few samples mix them "
            "in different proportions. Merge them, or add a sample that tells them apart."
        )
    # Classes with the same known entries could trade names, unless the diagonal settles them.
    pattern = np.nan_to_num(mixing.T if flip_rates is None else flip_rates, nan=-1) + 0.0
    numbers: dict[bytes, int] = {}
    twin = np.array([numbers.setdefault(each.tobytes(), len(numbers)) for each in pattern])
    count = np.bincount(twin)
    nameless = (count[twin] > 1) & ~np.isnan(np.diag(mixing))
    if nameless.any():
        raise ValueError(
            f"The classes {quote(classes[np.isin(twin, twin[nameless])])} cannot be identified: "
            "they may occur in the same samples, so nothing says which is which. Merge them, or "
            "order the samples so that each of these classes is likeliest in its own."
        )


def _find_tangled(known: Floats, *, is_by_class: bool) -> Mask:
    """Mark the classes that depend linearly on others, whatever the unknown entries are."""
    n_classes = known.shape[0 if is_by_class else 1]
    # A diagonal that can dominate its rows proves full rank, and spares a decomposition.
    if len(known) >= len(known.T) == n_classes and np.diag(guess_mixing(known)).min() > 0.6:
        return np.zeros(n_classes, dtype=bool)
    # Unknown entries drawn at random give, almost surely, the greatest rank that any can.
    generic = complete(known, np.random.default_rng(0).uniform(1, 2, known.shape) ** 8)
    _, strengths, directions = np.linalg.svd(generic.T if is_by_class else generic)
    return np.asarray(np.abs(directions[(strengths > 1e-10).sum() :]).max(axis=0, initial=0) > 1e-7)


def check_named(named: ArrayLike, annotator: Any, sizes: Floats) -> tuple[Mask, Indices | None]:
    """Validate which classes each sample names, and number the samples' annotators."""
    named = np.asarray(named, dtype=bool)
    if named.ndim != 2 or len(named) != len(sizes) or not named.any(axis=1).all():
        raise ValueError(
            f"named must mark at least one class for each of the {len(sizes)} samples, in a "
            f"table of samples by classes, got shape {named.shape}."
        )
    check_table_size(*named.shape)
    if annotator is not None:
        annotator = np.unique(annotator, return_inverse=True)[1]
        if annotator.shape != sizes.shape or (named.sum(axis=1) > 1).any():
            raise ValueError("annotator needs one entry per sample, each naming one class.")
    if group_classes(named, sizes).shape[1] < 2:
        raise ValueError(
            "y names only one class, or the same classes in every row, so nothing tells any "
            "two classes apart."
        )
    return named, annotator


def check_table_size(n_samples: int, n_classes: int) -> None:
    """Refuse so many votes or sets among so many classes that their rates would not fit."""
    if n_samples * n_classes > MAX_RATES:
        raise ValueError(
            f"y has {n_samples:,} distinct candidate sets or (source, label) pairs, and "
            f"{n_classes:,} classes. Each has a rate for each class, and at most {MAX_RATES:,} "
            "rates are supported. Merge the rare classes. Annotators' votes can also go through "
            "aggregate_votes, which has no such limit, and its labels to LabelNoiseClassifier."
        )


def group_classes(named: Mask, sizes: Floats) -> Floats:
    """Group the classes that are always named together, as a table of classes by groups.

    A class that is never named is in no group. Samples of no weight do not tell classes apart.
    """
    patterns, first, group = np.unique(
        np.packbits(named[sizes > 0], axis=0), axis=1, return_index=True, return_inverse=True
    )
    kept = [index for index in np.argsort(first) if patterns[:, index].any()]
    return np.asarray(group[:, None] == kept, dtype=float)


def with_pure_components(n_components: int) -> Floats:
    """Return what is known of Π in a κ̂ call: an unknown mixture, then the components."""
    known = np.eye(1 + n_components)
    known[0] = np.nan
    return known


def guess_mixing(known: Floats) -> Floats:
    """Fill the unknown entries as for mild contamination: each sample mostly its own class."""
    n_samples, n_classes = known.shape
    return complete(known, 1 + 9 * n_classes * np.eye(n_samples, n_classes))


def match_classes(estimate: Floats, known: Floats) -> Indices:
    """Order an estimate's columns to fit the known entries, then for the greatest diagonal.

    That is its product, which is greatest for the same order in Π and in the flip rates. A sum
    would give a rare class's label to a common class whose strays outnumber it there.
    """
    # Most known entries are 0, and the misfits to those are one product.
    misfit = np.zeros(2 * known.shape[1:])
    if (known == 0).any():
        misfit += (known.T == 0).astype(float) @ np.abs(estimate)
    for sample, index in np.argwhere(known > 0):
        misfit[index] += np.abs(estimate[sample] - known[sample, index])
    diagonal = np.log(np.maximum(estimate[: known.shape[1]], _ABSENT)) / -np.log(_ABSENT)
    # The weight makes the known entries decide first, yet not by differences that are mere noise.
    return np.asarray(linear_sum_assignment(4 * misfit - diagonal)[1])


def match_frame_labels(matrix: Any, name: str, rows: NDArray[Any], columns: NDArray[Any]) -> Any:
    """Read a pandas frame by its labels, unless they are only the default positions."""
    if not hasattr(matrix, "loc") or matrix.ndim != 2:
        return matrix
    for labels in (rows, columns):
        matrix = matrix.T
        axis = list(matrix.columns)
        if axis != list(range(len(axis))) or set(axis) == set(labels.tolist()):
            try:
                matrix = match_columns(matrix, labels.tolist())
            except ValueError as error:
                raise ValueError(
                    f"{name} is labelled {quote(axis)}, where {quote(labels)} were expected."
                ) from error
    return matrix
