"""Staging, running, stopping, collecting and leaving nothing behind."""

import asyncio
import signal
import sys
import textwrap

import pytest

from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.protocol import Command
from darebench_core.spec.workspace import File, Link, Workspace
from darebench_sandbox.layout import TOOLCHAIN
from tests.support.shell_agent import bash, eventually, host_processes, python, under_way, unique_seconds


async def test_the_workspace_holds_only_the_tasks_files_and_the_agents(sandbox):
    """Elsewhere, the runtime's scaffold files were counted as the agent's mess."""
    given = (
        File(path=".hidden", data=b""),
        File(path="lib.py", data=b"x = 1"),
        File(path="数据/a b.bin", data=bytes(range(256)), executable=True),
    )
    await sandbox.stage(workspace=given, state=(File(path="runtime/config.json", data=b"{}"),))
    await bash(sandbox, "python -c 'import lib'; touch ~/.rc /tmp/t; mkdir -p a/empty; ln -s lib.py link")
    assert await sandbox.collect() == Workspace(
        files=given, folders=("a/empty",), links=(Link(path="link", target="lib.py"),)
    )


async def test_fixtures_are_stamped_at_noon_utc(sandbox):
    await sandbox.stage(workspace=(File(path="docs/a.txt", data=b"a"),))
    ended = await bash(sandbox, "date -r docs/a.txt +%T%z; date -r docs +%T%z")
    assert ended.stdout.split() == ["12:00:00+0000"] * 2


async def test_a_command_gets_its_environment_and_state_files_and_reports_how_it_ended(sandbox):
    script = "cat /state/prompt; echo $PWD $GREETING >&2; exit 3"
    prompt = File(path="prompt", data="héllo".encode())
    ended = await sandbox.run(Command(("bash", "-c", script), {"GREETING": "hi"}, (prompt,)))
    assert (ended.code, ended.stdout, ended.stderr, ended.exhausted) == (3, "héllo", "/workspace hi\n", None)
    assert (await bash(sandbox, "kill -9 $$")).code == -signal.SIGKILL
    assert (await sandbox.run(Command(("no-such-program",)))).code == 127


async def test_a_command_ends_though_its_background_job_keeps_the_output_open(sandbox):
    assert (await bash(sandbox, "sleep 600 & echo started")).stdout == "started\n"


async def test_staging_replaces_what_the_agent_put_in_the_way(sandbox):
    await bash(sandbox, "mkdir /tmp/elsewhere; ln -s /tmp/elsewhere a; mkfifo b; mkdir -p c/d; chmod 0 .")
    given = tuple(File(path=path, data=b"new") for path in ("a/file", "b", "c"))
    await sandbox.stage(workspace=given)
    assert (await bash(sandbox, "ls /tmp/elsewhere")).stdout == ""
    assert await sandbox.collect() == Workspace(files=given)


async def test_the_toolchain_has_what_tasks_are_promised(sandbox):
    ended = await bash(
        sandbox,
        f"""
        set -e
        for tool in awk bc curl diff file find git grep gzip jq patch ps sed sh sqlite3 tar unzip zip; do
            command -v $tool > /dev/null
        done
        git init -q . && printf '#!/usr/bin/env python3\\nprint(len("你好"))' > count && chmod +x count
        ./count; printf 你好 | wc -m; node --version
        jq -r .version {TOOLCHAIN}/openclaw/node_modules/openclaw/package.json
        """,
    )
    assert ended.stdout.split() == ["2", "2", "v26.10.0", "2026.9.6"], ended.stderr
    imports = "import matplotlib, numpy, openpyxl, pandas, PIL.Image, pypdf, scipy, yaml"
    assert (await python(sandbox, imports)).stderr == ""


async def test_nothing_survives_the_deadline(sandbox):
    """Elsewhere, an agent worked for 414 s past its deadline, during grading; and two looping commands
    stalled a job for hours."""
    seconds = unique_seconds()
    running = await under_way(
        sandbox,
        f"""
        trap '' TERM INT HUP
        echo early > answer.txt
        (set -m; bash -c 'while :; do echo {seconds} > late.txt; sleep 0.01; done' &)
        (set -m; sleep {seconds} &)
        curl -s localhost:8000/ready
        while :; do sleep {seconds}; done
        """,
    )
    await eventually(lambda: len(host_processes(seconds)) >= 4)
    running.cancel()
    workspace = await sandbox.collect()
    assert host_processes(seconds) == []
    assert workspace.read("answer.txt") == b"early\n"


async def test_leaving_ends_every_process_even_when_cancelled(backend):
    seconds = unique_seconds()
    started = asyncio.Event()

    async def attempt():
        async with backend.open("cancelled") as sandbox:
            running = await under_way(
                sandbox, f"set -m; sleep {seconds} & curl -s localhost:8000/ready; wait"
            )
            started.set()
            await running

    task = asyncio.create_task(attempt())
    await started.wait()
    assert host_processes(seconds)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert host_processes(seconds) == []


@pytest.mark.parametrize("killed", [False, True], ids=["exits", "is killed"])
async def test_no_process_or_folder_outlives_the_controller(kind, killed, tmp_path, monkeypatch):
    """Elsewhere, killing the harness left its containers running."""
    async with open_sandboxes(kind, print):
        pass  # This installs the toolchain. It must not stay open, since a cluster takes one controller.
    seconds = unique_seconds()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("SECONDS_TO_SLEEP", seconds)
    source = f"""
        import asyncio, os
        from darebench_controller.sandbox.backends import open_sandboxes
        from darebench_controller.sandbox.protocol import Command

        async def main():
            async with open_sandboxes({kind!r}, lambda _: None) as sandboxes, sandboxes.open("x") as sandbox:
                await sandbox.run(Command(("bash", "-c", "sleep $0 &", os.environ["SECONDS_TO_SLEEP"])))
                await asyncio.to_thread(input)

        asyncio.run(main())
    """
    controller = await asyncio.create_subprocess_exec(
        sys.executable, "-c", textwrap.dedent(source), stdin=asyncio.subprocess.PIPE, cwd=tmp_path
    )
    try:
        await eventually(lambda: host_processes(seconds))
        if killed:
            controller.kill()
    finally:
        await controller.communicate(b"\n")
    assert controller.returncode == (-signal.SIGKILL if killed else 0)
    await eventually(lambda: not host_processes(seconds))
    assert list(tmp_path.iterdir()) == []
