"""A test set as a table of counts, and the formula that a metric's name stands for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.stats import rankdata

from weaksup._utils.containers import as_array, is_missing
from weaksup._utils.rows import effective_weights, one_each
from weaksup._utils.validation import check_choice
from weaksup.gold import GoldSampler
from weaksup.labels import quote
from weaksup.metrics import formulas
from weaksup.metrics.contamination import Contamination, WeakLabels, find_positions
from weaksup.metrics.correction import joint_from_flip_rates, joint_from_mixing, monotone_joint
from weaksup.metrics.keywords import Keywords, read_contamination
from weaksup.model import check_weights
from weaksup.typing import Floats, Indices

Formula = Callable[[Floats], Floats]

_PLAIN = {
    "accuracy": formulas.accuracy,
    "balanced_accuracy": formulas.balanced_accuracy,
    "class_risks": formulas.risks,
}
AVERAGED = {"precision": formulas.precision, "recall": formulas.recall, "f1": formulas.f1}
AREAS = {"roc_auc": formulas.roc_auc, "average_precision": formulas.average_precision}
METRICS = [*_PLAIN, *AVERAGED, *AREAS]
_MEANS = {"macro": formulas.macro_mean, "weighted": formulas.weighted_mean}
# Gold rows are predicted from a score's rank, and from which of this many equal bins it is in.
_SCORE_LEVELS = 5


@attrs.frozen(eq=False)
class Tally:
    """The test rows, each with its weak labels and the position of its output."""

    contamination: Contamination
    labels: WeakLabels
    column: Indices
    #: The classes, or the distinct scores in descending order.
    outputs: NDArray[Any]
    sample_weight: ArrayLike | None
    #: For scores, the class that faces all the rest.
    positive: int | None = None

    def __attrs_post_init__(self) -> None:
        if len(self.column) != self.labels.n_rows:
            raise ValueError(
                "y and the model's output must have the same rows, got "
                f"{self.labels.n_rows} and {len(self.column)}."
            )
        self.contamination.check_solvable(self.table.sum(axis=1))

    @classmethod
    def of_predictions(
        cls, y: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None, keywords: Keywords
    ) -> Self:
        predicted = _check_predictions(y_pred)
        contamination, labels = read_contamination(y, dict.fromkeys(predicted), keywords)
        column = find_positions(predicted, contamination.classes, "y_pred")
        return cls(contamination, labels, column, contamination.classes, sample_weight)

    @classmethod
    def of_scores(
        cls,
        y: ArrayLike,
        y_score: ArrayLike,
        sample_weight: ArrayLike | None,
        keywords: Keywords,
        pos_label: Any,
        *,
        default_is_last: bool = False,
    ) -> Self:
        scores = np.asarray(y_score, dtype=float)
        if scores.shape[1:] == (1,):
            scores = scores[:, 0]
        if scores.ndim != 1 or not np.isfinite(scores).all():
            got = "NaN or infinity" if scores.ndim == 1 else f"shape {scores.shape}"
            raise ValueError(
                "y_score must be one finite number for each row, such as the positive class's "
                f"column of predict_proba, got {got}."
            )
        contamination, labels = read_contamination(y, (), keywords)
        positive = contamination.positive(pos_label, default_is_last=default_is_last)
        negated, column = np.unique(-scores, return_inverse=True)
        tally = cls(contamination, labels, column, -negated, sample_weight, positive)
        if (tally.joint().sum(axis=1) <= formulas.NOTHING).any():
            raise ValueError(
                f"After correction, the class {quote(contamination.classes[[positive]])} makes up "
                "none or all of the rows, so there is no curve. The test set is too small, or the "
                "contamination is not its own."
            )
        return tally

    @cached_property
    def weight(self) -> Floats:
        """The weight of each entry of `labels`."""
        return check_weights(self.sample_weight, self.column)[self.labels.row] * self.labels.share

    @cached_property
    def scale(self) -> float:
        """What turns the weights into numbers of rows."""
        weight = check_weights(self.sample_weight, self.column)
        # In a frequency table, each pair of a label and an output is one row, with its count.
        is_table = (
            len(self.outputs) < len(weight) == np.count_nonzero(self.table) + np.sum(weight == 0)
        )
        if is_table and weight.mean() > 1:
            return 1.0
        return float(effective_weights(weight).sum() / weight.sum())

    @cached_property
    def table(self) -> Floats:
        """The weight in each sample that got each output."""
        shape = len(self.contamination.sample_names), len(self.outputs)
        cells = self.labels.sample, self.column[self.labels.row]
        return sparse.coo_array((self.weight, cells), shape).toarray()

    @cached_property
    def by_gold(self) -> GoldSampler | None:
        """The table of outputs by true classes, if there are gold rows to measure it."""
        if (gold_set := self.labels.gold_set) is None:
            return None
        level, identity = self.column, np.eye(len(gold_set.classes))
        if self.positive is None:
            opinion = identity[level]
        else:
            rank = rankdata(-self.column)[:, None] / (len(level) + 1)
            opinion = np.where(identity[self.positive], rank, (1 - rank) / (len(identity) - 1))
            level = (rank[:, 0] * _SCORE_LEVELS).astype(np.intp)
        cells = one_each(self.column, np.ones(len(level)), len(self.outputs))
        return gold_set.correct(opinion, level, self.scale * self.weight).count(cells, as_one=True)

    def joint(self, table: Floats | None = None, matrix: Floats | None = None) -> Floats:
        """Return the unbiased joint distribution, or those of other tables and matrices."""
        if self.by_gold is not None:
            return self.of_counts(self.by_gold.unbiased)
        found = self.contamination
        joint = (joint_from_mixing if found.is_mixing else joint_from_flip_rates)(
            self.table if table is None else table,
            found.matrix if matrix is None else matrix,
            found.unlabeled,
        )
        return self._against_the_rest(joint)

    def of_counts(self, counts: Floats) -> Floats:
        """Return the joint distribution of counts, which are (..., n_outputs, n_classes)."""
        return self._against_the_rest(counts.mT / counts.sum(axis=(-2, -1), keepdims=True))

    def _against_the_rest(self, joint: Floats) -> Floats:
        if self.positive is None:
            return joint
        positive = joint[..., self.positive, :]
        return np.stack([joint.sum(axis=-2) - positive, positive], axis=-2)


@attrs.frozen(eq=False, kw_only=True)
class Evaluation:
    """One metric of one model on one test set."""

    tally: Tally
    formula: Formula

    def readings(self, joint: Floats) -> list[Floats]:
        """Return the unclipped metric, and where that is unsteady, the monotone curve's too.

        The precision of the first few rows is a ratio of small counts, which errs far upwards.
        """
        if self.formula is formulas.average_precision:
            return [self.formula(joint), self.formula(monotone_joint(joint))]
        return [self.formula(joint)]

    def value(self) -> Any:
        """Return the metric in its valid range: a float, or an array over the classes."""
        joint = self.tally.joint()
        value = self.formula(joint if self.tally.positive is None else monotone_joint(joint))
        # As in scikit-learn, an undefined score is 0. But a risk of 0 would be praise.
        return in_range(value if self.formula is formulas.risks else np.nan_to_num(value))


def _check_predictions(y_pred: ArrayLike) -> list[Any]:
    values = np.empty(()) if y_pred is None else as_array(y_pred)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim == 1 and (missing := is_missing(values)).any():
        raise ValueError(f"y_pred is missing in row {missing.argmax()}. Leave such rows out.")
    if values.ndim != 1 or (values.dtype.kind == "f" and (values != values.round()).any()):
        raise ValueError(
            "y_pred must be one class for each row, as from predict, and not scores or "
            f"probabilities. Got {values.dtype} values of shape {values.shape}."
        )
    return list(values.tolist())


def in_range(value: Floats | float) -> Any:
    return np.clip(value, 0, 1) if np.ndim(value) else float(np.clip(value, 0, 1))


def check_metric(metric: str, average: str | None, pos_label: Any) -> None:
    """Refuse an unknown metric, and an option that it does not have."""
    check_choice(metric, "metric", METRICS)
    if average is not None:
        check_choice(average, "average", ["binary", "micro", *_MEANS])
    if average != "binary" and metric not in AVERAGED:
        raise ValueError(f"average applies to {quote(AVERAGED)}, not to {metric!r}.")
    if pos_label is not None and metric in _PLAIN:
        raise ValueError(f"pos_label does not apply to {metric!r}.")


def evaluate(
    metric: str,
    y: ArrayLike,
    output: ArrayLike,
    sample_weight: ArrayLike | None,
    keywords: Keywords,
    average: str | None = "binary",
    pos_label: Any = None,
) -> Evaluation:
    """Tally a model's output, which is scores for an area and otherwise predictions."""
    check_metric(metric, average, pos_label)
    if metric in AREAS:
        tally = Tally.of_scores(
            y, output, sample_weight, keywords, pos_label, default_is_last=metric == "roc_auc"
        )
        return Evaluation(tally=tally, formula=AREAS[metric])
    tally = Tally.of_predictions(y, output, sample_weight, keywords)
    if metric in _PLAIN:
        return Evaluation(tally=tally, formula=_PLAIN[metric])
    formula = _average(AVERAGED[metric], average, pos_label, tally.contamination)
    return Evaluation(tally=tally, formula=formula)


def _average(
    by_class: Formula, average: str | None, pos_label: Any, contamination: Contamination
) -> Formula:
    if average is None:
        return by_class
    if average == "micro":
        return formulas.accuracy
    if average in _MEANS:
        return lambda joint: _MEANS[average](by_class(joint), joint)
    if len(contamination.classes) > 2:
        raise ValueError(
            f"average='binary' needs two classes, got {quote(contamination.classes)}. Choose None, "
            "'micro', 'macro' or 'weighted'."
        )
    positive = contamination.positive(pos_label)
    return lambda joint: by_class(joint)[..., positive]
