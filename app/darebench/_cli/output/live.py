"""A campaign's progress on standard error: a live bar in a terminal, and a line for each run anywhere."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import closing
from typing import Any, TypeVar

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from darebench._cli.output.install_bar import InstallBar
from darebench._cli.terminal import console
from darebench._signals import on_stop_signal
from darebench_core.evidence.runs import Row
from darebench_core.plain_text import visible
from darebench_core.telemetry.progress import Progress
from darebench_reports.figures.wording import dollars, duration

T = TypeVar("T")


class LiveWatcher:
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._row: Row | None = None
        self._bar = InstallBar()

    def close(self) -> None:
        self._bar.close()
        self._live.stop()

    def note(self, text: str) -> None:
        self._console.print(Text(visible(text)), soft_wrap=True)

    def installing(self, what: str, done: int, total: int) -> None:
        self._live.stop()
        self._bar(what, done, total)

    def finished(self, row: Row) -> None:
        self._row = row

    def progress(self, progress: Progress) -> None:
        summary = f"{progress.done}/{progress.total}"
        if (row := self._row) is not None:
            self._row = None
            score = "no score" if row.raw_score is None else f"{row.raw_score:.2f}"
            ending = "" if self._console.is_terminal else f"  ({_pace(progress)})"
            self.note(f"[{summary}] {row.model}  {row.task}  {row.status}  {score}{ending}")
        if self._console.is_terminal and (progress.running or self._live.is_started):
            line = Table.grid(padding=(0, 2))
            bar = ProgressBar(progress.total, progress.done, width=30)
            line.add_row(bar, f"{summary} runs, {progress.running} under way, {_pace(progress)}")
            self._live.start()
            self._live.update(line, refresh=True)


def _pace(progress: Progress) -> str:
    left = f", about {duration(progress.seconds_left)} left" if progress.seconds_left else ""
    spent = f"{dollars(progress.spent_usd)} spent"
    if not progress.all_priced:
        spent = f"at least {spent}" if progress.spent_usd else "spend unknown"
    return spent + left


def watched(work: Callable[[LiveWatcher], Coroutine[Any, Any, T]]) -> T | None:
    """None if Ctrl-C or SIGTERM stopped it in good order. A second signal ends the process at once."""

    async def guarded() -> T | None:
        task = asyncio.create_task(work(watcher))

        def interrupt() -> None:
            watcher.note("Stopping.")
            task.cancel()

        on_stop_signal(interrupt)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    with closing(LiveWatcher()) as watcher:
        return asyncio.run(guarded())
