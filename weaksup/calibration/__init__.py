"""From scores of the weak labels to probabilities of the true classes."""

from weaksup.calibration._batch import Batch, PureRows, Statistic
from weaksup.calibration._class_weights import corrected_risks, effective_sizes, unmixed_weights
from weaksup.calibration._likelihood import (
    calibrate,
    calibrate_rows,
    calibrate_to_classes,
    can_fit_jointly,
    fit_jointly,
    refine_mixing,
)
from weaksup.calibration._link import Link
from weaksup.calibration._readings import posterior

__all__ = [
    "Batch",
    "Link",
    "PureRows",
    "Statistic",
    "calibrate",
    "calibrate_rows",
    "calibrate_to_classes",
    "can_fit_jointly",
    "corrected_risks",
    "effective_sizes",
    "fit_jointly",
    "posterior",
    "refine_mixing",
    "unmixed_weights",
]
