"""Fitted trees in a few bytes for each leaf, where scikit-learn's take well over a hundred."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.tree import ExtraTreeRegressor

from weaksup._utils.pickles import Compressed
from weaksup._utils.shortlist import Shortlist
from weaksup.typing import Floats, Indices, Mask

# A leaf has few rows, so its greatest means are nearly all of it, however many classes there are.
_MOST_MEANS = 16
# A mean is stored in a byte, as one of these. Squares lie closest together where rare classes are.
_STEPS = 255
_MEANS = np.linspace(0, 1, _STEPS + 1) ** 2
# Means are added up this many at a time, which stay in the processor's cache.
_BATCH_CELLS = 50_000
# One row goes down this many levels between two checks of whether it has reached every leaf.
_WALK_LEVELS = 6


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Trees(Compressed):
    """Some trees, one after another. Each lists a node, then its left side, then its right side.

    Attributes
    ----------
    n_nodes : ndarray of shape (n_trees,)
    is_split : ndarray of bool, with an entry for each node
    feature, threshold : ndarray of shape (n_splits,)
        A row goes left if its feature is at most the threshold.
    columns, means : ndarray of shape (n_leaves, n_kept)
        Each leaf's greatest mean targets, as positions in `_MEANS`, and their columns.
    n_features, n_columns : int
    """

    n_nodes: Indices
    is_split: Mask
    feature: NDArray[Any]
    threshold: Floats
    columns: NDArray[Any]
    means: NDArray[np.uint8]
    n_features: int
    n_columns: int

    @classmethod
    def of(cls, tree: Any, is_kept: Mask, is_split: Mask, means: Floats) -> Self:
        """Store the top of one of scikit-learn's trees.

        Parameters
        ----------
        tree : sklearn.tree._tree.Tree
            It was grown depth first, so its nodes are in the order that is stored.
        is_kept, is_split : ndarray of shape (tree.node_count,)
            The nodes that are kept, and those of them that are no leaves.
        means : ndarray of shape (n_leaves, n_columns)
        """
        n_columns, greatest = means.shape[1], Shortlist.of(means, _MOST_MEANS)
        steps = np.rint(_STEPS * np.sqrt(greatest.take(means).clip(0, 1))).astype(np.uint8)
        return cls(
            n_nodes=np.array([np.count_nonzero(is_kept)]),
            is_split=is_split[is_kept],
            feature=tree.feature[is_split].astype(np.min_scalar_type(tree.n_features)),
            threshold=tree.threshold[is_split].astype(np.float32),
            # The column of a mean of 0 does not matter, and zeros compress best.
            columns=(greatest.columns * (steps > 0)).astype(np.min_scalar_type(n_columns)),
            means=steps,
            n_features=tree.n_features,
            n_columns=n_columns,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = "n_nodes", "is_split", "feature", "threshold", "columns", "means"
        arrays: Any = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        return attrs.evolve(parts[0], **arrays)

    def predict(self, X: Any) -> Floats:
        """Return the mean over all trees, of shape (n_rows, n_columns).

        What the leaves' stored means leave of 1 is shared equally among the columns.
        """
        roots = np.cumsum(self.n_nodes) - self.n_nodes
        if isinstance(X, np.ndarray) and len(X) == 1:
            nodes = self._walk(X[0], roots)[None]
        else:
            nodes = np.array([each.apply(X) for each in self._routes]).T + roots
        leaves = self._leaf_of_node.take(nodes)
        size = _BATCH_CELLS // (len(roots) * self.means.shape[1]) + 1
        sums = [self._add_up(leaves[start : start + size]) for start in range(0, len(leaves), size)]
        scores = np.concatenate(sums) / len(roots)
        return np.asarray(scores + (1 - scores.sum(axis=1, keepdims=True)) / self.n_columns)

    def _walk(self, row: Floats, nodes: Indices) -> Indices:
        """Take one row down from all roots at once, which is quicker than a call for each tree."""
        feature, threshold, right = self._forks
        while self.is_split[nodes].any():
            for _ in range(_WALK_LEVELS):
                nodes = np.where(row[feature[nodes]] <= threshold[nodes], nodes + 1, right[nodes])
        return nodes

    def _add_up(self, leaves: Indices) -> Floats:
        """Sum the means of each row's leaves, which are given as (n_rows, n_trees)."""
        first_cells = self.n_columns * np.arange(len(leaves))[:, None, None]
        cells, means = first_cells + self.columns.take(leaves, 0), self.means.take(leaves, 0)
        sums = np.bincount(cells.ravel(), _MEANS[means.ravel()], len(leaves) * self.n_columns)
        return np.asarray(sums, dtype=float).reshape(len(leaves), -1)

    @cached_property
    def _leaf_of_node(self) -> NDArray[np.int32]:
        return np.cumsum(~self.is_split, dtype=np.int32) - 1

    @cached_property
    def _forks(self) -> tuple[Indices, Floats, Indices]:
        """Each node's feature, threshold and right child. A leaf sends every row to itself."""
        right = np.arange(len(self.is_split))
        feature, threshold = np.zeros_like(right), np.full(len(right), np.nan, dtype=np.float32)
        feature[self.is_split], threshold[self.is_split] = self.feature, self.threshold
        right[self.is_split] = _right_children(self.is_split)
        return feature, threshold, right

    @cached_property
    def _routes(self) -> list[Any]:
        """The same trees as scikit-learn's, whose compiled `apply` finds each row's node.

        They are built as pickle would build them. Every node starts as a copy of a real split or
        leaf, so fields that only some versions of scikit-learn have are right too.
        """
        two_rows = np.arange(2).repeat(self.n_features).reshape(2, -1)
        stump = ExtraTreeRegressor(random_state=0).fit(two_rows, [0, 1]).tree_
        build, arguments, state = stump.__reduce__()
        nodes = state["nodes"][np.where(self.is_split, 0, 1)]
        nodes["feature"][self.is_split] = self.feature
        nodes["threshold"][self.is_split] = self.threshold
        routes, ends = [], np.cumsum(self.n_nodes)[:-1]
        for own, is_split in zip(np.split(nodes, ends), np.split(self.is_split, ends), strict=True):
            own["left_child"][is_split] = np.flatnonzero(is_split) + 1
            own["right_child"][is_split] = _right_children(is_split)
            routes.append(build(*arguments))
            contents = {"nodes": own, "node_count": len(own), "values": np.zeros((len(own), 1, 1))}
            routes[-1].__setstate__(state | contents)
        return routes


