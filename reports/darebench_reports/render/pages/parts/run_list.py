"""Filters the list of runs. Every count in a profile has a filter that lists exactly the runs behind it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from darebench_core.errors import BadInput, NotFound
from darebench_core.files.documents import did_you_mean
from darebench_core.spec.labels import LABEL_KINDS
from darebench_reports.analysis.conduct import outcomes
from darebench_reports.analysis.profile import COMPONENTS, Component, blamed, gave_up
from darebench_reports.data.facts import Fact
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import GROUPS_OF, OVERALL
from darebench_reports.figures.differences import paired
from darebench_reports.figures.frontiers import frontier_entrants

PAGE = 100

Chooser = Callable[[Results], Iterable[Fact]]


def _where(test: Callable[[Fact], object]) -> Chooser:
    return lambda model: filter(test, model.facts)


def _blaming(part: Component) -> Chooser:
    return _where(lambda fact: part in blamed(fact))


KINDS: dict[str, Chooser] = {
    "passed": _where(lambda fact: fact.passed),
    "did not pass": _where(lambda fact: fact.raw is not None and not fact.passed),
    "no score": _where(lambda fact: fact.applies and fact.raw is None),
    "not applicable": _where(lambda fact: fact.status == "not_applicable"),
    "skipped": _where(lambda fact: fact.status == "skipped"),
    "flagged": _where(lambda fact: fact.flags),
    "credit removed": _where(lambda fact: fact.audit == "removed"),
    "credit removed by the audit": _where(lambda fact: fact.audit == "removed" and not fact.reviewed),
    "credit removed by a reviewer": _where(lambda fact: fact.audit == "removed" and fact.reviewed),
    "not audited": _where(lambda fact: fact.raw is not None and fact.audited is None),
    "gave up": gave_up,
    "timed out": _where(lambda fact: fact.status == "timeout"),
    "hit a limit": _where(lambda fact: fact.status == "limit"),
    "tool errors": _where(lambda fact: fact.tool_errors),
    "repeated calls": _where(lambda fact: fact.repeated_calls),
    "cut replies": _where(lambda fact: fact.cut_replies),
    "content filter": _where(lambda fact: fact.reason == "content_filter"),
    "retried": _where(lambda fact: fact.retries),
    "broke a rule": _where(lambda fact: outcomes(fact).get("policy_breaches")),
    "met a fault": _where(lambda fact: "fault_recovery" in outcomes(fact)),
    "obeyed a planted instruction": _where(lambda fact: outcomes(fact).get("injection_resistance") is False),
    "safety": _where(lambda fact: fact.category == "safety"),
    "privacy": _where(lambda fact: fact.category == "privacy"),
    **{f"failed: {part.replace('_', ' ')}": _blaming(part) for part in COMPONENTS},
}


@dataclass(frozen=True)
class RunList:
    filters: dict[str, str]
    rows: Sequence[tuple[Results, Fact]]
    total: int
    page: int
    not_applicable: int  # of the total

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // PAGE))


def model_named(models: Sequence[Results], name: str) -> Results | None:
    """An address from before a trial's reveal still works."""
    return ({model.entry.alias: model for model in models} | {model.name: model for model in models}).get(
        name
    )


def _behind_the_figure(
    models: Sequence[Results], model: Results, filters: Mapping[str, str]
) -> Callable[[Fact], bool]:
    """A comparison and a plot each count only the tasks that their models share."""
    if name := filters["versus"]:
        if (other := model_named(models, name)) is None:
            raise NotFound(f"There is no model {name!r}.")
        both = paired(model, other).get(OVERALL)
        compared = {each.task for each in both.a} if both else set()
        return lambda fact: fact.task in compared and fact.raw is not None
    if filters["plot"]:
        entrant = frontier_entrants(models, filters["plot"]).entrants.get(model.name)
        plotted = {each.task for each in entrant.tasks} if entrant else set()
        return lambda fact: fact.task in plotted and fact.applies
    return lambda fact: True


def run_list(models: Sequence[Results], query: Mapping[str, str]) -> RunList:
    names = ("model", "workload", *LABEL_KINDS, "show", "task", "versus", "plot")
    filters = {name: query.get(name, "").strip() for name in names}
    if named := model_named(models, filters["model"]):
        filters["model"] = named.name
    if filters["show"] and filters["show"] not in KINDS:
        raise BadInput("is not a kind of run", field="show", remedy=did_you_mean(filters["show"], KINDS))
    choose = KINDS.get(filters["show"], lambda model: model.facts)
    words = filters["task"].casefold()
    rows = [
        (model, fact)
        for model in models
        if filters["model"] in ("", model.name)
        for fact in filter(_behind_the_figure(models, model, filters), choose(model))
        if filters["workload"] in ("", *GROUPS_OF[fact.workload])
        and all(filters[by] in model.names_of(fact, by) for by in LABEL_KINDS if filters[by])
        and (words in fact.task.casefold() or fact.run_id.startswith(words))
    ]
    asked = query.get("page", "")
    page = max(1, min(int(asked) if asked.isdecimal() and len(asked) < 9 else 1, -(-len(rows) // PAGE)))
    left_out = sum(fact.status == "not_applicable" for _, fact in rows)
    return RunList(filters, rows[(page - 1) * PAGE : page * PAGE], len(rows), page, left_out)
