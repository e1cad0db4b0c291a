"""The campaigns that this controller is carrying out. All that outlives it is in the store."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from darebench_controller.campaigns import plan
from darebench_controller.campaigns.execute import execute
from darebench_controller.campaigns.intake import begin_regrade, begin_run, begin_trial
from darebench_controller.service.admission import Admission, Regrade
from darebench_controller.service.election import LeaderElection
from darebench_controller.service.feed import Feed
from darebench_controller.service.journal import Journal, Order, Status, TurnOutcome
from darebench_controller.workers.host import Host
from darebench_core.cancelling import cancel_all
from darebench_core.errors import BadInput, DareError, NotFound
from darebench_core.evidence.records import Action, Epoch
from darebench_core.evidence.runs import is_complete
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.trial import Recipient
from darebench_core.store.patience import outlast_outage
from darebench_core.store.protocol import StoreUnavailable
from darebench_core.values import Frozen, canonical_json, sha256

_FEED_KEPT_SECONDS = 300
_STORE_RETRY_SECONDS = 5

log = logging.getLogger("darebench.service")


class Conflict(BadInput):
    """The campaign is under way with other settings."""


class Stopping(DareError):
    """The service is shutting down."""


@dataclass
class Turn:
    epoch: Epoch
    order: Order
    feed: Feed
    task: asyncio.Task[None] = field(init=False)


class Campaigns:
    """Every method returns once the order is stored, and the work goes on behind it."""

    def __init__(self, host: Host, admission: Admission, journal: Journal, election: LeaderElection) -> None:
        self.host = host
        self.admission = admission
        self.finished_runs: Counter[str] = Counter()
        self._journal = journal
        self._election = election
        self._turns: dict[str, Turn] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._stopping = False

    @property
    def running(self) -> list[Turn]:
        return [turn for turn in self._turns.values() if not turn.task.done()]

    def turn(self, name: str) -> Turn | None:
        """The one under way, or one that has just ended."""
        return self._turns.get(name)

    async def status(self, name: str) -> Status:
        if turn := self._under_way(name):
            return Status.of(turn.epoch, TurnOutcome(phase="running", progress=turn.feed.latest))
        return await asyncio.to_thread(self._journal.status, name)

    async def submit(self, campaign: Campaign, by: str, *, preflight: bool = True) -> Status:
        """The same again changes nothing while it runs or once it is complete, and otherwise resumes it."""
        name, order = campaign.name, Order(preflight=preflight, request=_digest(campaign))

        def begin(feed: Feed) -> tuple[Epoch, Order] | None:
            if self._is_complete(name, order):
                return None
            submission = self.admission.submission(campaign, by)
            return begin_run(self.host, submission, feed, beside_auditor=True), order

        return await self._start(name, order.request, begin)

    async def register(self, campaign: Campaign, by: str) -> tuple[Recipient, ...]:
        """Register a trial, which `submit` then runs. Returns who will receive its task data."""
        async with self._lock(campaign.name):
            return await asyncio.to_thread(
                lambda: begin_trial(self.host, self.admission.submission(campaign, by))
            )

    async def regrade(self, name: str, changes: Regrade, by: str, *, preflight: bool = True) -> Status:
        request = _digest(changes)

        def begin(_: Feed) -> tuple[Epoch, Order]:
            submission = self.admission.regrade(self.host.evidence.open(name), changes, by)
            epoch = begin_regrade(self.host, name, submission, by)
            return epoch, Order(preflight=preflight, request=request, regraded_since=epoch.at)

        return await self._start(name, request, begin)

    async def resume(self, name: str, by: str, *, preflight: bool = True) -> Status:
        """Go on with the stored plan, or with a regrade that was cut short."""

        def begin(_: Feed) -> tuple[Epoch, Order] | None:
            if self._journal.status(name).phase == "complete":
                return None
            stored = self.host.evidence.open(name)
            stored.refuse_if_imported()
            if stored.settings().campaign.trial:
                stored.require_trial()  # its registration may have been cut short
            self.admission.check_stored(stored.settings().campaign)
            _epoch, order, ending = self._journal.last_turn(name)
            if order is None or (order.regraded_since and ending and ending.phase == "incomplete"):
                order = Order()
            action: Action = "regrade" if order.regraded_since else "run"
            if action == "run":
                plan.refuse_other_runtime(stored.settings())
            epoch = plan.take_epoch(self.host.evidence, self.host.ledger, name, action, by)
            return epoch, order.model_copy(update={"preflight": preflight})

        return await self._start(name, None, begin)

    async def cancel(self, name: str, by: str) -> Status:
        """Returns when its attempts have stopped. One that has already ended stays as it is."""
        async with self._lock(name):
            if (await self.status(name)).phase in ("running", "interrupted", "external"):
                await asyncio.to_thread(plan.cancel, self.host.evidence, self.host.ledger, name, by)
                if turn := self._under_way(name):
                    turn.task.cancel()
                    await asyncio.wait([turn.task])
            return await self.status(name)

    async def recover(self) -> None:
        """Resume what was under way when the last controller stopped. Raises StoreUnavailable."""
        for name in await asyncio.to_thread(self._journal.campaigns):
            try:
                await self._recover(name)
            except (StoreUnavailable, Stopping):
                raise
            except DareError as error:
                log.error("it cannot be resumed: %s", error, extra={"campaign": name})
            except Exception:  # one campaign must not keep the service from ever being ready
                log.exception("resuming it met a bug", extra={"campaign": name})

    async def aclose(self) -> None:
        """Attempts under way are recorded as interrupted, and the next start resumes their campaigns."""
        self._stopping = True
        await cancel_all(*(turn.task for turn in self.running))

    async def _recover(self, name: str) -> None:
        if (await self.status(name)).phase != "interrupted":
            return
        epoch, order, _ = await asyncio.to_thread(self._journal.last_turn, name)
        log.info("resuming", extra={"campaign": name})
        try:
            await self.resume(name, epoch.by, preflight=order is None or order.preflight)
        except BadInput as error:
            await asyncio.to_thread(self._journal.end, epoch, TurnOutcome(phase="failed", detail=str(error)))
            raise

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def _under_way(self, name: str) -> Turn | None:
        turn = self._turns.get(name)
        return turn if turn and not turn.task.done() else None

    def _is_complete(self, name: str, order: Order) -> bool:
        try:
            _, last, _ = self._journal.last_turn(name)
        except NotFound:
            return False
        return bool(last and last.request == order.request and self._journal.status(name).phase == "complete")

    async def _start(
        self, name: str, request: str | None, begin: Callable[[Feed], tuple[Epoch, Order] | None]
    ) -> Status:
        await self._election.require()
        async with self._lock(name):
            if self._stopping:
                raise Stopping("the service is stopping", remedy="Try again when it is back.")
            if turn := self._under_way(name):
                if request not in (None, turn.order.request):
                    remedy = f"Wait for it, or stop it first: `darebench cancel {name}`."
                    raise Conflict(f"{name} is under way, and this is not what was submitted", remedy=remedy)
                return await self.status(name)
            feed = Feed(name, self.finished_runs)
            if begun := await asyncio.to_thread(begin, feed):
                await asyncio.to_thread(self._journal.begin, *begun)
                if not self._stopping:
                    self._launch(Turn(*begun, feed))
            return await self.status(name)

    def _launch(self, turn: Turn) -> None:
        name = turn.epoch.campaign

        def forget() -> None:
            if self._turns.get(name) is turn:
                del self._turns[name]

        def ended(task: asyncio.Task[None]) -> None:
            turn.feed.close()
            task.get_loop().call_later(_FEED_KEPT_SECONDS, forget)

        log.info("%s by %s", turn.epoch.action, turn.epoch.by, extra={"campaign": name})
        turn.task = asyncio.create_task(self._carry_out(turn))
        turn.task.add_done_callback(ended)
        self._turns[name] = turn

    async def _carry_out(self, turn: Turn) -> None:
        try:
            ending = await self._work(turn)
        except asyncio.CancelledError:
            if not self._stopping:
                await self._end(turn, TurnOutcome(phase="cancelled"))
            raise
        await self._end(turn, ending)

    async def _work(self, turn: Turn) -> TurnOutcome:
        name, order = turn.epoch.campaign, turn.order
        while True:
            try:
                stopped = await execute(
                    self.host,
                    turn.epoch,
                    turn.feed,
                    preflight=order.preflight,
                    since=order.regraded_since,
                    beside_auditor=True,
                )
                rows = await asyncio.to_thread(lambda: self.host.evidence.open(name).rows())
            except StoreUnavailable as fault:
                turn.feed.note(f"Waiting for the store: {fault.cause}")
                await asyncio.sleep(_STORE_RETRY_SECONDS)
            except DareError as error:
                return TurnOutcome(phase="failed", detail=str(error))
            except Exception as error:
                log.exception("it met a bug", extra={"campaign": name})
                return TurnOutcome(
                    phase="failed", detail=f"a bug in the service ({type(error).__name__}); see its log"
                )
            else:
                if all(map(is_complete, rows)) and not (stopped and order.regraded_since):
                    return TurnOutcome(phase="complete")
                return TurnOutcome(phase="stopped" if stopped else "incomplete", detail=stopped)

    async def _end(self, turn: Turn, ending: TurnOutcome) -> None:
        latest = turn.feed.latest
        progress = latest and latest.model_copy(update={"running": 0, "seconds_left": None})
        detail = ending.detail and ending.detail.encode("utf-8", "replace").decode()
        ending = TurnOutcome(phase=ending.phase, detail=detail, progress=progress)
        log.info(
            "%s%s", ending.phase, f": {detail}" if detail else "", extra={"campaign": turn.epoch.campaign}
        )
        try:
            keep = partial(asyncio.to_thread, self._journal.end, turn.epoch, ending)
            # A cancellation is in the store already, and its caller is waiting.
            await (keep() if ending.phase == "cancelled" else outlast_outage(keep, turn.feed.note))
        except DareError as error:
            log.error("its ending was not stored: %s", error, extra={"campaign": turn.epoch.campaign})


def _digest(request: Frozen) -> str:
    return sha256(canonical_json(request.model_dump(mode="json", exclude_unset=True)))
