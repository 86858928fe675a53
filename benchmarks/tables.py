"""The one format of a result: a header, and rows of text and numbers. Also its Markdown."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str | float]]


class Comparison:
    """Collects figures for a table of means: a row for each case and measure, a column a method."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.methods = {}
        self.figures = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def add(self, case: str, method: str, measures: dict[str, float]) -> None:
        self.methods.setdefault(method)
        for measure, value in measures.items():
            self.figures[case][measure][method].append(value)

    def table(self) -> Table:
        rows = [
            [case if index == 0 else "", measure]
            + [fmean(values[method]) if method in values else "" for method in self.methods]
            for case, measures in self.figures.items()
            for index, (measure, values) in enumerate(measures.items())
        ]
        return Table([self.title, "Measure", *self.methods], rows)


def render(table: Table) -> str:
    header, *rows = (f"| {' | '.join(map(show, row))} |" for row in (table.header, *table.rows))
    return "\n".join([header, "|---" * len(table.header) + "|", *rows])


def parse(text: str) -> Table | None:
    """Read back what `render` wrote, with every cell as text. None if there is no table."""
    lines = [line[1:-1].split("|") for line in text.splitlines() if line.startswith("| ")]
    rows = [[cell.strip() for cell in line] for line in lines]
    return Table(rows[0], rows[1:]) if rows else None


def show(cell: str | float) -> str:
    """Give a number the two or three digits that a repeated run would roughly keep."""
    if isinstance(cell, str):
        return cell
    for least, decimals in [(100, 0), (10, 1), (1, 2), (0.01, 3)]:
        if abs(cell) >= least:
            return f"{cell:,.{decimals}f}"
    return f"{cell:.4f}" if cell else "0"
