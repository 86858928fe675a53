"""Running independent jobs, with a progress bar on request."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import attrs
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

Result = TypeVar("Result")


@attrs.frozen(kw_only=True)
class Jobs:
    """How many jobs run at once, and whether their progress is shown."""

    n_jobs: int | None = None
    verbose: bool = False

    def map(
        self, function: Callable[[Any], Result], items: Sequence[Any], name: str, *, threads: bool
    ) -> Iterator[Result]:
        """Yield `function(item)` for each item, in order."""
        run = Parallel(self.n_jobs, prefer="threads" if threads else None, return_as="generator")
        results = run(delayed(function)(item) for item in items)
        yield from tqdm(results, name, len(items), leave=False) if self.verbose else results
