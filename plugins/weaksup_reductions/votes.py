"""Each item's class and each source's flip rates, from the votes of annotators or rules alone."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import ndtri
from sklearn.utils import gen_batches

from weaksup import Interval
from weaksup.plugin import (
    Corrected,
    Sources,
    Stamped,
    VoteFit,
    check_level,
    correct_with_gold,
    fit_votes,
    quote,
    warn,
    warn_of_blanks,
)
from weaksup.typing import Floats, Mask
from weaksup_reductions._vote_classes import (
    check_unnamed,
    match_votes,
    read_class_shares,
    with_classes,
)
from weaksup_reductions._vote_tables import USUAL_GAP, Votes, read_votes

__all__ = ["AggregatedVotes", "FlipRates", "aggregate_votes"]

#: Posteriors closer than this differ by rounding alone.
TIE = 1e-9
# Enough that the ends of an interval move by a few hundredths of its width between seeds.
_N_DRAWS = 1000
# The cells of a block, whose temporary arrays stay in the processor's cache.
_BLOCK = 2**17


class FlipRates(Mapping[Any, Floats]):
    """Each annotator's P(label | class) by id, as a matrix that is made when asked for."""

    def __init__(self, matrix: Callable[[int], Floats], position: dict[Any, int]) -> None:
        self._matrix, self._position = matrix, position

    def __getitem__(self, annotator_id: Any) -> Floats:
        return self._matrix(self._position[annotator_id])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._position)

    def __len__(self) -> int:
        return len(self._position)

    def __repr__(self) -> str:
        return f"<flip rates of the annotators {quote(self)}>"


@attrs.frozen(eq=False, kw_only=True, repr=False)
class AggregatedVotes(Stamped):
    """The result of `aggregate_votes`. Ids and classes are sorted, but a frame's columns are not.

    Attributes
    ----------
    item_ids : ndarray of shape (n_items,)
    labels : ndarray of shape (n_items,)
        Each item's likeliest class, or the first of those that tie.
    posterior : ndarray of shape (n_items, n_classes)
    undecided : ndarray of bool, of shape (n_items,)
        The items with a tie, or with neither a vote nor a gold label.
    classes, class_shares : ndarray of shape (n_classes,)
    class_shares_interval : Interval
        (low, high) for each class's share of these items. With gold it assumes no model of noise.
    annotator_ids : ndarray of shape (n_annotators,)
    flip_rates : mapping
        From an annotator's id to P(label | class), with a row for each true class. What a
        rule's row lacks of 1 is its chance of abstaining.
    accuracy : ndarray of shape (n_annotators,)
        The expected share of each annotator's votes that are right. NaN for an annotator none of
        whose votes meets another vote or a gold label.
    is_rule : ndarray of bool, of shape (n_annotators,)
        The annotators that were taken for rules, whose silence is evidence.
    copies : list of lists
        The groups of annotators that share their errors, and count about once.
    doubt : str or None
        Why the votes cannot identify the flip rates, or the gold cannot stand for other items.
    """

    item_ids: NDArray[Any]
    labels: NDArray[Any]
    posterior: Floats
    undecided: Mask
    classes: NDArray[Any]
    class_shares: Floats
    class_shares_interval: Interval
    annotator_ids: NDArray[Any]
    flip_rates: FlipRates
    accuracy: Floats
    is_rule: Mask
    copies: list[list[Any]]
    doubt: str | None
    _fit: VoteFit
    _unlabeled: Any
    _confidence_level: float

    def apply(self, item: Any, annotator: Any = None, label: Any = None) -> "AggregatedVotes":
        """Aggregate new votes at the fitted rates, so that each item is judged by itself.

        The votes are given as to `aggregate_votes`. A wide table must have the same columns. In a
        long one, a new annotator is taken to be a typical one.

        Returns
        -------
        AggregatedVotes
            The items, their classes and the class shares are new. The rest is as it was fitted.
        """
        votes = read_votes(item, annotator, label, unlabeled=self._unlabeled, is_new=True)
        votes = match_votes(votes, self.annotator_ids, self.classes, is_wide=label is None)
        posterior = self._fit.apply(votes.membership, votes.annotator, votes.label)
        shares = posterior.mean(axis=0)
        return attrs.evolve(
            self,
            **_items(votes, posterior),
            class_shares=shares,
            class_shares_interval=_shares_interval(
                shares, posterior, votes, self._fit.sources, self._confidence_level
            ),
        )

    def __repr__(self) -> str:
        unchecked = np.isnan(self.accuracy).sum()
        summary = (
            f"<AggregatedVotes: {len(self.item_ids)} items ({self.undecided.sum()} undecided), "
            f"{len(self.annotator_ids)} annotators ({unchecked} unchecked), "
            f"classes {quote(self.classes)}>"
        )
        copies = [
            f"{quote(group)} share their errors, and count about once." for group in self.copies
        ]
        return "\n".join([summary, *copies, *filter(None, [self.doubt])])


