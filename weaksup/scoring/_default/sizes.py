"""How large the default scorer's forest and kernel are, for each kind of labels."""

from typing import Literal

import attrs
import numpy as np

Labels = Literal["contaminated", "clean", "draft", "cleaned"]

# A bootstrap sample holds this share of the rows, 1 - 1/e.
BOOTSTRAP_SHARE = 0.63
# A larger bag gives trees that do better on new rows, but fewer trees that score each training row.
_LARGE_SHARE = 0.8
# The leaves of a forest that a classifier keeps. With two classes they take about 0.6 MB.
_SHIPPED_LEAVES = 100_000
# Sparse rows with more columns in use than this are taken for text.
_LEAST_WORDS = 1000
# A split on a word takes off only a few rows, so trees on text are deep and slow. A few trees on
# small bags add as much to the other estimators as many large ones do.
_TEXT_TREES, _TEXT_LEAF_SIZE, _TEXT_SHARE, _MOST_TEXT_BAG = 40, 2, 0.4, 10_000
# Distances between sparse rows cost more than those between dense ones.
_MOST_SPARSE_LANDMARKS = 800
# Posteriors of texts are smooth in their main directions, and the linear model has the detail.
# That fit is for new rows, so a few folds will do for its held-out scores.
_TEXT_LANDMARKS, _TEXT_FOLDS = 300, 4


@attrs.frozen(kw_only=True)
class Sizes:
    """The sizes of one fit.

    Attributes
    ----------
    n_trees, leaf_size, bag_share, n_kept, most_leaves
        As for `Forest`.
    landmarks_per_row : float
        The kernel gets this many landmarks for each row,
    landmark_range : (int, int)
        but no fewer and no more than these.
    n_folds : int, optional
        As for `LinearRidge`.
    """

    n_trees: int
    leaf_size: int
    bag_share: float = BOOTSTRAP_SHARE
    n_kept: int | None = None
    most_leaves: int | None = None
    landmarks_per_row: float = 0.0
    landmark_range: tuple[int, int]
    n_folds: int | None = None

    def n_landmarks(self, n_rows: int) -> int:
        return int(np.clip(self.landmarks_per_row * n_rows, *self.landmark_range))

    def for_text(self) -> "Sizes":
        """Return the sizes for the posteriors of a table of nothing but text."""
        return attrs.evolve(self, landmark_range=(_TEXT_LANDMARKS,) * 2, n_folds=_TEXT_FOLDS)

    def for_sparse(self, n_rows: int, n_features: int) -> "Sizes":
        """Return the sizes for a sparse X, on which trees and distances are slower."""
        least, most = (min(each, _MOST_SPARSE_LANDMARKS) for each in self.landmark_range)
        sizes = attrs.evolve(self, landmark_range=(least, most))
        if n_features <= _LEAST_WORDS:
            return sizes
        share = min(_TEXT_SHARE, _MOST_TEXT_BAG / n_rows)
        return attrs.evolve(sizes, n_trees=_TEXT_TREES, leaf_size=_TEXT_LEAF_SIZE, bag_share=share)


SIZES: dict[Labels, Sizes] = {
    # Weak labels. Leaves must be large enough to average the noise, and a finer kernel gains
    # nothing.
    "contaminated": Sizes(n_trees=100, leaf_size=4, landmark_range=(500, 500)),
    # True classes. They are fitted only once, and class shares err as much as the scorer does, so
    # this fit takes the time of two.
    "clean": Sizes(
        n_trees=200,
        n_kept=100,
        leaf_size=1,
        bag_share=_LARGE_SHARE,
        most_leaves=_SHIPPED_LEAVES,
        landmarks_per_row=0.3,
        landmark_range=(800, 1200),
    ),
    # Posteriors that are still changing. The fit is repeated and thrown away, so it must be quick.
    "draft": Sizes(n_trees=40, leaf_size=2, landmarks_per_row=0.25, landmark_range=(250, 400)),
    # The final posteriors. This fit is for new rows, so large bags matter more than many trees.
    "cleaned": Sizes(
        n_trees=70,
        leaf_size=1,
        bag_share=_LARGE_SHARE,
        most_leaves=_SHIPPED_LEAVES,
        landmarks_per_row=0.5,
        landmark_range=(500, 800),
    ),
}
