"""The user's labels, of any type, as integer codes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from weaksup.containers import as_array, is_missing
from weaksup.typing import Indices

__all__ = ["check_class_count", "check_marker", "encode_labels", "quote"]

#: Every step holds tables of rows by classes and of classes by classes.
MAX_CLASSES = 2_000


def encode_labels(
    y: ArrayLike, *, unlabeled: Any = None, once: bool = False
) -> tuple[NDArray[Any], Indices]:
    """Return the sorted distinct labels, and each row's position among them.

    A row whose label is missing, or equal to `unlabeled`, gets the position -1. Labels that
    hardly repeat are refused as an id column, unless they are meant to occur `once`.

    Examples
    --------
    >>> labels, codes = encode_labels(["dog", None, "cat", -1], unlabeled=-1)
    >>> labels.tolist(), codes.tolist()
    (['cat', 'dog'], [1, -1, 0, -1])
    """
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = as_array(y)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    labelled = ~is_missing(values)
    if unlabeled is not None:
        # An array of strings has turned the marker into one as well.
        marker = str(unlabeled) if values.dtype.kind == "U" else unlabeled
        labelled[labelled] = ~np.isin(values[labelled], np.array([marker]))
    try:
        labels, positions = np.unique(values[labelled], return_inverse=True)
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


def check_marker(y: ArrayLike, labels: NDArray[Any], unlabeled: Any) -> None:
    """Refuse numbers with both gaps and the marker of a gap, which may then be a class."""
    if labels.dtype.kind in "iuf" and unlabeled is not None:
        values = as_array(y).ravel()
        missing = is_missing(values)
        if missing.any() and (values[~missing] == unlabeled).any():
            raise ValueError(
                f"y has both missing values and {unlabeled!r}. If that is a class, set "
                "unlabeled=None. If both mark unlabeled rows, use only one of them."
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
