"""Making a model ready for use: bring it up if we serve it, connect, read its limits, and check it."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from darebench_controller.attempt.queueing import QueuedModel
from darebench_controller.models.preflight import Part, check_model
from darebench_controller.models.serving import Served
from darebench_controller.scheduling.slots import UNLIMITED, CampaignSlots
from darebench_controller.workers.context import CampaignContext
from darebench_core.chat.client import connect
from darebench_core.chat.listing import fetch_listing
from darebench_core.chat.protocol import ChatModel
from darebench_core.errors import DareError
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import spent_usd


@dataclass(frozen=True)
class ReadyModel:
    spec: ModelSpec
    chat: ChatModel | None  # None for a script


@dataclass(frozen=True)
class Connector:
    context: CampaignContext
    slots: CampaignSlots
    preflight: bool

    @asynccontextmanager
    async def open(self, spec: ModelSpec, part: Part = "model") -> AsyncIterator[ReadyModel]:
        context, host = self.context, self.context.host
        async with AsyncExitStack() as stack:
            if host.serving and host.serves(spec):
                context.watcher.note(f"Bringing up {spec.name}, once its GPUs are free.")
                served = await stack.enter_async_context(host.serving.hold(spec))
                stack.push_async_callback(self._record_gpu_time, spec.name, served)
                spec = served.spec
            chat = None
            if spec.script is None:
                declared, spec = spec, await self._as_served(spec)
                chat = connect(spec, host.environ, agreed_prices=context.stored.registration is not None)
                stack.push_async_callback(chat.aclose)
                if self.preflight:
                    await self._check(declared, QueuedModel(chat, host.queue(spec)), part)
            yield ReadyModel(spec, chat)

    async def _as_served(self, spec: ModelSpec) -> ModelSpec:
        """Take the window and the slots from the endpoint, where it says. The stored entry is unchanged."""
        listing = await fetch_listing(spec, self.context.host.environ, load=True)
        limit = self.slots.endpoint(spec)
        if listing.slots:
            limit.size = min(limit.size, listing.slots)
        elif listing.server == "ollama" and listing.window and limit.size == UNLIMITED:
            # It has one slot unless told otherwise, and runs that took turns there would each lose its cache.
            limit.size = 1
        # Ollama cuts a prompt that is too long in silence, so there a declared window cannot be the larger.
        windows = (spec.context_window, listing.window)
        if spec.context_window and listing.server != "ollama":
            return spec
        return spec.model_copy(update={"context_window": min(filter(None, windows), default=None)})

    async def _check(self, spec: ModelSpec, chat: ChatModel, part: Part) -> None:
        context, who = self.context, spec.name if part == "model" else f"the {part} {spec.name}"
        context.watcher.note(f"Checking {who}.")
        checked = await check_model(spec, chat, part, environ=context.host.environ)
        context.budget.charge(spent_usd(checked.usage, checked.billed_usd, spec.prices))
        for finding in checked.findings:
            if finding.fatal:
                remedy = f"{finding.cure}\n--no-preflight skips this check."
                raise DareError(f"{who} failed its preflight: {finding.cause}", remedy=remedy)
            context.watcher.note(f"warning: {who}: {finding.cause} {finding.cure}")

    async def _record_gpu_time(self, alias: str, served: Served) -> None:
        seconds = time.monotonic() - served.since
        await self.context.use_store(self.context.recorder.gpu_time, alias, served.gpus, seconds)
