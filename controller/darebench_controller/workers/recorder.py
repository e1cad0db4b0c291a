"""Writing a run's records: its starts, its spending, its ends and its scores.

A record has a numbered key and is written once, so of two controllers that work on one run only the first
writer succeeds. A method returns the run as it now stands, or raises Fenced if it was not the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from darebench_controller.gateway.meter import accounts, estimate_usage
from darebench_controller.runtimes.registry import runtime_for
from darebench_controller.scoring.score import Scored
from darebench_core.evidence import layout
from darebench_core.evidence.ledger import Ledger
from darebench_core.evidence.objects import R, Stored
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.records import End, GpuTime, Score, Spend, Start
from darebench_core.evidence.runs import Run
from darebench_core.grading.shortcuts import shortcut_of
from darebench_core.spec.usage import Usage, cost_usd
from darebench_core.trace.activity import count_activity
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import Event, ModelExchange
from darebench_core.trace.steps import build_trace


class Fenced(Exception):
    """Another controller wrote this record first."""


@dataclass(frozen=True)
class Recorder:
    ledger: Ledger
    campaign: CampaignEvidence
    epoch: int

    def start(self, run: Run) -> Run:
        start = Start(
            campaign=run.campaign,
            alias=run.model.alias,
            run_id=run.id,
            number=len(run.starts) + 1,
            task=run.task.id,
            repeat=run.repeat,
            epoch=self.epoch,
            plan=self.campaign.plan.number,
            task_pack=run.task.pack,
            entry=run.model.number,
        )
        return replace(run, starts=(*run.starts, self._append(start)))

    def spend(self, run: Run, number: int, log: Sequence[Event]) -> None:
        """What the open attempt has spent, with its last request once more for the one that follows."""
        start = run.open_starts[-1]
        spent = accounts(log, run.model.prices)
        last = next(event for event in reversed(log) if isinstance(event, ModelExchange))
        following = last.cost_usd(run.model.prices) or cost_usd(estimate_usage(last), run.model.prices)
        figures = {
            "known_usage": spent["usage"] or spent["known_usage"],
            "spent_usd": spent["spent_usd"],
            "estimated_usd": spent["estimated_usd"] + (following or 0),
        }
        self.ledger.append(_spend(start, number).model_copy(update=figures))

    def end(self, run: Run, attempt: Attempt | None, window: int | None = None) -> Run:
        """End the open attempt. With no `attempt` its controller is gone, and this fences it out."""
        start = run.open_starts[-1]
        end = End(
            campaign=run.campaign,
            alias=run.model.alias,
            run_id=run.id,
            number=start.record.number,
            start=start.digest,
            reason=attempt.reason if attempt else "interrupted",
        )
        if attempt is None:
            measured = self._last_spend(run, start)
        else:
            measured = accounts(attempt.log, run.model.prices) | {
                "context_window": window,
                "activity": count_activity(build_trace(attempt.log), attempt.log),
                "timings": attempt.timings,
                "sandbox": attempt.sandbox,
                "user": attempt.user,
                "pack": self.ledger.pack(end.scope, attempt),
            }
        return replace(run, ends=(*run.ends, self._append(end.model_copy(update=measured))))

    def _last_spend(self, run: Run, start: Stored[Start]) -> dict[str, Any]:
        objects, count = self.campaign.objects, 0
        while objects.store.get(_spend(start, count + 1).key) is not None:
            count += 1
        if count:
            last = objects.record(_spend(start, count).key, Spend).record
            return {name: getattr(last, name) for name in ("known_usage", "spent_usd", "estimated_usd")}
        # A start is written just before the first request.
        prompt = self.campaign.task(start.record.task_pack).conversations[0][0]
        executor = self.campaign.model_spec(run.model).executor  # the entry has only an agent's name
        tokens = len(prompt.encode()) // 4 + runtime_for(executor).prompt_tokens
        return {"estimated_usd": cost_usd(Usage(input=tokens), run.model.prices) or 0.0}

    def score(self, run: Run, scored: Scored, spent_usd: float | None = None, seconds: float = 0) -> Run:
        assert run.end is not None
        score = Score(
            campaign=run.campaign,
            alias=run.model.alias,
            run_id=run.id,
            number=len(run.scores) + 1,
            end=run.end.digest,
            plan=self._plan_of(run),
            task_pack=run.task.pack,
            scoring=run.task.scoring,
            value=scored.value,
            unscored=scored.unscored,
            automated=scored.automated,
            judged=scored.judged,
            shortcut=shortcut_of(scored.reasons.graded),
            conduct=scored.conduct,
            judge_usage=scored.judge_usage,
            spent_usd=spent_usd,
            seconds=round(seconds, 3),
            pack=self.ledger.pack(run.end.record.scope, scored.reasons),
        )
        return replace(run, scores=(*run.scores, self._append(score)))

    def gpu_time(self, alias: str, gpus: int, seconds: float) -> None:
        """Recorded once, though the last try's answer was lost or another controller took its number."""
        while True:
            known = self.campaign.gpu_times(alias)
            if any((each.gpus, each.seconds) == (gpus, seconds) for each in known):
                return
            number = len(known) + 1
            self.ledger.append(
                GpuTime(campaign=self.campaign.name, alias=alias, number=number, gpus=gpus, seconds=seconds)
            )

    def seal(self) -> None:
        for scope in self.campaign.scope_names():
            if layout.role_of(scope) == "controller":
                self.ledger.seal(self.campaign.name, scope)

    def _plan_of(self, run: Run) -> int:
        """The plan whose scorer this is: the last one, unless the task has since left the campaign."""
        plans = (found.record for found in reversed(self.campaign.plans))
        return next(plan.number for plan in plans if any(task.id == run.task.id for task in plan.tasks))

    def _append(self, record: R) -> Stored[R]:
        if (stored := self.ledger.append(record)) is None:
            raise Fenced(record.key)
        return stored


def _spend(start: Stored[Start], number: int) -> Spend:
    run = start.record
    return Spend(campaign=run.campaign, alias=run.alias, run_id=run.run_id, number=number, start=start.digest)
