"""Extra trees that are split on a bag of rows, and whose leaves are then filled with all rows."""

from functools import partial
from typing import Any

import attrs
import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor
from sklearn.utils import gen_batches

from weaksup._utils.containers import is_sparse
from weaksup._utils.jobs import Jobs
from weaksup._utils.rows import first_units, is_alone, one_each
from weaksup.scoring._default.sizes import BOOTSTRAP_SHARE
from weaksup.scoring._default.trees import Trees, top_of_tree
from weaksup.typing import Floats, Indices, Mask

# Past this size a tree's cost grows much faster than the forest's accuracy.
MAX_BAG = 30_000
# A tree stores a count of each class at each node, so beyond this many it merges some at random.
_MAX_CLASSES = 32
# Keeps a leaf's weight positive where one row outweighs the rest of it by more than rounding.
_ROUNDING = 1e-12
# New rows go through the trees this many at a time.
_BATCH_ROWS = 20_000
# The smaller forest is kept up to this multiple of the whole one's held-out error.
_SLACK = 1.01


@attrs.frozen(eq=False, kw_only=True)
class _Rows:
    """What all trees read."""

    X: Any
    targets: Floats
    #: The targets' running sums, as (n_columns - 1, n_rows).
    cumulative: Floats
    weight: Floats
    units: Indices
    #: The rows that have weight, in an order of their own, as rounding decides between tied splits.
    learnt: Indices
    #: The rows that fill leaves from outside the bag. One alone in its unit can be taken back out.
    fills: Mask


@attrs.frozen(eq=False, kw_only=True)
class _Filled:
    """One tree with the means of its leaves, and its scores of the rows outside its bag.

    A row's score is the weighted mean target of the other rows in its leaf: the leaf's sum, less
    the row's own term, over the leaf's weight, less the row's own. The own terms are subtracted
    once for all trees, which is quicker.
    """

    tree: Trees
    #: The scores with the own terms still in them, and 0 for rows in the bag.
    scores: Floats
    #: The multiple of each row's own target that is to be subtracted.
    own_part: Floats


@attrs.define(eq=False)
class _Tally:
    """The trees so far, and the sums of what `_Filled` has."""

    trees: list[Trees] = attrs.field(factory=list)
    scores: Any = 0.0
    own_part: Any = 0.0

    def add(self, filled: _Filled) -> None:
        self.trees.append(filled.tree)
        self.scores += filled.scores
        self.own_part += filled.own_part

    def mean(self, rows: _Rows, n_scores: Floats) -> Floats:
        """Return each row's mean over the `n_scores` trees that held it out."""
        total = self.scores - self.own_part[:, None] * rows.targets
        total[n_scores == 0] = np.average(rows.targets, axis=0, weights=rows.weight)
        return np.asarray(total / np.maximum(n_scores, 1)[:, None])


