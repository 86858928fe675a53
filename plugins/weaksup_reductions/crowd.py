"""Crowds: the rows to which one annotator gave one label are a sample that mixes the classes."""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from numpy.typing import NDArray

from weaksup import Backend, ContaminationModel, Reduction
from weaksup.plugin import VoteFit, VoteModel
from weaksup.typing import CriterionLike, Features, Floats, Seed
from weaksup_reductions._vote_classes import with_classes
from weaksup_reductions._vote_problem import check_votes, count_named, state_votes
from weaksup_reductions._vote_tables import Votes, read_wide
from weaksup_reductions.votes import FlipRates


class CrowdClassifier(Reduction):
    """Learn from several annotators' labels, and find out how each of them errs.

    y has a row for each row of X and a column for each annotator, with gaps where no vote was cast.
    A frame's columns name the annotators, and a sparse matrix's votes are its stored entries.
    Annotators may be people, models or rules. Those who share their errors count about once.

    Parameters
    ----------
    unlabeled : label or None, default=-1
        What marks a gap in y, besides a missing value.
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too. Precomputed scores
        have a column for each class.

    Attributes
    ----------
    flip_rates_ : mapping
        From each annotator to P(given label | true class), as `[true, given]`.
    annotator_labels_ : list of tuples
        The (annotator, label) pair of each row of `mixing_`.
    copies_ : list of lists
        The groups of annotators that share their errors, and count about once.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from weaksup.datasets import flip_labels
    >>> X, y = make_blobs(1000, centers=[[0, 0], [4, 0]], random_state=0)
    >>> careful = flip_labels(y, [[0.9, 0.1], [0.1, 0.9]], random_state=1)
    >>> biased = flip_labels(y, [[1, 0], [0.6, 0.4]], random_state=2)
    >>> votes = np.column_stack([careful, biased])
    >>> CrowdClassifier(random_state=0).fit(X, votes).flip_rates_[1].round(1)
    array([[1. , 0. ],
           [0.6, 0.4]])
    """

    def __init__(
        self,
        *,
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
        self.unlabeled = unlabeled

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        votes = self._read(y)
        check_votes(y, votes, self.unlabeled)
        return state_votes(X, votes, VoteModel(source=votes.annotator))

    def named_classes(self, y: Any) -> tuple[NDArray[Any], Floats]:
        return count_named(self._read(y, is_new=True))

    @property
    def annotator_labels_(self) -> list[tuple[Any, Any]]:
        return list(self.decontamination_.sample_names)

    @property
    def flip_rates_(self) -> Mapping[Any, Floats]:
        found = self.decontamination_
        matrix = self._fitted().matrix
        if found.gold is not None:
            counts = found.mixing * found.uncertainty.sizes[:, None]
            class_sizes = found.class_shares * found.whole.uncertainty.sizes.sum()
            matrix = partial(self._fitted().recounted_matrix, counts, class_sizes)
        return FlipRates(matrix, {name: source for source, name in self._names().items()})

    @property
    def copies_(self) -> list[list[Any]]:
        names = self._names()
        return [[names[each] for each in group] for group in self._fitted().sources.copies]

    def _fitted(self) -> VoteFit:
        label_model: Any = self.decontamination_.label_model
        return cast(VoteFit, label_model.fitted)

    def _names(self) -> dict[int, Any]:
        """Return the name of each annotator who voted, by position."""
        pairs = zip(self._fitted().sources.source.tolist(), self.annotator_labels_, strict=False)
        return {source: name for source, (name, _) in pairs}

    def _read(self, y: Any, *, is_new: bool = False) -> Votes:
        votes = read_wide(y, unlabeled=self.unlabeled, is_new=is_new)
        # Of 1 and -1 alone, -1 is likelier a class than the silence of rules that only say 1.
        is_signed = len(votes.classes) == 1 and len(read_wide(y).classes) == 2
        return votes if is_signed and self.unlabeled == -1 else with_classes(votes)
