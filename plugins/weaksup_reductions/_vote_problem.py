"""A table of votes as a contamination model, for crowds and for labelling functions alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup import ContaminationModel
from weaksup.plugin import VoteModel, check_marker, quote
from weaksup.typing import Features, Floats, Mask
from weaksup_reductions._vote_tables import Votes


def check_votes(y: Any, votes: Votes, unlabeled: Any) -> None:
    """Refuse votes of one class, and a marker of gaps that may be a class."""
    if len(votes.classes) == 1:
        raise ValueError(
            f"y has only one class, {quote(votes.classes)}, besides its gaps. If {unlabeled!r} is "
            "a class too, set unlabeled=None. For rules that all name one class, use "
            "LabelingFunctionClassifier, and name the other in its classes."
        )
    if not sparse.issparse(y):
        check_marker(y, votes.classes, unlabeled)


def state_votes(X: Features, votes: Votes, label_model: VoteModel) -> ContaminationModel:
    """Return the model with a sample for each (source, label) pair.

    Where silence is known to be evidence, the rows without a vote are a last sample, (None, None).
    """
    membership, named = _samples(votes, label_model.all_rules)
    ids = votes.annotator_ids.tolist()
    names = list(
        zip([ids[k] for k in votes.annotator], votes.classes[votes.label].tolist(), strict=True)
    )
    n_silent = len(named) - len(names)
    return ContaminationModel(
        X=X,
        sample=membership,
        named=named,
        annotator=None if n_silent else votes.annotator,
        classes=votes.classes,
        sample_names=np.fromiter(names + [(None, None)] * n_silent, dtype=object),
        label_model=label_model,
    )


def count_named(votes: Votes, *, all_rules: bool = False) -> tuple[NDArray[Any], Floats]:
    """Return the classes, and how often each row names each, as in the model of `state_votes`."""
    if not len(votes.label):
        raise ValueError("y holds no votes: it is empty, or every value is missing.")
    membership, named = _samples(votes, all_rules)
    return votes.classes, membership @ (1.0 * named)


def _samples(votes: Votes, all_rules: bool) -> tuple[sparse.csr_array, Mask]:
    """Return the rows of each sample, and the classes that each names."""
    named = np.eye(len(votes.classes), dtype=bool)[votes.label]
    is_silent = np.diff(votes.membership.indptr) == 0
    if not is_silent.any() or not (all_rules or len(set(votes.label.tolist())) == 1):
        return votes.membership, named
    membership = sparse.hstack([votes.membership, sparse.csr_array(is_silent[:, None])], "csr")
    return membership, np.vstack([named, np.full(len(votes.classes), True)])
