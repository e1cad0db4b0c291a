"""Reaching the controller, at `fd:N`, `stdio` or `tcp:HOST:PORT`."""

import asyncio
import os
import socket
import sys

from darebench_sandbox.wire import MIB, Wire, WireClosed

_CONNECT_TRIES = 60  # a new pod's network may take a moment


async def connect(address: str) -> Wire:
    scheme, _, place = address.partition(":")
    if scheme == "stdio":
        return await _standard_streams()
    if scheme == "fd":
        os.set_inheritable(int(place), False)
        return Wire(*await asyncio.open_connection(sock=socket.socket(fileno=int(place)), limit=MIB))
    host, _, port = place.rpartition(":")
    for _ in range(_CONNECT_TRIES):
        try:
            async with asyncio.timeout(2):
                return Wire(*await asyncio.open_connection(host, int(port), limit=MIB))
        except OSError as error:
            failure = error
            await asyncio.sleep(0.5)
    print(f"The controller at {address} cannot be reached: {failure!r}", file=sys.stderr, flush=True)
    raise WireClosed


async def _standard_streams() -> Wire:
    """No command inherits them, and the shield keeps others from opening them under /proc."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(MIB)
    incoming, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)

    class BothWays(asyncio.Protocol):
        def connection_lost(self, error: Exception | None) -> None:
            incoming.close()

    outgoing, protocol = await loop.connect_write_pipe(BothWays, sys.stdout)
    return Wire(reader, asyncio.StreamWriter(outgoing, protocol, reader, loop))
