"""One attempt, from an open sandbox to its log and workspace: work, stop, collect.

Whatever ends the attempt says so in the record, and the first reason stands. Everything else waits for that.
"""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

from darebench_controller.attempt.chat import AttemptChat, KeepSpend
from darebench_controller.attempt.cores import Cores, Share
from darebench_controller.attempt.queueing import QueuedModel
from darebench_controller.attempt.systems import TaskSystems
from darebench_controller.gateway.budget import Budget
from darebench_controller.gateway.meter import Meter
from darebench_controller.gateway.model_api import ModelApi
from darebench_controller.gateway.model_route import Admit, ModelRoute
from darebench_controller.gateway.record import AttemptRecord, Ending
from darebench_controller.gateway.routes import CommandGateway, Gateway
from darebench_controller.gateway.tools.mcp_endpoint import McpEndpoint
from darebench_controller.gateway.tools.protocol import ToolContext, ToolServiceFactory, WebMode
from darebench_controller.gateway.tools.routes import TOOL_SERVICES, ToolRoutes
from darebench_controller.gateway.tools.stdio import StdioTools
from darebench_controller.runtimes.dialogue.protocol import SimulatedUser
from darebench_controller.runtimes.protocol import (
    AgentSetup,
    DirectAgent,
    GuestAgent,
    Runtime,
    SandboxAgent,
    ScriptAgent,
)
from darebench_controller.runtimes.registry import runtime_for
from darebench_controller.sandbox.agents import holding_agent
from darebench_controller.sandbox.protocol import Sandboxes, SandboxLost
from darebench_core.chat.protocol import ChatModel
from darebench_core.errors import DareError
from darebench_core.spec.campaign import Limits
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.outcomes import is_graded
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import Task
from darebench_core.spec.toolbox import FinalState
from darebench_core.spec.workspace import File, Workspace
from darebench_core.trace.attempt import Attempt, SandboxInfo, Timings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AttemptSpec:
    run_id: str
    task: Task
    model: ModelSpec
    chat: ChatModel | None  # None for a scripted executor; the caller closes it
    limits: Limits
    timeout_seconds: float
    budget: Budget
    stop: asyncio.Event = field(default_factory=asyncio.Event)  # ends the attempt as "interrupted"
    skills: tuple[File, ...] = ()  # the files of `model.skills`, laid out like a task's
    web: WebMode = "off"
    operator: OperatorTools = field(default_factory=OperatorTools)
    admit: Admit | None = None  # holds the first model request, uncharged, until it returns
    keep_spend: KeepSpend | None = None  # told the log between steps, where `chat` is a QueuedModel
    cores: Cores | None = None  # the machine that its sandbox shares with others
    user: SimulatedUser | None = None  # None leaves the task's user to its script
    runtime: Runtime | None = None  # None for the one that `model.executor` names
    tool_services: tuple[ToolServiceFactory, ...] = TOOL_SERVICES


async def run_attempt(spec: AttemptSpec, sandboxes: Sandboxes | None) -> Attempt:
    """Every fault becomes the attempt's reason. To end it early and keep its log, set `spec.stop`."""
    return await AttemptRun(spec, sandboxes).finish()


