"""Nominal rows that are set aside from training, to show how other nominal rows will score."""

from typing import Any, Self

import attrs
import numpy as np

from weaksup import ContaminationModel, Interval, MinmaxClassifier
from weaksup.plugin import holdout_units, quote, warn
from weaksup.typing import Floats, Indices, Mask, Seed
from weaksup_reductions.novelty import _conformal

# Each class keeps out of training enough rows to expect this many false alarms among them, which
# places the threshold well, but never more than this share of its rows.
_SPARE_ALARMS = 5
_MOST_SPARE = 0.25
# This many times more rows at the least p-value than chance gives is worth telling the user of.
_CROWDED = 3


@attrs.frozen(eq=False, kw_only=True)
class BatchTests:
    """A p-value for each row of the batch. `rows` are their positions in X."""

    rows: Indices
    counted: Mask
    p_values: Floats
    least_p: float

    def discoveries(self, fdr: float) -> Indices:
        p_values = self.p_values[self.counted]
        chosen = _conformal.storey_discoveries(p_values, fdr)
        n_least = np.sum(p_values <= self.least_p)
        if not len(chosen) and n_least > _CROWDED * (1 + self.least_p * len(p_values)):
            warn(
                f"{n_least} rows have the least possible p-value, {self.least_p:.2g}, which is "
                f"too large for fdr={fdr}. More rows of the smallest nominal class would lower it."
            )
        return np.asarray(self.rows[self.counted][chosen])


@attrs.frozen(eq=False, kw_only=True)
class SetAside:
    """Rows that are hidden in the batch, and spare rows that the scorer does not see at all.

    Hidden rows are exchangeable with the batch's nominal rows, and spare ones with new rows.
    """

    model: ContaminationModel
    hidden: Mask
    spare: Mask

    @classmethod
    def choose(
        cls, model: ContaminationModel, level: float, random_state: Seed, scorer: Any
    ) -> Self:
        """Choose whole units of each nominal class: half to hide, and a few to spare."""
        weight = model.sample_weight
        if np.ptp(weight[weight > 0]):
            warn("Rows with unequal weights are not exchangeable, so no error rate is guaranteed.")
        units = holdout_units(model, random_state, scorer)
        hidden, spare = np.zeros((2, len(units)), dtype=bool)
        for index in range(len(model.classes) - 1):
            rows = (model.sample == index) & (weight > 0)
            # Units are numbered at random, so their order is a shuffle.
            rank = np.unique(units[rows], return_inverse=True)[1]
            n_units = rank.max() + 1
            n_spare = int(min(_MOST_SPARE * n_units, _SPARE_ALARMS / level))
            spare[rows] = rank < n_spare
            hidden[rows] = rank >= (n_spare + n_units + 1) // 2
        return cls(model=model, hidden=hidden, spare=spare)

    def problem(self) -> ContaminationModel:
        """Return the model with the hidden rows in the batch, and the spare ones left out."""
        model = self.model
        sample = np.where(self.hidden, len(model.classes) - 1, model.sample)
        return model.replace(sample=sample, sample_weight=model.sample_weight * ~self.spare)

    def threshold(self, proba: Floats, level: float) -> float:
        """Return the probability of novelty that a nominal row exceeds with chance `level`."""
        hidden, spare = (self._by_class(proba[:, -1], rows) for rows in (self.hidden, self.spare))
        limit = _conformal.threshold(hidden + spare, level)
        if np.isinf(limit):
            small = [np.isinf(_conformal.threshold([each], level)) for each in spare]
            warn(
                f"The classes {quote(self.model.sample_names[:-1][small])} have too few rows to "
                f"promise false_alarm={level}, so predict flags nothing. Each needs "
                f"{np.ceil(1 / level) / _MOST_SPARE:.0f} rows, or groups."
            )
        return min(limit, 1.0)

    def test_batch(self, proba: Floats) -> BatchTests:
        """Compare each row of the batch with the hidden rows."""
        rows = np.flatnonzero(self.model.sample == self.model.unlabeled)
        # The order is the same, but a probability near 1 rounds to ties, and its complement not.
        novelty = -proba[:, :-1].sum(axis=1)
        hidden, counted = self._by_class(novelty, self.hidden), self.model.sample_weight[rows] > 0
        return BatchTests(
            rows=rows,
            counted=counted,
            p_values=np.where(counted, _conformal.p_values(novelty[rows], hidden), 1.0),
            least_p=1 / (1 + min(map(len, hidden))),
        )

    def shares(self, classifier: MinmaxClassifier) -> tuple[Floats, Interval]:
        """Return the batch's shares and their interval, with the hidden rows taken back out."""
        weight = self.model.sample_weight
        n_hidden, n_batch = self.model.totals(weight * self.hidden), self.model.totals(weight)[-1]
        found = [classifier.unlabeled_shares_, *classifier.unlabeled_shares_interval_]
        counts = np.array(found) * (n_batch + n_hidden.sum()) - n_hidden
        shares, low, high = (counts / n_batch).clip(0, 1)
        shares = shares / shares.sum()
        return shares, Interval(np.minimum(low, shares), np.maximum(high, shares))

    def _by_class(self, values: Floats, rows: Mask) -> list[Floats]:
        n_nominal = len(self.model.classes) - 1
        return [values[rows & (self.model.sample == index)] for index in range(n_nominal)]
