"""Reading a crowd's votes from a long or a wide table."""

from collections.abc import Mapping, Set
from enum import Enum
from numbers import Real
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup.plugin import (
    as_array,
    check_gold_order,
    column_names,
    encode_labels,
    holds_integers,
    quote,
)
from weaksup.typing import Indices
from weaksup_reductions._label_matrix import is_label_matrix, read_label_matrix

# More votes than this cannot be an id column, which the limit on classes would refuse.
_MANY_VOTES = 10_000
# Gold may add this many classes that do not repeat.
_FEW_ADDED = 20
# What a gap becomes in a text file or an array of strings.
_WRITTEN_GAPS = ("", "nan", "None", "<NA>", "-1")


class _Default(Enum):
    USUAL_GAP = "-1 in a wide table, and none in a long one"


USUAL_GAP = _Default.USUAL_GAP


@attrs.frozen(eq=False, kw_only=True)
class Votes:
    """Votes as `fit_votes` takes them. A sample is an (annotator, label) pair that was used.

    Attributes
    ----------
    membership : csr_array of shape (n_rows, n_samples)
        An annotator's distinct labels for a row share one vote equally.
    annotator, label : ndarray of shape (n_samples,)
        Positions in `annotator_ids` and in `classes`.
    gold : ndarray of shape (n_rows,)
        A position in `classes`, or -1.
    item_ids, annotator_ids, classes : ndarray
    """

    membership: sparse.csr_array
    annotator: Indices
    label: Indices
    gold: Indices = attrs.Factory(lambda self: np.full(self.membership.shape[0], -1), True)
    item_ids: NDArray[Any]
    annotator_ids: NDArray[Any]
    classes: NDArray[Any]


def read_votes(
    item: Any,
    annotator: Any,
    label: Any,
    *,
    gold: Any = None,
    unlabeled: Any,
    is_new: bool = False,
) -> Votes:
    """Read the arguments of `aggregate_votes`: the three columns of a long table, or a wide one.

    A table that `is_new` meets the classes of an earlier fit. It may hold no vote at all, or no
    label twice.
    """
    if annotator is None and label is None:
        marker = -1 if unlabeled is USUAL_GAP else unlabeled
        _check_wide(item)
        by_row = _gold_by_row(gold, item) if isinstance(gold, Mapping) else gold
        votes = read_wide(item, gold=by_row, unlabeled=marker, is_new=is_new)
    else:
        marker = None if unlabeled is USUAL_GAP else unlabeled
        votes = read_long(item, annotator, label, gold=gold, unlabeled=marker, is_new=is_new)
    check_gold_order(gold, item)
    if unlabeled is not None:
        _refuse_gaps_as_classes(votes)
    return votes


def _check_wide(item: Any) -> None:
    if getattr(item, "ndim", 2) != 2 or (isinstance(item, list) and all(map(np.isscalar, item))):
        raise ValueError(
            "Give a table with a row for each item and a column for each annotator, or else the "
            "three columns item, annotator and label."
        )


def _gold_by_row(gold: Mapping[Any, Any], table: Any) -> NDArray[Any]:
    """Turn a mapping from a wide table's rows into a column with gaps."""
    by_row = np.full(np.shape(table)[0], None)
    if hasattr(table, "iloc") and list(table.index) != list(range(len(by_row))):
        raise ValueError(
            "gold's keys could be positions of rows or the frame's index. Pass a column, such "
            "as gold=frame.index.map(gold)."
        )
    if strangers := [row for row in gold if row not in range(len(by_row))]:
        raise ValueError(f"gold's keys must be positions of rows, got {quote(strangers)}.")
    by_row[[int(row) for row in gold]] = list(gold.values())
    return by_row


def _refuse_gaps_as_classes(votes: Votes) -> None:
    """Gold may add a class, but a marker of its gaps would become that of all unchecked items."""
    for name in np.delete(votes.classes, votes.label).tolist():
        if name == -1 or name in _WRITTEN_GAPS:
            raise ValueError(
                f"gold holds {name!r}, which no vote names. If it marks the items that were not "
                f"checked, use None or NaN, or set unlabeled={name!r}. If it is a class, set "
                "unlabeled=None."
            )


