"""Labelling functions: the rows on which one rule names one label are a contaminated sample."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from weaksup import Backend, ContaminationModel, Reduction
from weaksup.typing import CriterionLike, Features, Floats, Seed
from weaksup_reductions._rule_table import RuleModel, RuleTable, tabulate
from weaksup_reductions._vote_classes import check_unnamed, read_class_shares, with_classes
from weaksup_reductions._vote_problem import check_votes, count_named, state_votes
from weaksup_reductions._vote_tables import Votes, read_wide

__all__ = ["LabelingFunctionClassifier", "RuleTable"]


class LabelingFunctionClassifier(Reduction):
    """Learn from rules that vote or abstain, and find out how precise each of them is.

    y has a row for each row of X and a column for each rule, with -1 or a gap where the rule
    abstains: Snorkel's label matrix. A frame's columns name the rules, and a sparse matrix's votes
    are its stored entries. Rows on which no rule fires are learnt from too.

    Parameters
    ----------
    classes : array-like, optional
        All the classes. It is needed if the rules all name one, unless that is 1 or True, whose
        other class is 0 or False. Among three or more, a class that no rule names needs
        `class_shares`.
    class_shares : mapping or array-like of shape (n_classes,), optional
        The classes' shares of the rows, if you know them: by class, or in the order of `classes`,
        or else of the sorted labels. By default they are estimated.
    unlabeled : label or None, default=-1
        What marks an abstention in y, besides a missing value.
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too. Precomputed scores
        have a column for each class.

    Attributes
    ----------
    rule_labels_ : list of tuples
        The (rule, label) pair of each row of `mixing_`. The uncovered rows are (None, None).

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(1000, centers=[[0, 0], [4, 0]], random_state=0)
    >>> names = np.array([0, 0, 1, 1])
    >>> chance = np.where(y[:, None] == names, 0.3, 0.03)
    >>> votes = np.where(np.random.default_rng(0).random(chance.shape) < chance, names, -1)
    >>> classifier = LabelingFunctionClassifier(random_state=0).fit(X, votes)
    >>> classifier.predict([[0, 0], [4, 0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        classes: ArrayLike | None = None,
        class_shares: Mapping[Any, float] | ArrayLike | None = None,
        unlabeled: Any = -1,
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
        self.classes = classes
        self.class_shares = class_shares
        self.unlabeled = unlabeled

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        votes = self._read(y)
        check_votes(y, votes, self.unlabeled)
        shares = read_class_shares(self.class_shares, self.classes, votes.classes)
        if shares is None:
            check_unnamed(votes)
        label_model = RuleModel(
            source=votes.annotator,
            all_rules=True,
            stated_shares=shares,
            rule_ids=votes.annotator_ids,
        )
        return state_votes(X, votes, label_model)

    def rule_table(self) -> RuleTable:
        """Return each rule's coverage, overlap, conflicts, precision and near copies.

        With gold rows, the precision and its interval are measured against the truth.
        """
        check_is_fitted(self)
        return tabulate(self.decontamination_)

    def named_classes(self, y: Any) -> tuple[NDArray[Any], Floats]:
        return count_named(self._read(y, is_new=True), all_rules=True)

    @property
    def rule_labels_(self) -> list[tuple[Any, Any]]:
        return list(self.decontamination_.sample_names)

    def _read(self, y: Any, *, is_new: bool = False) -> Votes:
        votes = read_wide(y, unlabeled=self.unlabeled, is_new=is_new)
        return with_classes(votes, self.classes, self.class_shares)
