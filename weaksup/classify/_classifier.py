"""The classifier that `MinmaxClassifier` and every reduction share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weaksup._utils.validation import check_rows
from weaksup.backends import Backend
from weaksup.classify._criteria import check_criterion
from weaksup.classify._deciding import ChoosesRule
from weaksup.classify._further_batch import quantify_rows, shares_interval
from weaksup.classify._lesson import lesson_of_gold, lesson_of_weak_labels
from weaksup.config import Configurable, all_or_nothing, shared_options
from weaksup.estimation import input_posterior, learn_classes, supported_estimate
from weaksup.exceptions import warn
from weaksup.intervals import Interval
from weaksup.model import ContaminationModel, check_weights
from weaksup.scoring import ColumnReadings
from weaksup.typing import CriterionLike, Features, Floats, Indices, Seed


def _may_quantify(classifier: Any) -> bool:
    found = getattr(classifier, "decontamination_", None)
    if found is not None and found.quantifier is None:
        raise AttributeError("estimate_shares needs a pure sample of every class in training.")
    return True


class BaseClassifier(ChoosesRule, Configurable):
    """Decontaminates a model and learns its true classes. See `MinmaxClassifier`."""

    def __init__(
        self,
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
        self.criterion = criterion
        self.backend = backend
        self.scorer = scorer
        self.cv = cv
        self.confidence_level = confidence_level
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def null_class(self, model: ContaminationModel) -> int:
        """Return the index of the class whose error a bare Neyman-Pearson level bounds."""
        return 0

    @available_if(_may_quantify)  # type: ignore[untyped-decorator]
    def estimate_shares(
        self, X: Features, sample_weight: ArrayLike | None = None, *, return_interval: bool = False
    ) -> Floats | tuple[Floats, Interval]:
        """Return the classes' shares of a new batch, in the order of `classes_`, with no refit.

        It warns if the batch does not look like a mixture of those classes. With
        `return_interval`, it returns (low, high) for the shares too.
        """
        X, found = check_rows(self, X), self.decontamination_
        assert found.quantifier is not None  # for the type checker: available_if has seen to it
        weight = check_weights(sample_weight, X)
        batch = quantify_rows(found.quantifier, self._batch_proba, X, weight)
        if batch.misfit:
            warn(found.diagnostics.findings.explain(batch.misfit, X, weight))
        return (batch.shares, shares_interval(found, batch)) if return_interval else batch.shares

    def rows_to_check(self, n_rows: int) -> Indices:
        """Return the positions of the training rows whose true class would teach most.

        Check them, and fit again with `gold`. See `Decontamination.rows_to_check`.
        """
        check_is_fitted(self)
        return self.decontamination_.rows_to_check(n_rows)

    def review_sheet(self, X: Features, rows: int | ArrayLike = 100) -> Any:
        """Return a table of training rows to check. See `Decontamination.review_sheet`."""
        check_is_fitted(self)
        return self.decontamination_.review_sheet(X, rows)

    @property
    def class_shares_interval_(self) -> Interval:
        """(low, high) for each of `class_shares_`, at `confidence_level`."""
        return self.decontamination_.class_shares_interval

    @property
    def columns_(self) -> ColumnReadings:
        """How the default scorer read each column of X, and which ones it left out."""
        return self.decontamination_.diagnostics.findings.columns

    @property
    def mixing_interval_(self) -> Interval:
        """(low, high) for each entry of `mixing_`, at `confidence_level`."""
        return self.decontamination_.mixing_interval

    @property
    def unlabeled_shares_(self) -> Floats:
        """The classes' shares of the unlabeled sample, in the order of `classes_`."""
        return np.asarray(self.mixing_[self._unlabeled_sample()])

    @property
    def unlabeled_shares_interval_(self) -> Interval:
        """(low, high) for each of `unlabeled_shares_`."""
        return Interval(*(end[self._unlabeled_sample()] for end in self.mixing_interval_))

    def _unlabeled_sample(self) -> int:
        if self.decontamination_.unlabeled is None:
            raise AttributeError("There are no unlabeled shares: fit had no unlabeled rows.")
        return self.decontamination_.unlabeled

    @all_or_nothing
    def _fit_model(self, model: ContaminationModel) -> Self:
        check_rows(self, model.X, reset=True)
        null_class = self.null_class(model)
        check_criterion(self.criterion, model.classes, null_class)  # before the long work
        learnt = learn_classes(model, **shared_options(self))
        found, fit = learnt.decontamination, learnt.estimate.fit
        if learnt.gold is None:
            acted_on = supported_estimate(learnt)
            lesson = lesson_of_weak_labels(acted_on, found.diagnostics)
            is_same = acted_on is learnt.estimate
            self.posterior_ = found.posterior if is_same else input_posterior(acted_on)
            if model.gold is not None:  # which were no sample, and speak only for themselves
                self.posterior_ = model.gold.pin(self.posterior_)
        else:
            shares = None if model.unlabeled is None else found.mixing[model.unlabeled]
            lesson = lesson_of_gold(fit.samples.scoring, learnt.gold, shares)
            self.posterior_ = found.posterior
        # Later batches are compared with the pure rows, by the scores that those had.
        self._batch_proba: Any = None if found.quantifier is None else learnt.predict_proba
        self.classes_ = model.classes
        self.decontamination_ = found
        self.mixing_ = found.mixing
        self.class_shares_ = found.class_shares
        self._learn(lesson, null_class)
        return self
