"""Gold rows in co-training. They teach the views as labels do, and may also measure the errors."""

from collections.abc import Callable

import attrs
import numpy as np

from weaksup import ContaminationModel
from weaksup.plugin import Corrected, correct_with_gold, warn
from weaksup.typing import Floats, Indices
from weaksup_reductions.co_training._rounds import CoTrained

_ALL_LABELLED = (
    "y labels every gold row too, so they count as labels, and measure nothing of the unlabeled "
    "rows. To measure those, check the rows that rows_to_check names, and pass them in gold alone."
)


def train_with_gold(
    train: Callable[[ContaminationModel, Indices], CoTrained],
    model: ContaminationModel,
    given: Indices,
    weight: Floats,
) -> tuple[CoTrained, Floats | Corrected]:
    """Co-train, and return also the classes that errors are counted against.

    Parameters
    ----------
    train : callable
        Runs the rounds, from the first one's model and each row's known class or -1.
    model : ContaminationModel
        Its `gold` may be None.
    given, weight : ndarray of shape (n_rows,)
        Each row's class in y or -1, and its weight.
    """
    if model.gold is None:
        trained = train(model, given)
        return trained, trained.cautious
    gold, without_gold = model.gold.codes, model.replace(gold=None)
    known = np.where(gold < 0, given, gold)
    if (given[gold >= 0] >= 0).all():
        warn(_ALL_LABELLED)
        trained = train(without_gold, known)
        return trained, trained.cautious

    def correct(trained: CoTrained) -> Corrected:
        votes = np.eye(len(model.classes))[trained.proba.argmax(axis=1)]
        return correct_with_gold(
            trained.proba,
            gold,
            membership=model.membership,
            votes=votes,
            weight=weight * (given < 0),
        )

    trained = train(model, known)
    # Gold that holds only corrections is at odds with the views, or has renamed the classes, so
    # that y is. Only views that never learnt from it can show whether it was picked for that.
    if _is_mostly_disputed(gold, trained.proba) or _is_mostly_disputed(given, trained.proba):
        untaught = train(without_gold, given)
        if doubt := correct(untaught).doubt:
            warn(doubt)
            pinned = attrs.evolve(untaught, posterior=model.gold.pin(untaught.posterior))
            return pinned, untaught.cautious
    # The first round has warned, if it found that the gold rows are no fair sample.
    return trained, trained.cautious if trained.first.gold is None else correct(trained)


def _is_mostly_disputed(classes: Indices, proba: Floats) -> bool:
    """Tell whether most of the rows that have a class, and not -1, look like another."""
    has_class = classes >= 0
    return bool(2 * np.sum(has_class & (classes != proba.argmax(axis=1))) > has_class.sum())
