"""Corrected metrics of predicted classes."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from weaksup._utils.containers import as_rows, count_rows
from weaksup._utils.validation import check_choice
from weaksup.metrics.correction import nearest_nonnegative
from weaksup.metrics.evaluation import Tally, evaluate, in_range
from weaksup.metrics.formulas import ratio
from weaksup.metrics.informed import informed_accuracy
from weaksup.metrics.keywords import Keywords
from weaksup.typing import Features, Floats

_AXES = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
    **contamination: Unpack[Keywords],
) -> Floats:
    """Estimate how many rows of each true class get each prediction.

    This and every other metric refer to the class shares of the unlabeled rows if there are any,
    and otherwise to all rows. The model must not have been trained on these rows.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The weak labels, of any type. With a fitted reduction as `decontamination`, they are of the
        kind that its `fit` takes, such as candidate sets or votes.
    y_pred : array-like of shape (n_rows,)
        The predicted classes.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts.
    normalize : {"true", "pred", "all"}, optional
        Make each row, each column or the whole matrix sum to 1.
    flip_rates : array-like of shape (n_classes, n_classes), optional
        P(given label | true class), as `[true, given]`. Give one of this and the next three.
    mixing : array-like of shape (n_classes, n_classes), optional
        P(true class | given label), as `[given, true]`.
    decontamination : Decontamination or fitted reduction, optional
        Its `mixing` is used if it has unlabeled rows, and otherwise its `flip_rates`. If its
        labels may be clean, nothing is corrected.
    gold : array-like of shape (n_rows,), optional
        The true class of some rows, and None or NaN for the rest. The weak labels then serve only
        to predict the others, and may err in any way. y may be labels, votes or candidate sets. A
        `decontamination` may be given too, to name the classes and the unlabeled rows.
    labels : array-like of shape (n_classes,), optional
        The order of a known matrix and of the result. The default is the sorted labels that occur.
    unlabeled : label, optional
        The value of y that marks the unlabeled rows, besides a missing value. With a known
        matrix it is one of the labels: for PU data, that of the negatives.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        `[true, predicted]`: the nonnegative matrix nearest to the unbiased estimate, among those
        with its class sizes and its numbers of predictions. That takes a little from the diagonal
        of a very good model, so the other metrics start from the unbiased estimate instead.

    Examples
    --------
    >>> y, y_pred = [0] * 8 + [1] * 2 + [0] * 4 + [1] * 6, [0] * 10 + [1] * 10
    >>> confusion_matrix(y, y_pred, flip_rates=[[0.9, 0.1], [0.4, 0.6]]).round(1)
    array([[ 8.,  0.],
           [ 2., 10.]])
    """
    tally = Tally.of_predictions(y, y_pred, sample_weight, contamination)
    joint = nearest_nonnegative(tally.joint())
    if normalize is not None:
        check_choice(normalize, "normalize", _AXES)
        return np.nan_to_num(ratio(joint, joint.sum(axis=_AXES[normalize], keepdims=True)))
    sizes, unlabeled = tally.table.sum(axis=1), tally.contamination.unlabeled
    has_unlabeled_rows = unlabeled is not None and sizes[unlabeled] > 0
    return joint * float(sizes[unlabeled] if has_unlabeled_rows else sizes.sum())


def accuracy_score(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    X: Features = None,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> float:
    """Estimate the share of right predictions.

    Parameters
    ----------
    y, y_pred, sample_weight, **contamination
        As for `confusion_matrix`.
    X : array-like, sparse matrix, data frame or list, of n_rows rows, optional
        The test rows' features, for the fitted classifier that is given as `decontamination`. Its
        probabilities tell much of which labels are wrong, which makes the estimate closer, for any
        model's `y_pred`. They must suit these rows. X is not used with gold or unlabeled rows.

    Examples
    --------
    >>> y, y_pred = [0] * 8 + [1] * 2 + [0] * 4 + [1] * 6, [0] * 10 + [1] * 10
    >>> round(accuracy_score(y, y_pred, flip_rates=[[0.9, 0.1], [0.4, 0.6]]), 2)
    0.9
    """
    evaluation = evaluate("accuracy", y, y_pred, sample_weight, contamination)
    if X is None or contamination.get("gold") is not None:
        return float(evaluation.value())
    reference: Any = contamination.get("decontamination")
    if not hasattr(reference, "predict_proba"):
        raise ValueError(
            "X needs a fitted classifier as decontamination, such as a LabelNoiseClassifier, which "
            "also takes known flip rates. Otherwise leave X out."
        )
    tally, found = evaluation.tally, evaluation.tally.contamination
    labels = tally.labels
    if (n_rows := count_rows(as_rows(X))) != labels.n_rows:
        raise ValueError(f"X and y must have the same rows, got {n_rows} and {labels.n_rows}.")
    # Labels that are taken as clean leave nothing to infer.
    if found.is_mixing or np.isin(found.matrix, (0, 1)).all():
        return float(evaluation.value())
    proba, predicted = np.asarray(reference.predict_proba(X))[labels.row], tally.column[labels.row]
    weight = tally.weight * tally.scale
    return float(in_range(informed_accuracy(proba, found.matrix, labels.sample, predicted, weight)))


def balanced_accuracy_score(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> float:
    """Estimate the true classes' mean recall. The parameters are those of `confusion_matrix`."""
    return float(evaluate("balanced_accuracy", y, y_pred, sample_weight, contamination).value())


def class_risks(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> Floats:
    """Estimate the error on each true class. It is NaN for a class that seems to have no rows.

    The parameters are those of `confusion_matrix`.
    """
    return np.asarray(evaluate("class_risks", y, y_pred, sample_weight, contamination).value())


def precision_score(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> Any:
    """Estimate the share of a class's predictions that are right, or give 0 if there are none.

    Parameters
    ----------
    y, y_pred, sample_weight, **contamination
        As for `confusion_matrix`.
    pos_label : label, optional
        The class that `average="binary"` reports. The default is the labelled class of PU data,
        and otherwise 1.
    average : {"binary", "micro", "macro", "weighted"} or None
        As in scikit-learn. A mean is clipped to [0, 1] after it is taken, so it can differ from
        the mean of the clipped values that None gives.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None
    """
    return evaluate(
        "precision", y, y_pred, sample_weight, contamination, average, pos_label
    ).value()


def recall_score(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> Any:
    """Estimate the share of a true class that is predicted as such. See `precision_score`."""
    return evaluate("recall", y, y_pred, sample_weight, contamination, average, pos_label).value()


def f1_score(
    y: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Any = None,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    **contamination: Unpack[Keywords],
) -> Any:
    """Estimate the harmonic mean of precision and recall. See `precision_score`."""
    return evaluate("f1", y, y_pred, sample_weight, contamination, average, pos_label).value()
