"""Bad input gets an error that names its cause, and no call harms what the user has."""

import pickle
import random
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import REDUCTIONS, SUPERVISED, answer, make, problem
from scipy.sparse import eye_array
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from weaksup.labels import MAX_CLASSES

pytestmark = pytest.mark.usefixtures("few_trees")


def spoil(X, value):
    X = X.copy()
    X[7] = value
    return X


# What replaces the arguments of fit, and what the message must say.
BAD_ROWS = {
    "no rows": (
        lambda X, y: {"X": X[:0], "y": y if y is None else y[:0]},
        r"no (\w+ )?(row|vote)|0 sam",
    ),
    "infinity": (lambda X, y: {"X": spoil(X, np.inf)}, "X contains infinity"),
    "short weights": (lambda X, y: {"sample_weight": [1, 2]}, "400 rows, but sample_weight"),
    "negative weight": (lambda X, y: {"sample_weight": spoil(X[:, 0], -1)}, "not negative"),
    "missing weight": (lambda X, y: {"sample_weight": spoil(X[:, 0], np.nan)}, "sample_weight"),
    "no weight": (lambda X, y: {"sample_weight": 0 * X[:, 0]}, "sample_weight is zero"),
}
BAD_LABELS = {
    "one class": (lambda X, y: {"y": np.ones_like(y)}, "one class|no unlabeled row"),
    "unequal lengths": (lambda X, y: {"y": y[:-1]}, "X has 400 rows, but y"),
    "continuous": (lambda X, y: {"y": X[:, 0]}, "y holds continuous values"),
    "ids": (lambda X, y: {"y": np.arange(len(X))}, "y has 400 distinct .* id column"),
    "no labels": (lambda X, y: {"y": None}, "requires y"),
    "short groups": (lambda X, y: {"groups": [1, 2]}, "400 rows, but groups"),
}
BAD = BAD_ROWS | BAD_LABELS
CASES = [(n, case) for n in REDUCTIONS for case in (BAD if n in SUPERVISED else BAD_ROWS)]


@pytest.mark.parametrize(("name", "case"), CASES)
def test_bad_input_is_explained_and_leaves_nothing_fitted(name, case):
    (X, y, _), (change, message) = problem(name), BAD[case]
    reduction = make(name, scorer=None) if name in SUPERVISED else make(name)
    with pytest.raises(ValueError, match=message):
        reduction.fit(**{"X": X, "y": y} | change(X, y))
    with pytest.raises(NotFittedError):
        check_is_fitted(reduction)


@pytest.mark.parametrize("name", [n for n in SUPERVISED if n not in ("co_training", "novelty")])
def test_logits_are_not_taken_for_probabilities(name):
    X, y, _ = problem(name)
    with pytest.raises(ValueError, match="apply a softmax"):
        make(name, scorer="precomputed").fit(X[:, :2] - 3, y)


@pytest.mark.parametrize("name", SUPERVISED)
def test_too_many_classes_are_refused(name):
    y = np.tile(np.arange(MAX_CLASSES + 1), 3)
    with pytest.raises(ValueError, match=f"at most {MAX_CLASSES}"):
        make(name).fit(np.zeros((len(y), 2)), y)


def test_rates_that_cannot_sum_to_one_are_refused():
    X, y, _ = problem("label_noise")
    with pytest.raises(ValueError, match="Each row of flip_rates must be able to sum to 1"):
        make("label_noise", flip_rates=[[0.9, 0.3], [0.1, 0.7]]).fit(X, y)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_failed_refit_keeps_the_earlier_fit(name):
    X, y, _ = problem(name)
    fitted = make(name).fit(X, y)
    expected = answer(fitted, X)
    with pytest.raises(ValueError, match="infinity"):
        fitted.fit(spoil(X, np.inf)[:, :4], y)
    assert_array_equal(answer(fitted, X), expected)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_fit_changes_no_data_scorer_or_global_random_state(name):
    X, y, _ = problem(name)
    weight, reduction = np.ones(len(X)), make(name, random_state=None)

    def state():
        scorer = getattr(reduction, "scorer", None)
        return pickle.dumps((X, y, weight, scorer, random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = state()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # any seed must pass
        answer(reduction.fit(X, y, sample_weight=weight), X)
    assert state() == before


@pytest.mark.parametrize(
    "y", [[{0}, {0, 1}], [frozenset("a"), frozenset("b")], [[0], [0, 1]], np.eye(2), eye_array(2)]
)
def test_several_labels_to_a_row_point_to_the_reductions_that_take_them(y):
    with pytest.raises(ValueError, match=r"one label for each row.*PartialLabelClassifier"):
        make("label_noise").fit([[0], [1]], y)
