"""A trial's verdict on each vendor, with every attempt, and with what may have made it less than fair."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Literal

from darebench_core.chat.protocol import Reply
from darebench_core.evidence.contents import Settings
from darebench_core.evidence.derived.cutoffs import LaterRecord, cut_at_reveal
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, row_of
from darebench_core.signing.problems import Erased
from darebench_core.spec.model import ModelSpec, same_model
from darebench_core.spec.outcomes import EndReason
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import ModelExchange, Prompted
from darebench_core.values import Frozen
from darebench_reports.analysis.trial_terms import TermResult, decide
from darebench_reports.data.audit_depth import AuditCoverage


class Concern(Frozen):
    """Its words never hold a vendor's name, so that it can be shown while the trial is blind."""

    code: Literal["names_itself", "judge_is_candidate", "served_model_changed"]
    detail: str
    runs: tuple[str, ...] = ()


class ListedAttempt(Frozen):
    run_id: str
    task: str
    repeat: int
    number: int
    started: datetime
    reason: EndReason | None  # None while it is open


class SinceReveal(Frozen):
    """What was recorded once the names were known. It is no part of the result."""

    records: tuple[LaterRecord, ...]
    terms: tuple[TermResult, ...]  # as they would be if those records counted


class VendorReport(Frozen):
    alias: str
    name: str | None = None  # once revealed
    image: str | None
    terms: tuple[TermResult, ...]
    since_reveal: SinceReveal | None = None
    audit: AuditCoverage
    overrides: int
    flags: tuple[Concern, ...] = ()
    attempts: tuple[ListedAttempt, ...]


class TrialReport(Frozen):
    campaign: str
    commitment: str
    revealed: bool
    vendors: tuple[VendorReport, ...]


def report_trial(campaign: CampaignEvidence) -> TrialReport:
    registration = campaign.require_trial()
    vendors = []
    for alias in campaign.aliases:
        runs = list(campaign.runs(alias))
        vendor = report_vendor(campaign, runs)
        with suppress(Erased):  # the verdict stands on records alone
            settings = campaign.settings()
            name = next(
                n
                for n, label in (settings.blinds.vendors if settings.blinds else {}).items()
                if label == alias
            )
            flags = tuple(_concerns(campaign, settings, name, runs))
            vendor = vendor.model_copy(update={"name": None if campaign.blind else name, "flags": flags})
        vendors.append(vendor)
    return TrialReport(
        campaign=campaign.name,
        commitment=registration.digest,
        revealed=not campaign.blind,
        vendors=tuple(vendors),
    )


def report_vendor(campaign: CampaignEvidence, runs: Sequence[Run]) -> VendorReport:
    terms = campaign.require_trial().record.trial.terms
    counted, later = cut_at_reveal(campaign, runs)
    since = SinceReveal(records=later, terms=tuple(decide(term, runs) for term in terms)) if later else None
    return VendorReport(
        alias=runs[0].model.alias,
        image=runs[0].model.image,
        terms=tuple(decide(term, counted) for term in terms),
        since_reveal=since,
        audit=AuditCoverage.of(
            (row.raw_score, row.audit.state, row.audit.depth) for row in map(row_of, counted)
        ),
        overrides=sum(len(run.overrides) for run in runs),
        attempts=tuple(attempt for run in runs for attempt in _attempts(run)),
    )


def _attempts(run: Run) -> Iterator[ListedAttempt]:
    reasons = {end.record.number: end.record.reason for end in run.ends}
    for start in (found.record for found in run.starts):
        yield ListedAttempt(
            run_id=run.id,
            task=run.task.id,
            repeat=run.repeat,
            number=start.number,
            started=start.at,
            reason=reasons.get(start.number),
        )


def _concerns(
    campaign: CampaignEvidence, settings: Settings, name: str, runs: Sequence[Run]
) -> Iterator[Concern]:
    spec = next(model for model in settings.campaign.models if model.name == runs[0].model.alias)
    for judge in (settings.campaign.judge, settings.campaign.meta_judge, settings.campaign.user):
        if judge is not None and same_model(judge, spec):
            yield Concern(code="judge_is_candidate", detail=f"This model is also the {judge.name}.")
    own_names, named = _names_pattern(name, spec), []
    served: dict[str, list[str]] = {}
    for end in (run.end.record for run in runs if run.end):
        attempt = campaign.attempt(end)
        if names_itself(attempt, own_names):
            named.append(end.run_id)
        for model in {reply.served_model for reply in _replies(attempt) if reply.served_model}:
            served.setdefault(model, []).append(end.run_id)
    if named:
        detail = f"The model named itself or its maker in {len(named)} runs, where a judge could read it."
        yield Concern(code="names_itself", detail=detail, runs=tuple(named))
    if len(served) > 1:
        rarer = sorted(served.values(), key=len)[:-1]
        detail = f"Its endpoint said that it served {len(served)} different models."
        yield Concern(
            code="served_model_changed", detail=detail, runs=tuple(sorted({r for ids in rarer for r in ids}))
        )


def _names_pattern(name: str, spec: ModelSpec) -> re.Pattern[str]:
    """The vendor's name, and from an id such as `maker/family3-27b` both the maker and the family."""
    heads = (re.match(r"[A-Za-z]{3,}", part) for part in (name, *spec.model_id.split("/")))
    words = {name, *(head[0] for head in heads if head)}
    return re.compile(
        rf"(?<![A-Za-z])(?:{'|'.join(map(re.escape, sorted(words)))})(?![A-Za-z])", re.IGNORECASE
    )


def names_itself(attempt: Attempt, names: re.Pattern[str]) -> bool:
    """A name that the task's own prompt holds says nothing of who is answering."""
    asked = {
        word.lower()
        for event in attempt.log
        if isinstance(event, Prompted)
        for word in names.findall(event.text)
    }
    parts = ((r.text, r.reasoning, *(call.arguments for call in r.tool_calls)) for r in _replies(attempt))
    texts = chain.from_iterable(parts)
    return any(word.lower() not in asked for text in texts for word in names.findall(text))


def _replies(attempt: Attempt) -> list[Reply]:
    return [event.reply for event in attempt.log if isinstance(event, ModelExchange) and event.reply]
