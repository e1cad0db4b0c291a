"""Spreadsheets as people save them: CSV in any dialect and encoding, Excel, and JSON lines.

The caller says which columns it wants. That is what finds the delimiter and the header, so neither is
guessed from the data. Every cell is text, and `Table.number` reads one by the table's own convention.
"""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from darebench_core.documents import did_you_mean
from darebench_core.errors import BadInput
from darebench_core.numerals import DecimalMark, decimal_mark_of, readings
from darebench_core.text_files import decode_text, read_bytes
from darebench_core.values import parse_json

MAX_TABLE_BYTES = 64 << 20
MAX_UNPACKED_BYTES = 512 << 20
MAX_ROWS = 100_000
MAX_COLUMNS = 1_000

_HEADER_WITHIN = 50  # rows
_DELIMITERS = ",;\t|"
_RULE = re.compile(r"(:?-{3,}:?|:-+:?|-+:)?")

# Each wanted column, with the other names under which people write it.
Columns = Mapping[str, Sequence[str]]


class Number(str):
    """A cell that its file stored as a number, so that its point is a decimal point."""


class _Faulty(str):
    """A workbook's cell that holds an error. It is blank, and matters only in a column that is wanted."""

    error: BadInput


_Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Row:
    number: int  # as an editor or a spreadsheet shows it
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    file: Path
    rows: tuple[Row, ...]
    unused: tuple[str, ...]  # headings that nobody asked for
    numeric: tuple[str, ...]  # the columns from which the decimal mark is learnt
    usual_mark: DecimalMark | None
    code_page: str | None  # set if the encoding had to be inferred, which the user should be told

    def error(self, row: Row, column: str, cause: str, remedy: str) -> BadInput:
        return BadInput(cause, file=self.file, field=f"row {row.number}, {column}", remedy=remedy)

    def number(self, row: Row, column: str) -> Decimal:
        cell = row[column]
        found = readings(cell)
        if not found:
            raise self.error(row, column, f"{cell!r} is not a number", "Write it in digits, as in 1234.5.")
        mark = "." if isinstance(cell, Number) else self._decimal_mark
        if mark in found:
            return found[mark]
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        cause = f"{cell!r} could be {found['.']} or {found[',']}"
        raise self.error(row, column, cause, "Leave out the thousands separator, or add a trailing 0.")

    @cached_property
    def _decimal_mark(self) -> DecimalMark | None:
        cells = (row[column] for row in self.rows for column in self.numeric)
        return decimal_mark_of((cell for cell in cells if not isinstance(cell, Number)), self.usual_mark)


def read_table(path: Path, columns: Columns, required: Sequence[str], numeric: Sequence[str] = ()) -> Table:
    """Rows are keyed by the names in `columns`. Headings match whatever their case, spaces and marks."""
    data = read_bytes(path, MAX_TABLE_BYTES)
    names = {_plain(alias): name for name, aliases in columns.items() for alias in (name, *aliases)}
    if data.startswith(b"PK\x03\x04"):
        candidates, code_page = _sheets(data, path), None
    else:
        text, code_page = _decode(data, path)
        candidates = list(_text_grids(text, path, names))
    headed = [
        (label, grid, at)
        for label, grid in candidates
        if (at := _header_at(grid, names, required)) is not None
    ]
    if not headed:
        raise _no_header(path, [grid for _, grid in candidates], names, required)
    label, grid, at = max(headed, key=lambda it: sum(_plain(cell) in names for cell in it[1][it[2]][1]))
    if len(headed) > 1 and label not in _DELIMITERS:
        sheets = " and ".join(label for label, _, _ in headed)
        raise BadInput(f"{sheets} each hold such a table", file=path, remedy="Save one in a file of its own.")
    if problem := next((line for line in grid if isinstance(line[1], _Broken)), None):
        remedy = 'Put the cell in double quotes, and write a quote inside it as "".'
        raise BadInput(
            "a quote is misplaced or never closed", file=path, field=f"row {problem[0]}", remedy=remedy
        )
    header = grid[at][1]
    rows = tuple(_rows(grid[at + 1 :], header, names, path))
    if not rows:
        raise BadInput("has a header but no rows", file=path, remedy="Add a row under the header.")
    unused = tuple(heading.strip() for heading in header if heading.strip() and _plain(heading) not in names)
    # Where the comma is the decimal mark, programs choose another delimiter, so there 1.234 is in doubt.
    return Table(path, rows, unused, tuple(numeric), None if label in ";\t|" else ".", code_page)


