"""The flags that the reporting commands share, and how those commands write a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from darebench._cli.terminal import note
from darebench_core.errors import BadInput

if TYPE_CHECKING:
    from darebench_core.evidence.reader import Evidence
    from darebench_core.spec.labels import By
    from darebench_reports.analysis.report import Report

Names = Annotated[list[str], typer.Argument(metavar="NAME", help="Use the results of these campaigns.")]
Prices = Annotated[
    Path | None,
    typer.Option("--prices", metavar="FILE", help="Price the stored tokens from this list instead."),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="Read the table in this encoding, such as cp1252. The default is UTF-8.",
    ),
]
Hardware = Annotated[
    Path | None,
    typer.Option("--hardware", metavar="FILE", help="Cost local models from their GPU time on this server."),
]


class Grouping(StrEnum):
    workload = "workload"
    category = "category"
    tag = "tag"
    family = "family"


GroupBy = Annotated[Grouping | None, typer.Option("--by", help="Group the tasks by this.")]
MixText = Annotated[
    str | None,
    typer.Option(
        "--mix",
        metavar="NAME=SHARE,...",
        help="Give shares to workloads, categories, tags or families. The default is the campaign's own.",
    ),
]


def grouping(by: Grouping | None) -> "By | None":
    return by.value if by else None


@dataclass(frozen=True)
class Pricing:
    """The flags that put other prices on stored results."""

    prices: Prices = None
    encoding: Encoding = None
    hardware: Hardware = None

    @property
    def is_given(self) -> bool:
        return bool(self.prices or self.hardware)

    def report(self, evidence: "Evidence", names: Sequence[str], **options: Any) -> "Report":
        from darebench_reports.analysis.assemble import build_report

        return build_report(evidence, names, **vars(self), **options)


def write_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}", file=path, remedy="Check the path.") from None


def a_number(value: float | None) -> float | None:
    """NaN is within every range, and would pass every gate."""
    if value != value:
        raise typer.BadParameter("it is not a number")
    return value


def warn_if_a_fraction(flag: str, percent: float | None) -> None:
    """Scores run from 0 to 1, so one is easily given here, where almost any model would pass it."""
    if percent and percent <= 1:
        note(f"warning: {flag} is in percent. For {percent:.0%}, write {100 * percent:g}.")
