"""The contamination model P̃ = ΠP, to which every problem is reduced."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from weaksup._utils.chunks import align, lazy_ones, sum_chunks
from weaksup._utils.containers import (
    as_array,
    as_rows,
    count_rows,
    is_lazy,
    is_missing,
    is_sparse,
    stack_rows,
)
from weaksup._utils.pickles import Stamped
from weaksup._utils.rows import one_each
from weaksup.labels import quote
from weaksup.model._gold import Gold, read_gold
from weaksup.model._known import check_identifiable, check_known, check_named
from weaksup.typing import Features, Floats, Indices, Mask


@attrs.frozen(eq=False, kw_only=True, init=False)
class ContaminationModel(Stamped):
    """Observed samples, and what is known of how they mix the true classes.

    Parameters
    ----------
    X : array-like, sparse matrix, data frame or list, of n_rows rows
        The rows of all samples. Only the scorer, and a backend that reads features, look inside.
    sample : array-like of int, of shape (n_rows,)
        The sample that each row belongs to, from 0 to n_samples - 1. With `annotator`, it may be a
        sparse matrix of rows by samples, for rows that are in several samples or in none.
    mixing : array-like of shape (n_samples, n_classes), optional
        P(class | sample), with NaN where unknown. By default there is one class for each sample
        and all is unknown. Where the known entries leave a choice, class ℓ is the one that
        dominates sample ℓ, or that lies mostly in it.
    flip_rates : array-like of shape (n_classes, n_samples), optional
        P(sample | class), with NaN where unknown, in place of `mixing`.
    classes, sample_names : array-like, optional
        Names for predictions and messages. The default is 0, 1, ...
    unlabeled : int, optional
        The sample to whose class shares predictions refer. The default is all rows together.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Their scale does not matter, except in a frequency table.
    groups : array-like of shape (n_rows,), optional
        Rows of one group are held out together when they are scored.
    gold : array-like of shape (n_rows,), optional
        The true class of each row that was checked, as one of `classes`, and None or NaN elsewhere.
    constant_rates : bool, default=True
        Whether a row's sample depends on its class alone, as in the papers. False lets the rates
        of wrong labels, or of PU data, vary with the features, unless some are known.
    common_background : bool, default=False
        Whether all samples are contaminated by the same mixture of classes, in any amounts.
    named : array-like of bool, of shape (n_samples, n_classes), optional
        The classes that each sample's label names. Give it where samples are many and small. They
        are then pooled by those classes to be scored, and `mixing` may state only zeros and ones.
    annotator : array-like of shape (n_samples,), optional
        With `named`, whose label each sample is. Annotators err independently, given the class.
    label_model : LabelModel, optional
        Your own P(weak labels | class, row). By default it follows from the keywords above.

    Examples
    --------
    >>> positives, unlabeled = [[0.1], [0.3]], [[0.2], [4.0], [5.0]]
    >>> nan = float("nan")
    >>> model = ContaminationModel.from_samples([positives, unlabeled], mixing=[[1, 0], [nan, nan]])
    >>> model.sample
    array([0, 0, 1, 1, 1])
    """

    X: Features = attrs.field(repr=False)
    sample: Indices = attrs.field(repr=False)
    mixing: Floats
    flip_rates: Floats | None
    classes: NDArray[Any]
    sample_names: NDArray[Any]
    unlabeled: int | None
    sample_weight: Floats = attrs.field(repr=False)
    groups: NDArray[Any] | None = attrs.field(repr=False)
    gold: Gold | None = attrs.field(repr=False)
    constant_rates: bool = attrs.field(repr=False)
    common_background: bool = attrs.field(repr=False)
    named: Mask | None = attrs.field(repr=False)
    annotator: Indices | None = attrs.field(repr=False)
    label_model: Any = attrs.field(repr=False)
    # `sample` as it was given, if that was as a matrix.
    _matrix: sparse.csr_array | None = attrs.field(repr=False)

    def __init__(
        self,
        *,
        X: Features,
        sample: ArrayLike | sparse.sparray,
        mixing: ArrayLike | None = None,
        flip_rates: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        sample_names: ArrayLike | None = None,
        unlabeled: int | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        gold: Any = None,
        constant_rates: bool = True,
        common_background: bool = False,
        named: ArrayLike | None = None,
        annotator: Any = None,
        label_model: Any = None,
    ) -> None:
        X = as_rows(X)
        if is_lazy(X) and not (named is None and label_model is None):
            raise TypeError(
                "Candidate sets, votes and label models of your own cannot be fitted to a "
                "Dask array. Fit to rows that are in memory, and then predict the rest."
            )
        if annotator is not None and named is None:
            raise ValueError("annotator needs named, which says what label each sample is.")
        may_overlap = named is not None and not (annotator is None and label_model is None)
        sample, matrix = _read_sample(sample, X, may_overlap)
        n_samples = int(sample.max()) + 1 if matrix is None else matrix.shape[1]
        sample_names = _names(sample_names, n_samples, "sample_names")
        sample_weight = check_weights(sample_weight, X)
        if unlabeled is not None and unlabeled not in range(len(sample_names)):
            raise ValueError(f"unlabeled must be the index of a sample, got {unlabeled!r}.")

        sizes = _totals(sample, matrix, sample_weight, len(sample_names))
        if named is None:
            _check_sizes(sizes, sample_names)
        else:
            named, annotator = check_named(named, annotator, sizes)
        if mixing is None and flip_rates is None:
            mixing = np.full((len(sizes),) * 2 if named is None else named.shape, np.nan)
        mixing, flip_rates, classes = _read_known(mixing, flip_rates, sample_names, classes)
        known = mixing if flip_rates is None else flip_rates
        if common_background and not (len(known) == len(known.T) and np.isnan(known).all()):
            raise ValueError(
                "common_background needs one sample for each class, and no known entry in mixing "
                "or flip_rates."
            )
        if label_model is not None and (flip_rates is not None or common_background):
            raise ValueError("label_model takes the place of flip_rates and common_background.")
        if named is None:
            # A label model that is told all of Π says for itself what that leaves open.
            if label_model is None or np.isnan(mixing).any():
                check_identifiable(mixing, flip_rates, classes)
        elif (
            (flip_rates is not None or unlabeled is not None or common_background)
            or mixing.shape != named.shape
            or ((mixing > 0) & (mixing < 1)).any()
        ):
            raise ValueError(
                "With named, all that can be known is the zeros and ones of a mixing of its shape."
            )

        self.__attrs_init__(
            X=X,
            sample=sample,
            mixing=mixing,
            flip_rates=flip_rates,
            classes=classes,
            sample_names=sample_names,
            unlabeled=unlabeled,
            sample_weight=sample_weight,
            groups=None if groups is None else _per_row(groups, "groups", X),
            gold=read_gold(gold, classes, X),
            constant_rates=constant_rates,
            common_background=common_background,
            named=named,
            annotator=annotator,
            label_model=label_model,
            matrix=matrix,
        )

    @classmethod
    def from_samples(cls, samples: Sequence[Features], **known: Any) -> Self:
        """Build a model from one array, frame or list per sample, and the class's keywords."""
        parts = [as_rows(part, f"Sample {index}") for index, part in enumerate(samples)]
        sizes = np.array([count_rows(part) for part in parts], dtype=int)
        _check_sizes(sizes, _names(known.get("sample_names"), len(parts), "sample_names"))
        return cls(X=stack_rows(parts), sample=np.repeat(np.arange(len(parts)), sizes), **known)

    def with_rows(
        self,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        gold: Any = None,
    ) -> Self:
        """Return the same model with those of the weights, groups and gold that are given."""
        given = {"sample_weight": sample_weight, "groups": groups, "gold": gold}
        changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        return self.replace(**changes) if changes else self

    def replace(self, **changes: Any) -> Self:
        """Return a model with some of the arguments changed, and checked again."""
        arguments = attrs.asdict(self, recurse=False)
        if (matrix := arguments.pop("_matrix")) is not None:
            arguments["sample"] = matrix
        if self.flip_rates is not None:
            del arguments["mixing"]
        return type(self)(**arguments | changes)

    @property
    def membership(self) -> sparse.csr_array:
        """How much each row is in each sample, as a sparse array of shape (n_rows, n_samples)."""
        if self._matrix is not None:
            return self._matrix
        matrix: sparse.csr_array = one_each(
            self.sample, np.ones(len(self.sample)), len(self.sample_names)
        )
        return matrix

    @property
    def several_each(self) -> sparse.csr_array | None:
        """`membership`, if a row may be in several samples or in none."""
        return self._matrix

    def totals(self, weight: Floats | Mask) -> Floats:
        """Return the sum of the rows' weights in each sample."""
        return _totals(self.sample, self._matrix, weight, len(self.sample_names))