class Forest:
    """Extremely randomised trees [1]_ with out-of-bag scores [2]_.

    A tree divides the rows into leaves by random cuts, and predicts the mean target of a leaf. It
    chooses its cuts on a random part of the rows, its bag, so it can score the other rows fairly.

    This differs from scikit-learn's ExtraTreesClassifier in three ways. A bag holds whole units,
    so related rows cannot score each other. Rows outside the bag count in the leaves' means too,
    which makes those less noisy. And the targets may be posteriors.

    Parameters
    ----------
    jobs : Jobs
    n_trees : int
    leaf_size : int
        The least number of the bag's rows in a leaf.
    bag_share : float
        The share of the units in each bag, which holds at most about `MAX_BAG` rows.
    n_kept : int, optional
        Only so many trees are kept for new rows. Every tree scores such a row, but few score a
        training row.
    most_leaves : int, optional
        Those trees are cut down to this many leaves in all, unless that makes the held-out scores
        worse. So the forest grows with the detail in the classes, and not with the rows.

    References
    ----------
    .. [1] P. Geurts, D. Ernst and L. Wehenkel, "Extremely randomized trees", Machine Learning 63,
       2006.
    .. [2] L. Breiman, "Random forests", Machine Learning 45, 2001.
    """

    def __init__(
        self,
        jobs: Jobs,
        *,
        n_trees: int,
        leaf_size: int,
        bag_share: float = BOOTSTRAP_SHARE,
        n_kept: int | None = None,
        most_leaves: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.bag_share = bag_share
        self.leaf_size = leaf_size
        self.n_kept = min(n_kept or n_trees, n_trees)
        self.most_leaves = most_leaves
        self.jobs = jobs

    def fit_score(
        self, X: Any, targets: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> Floats:
        """Fit, and return each row's mean over the trees that were not split on its unit.

        A row that is in every bag gets the mean of all targets. The shapes are given in `blend`.
        """
        rows = _Rows(
            X=X,
            targets=np.ascontiguousarray(targets),
            cumulative=np.ascontiguousarray(targets[:, :-1].cumsum(axis=1).T, dtype=np.float32),
            weight=weight,
            units=units,
            learnt=first_units(units, weight, len(units)),
            fills=is_alone(units) & (weight > 0),
        )
        whole, cut, n_scores = _Tally(), _Tally(), np.zeros(len(units))
        for held_out, tree, cut_tree in self.jobs.map(
            partial(self._grow, rows), rng.spawn(self.n_trees), "trees", threads=True
        ):
            n_scores += held_out
            whole.add(tree)
            if cut_tree is not None:
                cut.add(cut_tree)
        scores = whole.mean(rows, n_scores)
        if cut.trees:
            cut_scores = cut.mean(rows, n_scores)
            loss, cut_loss = (_balanced_error(each, rows) for each in (scores, cut_scores))
            if cut_loss <= _SLACK * loss:
                whole, scores = cut, cut_scores
        self.trees_ = Trees.join(whole.trees[: self.n_kept])
        return scores

    def predict(self, X: Any) -> Floats:
        """Return the mean over all trees, of shape (n_rows, n_columns)."""
        if X.shape[0] <= _BATCH_ROWS:
            return self.trees_.predict(X)
        batches = [X[rows] for rows in gen_batches(X.shape[0], _BATCH_ROWS)]
        return np.vstack([*self.jobs.map(self.trees_.predict, batches, "rows", threads=True)])

    def _grow(self, rows: _Rows, rng: np.random.Generator) -> tuple[Mask, _Filled, _Filled | None]:
        """Draw a bag, and split a tree on it.

        Returns
        -------
        held_out : ndarray of shape (n_rows,)
            Whether the row is outside the bag.
        tree, cut_tree : _Filled
            The tree whole, and within its share of `most_leaves`. The second is None if that is.
        """
        X, weight, units = rows.X, rows.weight, rows.units
        bag_draw, label_draw = rng.random((2, units.max() + 1), dtype=np.float32)
        chance = bag_draw[units[rows.learnt]]
        share = min(self.bag_share, MAX_BAG / len(chance))
        bag = rows.learnt[chance <= max(share, chance.min())]  # never empty
        held_out = np.ones(len(units), dtype=bool)
        held_out[bag] = False
        # Each tree draws hard labels from soft targets, since a regression tree with one output
        # for each class costs several times as much.
        labels = (label_draw[units[bag]] >= rows.cumulative.take(bag, axis=1)).sum(axis=0)
        features = X[bag].tocsc() if is_sparse(X) else X[bag]
        splits = self._split(features, labels, rows.targets.shape[1], weight[bag], rng)

        fill = partial(_fill, rows, held_out, splits, splits.apply(X))
        tree = fill(None)
        if self.most_leaves is None:
            return held_out, tree, None
        allowed = max(self.most_leaves // self.n_kept, 2)
        return held_out, tree, fill(allowed) if splits.n_leaves > allowed else tree

    def _split(
        self, X: Any, labels: Indices, n_classes: int, weight: Floats, rng: np.random.Generator
    ) -> Any:
        """Fit one of scikit-learn's trees to a bag's rows, and return its structure."""
        if n_classes > _MAX_CLASSES:
            labels = rng.permutation(n_classes)[labels] % _MAX_CLASSES
        root = np.sqrt(X.shape[1])
        # For two classes the splits are the same, and a regressor spends no time checking labels.
        tree = (ExtraTreeRegressor if n_classes == 2 else ExtraTreeClassifier)(
            # A third of the features passes over irrelevant ones, but is too slow for wide data.
            max_features=int(np.ceil(np.clip(X.shape[1] / 3, root, 2 * root))),
            min_samples_leaf=self.leaf_size,
            random_state=np.random.RandomState(rng.bit_generator),
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return tree.fit(X, labels, weight if np.ptp(weight) else None, check_input=False).tree_


def _fill(
    rows: _Rows, held_out: Mask, splits: Any, node: Indices, most_leaves: int | None
) -> _Filled:
    """Fill the leaves at the top of a tree, given the node that each row reaches in all of it."""
    is_kept, is_split = top_of_tree(splits, most_leaves)
    # A node's descendants follow it, so the last leaf before a node that is cut off holds its rows.
    leaf = (np.cumsum(is_kept & ~is_split) - 1)[node]
    filling = rows.weight * (rows.fills | ~held_out)
    mass = np.bincount(leaf, filling)
    sums = one_each(leaf, filling, len(mass)).T @ rows.targets
    scale = held_out / np.maximum(mass[leaf] - filling, _ROUNDING * filling)
    return _Filled(
        tree=Trees.of(splits, is_kept, is_split, sums / mass[:, None]),
        scores=one_each(leaf, scale, len(mass)) @ sums,
        own_part=scale * filling,
    )


def _balanced_error(scores: Floats, rows: _Rows) -> float:
    """Return the mean error over the columns, of the rule that makes their errors count alike."""
    sizes = np.maximum(rows.weight @ rows.targets, _ROUNDING)
    best = (scores / sizes).argmax(axis=1)
    found = rows.targets[np.arange(len(best)), best] / sizes[best]
    return float(1 - rows.weight @ found / len(sizes))