def aggregate_votes(
    item: Any,
    annotator: Any = None,
    label: Any = None,
    *,
    gold: Any = None,
    unlabeled: Any = USUAL_GAP,
    classes: ArrayLike | None = None,
    class_shares: Mapping[Any, float] | ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> AggregatedVotes:
    """Find each item's class, and each annotator's flip rates, from a table of votes.

    The annotators may be people, models or rules.

    Parameters
    ----------
    item, annotator, label : array-like of shape (n_votes,)
        The columns of a long table, in any order of rows. A missing label is an abstention. A
        repeated vote counts once, and an annotator's different labels for one item share one vote.
        Or give only a wide table, of shape (n_items, n_annotators), such as Snorkel's label matrix:
        an array, a frame or a sparse matrix. Its items are the positions of its rows.
    gold : mapping or array-like, optional
        The true classes that are known: a mapping from item to class, or one more column of the
        table, with gaps. They are kept, and correct the other items, the rates and the shares.
    unlabeled : scalar, optional
        A label that also means an abstention or a gap, such as "skip". By default it is -1 in a
        wide table, and a long one has none.
    classes, class_shares : optional
        As for `LabelingFunctionClassifier`.
    confidence_level : float, default=0.95

    Returns
    -------
    AggregatedVotes

    Warns
    -----
    IdentificationWarning
        If the votes cannot tell good annotators from bad ones, or gold was picked by its outcome.

    Examples
    --------
    >>> result = aggregate_votes(
    ...     item=[1, 1, 1, 2, 2, 2, 3],
    ...     annotator=["a", "b", "c", "a", "b", "c", "a"],
    ...     label=["cat", "cat", "dog", "dog", "dog", "dog", None],
    ... )
    >>> result
    <AggregatedVotes: 3 items (1 undecided), 3 annotators (0 unchecked), classes 'cat', 'dog'>
    >>> result.labels[~result.undecided].tolist()
    ['cat', 'dog']
    """
    check_level(confidence_level, "confidence_level")
    votes = read_votes(item, annotator, label, gold=gold, unlabeled=unlabeled)
    votes = with_classes(votes, classes, class_shares)
    warn_of_blanks(votes.classes)
    stated = read_class_shares(class_shares, classes, votes.classes)
    sources = Sources.survey(votes.membership, votes.annotator, votes.label, len(votes.classes))
    if sources.is_rule.all() and stated is None:
        check_unnamed(votes)
    fit, corrected = _fit(votes, sources, stated)
    if fit.doubt:
        warn(fit.doubt)
    if corrected is None:
        posterior, shares = fit.posterior, fit.class_shares
        interval = _shares_interval(shares, posterior, votes, sources, confidence_level)
    else:
        posterior, shares = corrected.posterior, corrected.posterior.mean(axis=0)
        interval = _measured_interval(shares, corrected, confidence_level)
    ids, positions = votes.annotator_ids, np.arange(len(votes.annotator_ids))
    keys = ids if ids.dtype.kind in "mM" else ids.tolist()  # which would turn times into integers
    row, sample = votes.membership.tocoo().coords
    right = votes.membership.data * posterior[row, votes.label[sample]]
    right = np.bincount(sample, right, len(votes.label))
    cast = np.bincount(votes.annotator, votes.membership.sum(axis=0), len(ids))
    cast[~np.isin(positions, fit.checked)] = np.nan
    return AggregatedVotes(
        **_items(votes, posterior),
        classes=votes.classes,
        class_shares=shares,
        class_shares_interval=interval,
        annotator_ids=ids,
        flip_rates=FlipRates(fit.matrix, {name: k for k, name in enumerate(keys)}),
        accuracy=np.bincount(votes.annotator, right, len(ids)) / cast,
        is_rule=np.isin(positions, sources.source[sources.is_rule]) | sources.is_rule.all(),
        copies=[ids[group].tolist() for group in sources.copies],
        doubt=fit.doubt,
        fit=fit,
        unlabeled=unlabeled,
        confidence_level=confidence_level,
    )


def _items(votes: Votes, posterior: Floats) -> dict[str, Any]:
    """Return the fields of `AggregatedVotes` that have an entry for each item."""
    likeliest, is_tie = np.empty(len(posterior), np.intp), np.empty(len(posterior), bool)
    for rows in gen_batches(len(posterior), _BLOCK // posterior.shape[1] + 1):
        by_class = np.asfortranarray(posterior[rows])  # NumPy is slow along short rows
        is_top = by_class >= by_class.max(axis=1, keepdims=True) - TIE
        likeliest[rows], is_tie[rows] = is_top.argmax(axis=1), is_top.sum(axis=1) > 1
    silent = (np.diff(votes.membership.indptr) == 0) & (votes.gold < 0)
    return {
        "item_ids": votes.item_ids,
        "labels": votes.classes[likeliest],
        "posterior": posterior,
        "undecided": silent | is_tie,
    }


def _fit(votes: Votes, sources: Sources, stated: Floats | None) -> tuple[VoteFit, Corrected | None]:
    """Fit the votes, and correct that fit by the gold, if there is any that stands for the rest."""
    weak, is_gold = fit_votes(votes.membership, sources, class_shares=stated), votes.gold >= 0
    if not is_gold.any():
        return weak, None
    n_samples, cast = len(votes.label), votes.membership.sum(axis=1)
    names = np.ones(n_samples), (np.arange(n_samples), votes.label)
    named = votes.membership @ sparse.csr_array(names, (n_samples, len(votes.classes)))
    named.data /= np.repeat(cast, np.diff(named.indptr))
    corrected = correct_with_gold(
        weak.posterior, votes.gold, membership=votes.membership, votes=named
    )
    if corrected.doubt:
        weak.posterior[is_gold] = corrected.posterior[is_gold]
        return attrs.evolve(weak, doubt=" ".join(filter(None, [corrected.doubt, weak.doubt]))), None
    del weak  # with many classes, its posterior is a good part of the memory
    fit = fit_votes(votes.membership, sources, gold=votes.gold, class_shares=stated)
    return attrs.evolve(fit, posterior=corrected.posterior), corrected


def _measured_interval(shares: Floats, corrected: Corrected, level: float) -> Interval:
    """Return an interval for the class shares that rests on the gold rows."""
    n_items = len(corrected.posterior)
    table = corrected.count(np.ones((n_items, 1)))
    draws = table.draw_counts(_N_DRAWS, np.random.default_rng(0))[:, 0] / n_items
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0).clip(0, 1)
    return Interval(np.minimum(low, shares), np.maximum(high, shares))


def _shares_interval(
    shares: Floats, posterior: Floats, votes: Votes, sources: Sources, level: float
) -> Interval:
    """Return an interval for the class shares that allows for errors which do not cancel.

    Σ p(1 - p) items are expected to be wrongly counted into a class, and as many out of it. Those
    cancel only if the model is right, so the interval reaches that far on each side. It also holds
    the shares of the plain votes, and is widened for chance.
    """
    cast = votes.membership.sum(axis=1)
    by_sample = (1 / np.where(cast > 0, cast, np.inf)) @ votes.membership
    plain = (np.bincount(votes.label, by_sample, len(shares)) + (cast == 0) @ posterior) / len(cast)
    doubt = posterior.mean(axis=0) - np.einsum("ik,ik->k", posterior, posterior) / len(posterior)
    n_rows = min(len(cast), sources.most_rows)
    chance = ndtri((1 + level) / 2) * np.sqrt((shares * (1 - shares) + 1 / n_rows) / n_rows)
    low, high = np.minimum(shares - doubt, plain), np.maximum(shares + doubt, plain)
    return Interval((low - chance).clip(0), (high + chance).clip(max=1))
