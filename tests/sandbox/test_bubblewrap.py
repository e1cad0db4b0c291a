"""What only the bubblewrap back end does, and faults that need a hand on its processes."""

import asyncio
import itertools
import os
import signal
import sys
import textwrap
import time
from dataclasses import replace
from pathlib import Path

import pytest

from darebench_controller.sandbox.bubblewrap.backend import compiled_copy
from darebench_controller.sandbox.bubblewrap.host import cure, working_bwrap
from darebench_controller.sandbox.cache.toolchain import ensure_installed
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_core.grading.code_jobs import GradeJob
from darebench_core.spec.environment import Environment
from darebench_core.spec.workspace import File, Workspace
from tests.support.shell_agent import bash, eventually, host_processes, python, under_way, unique_seconds


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


async def supervisor_of(sandbox):
    """Its id on the host, and the task of a command that is running under it."""
    seconds = unique_seconds()
    running = await under_way(sandbox, f"curl -s localhost:8000/ready; exec sleep {seconds}")
    # Not bash, which has no command line for a moment as it becomes sleep.
    await eventually(lambda: host_processes(f"sleep\0{seconds}"))
    return parent_of(host_processes(seconds)[0]), running


async def test_the_sandbox_has_only_a_loopback_and_no_file_of_the_host(sandboxes):
    async with sandboxes.open("bare") as sandbox:
        interfaces = await python(sandbox, "import socket; print(*dict(socket.if_nameindex()).values())")
        listing = await bash(sandbox, "find / -xdev -type f; ls /etc/")
    assert interfaces.stdout == "lo\n"
    assert listing.stdout.split() == ["group", "hosts", "nsswitch.conf", "passwd"]


async def test_the_agent_cannot_make_namespaces_of_its_own(sandboxes):
    async with sandboxes.open("nested") as sandbox:
        ended = await python(sandbox, "import ctypes; print(ctypes.CDLL(None).unshare(0x10000000))")
    assert ended.stdout == "-1\n"


async def test_a_sandbox_that_cannot_start_is_a_fault_of_the_infrastructure(sandboxes):
    launcher = sandboxes.launcher
    broken = replace(sandboxes, launcher=replace(launcher, root=replace(launcher.root, links={})))
    with pytest.raises(SandboxLost, match=r"did not start.*python") as lost:
        await broken.grade(GradeJob(grader="", transcript=(), workspace=Workspace()))
    assert lost.value.reason == "sandbox_failed"


async def test_an_image_is_refused_and_not_ignored(sandboxes):
    with pytest.raises(SandboxLost, match="sandbox: docker") as lost:
        async with sandboxes.within(Environment(image="ours/with-gcc")).open("x"):
            pass
    assert lost.value.reason == "sandbox_refused"


async def test_fixtures_that_do_not_fit_are_not_the_agents_fault(sandbox):
    with pytest.raises(SandboxLost, match="could not be written") as lost:
        await sandbox.stage(workspace=(File(path="big", data=bytes(17 << 20)),))
    assert lost.value.reason == "sandbox_failed"


async def test_a_sandbox_ended_from_outside_is_not_the_agents_fault(sandboxes):
    async with sandboxes.open("outside") as sandbox:
        supervisor, running = await supervisor_of(sandbox)
        os.kill(parent_of(supervisor), signal.SIGKILL)
        with pytest.raises(SandboxLost) as lost:
            await running
    assert lost.value.reason == "sandbox_failed"


async def test_a_supervisor_that_goes_silent_is_given_up_and_removed(sandboxes):
    async with replace(sandboxes, beat_seconds=0.1).open("silent") as sandbox:
        supervisor, running = await supervisor_of(sandbox)
        os.kill(supervisor, signal.SIGSTOP)
        with pytest.raises(SandboxLost, match="stopped answering") as lost:
            await running
    assert lost.value.reason == "supervisor_died"
    await eventually(lambda: not Path(f"/proc/{supervisor}/root").exists())


