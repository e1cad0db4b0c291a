"""`darebench tasks import`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from darebench._cli.commands.tasks.listing import Out
from darebench._cli.options import Json
from darebench_core.plurals import counted

if TYPE_CHECKING:
    from darebench_core.task import Task

File = Annotated[Path, typer.Argument(metavar="FILE")]
Match = Annotated[
    str | None,
    typer.Option(
        "--match",
        metavar="exact|numeric|choice|set|judged",
        help="For rows that name no match. The default is numeric for numbers, and otherwise exact.",
    ),
]


def table(file: File, out: Out, match: Match = None, as_json: Json = False) -> None:
    """From a CSV, Excel or JSONL file. It needs the columns question and answer."""
    from collections import Counter

    from darebench._cli.terminal import note
    from darebench_core.documents import did_you_mean
    from darebench_core.errors import BadInput
    from darebench_tasks.importers.table import MATCHES, import_table

    default = next((known for known in MATCHES if known == match), None)
    if match is not None and default is None:
        raise BadInput(f"{match!r} is unknown", field="--match", remedy=did_you_mean(match, MATCHES))
    imported = import_table(file, default)
    for warning in imported.warnings:
        note(warning)
    note("Matching: " + ", ".join(f"{n} {how}" for how, n in Counter(imported.matches).items()))
    save(imported.tasks, out, as_json)


def tablebench(file: File, out: Out, as_json: Json = False) -> None:
    """From TableBench's JSONL file, scored by its metrics."""
    from darebench_tasks.importers.tablebench import import_tablebench

    save(import_tablebench(file), out, as_json)


def lexeval(file: File, out: Out, as_json: Json = False) -> None:
    """From a LexEval choice file, scored by its accuracy rule."""
    from darebench_tasks.importers.lexeval import import_lexeval

    save(import_lexeval(file), out, as_json)


def save(tasks: Sequence["Task"], out: Path, as_json: bool) -> None:
    from darebench._cli.terminal import print_json, say
    from darebench_core.task_file.writer import write_tasks

    paths = write_tasks(tasks, out)
    if as_json:
        print_json([{"id": task.id, "file": str(path)} for task, path in zip(tasks, paths, strict=True)])
    else:
        say(f"Wrote {counted(len(tasks), 'task')} to {out}")
        say(f"Next: darebench tasks lint {as_source(out)}")


def as_source(path: Path) -> str:
    """Quoted for a shell, and never mistaken for a suite or a flag."""
    return shlex.quote(str(path) if path.is_absolute() else f"./{path}")
