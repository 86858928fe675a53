"""Checks of parameters, with messages that say what came and what was expected."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from weaksup._utils.containers import as_rows, column_names, count_rows, is_frame, match_columns
from weaksup.typing import Features


def check_level(value: object, name: str) -> float:
    """Return a probability, or refuse one not strictly between 0 and 1 by its parameter's name."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number between 0 and 1, got {value!r}.")
    return float(value)


def draw_seed(random_state: Any) -> int:
    """Return an integer seed for a `random_state`. None leaves NumPy's global generator alone."""
    state = np.random.RandomState() if random_state is None else random_state
    return int(check_random_state(state).randint(2**31 - 2))


def check_choice(value: object, name: str, valid: Iterable[str]) -> None:
    """Refuse a value that is not one of the valid names."""
    valid = list(valid)
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"Unknown {name} {value!r}. {suggest(value, valid)}")


def suggest(name: object, valid: Iterable[str]) -> str:
    """Say which valid names are nearest to a wrong one, and list them all."""
    valid = sorted(valid)
    nearest = " or ".join(map(repr, get_close_matches(str(name).lower(), valid)))
    choices = f"The choices are {', '.join(map(repr, valid))}." if valid else "There are none."
    return f"Did you mean {nearest}? {choices}" if nearest else choices


def check_rows(estimator: Any, X: Features, *, reset: bool = False) -> Features:
    """Return X as rows with the columns that `fit` saw, in their order. In `fit`, pass `reset`."""
    X = as_rows(X)
    if reset:
        # feature_names_in_ would miss columns that are numbered.
        estimator._columns = column_names(X)
    else:
        check_is_fitted(estimator)
        if not count_rows(X):
            raise ValueError("X has no rows.")
        if estimator._columns is not None and is_frame(X):
            return match_columns(X, estimator._columns)
        if len(getattr(X, "shape", ())) == 1 and hasattr(estimator, "n_features_in_"):
            raise ValueError("X has one dimension. Reshape your data into rows and columns.")
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return X
