"""A model's out-of-sample scores, which all κ̂ calls share, and the means to refit its scorer."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier

from weaksup._utils.chunks import map_chunks, sum_chunks
from weaksup._utils.containers import take_rows
from weaksup._utils.jobs import Jobs
from weaksup._utils.rows import first_units, stable_order
from weaksup._utils.validation import draw_seed
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring._cross_fitted import CrossFittedScorer
from weaksup.scoring._default.blend import Blend
from weaksup.scoring._default.estimator import DefaultScorer, make_blend
from weaksup.scoring._findings import Findings, warn_of_origins
from weaksup.scoring._folds import Splits, fold_of_each_row, make_splits
from weaksup.scoring._frozen import FrozenScorer, thaw
from weaksup.scoring._precomputed import PrecomputedScorer, check_order, pool_names
from weaksup.scoring._scorer import Scorer
from weaksup.scoring._table.cells import Strings
from weaksup.scoring._table.differences import Profile
from weaksup.scoring._table.readings import ColumnReadings
from weaksup.scoring._table.table import Table
from weaksup.scoring._units import (
    RelatedRows,
    deal_folds,
    find_duplicates,
    find_units,
    part_natural_repeats,
)
from weaksup.scoring._working_model import working_model
from weaksup.typing import Features, Floats, Indices, Mask, Seed

_N_FOLDS = 5
#: Takes the scores of some rows and their samples, and returns a table with those rows.
OnScores = Callable[[Floats, Indices], Floats]


class Scoring:
    """Out-of-sample estimates of P(pool | row), computed when they are first read.

    Parameters
    ----------
    model : ContaminationModel
    pools : Pools, optional
        By default, each sample is a pool.
    scorer, cv, n_jobs, random_state, verbose
        As for `MinmaxClassifier`.
    may_subsample : bool, default=True
        Whether a subsample may stand for very many stored scores.

    Attributes
    ----------
    input_model, model : ContaminationModel
        The caller's model, and the working model that is scored. They differ if very many stored
        scores are subsampled, or if the rows of a frequency table are repeated.
    input_rows : ndarray of int, or slice
        Where the working model's rows are in the caller's.
    shares : sparse array of shape (n_rows, n_pools)
        Each row's shares of the pools, which is what the scores estimate.
    weight : ndarray of shape (n_rows,)
        Its weight in learning them, which is 1 on average, and 0 for a row in no pool.
    """

    def __init__(
        self,
        model: ContaminationModel,
        pools: Pools | None = None,
        *,
        scorer: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
        may_subsample: bool = True,
    ) -> None:
        self.is_precomputed = isinstance(scorer, str) and scorer == "precomputed"
        self.seed = draw_seed(random_state)
        self.pools = pools = Pools.of_samples(model) if pools is None else pools
        self.input_model = model
        self.input_rows: Indices | slice = slice(None)
        if pools.by_sample:
            model, self.input_rows = working_model(
                model, self.is_precomputed, may_subsample, self.seed
            )
        self.model = model
        self.shares = pools.shares(model)
        weight = model.sample_weight * (np.diff(self.shares.indptr) > 0)
        self.weight = weight / weight[weight > 0].mean()
        self.jobs = jobs = Jobs(n_jobs=n_jobs, verbose=verbose)
        self._folds: Indices | None = None
        self._asked = scorer if isinstance(scorer, DefaultScorer) else DefaultScorer()
        self.scorer: Scorer
        if self.is_precomputed:
            self.scorer = PrecomputedScorer(pools, self.shares.T @ self.weight)
        elif scorer is None or isinstance(scorer, DefaultScorer):
            has_unseen = model.unlabeled is not None and len(pools.known) > 2 and not pools.are_pure
            self.scorer = make_blend(
                scorer, self.seed, jobs, is_clean=pools.are_pure, has_unseen=has_unseen
            )
            if cv is not None:
                self._folds = fold_of_each_row(self._split(cv), self.units)
        elif _is_classifier(scorer):
            splits = self._split(_N_FOLDS if cv is None else cv)
            cross_fit = partial(
                CrossFittedScorer, splits=splits, seed=self.seed, jobs=jobs, names=pool_names(pools)
            )
            self.scorer = cross_fit(scorer)
            if (thawed := thaw(scorer)) is not None:
                self.scorer = FrozenScorer(self.scorer, cross_fit(thawed), pools)
        else:
            raise TypeError(
                "scorer must be None, 'precomputed', or a scikit-learn classifier with "
                f"predict_proba or decision_function, got {scorer!r}."
            )

    @cached_property
    def table(self) -> Table:
        """The working model's X, with its columns read and those that record origin left out."""
        table = Table.read(self.model.X, self._asked.columns)
        if self.is_precomputed:
            return table
        return table.without_origins(self.strata, self.model.unlabeled is not None)

    @cached_property
    def findings(self) -> Findings:
        """How X was read. The first call warns of doubtful columns, or refuses stored ones."""
        if self.is_precomputed:
            check_order(self.scores, self.shares, self.weight, pool_names(self.pools))
            return Findings()
        model, table, is_default = self.model, self.table, isinstance(self.scorer, Blend)
        warn_of_origins(table, self.strata, is_default)
        readings, profile, differences = ColumnReadings.of(table.columns), Profile(), {}
        if model.unlabeled is not None or self.pools.are_pure:
            rows = first_units(self.units, model.sample_weight, len(self.units))
            in_batch = model.sample[rows] == model.unlabeled
            labelled = rows[~in_batch & (self.weight[rows] > 0)]
            profile = Profile.measure(table.columns, readings, labelled, self.strata)
            differences = profile.compare(table.columns, rows[in_batch])
        return Findings(
            columns=readings if is_default else ColumnReadings(),
            related_rows=RelatedRows.count(self.duplicate_id),
            differences=differences,
            profile=profile,
        )

    @cached_property
    def duplicate_id(self) -> Indices:
        """A number for each row, shared by the copies of one record."""
        if self.is_precomputed:  # equal scores are no sign of equal rows
            return np.arange(len(self.model.sample))
        model = self.model
        duplicate_id = find_duplicates(self.table, model.sample, self._asked.copies)
        if self._asked.copies is not None:
            return duplicate_id
        in_batch = (self.weight == 0) & (model.sample_weight > 0) & self.pools.are_pure
        return part_natural_repeats(duplicate_id, model.sample, self.weight > 0, in_batch)

    @cached_property
    def units(self) -> Indices:
        """A random number for each row, shared by rows that must be held out together."""
        units = find_units(self.duplicate_id, self.model.groups, np.random.default_rng(self.seed))
        if (is_large := np.bincount(units)[units] / len(units) > self.pools.largest_unit).any():
            parts = np.where(is_large, len(units) + self.duplicate_id, units)
            units = find_units(self.duplicate_id, parts, np.random.default_rng(self.seed))
        if units.max() == 0:
            raise ValueError("All rows are in one group, so none can be scored by the others.")
        batch = units[self.model.sample == self.model.unlabeled]
        if (
            self.model.groups is not None
            and len(batch) > 1
            and not np.ptp(batch)
            and not self.pools.are_pure
        ):
            raise ValueError(
                "All unlabeled rows are in one group, so none can be scored by the others. Give "
                "each a group of its own, unless they are related."
            )
        return units

    @cached_property
    def scores(self) -> Floats:
        # Stored scores need no targets, which are as large as they are.
        return self.fit_score(self.scorer, np.empty(0) if self.is_precomputed else self.targets)

    @property
    def has_scored(self) -> bool:
        return "scores" in vars(self)

    @cached_property
    def in_first_half(self) -> Mask:
        """A random half of the units of each sample."""
        return np.asarray(deal_folds(self.units, self.strata, 2) == 0)

    @cached_property
    def split_scores(self) -> Floats:
        """Scores from a scorer that was fitted to the first half alone.

        Given that half, the other rows' scores are independent, which cross-fitted ones are not.
        """
        scorer, second = copy(self.scorer), np.flatnonzero(~self.in_first_half)
        # Stored scores may be the user's own array, which must not be written to.
        scores = self.fit_score(scorer, self.targets, self.weight * self.in_first_half).copy()
        scores[second] = scorer.predict(take_rows(self.model.X, second))
        return scores

    def second_scorer(self, *, draft: bool = False) -> Scorer | None:
        """Return a scorer to fit to the posteriors, or None if it cannot gain from them."""
        if self.pools.are_pure and self.pools.deferred is None:
            return None
        return self.scorer.for_soft_targets(draft=draft)

    def fit_score(self, scorer: Scorer, targets: Floats, weight: Floats | None = None) -> Floats:
        """Fit a scorer to targets for the model's rows, and return its held-out scores.

        The rows have the weights that they had for the first scores, unless others are given.
        """
        held_out = self.units if self._folds is None else self._folds
        X = self.table if isinstance(scorer, Blend) else self.model.X
        weight = self.weight if weight is None else weight / weight[weight > 0].mean()
        return scorer.fit_score(X, targets, weight, held_out)

    def without_strings(self) -> "Scoring":
        """Return the same scores with no X or groups behind them, if those hold any strings."""
        groups = self.model.groups
        has_strings = any(isinstance(each.cells.values, Strings) for each in self.table.columns)
        if not has_strings and (groups is None or groups.dtype.kind in "biuf"):
            return self
        model = self.model.replace(X=np.empty((len(self.scores), 0)), groups=self.units)
        bare = copy(self)
        bare.model = bare.input_model = model
        bare.table = Table.read(model.X)
        return bare

    def map_input(self, function: OnScores, n_columns: int) -> Floats:
        """Return `function(scores, sample)` for the input model's rows, a chunk at a time."""
        on_chunk, model = partial(_on_scores, self.scorer, function), self.input_model
        rows: Floats = map_chunks(
            on_chunk, model.X, model.sample, shape=(n_columns,), dtype=float, jobs=self.jobs
        )
        return rows

    def mean_of_input(self, function: OnScores) -> Floats:
        """Return the mean of `function(scores, sample)` in each of the input model's samples."""
        model, weight = self.input_model, self.input_model.sample_weight
        on_chunk = partial(_sum_by_sample, self.scorer, function, len(model.sample_names))
        sums = sum_chunks(on_chunk, model.X, model.sample, weight, jobs=self.jobs)
        return np.asarray(sums / model.totals(weight)[:, None])

    def _split(self, cv: Any) -> Splits:
        return make_splits(cv, self.model, self.strata, self.units)

    @property
    def targets(self) -> Floats:
        """What the scores estimate, of shape (n_rows, n_pools)."""
        return np.asarray(self.shares.toarray())

    @cached_property
    def strata(self) -> Indices:
        """What folds and halves are balanced for: each row's main pool, or that it has none."""
        is_pooled = np.diff(self.shares.indptr) > 0
        # SciPy's own argmax loops over the rows in Python.
        shares, main = self.shares.tocoo(), np.zeros(len(is_pooled), dtype=np.intp)
        order = stable_order(-shares.data)[::-1]
        main[shares.row[order]] = shares.col[order]
        return np.where(is_pooled, main, self.shares.shape[1])


