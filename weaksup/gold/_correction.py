"""What the gold rows taught, as a function of any rows."""

from operator import add
from typing import NamedTuple

import attrs
import numpy as np

from weaksup.gold._design import Designer
from weaksup.gold._kinds import Kinds
from weaksup.gold._opinions import Opinions
from weaksup.gold._regression import Regression
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices, Mask


class Census(NamedTuple):
    """Sums over rows. The first four are those of `GoldFindings`."""

    n_gold: float
    n_unchecked: float
    n_surprises: float
    expected_surprises: float
    weight: float
    #: The weight of each kind's rows whose class is still in doubt, of shape (n_kinds,).
    unchecked: Floats

    def plus(self, other: "Census") -> "Census":
        return Census(*map(add, self, other))


@attrs.frozen(eq=False, kw_only=True)
class Correction:
    """Corrects the posteriors of any rows, and tells their kinds.

    Attributes
    ----------
    ranking_part : float
        The part of `ranking` in the weak model, of which the rest is `posterior`.
    kinds : Kinds
    designer, regression : Designer and Regression, or None
        None if there was no gold row to learn from, or no other row to correct.
    """

    ranking_part: float
    kinds: Kinds
    designer: Designer | None = None
    regression: Regression | None = None

    def blend(self, known: Opinions) -> Opinions:
        """Return the opinions with the weak model as their posterior."""
        if not self.ranking_part:
            return known
        part = self.ranking_part
        return attrs.evolve(known, posterior=(1 - part) * known.posterior + part * known.ranking)

    def predict(self, known: Opinions) -> Floats:
        """Return the class probabilities of a batch of rows, as if none was a gold row."""
        known, possible = self.blend(known), 1 if known.possible is None else known.possible
        if self.designer is None or self.regression is None:
            return normalize((known.posterior + 1e-300) * possible)
        return np.asarray(self.regression.predict(self.designer(known)) * possible)

    def posterior(self, known: Opinions, gold: Indices) -> Floats:
        """Return the rows' class probabilities, which are certain for the gold rows."""
        posterior, checked = np.zeros(known.posterior.shape), np.flatnonzero(gold >= 0)
        posterior[checked, gold[checked]] = 1
        for rows, part in known.batches(np.flatnonzero(gold < 0)):
            posterior[rows] = self.predict(part)
        return posterior

    def kind(self, known: Opinions, is_asked: Mask) -> Indices:
        """Return the kind of each row that is asked about, and `n_kinds` for the others."""
        kind, rows = np.where(is_asked, 0, self.kinds.n_kinds), np.flatnonzero(is_asked)
        if self.kinds.n_kinds > 1 and len(rows):
            kind[rows] = self.kinds(known.traits(rows))
        return kind

    def census(self, known: Opinions, gold: Indices, kind: Indices, repeats: Floats) -> Census:
        """Count some rows, each `repeats` times. `kind` is `n_kinds` unless a row is unchecked."""
        n_kinds, rows = self.kinds.n_kinds, np.flatnonzero(known.is_open & (gold >= 0))
        ranking = known.ranking[rows]
        likeliest = ranking.argmax(axis=1)
        return Census(
            n_gold=repeats[rows].sum(),
            n_unchecked=float(repeats @ (kind < n_kinds)),
            n_surprises=repeats[rows] @ (likeliest != gold[rows]),
            expected_surprises=repeats[rows] @ (1 - ranking[np.arange(len(rows)), likeliest]),
            weight=float(repeats @ known.weight),
            unchecked=np.bincount(kind, repeats * known.weight, n_kinds + 1)[:-1].astype(float),
        )
