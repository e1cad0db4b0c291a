"""Each preset, as the real program, against a scripted endpoint."""

from pathlib import Path

import pytest

from darebench_controller.attempt.runner import run_attempt
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_core.grading.code_jobs import GradeJob
from darebench_core.spec.task import Page
from darebench_core.trace.steps import build_trace
from darebench_tasks.sources import load_tasks
from tests.support.endpoint import Say, call
from tests.support.tiny_agent import attempt_spec, make_task

SOLUTION = "echo Paris > answer.txt; echo found $(type -P python codex claude mini)."
SYSTEM = 'Be "brief" {{ and }} kind.\nThat is all.'
SUBMIT = call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT").calls
SCRIPTS = {
    "mini-swe-agent": [call("bash", command=SOLUTION), Say("Done.", calls=SUBMIT)],
    "codex": [call("exec_command", cmd=SOLUTION), "Done."],
    "claude-code": [call("Bash", command=SOLUTION), "Done."],
}


@pytest.mark.parametrize(
    ("preset", "kind"),
    [
        *(pytest.param(preset, "bubblewrap", marks=pytest.mark.sweep) for preset in SCRIPTS),
        # The lab has no network, so `darebench agents check claude-code` fills the cache beforehand.
        pytest.param("claude-code", "docker", marks=pytest.mark.docker),
        pytest.param("claude-code", "kubernetes", marks=pytest.mark.cluster),
    ],
)
async def test_it_solves_a_smoke_task(preset, kind, make_endpoint, request):
    if kind == "kubernetes":
        request.getfixturevalue("use_cluster")()
    [task] = [task for task in load_tasks(["smoke"], Path()) if task.id == "task_smoke_capital"]
    endpoint = make_endpoint(SCRIPTS[preset])
    model = endpoint.spec(executor=preset, instructions=SYSTEM)

    async with open_sandboxes(kind, print) as sandboxes, attempt_spec(model, task) as spec:
        attempt = await run_attempt(spec, sandboxes)
        assert attempt.reason == "finished", attempt.detail
        graded = await sandboxes.grade(
            GradeJob(grader=task.scorer.grader, transcript=(), workspace=attempt.workspace)
        )

    assert graded.score == 1
    assert [file.path for file in attempt.workspace.files] == ["answer.txt"]
    assert SYSTEM in endpoint.requests[0].text
    solving = build_trace(attempt.log).steps[0].calls[0]
    assert solving.role == "run" and "found /opt/darebench/bin/python." in solving.result
    assert build_trace(attempt.log).final_answer == "Done."


@pytest.mark.sweep
@pytest.mark.parametrize("preset", ["codex", "claude-code"])
async def test_it_takes_a_tasks_tools_and_goes_on_in_a_second_turn(preset, make_endpoint, sandboxes):
    def script(request):
        [search] = [name for name in request.tool_names if name.endswith("web_search")]
        return [call(search, query="harbour master"), "Found.", "Again."][request.step]

    page = Page(url="https://example.org/harbour", title="Harbour", text="The harbour master is Ines.")
    task = make_task(corpus=(page,), tools=("exec", "web_search"), conversations=(("Who?", "Once more."),))

    async with attempt_spec(make_endpoint(script).spec(executor=preset), task) as spec:
        attempt = await run_attempt(spec, sandboxes)

    trace = build_trace(attempt.log)
    assert attempt.reason == "finished", attempt.detail
    assert "Ines" in trace.steps[0].calls[0].result and trace.final_answer == "Again."
