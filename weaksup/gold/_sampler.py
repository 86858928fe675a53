"""Plausible counts of the true classes, from gold rows, whatever the noise is like."""

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from weaksup.intervals import MixingSampler
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices

# Cells of draws by gold rows, and of the drawn tables, that are held at once.
_CELLS_AT_ONCE = 1_000_000
# Drawn classes from posteriors that are much too sure would be rare and huge, so this is a limit.
_MOST_UNDERSTATED = 4.0


@attrs.frozen(eq=False, kw_only=True)
class GoldSampler(MixingSampler):
    """The uncertainty of a table that counts each class among the rows of each of some cells.

    The posteriors count the unchecked rows, and may be wrong. The gold rows' held-out residuals
    measure by how much, so adding them leaves no bias. This is prediction-powered inference [1]_,
    with the folds of [2]_. The error of the sum has two parts:

    - The residuals are a sample, and get random weights as in a Bayesian bootstrap. A hundred rows
      often miss a rare error, so in each draw half of them take a class from their posterior.
    - The posteriors may miss it too. So each kind of row gets imagined gold rows, of any class.
      Where no real one was checked, they stand for the whole kind.

    Attributes
    ----------
    counts : ndarray of shape (n_cells, n_classes)
        The sum of the posteriors, which are certain for gold rows.
    cells : sparse array of shape (n_gold, n_cells)
    truth, stands_for, weight : ndarray of shape (n_gold,)
        A gold row's class, the unchecked weight that it stands for, and its own weight.
    unit : ndarray of int, of shape (n_gold,)
        From 0, with one number for related rows.
    held_out : ndarray of shape (n_gold, n_classes)
    unchecked : ndarray of shape (n_kinds, n_cells, n_classes)
        The part of `counts` that is from the unchecked rows of each kind.
    per_gold_row : ndarray of shape (n_kinds,)
        Their weight for each unit of gold rows of the kind, which is infinite if it has none.
    imagined : float
        How many imagined rows each cell gets, of each kind.
    weak : MixingSampler, optional
        That of the same cells without gold, which knows what their flip rates are.

    References
    ----------
    .. [1] Angelopoulos, Bates, Fannjiang, Jordan and Zrnic (2023), Prediction-powered inference.
    .. [2] Zrnic and Candès (2024), Cross-prediction-powered inference.
    """

    counts: Floats
    cells: sparse.csr_array
    truth: Indices
    stands_for: Floats
    weight: Floats
    unit: Indices
    held_out: Floats
    unchecked: Floats
    per_gold_row: Floats
    imagined: float
    weak: MixingSampler | None = None

    @property
    def unbiased(self) -> Floats:
        """The counts with the residuals added. Some may be negative."""
        return np.asarray(self.counts + self.cells.T @ (self.stands_for[:, None] * self._residual))

    @property
    def _residual(self) -> Floats:
        return np.asarray((self.truth[:, None] == np.arange(self.counts.shape[1])) - self.held_out)

    def draw_counts(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Return plausible counts, of shape (n_draws, n_cells, n_classes)."""
        draws = np.tile(self.unbiased, (n_draws, 1, 1))
        at_once = _CELLS_AT_ONCE // (self.cells.nnz + self.counts.size) + 1
        for batch in gen_batches(n_draws, at_once):
            draws[batch] += self._sampling_error(batch.stop - batch.start, rng)
        for unchecked, per_gold_row in zip(self.unchecked, self.per_gold_row, strict=True):
            draws += self._imagined_rows(unchecked, per_gold_row, n_draws, rng)
        return draws

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        sizes = self.counts.sum(axis=1, keepdims=True)
        return np.asarray(self.draw_counts(n_draws, rng) / sizes.clip(1e-300))

    def flip_rates(self, joint: Floats) -> Floats:
        return normalize(joint) if self.weak is None else self.weak.flip_rates(joint)

    def _sampling_error(self, n_draws: int, rng: np.random.Generator) -> Floats:
        n_gold, n_classes = self.held_out.shape
        # Related rows err together, so they share their random numbers.
        is_real, uniform, chance = rng.random((3, n_gold, n_draws))[:, self.unit]
        classes = np.where(is_real < 0.5, self.truth[:, None], _pick(self.held_out, uniform))
        # The second term is the chance in the unchecked rows' own classes.
        size = np.sqrt(self.stands_for**2 + self.stands_for * self.weight)
        exponential = -np.log1p(-chance)
        # Posteriors that are surer than the residuals allow must not narrow the interval.
        expected = size**2 @ np.vecdot(self.held_out, 1 - self.held_out)
        observed = size**2 @ np.sum(self._residual**2, axis=1)
        stretch = np.sqrt(np.clip(observed / (expected + 1e-300), 1, _MOST_UNDERSTATED))
        factor = np.where(is_real < 0.5, 1, stretch) * size[:, None] * (exponential - 1)
        # A residual is a class less a posterior. Each is added up by itself, in every draw's cells.
        (row, cell), n_cells = self.cells.tocoo().coords, self.cells.shape[1]
        place = (cell[:, None] + n_cells * np.arange(n_draws)).ravel()
        factor = (self.cells.data[:, None] * factor[row]).ravel()
        starts = n_draws * self.cells.indptr.astype(np.intp)
        adding = sparse.csc_array((factor, place, starts), (n_draws * n_cells, n_gold))
        keys = place * n_classes + classes[row].ravel()
        drawn = np.bincount(keys, factor, n_draws * self.counts.size)
        error = drawn - (adding @ self.held_out).ravel()
        return np.asarray(error.reshape(n_draws, n_cells, n_classes))

    def _imagined_rows(
        self, unchecked: Floats, per_gold_row: float, n_draws: int, rng: np.random.Generator
    ) -> Floats:
        """Move some of each cell's unchecked rows to one of the classes that they may be."""
        sizes, shape = unchecked.sum(axis=1), (len(unchecked), n_draws)
        moved = rng.standard_gamma(self.imagined, shape).clip(1e-300) * per_gold_row
        moved = np.minimum(moved, sizes[:, None])
        # In half of the draws the row is of the cell's usual class, so that errors can be few too.
        unusual = _pick(1.0 * (unchecked > 0), rng.random(shape))
        classes = np.where(rng.random(n_draws) < 0.5, unchecked.argmax(axis=1)[:, None], unusual)
        target = classes[..., None] == np.arange(unchecked.shape[1])
        change = target - (unchecked / sizes[:, None].clip(1e-300))[:, None]
        return np.asarray((moved[..., None] * change).swapaxes(0, 1))


def _pick(odds: Floats, uniform: Floats) -> Indices:
    """Turn uniform numbers of shape (n_rows, n_draws) into classes, at each row's odds."""
    # Laid end to end, the rows' edges can all be searched at once.
    row = np.arange(len(odds))[:, None]
    edges = (row + normalize(odds).cumsum(axis=1).clip(max=1)).ravel()
    found = np.searchsorted(edges, row + uniform, side="right") - row * odds.shape[1]
    return np.asarray(found.clip(0, odds.shape[1] - 1))
