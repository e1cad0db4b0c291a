"""Running a task's own code, which happens only in a sandbox. The controller implements this."""

import json
from collections.abc import Awaitable, Callable
from typing import Protocol

from pydantic import Field

from darebench_core.grading.conduct import ConductRule, share_kept
from darebench_core.grading.protection import protection_of, with_originals
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import GRADER_SECONDS, Script, Task
from darebench_core.spec.toolbox import FinalState
from darebench_core.spec.workspace import File, Workspace
from darebench_core.values import Frozen, JsonObject

_MOST_WORKBOOKS = 200


class Witnessed(Frozen):
    """What a grader may learn of a run beyond its transcript and its workspace."""

    final: FinalState = FinalState()  # by default, nothing was touched
    calls: tuple[JsonObject, ...] = ()
    printed: dict[int, str] = {}  # noqa: RUF012 (by turn, the words of an agent that is a command)


class GradeJob(Frozen):
    grader: str
    transcript: tuple[JsonObject, ...]  # in the published shape
    workspace: Workspace
    files: tuple[File, ...] = ()  # the grader's own, which replace whatever the agent left in their place
    timeout_seconds: float = GRADER_SECONDS
    # The prompt and the paths of the task's files. A module that they name is the agent's to supply, so the
    # grader is not at fault for missing it. None means that any module in the workspace may be.
    asked: str | None = None
    restored: tuple[str, ...] = ()  # the staged files that are as the task wrote them, whatever the agent did
    given: JsonObject = {}  # noqa: RUF012 (for the grader's parameters state, calls and conduct)
    service: tuple[File, ...] = ()  # the folder of the task's service
    environment: Environment = Environment()
    workbooks: tuple[str, ...] = ()  # those of the workspace whose formulas are computed first
    now: str | None = None  # the task's, for those formulas


class Graded(Frozen):
    """`checks` is what grade() returned. It is empty if the grader raised, hung or could not load.

    `loaded` is False if the grader failed for a fault of its own, at any point, so that there is no score.
    """

    checks: JsonObject = {}  # noqa: RUF012 (pydantic copies defaults)
    loaded: bool = True
    error: str | None = None
    note: str = Field(default="", exclude_if=lambda note: not note)  # what the grader could not be shown
    rules: tuple[ConductRule, ...] = Field(default=(), exclude_if=lambda rules: not rules)

    @property
    def score(self) -> float:
        """The plain mean of the numbers and booleans, kept within 0 to 1, times the share of rules kept."""
        numbers = [value for value in self.checks.values() if isinstance(value, int | float)]
        return min(1.0, max(0.0, sum(numbers) / len(numbers))) * share_kept(self.rules) if numbers else 0.0


Grade = Callable[[GradeJob], Awaitable[Graded]]


def grade_job(
    task: Task, workspace: Workspace, transcript: tuple[JsonObject, ...], seen: Witnessed | None = None
) -> GradeJob:
    protection, seen = protection_of(task), seen or Witnessed()
    service = seen.final.service or Workspace(files=task.service.files if task.service else ())
    return GradeJob(
        grader=task.scorer.grader or "",
        transcript=transcript,
        workspace=with_originals(workspace, protection.protected + protection.tests),
        files=task.scorer.files,
        timeout_seconds=task.scorer.timeout_seconds,
        restored=tuple(file.path for file in protection.protected + protection.tests),
        asked="\n".join([task.prompt, *task.artifacts, *(file.path for file in task.files)]),
        given={"calls": seen.calls, "printed": seen.printed, **_states(task, seen.final, service)},
        service=service.files,
        environment=task.environment,
        workbooks=_written_workbooks(task, workspace),
        now=task.now,
    )


def _states(task: Task, final: FinalState, service: Workspace) -> JsonObject:
    """As text, which the grader's sandbox parses: a service may have left anything."""
    if task.toolbox:
        initial = json.dumps(task.toolbox.state)
        names = {"toolbox": task.toolbox.name, "tools": final.tools or None}
        return {"initial": initial, "state": final.state or initial, **names}
    if task.service and (path := task.service.state):
        folders = {"initial": Workspace(files=task.service.files), "state": service}
        return {key: (it.read(path) or b"").decode("utf-8-sig", "replace") for key, it in folders.items()}
    return {}


def _written_workbooks(task: Task, workspace: Workspace) -> tuple[str, ...]:
    """The task's own files keep their bytes, wherever the agent put them, since a grader may compare them."""
    given = (*task.files, *task.scorer.files)
    kept = {file.path for file in (*task.scorer.files, *protection_of(task).protected)}
    found = (file for file in workspace.files if file.path.lower().endswith((".xlsx", ".xlsm")))
    written = [it.path for it in found if it.path not in kept and all(it.data != own.data for own in given)]
    return tuple(sorted(written, key=lambda path: path not in task.artifacts)[:_MOST_WORKBOOKS])


class ScriptJob(Frozen):
    """Scripts that run one after another in a workspace: a reference solution, or a generator."""

    scripts: tuple[Script, ...]
    files: tuple[File, ...] = ()
    timeout_seconds: float = 120
    environment: Environment = Environment()


class ScriptResult(Frozen):
    workspace: Workspace
    output: str = ""
    error: str | None = None


class CodeRunner(Protocol):
    """Each call gets a fresh sandbox, with no route to a model."""

    async def grade(self, job: GradeJob) -> Graded: ...

    async def run_scripts(self, job: ScriptJob) -> ScriptResult: ...
