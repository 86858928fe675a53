"""Co-training: a classifier of one view makes labels that are merely noisy for the other."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from weaksup import (
    Backend,
    Configurable,
    ContaminationModel,
    Interval,
    MinmaxClassifier,
)
from weaksup.plugin import (
    ChoosesRule,
    Lesson,
    all_or_nothing,
    as_rows,
    check_rows,
    check_weights,
    lesson_of_posteriors,
    match_labels,
    read_gold,
    shared_options,
)
from weaksup.typing import CriterionLike, Features, Floats, Indices, Seed
from weaksup_reductions._batch import batch_model
from weaksup_reductions.co_training._first_labels import first_problem, read_given
from weaksup_reductions.co_training._gold import train_with_gold
from weaksup_reductions.co_training._rounds import co_train
from weaksup_reductions.co_training._views import both_views, read_views, view_scorer


class CoTrainingClassifier(ChoosesRule, Configurable):
    """Learn from a few labels or a rule, given two views that are independent within each class.

    A weak classifier of the first view labels every row. To the second view its errors are plain
    label noise, which is removed. The views then label for each other until they agree no better,
    and predictions multiply their likelihood ratios.

    Parameters
    ----------
    views : pair, optional
        The columns of each view: a list of names, or a list, slice or mask of positions. They may
        not overlap, and other columns are ignored. The default is the two halves of the columns.
    rule : callable or fitted classifier, optional
        The weak classifier. It gets the first view's columns, and returns a label for each row, or
        `unlabeled` or a missing value to abstain. By default it is learnt from the labels in y.
    unlabeled : default=-1
        What marks an unlabeled row in y, as a missing value does too.
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`. The scorer gets one view's columns at a time.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_shares_ : ndarray of shape (n_classes,)
        The true classes' shares of the training rows.
    mixing_ : ndarray of shape (n_classes, n_classes)
        P(true class | weak label), where a given label takes the place of the weak one.
    posterior_ : ndarray of shape (n_rows, n_classes)
        Each training row's class: its label if it has one, and otherwise by both views.
    risks_ : ndarray of shape (n_classes,)
        The error of `predict` on each class, as far as the views' agreement and the labels show
        it. Errors that both views share are seen only in labelled or gold rows.
    decontamination_ : Decontamination
        Of the second view, split by the weak labels.
    n_rounds_ : int
        How many times a view was fitted. If every row has a label it is 0, and one ordinary
        classifier is fitted to both views.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> y_true = np.arange(600) % 2
    >>> X = rng.normal(2.0 * y_true[:, None], size=(600, 6))
    >>> y = np.where(np.arange(600) < 4, y_true, -1)
    >>> classifier = CoTrainingClassifier(views=[[0, 1, 2], [3, 4, 5]], random_state=0).fit(X, y)
    >>> classifier.score(X, y_true) > 0.98
    True
    """

    def __init__(
        self,
        *,
        views: Any = None,
        rule: Any = None,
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
        self.views = views
        self.rule = rule
        self.unlabeled = unlabeled
        self.criterion = criterion
        self.backend = backend
        self.scorer = scorer
        self.cv = cv
        self.confidence_level = confidence_level
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        """Return the first round's problem: the second view, split by the weak labels."""
        X = as_rows(X)
        return self._start(X, y, check_weights(None, X))[0]

    @all_or_nothing
    def fit(
        self,
        X: Features,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        gold: ArrayLike | None = None,
    ) -> Self:
        """Learn the classes. With a `rule`, y may be None. The rest is as for any `Reduction`.

        Gold rows are labelled rows too. Unlike those of y, they are also taken as a sample of the
        unlabeled rows, by which the shares and the errors are measured. So leave them out of y.
        """
        X = check_rows(self, X, reset=True)
        weight = check_weights(sample_weight, X)
        model, given = self._start(X, y, weight)
        checked = read_gold(gold, model.classes, X, self.unlabeled)
        model = model.with_rows(groups=groups, gold=checked)
        self.classes_ = model.classes
        if _is_labelled(given, weight):
            lesson = self._fit_labelled(X, model, given)
        else:
            lesson = self._co_train(X, model, given, weight)
        self._learn(lesson, 0)
        order = np.argsort(self.decontamination_.classes)
        self.mixing_ = self.decontamination_.mixing[:, order]
        self.class_shares_ = self.decontamination_.class_shares[order]
        return self

    def score(self, X: Features, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the rows that y labels. Those labels are taken as right."""
        predicted = self.predict(X)
        weight = check_weights(sample_weight, predicted)
        labels, given = read_given(y, self.unlabeled, weight, once=True)
        if not len(labels):
            raise ValueError("score needs labelled rows, but y has none. See risks_ instead.")
        truth = match_labels(labels, self.classes_)[given]
        right = truth[match_labels(predicted, self.classes_)]
        return float(np.average(right, weights=weight * (given >= 0)))

    @available_if(lambda self: not getattr(self, "n_rounds_", 0))  # type: ignore[untyped-decorator]
    def estimate_shares(self, X: Features, *arguments: Any, **options: Any) -> Any:
        """As `MinmaxClassifier.estimate_shares`, if every training row had a label."""
        X = check_rows(self, X)
        return self._supervised.estimate_shares(both_views(self.views, X), *arguments, **options)

    def rows_to_check(self, n_rows: int) -> Indices:
        """As `MinmaxClassifier.rows_to_check`. Rows that y labels are not offered."""
        check_is_fitted(self)
        return self.decontamination_.rows_to_check(n_rows)

    def review_sheet(self, X: Features, rows: int | ArrayLike = 100) -> Any:
        """As `MinmaxClassifier.review_sheet`. The given label is that of the weak classifier."""
        check_is_fitted(self)
        rows = self.rows_to_check(int(rows)) if isinstance(rows, Integral) else rows
        by_both = attrs.evolve(
            self.decontamination_, posterior=self.posterior_, classes=self.classes_
        )
        return by_both.review_sheet(X, rows)

    @property
    def class_shares_interval_(self) -> Interval:
        """(low, high) for each of `class_shares_`, at `confidence_level`."""
        order = np.argsort(self.decontamination_.classes)
        return Interval(*(end[order] for end in self.decontamination_.class_shares_interval))

    @property
    def mixing_interval_(self) -> Interval:
        """(low, high) for each entry of `mixing_`, at `confidence_level`."""
        order = np.argsort(self.decontamination_.classes)
        return Interval(*(end[:, order] for end in self.decontamination_.mixing_interval))

    def _fit_labelled(self, X: Features, model: ContaminationModel, given: Indices) -> Lesson:
        """Fit one ordinary classifier to both views."""
        fitted = MinmaxClassifier(criterion="accuracy", **shared_options(self))
        if self.views is not None:
            both = np.concatenate(read_views(self.views, X))
            fitted.set_params(scorer=view_scorer(self.scorer, X, both))
        self._supervised, self.n_rounds_ = fitted.fit(model), 0
        self.decontamination_, self.posterior_ = fitted.decontamination_, fitted.posterior_
        final = partial(_on_both_views, fitted._lesson.final, self.views)
        if (given < 0).any():  # rows of no weight
            self.posterior_ = np.where(given[:, None] < 0, final(X), self.posterior_)
        return attrs.evolve(fitted._lesson, final=final)

    def _co_train(
        self, X: Features, model: ContaminationModel, given: Indices, weight: Floats
    ) -> Lesson:
        views = read_views(self.views, X)
        train = partial(co_train, X, views, weight=weight, **shared_options(self))
        trained, truth = train_with_gold(train, model, given, weight)
        self.posterior_, self.n_rounds_ = trained.posterior, trained.n_rounds
        known = given if model.gold is None else np.maximum(given, model.gold.codes)
        self.decontamination_ = attrs.evolve(trained.first, checked=np.flatnonzero(known >= 0))
        return lesson_of_posteriors(trained.predict_proba, trained.proba, truth, weight)

    def _start(self, X: Features, y: Any, weight: Floats) -> tuple[ContaminationModel, Indices]:
        """Return the first problem, and each row's given class or -1."""
        if y is None and self.rule is not None:
            y = np.full(len(weight), np.nan)
        classes, given = read_given(y, self.unlabeled, weight)
        if _is_labelled(given, weight):
            model = batch_model(both_views(self.views, X), classes, given.clip(0), classes)
            return model.with_rows(sample_weight=weight), given
        return first_problem(X, classes, given, weight, self)


def _is_labelled(given: Indices, weight: Floats) -> bool:
    return bool((given[weight > 0] >= 0).all())


def _on_both_views(function: Callable[[Features], Floats], views: Any, X: Features) -> Floats:
    return function(both_views(views, X))
