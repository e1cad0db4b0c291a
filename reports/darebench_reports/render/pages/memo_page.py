"""The memo: the decision on two or three sheets, for a reader who knows nothing of DAREBench.

Every table is bounded, so that 32 models or 100 categories print no longer than a few. It holds names, scores
and run ids, and no prompt, answer or trace.
"""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from darebench_core.evidence.reader import CampaignEvidence
from darebench_reports.analysis.breakdown import breakdown
from darebench_reports.analysis.failures import failure_groups
from darebench_reports.analysis.notes import caveats
from darebench_reports.analysis.report import Report
from darebench_reports.data.audit_depth import AuditCoverage
from darebench_reports.data.facts import PASS_MARK
from darebench_reports.data.results import group_names
from darebench_reports.figures import wording
from darebench_reports.render.answer_text import AnswerText
from darebench_reports.render.pages.links import Links
from darebench_reports.render.pages.rendering import content_policy, render
from darebench_reports.render.term_text import term_figures, term_text

_MODELS, _COLUMNS, _GROUPS, _CAUSES, _VENDORS = 8, 3, 10, 5, 4


class MemoAudit(NamedTuple):
    scored: int
    states: Counter[str]
    removals: list[tuple[str, int]]  # by flag
    overruled: int  # runs whose credit a reviewer removed
    coverage: AuditCoverage


def memo_page(report: Report, pages: str, command: Callable[..., str], *, needs_view: bool) -> str:
    """`pages` is where traces are served, and `command` writes a command that reaches the same store."""
    answer = AnswerText(report.answer, report.volume, _MODELS)
    models = {model.name: model for model in report.models}
    ranked = [model.name for model in report.ranked if not model.scripted] or list(models)
    cheaper = report.answer.cheaper_rival
    first = [each.model for each in report.answer.standings]
    order = list(dict.fromkeys([*first[:1], *([cheaper.model] if cheaper else []), *first, *ranked]))
    by = report.by
    if by == "workload" and not report.mix and len(group_names(report.models, "category")) > 1:
        by = "category"
    groups = breakdown(report.models, by)
    weight = report.mix or {}
    largest = sorted(groups, key=lambda group: (-weight.get(group.name, 0), -group.tasks))[:_GROUPS]
    subject = models[order[0]] if order else None
    audit = _audit(report)
    campaigns = {model.entry.campaign: model.source for model in report.models if model.source}
    notes = [*caveats(report.models, own_tasks=False, as_zero=True), *report.pricing_notes]
    ends = [fact.span[1] for model in report.models for fact in model.facts if fact.span]
    return render(
        "memo",
        policy=content_policy(served=False),
        links=None,
        report=report,
        text=answer,
        last_run=datetime.fromtimestamp(max(ends), UTC).date() if ends else None,
        tasks=len({f.task for model in report.models for f in model.facts if f.status != "not_applicable"}),
        priced_on=sorted({str(m.priced_on) for m in report.models if m.priced_on and not m.scripted}),
        by=by,
        groups=[group for group in groups if any(group is each for each in largest)],
        more_groups=len(groups) - len(largest),
        columns=order[:_COLUMNS],
        subject=subject,
        # A check's name comes from a task, and a blind trial hides what its tasks are about.
        failures=failure_groups(subject, read_content=not _is_blind(subject.source)) if subject else [],
        causes=_CAUSES,
        pass_mark=PASS_MARK,
        traces=Links(pages, subject.entry.campaign if subject else ""),
        needs_view=needs_view,
        audit=audit,
        vendors={name: report.vendors[name] for name in order[:_VENDORS] if name in report.vendors},
        term_text=term_text,
        term_figures=term_figures,
        campaigns=list(campaigns.values()),
        notes=[note for note in notes if note not in (audit.coverage.sentence, *answer.sentences)],
        command=command,
    )


def _is_blind(campaign: CampaignEvidence | None) -> bool:
    return campaign is not None and campaign.blind


def _audit(report: Report) -> MemoAudit:
    facts = [fact for model in report.models for fact in model.facts if fact.raw is not None]
    removed = (fact for fact in facts if fact.audit == "removed" and not fact.reviewed)
    flags = Counter(wording.flag(fact.flags[0] if fact.flags else "unsupported_credit") for fact in removed)
    return MemoAudit(
        scored=len(facts),
        states=Counter(fact.audit for fact in facts),
        removals=flags.most_common(),
        overruled=sum(fact.audit == "removed" and fact.reviewed for fact in facts),
        coverage=AuditCoverage.of((fact.raw, fact.audit, fact.depth) for fact in facts),
    )
