"""Run benchmarks, and rewrite their tables in docs/benchmarks.md and README.md."""

import argparse
import os
from pathlib import Path

from benchmarks.jobs import BENCHMARKS, ON_REQUEST
from benchmarks.runner import choose, refresh

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    description=__doc__,
    epilog="\n".join(f"{name}: {' '.join(tables)}" for name, tables in BENCHMARKS.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument(
    "names",
    nargs="*",
    metavar="NAME",
    help=f"a benchmark or a table, as listed below; by default all but {', '.join(ON_REQUEST)}",
)
parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public data sets")
parser.add_argument("--smoke", action="store_true", help="run at a tiny size, and write nothing")
arguments = parser.parse_intermixed_args()
try:
    tables = choose(arguments.names)
except ValueError as error:
    parser.error(str(error))

# Idle threads spin, which would count as CPU time. The measuring processes inherit these.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
failed = refresh(tables, Path(__file__).parents[1], arguments.data, is_smoke=arguments.smoke)
if failed:
    parser.exit(1, f"These tables failed, and were left as they were: {' '.join(failed)}\n")
