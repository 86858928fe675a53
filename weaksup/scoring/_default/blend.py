"""The choice of estimators that suit the data, and the weighted mean of their scores.

Every estimator in this package has the same two methods:

``fit_score(X, targets, weight, units, rng)``
    Fit, and return each row's held-out scores, in the shape of `targets`.
``predict(X)``
    Return the scores of new rows.

Their arguments are:

X : float32 array or CSR matrix of shape (n_rows, n_features)
    The rows, as `FeatureEncoder` returns them: the terms for "linear", or else the features.
targets : ndarray of shape (n_rows, n_columns)
    What is to be predicted. Each row sums to 1: it is a one-hot label, or a posterior.
weight : ndarray of shape (n_rows,)
    A row of weight 0 is scored, but teaches nothing.
units : ndarray of shape (n_rows,)
    The hold-out groups, numbered 0, 1, ... at random. A row is scored without the targets of its
    unit. Most units are one row.
rng : Generator
    The source of any further randomness.
"""

from copy import copy
from itertools import compress
from typing import Any

import attrs
import numpy as np
from scipy.optimize import nnls

from weaksup._utils.containers import is_sparse
from weaksup._utils.jobs import Jobs
from weaksup._utils.rows import is_alone
from weaksup.mixing import normalize
from weaksup.scoring._default.focused import FocusedRidge
from weaksup.scoring._default.forest import MAX_BAG, Forest
from weaksup.scoring._default.graph import Graph
from weaksup.scoring._default.kernel_ridge import KernelRidge
from weaksup.scoring._default.linear import LinearRidge
from weaksup.scoring._default.sizes import SIZES, Labels
from weaksup.scoring._default.spreads import plausible_factors, spreads_help
from weaksup.scoring._features import Encoded, FeatureEncoder
from weaksup.scoring._table.columns import Kinds
from weaksup.scoring._table.table import Table
from weaksup.typing import Features, Floats, Indices

Estimator = Forest | KernelRidge | LinearRidge | FocusedRidge | Graph

#: These do well on most data, and always get a part of the blend.
USUAL = ("forest", "kernel", "linear")
#: These are poor on some data, and so must earn all of their part.
FURTHER = ("focused", "graph")

# The blend goes this far from equal parts towards the best ones. Errors that the estimators do not
# share average out, which matters more at the ends of the scores than the squared loss can see.
_TRUST_IN_BLEND = 0.6
# An estimator with less of the blend is not worth its time in every prediction.
_LEAST_PART = 0.05
# With more rows, leaves are full and most trees score each row, so half as many trees will do.
_MANY_ROWS = 3 * MAX_BAG
# Fewer rows show neither clusters nor which features matter.
_LEAST_ROWS = 100
# The search for neighbours takes time with the square of the rows.
_MOST_GRAPH_ROWS = 12_000
# Features that do not matter do little harm if there are fewer in all, or more rows than this.
_LEAST_FEATURES, _MOST_FOCUSED_ROWS = 10, 50_000


