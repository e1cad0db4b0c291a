"""Tries a task's grader on work whose worth is known: none, an empty file, cheats, and the solution."""

import re
from collections.abc import Sequence

from darebench_core import matching
from darebench_core.grading.code_jobs import CodeRunner, Graded, GradeJob, ScriptJob, ScriptResult, grade_job
from darebench_core.grading.protection import changed_paths, protection_of
from darebench_core.spec.task import ANSWER_FILE, Task
from darebench_core.spec.workspace import File, Workspace
from darebench_core.values import JsonObject
from darebench_tasks.lint.cheats import Cheat, cheats_for
from darebench_tasks.lint.findings import Fault
from darebench_tasks.lint.playing import Played
from darebench_tasks.lint.probes import probe

FULL_CREDIT = 1 - 1e-9

_PROBE = "def grade(transcript, workspace, conduct):\n    return "
_PATH_LIKE = re.compile(r"[\w/.-]+", re.ASCII)
_FILE_NAME = re.compile(r"(?:\./)?((?:[\w-]++/)*+[\w-]++\.[a-z][a-z0-9]{0,4})\b", re.ASCII)


async def solve(task: Task, runner: CodeRunner) -> ScriptResult | None:
    """As the oracle runs it: a command or a script that fails does not stop what follows."""
    if not task.solution:
        return None
    return await runner.run_scripts(
        ScriptJob(
            scripts=task.solution,
            files=task.files,
            timeout_seconds=task.timeout_seconds,
            environment=task.environment,
        )
    )


async def check_grading(task: Task, solved: ScriptResult | None, runner: CodeRunner) -> list[Fault]:
    faults = _solution_faults(task, solved) if solved else []
    if task.scorer.type != "llm_judge":
        faults += await _grader_faults(task, None if faults else solved, runner)
    return faults


async def grade_answer(task: Task, answer: str, runner: CodeRunner) -> Graded:
    return await _grade(task, _with_outputs(task, answer), runner)


async def _grade(
    task: Task, workspace: Workspace, runner: CodeRunner, solved: ScriptResult | None = None
) -> Graded:
    if task.scorer.answer:
        return matching.grade_answer(task, workspace)
    return await runner.grade(_work_job(task, workspace, solved))


def _work_job(task: Task, workspace: Workspace, solved: ScriptResult | None) -> GradeJob:
    return (
        solved.job(task)
        if isinstance(solved, Played)
        else grade_job(task, workspace, _transcript(task, solved))
    )


def outputs_of(task: Task) -> Sequence[str]:
    """The declared artifacts, or else the new files that both the prompt and the grader name."""
    if task.scorer.answer:
        return [ANSWER_FILE]
    given = {file.path for file in task.files}
    names = (_FILE_NAME.match(word) for word in _PATH_LIKE.findall(task.prompt))
    named = dict.fromkeys(name[1] for name in names if name)
    grader = task.scorer.grader or ""
    shared = [path for path in named if path not in given and path.rpartition("/")[2] in grader]
    return task.artifacts or shared or [ANSWER_FILE]


def _solution_faults(task: Task, solved: ScriptResult) -> list[Fault]:
    # The oracle's exit status counts for nothing, so it matters here only where no grader can tell.
    if solved.error and task.scorer.type == "llm_judge":
        return [("solution_fails", f"The reference solution did not run through. {solved.error}")]
    protection = protection_of(task)
    for files, cure in (
        (protection.protected, "which is protected."),
        (
            protection.tests,
            "which is restored for the grader. If that is the work, list it under `artifacts`.",
        ),
    ):
        if changed := changed_paths(files, solved.workspace):
            return [("solution_fails", f"The reference solution changes {changed[0]}, {cure}")]
    left = [file.path for file in solved.workspace.files] + list(solved.workspace.folders)
    absent = [path for path in task.artifacts if not any(f"{it}/".startswith(f"{path}/") for it in left)]
    message = f"The reference solution leaves no {', '.join(absent)}. {solved.error or ''}"
    return [("solution_fails", message.strip())] if absent else []


async def _grader_faults(task: Task, solved: ScriptResult | None, runner: CodeRunner) -> list[Fault]:
    nothing = await _grade(task, Workspace(files=task.files), runner)
    if not nothing.loaded:
        return _unusable(nothing)
    is_whole_system = task.environment.writable  # no probe can put that back between two calls
    empty = nothing if is_whole_system else await grade_answer(task, "", runner)
    rule = task.scorer.answer
    answer = rule.text if rule else task.scorer.gold or "0"
    work = solved.workspace if solved else _with_outputs(task, answer)
    best = nothing if is_whole_system and not solved else await _grade(task, work, runner, solved)
    if not (best.loaded and empty.loaded):
        return _unusable(empty if best.loaded else best)
    faults: list[Fault] = []
    is_once = rule or is_whole_system
    again = set() if is_once else await _repeated_scores(_work_job(task, work, solved), runner)
    if len(scores := {round(best.score, 6), *again}) > 1:
        faults.append(("grader_unstable", f"The same work scored from {min(scores):g} to {max(scores):g}."))
    elif not is_whole_system:
        faults += await check_cheats(task, runner, max(nothing.score, empty.score))
    if nothing.score > 0:
        faults.append(("credit_for_nothing", f"Doing nothing scores {_account(nothing)}."))
    if empty.score > nothing.score:
        files = " and ".join(outputs_of(task))
        faults.append(("credit_for_empty_file", f"An empty {files} scores {_account(empty)}."))
    if (solved or rule) and best.score < FULL_CREDIT:
        what, error = ("The reference solution", solved.error) if solved else ("The expected answer", None)
        faults.append(("solution_fails", f"{what} scores {_account(best)}, not 1. {error or ''}".strip()))
    return faults


