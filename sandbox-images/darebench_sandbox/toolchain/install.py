"""Turning a lock into a folder: a cached one for bubblewrap, or /opt/darebench in an image."""

import asyncio
import os
import platform
import shutil
import signal
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from darebench_sandbox.layout import (
    COMPILE_CACHE,
    HOME,
    PACKAGE,
    TOOLCHAIN,
    USER_ID,
    WORKSPACE,
    WORKSPACE_ALIAS,
)
from darebench_sandbox.toolchain.lock import LOCKS, NPM_FILES, ToolchainError, locked_packages

Progress = Callable[[str, int, int], None]  # what is being installed, how many parts are done, of how many

_ETC = {
    "passwd": f"user:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "group": f"user:x:{USER_ID}:\nnobody:x:65534:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}


def system_links() -> dict[str, str]:
    """The links that make the toolchain a whole root file system, with its own C library."""
    sysroot = f"{TOOLCHAIN}/{platform.machine()}-conda-linux-gnu/sysroot"
    return {
        WORKSPACE_ALIAS: WORKSPACE,
        "/bin": f"{TOOLCHAIN}/bin",
        "/usr/bin": f"{TOOLCHAIN}/bin",
        "/etc": f"{TOOLCHAIN}/system-etc",
        "/lib": f"{sysroot}/lib64",
        "/lib64": f"{sysroot}/lib64",
        "/usr/lib64": f"{sysroot}/lib64",
        "/usr/lib/locale": f"{sysroot}/usr/lib/locale",
        "/usr/share/zoneinfo": f"{TOOLCHAIN}/share/zoneinfo",
    }


async def install(name: str, prefix: Path, downloads: Path, progress: Progress) -> None:
    """Fill an empty `prefix`. What reached `downloads` before an interruption is not fetched again."""
    from darebench_sandbox.toolchain.conda import install_packages

    packages = locked_packages(name)
    seen_at = TOOLCHAIN if name == "sandbox" else str(prefix)
    what = "Node, Python and tools" if name == "sandbox" else name
    progress(what, 0, len(packages))
    await install_packages(
        packages, prefix, seen_at, downloads / "conda", lambda done: progress(what, done, len(packages))
    )
    if name == "sandbox":
        await _install_openclaw(prefix, downloads / "npm", progress)
        progress("Python's byte code", 0, 1)
        await _finish_sandbox(prefix)
        progress("Python's byte code", 1, 1)
    await asyncio.to_thread(open_to_all, prefix)


def open_to_all(folder: Path) -> None:
    """Whatever the umask was: a sandbox may run under any user id."""
    for parent, _, names in os.walk(folder):
        Path(parent).chmod(0o755)
        for path in (Path(parent, name) for name in names):
            mode = path.lstat().st_mode
            wanted = 0o755 if mode & stat.S_IXUSR else 0o644
            if stat.S_ISREG(mode) and stat.S_IMODE(mode) != wanted:
                path.chmod(wanted)


async def _install_openclaw(prefix: Path, downloads: Path, progress: Progress) -> None:
    folder = prefix / "openclaw"
    folder.mkdir()
    for file in NPM_FILES:
        shutil.copyfile(LOCKS / file, folder / file)
    node = str(prefix / "bin/node")
    npm = str(prefix / "lib/node_modules/npm/bin/npm-cli.js")
    progress("OpenClaw", 0, 2)
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
    await _run(
        folder, node, npm, "ci", "--ignore-scripts", "--prefer-offline", f"--cache={downloads}", *quiet
    )
    progress("OpenClaw", 1, 2)
    # Only OpenClaw's own install scripts run: it refuses to start without them. They get a home of their
    # own, because they tidy the state folder of an OpenClaw that the user may have.
    env = {"PATH": str(prefix / "bin"), "HOME": str(downloads)}
    for script in ("preinstall-package-manager-warning.mjs", "postinstall-bundled-plugins.mjs"):
        await _run(folder / "node_modules/openclaw", node, f"scripts/{script}", env=env)
    progress("OpenClaw", 2, 2)


async def _finish_sandbox(prefix: Path) -> None:
    (prefix / "system-etc").mkdir()
    for name, text in _ETC.items():
        (prefix / "system-etc" / name).write_text(text)
    for mount_point in (PACKAGE, COMPILE_CACHE):
        (prefix / Path(mount_point).relative_to(TOOLCHAIN)).mkdir(parents=True)
    for alias, program in (("sh", "bash"), ("awk", "gawk")):
        if not (prefix / "bin" / alias).exists():
            (prefix / "bin" / alias).symlink_to(program)
    for archive in prefix.glob("*/sysroot/usr/lib/locale/locale-archive*"):
        archive.unlink()  # 430 MB, and C.UTF-8 lies beside them
    # Pure-Python packages come without byte code, which a read-only sandbox would compile at every import.
    compile_all = ("-m", "compileall", "-qq", "-x", "/tests?/", "-s", str(prefix), "-p", TOOLCHAIN)
    libraries = [str(path) for path in (prefix / "lib").glob("python3.*") if not path.is_symlink()]
    await _run(prefix, str(prefix / "bin/python"), "-I", *compile_all, *libraries, env={})


async def run_program(folder: Path, *argv: str, env: Mapping[str, str] | None = None) -> tuple[bool, str]:
    """Whether it failed, and what it printed."""
    process = await asyncio.create_subprocess_exec(
        *argv,
        cwd=folder,
        env=env,
        close_fds=False,  # a child that outlives a killed installer keeps holding the caller's lock
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGKILL)
            await process.wait()
    return process.returncode != 0, output.decode(errors="replace")


async def _run(folder: Path, *argv: str, env: Mapping[str, str] | None = None) -> None:
    failed, output = await run_program(folder, *argv, env=env)
    if failed:
        said = "\n".join(output.strip().splitlines()[:8])
        raise ToolchainError(
            f"A step of the toolchain's install failed ({' '.join(Path(a).name for a in argv[:3])}):\n{said}",
            "Check the network and the free disk space, then run the command again. npm's own settings,"
            " such as NPM_CONFIG_REGISTRY, name a mirror.",
        )
