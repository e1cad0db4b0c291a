"""Carrying out a stored plan: run what has no result, score what has no score, and seal.

This is where a campaign's scheduler and its workers are put together. Cancelling `execute` is the clean way
to stop: attempts under way are recorded as interrupted, and it still seals.
"""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from datetime import datetime

from darebench_controller.attempt.agent_check import require_start
from darebench_controller.campaigns import meta_judge_turn
from darebench_controller.campaigns.backlog import Backlog, read_backlog
from darebench_controller.campaigns.environments import prepare_environments
from darebench_controller.campaigns.pacing import Audit, Pacer, Work
from darebench_controller.campaigns.registration import require_standing
from darebench_controller.runtimes.registry import runtime_for
from darebench_controller.sandbox.protocol import Provable
from darebench_controller.scheduling.scheduler import Scheduler
from darebench_controller.scheduling.slots import CampaignSlots
from darebench_controller.workers.attempt_worker import AttemptWorker
from darebench_controller.workers.connector import Connector, ReadyModel
from darebench_controller.workers.context import CampaignContext, Superseded
from darebench_controller.workers.host import Host
from darebench_controller.workers.run_worker import RunWorker
from darebench_controller.workers.score_worker import ScoreWorker
from darebench_core.errors import DareError
from darebench_core.evidence.identity import USER_MODEL
from darebench_core.evidence.records import Epoch
from darebench_core.evidence.runs import Run
from darebench_core.spec.model import ModelSpec
from darebench_core.store.patience import outlast_outage
from darebench_core.store.protocol import StoreUnavailable
from darebench_core.telemetry.progress import Watcher, without_alias

_EPOCH_POLL_SECONDS = 2
# An agent may fail on one task for a reason of its own, which is a result. So its start is tried on a few.
_TASKS_TRIED = 3


async def execute(
    host: Host,
    epoch: Epoch,
    watcher: Watcher,
    *,
    preflight: bool = True,
    since: datetime | None = None,
    beside_auditor: bool = False,
    audit: Audit | None = None,
) -> str | None:
    """Returns why the campaign stopped early, if it did. It can then be resumed.

    A regrade that goes on after a break keeps the scores that were written `since` it first began.
    `beside_auditor` says that one is at work meanwhile, and will need a served meta-judge brought up.
    Otherwise a campaign with `stop` calls `audit` whenever it needs verdicts.
    """
    context = await outlast_outage(
        lambda: asyncio.to_thread(CampaignContext, host, epoch, watcher), watcher.note
    )
    await context.use_store(require_standing, host, context.stored)
    connector = Connector(context, CampaignSlots(context.campaign, host.slots), preflight)
    try:
        stopped = await _until_superseded(context, connector, since, audit, beside_auditor=beside_auditor)
    except BaseException as error:
        if context.stored.blind and isinstance(error, DareError):
            error.cause = without_alias(error.cause)
            error.remedy = error.remedy and without_alias(error.remedy)
        # One try, whose failure must not replace a cancellation or a fault. The next epoch seals the rest.
        with suppress(DareError):
            await asyncio.to_thread(context.recorder.seal)
        raise
    await context.use_store(context.recorder.seal)
    return without_alias(stopped) if stopped and context.stored.blind else stopped


async def _until_superseded(
    context: CampaignContext,
    connector: Connector,
    since: datetime | None,
    audit: Audit | None,
    *,
    beside_auditor: bool,
) -> str | None:
    scheduler = Scheduler(context.campaign, connector.slots, context.budget, context.watcher)
    try:
        async with asyncio.TaskGroup() as group:
            watch = group.create_task(_watch_epoch(context, scheduler))
            backlog = await read_backlog(context, since)
            to_do = len(backlog.runs)
            scheduler.progress.expect(backlog.finished + to_do, to_do)
            # An auditor service has its own keys and network, which nothing here can check.
            if to_do and not context.stored.decision and not beside_auditor and not context.budget.exhausted:
                await meta_judge_turn.warn_if_unreachable(connector)
            await _clear(backlog, context, connector, scheduler, audit)
            if beside_auditor and scheduler.halted is None:
                await meta_judge_turn.hold_for_auditor(connector)
            watch.cancel()
    except ExceptionGroup as errors:
        error = _first(errors)
        if not isinstance(error, Superseded):
            raise error from None
        return str(error)
    return scheduler.halted


def _first(errors: BaseException) -> BaseException:
    return _first(errors.exceptions[0]) if isinstance(errors, BaseExceptionGroup) else errors


async def _watch_epoch(context: CampaignContext, scheduler: Scheduler) -> None:
    while True:
        with suppress(StoreUnavailable):
            await asyncio.to_thread(context.require_current)
        await asyncio.sleep(_EPOCH_POLL_SECONDS)
        scheduler.progress.report()


async def _prove_isolation(context: CampaignContext) -> None:
    sandboxes = await context.sandboxes()
    if isinstance(sandboxes, Provable):
        await sandboxes.prove_isolation(context.watcher.note)


