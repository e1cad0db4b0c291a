"""Finds what would make a task's scores mean nothing, before a campaign pays for them.

`grading` tries the grader on work whose worth is known, including the `cheats`, and `leaks` looks for the
answer in what the agent is given. All of a task's code runs through the `CodeRunner` that the caller gives,
and so in a sandbox.
"""

import asyncio
from collections.abc import Callable, Sequence

from darebench_core.errors import BadInput, DareError, located
from darebench_core.grading.code_jobs import CodeRunner, ScriptJob, ScriptResult
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import Task
from darebench_core.task_file.assets import MissingFixture
from darebench_tasks.lint.findings import Fault, Finding
from darebench_tasks.lint.grading import check_grading, solve
from darebench_tasks.lint.leaks import check_leaks
from darebench_tasks.lint.playing import Play, played
from darebench_tasks.sources import Found, load

__all__ = ["Finding", "lint_tasks"]

_BASE = Environment()


async def lint_tasks(
    tasks: Sequence[Found],
    runner: CodeRunner,
    concurrency: int = 2,
    on_done: Callable[[], None] = lambda: None,
    play: Play | None = None,
    default: Environment = _BASE,
) -> list[Finding]:
    """`play` runs the oracle, which a task with tools, a service or a user needs.

    `default` is a campaign's environment.
    """
    slots = asyncio.Semaphore(concurrency)

    async def one(task: Found) -> list[Finding]:
        async with slots:
            faults = await _faults(task, runner, play, default)
        on_done()
        return [Finding(task=task.id, code=code, message=message) for code, message in faults]

    try:
        async with asyncio.TaskGroup() as group:
            jobs = [group.create_task(one(task)) for task in tasks]
    except ExceptionGroup as failed:
        raise failed.exceptions[0] from None
    return [finding for job in jobs for finding in job.result()]


async def _faults(found: Found, runner: CodeRunner, play: Play | None, default: Environment) -> list[Fault]:
    try:
        task = load(found).with_default(default)
        if task.unmet:
            return [("not_applicable", f"{task.unmet}. {task.unmet_because}".strip())]
        solved: ScriptResult | None = await played(task, play) if task.is_interactive else None
    except BadInput as error:
        return [("missing_fixture" if isinstance(error, MissingFixture) else "invalid_task", str(error))]
    try:
        return await _checked(task, solved, runner)
    except DareError as error:
        if not task.environment.has_image:
            raise
        # In a data set some images do not build, and the other tasks are still worth checking.
        return [("image_fails", str(error))]


async def _checked(task: Task, solved: ScriptResult | None, runner: CodeRunner) -> list[Fault]:
    if task.environment.has_packages:  # they must build, also for a task that has no code to run
        with located(field=f"task {task.id}: environment"):
            await runner.run_scripts(ScriptJob(scripts=(), environment=task.environment))
    solved = solved if task.is_interactive else await solve(task, runner)
    return [*await check_grading(task, solved, runner), *await check_leaks(task, solved, runner)]
