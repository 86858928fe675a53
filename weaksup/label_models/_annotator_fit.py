"""Each row's class and each annotator's flip rates, fitted in turns to a crowd's votes.

Given a row's class, its votes are independent, and follow the rates of `_annotator_rates`.

If the classes were known, an annotator's rates would be counts of which label they gave to which
class. If the rates were known, Bayes' rule would give each row's posterior over the classes. The
fit starts from the shares of the votes, and repeats those two steps until neither moves.
"""

from itertools import pairwise

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from weaksup._utils.rows import one_each
from weaksup.label_models._annotator_counts import summing
from weaksup.label_models._annotator_rates import SLIP, Counts, Prior, Rates
from weaksup.label_models._annotator_rounds import BLOCK, MAX_ROUNDS, Rows, solve
from weaksup.label_models._listed_classes import Listing
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices, Mask

#: A gain in log-likelihood below MIN_GAIN is chance: each pair of votes counts twice, so this is
#: two standard errors. Below MIN_VOTES even a good crowd may gain no more, and is not doubted.
MIN_GAIN, MIN_VOTES = 4.0, 100
#: The gold rows of a class that can overrule the meaning of its label. Fewer may be hard cases.
MIN_GOLD = 5


@attrs.frozen(eq=False, repr=False)
class AnnotatorFit:
    """What the votes say about the rows and the annotators.

    Attributes
    ----------
    posterior : ndarray of shape (n_rows, n_classes)
    class_shares : ndarray of shape (n_classes,)
    accuracy : ndarray of shape (n_annotators,)
        The expected share of each annotator's votes that are right. NaN without votes.
    checked : ndarray of bool, of shape (n_annotators,)
        Whether any of the annotator's votes meets another vote, a gold label or `proba`.
    doubt : str or None
        Why the votes cannot identify the flip rates, if they cannot.
    """

    posterior: Floats
    class_shares: Floats
    accuracy: Floats
    checked: Mask
    doubt: str | None
    _counts: Counts
    _prior: Prior
    _annotator: Indices
    _label: Indices
    _say: float

    @property
    def flip_rates(self) -> Floats:
        """P(the sample's label | class, the sample's annotator), as (n_classes, n_samples).

        Labels that an annotator never used keep a little probability, so an annotator's columns
        may sum to less than 1.
        """
        samples = np.arange(len(self._label))
        rates = np.empty((len(samples), len(self.class_shares)))
        for batch in gen_batches(len(samples), BLOCK // rates.shape[1] + 1):
            rates[batch] = self._rates(
                samples[batch], self._annotator[batch], self._label[batch]
            ).full
        return rates.T

    def matrix(self, annotator: int) -> Floats:
        """Return one annotator's P(label | class), of shape (n_classes, n_classes)."""
        label = np.arange(len(self.class_shares))
        used = np.flatnonzero(self._annotator == annotator)
        sample = np.full_like(label, -1)
        sample[self._label[used]] = used
        column = np.full_like(label, annotator if len(used) else -1)
        return normalize(self._rates(sample, column, label).full.T)

    def log_likelihood(
        self, votes: sparse.csr_array, sample: Indices, annotator: Indices, label: Indices
    ) -> Floats:
        """Return what new rows' votes add to their log odds, of shape (n_rows, n_classes).

        `votes` has a column for each of some pairs of `annotator` and `label`. `sample` is -1 for
        a pair that was not in the fit. An unknown annotator is a typical one.
        """
        annotator = np.where(np.isin(annotator, self._annotator), annotator, -1)
        total = np.zeros((votes.shape[0], len(self.class_shares)))
        n_pairs = BLOCK // total.shape[1] + 1
        # Rows are taken together for as long as the rates of their pairs fit in a block.
        part = (votes.indptr[:-1] // n_pairs) * (len(label) > n_pairs)
        for start, stop in pairwise([*np.unique(part, return_index=True)[1], len(part)]):
            block = votes[start:stop]
            used = np.flatnonzero(np.bincount(block.indices))
            rates = self._rates(sample[used], annotator[used], label[used])
            logs = (1 - self._say) * np.log(rates.full) + self._say * np.log(rates.simple)
            total[start:stop] = block[:, used] @ logs
        return total

    def _rates(self, sample: Indices, annotator: Indices, label: Indices) -> Rates:
        is_named = label[:, None] == np.arange(len(self.class_shares))
        return Rates(self._counts.at(sample, annotator, label), label, is_named, self._prior)


def fit_annotators(
    membership: sparse.csr_array,
    annotator: Indices,
    label: Indices,
    n_classes: int,
    *,
    weight: Floats | None = None,
    proba: Floats | None = None,
    gold: Indices | None = None,
    start: Floats | None = None,
) -> AnnotatorFit:
    """Estimate each row's class and each annotator's flip rates.

    Each row is judged by rates counted on the *other* rows, so that no vote vouches for itself.
    The strengths of shrinkage are those that best predict each vote from the rest. The
    posterior is a weighted geometric mean of those under the flip rates and the simple model.
    Time and memory are proportional to the votes, and to the size of the posterior.

    Parameters
    ----------
    membership : csr_array of shape (n_rows, n_samples)
        How much each row is in each sample: 1 for a vote.
    annotator, label : ndarray of int, of shape (n_samples,)
        The pair that each sample stands for. The pairs are distinct.
    n_classes : int
    weight : ndarray of shape (n_rows,), optional
        Acts like repeating the rows.
    proba : ndarray of shape (n_rows, n_classes), optional
        Each row's prior, P(class | features). By default, the estimated class shares.
    gold : ndarray of int, of shape (n_rows,), optional
        The true class, or -1 where it is unknown.
    start : ndarray of shape (n_rows, n_classes), optional
        A first posterior. By default, the shares of each row's votes.

    Examples
    --------
    Three annotators vote on two rows, and the last one dissents on the first row.

    >>> membership = sparse.csr_array([[1, 0, 1, 0, 0, 1], [0, 1, 0, 1, 0, 1]])
    >>> annotator, label = np.repeat([0, 1, 2], 2), np.tile([0, 1], 3)
    >>> fit_annotators(membership, annotator, label, 2).posterior.argmax(axis=1).tolist()
    [0, 1]
    """
    n_rows = membership.shape[0]
    weight = np.ones(n_rows) if weight is None else np.asarray(weight, dtype=float)
    gold = np.full(n_rows, -1) if gold is None else np.asarray(gold)
    annotator, label = np.asarray(annotator, dtype=np.intp), np.asarray(label, dtype=np.intp)
    membership = sparse.csr_array(membership).astype(float)
    membership.eliminate_zeros()
    tally = membership @ one_each(label, np.ones(len(label)), n_classes)
    listing, misnamed = Listing.choose(tally, proba, gold), _misnamed(tally, gold, weight)
    log_proba = None if proba is None else np.log(listing.take(proba).clip(np.finfo(float).tiny))
    rows = Rows(membership, listing, weight, log_proba, gold)
    compared = rows.has_side_information | (tally.sum(axis=1).round(9) > 1)
    checked = np.bincount(annotator, (weight * compared) @ membership) > 0

    if start is None:
        first = listing.take(tally) + SLIP * listing.take_shares(np.full(n_classes, 1 / n_classes))
    else:
        first = listing.take(start) + 1e-9
    posterior = rows.combine(np.log(first.clip(1e-300)))
    if misnamed.any():
        # A crowd that is mostly wrong agrees with its majority, so start from the gold rows alone.
        on_gold = rows._replace(weight=weight * (gold >= 0))
        posterior = solve(on_gold, annotator, label, misnamed, posterior, MAX_ROUNDS).posterior
    # With nothing to compare, rounds could only drift, and would end by overruling rarer labels.
    found = solve(rows, annotator, label, misnamed, posterior, MAX_ROUNDS if checked.any() else 0)

    shares, cast = rows.shares(found.posterior), found.counts.cast[:-1, 0]
    right = np.bincount(annotator, found.counts.said[np.arange(len(label)), label], len(cast))
    has_side_information = bool((weight * rows.has_side_information) @ tally.sum(axis=1))
    return AnnotatorFit(
        posterior=listing.spread(found.posterior, shares if proba is None else proba),
        class_shares=shares,
        accuracy=right / np.where(cast > 0, cast, np.nan),
        checked=checked,
        doubt=_doubt(checked, has_side_information, cast.sum(), found.gain),
        counts=found.counts,
        prior=found.prior,
        annotator=annotator,
        label=label,
        say=found.say,
    )


def _misnamed(tally: sparse.csr_array, gold: Indices, weight: Floats) -> Mask:
    """Mark the classes whose gold rows get some other label more often than their own.

    `tally`, of shape (n_rows, n_classes), holds each row's votes for each label.
    """
    known = np.flatnonzero((gold >= 0) & (np.diff(tally.indptr) > 0))
    by_class = summing(gold[known], tally.shape[1], weight[known])
    said = by_class @ tally[known]
    is_outvoted = said.diagonal() < said.max(axis=1).toarray()
    return np.asarray((by_class.sum(axis=1) >= MIN_GOLD) & is_outvoted)


def _doubt(checked: Mask, has_side_information: bool, n_votes: float, gain: float) -> str | None:
    """Say why the flip rates are not identified. Side information is gold labels or `proba`."""
    if not checked.any():
        return (
            "No vote can be compared with another vote or a gold label, so the votes are taken at "
            "face value. Have several annotators label some of the same items."
        )
    if checked.sum() < 3 and not has_side_information:
        return (
            "Only two annotators overlap, so the votes cannot tell who is wrong where they differ. "
            "Add a third annotator, or gold labels."
        )
    if n_votes >= MIN_VOTES and gain < MIN_GAIN:
        return (
            "What else is known of an item predicts its votes no better than chance, so the "
            "annotators' skill is unknown. Check that the columns are aligned, and have more items "
            "labelled several times, or add gold labels."
        )
    return None
