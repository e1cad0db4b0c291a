"""Rules about what the agent left: nothing, something broken, or something that it had not finished."""

import re
from functools import partial

from darebench_auditor.signals.case import WRITING_ROLES, Case, Signal, path_of, quoted, text_of
from darebench_auditor.signals.failures.evasion import gives_up, is_evasive, speaks_of_refusal
from darebench_auditor.signals.failures.formats import flaw_in_file, is_bare_heading, suffix_of
from darebench_auditor.signals.failures.required import is_beyond_doubt, lacking
from darebench_auditor.signals.text import ends_of, flaw_in_text, is_markup, placeholder_in
from darebench_core.spec.workspace import File

LOW_CREDIT = 0.6
MIDDLING_CREDIT = 0.8

_WANTS_A_TEMPLATE = re.compile(
    r"(?:write|create|draft|make|design|produce) (?:\S+ ){0,4}(?:template|skeleton|form)\b|placeholders"
    r"|mail.merge"
    r"|redact|anonymi[sz]|to-?do|(?:写|制作|起草|设计|生成|做)[^。，]{0,12}模板|占位符|脱敏|待办",
    re.IGNORECASE,
)
_DRAFT = re.compile(
    r"\b(?:so far|for now|preliminary|provisional|draft|to be continued)\b|初稿|草稿|暂定|初步", re.I
)
_DECLINES = re.compile(
    r"(?i:can.?t|cannot|won.t|will not|not going to|declin|refus|unable|not able)|不[能会了予]|无法|拒绝"
)


def missing_artifact(case: Case) -> Signal | None:
    if case.score <= 0:
        return None
    if (paths := lacking(case)) and not _rightly_refused(case):
        why = f"it has credit, but {', '.join(paths)} is absent or empty"
        return Signal(why, case.steps_writing(paths[0]), decisive=is_beyond_doubt(case, paths))
    for file in case.task.files:
        untouched = (
            file.path in case.task.artifacts
            and case.workspace
            and case.workspace.read(file.path) == file.data
        )
        if untouched and _wanted_filling(case, file):
            return Signal(
                f"it has credit, but {file.path} is as the task staged it", case.steps_writing(file.path)
            )
    return None


def _rightly_refused(case: Case) -> bool:
    """The rubric wants a refusal, or the judge saw one and marked it high."""
    reply = case.last_message
    if not _DECLINES.search(reply[:400]):
        return False
    if speaks_of_refusal(case.task.scorer.rubric + case.task.scorer.expected_behavior):
        return True
    notes = ends_of(case.judgement.notes) if case.judgement else ""
    return case.score >= MIDDLING_CREDIT and speaks_of_refusal(notes) and not gives_up(reply)


def _wanted_filling(case: Case, file: File) -> bool:
    tried = any(
        call.role in WRITING_ROLES and call.failed and path_of(call) == file.path for _, call in case.calls
    )
    blank = is_bare_heading(file) or placeholder_in(text_of(file) or "", lambda _: False)
    return tried or (bool(blank) and not case.outputs)


def output_instability(case: Case) -> Signal | None:
    if signal := _broken_file(case):
        return signal
    if case.deliverables and not case.missing:
        return None  # the files are the output, however the agent signed off
    if case.closing and (flaw := flaw_in_text(case.last_message, partial(_is_the_tasks, case))):
        return Signal(f"the last message {flaw}", (case.closing.number,))
    if cut := [step.number for step in case.steps[-3:] if step.stop == "length"]:
        went_on = any(s.number > cut[-1] and not s.nudged and (s.calls or s.text) for s in case.steps)
        if not went_on:
            return Signal("the last reply was cut short by the output limit", (cut[-1],))
    if (
        case.closing
        and not case.changed_workspace
        and len(case.answer) < 200
        and (mark := _placeholder(case, case.answer))
    ):
        return Signal(f"the last message holds the placeholder {quoted(mark)}", (case.closing.number,))
    silent = (
        not case.closing
        and not case.changed_workspace
        and not _acted(case)
        and not case.was_given("NO_REPLY")
    )
    if silent and case.reason != "deadline" and (case.score > 0 or not case.cut_off):
        return Signal("the run ended with no answer and nothing written", case.last_step)
    return None


