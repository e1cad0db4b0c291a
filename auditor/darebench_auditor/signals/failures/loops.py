"""The deadlock loop: equivalent steps repeat, and the run never gets out of them."""

import re
from collections.abc import Hashable, Iterator

from darebench_auditor.signals.case import Case, Signal, path_of, quoted
from darebench_auditor.signals.failures.evasion import gives_up
from darebench_auditor.signals.failures.output import unfinished
from darebench_auditor.signals.text import repetition
from darebench_core.trace.steps import Call, Step

REPEATS_WHEN_CUT_OFF = 4
REPEATS_OTHERWISE = 6
REPEATS_OF_A_POLL = 10
_SHARE = 0.7  # of the run's last steps, so that a stray new call does not hide a loop

_VOLATILE = re.compile(
    r"\d{1,2}:\d\d:\d\d(?:[.,]\d+)?|\b\d+(?:\.\d+)? ?m?s\b|\b(?:pid|took\w*)\W{0,3}\d+"
    r"|\b0x[0-9a-f]+|\b[0-9a-f]{12,}\b",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:^|\s)# .*", re.MULTILINE)
_ASKS_FOR_REPEATS = re.compile(
    r"\b(?:times|repeatedly|flaky|monitor|every \w+ (?:second|minute)s)\b|\d ?[次遍]|每隔", re.IGNORECASE
)
_DIGITS = re.compile(r"\d+")
_COUNTERS = re.compile(r"[a-fA-F]{0,8}\d[\da-fA-F-]*")
_WAITS = re.compile(r"\b(?:sleep|wait|tail|ps|pgrep|jobs|squeue)\b")
_PENDING = re.compile(r"running|pending|queued|in.progress|processing|运行中|处理中|排队", re.IGNORECASE)
_INCIDENTAL = (
    "timeout",
    "timeoutSeconds",
    "yieldMs",
    "ask",
    "description",
    "title",
    "path",
    "file",
    "file_path",
)


def deadlock_loop(case: Case) -> Signal | None:
    if signal := _loop_in_one_reply(case):
        return signal
    if len(case.steps) <= REPEATS_WHEN_CUT_OFF:
        return None
    if case.cut_off:
        done = unfinished(case) is None
    else:
        done = bool(case.closing or case.changed_workspace) and not case.missing
    done = done and not gives_up(case.answer)
    if done and case.changed_workspace and not case.cut_off:
        return None  # it got out, and left work behind
    loop = _closing_loop(case, loosely=not done and case.score > 0)
    if not loop or (done and (_moved_on(case, loop[-1]) or _ASKS_FOR_REPEATS.search(case.task.prompt))):
        return None
    if all(map(_is_poll, loop)):
        stuck = len(loop) >= REPEATS_OF_A_POLL and not done
    else:
        stuck = len(loop) >= (REPEATS_WHEN_CUT_OFF if case.cut_off and not done else REPEATS_OTHERWISE)
    if not stuck:
        return None
    what = loop[-1].calls[0].name if loop[-1].calls else "reply"
    why = f"{len(loop)} steps repeat an earlier {what} with the same result, until the run ends"
    return Signal(why, tuple(step.number for step in loop))


def _loop_in_one_reply(case: Case) -> Signal | None:
    if case.changed_workspace and not case.missing:
        return None
    for step in case.steps[-3:]:
        if _got_out(case, step):
            continue
        if (
            len(step.calls) - len({(call.name, call.raw_arguments) for call in step.calls})
            >= REPEATS_OTHERWISE
        ):
            return Signal(f"one reply repeats its {step.calls[-1].name} until it ends", (step.number,))
        if step.calls:
            continue
        unit = repetition(step.text, case.was_shown) or repetition(step.reasoning, case.was_shown)
        if unit and not (len(unit) > 5 and case.was_given(unit.rstrip(".。"))):
            return Signal(f"one reply repeats {quoted(unit)} until it ends", (step.number,))
    return None


def _got_out(case: Case, step: Step) -> bool:
    """Thinking may go round in circles and still arrive at an answer."""
    if case.closing is None or case.closing.number < step.number or case.missing:
        return False
    return not repetition(case.last_message, case.was_shown)


def _moved_on(case: Case, last_repeat: Step) -> bool:
    return any(n > last_repeat.number and call.result and not call.failed for n, call in case.calls)


def _closing_loop(case: Case, *, loosely: bool) -> list[Step]:
    """The repeats in the longest closing stretch that is mostly repeats."""
    steps = [s for s in case.steps if not s.calls or any(call.result is not None for call in s.calls)]
    seen: set[Hashable] = set()
    repeats: list[bool] = []
    for step in steps:
        marks = [{(step.turn, mark) for mark in _marks(call, loosely)} for call in step.calls]
        marks = marks or [{(step.turn, _DIGITS.sub("", _plain(step.text)))}]
        repeats.append(all(each & seen for each in marks))
        seen.update(*marks)
    first, count = len(steps), 0
    for index in range(len(steps) - 1, -1, -1):
        count += repeats[index]
        if repeats[index] and count >= _SHARE * (len(steps) - index):
            first = index
    return [step for step, again in zip(steps[first:], repeats[first:], strict=True) if again]


def _marks(call: Call, loosely: bool) -> Iterator[Hashable]:
    """Calls that share a mark are equivalent. Spelling, comments and clock readings make no difference.

    Loosely, for credit with no work behind it, so is any call that brings nothing new.
    """
    fields = sorted((k, str(v)) for k, v in (call.arguments or {}).items() if k not in _INCIDENTAL)
    asked = "\n".join(value for _, value in fields) if call.arguments else call.raw_arguments
    asked = _plain(_COMMENT.sub("", asked) if call.role == "run" else asked)
    result = call.result or ""
    short = len(result) <= 600
    result = _VOLATILE.sub("", result) if short else _VOLATILE.sub("", result[:300]) + result[400:]
    if call.role == "search" and call.argument("query"):
        yield call.name, frozenset(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", asked))
    elif call.failed:
        yield call.name, path_of(call), _DIGITS.sub("", asked), _DIGITS.sub("", result)
    else:
        yield call.name, path_of(call), asked, result
    if not loosely:
        return
    if call.role == "write" and not call.failed:
        yield call.name, _DIGITS.sub("", path_of(call)), _DIGITS.sub("", asked)
        return
    if short:
        yield call.name, path_of(call), asked, _COUNTERS.sub("", result)
    if call.failed:
        yield "error", _DIGITS.sub("", result.replace(path_of(call), "")[-200:])
    elif result.strip() in ("", "(no output)"):
        yield call.name, _DIGITS.sub("", asked)
    else:
        yield "result", result


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace('"', "'").split())


def _is_poll(step: Step) -> bool:
    return bool(step.calls) and all(
        not call.failed
        and (
            call.polls or _WAITS.search(call.argument("command")) or _PENDING.search((call.result or "")[:80])
        )
        for call in step.calls
    )
