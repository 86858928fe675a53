"""Every reduction gives the same answer for any type of label, and gives the user's labels back."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from problems import SUPERVISED, answer, make, problem

# The two labels, in order, and the container of a column of them with None for a gap.
KINDS = {
    "-1 and 1": ((-1, 1), lambda v: np.array(v, dtype=float)),
    "1 and 2": ((1, 2), list),
    "bool": ((False, True), list),
    "strings": (("cat", "dog"), list),
    "whole floats": ((3.0, 7.0), lambda v: np.array(v, dtype=np.float32)),
    "categorical": (("cat", "dog"), lambda v: pd.Categorical(v, ["unused", "dog", "cat"])),
    "nullable integers": ((1, 2), lambda v: pd.Series(v, dtype="Int64")),
    "nullable bool": ((False, True), lambda v: pd.Series(v, dtype="boolean")),
    "nullable strings": (("cat", "dog"), lambda v: pd.Series(v, range(len(v), 0, -1), "string")),
    "polars integers": ((1, 2), pl.Series),
    "polars categorical": (("cat", "dog"), lambda v: pl.Series(v, dtype=pl.Categorical)),
}


@cache
def reference(name):
    X, y, _ = problem(name)
    return X, y, make(name).fit(X, y)


def relabel(name, y, labels, column):
    table = np.array([*labels, None], dtype=object)
    if name == "partial_labels":
        return [set(table[:2][row]) for row in y]
    if name == "crowd":
        columns = {f"annotator {k}": column(table[votes].tolist()) for k, votes in enumerate(y.T)}
        return (pl if isinstance(column([]), pl.Series) else pd).DataFrame(columns)
    return column(table[y].tolist())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SUPERVISED)
def test_any_type_of_label_gives_the_same_answer(name, kind):
    (X, y, expected), (labels, column) = reference(name), KINDS[kind]
    reduction = make(name)
    if -1 in labels and hasattr(reduction, "unlabeled"):
        reduction.set_params(unlabeled=None)
    if name == "pu" and isinstance(labels[1], str):
        reduction.set_params(pos_label=labels[1])
    fitted = reduction.fit(X, relabel(name, y, labels, column))
    assert_array_equal(answer(fitted, X), answer(expected, X))
    if name not in ("demix", "novelty"):  # which do not predict the labels of y
        known = expected.predict(X) < 2
        assert fitted.predict(X)[known].tolist() == [labels[k] for k in expected.predict(X)[known]]


@pytest.mark.parametrize("name", [name for name in SUPERVISED if hasattr(make(name), "unlabeled")])
def test_a_minus_one_that_may_be_a_class_names_the_parameter_that_settles_it(name):
    X, y, truth = problem(name)
    signed = np.where(y < 0, np.nan, 2.0 * y - 1)
    signed[0] = np.nan
    with pytest.raises(ValueError, match="set unlabeled=None"):
        make(name).fit(X, signed)
    if truth.max() == 1:  # otherwise one known class and a batch is the only reading
        with pytest.raises(ValueError, match="set unlabeled=None"):
            make(name).fit(X, np.where(y == 1, 1, -1))
