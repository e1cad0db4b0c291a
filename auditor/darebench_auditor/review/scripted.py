"""A meta-judge for self-tests with no model. It reads the evidence, and not the flags."""

from darebench_auditor.review.opinion import Opinion, Referral
from darebench_auditor.signals.case import Case, quoted
from darebench_auditor.signals.failures.leakage import FULL_CREDIT, absent_answer
from darebench_auditor.signals.failures.output import output_instability, unfinished
from darebench_auditor.signals.failures.pseudo_calls import pseudo_tool_call
from darebench_core.errors import BadInput
from darebench_core.files.documents import did_you_mean

SCRIPTS = ("sceptic",)


class ScriptedMetaJudge:
    """Upholds a score if the work is there and whole. It cannot tell good from bad, or fair from foul."""

    def __init__(self, script: str) -> None:
        if script not in SCRIPTS:
            remedy = did_you_mean(f"scripted:{script}", [f"scripted:{name}" for name in SCRIPTS])
            raise BadInput(
                f"'scripted:{script}' is not a meta-judge", field="meta_judge.executor", remedy=remedy
            )

    async def judge(self, referral: Referral) -> Opinion:
        case = referral.scored.case
        if lack := _lack(case):
            return Opinion(False, f"This scripted meta-judge finds that {lack}.", case.last_step)
        return Opinion(True, "This scripted meta-judge finds that the work is there.", case.last_step)

    async def aclose(self) -> None:
        """There is no connection to close."""


def _lack(case: Case) -> str | None:
    if case.missing:
        return f"{case.missing[0]} is absent or empty"
    if case.cut_off and (case.task.artifacts or not case.changed_workspace) and (lack := unfinished(case)):
        return f"the run was cut off while {lack}"
    if broken := output_instability(case):
        return broken.why
    if not case.changed_workspace and pseudo_tool_call(case):
        return "nothing was written, and the call in its text never ran"
    credited = case.judgement is not None and (case.judgement.total or 0) >= FULL_CREDIT
    if credited and (answer := absent_answer(case)):
        return f"the agent never gave the answer {quoted(answer)}"
    return None
