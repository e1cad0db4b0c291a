"""Sends layers to a pod's init container, which calls in on the supervisors' port with a ticket of its own.

So a pod needs no registry, no shared volume and no further hole in its network policy.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from darebench_controller.sandbox.cache.layers import layer_archive
from darebench_controller.sandbox.connections import Connections
from darebench_controller.sandbox.kubernetes.job import Delivery
from darebench_core.cancelling import cancel_all
from darebench_sandbox.wire import MIB, Wire, WireClosed

_PIECE = 2 * MIB


@asynccontextmanager
async def delivering(mounts: Mapping[str, Path], connections: Connections) -> AsyncIterator[Delivery | None]:
    if not mounts:
        yield None
        return
    archives = [await layer_archive(folder, path) for path, folder in mounts.items()]
    # On disk each small file takes a whole block.
    size_mb = sum(archive.stat().st_size for archive in archives) * 3 // 2 // MIB + 1
    with connections.expect() as (ticket, arrival):
        sending = asyncio.create_task(_send(archives, arrival))
        try:
            yield Delivery(ticket, size_mb)
        finally:
            await cancel_all(sending)


async def _send(archives: list[Path], arrival: asyncio.Future[Wire]) -> None:
    """If it breaks off, the init container fails, and that is what is reported."""
    with closing(await arrival) as wire, suppress(WireClosed):
        for archive in archives:
            with archive.open("rb") as data:
                while piece := await asyncio.to_thread(data.read, _PIECE):
                    wire.send({"op": "piece"}, piece)
                    await wire.receive(0)
        wire.send({"op": "end"})
        await wire.receive(0)  # until it hangs up
