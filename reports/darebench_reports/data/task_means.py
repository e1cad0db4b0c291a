"""Runs become one mean for each task, so that a task counts once however often it was repeated."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

from darebench_core.spec.workloads import MODALITIES, WORKLOADS, Workload, modality_of
from darebench_reports.data.facts import Fact

OVERALL = "overall"
TOTALS: tuple[str, ...] = (*MODALITIES, OVERALL)
GROUPS: tuple[str, ...] = (*WORKLOADS, *TOTALS)
# The groups that a task of each workload counts in.
GROUPS_OF: dict[Workload, tuple[str, ...]] = {
    workload: tuple(group for group in (workload, modality_of(workload), OVERALL) if group)
    for workload in WORKLOADS
}


class TaskMeans(NamedTuple):
    """Means over the task's scored runs. Each is None if no such run knows it."""

    task: str
    cluster: str
    workload: Workload
    score: float | None
    raw: float | None
    tokens: float | None
    cost: float | None
    seconds: float | None
    runs: int  # that have a score
    missing: int  # runs that have none
    unaudited: int  # runs whose raw score stands in
    pending: float = 0  # what `score` would gain if every pending run were upheld
    # Means over the same runs, with only the known requests of each. None if there is no such run.
    least_tokens: float | None = None
    least_cost: float | None = None
    # Means over all its runs, scored or not: the cost that is known, and what is allowed for the rest.
    known_cost: float = 0
    allowance: float = 0  # infinite where too little is known to allow anything
    skipped: float = 0  # the share of all its model's runs that `stop` left out

    @property
    def if_upheld(self) -> float | None:
        return None if self.score is None else self.score + self.pending

    @property
    def worst(self) -> float:
        """The score if every run that has none were to score 0."""
        return (self.score or 0) * self.runs / (self.runs + self.missing)

    @property
    def best(self) -> float:
        """The score if every run that has none were to score 1, and every pending one were upheld."""
        return self.worst + (self.missing + self.pending * self.runs) / (self.runs + self.missing)


def task_means(facts: Sequence[Fact]) -> dict[str, TaskMeans]:
    by_task: dict[str, list[Fact]] = {}
    for fact in facts:
        if fact.applies:
            by_task.setdefault(fact.task, []).append(fact)
    ended: dict[Workload, list[Fact]] = {}
    for runs in by_task.values():
        ended.setdefault(runs[0].workload, []).extend(run for run in runs if run.span)
    allowances = {workload: _allowance(runs) for workload, runs in ended.items()}
    skipped = sum(fact.status == "skipped" for fact in facts)
    share = skipped and skipped / (skipped + sum(map(len, by_task.values())))
    return {task: _means(runs, allowances[runs[0].workload], share) for task, runs in by_task.items()}


def skipped_share(*sides: Sequence[TaskMeans]) -> float:
    """Each side holds tasks of one model. A figure of several rests on the one that stopped first."""
    return max((tasks[0].skipped for tasks in sides if tasks), default=0)


def _allowance(runs: Sequence[Fact]) -> float:
    """What the unknown part of a run counts as where models compete: as much as the dearest whole run."""
    known = sum(run.cost is not None for run in runs)
    return max(run.least_cost for run in runs) if known and 2 * known >= len(runs) else inf


def by_group(tasks: Iterable[TaskMeans]) -> dict[str, list[TaskMeans]]:
    """The workloads that have tasks, and always the three totals."""
    groups: dict[str, list[TaskMeans]] = {group: [] for group in GROUPS}
    for task in tasks:
        for group in GROUPS_OF[task.workload]:
            groups[group].append(task)
    return {group: found for group, found in groups.items() if found or group in TOTALS}


def known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _means(runs: Sequence[Fact], allowance: float, skipped: float) -> TaskMeans:
    first = runs[0]
    scored = [run for run in runs if run.raw is not None]
    values: Sequence[Sequence[float | None]] = [
        (run.score, run.raw, run.tokens, run.cost, run.seconds, run.least_tokens, run.least_cost)
        for run in scored
    ] or [(None,) * 7]
    score, raw, tokens, cost, seconds, least_tokens, least_cost = (
        map(known_mean, zip(*values, strict=True)) if values[1:] else values[0]
    )
    unknown = [run.cost for run in runs].count(None)
    return TaskMeans(
        *(first.task, first.cluster, first.workload),
        *(score, raw, tokens, cost, seconds),
        runs=len(scored),
        missing=len(runs) - len(scored),
        unaudited=[run.audit for run in scored].count("unaudited"),
        pending=sum(run.raw or 0 for run in scored if run.audit == "pending") / (len(scored) or 1),
        least_tokens=least_tokens,
        least_cost=least_cost,
        known_cost=sum(run.least_cost for run in runs) / len(runs),
        allowance=allowance * unknown / len(runs) if unknown else 0,
        skipped=skipped,
    )
