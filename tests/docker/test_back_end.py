"""What only the Docker back end does, and faults that need a hand on the engine."""

import asyncio
import secrets
import signal
import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest

from darebench_controller.sandbox import checkup
from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_controller.sandbox.docker.backend import sweep
from darebench_controller.sandbox.docker.container_spec import SANDBOX_LABEL
from darebench_controller.sandbox.docker.engine import Engine
from darebench_controller.sandbox.images import SANDBOX, image_name
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_core.errors import DareError
from darebench_core.grading.code_jobs import GradeJob
from darebench_core.spec.environment import Environment
from darebench_sandbox.layout import LOCK_DIGEST
from tests.support.docker_engine import containers_of, derived_image, docker, inspect, until
from tests.support.shell_agent import bash, python, under_way

pytestmark = pytest.mark.docker

IMAGE = image_name(SANDBOX)


@pytest.fixture
async def containers():
    async with open_sandboxes("docker", print) as opened:
        yield opened


@pytest.fixture
def run_id():
    return secrets.token_hex(8)


async def refusal(sandboxes, image):
    with pytest.raises(SandboxLost) as lost:
        async with sandboxes.within(Environment(base=image)).open("refused") as sandbox:
            await bash(sandbox, "true")
    return lost.value


async def test_a_sandbox_is_labelled_records_its_image_and_has_nothing_mounted(containers, run_id):
    async with containers.open(run_id) as sandbox:
        (container,) = containers_of(run_id)
        assert inspect(container)["Mounts"] == []
        interfaces = await python(sandbox, "import socket; print(*dict(socket.if_nameindex()).values())")
        sockets = await bash(sandbox, "find / -type s -not -path '/proc/*'")
        namespaces = await python(sandbox, "import ctypes; print(ctypes.CDLL(None).unshare(0x10000000))")
    assert (interfaces.stdout, sockets.stdout, namespaces.stdout) == ("lo\n", "", "-1\n")
    image = inspect(IMAGE)
    assert sandbox.info.image in {image["Id"], *(each.partition("@")[2] for each in image["RepoDigests"])}
    assert containers_of(run_id) == {}


async def test_a_program_in_the_workspace_runs_and_the_sandbox_knows_its_own_name(containers):
    async with containers.open("names") as sandbox:
        ended = await bash(sandbox, "cp $(which id) /home/user/; ./id -un")
        address = await python(sandbox, "import socket as s; print(s.gethostbyname(s.gethostname()))")
    assert (ended.stdout, address.stdout) == ("user\n", "127.0.0.1\n")


async def test_memory_that_the_supervisor_cannot_see_meets_the_cgroups_limit():
    limits = SandboxLimits(memory_mb=32, disk_mb=16)
    async with (
        open_sandboxes("docker", print, SandboxSettings(limits=limits)) as sandboxes,
        sandboxes.open("hoard") as sandbox,
    ):
        ended = await python(
            sandbox,
            """
            import ctypes, os
            for _ in range(100):
                os.write(ctypes.CDLL(None).memfd_create(b"unmapped", 0), bytes(8 << 20))
            """,
        )
    assert (ended.code, sandbox.info.memory_limit) == (-9, "enforced")


async def test_a_derived_image_brings_its_software_but_not_its_user_or_entry_point(containers):
    script = "mkdir -p /usr/local/bin; echo 'id -u' > /usr/local/bin/extra; chmod a+rx /usr/local/bin/extra"
    with derived_image(script, 'ENTRYPOINT ["false"]') as name:
        async with containers.within(Environment(base=name)).open("derived") as sandbox:
            assert (await bash(sandbox, "extra")).stdout == "1000\n"
        assert sandbox.info.image == inspect(name)["Id"] != inspect(IMAGE)["Id"]


async def test_an_image_from_another_lock_is_refused(containers):
    with derived_image(f"echo other > {LOCK_DIGEST}") as name:
        lost = await refusal(containers, name)
    assert (lost.reason, "darebench images build" in lost.cause) == ("sandbox_refused", True)


async def test_an_image_with_an_unbounded_volume_is_refused(containers):
    with derived_image("true", "VOLUME /scratch") as name:
        lost = await refusal(containers, name)
    assert (lost.reason, "/scratch" in lost.cause) == ("sandbox_refused", True)


async def test_an_image_that_is_missing_or_cannot_start_is_no_fault_of_the_agents(containers):
    assert (await refusal(containers, "localhost/absent:1")).reason == "image_pull_failed"
    with derived_image("rm /opt/darebench/bin/python") as name:
        lost = await refusal(containers, name)
    assert (lost.reason in ("sandbox_refused", "sandbox_failed"), "python" in lost.cause) == (True, True)
    until(lambda: not containers_of("refused"))


async def test_a_container_stopped_from_outside_is_no_fault_of_the_agents(containers, run_id):
    async with containers.open(run_id) as sandbox:
        running = await under_way(sandbox, "curl -s localhost:8000/ready; sleep 600")
        docker("kill", *containers_of(run_id))
        with pytest.raises(SandboxLost, match="from outside") as lost:
            await running
    assert lost.value.reason == "sandbox_failed"


