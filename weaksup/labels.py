"""The user's labels, of any type, as integer codes."""

from collections.abc import Iterable, Set
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from weaksup._utils.containers import as_array, is_missing, is_sparse, restore_integers
from weaksup.exceptions import warn
from weaksup.typing import Indices, Mask

__all__ = [
    "check_class_count",
    "check_marker",
    "encode_complete",
    "encode_labels",
    "match_labels",
    "quote",
    "warn_of_blanks",
]

#: Every step holds tables of rows by classes and of classes by classes.
MAX_CLASSES = 2_000
_ONE_EACH = (
    "but y should be a 1d array with one label for each row. For tags, of which a row can have "
    "several, use scikit-learn's MultiOutputClassifier(LabelNoiseClassifier()) on a dense table of "
    "0 and 1. Candidate sets are for PartialLabelClassifier, votes for CrowdClassifier or "
    "LabelingFunctionClassifier, and bags' shares for LabelProportionsClassifier."
)


def encode_labels(
    y: ArrayLike, *, unlabeled: Any = None, once: bool = False, n_rows: int | None = None
) -> tuple[NDArray[Any], Indices]:
    """Return the sorted distinct labels, and each row's position among them.

    A row whose label is missing, or equal to `unlabeled`, gets the position -1. Labels that
    hardly repeat are refused as an id column, unless they are meant to occur `once`. Given the
    `n_rows` of X, so is any other number of labels.

    Examples
    --------
    >>> labels, codes = encode_labels(["dog", None, "cat", -1], unlabeled=-1)
    >>> labels.tolist(), codes.tolist()
    (['cat', 'dog'], [1, -1, 0, -1])
    """
    values = _as_column(y)
    if n_rows not in (None, len(values)):
        raise ValueError(f"X has {n_rows} rows, but y has {len(values)}.")
    labelled = ~is_missing(values)
    if unlabeled is not None and not (values.dtype.kind in "mM" and isinstance(unlabeled, Real)):
        # An array of strings has turned the marker into one as well.
        marker = str(unlabeled) if values.dtype.kind == "U" else unlabeled
        labelled[labelled] = ~np.isin(values[labelled], np.array([marker]))
    try:
        labels, positions = _number(values[labelled])
    except TypeError as error:
        kinds = sorted({type(value).__name__ for value in values[labelled]})
        raise ValueError(f"y mixes labels of the types {kinds}. Convert them to one.") from error
    if labels.dtype.kind == "O" and all(np.isscalar(label) for label in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError(
            "Unknown label type: y holds continuous values, not class labels. Bin them first."
        )
    if not once and len(labels) > max(20, 0.9 * len(values)):
        raise ValueError(
            f"y has {len(labels)} distinct values in {len(values)} rows, like an id column. Pass "
            "class labels that repeat."
        )
    check_class_count(len(labels))
    codes = np.full(len(values), -1)
    codes[labelled] = positions
    return labels, codes


def encode_complete(y: ArrayLike, *, n_rows: int | None = None) -> tuple[NDArray[Any], Indices]:
    """Encode labels as `encode_labels` does, for a problem in which every row needs one."""
    labels, codes = encode_labels(y, n_rows=n_rows)
    if (codes < 0).any():
        raise ValueError(
            f"y has {(codes < 0).sum()} missing labels (NaN or None), the first in row "
            f"{codes.argmin()}. Leave those rows out, and predict them after fitting."
        )
    return labels, codes


def _number(values: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the sorted distinct values, and each one's position. Small codes need no sorting."""
    is_integer = values.dtype.kind in "iu" and len(values)
    if is_integer and values.min() >= 0 and values.max() < len(values):
        is_used = np.bincount(values.astype(np.intp, copy=False)) > 0
        return np.flatnonzero(is_used).astype(values.dtype), (np.cumsum(is_used) - 1)[values]
    return np.unique(values, return_inverse=True)


def _as_column(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise ValueError(f"y is a sparse matrix, {_ONE_EACH}")
    try:
        values = restore_integers(as_array(y), y)
    except ValueError as error:
        raise ValueError(f"y has rows of different lengths, {_ONE_EACH}") from error
    if values.shape[1:] > (1,):
        raise ValueError(f"y has shape {values.shape}, {_ONE_EACH}")
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    kinds = set(map(type, values)) if values.dtype.kind == "O" else ()
    if any(issubclass(kind, Set | list | dict | np.ndarray) for kind in kinds):
        raise ValueError(f"y holds collections, {_ONE_EACH}")
    return values


def match_labels(labels: NDArray[Any], classes: NDArray[Any]) -> Mask:
    """Return whether each label is each class. Labels of which none is a class are refused."""
    same: Mask = labels.astype(object)[:, None] == classes.astype(object)
    if not same.any():
        raise ValueError(f"y holds {quote(labels)}, but the classes are {quote(classes)}.")
    return same


def check_marker(y: ArrayLike, labels: NDArray[Any], unlabeled: Any) -> None:
    """Refuse numbers with both gaps and the marker of a gap, which may then be a class."""
    if unlabeled is None:
        return
    warn_of_blanks(labels)
    if labels.dtype.kind in "iuf":
        values = as_array(y).ravel()
        missing = is_missing(values)
        if missing.any() and (values[~missing] == unlabeled).any():
            raise ValueError(
                f"y has both missing values and {unlabeled!r}. If that is a class, set "
                "unlabeled=None. If both mark unlabeled rows, use only one of them."
            )


def warn_of_blanks(labels: NDArray[Any]) -> None:
    """Point out classes that are what a gap becomes in a text file or an array of strings."""
    if blanks := [label for label in labels.tolist() if str(label) in ("", "nan", "<NA>")]:
        warn(
            f"The label {quote(blanks)} is read as a class. If it marks a gap, set "
            f"unlabeled={blanks[0]!r}, or replace it with None.",
            UserWarning,
        )


def check_class_count(n_classes: int) -> None:
    """Refuse more classes than the tables can hold, before any is made."""
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes} classes, but at most {MAX_CLASSES} are supported. If it is no id "
            "column, merge the rare classes."
        )


def quote(labels: Iterable[Any], limit: int = 8) -> str:
    """Write labels for a message, as the user would type them."""
    shown = [repr(label.item() if isinstance(label, np.generic) else label) for label in labels]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
