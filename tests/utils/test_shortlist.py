import numpy as np
import pytest

from weaksup._utils.rows import stable_order
from weaksup._utils.shortlist import Shortlist

RNG = np.random.default_rng(0)
# Whole numbers are told apart by their first three digits.
TABLE = RNG.permuted(np.tile(np.arange(-150.0, 150), (700, 1)), axis=1)


def test_a_shortlist_has_the_greatest_entries_and_the_kept_one():
    assert (np.sort(Shortlist.of(TABLE, 5).take(TABLE)) == np.arange(145, 150)).all()
    listed = Shortlist.of(TABLE, 5, TABLE.argmin(axis=1, keepdims=True))
    assert (np.sort(listed.take(TABLE)) == [-150, 146, 147, 148, 149]).all()


@pytest.mark.parametrize("length", [5, 300])
def test_a_shortlist_loses_nothing_but_the_places_of_the_rest(length):
    listed = Shortlist.of(TABLE, length)
    kept = TABLE * (length >= 150 - TABLE)
    assert listed.lump(TABLE).sum(axis=1) == pytest.approx(TABLE.sum(axis=1))
    assert listed.put(listed.take(TABLE)) @ np.eye(300) == pytest.approx(kept)
    for column, (rows, entries) in enumerate(listed.by_column(listed.take(TABLE))):
        assert np.array_equal(rows, np.flatnonzero(length >= 150 - TABLE[:, column]))
        assert np.array_equal(entries, TABLE[rows, column])


@pytest.mark.parametrize("n_values", [1, 7, 10**9])
def test_the_stable_order_is_numpys(n_values):
    values = RNG.integers(n_values, size=5000) / 3
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))