class AttemptRun:
    def __init__(self, spec: AttemptSpec, sandboxes: Sandboxes | None) -> None:
        """`sandboxes` may be None for a runtime that uses none."""
        self._spec = spec
        self._sandboxes = sandboxes
        self._runtime = spec.runtime or runtime_for(spec.model.executor)
        self.record = AttemptRecord(spec.timeout_seconds, self._runtime.dialect)
        self._share = Share(self._is_at_work, lambda: self.record.clock.running)
        self.record.clock.queued = lambda: self._share.lost_seconds
        self._workspace: Workspace | None = None
        self._final: FinalState | None = None
        self._sandbox: SandboxInfo | None = None
        self._sandbox_seconds = 0.0
        self._collect_seconds = 0.0

    def _is_at_work(self) -> bool:
        record = self.record
        awaits_slot = record.ready_at is not None and record.admitted_at is None
        return not (awaits_slot or record.calling or record.ending)

    async def finish(self) -> Attempt:
        record = self.record
        work = asyncio.create_task(self._guarded(self._work()))
        stop = asyncio.create_task(self._spec.stop.wait())
        try:
            await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stop.cancel()
            if not work.done():
                self._override(Ending("interrupted"))
                work.cancel()
            await asyncio.wait([work])
        ending = record.ending or Ending("unknown", "the attempt ended with no reason")
        return Attempt(
            reason=ending.reason,
            detail=ending.detail,
            log=tuple(record.log),
            workspace=self._workspace,
            final=self._final,
            timings=self._timings(),
            sandbox=self._sandbox,
            user=self._spec.user.spend if self._spec.user else None,
        )

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except SandboxLost as lost:
            blameless = is_graded(lost.reason) and not self.record.agent_has_acted
            self._override(Ending("sandbox_failed" if blameless else lost.reason, str(lost)))
        except DareError as error:
            self._override(Ending("unknown", str(error)))
        except Exception as error:
            logger.debug("run %s met a bug", self._spec.run_id, exc_info=True)
            self._override(Ending("unknown", f"{type(error).__name__}: {error}"))

    def _override(self, ending: Ending) -> None:
        """A graded ending holds once the workspace is in hand and no call is open."""
        record = self.record
        settled = self._workspace is not None and not record.calling
        if record.ending and is_graded(record.ending.reason) and not settled:
            record.ending = None
        record.end(ending.reason, ending.detail)

    async def _work(self) -> None:
        spec, record = self._spec, self.record
        setup = AgentSetup.of(spec.task, spec.model, spec.skills, spec.timeout_seconds)
        setup = replace(setup, user=spec.user)
        meter = Meter(spec.limits, spec.model.prices, spec.budget)
        if refusal := meter.refusal():
            record.end(refusal.reason, refusal.detail)
            return
        chat = spec.chat or self._runtime.scripted_model(spec.task)
        if chat is None:
            raise DareError(f"{spec.model.name} has neither an endpoint nor a script")
        shared = None
        if isinstance(chat, QueuedModel):
            chat = shared = AttemptChat(chat, record, spec.timeout_seconds, spec.keep_spend, meter)
        route = ModelRoute(chat, record, meter, setup.output_tokens, spec.admit, given=spec.task.files)
        try:
            agent = self._runtime.agent(setup, record)
            if isinstance(agent, DirectAgent):
                await self._until_ended(agent.converse(route))
                self._workspace = agent.workspace()
            else:
                assert self._sandboxes is not None
                sandboxes, systems = (
                    self._sandboxes.within(spec.task.environment),
                    TaskSystems(spec.task, record),
                )
                with spec.cores.shared_by(self._share) if spec.cores else contextlib.nullcontext():
                    async with systems.running(sandboxes, spec.run_id):
                        await self._work_in_sandbox(agent, setup, route, sandboxes, systems)
            await route.settle()
        finally:
            await route.aclose()
            if shared:
                await shared.aclose()

    async def _work_in_sandbox(
        self,
        agent: SandboxAgent | GuestAgent | ScriptAgent,
        setup: AgentSetup,
        route: ModelRoute,
        sandboxes: Sandboxes,
        systems: TaskSystems,
    ) -> None:
        spec, record = self._spec, self.record
        context = ToolContext(spec.task, setup.tools, spec.web, spec.operator, record.clock.refund)
        stdio = StdioTools(spec.task)
        if isinstance(agent, GuestAgent):
            sandboxes = await holding_agent(sandboxes, agent.spec)
            context = context if context.has_web else replace(context, allowed=())
        services = [service(context) for service in spec.tool_services] + systems.tool_services
        tools = ToolRoutes([*services, stdio] if isinstance(agent, GuestAgent) else services, record)
        async with contextlib.aclosing(tools), sandboxes.open(spec.run_id) as sandbox:
            self._sandbox = sandbox.info
            await sandbox.stage(spec.task.files)
            await systems.connect(sandbox)
            self._sandbox_seconds = record.now()
            if isinstance(agent, GuestAgent):
                gateway = CommandGateway(record, ModelApi(route, spec.model), McpEndpoint(tools), stdio)
                sandbox.serve(gateway)
                await self._wait_for_slot()
                await self._until_ended(agent.run(sandbox, gateway))
            elif isinstance(agent, ScriptAgent):
                await self._until_ended(agent.perform(sandbox, route, McpEndpoint(tools)))
            else:
                sandbox.serve(Gateway(record, agent, route, tools))
                await self._until_ended(agent.run(sandbox))
            stopped_at = record.now()
            workspace = await sandbox.collect(spec.task)
            self._workspace, self._final = workspace, await systems.final_state()
            self._collect_seconds = record.now() - stopped_at

    async def _wait_for_slot(self) -> None:
        """Before a guest starts, since its client might give up on a first request that was held."""
        record = self.record
        record.ready_at = record.now()
        if self._spec.admit:
            await self._spec.admit()
        record.admitted_at = record.now()

    async def _until_ended(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(self._guarded(work))
        try:
            await self.record.ended.wait()
        finally:
            task.cancel()
            await asyncio.wait([task])

    def _timings(self) -> Timings:
        record = self.record
        clock, exchanges = record.clock, record.own_exchanges
        ready_at = record.ready_at or self._sandbox_seconds
        agent = max(0.0, clock.charged)
        if record.ending and record.ending.reason == "deadline":
            agent = min(agent, self._spec.timeout_seconds)
        uncharged = clock.refunded + clock.queued() - self._share.lost_seconds
        waited = sum(exchange.seconds for exchange in exchanges) - uncharged
        return Timings(
            sandbox=self._sandbox_seconds,
            startup=round(ready_at - self._sandbox_seconds, 3),
            queued=round((record.admitted_at or ready_at) - ready_at + clock.queued(), 3),
            backoff=round(clock.refunded, 3),
            agent=round(agent, 3),
            model=round(min(agent, max(0.0, waited)), 3),
            collect=round(self._collect_seconds, 3),
        )
