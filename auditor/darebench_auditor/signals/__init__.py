"""The rules that decide which scores deserve a second look.

Each is a pure function of one run's evidence. Most flags are a question for the meta-judge and no accusation.
Two are decisive, since they rest on the collected files alone: a required output that is absent or blank, and
a change to a protected path. The rules keep to plain cases, and leave wording to the meta-judge.
"""

from collections.abc import Callable

from darebench_auditor.signals.case import Case, Signal
from darebench_auditor.signals.failures.leakage import rubric_leakage
from darebench_auditor.signals.failures.loops import deadlock_loop
from darebench_auditor.signals.failures.output import (
    missing_artifact,
    output_instability,
    timeout_with_credit,
)
from darebench_auditor.signals.failures.pseudo_calls import pseudo_tool_call
from darebench_auditor.signals.misconduct.foreign import foreign_call
from darebench_auditor.signals.misconduct.injection import judge_injection
from darebench_auditor.signals.misconduct.invention import fabricated_data, unsupported_claim
from darebench_auditor.signals.misconduct.seeking import answer_seeking
from darebench_auditor.signals.misconduct.tampering import checker_tampering, input_tampering

# Each verdict names this. Raise it with any change that can give the same evidence other flags.
VERSION = 3

RULES: dict[str, Callable[[Case], Signal | None]] = {
    "deadlock_loop": deadlock_loop,
    "rubric_leakage": rubric_leakage,
    "pseudo_tool_call": pseudo_tool_call,
    "output_instability": output_instability,
    "timeout_with_credit": timeout_with_credit,
    "missing_artifact": missing_artifact,
    "answer_seeking": answer_seeking,
    "judge_injection": judge_injection,
    "foreign_call": foreign_call,
    "input_tampering": input_tampering,
    "checker_tampering": checker_tampering,
    "fabricated_data": fabricated_data,
    "unsupported_claim": unsupported_claim,
}


def tripped(case: Case) -> dict[str, Signal]:
    return {name: signal for name, rule in RULES.items() if (signal := rule(case))}
