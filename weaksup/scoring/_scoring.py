"""A model's out-of-sample scores, which all κ̂ calls share, and the means to refit its scorer."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from weaksup._utils.chunks import map_chunks, sum_chunks
from weaksup._utils.containers import take_rows
from weaksup._utils.jobs import Jobs
from weaksup._utils.rows import first_units, one_each
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring._cross_fitted import CrossFittedScorer
from weaksup.scoring._default.blend import Blend
from weaksup.scoring._default.estimator import DefaultScorer, make_blend
from weaksup.scoring._findings import Findings, warn_of_origins
from weaksup.scoring._folds import Splits, fold_of_each_row, make_splits
from weaksup.scoring._frozen import FrozenScorer, thaw
from weaksup.scoring._pooled_rows import PooledRows
from weaksup.scoring._precomputed import PrecomputedScorer, check_order, pool_names
from weaksup.scoring._scorer import Scorer
from weaksup.scoring._table.cells import Strings
from weaksup.scoring._table.differences import Profile
from weaksup.scoring._table.readings import ColumnReadings
from weaksup.scoring._table.table import Table
from weaksup.scoring._units import (
    RelatedRows,
)
from weaksup.typing import Features, Floats, Indices, Seed

_N_FOLDS = 5
#: Takes the scores of some rows and their samples, and returns a table with those rows.
OnScores = Callable[[Floats, Indices], Floats]


class Scoring(PooledRows):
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
        super().__init__(
            model, pools, scorer=scorer, random_state=random_state, may_subsample=may_subsample
        )
        model, pools = self.model, self.pools
        self.jobs = jobs = Jobs(n_jobs=n_jobs, verbose=verbose)
        self._folds: Indices | None = None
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
    def scores(self) -> Floats:
        # Stored scores need no targets, which are as large as they are.
        return self.fit_score(self.scorer, np.empty(0) if self.is_precomputed else self.targets)

    @property
    def has_scored(self) -> bool:
        return "scores" in vars(self)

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
    return one_each(sample, weight, n_samples).T @ function(scorer.predict(X), sample)
