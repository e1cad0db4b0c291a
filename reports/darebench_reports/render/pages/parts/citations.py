"""The reasons of the judge, the auditor and a reviewer, each set beside the steps that it cites."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from darebench_core.evidence.contents import Findings, Judgement
from darebench_core.evidence.records import Flag
from darebench_core.grading.code_jobs import Graded

_RANGE = r"#?\d{1,6}(?: ?(?:[-–]|to|through) ?\d{1,6})?"
_STEPS = re.compile(rf"\bsteps? ?({_RANGE}(?:(?:, ?|,? and | & ){_RANGE})*)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


@dataclass(frozen=True)
class Remark:
    by: str
    role: str  # judge, rule, audit or review
    text: str
    steps: tuple[int, ...]


def judge_remarks(judgement: Judgement | None, steps: Collection[int]) -> Iterator[Remark]:
    """A judge's reply has no field for steps, so the sentences that name one are taken."""
    for sentence in _SENTENCE_END.split(judgement.notes) if judgement else ():
        if cited := _named(sentence, steps):
            yield Remark("Judge", "judge", sentence, cited)


def rule_remarks(graded: Graded | None) -> Iterator[Remark]:
    for rule in graded.rules if graded else ():
        if not rule.held:
            yield Remark(f"Broken rule: {rule.name}", "rule", rule.detail, rule.steps)


def audit_remarks(
    by: str, findings: Findings, flags: Sequence[Flag], steps: Collection[int], role: str = "audit"
) -> Iterator[Remark]:
    if findings.reason:
        named = f"{by} ({findings.by}{', scripted' if findings.scripted else ''})" if findings.by else by
        yield Remark(named, role, findings.reason, tuple(n for n in findings.steps if n in steps))
    for flag in flags:
        cited = tuple(n for n in flag.steps if n in steps)
        yield Remark(
            f"Flag: {flag.name.replace('_', ' ')}", "audit", findings.flags.get(flag.name, ""), cited
        )


def _named(sentence: str, steps: Collection[int]) -> tuple[int, ...]:
    ranges = [
        [int(number) for number in re.findall(r"\d+", part)]
        for found in _STEPS.findall(sentence)
        for part in re.findall(_RANGE, found)
    ]
    return tuple(step for step in steps if ranges and any(each[0] <= step <= each[-1] for each in ranges))
