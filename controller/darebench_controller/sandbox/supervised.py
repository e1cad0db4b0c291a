"""The controller's side of one supervisor: the Sandbox protocol over the wire, for every back end."""

import asyncio
import errno
import itertools
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Literal

from darebench_controller.sandbox import stopped_root
from darebench_controller.sandbox.grader_view import grader_view
from darebench_controller.sandbox.launcher import Box, SandboxExit, SandboxLimits
from darebench_controller.sandbox.protocol import (
    AgentRequest,
    AgentResponse,
    AgentRoutes,
    Command,
    Exit,
    Sandbox,
    SandboxLost,
)
from darebench_controller.sandbox.task_images import variables_of
from darebench_core.cancelling import cancel_all
from darebench_core.spec.environment import Environment
from darebench_core.spec.outcomes import EndReason, is_graded
from darebench_core.spec.task import ANSWER_FILE, Task
from darebench_core.spec.workspace import File, Link, Skipped, Workspace
from darebench_core.trace.attempt import SandboxInfo
from darebench_core.values import sha256
from darebench_sandbox.layout import WORKSPACE
from darebench_sandbox.wire import MAX_REQUEST, MIB, Head, Wire, WireClosed

_log = logging.getLogger(__name__)

_CLOSED = AgentResponse(503, b'{"error": {"message": "This sandbox has no way out now."}}')
_BROKEN = AgentResponse(500, b'{"error": {"message": "The controller failed to answer."}}')
_DIAGNOSIS_SECONDS = 30  # a busy node is slow to say why a pod ended
_COLLECT_SECONDS = 120


def reason_for(ending: SandboxExit, agent_ran: bool) -> EndReason:
    """Nothing is the agent's doing before it has run."""
    reason = ending.reason or "supervisor_died"
    return "sandbox_failed" if is_graded(reason) and not agent_ran else reason