async def test_a_container_paused_from_outside_is_no_fault_of_the_agents_and_is_removed(containers, run_id):
    async with replace(containers, beat_seconds=0.3).open(run_id) as sandbox:
        running = await under_way(sandbox, "curl -s localhost:8000/ready; sleep 600")
        await asyncio.to_thread(lambda: docker("pause", *containers_of(run_id)))
        with pytest.raises(SandboxLost) as lost:
            await running
    assert (lost.value.reason, containers_of(run_id)) == ("sandbox_failed", {})


async def test_a_container_expires_while_its_controller_hangs(containers, run_id):
    async with replace(containers, beat_seconds=0.3).open(run_id) as sandbox:
        await bash(sandbox, "sleep 600 &")
        until(lambda: not containers_of(run_id))  # it blocks the loop, and so the heartbeat
        with pytest.raises(SandboxLost) as lost:
            await sandbox.collect()
    assert lost.value.reason == "sandbox_failed"


@pytest.mark.parametrize("seconds", [0.02, 0.1, 0.4])
async def test_a_start_that_is_cancelled_leaves_no_container(containers, run_id, seconds):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(seconds), containers.open(run_id):
            await asyncio.Event().wait()
    assert containers_of(run_id) == {}


@pytest.mark.parametrize(
    ("last_call", "left"), [("create", ["created"]), ("attach", ["created"]), ("start", [])]
)
async def test_a_controller_killed_in_a_launch_leaves_only_what_the_next_sweeps(run_id, last_call, left):
    """A container that has never run cannot end by itself."""
    source = f"""
        import asyncio, os, signal
        from darebench_controller.sandbox.backends import open_sandboxes
        from darebench_controller.sandbox.docker.engine import Engine

        def fatal(*arguments, real=Engine.{last_call}):
            real(*arguments)
            os.kill(os.getpid(), signal.SIGKILL)

        async def main():
            async with open_sandboxes("docker", print) as sandboxes, sandboxes.open({run_id!r}):
                pass

        Engine.{last_call} = fatal
        asyncio.run(main())
    """

    class OfThisRun(Engine):
        def idle(self):
            ours = containers_of(run_id)
            return [each for each in super().idle() if each.id in ours]

    assert subprocess.run([sys.executable, "-c", textwrap.dedent(source)]).returncode == -signal.SIGKILL
    until(lambda: list(containers_of(run_id).values()) == left)
    await sweep(OfThisRun(None), 0)
    assert containers_of(run_id) == {}


async def test_the_sweep_removes_what_a_dead_controller_left_and_spares_the_rest(containers, run_id):
    def make(*flags):
        return docker("create", "--network=none", *flags, IMAGE, "sleep", 600)

    class Interleaved(Engine):
        """Another controller starts its new container just after the sweep has seen it."""

        def idle(self):
            seen = [each for each in super().idle() if each.id in (abandoned, starting, strangers)]
            docker("start", starting)
            return seen

    async with containers.open(run_id) as live:
        label = f"--label={SANDBOX_LABEL}={run_id}"
        abandoned, starting, strangers = make(label), make(label), make()
        try:
            await sweep(Interleaved(None), 0)
            left = docker("ps", "--all", "--quiet", "--no-trunc").split()
            assert [each in left for each in (abandoned, starting, strangers)] == [False, True, True]
            assert (await bash(live, "echo alive")).stdout == "alive\n"
        finally:
            docker("rm", "--force", starting, strangers)


async def test_gvisor_runs_agents_and_graders_on_a_kernel_of_its_own(monkeypatch):
    monkeypatch.setenv("DAREBENCH_SANDBOX_RUNTIME", "runsc")
    async with open_sandboxes("docker", print) as sandboxes:
        async with sandboxes.open("gvisor") as sandbox:
            kernel = await bash(sandbox, "uname -r; node -p 6*7 > answer.txt")
            workspace = await sandbox.collect()
        grader = "def grade(_, path): return {'right': int(open(path + '/answer.txt').read()) == 42}"
        graded = await sandboxes.grade(GradeJob(grader=grader, transcript=(), workspace=workspace))
    assert kernel.stdout.strip() != docker("info", "--format={{.KernelVersion}}")
    assert graded.checks == {"right": 1}


async def test_an_unknown_runtime_is_named_at_once(monkeypatch):
    monkeypatch.setenv("DAREBENCH_SANDBOX_RUNTIME", "gvsior")
    with pytest.raises(DareError, match="runc"):
        async with open_sandboxes("docker", print):
            pass


@pytest.mark.usefixtures("blocked_bubblewrap")
async def test_where_bubblewrap_is_blocked_auto_and_doctor_turn_to_docker():
    said = []
    async with open_sandboxes("auto", said.append) as sandboxes, sandboxes.open("auto") as sandbox:
        assert sandbox.info.backend == "docker"
    assert "Docker" in said[-1]
    states = {check.name: check.state for check in await checkup.check_machine(print)}
    assert states == {"cache": "ok", "bubblewrap": "note", "docker": "ok"}
