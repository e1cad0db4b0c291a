"""Scoring runs as they end, beside the attempts that are still under way.

Each attempt is read back from the store, so a regrade takes the same path as a first score.
"""

import asyncio
import logging
import time
from collections.abc import Iterable

from darebench_controller.attempt.queueing import QueuedModel
from darebench_controller.scheduling.scheduler import Scheduler
from darebench_controller.scoring.judges import Judged, ModelJudge, ScriptedJudge
from darebench_controller.scoring.score import Scored, score_attempt
from darebench_controller.workers.connector import ReadyModel
from darebench_controller.workers.context import CampaignContext
from darebench_controller.workers.recorder import Fenced
from darebench_core.errors import DareError
from darebench_core.evidence.contents import Reasons
from darebench_core.evidence.runs import Run
from darebench_core.grading.code_jobs import Graded, GradeJob
from darebench_core.judging.brief import JudgeBrief
from darebench_core.spec.usage import spent_usd
from darebench_core.telemetry import report
from darebench_core.telemetry.logs import about_run

MAX_JUDGE_FAILURES_IN_A_ROW = 5

logger = logging.getLogger(__name__)


class ScoreWorker:
    def __init__(
        self, context: CampaignContext, scheduler: Scheduler, judge: ReadyModel | None, runs: Iterable[Run]
    ) -> None:
        self._context = context
        self._scheduler = scheduler
        self._judge = judge
        self._prices = judge.spec.prices if judge else None
        self._is_paid = bool(judge and judge.chat and (self._prices or judge.spec.deployment == "api"))
        self._queue: asyncio.Queue[Run | None] = asyncio.Queue()
        self._failures = 0
        self.set_aside: list[Run] = []  # they need a judge that is not up
        for run in runs:
            self._queue.put_nowait(run)

    def submit_unless_scored(self, run: Run) -> None:
        if run.score is None or run.score.record.value is None:
            self._queue.put_nowait(run)
        else:
            self._scheduler.finished(run)

    def close(self) -> None:
        """`run` returns once what was submitted is scored."""
        self._queue.put_nowait(None)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(self._context.campaign.concurrency):
                group.create_task(self._work())

    async def _work(self) -> None:
        while (run := await self._queue.get()) is not None:
            if run.task.grading_type != "automated" and not self._can_judge():
                self.set_aside.append(run)
                continue
            with about_run(run.campaign, run.id):
                try:
                    run = await self._score(run)
                    report.scored(run)
                except Fenced:
                    run = await self._context.reread(run)
                self._scheduler.finished(run)
        self.close()

    def _can_judge(self) -> bool:
        if self._is_paid and self._context.budget.exhausted:
            return self._scheduler.may_spend()
        return self._judge is not None and self._failures < MAX_JUDGE_FAILURES_IN_A_ROW

    async def _score(self, run: Run) -> Run:
        """A bug that one run meets leaves that run unscored. Raised, it would stop every resume there."""
        assert run.end is not None
        context, began, spent = self._context, time.monotonic(), None

        async def record(scored: Scored) -> Run:
            self._note_failure(run, scored)
            seconds = time.monotonic() - began
            return await context.use_store(context.recorder.score, run, scored, spent, seconds)

        task = await context.use_store(context.stored.task, run.task.pack)
        try:
            attempt = await context.use_store(context.stored.attempt, run.end.record)
            scored = await score_attempt(task, attempt, self._grade, self if self._judge else None)
            spent = spent_usd(scored.judge_usage, scored.judge_billed_usd, self._prices)
            context.budget.charge(spent)
            return await record(scored)
        except (DareError, Fenced):
            raise
        except Exception as error:
            logger.debug("scoring met a bug", exc_info=True)
            # Its text is left out, because nothing has scrubbed it of keys.
            reasons = Reasons(note=f"Scoring raised {type(error).__name__}.")
            return await record(Scored(None, reasons, "scoring_failed"))

    async def _grade(self, job: GradeJob) -> Graded:
        """Graders get a core each, so that a crowd of them cannot run one another out of time."""
        async with self._context.host.slots.grading.hold(self._context.campaign.name):
            return await (await self._context.sandboxes()).grade(job)

    async def judge(self, brief: JudgeBrief) -> Judged:
        """It takes a slot of its endpoint, so it never queues inside the clock of a run that shares it."""
        assert self._judge is not None
        spec, chat, slots = self._judge.spec, self._judge.chat, self._scheduler.slots
        queue, campaign = self._context.host.queue(spec), self._context.campaign.name
        judge = ScriptedJudge(spec) if chat is None else ModelJudge(spec, QueuedModel(chat, queue))
        async with slots.endpoint(spec).hold("_judge"), slots.host.hold_endpoint(spec, campaign):
            return await judge.judge(brief)

    def _note_failure(self, run: Run, scored: Scored) -> None:
        judgement = scored.reasons.judgement
        why = judgement.notes if judgement and judgement.total is None else scored.reasons.note
        if why:
            self._context.watcher.note(f"{run.model.alias} {run.task.id}: {why}")
        if judgement is not None:
            self._failures = self._failures + 1 if judgement.total is None else 0
        if self._failures >= MAX_JUDGE_FAILURES_IN_A_ROW:
            self._scheduler.halt(f"the judge failed on {MAX_JUDGE_FAILURES_IN_A_ROW} runs in a row")
