"""The words in which summaries and warnings speak of each kind of weak label."""

from typing import Literal

import attrs
import numpy as np

from weaksup.model import ContaminationModel

Rates = Literal["constant", "may vary", "vary", "other"]
Kind = Literal["labels", "positives", "batch", "candidates", "votes", "bags", "samples"]


@attrs.frozen(kw_only=True)
class Wording:
    """What to call things in one kind of problem, and what its estimates cannot promise.

    Attributes
    ----------
    kind : str
    sample : str
        What the user calls a sample, such as "label" or "bag".
    told_apart : str
        What the scorer must tell apart, with {} for the word "apart".
    rests_on : str
        What the estimate and its intervals assume.
    unseen : str
        What the weak labels cannot show.
    remedy : str
        What would show it.
    may_vary, vary : str
        In place of `rests_on`, if the rates are allowed to vary with the features, or seen to.
    """

    kind: Kind
    sample: str
    told_apart: str
    rests_on: str
    unseen: str
    remedy: str = (
        "To find out, check the rows that rows_to_check(100) names, and fit again with gold=."
    )
    may_vary: str = ""
    vary: str = ""

    def explain_limits(self, rates: Rates) -> list[str]:
        """Return the sentences that end every summary of an estimate without gold rows."""
        rests_on = {"may vary": self.may_vary, "vary": self.vary}.get(rates) or self.rests_on
        return [rests_on, f"{self.unseen} {self.remedy}".rstrip()]


_LABELS = Wording(
    kind="labels",
    sample="label",
    told_apart="the labels {}",
    rests_on=(
        "This assumes that the chance of a wrong label depends on a row's class alone, and that "
        "some rows of each class are unmistakable."
    ),
    may_vary=(
        "The estimate assumes that the chance of a wrong label depends on a row's class alone. "
        "The intervals also allow for more errors on hard rows."
    ),
    vary=(
        "Wrong labels seem to be commoner on hard rows, so the rates are averages. The intervals "
        "reach down to what the easy rows alone show."
    ),
    unseen="Errors that follow the features look like the classes themselves, and are not counted.",
)
_KNOWN_RATES = attrs.evolve(
    _LABELS, rests_on="This assumes that the given rates are right, for easy and hard rows alike."
)
_CLEAN_LABELS = attrs.evolve(
    _LABELS,
    rests_on="This assumes that the labels are right.",
    unseen="Wrong ones are not looked for.",
    remedy="",  # rows_to_check names no row whose label is certain
)
_POSITIVES = Wording(
    kind="positives",
    sample="label",
    told_apart="the labelled rows {} from the unlabeled ones",
    rests_on=(
        "This assumes that the labelled rows are a random sample of their class, and that some "
        "of them look like nothing else."
    ),
    may_vary=(
        "The estimate assumes that every positive has the same chance of a label. The interval "
        "also allows for chances that vary with the features."
    ),
    vary=(
        "Some positives seem likelier to have a label than others, and the estimate allows for "
        "that. The interval reaches down to what equal chances would give."
    ),
    unseen="A kind of row that never gets the label looks like another class, and is not counted.",
)
_KNOWN_CHANCES = attrs.evolve(
    _POSITIVES, rests_on="This assumes that the given chances of a label are right."
)
_BATCH = Wording(
    kind="batch",
    sample="label",
    told_apart="the labels {}",
    rests_on=(
        "This assumes that the labels are right, and that each class looks the same in the "
        "unlabeled rows as in the labelled ones."
    ),
    unseen="Rows that have drifted, or are new, count as a known class if they look like one.",
)
_CANDIDATES = Wording(
    kind="candidates",
    sample="candidates",
    told_apart="the candidate sets {}",
    rests_on=(
        "This assumes that each row's true class is among its candidates, and that the others "
        "depend on that class alone."
    ),
    unseen="A wrong candidate that follows the features can pass for the true class.",
)
_VOTES = Wording(
    kind="votes",
    sample="(source, vote)",
    told_apart="the votes {}",
    rests_on="This assumes that the sources mostly err on different rows.",
    unseen="Errors that they share, or that follow the features, are not counted.",
)
_BAGS = Wording(
    kind="bags",
    sample="bag",
    told_apart="the bags {}",
    rests_on=(
        "This assumes that the bags' shares are right, and that each class looks the same in "
        "every bag."
    ),
    unseen="If a few bags each have a look of their own, that is learnt in place of the classes.",
)
_SAMPLES = Wording(
    kind="samples",
    sample="sample",
    told_apart="the samples {}",
    rests_on=(
        "This assumes that each class looks the same in every sample, and that some rows of each "
        "class are unmistakable."
    ),
    unseen="Anything else that sets a sample apart is read as a class.",
)


def choose_wording(model: ContaminationModel) -> Wording:
    """Tell from what a model states which kind of weak label its user has."""
    if model.annotator is not None or model.several_each is not None:
        return _VOTES
    if model.named is not None:
        return _CANDIDATES if model.label_model is None else _SAMPLES
    is_pure = (model.mixing == 1).any(axis=1)
    if model.unlabeled is not None and np.delete(is_pure, model.unlabeled).all():
        if len(is_pure) > 2:
            return _BATCH
        return _POSITIVES if model.label_model is None else _KNOWN_CHANCES
    if model.label_model is not None and not np.isnan(model.mixing).any():
        return _BAGS
    if model.unlabeled is not None or model.sample_names.tolist() != model.classes.tolist():
        return _SAMPLES
    if (np.diag(model.mixing) == 1).all():
        return _CLEAN_LABELS
    known = model.mixing if model.flip_rates is None else model.flip_rates
    return _LABELS if np.isnan(known).any() else _KNOWN_RATES


def explain_no_difference(told_apart: str, *, is_stored: bool) -> str:
    """Say that the scores are no better than chance, and what may help."""
    subject, remedy = (
        ("stored scores", "More rows, or the scores of a better model, may help.")
        if is_stored
        else ("features", "More rows, more telling features or another scorer may help.")
    )
    return (
        f"The {subject} do not tell {told_apart.format('apart')}, so the estimate could be "
        f"anything. {remedy}"
    )
