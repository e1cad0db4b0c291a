"""A store in a folder. A hard link makes creation atomic and refuses a name that is taken.

A lost mount leaves no folder, or an empty one. Nothing here removes a folder, so a store that is less there
than it once was is away. That is looked into before a write, and when something is not found.
"""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from darebench_core.store.protocol import Listed, Store, StoreUnavailable, check_key

_STAGING = ".staging"
_ABSENT, _EMPTY, _FILLED = range(3)


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._seen = _ABSENT  # the most that the folder has been
        with suppress(StoreUnavailable):
            self._require_present()

    @property
    def location(self) -> str:
        return str(self._root)

    def get(self, key: str) -> bytes | None:
        try:
            # A report opens tens of thousands of records, and pathlib would double the time.
            with open(f"{self._root}/{check_key(key)}", "rb", buffering=0) as file:  # noqa: PTH123
                self._seen = _FILLED
                return file.readall()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            self._require_present()
            return None
        except OSError as error:
            raise self._unavailable(error) from None

    def list(self, prefix: str) -> Iterator[Listed]:
        with self._faults():
            for key, entry in self._files(prefix):
                try:
                    stat = entry.stat(follow_symlinks=False)
                except FileNotFoundError:  # erased meanwhile
                    self._require_present()
                    continue
                yield Listed(key, f"{stat.st_size}-{stat.st_ctime_ns}")

    def keys(self, prefix: str) -> Iterator[str]:
        return (key for key, _ in self._files(prefix))

    def folders(self, prefix: str) -> Iterator[str]:
        with self._entries(prefix.removesuffix("/")) as entries:
            yield from (entry.name for entry in entries if entry.is_dir())

    def create(self, key: str, data: bytes) -> bool:
        target = self._root / check_key(key)
        with self._faults():
            self._make_folders(key)
            with self._staged(key, data) as staged:
                try:
                    os.link(staged, target)
                except FileExistsError:
                    return False
        return True

    def delete(self, key: str) -> None:
        target = self._root / check_key(key)
        self._require_present()
        with self._faults():
            target.unlink(missing_ok=True)
            # A writer that was killed may have left a second link to it, or a neighbour that it never linked.
            for staged in (self._root / _STAGING).glob(f"{_folder_mark(key)}*"):
                staged.unlink(missing_ok=True)

    def _make_folders(self, key: str) -> None:
        """One by one, so that a root which has just gone is not made anew."""
        self._require_present()
        if self._seen == _ABSENT:
            self._root.mkdir(parents=True, exist_ok=True)
        if not (self._root / key).parent.is_dir():
            for folder in reversed(Path(key).parents[:-1]):
                (self._root / folder).mkdir(exist_ok=True)

    def _require_present(self) -> None:
        before = self._seen  # read first, since another thread may be filling a new store
        now = self._presence()
        if now < before:
            raise StoreUnavailable(
                f"the store at {self._root} has gone: its folder is {'empty' if now else 'missing'}",
                remedy="Mount it again. If it was removed on purpose, start this program again.",
            )
        self._seen = max(self._seen, now)

    def _presence(self) -> int:
        if os.access(f"{self._root}/{_STAGING}", os.F_OK):  # quicker than reading a large folder
            return _FILLED
        with (
            self._faults(),
            suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(self._root) as entries,
        ):
            return _FILLED if any(entries) else _EMPTY
        return _ABSENT

    def _files(self, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        folder, _, start = prefix.rpartition("/")
        waiting = [folder]
        while waiting:  # no recursion, since every level of generators would handle every object again
            folder = waiting.pop()
            parent = folder and f"{folder}/"
            with self._entries(folder) as entries:
                for entry in (each for each in entries if each.name.startswith(start)) if start else entries:
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(parent + entry.name)
                    else:
                        yield parent + entry.name, entry
            start = ""

    @contextmanager
    def _entries(self, folder: str) -> Iterator[Iterable[os.DirEntry[str]]]:
        """Through a descriptor, so that asking for an entry's status does not walk its whole path again."""
        with self._faults(), ExitStack() as stack:
            try:
                descriptor = os.open(
                    self._root / (folder and check_key(folder)), os.O_RDONLY | os.O_DIRECTORY
                )
            except (FileNotFoundError, NotADirectoryError):
                self._require_present()
                yield ()
                return
            stack.callback(os.close, descriptor)
            entries = stack.enter_context(os.scandir(descriptor))
            found = entries if folder else tuple(entries)
            if found:
                self._seen = _FILLED
            else:
                self._require_present()
            yield found if folder else (entry for entry in found if entry.name != _STAGING)

    @contextmanager
    def _staged(self, key: str, data: bytes) -> Iterator[Path]:
        staged = self._root / _STAGING / f"{_folder_mark(key)}{secrets.token_hex(16)}"
        staged.parent.mkdir(exist_ok=True)
        self._seen = _FILLED
        try:
            with staged.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            yield staged
        finally:
            staged.unlink(missing_ok=True)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._unavailable(error) from None

    def _unavailable(self, error: OSError) -> StoreUnavailable:
        return StoreUnavailable(
            f"the store at {self._root} cannot be used: {error.strerror}",
            remedy="It needs a writable folder with free space, on a file system with hard links.",
        )


def _folder_mark(key: str) -> str:
    return hashlib.sha256(os.fsencode(key.rpartition("/")[0])).hexdigest()[:16]
