"""Mixed membership: unlabeled samples that mix the same few classes in unknown proportions."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from weaksup import Backend, ContaminationModel, Reduction
from weaksup.plugin import (
    all_or_nothing,
    check_weights,
    count_spanned_classes,
    encode_complete,
    quote,
    warn,
)
from weaksup.typing import CriterionLike, Features, Floats, Seed


class Demixer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Reduction):
    """Find the classes that several unlabeled samples are mixed from, and each sample's shares.

    y is the sample of each row. The samples must mix the classes in different proportions, and
    each class needs a region where it is almost alone. The classes are numbered from 0, so that
    class k has the greatest possible share of sample k, with the samples' ids sorted.

    Parameters
    ----------
    n_components : int, optional
        The number of classes: at most the number of samples, which is the default.
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too.

    Attributes
    ----------
    samples_ : ndarray of shape (n_samples,)
        The sorted ids, in the order of the rows of `mixing_`.
    components_ : ndarray of shape (n_components, n_rows)
        Each class as weights on the training rows, summing to 1. `components_ @ X` is their means.
    n_spanned_ : int
        How many classes the samples are shown to span. `fit` warns if it is below `n_components`.

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> X = np.vstack(make_contaminated([[0.8, 0.2], [0.1, 0.9], [0.6, 0.4]], random_state=0))
    >>> Demixer(2, random_state=0).fit(X, np.repeat(["a", "b", "c"], 1000)).mixing_.round(1)
    array([[0.8, 0.2],
           [0.1, 0.9],
           [0.6, 0.4]])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        criterion: CriterionLike = "minmax",
        backend: str | Backend = "class_probability",
        scorer: Any = None,
        cv: Any = None,
        confidence_level: float = 0.95,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            criterion=criterion,
            backend=backend,
            scorer=scorer,
            cv=cv,
            confidence_level=confidence_level,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_components = n_components

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        ids, sample = encode_complete(y)
        n_classes = len(ids) if self.n_components is None else self.n_components
        # A lone sample is left to the model, which has a message for it.
        if len(ids) > 1 and not (isinstance(n_classes, Integral) and 2 <= n_classes <= len(ids)):
            raise ValueError(
                f"n_components must be an integer from 2 to the number of samples in y, which is "
                f"{len(ids)}, got {n_classes!r}. Each further class needs a further sample."
            )
        unknown = np.full((len(ids), n_classes), np.nan)
        return ContaminationModel(X=X, sample=sample, mixing=unknown, sample_names=ids)

    @all_or_nothing
    def fit(
        self,
        X: Features,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        gold: ArrayLike | None = None,
    ) -> Self:
        """Find the classes, given each row's sample id as y. See `weaksup.Reduction.fit`.

        `gold` numbers the classes as a fit without it does.
        """
        found = super().fit(X, y, sample_weight, groups, gold).decontamination_
        weight = check_weights(sample_weight, found.sample)
        in_class = self.posterior_.T * weight
        self.samples_, self._n_features_out = found.sample_names, len(found.classes)
        self.components_ = in_class / in_class.sum(axis=1, keepdims=True)
        self.n_spanned_ = count_spanned_classes(
            found.posterior, found.likelihood, found.sample, weight, 1 - self.confidence_level
        )
        is_doubted = self.n_spanned_ < len(found.classes) and found.gold is None
        if is_doubted and found.diagnostics.distinguishable:
            warn(
                f"The samples are shown to span only {self.n_spanned_} of {len(found.classes)} "
                "classes, so mixing_ is one of many that fit. Lower n_components, or add rows or "
                "a sample that mixes the classes differently."
            )
        return self

    def transform(self, X: Features) -> Floats:
        """Return each row's probability of each class, as `predict_proba` does."""
        return self.predict_proba(X)

    def score(self, X: Features, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean log probability of each row's sample, given its features.

        The rows must be new ones from the samples of `fit`. The order and number of the classes
        do not enter, so cross-validation can compare values of `n_components` and scorers.
        """
        by_sample = np.asarray(self.predict_proba(X)) @ self.decontamination_.flip_rates
        ids, sample = encode_complete(y, n_rows=len(by_sample))
        columns = {name: column for column, name in enumerate(self.samples_.tolist())}
        if unseen := [name for name in ids.tolist() if name not in columns]:
            raise ValueError(f"y has the samples {quote(unseen)}, which fit did not see.")
        column = np.array([columns[name] for name in ids.tolist()])[sample]
        own = by_sample[np.arange(len(sample)), column].clip(np.finfo(float).eps)
        return float(np.average(np.log(own), weights=check_weights(sample_weight, own)))
