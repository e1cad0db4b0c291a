"""Prints the findings of `doctor` and `agents check`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import typer

from darebench._cli.terminal import print_json, say

if TYPE_CHECKING:
    from darebench_controller.sandbox.checkup import Check

_STYLES = {"ok": "", "note": "yellow", "failed": "red"}


def finish_with(checks: Sequence["Check"], verdict: str, *, as_json: bool) -> NoReturn:
    """`verdict` is the last line if nothing failed."""
    ready = all(check.state != "failed" for check in checks)
    if as_json:
        print_json({"ready": ready, "checks": checks})
    else:
        width = max(len(check.name) for check in checks) + 2
        for check in checks:
            say(f"{check.state:<7}{check.name:<{width}}{check.detail}", _STYLES[check.state])
            for line in (check.remedy or "").splitlines():
                say(f"{'':<{7 + width}}{line}")
        say()
        say(verdict if ready else "Runs cannot work until what failed is put right.")
    raise typer.Exit(0 if ready else 1)
