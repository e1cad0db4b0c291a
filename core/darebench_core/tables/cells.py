"""What the readers of CSV, JSON and Excel give: numbered lines of cells, within one set of limits.

Every cell is text. Where the file knows more than the text shows, the cell's class carries it, so that
nobody has to guess it back.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from darebench_core.errors import BadInput

MAX_TABLE_BYTES = 64 << 20  # and as many characters, once a workbook is unpacked
MAX_ROWS = 100_000
MAX_COLUMNS = 1_000
MAX_CELLS = 2_000_000  # and as many lines, blank ones included
HEADER_WITHIN = 50  # rows


class Number(str):
    """A cell that its file stored as a number, so that its point is a decimal point."""

    __slots__ = ()


class Rounded(Number):
    """A number of which a workbook shows fewer decimals than it stores."""

    shown: int


class Nested(str):
    """A JSON list or object. Its text is its JSON."""

    value: list[Any] | dict[str, Any]


class Merged(str):
    """A workbook's cell that has its text from the cell above, with which it is merged."""


class Indented(str):
    """A cell of several lines whose first line was indented, as code may be. Its text lacks that indent."""

    indent: str


class Cut(str):
    """A CSV cell that is not in quotes, and that ends at a comma which may belong to its text."""

    cells_after: int
    rest: str  # the next cell


class Faulty(str):
    """A cell with no value to give. It matters only in a column that is used."""

    error: BadInput


class Line(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: dict[int, str]  # by place, and without the blank ones
    fault: BadInput | None = None
    width: int = MAX_COLUMNS  # of a CSV line: its cells, with the blank ones


def trimmed(text: str) -> str:
    cell = text.strip()
    if "\n" in cell and (indent := text[: len(text) - len(text.lstrip())].rpartition("\n")[2]):
        cell = Indented(cell)
        cell.indent = indent
    return cell


def with_indent(cell: str) -> str:
    return cell.indent + cell if isinstance(cell, Indented) else str(cell)


def faulty(cause: str, path: Path, field: str, remedy: str) -> Faulty:
    cell = Faulty("#")
    cell.error = BadInput(cause, file=path, field=field, remedy=remedy)
    return cell


def too_many(limit: int, things: str, path: Path) -> BadInput:
    limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
    remedy = f"A table may have {limits}. Split it, or remove what is not needed."
    return BadInput(f"has more than {limit:,} {things}", file=path, remedy=remedy)


def bounded(lines: Iterable[Line], path: Path) -> list[Line]:
    """Stops the reader as soon as it passes a limit."""
    kept, cells = [], 0
    for line in lines:
        kept.append(line)
        cells += len(line.cells)
        if len(kept) > MAX_ROWS + HEADER_WITHIN:
            raise too_many(MAX_ROWS, "rows", path)
        if cells > MAX_CELLS:
            raise too_many(MAX_CELLS, "cells", path)
    return kept
