"""Measure each table in a process of its own, and note where its figures came from."""

import os
import platform
import re
import subprocess
import sys
import traceback
import warnings
from importlib import import_module, metadata
from pathlib import Path

from benchmarks.data import Data
from benchmarks.jobs import BENCHMARKS, ON_REQUEST
from benchmarks.measures import in_new_process
from benchmarks.pages import publish
from benchmarks.tables import Table, render

# The distribution of each module whose version a table states, if it was imported.
VERSIONED = {
    "sklearn": "scikit-learn",
    "cleanlab": "cleanlab",
    "crowdkit": "crowd-kit",
    "dask": "dask",
    "lightgbm": "lightgbm",
    "ppi_py": "ppi-python",
    "pu_toolbox": "pu-toolbox",
    "pulearn": "pulearn",
    "quapy": "quapy",
    "skrub": "skrub",
    "snorkel": "snorkel",
}


def choose(names: list[str]) -> dict[str, str]:
    """Return the tables that the names of benchmarks or tables ask for, each with its module."""
    names = names or [name for name in BENCHMARKS if name not in ON_REQUEST]
    known = {*BENCHMARKS, *(table for tables in BENCHMARKS.values() for table in tables)}
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"No benchmark or table is called {unknown[0]!r}. --help lists them.")
    return {
        table: f"benchmarks.jobs.{benchmark}"
        for benchmark, tables in BENCHMARKS.items()
        for table in tables
        if benchmark in names or table in names
    }


def refresh(
    tables: dict[str, str], root: Path, folder: Path | None, *, is_smoke: bool = False
) -> list[str]:
    """Measure, print and publish one table after another. Return the names of those that failed."""
    failed = []
    for name, module in tables.items():
        print(f"## {name}\n", flush=True)
        try:
            commit, start = describe_commit(root), _seconds_of_children()
            table, versions = in_new_process(_measure, module, name, Data(folder, is_smoke))
            cost = f"{_seconds_of_children() - start:.0f} CPU s"
            text = f"{render(table)}\n\n*{', '.join([commit, _machine(), *versions, cost])}.*"
            print(text, end="\n\n", flush=True)
            if not is_smoke:
                publish(root, name, text)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    return failed


def describe_commit(root: Path) -> str:
    """Name the commit, and any edit since then but to the pages, which each table rewrites."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", root, *arguments], text=True).strip()

    is_edited = git("status", "--porcelain", "--", ".", ":!docs", ":!*.md")
    return f"Commit {git('rev-parse', '--short', 'HEAD')}{' with edits' if is_edited else ''}"


def _measure(module: str, name: str, data: Data) -> tuple[Table, list[str]]:
    measure = getattr(import_module(module), name)
    warnings.simplefilter("ignore")
    table = measure(data)
    used = [distribution for each, distribution in VERSIONED.items() if each in sys.modules]
    return table, [f"{each} {metadata.version(each)}" for each in used]


def _seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _machine() -> str:
    # Only x86 names its processors there.
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{names[0] if names else platform.machine()}, Python {platform.python_version()}"
