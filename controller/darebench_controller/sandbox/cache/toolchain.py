"""The locked software in this machine's cache, installed on first use.

A folder counts only once its marker is written, so an interrupted install is started again, never used.
"""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from darebench_core.errors import DareError
from darebench_core.files.homes import cache_home
from darebench_sandbox.toolchain import agent
from darebench_sandbox.toolchain.install import Progress, install
from darebench_sandbox.toolchain.lock import ToolchainError, lock_digest, locked_packages

HostPrograms = Literal["bubblewrap", "minio", "llama.cpp"]
Locked = Literal["sandbox", HostPrograms]
Say = Callable[[str], None]

_MARKER = ".complete"


def folder_of(name: Locked) -> Path:
    return cache_home() / "toolchains" / f"{name}-{lock_digest(name)[:16]}"


def is_installed(name: Locked) -> bool:
    return os.access(folder_of(name) / _MARKER, os.F_OK)  # Path.exists raises under a forbidden folder


def download_mb(name: Locked) -> int:
    """Raises DareError if there is no lock for this machine."""
    try:
        size = sum(package.size for package in locked_packages(name))
    except ToolchainError as error:
        raise DareError(error.cause, remedy=error.remedy) from None
    return round(size / 1e6) + (agent.DOWNLOAD_MB if name == "sandbox" else 0)


async def host_programs(name: HostPrograms, say: Say = print, progress: Progress | None = None) -> Path:
    """The folder that holds `bwrap`; `minio` and `mc`; or `llama-server`."""
    return await ensure_installed(name, say, progress) / "bin"


async def ensure_installed(name: Locked, say: Say, progress: Progress | None = None) -> Path:
    folder = folder_of(name)
    if is_installed(name):
        return folder
    size = download_mb(name)
    what = "the sandbox's toolchain" if name == "sandbox" else name
    try:
        async with exclusively(folder, lambda: say(f"Waiting for another process to install {what}.")):
            if not is_installed(name):
                say(f"Installing {what} in {folder}: about {size} MB to download, once.")
                await _install_afresh(name, folder, progress or (lambda *_: None))
    except ToolchainError as error:
        raise DareError(error.cause, remedy=error.remedy) from None
    except OSError as error:
        raise DareError(
            f"Could not install {what} in {folder}: {error}",
            remedy="Set DAREBENCH_CACHE to a writable folder with 3 GB free.",
        ) from None
    return folder


@asynccontextmanager
async def exclusively(folder: Path, on_wait: Callable[[], None]) -> AsyncIterator[None]:
    """One writer for a folder of the cache. The kernel frees the lock of a process that dies."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        os.set_inheritable(lock.fileno(), True)
        waited = False
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if not waited:
                    on_wait()
                waited = True
                await asyncio.sleep(0.2)
        yield


async def _install_afresh(name: Locked, folder: Path, progress: Progress) -> None:
    downloads = folder.with_name(f"{folder.name}.downloads")
    if folder.exists():
        await asyncio.to_thread(shutil.rmtree, folder)
    await install(name, folder, downloads, progress)
    (folder / _MARKER).touch()
    await asyncio.to_thread(shutil.rmtree, downloads, ignore_errors=True)
