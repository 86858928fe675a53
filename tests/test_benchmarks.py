"""The benchmarks' runner, on stand-ins that need neither peers nor data."""

import ast
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytest.importorskip("fcntl")
ROOT = Path(__file__).parents[1]
# Last, so that an installed weaksup is still the one under test.
sys.path.append(str(ROOT))

from benchmarks import pages, runner  # noqa: E402
from benchmarks.headline import SOURCES, headline  # noqa: E402
from benchmarks.jobs import BENCHMARKS  # noqa: E402
from benchmarks.tables import Comparison, parse, render  # noqa: E402

STAND_INS = """
import os
from benchmarks.tables import Table

def crash(data):
    os._exit(1)

def crowds(data):
    header = ["Crowd", "Measure", "weaksup", "weaksup, tuned", "worse", "better", "absent"]
    return Table(header, [["all eight", "label error", 0.125, 0.01, 0.3, 0.2, ""]])
"""


def page(**blocks):
    """Return a page with prose and a table of its own around each block."""
    return "".join(
        f"Π, \\1 | prose |\n<!-- table: {name} -->\n\n{text}\n\n<!-- end table -->\n| a | b |\n"
        for name, text in blocks.items()
    )


@pytest.fixture
def root(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / pages.PAGE).write_text(page(crash="old", crowds="old", other="old"), "utf-8")
    (tmp_path / pages.README).write_text(page(headline="old"), "utf-8")
    return tmp_path


def test_every_marker_has_a_table_and_every_table_a_marker():
    tables = [table for tables in BENCHMARKS.values() for table in tables]
    assert sorted(pages.read_blocks(ROOT / pages.PAGE)) == sorted(tables)
    assert list(pages.read_blocks(ROOT / pages.README)) == ["headline"]
    texts = [path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]]
    assert "".join(texts).count("<!-- table:") == len(tables) + 1
    assert {table for table, _, _ in SOURCES.values()} <= set(tables)


def test_every_module_is_a_benchmark_with_a_function_for_each_table():
    paths = {path.stem: path for path in ROOT.glob("benchmarks/jobs/[a-z]*.py")}
    assert set(paths) == set(BENCHMARKS)
    for name, tables in BENCHMARKS.items():
        module = ast.parse(paths[name].read_text("utf-8"))
        assert set(tables) <= {getattr(node, "name", None) for node in module.body}


def test_the_readme_quotes_the_manual():
    expected = headline(pages.read_blocks(ROOT / pages.PAGE))
    assert pages.read_blocks(ROOT / pages.README)["headline"] == expected


def test_a_table_is_rewritten_and_the_rest_left_alone(root):
    pages.publish(root, "other", "new \\1")
    assert (root / pages.PAGE).read_text("utf-8") == page(
        crash="old", crowds="old", other="new \\1"
    )


@pytest.mark.parametrize(
    "text",
    [page(a="old"), 2 * page(other="old"), "<!-- table: other -->\nprose\n" + page(a="old")],
    ids=["absent", "twice", "unclosed"],
)
def test_bad_markers_are_refused(root, text):
    (root / pages.PAGE).write_text(text, "utf-8")
    with pytest.raises(ValueError, match="must mark the table 'other' once"):
        pages.publish(root, "other", "new")
    assert (root / pages.PAGE).read_text("utf-8") == text


def test_runs_side_by_side_lose_nothing(root):
    names = [f"table{k}" for k in range(40)]
    (root / pages.PAGE).write_text(page(**dict.fromkeys(names, "old")), "utf-8")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: pages.publish(root, name, name), names))
    assert pages.read_blocks(root / pages.PAGE) == {name: name for name in names}


@pytest.mark.skipif(sys.platform != "linux", reason="the runner reads /proc")
def test_a_run_outlives_a_crash_and_says_where_its_figures_came_from(root, monkeypatch):
    (root / "stand_ins.py").write_text(STAND_INS)
    monkeypatch.syspath_prepend(root)
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["commit", "--allow-empty", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True).strip()

    assert runner.refresh({"crowds": "stand_ins"}, root, None, is_smoke=True) == []
    assert set(pages.read_blocks(root / pages.PAGE).values()) == {"old"}

    assert runner.refresh({"crash": "stand_ins", "crowds": "stand_ins"}, root, None) == ["crash"]
    blocks = pages.read_blocks(root / pages.PAGE)
    assert blocks["crash"] == blocks["other"] == "old"
    assert f"*Commit {commit} with edits, " in blocks["crowds"]
    quoted = parse(pages.read_blocks(root / pages.README)["headline"])
    assert quoted.rows == [["Real: crowds", "the labels", "0.125", "0.200", "better"]]


def test_names_choose_benchmarks_or_tables():
    assert list(runner.choose(["votes", "frames"])) == ["frames", "rules", "crowds"]
    assert set(runner.choose(list(BENCHMARKS))) - set(runner.choose([])) == {"million_rows"}
    with pytest.raises(ValueError, match="'vote'"):
        runner.choose(["vote"])


def test_a_comparison_gives_means_and_leaves_gaps():
    found = Comparison("Data")
    found.add("a", "ours", {"error": 0.1, "seconds": 1234.6})
    found.add("a", "theirs", {"error": 0.004})
    found.add("a", "ours", {"error": 0.2})
    header, rows = parse(render(found.table()))
    assert header == ["Data", "Measure", "ours", "theirs"]
    assert rows == [["a", "error", "0.150", "0.0040"], ["", "seconds", "1,235", ""]]
