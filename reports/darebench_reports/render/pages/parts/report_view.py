"""The values that the report's template needs, whether the page is served or written to a file."""

from typing import Any

from darebench_reports.analysis.report import Report
from darebench_reports.published import published_frontiers
from darebench_reports.render.agent_sheets import agent_sheets
from darebench_reports.render.answer_text import AnswerText
from darebench_reports.render.group_sheets import choice_sheet
from darebench_reports.render.pages.links import Anchors, Links
from darebench_reports.render.pages.parts.heat_map import group_maps, heat_maps, published_heat_maps
from darebench_reports.render.pages.parts.plots import plots_of
from darebench_reports.render.pages.parts.progress import ProgressBar
from darebench_reports.render.sheets import (
    frontier_note,
    label,
    ownership_sheet,
    profile_sheets,
    summary_sheet,
)


def report_view(report: Report, links: Links | Anchors, progress: ProgressBar) -> dict[str, Any]:
    """A vendor sees only its own model, so it is told of no choice."""
    models = {model.name: model for model in report.models}
    to_vendor = isinstance(links, Links) and links.to_vendor
    return {
        "report": report,
        "answer": AnswerText(report.answer, report.volume).sheet if report.models and not to_vendor else None,
        "choices": choice_sheet(report),
        "group_maps": list(group_maps(report, links)),
        "progress": progress,
        "maps": list(heat_maps(report, links)),
        "plots": plots_of(
            report.frontiers, lambda name, group: links.evidence(models[name], group, plot=group)
        ),
        "frontier_note": frontier_note(report),
        "summary": summary_sheet(report),
        "by_agent": agent_sheets(report.by_agent),
        "ownership": ownership_sheet(report),
        "profile": list(profile_sheets(report)),
        "model_links": {name: links.model(m) for m in report.models for name in (m.name, label(m))},
    }


def published_view() -> dict[str, Any]:
    plots = plots_of(published_frontiers(), lambda name, group: None)
    return {"maps": list(published_heat_maps()), "plots": plots}
