"""The `darebench tasks import` commands, which make task files from other people's files."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from darebench._cli.commands.tasks.listing import Out
from darebench._cli.flags.options import Json, flag
from darebench._cli.flags.report_options import Encoding
from darebench._cli.terminal import note, print_json, say
from darebench_core.errors import BadInput
from darebench_core.plurals import counted

if TYPE_CHECKING:
    from darebench_core.spec.task import Task
    from darebench_tasks.importers.items import Imported

File = Annotated[Path, typer.Argument(metavar="FILE", help="Import this file.")]
SkipBad = Annotated[
    bool, typer.Option("--skip-bad", help="Name the rows that cannot be imported, and import the others.")
]


def table(
    file: File,
    out: Out,
    match: str | None = flag(
        "--match",
        "exact|numeric|date|choice|set|judged",
        "Match answers this way in rows that name no match. By default, each row's cells decide.",
    ),
    columns: list[str] | None = flag(
        "--column",
        "USE=NAME",
        "Say what a column holds, such as question, answer, choices or context, or ignore it.",
    ),
    keys: list[str] | None = flag(
        "--key",
        "READING",
        "Say how to read a key that has two readings: "
        "letter, text, index0, index1, number, day-first or month-first.",
    ),
    attachments: Path | None = flag(
        "--attachments", "DIR", "Look for attached files here. The default is FILE's folder."
    ),
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Make tasks from a table of questions and answers. It may be CSV, TSV, Excel, JSON or JSONL."""

    from darebench_tasks.importers.items import one_of
    from darebench_tasks.importers.table import KEYS, MATCHES, import_table

    default = None if match is None else one_of(MATCHES, match, "--match")
    for key in set(keys or ()) - set(KEYS):
        raise BadInput(f"{key!r} is unknown", field="--key", remedy=f"Use one of: {', '.join(KEYS)}.")
    imported = import_table(
        file,
        default,
        columns=columns or (),
        keys=keys or (),
        attachments=attachments,
        skip_bad=skip_bad,
        encoding=encoding,
    )
    rules = Counter(task.scorer.answer.match if task.scorer.answer else "judged" for task in imported.tasks)
    note("Matching: " + ", ".join(f"{count} {how}" for how, count in rules.items()))
    _finish(imported, out, as_json)


def tablebench(
    file: File, out: Out, skip_bad: SkipBad = False, encoding: Encoding = None, as_json: Json = False
) -> None:
    """Make tasks from TableBench's JSONL file. They are scored by its own metrics."""
    from darebench_tasks.importers.tablebench import import_tablebench

    _finish(import_tablebench(file, skip_bad=skip_bad, encoding=encoding), out, as_json)


def lexeval(
    file: File, out: Out, skip_bad: SkipBad = False, encoding: Encoding = None, as_json: Json = False
) -> None:
    """Make tasks from a LexEval file of multiple-choice questions."""
    from darebench_tasks.importers.lexeval import import_lexeval

    _finish(import_lexeval(file, skip_bad=skip_bad, encoding=encoding), out, as_json)


def _finish(imported: "Imported", out: Path, as_json: bool) -> None:
    from darebench_tasks.importers.items import name_each

    for warning in imported.warnings:
        note(warning)
    if imported.skipped:
        note(f"Skipped {counted(len(imported.skipped), 'row')}:\n{name_each(imported.skipped)}")
    save(imported.tasks, out, as_json)


def save(tasks: Sequence["Task"], out: Path, as_json: bool) -> None:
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
