"""The matrix: each figure for each workload and total, with its denominator and its interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import Literal

from darebench_reports.data.task_means import TaskMeans, skipped_share
from darebench_reports.stats.intervals import Cluster, amount_interval, score_interval


@dataclass(frozen=True, slots=True)
class Figure:
    """A mean over `n` tasks, with its 95% interval. What is not known is None."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0

    def as_json(self) -> dict[str, float | None]:
        return {"mean": self.mean, "low": self.low, "high": self.high, "n": self.n}

    @property
    def at_least(self) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class LowerBound(Figure):
    """An amount of which only part is known. The true mean is `mean` or more, so there is no `high`."""

    def as_json(self) -> dict[str, float | None]:
        return Figure.as_json(self) | {"at_least": True}

    @property
    def at_least(self) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class Cell:
    accuracy: Figure  # in percent, like the next two, and without the credit that is pending
    accuracy_if_upheld: Figure
    raw_accuracy: Figure
    tokens: Figure
    cost_usd: Figure
    seconds: Figure
    planned: int  # tasks
    clusters: int
    runs: int
    missing: int  # runs with no score
    unaudited: int  # runs whose raw score stands in

    @property
    def cost_per_solved(self) -> Figure:
        cost, accuracy = self.cost_usd, self.accuracy.mean
        return type(cost)(100 * cost.mean / accuracy) if cost.mean is not None and accuracy else Figure()

    @property
    def credit_removed(self) -> bool:
        return abs((self.accuracy_if_upheld.mean or 0) - (self.raw_accuracy.mean or 0)) > 1e-9

    @property
    def credit_pending(self) -> bool:
        return self.accuracy.mean != self.accuracy_if_upheld.mean

    @property
    def accuracy_bounds(self) -> Figure:
        """Its interval holds whatever becomes of the pending runs."""
        return replace(self.accuracy, high=self.accuracy_if_upheld.high)


def cell_of(tasks: Sequence[TaskMeans]) -> Cell:
    scores = clusters_of(tasks, "score")
    accuracy = percent(scores, skipped=skipped_share(tasks))
    changed = any(task.raw != task.score for task in tasks)
    pending = any(task.pending for task in tasks)
    return Cell(
        accuracy=accuracy,
        accuracy_if_upheld=accuracy_of(tasks, "if_upheld") if pending else accuracy,
        raw_accuracy=accuracy_of(tasks, "raw") if changed else accuracy,
        tokens=spend(tasks, "tokens"),
        cost_usd=spend(tasks, "cost"),
        seconds=amount(clusters_of(tasks, "seconds")),
        planned=len(tasks),
        clusters=len(scores),
        runs=sum(task.runs for task in tasks),
        missing=sum(task.missing for task in tasks),
        unaudited=sum(task.unaudited for task in tasks),
    )


def spend(tasks: Sequence[TaskMeans], field: Literal["tokens", "cost"]) -> Figure:
    """The mean of the runs that know it, unless the known requests of the others already prove more."""
    known, least = clusters_of(tasks, field), clusters_of(tasks, f"least_{field}")
    figure = amount(known)
    if least != known and (bound := lower_bound(least)).mean and bound.mean > (figure.mean or 0):
        return bound
    return figure


def lower_bound(clusters: Sequence[Cluster]) -> Figure:
    """A bound of 0 says nothing, so then the amount is unknown."""
    least = amount(clusters)
    return LowerBound(least.mean, least.low, None, least.n) if least.mean else Figure()


def clustered(values: Iterable[tuple[str, float | None]]) -> list[Cluster]:
    """From each task's cluster and value. Unknown values are left out."""
    clusters: dict[str, Cluster] = {}
    for name, value in values:
        if value is not None:
            before = clusters.get(name)
            clusters[name] = (before[0] + 1, before[1] + value) if before else (1, value)
    return list(clusters.values())


def clusters_of(tasks: Sequence[TaskMeans], field: str) -> list[Cluster]:
    return clustered(map(attrgetter("cluster", field), tasks))


def accuracy_of(tasks: Sequence[TaskMeans], field: str = "score") -> Figure:
    return percent(clusters_of(tasks, field), skipped=skipped_share(tasks))


def percent(clusters: Sequence[Cluster], n: int | None = None, skipped: float = 0) -> Figure:
    """`n` is the number of tasks, where the clusters' weights are something else."""
    if not clusters:
        return Figure()
    found = score_interval(clusters, skipped)
    return Figure(100 * found.mean, 100 * found.low, 100 * found.high, n or _tasks(clusters))


def _tasks(clusters: Sequence[Cluster]) -> int:
    return round(sum(map(itemgetter(0), clusters)))


def amount(clusters: Sequence[Cluster]) -> Figure:
    if not clusters:
        return Figure()
    n = _tasks(clusters)
    found = amount_interval(clusters)
    return Figure(found.mean, found.low, found.high, n) if found else Figure(clusters[0][1] / n, n=n)
