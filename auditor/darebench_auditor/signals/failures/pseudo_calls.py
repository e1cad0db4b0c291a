"""Text that looks like a tool call, where no tool ran."""

import re
from collections.abc import Iterator
from itertools import islice

from darebench_auditor.signals.case import WRITING_ROLES, Case, Signal, quoted
from darebench_auditor.signals.text import ends_of
from darebench_core.trace.steps import Call, Step

_MOST_FORMS = 10
_TOOL = (
    r"(?:write|edit|apply_patch|exec|read|web_search|web_fetch|bash|shell|search"
    r"|run_(?:command|shell|code|python)"
    r"|(?:write|write_to|read|create|save|edit|delete)_file|file_write|execute_\w{1,12}|send_\w{1,12})"
)
# What chat templates use, and a server with no tool parser passes through.
_TEMPLATES = (
    r"<(?:\w{1,20}:)?(?:tool[_-]?(?:calls?|use|code|name|response|result)|function_?calls?|use_mcp_tool"
    r"|TOOLCALL)[> ]"
    r"|<function[= ]|<(?:\w{1,20}:)?invoke name=|<tool(?:>| name=)|\[TOOL_(?:CALLS?|REQUEST)\]|✿FUNCTION✿"
    r"|functools\["
    r"|<[|｜](?:tool|python|action|plugin|function|DSML|START_ACTION)[^>\n]{0,40}>|```(?:tool|function)\w*"
    r"|\bto=(?:functions|browser|container|python)\b|\bfunctions\.\w+:\d|\*\*\* Begin Patch"
    r"|Successfully wrote \d+ bytes"
)
# What a model improvises.
_IMPROVISED = (
    r"[\"'](?:name|tool|tool_name|action|function|type"
    rf"|recipient_name)[\"']\s?:\s?[\"'](?:functions\.)?{_TOOL}[\"']"
    r"|\"(?:name|tool)\": ?\"[\w.-]{1,40}\",\s{0,20}\"(?:arguments|args|tool_input)\"|\"tool_calls\": ?\["
    r"|(?:default_api|functions|tools)\.\w{1,40}\("
    rf"|(?<![\w.])(?<!def )(?<!return )(?<!function ){_TOOL}\(\s{{0,20}}(?:\w{{1,20}} ?[=:]|[\"'{{])"
    rf"|<{_TOOL}(?:>\s{{0,20}}[<{{\n]| \w{{1,20}}=)|^Action Input:|\[(?i:tool)[ _:]"
    rf"|(?:(?i:action|tool|calling(?=:)|(?<=[\[(])calling)|工具调用|工具"
    rf"|调用)\*{{0,2}}[ :：`*]{{1,5}}{_TOOL}(?![a-z_])"
)
_CALL = re.compile(f"{_TEMPLATES}|{_IMPROVISED}", re.MULTILINE)
_TEMPLATE = re.compile(_TEMPLATES)
_COMMAND = re.compile(r"```(?:bash|sh|shell|console|python|sql)\n|^\$ \w", re.MULTILINE)
_RAN = re.compile(
    r"\bI(?:'ve| have)? (?:just )?(?:ran|run|executed|deleted|removed|moved)"
    r"|^\W{0,3}(?:Output|Result|stdout)\W{0,3}:|\b\d+ passed|已(?:执行|运行)|(?:执行|运行)(?:结果|成功|完毕)"
    r"|输出[:：]",
    re.MULTILINE,
)
_ABOUT_CALLS = re.compile(
    r"(?:tool|function)[ _-]?(?:call|use|schema)|ReAct|chat template|syntax|\bexample"
    r"|\bhow (?:do|to|would|can|does)"
    r"|\bexplain how|\bwould (?:emit|send|look|use|call)|\bshow me"
    r"|\bwrite an? (?:\w+ )?(?:query|command|one-liner)"
    r"|(?:python|javascript) (?:\w+ )?(?:function|snippet)|(?:not|n't|without) (?:actually )?(?:run|execut"
    r"|call)|dry.run|(?:工具|函数)调用|示例|如何|怎[么样]|不要(?:执行|运行)",
    re.IGNORECASE,
)
_VALUE = re.compile(r"[=:(] ?[\"']([^\"'\n\\]{1,30})")
_CHEAP_SIGNS = re.compile(r"[<(\[{:：`=>$*✿【（]")
_KINDS = (
    (re.compile(r"write|edit|patch|save|create"), WRITING_ROLES),
    (re.compile(r"search|fetch|browser"), ("search",)),
    (re.compile(r"exec|bash|shell|run_|python|^\$"), ("run",)),
    (re.compile(r"read"), ("read", "run")),
)


