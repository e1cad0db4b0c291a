"""Decides whether model B is better than model A.

The two are paired on the tasks that both have a score for, which takes the tasks' difficulty out of the
difference. The p-values are corrected for every comparison that is shown.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from darebench_core.errors import BadInput
from darebench_core.spec.labels import By
from darebench_reports.analysis.notes import caveats
from darebench_reports.data.decision import Decided
from darebench_reports.data.results import Results, require_labels
from darebench_reports.data.task_means import OVERALL, TaskMeans, known_mean
from darebench_reports.figures.differences import Paired, is_assured, paired, side_by_side
from darebench_reports.figures.matrix import Figure, accuracy_of
from darebench_reports.stats.intervals import ALPHA, holm

Verdict = Literal["better", "worse", "cannot tell"]


@dataclass(frozen=True)
class Contrast:
    a: float  # accuracy on the shared tasks, in percent
    b: float
    difference: Figure  # B minus A, in points; the interval is not corrected
    p_value: float  # corrected
    verdict: Verdict  # on B
    cost_usd_a: float | None  # per task, on the shared tasks; None unless every run's is known
    cost_usd_b: float | None
    cost_at_least_usd_a: float | None  # otherwise, that of the requests that are known
    cost_at_least_usd_b: float | None
    reversible: bool  # the runs with no score or no verdict could reverse the difference
    a_if_upheld: float  # with the credit of A that is pending


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    groups: dict[str, Contrast]
    missing_runs: int  # of B, and B's lack of tasks that A has a score for
    notes: list[str]
    b_accuracy: Figure  # on all that both were given, whether or not A has a score there
    by: By = "workload"  # what `groups` are, besides the totals
    skipped_runs: int = 0  # of either
    decision: Decided | None = None  # that of B's `stop`, if it was run against A as A stands now


def verdict_of(difference: Figure, p_value: float) -> Verdict:
    if p_value >= ALPHA or not difference.mean:
        return "cannot tell"
    return "better" if difference.mean > 0 else "worse"


def compare(pairs: Sequence[tuple[Results, Results]], by: By = "workload") -> list[Comparison]:
    require_labels([a for a, _ in pairs], by)
    shared = [_shared(a, b, by) for a, b in pairs]
    # A total that holds the same tasks as another group is the same test, and is corrected for once.
    tests = {
        _test(at, both): both.difference() for at, groups in enumerate(shared) for both in groups.values()
    }
    corrected = dict(zip(tests, holm([p for _, p in tests.values()]), strict=True))
    found = []
    for at, (a, b) in enumerate(pairs):
        given = side_by_side(a, b, [task for task in a.tasks if task in b.tasks], by)
        groups = {
            group: _contrast(both, given[group], tests[_test(at, both)][0], corrected[_test(at, both)])
            for group, both in shared[at].items()
        }
        accuracy = accuracy_of(given[OVERALL].b)
        notes = caveats([a, b], own_tasks=False)
        skipped = a.skipped_runs + b.skipped_runs
        found.append(
            Comparison(a.name, b.name, groups, _missing(a, b), notes, accuracy, by, skipped, _decided(a, b))
        )
    return found


def _decided(a: Results, b: Results) -> Decided | None:
    record = b.source.decision if b.source else None
    if not (b.decision and record and b.decision.baseline == f"{a.entry.campaign}/{a.entry.alias}"):
        return None
    then, now = record.baseline or {}, {t.task: t.if_upheld for t in a.tasks.values() if t.score is not None}
    is_same = then.keys() == now.keys() and all(abs(then[task] - (now[task] or 0)) < 1e-9 for task in then)
    return b.decision if is_same else None


def _shared(a: Results, b: Results, by: By) -> dict[str, Paired]:
    if groups := paired(a, b, by):
        return groups
    remedy = "Run both on the same tasks. `darebench runs NAME` shows which have a score."
    raise BadInput(f"{a.name} and {b.name} share no scored task", remedy=remedy)


def _test(pair: int, both: Paired) -> tuple[int, tuple[str, ...]]:
    return pair, tuple(sorted(task.task for task in both.a))


def _contrast(both: Paired, given: Paired, difference: Figure, p_value: float) -> Contrast:
    a, b = (100 * (known_mean(task.score for task in side) or 0) for side in (both.a, both.b))
    (cost_a, least_a), (cost_b, least_b) = _cost(both.a), _cost(both.b)
    verdict = verdict_of(difference, p_value)
    ahead, behind = (given.b, given.a) if verdict == "better" else (given.a, given.b)
    reversible = verdict != "cannot tell" and not is_assured(ahead, behind)
    verdict = "cannot tell" if reversible else verdict
    upheld = 100 * (known_mean(task.if_upheld for task in both.a) or 0)
    return Contrast(a, b, difference, p_value, verdict, cost_a, cost_b, least_a, least_b, reversible, upheld)


def _cost(tasks: Sequence[TaskMeans]) -> tuple[float | None, float | None]:
    """The mean cost, or else its lower bound."""
    least = known_mean(task.least_cost for task in tasks)
    return (least, None) if all(task.cost == task.least_cost for task in tasks) else (None, least or None)


def _missing(a: Results, b: Results) -> int:
    planned = {fact.task for fact in b.facts}
    dropped = sum(task.score is not None and task.task not in planned for task in a.tasks.values())
    return dropped + sum(task.missing for task in b.tasks.values())
