"""Bags: any number of samples whose class shares are all known (Scott and Zhang 2020)."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup._utils.rows import one_each
from weaksup.backends import Backend
from weaksup.label_models._base import LabelModel
from weaksup.label_models._fit import Fit
from weaksup.labels import quote
from weaksup.mixing import normalize
from weaksup.model import ContaminationModel, Pools
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

# Scores that are refitted to the posteriors sharpen them, and gain little after this many turns.
_TURNS = 5
# Holding out a bag moves the other rows' mean shares away from its own, which misleads the link.
# That does no harm if the bag is as small as one of this many for each class.
_BAGS_PER_CLASS = 50
# Shares count a bag's own rows if they give whole numbers of them, up to this much rounding. One
# small bag can do so by chance, so the bags of nearly all rows must.
_ROUNDING, _NEARLY_ALL = 0.05, 0.9
# This many steps settle all but what only a sure row could mend, so a miscount does little harm.
_SCALINGS = 30
# A squared sine below this is rounding error.
_TINY = 1e-9


@attrs.frozen(eq=False)
class Bags(LabelModel):
    """The label model for samples that are many, and whose `mixing` is fully known.

    There is nothing for a backend to estimate. The model's `groups` are the bags, and those with
    equal shares may be one sample. Without groups, each sample is a bag.

    Attributes
    ----------
    counted_bag : ndarray of shape (n_rows,), or None
        Once fitted, each row's bag if its shares are a count of its rows, and otherwise -1. None
        if no bag's are.
    shares : ndarray of shape (n_samples, n_classes), or None
        Once fitted, the shares that were given.
    """

    counted_bag: Indices | None = attrs.field(default=None, repr=False)
    shares: Floats | None = attrs.field(default=None, repr=False)

    def likelihood(self, model: ContaminationModel) -> Floats:
        # By Bayes' rule, P(bag | class) is the bag's size times its share, over the class's size.
        class_sizes = model.totals(model.sample_weight) @ model.mixing
        return np.asarray((model.mixing / class_sizes.clip(1e-300))[model.sample])

    def constrain(self, model: ContaminationModel, posterior: Floats) -> Floats:
        if self.counted_bag is None:
            return posterior
        rows, posterior = np.flatnonzero(self.counted_bag >= 0), posterior.copy()
        shares, weight = model.mixing[model.sample[rows]], model.sample_weight[rows]
        posterior[rows] = scale_to_shares(posterior[rows], shares, self.counted_bag[rows], weight)
        return posterior

    def n_turns(self, model: ContaminationModel) -> int:
        return _TURNS

    def pools(self, model: ContaminationModel) -> Pools:
        # Each row is split among the classes' pools by its bag's shares, so that the scorer has a
        # column for each class, however many bags there are.
        moments = _second_moments(model)
        merge = _group_proportional(moments)
        return Pools(
            labels=model.classes,
            named=sparse.csr_array(model.mixing),
            of_label=sparse.csr_array(merge),
            merge=sparse.csr_array(merge),
            known=normalize(merge.T @ moments @ merge),
            largest_unit=1 / (_BAGS_PER_CLASS * merge.shape[1]),
        )

    def start(self, samples: Samples, backend: Backend) -> Fit:
        model = samples.scoring.model
        bag = _number_bags(model)
        if samples.n_samples < 2:
            raise ValueError("All bags have the same shares, so nothing tells the classes apart.")
        return (
            super()
            .start(samples, backend)
            .with_model(Bags(_keep_counted(model, bag), model.mixing))
        )

    def describe(self, sample: Indices, classes: NDArray[Any]) -> NDArray[Any]:
        # The bag's shares, the greatest first, as in "dog 75%, cat 25%".
        assert self.shares is not None  # for the type checker: `start` has seen to it
        texts = [
            ", ".join(
                f"{classes[k]} {100 * shares[k]:.3g}%"
                for k in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
            )
            for shares in self.shares[sample]
        ]
        return np.array(texts, dtype=object)


def scale_to_shares(posterior: Floats, shares: Floats, bag: Indices, weight: Floats) -> Floats:
    """Move the posteriors as little as will make them add up to each bag's counts of the classes.

    If a bag of eight has two cats and two rows look like cats, the other six are no cats. Each step
    multiplies a bag's column by the wanted count over the present one, and scales the rows to 1.

    Parameters
    ----------
    posterior, shares : ndarray of shape (n_rows, n_classes)
    bag, weight : ndarray of shape (n_rows,)

    References
    ----------
    Sinkhorn and Knopp (1967), Concerning nonnegative matrices and doubly stochastic matrices.
    """
    add_up, ones = one_each(bag, weight / weight.mean(), bag.max() + 1).T, np.ones(shares.shape[1])
    wanted, posterior = add_up @ shares, posterior.copy()
    for _ in range(_SCALINGS):
        posterior *= ((wanted + _TINY) / (add_up @ posterior + _TINY)).take(bag, axis=0)
        posterior /= (posterior @ ones)[:, None]
    return posterior


def _number_bags(model: ContaminationModel) -> Indices:
    """Return each row's bag, and refuse a bag whose rows disagree on its shares."""
    if model.groups is None:
        return model.sample
    groups = model.groups.astype(str) if model.groups.dtype == object else model.groups
    bag, rows = np.unique(groups, return_inverse=True)[1], np.flatnonzero(model.sample_weight)
    sample_of_bag = np.zeros(bag.max() + 1, dtype=np.intp)
    sample_of_bag[bag[rows]] = model.sample[rows]
    if len(strays := rows[sample_of_bag[bag[rows]] != model.sample[rows]]):
        raise ValueError(
            f"The rows of the bag {quote(model.groups[strays[:1]])} have different shares. groups "
            "must name each row's bag, and y must repeat the bag's shares in each of its rows."
        )
    return bag


def _keep_counted(model: ContaminationModel, bag: Indices) -> Indices | None:
    """Put -1 for each bag whose shares are not a count of its rows. Return None if few are."""
    # Weights have no scale, so a bag's lightest row counts as one.
    weight, lightest = model.sample_weight, np.full(bag.max() + 1, np.inf)
    np.minimum.at(lightest, bag[weight > 0], weight[weight > 0])
    counts = one_each(bag, weight / lightest[bag], len(lightest)).T @ model.mixing[model.sample]
    whole = counts.round()
    is_whole = (np.abs(counts - whole) < _ROUNDING).all(axis=1) & whole.any(axis=1)
    is_counted = is_whole[bag]
    if np.average(is_counted, weights=weight) < _NEARLY_ALL:
        return None
    return np.where(is_counted, bag, -1)


def _second_moments(model: ContaminationModel) -> Floats:
    """Return the sum over rows of one share times another, of shape (n_classes, n_classes).

    It is how many rows of each class each pool holds.
    """
    return np.asarray(model.mixing.T * model.totals(model.sample_weight) @ model.mixing)


def _cosines(moments: Floats) -> Floats:
    """Return the cosine between any two classes' shares of the rows. An absent class has zeros."""
    length = np.sqrt(np.diag(moments)).clip(1e-150)
    return np.asarray(moments / length / length[:, None])


def _group_proportional(moments: Floats) -> Floats:
    """Group the classes whose shares are always in one ratio, as a table of classes by groups."""
    is_parallel = _cosines(moments) ** 2 > 1 - _TINY
    first = np.where(is_parallel.any(axis=1), is_parallel.argmax(axis=1), -1)
    return np.asarray(first[:, None] == np.unique(first[first >= 0]), dtype=float)
