"""Models compete on the same tasks, and gain nothing from what is not known of them.

A run with no score counts as 0, and a run whose cost is unknown counts as dear. Leaving either out would
drop the very tasks that a model found hardest, and for its rivals too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from statistics import fmean

from darebench_core.spec.labels import By
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import TaskMeans, known_mean
from darebench_reports.figures.matrix import Figure, accuracy_of, amount, clusters_of, lower_bound


@dataclass(frozen=True)
class Entrant:
    """One model on the shared tasks of one group."""

    tasks: Sequence[TaskMeans]

    @cached_property
    def scores(self) -> list[float]:
        return [task.worst for task in self.tasks]

    @property
    def accuracy(self) -> Figure:
        return accuracy_of(self.tasks, "worst")

    @property
    def cost_is_known(self) -> bool:
        return not any(task.allowance for task in self.tasks)

    @property
    def spend(self) -> Figure:
        """The cost, or its lower bound."""
        return (amount if self.cost_is_known else lower_bound)(clusters_of(self.tasks, "known_cost"))

    @cached_property
    def cost(self) -> float | None:
        """The cost at which it competes, which is never a lower bound."""
        counted = fmean(task.known_cost + task.allowance for task in self.tasks)
        return None if counted == inf else counted

    @cached_property
    def seconds(self) -> float | None:
        return known_mean(task.seconds for task in self.tasks)


@dataclass(frozen=True)
class Shared:
    entrants: dict[str, Entrant]  # by model, each with its tasks in the same order
    too_few: tuple[str, ...]  # models left out, since so few scores say little of them


def shared_tasks(models: Sequence[Results], group: str, by: By = "workload") -> Shared:
    """The tasks that all were given. A model with under half the scores of the best covered is left out."""
    given = {model.name: {task.task: task for task in model.tasks_in(group, by)} for model in models}
    scored = {name: sum(task.runs > 0 for task in tasks.values()) for name, tasks in given.items()}
    most = max(scored.values(), default=0)
    kept = {name: tasks for name, tasks in given.items() if scored[name] and 2 * scored[name] >= most}
    ids = sorted(set.intersection(*map(set, kept.values()))) if kept else []
    return Shared(
        {name: Entrant([tasks[task] for task in ids]) for name, tasks in kept.items() if ids},
        tuple(name for name in given if scored[name] and not (ids and name in kept)),
    )
