"""Running a campaign that has `stop:`: make the runs that its rule asks for, have them audited, and look.

The rule is always played from its start, over the scores that the store has. So a resume passes quickly over
what is done, and neither a break nor the speed of an endpoint changes which runs are made.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from math import ceil

from darebench_controller.campaigns import meta_judge_turn
from darebench_controller.campaigns.backlog import Backlog
from darebench_controller.campaigns.baseline import read_baseline
from darebench_controller.scheduling.scheduler import Scheduler
from darebench_controller.workers.connector import Connector
from darebench_core.evidence.derived.decisions import (
    bounds_of_run,
    rule_of,
    run_id_of,
    scores_from,
    standing_of,
)
from darebench_core.evidence.records import Decision, Standing
from darebench_core.evidence.runs import Run, awaits_verdict
from darebench_core.stopping.rules import Bounds, Ruling

Audit = Callable[[], Awaitable[None]]
Work = Callable[[Backlog], Awaitable[None]]

# A model or judge that we serve is loaded anew for each batch, so there a batch is this share of the blocks.
_SERVED_STRIDE = 1 / 4
_PAUSE_SECONDS = 0.5


class Pacer:
    def __init__(self, connector: Connector, scheduler: Scheduler, audit: Audit | None) -> None:
        """It reads the store. With no `audit` to call, it waits for an auditor that works on its own."""
        self._connector = connector
        self._context = context = connector.context
        self._scheduler = scheduler
        self._audit = audit
        self._baseline = read_baseline(context.host.evidence, context.campaign)
        self._rule = rule_of(context.stored, self._baseline)
        self._stands = context.stored.decision
        self._waits_for_meta_judge = context.campaign.meta_judge is not None
        self._bounds: dict[str, Bounds] = {}  # like the next two, by run id
        self._standings: dict[str, Standing] = {}
        self._unaudited: dict[str, Run] = {}
        self._unended: set[str] = set()
        for run in context.stored.runs():
            self._note(run)

    async def run(self, backlog: Backlog, work: Work) -> None:
        context, rule = self._context, self._rule
        if (shared := len(rule.course.tasks)) < (planned := len(context.stored.plan.tasks)):
            context.watcher.note(
                f"The decision is about the {shared} of {planned} tasks that all sides share."
            )
        to_run = {run.id: run for runs in backlog.to_run.values() for run in runs}
        to_score, looked_at = backlog.to_score, dict.fromkeys(rule.depths, 0)
        while rule.answer is None:
            needed = self._ids(looked_at, rule.depths)
            ahead = self._ids(looked_at, self._ahead(looked_at)) if to_run.keys() & needed else []
            batch = Backlog(to_score=to_score)
            for run in (to_run.pop(run_id) for run_id in ahead if run_id in to_run):
                if run.unneeded:
                    await self._record(None)
                batch.to_run.setdefault(run.model.alias, []).append(replace(run, unneeded=False))
            if batch.runs:
                await work(batch)
                await self._reread(batch.runs)
            if context.epoch.action == "regrade" and self._unended.intersection(needed):
                await self._record(None)  # only `run` may make the runs that the new scores call for
                return
            if self._scheduler.halted is None and self._unaudited.keys() & needed:
                await self._have_audited()
            if self._scheduler.halted is not None:
                return
            to_score, looked_at = [], dict(rule.depths)
            rule.look(scores_from(context.stored.plan, self._bounds))
        self._scheduler.progress.leave_out(len(to_run))
        await self._record(rule.answer)

    def _ids(self, starts: dict[str, int], ends: dict[str, int]) -> list[str]:
        plan, draws = self._context.stored.plan, self._rule.draws
        return [
            run_id_of(plan, name, draw) for name, end in ends.items() for draw in draws(starts[name], end)
        ]

    def _ahead(self, looked_at: dict[str, int]) -> dict[str, int]:
        is_served = any(map(self._context.host.serves, self._context.campaign.specs.values()))
        stride = ceil(_SERVED_STRIDE * len(self._rule.course.blocks)) if is_served else 1
        moving = {name: depth for name, depth in self._rule.depths.items() if depth > looked_at[name]}
        return {name: stride * ceil(depth / stride) for name, depth in moving.items()}

    def _note(self, run: Run) -> None:
        self._bounds[run.id], self._standings[run.id] = bounds_of_run(run), standing_of(run)
        self._unaudited.pop(run.id, None)
        if awaits_verdict(run, self._waits_for_meta_judge):
            self._unaudited[run.id] = run
        if run.end is None and not run.not_applicable:
            self._unended.add(run.id)

    async def _reread(self, runs: Collection[Run]) -> None:
        """What the meta-judge has spent on them meanwhile counts against the budget."""
        context, before = self._context, {run.id: run for run in runs}

        def read(alias: str) -> list[Run]:
            return list(context.stored.runs(alias, before))

        for alias in {run.model.alias for run in runs}:
            for run in await context.use_store(read, alias):
                for verdict in run.verdicts[len(before[run.id].verdicts) :]:
                    context.budget.charge(verdict.record.spent_usd)
                self._note(run)

    async def _have_audited(self) -> None:
        if self._audit is not None:
            await self._audit()
            await self._reread(list(self._unaudited.values()))
            self._unaudited.clear()  # it has done what it can
            return
        if self._waits_for_meta_judge:
            await meta_judge_turn.hold_for_auditor(self._connector)
        changed, patience = time.monotonic(), meta_judge_turn.PATIENCE_SECONDS
        while left := list(self._unaudited.values()):
            await asyncio.sleep(_PAUSE_SECONDS)
            await self._reread(left)
            if len(self._unaudited) < len(left):
                changed = time.monotonic()
            elif time.monotonic() - changed > patience:
                if any(run.verdict is None for run in self._unaudited.values()):
                    why = f"`stop` needs audited scores, and no auditor gave a verdict for {patience:g} s"
                    self._scheduler.halt(why)
                    return
                self._context.watcher.note("warning: the meta-judge is silent, so `stop` goes on without it.")
                self._waits_for_meta_judge = False
                self._unaudited.clear()

    async def _record(self, answer: Ruling | None) -> None:
        context, stored, stands = self._context, self._context.stored, self._stands
        used = {}
        for alias, depth in self._rule.depths.items() if answer else ():
            used[alias] = {
                run_id: self._standings[run_id] for run_id in self._ids({alias: 0}, {alias: depth})
            }
        if (answer, used) == ((stands.answer, stands.used) if stands else (None, {})) and (
            stands is None or stands.baseline == self._baseline
        ):
            return
        decision = Decision(
            campaign=stored.name,
            number=len(stored.decisions),
            plan=stored.plans[-1].digest,
            answer=answer,
            used=used,
            baseline=self._baseline,
        )
        written = None
        while written is None:  # a number may have been taken since the campaign was opened
            await context.use_store(context.require_current)
            decision = decision.model_copy(update={"number": decision.number + 1})
            written = await context.use_store(context.host.ledger.append, decision)
        self._stands = decision if answer else None
