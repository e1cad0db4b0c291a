"""The little that evidence needs of a store."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from darebench_core.errors import BadInput, DareError

T = TypeVar("T")
R = TypeVar("R")

# How many round trips may be under way at once. A pack can hold a whole workspace, and a record is small.
RECORDS_AT_ONCE, PACKS_AT_ONCE = 24, 6
_NO_NAMES = frozenset(("", ".", ".."))


class StoreUnavailable(DareError):
    """The store is away or full. The same call may work later."""


class Listed(NamedTuple):
    key: str
    version: str  # changes whenever the object does, so that an index can tell when it is stale


class Store(Protocol):
    """A store names this class as its base, for the defaults."""

    # A service keeps packs from some who may read its records, so there only `verify` checks them all.
    guards_packs: bool = False

    @property
    def location(self) -> str: ...

    def get(self, key: str) -> bytes | None: ...

    def list(self, prefix: str) -> Iterator[Listed]:
        """Every object whose key starts with `prefix`, in no promised order."""

    def keys(self, prefix: str) -> Iterator[str]:
        """As `list`, for those who need no versions."""
        return (found.key for found in self.list(prefix))

    def folders(self, prefix: str) -> Iterator[str]:
        """The names directly under `prefix`, which is empty or ends in a slash."""

    def create(self, key: str, data: bytes) -> bool:
        """Write the whole object atomically, or return False if the key is taken."""

    def delete(self, key: str) -> None:
        """Only erasure deletes."""

    def each(self, work: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[R]:
        """As `map`, for work that uses this store. One that is far away does it ahead, in threads."""
        return map(work, items)


def check_key(key: str) -> str:
    if "\0" in key or not _NO_NAMES.isdisjoint(key.split("/")):
        raise BadInput(f"{key!r} is not a key in a store")
    return key