def read_long(
    item: Any,
    annotator: Any,
    label: Any,
    *,
    gold: Any = None,
    unlabeled: Any = None,
    is_new: bool = False,
) -> Votes:
    """Read a table with a row for each vote. The parameters are those of `aggregate_votes`."""
    item, annotator = as_column(item, "item"), as_column(annotator, "annotator")
    said = as_column(label, "label")
    if not len(item) == len(annotator) == len(said):
        raise ValueError(
            "item, annotator and label must be columns of one table, but have "
            f"{len(item)}, {len(annotator)} and {len(said)} values."
        )
    if isinstance(gold, Mapping):
        named = _join(item, as_column(list(gold), "gold"))
        item_ids, row = _encode_ids(named, "item, with gold's keys," if gold else "item")
        (row, gold_row), gold = np.split(row, [len(item)]), list(gold.values())
    else:
        item_ids, row = _encode_ids(item, "item")
        gold_row = row
    annotator_ids, column = _encode_ids(annotator, "annotator")
    classes, code = _encode_votes(said, label, unlabeled, "label", is_new)
    shape = len(item_ids), len(annotator_ids)
    membership, column, code = _collect(shape, len(classes), row, column, code)
    votes = Votes(
        membership=membership,
        annotator=column,
        label=code,
        item_ids=item_ids,
        annotator_ids=annotator_ids,
        classes=classes,
    )
    if gold is None:
        return votes
    if len(truth := as_column(gold, "gold")) != len(gold_row):
        raise ValueError(
            f"gold has {len(truth)} values for {len(row)} votes. Pass a column of the same "
            "table, or a dict from item to class (a pandas Series has .to_dict())."
        )
    return _add_gold(votes, gold_row, truth, unlabeled, "label")


def read_wide(y: Any, *, gold: Any = None, unlabeled: Any = None, is_new: bool = False) -> Votes:
    """Read a table with a row for each item and a column for each annotator.

    Parameters
    ----------
    y : array-like, data frame or sparse matrix of shape (n_rows, n_annotators)
        One column may be flat. None, NaN, NA and `unlabeled` are gaps. A frame's columns name the
        annotators, who keep their order. A sparse matrix's votes are its stored entries, so 0 is a
        vote only if stored.
    gold : array-like of shape (n_rows,), optional
        The true classes, with gaps.
    unlabeled : scalar, optional
    is_new : bool, default=False
        As for `read_votes`.

    Examples
    --------
    >>> votes = read_wide([["cat", None], ["dog", "dog"]])
    >>> votes.annotator.tolist(), votes.classes[votes.label].tolist()
    ([0, 0, 1], ['cat', 'dog', 'dog'])
    >>> votes.membership.toarray().tolist()
    [[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]]
    """
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    expected = "y must have a row for each item and a column for each annotator"
    try:
        table: Any = y if sparse.issparse(y) else as_array(y)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}, with None where there is no vote.") from error
    if table.ndim == 1 and isinstance(table, np.ndarray):
        if len(table) and isinstance(table[0], Mapping | Set | list):
            raise ValueError(f"{expected}, but its first row is {table[0]!r}. Pass a data frame.")
        table = table[:, None]
    if table.ndim != 2:
        raise ValueError(f"{expected}, got shape {table.shape}.")
    item_ids, annotator_ids = map(np.arange, table.shape)
    if (names := column_names(y)) is not None:
        annotator_ids = as_column(names, "y.columns")
        if len(set(names)) < len(annotator_ids):
            raise ValueError("y has two columns of one name. Give each annotator one column.")
    if is_label_matrix(table):
        membership, column, label = read_label_matrix(table, unlabeled)
        classes, code = _encode_votes(label, y, None, "y", is_new, once=True)
    else:
        row, column, label = _entries(table, unlabeled)
        classes, code = _encode_votes(label, y, unlabeled, "y", is_new)
        membership, column, code = _collect(table.shape, len(classes), row, column, code)
    votes = Votes(
        membership=membership,
        annotator=column,
        label=code,
        item_ids=item_ids,
        annotator_ids=annotator_ids,
        classes=classes,
    )
    if gold is None:
        return votes
    if len(truth := as_column(gold, "gold")) != len(item_ids):
        raise ValueError(f"y has {len(item_ids)} rows, but gold has {len(truth)}.")
    return _add_gold(votes, item_ids, truth, unlabeled, "y")


