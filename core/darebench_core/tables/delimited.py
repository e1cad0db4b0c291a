"""The lines of a CSV file.

Python's `csv` builds a whole row before anything can count its cells, and it refuses a space after a closing
quote, which people type. So one pattern reads a cell and the gap after it, however long the gap is.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from darebench_core.errors import BadInput
from darebench_core.tables.cells import MAX_CELLS, MAX_COLUMNS, Cut, Line, too_many, trimmed

_LEADING_DIGITS, _THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}$"), re.compile(r"\d{3}\b")


def delimited_lines(text: str, delimiter: str, path: Path, *, is_ragged: bool = False) -> Iterator[Line]:
    """It ends at a misplaced quote with a faulty line of no cells, since no later row can be trusted.

    `is_ragged` says that some rows leave out their last cells, so that any row may hide a comma too many.
    """
    mark = re.escape(delimiter)
    pattern = rf' *+(?:"([^"]*+(?:""[^"]*+)*+)" *+|(?!")([^{mark}\n]*+))(?![^{mark}\n])([{mark} \n]*+)| *+"'
    number, place = 1, 0
    cells: dict[int, str] = {}
    commas: dict[int, str] = {}  # the gap after each cell, where neither it nor the next is in quotes
    for count, found in enumerate(re.finditer(pattern, text)):
        if count > 2 * MAX_CELLS:  # empty quotes and tabs, which `bounded` does not see
            raise too_many(MAX_CELLS, "cells", path)
        quoted, bare, gap = found.groups()
        if gap is None:
            remedy = 'Put the cell in double quotes, and write a quote inside it as "".'
            cause = "a quote is misplaced or never closed"
            yield Line(number, {}, BadInput(cause, file=path, field=f"row {number}", remedy=remedy))
            return
        if place >= MAX_COLUMNS and (quoted or bare):
            raise too_many(MAX_COLUMNS, "columns", path)
        if cell := bare.strip() if quoted is None else trimmed(quoted.replace('""', '"')):
            cells[place] = cell
            if bare and gap in (",", ", ") and not text.startswith('"', found.end()):
                commas[place] = gap
        if "\n" in gap:
            if cells:
                width = place + 1 + gap.count(delimiter, 0, gap.index("\n"))
                yield Line(number, _with_cuts(cells, commas, is_ragged), None, width)
            number, place, cells = number + gap.count("\n"), gap.count(delimiter, gap.rindex("\n")), {}
            commas = {}
        else:
            place += gap.count(delimiter)
    if cells:
        yield Line(number, _with_cuts(cells, commas, is_ragged), None, place + 1)


def _with_cuts(cells: dict[int, str], commas: dict[int, str], is_ragged: bool) -> dict[int, str]:
    """Marks each cell that seems to go on after its comma, as `Capital of Texas, USA?,Austin` does.

    A row may leave out its last cells, so its length does not show this. What shows it is a space after only
    some of the row's commas, a question mark at the end of what follows, or a number or a pair of brackets
    that the comma would cut. Where no row is short, the lesser of these signs are taken for chance.
    """
    has_tight_commas, last = "," in commas.values(), max(cells)
    for place, gap in commas.items():
        cell, rest = cells[place], cells.get(place + 1, "")
        ends_a_question = rest.endswith("?")
        if gap == ",":
            thousands = cell[-1].isdigit() and _THOUSANDS.match(rest) and _LEADING_DIGITS.search(cell[-5:])
            brackets = any(cell.rfind(a) > cell.rfind(b) and b in rest for a, b in ("()", "[]", "{}"))
            signs = bool(thousands or brackets) + ends_a_question + is_ragged
            goes_on = signs > 1 or bool(thousands and rest == "000")
        else:
            goes_on = bool(rest) and (has_tight_commas or ends_a_question)
        if goes_on and not cell.endswith(("?", "!", ":", ".")):
            cut = cells[place] = Cut(cell)
            cut.cells_after, cut.rest = last - place, rest
    return cells
