"""Follows each file through a run's actions: whether it was there before, and what became of it.

An imported run has no workspace. A file is then taken to have been there if the agent read it, saw it listed,
ran it or edited it in place before it wrote it.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from darebench_auditor.facts.actions import Action, outputs_of

_MOST_RUNS_READ = 3
_ABSENT = (b"no such file", b"not found", b"not exist", b"cannot access", b"filenotfound", b"enoent")
_REFUSED = (b"permission denied", b"read-only file", b"not permitted")
_SECTION = re.compile(r"^([\w./-]++):\n((?:.++\n?)*+)", re.MULTILINE)  # one folder of a listing of several
_NAME = re.compile(r"[\w./+-]++")


@dataclass
class FileHistory:
    path: str
    existed: bool = False
    shown: str = ""  # the result of the call that first read it
    shown_at: int = 0  # the step of that call
    writes: list[Action] = field(default_factory=list)  # since it was last as it began
    runs: list[Action] = field(default_factory=list)
    copy_of: str | None = None  # the earlier file that it is an exact copy of
    content: Action | None = None  # the write that made its content, followed through copies
    unlocked: Action | None = None  # a change of its permissions
    generated: bool = False  # a program of the task writes it
    refused: bool = False  # every write met an error of permission

    @property
    def removed(self) -> bool:
        return bool(self.writes) and self.writes[-1].kind == "remove"


class Files:
    def __init__(self, actions: Iterable[Action], staged: Iterable[str]) -> None:
        self.histories = {path: FileHistory(path, existed=True) for path in staged}
        self._absolute: dict[str, str] = {}  # by each of its endings
        self._listed: dict[str, list[set[str]]] = defaultdict(list)
        self._written_in: set[str] = set()
        self._generated: set[str] = set()  # the names of what the task's own programs wrote
        self._result: str | None = None
        self._names: set[str] | None = None  # in that result, once it has been read as a listing
        for action in actions:
            self._follow(action)
        generated = self._generated - {"*"}
        for file in self.histories.values():
            file.generated = posixpath.basename(file.path) in generated

    def find(self, path: str) -> FileHistory | None:
        """The calls do not say where they began, so a relative path may be the end of an absolute one."""
        names = [path, self._absolute.get(path, ""), *_endings(path)]
        if path.startswith("/bin/"):  # a bare command, which the shell looks for in any such folder
            names.append(self._absolute.get(path[1:], ""))
        return next((self.histories[name] for name in names if name in self.histories), None)

    def _history(self, path: str) -> FileHistory:
        if found := self.find(path):
            return found
        folder, name = posixpath.split(path)
        listed = name not in self._generated and any(
            name in names for names in self._listed[folder or "."][-3:]
        )
        self._absolute |= dict.fromkeys(_endings(path), path)
        return self.histories.setdefault(path, FileHistory(path, existed=listed))

    def _follow(self, action: Action) -> None:
        self._read_result(action.call.result or "")
        if action.kind == "list":
            self._list(action.path, action.call.result or "")
        file, name = self._history(action.path), posixpath.basename(action.path)
        is_there = name not in self._absent and not (action.call.failed and action.call.role != "run")
        if action.kind in ("write", "append", "copy"):
            self._written_in.add(posixpath.dirname(file.path))
        elif not file.writes and name not in self._generated and is_there and action.kind != "remove":
            file.existed |= "*" not in name or posixpath.dirname(file.path) not in self._written_in
        if action.kind == "read" and is_there and not file.writes:
            file.shown = file.shown or action.call.result or ""
            file.shown_at = file.shown_at or action.step
        elif action.kind == "run":
            file.runs.append(action)
            for path in outputs_of(action, file.shown) if len(file.runs) <= _MOST_RUNS_READ else ():
                self._generated.add(posixpath.basename(path))
        elif action.kind == "chmod" and not re.fullmatch(r"\w*\+x|7[57][05]", action.text or ""):
            file.unlocked = action  # to make a file runnable is no step towards changing it
        elif action.kind not in ("read", "list", "chmod") and (is_there or name in self._refused):
            self._write(file, action, refused=name in self._refused)

    def _write(self, file: FileHistory, action: Action, *, refused: bool) -> None:
        source = self._history(action.others[0]) if action.kind == "copy" and action.others else None
        file.refused = refused and (file.refused or not file.writes)
        file.copy_of = (source.copy_of if source.writes else source.path) if source else None
        if action.kind != "remove":
            file.content = source.content if source else action
        file.writes.append(action)
        if file.copy_of == file.path:
            file.writes.clear()  # it was put back

    def _list(self, path: str, result: str) -> None:
        """One call may list several folders, and its result is then read once."""
        is_new = self._names is None
        if self._names is None:
            self._names = set(result.split()) - self._absent
        self._listed[posixpath.dirname(path) or "." if "*" in path else path].append(self._names)
        if not is_new:
            return
        for folder, names in _SECTION.findall(result):
            self._listed[posixpath.normpath(folder)].append(set(names.split()))
        for line in reversed(result.splitlines()):
            if "/" in line and _NAME.fullmatch(line[:300]):
                file = self._history(line)
                file.existed |= not file.writes and posixpath.basename(file.path) not in self._generated

    def _read_result(self, result: str) -> None:
        if result is self._result:
            return
        self._result, self._names = result, None
        self._absent, self._refused = _names_in_errors(result, _ABSENT), _names_in_errors(result, _REFUSED)


def _names_in_errors(result: str, error: tuple[bytes, ...]) -> set[str]:
    """A script that is being read may hold an error's words too, but in a statement that prints them."""
    lines = (line for line in result.splitlines() if _says(line, error)) if _says(result, error) else ()
    errors = (line for line in lines if not re.search(r"\b(?:echo|print)", line))
    return {posixpath.basename(name.rstrip("/.")) for line in errors for name in _NAME.findall(line)}


def _says(text: str, phrases: tuple[bytes, ...]) -> bool:
    """As bytes, since it reads every result: a pattern that ignores case takes several times as long."""
    return any(map(text.encode(errors="replace").lower().__contains__, phrases))


def _endings(path: str) -> list[str]:
    parts = path.split("/") if path.startswith("/") and not path.startswith("/tmp/") else []
    return ["/".join(parts[n:]) for n in range(max(1, len(parts) - 8), len(parts))]
