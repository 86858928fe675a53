"""Extra trees whose out-of-bag scores respect groups of rows."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from weaksup.containers import is_sparse
from weaksup.parallel import Jobs
from weaksup.typing import Floats, Indices

# Past this size a tree's cost grows much faster than the forest's accuracy.
_MAX_BAG = 30_000


class Forest:
    """Averages targets over leaves of at least `leaf_size` rows.

    Each tree sees `bag_share` of the units: by default, as many as a bootstrap sample holds.
    """

    def __init__(
        self, jobs: Jobs, *, leaf_size: int, n_trees: int = 100, bag_share: float = 0.63
    ) -> None:
        self.n_trees = n_trees
        self.bag_share = bag_share
        self.leaf_size = leaf_size
        self.jobs = jobs

    def fit_score(
        self, X: Any, targets: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> Floats:
        """Fit, and return each row's mean over the trees that did not see its unit."""
        self.prior_ = np.average(targets, axis=0, weights=weight)
        grow = partial(self._grow, X, np.cumsum(targets, axis=1), weight, units)
        total, votes = np.zeros_like(targets), np.zeros(len(targets))
        self.trees_ = []
        for tree, held_out, scores in self.jobs.map(
            grow, rng.spawn(self.n_trees), "trees", threads=True
        ):
            self.trees_.append(tree)
            total[held_out] += scores
            votes += held_out
        return np.where(votes[:, None] > 0, total / np.maximum(votes, 1)[:, None], self.prior_)

    def predict(self, X: Any) -> Floats:
        scores = self.jobs.map(partial(self._predict, X), self.trees_, "trees", threads=True)
        return np.asarray(sum(scores) / len(self.trees_))

    def _grow(
        self, X: Any, cumulative: Floats, weight: Floats, units: Indices, rng: np.random.Generator
    ) -> tuple[Any, Any, Floats]:
        bag_draw, label_draw = rng.random((2, units.max() + 1))
        chance = np.where(weight > 0, bag_draw[units], np.inf)
        in_bag = chance <= max(min(self.bag_share, _MAX_BAG / len(units)), chance.min())
        # Each tree draws hard labels from soft targets, since a regression tree with one output
        # for each class costs several times as much.
        labels = (label_draw[units[in_bag], None] >= cumulative[in_bag, :-1]).sum(axis=1)
        root = np.sqrt(X.shape[1])
        tree = ExtraTreeClassifier(
            # A third of the features passes over irrelevant ones, but is too slow for wide data.
            max_features=int(np.ceil(np.clip(X.shape[1] / 3, root, 2 * root))),
            min_samples_leaf=self.leaf_size,
            random_state=rng.integers(2**31),
        )
        bag = X[in_bag].tocsc() if is_sparse(X) else np.asfortranarray(X[in_bag])
        with config_context(skip_parameter_validation=True):
            tree.fit(bag, labels, sample_weight=weight[in_bag], check_input=False)
        return tree, ~in_bag, self._predict(X[~in_bag], tree)

    def _predict(self, X: Any, tree: Any) -> Floats:
        scores = np.zeros((X.shape[0], len(self.prior_)))
        scores[:, tree.classes_] = tree.predict_proba(X, check_input=False)
        return scores
