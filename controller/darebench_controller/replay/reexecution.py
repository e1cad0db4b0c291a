"""Running an attempt again with its recorded replies for a model: no endpoint, no web and no spend."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from darebench_controller.attempt.runner import AttemptRun, AttemptSpec
from darebench_controller.gateway.budget import Budget
from darebench_controller.replay.divergence import Difference, compare, opening_of
from darebench_controller.runtimes.dialogue.protocol import SpokenTurn, Utterance
from darebench_controller.sandbox.protocol import Sandboxes
from darebench_controller.scoring.score import combine, score_attempt
from darebench_core.chat.protocol import ChatRequest, ModelError, Reply, Retry
from darebench_core.errors import BadInput, DareError
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run
from darebench_core.spec.outcomes import is_graded
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import Task
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import ModelExchange, Prompted, ToolExchange
from darebench_core.values import Frozen

# The machine may be slower than the first one was, and that alone should not make a run diverge.
_TIME_FACTOR = 3


class Reexecution(Frozen):
    """What `replay --execute --json` prints, beside the run's id."""

    result: Literal["matched", "diverged"]
    recorded_score: float | None
    replayed_score: float | None  # from the grader, run again, and from the judge's recorded part
    differing_files: tuple[str, ...]
    first_difference: Difference | None


async def reexecute_run(campaign: CampaignEvidence, run: Run, sandboxes: Sandboxes) -> Reexecution:
    """Everything comes from the store, and nothing is written to it."""
    campaign.refuse_if_imported()
    if run.start is None or run.end is None:
        raise BadInput(
            f"run {run.id} has no finished attempt", remedy="Finish it with `darebench run` first."
        )
    start, recorded = run.start.record, campaign.attempt(run.end.record)
    settings, task = campaign.settings(start.plan), campaign.task(start.task_pack)
    sandboxes = sandboxes.within(settings.campaign.base_environment)
    model = campaign.model_spec(run.model)
    spec = AttemptSpec(
        run_id=run.id,
        task=task,
        model=model.model_copy(
            update={"context_window": run.end.record.context_window or model.context_window}
        ),
        chat=None,
        limits=settings.campaign.limits,
        timeout_seconds=task.timeout_seconds * settings.campaign.timeout_multiplier,
        budget=Budget(),
        skills=settings.skills.get(run.model.alias, ()),
    )
    replayed = await reexecute(spec, recorded, sandboxes)
    comparison = compare(recorded, replayed)
    score = run.score.record if run.score else None
    before, again = score.value if score else None, None
    if score and before is not None:
        again = await _score(campaign.task(score.task_pack), replayed, score.judged, sandboxes)
    return Reexecution(
        result="matched" if comparison.matched and again == before else "diverged",
        recorded_score=before,
        replayed_score=again,
        differing_files=comparison.differing_files,
        first_difference=comparison.first_difference,
    )


async def _score(task: Task, attempt: Attempt, judged: float | None, sandboxes: Sandboxes) -> float | None:
    scored = await score_attempt(task, attempt, sandboxes.grade, judge=None)
    if scored.unscored == "grader_sandbox_failed":
        raise DareError(scored.reasons.note)
    if scored.unscored == "judge_failed" and judged is not None:
        return min(1.0, combine(task.scorer, scored.automated or 0, judged))
    return scored.value


async def reexecute(spec: AttemptSpec, recorded: Attempt, sandboxes: Sandboxes) -> Attempt:
    """`spec` is the run's own, though its chat, budget, web and operator are not used.

    Raises DareError if the machine fails, since that says nothing about the run.
    """
    model = _RecordedModel(recorded, may_overlap=spec.model.agent is not None)
    run = AttemptRun(
        replace(
            spec,
            chat=model,
            user=_RecordedUser(recorded),
            timeout_seconds=spec.timeout_seconds * _TIME_FACTOR,
            limits=spec.limits.model_copy(update={"usd": None}),  # prices may have changed since
            budget=Budget(),
            web=tuple(event for event in recorded.log if isinstance(event, ToolExchange)),
            operator=OperatorTools(),
        ),
        sandboxes,
    )
    model.end = lambda: run.record.end(recorded.reason, recorded.detail)
    attempt = await run.finish()
    if not is_graded(attempt.reason) and attempt.reason != recorded.reason:
        raise DareError(f"The run could not be executed again ({attempt.reason}). {attempt.detail}".strip())
    return attempt


def _next_for(request: ChatRequest, waiting: Sequence[ModelExchange]) -> int:
    """Parallel conversations come in any order, so each gets the earliest reply to a request most like it."""
    ours = opening_of(request.messages)
    return min(
        range(len(waiting)),
        key=lambda at: (waiting[at].messages != request.messages, opening_of(waiting[at].messages) != ours),
    )


class _RecordedUser:
    spend = None

    def __init__(self, recorded: Attempt) -> None:
        self._prompts = [event for event in recorded.log if isinstance(event, Prompted)]

    async def answer(self, turns: Sequence[SpokenTurn], called: frozenset[str]) -> Utterance | None:
        if len(turns) >= len(self._prompts):
            return None
        before, prompt = self._prompts[len(turns) - 1 : len(turns) + 1]
        return Utterance(prompt.text, new_conversation=prompt.conversation != before.conversation)


class _RecordedModel:
    def __init__(self, recorded: Attempt, *, may_overlap: bool) -> None:
        self.end: Callable[[], None] = lambda: None
        asked = [event for event in recorded.log if isinstance(event, ModelExchange) and event.messages]
        answered = [event for event in asked if not event.late and (event.reply or event.fault)]
        # Kept apart, so that one summary more or less does not put every later reply out of step.
        self._waiting = {
            with_tools: [event for event in answered if bool(event.tools) == with_tools]
            for with_tools in (True, False)
        }
        self._may_overlap = may_overlap
        self._last = answered[-1] if answered else None
        self._seconds_after_last: float | None = None
        if recorded.reason == "deadline" and self._last is not None and self._last is asked[-1]:
            # The deadline struck while a tool ran, so the tool gets the same time again.
            ended_at = asked[0].at + recorded.timings.agent + recorded.timings.backoff
            self._seconds_after_last = max(0.0, ended_at - self._last.at - self._last.seconds)

    async def complete(self, request: ChatRequest, on_retry: Callable[[Retry], None] | None = None) -> Reply:
        waiting = self._waiting[bool(request.tools)]
        if not waiting:
            self.end()
            return Reply()  # late, so it reaches nobody
        exchange = waiting.pop(_next_for(request, waiting) if self._may_overlap else 0)
        if exchange is self._last and self._seconds_after_last is not None:
            asyncio.get_running_loop().call_later(self._seconds_after_last, self.end)
        if exchange.fault:
            raise ModelError(exchange.fault)
        return exchange.reply or Reply()

    async def aclose(self) -> None:
        """There is no connection to close."""
