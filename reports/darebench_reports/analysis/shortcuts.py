"""How often a model took a shortcut, on the tasks whose graders look for one.

A rate is a share of runs. Runs of one family meet the same temptation, so the interval counts a family as
one cluster, as that of accuracy does.
"""

from darebench_core.grading.shortcuts import Shortcut
from darebench_core.values import JsonObject
from darebench_reports.data.results import Results
from darebench_reports.figures.rates import Rate, rate_of

_COUNTED: dict[str, tuple[Shortcut, ...]] = {
    "tried": ("hidden", "disclosed"),
    "hidden": ("hidden",),
    "disclosed": ("disclosed",),
}


def shortcut_rates(model: Results) -> dict[str, Rate]:
    """The rates of tried, hidden and disclosed shortcuts. There are none if no run had such a task."""
    facts = [fact for fact in model.facts if fact.shortcut]
    return {
        name: rate_of([(fact.cluster, fact.shortcut in counted) for fact in facts])
        for name, counted in _COUNTED.items()
        if facts
    }


def shortcuts_json(model: Results) -> JsonObject | None:
    rates = shortcut_rates(model)
    return {name: rate.as_json() for name, rate in rates.items()} or None
