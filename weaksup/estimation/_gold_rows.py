"""The gold correction, fitted to the model's rows, or to some that stand for them all.

Stored scores may be too many to collect, and a row of a frequency table is many observations. Then
the correction is fitted to the gold rows and a part of the working model's, as single observations,
and afterwards reads all rows a chunk at a time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from weaksup._utils.chunks import each_chunk, map_chunks, sum_chunks
from weaksup._utils.containers import stack_rows, take_rows
from weaksup._utils.rows import effective_weights, one_each
from weaksup.exceptions import warn
from weaksup.gold import (
    Census,
    Corrected,
    Correction,
    GoldSampler,
    Opinions,
    correct_opinions,
    enough_rows,
    most_gold_rows,
    sum_by_kind,
    uniform_at,
)
from weaksup.label_models import Estimate
from weaksup.scoring import FeatureEncoder, Scorer, Scoring
from weaksup.typing import Features, Floats, Indices, Mask


@attrs.frozen(eq=False, kw_only=True)
class CorrectedRows:
    """The correction of all the caller's rows.

    Attributes
    ----------
    corrected : Corrected
        Of the rows that it was fitted to. They are weighted to stand for all.
    X : array-like or None
        Those rows, unless they are the caller's.
    posterior : ndarray of shape (n_rows, n_classes)
        Of the caller's rows. Beside a Dask array it is lazy.
    zeros : ndarray of bool, of shape (n_samples, n_classes)
        The classes that each sample is still believed to lack.
    count : callable
        As `Corrected.count`, of all rows. It takes the cells of the working model's rows.
    """

    corrected: Corrected
    X: Features | None
    posterior: Floats
    zeros: Mask
    count: Callable[..., GoldSampler]


def correct_rows(
    found: Estimate, posterior: Floats, ranking: Floats, gold: Indices
) -> CorrectedRows:
    """Correct the posteriors of the caller's rows. The arguments are as for `correct_estimate`."""
    scoring = found.fit.samples.scoring
    model, to_classes = scoring.input_model, _pools_to_classes(found)
    if scoring.model is not model:
        return _correct_by_chunks(scoring, to_classes, posterior, ranking, gold)
    zeros, encoder = _known_zeros(model.mixing, model.membership, gold), _encoder(scoring)
    known = Opinions(
        posterior=posterior,
        ranking=ranking,
        membership=model.membership,
        votes=scoring.shares @ to_classes,
        scores=_of_classes(scoring.scores, to_classes),
        features=encoder and encoder.transform(scoring.table),
        possible=model.membership @ zeros == 0 if zeros.any() else None,
        weight=effective_weights(model.sample_weight),
    )
    corrected = correct_opinions(known, gold, scoring.units, scoring.seed)
    return CorrectedRows(
        corrected=corrected,
        X=None,
        posterior=corrected.posterior,
        zeros=zeros,
        count=corrected.count,
    )


class _Chunk(NamedTuple):
    """Some of the caller's rows, or all."""

    X: Features
    sample: Indices
    weight: Floats
    gold: Indices
    posterior: Floats
    ranking: Floats

    def take(self, rows: Indices) -> "_Chunk":
        return _Chunk(*(take_rows(each, rows) for each in self))


@attrs.frozen(eq=False, kw_only=True)
class _Reader:
    """Reads any chunk of a model whose rows are in one sample each. It holds no rows.

    Attributes
    ----------
    votes, zeros : arrays of shape (n_samples, n_classes)
    scale : float or None
        What turns the weights into numbers of rows, or None if they count repeats.
    is_one_model : bool
        Whether the ranking is the posterior.
    """

    scorer: Scorer
    encoder: FeatureEncoder | None
    to_classes: sparse.csr_array
    votes: sparse.csr_array
    zeros: Mask
    scale: float | None
    is_one_model: bool

    def labels(self, chunk: _Chunk) -> Opinions:
        """Return what is known of one observation of each row, without reading X."""
        return Opinions(
            posterior=chunk.posterior,
            ranking=chunk.posterior if self.is_one_model else chunk.ranking,
            membership=one_each(chunk.sample, np.ones(len(chunk.sample)), len(self.zeros)),
            votes=self.votes[chunk.sample],
            scores=None,
            features=None,
            possible=~self.zeros[chunk.sample] if self.zeros.any() else None,
            weight=1.0 * (chunk.weight > 0) if self.scale is None else self.scale * chunk.weight,
        )

    def opinions(self, chunk: _Chunk) -> Opinions:
        """Return the same with the scores and the features."""
        scores = _of_classes(self.scorer.predict(chunk.X), self.to_classes)
        features = self.encoder and self.encoder.transform(chunk.X)
        return attrs.evolve(self.labels(chunk), scores=scores, features=features)


