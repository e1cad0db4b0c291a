"""Comparisons and recommendations in words and tables, for the terminal and the pages alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from darebench_core.plurals import counted
from darebench_reports.analysis.comparing.comparison import Comparison
from darebench_reports.analysis.recommending.shortlist import Lead
from darebench_reports.data.task_means import OVERALL
from darebench_reports.figures import wording as w
from darebench_reports.render.sheets import Sheet

if TYPE_CHECKING:  # recommending needs NumPy, and comparing does not
    from darebench_reports.analysis.recommending.recommendation import Recommendation, Routing, Single

_REVERSIBLE = "The runs with no final score could reverse that lead."


def comparison_sheet(found: Comparison) -> Sheet:
    rows = [
        [
            group,
            each.verdict,
            str(each.difference.n),
            w.points(each.a),
            w.points(each.b),
            w.change(each.difference),
            "<0.001" if each.p_value < 0.001 else f"{each.p_value:.3f}",
        ]
        for group, each in found.groups.items()
    ]
    header = (found.by, "B is", "tasks", "A", "B", "B − A [95%]", "p")
    caption = (
        "On shared tasks. The verdict and p allow for all the comparisons made (Holm); the interval does not."
    )
    if groups := [group for group, each in found.groups.items() if each.reversible]:
        caption += f" Runs with no final score could reverse the difference in {w.listed(groups)}."
    return Sheet(f"A: {found.a}   B: {found.b}", caption, header, rows, 2)


def comparison_summary(found: Comparison) -> str:
    overall = found.groups[OVERALL]
    head = (
        f"Cannot tell {found.b} from {found.a}"
        if overall.verdict == "cannot tell"
        else f"{found.b} is {overall.verdict} than {found.a}"
    )
    cost_a = w.cost(overall.cost_usd_a, overall.cost_at_least_usd_a)
    cost_b = w.cost(overall.cost_usd_b, overall.cost_at_least_usd_b)
    cost = "" if w.UNKNOWN in (cost_a, cost_b) else f", at {cost_b} a task against {cost_a}"
    tasks = counted(overall.difference.n, "shared task")
    return f"{head} overall: {w.change(overall.difference)} points on {tasks}{cost}." + (
        f" {_REVERSIBLE}" if overall.reversible else ""
    )


def _lead(lead: Lead, where: str = "") -> str:
    verdict = "cannot tell them apart" if lead.verdict == "cannot tell" else lead.verdict
    gap = ", but the runs with no final score could close that gap" if lead.reversible else ""
    return f"Against {lead.over}{where}: {w.change(lead.points)} points{gap}, so {verdict}."


def _terms(found: "Single | Routing") -> str:
    cost = w.counted_cost(found.cost_usd, found.cost_at_least_usd)
    spend = f"cost {cost} and {w.duration(found.seconds)} a task"
    return f"Accuracy {w.with_span(found.accuracy)} on {counted(found.accuracy.n, 'task')}, {spend}."


def single_lines(found: "Recommendation", single: "Single") -> Iterator[str]:
    yield _terms(single)
    if single.chance_best is None:
        yield "It is the only model that qualifies."
    elif found.is_clear:
        yield f"Chance that it is the most accurate of those that qualify: {w.chance(single.chance_best)}."
    if single.lead:
        yield _lead(single.lead)


def routing_lines(routing: "Routing") -> Iterator[str]:
    yield _terms(routing)
    if routing.held_out_accuracy is None:
        yield "There are too few tasks to test the routing on any that did not choose it."
    else:
        yield f"On tasks that took no part in the choice: {w.with_span(routing.held_out_accuracy)}."
    if routing.lead:
        yield _lead(routing.lead, ", on those tasks")


NO_GAIN = "Routing adds nothing: the best route gives all the work to that model."


def routing_sheet(found: "Recommendation", routing: "Routing") -> Sheet:
    rows = [
        [
            workload,
            choice.model,
            f"{found.mix[workload]:.0%}",
            w.with_span(choice.accuracy),
            str(choice.accuracy.n),
            w.counted_cost(choice.cost_usd, choice.cost_at_least_usd),
            choice.lead.verdict if choice.lead else w.NONE,
        ]
        for workload, choice in routing.routes.items()
    ]
    header = (found.by, "model", "share", "accuracy", "tasks", "cost", "against the rest")
    return Sheet("Best routing", "", header, rows, 2)
