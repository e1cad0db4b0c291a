"""Making one attempt at a run, and recording it.

The start is recorded only when the scheduler admits the attempt's first model request. An attempt that is
stopped before then has spent nothing, and leaves no record.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from darebench_controller.attempt.queueing import QueuedModel
from darebench_controller.attempt.runner import AttemptSpec, run_attempt
from darebench_controller.gateway.tools.protocol import WebMode
from darebench_controller.runtimes.dialogue.role_play import ModelUser
from darebench_controller.runtimes.registry import runtime_for
from darebench_controller.scheduling.scheduler import AttemptResult, Ticket
from darebench_controller.workers.connector import ReadyModel
from darebench_controller.workers.context import CampaignContext
from darebench_controller.workers.recorder import Fenced
from darebench_controller.workers.spending import SpendKeeper
from darebench_core.cancelling import cancel_all
from darebench_core.errors import DareError
from darebench_core.evidence.runs import Run
from darebench_core.spec.task import Task
from darebench_core.telemetry import report
from darebench_core.telemetry.logs import about_run
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import ToolExchange

_STOPPING_SECONDS = 30

logger = logging.getLogger(__name__)


@dataclass
class _Start:
    """Records an attempt's start once it has a slot, or stops the attempt if it may not go on."""

    context: CampaignContext
    run: Run
    ticket: Ticket
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    recording: asyncio.Task[Run] | None = None  # a task, so that the write outlives a cancelled request

    async def admit(self) -> None:
        if await self.ticket.admit():
            await asyncio.wait([recording := self.record()])
            if recording.exception() is None:
                self.ticket.count_as_running()
                return
        self.stop.set()
        await asyncio.Future()  # the stop cancels this

    def record(self) -> asyncio.Task[Run]:
        if self.recording is None:
            self.recording = asyncio.create_task(
                self.context.use_store(self.context.recorder.start, self.run)
            )
        return self.recording


class AttemptWorker:
    """Makes the attempts of one model."""

    def __init__(self, context: CampaignContext, model: ReadyModel, user: ReadyModel | None = None) -> None:
        self._context = context
        self._model = model
        self._user = user
        self._crowded_out: set[str] = set()  # runs whose next attempt sends only what is sure of a slot

    async def attempt(self, run: Run, ticket: Ticket) -> AttemptResult:
        """An attempt that is cancelled still ends in good order, so that what it spent is recorded."""
        start = _Start(self._context, run, ticket)
        spec = await self._spec(run, start)
        with about_run(run.campaign, run.id):
            work = asyncio.create_task(self._run_and_record(spec, start))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            start.stop.set()
            await asyncio.wait([work], timeout=_STOPPING_SECONDS)
            await cancel_all(work)
            raise

    async def _spec(self, run: Run, start: _Start) -> AttemptSpec:
        context, campaign, model = self._context, self._context.campaign, self._model
        task = await context.use_store(context.stored.task, run.task.pack)
        queue, until_free = context.host.queue(model.spec), run.id in self._crowded_out
        return AttemptSpec(
            run_id=run.id,
            task=task,
            model=model.spec,
            chat=model.chat and QueuedModel(model.chat, queue, until_free=until_free),
            limits=campaign.limits,
            timeout_seconds=task.timeout_seconds * campaign.timeout_multiplier,
            budget=context.budget,
            stop=start.stop,
            skills=context.settings.skills.get(model.spec.name, ()),
            web=await context.use_store(self._web_for, run.task.id),
            operator=context.host.site,
            admit=start.admit,
            user=self._model_user(task),
            cores=context.host.cores,
            keep_spend=SpendKeeper(context, model.spec.prices, lambda: start.record().result()).keep,
        )

    def _model_user(self, task: Task) -> ModelUser | None:
        """A scripted baseline cannot follow free wording, so it gets the task's script if there is one."""
        context, user, player = self._context, task.user, self._user
        if not (user and user.brief and player and player.chat) or (
            self._model.spec.script and user.has_script
        ):
            return None
        chat = QueuedModel(player.chat, context.host.queue(player.spec))
        return ModelUser(user, player.spec, chat, context.budget)

    def _web_for(self, task: str) -> WebMode:
        """Off, live, or all that the runs of an earlier campaign saw on this task."""
        if (web := self._context.campaign.web) in ("off", "live"):
            return "live" if web == "live" else "off"
        earlier = self._context.host.evidence.open(web)
        ids = {s.run_id for alias in earlier.aliases for s in earlier.slots(alias) if s.task == task}
        ends = (run.end.record for run in earlier.runs(wanted=ids) if run.end)
        return tuple(
            event for end in ends for event in earlier.attempt(end).log if isinstance(event, ToolExchange)
        )

    async def _run_and_record(self, spec: AttemptSpec, start: _Start) -> AttemptResult:
        context, run = self._context, start.run
        async with start.ticket:
            if start.stop.is_set():  # while it waited for a core
                return AttemptResult(run, "interrupted")
            began = time.monotonic()
            in_sandbox = runtime_for(spec.model.executor).uses_sandbox
            attempt = await run_attempt(spec, await context.sandboxes() if in_sandbox else None)
            ended = time.monotonic()
        was_turned_away = isinstance(spec.chat, QueuedModel) and spec.chat.was_turned_away
        if was_turned_away or attempt.reason == "endpoint_busy":
            self._crowded_out.add(run.id)
        if start.recording is None and attempt.reason in ("interrupted", "budget_exhausted"):
            return AttemptResult(run, "interrupted")
        try:
            run, attempt = await self._record_end(await start.record(), attempt)
            await asyncio.to_thread(report.attempt_ended, run, spec.model, attempt, began, ended)
            return AttemptResult(run, attempt.reason, attempt.detail)
        except Fenced:
            # The controller before this one may have gone on to end it, and to score it, before it stopped.
            return AttemptResult(await context.end_open_attempts(await context.reread(run)))

    async def _record_end(self, run: Run, attempt: Attempt) -> tuple[Run, Attempt]:
        """One that cannot be stored is an infra_error. Raised, it would stop every resume at this run."""
        context, window = self._context, self._model.spec.context_window
        try:
            return await context.use_store(context.recorder.end, run, attempt, window), attempt
        except (DareError, Fenced):
            raise
        except Exception as error:
            logger.debug("an attempt cannot be stored", exc_info=True)
            attempt = Attempt(reason="unknown", detail=f"it cannot be stored: {type(error).__name__}")
            return await context.use_store(context.recorder.end, run, attempt), attempt
