"""Write a table between its markers in the manual, and the headline between the README's."""

import fcntl
import os
import re
from pathlib import Path

from benchmarks.headline import headline

PAGE, README = "docs/benchmarks.md", "README.md"
# A block stops short of the next marker, so a lost end marker cannot take prose with it.
_BLOCK = re.compile(r"<!-- table: (\w+) -->((?:(?!<!-- table).)*?)<!-- end table -->", re.DOTALL)


def read_blocks(path: Path) -> dict[str, str]:
    """Return what stands between each pair of markers, by the table's name."""
    return {name: text.strip() for name, text in _BLOCK.findall(path.read_text("utf-8"))}


def publish(root: Path, name: str, text: str) -> None:
    """Replace one table, and bring the headline into line. Runs side by side take turns."""
    # The folder is locked, and not the page, which is replaced by another file.
    lock = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _replace_block(root / PAGE, name, text)
        _replace_block(root / README, "headline", headline(read_blocks(root / PAGE)))
    finally:
        os.close(lock)


def _replace_block(path: Path, name: str, text: str) -> None:
    page = path.read_text("utf-8")
    blocks = [block for block in _BLOCK.finditer(page) if block[1] == name]
    if len(blocks) != 1:
        raise ValueError(f"{path} must mark the table {name!r} once, not {len(blocks)} times.")
    start, end = blocks[0].span(2)
    draft = path.with_suffix(".draft")  # so that an interrupted write leaves the page whole
    draft.write_text(f"{page[:start]}\n\n{text}\n\n{page[end:]}", "utf-8")
    draft.replace(path)
