"""Results by the user's own categories, tags or families: each model's figures, and the choice, in each."""

from collections.abc import Sequence
from dataclasses import dataclass

from darebench_core.spec.labels import By
from darebench_core.spec.workloads import WORKLOADS
from darebench_reports.analysis.recommending.answer import ReportAnswer, answer_of
from darebench_reports.data.results import Results, group_names
from darebench_reports.figures.matrix import Cell, cell_of


@dataclass(frozen=True)
class GroupResults:
    name: str
    tasks: int
    cells: dict[str, Cell]  # by model, for those that have tasks here
    answer: ReportAnswer  # on this group alone, whatever a trial's terms say


def breakdown(models: Sequence[Results], by: By) -> list[GroupResults]:
    names = group_names(models, by)
    found = []
    for name in [each for each in WORKLOADS if each in names] if by == "workload" else names:
        given = {model.name: tasks for model in models if (tasks := model.tasks_in(name, by))}
        size = len({task.task for tasks in given.values() for task in tasks})
        cells = {model: cell_of(tasks) for model, tasks in given.items()}
        found.append(GroupResults(name, size, cells, answer_of(models, {}, {name: 1}, by)))
    return found
