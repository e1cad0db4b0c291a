"""Reads a table from a file as people save it: CSV in any dialect, Excel or JSON.

The caller says which columns it wants. That is what finds the delimiter and the header, so neither is
guessed from the data. Every cell is text, and `Table.number` reads one by the table's own convention.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path

from darebench_core.errors import BadInput
from darebench_core.files.documents import did_you_mean
from darebench_core.files.numerals import DecimalMark, decimal_mark_of, readings
from darebench_core.files.text import decode_text, read_bytes
from darebench_core.tables.cells import (
    HEADER_WITHIN,
    MAX_CELLS,
    MAX_ROWS,
    MAX_TABLE_BYTES,
    Faulty,
    Line,
    Number,
    bounded,
    faulty,
    too_many,
)
from darebench_core.tables.delimited import delimited_lines
from darebench_core.tables.json_records import Records, json_lines, json_records

_DELIMITERS = (",", ";", "\t", "|")
_LONGEST_HEADING = 200
_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:|```\w*")
_TOTAL = re.compile(
    r"((grand|sub)[- ]?)?totals?|sum|average|mean|summe|gesamt(summe)?|totale|totaal|suma"
    r"|合计|总计|合計|итого"
)
_UNITS = re.compile(
    r"units?|text|string|number|integer|date|[$€£%]|usd|eur|seconds?|sec|s|(us\$|[$€£]|usd|eur) ?(/|per ).*"
    r"|[-–]|n/a|[kmc]?[gml]|h|min|ms|days?|years?|°[cf]|pcs|tokens?"
)
_BRACKETED = re.compile(r"\((\D*|.*\b1[MmKk]\b.*)\)|\[(\D*|.*\b1[MmKk]\b.*)\]")

# Each wanted column, with the other names under which people write it.
Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """What a caller wants of a table. Headings match whatever their case, spaces and marks."""

    columns: Columns
    required: Sequence[str]
    numeric: Sequence[str] = ()  # the columns from which the decimal mark is learnt
    fallbacks: Columns = field(default_factory=dict)  # names that count only if no other holds anything
    chosen: Mapping[str, str] = field(default_factory=dict)  # the user's own heading for a column
    reserved: Sequence[str] = ()  # headings to which the user has given another use
    hint: str = "Name a column so in the header row."
    # The headings of a file that has none, if its first lines are of a known form.
    unheaded: Callable[[Sequence[Line]], Sequence[str] | None] = lambda _: None

    @cached_property
    def _names(self) -> dict[str, tuple[str, bool]]:
        """For each heading, its column and whether it is a fallback."""
        taken = set(map(plain_heading, self.reserved))
        named = [(alias, name, True) for name, aliases in self.fallbacks.items() for alias in aliases]
        named += [
            (alias, name, False) for name, aliases in self.columns.items() for alias in (name, *aliases)
        ]
        return {
            plain_heading(alias): (name, is_fallback)
            for alias, name, is_fallback in named
            if name not in self.chosen and plain_heading(alias) not in taken
        } | {plain_heading(heading): (name, False) for name, heading in self.chosen.items()}

    def meaning(self, heading: str) -> tuple[str, bool] | None:
        return self._names.get(plain_heading(heading)) if len(heading) <= _LONGEST_HEADING else None

    def found_in(self, line: Line) -> set[str]:
        return {meaning[0] for meaning in map(self.meaning, line.cells.values()) if meaning}

    def missing_from(self, line: Line) -> list[str]:
        found = self.found_in(line)
        return [name for name in (*self.required, *self.chosen) if name not in found]


@dataclass(frozen=True)
class TableRow:
    number: int  # as an editor or a spreadsheet shows it
    cells: Mapping[str, str]
    others: Mapping[str, str]  # the filled cells of the columns that nobody asked for, by heading
    fault: BadInput | None

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def other(self, heading: str) -> str:
        cell = self.others.get(heading, "")
        if isinstance(cell, Faulty):
            raise cell.error
        return cell

    def filled(self, headings: Sequence[str]) -> list[tuple[str, str]]:
        """Each of these other columns that has a cell in this row, with the cell."""
        return [(heading, cell) for heading in headings if (cell := self.other(heading))]


@dataclass(frozen=True)
class Table:
    file: Path
    rows: tuple[TableRow, ...]
    headings: Mapping[str, str]  # of the wanted columns that it has
    unused: tuple[str, ...]  # the other headings
    numeric: tuple[str, ...]
    delimiter: str  # a comma for JSON and Excel, whose text is written as in a CSV file with commas

    def error(self, row: TableRow, column: str, cause: str, remedy: str) -> BadInput:
        return BadInput(cause, file=self.file, field=f"row {row.number}, {column}", remedy=remedy)

    def number(self, row: TableRow, column: str) -> Decimal:
        cell = row[column]
        found = readings(cell)
        if not found:
            raise self.error(
                row, column, f"{cell[:80]!r} is not a number", "Write it in digits, as in 1234.5."
            )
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
        written = (cell for cell in cells if cell and not isinstance(cell, Number))
        # Where the comma is the decimal mark, programs choose another delimiter, so there 1.234 is in doubt.
        return decimal_mark_of(written, "." if self.delimiter == "," else None)


def read_table(path: Path, layout: Layout, encoding: str | None = None, *, keep_bad: bool = False) -> Table:
    """With `keep_bad`, a row that cannot be read carries its fault, and does not end the reading."""
    data = read_bytes(path, MAX_TABLE_BYTES)
    delimiter = ","
    if data.startswith(b"PK\x03\x04"):
        lines = _sheet(data, path, layout)
    else:
        text = _decode(data, path, encoding)
        del data
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*+\[?\s*+\{\s*+["}]', text):
            records = json_records(text, path)
            del text  # it may take four bytes a character
            lines = bounded(json_lines(records, path), path)
            if layout.missing_from(lines[0]):
                raise _no_header(path, lines[:1], layout)
        else:
            delimiter, lines = _delimited(text, path, layout)
    header, *body = _from_header(lines, layout)
    places = _places(header, body, layout, path)
    rows = tuple(_rows(header, body, places, path))
    if not rows:
        raise BadInput("has a header but no rows", file=path, remedy="Add a row under the header.")
    if len(rows) > MAX_ROWS:
        raise too_many(MAX_ROWS, "rows", path)
    if not keep_bad and (fault := next((row.fault for row in rows if row.fault), None)):
        raise fault
    headings = {name: header.cells[place] for place, name in places.items()}
    unused = [heading for place, heading in header.cells.items() if place not in places]
    unused += [heading for row in rows for heading in row.others]
    return Table(path, rows, headings, tuple(dict.fromkeys(unused)), tuple(layout.numeric), delimiter)


def read_records(path: Path, encoding: str | None = None) -> Records:
    return json_records(_decode(read_bytes(path, MAX_TABLE_BYTES), path, encoding), path)


def plain_heading(heading: str) -> str:
    """Two leading underscores stay, since they mark promptfoo's own columns."""
    plain = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())
    return f"__{plain}" if heading.startswith("__") else plain or heading


