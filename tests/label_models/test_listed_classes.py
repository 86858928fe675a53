"""With many classes each row lists a few, and the fit is as good as if it listed all."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from weaksup.label_models import _listed_classes
from weaksup.label_models._annotator_fit import fit_annotators
from weaksup.label_models._listed_classes import WIDTH, Listing
from weaksup.reductions import aggregate_votes


def crowd(n_rows, n_classes, n_votes, rng, n_annotators=20):
    """Return a wide table of votes and the classes. A third of the errors go to a look-alike."""
    truth = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 3)))
    who = np.argsort(rng.random((n_rows, n_annotators)), axis=1)[:, :n_votes]
    is_right = rng.random(who.shape) < np.linspace(0.4, 0.95, n_annotators)[who]
    guess = rng.integers(n_classes, size=who.shape)
    wrong = np.where(rng.random(who.shape) < 1 / 3, truth[:, None] ^ 1, guess)
    votes = np.full((n_rows, n_annotators), -1)
    np.put_along_axis(votes, who, np.where(is_right, truth[:, None], wrong), axis=1)
    return votes, truth


def as_samples(votes, n_classes):
    row, who = np.nonzero(votes >= 0)
    pairs, sample = np.unique(who * n_classes + votes[row, who], return_inverse=True)
    membership = sparse.csr_array((np.ones(len(row)), (row, sample)), (len(votes), len(pairs)))
    return membership, *np.divmod(pairs, n_classes), n_classes


def majority_accuracy(votes, truth):
    support = ((votes[:, :, None] == votes[:, None]) * (votes[:, None] >= 0)).sum(axis=2)
    tied = support == support.max(axis=1, keepdims=True)
    return np.mean((tied * (votes == truth[:, None])).sum(axis=1) / tied.sum(axis=1))


def test_a_crowded_row_keeps_its_gold_and_its_most_voted_labels():
    tally = sparse.csr_array(np.arange(100.0)[None] * [[1], [0]])
    listing = Listing.choose(tally, None, np.array([3, -1]))
    assert listing.classes[0].tolist() == [3, *range(99, 101 - WIDTH, -1), 100]
    assert (listing.classes[1] == 100).all()
    table = np.random.default_rng(0).dirichlet(np.ones(100), 2)
    assert_allclose(listing.spread(listing.take(table), table), table)


@pytest.mark.parametrize("known", ["nothing", "gold", "proba"])
@pytest.mark.parametrize("n_votes", [2, 4])
def test_listing_a_few_classes_is_as_good_as_listing_all(monkeypatch, known, n_votes):
    rng = np.random.default_rng(0)
    votes, truth = crowd(2000, 40, n_votes, rng)
    odds = np.exp(2 * rng.normal(2 * np.eye(40)[truth]))
    options = {
        "gold": {"gold": np.where(np.arange(2000) < 200, truth, -1)},
        "proba": {"proba": odds / odds.sum(axis=1, keepdims=True)},
    }.get(known, {})
    listed = fit_annotators(*as_samples(votes, 40), **options)
    monkeypatch.setattr(_listed_classes, "WIDTH", 40)
    full = fit_annotators(*as_samples(votes, 40), **options)
    right = [np.mean(each.posterior.argmax(axis=1) == truth) for each in (listed, full)]
    assert right[0] > right[1] - 0.01
    assert listed.posterior.max(axis=1).mean() == pytest.approx(right[0], abs=0.05)
    accuracy = (votes == truth[:, None]).sum(axis=0) / (votes >= 0).sum(axis=0)
    errors = [np.abs(each.accuracy - accuracy).mean() for each in (listed, full)]
    assert errors[0] < errors[1] + 0.005
    assert listed.matrix(10).diagonal().mean() == pytest.approx(accuracy[10], abs=0.1)


def test_a_thousand_classes_need_little_more_memory_than_their_posterior():
    votes, truth = crowd(3000, 1000, 3, np.random.default_rng(0))
    tracemalloc.start()
    result = aggregate_votes(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * result.posterior.nbytes
    assert np.mean(result.labels == truth) > majority_accuracy(votes, truth) + 0.02
    assert_allclose(result.posterior.sum(axis=1), 1)
    assert_allclose(result.flip_rates[0].sum(axis=1), 1)
    clear = np.flatnonzero((votes == truth[:, None]).sum(axis=1) == 3)[:300]
    assert_array_equal(result.apply(votes[clear]).labels, truth[clear])
