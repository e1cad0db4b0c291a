"""The commands with which an author writes and checks tasks: `new`, `export`, `lint` and `curate`."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from darebench._cli.commands.tasks.importing import as_source, save
from darebench._cli.commands.tasks.listing import Out, Sources
from darebench._cli.flags.options import Json, Only, Store, Trust, argument, flag
from darebench._cli.terminal import console, note, print_json, print_table, say
from darebench_core.errors import BadInput
from darebench_core.plurals import counted

if TYPE_CHECKING:
    from darebench_core.spec.environment import Environment
    from darebench_tasks.lint import Finding
    from darebench_tasks.sources import Found


def new(
    name: str = argument("NAME", "The task is written to task_NAME.md."),
    out: Out = Path("tasks"),
    kind: Literal["answer", "coding", "document", "conversation"] = flag(
        "--kind", None, "What the agent is to produce.", "answer"
    ),
) -> None:
    """Write a small working task to edit, by default in ./tasks."""
    from darebench_tasks.scaffold import new_task

    paths = new_task(name, out, kind)
    say(f"Wrote {', '.join(map(str, paths))}\nEdit it, then: darebench tasks lint {as_source(paths[0])}")


def export(sources: Sources, out: Out, only: Only = None, as_json: Json = False) -> None:
    """Write a suite's tasks as files, to read or to adapt."""
    from darebench_tasks.sources import Selection, load_tasks

    save(load_tasks(sources, Path(), Selection(only=tuple(only or ()))), out, as_json)


def lint(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="PATH", help="Name folders, task files or suites, or one campaign file."),
    ],
    only: Only = None,
    as_json: Json = False,
) -> None:
    """Try graders and solutions in the sandbox, and look for leaks. The exit status is 1 on any finding."""
    import asyncio

    from darebench._campaign_file import tasks_to_lint
    from darebench_tasks.sources import Selection

    found, default = tasks_to_lint(sources, Selection(only=tuple(only or ())))
    findings = asyncio.run(_lint_in_sandboxes(found, default))
    if as_json:
        print_json(findings)
    else:
        for finding in findings:
            say(f"{finding.task}: {finding.code}: {finding.message}".replace("\n", "\n    "))
        faulty = len({finding.task for finding in findings})
        outcome = f"{faulty} with findings" if faulty else "no findings"
        say(f"Checked {counted(len(found), 'task')}: {outcome}.")
    raise typer.Exit(1 if findings else 0)


async def _lint_in_sandboxes(found: "tuple[Found, ...]", default: "Environment") -> "list[Finding]":
    from rich.progress import Progress

    from darebench._cli.output.install_bar import InstallBar
    from darebench_controller.attempt.rehearsal import play
    from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
    from darebench_tasks.lint import lint_tasks

    errors = console(stderr=True)
    at_once = min(8, os.cpu_count() or 1)
    with closing(InstallBar()) as installing:
        async with open_sandboxes("auto", note, SandboxSettings(progress=installing)) as sandboxes:
            with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
                done = partial(progress.advance, progress.add_task("Checking", total=len(found)))
                playing = partial(play, sandboxes=sandboxes)
                return await lint_tasks(found, sandboxes, at_once, done, playing, default)


def curate(
    sources: Sources,
    out: Out,
    pilot: list[str] | None = flag(
        "--pilot", "NAME", "Use this campaign's scores to find trivial tasks. You can repeat it."
    ),
    count: int | None = flag("--count", "N", "Keep this many tasks, spread over the categories.", min=1),
    seed: int = flag("--seed", "N", "Draw the tasks with this seed.", 0),
    store: Store = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Keep checkable tasks that are not trivial, across the categories."""
    from darebench._client import connect
    from darebench_core.task_file.writer import write_tasks
    from darebench_tasks import curation
    from darebench_tasks.sources import find_tasks

    if out.is_dir() and any(out.iterdir()):
        raise BadInput(
            "is not empty, so it would hold more than is kept", file=out, remedy="Name a new folder."
        )
    found = find_tasks(sources, Path())
    campaigns = [connect(store, trust).evidence.open(name) for name in pilot or ()]
    scores = [score for campaign in campaigns for score in curation.pilot_scores(campaign, found)]
    curated = curation.curate(found, scores, count, seed)
    write_tasks(curated.kept, out)
    if as_json:
        kept = [task.id for task in curated.kept]
        print_json({"kept": kept, "removed": curated.removed, "unpiloted": curated.unpiloted})
    else:
        if curated.removed:
            print_table(
                ("removed", "stage", "why"), [(it.task, it.stage, it.reason) for it in curated.removed]
            )
            say()
        for stage in curation.STAGES:
            say(f"{stage}: removed {sum(it.stage == stage for it in curated.removed)}")
        if curated.unpiloted:
            say(f"No pilot score shows how hard {len(curated.unpiloted)} of them are: see --pilot.")
        say(f"Kept {len(curated.kept)} of {counted(len(found), 'task')}, in {out}")
    raise typer.Exit(0 if curated.kept else 1)
