"""The model that the batch problems share: a pure sample of each known class, then the batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weaksup import ContaminationModel
from weaksup.plugin import check_marker, column_names, encode_labels, quote, warn
from weaksup.typing import Features, Indices


def read_labels(y: Any, unlabeled: Any, *, needs_batch: bool) -> tuple[NDArray[Any], Indices]:
    """Return the known classes, and each row's position among them or -1 for the batch."""
    labels, codes = encode_labels(y, unlabeled=unlabeled)
    if not len(labels):
        raise ValueError(f"y has no labelled row: each is missing or unlabeled={unlabeled!r}.")
    check_marker(y, labels, unlabeled)
    if needs_batch and (codes >= 0).all():
        raise ValueError(
            f"y has no unlabeled row, only the {'one class' if len(labels) == 1 else 'labels'} "
            f"{quote(labels)}. Stack the batch into X, and mark its rows in y with "
            f"unlabeled={unlabeled!r} or a missing value."
        )
    return labels, codes


def batch_model(
    X: Features, labels: NDArray[Any], codes: Indices, classes: NDArray[Any]
) -> ContaminationModel:
    """State that the labelled samples are pure, and that the batch, if any, mixes all `classes`."""
    pure = np.eye(len(labels), len(classes))
    if (codes >= 0).all():
        return ContaminationModel(
            X=X, sample=codes, mixing=pure, classes=classes, sample_names=labels
        )
    return ContaminationModel(
        X=X,
        sample=np.where(codes < 0, len(labels), codes),
        mixing=np.vstack([pure, np.full(len(classes), np.nan)]),
        classes=classes,
        sample_names=np.array([*labels.tolist(), None], dtype=object),
        unlabeled=len(labels),
    )


def check_stored_order(X: Features, scorer: Any, labels: NDArray[Any], unlabeled: Any) -> None:
    """Refuse stored scores whose batch column, if they follow the sorted labels, is not first."""
    has_column = isinstance(scorer, str) and np.shape(X)[1:] == (len(labels) + 1,)
    headings = column_names(X)
    written = " ".join(each for each in headings or () if isinstance(each, str)).casefold()
    is_named = headings is not None and all(
        label in headings or str(label).casefold() in written for label in labels.tolist()
    )
    if not has_column or unlabeled is None or is_named:
        return
    marker = unlabeled if labels.dtype.kind in "biuf" else str(unlabeled)
    if isinstance(marker, str) != isinstance(labels.tolist()[0], str) or marker > labels[0]:
        message = (
            f"Precomputed scores need the batch's column first, but unlabeled={unlabeled!r} does "
            "not sort first. Mark the batch with -1, or pass a frame whose columns are named by "
            "the labels."
        )
        if headings is None:
            raise ValueError(message)
        warn(message, UserWarning)  # a frame may well have been put in order by hand
