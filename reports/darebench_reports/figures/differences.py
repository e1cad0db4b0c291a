"""Paired differences between two models, on the tasks that both have a score for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from darebench_core.spec.labels import By
from darebench_reports.data.results import Results, group_names
from darebench_reports.data.task_means import OVERALL, TaskMeans, by_group, skipped_share
from darebench_reports.figures.matrix import Figure, clustered
from darebench_reports.stats.intervals import Cluster, difference_interval


@dataclass(frozen=True)
class Paired:
    a: list[TaskMeans]
    b: list[TaskMeans]

    def difference(self) -> tuple[Figure, float]:
        """B minus A in points, and the p-value before any correction."""
        pairs = zip(self.a, self.b, strict=True)
        gaps = clustered((a.cluster, (b.score or 0) - (a.score or 0)) for a, b in pairs)
        return difference(gaps, len(self.a), skipped_share(self.a, self.b))


def difference(clusters: Sequence[Cluster], n: int, skipped: float = 0) -> tuple[Figure, float]:
    found, p = difference_interval(clusters, skipped)
    return Figure(100 * found.mean, 100 * found.low, 100 * found.high, n), p


def paired(a: Results, b: Results, by: By = "workload") -> dict[str, Paired]:
    """By group, leaving out those with no shared task."""
    both = _scored(a.tasks.values()).keys() & _scored(b.tasks.values()).keys()
    return side_by_side(a, b, sorted(both), by)


def side_by_side(a: Results, b: Results, ids: Sequence[str], by: By) -> dict[str, Paired]:
    """These tasks in each group that has any, and then in the totals. The labels are those that A has."""
    groups = by_group(a.tasks[task] for task in ids)
    if by != "workload":
        wanted = set(ids)
        named = {name: [t for t in a.tasks_in(name, by) if t.task in wanted] for name in group_names([a], by)}
        groups = named | {OVERALL: groups[OVERALL]}
    return {
        group: Paired(tasks, [b.tasks[each.task] for each in tasks])
        for group, tasks in groups.items()
        if tasks
    }


def is_assured(ahead: Iterable[TaskMeans], behind: Iterable[TaskMeans]) -> bool:
    """Whether a lead would remain if the runs with no score or no verdict all went the other way."""
    pairs = zip(ahead, behind, strict=True)
    return round(sum(ours.worst - theirs.best for ours, theirs in pairs if ours.runs or theirs.runs), 9) > 0


def _scored(tasks: Iterable[TaskMeans]) -> dict[str, TaskMeans]:
    return {task.task: task for task in tasks if task.score is not None}
