"""Results laid out for people, as text for a terminal and as HTML for a notebook."""

from collections.abc import Iterable
from html import escape
from math import isclose
from textwrap import fill
from typing import Any

import attrs
import numpy as np

from weaksup.typing import Floats

_LINE_WIDTH = 88
# Longer names crowd out the numbers, in a table as on an axis.
_LONGEST_NAME = 28
# Four columns of intervals fill a wide terminal, and a dozen rows half a screen.
_MOST_COLUMNS = 4
_MOST_ROWS = 12

MIXING_TITLE = "Mixing matrix, P(class | sample)"
FLIP_RATES_TITLE = "Flip rates, P(sample | class)"


@attrs.frozen
class Table:
    """Cells of text under a caption. The first row is the heading."""

    caption: str
    rows: list[list[str]]

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows)
        return "\n".join([fill(self.caption, _LINE_WIDTH), *(f"  {line}" for line in lines)])

    def html(self) -> str:
        heading, *body = self.rows
        rows = [_elements("th", heading), *(_elements("td", row) for row in body)]
        cells = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"{_elements('p', [self.caption])}<table>{cells}</table>"


@attrs.frozen
class Summary:
    """A title, tables and remarks. All are plain text, which `html` escapes."""

    title: str
    tables: list[Table]
    remarks: list[str]

    def text(self) -> str:
        remarks = "\n".join(fill(remark, _LINE_WIDTH) for remark in self.remarks)
        return "\n\n".join([self.title, *(table.text() for table in self.tables), remarks])

    def html(self) -> str:
        tables = "".join(table.html() for table in self.tables)
        # Notebooks would otherwise typeset whatever lies between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_elements("strong", [self.title])}'
            f"{tables}{_elements('p', self.remarks)}</div>"
        )


def display_names(names: Iterable[Any]) -> list[str]:
    """Write the names of classes or samples on one line each, shortened if they stay distinct."""
    written = ("unlabeled" if name is None else str(name) for name in names)
    full = ["".join(c if c.isprintable() else repr(c)[1:-1] for c in name) for name in written]
    kept = (_LONGEST_NAME - 3) // 2
    short = [
        name if len(name) <= _LONGEST_NAME else f"{name[:kept]}...{name[-kept:]}" for name in full
    ]
    return short if len(set(short)) == len(set(full)) else full


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def is_certain(low: float, high: float) -> bool:
    """Tell whether an interval is one point but for rounding, as that of a known entry is."""
    return isclose(low, high, abs_tol=1e-9)


def with_interval(estimate: float, low: float, high: float) -> str:
    """Write an estimate and its interval, or a value alone if it is certain."""
    ends = "" if is_certain(low, high) else f" ({low:.3f}, {high:.3f})"
    return f"{estimate:.3f}{ends}"


def matrix_table(
    caption: str,
    matrix: Floats,
    interval: tuple[Floats, Floats],
    *axes: tuple[str, Iterable[Any]],
) -> Table:
    """Tabulate a matrix, given what its rows are and their names, then the same for its columns.

    A large one is abridged to its greatest entries off the diagonal, which are the contamination.
    """
    (row_kind, rows), (column_kind, columns) = ((k, display_names(v)) for k, v in axes)

    def cell(row: int, column: int) -> str:
        return with_interval(*(each[row, column] for each in (matrix, *interval)))

    if len(rows) <= _MOST_ROWS and len(columns) <= _MOST_COLUMNS:
        body = [[name, *(cell(i, j) for j in range(len(columns)))] for i, name in enumerate(rows)]
        return Table(caption, [[f"{row_kind} \\ {column_kind}", *columns], *body])
    off_diagonal = np.array(rows)[:, None] != np.array(columns)
    entries = np.argwhere(off_diagonal & (interval[1] > 0))
    greatest = entries[np.argsort(-matrix[*entries.T], kind="stable")[:_MOST_ROWS]]
    return Table(
        f"{caption}: the {len(greatest)} greatest entries off the diagonal",
        [
            [row_kind, column_kind, "estimate"],
            *([rows[i], columns[j], cell(i, j)] for i, j in greatest),
        ],
    )


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
