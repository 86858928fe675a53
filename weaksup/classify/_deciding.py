"""What a classifier can do with its lesson after `fit`: choose another rule, or compare some."""

from typing import Any, Self

import attrs
import numpy as np
from sklearn.utils.validation import check_is_fitted

from weaksup._utils.summary import Summary, Table, display_names
from weaksup.classify._criteria import check_criterion
from weaksup.classify._lesson import Lesson
from weaksup.classify._predictor import Predictor, PredictsByRule
from weaksup.classify._rule import Rule, learn_rule, warn_of_negative_risks
from weaksup.estimation import Decontamination, summarise
from weaksup.labels import quote
from weaksup.typing import CriterionLike, Floats

# A class of fewer rows, such as an unseen one that is absent, has no error to speak of.
_LEAST_ROWS = 3
_AIMS = {
    "minmax": "the least worst-class error",
    "accuracy": "the likeliest class",
    "balanced": "the least mean error of the classes",
}


class ChoosesRule(PredictsByRule):
    """The methods of a classifier that has a `criterion`, and keeps the lesson of its `fit`."""

    criterion: CriterionLike
    decontamination_: Decontamination

    def set_criterion(self, criterion: CriterionLike) -> Self:
        """Change what `predict` minimises, and `risks_` with it, without fitting again.

        The result is that of a fit with this `criterion`. Probabilities and estimates do not
        change. A criterion that is given to `set_params` waits for the next fit.
        """
        check_is_fitted(self)
        self._use(criterion)
        self.criterion = criterion
        return self

    def predictor(self) -> Predictor:
        """Return a small object that predicts as this does now, and keeps no training row."""
        check_is_fitted(self)
        return Predictor.of(self)

    def summary(self) -> Summary:
        """Return what was found and how well each rule should predict, to print or to display."""
        check_is_fitted(self)
        found = summarise(self.decontamination_)
        return attrs.evolve(found, tables=[*found.tables, self._compare_rules()])

    @property
    def risks_(self) -> Floats:
        """The estimated error of `predict` on each true class."""
        return self._rule.risks

    def _learn(self, lesson: Lesson, null_class: int) -> None:
        """Keep the lesson, and learn the rule. A bare level is for the class at `null_class`."""
        self._lesson, self._null_class = lesson, null_class
        self._use(self.criterion)

    def _use(self, criterion: CriterionLike) -> None:
        rule = self._rule_for(criterion)
        warn_of_negative_risks(rule, self._lesson, self.classes_)
        self._rule = rule
        self._rule_name = criterion if isinstance(criterion, str) else "your own"

    def _rule_for(self, criterion: CriterionLike) -> Rule:
        checked = check_criterion(criterion, self.classes_, self._null_class)
        return learn_rule(self._lesson, checked)

    def _compare_rules(self) -> Table:
        rules = {self._rule_name: self._rule}
        rules |= {
            name: self._rule_for(name) for name in ("minmax", "accuracy") if name not in rules
        }
        rows = [["criterion", "predicts for", "accuracy", "worst-class error"]]
        for name, rule in rules.items():
            shown = f"{name} (in use)" if rule is self._rule else name
            rows.append([shown, _AIMS.get(name, "your levels or costs"), *self._errors(rule)])
        return Table(self._caption(), rows)

    def _caption(self) -> str:
        """Say which rows the figures hold for, what they rest on, and what they leave out."""
        lesson = self._lesson
        # Those may have other class shares than all rows have, and so another accuracy.
        rows = "" if lesson.target_shares is None else " for the unlabeled rows"
        has_gold = self.decontamination_.gold is not None
        basis = "with the gold rows" if has_gold else "from the weak labels alone"
        caption = f"Predictions{rows}, as estimated {basis}. set_criterion changes the rule."
        if lesson.is_known.all():
            return caption
        return f"{caption} The errors on {quote(self.classes_[~lesson.is_known])} are only assumed."

    def _errors(self, rule: Rule) -> list[Any]:
        """Write a rule's accuracy, and its error on the worst class that can be measured."""
        lesson, found = self._lesson, self.decontamination_
        measured = np.flatnonzero(
            lesson.is_known & (lesson.shares > 0) & (lesson.sizes >= _LEAST_ROWS)
        )
        has_basis = found.diagnostics.distinguishable or found.gold is not None
        if not (has_basis and len(measured)):
            return ["unknown", "unknown"]
        worst = measured[rule.risks[measured].argmax()]
        name = display_names(self.classes_)[worst]
        return [f"{1 - lesson.shares @ rule.risks:.2f}", f"{rule.risks[worst]:.2f}, on {name}"]
