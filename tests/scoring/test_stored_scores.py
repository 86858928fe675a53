"""Stored scores are read in the right order, or refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from weaksup.reductions import LabelNoiseClassifier, RejectOptionClassifier
from weaksup.scoring._headings import match_headings


def stored(n_classes, n_rows=1000):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_classes, size=n_rows)
    proba = softmax(rng.normal(size=(n_rows, n_classes)) + 7 * np.eye(n_classes)[truth], axis=1)
    y = np.where(rng.random(n_rows) < 0.2, rng.integers(n_classes, size=n_rows), truth)
    return 0.8 * proba + 0.2 / n_classes, y, truth


def fit(X, y):
    return LabelNoiseClassifier(scorer="precomputed", random_state=0).fit(X, y)


@pytest.mark.parametrize(
    ("headings", "names", "has_batch", "expected"),
    [
        (["p_dog", "p_cat"], ["cat", "dog"], False, [1, 0]),
        (["P(Dog)", "P(Cat)"], ["cat", "dog"], False, [1, 0]),
        (["big_cat_score", "cat_score"], ["cat", "big cat"], False, [1, 0]),
        (["p11", "p1", "p2"], [1, 2, 11], False, [1, 2, 0]),
        (["class-1", "class-0"], [0, 1], False, [1, 0]),
        (["p_1", "p_-1"], [-1, 1], False, [1, 0]),
        (["1", "0"], [0.0, 1.0], False, [1, 0]),
        (["true", "false"], [False, True], False, [1, 0]),
        (["A", "a"], ["a", "A"], False, [1, 0]),
        ([5, 1, 2, 3], [1, 2, 3], False, [1, 2, 3]),
        (["p_a", "p_b", "p_other"], ["a", "b"], True, [0, 1, 2]),
        (["a", "b", "c", "-1"], ["a", "b"], True, [0, 1, 3]),
        (["first", "second"], ["cat", "dog"], False, None),
        (["p0", "p1", "p2"], [1, 2, 3], False, None),
        ([0, 1, 2], [0, 1], True, None),
        (["column_0", "column_1", "column_2"], [0, 1], True, None),
    ],
)
def test_headings_are_matched(headings, names, has_batch, expected):
    assert match_headings(headings, names, has_batch) == expected


@pytest.mark.parametrize(
    ("headings", "has_batch"),
    [
        (["p_dog", "p_kitten"], False),
        (["old_cat", "old_dog", "new_cat", "new_dog"], False),
        (["cat", "dog", "dog"], False),
        (["cat", "dog", "eel", "fox"], True),
    ],
)
def test_ambiguous_headings_are_refused(headings, has_batch):
    with pytest.raises(ValueError, match="Name each column after its label"):
        match_headings(headings, ["cat", "dog"], has_batch)


def test_a_frame_in_any_order_and_with_spare_columns_is_the_same_as_an_array():
    proba, y, _ = stored(3)
    names = np.array(["ant", "bee", "cow"])
    frame = pd.DataFrame(0.9 * proba[:, ::-1], columns=[f"p({each})" for each in names[::-1]])
    frame.insert(1, "p(dog)", 0.1)
    expected, found = fit(proba, names[y]), fit(frame, names[y])
    assert_allclose(found.mixing_, expected.mixing_, atol=1e-6)
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(found.predict(frame.to_numpy()), expected.predict(proba))


def test_a_batchs_column_comes_first_in_a_frame_without_headings():
    proba, y, _ = stored(3)
    reduction = RejectOptionClassifier(scorer="precomputed", random_state=0)
    y = np.where(np.arange(1000) % 3, stored(3)[2], 0) - 1
    proba = proba @ np.array([[1, 0, 0], [1 / 3, 2 / 3, 0], [1 / 3, 0, 2 / 3]])
    expected = reduction.fit(proba, y).mixing_
    assert_allclose(reduction.fit(pd.DataFrame(proba), y).mixing_, expected)


@pytest.mark.parametrize("order", [[1, 0], [0, 2, 1], [1, 2, 3, 0], [1, 0, *range(2, 10)]])
@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_columns_in_another_order_are_an_error(order):
    proba, y, _ = stored(len(order))
    with pytest.raises(ValueError, match="seem to be in the wrong order"):
        fit(proba[:, order], y)


@pytest.mark.parametrize("n_classes", [2, 30])
def test_scores_that_say_nothing_are_in_no_wrong_order(n_classes):
    proba, y, _ = stored(n_classes)
    with pytest.warns(UserWarning, match="do not tell the .* apart"):
        fit(proba[::-1], y)


def test_rounding_may_add_up_over_many_classes():
    proba, y, truth = stored(50, 3000)
    assert proba.round(2).sum(axis=1).min() < 0.9
    assert np.mean((y != truth)[fit(proba.round(2), y).label_errors()]) > 0.9
    with pytest.raises(ValueError, match="sum to 1"):
        fit(0.8 * proba, y)


@pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")
def test_weak_scores_of_many_tiny_classes_are_refused_only_in_a_wrong_order():
    rng, y = np.random.default_rng(0), np.arange(1800) % 600
    scores = softmax(3 * (rng.standard_normal((1800, 600)) + 2.5 * np.eye(600)[y]), axis=1)
    fit = LabelNoiseClassifier(scorer="precomputed", random_state=0).fit
    assert not len(fit(scores, y).label_errors())
    with pytest.raises(ValueError, match="wrong order"):
        fit(np.roll(scores, 1, axis=1), y)
