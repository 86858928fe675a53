"""The user's `cv`, as splits that keep related rows together."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import chdtrc
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from weaksup.model import ContaminationModel
from weaksup.scoring._units import deal_folds
from weaksup.typing import Indices

Splits = Sequence[tuple[Indices, Indices]]

# Folds whose labels differ this surely were not drawn at random.
_UNBALANCED = 1e-9


def make_splits(cv: Any, model: ContaminationModel, strata: Indices, units: Indices) -> Splits:
    """Return the training and test rows of each split, from a number of folds or a splitter."""
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise ValueError(f"cv must be at least 2 folds, got {cv}.")
        order = np.argsort(units, kind="stable")
        fold = deal_folds(units, strata, int(cv))[order]
        return [(order[fold != k], order[fold == k]) for k in np.unique(fold)]
    splitter = check_cv(cv)
    takes_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
    groups = model.groups if takes_groups else None
    splits = list(splitter.split(model.X, strata, groups))
    if not splits:
        raise ValueError(
            "cv gives no splits. A generator is used up by one fit, so pass the splitter or a list."
        )
    tested = np.sort(np.concatenate([test for _, test in splits]))
    if not np.array_equal(tested, np.arange(len(strata))):
        raise ValueError(f"cv must test each row exactly once, which {cv!r} does not.")
    if groups is None:
        _check_balance(strata, splits, cv)
    # A splitter knows nothing of copies, and most know nothing of groups.
    return [
        (np.asarray(train)[~np.isin(units[train], units[test])], np.asarray(test))
        for train, test in splits
    ]


def in_halves(splits: Splits) -> Splits:
    """Merge the splits into two. Each trains only on rows that all its parts train on.

    They stay as they are if that leaves too few, as where a splitter keeps gaps between folds.
    """
    if len(splits) <= 2:
        return splits
    halves, n_rows = [], sum(len(test) for _, test in splits)
    for parts in (splits[::2], splits[1::2]):
        n_training = np.bincount(np.concatenate([train for train, _ in parts]), minlength=n_rows)
        train = parts[0][0][n_training[parts[0][0]] == len(parts)]
        halves.append((train, np.concatenate([test for _, test in parts])))
    return halves if min(len(train) for train, _ in halves) > n_rows / 4 else splits


def fold_of_each_row(splits: Splits, units: Indices) -> Indices:
    """Return the split that tests each row. A unit's rows all follow one of them."""
    fold, fold_of_unit = np.empty_like(units), np.empty(units.max() + 1, dtype=np.intp)
    for number, (_, test) in enumerate(splits):
        fold[test] = number
    fold_of_unit[units] = fold
    return fold_of_unit[units]


def _check_balance(sample: Indices, splits: Splits, cv: Any) -> None:
    """Refuse folds that follow the labels: training then lacks just what the test fold has."""
    counts = np.array([np.bincount(sample[test], minlength=sample.max() + 1) for _, test in splits])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum()
    if chdtrc((len(counts) - 1) * sample.max(), statistic) < _UNBALANCED:
        raise ValueError(
            f"The folds of cv={cv!r} hold very different labels, as when rows are sorted by label, "
            "and that would look like contamination. Shuffle or stratify them, or pass a number."
        )
