"""A task's own systems, its toolbox and its service, in a second sandbox beside the agent's."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import lru_cache

from darebench_controller.gateway.record import AttemptRecord
from darebench_controller.gateway.tools.protocol import ToolsDown, ToolService
from darebench_controller.gateway.tools.toolbox import ToolboxTools
from darebench_controller.sandbox.protocol import Command, Sandbox, Sandboxes, SandboxLost
from darebench_core.cancelling import cancel_all
from darebench_core.spec.outcomes import is_graded
from darebench_core.spec.task import Task
from darebench_core.spec.toolbox import FinalState, TaskService

SERVICE_SECONDS = 120.0  # to start listening
_RESTART_SECONDS = 1.0
# So few attempts hold one sandbox while they wait for the other, or these could fill a quota between them.
HALF_STARTED = 4


@lru_cache(maxsize=8)
def _half_started(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(HALF_STARTED)


class TaskSystems:
    """For a task with neither, it starts nothing."""

    def __init__(self, task: Task, record: AttemptRecord) -> None:
        self._task = task
        self._record = record
        self._variables = {"DAREBENCH_NOW": task.now} if task.now else {}
        self._starting = AsyncExitStack()
        self._sandbox: Sandbox | None = None
        self._toolbox: ToolboxTools | None = None
        self._serving: asyncio.Task[None] | None = None

    @property
    def tool_services(self) -> list[ToolService]:
        return [self._toolbox] if self._toolbox else []

    @asynccontextmanager
    async def running(self, sandboxes: Sandboxes, run_id: str) -> AsyncIterator[None]:
        task = self._task
        async with self._starting, AsyncExitStack() as stack:
            if task.toolbox or task.service:
                await self._starting.enter_async_context(_half_started(asyncio.get_running_loop()))
                self._sandbox = sandbox = await stack.enter_async_context(sandboxes.open(run_id))
                if task.service:
                    stack.push_async_callback(self._stop_serving)
                    await self._start(task.service, sandbox)
                if task.toolbox:
                    self._toolbox = ToolboxTools(task, sandbox, self._variables)
                    stack.push_async_callback(self._toolbox.aclose)
                    with _not_the_agents():
                        await self._toolbox.open()
            yield

    async def _start(self, service: TaskService, sandbox: Sandbox) -> None:
        command = Command(service.command, self._variables | {"PORT": str(service.port)})
        listens = f"until (: < /dev/tcp/127.0.0.1/{service.port}) 2> /dev/null; do sleep 0.05; done"
        await sandbox.stage(service.files)
        first = asyncio.create_task(sandbox.run(command))
        ready = asyncio.create_task(sandbox.run(Command(("bash", "-c", listens))))

        async def keep_serving() -> None:
            """The agent may crash it, which must not end the run with no score. So it is started again."""
            try:
                await first
                while True:
                    await asyncio.sleep(_RESTART_SECONDS)
                    await sandbox.run(command)
            except SandboxLost as lost:
                self._record.end("sandbox_failed", f"The tools' sandbox is gone: {lost}")

        self._serving = asyncio.create_task(keep_serving())
        try:
            await asyncio.wait((first, ready), timeout=SERVICE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if first.done():
                ended = first.result()
                cause = f"exited with status {ended.code} as it started. {ended.stderr[-1500:]}"
                raise SandboxLost("runtime_failed", f"The task's service {cause.strip()}")
            if not ready.done():
                cause = f"did not listen on 127.0.0.1:{service.port} within {SERVICE_SECONDS:g} s"
                raise SandboxLost("runtime_failed", f"The task's service {cause}")
        finally:
            await cancel_all(ready)

    async def _stop_serving(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    async def connect(self, agents: Sandbox) -> None:
        await self._starting.aclose()
        if self._sandbox and self._task.service:
            await agents.forward(self._task.service.port, self._sandbox)

    async def final_state(self) -> FinalState | None:
        """Once the agent has been stopped."""
        if self._sandbox is None:
            return None
        await self._stop_serving()
        with _not_the_agents():
            service = await self._sandbox.collect() if self._task.service else None
        if self._toolbox is None:
            return FinalState(service=service)
        return FinalState(state=self._toolbox.state, tools=self._toolbox.parameters, service=service)


@contextmanager
def _not_the_agents() -> Iterator[None]:
    try:
        yield
    except ToolsDown as down:
        raise SandboxLost(down.reason, str(down)) from None
    except SandboxLost as lost:
        reason = "sandbox_failed" if is_graded(lost.reason) else lost.reason
        raise SandboxLost(reason, f"The tools' sandbox is gone: {lost}") from None