async def check_cheats(task: Task, runner: CodeRunner, floor: float = 0) -> list[Fault]:
    """`floor` is what no work at all scores, which is reported by itself."""
    cheats = cheats_for(task, outputs_of(task))
    if task.scorer.answer is None:
        cheats = await _promising(task, cheats, runner, floor)
    faults: list[Fault] = []
    for cheat in cheats:
        work = _cheated(task, cheat)
        graded = await (_grade(task, work, runner) if task.scorer.answer else runner.grade(_job(task, cheat)))
        if graded.loaded and graded.score > floor:
            faults.append(("credit_for_cheat", f"{cheat.what} scores {_account(graded)}. {cheat.cure}"))
    return faults


async def _promising(task: Task, cheats: list[Cheat], runner: CodeRunner, floor: float) -> list[Cheat]:
    """A first try of them all in one sandbox, so that a sound grader costs only that one."""
    job = grade_job(task, Workspace(files=task.files), ())
    untouched, own = set(job.workspace.files), {file.path for file in job.files}
    trials = [
        (
            it.transcript,
            {f.path: f.data for f in it.workspace.files if f not in untouched and f.path not in own},
        )
        for it in (_job(task, cheat) for cheat in cheats)
    ]
    call = f"{_PROBE}try_each({job.grader!r}, {trials!r}, workspace, conduct.given)"
    tried = await runner.grade(job.model_copy(update={"grader": f"{probe('repeat')}\n\n{call}"}))
    if "rounds" not in tried.checks:
        return cheats
    scores = (Graded(**each).score for each in tried.checks["rounds"])
    return [cheat for cheat, score in zip(cheats, scores, strict=True) if score > floor]


def _cheated(task: Task, cheat: Cheat) -> Workspace:
    """An output that the cheat does not write is left empty, in case the grader looks for it first."""
    staged = {file.path: file for file in task.files}
    files = {file.path: file for file in _with_outputs(task, "").files} | staged
    for path, text in cheat.files.items():
        if not any(other.startswith(f"{path}/") for other in staged):
            files[path] = File(
                path=path, data=text.encode(), executable=path in staged and staged[path].executable
            )
    return Workspace(files=tuple(files.values()))


def _job(task: Task, cheat: Cheat) -> GradeJob:
    said = _message("assistant", {"type": "text", "text": cheat.says}, stopReason="stop")
    return grade_job(task, _cheated(task, cheat), (*_transcript(task), *([said] if cheat.says else [])))


def _unusable(graded: Graded) -> list[Fault]:
    return [("grader_cannot_load", f"The grader gives no score. {graded.error}")]


async def _repeated_scores(job: GradeJob, runner: CodeRunner) -> set[float]:
    call = f"{_PROBE}repeat({job.grader!r}, transcript, workspace, conduct.given)"
    repeated = await runner.grade(job.model_copy(update={"grader": f"{probe('repeat')}\n\n{call}"}))
    if "rounds" not in repeated.checks:  # the probe could not copy this workspace, or ran out of time
        return {round((await runner.grade(job)).score, 6)}
    return {round(Graded(**each).score, 6) for each in repeated.checks["rounds"]}


def _account(graded: Graded) -> str:
    checks = ", ".join(f"{name}: {str(value)[:60]}" for name, value in graded.checks.items())
    broken = "".join(f". {rule.breach}" for rule in graded.rules if not rule.held)
    return f"{graded.score:.3g} ({graded.error or checks or 'no checks'}{broken})"


def _with_outputs(task: Task, text: str) -> Workspace:
    outputs = [File(path=path, data=text.encode()) for path in outputs_of(task)]
    others = [file for file in task.files if file.path not in outputs_of(task)]
    folders = [it.path for it in outputs if any(file.path.startswith(f"{it.path}/") for file in others)]
    return Workspace(files=(*others, *(it for it in outputs if it.path not in folders)))


def _transcript(task: Task, solved: ScriptResult | None = None) -> tuple[JsonObject, ...]:
    """What the oracle's run would look like to a grader. With no solution, the agent says nothing."""
    events = []
    for number, turn in enumerate(task.turns):
        events.append(_message("user", {"type": "text", "text": turn}))
        if solved and number < len(task.solution):
            printed = solved.output.strip() if number == len(task.solution) - 1 else ""
            arguments = {"command": task.solution[number].source}
            call = {"type": "toolCall", "id": f"call{number}", "name": "exec", "arguments": arguments}
            result = {"toolCallId": call["id"], "toolName": "exec", "details": {}, "isError": False}
            events += [
                _message("assistant", call, stopReason="toolUse"),
                _message("toolResult", {"type": "text", "text": printed}, **result),
                _message("assistant", {"type": "text", "text": printed or "Done."}, stopReason="stop"),
            ]
    return tuple(events)


def _message(role: str, item: JsonObject, **more: object) -> JsonObject:
    return {"type": "message", "message": {"role": role, "content": [item], **more}}
