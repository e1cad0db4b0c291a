"""The reference solution of a task with tools, a service or a user, played as the oracle plays it."""

from collections.abc import Awaitable, Callable

from darebench_core.errors import BadInput, DareError
from darebench_core.grading.code_jobs import GradeJob, ScriptResult, grade_job
from darebench_core.spec.outcomes import is_graded
from darebench_core.spec.task import Task
from darebench_core.spec.workspace import Workspace
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.steps import build_trace
from darebench_core.trace.toolbox import witnessed
from darebench_core.trace.transcript import published_transcript

Play = Callable[[Task], Awaitable[Attempt]]


class Played(ScriptResult):
    attempt: Attempt

    def job(self, task: Task) -> GradeJob:
        transcript = published_transcript(build_trace(self.attempt.log), "oracle")
        return grade_job(task, self.workspace, transcript, witnessed(self.attempt))


async def played(task: Task, play: Play | None) -> Played | None:
    """None if it shows nothing of the grader. Raises BadInput if the toolbox or the service is at fault."""
    if play is None:
        raise ValueError(f"{task.id} has tools, a service or a user, so lint needs `play`")
    attempt = await play(task)
    if attempt.reason == "runtime_failed":
        raise BadInput(attempt.detail)
    if not is_graded(attempt.reason):
        raise DareError(f"{task.id} could not be played ({attempt.reason}). {attempt.detail}")
    if not task.solution or (task.user and not task.user.has_script):  # only a model could play that user
        return None
    trace = build_trace(attempt.log)
    scripts = [call for step in trace.steps for call in step.calls if call.role == "run"]
    failures = (f"Script {at} failed.\n{call.result}" for at, call in enumerate(scripts, 1) if call.failed)
    error = next(failures, None if attempt.reason == "finished" else f"It was stopped: {attempt.detail}")
    return Played(workspace=attempt.workspace or Workspace(), error=error, attempt=attempt)