def top_of_tree(tree: Any, most_leaves: int | None) -> tuple[Mask, Mask]:
    """Cut a tree down to the nodes whose rows differ most, and return those kept and those split.

    A node's squared error is at least its children's, so a bar on it leaves a tree.
    """
    is_split = tree.children_left >= 0
    if most_leaves is not None and tree.n_leaves > most_leaves:
        error = tree.impurity * tree.weighted_n_node_samples
        bar = np.sort(error[is_split])[-most_leaves]
        # A child that has all of its parent's error must not pass the bar alone, by rounding.
        is_split &= error > bar * (1 + 1e-6)
    is_kept = np.arange(tree.node_count) == 0
    is_kept[tree.children_left[is_split]] = is_kept[tree.children_right[is_split]] = True
    return is_kept, is_split


def _right_children(is_split: Mask) -> Indices:
    """Return each split's right child, from the order of the nodes alone.

    Count the splits less the leaves before each node. Any side of a split has one leaf more than it
    has splits, so the right child is the next node at which that count is the split's own again.
    """
    step = np.where(is_split, 1, -1)
    order = np.argsort(np.cumsum(step) - step, kind="stable")
    following = np.zeros(len(order), dtype=np.intp)
    following[order[:-1]] = order[1:]
    return following[is_split]