def read_records(path: Path) -> list[tuple[int, dict[str, Any]]]:
    """The objects of a JSON-lines file, or of one JSON list, each with its line or place."""
    return _records(decode_text(read_bytes(path, MAX_TABLE_BYTES), path), path)


def _records(text: str, path: Path) -> list[tuple[int, dict[str, Any]]]:
    is_list = text.lstrip().startswith("[")
    pieces = [text] if is_list else text.split("\n")
    values = [(n, _json(piece, n, path)) for n, piece in enumerate(pieces, 1) if piece.strip()]
    records = list(enumerate(values[0][1], 1)) if is_list else values
    for number, record in records:
        if not isinstance(record, dict):
            raise BadInput("is not a JSON object", file=path, field=f"row {number}", remedy="Write {...}.")
    if not records or len(records) > MAX_ROWS:
        raise BadInput(f"holds {len(records):,} records", file=path, remedy=f"Give 1 to {MAX_ROWS:,}.")
    return records


def _json(text: str, line: int, path: Path) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        where = f"line {line + getattr(error, 'lineno', 1) - 1}"
        cause = f"is not valid JSON: {getattr(error, 'msg', error)}"
        raise BadInput(cause, file=path, field=where, remedy="Give one object a line, or one list.") from None


def _text_grids(text: str, path: Path, names: Mapping[str, str]) -> Iterator[tuple[str, list[_Line]]]:
    """Each way in which the text might hold the table."""
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*\[?\s*\{\s*"', text):
        yield "JSON", _json_grid(_records(text, path), names, path)
        return
    for delimiter in _DELIMITERS:
        yield delimiter, _bounded(_csv_lines(text, delimiter), path)


def _decode(data: bytes, path: Path) -> tuple[str, str | None]:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput("is an old or encrypted Excel file", file=path, remedy="Save it as .xlsx or CSV.")
    try:
        return decode_text(data, path), None
    except BadInput as not_unicode:
        if b"\0" in data:
            raise
        from darebench_core.code_pages import code_page_of

        if (code_page := code_page_of(data)) is None:
            cause = f"{not_unicode.cause}, and its code page cannot be told for certain"
            raise BadInput(cause, file=path, remedy="Save it as CSV UTF-8, or as .xlsx.") from None
        return decode_text(data.decode(code_page).encode(), path), code_page


class _Broken(list[str]):
    """Where a CSV stopped making sense. It matters only if its delimiter proves to be the right one."""


def _csv_lines(text: str, delimiter: str) -> Iterator[_Line]:
    csv.field_size_limit(MAX_TABLE_BYTES)
    padded = re.sub(rf'(?m)(?<=[^"]") +(?={re.escape(delimiter)}|$)', "", text)
    reader = csv.reader(io.StringIO(padded), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error:
        yield number + 1, _Broken(["?"])


def _sheets(data: bytes, path: Path) -> list[tuple[str, list[_Line]]]:
    from darebench_core.workbooks import read_sheets

    try:
        if sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED_BYTES:
            raise BadInput(f"unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB", file=path)
        return [
            (f"the sheet {title!r}", _bounded(((n, [_text(v) for v in values]) for n, values in lines), path))
            for title, lines in read_sheets(data, path, MAX_COLUMNS)
        ]
    except BadInput:
        raise
    except Exception as error:  # openpyxl lets out whatever its ZIP and XML parsers raise
        cause = f"cannot be read as an Excel workbook: {error}"
        raise BadInput(cause, file=path, remedy="Save it as .xlsx or CSV.") from None


def _json_grid(
    records: list[tuple[int, dict[str, Any]]], names: Mapping[str, str], path: Path
) -> list[_Line]:
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    if len(keys) > MAX_COLUMNS:
        raise BadInput(f"has more than {MAX_COLUMNS:,} keys", file=path, remedy="Remove those not needed.")
    for number, record in records:
        for key, value in record.items():
            items = value if isinstance(value, list) else [value]
            if any(isinstance(item, dict | list) for item in items) and _plain(key) in names:
                cause, remedy = "holds an object or nested lists", "Give text, a number or a list of them."
                raise BadInput(cause, file=path, field=f"row {number}, {key}", remedy=remedy)
    lines = ((number, [_text(record.get(key)) for key in keys]) for number, record in records)
    return _bounded([(0, keys), *lines], path)


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int():
            return Number(value)
        case float():
            return Number(f"{Decimal(f'{value:.15g}'):f}")  # the 15 digits that a spreadsheet shows
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case list():
            return "".join(_text(item).replace("\n", " ") + "\n" for item in value)
        case BadInput():
            cell = _Faulty()
            cell.error = value
            return cell
    return str(value)


def _bounded(lines: Iterable[_Line], path: Path) -> list[_Line]:
    kept: list[_Line] = []
    for number, cells in lines:
        if any(cell.strip() or isinstance(cell, _Faulty) for cell in cells):
            kept.append((number, cells))
        if len(kept) > MAX_ROWS + _HEADER_WITHIN:
            raise BadInput(f"has more than {MAX_ROWS:,} rows", file=path, remedy="Split it.")
    return kept


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def _header_at(grid: Sequence[_Line], names: Mapping[str, str], required: Sequence[str]) -> int | None:
    for index, (_, cells) in enumerate(grid[:_HEADER_WITHIN]):
        if {names.get(_plain(cell)) for cell in cells} >= set(required):
            return index
    return None


def _no_header(
    path: Path, grids: Sequence[Sequence[_Line]], names: Mapping[str, str], required: Sequence[str]
) -> BadInput:
    tops = [cells for grid in grids for _, cells in grid[:_HEADER_WITHIN]]
    best = max(tops, key=lambda cells: (sum(_plain(cell) in names for cell in cells), len(cells)), default=[])
    missing = next(name for name in required if name not in {names.get(_plain(cell)) for cell in best})
    hints = [cell for cell in best if did_you_mean(cell, [missing]).startswith("Did")]
    remedy = f"Did you mean {missing!r} for {hints[0]!r}?" if hints else "Name a column so in the header row."
    seen = ", ".join(repr(cell[:40]) for cell in best[:12]) or "nothing"
    return BadInput(f"has no column {missing!r}; the likeliest header holds {seen}", file=path, remedy=remedy)


def _rows(
    lines: Sequence[_Line], header: Sequence[str], names: Mapping[str, str], path: Path
) -> Iterator[Row]:
    places: dict[str, int] = {}
    for place, heading in enumerate(header):
        name = names.get(_plain(heading))
        if name and places.setdefault(name, place) != place:
            cause = f"the columns {header[places[name]]!r} and {heading!r} both mean {name!r}"
            raise BadInput(cause, file=path, remedy="Rename or remove one.")
    width = max(place for place, heading in enumerate(header) if heading.strip()) + 1
    for number, cells in lines:
        if any(cell.strip() for cell in cells[width:]):
            remedy = "Give every column a heading, and put a cell that holds the delimiter in double quotes."
            raise BadInput("has more cells than the header", file=path, field=f"row {number}", remedy=remedy)
        filled = {name: cells[place] for name, place in places.items() if place < len(cells)}
        for cell in filled.values():
            if isinstance(cell, _Faulty):
                raise cell.error
        # Exports that were joined repeat their header, and Markdown draws a rule under it.
        if cells != header and not all(_RULE.fullmatch(cell.strip()) for cell in cells):
            yield Row(number, {n: c if isinstance(c, Number) else c.strip() for n, c in filled.items()})
