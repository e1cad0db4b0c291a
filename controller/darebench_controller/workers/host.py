"""What every campaign of one controller shares: the store, the sandboxes and their limits."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field

from darebench_controller.attempt.cores import Cores
from darebench_controller.attempt.queueing import EndpointQueue
from darebench_controller.models.serving import Serving
from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_controller.sandbox.capacity import Capacity, local_capacity
from darebench_controller.sandbox.protocol import Sandboxes
from darebench_controller.scheduling.slots import HostSlots, address_of
from darebench_core.errors import located
from darebench_core.evidence.ledger import Ledger
from darebench_core.evidence.reader import Evidence
from darebench_core.spec.campaign import SandboxKind
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import Site
from darebench_core.spec.task import Task

Opener = Callable[
    [SandboxKind, Callable[[str], None], SandboxSettings], AbstractAsyncContextManager[Sandboxes]
]


@dataclass
class Host:
    evidence: Evidence
    ledger: Ledger
    site: Site = field(default_factory=Site)
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    capacity: Capacity = field(default_factory=local_capacity)
    sandbox_settings: SandboxSettings = field(default_factory=SandboxSettings)
    serving: Serving | None = None
    opener: Opener = open_sandboxes
    sandbox: SandboxKind | None = None  # a service's operator chooses for every campaign

    def __post_init__(self) -> None:
        self.slots = HostSlots(self.capacity.sandboxes, self.capacity.starting, self.site.endpoints)
        self.cores = Cores(self.capacity.starting, lambda: self.slots.grading.in_use)
        self._queues: defaultdict[str, EndpointQueue] = defaultdict(EndpointQueue)
        self._open: dict[SandboxKind, Sandboxes] = {}
        self._opening = asyncio.Lock()
        self._stack = AsyncExitStack()

    async def sandboxes(self, kind: SandboxKind, say: Callable[[str], None]) -> Sandboxes:
        """Opened on first use, which may install the toolchain, and kept until `aclose`."""
        kind = self.sandbox or kind
        async with self._opening:
            if kind not in self._open:
                opened = self.opener(kind, say, self.sandbox_settings)
                self._open[kind] = await self._stack.enter_async_context(opened)
        return self._open[kind]

    def admit(self, task: Task) -> None:
        """Raises BadInput if the operator does not allow its environment."""
        if task.unmet is None:
            with located(field=f"task {task.id}: environment"):
                self.site.admit(task.environment, on_service=self.sandbox is not None)

    def queue(self, spec: ModelSpec) -> EndpointQueue:
        return self._queues[address_of(spec)]

    def serves(self, spec: ModelSpec) -> bool:
        return self.serving is not None and self.serving.serves(spec)

    async def aclose(self) -> None:
        await self._stack.aclose()