def _entries(table: Any, unlabeled: Any) -> tuple[Indices, Indices, NDArray[Any]]:
    """Return the row, column and value of the cells that may be votes. Most rules are silent."""
    if not isinstance(table, np.ndarray):
        if table.format in ("bsr", "dia"):
            raise ValueError(f"A {table.format} matrix pads y with zeros. Use csr, csc or coo.")
        entries = table.tocoo()
        has_lost_zeros = entries.nnz < np.prod(table.shape) and entries.data.all()
        if has_lost_zeros and isinstance(unlabeled, Real) and (entries.data == unlabeled).any():
            raise ValueError(
                f"The sparse matrix stores {unlabeled}, which marks a gap, but none of its zeros, "
                "as if it was made from a dense table and lost its votes for class 0. Pass that "
                f"table, or store only the votes. If {unlabeled} is a class, set unlabeled=None."
            )
        return entries.row, entries.col, entries.data
    may_vote = np.full(table.shape, True)
    if table.dtype.kind in "iuf" and isinstance(unlabeled, Real):
        may_vote = table != unlabeled
    if table.dtype.kind == "f":
        may_vote &= ~np.isnan(table)
    row, column = np.divmod(np.flatnonzero(may_vote), table.shape[1])
    return row, column, table[row, column]


def _number(values: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the sorted distinct values and each one's position. Close integers need no sort."""
    if values.dtype.kind != "i" or not len(values):
        return np.unique(values, return_inverse=True)
    least = int(values.min())
    if int(values.max()) - least > len(values):
        return np.unique(values, return_inverse=True)
    offsets = np.subtract(values, least, dtype=np.intp)
    is_present = np.bincount(offsets) > 0
    distinct = (np.flatnonzero(is_present) + least).astype(values.dtype)
    return distinct, (is_present.cumsum() - 1)[offsets]


def _collect(
    shape: tuple[int, int], n_classes: int, row: Indices, column: Indices, code: Indices
) -> tuple[sparse.csr_array, Indices, Indices]:
    """Return the rows of each (annotator, label) pair that was used, and those pairs.

    The votes end in one order, whichever they came in, so that even rounding is the same.
    """
    if (code < 0).any():
        row, column, code = (each[code >= 0] for each in (row, column, code))
    pairs, sample = _number(column.astype(np.intp) * n_classes + code)
    annotator, label = np.divmod(pairs, n_classes)
    n_rows, n_annotators = shape
    ballot = row.astype(np.intp) * n_annotators + column
    if (ballot[1:] > ballot[:-1]).all():  # in order already, and with one label each
        ends = np.searchsorted(row, np.arange(n_rows + 1))
        membership = sparse.csr_array((np.ones(len(row)), sample, ends), (n_rows, len(pairs)))
    else:
        membership = sparse.csr_array((np.ones(len(row)), (row, sample)), (n_rows, len(pairs)))
        entries = membership.tocoo()
        ballot = entries.row.astype(np.intp) * n_annotators + annotator[entries.col]
        _, n_labels = np.unique(ballot, return_counts=True)
        membership.data = 1 / np.repeat(n_labels, n_labels)
    return membership, annotator, label


def _add_gold(votes: Votes, row: Indices, truth: NDArray[Any], unlabeled: Any, name: str) -> Votes:
    """Give each `row` its true class, which may be one that got no vote."""
    voted, (known, code) = votes.classes, encode_classes(truth, unlabeled, "gold", once=True)
    if voted.dtype.kind in "biu" and known.dtype.kind == "f":  # floats only for NaN
        known = known.astype(bool if voted.dtype.kind == "b" and {*known} <= {0, 1} else int)
    both = _join(voted, known)
    classes, position = encode_classes(both, None, f"{name}, with gold,", once=True)
    if min(len(voted), len(known)) > 1 and len(classes) == len(both):
        raise ValueError(
            f"gold holds {quote(known)}, but {name} holds {quote(voted)}. "
            "Write the classes the same way in both."
        )
    # Among many classes, all the gold items may differ. Then the votes name most of those classes.
    if (n_added := len(classes) - len(voted)) > max(_FEW_ADDED, 0.9 * len(truth)):
        raise ValueError(
            f"gold has {n_added} values that no vote names, in {len(truth)} rows, like an id "
            "column. Pass the items' true classes."
        )
    row, code, gold = row[code >= 0], position[len(voted) + code[code >= 0]], votes.gold.copy()
    gold[row] = code
    if len(torn := votes.item_ids[np.unique(row[gold[row] != code])]):
        raise ValueError(f"gold gives two classes to the items {quote(torn)}. Keep one.")
    return attrs.evolve(votes, classes=classes, label=position[votes.label], gold=gold)


def as_column(values: Any, name: str) -> NDArray[Any]:
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise TypeError(f"{name} must be a column of values, got {values!r}.")
    if isinstance(values, list | tuple) and values and isinstance(values[0], tuple):
        return np.fromiter(values, dtype=object)  # ids made of several parts
    column = as_array(values)
    if column.ndim != 1:
        raise ValueError(f"{name} must be one column, got shape {column.shape}.")
    return column


def _join(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Concatenate, without turning numbers into strings or long integers into floats."""
    if not len(second):
        return first
    if first.dtype.kind == second.dtype.kind:
        return np.concatenate([first, second])
    if first.dtype.kind == "M":
        return np.concatenate([first, second.astype(first.dtype)])
    return np.concatenate([first, second], dtype=object)


def _encode_votes(
    values: NDArray[Any],
    source: Any,
    unlabeled: Any,
    name: str,
    is_new: bool,
    once: bool = False,
) -> tuple[NDArray[Any], Indices]:
    """Encode the labels that were read from `source`, a column or a table."""
    if values.dtype.kind == "i" and len(values) > _MANY_VOTES:
        distinct, position = _number(values)
        classes, code = encode_classes(distinct, unlabeled, name, once=True)
        code = code[position]
    else:
        classes, code = encode_classes(values, unlabeled, name, once=once or is_new)
    if not (len(classes) or is_new):
        raise ValueError(f"{name} holds no votes: it is empty, or every value is missing.")
    if classes.dtype.kind == "f" and holds_integers(source):
        classes = classes.astype(int)
    return classes, code


def encode_classes(
    values: NDArray[Any], unlabeled: Any, name: str, **options: bool
) -> tuple[NDArray[Any], Indices]:
    try:
        return encode_labels(values, unlabeled=unlabeled, **options)
    except ValueError as error:
        raise ValueError(str(error).replace("y ", f"{name} ", 1)) from error


def _encode_ids(values: NDArray[Any], name: str) -> tuple[NDArray[Any], Indices]:
    """Return the sorted distinct ids, and each value's position among them."""
    codes: Indices
    try:
        if values.dtype.kind == "O":  # hashing first leaves far fewer objects to compare
            ids = np.fromiter(sorted(set(values)), dtype=object)
            position = {value: k for k, value in enumerate(ids)}
            codes = np.fromiter(map(position.__getitem__, values), dtype=np.intp)
        else:
            ids, codes = _number(values)
        complete = not (ids != ids).any() and not (len(ids) == 1 and ids[0] is None)
    except TypeError:
        complete = False
    if not complete:
        kinds = sorted({type(value).__name__ for value in values})
        raise ValueError(
            f"{name} has missing ids, or ids that cannot be sorted (their types are {kinds}). "
            "Drop the rows without an id, and convert the rest to one type."
        )
    if ids.dtype.kind == "O" and all(isinstance(value, int) for value in ids):
        ids = np.array(ids.tolist()) if all(abs(value) < 2**63 for value in ids) else ids
    return ids, codes
