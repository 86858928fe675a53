"""Every reduction on a million rows."""

from benchmarks.data import Data
from benchmarks.jobs.speed import tenfold
from benchmarks.tables import Table


def million_rows(data: Data) -> Table:
    return tenfold(data.size([100_000, 1_000_000], [400, 800]))
