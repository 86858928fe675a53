"""Errors are counted fairly, whether or not the weak labels' own errors follow the features."""

import numpy as np
import pytest
from planted_votes import classes, flip, rules

from weaksup.reductions import CrowdClassifier, LabelingFunctionClassifier, PartialLabelClassifier

pytestmark = pytest.mark.filterwarnings("ignore::weaksup.IdentificationWarning")

N_ROWS = 2000


def distractors(X, y, rng, follow):
    """A wrong candidate appears at random, or where a column of no other use says so."""
    drawn = X[:, 3:6] if follow else rng.normal(size=(len(y), 3))
    return (drawn > 0.3) | (y[:, None] == np.arange(3))


def keywords(X, y, rng, follow):
    """Each rule also fires on some rows of the other classes."""
    names, drawn = np.arange(3).repeat(2), X[:, 3:9] if follow else rng.normal(size=(len(y), 6))
    return np.where(drawn > 1.3, names, rules(y, names, rng, recall=0.4, leak=0))


def annotators(X, y, rng, follow):
    """Each annotator has a label that they give to some rows, whatever their class."""
    drawn = X[:, 3:6] if follow else rng.normal(size=(len(y), 3))
    said = np.column_stack([flip(y, 0.1, rng) for _ in range(3)])
    return np.where(drawn > 0.7, np.arange(3), said)


def counted_and_true_error(reduction, weaken, follow, seed):
    rng = np.random.default_rng(seed)
    X, y = classes([1 / 3] * 3, 4 * N_ROWS, rng, gap=2.5)
    X = np.hstack([X, rng.normal(size=(len(y), 4))])
    weak = weaken(X[:N_ROWS], y[:N_ROWS], rng, follow)
    fitted = reduction(criterion="accuracy", random_state=0).fit(X[:N_ROWS], weak)
    return fitted.risks_ @ fitted.class_shares_, np.mean(fitted.predict(X[N_ROWS:]) != y[N_ROWS:])


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize(
    ("reduction", "weaken"),
    [
        (PartialLabelClassifier, distractors),
        (LabelingFunctionClassifier, keywords),
        (CrowdClassifier, annotators),
    ],
)
def test_risks_are_not_too_low(reduction, weaken, follow):
    runs = [counted_and_true_error(reduction, weaken, follow, seed) for seed in range(2)]
    counted, error = np.mean(runs, axis=0)
    # Where the errors follow the features the count is a guess, which should err on the safe side.
    assert error - 0.04 < counted < error + (0.1 if follow else 0.03)
