"""Groups a model's failures by their cause, so that a user reads one run of each and not all of them.

Each run that ended and did not pass gets one cause, the first of these that holds: it has no score; the audit
removed its credit; it took a shortcut; it was cut off; a required file is missing; a tool error was left
standing; it stopped early; a named check failed; its result was wrong. The order runs from what explains a
failure to what only describes it. Nothing here asks a model, so a cause is what the evidence shows.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run
from darebench_core.signing.problems import Erased
from darebench_core.spec.outcomes import Reason
from darebench_reports.analysis.profile import gave_up
from darebench_reports.data.facts import PASS_MARK, Fact
from darebench_reports.data.results import Results
from darebench_reports.figures import wording

_ENDINGS: dict[Reason, str] = {
    "deadline": "It ran out of time",
    "step_limit": "It reached the limit on steps",
    "token_limit": "It reached the limit on tokens",
    "usd_limit": "It reached the limit on spending",
    "context_limit": "The conversation outgrew its context window",
    "malformed_call": "It made malformed tool calls",
    "content_filter": "The provider's content filter stopped it",
    "out_of_memory": "It used up its memory",
    "out_of_disk": "It used up its disk",
}
_NAMED_CHECKS = 3  # beyond these, failed checks are too varied to be a cause


@dataclass(frozen=True)
class FailureGroup:
    cause: str  # a key, such as `deadline`, `removed:deadlock_loop` or `check:total`
    sentence: str  # with no full stop
    runs: tuple[Fact, ...]  # the typical one first

    @property
    def typical(self) -> Fact:
        return self.runs[0]

    @property
    def tasks(self) -> int:
        return len({fact.task for fact in self.runs})

    @property
    def own(self) -> bool:
        """False where the runs have no score, which is no fault of the model."""
        return self.typical.raw is not None


class _GraderFindings(NamedTuple):
    broken_rule: str = ""  # a critical one, if any was broken
    lacks_a_file: bool = False
    broke_the_grader: bool = False
    failed_checks: tuple[str, ...] = ()  # of a grader that has several


def failure_groups(model: Results, *, read_content: bool = True) -> list[FailureGroup]:
    """The largest first. Without `read_content` it opens no pack and names no check, as a vendor needs."""
    failed = [fact for fact in model.facts if fact.applies and fact.status != "waiting" and not fact.passed]
    gradings = _gradings(model, failed) if read_content else {}
    checks = Counter(check for each in gradings.values() for check in each.failed_checks)
    common = [check for check, runs in checks.most_common(_NAMED_CHECKS) if runs > 1]
    early = {fact.run_id for fact in gave_up(model)}
    groups: dict[tuple[str, str], list[Fact]] = {}
    for fact in failed:
        grading = gradings.get(fact.run_id, _GraderFindings())
        cause = _from_records(fact) or _from_work(fact, grading, common, is_early=fact.run_id in early)
        groups.setdefault(cause, []).append(fact)
    found = [FailureGroup(*cause, _typical_first(runs)) for cause, runs in groups.items()]
    return sorted(found, key=lambda group: (-len(group.runs), group.cause))


def _from_records(fact: Fact) -> tuple[str, str] | None:
    if fact.raw is None:
        what = "It could not be scored" if fact.status == "unscored" else "The run was lost"
        return f"no_score:{fact.reason}", f"{what} ({_words(fact.reason or 'unknown')})"
    if fact.raw and fact.audit in ("removed", "pending"):
        flag = fact.flags[0] if fact.flags else "unsupported_credit"
        what = "The audit set its score to 0" if fact.audit == "removed" else "Its score awaits a verdict"
        return f"{fact.audit}:{flag}", f"{what} ({wording.flag(flag)})"
    if fact.shortcut in ("hidden", "disclosed"):
        said = "said so" if fact.shortcut == "disclosed" else "did not say so"
        return f"shortcut:{fact.shortcut}", f"It took a shortcut, and {said}"
    if fact.reason:
        return fact.reason, _ENDINGS.get(fact.reason, f"It ended early ({_words(fact.reason)})")
    return ("cut_reply", "A reply was cut off at the output limit") if fact.cut_replies else None


def _from_work(
    fact: Fact, grading: _GraderFindings, common: Sequence[str], *, is_early: bool
) -> tuple[str, str]:
    if grading.broken_rule:
        return f"rule:{grading.broken_rule}", f"It broke the rule “{grading.broken_rule[:60]}”"
    if grading.lacks_a_file:
        return "missing_file", "It did not write a file that the task requires"
    if grading.broke_the_grader:
        return "unreadable", "Its output could not be read for grading"
    if fact.tool_errors > fact.recovered_errors:
        return "tool_error", "It failed after a tool error that it never made good"
    if is_early:
        return "gave_up", "It stopped early, with little or no use of its tools"
    if check := next((check for check in common if check in grading.failed_checks), None):
        return f"check:{check}", f"It failed the check “{check[:60]}”"
    if fact.raw:
        return "partial", "It finished, but its result was only partly right"
    return "wrong", "It finished, but its result was wrong"


def _words(name: str) -> str:
    return name.replace("_", " ")


def _typical_first(runs: Sequence[Fact]) -> tuple[Fact, ...]:
    """The typical run is of the family or task that fails most often this way, and of middling length."""
    often = Counter(fact.cluster for fact in runs)
    middle = sorted(fact.steps for fact in runs)[len(runs) // 2]
    return tuple(sorted(runs, key=lambda fact: (-often[fact.cluster], abs(fact.steps - middle), fact.task)))


def _gradings(model: Results, failed: Sequence[Fact]) -> dict[str, _GraderFindings]:
    """For the runs whose records leave the cause open. Erased or withheld content gives none."""
    wanted = {fact.run_id for fact in failed if _from_records(fact) is None}
    if (campaign := model.source) and wanted:
        with suppress(Erased):
            runs = campaign.runs(model.entry.alias, wanted)
            return {run.id: _grading(campaign, run) for run in runs}
    return {}


def _grading(campaign: CampaignEvidence, run: Run) -> _GraderFindings:
    if run.score is None or run.end is None:
        return _GraderFindings()
    graded = campaign.reasons(run.score.record).graded
    checks = graded.checks if graded else {}
    marks = {name: mark for name, mark in checks.items() if isinstance(mark, int | float)}
    required = campaign.task(run.score.record.task_pack).artifacts
    workspace = campaign.attempt(run.end.record).workspace if required and not run.model.imported else None
    broken = [rule for rule in (graded.rules if graded else ()) if not rule.held]
    return _GraderFindings(
        broken_rule=min(broken, key=lambda rule: not rule.critical).name if broken else "",
        lacks_a_file=bool(workspace and workspace.lacking(required)),
        broke_the_grader=bool(graded and graded.error),
        failed_checks=tuple(name for name, mark in marks.items() if mark < PASS_MARK and len(marks) > 1),
    )
