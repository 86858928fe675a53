import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from weaksup.mixing import normalize
from weaksup_reductions.topics import TopicModel


def corpus(n_documents=1000, length=200, n_words=300):
    """Return counts, topics and shares. Word ℓ is topic ℓ's only anchor. Topic 0 is commonest."""
    rng = np.random.default_rng(0)
    topics = rng.gamma(1, size=(3, n_words)) + 0.1
    topics[:, :3] = np.eye(3) * n_words / 20
    topics, shares = normalize(topics), rng.dirichlet([0.4, 0.3, 0.2], n_documents)
    return sparse.csr_array(rng.multinomial(length, shares @ topics)), topics, shares


def total_variation(found, truth):
    return np.abs(found - truth).sum(axis=1).mean() / 2


COUNTS, TOPICS, SHARES = corpus()
FITTED = TopicModel(3).fit(COUNTS)


def test_planted_topics_shares_and_anchors_are_recovered_commonest_first():
    assert_array_equal(FITTED.anchors_, [0, 1, 2])
    assert_allclose(FITTED.components_.sum(axis=1), 1)
    assert total_variation(FITTED.components_, TOPICS) < 0.05
    assert total_variation(FITTED.mixing_, SHARES) < 0.07
    assert_allclose(FITTED.shares_, SHARES.mean(axis=0), atol=0.02)
    assert_array_equal(FITTED.transform(COUNTS), FITTED.mixing_)


def test_em_improves_on_the_anchors():
    counts, topics, _ = corpus(length=1000, n_words=20)
    first, refined = (TopicModel(3, max_iter=n).fit(counts).components_ for n in (0, 50))
    assert total_variation(refined, topics) < total_variation(first, topics) / 2


def test_short_documents_do_not_sharpen_the_topics():
    counts, topics, _ = corpus(20_000, length=6, n_words=100)
    assert total_variation(TopicModel(3).fit(counts).components_, topics) < 0.1


@pytest.mark.parametrize(
    "convert",
    [
        lambda counts: counts.toarray().tolist(),
        sparse.coo_matrix,
        lambda counts: pd.DataFrame(counts.toarray()).astype(pd.SparseDtype(int, 0)),
        lambda counts: pl.DataFrame(counts.toarray()),
        lambda counts: counts[::-1],
        lambda counts: sparse.vstack([counts, sparse.csr_array((500, 300))]),
    ],
    ids=["list", "coo", "sparse pandas", "polars", "row order", "empty documents"],
)
def test_any_form_of_the_counts_gives_the_same_topics(convert):
    found = TopicModel(3, random_state=5).fit(convert(COUNTS))
    assert_allclose(found.components_, FITTED.components_, atol=1e-7)


def test_a_frames_words_are_matched_by_name():
    frame = pd.DataFrame(COUNTS.toarray()).add_prefix("w")
    model = TopicModel(3).fit(frame)
    assert model.feature_names_in_[model.anchors_].tolist() == ["w0", "w1", "w2"]
    assert_allclose(model.transform(frame.iloc[:9, ::-1]), FITTED.mixing_[:9], atol=1e-6)


def test_repeated_entries_are_added_and_the_input_is_left_alone():
    halves = np.repeat(COUNTS.data / 2, 2), np.repeat(COUNTS.indices, 2), 2 * COUNTS.indptr
    counts = sparse.csr_array(halves, COUNTS.shape)
    before = pickle.dumps(counts)
    assert_allclose(TopicModel(3).fit(counts).components_, FITTED.components_, atol=1e-7)
    assert pickle.dumps(counts) == before


def test_weights_count_documents_and_may_sum_to_one():
    weight = np.arange(1000) % 3
    weighted = TopicModel(3).fit(COUNTS, sample_weight=weight)
    repeated = TopicModel(3).fit(COUNTS[np.repeat(np.arange(1000), weight)])
    assert_allclose(weighted.components_, repeated.components_, atol=1e-7)
    scaled = TopicModel(3).fit(COUNTS, sample_weight=np.full(1000, 1e-3))
    assert_allclose(scaled.components_, FITTED.components_, atol=1e-7)


def test_an_empty_document_gets_the_shares_of_the_corpus():
    assert_allclose(FITTED.transform(np.zeros((1, 300))), [FITTED.shares_])


def test_a_document_of_words_that_no_other_uses_takes_no_topic():
    found = TopicModel(3).fit(sparse.block_diag([COUNTS, np.ones((1, 50))]))
    assert total_variation(found.components_[:, :300], TOPICS) < 0.05


def test_a_large_vocabulary_is_never_made_dense():
    counts = sparse.hstack([COUNTS, sparse.csr_array((1000, 100_000))])
    tracemalloc.start()
    found = TopicModel(3).fit(counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 100_000  # one byte for each cell of the counts
    assert total_variation(found.components_[:, :300], TOPICS) < 0.05


@pytest.mark.parametrize(
    ("model", "counts", "weight", "message"),
    [
        (TopicModel(3), [[1, 0, 2], [3, 0, 0]], None, "need as many anchor words, but .* use 2"),
        (TopicModel(), np.zeros((3, 4)), None, "use 0"),
        (TopicModel(), [[1, -1]], None, "must hold counts"),
        (TopicModel(), [[1, 1]], [-1], "sample_weight must be finite and not negative"),
        (TopicModel(), ["a text", "another"], None, "CountVectorizer"),
        (TopicModel(0), [[1, 1]], None, "n_components == 0"),
    ],
)
def test_bad_input_is_refused(model, counts, weight, message):
    with pytest.raises(ValueError, match=message):
        model.fit(counts, sample_weight=weight)
