"""Reading a workspace that nothing can change any more, as untrusted data.

The workspace is listed first, and then the limits on files and bytes decide whose content is kept. What the
task asks for comes first, so that an answer is never crowded out. The task's own files use up neither limit
while they are unchanged, since the controller has them. Everything else that does not fit is still listed
with its size, so that a grader can be shown that it exists (see stand_ins.py).
"""

import hashlib
import os
import re
import resource
import stat
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from darebench_sandbox.supervisor.staging import reclaim
from darebench_sandbox.wire import MIB, Head

_MAX_PATH_BYTES = 1024
_MAX_DEPTH = 64
_MAX_LISTED_BYTES = 8 * MIB  # of all paths and links together
_MAX_PROMPT_CHARS = 32_000  # from each end: every file's name is looked for in them
_CROWDED = 200  # files in one folder


class _WorkspaceListing:
    """What a workspace holds, by name."""

    def __init__(self, root: str, max_entries: int) -> None:
        self._root = root
        self._entries_left = max_entries
        self._bytes_left = _MAX_LISTED_BYTES
        self._seen: set[str] = set()
        self.files: dict[str, os.stat_result] = {}
        self.folders: list[str] = []
        self.links: dict[str, str] = {}
        self.skipped: list[Head] = []

    def skip(self, path: str, why: str, size: int | None = None, folder: bool = False) -> None:
        self.skipped.append({"path": path, "why": why, "size": size, "folder": folder})

    def look_up(self, path: str) -> None:
        """List one path, and the folders that lead to it, however many other entries there are."""
        with suppress(OSError):
            for step in (*reversed(_parents(path)), path):
                reclaim(Path(self._root, step).parent)
                if not self._add(step):
                    return

    def walk(self) -> None:
        """Breadth first."""
        waiting = deque([""])
        while waiting:
            folder = waiting.popleft()
            try:
                reclaim(Path(self._root, folder))
                for name in sorted(os.listdir(Path(self._root, folder))):  # noqa: PTH208 (only names are needed)
                    path = f"{folder}/{name}" if folder else name
                    if path not in self._seen and min(self._entries_left, self._bytes_left) <= 0:
                        self.skip(folder or ".", "too_many", folder=True)
                        break
                    if self._add(path):
                        waiting.append(path)
            except OSError:
                self.skip(folder or ".", "unreadable", folder=True)

    def _add(self, path: str) -> bool:
        """Returns whether it is a folder to look into."""
        status = os.lstat(f"{self._root}/{path}")
        is_folder = stat.S_ISDIR(status.st_mode)
        storable = _is_storable(path) and path.count("/") < _MAX_DEPTH
        if path in self._seen:
            return is_folder and storable
        self._seen.add(path)
        self._entries_left -= 1
        self._bytes_left -= len(os.fsencode(path))
        if not storable:
            self.skip(_printable(path), "bad_name", None if is_folder else status.st_size, is_folder)
        elif is_folder:
            self.folders.append(path)
        elif stat.S_ISREG(status.st_mode):
            self.files[path] = status
        elif not stat.S_ISLNK(status.st_mode):
            self.skip(path, "special")
        elif _is_storable(target := os.readlink(f"{self._root}/{path}")):  # noqa: PTH115 (Path would tidy it)
            self.links[path] = target
            self._bytes_left -= len(target.encode())
        else:
            self.skip(path, "bad_name", status.st_size)
        return is_folder and storable


