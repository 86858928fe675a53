"""What the columns themselves say of overlap, which the scores alone cannot.

Scores are the same for classes that overlap and for separate classes with wrong labels. The columns
show how much the scores rest on, and whether there is a gap between the classes.
"""

from typing import Any, Self

import attrs
import numpy as np
from scipy import linalg, sparse
from scipy.special import chdtrc

from weaksup._utils.containers import is_sparse, take_rows
from weaksup.scoring import Samples
from weaksup.typing import Floats, Indices

# A gap must not rest on this many columns, which could be one fact written in several ways.
_LEADING = 3
# These settle both questions, and keep them far quicker than the scoring.
_MOST_ROWS, _MOST_WIDTH = 4_000, 1_000
# The commonest levels of a category carry nearly all that it says.
_MOST_LEVELS = 16
# Columns tell the labels apart at this p-value.
_LEVEL = 0.001
# A row is in the gap within this part of the way from the boundary to its class's mean. Cutting a
# normal distribution in two leaves 13% of the rows there, and a uniform one 10%.
_GAP = 0.2
# A class with fewer rows in either half cannot show that few of them are in the gap.
_LEAST_ROWS = 50


@attrs.frozen(eq=False, kw_only=True)
class RankedColumns:
    """Some rows as standardised numbers, and how much each column says of their labels.

    Attributes
    ----------
    rows : ndarray of shape (n_rows,)
        Their positions in the model.
    weight : ndarray of shape (n_rows,)
    values : ndarray of shape (n_rows, width)
        A category has a column for each of its commonest levels.
    owner : ndarray of shape (width,)
        Which of the user's columns each comes from, counted from the most telling.
    names : list
        Of those columns, in that order.
    statistic, freedom : ndarray of shape (n_columns,)
        Each one's χ² for the labels having equal means, and its degrees of freedom.
    """

    rows: Indices
    weight: Floats
    values: Floats
    owner: Indices
    names: list[Any]
    statistic: Floats
    freedom: Floats

    @classmethod
    def read(cls, samples: Samples) -> Self | None:
        """Return None for stored scores, texts and very wide tables, which are not looked into."""
        if samples.scoring.is_precomputed:
            return None
        samples = samples.thin(_MOST_ROWS, keep_sizes=False)
        blocks = _as_numbers(samples)
        if not blocks:
            return None
        values = np.column_stack([block for _, block in blocks]).astype(float)
        owner = np.repeat(np.arange(len(blocks)), [block[:1].size for _, block in blocks])
        share = samples.weight / samples.weight.sum()
        if (is_gap := np.isnan(values)).any():
            values[is_gap] = 0
            values += is_gap * (share @ values / (share @ ~is_gap).clip(1e-12))
        varies = np.ptp(values, axis=0) > 0
        values, owner = values[:, varies], owner[varies]
        values /= np.abs(values).max(axis=0)  # or their squares might overflow
        values -= share @ values
        values /= np.sqrt(share @ values**2).clip(1e-150)
        statistic = np.bincount(owner, samples.sizes @ samples.mean(values) ** 2, len(blocks))
        freedom = np.bincount(owner, minlength=len(blocks)) * (samples.n_samples - 1.0)
        order = np.argsort(freedom - statistic, kind="stable")
        return cls(
            rows=samples.rows,
            weight=samples.weight,
            values=values,
            owner=np.argsort(order)[owner],
            names=[blocks[k][0] for k in order],
            statistic=statistic[order].astype(float),
            freedom=freedom[order],
        )

    def count_telling(self) -> int:
        """Return how many leading columns it takes, for the rest to say nothing of the labels."""
        statistic, freedom = np.cumsum([self.statistic[::-1], self.freedom[::-1]], axis=1)[:, ::-1]
        rest_tell = (freedom > 0) & (chdtrc(np.maximum(freedom, 1), statistic) < _LEVEL)
        # Columns that say nothing alone may do so together, and then any of them might.
        return int(np.append(rest_tell, False).argmin()) or len(self.names)

    def count_values(self, n_columns: int, proba: Floats) -> float:
        """Return over how many distinct values of the leading columns the narrowest class spreads.

        It is an effective number, to which a rare value adds little. `proba` is each row's
        P(class | features), of shape (n_rows, n_classes).
        """
        value = np.unique(self.values[:, self.owner < n_columns], axis=0, return_inverse=True)[1]
        mass = sparse.csr_array((self.weight, (value.ravel(), np.arange(len(proba))))) @ proba
        sizes = mass.sum(axis=0).clip(1e-300)
        # A small class takes few values only for want of rows, and is scaled up.
        return float(np.min(sizes * sizes.clip(_LEAST_ROWS) / (mass**2).sum(axis=0).clip(1e-300)))

    def share_in_gap(self, likeliest: Indices, n_classes: int) -> float:
        """Return the greatest share of any class's rows that lie near or past a linear boundary.

        The boundaries are Fisher's, fitted to half of the rows and counted on the others. They do
        not read the few leading columns, since one yes-or-no column has a gap whatever it means.

        Parameters
        ----------
        likeliest : ndarray of shape (n_rows,)
            Each row's class, by its scores.
        n_classes : int
        """
        values = self.values[:, self.owner >= _LEADING]
        # Taking every other row of each class halves them all, in whatever order they came.
        order = np.argsort(likeliest, kind="stable")
        fitted, counted = order[::2], order[1::2]
        sizes = np.bincount(likeliest[counted], minlength=n_classes)
        if not values.size or sizes.min() < _LEAST_ROWS:
            return 1.0
        in_class = np.eye(n_classes)[likeliest[fitted]]
        means = in_class.T @ values[fitted] / in_class.sum(axis=0)[:, None]
        residuals = values[fitted] - means[likeliest[fitted]]
        # Each column's variance is raised by one row's worth, as some may be exact copies.
        scatter = residuals.T @ residuals + np.eye(values.shape[1])
        directions = linalg.cho_solve(linalg.cho_factor(scatter), means.T)
        offsets = np.vecdot(means, directions.T) / 2
        own = likeliest[counted]
        at_rows, at_means = values[counted] @ directions - offsets, means @ directions - offsets
        lead = at_rows[np.arange(len(own)), own, None] - at_rows
        usual_lead = np.diag(at_means)[:, None] - at_means
        in_gap = ((lead <= _GAP * usual_lead[own]) & (own[:, None] != range(n_classes))).any(axis=1)
        return float(np.max(np.bincount(own, in_gap, n_classes) / sizes))


def _as_numbers(samples: Samples) -> list[tuple[Any, Floats]]:
    """Return each column's name and its numbers. Each dimension of an embedding is a column."""
    table, rows = samples.scoring.table, samples.rows
    if is_sparse(table.X):
        is_narrow = table.X.shape[1] <= _MOST_WIDTH
        return list(enumerate(take_rows(table.X, rows).toarray().T)) if is_narrow else []
    blocks: list[tuple[Any, Floats]] = []
    for column in table.used:
        if column.kind == "text" or len(blocks) > _MOST_WIDTH:
            return []
        if column.kind == "category":
            commonest = np.argsort(-column.strings.counts, kind="stable")[:_MOST_LEVELS]
            blocks.append((column.name, column.strings.codes[rows, None] == commonest))
        else:
            blocks += [(column.name, each) for each in np.atleast_2d(column.floats[rows].T)]
    return blocks if sum(block[:1].size for _, block in blocks) <= _MOST_WIDTH else []