def holdout_units(
    model: ContaminationModel, random_state: Seed = None, scorer: Any = None
) -> Indices:
    """Number a model's rows at random, with one number for rows that must be held out together.

    Those are the rows of one of its `groups`, and the copies and near copies of one record. A
    `DefaultScorer` as `scorer` has its say in what a copy is.
    """
    return _of_samples(model, scorer, random_state).units


def settle_columns(model: ContaminationModel, scorer: Any) -> Any:
    """Return a scorer that leaves out the columns which record the origin of a model's rows.

    Call it before you move rows between samples, after which such a column cannot be told. It warns
    as a fit would. A scorer of the user's own is returned as it is.
    """
    scoring = _of_samples(model, scorer, 0)
    is_default = scorer is None or isinstance(scorer, DefaultScorer)
    warn_of_origins(scoring.table, scoring.strata, is_default)
    found = {column.name: column.kind for column in scoring.table.columns if column.reason}
    if not (is_default and found):
        return scorer
    settled = DefaultScorer() if scorer is None else clone(scorer)
    return settled.set_params(columns={**(settled.columns or {}), **found})


def _of_samples(model: ContaminationModel, scorer: Any, random_state: Seed) -> Scoring:
    asked = scorer if isinstance(scorer, DefaultScorer) else None
    pools = Pools.of_samples(model, by_sample=False)
    return Scoring(model, pools, scorer=asked, random_state=random_state)


def _is_classifier(scorer: Any) -> bool:
    # A stack, for one, has neither method until it is fitted.
    has_scores = hasattr(scorer, "predict_proba") or hasattr(scorer, "decision_function")
    return has_scores or (isinstance(scorer, BaseEstimator) and is_classifier(scorer))


def _on_scores(
    scorer: Scorer, function: OnScores, start: int, X: Features, sample: Indices
) -> Floats:
    return function(scorer.predict(X), sample)


def _sum_by_sample(
    scorer: Scorer, function: OnScores, n_samples: int, start: int, *chunk: Any
) -> Any:
    X, sample, weight = chunk
    members = sparse.csc_array(
        (weight, sample, np.arange(len(sample) + 1)), (n_samples, len(sample))
    )
    return members @ function(scorer.predict(X), sample)
