"""Text by key, in bounded memory, for the tables that have a row for every object of a scope.

A small table is a dict. A large one moves to SQLite's temporary database: a file with no name, which goes
when the table does.
"""

import weakref
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter

from darebench_core.errors import DareError

ROWS_IN_MEMORY = 4000
_PAGE = 500  # keys that are fetched at once
_CODEC = ("utf-8", "surrogatepass")


class KeyTable:
    def __init__(self, rows: Iterable[tuple[str, str]] = ()) -> None:
        self._rows: dict[str, str] = {}  # newer than those in the file
        self._order: list[str] | None = None
        self._file: _File | None = None
        self.update(rows)

    def update(self, rows: Iterable[tuple[str, str]]) -> None:
        """A later row replaces an earlier one with its key."""
        rest = iter(rows)
        self._order = None
        while batch := dict(islice(rest, ROWS_IN_MEMORY)):
            self._rows |= batch
            if len(self._rows) > ROWS_IN_MEMORY:
                self._move_rows()

    def _move_rows(self) -> "_File":
        self._file = self._file or _File()
        if self._rows:
            self._file.add(self._rows)
            self._rows = {}
        return self._file

    def get(self, key: str) -> str | None:
        value = self._rows.get(key)
        return self._file.get(key) if value is None and self._file else value

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def under(self, prefix: str = "") -> Iterator[str]:
        """The keys that start with `prefix`, in order."""
        return map(itemgetter(0), self.rows(prefix))

    def rows(self, prefix: str) -> Iterator[tuple[str, str]]:
        """The same keys, each with its text."""
        if self._file is not None:
            yield from self._move_rows().rows(prefix)
            return
        if self._order is None:
            self._order = sorted(self._rows)
        order = self._order
        for at in range(bisect_left(order, prefix), len(order)):
            if not order[at].startswith(prefix):
                return
            yield order[at], self._rows[order[at]]

    def without(self, other: "KeyTable") -> Iterator[str]:
        """The keys that `other` lacks, in order."""
        theirs = other.under()
        their = next(theirs, None)
        for key in self.under():
            while their is not None and their < key:
                their = next(theirs, None)
            if their != key:
                yield key


class _File:
    """Rows are stored as bytes, since the name of a planted file need not be valid Unicode."""

    def __init__(self) -> None:
        import sqlite3

        self._fault = sqlite3.OperationalError
        # A reader may be handed from one thread to another, and is never used by two at once.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            "PRAGMA cache_size = -1024; PRAGMA journal_mode = OFF;"
            "CREATE TABLE rows (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID"
        )

    def add(self, rows: dict[str, str]) -> None:
        """In order, so that each page of the file is visited once."""
        raw = [(key.encode(*_CODEC), rows[key].encode(*_CODEC)) for key in sorted(rows)]
        try:
            self._db.executemany("REPLACE INTO rows VALUES (?, ?)", raw)
        except self._fault as error:
            raise _no_room(error) from None

    def get(self, key: str) -> str | None:
        rows = self._ask("SELECT value FROM rows WHERE key = ?", key.encode(*_CODEC))
        return rows[0][0].decode(*_CODEC) if rows else None

    def rows(self, prefix: str) -> Iterator[tuple[str, str]]:
        first = prefix.encode(*_CODEC)
        end = first + b"\xff"
        query = f"SELECT key, value FROM rows WHERE key >= ? AND key < ? ORDER BY key LIMIT {_PAGE}"
        while True:
            rows = self._ask(query, first, end)
            yield from [(key.decode(*_CODEC), value.decode(*_CODEC)) for key, value in rows]
            if len(rows) < _PAGE:
                return
            first = rows[-1][0] + b"\0"

    def _ask(self, query: str, *values: bytes) -> list[tuple[bytes, ...]]:
        try:
            return self._db.execute(query, values).fetchall()
        except self._fault as error:
            raise _no_room(error) from None


def _no_room(error: Exception) -> DareError:
    remedy = "Set TMPDIR to a folder that can be written, with 2 kB free for each run of a model."
    return DareError(f"a large campaign needs a temporary file: {error}", remedy=remedy)
