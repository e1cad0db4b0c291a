"""What a measure gives back, and the table that shows it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measurement:
    what: str
    value: float
    unit: str = "×"
    at_most: float | None = None
    basis: str = ""  # the two sides of a ratio, or whatever else explains the value
    load: float = field(default_factory=lambda: os.getloadavg()[0])

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.value > self.at_most


def ratio(what: str, ours: float, theirs: float, unit: str, at_most: float | None = None) -> Measurement:
    return Measurement(
        what, ours / theirs, "×", at_most, f"{_amount(ours, unit)} against {_amount(theirs, unit)}"
    )


def table(figures: Sequence[Measurement]) -> str:
    """Markdown, so that it can go into docs/explanation/performance.md as it is."""
    rows = [("Measure", "Result", "Target", "Basis", "Load"), *map(_cells, figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(figure: Measurement) -> tuple[str, ...]:
    target = ""
    if figure.at_most is not None:
        target = f"≤ {_amount(figure.at_most, figure.unit)}: {'MISSED' if figure.missed else 'met'}"
    return figure.what, _amount(figure.value, figure.unit), target, figure.basis, f"{figure.load:.1f}"


def _amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return number + unit if unit == "×" else f"{number} {unit}".rstrip()
