"""Every example in the README, the docs and the docstrings runs and prints what it shows.

With REDRAW=1, the figures that a page draws replace the pictures that it shows, in their order.
"""

import ast
import doctest
import io
import os
import pkgutil
import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import weaksup
import weaksup_reductions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCSTRINGS = [
    example
    for package in (weaksup, weaksup_reductions)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    for example in doctest.DocTestFinder().find(import_module(module.name))
    if example.examples
]


def run(examples):
    assert doctest.DocTestRunner().run(examples).failed == 0


def save_small(figure, path):
    figure.savefig(drawn := io.BytesIO(), dpi=100, bbox_inches="tight")
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path)


@pytest.mark.parametrize("examples", DOCSTRINGS, ids=lambda examples: examples.name)
def test_docstring(examples):
    run(examples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    # A TOML block that opens with a file name is saved under it, for the examples to read.
    monkeypatch.chdir(tmp_path)
    for block, name in re.findall(r"```toml\n(# (\w+\.toml)\n.*?)```", text, re.DOTALL):
        Path(name).write_text(block, "utf-8")
    run(doctest.DocTestParser().get_doctest(re.sub("```.*", "", text), {}, page.name, str(page), 0))
    pictures = re.findall(r"\]\((images/\w+\.png)\)", text)
    for number, picture in zip(plt.get_fignums(), pictures, strict=True):
        if os.environ.get("REDRAW"):
            save_small(plt.figure(number), page.parent / picture)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_theory_page_names_real_functions_and_tests():
    text = (ROOT / "docs" / "theory.md").read_text("utf-8")
    names = re.findall(r"`(weaksup[\w.]+)`", text)
    tests = re.findall(r"\[`(test_\w+)`\]\(\.\./([^)]+)\)", text)
    assert names
    assert len(tests) == text.count("`test_") > 0
    for name in names:
        pkgutil.resolve_name(name)
    for name, path in tests:
        module = ast.parse((ROOT / path).read_text("utf-8"))
        assert name in [getattr(node, "name", None) for node in module.body], path


def test_the_architecture_page_names_real_modules():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    table = re.search(r"\| Modules \|\n.*?\n\n", text, re.DOTALL)[0]
    names = [name for row in table.splitlines()[2:-1] for name in row.split("|")[-2].split(",")]
    assert names
    for name in names:
        import_module(f"weaksup.{name.strip(' `/')}")


def test_the_readme_command_counts_the_errors_and_gains_from_the_checked_rows():
    example = runpy.run_path(ROOT / "docs" / "examples" / "wrong_labels.py")
    alone, checked, is_wrong = example["alone"], example["checked"], example["is_wrong"]
    low, high = checked.wrong_share_interval_
    assert low < is_wrong.mean() < high
    assert is_wrong[checked.label_errors()].mean() > 0.9
    before, after = (
        np.mean(each.predict(example["X_test"]) == example["truth_test"])
        for each in (alone, checked)
    )
    assert after > before + 0.03


def test_the_papers_symbols_stay_out_of_the_users_pages():
    technical = {"theory", "method", "proportions", "models", "architecture", "benchmarks"}
    for page in PAGES:
        without_links = re.sub(r"\]\(.*?\)", "]", page.read_text("utf-8"))
        assert page.stem in technical or not re.search(r"[Πκν]|equation \(\d", without_links), page


def test_every_picture_is_on_a_page():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert {path.name for path in (ROOT / "docs" / "images").iterdir()} == set(
        re.findall(r"images/(\w+\.png)", text)
    )
