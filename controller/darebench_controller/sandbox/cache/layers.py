"""Layers: folders in the cache that sandboxes see read-only, each named by a digest of what it is made from.

A layer is built beside its place and then renamed, so one that exists is whole.
"""

import asyncio
import fcntl
import os
import shutil
import tarfile
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from darebench_controller.sandbox.cache.toolchain import Say, exclusively
from darebench_core.errors import DareError
from darebench_core.files.homes import cache_home
from darebench_sandbox.toolchain.install import open_to_all

ABOUT = ".about"  # beside a layer: KIND: WHAT IT HOLDS, for `darebench cache`


def layer_folder(digest: str) -> Path:
    return cache_home() / "layers" / digest


async def ensure_layer(
    folder: Path, fill: Callable[[Path, Path], Awaitable[None]], say: Say, about: str = ""
) -> Path:
    """If it is missing, `fill` is given an empty folder to fill, and another for what is not to be kept."""
    if os.access(folder, os.F_OK):
        return folder
    work = folder.with_suffix(".draft")
    try:
        async with exclusively(folder, lambda: say(f"Waiting for another process to build {folder}.")):
            if folder.exists():
                return folder
            await asyncio.to_thread(shutil.rmtree, work, ignore_errors=True)
            try:
                for part in (draft := work / f"{folder.name}-unfinished", scratch := work / "scratch"):
                    part.mkdir(parents=True)
                await fill(draft, scratch)
                await asyncio.to_thread(open_to_all, draft)
                if about:
                    folder.with_suffix(ABOUT).write_text(about)
                draft.rename(folder)
            finally:
                await asyncio.to_thread(shutil.rmtree, work, ignore_errors=True)
    except OSError as error:
        remedy = "Set DAREBENCH_CACHE to a writable folder with room."
        raise DareError(f"Could not build {folder}: {error}", remedy=remedy) from None
    return folder


@contextmanager
def in_use(layers: Iterable[Path]) -> Iterator[None]:
    """It keeps them from being pruned meanwhile, and dates their last use."""
    with ExitStack() as held:
        for folder in layers:
            with suppress(OSError):  # the cache may be read-only
                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                os.utime(descriptor)
        yield


async def layer_archive(folder: Path, seen_at: str) -> Path:
    """A tar file that puts the layer's content under `seen_at`, for a back end that cannot mount a folder."""

    def roots_own(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    def pack(draft: Path) -> None:
        with tarfile.open(draft / "layer.tar", "w", format=tarfile.GNU_FORMAT) as archive:
            for path in sorted(folder.iterdir()):
                archive.add(path, f"{seen_at}/{path.name}", filter=roots_own)

    packed = folder.with_name(f"{folder.name}{seen_at.replace('/', '-')}")
    return (
        await ensure_layer(packed, lambda draft, _: asyncio.to_thread(pack, draft), lambda _: None)
        / "layer.tar"
    )
