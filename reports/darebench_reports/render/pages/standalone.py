"""The report as one file. It holds scores and run ids, and no task, trace or artifact."""

from darebench_core.spec.workloads import WORKLOADS
from darebench_reports.analysis.report import Report
from darebench_reports.data.facts import Fact
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import GROUPS_OF
from darebench_reports.render.pages.links import Anchors
from darebench_reports.render.pages.parts.progress import ProgressBar
from darebench_reports.render.pages.parts.report_view import published_view, report_view
from darebench_reports.render.pages.rendering import content_policy, render


def standalone_page(report: Report) -> str:
    return render(
        "standalone",
        policy=content_policy(served=False),
        links=None,
        anchors=Anchors(),
        paper=published_view() if report.published else None,
        listings=[(model, _by_workload(model)) for model in report.ranked],
        **report_view(report, Anchors(), ProgressBar.of(report.models)),
    )


def _by_workload(model: Results) -> list[tuple[str, list[str], list[Fact]]]:
    """Each workload's runs, with the groups that start there."""
    seen: set[str] = set()
    parts = []
    for workload in WORKLOADS:
        if facts := [fact for fact in model.facts if fact.workload == workload and fact.applies]:
            parts.append(
                (str(workload), [group for group in GROUPS_OF[workload] if group not in seen], facts)
            )
            seen.update(GROUPS_OF[workload])
    return parts