@attrs.define(eq=False, slots=False, kw_only=True)
class Blend:
    """The `Scorer` behind `DefaultScorer`: a weighted mean of estimators with different strengths.

    Parameters
    ----------
    seed : int
    jobs : Jobs
    labels : {"contaminated", "clean", "draft", "cleaned"}
        What the targets are, which picks a row of `SIZES`.
    allowed : tuple of str
        The estimators that are used where they suit the data.
    tries_spreads : bool
        Whether the numbers may keep their own spreads.
    n_trees, leaf_size, n_landmarks : int or None
        The user's sizes, which take the place of those in `SIZES`.
    columns : dict or None
        The user's kinds of columns.
    encoder, scales
        The encoding and the focused kernel's scales from an earlier fit to the same rows, or None.

    Attributes
    ----------
    encoder_ : FeatureEncoder
    estimators_ : dict
        The fitted estimators that have a part in the blend, by name.
    parts_ : ndarray of shape (n_estimators, n_columns)
        Their parts of each column of the scores.
    """

    seed: int
    jobs: Jobs
    labels: Labels
    allowed: tuple[str, ...] = USUAL + FURTHER
    tries_spreads: bool = True
    n_trees: int | None = None
    leaf_size: int | None = None
    n_landmarks: int | None = None
    columns: Kinds = None
    encoder: FeatureEncoder | None = None
    scales: Floats | None = None

    def fit_score(self, X: Features, targets: Floats, weight: Floats, units: Indices) -> Floats:
        """Fit to X or its `Table`, and return held-out scores of shape (n_rows, n_columns)."""
        table = Table.read(X, self.columns)
        self.encoder_ = self.encoder or self._choose_encoder(table, targets, weight, units)
        encoded, rng = self.encoder_.encode(table), np.random.default_rng(self.seed)
        usual = self._usual(encoded, weight, units)
        estimators = usual | self._further(encoded.features, targets, weight, units)
        scores = np.array(
            [
                each.fit_score(_input(name, encoded), targets, weight, units, rng)
                for name, each in estimators.items()
            ]
        )
        parts = choose_parts(scores, targets, weight, len(usual))
        is_used = parts.sum(axis=1) > 0
        self.estimators_, self.parts_ = dict(compress(estimators.items(), is_used)), parts[is_used]
        return _blended(parts, scores)

    def predict(self, X: Features) -> Floats:
        """Return scores of shape (n_rows, n_columns)."""
        encoded = self.encoder_.encode(X)
        scores = [each.predict(_input(name, encoded)) for name, each in self.estimators_.items()]
        return _blended(self.parts_, np.array(scores))

    def for_soft_targets(self, *, draft: bool = False) -> "Blend":
        """Return an unfitted blend for the posteriors of the same rows."""
        focused = self.estimators_.get("focused")
        return attrs.evolve(
            self,
            seed=self.seed + 1,
            labels="draft" if draft else "cleaned",
            allowed=tuple(name for name in self.allowed if name in USUAL),
            encoder=self.encoder_,
            scales=focused.scales if isinstance(focused, FocusedRidge) and not draft else None,
        )

    def without_rows(self) -> "Blend":
        """Return the blend without its graph, which is made of the training rows."""
        is_kept = [name != "graph" for name in self.estimators_]
        blend = copy(self)
        blend.estimators_ = dict(compress(self.estimators_.items(), is_kept))
        blend.parts_ = self.parts_[is_kept] / self.parts_[is_kept].sum(axis=0)
        return blend

    def _choose_encoder(
        self, table: Table, targets: Floats, weight: Floats, units: Indices
    ) -> FeatureEncoder:
        """Fit an encoder, which leaves the numbers their own spreads if that predicts better."""
        learnt = slice(None) if weight.all() else np.flatnonzero(weight)
        encoder = FeatureEncoder().fit_rows(table, learnt)
        if encoder.is_sparse_ or not self.tries_spreads:
            return encoder
        factors = plausible_factors(encoder.numbers_.spreads)
        features = encoder.encode(table).features
        if factors is None or not spreads_help(features, factors, targets, weight, units):
            return encoder
        return encoder.scaled(factors)

    def _usual(self, encoded: Encoded, weight: Floats, units: Indices) -> dict[str, Estimator]:
        """Return trees for steps, a kernel for smooth surfaces and, for words, a plane."""
        features = encoded.features
        sizes, n_rows = SIZES[self.labels], int(np.count_nonzero(weight))
        if is_sparse(features):
            sizes = sizes.for_sparse(n_rows, features.shape[1])
        has_many_rows = np.count_nonzero(weight[is_alone(units)]) > _MANY_ROWS
        usual: dict[str, Estimator] = {}
        # On text alone, trees add nothing to a kernel and a plane, and take as long as both.
        is_covered = self.encoder_.is_text_ and {"kernel", "linear"} <= set(self.allowed)
        if is_covered and encoded.terms is not None:
            sizes = sizes.for_text() if self.labels == "cleaned" else sizes
        elif "forest" in self.allowed:
            usual["forest"] = Forest(
                self.jobs,
                n_trees=self.n_trees or (sizes.n_trees // 2 if has_many_rows else sizes.n_trees),
                leaf_size=self.leaf_size or sizes.leaf_size,
                bag_share=sizes.bag_share,
                n_kept=None if self.n_trees else sizes.n_kept,
                most_leaves=sizes.most_leaves,
            )
        if "kernel" in self.allowed:
            usual["kernel"] = KernelRidge(self.n_landmarks or sizes.n_landmarks(n_rows))
        if "linear" in self.allowed and encoded.terms is not None:
            usual["linear"] = LinearRidge(sizes.n_folds)
        if not usual:
            raise ValueError(
                "estimators must include 'forest' or 'kernel', or 'linear' if X is sparse or has "
                f"text, got {list(self.allowed)}."
            )
        return usual

    def _further(
        self, features: Any, targets: Floats, weight: Floats, units: Indices
    ) -> dict[str, Estimator]:
        """Return the focused kernel and the graph, where they may help."""
        if self.scales is not None:
            return {"focused": FocusedRidge(self.scales)}
        further: dict[str, Estimator] = {}
        n_rows, rng = np.count_nonzero(weight), np.random.default_rng([self.seed, 1])
        if is_sparse(features) or n_rows < _LEAST_ROWS:
            return further
        may_focus = features.shape[1] >= _LEAST_FEATURES and n_rows <= _MOST_FOCUSED_ROWS
        if "focused" in self.allowed and may_focus and not self.encoder_.is_text_:
            focused = FocusedRidge.if_useful(features, targets, weight, units, rng)
            if focused is not None:
                further["focused"] = focused
        # Two samples say the least about each row, so the rows' own clusters add the most there.
        # With more samples, a graph gains little.
        has_two_samples = self.labels == "contaminated" and targets.shape[1] == 2
        if "graph" in self.allowed and has_two_samples and n_rows <= _MOST_GRAPH_ROWS:
            further["graph"] = Graph()
        return further


def choose_parts(scores: Floats, targets: Floats, weight: Floats, n_usual: int) -> Floats:
    """Return each estimator's part of each column of the scores.

    This is stacking [1]_: the targets are regressed on the held-out scores, with coefficients that
    may not be negative. The coefficients are scaled to sum to 1, and then pulled towards equal
    parts for the usual estimators. Small parts become 0.

    Parameters
    ----------
    scores : ndarray of shape (n_estimators, n_rows, n_columns)
        Held-out scores, those of the usual estimators first.
    targets : ndarray of shape (n_rows, n_columns)
    weight : ndarray of shape (n_rows,)
    n_usual : int
        How many of the estimators are usual ones.

    Returns
    -------
    parts : ndarray of shape (n_estimators, n_columns)
        Each column sums to 1.

    References
    ----------
    .. [1] L. Breiman, "Stacked regressions", Machine Learning 24, 1996.
    """
    root, mean = np.sqrt(weight)[:, None], np.average(targets, axis=0, weights=weight)
    given, wanted = root * (scores - mean), root * (targets - mean)
    if len(scores) == n_usual:
        best = nnls(given.reshape(n_usual, -1).T, wanted.ravel())[0][None]
    else:
        # A kernel that is focused on what tells the large classes apart can be blind to a rare one,
        # so each column gets its own regression.
        best = np.array([nnls(*column)[0] for column in zip(given.T, wanted.T, strict=True)])
    parts = _TRUST_IN_BLEND * best / np.maximum(best.sum(axis=1, keepdims=True), 1e-300)
    parts[:, :n_usual] += (1 - _TRUST_IN_BLEND) / n_usual
    return np.broadcast_to(normalize(parts * (parts > _LEAST_PART)), (len(mean), len(scores))).T


def _input(name: str, encoded: Encoded) -> Any:
    return encoded.terms if name == "linear" else encoded.features


def _blended(parts: Floats, scores: Floats) -> Floats:
    """Average scores of shape (n_estimators, n_rows, n_columns) over the estimators.

    Each row of the result sums to 1, but ridge regression can take an entry outside [0, 1].
    """
    return normalize(np.einsum("ec,erc->rc", parts, scores))
