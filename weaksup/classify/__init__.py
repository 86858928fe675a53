"""The classifier that every reduction shares."""

from weaksup.classify._criteria import check_criterion
from weaksup.classify._deciding import ChoosesRule
from weaksup.classify._lesson import Lesson, lesson_of_posteriors
from weaksup.classify._minmax import MinmaxClassifier
from weaksup.classify._predictor import Predictor
from weaksup.classify._problem import state_problem
from weaksup.classify._reduction import Reduction

__all__ = [
    "ChoosesRule",
    "Lesson",
    "MinmaxClassifier",
    "Predictor",
    "Reduction",
    "check_criterion",
    "lesson_of_posteriors",
    "state_problem",
]
