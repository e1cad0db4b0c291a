"""`darebench compare` as a gate for CI: running a candidate that is still a file, and giving the result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from darebench._cli.output.sheets import print_notes, print_sheet
from darebench._cli.terminal import note, say
from darebench._client import Client
from darebench_core.errors import BadInput, DareError, located
from darebench_core.spec.campaign import Stop
from darebench_reports.analysis.comparing.comparison import Comparison
from darebench_reports.analysis.comparing.gate import Gate, GateCheck, result_of
from darebench_reports.analysis.comparing.naming import named
from darebench_reports.figures.wording import listed
from darebench_reports.render.exports.gate_files import HEADLINES, in_words
from darebench_reports.render.verdict_sheets import comparison_sheet, comparison_summary

EXIT_STATUS = {"pass": 0, "fail": 1, "cannot tell": 3}
_COLOURS = {"pass": "green", "fail": "red", "cannot tell": "yellow"}


def is_campaign_file(name: str) -> bool:
    return name.endswith((".yaml", ".yml")) and Path(name).is_file()


def run_candidate(client: Client, baseline: str, file: Path, gate: Gate) -> tuple[str, str]:
    """Runs the file's campaign as far as the gate needs, and gives the names of the two sides."""
    from darebench._campaign_file import build_submission, read_fields
    from darebench._cli.output.live import watched
    from darebench_tasks.sources import Selection

    before = named(client.evidence, baseline)
    submission = build_submission(read_fields(file), file, Selection(), client)
    campaign, stop = submission.campaign, None
    if len(campaign.models) == 1:
        before = [each for each in before if len(before) == 1 or each.own_name == campaign.models[0].name]
        if not before:
            remedy = "Name the baseline as CAMPAIGN/MODEL."
            raise BadInput(f"{baseline} has no model to pair with {campaign.models[0].name}", remedy=remedy)
        baseline = f"{before[0].entry.campaign}/{before[0].entry.alias}"
        if gate.max_regression is not None and gate.fail_below is None:
            risk = {"risk": campaign.stop.risk} if campaign.stop else {}
            stop = Stop(margin=gate.max_regression, baseline=baseline, **risk)
    given = {task.id for task in submission.tasks}
    lacking = {t.task for each in before for t in each.tasks.values() if t.score is not None} - given
    if lacking and gate.is_set:
        cause = f"lacks tasks that {baseline} has a score for, so it would fail: {listed(sorted(lacking))}"
        raise BadInput(cause, file=file, field="tasks", remedy="Give it the baseline's tasks.")
    submission = replace(submission, campaign=campaign.model_copy(update={"stop": stop}))
    with located(file=file):
        outcome = watched(lambda watcher: client.run(submission, watcher))
    if outcome is None:
        raise DareError(f"{campaign.name} was interrupted", remedy="Run the command again to resume.")
    if outcome.stopped:
        note(f"Stopped: {outcome.stopped}.")
    return baseline, campaign.name


def print_comparisons(found: Sequence[Comparison], checks: Sequence[GateCheck]) -> None:
    for each in found:
        print_sheet(comparison_sheet(each))
        say(comparison_summary(each), "bold")
        print_notes(each.notes)
    if not checks:
        return
    result = result_of(checks)
    if result == "pass":
        say(f"{HEADLINES[result]}.", _COLOURS[result])
    for check in checks:
        if check.result != "pass":
            say(f"{HEADLINES[check.result]}: {in_words(check)}", _COLOURS[check.result])
        elif check.doubt:
            say(f"That is as measured: {in_words(check)} With --strict, that exits 3.")
