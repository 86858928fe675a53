"""Scores that the user computed: X holds the out-of-sample probabilities of the weak labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.utils import assert_all_finite, check_array

from weaksup._utils.containers import column_names
from weaksup.labels import quote
from weaksup.mixing import normalize
from weaksup.model import Pools
from weaksup.scoring._class_weights import find_undoing, undo
from weaksup.scoring._headings import match_headings
from weaksup.typing import Features, Floats, Indices

# Room for probabilities that were stored as float16, or cut off below some size.
_ROUNDING = 0.05
# Rows that sum to 1 within this are left as they are, since a link reads them no more finely.
_EXACT = 1e-6
# Columns clearly belong in another order if that raises the labels' own scores by this much on
# average, and by this many standard errors more than the best of all orders would by chance.
_LEAST_GAIN, _DEVIATIONS = 0.02, 4.0
# Columns in a wrong order seldom give the labels this many times the scores of other rows.
_TELLING = 3.0


class PrecomputedScorer:
    """Checks stored probabilities, and puts their columns in the order of the pools.

    X has a column for each of the pools' labels. A last label None is an unlabeled batch, whose
    column comes first, where sorting puts -1. A frame's headings overrule that order. Given the
    pools' `sizes`, it also undoes any class weights.
    """

    def __init__(self, pools: Pools, sizes: Floats | None = None) -> None:
        self.sizes = sizes
        self.factors: Floats | None = None
        self.labels = pools.labels
        self.of_label = pools.of_label
        n_labels, n_pools = pools.of_label.shape
        self.is_in_order = n_labels == n_pools == pools.of_label.trace()
        self.headings: Sequence[Any] | None = None

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        # As in scikit-learn, a later array has its columns where this frame has them.
        self.headings = column_names(X)
        scores = self.arrange(_check_probabilities(X, float), self.headings)
        self.factors = None if self.sizes is None else find_undoing(scores, weight, self.sizes)
        return undo(scores, self.factors)

    def predict(self, X: Features) -> Floats:
        # Single precision is kept, since that is what a link reads many scores in.
        scores = _check_probabilities(X, [np.float64, np.float32])
        return undo(self.arrange(scores, column_names(X) or self.headings), self.factors)

    def without_rows(self) -> "PrecomputedScorer":
        return self

    def arrange(self, scores: Floats, headings: Sequence[Any] | None) -> Floats:
        """Return probabilities with a column for each pool."""
        has_batch = self.labels[-1] is None
        names = self.labels[:-1] if has_batch else self.labels
        order = headings and match_headings(headings, names.tolist(), has_batch)
        if order:
            is_whole = len(order) == scores.shape[1]
            scores = np.roll(scores[:, order], len(order) - len(names), axis=1)
            scores = scores if is_whole else normalize(scores)
        n_columns = scores.shape[1]
        if n_columns == len(self.labels):
            scores = np.roll(scores, -1, axis=1) if has_batch else scores
        elif has_batch and n_columns == len(names) and not self.of_label[-1:].nnz:
            scores = np.column_stack([scores, np.zeros(len(scores))])
        elif names.dtype.kind in "iu" and names.min() >= 0 and names.max() < n_columns:
            # Some columns are of classes that no label uses.
            scores = normalize(scores.take(names, axis=1))
        else:
            columns = f"the unlabeled rows, {quote(names)}" if has_batch else quote(names)
            raise ValueError(
                f"With scorer='precomputed', X needs a column for each of {columns}, in that "
                f"order, but it has {n_columns}."
            )
        return scores if self.is_in_order else normalize(scores @ self.of_label)

    def for_soft_targets(self, *, draft: bool = False) -> None:
        return None


def pool_names(pools: Pools) -> list[Any]:
    """Return the first label of each pool."""
    return list(pools.labels[pools.of_label.argmax(axis=0)].tolist())


def check_order(scores: Floats, shares: Any, weight: Floats, names: list[Any]) -> None:
    """Refuse scores whose columns clearly belong to other labels.

    However noisy the labels, scores of those labels are highest on their own rows: the table of
    mean scores by label has its greatest sum on the diagonal. Another order would pass for noise.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_pools)
    shares : sparse array of shape (n_rows, n_pools)
    weight : ndarray of shape (n_rows,)
    names : list of n_pools labels
    """
    membership = shares.T.multiply(weight).tocsr()
    totals = np.maximum(membership.sum(axis=1), 1e-300)
    means = (membership @ scores) / totals[:, None]
    best = linear_sum_assignment(means, maximize=True)[1]
    moved = np.flatnonzero(best != np.arange(len(best)))
    gains = means[moved, best[moved]] - means[moved, moved]
    # Under heavy noise two labels can be nearly alike, and then only one gains by a swap.
    if not len(moved) or np.mean(gains > 0) <= 0.5:
        return
    gain = gains.mean()
    sizes = totals**2 / np.maximum(membership.power(2).sum(axis=1), 1e-300)
    spread = scores.std(axis=0)
    variances = (spread[moved] + spread[best[moved]]) ** 2 / np.maximum(sizes[moved], 1)
    by_chance = np.sqrt(2 * len(moved) * np.log(len(best)))
    least = (_DEVIATIONS + by_chance) * np.sqrt(variances.sum()) / len(moved)
    if means[moved, moved].sum() > _TELLING * means.mean(axis=0)[moved].sum():
        # The present order is far better than chance. And among a label's few rows, one sure score
        # lifts some column far more than a normal error would, as in Bernstein's inequality.
        least += np.mean(np.log(len(best)) / np.maximum(sizes[moved], 1))
    if gain > max(_LEAST_GAIN, least):
        written = np.array(["unlabeled" if each is None else each for each in names], dtype=object)
        raise ValueError(
            f"The columns of the stored scores seem to be in the wrong order: the rows labelled "
            f"{quote(written[moved])} score highest in the columns taken for "
            f"{quote(written[best[moved]])}. Sort the columns by label, with any unlabeled rows' "
            "first, or pass a frame whose columns are named after the labels."
        )


def _check_probabilities(X: Features, dtype: Any) -> Floats:
    scores: Floats = check_array(X, dtype=dtype, input_name="X", ensure_all_finite=False)
    with np.errstate(invalid="ignore", over="ignore"):
        totals = scores @ np.ones(scores.shape[1], scores.dtype)
    error = np.abs(totals - 1).max()
    if not np.isfinite(error):
        assert_all_finite(scores, input_name="X")
    if scores.min() < -1e-6 or (error > _ROUNDING and error > _most_rounding(scores)):
        raise ValueError(
            "With scorer='precomputed', each row of X must be probabilities that sum to 1, but "
            f"values go down to {scores.min():.3g} and sums run from {totals.min():.3g} to "
            f"{totals.max():.3g}. If these are logits, apply a softmax first."
        )
    if error < _EXACT:
        return scores
    return np.asarray(scores / totals[:, None]) if totals.all() else normalize(scores)


def _most_rounding(scores: Floats) -> float:
    """Return how far a row's sum can be from 1, if the scores were rounded to a few decimals."""
    for unit in (0.1, 0.01, 0.001, 0.0001):
        if np.allclose(scores / unit, np.rint(scores / unit), rtol=1e-3, atol=1e-3):
            return scores.shape[1] * unit / 2 + 1e-6  # type: ignore[no-any-return]
    return 0.0
