"""What the cache holds, and removing what is no longer used."""

import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from darebench_controller.sandbox.cache.layers import ABOUT
from darebench_controller.sandbox.cache.toolchain import HostPrograms, folder_of
from darebench_core.errors import DareError
from darebench_core.files.homes import cache_home
from darebench_core.values import Frozen

_OTHERS = {
    "package-locks": ("locks", "the versions that lists of packages were resolved to"),
    "conda-index": ("index", "conda-forge's list of packages"),
    "apt-index": ("index", "Debian's list of packages"),
    "index": ("index", "the rows of reports"),
    "models": ("model", "the embedded model"),
}


class Kept(Frozen):
    kind: str
    name: str
    holds: str
    bytes: int
    used: datetime  # for an environment or a layer. For the others, when it was last changed
    paths: tuple[Path, ...]


def kept() -> list[Kept]:
    found = []
    for digest, paths in _grouped("layers", lambda name: name[:64]):
        about = (cache_home() / "layers" / digest).with_suffix(ABOUT)
        kind, _, holds = (about.read_text() if about.exists() else "layer: files").partition(": ")
        found.append(_kept(kind, digest[:12], holds, paths))
    current = {folder_of("sandbox").name, *(folder_of(name).name for name in get_args(HostPrograms))}
    for name, paths in _grouped("toolchains", _toolchain_of):
        holds = "programs of this release" if name in current else "programs of another release"
        found.append(_kept("toolchain" if name in current else "old toolchain", name, holds, paths))
    for name, (kind, holds) in _OTHERS.items():
        if (cache_home() / name).exists():
            found.append(_kept(kind, name, holds, [cache_home() / name]))
    return sorted(found, key=lambda entry: (entry.kind, entry.used))


def prunable(unused_since: datetime | None) -> list[Kept]:
    """With no date, all but this release's toolchains and model, which every run needs."""
    if unused_since is None:
        return [entry for entry in kept() if entry.kind not in ("toolchain", "model")]
    return [it for it in kept() if it.kind in ("environment", "agent", "layer") and it.used < unused_since]


def remove(entry: Kept) -> bool:
    """False if it is being built, or a sandbox holds it. A folder is renamed first, so none is left half."""
    try:
        with ExitStack() as held:
            locks = {path.with_name(f"{path.name.removesuffix('.draft')}.lock") for path in entry.paths}
            for path in filter(Path.exists, (*locks, *entry.paths)):
                held.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in sorted(entry.paths, key=lambda path: path.suffix != ".draft"):
                if path.is_dir():
                    shutil.rmtree(path.rename(path.with_name(f"{path.name.removesuffix('.draft')}.draft")))
                else:
                    path.unlink(missing_ok=True)
    except BlockingIOError:
        return False
    except OSError as error:
        raise DareError(
            f"Could not remove {entry.name}: {error}", remedy="Check the cache's owner."
        ) from None
    return True


def _toolchain_of(name: str) -> str:
    found = re.match(r".*?-[0-9a-f]{16}", name)
    return found[0] if found else name


def _grouped(folder: str, key: Callable[[str], str]) -> Iterable[tuple[str, list[Path]]]:
    """Each thing with all that was made from it. Lock files stay, since another process may have one open."""
    groups: dict[str, list[Path]] = {}
    for path in sorted((cache_home() / folder).glob("*")):
        if path.suffix != ".lock":
            groups.setdefault(key(path.name), []).append(path)
    return groups.items()


def _kept(kind: str, name: str, holds: str, paths: list[Path]) -> Kept:
    found = list(_statuses(paths))
    below = (Path(parent, each) for path in paths for parent, _, names in os.walk(path) for each in names)
    size = sum(status.st_size for status in _statuses(below))
    used = datetime.fromtimestamp(max((status.st_mtime for status in found), default=0), UTC)
    return Kept(kind=kind, name=name, holds=holds, bytes=size, used=used, paths=tuple(paths))


def _statuses(paths: Iterable[Path]) -> Iterator[os.stat_result]:
    for path in paths:
        with suppress(FileNotFoundError):  # a build is under way
            yield path.lstat()
