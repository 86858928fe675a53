"""Type aliases shared by the core and by plugins."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["Features", "Floats", "Indices", "Mask", "Seed"]

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
#: Rows in any container that the scorer accepts: an array, a sparse matrix, a data frame, texts.
Features: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | None
