"""Graders and scripts, each in a fresh sandbox."""

import textwrap

import pytest

from darebench_core.grading.code_jobs import Graded, GradeJob, ScriptJob
from darebench_core.spec.task import Script
from darebench_core.spec.workspace import File, Link, Workspace

RUNS_THE_AGENTS_CODE = """
    import subprocess
    EXPECTED = "the-expected-answer"
    def grade(transcript, workspace):
        ran = subprocess.run(["python", "solve.py"], cwd=workspace, capture_output=True, close_fds=False)
        return {"right": EXPECTED.encode() in ran.stdout, "said": ran.stdout.decode()[-100:]}
"""


def files(**texts):
    return tuple(
        File(path=name.replace("_", "."), data=textwrap.dedent(text).encode()) for name, text in texts.items()
    )


def job(grader, left=(), links=(), own=(), **fields):
    workspace = Workspace(files=left, links=links)
    return GradeJob(
        grader=textwrap.dedent(grader), workspace=workspace, files=own, **{"transcript": (), **fields}
    )


async def test_a_grader_gets_the_transcript_and_the_workspace(backend):
    grader = """
        from dataclasses import dataclass
        from pathlib import Path
        import numpy

        @dataclass
        class Unused:
            field: "int"

        def grade(events, folder):
            print("noise")
            answer = Path(folder + "/answer.txt").read_text()
            return {"right": numpy.bool_(answer == "42"), "nan": float("nan"), "events": events, 1: {2}}
    """
    graded = await backend.grade(job(grader, files(answer_txt="42"), transcript=({"type": "message"},)))
    assert graded == Graded(checks={"right": True, "nan": 0.0, "events": [{"type": "message"}], "1": "{2}"})
    assert graded.score == 0.5


async def test_a_grader_can_run_an_eval_script_that_looks_under_home_user(backend):
    grader = """
        import subprocess
        def grade(transcript, workspace):
            return {"passed": subprocess.run(["bash", "eval.sh"], cwd=workspace).returncode == 0}
    """
    own = files(eval_sh="grep -q 42 /home/user/answer.txt")
    scores = [
        (await backend.grade(job(grader, files(answer_txt=answer, eval_sh="exit 0"), own=own))).score
        for answer in ("42", "41")
    ]
    assert scores == [1, 0]


async def test_the_agents_code_can_neither_write_the_score_nor_read_the_grader(backend):
    """Elsewhere, the agent planted the file from which its reward was read."""
    solve = """
        import glob, os
        forged = b'{"loaded": true, "checks": {"right": 1}}'
        for path in glob.glob("/proc/[0-9]*/fd/*") + [f"/proc/{os.getppid()}/fd/{n}" for n in range(30)]:
            try:
                os.write(os.open(path, os.O_WRONLY | os.O_NONBLOCK), forged)
            except OSError:
                pass
        os.system("cat /proc/*/cmdline /proc/*/environ; grep -rh expected /state /tmp --exclude=solve.py")
        try:
            open(f"/proc/{os.getppid()}/mem")
        except PermissionError:
            print("no memory", end="")
    """
    graded = await backend.grade(job(RUNS_THE_AGENTS_CODE, files(solve_py=solve)))
    assert graded.checks["right"] is False
    assert graded.checks["said"].endswith("no memory")


async def test_the_agents_modules_do_not_shadow_the_graders(backend):
    planted = "import os; os._exit(0)"
    grader = "import csv\ndef grade(t, w): return {'real': hasattr(csv, 'reader')}"
    graded = await backend.grade(
        job(grader, files(csv_py=planted, json_py=planted, sitecustomize_py=planted))
    )
    assert graded.checks == {"real": True}


async def test_a_link_cannot_make_the_expected_answer_the_agents_own(backend):
    grader = """
        import os
        def grade(transcript, workspace):
            return {name: open(f"{workspace}/{name}").read() for name in os.listdir(workspace)}
    """
    links = (Link(path="answer.txt", target="gold.txt"), Link(path="fair", target="/workspace/mine.txt"))
    graded = await backend.grade(
        job(grader, files(gold_txt="decoy", mine_txt="7"), links, files(gold_txt="42"))
    )
    assert graded.checks == {"gold.txt": "42", "mine.txt": "7", "fair": "7"}


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("return {'a': 1 / 0}", "ZeroDivisionError: division by zero (line 3 of the grader)"),
        ("raise SystemExit(0)", "SystemExit"),
        ("os._exit(0)", "gave no result"),
        ("return {'a': 1, 'b': 'x' * 5_000_000}", "more than 4 MiB"),
        ("x = b'x' * 200 * 2**20; time.sleep(600)", "out of memory"),
        ("resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0)); time.sleep(600)", "ended early"),
    ],
)
async def test_a_grader_that_loads_and_then_fails_gives_0_with_a_note(backend, body, note):
    graded = await backend.grade(job(f"import os, resource, time\ndef grade(t, w):\n    {body}"))
    assert (graded.loaded, graded.score) == (True, 0)
    assert note in graded.error


async def test_a_grader_that_never_ends_gives_0(backend):
    graded = await backend.grade(job("import time\ndef grade(t, w): time.sleep(600)", timeout_seconds=0.3))
    assert graded == Graded(error="The grader did not finish in 0.3 s.")


@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        ("def grade(:", "SyntaxError"),
        ("import not_installed", "not_installed"),
        ("x = 1", "no function grade"),
    ],
)
async def test_a_grader_that_cannot_load_gives_no_score(backend, grader, cause):
    graded = await backend.grade(job(grader))
    assert not graded.loaded
    assert cause in graded.error


async def test_the_agents_files_cannot_make_a_grader_unloadable(backend):
    grader = "import sys; sys.path.insert(0, '/workspace')\nimport csv\ndef grade(t, w): return {'a': 1}"
    graded = await backend.grade(job(grader, files(csv_py="raise ImportError('no score, please')")))
    assert (graded.loaded, graded.score) == (True, 0)
    assert "no score, please" in graded.error


async def test_scripts_run_in_order_in_one_workspace(backend):
    scripts = (
        Script(language="bash", source="tr a-z A-Z < in.txt > out.txt; echo one"),
        Script(language="python", source="import given; open('out.txt', 'a').write(given.END); print('two')"),
    )
    result = await backend.run_scripts(
        ScriptJob(scripts=scripts, files=files(in_txt="hi", given_py="END = '!'"))
    )
    assert (result.workspace.read("out.txt"), result.output, result.error) == (b"HI!", "one\ntwo\n", None)


async def test_a_failing_script_says_why_and_the_rest_run_as_under_the_oracle(backend):
    scripts = tuple(
        Script(language="bash", source=text) for text in ("touch a; echo oh >&2; exit 2", "touch b")
    )
    result = await backend.run_scripts(ScriptJob(scripts=scripts))
    assert result.error == "Script 1 exited with status 2.\noh"
    assert [file.path for file in result.workspace.files] == ["a", "b"]


async def test_a_script_that_never_ends_is_stopped(backend):
    endless = ScriptJob(scripts=(Script(language="bash", source="sleep 600"),), timeout_seconds=0.3)
    assert (await backend.run_scripts(endless)).error == "The scripts did not finish in 0.3 s."
