"""Turns a back end's launcher into `Sandboxes`: launch a supervisor, wait for it to connect, and greet it.

Graders and scripts go through the same `open` as agents, so they cannot get another environment.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from darebench_controller.sandbox import task_code
from darebench_controller.sandbox.cache.layers import in_use
from darebench_controller.sandbox.cache.toolchain import Say
from darebench_controller.sandbox.connections import Connections
from darebench_controller.sandbox.launcher import Box, Launch, Launcher, SandboxLimits
from darebench_controller.sandbox.packages.build import ENVIRONMENT_PREFIX
from darebench_controller.sandbox.packages.for_tasks import layer_variables, python_of, task_layers
from darebench_controller.sandbox.packages.formula_engine import engine_layer
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_controller.sandbox.supervised import SupervisedSandbox, reason_for
from darebench_controller.sandbox.task_images import limits_of, try_image
from darebench_core.grading.code_jobs import Graded, GradeJob, ScriptJob, ScriptResult
from darebench_core.spec.environment import Environment
from darebench_sandbox import toolchain_digest
from darebench_sandbox.wire import BEAT_SECONDS, VERSION, Wire

_START_SECONDS = 90
_TO_INSTALL = SandboxLimits(memory_mb=4096, disk_mb=2048, collected_mb=512)
_lock_digest = cache(toolchain_digest)


@dataclass(frozen=True)
class LaunchedSandboxes:
    launcher: Launcher
    connections: Connections
    limits: SandboxLimits
    beat_seconds: float = BEAT_SECONDS
    environment: Environment = field(default_factory=Environment)
    mounts: Mapping[str, Path] = field(default_factory=dict)

    def within(self, environment: Environment) -> Self:
        return replace(self, environment=environment.over(self.environment))

    def mounting(self, layers: Mapping[str, Path]) -> Self:
        return replace(self, mounts=layers)

    async def prepare(self, say: Say) -> None:
        await self._layers(say)
        if self.environment.has_image:
            await try_image(self.open("image"))

    async def _layers(self, say: Say = lambda _: None) -> dict[str, Path]:
        return {**await task_layers(self.environment, self._run_over, say), **self.mounts}

    async def _run_over(self, draft: Path, job: ScriptJob) -> ScriptResult:
        plain = replace(self, environment=Environment(), limits=_TO_INSTALL)
        return await plain.mounting({ENVIRONMENT_PREFIX: draft}).run_scripts(job)

    @asynccontextmanager
    async def open(self, run_id: str) -> AsyncIterator[SupervisedSandbox]:
        limits, layers = limits_of(self.environment, self.limits), await self._layers()
        with in_use(layers.values()), self.connections.expect() as (ticket, arrival):
            launch = Launch(run_id, ticket, self.environment, limits, layers)
            async with self.launcher.launch(launch) as box:
                wire = await _connection(arrival, box)
                welcome = {
                    "op": "welcome",
                    "lock": f"{_lock_digest()} {VERSION}",
                    "limits": limits.model_dump(),
                    "count_processes": self.launcher.count_processes,
                    "beat_seconds": self.beat_seconds,
                }
                wire.send(welcome)
                sandbox = SupervisedSandbox(wire, box, limits, layer_variables(layers))
                async with sandbox.connected(self.beat_seconds):
                    if self.environment.has_image:
                        await sandbox.enter(self.environment)
                    yield sandbox

    async def grade(self, job: GradeJob) -> Graded:
        inside = self.within(job.environment)
        if job.workbooks:
            inside = inside.mounting({**self.mounts, **await engine_layer()})
        return await task_code.grade(lambda: inside.open("grader"), job, python_of(await inside._layers()))

    async def run_scripts(self, job: ScriptJob) -> ScriptResult:
        return await task_code.run_scripts(lambda: self.within(job.environment).open("scripts"), job)


async def _connection(arrival: asyncio.Future[Wire], box: Box) -> Wire:
    ended = asyncio.create_task(box.ended())
    try:
        await asyncio.wait((arrival, ended), timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if arrival.done():
            return arrival.result()
        if not ended.done():
            raise SandboxLost("sandbox_failed", f"The sandbox did not call in within {_START_SECONDS} s.")
        ending = ended.result()
        raise SandboxLost(reason_for(ending, agent_ran=False), f"The sandbox did not start: {ending.detail}")
    finally:
        ended.cancel()
