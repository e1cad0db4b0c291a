"""Which of a trial's records came before its reveal.

Whoever knows the names could favour one, so the terms are decided on what was recorded before. A reviewer's
clock need not agree with the controller's, so the reveal lists those records and does not rely on times.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from darebench_core.evidence.objects import Stored
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.records import Override, RunRecord
from darebench_core.evidence.runs import Run
from darebench_core.signing.problems import Altered
from darebench_core.values import Frozen

_PARTS = ("starts", "ends", "scores", "verdicts", "overrides")
_DIGITS = 32


class LaterRecord(Frozen):
    run_id: str
    task: str
    kind: str
    at: datetime
    by: str | None  # the reviewer


def listing(campaign: CampaignEvidence, alias: str) -> dict[str, tuple[str, ...]]:
    """What a Cutoff holds."""
    return {run.id: tuple(found.digest[:_DIGITS] for found in _records(run)) for run in campaign.runs(alias)}


def cut_at_reveal(
    campaign: CampaignEvidence, runs: Sequence[Run]
) -> tuple[list[Run], tuple[LaterRecord, ...]]:
    """One vendor's runs as they stood at the reveal, and the records that were added since."""
    stood = _test_of(campaign, runs)
    earlier, later = [], []
    for run in runs:
        parts: dict[str, Any] = {part: tuple(filter(stood, getattr(run, part))) for part in _PARTS}
        earlier.append(replace(run, **parts))
        for record in (found.record for found in _records(run) if not stood(found)):
            by = record.by if isinstance(record, Override) else None
            later.append(LaterRecord(run_id=run.id, task=run.task.id, kind=record.kind, at=record.at, by=by))
    return earlier, tuple(later)


def _test_of(campaign: CampaignEvidence, runs: Sequence[Run]) -> Callable[[Stored[RunRecord]], bool]:
    if (reveal := campaign.reveal) is None:
        return lambda _: True
    if (cutoff := campaign.cutoff(runs[0].model.alias)) is None:
        return lambda found: found.record.at <= reveal.at
    listed = {digest for digests in cutoff.runs.values() for digest in digests}
    if gone := listed - {found.digest[:_DIGITS] for run in runs for found in _records(run)}:
        run_id = next(run_id for run_id, digests in cutoff.runs.items() if gone.intersection(digests))
        raise Altered("removed", cutoff.key, f"run {run_id} has lost a record that it had at the reveal")
    return lambda found: found.digest[:_DIGITS] in listed


def _records(run: Run) -> Iterator[Stored[RunRecord]]:
    for part in _PARTS:
        yield from getattr(run, part)
