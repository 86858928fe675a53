"""New rows' numbers are read as one block, whatever their types, and always encode finitely."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from weaksup._utils.containers import number_columns
from weaksup.scoring._features import FeatureEncoder

COLUMNS = {"count": [1, None, 3], "size": [None, 0.5, 1.5], "flag": [True, False, None]}
FRAMES = {
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("wanted", [[0, 1, 2, 3], [2, 3]])
def test_numbers_with_gaps_are_read_at_once(library, wanted):
    frame = FRAMES[library](COLUMNS | {"word": ["a", "b", "c"]})
    found, block = number_columns(frame, np.array(wanted))
    assert found.tolist() == wanted[:-1]
    assert_array_equal(block, np.array([*COLUMNS.values()], dtype=float).T[:, found])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_greatest_float_is_encoded_as_a_far_value(container):
    X = np.random.default_rng(0).normal(scale=0.01, size=(50, 1))
    greatest = np.finfo(float).max
    new = container(np.array([[-greatest], [-1e6], [1e6], [greatest]]))
    for rows in (X, np.vstack([X, [greatest]])):
        encoded = sparse.csr_array(FeatureEncoder().fit(container(rows)).transform(new)).toarray()
        assert np.isfinite(encoded).all()
        assert encoded[0] < encoded[1] <= encoded[2] < encoded[3]