def _correct_by_chunks(
    scoring: Scoring,
    to_classes: sparse.csr_array,
    posterior: Floats,
    ranking: Floats,
    gold: Indices,
) -> CorrectedRows:
    """Fit the correction to some collected rows, then correct and count all rows by chunks."""
    model, n_classes = scoring.input_model, posterior.shape[1]
    whole = _Chunk(model.X, model.sample, model.sample_weight, gold, posterior, ranking)
    # Only a frequency table has rows that the working model repeats.
    is_table = bool((np.diff(np.asarray(scoring.input_rows)) == 0).any())
    total, squares, n_gold = sum_chunks(partial(_moments, is_table), model.sample_weight, gold)
    chance = min(most_gold_rows(n_classes) / max(n_gold, 1), 1)
    positions, part, weight = _collect(scoring, whole, is_table, chance)
    # The working model has a row of every sample.
    first = np.unique(scoring.model.sample, return_index=True)[1]
    membership = one_each(part.sample, np.ones(len(positions)), len(first))
    reader = _Reader(
        scorer=scoring.scorer.without_rows(),
        encoder=_encoder(scoring),
        to_classes=to_classes,
        votes=scoring.shares[first] @ to_classes,
        zeros=_known_zeros(model.mixing, membership, part.gold, positions),
        scale=None if is_table else total / squares,
        is_one_model=posterior is ranking,
    )
    units = None if model.groups is None else _number(np.asarray(model.groups[positions]))
    fitted = correct_opinions(reader.opinions(part), part.gold, units, scoring.seed)
    correct = partial(_posterior, reader, fitted.correction)
    posterior = map_chunks(correct, *whole, shape=(n_classes,), dtype=float, jobs=scoring.jobs)
    add_up = partial(_add_up, reader, fitted.correction)
    census, sums = sum_chunks(add_up, *whole, posterior, jobs=scoring.jobs)
    corrected = attrs.evolve(fitted, census=census, weight=weight * (reader.scale or 1))

    def count(cells: sparse.csr_array, *, as_one: bool = False) -> GoldSampler:
        of_sample = sparse.csr_array(cells)[first]
        by_cell = np.array([of_sample.T @ each for each in sums])
        return corrected.sampler(of_sample[part.sample[corrected.rows]], by_cell, as_one=as_one)

    return CorrectedRows(
        corrected=corrected, X=part.X, posterior=posterior, zeros=reader.zeros, count=count
    )


