"""Posteriors that gold rows have corrected, and what can be counted from them."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse
from scipy.special import softmax

from weaksup.gold._choice import odds_of_choice
from weaksup.gold._correction import Census, Correction
from weaksup.gold._design import Designer
from weaksup.gold._draws import enough_rows
from weaksup.gold._findings import GoldFindings
from weaksup.gold._kinds import Kinds
from weaksup.gold._opinions import Opinions
from weaksup.gold._outcomes import find_picked_outcome
from weaksup.gold._regression import N_FOLDS, fit_regression
from weaksup.gold._sampler import GoldSampler
from weaksup.typing import Floats, Indices, Mask

# What the worst rows show must not be carried over to rows that are nothing like them. So this many
# rows of the kinds that were never checked vouch for their weak posteriors, with this total weight.
_N_VOUCHING, _VOUCHING_WEIGHT = 50, 100
# The rows of any class that an interval allows the gold rows to have missed. It is the rule of
# three: so many of a kind can be expected in a sample that shows none, at 95%.
_IMAGINED_ROWS = 3.0
# So many gold rows measure a share to half a point. Any more are counted, but stand for no others.
_MOST_GOLD = 20_000
# In choosing between two weak models, no one row counts as more surprising than this.
_LEAST_CHANCE = 0.001
_NO_SAMPLE = (
    "{} They keep their classes, but say nothing of other rows, so the estimates and intervals "
    "rest on the weak labels. To measure those, check rows that are drawn at random or by "
    "rows_to_check, and pass them all."
)


@attrs.frozen(eq=False, kw_only=True)
class Corrected:
    """The result of `correct_with_gold`.

    Attributes
    ----------
    posterior : ndarray of shape (n_rows, n_classes)
        Each row's true class. It is certain for a gold row.
    doubt : str or None
        Why the gold rows cannot stand for the others, as when only corrections were passed. The
        rest of this result must then not be used.
    """

    posterior: Floats = attrs.field(repr=False)
    doubt: str | None = None
    correction: Correction = attrs.field(repr=False)
    census: Census = attrs.field(repr=False)
    # Each row's weight, and its kind if its class is still in doubt.
    weight: Floats = attrs.field(repr=False)
    kind: Indices = attrs.field(repr=False)
    # The gold rows that stand for others, with their classes, units, kinds and weights.
    rows: Indices = attrs.field(repr=False)
    truth: Indices = attrs.field(repr=False)
    units: Indices = attrs.field(repr=False)
    gold_kind: Indices = attrs.field(repr=False)
    gold_weight: Floats = attrs.field(repr=False)
    # Their probabilities by the fit that left them out, and by the one that the rest get.
    held_out: Floats = attrs.field(repr=False)
    fitted: Floats = attrs.field(repr=False)
    # Their chances of being checked, up to a factor for each kind.
    chance: Floats = attrs.field(repr=False)

    @property
    def findings(self) -> GoldFindings:
        """What the gold rows showed."""
        census = self.census
        return GoldFindings(
            n_gold=round(census.n_gold),
            n_unchecked=round(census.n_unchecked),
            n_surprises=round(census.n_surprises),
            expected_surprises=float(census.expected_surprises),
            unseen_share=float(np.delete(census.unchecked, self.gold_kind).sum() / census.weight),
        )

    @property
    def stands_for(self) -> Floats:
        """The unchecked weight that each of the gold `rows` stands for."""
        kind, weight = self.gold_kind, self.gold_weight / self.chance
        return np.asarray(weight / np.bincount(kind, weight)[kind] * self.census.unchecked[kind])

    def count(self, cells: Any, *, as_one: bool = False) -> GoldSampler:
        """Count each class among the rows of each cell.

        Parameters
        ----------
        cells : sparse array of shape (n_rows, n_cells)
            How much each row is in each cell.
        as_one : bool, default=False
            Whether the cells will be added up. Otherwise each is an estimate of its own, and must
            allow by itself for errors that its gold rows missed.

        Returns
        -------
        table : object
            Its `counts` have the shape (n_cells, n_classes), and `draw_counts(n_draws, rng)` gives
            a stack of plausible ones, whose quantiles are intervals.
        """
        cells, n_kinds = sparse.csr_array(cells), len(self.census.unchecked)
        sums = sum_by_kind(cells, self.weight, self.kind, n_kinds, self.posterior)
        return self.sampler(cells[self.rows], sums, as_one=as_one)

    def sampler(self, gold_cells: sparse.csr_array, sums: Floats, *, as_one: bool) -> GoldSampler:
        """Do the same, given the cells of the gold `rows`, and `sum_by_kind` of all rows.

        :meta private:
        """
        totals, stands_for = self.census.unchecked, self.stands_for
        kinds, kept = np.flatnonzero(totals), stands_for > 0
        draws = np.unique(self.units * len(totals) + self.gold_kind) % len(totals)
        n_gold = np.bincount(draws, minlength=len(totals))[kinds]
        return GoldSampler(
            counts=sums.sum(axis=0),
            cells=gold_cells[kept],
            truth=self.truth[kept],
            stands_for=stands_for[kept],
            weight=self.gold_weight[kept],
            unit=np.unique(self.units[kept], return_inverse=True)[1],
            held_out=self.held_out[kept],
            unchecked=sums[kinds],
            per_gold_row=np.where(n_gold, totals[kinds] / n_gold.clip(1), np.inf),
            imagined=_IMAGINED_ROWS / (gold_cells.shape[1] if as_one else 1),
        )


def sum_by_kind(
    cells: sparse.csr_array, weight: Floats, kind: Indices, n_kinds: int, posterior: Floats
) -> Floats:
    """Add up posteriors, as (n_kinds + 1, n_cells, n_classes). The last are the settled rows."""
    (n_rows, n_cells), row = cells.shape, cells.tocoo().row
    entries = cells.data * weight[row], kind[row] * n_cells + cells.indices, cells.indptr
    adding = sparse.csc_array(entries, ((n_kinds + 1) * n_cells, n_rows))
    return np.asarray(adding @ posterior).reshape(n_kinds + 1, n_cells, -1)


def most_gold_rows(n_classes: int) -> int:
    """Return how many gold rows, at most, stand for the others."""
    return min(_MOST_GOLD, enough_rows(n_classes))


def correct_with_gold(
    posterior: Floats,
    gold: Indices,
    *,
    membership: Any,
    votes: Any,
    scores: Floats | None = None,
    features: Any = None,
    possible: Mask | None = None,
    weight: Floats | None = None,
    units: Indices | None = None,
    ranking: Floats | None = None,
    seed: int = 0,
) -> Corrected:
    """Correct the posteriors of any model of weak labels, by some rows' true classes.

    Every classifier's `gold=` does this. Call it for results that do not come from a classifier.
    The gold rows may have been chosen by the weak labels, the scores and the posteriors.

    Parameters
    ----------
    posterior : ndarray of shape (n_rows, n_classes)
        P(class | all that is known of the row), by a model that did not see the gold.
    gold : ndarray of int, of shape (n_rows,)
        The position of each row's true class, or -1.
    membership : sparse array of shape (n_rows, n_samples)
        1 for each weak label that the row has, such as one annotator's vote for one class.
    votes : ndarray or sparse array of shape (n_rows, n_classes)
        Each class's share of the row's weak labels.
    scores : ndarray of shape (n_rows, n_classes), optional
        What the features alone say of each class, as out-of-sample probabilities.
    features : array or sparse matrix of shape (n_rows, n_features), optional
        Numbers on one scale, as from `FeatureEncoder`. Rows that are near each other err alike.
    possible : ndarray of bool, of shape (n_rows, n_classes), optional
        False for a class that a row is known not to be. Gold rows must not contradict it.
    weight : ndarray of shape (n_rows,), optional
        How much each row counts in totals. A gold row is one observation, whatever its weight.
    units : ndarray of int, of shape (n_rows,), optional
        Related rows have one number. They are held out together, and count as one draw.
    ranking : ndarray of shape (n_rows, n_classes), optional
        The posteriors by which rows were offered for checking, if they are other ones. The
        correction then starts from a blend of the two, weighted by how well each predicts the gold.
    seed : int
    """
    known = Opinions(
        posterior=posterior,
        ranking=posterior if ranking is None else ranking,
        membership=sparse.csr_array(membership),
        votes=votes,
        scores=scores,
        features=features,
        possible=possible,
        weight=np.ones(len(posterior)) if weight is None else weight,
    )
    return correct_opinions(known, gold, units, seed)


def correct_opinions(known: Opinions, gold: Indices, units: Indices | None, seed: int) -> Corrected:
    """Do the work of `correct_with_gold`."""
    rng, is_open, weight = np.random.default_rng(seed), known.is_open, known.weight
    rows = rng.permutation(np.flatnonzero(is_open & (gold >= 0)))
    rows, is_unchecked = rows[: most_gold_rows(known.posterior.shape[1])], is_open & (gold < 0)
    truth, units = gold[rows], rows if units is None else units[rows]
    odds = np.ones(len(gold))
    odds[is_open] = odds_of_choice(np.vecdot(known.ranking, known.ranking)[is_open])
    kinds = Kinds.find(known.traits, odds, np.sort(rows), np.flatnonzero(is_unchecked), rng)
    correction = Correction(ranking_part=_ranking_part(known, rows, truth), kinds=kinds)
    kind, of_gold = correction.kind(known, is_unchecked), known.take(rows)
    gold_kind = correction.kind(of_gold, np.full(len(rows), True))

    held_out = correction.predict(of_gold)
    if len(rows) and is_unchecked.any():
        unseen = weight * (is_unchecked & ~np.isin(kind, gold_kind))
        vouching = rng.permutation(np.flatnonzero(unseen))[:_N_VOUCHING]
        worth = _VOUCHING_WEIGHT / _N_VOUCHING * unseen.sum() / weight.sum()
        designer = Designer.of(known, rows)
        is_truth = truth[:, None] == np.arange(held_out.shape[1])
        regression = fit_regression(
            designer(correction.blend(known.take(np.append(vouching, rows)))),
            np.vstack([worth * correction.predict(known.take(vouching)), is_truth]),
            np.append(np.full(len(vouching), -1), _deal(truth, units)),
        )
        correction = attrs.evolve(correction, designer=designer, regression=regression)
        held_out = regression.held_out
    result = Corrected(
        posterior=correction.posterior(known, gold),
        correction=correction,
        census=correction.census(known, gold, kind, np.ones(len(gold))),
        weight=weight,
        kind=kind,
        rows=rows,
        truth=truth,
        units=units,
        gold_kind=gold_kind,
        gold_weight=weight[rows],
        held_out=held_out,
        fitted=correction.predict(of_gold),
        chance=odds[rows] ** kinds.power,
    )
    reason = _why_no_sample(result, of_gold, weight @ known.ranking / weight.sum())
    return attrs.evolve(result, doubt=reason and _NO_SAMPLE.format(reason))


def _ranking_part(known: Opinions, rows: Indices, truth: Indices) -> float:
    """Weigh the ranking against the posterior, by how well each predicts the gold."""
    if known.ranking is known.posterior:
        return 0.0
    both = known.posterior, known.ranking
    return float(softmax([np.log(each[rows, truth] + _LEAST_CHANCE).sum() for each in both])[1])


def _why_no_sample(corrected: Corrected, of_gold: Opinions, class_shares: Floats) -> str | None:
    """Say why the gold rows cannot stand for the rest, if they cannot."""
    if not corrected.census.n_unchecked:
        return None
    if not len(corrected.rows):
        return "Every gold row has no weight, or a label that is certain anyway."
    matters = corrected.stands_for > corrected.gold_weight
    outcome = find_picked_outcome(of_gold, corrected.truth, matters, class_shares)
    return outcome and (
        f"The gold rows {outcome}, which chance would seldom give, and seem to have been picked "
        "for that."
    )


def _deal(truth: Indices, units: Indices) -> Indices:
    """Give each gold row a fold, with whole units, and each class spread evenly."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.lexsort((first, truth[first])))[unit] % N_FOLDS)
