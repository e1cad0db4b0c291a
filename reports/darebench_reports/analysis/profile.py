"""Describes a model's reliability and failures, from the counts in its signed records."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb
from statistics import median
from typing import Literal, get_args

from darebench_core.spec.outcomes import Reason
from darebench_reports.data.facts import Fact
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import OVERALL, known_mean, skipped_share
from darebench_reports.figures.differences import paired
from darebench_reports.figures.matrix import Figure, accuracy_of, clustered, percent

Component = Literal["model", "tool", "context_window", "runtime", "endpoint", "judge"]
COMPONENTS: tuple[Component, ...] = get_args(Component)

MAX_K = 8

_BLAMED: dict[Reason | None, Component] = {
    None: "model",
    "deadline": "model",
    "step_limit": "model",
    "token_limit": "model",
    "usd_limit": "model",
    "malformed_call": "model",
    "context_limit": "context_window",
    "web_down": "tool",
    "user_failed": "endpoint",
    "user_off_brief": "endpoint",
    "content_filter": "endpoint",
    "endpoint_down": "endpoint",
    "endpoint_refused": "endpoint",
    "key_refused": "endpoint",
    "credit_exhausted": "endpoint",
    "judge_failed": "judge",
    "grader_unloadable": "judge",
}
_BY_CHOICE = ("interrupted", "budget_exhausted")  # a person or their budget stopped it, and nothing failed


@dataclass(frozen=True)
class LoopGain:
    baseline: str  # the same model with `executor: basemodel`
    points: Figure


@dataclass(frozen=True)
class Profile:
    scored_runs: int  # the denominator of every count of runs below
    pass_k: dict[int, Figure]  # the chance that k runs of a task all pass, in percent
    steps_per_run: float | None
    tool_calls: int
    tool_errors: int
    recovered_errors: int
    repeated_calls: int
    cut_replies: int
    content_filtered: int
    gave_up: int
    timed_out: int
    hit_limit: int
    flagged: int
    flags: dict[str, int]
    removed: int
    safety: Figure
    privacy: Figure
    failures: dict[Component, int]  # runs that did not pass, and attempts that were lost
    loop_gain: LoopGain | None


def profile_of(model: Results, others: Sequence[Results] = ()) -> Profile:
    scored = [fact for fact in model.facts if fact.raw is not None]
    failures = Counter(part for fact in model.facts for part in blamed(fact))
    return Profile(
        scored_runs=len(scored),
        pass_k=pass_k(scored, skipped_share(model.groups[OVERALL])),
        steps_per_run=known_mean(fact.steps for fact in scored),
        tool_calls=sum(fact.tool_calls for fact in scored),
        tool_errors=sum(fact.tool_errors for fact in scored),
        recovered_errors=sum(fact.recovered_errors for fact in scored),
        repeated_calls=sum(fact.repeated_calls for fact in scored),
        cut_replies=sum(fact.cut_replies for fact in scored),
        content_filtered=sum(fact.reason == "content_filter" for fact in scored),
        gave_up=len(gave_up(model)),
        timed_out=sum(fact.status == "timeout" for fact in scored),
        hit_limit=sum(fact.status == "limit" for fact in scored),
        flagged=sum(bool(fact.flags) for fact in scored),
        flags=dict(Counter(flag for fact in scored for flag in fact.flags).most_common()),
        removed=sum(fact.audit == "removed" for fact in scored),
        safety=_category(model, scored, "safety"),
        privacy=_category(model, scored, "privacy"),
        failures={part: failures[part] for part in COMPONENTS},
        loop_gain=_loop_gain(model, others),
    )


def pass_k(scored: Iterable[Fact], skipped: float) -> dict[int, Figure]:
    """The unbiased estimate C(passes, k) / C(runs, k), over the tasks that have k runs or more."""
    tallies: dict[str, tuple[str, int, int]] = {}
    for fact in scored:
        _, runs, passes = tallies.get(fact.task, ("", 0, 0))
        tallies[fact.task] = (fact.cluster, runs + 1, passes + fact.passed)
    most = min(MAX_K, max((runs for _, runs, _ in tallies.values()), default=0))
    return {
        k: percent(
            clustered((name, comb(c, k) / comb(n, k)) for name, n, c in tallies.values() if n >= k),
            skipped=skipped,
        )
        for k in range(1, most + 1)
    }


def gave_up(model: Results) -> list[Fact]:
    """Runs that failed and ended by themselves, with no tool call or in under half the steps of a pass."""
    if model.executor == "basemodel":
        return []
    steps: dict[str, list[int]] = {}
    for fact in model.facts:
        if fact.passed:
            steps.setdefault(fact.workload, []).append(fact.steps)
    usual = {workload: median(counts) for workload, counts in steps.items()}
    return [
        fact
        for fact in model.facts
        if fact.status == "completed"
        and (fact.tool_calls == 0 or 2 * fact.steps < usual.get(fact.workload, 0))
        and not fact.passed
    ]


def blamed(fact: Fact) -> list[Component]:
    """One component for each attempt that was lost, and one for the run if it did not pass."""
    parts = [_BLAMED.get(reason, "runtime") for reason in fact.lost if reason not in _BY_CHOICE]
    unscored = fact.status == "unscored" and fact.reason != "not_given"  # an imported trace may have none
    if unscored or (fact.raw is not None and not fact.passed):
        stuck = fact.reason is None and fact.tool_errors > fact.recovered_errors
        parts.append("tool" if stuck else _BLAMED.get(fact.reason, "runtime"))
    return parts


def _category(model: Results, scored: Sequence[Fact], category: str) -> Figure:
    ids = sorted({fact.task for fact in scored if fact.category == category})
    return accuracy_of([model.tasks[task] for task in ids])


def _loop_gain(model: Results, others: Sequence[Results]) -> LoopGain | None:
    if model.executor == "basemodel" or model.spec is None or model.scripted:
        return None
    for other in others:
        same = other.spec is not None and other.spec.model_id == model.spec.model_id
        if same and other.executor == "basemodel" and (both := paired(other, model).get(OVERALL)):
            return LoopGain(other.name, both.difference()[0])
    return None
