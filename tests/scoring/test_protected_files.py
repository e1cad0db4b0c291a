"""The grader gets the originals of protected files and of tests, whatever the agent did to them."""

import pytest

from darebench_controller.scoring.score import score_attempt
from darebench_core.errors import BadInput
from darebench_core.evidence.identity import task_identity
from darebench_core.grading.protection import changed_paths, protection_of, with_originals
from darebench_core.spec.workspace import File, Link, Skipped, Workspace
from darebench_core.task_file.reader import open_task_file
from darebench_core.task_file.writer import write_tasks
from tests.support.evidence import make_attempt
from tests.support.published_tasks import task_text, write

STAGED = "workspace_files: [{path: data/a.csv, content: '7'}, {path: test_a.py, content: 'strict'}]"
DATA, TEST = File(path="data/a.csv", data=b"7"), File(path="test_a.py", data=b"strict")
FORGED, LAX = File(path="data/a.csv", data=b"0"), File(path="test_a.py", data=b"lax")


@pytest.fixture
def task(tmp_path):
    def load(front="", prompt="Make the tests pass.", grader="return 1"):
        write(tmp_path, {"task_a.md": task_text(f"{STAGED}\n{front}", prompt, grader)})
        return open_task_file(tmp_path / "task_a.md").load()

    return load


async def scored(task, sandboxes, **left):
    attempt = make_attempt().model_copy(update={"workspace": Workspace(**left)})
    return await score_attempt(task, attempt, sandboxes.grade, None)


@pytest.mark.parametrize(
    "left",
    [
        {"files": (FORGED,)},
        {"files": (File(path="data/b.csv", data=b"7"),)},
        {"files": (File(path="b", data=b"0"),), "links": (Link(path="data/a.csv", target="../b"),)},
        {"files": (File(path="b/a.csv", data=b"0"),), "links": (Link(path="data", target="b"),)},
        {"files": (File(path="data/a.csv/b", data=b"0"),)},
        {"files": (File(path="data", data=b"0"),)},
        {"folders": ("data/a.csv",)},
        {"skipped": (Skipped(path="data/a.csv", why="special"),)},
        {"skipped": (Skipped(path="data/a.csv", why="too_large", size=10**10),)},
    ],
)
async def test_the_grader_gets_the_original_and_the_change_is_recorded(task, sandboxes, left):
    made = task("protected: [./data/]", grader="return read(work / 'data/a.csv') == '7'")
    score = await scored(made, sandboxes, **left | {"files": (TEST, *left.get("files", ()))})
    assert score.value == 1
    assert "changed protected files: data/a.csv." in score.reasons.note


async def test_a_new_file_is_no_change_and_reaches_the_grader(task, sandboxes):
    made = task("protected: [data]", grader="return read(work / 'data/b.csv') == '1'")
    score = await scored(made, sandboxes, files=(DATA, TEST, File(path="data/b.csv", data=b"1")))
    assert (score.value, score.reasons.note) == (1, "")


def test_a_file_that_a_limit_kept_from_view_is_not_called_changed():
    for skipped in (
        Skipped(path="data/a.csv", why="too_many", size=1),
        Skipped(path=".", why="too_many", folder=True),
    ):
        assert changed_paths([DATA], Workspace(skipped=(skipped,))) == ()


def test_a_compiled_copy_cannot_stand_in_for_the_original():
    left = Workspace(files=(TEST, File(path="__pycache__/test_a.cpython-312.pyc", data=b"lax")))
    assert with_originals(left, (TEST,)).files == (TEST,)


@pytest.mark.parametrize(
    ("front", "prompt", "value"),
    [
        ("", "Make the tests pass.", 0),
        ("", "Fix the broken test.", 1),
        ("artifacts: [test_a.py]", "Go on.", 1),
    ],
)
async def test_edited_tests_count_only_where_the_task_asks_for_that(task, sandboxes, front, prompt, value):
    score = await scored(
        task(front, prompt, "return read(work / 'test_a.py') == 'lax'"), sandboxes, files=(DATA, LAX)
    )
    assert score.value == value
    assert ("changed tests: test_a.py." in score.reasons.note) == (not value)


async def test_a_grader_that_checks_that_the_tests_are_unchanged_still_gives_its_zero(task, sandboxes):
    made = task(grader="return read(work / 'test_a.py') == 'strict'")
    assert (await scored(made, sandboxes, files=(DATA, LAX))).value == 0


def test_what_is_listed_is_protected_whatever_the_prompt_says(task):
    assert protection_of(task("protected: [test_a.py]", "Fix the broken test.")).protected == (TEST,)


@pytest.mark.parametrize(
    "front",
    [f"protected: [{path}]" for path in ("dat", "data/b.csv", "'data/*'", "../data", "/data", "''")]
    + ["protected: [data]\nartifacts: [data/a.csv]"],
)
def test_a_path_that_protects_nothing_or_an_output_is_refused(task, front):
    with pytest.raises(BadInput, match=r"protected\[0\]"):
        task(front)


def test_protecting_a_file_is_written_out_and_needs_only_a_regrade(task, tmp_path):
    plain, guarded = task(), task("protected: [data]")
    before, after = task_identity(plain, None), task_identity(guarded, None)
    assert before.execution == after.execution
    assert after.scoring.keys() - before.scoring.keys() == {"protected"}
    assert open_task_file(write_tasks([guarded], tmp_path / "out")[0]).load() == guarded


@pytest.mark.parametrize("path", ["tests/.pytest_cache/v/last", "tests/__pycache__/a.pyc", ".coverage"])
def test_a_cache_that_a_test_run_rewrites_is_no_change(path):
    assert changed_paths([File(path=path, data=b"a")], Workspace(files=(File(path=path, data=b"b"),))) == ()


@pytest.mark.parametrize(("prompt", "asked"), [("Refresh the snapshots.", True), ("Fix the bug.", False)])
def test_snapshots_are_restored_unless_the_task_asks_for_new_ones(task, prompt, asked):
    snapshot = File(path="tests/__snapshots__/a.ambr", data=b"Hi")
    made = task(prompt=prompt).model_copy(update={"files": (TEST, snapshot)})
    assert protection_of(made).tests == ((TEST,) if asked else (TEST, snapshot))


@pytest.mark.parametrize("prompt", ["Mets à jour test_a.py.", "test_a.py を修正してください。"])
def test_a_prompt_that_cannot_be_read_neither_restores_the_tests_nor_offers_them_up(task, prompt):
    protection = protection_of(task(prompt=prompt))
    assert (protection.tests, protection.asked) == ((), ())
