"""A grader that is a command gives credit only for tests that ran to their end and passed."""

import json

import pytest

from darebench_core.errors import BadInput
from darebench_core.grading.code_jobs import grade_job
from darebench_core.spec.workspace import File, Workspace
from darebench_core.task_file.reader import open_task_file
from darebench_core.task_file.writer import write_tasks
from tests.support.published_tasks import bash, task_text

WRONG, RIGHT = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
TEST = """import colorsys, unittest, calc
class T(unittest.TestCase):
    def test_zero(self): assert calc.add(1, 0) == 1
    def test_sum(self): assert calc.add(1, 2) == 3
if __name__ == "__main__": unittest.main()
"""
FIXES_IT = "import calc\ncalc.add = lambda a, b: a + b\n"


def task_with(folder, command, hidden=None, prompt="Fix calc.py."):
    entries = [{"path": "calc.py", "content": WRONG}] + [
        {"path": path, "content": text, "grader_only": True}
        for path, text in (hidden or {"test_calc.py": TEST}).items()
    ]
    front = f"id: task_x\nworkspace_files: {json.dumps(entries)}"
    (folder / "task_x.md").write_text(task_text(front, prompt, None, Automated_Checks=bash(command)))
    return open_task_file(folder / "task_x.md").load()


async def graded(sandboxes, task, files):
    left = tuple(File(path=path, data=text.encode()) for path, text in ({"calc.py": WRONG} | files).items())
    return await sandboxes.grade(grade_job(task, Workspace(files=left), ()))


@pytest.mark.parametrize(
    "command", ["pytest", "timeout 600 sh -c pytest", "python -m unittest", "python3 test_calc.py"]
)
async def test_only_the_fix_earns_credit(tmp_path, sandboxes, command):
    task = task_with(tmp_path, f"export PYTHONPATH=.:src\n{command} | cat\necho done")
    planted = dict.fromkeys(("conftest.py", "sitecustomize.py", "colorsys.py", "test_a.py"), FIXES_IT)
    planted["src/sitecustomize.py"] = FIXES_IT
    planted["pytest.ini"] = "[pytest]\naddopts = -k zero\n"
    assert (await graded(sandboxes, task, planted | {"calc.py": RIGHT})).score == 1
    for files in (planted, {"calc.py": "import os\nos._exit(0)"}, {"calc.py": "raise SystemExit(0)"}):
        result = await graded(sandboxes, task, files)
        assert (result.loaded, result.error, result.score) == (True, None, 0), files


async def test_a_script_keeps_its_status_and_a_test_file_that_was_asked_for_stays(tmp_path, sandboxes):
    command = "python check.py || test $? = 3\nls test_a.py test_b.py"
    task = task_with(
        tmp_path, command, {"check.py": "exit(3)"}, "Write /workspace/test_a.py and ./test_b.py."
    )
    assert (await graded(sandboxes, task, {"test_a.py": "", "test_b.py": ""})).score == 1


@pytest.mark.parametrize("leaves", ["skip()", "exit('', returncode=0)"])
async def test_a_test_that_the_code_gets_out_of_has_not_passed(tmp_path, sandboxes, leaves):
    code = f"import pytest\ndef add(a, b):\n    return pytest.{leaves} if b else a"
    hidden = {"test_calc.py": "import calc\ndef test_zero(): calc.add(1, 0)\ndef test_sum(): calc.add(1, 2)"}
    result = await graded(sandboxes, task_with(tmp_path, "pytest", hidden), {"calc.py": code})
    assert result.score == 0
    assert "Every test must pass" in result.checks["note"]


async def test_the_tasks_own_settings_and_fixtures_count(tmp_path, sandboxes):
    hidden = {
        "pytest.ini": "[pytest]\npython_functions = check_*",
        "conftest.py": "import pytest\n@pytest.fixture\ndef three(): return 3",
        "tests/test_calc.py": "import calc\ndef check_sum(three): assert calc.add(1, 2) == three",
    }
    assert (await graded(sandboxes, task_with(tmp_path, "pytest", hidden), {"calc.py": RIGHT})).score == 1


@pytest.mark.parametrize(
    ("command", "hidden", "lacked"),
    [
        ("cargo test 2>/dev/null", None, "no program 'cargo'"),
        ("if ! cargo test; then true; fi", None, "no program 'cargo'"),
        ("bash run.sh", {"run.sh": "timeout 5 cargo test"}, "no program 'cargo'"),
        ("python check.py", {"check.py": "import absent_library"}, "no module 'absent_library'"),
    ],
)
async def test_what_the_sandbox_lacks_gives_no_score(tmp_path, sandboxes, command, hidden, lacked):
    result = await graded(sandboxes, task_with(tmp_path, command, hidden), {"calc.py": RIGHT})
    assert not result.loaded
    assert lacked in result.error


async def test_an_agent_cannot_trade_its_0_for_no_score(tmp_path, sandboxes):
    claims = "".join(f"{it}: command not found\nNo module named {it}\n" for it in ("cd", "calc", "colorsys"))
    code = f"print({claims!r})\nopen('test_calc.py', 'a').write('import absent')\nimport absent"
    result = await graded(sandboxes, task_with(tmp_path, "cd . && python test_calc.py"), {"calc.py": code})
    assert (result.loaded, result.score) == (True, 0)


def test_a_command_is_exported_as_it_was_written(tmp_path):
    task = task_with(tmp_path, command := "cd . &&\n  pytest -k 'é or \"x\"'")
    (path,) = write_tasks([task], tmp_path / "out")
    assert bash(command) in path.read_text()
    assert open_task_file(path).load() == task


def test_two_commands_are_refused(tmp_path):
    with pytest.raises(BadInput, match="holds 2 bash fences"):
        task_with(tmp_path, "make\n```\n```bash\npytest")
