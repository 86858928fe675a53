"""The default scorer as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags

from weaksup._utils.containers import as_array, as_rows, count_rows, is_missing
from weaksup._utils.jobs import Jobs
from weaksup._utils.validation import check_choice, check_rows, draw_seed
from weaksup.labels import encode_complete
from weaksup.mixing import normalize
from weaksup.model import check_weights
from weaksup.scoring._default.blend import FURTHER, USUAL, Blend
from weaksup.scoring._findings import warn_of_origins
from weaksup.scoring._table.columns import Kinds
from weaksup.scoring._table.table import Table
from weaksup.scoring._units import find_duplicates, find_units
from weaksup.typing import Features, Floats, Indices, Seed


class DefaultScorer(ClassifierMixin, BaseEstimator):
    """A blend of extra trees and kernel ridge that also scores its own training rows, held out.

    This is what ``scorer=None`` means. Pass an instance as `scorer` to change its parameters, or
    use it by itself as a classifier. It reads arrays, sparse matrices, lists of strings, and frames
    with text, categories, dates, embeddings and gaps. It needs no scaling.

    A size that is None is chosen for the data and the labels. A size that is given holds for every
    fit that a reduction makes.

    Parameters
    ----------
    columns : dict, optional
        The kinds of some columns, by heading or position, in place of what they look like:
        "number", "date", "time", "duration", "embedding", "category", "text", "digits" (a number
        and a category) or "left out". A column that is given any other kind is never left out.
    copies : bool, optional
        Whether rows that are equal, or nearly so, are copies of one record and must be held out
        together. None decides by whether chance explains them.
    estimators : list of str, optional
        The estimators that may be blended, each where it suits the data. None is all five.

        - "forest": extra trees.
        - "kernel": kernel ridge.
        - "linear": linear ridge, for text, categories of many levels, and sparse X.
        - "focused": kernel ridge on the features that matter, for dense X in which many do not.
        - "graph": walks between near neighbours, for dense X with two labels.

        The last two only add to the others, so one of the first three must suit the data.
    n_trees : int, optional
        The number of trees in the forest.
    leaf_size : int, optional
        The least number of rows in a leaf. Larger leaves average more label noise away.
    n_landmarks : int, optional
        The most points that "kernel" is built around. More can follow finer detail, and take time
        with their square.
    n_jobs : int, optional
        How many trees are grown at once. None is the reduction's `n_jobs`, or else one.
    random_state : int, RandomState or None, default=None
        None is the reduction's `random_state`, or else a fresh seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    held_out_proba_ : ndarray of shape (n_rows, n_classes)
        Each training row's probabilities, from estimators that were fitted without its label and
        those of its group and its copies. Only a few tuned numbers, such as `parts_`, see them all.
    parts_ : dict of str to ndarray of shape (n_classes,)
        For each estimator that is used, its part of the blend in each class's probability.
    columns_ : ColumnReadings
        How each column was read.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X has columns with text names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> scorer = DefaultScorer(n_trees=50, random_state=0).fit(X, y)
    >>> list(scorer.parts_)
    ['forest', 'kernel']
    >>> bool(np.mean(scorer.held_out_proba_.argmax(axis=1) == y) > 0.9)
    True
    """

    def __init__(
        self,
        *,
        columns: Kinds = None,
        copies: bool | None = None,
        estimators: Sequence[str] | None = None,
        n_trees: int | None = None,
        leaf_size: int | None = None,
        n_landmarks: int | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.columns = columns
        self.copies = copies
        self.estimators = estimators
        self.n_trees = n_trees
        self.leaf_size = leaf_size
        self.n_landmarks = n_landmarks
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the labels as they are, with the sizes for labels that may be noisy.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Labels of any one type.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 0 is scored, but teaches nothing.
        groups : array-like of shape (n_rows,), optional
            The rows of a group are held out together.

        Returns
        -------
        self : DefaultScorer
        """
        seed, X = draw_seed(self.random_state), as_rows(X)
        blend = make_blend(self, seed, Jobs(), is_clean=False, has_unseen=False)
        classes, codes = encode_complete(y, n_rows=count_rows(X))
        if len(classes) < 2:
            raise ValueError(f"y must have at least 2 classes, got {len(classes)} class(es).")
        weight = check_weights(sample_weight, X)
        table = Table.read(X, self.columns).without_origins(codes, has_batch=False)
        warn_of_origins(table, codes, are_left_out=True)
        units = _find_units(find_duplicates(table, codes, self.copies), groups, seed)
        scores = blend.fit_score(table, np.eye(len(classes))[codes], weight, units)

        check_rows(self, X, reset=True)
        self._blend = blend
        self.classes_ = classes
        self.columns_ = blend.encoder_.columns_
        self.held_out_proba_ = _probabilities(scores)
        self.parts_ = dict(zip(blend.estimators_, blend.parts_, strict=True))
        return self

    def predict_proba(self, X: Features) -> Floats:
        """Return probabilities of shape (n_rows, n_classes), in the order of `classes_`."""
        X = check_rows(self, X)
        return _probabilities(self._blend.predict(X))

    def predict(self, X: Features) -> NDArray[Any]:
        """Return the most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def make_blend(
    scorer: DefaultScorer | None, seed: int, jobs: Jobs, *, is_clean: bool, has_unseen: bool
) -> Blend:
    """Return the unfitted `Scorer` that a `DefaultScorer`'s parameters describe.

    Parameters
    ----------
    scorer : DefaultScorer or None
        It is left as it is. None is the same as ``DefaultScorer()``.
    seed, jobs
        Used unless the scorer has its own `random_state` or `n_jobs`.
    is_clean : bool
        Whether the labels are the true classes.
    has_unseen : bool
        Whether a batch may hold an unseen class beside several known ones.
    """
    scorer = DefaultScorer() if scorer is None else clone(scorer)
    allowed = _check_estimators(scorer.estimators)
    if has_unseen:
        # An unseen class may differ in just the features that the known ones make no use of.
        allowed = tuple(name for name in allowed if name in USUAL)
    return Blend(
        seed=seed if scorer.random_state is None else draw_seed(scorer.random_state),
        jobs=jobs if scorer.n_jobs is None else attrs.evolve(jobs, n_jobs=scorer.n_jobs),
        labels="clean" if is_clean else "contaminated",
        allowed=allowed,
        tries_spreads=not has_unseen,
        columns=scorer.columns,
        n_trees=_check_size(scorer.n_trees, "n_trees"),
        leaf_size=_check_size(scorer.leaf_size, "leaf_size"),
        n_landmarks=_check_size(scorer.n_landmarks, "n_landmarks"),
    )


def _find_units(duplicate_id: Indices, groups: ArrayLike | None, seed: int) -> Indices:
    """Number the rows at random, with one number for those that are held out together."""
    ids = None if groups is None else as_array(groups)
    if ids is not None and ids.shape != (shape := duplicate_id.shape):
        raise ValueError(f"groups must have shape {shape}, one to a row, got {ids.shape}.")
    if ids is not None and is_missing(ids).any():
        raise ValueError(f"groups has a missing value in row {is_missing(ids).argmax()}.")
    units = find_units(duplicate_id, ids, np.random.default_rng(seed))
    if units.max() == 0:
        raise ValueError("All rows are in one group, so none can be scored by the others.")
    return units


def _probabilities(scores: Floats) -> Floats:
    """Cut off the negative scores that ridge regression can give, and make each row sum to 1."""
    return normalize(scores.clip(0))


def _check_estimators(names: object) -> tuple[str, ...]:
    if names is None:
        return USUAL + FURTHER
    if not isinstance(names, list | tuple):
        raise ValueError(
            f"estimators must be None or a list of names, such as ['forest'], got {names!r}."
        )
    for name in names:
        check_choice(name, "estimator", USUAL + FURTHER)
    return tuple(names)


def _check_size(value: object, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be None or a whole number of at least 1, got {value!r}.")
    return int(value)
