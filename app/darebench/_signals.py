"""Stopping in good order at Ctrl-C or SIGTERM."""

import asyncio
import signal
from collections.abc import Callable

_STOPS = (signal.SIGINT, signal.SIGTERM)


def on_stop_signal(stop: Callable[[], None]) -> None:
    """The running loop calls `stop` at the first, and a second ends the process at once."""
    loop = asyncio.get_running_loop()

    def signalled() -> None:
        for number in _STOPS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)
        stop()

    for number in _STOPS:
        loop.add_signal_handler(number, signalled)
