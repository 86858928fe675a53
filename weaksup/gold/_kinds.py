"""Each row's chance of having been checked, found from which rows were.

Users check rows at random, or those from `rows_to_check`, or the worst first, or only those of some
label, and do not say which. But the rows that they chose show it.
"""

from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np
from sklearn.tree import DecisionTreeRegressor

from weaksup.typing import Floats, Indices

# The log likelihood ratio that a split needs. Among a few thousand ways to split rows that were
# chosen at random, the best seldom gets this far.
_LEAST_GAIN = 8.0
_MOST_KINDS = 16
# Of the checked rows and of the others, this many show where the chances differ.
_MOST_ROWS = 5_000
# From a choice at random to one by `rows_to_check`. Several rounds may have mixed them.
_POWERS = np.linspace(0, 1, 5)


@attrs.frozen(eq=False)
class Kinds:
    """Kinds of rows, within which the chance of a check follows a power of `odds_of_choice`.

    They are the leaves of a tree that predicts which rows were checked. Without a tree, all rows
    are of one kind.
    """

    tree: Any = None
    power: float = 0.0

    @classmethod
    def find(
        cls,
        traits: Callable[[Indices], Floats],
        odds: Floats,
        checked: Indices,
        unchecked: Indices,
        rng: np.random.Generator,
    ) -> Self:
        """Find the kinds and the power.

        Parameters
        ----------
        traits : callable
            Gives for some rows what a user could have chosen them by, as (n_given, n_traits). It
            must not depend on the gold rows' classes.
        odds : ndarray of shape (n_rows,)
            Those of being chosen by `rows_to_check`.
        checked, unchecked : ndarray of int
        rng : Generator
        """
        if not (len(checked) and len(unchecked)):
            return cls()
        checked, unchecked = (rng.permutation(side)[:_MOST_ROWS] for side in (checked, unchecked))
        rows = np.append(checked, unchecked)
        is_checked, powers = np.arange(len(rows)) < len(checked), odds[rows] ** _POWERS[:, None]
        powers /= powers.mean(axis=1, keepdims=True)
        best = np.log(powers[:, is_checked]).sum(axis=1).argmax()
        # scikit-learn's Poisson criterion needs a checked row in each leaf, hence the small term.
        rate = (is_checked + 1e-9) / powers[best]
        tree = DecisionTreeRegressor(
            criterion="poisson",
            max_leaf_nodes=_MOST_KINDS,
            min_impurity_decrease=_LEAST_GAIN / len(rows),
            random_state=0,
        )
        return cls(tree.fit(traits(rows), rate, powers[best]), _POWERS[best])

    @property
    def n_kinds(self) -> int:
        return 1 if self.tree is None else int(self.tree.get_n_leaves())

    def __call__(self, traits: Floats) -> Indices:
        """Return the kind of each row, given its traits."""
        is_leaf = self.tree.tree_.children_left < 0
        return np.asarray((np.cumsum(is_leaf) - 1)[self.tree.apply(traits)])