class SupervisedSandbox:
    def __init__(self, wire: Wire, box: Box, limits: SandboxLimits, variables: Mapping[str, str]) -> None:
        self.workspace = WORKSPACE
        self._variables = variables
        self._wire = wire
        self._box = box
        self._limits = limits
        self._routes: AgentRoutes | None = None
        self._ids = itertools.count()
        self._calls: dict[int, asyncio.Future[tuple[Head, bytes]]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._lost: asyncio.Future[SandboxLost] = asyncio.get_running_loop().create_future()
        self._agent_ran = False
        self._far_end: Wire | None = None  # of its tunnel
        self._staged: dict[str, File] = {}

    @asynccontextmanager
    async def connected(self, beat_seconds: float) -> AsyncIterator[None]:
        tasks = {asyncio.create_task(work) for work in (self._listen(), self._wire.beat(beat_seconds))}
        try:
            yield
        finally:
            self._routes = None
            self._wire.close()
            self._lose("interrupted", "The sandbox was closed.")
            await cancel_all(*tasks, *self._answering)

    @property
    def info(self) -> SandboxInfo:
        return self._box.info

    async def enter(self, environment: Environment) -> None:
        """Take up the working folder and the variables of a task's own image."""
        done, _ = await self._call({"op": "enter", "workdir": environment.workdir})
        if "error" in done:
            remedy = "Make that folder in the image for user 1000, or set `root: true`."
            raise SandboxLost("sandbox_refused", f"The workspace is unusable: {done['error']}", remedy=remedy)
        self.workspace = done["workspace"]
        self._variables = variables_of(environment, done["variables"], self._variables)

    def serve(self, routes: AgentRoutes | None) -> None:
        self._routes = routes

    async def forward(self, port: int, to: Sandbox) -> None:
        assert isinstance(to, SupervisedSandbox)
        self._far_end, to._far_end = to._wire, self._wire
        await to._call({"op": "tunnel", "port": port, "listen": False})
        await self._call({"op": "tunnel", "port": port, "listen": True})

    async def stage(self, workspace: tuple[File, ...] = (), state: tuple[File, ...] = ()) -> None:
        if workspace:
            self._staged |= {file.path: file for file in workspace}
            await self.restore(Workspace(files=workspace))
        if state:
            await self.restore(Workspace(files=state), into="state")

    async def restore(self, tree: Workspace, into: Literal["workspace", "state"] = "workspace") -> None:
        """What `tree` left out gets a stand-in, which has its name and size but not its content."""
        manifest = {
            "files": [(file.path, len(file.data), file.executable) for file in tree.files],
            "folders": tree.folders,
            "links": [(link.path, link.target) for link in tree.links],
            "stand_ins": [(it.path, it.size) for it in tree.skipped if it.folder or it.size is not None],
        }
        contents = b"".join(file.data for file in tree.files)
        done, _ = await self._call({"op": "stage", "into": into, **manifest}, contents)
        if "error" in done:
            full = done["errno"] in (errno.ENOSPC, errno.EFBIG)
            ending = SandboxExit("out_of_disk" if full else "runtime_died", done["error"])
            cause = f"Files could not be written in the sandbox: {ending.detail}"
            raise SandboxLost(reason_for(ending, self._agent_ran), cause)

    async def lay_out(self, left: Workspace, own: tuple[File, ...]) -> str | None:
        """What an agent left, under the grader's `own` files. Returns why not, if the agent is at fault."""
        if not (left.system and self._limits.root_mb):
            await self.restore(grader_view(left, own))
            return None
        manifest, contents = stopped_root.to_restore(left.system, self.workspace, own)
        done, _ = await self._call({"op": "restore", **manifest}, contents)
        if done.get("full"):
            raise SandboxLost("sandbox_failed", f"The engine's disk is full: {done['error']}")
        if "error" in done:
            return f"The file system that the agent left cannot be put together: {done['error']}"
        self._agent_ran = True  # from here on, its changes can be why a file cannot be written
        try:
            await self.stage((*stopped_root.beyond_changes(left.clear_for(own), self.workspace), *own))
        except SandboxLost as lost:
            if lost.reason != "runtime_died":
                raise
            return lost.cause
        return None

    async def stand_ins_read(self) -> list[str]:
        """The stand-ins that some process has read, and so taken for what the agent left."""
        done, _ = await self._call({"op": "stand_ins_read"})
        return list(done["paths"])

    async def run(self, command: Command) -> Exit:
        ended, _ = await self.run_program(command, cwd=self.workspace)
        return ended

    async def run_program(self, command: Command, cwd: str, job: bytes = b"") -> tuple[Exit, bytes]:
        """A program that is given a `job` on its input gets a pipe for its report as its last argument."""
        await self.stage(state=command.state_files)
        if not self._lost.done():
            self._agent_ran = True
        env = {**self._variables, **command.env}
        head = {"op": "run", "argv": command.argv, "env": env, "cwd": cwd, "report": bool(job)}
        done, report = await self._call(head, job)
        return Exit(done["code"], done["stdout"], done["stderr"], done["exhausted"]), report

    async def collect(self, task: Task | None = None) -> Workspace:
        self._routes = None
        await cancel_all(*self._answering)
        wanted = {
            "outputs": [*(task.artifacts if task else ()), ANSWER_FILE],
            "prompt": task.prompt if task else "",
            "staged": {path: (len(file.data), sha256(file.data)) for path, file in self._staged.items()},
        }
        try:
            async with asyncio.timeout(_COLLECT_SECONDS):
                manifest, contents = await self._call({"op": "collect", **wanted})
        except TimeoutError:
            reason = reason_for(SandboxExit(None, ""), self._agent_ran)
            raise SandboxLost(reason, f"The workspace was not collected in {_COLLECT_SECONDS} s.") from None
        if not self._limits.root_mb:
            return _workspace(manifest, contents, self._staged)
        try:
            return await asyncio.to_thread(stopped_root.collected, manifest, contents, self.workspace)
        except (ValueError, TypeError, KeyError):
            reason = reason_for(SandboxExit(None, ""), self._agent_ran)
            raise SandboxLost(reason, "The supervisor sent what is no list of changes.") from None

    async def _call(self, head: Head, body: bytes = b"") -> tuple[Head, bytes]:
        number = next(self._ids)
        done: asyncio.Future[tuple[Head, bytes]] = asyncio.get_running_loop().create_future()
        self._calls[number] = done
        try:
            self._wire.send({**head, "id": number}, body)
            await asyncio.wait((done, self._lost), return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._calls[number]
        if not done.done():
            raise self._lost.result()
        return done.result()

    async def _listen(self) -> None:
        largest = max(MAX_REQUEST, self._limits.collected_mb * MIB)
        with suppress(WireClosed):
            while True:
                head, body = await self._wire.receive(largest)
                if head["op"] == "request":
                    answering = asyncio.create_task(self._answer(head, body))
                    self._answering.add(answering)
                    answering.add_done_callback(self._answering.discard)
                elif head["op"] == "stream" and self._far_end:
                    self._far_end.send(head, body)
                elif head["op"] == "done" and (call := self._calls.get(head["id"])):
                    call.set_result((head, body))
        self._routes = None
        ending = await self._diagnose()
        self._lose(reason_for(ending, self._agent_ran), f"The sandbox ended early: {ending.detail}")

    async def _diagnose(self) -> SandboxExit:
        if self._wire.went_silent and not self._box.is_remote:
            return SandboxExit(None, "its supervisor stopped answering")
        try:
            async with asyncio.timeout(_DIAGNOSIS_SECONDS):
                return await self._box.ended()
        except TimeoutError:
            return SandboxExit("sandbox_failed", "the connection to it was lost")

    def _lose(self, reason: EndReason, cause: str) -> None:
        if not self._lost.done():
            self._lost.set_result(SandboxLost(reason, cause))

    async def _answer(self, head: Head, body: bytes) -> None:
        try:
            request = AgentRequest(head["method"], head["path"], head["headers"], body)
            response = await self._routes(request) if self._routes else _CLOSED
        except Exception:
            _log.exception("The route %r failed", head["path"])
            response = _BROKEN
        fields = {"status": response.status, "content_type": response.content_type}
        self._wire.send({"op": "response", "id": head["id"], **fields}, response.body)


def _workspace(manifest: Head, contents: bytes, staged: Mapping[str, File]) -> Workspace:
    ends = itertools.accumulate(size for _, size, _ in manifest["files"])
    files = [
        File(path=path, data=contents[end - size : end], executable=executable)
        for (path, size, executable), end in zip(manifest["files"], ends, strict=True)
    ]
    files += [
        File(path=path, data=staged[path].data, executable=runs) for path, runs in manifest["unchanged"]
    ]
    return Workspace(
        files=tuple(sorted(files, key=lambda file: file.path)),
        folders=tuple(manifest["folders"]),
        links=tuple(Link(path=path, target=target) for path, target in manifest["links"]),
        skipped=tuple(Skipped.model_validate(entry) for entry in manifest["skipped"]),
    )
