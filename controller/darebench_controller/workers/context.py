"""One controller's access to one stored campaign, for the length of one epoch.

Two things can happen at any call to the store. It may be away, which is waited out, because runs have been
paid for. Or a later epoch may exist, because the campaign was cancelled or another controller took it, and
then this controller must stop.
"""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from darebench_controller.gateway.budget import Budget
from darebench_controller.sandbox.protocol import Sandboxes
from darebench_controller.workers.host import Host
from darebench_controller.workers.recorder import Fenced, Recorder
from darebench_core.errors import DareError
from darebench_core.evidence import layout
from darebench_core.evidence.records import Epoch
from darebench_core.evidence.runs import Run
from darebench_core.store.patience import outlast_outage
from darebench_core.telemetry.progress import BlindWatcher, Watcher

P = ParamSpec("P")
T = TypeVar("T")


class Superseded(DareError):
    """A later epoch exists: the campaign was cancelled, or another controller took it."""


class CampaignContext:
    def __init__(self, host: Host, epoch: Epoch, watcher: Watcher) -> None:
        self.host = host
        self.epoch = epoch
        self.stored = host.evidence.open(epoch.campaign)
        self.settings = self.stored.settings()
        self.campaign = self.settings.campaign.with_specs(host.site.resolve)
        self.recorder = Recorder(host.ledger, self.stored, epoch.number)
        self.budget = Budget(self.campaign.budget_usd)
        self.watcher: Watcher = BlindWatcher(watcher) if self.stored.blind else watcher

    async def sandboxes(self) -> Sandboxes:
        """The host's sandboxes, with the image of the stored plan."""
        opened = await self.host.sandboxes(self.campaign.sandbox, self.watcher.note)
        return opened.within(self.campaign.base_environment)

    async def use_store(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Make the call off the event loop, and again if the store is away."""
        return await outlast_outage(lambda: asyncio.to_thread(call, *args, **kwargs), self.watcher.note)

    def require_current(self) -> None:
        key = layout.numbered_key(layout.campaign_scope(self.stored.name), "epochs", self.epoch.number + 1)
        if self.host.evidence.store.get(key) is not None:
            later = self.host.evidence.objects.record(key, Epoch).record
            verb = "cancelled" if later.action == "cancel" else "taken over"
            raise Superseded(f"it was {verb} by {later.by}")

    async def reread(self, run: Run) -> Run:
        def read() -> Run:
            self.require_current()
            return next(self.stored.runs(run.model.alias, {run.id}))

        return await self.use_store(read)

    async def end_open_attempts(self, run: Run) -> Run:
        """End what an earlier controller left open. If it is alive and ends it first, its result stands."""
        while run.open_starts:
            try:
                run = await self.use_store(self.recorder.end, run, None)
            except Fenced:
                run = await self.reread(run)
        return run