async def test_a_sandbox_ends_itself_when_the_controller_hangs(sandboxes, monkeypatch):
    seconds = unique_seconds()
    monkeypatch.setenv("SECONDS_TO_SLEEP", seconds)
    source = """
        import asyncio, dataclasses, os
        from darebench_controller.sandbox.backends import open_sandboxes
        from darebench_controller.sandbox.protocol import Command, SandboxLost

        async def main():
            async with open_sandboxes("bubblewrap", print) as sandboxes:
                async with dataclasses.replace(sandboxes, beat_seconds=0.1).open("x") as sandbox:
                    # A subshell can be seen from its fork on. A program cannot while it is being executed.
                    job = "(sleep $0; true) &"
                    await sandbox.run(Command(("bash", "-c", job, os.environ["SECONDS_TO_SLEEP"])))
                    input("hanging\\n")
                    try:
                        await sandbox.collect()
                    except SandboxLost as lost:
                        print(lost.reason)

        asyncio.run(main())
    """
    pipe = asyncio.subprocess.PIPE
    controller = await asyncio.create_subprocess_exec(
        sys.executable, "-c", textwrap.dedent(source), stdin=pipe, stdout=pipe
    )
    try:
        await controller.stdout.readuntil(b"hanging\n")
        await eventually(lambda: not host_processes(seconds))
    finally:
        said, _ = await controller.communicate(b"\n")
    assert said == b"sandbox_failed\n"


async def test_the_sandbox_gets_our_package_readable_compiled_and_as_last_edited(tmp_path):
    package, toolchain, source = tmp_path / "package", tmp_path / "cache/toolchain", tmp_path / "elsewhere.py"
    package.mkdir()
    toolchain.parent.mkdir()
    toolchain.symlink_to(await ensure_installed("sandbox", print))
    (package / "module.py").symlink_to(source)
    for code in ("first = 1", "second = 2"):
        source.write_text(code)
        source.chmod(0o600)
        copy = await compiled_copy(package, toolchain)
        [compiled] = copy.glob("__pycache__/module.*.pyc")
        assert (copy / "module.py").read_text() == code
        assert code.split()[0].encode() in compiled.read_bytes()
        assert {path.lstat().st_mode for path in (compiled, copy / "module.py")} == {0o100644}


async def test_a_blocked_system_bwrap_gives_way_to_ours(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (await working_bwrap(print)).prefix is not None


@pytest.mark.parametrize(
    ("file", "value", "advice"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0", "Allow unprivileged"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0", "user.max_user_namespaces=15000"),
        (".dockerenv", "", "This is a container"),
    ],
)
def test_the_cure_fits_what_blocks_the_namespaces(tmp_path, file, value, advice):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"{value}\n")
    assert advice in cure(tmp_path)


async def test_a_cancel_just_as_bubblewrap_starts_lets_it_start_and_removes_it(sandboxes, monkeypatch):
    """Cut short, asyncio killed bwrap alone and waited on for its child, so Ctrl-C took 30 s."""
    spawn, spawned = asyncio.create_subprocess_exec, []

    async def cancelled_meanwhile(*words, **options):
        opening.cancel()
        spawned.append(await spawn(*words, **options))
        return spawned[0]

    async def open_one():
        async with sandboxes.open("cancelled"):
            pytest.fail("it opened")

    monkeypatch.setattr(asyncio, "create_subprocess_exec", cancelled_meanwhile)
    opening = asyncio.create_task(open_one())
    await asyncio.wait([opening], timeout=60)
    assert opening.cancelled()
    assert [process.returncode is not None for process in spawned] == [True]


async def test_a_cancel_at_any_turn_of_a_busy_loop_ends_the_probe():
    """A campaign that lost its cancel here would go on spending, and its service would never stop."""
    await working_bwrap(print)
    for turns in itertools.count(1):
        probe = asyncio.create_task(working_bwrap(print))
        for _ in range(turns):
            time.sleep(0.02)
            await asyncio.sleep(0)
        if not probe.cancel():
            break
        await asyncio.wait([probe], timeout=60)
        assert probe.cancelled(), f"lost after {turns} turns"
    assert turns > 1
