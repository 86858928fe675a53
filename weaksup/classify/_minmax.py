"""A classifier of the true classes, for any contamination model."""

from typing import Self

from weaksup.classify._classifier import BaseClassifier
from weaksup.model import ContaminationModel


class MinmaxClassifier(BaseClassifier):
    """Learn the true classes of a contamination model, for the least worst-class error.

    Its errors are counted on the weak labels, and corrected for what is wrong in them (Blanchard
    and Scott 2014, section 4.3). A *sample* is the rows that share a weak label, or a batch.

    Parameters
    ----------
    criterion : str, float, dict or array-like, default="minmax"
        What `predict` minimises:

        - "minmax": the greatest error on any class.
        - "accuracy": the share of wrong predictions.
        - "balanced": the mean of the classes' errors.
        - A Neyman-Pearson level, or a dict of levels by class: the greatest error on the other
          classes, with those classes' errors held to their levels. A bare level is for the
          first class.
        - A matrix `costs[true, predicted]`: the expected cost.

        `set_criterion` changes it after `fit`.
    backend : str or Backend, default="class_probability"
        The estimator of mixture proportions, as a registered name or an instance.
    scorer : classifier, "precomputed" or None, default=None
        What learns the weak labels from the features. None is a blend of trees and kernels. A
        scikit-learn classifier or Pipeline is cloned, and gets X untouched. With "precomputed", X
        holds out-of-sample probabilities of the weak labels, one column each.
    cv : int, splitter or None, default=None
        How rows are held out for scoring. None is 5 folds, except that the default scorer needs
        no folds. A splitter must test each row once.
    confidence_level : float, default=0.95
        Of intervals, bounds and the tests in the diagnostics.
    n_jobs : int, optional
        How many trees or folds are fitted at once. It does not change the result.
    random_state : int or RandomState, optional
        Seeds the splits, and a scorer that has no seed of its own.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mixing_ : ndarray of shape (n_samples, n_classes)
        The true classes' shares of each sample.
    posterior_ : ndarray of shape (n_rows, n_classes)
        The probability of each true class for a training row, given its features and its weak
        label. If the diagnostics say that the labels may be clean, it is the label itself.
    risks_ : ndarray of shape (n_classes,)
        The estimated error of `predict` on each true class.
    class_shares_ : ndarray of shape (n_classes,)
        The true classes' shares of the training rows.
    unlabeled_shares_ : ndarray of shape (n_classes,)
        The classes' shares of the unlabeled sample, if the model has one.
    mixing_interval_, class_shares_interval_, unlabeled_shares_interval_ : Interval
        (low, high) for each entry, at `confidence_level`.
    decontamination_ : Decontamination

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> samples = make_contaminated([[0.9, 0.1], [0.3, 0.7]], random_state=0)
    >>> classifier = MinmaxClassifier(random_state=0).fit(ContaminationModel.from_samples(samples))
    >>> classifier.predict([[3, 0, 0, 0, 0], [0, 3, 0, 0, 0]])
    array([0, 1])
    """

    def fit(self, model: ContaminationModel) -> Self:
        """Decontaminate the model and learn its classes."""
        if not isinstance(model, ContaminationModel):
            raise TypeError(
                f"MinmaxClassifier.fit takes a ContaminationModel, got {type(model).__name__}. "
                "To fit X and y, use a class from weaksup.reductions."
            )
        return self._fit_model(model)