def _collect(
    scoring: Scoring, whole: _Chunk, is_table: bool, chance: float
) -> tuple[Indices, _Chunk, Floats]:
    """Collect a `chance` of the gold observations, and enough of the working model's others.

    It returns their positions, the rows, and the weights with which they stand for all.
    """
    working = np.asarray(scoring.input_rows)
    step = -(-len(working) // enough_rows(whole.posterior.shape[1]))
    # Taken label by label, since even steps through labels that take turns would miss some.
    kept = np.sort(np.argsort(scoring.model.sample, kind="stable")[::step])
    others, weight = working[kept], step * scoring.model.sample_weight[kept]
    pick = partial(_pick, others, weight, is_table, chance, scoring.seed)
    positions, parts, weights = zip(*each_chunk(pick, *whole, jobs=scoring.jobs), strict=True)
    X, *columns = zip(*parts, strict=True)
    part = _Chunk(stack_rows(X), *map(np.concatenate, columns))
    return np.concatenate(positions), part, np.concatenate(weights)


def _pick(
    others: Indices,
    weight: Floats,
    is_table: bool,
    chance: float,
    seed: int,
    start: int,
    *arrays: Any,
) -> tuple[Indices, _Chunk, Floats]:
    """Do the work of `_collect` in one chunk. `others` are positions among all rows."""
    chunk = _Chunk(*arrays)
    here = slice(*np.searchsorted(others, [start, start + len(chunk.gold)]))
    is_unchecked = chunk.gold[others[here] - start] < 0
    n_gold = (chunk.gold >= 0) * _observations(chunk.weight, is_table)
    # Each count is rounded up or down at random, so that it is right on average.
    n_drawn = (chance * n_gold + uniform_at(seed, start, len(n_gold))).astype(int)
    drawn = np.repeat(np.arange(len(n_gold)), n_drawn)
    rows = np.append(others[here][is_unchecked] - start, drawn)
    weight = np.append(weight[here][is_unchecked], chunk.weight[drawn] / n_gold[drawn] / chance)
    order = np.argsort(rows, kind="stable")  # which does not depend on where chunks end
    return start + rows[order], chunk.take(rows[order]), weight[order]


def _observations(weight: Floats, is_table: bool) -> Floats:
    """Return how many observations each row is: its count in a frequency table, or else one."""
    return weight if is_table else 1.0 * (weight > 0)


def _moments(is_table: bool, start: int, weight: Floats, gold: Indices) -> Floats:
    """Return a chunk's weight, its sum of squared weights, and its number of gold observations."""
    n_gold = np.sum((gold >= 0) * _observations(weight, is_table))
    return np.array([weight.sum(), weight @ weight, n_gold])


def _posterior(reader: _Reader, correction: Correction, start: int, *arrays: Any) -> Floats:
    chunk = _Chunk(*arrays)
    known = reader.opinions(chunk) if (chunk.gold < 0).any() else reader.labels(chunk)
    return correction.posterior(known, chunk.gold)


class _Sums(NamedTuple):
    """A census, and `sum_by_kind` of the samples. `sum` adds them up."""

    census: Census
    by_kind: Floats

    def __add__(self, other: Any) -> "_Sums":
        if not other:  # the 0 that a sum starts from, or that an empty partition gives
            return self
        return _Sums(self.census.plus(other.census), self.by_kind + other.by_kind)

    def __radd__(self, other: Any) -> "_Sums":
        return self.__add__(other)


def _add_up(reader: _Reader, correction: Correction, start: int, *arrays: Any) -> _Sums:
    chunk, posterior, n_kinds = _Chunk(*arrays[:-1]), arrays[-1], correction.kinds.n_kinds
    known = reader.opinions(chunk) if n_kinds > 1 else reader.labels(chunk)
    kind = correction.kind(known, known.is_open & (chunk.gold < 0))
    repeats = _observations(chunk.weight, reader.scale is None)
    return _Sums(
        correction.census(known, chunk.gold, kind, repeats),
        sum_by_kind(known.membership, repeats * known.weight, kind, n_kinds, posterior),
    )


def _number(groups: Any) -> Indices:
    sortable = groups.astype(str) if groups.dtype == object else groups
    return np.asarray(np.unique(sortable, return_inverse=True)[1])


def _pools_to_classes(found: Estimate) -> sparse.csr_array:
    """Return what each pool says of the classes. Pools stand for them, unless there are more."""
    pools = found.fit.samples.scoring.pools
    if len(pools.known) != pools.merge.shape[1]:
        return sparse.csr_array(found.pool_mixing)
    return sparse.csr_array((pools.merge / pools.merge.sum(axis=0)).T)


def _of_classes(scores: Floats, to_classes: sparse.csr_array) -> Floats:
    n_pools, n_classes = to_classes.shape
    is_same = n_pools == n_classes == to_classes.trace()
    return scores if is_same else np.asarray(scores @ to_classes)


def _known_zeros(
    mixing: Floats, membership: sparse.csr_array, gold: Indices, positions: Indices | None = None
) -> Mask:
    """Return the classes that each sample lacks. If the gold refutes any, none is believed."""
    zeros, (row, sample) = mixing == 0, membership.tocoo().coords
    refuting = row[(gold[row] >= 0) & zeros[sample, gold[row]]]
    if not len(refuting):
        return np.asarray(zeros)
    first = refuting[0] if positions is None else positions[refuting[0]]
    warn(
        f"In some gold rows, such as row {first}, the true class is one that the row's label was "
        "taken to rule out. So no label is taken as certain."
    )
    return np.zeros(zeros.shape, dtype=bool)


def _encoder(scoring: Scoring) -> FeatureEncoder | None:
    """Return what puts rows on one scale, or None if X is scores, or has no columns."""
    encoder = getattr(scoring.scorer, "encoder_", None)
    has_columns = len(getattr(scoring.model.X, "shape", ())) == 2
    if scoring.is_precomputed or not (encoder or has_columns):
        return None
    return encoder or FeatureEncoder().fit_rows(scoring.table, slice(None))