def _has_grader(backlog: Backlog, context: CampaignContext) -> bool:
    """An `answer:` rule is data, and is scored with no sandbox."""
    packs = {run.task.pack for run in backlog.runs if run.task.grading_type != "llm_judge"}
    return any(context.stored.task(pack).scorer.answer is None for pack in packs)


async def _require_agents_start(models: list[ModelSpec], backlog: Backlog, context: CampaignContext) -> None:
    """It costs nothing, so it comes before the preflight, and --no-preflight does not skip it."""
    tried = []
    for model in models:
        if model.agent and (model.agent, model.api) not in tried:
            tried.append((model.agent, model.api))
            packs = list(dict.fromkeys(run.task.pack for run in backlog.to_run[model.name]))[:_TASKS_TRIED]
            tasks = [await context.use_store(context.stored.task, pack) for pack in packs]
            await require_start(model, tasks, await context.sandboxes(), context.watcher.note)


@asynccontextmanager
async def _user_for(backlog: Backlog, connector: Connector) -> AsyncIterator[ReadyModel | None]:
    """The model that plays the user, if a task that is still to run has a brief."""
    context = connector.context
    ids = {run.task.id for runs in backlog.to_run.values() for run in runs}
    parts = (context.settings.tasks[task].execution for task in ids & context.settings.tasks.keys())
    spec = context.campaign.user if any(USER_MODEL in each for each in parts) else None
    async with connector.open(spec, "user") if spec else nullcontext() as ready:
        yield ready


async def _clear(
    backlog: Backlog,
    context: CampaignContext,
    connector: Connector,
    scheduler: Scheduler,
    audit: Audit | None,
) -> None:
    async with AsyncExitStack() as stack:
        ready: Work | None = None

        async def work(batch: Backlog) -> None:
            nonlocal ready
            ready = ready or await stack.enter_async_context(
                _ready_for(backlog, context, connector, scheduler)
            )
            await ready(batch)

        if context.stored.plan.stop is None:
            await work(backlog)
        else:
            pacer = await context.use_store(Pacer, connector, scheduler, audit)
            await pacer.run(backlog, work)


@asynccontextmanager
async def _ready_for(
    backlog: Backlog, context: CampaignContext, connector: Connector, scheduler: Scheduler
) -> AsyncIterator[Work]:
    """Checks and connects once, and gives the function that works off all of the backlog or a part."""
    host, campaign = context.host, context.campaign
    if backlog.to_run and not scheduler.may_spend():
        backlog.to_run.clear()
    models = [model for model in campaign.models if model.name in backlog.to_run]
    if context.stored.blind:
        random.shuffle(models)  # the order of the notes would tell the aliases
    kinds = {run.task.grading_type for run in backlog.runs}
    judge = campaign.judge if kinds - {"automated"} else None

    async def run_model(model: ModelSpec, runs: list[Run], scorer: ScoreWorker) -> None:
        async with AsyncExitStack() as served:
            try:
                ready = always_up.get(model.name) or await served.enter_async_context(connector.open(model))
            except DareError as error:
                # The others have had, or will have, their turn on the GPU: one that fails does not void them.
                context.watcher.note(f"{model.name} is set aside: {error}")
                return
            worker = RunWorker(AttemptWorker(context, ready, ready_user), scorer)
            await scheduler.run_model(ready.spec, runs, worker.attempt_then_score)

    async def work(batch: Backlog) -> None:
        scorer = ScoreWorker(context, scheduler, ready_judge, batch.to_score)
        async with asyncio.TaskGroup() as scoring:
            scoring.create_task(scorer.run())
            async with asyncio.TaskGroup() as running:
                for model in models:
                    if runs := batch.to_run.get(model.name):
                        running.create_task(run_model(model, runs, scorer))
            scorer.close()
        if judge and ready_judge is None and scorer.set_aside:  # a judge that we serve gets the GPUs last
            async with connector.open(judge, "judge") as served_judge:
                scorer = ScoreWorker(context, scheduler, served_judge, scorer.set_aside)
                scorer.close()
                await scorer.run()

    await prepare_environments(backlog.runs, context)
    has_agents = any(model.agent for model in models)
    if has_agents:
        await _prove_isolation(context)
        await _require_agents_start(models, backlog, context)
    async with AsyncExitStack() as stack:
        # Endpoints that are always up are checked first: it is quick, and nothing has been spent yet.
        always_up = {
            model.name: await stack.enter_async_context(connector.open(model))
            for model in models
            if not host.serves(model)
        }
        ready_user = await stack.enter_async_context(_user_for(backlog, connector))
        ready_judge = None
        if judge and not host.serves(judge):
            ready_judge = await stack.enter_async_context(connector.open(judge, "judge"))
        in_sandboxes = any(runtime_for(model.executor).uses_sandbox for model in models)
        if not has_agents and (in_sandboxes or await context.use_store(_has_grader, backlog, context)):
            await _prove_isolation(context)
        yield work
