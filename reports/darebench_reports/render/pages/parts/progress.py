"""Where a campaign stands: its counts, its phase, and why it is not going on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from darebench_core.evidence import layout
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.scopes import Scope
from darebench_reports.analysis.report import ModelRunCounts
from darebench_reports.data.results import Results

_QUIET = timedelta(hours=1)


class Halt(NamedTuple):
    """Nothing is at work on a campaign."""

    phase: str
    cause: str = ""


@dataclass(frozen=True)
class ProgressBar:
    models: int
    due: int  # runs that apply
    scored: int
    running: int
    waiting: int
    failed: int  # runs that ended with no score
    unaudited: int
    pending: int
    removed: int  # by the audit
    overruled: int  # runs whose credit a reviewer removed
    unsigned: bool
    halt: Halt | None
    quiet_since: datetime | None  # a controller that is killed leaves no word of it

    @classmethod
    def of(
        cls, models: Sequence[Results], told: Halt | None = None, *, to_vendor: bool = False
    ) -> "ProgressBar":
        """`told` is how the controller says that it ended. A cause can name a rival, so no vendor gets it."""
        counts = [ModelRunCounts.of(model) for model in models]
        facts = [fact for model in models for fact in model.facts]
        running = sum(fact.running for fact in facts)
        waiting = sum(each.waiting for each in counts) - running
        overruled = sum(fact.audit == "removed" and fact.reviewed for fact in facts)
        halt, quiet_since = None, None
        sources = {model.entry.campaign: model.source for model in models if model.source}
        if len(sources) == 1 and any(each.missing for each in counts):
            (campaign,) = sources.values()
            halt = told or (_halt_of(campaign, is_idle=not running) if running + waiting else None)
            ends = (datetime.fromtimestamp(fact.span[1], UTC) for fact in facts if fact.span)
            last = max([campaign.plan.at, *(epoch.record.at for epoch in campaign.epochs), *ends])
            quiet_since = last if datetime.now(UTC) - last > _QUIET else None
        return cls(
            models=len(models),
            due=sum(each.due for each in counts),
            scored=sum(each.scored for each in counts),
            running=running,
            waiting=waiting,
            failed=sum(each.infra_error + each.unscored for each in counts),
            unaudited=sum(each.unaudited for each in counts),
            pending=sum(each.pending for each in counts),
            removed=sum(each.removed for each in counts) - overruled,
            overruled=overruled,
            unsigned=any(model.unsigned for model in models),
            halt=Halt(halt.phase) if halt and to_vendor else halt,
            quiet_since=quiet_since,
        )

    @property
    def under_way(self) -> bool:
        return self.halt is None and self.running + self.waiting > 0

    @property
    def may_change(self) -> bool:
        """A halted campaign can be resumed, and verdicts come after scores."""
        return self.scored < self.due or self.unaudited + self.pending > 0

    @property
    def state(self) -> str:
        left = self.running + self.waiting
        numbers = {
            **({"unfinished": left} if self.halt else {"started": self.running, "waiting": self.waiting}),
            "ended with no score": self.failed,
            "not audited yet": self.unaudited,
            "awaiting a verdict": self.pending,
        }
        text = ", ".join(f"{number:,} {words}" for words, number in numbers.items() if number)
        return f"{self.halt.phase}: {text}" if self.halt else text or "complete"


def _halt_of(campaign: CampaignEvidence, *, is_idle: bool) -> Halt | None:
    if campaign.imported:
        return Halt("imported", "The import has no result for these runs.")
    last = campaign.epochs[-1].record
    if last.action == "cancel":
        return Halt("cancelled", f"It was cancelled by {last.by} at {last.at:%Y-%m-%d %H:%M} UTC.")
    if last.action == "register":
        return Halt("registered", "The trial is registered, and has not been run.")
    # A controller seals its epoch as it leaves, however the work went.
    if is_idle and last.key not in Scope(campaign.objects, layout.campaign_scope(campaign.name)).unsealed():
        return Halt("stopped", "It stopped before every run had a score. Run it again to resume it.")
    return None