def _decode(data: bytes, path: Path, encoding: str | None) -> str:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput("is an old or encrypted Excel file", file=path, remedy="Save it as .xlsx or CSV.")
    if data.startswith((b"PAR1", b"\x1f\x8b")):
        raise BadInput("is a Parquet or gzip file", file=path, remedy="Save it as CSV or JSONL.")
    if data.startswith(b"version https://git-lfs"):
        raise BadInput("is a Git LFS pointer, not the file", file=path, remedy="Run `git lfs pull`.")
    remedy = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252, cp1250 or gb18030."
    text = decode_text(data, path, encoding, remedy=remedy)
    if text.count("\n") > MAX_CELLS:
        raise too_many(MAX_CELLS, "lines", path)
    return text.replace("\n\ufeff", "\n")  # files that were joined keep the mark of each


def _sheet(data: bytes, path: Path, layout: Layout) -> list[Line]:
    from darebench_core.tables.workbooks import read_sheets

    sheets = read_sheets(data, path)
    headed = [(title, lines) for title, lines in sheets if _from_header(lines, layout)]
    if not headed:
        raise _no_header(path, [line for _, lines in sheets for line in lines[:HEADER_WITHIN]], layout)
    if len(headed) > 1:
        titles = " and ".join(f"the sheet {title!r}" for title, _ in headed[:10])
        raise BadInput(f"{titles} each hold such a table", file=path, remedy="Save one in a file of its own.")
    return headed[0][1]


def _delimited(text: str, path: Path, layout: Layout) -> tuple[str, list[Line]]:
    tops: dict[str, list[Line]] = {}
    too_wide = None
    for delimiter in [mark for mark in _DELIMITERS if mark in text] or [","]:
        top = tops[delimiter] = []
        try:
            top.extend(islice(delimited_lines(text, delimiter, path), HEADER_WITHIN))
        except BadInput as error:  # it counts only if no other delimiter fits
            too_wide = error
    headers = {mark: found[0] for mark, top in tops.items() if (found := _from_header(top, layout))}
    if not headers:
        raise too_wide or _no_header(path, [line for top in tops.values() for line in top], layout)
    delimiter = max(headers, key=lambda mark: len(layout.found_in(headers[mark])))
    lines = bounded(delimited_lines(text, delimiter, path), path)
    if lines[-1].fault:
        raise lines[-1].fault
    header = headers[delimiter]
    if any(line.number > header.number and 1 < line.width <= max(header.cells) for line in lines):
        lines = _with_gaps_refused(header, list(delimited_lines(text, delimiter, path, is_ragged=True)), path)
    return delimiter, lines


