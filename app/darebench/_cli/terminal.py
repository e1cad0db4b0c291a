"""Printing in which a user's or an agent's text stays text: never markup, never a terminal escape."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from darebench_core.plain_text import UNSAFE, visible

_PIPED_WIDTH = 400
_GAP = "  "


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else _PIPED_WIDTH
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Lines are never wrapped, so that a printed command can be pasted."""
    console(stderr=stderr).print(Text(visible(text), style), soft_wrap=True)


def note(text: str) -> None:
    """Progress and warnings, which stay out of what `--json` prints."""
    say(text, stderr=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str] = ()) -> None:
    """No cell is broken, so an id can be copied. Columns that do not fit a terminal go under their row."""
    table = [[visible(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    out = console()
    shown = len(widths)
    while sys.stdout.isatty() and shown > 1 and sum(widths[:shown]) + len(_GAP) * (shown - 1) > out.width:
        shown -= 1

    def line(row: Sequence[str]) -> str:
        cells = []
        for title, width, cell in zip(header[:shown], widths, row, strict=False):
            room = " " * (width - cell_len(cell))
            cells.append(room + cell if title in right else cell + room)
        return _GAP.join(cells).rstrip()

    out.print(Text(line(table[0]), "bold"), soft_wrap=True)
    for row in table[1:]:
        print(line(row))
        rest = zip(header[shown:], row[shown:], strict=True)
        if below := "; ".join(f"{title}: {cell}" for title, cell in rest if cell):
            out.print(Text(_GAP + below, "dim"), soft_wrap=True)


def print_json(value: Any) -> None:
    text = json.dumps(to_jsonable_python(value, bytes_mode="base64"), indent=2, ensure_ascii=False)
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
