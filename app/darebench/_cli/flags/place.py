"""The flags that say where results are kept, and the client and follow-up commands that come from them."""

import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from darebench._cli.flags.options import Server, Store, Trust

if TYPE_CHECKING:
    from darebench._client import Client


@dataclass(frozen=True)
class Place:
    store: Store = None
    trust: Trust = None
    server: Server = None

    def connect(self) -> "Client":
        from darebench._client import connect

        return connect(self.store, self.trust, self.server)

    @property
    def is_remote(self) -> bool:
        from darebench._client import chosen_server

        return bool(chosen_server(self.store, self.server))

    def command(self, *words: str, program: str | None = None) -> str:
        """A command that works as printed, also from a virtual environment that is not active."""
        where = {"--server": self.server} if self.is_remote else {"--store": self.store}
        flags = where | {"--trust": self.trust}
        given = [word for flag, value in flags.items() if value for word in (flag, str(value))]
        return shlex.join([program or _program(), *words, *given])


def _program() -> str:
    path, found = Path(sys.argv[0]), shutil.which("darebench")
    if path.name != "darebench" or (found and Path(found).resolve() == path.resolve()):
        return "darebench"
    whole, here = path.absolute(), Path.cwd()
    return str(whole.relative_to(here) if whole.parent.is_relative_to(here / ".venv") else whole)
