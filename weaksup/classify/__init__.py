"""The classifier that every reduction shares."""

from weaksup.classify._criteria import check_criterion
from weaksup.classify._minmax import MinmaxClassifier
from weaksup.classify._predictor import Predictor
from weaksup.classify._problem import state_problem
from weaksup.classify._reduction import Reduction

__all__ = ["MinmaxClassifier", "Predictor", "Reduction", "check_criterion", "state_problem"]
