"""Getting this machine ready for bubblewrap sandboxes: probe, then install, then prime."""

from dataclasses import replace
from pathlib import Path

import darebench_sandbox
from darebench_controller.sandbox.bubblewrap import host
from darebench_controller.sandbox.bubblewrap.command_line import Root
from darebench_controller.sandbox.bubblewrap.launcher import BubblewrapLauncher
from darebench_controller.sandbox.cache.layers import ensure_layer
from darebench_controller.sandbox.cache.toolchain import Say, ensure_installed
from darebench_controller.sandbox.connections import Connections
from darebench_controller.sandbox.launched import LaunchedSandboxes
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_controller.sandbox.protocol import Command, Sandboxes
from darebench_core.spec.workspace import File
from darebench_core.values import sha256
from darebench_sandbox.layout import COMPILE_CACHE, PACKAGE, TOOLCHAIN, WORKSPACE
from darebench_sandbox.toolchain.agent import NAME, PRIMER
from darebench_sandbox.toolchain.install import Progress, run_program, system_links

_OUR_PACKAGE = Path(darebench_sandbox.__file__).parent
_PRIMED = ".compile-cache/"
_PRIME_SECONDS = 180


async def bubblewrap_sandboxes(
    limits: SandboxLimits, say: Say, progress: Progress | None
) -> LaunchedSandboxes:
    bwrap = await host.working_bwrap(say)
    toolchain = await ensure_installed("sandbox", say, progress)
    root = Root({TOOLCHAIN: toolchain, PACKAGE: await compiled_copy(_OUR_PACKAGE, toolchain)}, system_links())
    launcher = BubblewrapLauncher(bwrap, root, Connections(), (), host.counts_processes_apart())
    root = root.with_folders({COMPILE_CACHE: await _compile_cache(launcher, toolchain, say)})
    launcher = replace(launcher, root=root, memory_scope=await host.memory_scope(limits))
    return LaunchedSandboxes(launcher, launcher.connections, limits)


async def compiled_copy(package: Path, toolchain: Path) -> Path:
    """One that any user can read, with byte code for the toolchain's Python, which is not ours.

    Without that, each supervisor and grader would compile it anew. An edit makes another copy.
    """
    paths = sorted(path for path in package.rglob("*") if "__pycache__" not in path.parts and path.is_file())
    files = [File(path=str(path.relative_to(package)), data=path.read_bytes()) for path in paths]
    digest = sha256(b"".join(f"{file.path}:{sha256(file.data)}".encode() for file in files))

    async def fill(draft: Path, _: Path) -> None:
        for file in files:
            file.write_into(draft)
        # By hash, since a copy of the cache may lose its times. A file that fails is compiled in use.
        how = ("-qq", "--invalidation-mode", "unchecked-hash", "-s", str(draft), "-p", PACKAGE)
        await run_program(
            draft, str(toolchain / "bin/python"), "-I", "-m", "compileall", *how, str(draft), env={}
        )

    return await ensure_layer(Path(f"{toolchain}-package-{digest[:12]}"), fill, lambda _: None)


async def _compile_cache(launcher: BubblewrapLauncher, toolchain: Path, say: Say) -> Path:
    """Node compiles the agent's code at each start unless it finds that code in a cache.

    It takes cached code only from the same binary, user and paths, so the cache is filled once, in a real
    sandbox. An image's Dockerfile does the same as it is built.
    """

    async def fill(draft: Path, _: Path) -> None:
        say(f"Compiling {NAME}, once, so that each run starts sooner.")
        files = await _compiled_code(LaunchedSandboxes(launcher, launcher.connections, SandboxLimits()))
        if not files:
            say(f"{NAME} left no compiled code. Runs will work, and start more slowly.")
        for file in files:
            file.write_into(draft)

    primer = sha256((_OUR_PACKAGE / PRIMER).read_bytes())
    return await ensure_layer(Path(f"{toolchain}-compiled-{primer[:12]}"), fill, say)


async def _compiled_code(sandboxes: Sandboxes) -> list[File]:
    argv = ("timeout", str(_PRIME_SECONDS), "node", f"{PACKAGE}/{PRIMER}")
    async with sandboxes.open("prime") as sandbox:
        await sandbox.run(Command(argv, {"NODE_COMPILE_CACHE": f"{WORKSPACE}/{_PRIMED}"}))
        cached = [file for file in (await sandbox.collect()).files if file.path.startswith(_PRIMED)]
    return [File(path=file.path.removeprefix(_PRIMED), data=file.data) for file in cached]
