"""What has changed in a writable root since the sandbox started, read as untrusted data.

An entry has changed if its inode is another, or if its change time is recent, which no process here can
forge. So the image is only listed at the start, and never read.

A change is `[path, kind, mode, owner, group, modified_ns, size, attributes]`. Paths are bytes, sent as
Latin-1. The body holds `size` bytes for each file and link: its content, or its target.
"""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from darebench_sandbox.layout import GRADER_FOLDERS, STATE
from darebench_sandbox.supervisor.staging import reclaim
from darebench_sandbox.toolchain.agent import SCRATCH_PATHS
from darebench_sandbox.wire import MIB, Head

HAVE_DATA = ("file", "link", "hard_link")

_KINDS = {stat.S_IFDIR: "folder", stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFIFO: "pipe"}
_CLOCK_OF_FILES = 5  # CLOCK_REALTIME_COARSE
_KEPT_ATTRIBUTES = ("user.", "system.posix_acl_")
# What tests are run with, and the files by which those programs load other code.
_GRADERS_OWN = re.compile(
    rf"(?:{'|'.join(GRADER_FOLDERS)})(?:/.*)?"
    r"|(?:/usr(?:/local)?)?/s?bin/(?:sh|bash|dash|env|python[\d.]*|pytest)"
    r"|(?:/usr)?/lib[^/]*/(?:[^/]+/)?(?:ld-linux[^/]*|libc\.so\.6)"
    r"|/etc/ld\.so\.preload"
    r"|/(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)"
    r"|.*/(?:site|user)customize(?:\.py|/.*)".encode(),
    re.DOTALL,
)
_HOLDS_THEM = re.compile(rb"/opt|/logs|/usr|(?:/usr(?:/local)?)?/(?:s?bin|lib|lib64)")
_PYTEST = re.compile(rb"(.*?-packages/(?:_?pytest|pluggy))(?:/|$)", re.DOTALL)
# Compiled code, which Python would run in place of its source, and what the runtime leaves lying about.
_DROPPED = re.compile(rb".*/__pycache__/[^/]*\.pyc|" + SCRATCH_PATHS, re.DOTALL)


class Baseline:
    """The root file system as the image has it."""

    def __init__(self) -> None:
        mounts = (line.split() for line in Path("/proc/mounts").read_bytes().splitlines())
        read_only = (path for _, path, _, options, *_ in mounts if b"ro" in options.split(b","))
        self._apart = {b"/proc", b"/sys", b"/dev", STATE.encode(), *read_only}
        self._began = time.clock_gettime_ns(_CLOCK_OF_FILES)
        self._inodes = {entry.path: entry.inode() for entry in self._walk()}
        self._free = os.statvfs("/")
        self._bytes = self._entries = 0  # no less than the changes take

    def is_withheld(self, path: bytes, kind: str) -> bool:
        """Whether the grader gets the image's version, whatever the agent did."""
        pytest = _PYTEST.match(path)
        return bool(
            _GRADERS_OWN.fullmatch(path)
            or (kind != "folder" and _HOLDS_THEM.fullmatch(path))
            or (kind != "folder" and pytest and pytest[1] in self._inodes)
        )

    def is_over(self, limits: Head) -> bool:
        """Others share the disk, so what it has lost only says when our own part is worth counting."""
        before, self._free = self._free, os.statvfs("/")
        self._bytes += max(0, before.f_bfree - self._free.f_bfree) * before.f_frsize
        self._entries += max(0, before.f_ffree - self._free.f_ffree)

        def is_over() -> bool:
            return bool(self._bytes > limits["root_mb"] * MIB or self._entries > limits["files_on_disk"])

        if is_over():
            sizes = {status.st_ino: 512 * status.st_blocks for status in self._compare()[0].values()}
            self._bytes, self._entries = sum(sizes.values()), len(sizes)
        return is_over()

    def collect(self, limits: Head) -> tuple[Head, bytes]:
        """No other process may be alive. If not all files fit, the smallest are kept."""
        changed, removed = self._compare(reclaiming=True)
        kinds = dict.fromkeys(removed, "removed") | {
            path: _KINDS[stat.S_IFMT(status.st_mode)]
            for path, status in changed.items()
            if stat.S_IFMT(status.st_mode) in _KINDS and not _DROPPED.fullmatch(path)
        }
        kinds |= {path: "withheld" for path, kind in kinds.items() if self.is_withheld(path, kind)}
        data = {path: os.readlink(path) for path, kind in kinds.items() if kind == "link"}  # noqa: PTH115
        room = limits["collected_mb"] * MIB - sum(map(len, data.values()))
        first_names: dict[tuple[int, int], bytes] = {}
        files = (path for path, kind in kinds.items() if kind == "file")
        for path in sorted(files, key=lambda path: (changed[path].st_size, path)):
            status = changed[path]
            if first := first_names.get((status.st_dev, status.st_ino)):
                kinds[path], data[path] = "hard_link", first
            elif status.st_size <= room and (content := _read(path)) is not None:
                first_names[status.st_dev, status.st_ino], data[path] = path, content
            else:
                kinds[path] = "left_out"
            room -= len(data.get(path, b""))
        paths = sorted(kinds)  # a folder comes before what it holds
        changes = [_describe(path, kinds[path], changed.get(path), data.get(path)) for path in paths]
        return {"changes": changes}, b"".join(data.get(path, b"") for path in paths)

    def _compare(self, reclaiming: bool = False) -> tuple[dict[bytes, os.stat_result], list[bytes]]:
        """What is new or changed, and the top of each tree that is gone."""
        changed, gone, folders = {}, set(self._inodes), {b"/"}
        for entry in self._walk():
            gone.discard(entry.path)
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if status.st_ctime_ns >= self._began or entry.inode() != self._inodes.get(entry.path):
                    changed[entry.path] = status
                if stat.S_ISDIR(status.st_mode):
                    folders.add(entry.path)
                    if reclaiming and entry.path in changed:
                        reclaim(Path(os.fsdecode(entry.path)))
        return changed, [path for path in gone if os.path.dirname(path) in folders]  # noqa: PTH120

    def _walk(self) -> Iterator[os.DirEntry[bytes]]:
        waiting = [b"/"]
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    if entry.path not in self._apart:
                        yield entry
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(entry.path)


def _describe(path: bytes, kind: str, status: os.stat_result | None, data: bytes | None) -> list[Any]:
    name = path.decode("latin-1")
    if status is None or kind == "withheld":
        return [name, kind, 0, 0, 0, 0, 0, {}]
    size = status.st_size if kind == "left_out" else len(data or b"")
    attributes = {}
    with suppress(OSError):
        for key in os.listxattr(path, follow_symlinks=False):
            if key.startswith(_KEPT_ATTRIBUTES) and key.isascii():
                attributes[key] = os.getxattr(path, key, follow_symlinks=False).hex()
    mode = stat.S_IMODE(status.st_mode)
    return [name, kind, mode, status.st_uid, status.st_gid, status.st_mtime_ns, size, attributes]


def _read(name: bytes) -> bytes | None:
    path = Path(os.fsdecode(name))
    try:
        if not os.access(path, os.R_OK):
            path.chmod(0o600)
        return path.read_bytes()
    except OSError:
        return None