def _totals(sample: Indices, matrix: Any, weight: Floats | Mask, n_samples: int) -> Floats:
    if matrix is not None:
        return np.asarray(matrix.T @ weight)
    return np.asarray(sum_chunks(partial(_count, n_samples), sample, weight), dtype=float)


def _count(n_samples: int, start: int, sample: Indices, weight: Floats) -> NDArray[Any]:
    return np.bincount(sample, weight, n_samples)


def _read_known(
    mixing: Any, flip_rates: Any, samples: NDArray[Any], classes: ArrayLike | None
) -> tuple[Floats, Floats | None, NDArray[Any]]:
    """Return what is known of Π, the flip rates if those were given, and the classes."""
    if flip_rates is None:
        classes = _classes(classes, np.shape(mixing)[-1:])
        return check_known(mixing, "mixing", samples, classes), None, classes
    if mixing is not None:
        raise ValueError("Give what is known as mixing or as flip_rates, not both.")
    classes = _classes(classes, np.shape(flip_rates)[:1])
    flip_rates = check_known(flip_rates, "flip_rates", classes, samples)
    return _shared_zeros(flip_rates, samples, classes), flip_rates, classes


def _read_sample(sample: Any, X: Features, may_overlap: bool) -> tuple[Indices, Any]:
    """Return each row's first sample, and the matrix of all its samples if one was given."""
    membership = None
    if may_overlap and is_sparse(sample):
        membership = sparse.csr_array(sample, dtype=float)
        sample = membership.argmax(axis=1)
    sample = _per_row(sample, "y (the sample of each row)", X)
    if not len(sample):
        raise ValueError("X has no rows.")
    if sample.dtype.kind not in "biu" or sample.min() < 0:
        raise ValueError("sample must hold each row's sample as an integer: 0, 1, ...")
    return sample.astype(np.intp), membership


