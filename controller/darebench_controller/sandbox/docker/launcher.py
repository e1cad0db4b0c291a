"""Starting and removing one container.

The wire runs over the container's standard streams, which the engine relays. A socket in a volume would tie
the controller to the engine's file system; this way it may be a container itself, or outside the engine's VM.
"""

import asyncio
import socket
import struct
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from darebench_controller.sandbox.cache.layers import layer_archive
from darebench_controller.sandbox.connections import Connections
from darebench_controller.sandbox.docker.building import task_image
from darebench_controller.sandbox.docker.container_spec import container_spec, is_gvisor
from darebench_controller.sandbox.docker.engine import Engine, Image
from darebench_controller.sandbox.images import LOCAL
from darebench_controller.sandbox.launcher import Launch, SandboxExit, supervisor_exit
from darebench_core.trace.attempt import SandboxInfo
from darebench_core.values import sha256
from darebench_sandbox.layout import TOOLCHAIN
from darebench_sandbox.wire import MIB

_FRAME = struct.Struct("!BxxxI")  # the stream's number, and the size of what follows
_STDERR = 2
_KILLED = 128 + 9
_GRACE_SECONDS = 2
_REMOVE_SECONDS = 30


def ending_of(events: Mapping[str, Mapping[str, str]], stderr: str) -> SandboxExit:
    """From the attributes of each of a container's events, by the event's name."""
    if "die" not in events:
        return SandboxExit("sandbox_failed", "the Docker engine stopped answering")
    code = int(events["die"]["exitCode"])
    if "kill" in events:
        return SandboxExit("sandbox_failed", "its container was stopped from outside")
    if code == _KILLED and "oom" in events:
        return SandboxExit("out_of_memory", "it reached its memory limit")
    return supervisor_exit(code, stderr)


class _Container:
    def __init__(self, info: SandboxInfo) -> None:
        self.info = info
        self._stderr = b""
        self._events: dict[str, Mapping[str, str]] = {}
        self._died = asyncio.Event()
        self.removed = asyncio.Event()

    @property
    def is_remote(self) -> bool:
        """Once the container has been paused from outside, its silence is not the agent's doing."""
        return "pause" in self._events

    async def ended(self) -> SandboxExit:
        await self._died.wait()
        return ending_of(self._events, self._stderr.decode(errors="replace"))

    def watch(self, events: Iterable[dict[str, Any]]) -> None:
        """The SDK's stream blocks for the container's whole life, which a pool's thread must not."""
        loop = asyncio.get_running_loop()

        def follow() -> None:
            with suppress(Exception):  # however the stream breaks, the engine is gone
                for event in events:
                    loop.call_soon_threadsafe(self._note, event["Action"], event["Actor"]["Attributes"])
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._note, "destroy", {})

        threading.Thread(target=follow, daemon=True).start()

    def _note(self, action: str, attributes: Mapping[str, str]) -> None:
        self._events[action] = attributes
        if action in ("die", "destroy"):
            self._died.set()
        if action == "destroy":
            self.removed.set()

    async def relay(self, streams: socket.socket, controller: socket.socket) -> None:
        """Carry the wire between the container's streams and a socket to `Connections`, until either ends."""
        from_box, to_box = await asyncio.open_connection(sock=streams, limit=MIB)
        from_us, to_us = await asyncio.open_connection(sock=controller, limit=MIB)
        inward = asyncio.create_task(_copy(from_us, to_box))
        try:
            with suppress(OSError, EOFError):
                while True:
                    stream, size = _FRAME.unpack(await from_box.readexactly(_FRAME.size))
                    data = await from_box.readexactly(size)
                    if stream == _STDERR:
                        self._stderr = (self._stderr + data)[-2000:]
                    else:
                        to_us.write(data)
                        await to_us.drain()
        finally:
            inward.cancel()
            to_box.transport.abort()
            to_us.transport.abort()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(MIB):
            sink.write(data)
            await sink.drain()
    sink.transport.abort()


