"""The cells of an Excel workbook, as its author saw them."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from darebench_core.errors import BadInput

# The parts of a number format that are shown as typed or only take up room. A % there scales nothing.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def read_sheets(
    data: bytes, path: Path, max_columns: int
) -> Iterator[tuple[str, Iterator[tuple[int, list[Any]]]]]:
    """Each visible sheet's title and numbered rows. A cell that has no value to give holds the BadInput."""
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not read
        values, formulas = (
            openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
            for computed in (True, False)
        )
    for shown, typed in zip(values.worksheets, formulas.worksheets, strict=True):
        if shown.sheet_state == "visible":
            yield shown.title, _rows(shown, typed, path, max_columns)


def _rows(shown: Any, typed: Any, path: Path, max_columns: int) -> Iterator[tuple[int, list[Any]]]:
    for sheet in (shown, typed):
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    for number, (cells, sources) in enumerate(zip(shown.rows, typed.rows, strict=True), 1):
        if any(cell.value is not None for cell in cells[max_columns:]):
            raise BadInput(
                f"has more than {max_columns:,} columns", file=path, remedy="Remove those not needed."
            )
        pairs = zip(cells[:max_columns], sources, strict=False)
        yield number, [_value(cell, source, shown.title, path) for cell, source in pairs]


def _value(cell: Any, source: Any, sheet: str, path: Path) -> Any:
    uncomputed = cell.value is None and source.data_type == "f" and cell.data_type != "str"
    if uncomputed or cell.data_type == "e":
        cause = "is a formula with no saved value" if uncomputed else f"holds the error {cell.value}"
        remedy = "Open the workbook, correct or recalculate the cell, and save it."
        return BadInput(cause, file=path, field=f"{sheet}!{source.coordinate}", remedy=remedy)
    if isinstance(cell.value, int | float) and not isinstance(cell.value, bool):
        if "%" in _LITERAL.sub("", cell.number_format):
            return f"{cell.value * 100:.13g}%"
        if re.search(r'\\%|"\s*%"', cell.number_format):
            return f"{cell.value:.15g}%"
        if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
            return f"{cell.value:0{len(cell.number_format)}}"  # a code such as 00420
    return cell.value
