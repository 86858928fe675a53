"""Read the public data sets, in the layout that docs/benchmarks.md gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

T = TypeVar("T")

# Every set is named, so that a missing file is an error and no mean changes its meaning.
CLEAN = [
    "dna",
    "letter",
    "magic",
    "mnist",
    "mushroom",
    "optdigits",
    "phoneme",
    "satellite",
    "shuttle",
    "spambase",
]
RULES = ["claude9", "imdb", "semeval", "sms", "trec", "youtube"]
SMOKE_ROWS = 400


class Data(NamedTuple):
    """The folder of data sets, and whether this is a smoke run, which only tries the code."""

    folder: Path | None
    is_smoke: bool

    def size(self, full: T, smoke: T) -> T:
        return smoke if self.is_smoke else full

    def some(self, items: list[T]) -> list[T]:
        """Return all the items, or in a smoke run the first."""
        return self.size(items, items[:1])

    def path(self, name: str) -> Path:
        if self.folder is None:
            raise FileNotFoundError(f"This table reads {name}. Give its place with --data FOLDER.")
        return self.folder / name

    def arrays(self, name: str) -> dict[str, Any]:
        """Return the arrays of an .npz file, with narrow numbers widened."""
        wide = {"f": float, "i": int}
        with np.load(self.path(f"{name}.npz")) as file:
            return {
                key: array.astype(wide.get(array.dtype.kind, array.dtype))
                for key, array in file.items()
            }

    def labelled(self, name: str) -> tuple[Any, Any]:
        """Return the standardised features and the classes of a cleanly labelled set."""
        arrays = self.arrays(f"clean/{name}")
        X, y = (arrays[key][: self.size(None, 2 * SMOKE_ROWS)] for key in ("X", "y"))
        spread = X.std(axis=0)
        return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1), y

    def clean(self) -> Iterator[tuple[Any, Any, np.random.Generator]]:
        """Yield each cleanly labelled set, with a seeded generator of its own."""
        for seed, name in enumerate(self.some(CLEAN)):
            yield *self.labelled(name), np.random.default_rng(seed)

    def weak(self, name: str) -> dict[str, Any]:
        """Return a set with real weak labels, whose features have a mean variance of 1."""
        arrays = self.arrays(f"weak/{name}")
        spread = np.sqrt(arrays["X"].var(axis=0).mean())
        arrays |= {key: arrays[key] / spread for key in ("X", "X_test")}
        return {key: array[: self.size(None, SMOKE_ROWS)] for key, array in arrays.items()}

    def counts(self, name: str) -> tuple[Any, dict[str, Any]]:
        """Return a sparse matrix of word counts, and the arrays that go with it."""
        counts = sparse.load_npz(self.path(f"{name}_counts.npz")).tocsr()
        return counts, self.arrays(f"{name}_meta")

    def frame(self, name: str) -> tuple[Any, Any]:
        """Return a pandas frame of features, and the classes as codes."""
        import pandas as pd

        frame = pd.read_parquet(self.path(f"tables/{name}.parquet"))[: self.size(None, SMOKE_ROWS)]
        return frame.drop(columns="y"), np.unique(frame["y"], return_inverse=True)[1]
