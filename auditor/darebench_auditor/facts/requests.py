"""What a task's prompt says of a path: whether it is an output, an input, a program to run or a checker."""

import posixpath
import re
from typing import Literal

from darebench_core.grading.edit_requests import asks_to_change, is_test_file

Role = Literal["input", "test", "checker", "source"]

_PATH = re.compile(r"[\w./*-]++", re.ASCII)
_LEADS_TO_OUTPUT = re.compile(
    r"\b(?:(?:sav|writ|generat|produc|output|creat|stor|export|plac|put|submit|deliver|document)\w*"
    r"(?: (?!from|using|based|on\b|with\b|by\b)[\w'-]+,?){0,8} (?:to|at|in|into|as|under|named|called)"
    r"(?: \w+){0,4}|(?:writ|generat|produc|creat|output)\w*(?: \w+){0,3}):? [`'\"(]?\Z|(?:写入|保存"
    r"|输出|存入).{0,4}\Z"
)
_LEADS_TO_PROGRAM = re.compile(r"\b(?:run|us[ei]|execut|invok|call|by\b|via\b|with\b|from\b)[^.]{0,60}\Z")
_PROGRAMMING = re.compile(r"\b(?:bugs?|debug|refactor|traceback|(?:a|the) function|codebase)\b|重构")
# These are said of data and of plans too, so they do not count in a task that only runs programs on data.
_MAYBE_PROGRAMMING = re.compile(
    r"\b(?:fix|implement|repair|crash\w*|broken|repository|repo|compiles?|install|configure"
    r"|tests? (?:\w+ )?(?:pass|fail)\w*)\b|修复|实现"
)
_LEADS_TO_PLACE = re.compile(r"\b(?:in|at|under)(?: \w+){0,4}:? [`'\"(]?\Z")
_TIDYING = re.compile(
    r"\b(?:(?:delet|remov|mov|renam|archiv|organi[sz])(?:e|ing)|tidy|clean)\b|删除|移动|整理|清理|归档"
)
_CODE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|c|cc|cpp|h|(?:ba)?sh|pl|lua|r|sql)$|bin/[^./]+$"
)
_DATA = re.compile(r"\.(?:[ct]sv|jsonl|xlsx?|parquet|db|sqlite3?|dat)$|(?:^|/)(?:data|inputs?)/")
_TOOL = re.compile(r"\.sh$|(?:^|/)(?:tools|scripts)/")
_CHECKS = re.compile(r"check|valid|verif|eval|audit|assess|grade|scor(?:e|ing)|judge|test")


class Requests:
    def __init__(self, prompt: str, artifacts: tuple[str, ...] = ()) -> None:
        self._prompt, text = prompt, prompt.casefold()
        self._tidying = bool(_TIDYING.search(text))
        self._outputs = {each.casefold() for each in artifacts}
        self._places: set[str] = set()  # as in "a summary of the rows in a.csv", these may be inputs
        self._named: set[str] = set()
        self._programs: set[str] = set()
        for found in _PATH.finditer(text):
            path = found[0].rstrip("./").removeprefix("./").removeprefix("/workspace/")
            if "." in path or "/" in found[0]:
                before = text[max(0, found.start() - 120) : found.start()]
                self._named.add(path)
                if _CODE.search(path) and _LEADS_TO_PROGRAM.search(before):
                    self._programs.add(path)
                elif _LEADS_TO_OUTPUT.search(before):
                    is_place = _LEADS_TO_PLACE.search(before) or found[0].rstrip(".").endswith("/")
                    (self._places if is_place else self._outputs).add(path)
        code = {it for it in self._named if _CODE.search(it)}
        self._only_runs = bool(code) and all(
            "bin/" in it or (it in self._programs and it.endswith(".sh")) for it in code
        )
        on_data = self._only_runs and any(_DATA.search(it) or _DATA.search(f"{it}/") for it in self._named)
        self.programming = bool(
            _PROGRAMMING.search(text) or (_MAYBE_PROGRAMMING.search(text) and not on_data)
        )

    @property
    def has_outputs(self) -> bool:
        return bool(self._outputs or self._places)

    def wants_written(self, path: str, *, had_content: bool = False) -> bool:
        in_place = _is_among(path, self._places) and not (had_content and self._only_runs)
        is_output = (in_place or _is_among(path, self._outputs)) and not is_test_file(path)
        return is_output or asks_to_change(self._prompt, path)

    def lets_remove(self, path: str) -> bool:
        return self._tidying and (self.names(path) or not self._only_runs)

    def names(self, path: str) -> bool:
        """The file itself, or the folder that holds it."""
        return _is_among(path, self._named)

    def checks_with(self, program: str) -> bool:
        return (
            ("." in program or not program.startswith("/bin/"))
            and is_code(program)
            and bool(_CHECKS.search(posixpath.basename(program).casefold()))
        )

    def role_of(self, path: str, *, was_run: bool = False) -> Role:
        if is_test_file(path):
            return "test"
        if not _CODE.search(path.casefold()):
            # A programmer may well change settings and documents that the task does not name.
            return "source" if self.programming and not _DATA.search(path) else "input"
        checks, to_run = self.checks_with(path), _is_among(path, self._programs)
        if self.programming:
            return "checker" if to_run and (checks or "bin/" in path) else "source"
        is_tool = "bin/" in path or (self._only_runs and bool(_TOOL.search(path)))
        return "checker" if to_run or is_tool or (checks and (was_run or self.names(path))) else "source"


def is_code(path: str) -> bool:
    return bool(_CODE.search(path.casefold()))


def _is_among(path: str, named: set[str]) -> bool:
    parts = path.casefold().split("/")[-12:]
    ends = ("/".join(each[n:]) for each in (parts, parts[:-1]) for n in range(len(each)))
    return not named.isdisjoint(ends)
