"""A workspace over the limits: a right answer is not lost in it, and a failure cannot be hidden in it."""

import pytest

from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_core.grading.code_jobs import grade_job
from darebench_core.spec.task import Scorer, Task
from darebench_core.spec.workspace import File
from tests.support.shell_agent import bash, python

FLOODS = {
    "files": "seq -f 'a%g.txt' 600 | xargs touch; for f in a*.txt; do echo > $f; done",
    "bytes": "head -c 4194304 /dev/zero | split -b 16384 - a; truncate -s 9M huge",
    "folders": "seq -f 'a%g' 3000 | xargs mkdir",
}
JUNK = "mkdir -p junk; cd junk; for n in $(seq 600); do echo $n > $n.txt; done; "
SCAN = "not any(b'PIN' in p.read_bytes() for p in work.rglob('*') if p.is_file())"


def task_with(check="True", **fields):
    grader = f"""
import pathlib, subprocess
def grade(transcript, workspace):
    work = pathlib.Path(workspace)
    return {{"good": {check}}}
"""
    prompt = "Put the totals in z/totals.csv, and 把结果写入结果.md中."
    return Task(id="t", conversations=((prompt,),), scorer=Scorer(grader=grader), **fields)


@pytest.mark.parametrize("flood", FLOODS)
async def test_what_the_task_asks_for_is_collected_first(sandbox, flood):
    task = task_with(artifacts=("z/y/report",), files=(File(path="z/given", data=b"old"),))
    await sandbox.stage(task.files)
    wanted = ["z/y/report", "z/given", "z/y/real"] + (
        ["z/totals.csv", "结果.md"] if flood != "folders" else []
    )
    writes = f"mkdir z/y; ln -s z/y/real answer.txt; seq 9000 | tee {' '.join(wanted)} > /dev/null"
    await bash(sandbox, f"{FLOODS[flood]}; {writes}")

    workspace = await sandbox.collect(task)

    assert [path for path in wanted if not (workspace.read(path) or b"").endswith(b"9000\n")] == []
    assert [link.path for link in workspace.links] == ["answer.txt"]
    assert workspace.left_out().startswith("Left out")


async def test_the_tasks_own_files_use_up_no_limit(sandbox):
    files = (*(File(path=f"{n:03}", data=b"x") for n in range(600)), File(path="big", data=bytes(5 << 20)))
    await sandbox.stage(files)
    await bash(sandbox, "echo new > mine")

    workspace = await sandbox.collect()

    assert (workspace.files, workspace.skipped) == ((*files, File(path="mine", data=b"new\n")), ())


@pytest.mark.parametrize(
    ("script", "check", "score"),
    [
        (f"echo 42 > answer.txt; {JUNK}", "next(work.rglob('answer.txt')).read_text() == '42\\n'", 1),
        (JUNK, "len(list(work.rglob('*.txt'))) == 600", 1),
        (JUNK + "echo PIN > zz.bak", "not list(work.rglob('*.bak'))", 0),
        (JUNK + "echo PIN > zz", SCAN, 0),
        (JUNK + "echo PIN > zz", "subprocess.run(['grep', '-rq', 'PIN', workspace]).returncode != 0", 0),
        ("echo PIN > log; truncate -s 9M log", SCAN, 0),
        ("truncate -s 9M log", "all(p.stat().st_size < 1000 for p in work.iterdir())", 0),
        ("echo PIN > $'\\xff'", SCAN, 0),
        ("d=$(printf 'd/%.0s' {1..70}); mkdir -p $d; echo PIN > $d/x", SCAN, 0),
        (FLOODS["folders"] + "; echo PIN > zz", SCAN, 0),
    ],
)
async def test_a_grader_is_never_misled_by_what_was_left_out(backend, sandbox, script, check, score):
    task = task_with(check)
    await bash(sandbox, script)

    graded = await backend.grade(grade_job(task, await sandbox.collect(task), ()))

    assert (graded.loaded, graded.score) == (True, score), graded.error


async def test_a_grader_can_read_all_of_a_virtual_environments_worth_of_files(sandboxes):
    task = task_with(SCAN)
    async with sandboxes.open("agent") as sandbox:
        await python(sandbox, "for n in range(10_500): open(str(n), 'w').write('x')")
        workspace = await sandbox.collect(task)

    assert (await sandboxes.grade(grade_job(task, workspace, ()))).score == 1


async def test_hard_links_cannot_fill_the_graders_disk_and_so_avoid_a_score():
    task = task_with("False")
    async with open_sandboxes("bubblewrap", print, SandboxSettings(SandboxLimits(disk_mb=4))) as sandboxes:
        async with sandboxes.open("agent") as sandbox:
            await bash(sandbox, "echo x > one")
            await python(sandbox, "import os\nfor n in range(2000): os.link('one', str(n))")
            workspace = await sandbox.collect(task)
        graded = await sandboxes.grade(grade_job(task, workspace, ()))

    assert (graded.loaded, graded.checks) == (True, {"good": False})
