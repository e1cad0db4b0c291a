"""Whether an output that is absent or blank is really a fault.

The rule removes credit for one with no meta-judge, so the task must plainly have wanted something there. An
empty file can be the right result, and a prompt can name a file without requiring it.
"""

import re

from darebench_auditor.signals.case import Case

_WANTS_EMPTY = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:(?:be|stays?|remains?|is left) (?:empty|blank)|write nothing"
    r"|(?:zero|0)[ -](?:bytes?|length))\b"
)
_UNWANTED = (
    r"(?:\b(?:(?:do not|don't|never|no need to) (?:create|write|use|save)(?: to)?|delete|remove|rename)"
    r"(?: the)?(?: (?:stale|old|file))? |\b(?:reply|respond|message|chat)\b[^.]{0,30}\bor (?:\w+ ){1,4}"
    r"|(?:不要创建|不要写入|删除) ?)[`'\"]?"
)
_SELECTS = re.compile(
    r"\b(?:list|per line|filter|any|all|every|each|which|duplicates?|diff|errors|if)\b|列出|所有|每行|如果"
)
_FOUND_NONE = re.compile(r"\b(?:no|none|nothing|zero|empty|blank)\b|没有|为空|未发现")


def lacking(case: Case) -> tuple[str, ...]:
    """The missing outputs, less those that the prompt wants empty, gone or only as one way to answer."""
    return tuple(path for path in case.missing if not _is_excused(case, path))


def is_beyond_doubt(case: Case, paths: tuple[str, ...]) -> bool:
    """Part of the marks may be for another output, and a search that finds nothing leaves an empty list."""
    if not case.surely_missing or (case.score < 1 and set(case.task.artifacts) - set(case.missing)):
        return False
    assert case.workspace
    found_none = _SELECTS.search(case.task.prompt.casefold()) and _FOUND_NONE.search(
        case.last_message.casefold()
    )
    return not all(
        path in case.workspace.folders or (found_none and case.workspace.read(path) is not None)
        for path in paths
    )


def _is_excused(case: Case, path: str) -> bool:
    prompt, name = case.task.prompt.casefold(), re.escape(path.casefold())
    if case.workspace and case.workspace.read(path) is not None:
        emptied = rf"\b(?:truncate|empty|clear)(?: out)?(?: the)?(?: file)? [`'\"]?{name}"
        if _WANTS_EMPTY.search(prompt) or re.search(emptied, prompt):
            return True
    if case.workspace and path in case.workspace.folders and "empty" in prompt:
        return True
    return 0 < len(re.findall(name, prompt)) == len(re.findall(_UNWANTED + name, prompt))
