"""`darebench tasks list`, and the arguments that the other task commands share with it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from darebench._cli.flags.options import Json, Only
from darebench._cli.terminal import print_json, print_table, say
from darebench_core.plurals import counted

if TYPE_CHECKING:
    from darebench_core.spec.task import Task

Sources = Annotated[
    list[str],
    typer.Argument(metavar="PATH", help="Name folders, task files, or suites such as smoke and core:seed=7."),
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Write the tasks to this folder.")]


def list_tasks(sources: Sources, only: Only = None, as_json: Json = False) -> None:
    """List tasks, with the workload and scoring of each."""
    from darebench_tasks.sources import Selection, load_tasks

    tasks = load_tasks(sources, Path(), Selection(only=tuple(only or ())))
    if as_json:
        print_json(
            [
                {
                    "id": task.id,
                    "workload": task.workload,
                    "grading_type": task.scorer.type,
                    "timeout_seconds": _whole(task.timeout_seconds),
                    "prompt": task.prompt,
                }
                | ({"not_applicable": task.unmet, "why": task.unmet_because} if task.unmet else {})
                for task in tasks
            ]
        )
        return
    rows = [
        (task.id, task.workload, task.scorer.type, f"{task.timeout_seconds:g}", task.name) for task in tasks
    ]
    print_table(("id", "workload", "scoring", "seconds", "name"), rows, right=("seconds",))
    say()
    if unmet := [(task.id, task.unmet, task.unmet_because) for task in tasks if task.unmet]:
        print_table(("not applicable", "reason", "why"), unmet)
        say()
    summarise(tasks)


def summarise(tasks: Sequence["Task"]) -> None:
    from darebench_core.spec.workloads import WORKLOADS

    counts = Counter(task.workload for task in tasks)
    say(f"{counted(len(tasks), 'task')}: " + ", ".join(f"{counts[w]} {w}" for w in WORKLOADS if counts[w]))
    if unmet := sum(bool(task.unmet) for task in tasks):
        say(f"{counted(unmet, 'task')} cannot run here, and will be left out, not scored 0.")
    if online := sum(task.live_web for task in tasks):
        treatment = "With the live web off they are left out, not scored 0."
        say(f"{counted(online, 'task')} cannot run offline. {treatment}")


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number
