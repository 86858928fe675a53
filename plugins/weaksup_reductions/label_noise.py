"""Label noise: the rows with one label are a sample that mixes all the true classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from weaksup import Backend, ContaminationModel, Interval, Reduction
from weaksup.plugin import encode_complete, proba_of_another, select_rows
from weaksup.typing import CriterionLike, Features, Floats, Indices, Seed
from weaksup_reductions._lists import listable, warn_of_empty_list


class LabelNoiseClassifier(Reduction):
    """Learn from labels of which some are wrong, and find out which and how many.

    The chance of a wrong label may depend on the true class, and be higher for hard rows.
    Each label must be the commonest for its own class, unless known rates say otherwise.

    Parameters
    ----------
    flip_rates : array-like of shape (n_classes, n_classes), optional
        What is known of P(given label | true class), as `[true, given]` over the sorted labels,
        with NaN for the rest. A 1 on the diagonal says that a class is never mislabelled.
    mixing : array-like of shape (n_classes, n_classes), optional
        The same for P(true class | given label), as `[given, true]`, in place of `flip_rates`.
        A 1 on the diagonal says that a label is pure: always right where it is given.
    common_background : bool, default=False
        Whether wrong labels come from guessers who do not look at the row. Every label is then
        contaminated by the same mixture of classes, which leaves far fewer rates to estimate.
    constant_rates : bool, default=False
        Whether the chance of each label is known to depend on the true class alone. That gives
        narrower intervals. `flip_rates`, `common_background`, and a `mixing` that states any wrong
        labels all imply it.
    criterion, backend, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from weaksup.datasets import flip_labels
    >>> X, y = make_blobs(2000, centers=[[0, 0], [5, 0]], random_state=0)
    >>> noisy = flip_labels(y, [[0.9, 0.1], [0.3, 0.7]], random_state=0)
    >>> classifier = LabelNoiseClassifier(random_state=0).fit(X, noisy)
    >>> classifier.flip_rates_.round(1)
    array([[0.9, 0.1],
           [0.3, 0.7]])
    >>> bool((noisy != y)[classifier.label_errors()].mean() > 0.95)
    True
    """

    def __init__(
        self,
        *,
        flip_rates: ArrayLike | None = None,
        mixing: ArrayLike | None = None,
        common_background: bool = False,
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
        self.flip_rates = flip_rates
        self.mixing = mixing
        self.common_background = common_background
        self.constant_rates = constant_rates

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        labels, sample = encode_complete(y)
        return ContaminationModel(
            X=X,
            sample=sample,
            mixing=self.mixing,
            flip_rates=self.flip_rates,
            common_background=self.common_background,
            constant_rates=self.constant_rates,
            classes=labels,
            sample_names=labels,
        )

    @property
    def flip_rates_(self) -> Floats:
        """P(given label | true class), as `[true, given]` in the order of `classes_`."""
        return self.decontamination_.flip_rates

    @property
    def flip_rates_interval_(self) -> Interval:
        """(low, high) for each flip rate, at `confidence_level`."""
        return self.decontamination_.flip_rates_interval

    @property
    def wrong_share_(self) -> float:
        """The share of the training rows whose label is wrong.

        It includes noise that may be mere overlap, for which `label_errors` lists no row.
        """
        return self.decontamination_.wrong_share

    @property
    def wrong_share_interval_(self) -> tuple[float, float]:
        """(low, high) for that share, at `confidence_level`."""
        return self.decontamination_.wrong_share_interval

    @property
    def label_error_proba_(self) -> Floats:
        """The probability that each training row's label is wrong, at the estimated rates."""
        return self._proba_of_error(self.decontamination_.posterior)

    def label_errors(self, fdr: float | None = None) -> Indices:
        """Return the positions of the training rows whose labels seem wrong, worst first.

        No row is listed for noise that overlapping classes with clean labels explain as well, nor
        if the scores are no better than chance. If the list is empty while many labels may be
        wrong, it warns.

        Parameters
        ----------
        fdr : float, optional
            The expected share of right labels in the list, if the model holds. By default, the
            list has every row whose label is more likely wrong than right.
        """
        check_is_fitted(self)
        found = self.decontamination_
        proba = self._proba_of_error(self.posterior_) * listable(found)
        if fdr is not None and found.measured_posterior is not None:
            # The level must hold if the rates are constant.
            proba = np.minimum(proba, self._proba_of_error(found.measured_posterior))
        rows = select_rows(proba, None if fdr is None else found.cautious_level(fdr))
        if not len(rows):
            claim = "No label can be flagged, yet up to {} may be wrong"
            warn_of_empty_list(found, self.wrong_share_interval_[1], claim, "label_error_proba_")
        return rows

    def _proba_of_error(self, posterior: Floats) -> Floats:
        return proba_of_another(posterior, self.decontamination_.sample)
