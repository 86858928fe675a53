"""What is known of some rows besides their gold."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from weaksup._utils.containers import is_sparse
from weaksup.typing import Floats, Indices, Mask

# The rows and the cells of a batch, whose temporary tables then cost little memory.
_BATCH_ROWS, _BATCH_CELLS = 10_000, 100_000


@attrs.frozen(eq=False, kw_only=True)
class Opinions:
    """The attributes are the arguments of `correct_with_gold`, with a row for each row."""

    posterior: Floats
    ranking: Floats
    membership: sparse.csr_array
    votes: Any
    scores: Floats | None
    features: Any
    possible: Mask | None
    weight: Floats

    @property
    def is_open(self) -> Mask:
        """Mark the rows that count, and whose weak labels leave their class open."""
        is_certain = False if self.possible is None else self.possible.sum(axis=1) <= 1
        return np.asarray((self.weight > 0) & np.logical_not(is_certain))

    def take(self, rows: Indices) -> "Opinions":
        """Return some of the rows. Their votes are dense."""
        known = attrs.asdict(self, recurse=False)
        part = {name: None if each is None else each[rows] for name, each in known.items()}
        if is_sparse(self.votes):
            part["votes"] = self.votes[rows].toarray()
        return Opinions(**part)  # type: ignore[arg-type]

    def batches(self, rows: Indices) -> Iterator[tuple[Indices, "Opinions"]]:
        """Yield some rows, a batch at a time, with what is known of them."""
        size = min(_BATCH_CELLS // self.posterior.shape[1] + 1, _BATCH_ROWS)
        for batch in gen_batches(len(rows), size) if len(rows) else ():
            yield rows[batch], self.take(rows[batch])

    def traits(self, rows: Indices) -> Floats:
        """Return what users choose rows by: the label, and each opinion's class, doubt and dissent.

        The result has shape (len(rows), n_traits).
        """
        return np.vstack([part._traits() for _, part in self.batches(rows)])

    def _traits(self) -> Floats:
        votes = self.votes
        traits = [self.weight, votes.argmax(axis=1), np.vecdot(votes, votes)]
        for proba in [self.ranking] if self.scores is None else [self.ranking, self.scores]:
            dissent = np.vecdot(proba, votes.max(axis=1, keepdims=True) - votes)
            # Single precision, in which the tree compares them, would tie very sure rows.
            doubt = np.vecdot(proba, 1 - proba)
            traits += [proba.argmax(axis=1), *np.log(np.clip([dissent, doubt], 1e-12, None))]
        return np.array(traits, dtype=np.float32).T
