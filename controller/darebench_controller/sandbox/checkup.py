"""Whether this machine can run sandboxes, what it lacks, and how to get that. It downloads nothing large."""

import os
import shutil
from pathlib import Path
from typing import Literal

from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.bubblewrap import host
from darebench_controller.sandbox.cache import toolchain
from darebench_controller.sandbox.capacity import SANDBOX_MIB
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_controller.sandbox.protocol import Command
from darebench_core.errors import DareError
from darebench_core.files.homes import cache_home
from darebench_core.spec.campaign import SandboxKind
from darebench_core.values import Frozen

_INSTALL_GB = 3


class Check(Frozen):
    """Runs cannot work while any check has `failed`. A `note` is worth knowing, and stops nothing."""

    name: str
    state: Literal["ok", "note", "failed"]
    detail: str
    remedy: str | None = None


async def check_machine(say: toolchain.Say) -> list[Check]:
    checks = [_cache(), _toolchain()]
    if checks[0].state == "failed":
        return checks  # our own bwrap could not be fetched, which would only repeat that finding
    bubblewrap = await _bubblewrap(say)
    if bubblewrap.state == "failed":
        return await _with_docker_instead(checks, bubblewrap, say)
    checks += [bubblewrap, await _memory_limit(), _capacity()]
    if toolchain.is_installed("sandbox"):
        remedy = f"Delete {toolchain.folder_of('sandbox')}, and the next run installs it again."
        checks.append(await _try_sandbox("bubblewrap", remedy, say))
    return checks


async def _with_docker_instead(checks: list[Check], bubblewrap: Check, say: toolchain.Say) -> list[Check]:
    """As `sandbox: auto` does. An image brings its own toolchain."""
    docker = await _try_sandbox("docker", "Build the image again: darebench images build", say)
    docker = docker.model_copy(update={"name": "docker"})
    if docker.state == "ok":
        return [checks[0], Check(name="bubblewrap", state="note", detail=bubblewrap.detail), docker]
    return [*checks, bubblewrap, docker.model_copy(update={"state": "note"})]


def _cache() -> Check:
    folder = cache_home()
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    remedy = f"Set DAREBENCH_CACHE to a writable folder with {_INSTALL_GB} GB free."
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        return Check(name="cache", state="failed", detail=f"{folder} cannot be written.", remedy=remedy)
    free = shutil.disk_usage(existing).free / 1e9
    detail = f"{folder} has {free:.1f} GB free."
    if free < _INSTALL_GB and not toolchain.is_installed("sandbox"):
        return Check(name="cache", state="failed", detail=detail, remedy=remedy)
    return Check(name="cache", state="ok", detail=detail)


def _toolchain() -> Check:
    try:
        size = toolchain.download_mb("sandbox")
    except DareError as error:
        return _failed("toolchain", error)
    if toolchain.is_installed("sandbox"):
        detail = f"It is installed in {toolchain.folder_of('sandbox')}."
        return Check(name="toolchain", state="ok", detail=detail)
    remedy = f"The first run installs it, and downloads about {size} MB."
    return Check(name="toolchain", state="note", detail="It is not installed yet.", remedy=remedy)


async def _bubblewrap(say: toolchain.Say) -> Check:
    try:
        bwrap = await host.working_bwrap(say)
    except DareError as error:
        return _failed("bubblewrap", error)
    return Check(name="bubblewrap", state="ok", detail=f"{bwrap.program} works.")


async def _memory_limit() -> Check:
    if await host.memory_scope(SandboxLimits()):
        return Check(name="memory_limit", state="ok", detail="It is enforced by a cgroup.")
    return Check(
        name="memory_limit",
        state="note",
        detail="It is best effort: memory is measured ten times a second, with no cgroup behind that.",
        remedy="For a hard limit, run under systemd with cgroup v2, or set `sandbox: docker`.",
    )


def _capacity() -> Check:
    lines = Path("/proc/meminfo").read_text().splitlines()
    free_mb = next(int(line.split()[1]) for line in lines if line.startswith("MemAvailable:")) // 1024
    detail = f"{len(os.sched_getaffinity(0))} cores, and free memory for {free_mb // SANDBOX_MIB} sandboxes."
    if free_mb < SANDBOX_MIB:
        return Check(name="capacity", state="note", detail=detail, remedy=f"Each needs {SANDBOX_MIB} MiB.")
    return Check(name="capacity", state="ok", detail=detail)


async def _try_sandbox(kind: SandboxKind, remedy: str, say: toolchain.Say) -> Check:
    try:
        async with open_sandboxes(kind, say) as sandboxes, sandboxes.open("doctor") as sandbox:
            ended = await sandbox.run(Command(("node", "--version")))
    except DareError as error:
        return Check(name="sandbox", state="failed", detail=error.cause, remedy=error.remedy or remedy)
    if ended.code == 0:
        return Check(name="sandbox", state="ok", detail=f"One started, and ran Node {ended.stdout.strip()}.")
    problem = f"Node does not run in it: {ended.stderr.strip()}"
    return Check(name="sandbox", state="failed", detail=problem, remedy=remedy)


def _failed(name: str, error: DareError) -> Check:
    return Check(name=name, state="failed", detail=error.cause, remedy=error.remedy)
