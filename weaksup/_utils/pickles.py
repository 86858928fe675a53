"""Pickles that are small, name the version which made them, and warn when another loads them.

Pickles call `_check_version` and `_build` by their paths. Keep both where they are, or a later
version will fail to load a pickle before it can say why.
"""

import pickle
import warnings
import zlib
from collections.abc import Callable
from typing import Any, SupportsIndex, cast

import attrs
import numpy as np
from sklearn.base import BaseEstimator

from weaksup._utils.containers import is_sparse
from weaksup._utils.version import __version__
from weaksup.exceptions import VersionWarning

# An attribute that an estimator has only between `_build` and `__setstate__`.
_HAD_STAMP = "_had_stamp"


class _Stamp:
    """Becomes a call of `_check_version` in a pickle."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _check_version, (__version__,)


# A pickle holds an object once however often it occurs, so one stamp makes one warning for a load.
_STAMP = _Stamp()


class Stamped:
    """A base class for results, whose pickles give a `VersionWarning` in another version.

    The version is stored ahead of the object's class and contents. The warning thus comes first,
    even if the rest can no longer be loaded. Reductions and backends already have this.
    """

    __slots__ = ()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        # This form suits every protocol. That of 0 and 1 skips `__setstate__` for an empty state.
        create, arguments, *contents = cast(tuple[Any, ...], super().__reduce_ex__(2))
        return _build, (_STAMP, create, *arguments), *contents


class StampedEstimator(Stamped, BaseEstimator):
    """An estimator that also warns if its pickle has no stamp."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        if not vars(self).pop(_HAD_STAMP, False):
            _warn("0.1.0.dev0 or earlier")
        super().__setstate__(state)  # type: ignore[no-untyped-call]


class Compressed:
    """A base class for attrs classes of large arrays, whose pickles are to be small.

    A pickle holds the fields alone, so whatever is cached beside them is computed again.
    """

    def __getstate__(self) -> bytes:
        return zlib.compress(pickle.dumps(attrs.asdict(self, recurse=False)))  # type: ignore[arg-type]

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(zlib.decompress(state)))


def to_few_digits(values: Any) -> Any:
    """Return a dense or sparse array as float32 with 10 binary digits, which compress to half."""
    rounded = values.astype(np.float32)
    cells = rounded.data if is_sparse(rounded) else rounded
    fraction, exponent = np.frexp(cells)
    cells[...] = np.ldexp(np.rint(fraction * 2**10), exponent - 10)
    return rounded


def _check_version(version: str) -> None:
    if version != __version__:
        _warn(version)


def _build(stamp: None, create: Callable[..., Any], *arguments: Any) -> Any:
    """Create an empty object, as pickle would. The stamp was checked when it was loaded."""
    empty = create(*arguments)
    if isinstance(empty, StampedEstimator):
        vars(empty)[_HAD_STAMP] = True
    return empty


def _warn(version: str) -> None:
    warnings.warn(
        f"This pickle was made by weaksup {version}, and is being loaded by weaksup {__version__}. "
        "It may fail, or give wrong results. Fit again with this version: from_config builds the "
        "estimator from a config that to_config saved.",
        VersionWarning,
        stacklevel=3,
    )
