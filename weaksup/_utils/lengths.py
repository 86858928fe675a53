"""The lengths of rows, without the checks in scikit-learn's `normalize`, which slow one row."""

from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from weaksup._utils.containers import is_sparse


def to_length_one(rows: Any) -> Any:
    """Scale each row of an array or a CSR matrix in place, and return it. A row of 0s stays."""
    lengths = row_norms(rows)
    lengths[lengths == 0] = 1
    if is_sparse(rows):
        rows.data /= lengths.repeat(np.diff(rows.indptr))
    else:
        rows /= lengths[:, None]
    return rows
