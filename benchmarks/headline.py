"""The README's table. It measures nothing: each row is read from a table of the manual."""

import re

from benchmarks.tables import Table, parse, render

# For each kind of weak label: the table, the case and the measures that are quoted.
SOURCES = {
    "Real: people's wrong labels": ("real_errors", "people", ["1 − AP", "test error"]),
    "Real: labelling rules": ("rules", "all six", ["test error"]),
    "Real: language models, and 100 gold rows": (
        "real_gold",
        "language models",
        ["test error", "share error"],
    ),
    "Real: crowds": ("crowds", "all eight", ["label error"]),
    "Planted: flips at constant rates": ("planted_flips", "constant", ["1 − AP", "test error"]),
    "Planted: flips at uneven rates": ("planted_flips", "uneven", ["1 − AP", "test error"]),
    "Planted: positives hidden at random": ("hidden_share", "constant", ["share error"]),
    "Planted: positives hidden unevenly": ("hidden_share", "uneven", ["share error"]),
    "Planted: shifted classes": ("class_shares", "planted", ["share error"]),
}
ERROR_OF = {
    "1 − AP": "ranking the wrong labels",
    "test error": "predictions",
    "share error": "class shares",
    "label error": "the labels",
}


def headline(blocks: dict[str, str]) -> str:
    """Return weaksup's error beside the best peer's, for each row whose table is measured."""
    rows, commits = [], set()
    for labels, (name, case, measures) in SOURCES.items():
        if table := parse(blocks.get(name, "")):
            commits.update(re.findall(r"\*Commit ([^,]+),", blocks[name]))
            for index, measure in enumerate(measures):
                figures = _figures(table, case, measure)
                peers = [method for method in figures if not method.startswith("weaksup")]
                best = min(peers, key=lambda peer: float(figures[peer]))
                titles = ["" if index else labels, ERROR_OF[measure]]
                rows.append([*titles, figures["weaksup"], figures[best], best])
    header = ["Weak labels", "Error of", "weaksup", "Best peer", "Which is"]
    return f"{render(Table(header, rows))}\n\n*Measured at commit {', '.join(sorted(commits))}.*"


def _figures(table: Table, case: str, measure: str) -> dict[str, str]:
    """Return one row of a comparison, by method. Only a case's first row names it."""
    current = ""
    for named, measured, *cells in table.rows:
        current = named or current
        if (current, measured) == (case, measure):
            return {name: cell for name, cell in zip(table.header[2:], cells, strict=True) if cell}
    raise ValueError(f"The headline quotes {case!r}, {measure!r}, which its table does not have.")
