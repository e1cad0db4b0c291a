"""Running a task's own code, a grader or its scripts, in a fresh sandbox with no way out."""

import asyncio
import json
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from darebench_controller.sandbox.packages.formula_engine import compute_formulas
from darebench_controller.sandbox.protocol import Command, Exit, SandboxLost
from darebench_controller.sandbox.supervised import SupervisedSandbox
from darebench_core.grading.code_jobs import Graded, GradeJob, ScriptJob, ScriptResult
from darebench_core.spec.outcomes import is_graded
from darebench_core.spec.task import Script
from darebench_core.spec.workspace import File, Workspace
from darebench_core.values import parse_json
from darebench_sandbox.layout import PACKAGE, STATE

Opener = Callable[[], AbstractAsyncContextManager[SupervisedSandbox]]

_LOAD_SECONDS = 30  # at least this long, so that a short budget on a busy machine does not look like a fault
_SHOWN = 2000


async def grade(open_sandbox: Opener, job: GradeJob, python: str) -> Graded:
    """Raises SandboxLost only for a fault of the infrastructure."""
    graded, is_final = await _run_grader(open_sandbox, job, python, only_load=False)
    # An agent that can change the root can take away a program, which then looks like the grader's fault.
    may_be_sabotaged = not graded.loaded and bool(job.workspace.system)
    if is_final and not may_be_sabotaged:
        return graded
    # No score is better than a 0, so an agent must not be able to cause it: ask again without its files.
    seconds = max(job.timeout_seconds, _LOAD_SECONDS)
    alone = job.model_copy(update={"workspace": Workspace(), "transcript": (), "timeout_seconds": seconds})
    unaided, _ = await _run_grader(open_sandbox, alone, python, only_load=not is_final)
    return Graded(error=graded.error) if unaided.loaded else unaided


async def _run_grader(
    open_sandbox: Opener, job: GradeJob, python: str, only_load: bool
) -> tuple[Graded, bool]:
    """The result, and whether it is known whose fault any failure is."""
    request = {
        "source": job.grader,
        "transcript": job.transcript,
        "only_load": only_load,
        "own_files": [file.path for file in job.files],
        "asked": job.asked,
        "given": job.given,
        "restored": job.restored,
    }
    grader = Command((python, "-I", "-B", f"{PACKAGE}/grader.py"))
    async with open_sandbox() as sandbox:
        if problem := await sandbox.lay_out(job.workspace, job.files):
            return Graded(error=problem), True
        request["workspace"] = sandbox.workspace
        service = (it.model_copy(update={"path": f"service/{it.path}"}) for it in job.service)
        await sandbox.stage(state=tuple(service))
        try:
            note = (
                await compute_formulas(sandbox, job.workbooks, job.now)
                if job.workbooks and job.workspace.files
                else ""
            )
            async with asyncio.timeout(job.timeout_seconds):
                ended, report = await sandbox.run_program(grader, STATE, json.dumps(request).encode())
            if job.workspace.skipped and (unseen := await sandbox.stand_ins_read()):
                error = f"It needs {unseen[0]!r}, which was left out because the workspace is over a limit."
                return Graded(error=error), True
        except TimeoutError:
            error = f"The grader did not finish in {job.timeout_seconds:g} s."
            return Graded(loaded=False, error=error), False
        except SandboxLost as lost:
            if not is_graded(lost.reason):
                raise
            return Graded(loaded=False, error=lost.cause), False
    try:
        fields = parse_json(report)
        own_fault = fields.pop("own_fault", False)
        graded = Graded.model_validate(fields | {"note": note})
        return (graded.model_copy(update={"loaded": False}) if own_fault else graded), graded.loaded
    except (AttributeError, TypeError, ValueError):
        problem = "returned more than 4 MiB" if report else f"gave no result: it {_how_it_ended(ended)}"
        return Graded(loaded=False, error=f"The grader {problem}"), False


async def run_scripts(open_sandbox: Opener, job: ScriptJob) -> ScriptResult:
    outputs = []
    error = None
    async with open_sandbox() as sandbox:
        await sandbox.stage(job.files)
        try:
            async with asyncio.timeout(job.timeout_seconds):
                for number, script in enumerate(job.scripts, 1):
                    ended = await sandbox.run(_command(script, sandbox.workspace))
                    outputs.append(ended.stdout)
                    if ended.code:
                        error = error or f"Script {number} {_how_it_ended(ended)}"
        except TimeoutError:
            error = f"The scripts did not finish in {job.timeout_seconds:g} s."
        return ScriptResult(workspace=await sandbox.collect(), output="".join(outputs), error=error)


def _command(script: Script, workspace: str) -> Command:
    file = File(path="script.py" if script.language == "python" else "script.sh", data=script.source.encode())
    # As if the script lay in the workspace, where it may import the task's modules.
    env = {"PYTHONPATH": workspace} if script.language == "python" else {}
    return Command((script.language, f"{STATE}/{file.path}"), env, state_files=(file,))


def _how_it_ended(ended: Exit) -> str:
    how = f"was ended by signal {-ended.code}" if ended.code < 0 else f"exited with status {ended.code}"
    why = f" ({ended.exhausted.replace('_', ' ')})" if ended.exhausted else ""
    return f"{how}{why}.\n{ended.stderr[-_SHOWN:]}".strip()
