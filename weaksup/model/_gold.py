"""The true classes that the user knows of some rows."""

from functools import partial
from itertools import chain
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup._utils.chunks import align, each_chunk, map_chunks
from weaksup._utils.containers import as_array, count_rows, is_lazy, is_missing, restore_integers
from weaksup.labels import quote
from weaksup.typing import Features, Floats, Indices

# What marks a gap among integers, which cannot be NaN.
_GAP = -1
_ONE_EACH = (
    "gold needs one entry for each of the {} rows, got {}. Put None or NaN where the true class is "
    "not known."
)


@attrs.frozen(eq=False)
class Gold:
    """Each row's true class, as its position among the classes, or -1 where it is unknown.

    Beside a Dask array, `codes` may be one too.
    """

    codes: Indices

    @property
    def rows(self) -> Indices:
        """The positions of the gold rows."""
        return np.concatenate(list(each_chunk(_positions, self.codes)))

    def pin(self, posterior: Floats) -> Floats:
        """Return posteriors in which the gold rows are sure of their classes."""
        pinned: Floats = map_chunks(
            _pin, posterior, self.codes, shape=posterior.shape[1:], dtype=float
        )
        return pinned


def read_gold(gold: Any, classes: NDArray[Any], X: Features, unlabeled: Any = None) -> Gold | None:
    """Match the gold labels of the rows of X to the classes. Returns None if there is none.

    A missing value is a gap. So are -1 and `unlabeled`, unless they are classes.
    """
    if gold is None or isinstance(gold, Gold):
        return gold
    if stays_lazy := is_lazy(gold) and is_lazy(X):
        gold = align(gold[:, 0] if gold.shape[1:] == (1,) else gold, X)
        _check_shape(gold.shape, len(X))
        labels = list(dict.fromkeys(chain.from_iterable(each_chunk(_labels, gold))))
    else:
        labels, codes = distinct_gold(gold, count_rows(X))
    check_gold_order(gold, X)
    position = {_GAP: -1, unlabeled: -1} | {name: k for k, name in enumerate(classes.tolist())}
    if strangers := [label for label in labels if label not in position]:
        if {str(label) for label in strangers} & {"", "nan", "None", "<NA>", str(_GAP)}:
            advice = "If that marks a row that was not checked, use None or NaN."
        elif any(isinstance(a, str) != isinstance(classes.tolist()[0], str) for a in strangers):
            advice = "One is text and the other is not. Convert gold to the type of the classes."
        else:
            advice = (
                "A class that no weak label names cannot be learnt from gold alone. Check the "
                "spelling, or give those rows that label in y too, or leave them out."
            )
        raise ValueError(
            f"gold holds {quote(strangers)}, but the classes are {quote(classes)}. {advice}"
        )
    if all(position[label] < 0 for label in labels):
        return None
    if stays_lazy:
        return Gold(map_chunks(partial(_encode, position), gold, shape=(), dtype=np.intp))
    return Gold(_recode(position, labels, codes))


def check_gold_order(gold: Any, X: Any) -> None:
    """Refuse a pandas column of gold that has the index of X in another order."""
    if hasattr(gold, "iloc") and hasattr(X, "iloc"):
        in_order = gold.index.equals(X.index)
        if not in_order and gold.index.isin(X.index).all():
            raise ValueError(
                "gold has the index of X in another order. Pass gold.loc[X.index] to go by the "
                "index, or gold.to_numpy() to go by position."
            )


def distinct_gold(gold: Any, n_rows: int) -> tuple[list[Any], Indices]:
    """Return the labels in gold, and each row's position among them, or -1 for a missing value."""
    if not (hasattr(gold, "__array__") or isinstance(gold, list | tuple)):
        raise ValueError(_ONE_EACH.format(n_rows, f"a {type(gold).__name__}"))
    values = restore_integers(as_array(gold), gold)
    _check_shape(values.shape, n_rows)
    values, codes = values.ravel(), np.full(n_rows, -1)
    is_known = ~is_missing(values)
    known = values[is_known]
    if known.dtype != object:
        labels = np.unique(known)
        codes[is_known] = np.searchsorted(labels, known)
        return labels.tolist(), codes
    position = {label: k for k, label in enumerate(dict.fromkeys(known))}  # they may not sort
    codes[is_known] = np.fromiter(map(position.__getitem__, known), np.intp, len(known))
    return list(position), codes


def _check_shape(shape: tuple[int, ...], n_rows: int) -> None:
    if shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(_ONE_EACH.format(n_rows, f"shape {shape}"))


def _recode(position: dict[Any, int], labels: list[Any], codes: Indices) -> Indices:
    return np.array([*(position[label] for label in labels), -1], dtype=np.intp)[codes]


def _labels(start: int, gold: NDArray[Any]) -> list[Any]:
    return distinct_gold(gold, len(gold))[0]


def _encode(position: dict[Any, int], start: int, gold: NDArray[Any]) -> Indices:
    return _recode(position, *distinct_gold(gold, len(gold)))


def _positions(start: int, codes: Indices) -> Indices:
    return start + np.flatnonzero(codes >= 0)


def _pin(start: int, posterior: Floats, codes: Indices) -> Floats:
    is_class = codes[:, None] == np.arange(posterior.shape[1])
    return np.where(codes[:, None] < 0, posterior, is_class)
