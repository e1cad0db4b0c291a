"""The supervisor's life: say hello, do what the controller asks, and exit when it is gone."""

import asyncio
import errno
import os
import resource
import sys
import traceback
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, NoReturn

from darebench_sandbox.layout import HOME, LOCK_DIGEST, STATE, TOOLCHAIN, WORKSPACE
from darebench_sandbox.supervisor import collection, restoring, staging
from darebench_sandbox.supervisor.changes import Baseline
from darebench_sandbox.supervisor.connection import connect
from darebench_sandbox.supervisor.processes import Processes
from darebench_sandbox.supervisor.proxy import Proxy
from darebench_sandbox.supervisor.stand_ins import StandIns
from darebench_sandbox.supervisor.tunnel import Tunnel
from darebench_sandbox.wire import EXIT_ABANDONED, EXIT_WRONG_IMAGE, MIB, VERSION, Head, Wire, WireClosed

_ANY_SIZE = 1 << 32  # the controller is trusted


class Session:
    def __init__(self, wire: Wire, limits: Head) -> None:
        self._wire = wire
        self._limits = limits
        self._processes = Processes(limits)
        self._proxy = Proxy(wire)
        self._tunnel: Tunnel | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._stand_ins: StandIns | None = None
        self._workspace = WORKSPACE
        self._loader: list[str] = []

    async def serve(self, beat_seconds: float) -> NoReturn:
        await self._proxy.open()
        self._start(self._wire.beat(beat_seconds))
        self._start(self._processes.watch())
        while True:
            head, body = await self._wire.receive(_ANY_SIZE)
            if head["op"] == "response":
                self._proxy.answer(head, body)
            elif head["op"] == "stream" and self._tunnel:
                self._tunnel.receive(head, body)
            elif head["op"] != "beat":
                self._start(self._execute(head, body))
            del body  # it may be a whole workspace

    async def _execute(self, head: Head, body: bytes) -> None:
        match head["op"]:
            case "enter":
                result, data = self._enter(head), b""
            case "restore":
                result, data = self._restore(head, body), b""
            case "stage":
                result, data = self._stage(head, body), b""
            case "run":
                if head["report"]:  # a program of ours
                    head["argv"] = [*self._loader, *head["argv"]]
                result, data = await self._processes.run(head, body)
            case "tunnel":
                self._tunnel, result, data = Tunnel(self._wire, head["port"]), {}, b""
                if head["listen"]:
                    await self._tunnel.listen()
            case "collect":
                self._proxy.close()
                self._processes.end_all()
                root, limits = self._processes.root, self._limits
                result, data = root.collect(limits) if root else collection.collect(WORKSPACE, head, limits)
            case "stand_ins_read":
                result, data = {"paths": self._stand_ins.read() if self._stand_ins else []}, b""
            case unknown:
                raise KeyError(unknown)
        self._wire.send({"op": "done", "id": head["id"], **result}, data)

    def _enter(self, head: Head) -> Head:
        """In a task's own image. This process started with its variables, and perhaps in its WORKDIR."""
        self._workspace = head["workdir"] or str(Path.cwd()).rstrip("/") or WORKSPACE
        os.chdir("/")
        try:
            Path(self._workspace).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            return {"error": str(error)}
        if not os.access(self._workspace, os.W_OK):
            return {"error": f"user {os.getuid()} may not write to {self._workspace}"}
        self._workspace = os.path.realpath(self._workspace)
        if self._limits["root_mb"]:
            self._processes.root = Baseline()
        return {"workspace": self._workspace, "variables": dict(os.environ)}

    def _restore(self, head: Head, body: bytes) -> Head:
        assert self._processes.root
        # The image's C library, and the way in which it is found, are now the agent's to have changed.
        [loader] = Path(TOOLCHAIN).glob("*/sysroot/lib64/ld-linux*")
        self._loader = [str(loader), "--inhibit-cache", "--library-path", str(loader.parent)]
        try:
            left_out = restoring.restore(self._processes.root, head, body)
            Path(self._workspace).mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError, OverflowError) as error:
            return {"error": str(error), "full": getattr(error, "errno", None) == errno.ENOSPC}
        if left_out:
            self._stand_ins = StandIns("/", left_out)
        return {}

    def _stage(self, head: Head, body: bytes) -> Head:
        try:
            staging.stage(self._workspace if head["into"] == "workspace" else STATE, head, body)
            if head["stand_ins"]:
                self._stand_ins = StandIns(WORKSPACE, head["stand_ins"])
        except OSError as error:
            return {"errno": error.errno, "error": str(error)}
        return {}

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _die(error)


def _die(error: BaseException) -> NoReturn:
    """When PID 1 exits the kernel ends all the others, so there is nothing to tidy."""
    if isinstance(error, WireClosed):
        os._exit(EXIT_ABANDONED)
    try:
        traceback.print_exception(error)
        sys.stderr.flush()
    finally:
        os._exit(1)


def _set_limits(limits: Head, count_processes: bool) -> None:
    wanted = {
        resource.RLIMIT_FSIZE: max(limits["disk_mb"], limits["root_mb"]) * MIB,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: 4096,
    }
    if count_processes:
        wanted[resource.RLIMIT_NPROC] = limits["processes"]
    for kind, value in wanted.items():
        _, hard = resource.getrlimit(kind)
        bound = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(kind, (bound, bound))


def _check_lock(expected: str) -> None:
    """A result's identity names the controller's lock, so an image from another one must not run."""
    built_from = Path(LOCK_DIGEST)
    if built_from.exists() and f"{built_from.read_text()} {VERSION}" != expected:
        cause = "The image was built for another version of DAREBench. Build it again: darebench images build"
        print(cause, file=sys.stderr, flush=True)
        os._exit(EXIT_WRONG_IMAGE)


async def _serve(address: str, ticket: str) -> None:
    try:
        wire = await connect(address)
        wire.send({"op": "hello", "ticket": ticket})
        try:
            async with asyncio.timeout(60):
                welcome, _ = await wire.receive(0)
        except TimeoutError:
            raise WireClosed from None
        _check_lock(welcome["lock"])
        _set_limits(welcome["limits"], welcome["count_processes"])
        Path(HOME).mkdir(exist_ok=True)
        await Session(wire, welcome["limits"]).serve(welcome["beat_seconds"])
    except BaseException as error:
        _die(error)


def main(address: str, ticket: str) -> None:
    asyncio.run(_serve(address, ticket))
