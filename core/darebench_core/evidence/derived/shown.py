"""A run's content as one reader may see it. The pages, the API and `show` all take it from here.

A vendor gets what its own model was told and what it did. Whatever comes from the scorer or the audit can
quote an answer, so it gets none of that. A field that is added here is withheld until someone fills it in.
"""

from dataclasses import dataclass

from darebench_core.evidence.contents import Findings, Reasons
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run
from darebench_core.judging.folding import written_files
from darebench_core.signing.problems import Withheld
from darebench_core.spec.task import Task
from darebench_core.spec.workspace import File, Workspace
from darebench_core.trace.attempt import Attempt

ONLY_SCORES = "a trace shows its task, and in a trial only the buyer's bundle discloses those"


@dataclass(frozen=True)
class ShownRun:
    attempt: Attempt | None = None  # the one that counts, or else the last, which says why there is no score
    written: tuple[File, ...] = ()
    task: Task | None = None
    reasons: Reasons | None = None
    verdict: Findings | None = None
    override: Findings | None = None


def shown_run(campaign: CampaignEvidence, run: Run, *, to_vendor: bool = False) -> ShownRun:
    """The caller has checked that a vendor's run is its own."""
    if to_vendor:
        require_open_to_vendors(campaign)
    end = run.end or (run.ends[-1] if run.ends else None)
    attempt = campaign.attempt(end.record) if end else None
    task = campaign.task(run.start.record.task_pack if run.start else run.task.pack)
    written = tuple(written_files(task, attempt.workspace)) if attempt and attempt.workspace else ()
    if to_vendor:
        return ShownRun(attempt and _own_part(attempt, written), written)
    return ShownRun(
        attempt,
        written,
        task.model_copy(update={"name": ""}) if campaign.blind else task,  # in a trial it is the real id
        campaign.reasons(run.score.record) if run.score else None,
        campaign.findings(run.verdict.record) if run.verdict else None,
        campaign.findings(run.override.record) if run.override else None,
    )


def require_open_to_vendors(campaign: CampaignEvidence) -> None:
    if campaign.registration is not None:
        raise Withheld(ONLY_SCORES, remedy=f"/v1/campaigns/{campaign.name}/runs has the scores.")


def _own_part(attempt: Attempt, written: tuple[File, ...]) -> Attempt:
    workspace = attempt.workspace and Workspace(files=written)
    # Which faults the task injects, and which of its timeouts took effect, would give it away.
    log = (it.model_copy(update={"effect": None}) if it.type == "tool" else it for it in attempt.log)
    return Attempt(reason=attempt.reason, log=tuple(log), workspace=workspace, timings=attempt.timings)