def _with_gaps_refused(header: Line, lines: list[Line], path: Path) -> list[Line]:
    """A short row is taken to lack its last cells, unless it ends in what only a later column holds."""
    last = max(header.cells)
    places: dict[str, set[int]] = {}
    for line in lines:
        for place, cell in line.cells.items() if line.number > header.number and line.width > last else ():
            places.setdefault(cell, set()).add(place)

    def checked(line: Line) -> Line:
        if line.number <= header.number or line.width > last:
            return line
        place, cell = max(line.cells.items())
        if min(places.get(cell, [place])) <= place or readings(cell[:100]):
            return line
        cause = f"is short, and ends in {cell[:40]!r}, which other rows have in a later column"
        remedy = "Give the row a delimiter for each cell, also for those that are empty."
        return line._replace(fault=BadInput(cause, file=path, field=f"row {line.number}", remedy=remedy))

    return list(map(checked, lines))


def _from_header(lines: list[Line], layout: Layout) -> list[Line]:
    """The header and what follows it, or nothing if there is no header."""
    top = lines[:HEADER_WITHIN]
    if top and (headings := layout.unheaded(top)):
        header = Line(0, dict(enumerate(headings)))
        if not layout.missing_from(header):
            return [header, *lines]
    return next((lines[at:] for at, line in enumerate(top) if not layout.missing_from(line)), [])


def _no_header(path: Path, lines: Sequence[Line], layout: Layout) -> BadInput:
    best = max(lines, key=lambda line: (len(layout.found_in(line)), len(line.cells)), default=Line(0, {}))
    name = layout.missing_from(best)[0]
    missing, cells = layout.chosen.get(name, name), [cell[:40] for cell in best.cells.values()]
    close = [cell for cell in cells if did_you_mean(cell, [missing]).startswith("Did")]
    guess = f"Did you mean {missing!r} for {close[0]!r}? " if close else ""
    seen = ", ".join(map(repr, cells[:12])) or "nothing"
    cause = f"has no column {missing!r}; the likeliest header holds {seen}"
    return BadInput(cause, file=path, remedy=guess + layout.hint.format(name))


def _places(header: Line, body: Sequence[Line], layout: Layout, path: Path) -> dict[int, str]:
    """Of the headings that could mean a column, a filled one comes first, and a fallback last."""
    filled = {place for line in body for place in line.cells}
    offers: dict[str, list[tuple[bool, bool, int]]] = {}
    for place, heading in header.cells.items():
        if meaning := layout.meaning(heading):
            offers.setdefault(meaning[0], []).append((place not in filled, meaning[1], place))
    places = {}
    for name, offered in offers.items():
        best, *rest = sorted(offered)
        if rest and rest[0][:2] == best[:2] and not best[0]:
            first, second = header.cells[best[2]], header.cells[rest[0][2]]
            remedy = "Rename or remove one."
            if "{}" in layout.hint and plain_heading(first) != plain_heading(second):
                remedy = layout.hint.format(name)
            raise BadInput(
                f"the columns {first!r} and {second!r} both mean {name!r}", file=path, remedy=remedy
            )
        places[best[2]] = name
    return places


def _rows(header: Line, body: Sequence[Line], places: Mapping[int, str], path: Path) -> Iterator[TableRow]:
    width, is_first = max(header.cells) + 1, True
    for number, cells, fault, _ in body:
        # Exports that were joined repeat their header, and Markdown has rules and fences.
        if not fault and (cells == header.cells or all(map(_RULE.fullmatch, cells.values()))):
            continue
        wanted, others = {}, {}
        for place, cell in cells.items():
            if place in places:
                wanted[places[place]] = cell
                fault = fault or (cell.error if isinstance(cell, Faulty) else None)
            elif place < width:
                heading = header.cells.get(place, f"column {place + 1}")[:_LONGEST_HEADING]
                if heading in others:
                    cell = faulty("is the heading of two columns", path, heading, "Rename or remove one.")
                others[heading] = cell
        if not (fault or wanted) and all(isinstance(cell, Faulty) for cell in cells.values()):
            continue  # a formula that was filled down past the last row
        if cells and (problem := _not_an_item(cells, width, is_first, header)):
            fault = BadInput(problem[0], file=path, field=f"row {number}", remedy=problem[1])
        yield TableRow(number, wanted, others, fault)
        is_first = False


def _not_an_item(
    cells: Mapping[int, str], width: int, is_first: bool, header: Line
) -> tuple[str, str] | None:
    if max(cells) >= width:
        remedy = "Give every column a heading, and put a cell that holds the delimiter in double quotes."
        return "has more cells than the header", remedy
    texts = [cell[:100] for cell in cells.values()]
    if _TOTAL.fullmatch(texts[0].casefold().rstrip(":： ")) and all(
        isinstance(cell, Faulty) or readings(cell) for cell in islice(cells.values(), 1, None)
    ):
        return "is a total row, not an item", "Remove it."
    if is_first and all(_BRACKETED.fullmatch(text) or _UNITS.fullmatch(text.casefold()) for text in texts):
        return "is a units row, not an item", "Remove it."
    if len(cells) > 1 and set(cells.values()) == set(header.cells.values()):
        return "repeats the header in another order", "Give the rows below it the first header's order."
    return None
