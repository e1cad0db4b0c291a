"""A campaign's progress, kept for any number of readers. A slow reader never holds the campaign up."""

import asyncio
import logging
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from darebench_core.evidence.runs import Row
from darebench_core.telemetry.progress import Progress
from darebench_core.values import Frozen

KEPT_EVENTS = 2000

log = logging.getLogger("darebench.service")


class Note(Frozen):
    text: str


@dataclass(frozen=True)
class Event:
    number: int
    kind: Literal["note", "run", "progress"]
    data: Frozen


class Feed:
    """A Watcher, which may be called from any thread."""

    def __init__(self, campaign: str, finished: Counter[str]) -> None:
        self._campaign = campaign
        self._finished = finished  # runs by status, over all campaigns
        self._loop = asyncio.get_running_loop()
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._news = asyncio.Event()
        self.latest: Progress | None = None
        self.closed = False

    def note(self, text: str) -> None:
        log.info("%s", text, extra={"campaign": self._campaign})
        note = Note(text=text.encode("utf-8", "replace").decode())
        self._loop.call_soon_threadsafe(self._add, "note", note)

    def installing(self, what: str, done: int, total: int) -> None:
        """The note that comes before an install says enough."""

    def progress(self, progress: Progress) -> None:
        self.latest = progress
        self._loop.call_soon_threadsafe(self._add, "progress", progress)

    def finished(self, row: Row) -> None:
        about = {"campaign": self._campaign, "run_id": row.run_id}
        log.info("%s %s: %s, score %s", row.model, row.task, row.status, row.raw_score, extra=about)
        self._finished[row.status] += 1
        self._loop.call_soon_threadsafe(self._add, "run", row)

    def close(self) -> None:
        """After the events that are on their way."""
        self._loop.call_soon(self._close)

    async def after(self, number: int, seconds: float) -> list[Event]:
        """The events after that one. With none, it waits up to `seconds` for the next or for the end."""
        if not self.closed and self._count <= number:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._news.wait()
        return [event for event in self._events if event.number > number]

    @property
    def _count(self) -> int:
        return self._events[-1].number if self._events else 0

    def _add(self, kind: Literal["note", "run", "progress"], data: Frozen) -> None:
        number = self._count + 1
        # Progress is reported every few seconds, and would soon push the notes and runs out.
        last_two = [event.kind for event in islice(reversed(self._events), 2)]
        if kind == "progress" and last_two == [kind, kind]:
            self._events.pop()
        self._events.append(Event(number, kind, data))
        self._wake()

    def _close(self) -> None:
        self.closed = True
        self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
