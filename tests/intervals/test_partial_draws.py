"""The intervals of a very large matrix, from its greatest entries, against those of whole draws."""

import attrs
import numpy as np
import pytest

from weaksup.intervals import CountSampler, NormalSampler, Uncertainty, VertexSampler
from weaksup.mixing import flip_rates_from_mixing

N = 230
EYE, SIZES = np.eye(N), np.full(N, 40.0)
MIXING = 0.7 * EYE + 0.2 * np.roll(EYE, 1, axis=1) + 0.1 / N
RATES = flip_rates_from_mixing(MIXING, SIZES)
IS_GREAT = MIXING > 0.1
WHOLE = Uncertainty(
    sampler=CountSampler(counts=40 * MIXING, prior=np.full((N, N), 1 / N), annotator=None),
    known=np.full((N, N), np.nan),
    sizes=SIZES,
)
LISTED = attrs.evolve(WHOLE, estimate=MIXING)


@pytest.mark.parametrize(
    ("name", "estimate", "is_great"),
    [("mixing_interval", MIXING, IS_GREAT), ("flip_rates_interval", RATES, IS_GREAT.T)],
)
def test_entries_have_the_intervals_of_whole_draws(name, estimate, is_great):
    whole, listed = (np.array(getattr(each, name)(estimate)) for each in (WHOLE, LISTED))
    for cells, tolerance in ((is_great, 0.005), (~is_great, 0.001)):
        expected = whole[:, cells].mean(axis=1)
        assert listed[:, cells].mean(axis=1) == pytest.approx(expected, abs=tolerance)
    assert not np.array_equal(whole, listed)


@pytest.mark.parametrize("name", ["class_share_draws", "diagonal_draws"])
def test_sums_vary_as_in_whole_draws(name):
    whole, listed = (getattr(each, name)() for each in (WHOLE, LISTED))
    assert listed.mean() == pytest.approx(whole.mean(), rel=0.01)
    assert listed.std() == pytest.approx(whole.std(), rel=0.05)


@pytest.mark.parametrize("kind", ["normal", "vertex"])
def test_a_batch_beside_pure_samples_has_the_intervals_of_whole_draws(kind):
    known, sizes = np.vstack([EYE[:-1], np.full(N, np.nan)]), np.append(SIZES[1:] * 10, 1e5)
    mixing = np.nan_to_num(known, nan=1 / N)
    if kind == "normal":
        sampler = NormalSampler(mixing=mixing, covariances={N - 1: 1e-7 * EYE + 1e-8})
    else:
        sampler = VertexSampler(
            masses=0.8 * mixing,
            leaked=0 * EYE,
            inflation=np.ones(N),
            sizes=sizes,
            possible=known != 0,
        )
    whole = Uncertainty(sampler=sampler, known=known, sizes=sizes)
    batch = attrs.evolve(whole, estimate=mixing)
    rates = flip_rates_from_mixing(mixing, sizes)
    for name, estimate in (("mixing_interval", mixing), ("flip_rates_interval", rates)):
        expected, found = (np.array(getattr(each, name)(estimate)) for each in (whole, batch))
        assert not np.array_equal(expected, found)
        assert np.diff(found, axis=0).sum() == pytest.approx(
            np.diff(expected, axis=0).sum(), rel=0.05
        )
    assert batch.class_share_draws().std() == pytest.approx(
        whole.class_share_draws().std(), rel=0.1
    )
