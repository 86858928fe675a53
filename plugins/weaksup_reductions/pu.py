"""Positive-unlabeled learning: one sample is pure, and the other mixes both classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from weaksup import Backend, ContaminationModel, Reduction
from weaksup.plugin import encode_labels, quote, select_rows, state_problem, with_label_chances
from weaksup.typing import CriterionLike, Features, Indices, Seed
from weaksup_reductions._lists import listable, warn_of_empty_list

# scikit-learn's estimator checks look for the first sentence.
_NOT_BINARY = "Only binary classification is supported. y has too many values"


class PUClassifier(Reduction):
    """Learn from some positive rows and many unlabeled ones, and count the hidden positives.

    Some positives may be likelier to have a label than others, but every kind must have a fair
    chance. y has two values: one for the positives, and another, or a missing value, for the
    unlabeled rows. That other value names the negative class in predictions.

    Parameters
    ----------
    pos_label : label, optional
        The value of y for a positive. The default is the greater of two numbers, or the only
        label if the rest are missing.
    constant_rates : bool, default=False
        Whether the labelled positives are known to be a random sample of all positives. That gives
        narrower intervals.
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too. A bare
        Neyman-Pearson level is the false-positive rate.

    Attributes
    ----------
    unlabeled_shares_ : ndarray of shape (2,)
        The classes' shares of the unlabeled rows, in the order of `classes_`.

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> unlabeled, positives = make_contaminated([[0.7, 0.3], [0, 1]], random_state=0)
    >>> X, y = np.vstack([unlabeled, positives]), np.repeat([0, 1], 1000)
    >>> PUClassifier(random_state=0).fit(X, y).unlabeled_shares_.round(1)
    array([0.7, 0.3])
    """

    def __init__(
        self,
        *,
        pos_label: Any = None,
        constant_rates: bool = False,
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
        self.pos_label = pos_label
        self.constant_rates = constant_rates

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        labels, codes = encode_labels(y, unlabeled=-1)
        if labels.dtype.kind not in "UO":  # among numbers, -1 can name the negatives too
            labels, codes = encode_labels(y)
        n_values = len(labels) + (codes < 0).any()
        if n_values != 2:
            found = f"{quote(labels)}{' and missing values' if (codes < 0).any() else ''}"
            problem = "y has only one class" if n_values < 2 else _NOT_BINARY
            raise ValueError(
                f"{problem}: it needs one value for the positives and one for the unlabeled rows, "
                f"got {found or 'no rows'}."
            )
        positive = self._find_positive(labels)
        is_positive, pos_label = codes == positive, labels[positive]
        if len(labels) == 1:
            labels = np.unique([pos_label, _name_the_negatives(pos_label)])
            positive = labels.tolist().index(pos_label)
        mixing = np.full((2, 2), np.nan)
        mixing[positive, positive] = 1
        return ContaminationModel(
            X=X,
            sample=np.where(is_positive, positive, 1 - positive),
            mixing=mixing,
            constant_rates=self.constant_rates,
            classes=labels,
            sample_names=labels,
            unlabeled=1 - positive,
        )

    def fit(
        self,
        X: Features,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        gold: ArrayLike | None = None,
        label_chance: ArrayLike | None = None,
    ) -> Self:
        """Learn the two classes. See `weaksup.Reduction.fit`.

        Parameters
        ----------
        X, y, sample_weight, groups, gold
        label_chance : float or array-like of shape (n_rows,), optional
            Each row's chance of having been labelled, were it positive, if that is known.
        """
        if label_chance is None:
            return super().fit(X, y, sample_weight, groups, gold)
        model = with_label_chances(
            state_problem(self.reduce, X, y, sample_weight, groups), label_chance
        )
        return self._fit_model(model.with_rows(gold=gold))

    def discoveries(self, fdr: float = 0.1) -> Indices:
        """Return the positions of unlabeled training rows that seem positive, likeliest first.

        This is the longest list in which the posteriors expect a share `fdr` of negatives. It is
        as good as the model is, and has no finite-sample guarantee: where no positive is
        unmistakable, it has more. It is empty if the scores are no better than chance. If it is
        empty while many rows may be positive, it warns.
        """
        check_is_fitted(self)
        found = self.decontamination_
        positive = int(found.unlabeled == 0)
        is_open = (found.sample != positive) & listable(found)
        rows = select_rows(self.posterior_[:, positive] * is_open, found.cautious_level(fdr))
        if not len(rows):
            claim = "No row can be listed, yet up to {} of the unlabeled ones may be positive"
            most = self.unlabeled_shares_interval_.high[positive]
            warn_of_empty_list(found, most, claim, "posterior_")
        return rows

    def null_class(self, model: ContaminationModel) -> int:
        """Return the index of the negative class, so that a bare level bounds false positives."""
        return int(model.unlabeled or 0)

    def _find_positive(self, labels: NDArray[Any]) -> int:
        if self.pos_label is None and (len(labels) == 1 or labels.dtype.kind in "biuf"):
            return len(labels) - 1
        if self.pos_label not in labels.tolist():
            raise ValueError(
                f"Set pos_label to whichever of {quote(labels)} marks the positives, "
                f"got {self.pos_label!r}."
            )
        return int(labels.tolist().index(self.pos_label))

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _name_the_negatives(pos_label: Any) -> Any:
    """Name the class that y leaves missing, with a label of the same type."""
    return f"not {pos_label}" if isinstance(pos_label, str) else type(pos_label)(not pos_label)
