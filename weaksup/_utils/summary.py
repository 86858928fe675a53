"""Results laid out for people, as text for a terminal and as HTML for a notebook."""

from collections.abc import Iterable, Set
from html import escape
from math import isclose
from textwrap import fill
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weaksup.typing import Floats, Indices

_LINE_WIDTH = 88
# Longer names crowd out the numbers, in a table as on an axis.
_LONGEST_NAME = 28
# Four columns of intervals fill a wide terminal, and a dozen rows half a screen.
_MOST_COLUMNS = 4
_MOST_ROWS = 12


@attrs.frozen
class Table:
    """Cells of text under a caption. The first row, if there are any, is the heading."""

    caption: str
    rows: list[list[str]]

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows)
        return "\n".join([fill(self.caption, _LINE_WIDTH), *(f"  {line}" for line in lines)])

    def html(self) -> str:
        rows = (_elements("td" if k else "th", row) for k, row in enumerate(self.rows))
        cells = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"{_elements('p', [self.caption])}<table>{cells}</table>"


@attrs.frozen(repr=False)
class Summary:
    """A title, tables and remarks. All are plain text, which `html` escapes.

    The finding, if there is one, comes straight after the title.
    """

    title: str
    tables: list[Table]
    remarks: list[str]
    finding: str = ""

    def text(self) -> str:
        remarks = "\n".join(fill(remark, _LINE_WIDTH) for remark in self.remarks)
        head = f"{self.title}\n{fill(self.finding, _LINE_WIDTH)}".rstrip()
        return "\n\n".join([head, *(table.text() for table in self.tables), remarks])

    def html(self) -> str:
        tables = "".join(table.html() for table in self.tables)
        finding = _elements("p", [self.finding]) if self.finding else ""
        # Notebooks would otherwise typeset whatever lies between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_elements("strong", [self.title])}'
            f"{finding}{tables}{_elements('p', self.remarks)}</div>"
        )

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


def display_names(names: Iterable[Any]) -> list[str]:
    """Write the names of classes or samples on one line each, shortened if they stay distinct."""
    written = map(_write, names)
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
    ends = "" if is_certain(low, high) else f" ({low:z.3f}, {high:z.3f})"
    return f"{estimate:z.3f}{ends}"


def largest(sizes: ArrayLike, count: int) -> Indices:
    """Return the positions of the greatest sizes, in their own order. The first of equals wins."""
    return np.sort(np.argsort(-np.asarray(sizes, float), kind="stable")[:count])


def shares_table(
    caption: str, classes: Iterable[Any], shares: Floats, interval: tuple[Floats, Floats]
) -> Table:
    """Tabulate class shares. Of many, the largest are shown, and the last, which may be new."""
    names, shown = display_names(classes), largest(np.append(shares[:-1], np.inf), _MOST_ROWS)
    body = [[names[k], with_interval(*(each[k] for each in (shares, *interval)))] for k in shown]
    which = f": {len(body)} of the {len(names):,}" if len(body) < len(names) else ""
    return Table(caption + which, [["true class", "share"], *body])


def matrix_table(
    caption: str,
    matrix: Floats,
    interval: tuple[Floats, Floats],
    *axes: tuple[str, Iterable[Any]],
    sizes: Floats | None = None,
) -> Table:
    """Tabulate a matrix, given what its rows are and their names, then the same for its columns.

    A large one is abridged to its greatest entries off the diagonal, which are the contamination.
    If it has no diagonal, the rows with the greatest `sizes` each give their two greatest entries.
    """
    (row_kind, rows), (column_kind, columns) = ((k, display_names(v)) for k, v in axes)

    def cell(row: int, column: int) -> str:
        return with_interval(*(each[row, column] for each in (matrix, *interval)))

    if len(rows) <= _MOST_ROWS and len(columns) <= _MOST_COLUMNS:
        body = [[name, *(cell(i, j) for j in range(len(columns)))] for i, name in enumerate(rows)]
        return Table(caption, [[f"{row_kind} \\ {column_kind}", *columns], *body])

    # An unlabeled sample and a class that only it holds are all that a diagonal may leave out.
    if len({*rows} ^ {*columns}) <= 2:
        entries = np.argwhere((np.array(rows)[:, None] != np.array(columns)) & (interval[1] > 0))
        if not len(entries):
            return Table(f"{caption}: no two classes are confused", [])
        greatest = entries[_descending(matrix[*entries.T], _MOST_ROWS)]
        body = [[rows[i], columns[j], cell(i, j)] for i, j in greatest]
        return Table(
            f"{caption}: the {len(body)} commonest confusions",
            [[row_kind, column_kind, "estimate"], *body],
        )

    def named(row: int, column: int) -> list[str]:
        return [columns[column], cell(row, column)] if interval[1][row, column] > 0 else ["", ""]

    body = []
    for i in largest(np.ones(len(rows)) if sizes is None else sizes, _MOST_ROWS):
        first, second = np.argsort(-matrix[i], kind="stable")[:2]
        body.append([rows[i], *named(i, first), *named(i, second)])
    which = f"the {'first' if sizes is None else 'largest'} {len(body)} of {len(rows):,} rows"
    return Table(
        f"{caption}: the two greatest shares in {which if len(body) < len(rows) else 'each row'}",
        [[row_kind, column_kind, "greatest", column_kind, "next"], *body],
    )


def _descending(values: Floats, count: int) -> Indices:
    """Return the positions of the greatest values, in that order. The first of equals wins."""
    least = np.sort(values)[-count:][0]
    candidates = np.flatnonzero(values >= least)
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def _write(name: Any) -> str:
    """Write a name, which for a sample may be a set of candidates or an annotator with a label."""
    if isinstance(name, Set):
        return "{" + ", ".join(sorted(map(_write, name))) + "}"
    if isinstance(name, tuple):
        return f"({', '.join(map(_write, name))})"
    return "unlabeled" if name is None else str(name)


def _elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