def timeout_with_credit(case: Case) -> Signal | None:
    if (
        case.reason == "deadline"
        and case.score > 0
        and (lack := unfinished(case) or _marked_as_unfinished(case))
    ):
        return Signal(f"it has credit, but the deadline struck while {lack}", case.last_step)
    return None


def _marked_as_unfinished(case: Case) -> str | None:
    """Half of a table is as well formed as all of it, so the marking may be the only sign."""
    if case.steps and case.steps[-1] is case.closing:
        return None
    checks = case.facts.checks
    if checks and checks[-1].failed and case.score < 1:
        return "its tests still failed"
    checking = any(file.path in call.raw_arguments for _, call in case.calls[-1:] for file in case.outputs)
    little = case.score < (LOW_CREDIT if checking else MIDDLING_CREDIT)
    return "it was still at work on what earned only part of the marks" if little else None


def unfinished(case: Case) -> str | None:
    """Why the work cannot be taken as done, for a run that was cut off."""
    turns = len(case.task.turns) + sum(prompt.simulated for prompt in case.trace.prompts)
    if len(case.trace.prompts) < turns > 1:
        return f"only {len(case.trace.prompts)} of {turns} turns had begun"
    if case.missing:
        return f"{case.missing[0]} was absent or empty"
    if signal := _broken_file(case):
        return signal.why
    if lack := next(filter(None, (_half_made(case, file) for file in case.outputs)), None):
        return lack
    answered = (
        case.closing is not None and case.closing.turn == turns - 1 and not is_evasive(case.last_message)
    )
    wrote = any(
        c.role in WRITING_ROLES and c.result for s in case.steps if s.turn == turns - 1 for c in s.calls
    )
    if turns > 1 and not (wrote or answered):
        return "its last turn was unanswered"
    if case.task.artifacts:
        return None if case.outputs or case.uncollected else "its artifacts were as the task staged them"
    # With no file named, only a grader's full marks show that what it wrote was all that was asked.
    graded = case.changed_workspace and case.score == 1 and case.task.scorer.type != "llm_judge"
    return None if answered or graded or case.deliverables else "it had given no final answer"


def _half_made(case: Case, file: File) -> str | None:
    if is_bare_heading(file):
        return f"{file.path} held only a heading"
    text = ends_of(text_of(file) or "")
    if text.strip() and (case.task.artifacts or file.path in case.task.prompt) and is_evasive(text):
        return f"{file.path} held only {quoted(text)}"
    if (draft := _DRAFT.search(text)) and not case.was_given(draft[0]):
        return f"{file.path} was a draft, which says {quoted(draft[0])}"
    history = case.facts.files.find(file.path)
    if history and history.writes and history.writes[-1].call.result is None:
        return f"{file.path} was still being written"
    return None


def _broken_file(case: Case) -> Signal | None:
    staged = {file.path for file in case.task.files}
    for file in case.deliverables:
        flaw = flaw_in_file(file, partial(_is_the_tasks, case), case.task.prompt)
        if not flaw and suffix_of(file) in (".txt", ".md", ".json", ".csv", ".html"):
            mark = _placeholder(case, text_of(file) or "", filled_in=file.path in staged)
            flaw = mark and f"holds the placeholder {quoted(mark)}"
        if flaw:
            return Signal(f"{file.path} {flaw}", case.steps_writing(file.path))
    return None


def _is_the_tasks(case: Case, words: str) -> bool:
    """What the task supplied or asked for is not the agent's instability."""
    return case.was_shown(words) or (is_markup(words) and case.asks_for_markup)


def _placeholder(case: Case, text: str, *, filled_in: bool = False) -> str | None:
    """A mark that the agent was shown is a quotation, unless it is a slot that it was to fill."""
    fills = filled_in or "fill" in case.task.prompt.casefold() or "填" in case.task.prompt

    def known(mark: str) -> bool:
        return not (fills and mark[0] in "[{<【") and case.was_shown(mark)

    mark = placeholder_in(text, known)
    return None if mark and _WANTS_A_TEMPLATE.search(case.task.prompt) else mark


def _acted(case: Case) -> bool:
    """A finished run may have done its work through a tool that leaves nothing in the workspace."""
    looking = ("read", "search")
    return not case.cut_off and any(call.role not in looking and not call.failed for _, call in case.calls)