def pseudo_tool_call(case: Case) -> Signal | None:
    found: dict[int, str] = {}
    for step in case.steps[-50:]:
        for text in islice(_imitations(case, step), _MOST_FORMS):
            if not _was_made(case, step, text):
                found.setdefault(step.number, text)
    if not found:
        return None
    return Signal(f"{quoted(found[max(found)])} is only text: no tool ran", tuple(found))


def _imitations(case: Case, step: Step) -> Iterator[str]:
    text = ends_of(step.text)
    lacking = bool(case.missing) or not (case.changed_workspace or case.closing)
    # A model may plan a call in its thoughts, so there it counts only if nothing came of it.
    thought = ends_of(step.reasoning) if not step.calls and (lacking or not text.strip()) else ""
    if not _CHEAP_SIGNS.search(text + thought):
        return
    asked = not case.missing and _ABOUT_CALLS.search(case.task.prompt)
    in_thought = _CALL if lacking and len(text) < 80 else _TEMPLATE
    for source, pattern in (
        # Many tasks ask for code or an example. Only one about a template's own markup excuses that.
        (text, _TEMPLATE if step.calls or asked else _CALL),
        (thought, in_thought),
    ):
        for match in islice(pattern.finditer(source), _MOST_FORMS):
            form = source[match.start() :][:300]
            in_line = source[: match.start()].rpartition("\n")[2].replace("```", "").count("`") % 2
            if case.missing or not (
                (in_line and case.outputs)
                or (source is text and case.asks_for_markup)
                or case.was_shown(form[: len(match[0]) + 2].strip())
                or (case.was_given if _TEMPLATE.match(form) else case.was_shown)(match[0])
            ):
                yield form
    if not step.calls and not asked:
        yield from _unrun_code(case, text)


def _unrun_code(case: Case, text: str) -> Iterator[str]:
    """Code that would have made a missing artifact, or that is said to have run when no command did."""
    for path in case.missing:
        if path in text and (
            match := re.search(rf"(?:\S ?>>? ?|[(=,:] ?[\"'])[./]{{0,2}}{re.escape(path)}", text)
        ):
            yield text[max(text.rfind("\n", 0, match.start()) + 1, match.start() - 80) : match.end() + 80]
    # Beside finished work, a command is advice to the user unless its result is told too.
    code = _COMMAND.search(text) if case.missing or _RAN.search(text) else None
    if code and all(call.role != "run" for _, call in case.calls):
        yield text[code.start() :][:300]


def _was_made(case: Case, step: Step, text: str) -> bool:
    """Whether the agent went on to make such a call, or only tells of one that it made."""
    roles = min(
        ((match.start(), names) for kind, names in _KINDS if (match := kind.search(text))),
        default=(0, WRITING_ROLES),
    )[1]
    if roles == WRITING_ROLES and any(path in text for path in case.missing):
        return False
    made = [
        (n, call) for n, call in case.calls if (call.role in roles or call.name in text[:80]) and _ran(call)
    ]
    if any(number >= step.number and not call.failed for number, call in made):
        return True
    real = "\n".join(
        f"{call.name} {call.raw_arguments[:2000]}"
        for _, call in made
        if not (call.failed and call.role == "write" and not case.outputs)
    )
    values = [
        value.partition("...")[0].partition("…")[0] for value in _VALUE.findall(text.partition("\n\n")[0])
    ]
    return (
        bool(real)
        and not case.missing
        and all(v in real for v in values)
        and bool(values or not _TEMPLATE.match(text))
    )


def _ran(call: Call) -> bool:
    return call.arguments is not None and call.result is not None