def collect(root: str, wanted: Head, limits: Head) -> tuple[Head, bytes]:
    """A manifest, and the bytes of its files end to end. `wanted` tells what the task asks for."""
    staged = wanted["staged"]
    # A grader's sandbox must have room for a stand-in for each entry, and for the grader's own files.
    listing = _WorkspaceListing(root, limits["files_on_disk"] // 2)
    outputs = list(_with_link_targets(root, wanted["outputs"]))
    for path in (*outputs, *staged):
        listing.look_up(path)
    listing.walk()
    files = listing.files
    unchanged = {
        path for path in files.keys() & staged.keys() if _is_as_staged(Path(root, path), *staged[path])
    }
    ranks = _ranks(files.keys() - unchanged, set(outputs), wanted)
    crowds = Counter(path.rpartition("/")[0] for path in ranks)
    in_order = sorted(
        ranks,
        key=lambda path: (ranks[path], crowds[path.rpartition("/")[0]] > _CROWDED, path.count("/"), path),
    )
    for path in in_order[limits["files"] :]:
        listing.skip(path, "too_many", files[path].st_size)
    contents = {}
    room = limits["collected_mb"] * MIB
    # All of it must fit on the grader's disk, beside the grader's own files. There each file takes whole
    # pages, though here it may be a hard link or a hole that takes none.
    disk = limits["disk_mb"] * MIB * 7 // 8 - sum(_on_disk(files[path].st_size) for path in unchanged)
    for path in sorted(in_order[: limits["files"]], key=lambda path: (ranks[path], files[path].st_size)):
        if files[path].st_size > room:
            listing.skip(path, "too_large", files[path].st_size)
        elif _on_disk(files[path].st_size) > disk:
            listing.skip(path, "too_many", files[path].st_size)
        elif (data := _read(Path(root, path))) is None:
            listing.skip(path, "unreadable", files[path].st_size)
        else:
            contents[path] = data
            room -= len(data)
            disk -= _on_disk(len(data))
    runs = {path: bool(status.st_mode & stat.S_IXUSR) for path, status in files.items()}
    parents = {path.rpartition("/")[0] for path in (*contents, *unchanged, *listing.links, *listing.folders)}
    head = {
        "files": [(path, len(data), runs[path]) for path, data in contents.items()],
        "unchanged": [(path, runs[path]) for path in unchanged],
        "folders": sorted(set(listing.folders) - parents),
        "links": sorted(listing.links.items()),
        "skipped": sorted(listing.skipped, key=lambda entry: entry["path"]),
    }
    return head, b"".join(contents.values())


def _on_disk(size: int) -> int:
    return size + -size % resource.getpagesize()


def _ranks(paths: set[str], outputs: set[str], wanted: Head) -> dict[str, int]:
    """The lower a file's rank, the more surely the task is about it."""
    prompt = wanted["prompt"]
    if len(prompt) > 2 * _MAX_PROMPT_CHARS:
        prompt = f"{prompt[:_MAX_PROMPT_CHARS]}\n{prompt[-_MAX_PROMPT_CHARS:]}"
    words = set(re.findall(r"[\w-]+", prompt))

    def is_named(path: str) -> bool:
        return path in prompt if "." in path or "/" in path else path in words

    def reasons(path: str) -> Iterator[bool]:
        yield path in outputs
        yield is_named(path)
        yield path in wanted["staged"]
        yield not outputs.isdisjoint(_parents(path))
        yield is_named(path.rpartition("/")[2])
        yield True

    return {path: next(rank for rank, holds in enumerate(reasons(path)) if holds) for path in paths}


def _with_link_targets(root: str, paths: list[str]) -> Iterator[str]:
    for path in paths:
        yield path
        with suppress(OSError, RecursionError):
            if (target := os.path.realpath(f"{root}/{path}")).startswith(f"{root}/"):
                yield target.removeprefix(f"{root}/")


def _parents(path: str) -> list[str]:
    """The nearest first."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


def _is_as_staged(path: Path, size: int, digest: str) -> bool:
    return path.stat().st_size == size and hashlib.sha256(_read(path) or b"").hexdigest() == digest


def _is_storable(path: str) -> bool:
    try:
        return len(path.encode()) <= _MAX_PATH_BYTES
    except UnicodeEncodeError:
        return False


def _printable(path: str) -> str:
    """Only the last part can be at fault. Its escapes must still fit in a file's name."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + os.fsencode(name).decode(errors="backslashreplace")[-60:]


def _read(path: Path) -> bytes | None:
    try:
        path.chmod(0o600)
        return path.read_bytes()
    except OSError:
        return None
