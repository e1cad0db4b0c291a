"""Rulings by people. An override beats a verdict, and leaves the raw score as it is."""

import threading
from itertools import islice

from darebench_auditor.review.scored_run import score_of
from darebench_auditor.review.verdict_writer import VerdictWriter
from darebench_core.errors import BadInput, NotFound
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.rulings import ReviewerRuling
from darebench_core.evidence.runs import Run
from darebench_core.plurals import counted
from darebench_core.trace.steps import build_trace

_ORDER = ("pending", "removed", "upheld")
_LONGEST_NAME = 200
_ONE_RULING_AT_A_TIME = threading.Lock()


def awaiting_review(campaign: CampaignEvidence) -> list[Run]:
    """Credit that a rule or the meta-judge questioned and no person has ruled on, undecided runs first."""
    states = ((run.verdict.record.state, run) for run in campaign.runs() if run.verdict and not run.override)
    flagged = [(_ORDER.index(state), run) for state, run in states if state in _ORDER]
    return [run for _, run in sorted(flagged, key=lambda each: each[0])]


def check_reviewer(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        remedy = f"Give one line of 1 to {_LONGEST_NAME} characters."
        raise BadInput("an override needs the reviewer's name", field="--by", remedy=remedy)
    return name


def override(
    writer: VerdictWriter, run: Run, *, supported: bool, by: str, reason: str, steps: tuple[int, ...] = ()
) -> Run:
    if not reason.strip():
        raise BadInput("an override needs a reason", field="--reason", remedy="Say what the evidence shows.")
    if steps:
        check_steps(writer.evidence.open(run.campaign), run, steps)
    return writer.overrule(run, supported, check_reviewer(by), reason.strip(), steps)


def check_steps(campaign: CampaignEvidence, run: Run, steps: tuple[int, ...]) -> None:
    count = len(build_trace(campaign.attempt(run.end.record).log).steps) if run.end and steps else 0
    for step in steps:
        if not 1 <= step <= count:
            raise BadInput(f"the run has {counted(count, 'step')}, and no step {step}", field="--steps")


def enter_ruling(writer: VerdictWriter, ruling: ReviewerRuling) -> Run:
    """The caller has made sure who the reviewer is."""
    with _ONE_RULING_AT_A_TIME:
        run = find_run(writer.evidence.open(ruling.campaign), ruling.run_id)
        remedy = "Read the run as it stands now, and rule again if that is needed."
        if run.score is None or run.score.digest != ruling.score:
            raise BadInput("the run has been regraded since this page was opened", remedy=remedy)
        if len(run.overrides) != ruling.after:
            raise BadInput("the run has been ruled on since this page was opened", remedy=remedy)
        return override(
            writer, run, supported=ruling.supported, by=ruling.by, reason=ruling.reason, steps=ruling.steps
        )


def find_run(campaign: CampaignEvidence, run_id: str) -> Run:
    ids = (slot.run_id for alias in campaign.aliases for slot in campaign.slots(alias))
    found = list(islice(campaign.runs(wanted={it for it in ids if run_id and it.startswith(run_id)}), 2))
    if len(found) != 1:
        cause = (
            f"{'several runs' if found else 'no runs'} of {campaign.name} have ids that start with {run_id!r}"
        )
        raise NotFound(cause, field="--run", remedy=f"`darebench runs {campaign.name}` lists them.")
    if score_of(found[0]) is None:
        remedy = "Finish or regrade the campaign first."
        raise BadInput(f"run {found[0].id} has no score to rule on", field="--run", remedy=remedy)
    return found[0]
