"""How each column was read when fitting, which is how it is read in any later rows."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import attrs
import numpy as np

from weaksup._utils.summary import Summary, Table, display_names
from weaksup.scoring._table.cells import Cells, Strings
from weaksup.scoring._table.columns import Column, Kind, examples, is_gap_word, stray_words
from weaksup.scoring._table.formats import best_format, common_unit, parse, usual_format
from weaksup.scoring._table.words import hash_levels

# A wider table is shown without its columns of plain numbers.
_MOST_SHOWN = 40
_PLURALS = {"string": "strings", "category": "categories", "text": "text", "digits": "digits"}


@attrs.frozen(kw_only=True)
class Reading:
    """What is kept of one column. It has none of the column's strings.

    Attributes
    ----------
    name : object
    kind : str
    note : str
        Its size and its gaps, or why it is left out.
    written_as, unit : str
        The format of its values, if they were strings, and any unit after each.
    takes : frozenset of str
        The ways in which it may be stored in later rows, apart from as strings. It is "any"
        if the column had nothing but gaps.
    shape : tuple
        That of one cell, which is () unless it is an embedding.
    stray : frozenset of int
        The hashes of the words that stood in place of values.
    """

    name: Any
    kind: Kind
    note: str = ""
    written_as: str = ""
    unit: str = ""
    takes: frozenset[str] = frozenset()
    shape: tuple[int, ...] = ()
    stray: frozenset[int] = frozenset()

    @classmethod
    def of(cls, column: Column) -> Self:
        if column.kind == "left out":
            return cls(name=column.name, kind=column.kind, note=column.reason)
        takes: set[str] = {column.cells.stored, column.kind}
        notes, shape, stray = [], (), []
        if column.has_strings:
            levels = column.strings.levels
            notes.append(f"{len(levels):,} distinct")
            # Codes come back as numbers from a file, but words do not.
            takes |= {"number"} if any(level[-1:].isdigit() for level in levels) else set()
        if column.has_numbers:
            shape, stray = column.floats.shape[1:], stray_words(column)
            n_gaps = np.count_nonzero(np.isnan(column.floats[:, 0] if shape else column.floats))
            notes += [f"{shape[0]:,} dimensions"] if shape else []
            notes += [f"{n_gaps:,} missing"] if n_gaps else []
            # A column of nothing but gaps is given no weight, whatever it holds later.
            takes |= {"any"} if n_gaps == len(column.floats) else set()
        return cls(
            name=column.name,
            kind=column.kind,
            note=", ".join(
                filter(None, [*notes, column.written_as, column.unit and f"in {column.unit}"])
            ),
            written_as=column.written_as,
            unit=column.unit,
            takes=frozenset(takes),
            shape=shape,
            stray=frozenset(hash_levels(stray).tolist() if stray else ()),
        )

    @property
    def is_plain(self) -> bool:
        """Whether `again` would take a column of numbers as it is."""
        return self.kind == "number" and "any" not in self.takes

    def again(self, cells: Cells) -> Column:
        """Read the same column of other rows, or raise an error if it holds something else."""
        column = Column(cells, self.kind, written_as=self.written_as, unit=self.unit)
        if not self.written_as and isinstance(cells.values, Strings) and column.has_numbers:
            # Dates that had a type of their own may come back as strings from a file.
            column = attrs.evolve(column, written_as=usual_format(self.kind))
        if self.kind == "left out":
            return column
        if "any" in self.takes or cells.has_only_gaps:  # gaps alone have no type of their own
            gaps = np.full((cells.n_rows, *self.shape), np.nan)
            return Column(Cells(cells.name, "empty", gaps), self.kind)
        if isinstance(cells.values, Strings):
            if self.shape or (self.kind != "digits" and self._has_only_new_words(column)):
                is_ragged = cells.stored == "embedding"
                raise self._changed("lists whose lengths differ" if is_ragged else "strings")
            self._check_format(column)
            return column
        if cells.stored not in self.takes:
            raise self._changed(_plural(cells.stored))
        if cells.values.shape[1:] != self.shape:
            raise self._changed(f"embeddings of {cells.values.shape[1]} dimensions")
        return column

    def _has_only_new_words(self, column: Column) -> bool:
        if not column.has_numbers or not np.isnan(column.floats).all():
            return False
        words = [word for word in stray_words(column) if not is_gap_word(word)]
        return bool(words) and self.stray.isdisjoint(hash_levels(words).tolist())

    def _check_format(self, column: Column) -> None:
        """Refuse values that another format fits better: some would be gaps, and some misread."""
        if not column.has_numbers or not (words := stray_words(column)):
            return
        if self.stray.issuperset(hash_levels(words).tolist()):
            return
        some = examples(column.cells.values.levels)
        unit = common_unit(some) if self.kind == "number" else ""
        written_as, share = best_format(some, self.kind, unit)
        if some and share > np.isfinite(parse(some, column.written_as, self.unit)).mean():
            now = ", ".join(filter(None, [written_as, unit and f"in {unit}"])) or "plain"
            raise ValueError(
                f"Column {self.name!r} of X has its {_plural(self.kind)} written in another way "
                f"({now}) than when fitting. Write them alike, or convert the column first."
            )

    def _changed(self, now: str) -> ValueError:
        held = f"embeddings of {self.shape[0]} dimensions" if self.shape else _plural(self.kind)
        return ValueError(
            f"Column {self.name!r} of X held {held} when fitting, but holds {now} now. Give it "
            "the type that it had."
        )


@attrs.frozen(eq=False, repr=False)
class ColumnReadings(Mapping[Any, str]):
    """The kind that each column was read as, by heading or position. It prints as a table.

    It is empty if X is sparse, holds stored scores, or is read by a scorer of your own.
    """

    readings: tuple[Reading, ...] = ()

    @classmethod
    def of(cls, columns: list[Column]) -> Self:
        return cls(tuple(map(Reading.of, columns)))

    def __getitem__(self, name: Any) -> str:
        return {each.name: each.kind for each in self.readings}[name]

    def __iter__(self) -> Iterator[Any]:
        return (each.name for each in self.readings)

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def left_out(self) -> dict[Any, str]:
        """The columns that are not used, each with the reason."""
        return {each.name: each.note for each in self.readings if each.kind == "left out"}

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return Summary("Columns", [self._table()], []).html()

    def _table(self) -> Table:
        shown, caption = self.readings, f"{len(self):,} column{'s' * (len(self) != 1)}"
        if len(shown) > _MOST_SHOWN:
            shown = tuple(each for each in shown if each.kind != "number")
            caption += f", of which {len(self) - len(shown):,} are numbers and not shown"
        names = display_names(each.name for each in shown)
        rows = [[name, each.kind, each.note] for name, each in zip(names, shown, strict=True)]
        return Table(caption, [["column", "read as", "note"], *rows] if rows else [])


def _plural(kind: str) -> str:
    return _PLURALS.get(kind, f"{kind}s")
