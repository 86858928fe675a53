"""Partial labels: the rows with one candidate set are a sample that mixes only those classes."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weaksup import ContaminationModel, Reduction
from weaksup.plugin import as_array, as_rows, column_names, encode_labels, quote
from weaksup.typing import Features, Floats, Mask
from weaksup_reductions._class_columns import read_class_columns


class PartialLabelClassifier(Reduction):
    """Learn from rows that each have a set of candidate labels, of which one is right.

    Which wrong candidates appear may depend on the true class, but should not otherwise depend on
    the features. y is one of:

    - a table of rows by classes that holds 0 and 1, dense or sparse. A frame's columns name the
      classes.
    - a set, list or tuple of labels for each row. A bare label is a set of one.

    Parameters
    ----------
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too. Precomputed scores
        have a column for each class.

    Attributes
    ----------
    candidate_sets_ : list of tuples
        The distinct sets, one for each row of `mixing_`, which holds their class shares.

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> samples = make_contaminated([[0.7, 0.3, 0], [0.5, 0, 0.5], [0, 0.2, 0.8]], random_state=0)
    >>> y = [{"a", "b"}] * 1000 + [{"a", "c"}] * 1000 + [{"b", "c"}] * 1000
    >>> classifier = PartialLabelClassifier(random_state=0).fit(np.vstack(samples), y)
    >>> classifier.candidate_sets_[0], classifier.mixing_[0].round(1)
    (('a', 'b'), array([0.7, 0.3, 0. ]))
    """

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        classes, candidates = _read_candidates(y)
        empty = np.flatnonzero(~candidates.any(axis=1))
        if len(empty):
            raise ValueError(
                f"y has no candidate in row {quote(empty)}. Leave such rows out, or name every "
                "class in them."
            )
        # Inverting the bits sorts the sets by their first class, then their second.
        _, first, sample = np.unique(
            np.packbits(~candidates, axis=1), axis=0, return_index=True, return_inverse=True
        )
        sets = candidates[first]
        names = (tuple(classes[members].tolist()) for members in sets)
        return ContaminationModel(
            X=X,
            sample=sample,
            mixing=np.where(sets, np.nan, 0),
            named=sets,
            classes=classes,
            sample_names=np.fromiter(names, dtype=object),
        )

    def named_classes(self, y: Any) -> tuple[NDArray[Any], Floats]:
        classes, candidates = _read_candidates(y, once=True)
        return classes, candidates.astype(float)

    @property
    def candidate_sets_(self) -> list[tuple[Any, ...]]:
        return list(self.decontamination_.sample_names)


def _read_candidates(y: Any, *, once: bool = False) -> tuple[NDArray[Any], Mask]:
    """Return the sorted classes, and a table of rows by classes that marks the candidates.

    `once` allows labels that seldom repeat, as those of a few test rows do.
    """
    y = y if y is None else as_rows(y, "y")
    is_table = len(getattr(y, "shape", ())) == 2
    if is_table and y.shape[1] > 1:
        return _read_table(y)
    if column_names(y):  # its one column may hold sets
        y = as_array(y)[:, 0]
    elif y is None or is_table:
        classes, codes = encode_labels(y, once=once)
        return classes, codes[:, None] == np.arange(len(classes))
    y = y.to_list() if hasattr(y, "to_list") else list(y)
    rows = [list(row) if _is_set(row) else [row] for row in y]
    lengths = [len(row) for row in rows]
    classes, codes = encode_labels(np.fromiter(chain(*rows), dtype=object), once=once)
    is_ordered = all(isinstance(row, list | tuple | np.ndarray) for row in y)
    if is_ordered and len(set(lengths)) == 1 and set(classes.tolist()) <= {0, 1} and lengths[0] > 1:
        return _read_table(np.array(rows))  # as sets, such lists could name only two classes
    candidates = np.zeros((len(rows), len(classes)), dtype=bool)
    candidates[np.repeat(np.arange(len(rows)), lengths)[codes >= 0], codes[codes >= 0]] = True
    return classes, candidates


def _read_table(y: Any) -> tuple[NDArray[Any], Mask]:
    classes, order = read_class_columns(y, y.shape[1])
    table = y.toarray() if hasattr(y, "toarray") else as_array(y)
    if not set(table.ravel().tolist() if table.dtype == object else np.unique(table)) <= {0, 1}:
        raise ValueError(
            "A table y must hold 1 for a candidate and 0 otherwise, with a column for each class. "
            "If its rows list labels, pass [set(row) for row in y]."
        )
    return classes, np.asarray(table[:, order], dtype=bool)


def _is_set(row: Any) -> bool:
    return isinstance(row, Collection) and not isinstance(row, str | bytes | Mapping)
