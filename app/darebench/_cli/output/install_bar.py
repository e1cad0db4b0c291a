"""A progress bar for what is installed on first use."""

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from darebench._cli.terminal import console, note


class InstallBar:
    """Pass one as `progress`. It draws only while a part is being installed; a log gets a line for each."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def __call__(self, what: str, done: int, total: int) -> None:
        if done == 0:
            self._start(what, total)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done)
        if done == total:
            self.close()

    def close(self) -> None:
        """Also after an error or Ctrl-C, to give the cursor back."""
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _start(self, what: str, total: int) -> None:
        self.close()
        screen = console(stderr=True)
        if not screen.is_terminal:
            note(f"  {what}")
            return
        title = TextColumn("  {task.description:<24}", markup=False)
        self._bar = Progress(title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=screen)
        self._bar.add_task(what, total=total)
        self._bar.start()
