import numpy as np
import pytest
from numpy.testing import assert_allclose

from weaksup.gold._choice import choose_rows, odds_of_choice
from weaksup.gold._kinds import Kinds


@pytest.mark.parametrize("n_rows", [1, 17, 49, 50, 80])
def test_rows_are_distinct(n_rows):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows = choose_rows(rng.dirichlet([0.1] * 3, 50), n_rows, rng)
        assert len(set(rows)) == len(rows) == min(n_rows, 50)


def test_rows_are_drawn_at_their_odds():
    rng = np.random.default_rng(0)
    posterior = rng.dirichlet([0.5] * 3, 40)
    counts = np.bincount(np.concatenate([choose_rows(posterior, 8, rng) for _ in range(2000)]))
    odds = odds_of_choice(np.sum(posterior**2, axis=1))
    assert_allclose(counts / 2000, 8 * odds / odds.sum(), atol=4 * 0.5 / np.sqrt(2000))


def test_the_way_of_choosing_is_read_from_the_choice():
    rng = np.random.default_rng(0)
    posterior = rng.dirichlet([0.5] * 3, 4000)
    odds = odds_of_choice(np.sum(posterior**2, axis=1))

    def chances(rows):
        kinds = Kinds.find(posterior.__getitem__, odds, rows, np.setdiff1d(range(4000), rows), rng)
        return kinds(posterior), kinds.power

    kind, power = chances(rng.permutation(4000)[:600])
    assert not kind.any()
    assert power < 0.3
    kind, power = chances(choose_rows(posterior, 600, rng))
    assert not kind.any()
    assert power > 0.7
    worst = np.argsort(posterior[:, 0])[:30]
    kind, _ = chances(worst)
    assert np.isin(kind, kind[worst]).sum() == 30
