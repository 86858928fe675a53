"""What is settled about a model's rows before any is scored."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from weaksup._utils.rows import stable_order
from weaksup._utils.validation import draw_seed
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring._default.estimator import DefaultScorer
from weaksup.scoring._findings import warn_of_origins
from weaksup.scoring._table.table import Table
from weaksup.scoring._units import (
    deal_folds,
    find_duplicates,
    find_units,
    part_natural_repeats,
)
from weaksup.scoring._working_model import working_model
from weaksup.typing import Floats, Indices, Mask, Seed


class PooledRows:
    """A model's rows, with their pools, their columns as read, and their units to hold out.

    The parameters are those of `Scoring`. Nothing is fitted: `scorer` only says whether X holds
    stored scores, or as a `DefaultScorer`, how to read columns and copies.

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
        random_state: Seed = None,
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
        self._asked = scorer if isinstance(scorer, DefaultScorer) else DefaultScorer()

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

    @cached_property
    def table(self) -> Table:
        """The working model's X, with its columns read and those that record origin left out."""
        table = Table.read(self.model.X, self._asked.columns)
        if self.is_precomputed:
            return table
        return table.without_origins(self.strata, self.model.unlabeled is not None)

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
        is_one_unit = len(batch) > 1 and not np.ptp(batch)
        if is_one_unit and self.model.groups is not None and not self.pools.are_pure:
            raise ValueError(
                "All unlabeled rows are in one group, so none can be scored by the others. Give "
                "each a group of its own, unless they are related."
            )
        return units

    @cached_property
    def in_first_half(self) -> Mask:
        """A random half of the units of each sample."""
        return np.asarray(deal_folds(self.units, self.strata, 2) == 0)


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
    rows = _of_samples(model, scorer, 0)
    is_default = scorer is None or isinstance(scorer, DefaultScorer)
    warn_of_origins(rows.table, rows.strata, is_default)
    found = {column.name: column.kind for column in rows.table.columns if column.reason}
    if not (is_default and found):
        return scorer
    settled = DefaultScorer() if scorer is None else clone(scorer)
    return settled.set_params(columns={**(settled.columns or {}), **found})


def _of_samples(model: ContaminationModel, scorer: Any, random_state: Seed) -> PooledRows:
    asked = scorer if isinstance(scorer, DefaultScorer) else None
    pools = Pools.of_samples(model, by_sample=False)
    return PooledRows(model, pools, scorer=asked, random_state=random_state)
