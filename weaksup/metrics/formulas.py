"""Metrics as functions of `joint[..., class, output]`, unclipped, and NaN where undefined.

For an area, the classes are the negative and the positive, and the scores descend.
"""

import numpy as np

from weaksup.typing import Floats

#: A share below this is the rounding error of a correction, and stands for no rows.
NOTHING = 1e-10
# The ratio for a rare class is noise over noise, so it is bounded before it enters a mean. Bounds
# of 0 and 1 would bias the mean of a good model down, and make good models tie.
_LOOSE_BOUNDS = (-1, 2)


def ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > NOTHING, whole, np.nan)


def accuracy(joint: Floats) -> Floats:
    return np.asarray(_right(joint).sum(axis=-1))


def precision(joint: Floats) -> Floats:
    return ratio(_right(joint), joint.sum(axis=-2))


def recall(joint: Floats) -> Floats:
    return ratio(_right(joint), joint.sum(axis=-1))


def f1(joint: Floats) -> Floats:
    return ratio(2 * _right(joint), joint.sum(axis=-1) + joint.sum(axis=-2))


def risks(joint: Floats) -> Floats:
    return 1 - recall(joint)


def balanced_accuracy(joint: Floats) -> Floats:
    return _mean(recall(joint), 1.0 * (joint.sum(axis=-1) > NOTHING))


def macro_mean(by_class: Floats, joint: Floats) -> Floats:
    """Average over the classes that occur or are predicted."""
    return _mean(by_class, 1.0 * (np.maximum(joint.sum(axis=-1), joint.sum(axis=-2)) > NOTHING))


def weighted_mean(by_class: Floats, joint: Floats) -> Floats:
    return _mean(by_class, joint.sum(axis=-1).clip(0))


def roc_auc(joint: Floats) -> Floats:
    negative, positive = joint[..., 0, :], joint[..., 1, :]
    ordered_pairs = (negative * (positive.cumsum(axis=-1) - positive / 2)).sum(axis=-1)
    return ratio(ordered_pairs, negative.sum(axis=-1) * positive.sum(axis=-1))


def precision_by_threshold(joint: Floats) -> Floats:
    """Return the precision of each top list, which is 1 while the list is empty."""
    listed = joint.cumsum(axis=-1)
    return np.nan_to_num(ratio(listed[..., 1, :], listed.sum(axis=-2)), nan=1)


def average_precision(joint: Floats) -> Floats:
    return _mean(precision_by_threshold(joint), joint[..., 1, :])


def _right(joint: Floats) -> Floats:
    return np.diagonal(joint, axis1=-2, axis2=-1)


def _mean(ratios: Floats, weights: Floats) -> Floats:
    bounded = np.nan_to_num(ratios).clip(*_LOOSE_BOUNDS)
    return ratio((bounded * weights).sum(axis=-1), weights.sum(axis=-1))
