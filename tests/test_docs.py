"""Every example in the README, the docs and the docstrings runs and prints what it shows."""

import doctest
import pkgutil
import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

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


@pytest.mark.parametrize("examples", DOCSTRINGS, ids=lambda examples: examples.name)
def test_docstring(examples):
    run(examples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    # A TOML block that opens with a file name is saved under it, for the examples to read.
    monkeypatch.chdir(tmp_path)
    for block, name in re.findall(r"```toml\n(# (\w+\.toml)\n.*?)```", text, re.DOTALL):
        Path(name).write_text(block, "utf-8")
    run(doctest.DocTestParser().get_doctest(re.sub("```.*", "", text), {}, page.name, str(page), 0))


def test_the_readme_command_finds_the_noise_and_beats_training_on_it():
    example = runpy.run_path(ROOT / "docs" / "examples" / "wrong_labels.py")
    assert np.abs(example["classifier"].flip_rates_ - example["flip_rates"]).max() < 0.12
    assert example["found"] > 0.9 * max(example["planted"], len(example["rows"]))
    ours, *trusting = example["accuracy"].values()
    assert ours > max(trusting) + 0.03