@dataclass(frozen=True)
class DockerLauncher:
    engine: Engine
    connections: Connections
    image: str
    runtime: str | None
    _pulling: dict[str, asyncio.Lock] = field(default_factory=dict)

    @property
    def count_processes(self) -> bool:
        """All containers share one user id, so RLIMIT_NPROC counts one apart only in a kernel of its own."""
        return is_gvisor(self.runtime)

    async def find_image(self, name: str) -> Image:
        """Looked up at each start, so that a run records the image that it had, even if a tag has moved."""
        async with self._pulling.setdefault(name, asyncio.Lock()):
            return await asyncio.to_thread(self.engine.image, name)

    async def _holding(self, image: Image, mounts: Mapping[str, Path]) -> str:
        """The id of a local image that adds these layers, made once.

        The engine may not share our file system. Unlike a volume, an image cannot be seen half filled.
        """
        parts = [image.id, *(f"{path}={folder.name}" for path, folder in sorted(mounts.items()))]
        name = f"{LOCAL}/darebench-agent:{sha256(' '.join(parts).encode())[:32]}"
        async with self._pulling.setdefault(name, asyncio.Lock()):
            if found := await asyncio.to_thread(self.engine.image_id, name):
                return found
            archives = [await layer_archive(folder, path) for path, folder in mounts.items()]
            return await asyncio.to_thread(self.engine.extend, image.id, archives, name)

    async def _holders(self, base: Image, mounts: Mapping[str, Path]) -> list[str]:
        """What a task's own image is given. As volumes they are kept once, and root cannot change them."""
        images = {path: await self._holding(base, {path: folder}) for path, folder in mounts.items()}
        holders = []
        for path, image_id in ({TOOLCHAIN: base.id} | images).items():
            async with self._pulling.setdefault(f"{image_id} {path}", asyncio.Lock()):
                holders.append(await asyncio.to_thread(self.engine.holder, image_id, path))
        return holders

    @asynccontextmanager
    async def launch(self, launch: Launch) -> AsyncIterator[_Container]:
        image = await self.find_image(launch.base_or(self.image))
        if launch.environment.has_image:
            holders = await self._holders(image, launch.mounts)
            image = await task_image(self.engine, launch.environment)
            image_id = image.id
        else:
            holders, image_id = [], await self._holding(image, launch.mounts) if launch.mounts else image.id
        box = _Container(SandboxInfo(backend="docker", memory_limit="enforced", image=image.digest))
        async with AsyncExitStack() as undo:
            spec = container_spec(launch, image_id, self.runtime, holders)
            # A call that is under way cannot be cancelled, and what it makes must still be undone.
            starting = asyncio.create_task(self._start(spec, box, undo))
            try:
                await asyncio.shield(starting)
            finally:
                await asyncio.gather(starting, return_exceptions=True)
            yield box

    async def _start(self, spec: dict[str, Any], box: _Container, undo: AsyncExitStack) -> None:
        container = await asyncio.to_thread(self.engine.create, spec)
        try:
            events = await asyncio.to_thread(self.engine.events, container)
            undo.callback(_quietly, events.close)
            box.watch(events)
            streams = await asyncio.to_thread(self.engine.attach, container)
            controller = await undo.enter_async_context(self.connections.socket_pair())
            undo.callback(asyncio.create_task(box.relay(streams, controller.dup())).cancel)
            controller.close()
            await asyncio.to_thread(self.engine.start, container)
        except BaseException:
            await asyncio.to_thread(self.engine.remove, container, even_if_running=True)
            raise
        undo.push_async_callback(self._remove, container, box)

    async def _remove(self, container: str, box: _Container) -> None:
        """The supervisor exits when its wire closes, and then the engine removes the container by itself."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_REMOVE_SECONDS):
                ending = asyncio.create_task(box.ended())
                await asyncio.wait([ending], timeout=_GRACE_SECONDS)
                if ending.cancel():
                    await asyncio.to_thread(self.engine.remove, container, even_if_running=True)
                await box.removed.wait()


def _quietly(close: Callable[[], None]) -> None:
    with suppress(OSError, AttributeError):  # the SDK trips over a stream that has already ended
        close()
