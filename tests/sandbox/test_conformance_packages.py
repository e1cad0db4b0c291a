"""The isolation tests again, and a task from start to score, with a task's packages mounted."""

import pytest

from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_core.grading.code_jobs import ScriptJob, grade_job
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import Scorer, Script, Task
from darebench_core.spec.workspace import Workspace
from tests.sandbox.conftest import SMALL
from tests.sandbox.test_conformance_isolation import *  # noqa: F403
from tests.support.shell_agent import bash

ENVIRONMENT = Environment(pip=("roman==5.0",))
GRADER = """
import openpyxl, os, roman
def grade(transcript, workspace):
    if not os.path.exists(f"{workspace}/out.xlsx"):
        return {"right": False}
    sheet = openpyxl.load_workbook(f"{workspace}/out.xlsx", data_only=True).active
    return {"right": [sheet["A1"].value, sheet["B1"].value] == [roman.toRoman(1994), 7]}
"""
SOLUTION = """
import openpyxl, roman
book = openpyxl.Workbook()
book.active.append([roman.toRoman(1994), "=LEN(A1)"])
book.save("out.xlsx")
"""


@pytest.fixture
async def backend(kind):
    async with open_sandboxes(kind, print, SandboxSettings(limits=SMALL)) as opened:
        yield opened.within(ENVIRONMENT)


async def test_the_packages_cannot_be_changed(sandbox):
    ended = await bash(sandbox, "roman 14; touch /opt/env/new || rm /opt/env/bin/roman || echo kept")
    assert ended.stdout.split() == ["XIV", "kept"]


async def test_a_task_that_needs_a_library_is_solved_and_graded(kind):
    task = Task(
        id="roman", conversations=(("Write.",),), environment=ENVIRONMENT, scorer=Scorer(grader=GRADER)
    )
    solution = ScriptJob(scripts=(Script(language="python", source=SOLUTION),), environment=ENVIRONMENT)
    async with open_sandboxes(kind, print) as sandboxes:
        solved = await sandboxes.run_scripts(solution)
        graded = [
            await sandboxes.grade(grade_job(task, left, ())) for left in (solved.workspace, Workspace())
        ]
    assert [each.checks for each in graded] == [{"right": True}, {"right": False}], (solved.error, graded)