def _per_row(values: Any, name: str, X: Features) -> NDArray[Any]:
    """Return one value for each row of X, which stay lazy beside a Dask array."""
    if is_lazy(X) and is_lazy(values):
        array: NDArray[Any] = align(values, X)
    else:
        array = np.asarray(values) if np.isscalar(values) else as_array(values)
    if array.shape != (count_rows(X),):
        raise ValueError(f"X has {count_rows(X)} rows, but {name} has shape {array.shape}.")
    if is_lazy(array):
        return array
    if is_missing(array).any():
        raise ValueError(f"{name} has a missing value in row {is_missing(array).argmax()}.")
    return align(array, X) if is_lazy(X) else array


def check_weights(sample_weight: ArrayLike | None, X: Features) -> Floats:
    """Return a weight for each row of X, 1 by default. Refuse negative, missing or all-0 ones."""
    if sample_weight is None:
        return np.ones(count_rows(X)) if not is_lazy(X) else lazy_ones(X)
    weights = _per_row(sample_weight, "sample_weight", X).astype(float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return weights


def _check_sizes(sizes: NDArray[Any], names: NDArray[Any]) -> None:
    if len(sizes) < 2:
        raise ValueError(
            f"All rows have one class or sample ({quote(names)}), but at least two are needed."
        )
    if not sizes.all():
        raise ValueError(
            f"The class or sample {quote(names[sizes == 0])} has no rows, or none with any weight."
        )


def _names(names: ArrayLike | None, count: int, argument: str) -> NDArray[Any]:
    if names is None:
        return np.arange(count)
    array = as_array(names)
    if array.ndim != 1 or len(array) < count or len(set(array.tolist())) < len(array):
        raise ValueError(f"{argument} must be {count} distinct names, got {names!r}.")
    return array


def _classes(classes: ArrayLike | None, shape: tuple[int, ...]) -> NDArray[Any]:
    names = _names(classes, shape[0] if classes is None and shape else 0, "classes")
    if len(names) < 2:
        raise ValueError(f"A model needs at least two classes, got {len(names)}.")
    return names


def _shared_zeros(flip_rates: Floats, samples: NDArray[Any], classes: NDArray[Any]) -> Floats:
    """Return what flip rates say of Π before the class shares are known: where it is zero."""
    unreachable = (flip_rates == 0).all(axis=0)
    if unreachable.any():
        raise ValueError(
            f"By flip_rates no class is ever labelled {quote(samples[unreachable])}, yet rows are."
        )
    return check_known(np.where(flip_rates.T == 0, 0, np.nan), "mixing", samples, classes)
