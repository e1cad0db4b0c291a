"""Text by key, in bounded memory, for the tables that have a row for every object of a scope.

A small table is a dict. A large one moves to SQLite's temporary database: a file with no name, which goes
when the table does.
"""

import weakref
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from darebench_core.errors import DareError

ROWS_IN_MEMORY = 4000


class KeyTable:
    def __init__(self, rows: Iterable[tuple[str, str]] = ()) -> None:
        self._rows: dict[str, str] = {}
        self._order: list[str] | None = None
        self._file: _File | None = None
        self.update(rows)

    def update(self, rows: Iterable[tuple[str, str]]) -> None:
        """A later row replaces an earlier one with its key."""
        rest = iter(rows)
        self._order = None
        while self._file is None and (batch := dict(islice(rest, ROWS_IN_MEMORY))):
            self._rows |= batch
            if len(self._rows) > ROWS_IN_MEMORY:
                self._file = _File()
                self._file.update(self._rows.items())
                self._rows = {}
        if self._file is not None:
            self._file.update(rest)

    def get(self, key: str) -> str | None:
        return self._rows.get(key) if self._file is None else self._file.get(key)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def under(self, prefix: str = "") -> Iterator[str]:
        """The keys that start with `prefix`, in order."""
        if self._file is not None:
            yield from self._file.under(prefix)
            return
        if self._order is None:
            self._order = sorted(self._rows)
        order = self._order
        for at in range(bisect_left(order, prefix), len(order)):
            if not order[at].startswith(prefix):
                return
            yield order[at]

    def without(self, other: "KeyTable") -> Iterator[str]:
        """The keys that `other` lacks, in order."""
        if self._file is None and other._file is None:
            return iter(sorted(self._rows.keys() - other._rows.keys()))
        return (key for key in self.under() if key not in other)


class _File:
    """Rows are stored as bytes, since the name of a planted file need not be valid Unicode."""

    def __init__(self) -> None:
        import sqlite3

        self._fault = sqlite3.OperationalError
        # A reader may be handed from one thread to another, and is never used by two at once.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            "PRAGMA cache_size = -256; PRAGMA journal_mode = OFF;"
            "CREATE TABLE rows (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID"
        )

    def update(self, rows: Iterable[tuple[str, str]]) -> None:
        with self._faults():
            self._db.executemany("REPLACE INTO rows VALUES (?, ?)", ((_raw(k), _raw(v)) for k, v in rows))

    def get(self, key: str) -> str | None:
        with self._faults():
            row = self._db.execute("SELECT value FROM rows WHERE key = ?", (_raw(key),)).fetchone()
        return None if row is None else _text(row[0])

    def under(self, prefix: str) -> Iterator[str]:
        bounds = (_raw(prefix), _raw(prefix) + b"\xff")
        with self._faults():
            for (key,) in self._db.execute(
                "SELECT key FROM rows WHERE key >= ? AND key < ? ORDER BY key", bounds
            ):
                yield _text(key)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except self._fault as error:
            remedy = "Set TMPDIR to a folder that can be written, with 2 kB free for each run of a model."
            raise DareError(f"a large campaign needs a temporary file: {error}", remedy=remedy) from None


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
