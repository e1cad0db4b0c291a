"""One function for each page."""

from itertools import zip_longest
from typing import Any

from starlette.responses import Response

from darebench_core.errors import BadInput, DareError, NotFound
from darebench_core.spec.workloads import WORKLOADS
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.conduct import conduct_of
from darebench_reports.analysis.failures import failure_groups
from darebench_reports.analysis.notes import caveats
from darebench_reports.analysis.profile import profile_of
from darebench_reports.analysis.recommending.needs import Constraints, mix_of, read_amount
from darebench_reports.analysis.recommending.recommendation import recommend
from darebench_reports.analysis.report import Report
from darebench_reports.data.facts import PASS_MARK
from darebench_reports.data.results import Results, group_names
from darebench_reports.published import NOTES
from darebench_reports.render import verdict_sheets
from darebench_reports.render.conduct_sheets import conduct_lines
from darebench_reports.render.pages.parts.heat_map import COLUMNS
from darebench_reports.render.pages.parts.report_view import published_view, report_view
from darebench_reports.render.pages.parts.run_list import KINDS, model_named, run_list
from darebench_reports.render.pages.visit import Visit
from darebench_reports.render.sheets import label, tasks_text

_CATEGORIES_SHOWN_UNASKED = 8
_LIMIT_FIELDS = {"--budget": "budget", "--min-accuracy": "accuracy", "--max-latency": "latency"}


def campaigns(visit: Visit) -> Response:
    found, refused = [], []
    for name in visit.campaign_names():
        try:
            campaign = visit.evidence.open(name)
            found.append((campaign.plan.at, name, visit.progress_of(campaign, visit.report_on(campaign))))
        except DareError as error:
            refused.append((name, visit.explain(error)))
    return visit.page("campaigns", campaigns=sorted(found, reverse=True), refused=refused)


def published(visit: Visit) -> Response:
    return visit.page("published", notes=NOTES, **published_view())


def report(visit: Visit) -> Response:
    models = visit.report.models
    few = 1 < len(group_names(models, "category")) <= _CATEGORIES_SHOWN_UNASKED
    found = Report(models, by=visit.grouping("category" if few else "workload"))
    values = report_view(found, visit.links, visit.progress_of(visit.campaign, found))
    return visit.page("report", groupings=visit.groupings, **values)


def progress(visit: Visit) -> Response:
    return visit.page("progress", progress=visit.progress_of(visit.campaign, visit.report))


def _model(visit: Visit, alias: str) -> Results:
    if found := model_named(visit.report.models, alias):
        return found
    raise NotFound(f"There is no model {alias!r} in {visit.campaign.name}.")


def model(visit: Visit) -> Response:
    found = _model(visit, visit.request.path_params["alias"])
    cells = visit.report.cells[found.name]
    return visit.page(
        "model",
        model=found,
        cells={group: cells[group] for group in COLUMNS if group in cells and cells[group].planned},
        counts=visit.report.counts[found.name],
        profile=profile_of(found, visit.report.models),
        conduct=conduct_lines(conduct_of(found)),
        failures=failure_groups(found, read_content=visit.sees_everything),
        notes=caveats([found]),
        pass_mark=PASS_MARK,
        tasks_text=tasks_text,
        blind=visit.campaign.blind,
    )


def comparison(visit: Visit) -> Response:
    models, query = visit.report.models, visit.request.query_params
    if len(models) < 2:
        return visit.page("compare", models=models, found=None, problem="This campaign has one model.")
    best = visit.report.ranked
    form: dict[str, Any] = {"by": visit.grouping(), "groupings": visit.groupings}
    a, b = (_model(visit, query.get(side) or best[at].name) for at, side in enumerate("ab"))
    try:
        if a is b:
            raise BadInput("Choose two different models.")
        (found,) = compare([(a, b)], visit.grouping())
    except BadInput as error:
        return visit.page("compare", models=models, a=a, b=b, found=None, problem=str(error), **form)
    summary = verdict_sheets.comparison_summary(found)
    reach = max(
        abs(end or 0) for each in found.groups.values() for end in (each.difference.low, each.difference.high)
    )
    groups = [group for group in COLUMNS if group in found.groups] if found.by == "workload" else found.groups
    return visit.page(
        "compare", models=models, a=a, b=b, found=found, summary=summary, reach=reach, groups=groups, **form
    )


def recommendation(visit: Visit) -> Response:
    models, query, by = visit.report.models, visit.request.query_params, visit.grouping()
    names = (
        [each for each in WORKLOADS if each in visit.report.groups]
        if by == "workload"
        else group_names(models, by)
    )
    # A category may be called `budget`, so its field has a longer name.
    fields = {name: name if by == "workload" else f"{by}:{name}" for name in names}
    amounts, errors, found = {}, {}, None
    for field in (*fields.values(), *_LIMIT_FIELDS.values()):
        try:
            if text := query.get(field, "").strip():
                amounts[field] = read_amount(text, field)
        except BadInput as error:
            errors[field] = error.cause
    budget, accuracy, latency = map(amounts.get, _LIMIT_FIELDS.values())
    try:
        limits = Constraints(budget, accuracy, latency, "on_prem" in query)
    except BadInput as error:
        errors[_LIMIT_FIELDS[error.field or ""]] = error.cause
    weights = {name: amounts[field] for name, field in fields.items() if field in amounts}
    try:
        mix = mix_of(weights, by) if weights else None
    except BadInput as error:
        errors["--mix"] = f"This {error.cause}. {error.remedy}"
    if not errors:
        found = recommend(models, mix, limits, by)
    return visit.page(
        "recommend",
        400 if errors else 200,
        found=found,
        by=by,
        fields=fields,
        errors=errors,
        groupings=visit.groupings,
        as_run=found.mix if found and not weights else {},
        fraction=accuracy if accuracy and accuracy <= 1 else None,
        words=verdict_sheets,
        model_links={model.name: visit.links.model(model) for model in models},
    )


def runs(visit: Visit, problem: str = "") -> Response:
    found, query = visit.report, visit.request.query_params
    listing, ticked = run_list(found.models, query), set(query.getlist("run"))
    away = ticked - {fact.run_id for _, fact in listing.rows}
    return visit.page(
        "runs",
        400 if problem else 200,
        problem=problem,
        listing=listing,
        ticked=ticked,
        elsewhere=[(model, fact) for model in found.models for fact in model.facts if fact.run_id in away],
        models={model.name: label(model) for model in found.models},
        groups=[group for group in COLUMNS[:-1] if group in found.groups],
        labels={by: group_names(found.models, by) for by in visit.groupings[1:]},
        kinds=list(KINDS),
    )


def run(visit: Visit) -> Response:
    return visit.page("run", view=visit.run(visit.request.path_params["run"]))


def pair(visit: Visit) -> Response:
    chosen = visit.request.query_params.getlist("run")
    if len(chosen) != 2:
        return runs(visit, f"Side by side takes two runs, and you ticked {len(chosen)}.")
    views = [visit.run(run_id) for run_id in chosen]
    return visit.page("pair", views=views, rows=list(zip_longest(*(view.items for view in views))))
