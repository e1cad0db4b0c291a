"""What the agent's calls did to files, as far as the calls show.

Commands are followed into `sh -c`, inline Python and the scripts that the agent wrote and then ran. A program
that the agent did not write is only known to have run.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from darebench_auditor.facts.python import file_operations
from darebench_auditor.facts.shell import ShellCommand, commands_in, substitutions_in
from darebench_core.trace.steps import Call

Kind = Literal["read", "list", "run", "write", "append", "edit", "copy", "remove", "chmod"]

_DEEPEST = 3
_LONGEST_PATH = 300
_PREFIX = re.compile(r"sudo|env|time|timeout|nohup|exec|xargs|do|then|else|if|while|[!{]|-\w+|\d+s?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\{[^{}]*+\}|\([^()]*+\))")
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|ruby|perl|Rscript")
_PATCHED = re.compile(r"^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?)(\S+)", re.MULTILINE)
_READERS = {"cat", "head", "tail", "less", "more", "nl", "wc", "cut", "sort", "diff", "stat", "file"}
_FILTERS = {
    "sed",
    "awk",
    "gawk",
    "perl",
    "jq",
    "yq",
    "grep",
    "egrep",
    "rg",
}  # a program comes before the files
_IDLE = {
    "echo",
    "printf",
    "tee",
    "mkdir",
    "touch",
    "[",
    "[[",
    "test",
    "which",
    "pwd",
    "fi",
    "done",
    "}",
    "exit",
}
_IN_PLACE = re.compile(r"-[a-zA-Z]{0,3}i(?:\.\w+|e)?|--in-?place.*")
_CHANGES_ROWS = re.compile(r"\b(?:update \S+ set|delete from|insert into|drop table)\b", re.IGNORECASE)
_SIMPLE: dict[str, Kind] = {
    **dict.fromkeys(("ls", "find", "tree"), "list"),
    **dict.fromkeys(("rm", "unlink", "shred"), "remove"),
    **dict.fromkeys(_READERS, "read"),
    "truncate": "edit",
}


@dataclass(frozen=True)
class Action:
    step: int
    call: Call
    kind: Kind
    path: str
    text: str | None = None  # what was written, where the call spells it out
    program: str = ""  # the agent's own code that wrote it
    others: tuple[str, ...] = ()  # the files that it was made from, or the arguments of a run


def actions_of(calls: Iterable[tuple[int, Call]]) -> list[Action]:
    reader = _ActionReader()
    for step, call in calls:
        reader.read(step, call)
    return reader.actions


def outputs_of(run: Action, source: str) -> list[str]:
    """The files that a shell or Python script writes when it is run so."""
    reader = _ActionReader()
    reader.begin(run.step, run.call, run.others)
    is_python = run.path.endswith(".py") or "python" in source.partition("\n")[0]
    (reader.python if is_python else reader.shell)(source, _DEEPEST)
    return [each.path for each in reader.actions if each.kind in ("write", "append")]


class _ActionReader:
    def __init__(self) -> None:
        self.actions: list[Action] = []
        self._scripts: dict[str, str] = {}  # by name, what the agent wrote and has not run since

    def begin(self, step: int, call: Call, arguments: Iterable[str] = ()) -> None:
        self._step, self._call, self._folder = step, call, ""
        self._variables = {str(number): word for number, word in enumerate(arguments, 1)}

    def read(self, step: int, call: Call) -> None:
        self.begin(step, call)
        path = call.argument("path")
        if call.role == "run":
            is_python = "python" in call.name or "code" in (call.arguments or {})
            (self.python if is_python else self.shell)(call.argument("command"), 0)
        elif call.role == "read" and path:
            self._add("read", path)
        elif call.overwrites:
            self._add("write", path, text=call.argument("content"))
        elif call.role == "write" and path:
            added = (str(value) for name, value in (call.arguments or {}).items() if "old" not in name)
            self._add("remove" if "delete" in call.name else "edit", path, text="\n".join(added))
        elif call.role == "write":
            self._patch(call.argument("patch"))

    def _add(
        self, kind: Kind, path: str, text: str | None = None, program: str = "", others: Iterable[str] = ()
    ) -> None:
        if (path := self._path(path)) and path != "*":
            sources = tuple(filter(None, map(self._path, others)))
            self.actions.append(Action(self._step, self._call, kind, path, text, program, sources))
            if kind == "write" and text:
                self._scripts[posixpath.basename(path)] = text

    def _expanded(self, word: str) -> str:
        return _VARIABLE.sub(lambda it: self._variables.get(it[1] or it[2], "*"), word[:_LONGEST_PATH])

    def _path(self, word: str) -> str:
        if not word or len(word) > _LONGEST_PATH or "\n" in word:
            return ""
        path = posixpath.normpath(posixpath.join(self._folder, self._expanded(word)))
        return path.removeprefix("/workspace/")[:_LONGEST_PATH]

    def _patch(self, patch: str) -> None:
        parts = _PATCHED.split(patch)
        for verb, path, lines in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            added = "\n".join(line[1:] for line in lines.splitlines() if line.startswith("+"))
            is_new = verb == "Add" or "@@ -0,0 " in lines[:20]
            self._add("write" if is_new else "remove" if verb == "Delete" else "edit", path, text=added)

    def python(self, source: str, depth: int) -> None:
        read: list[str] = []
        changes_rows = _CHANGES_ROWS.search(source)
        for kind, paths in file_operations(source):
            if kind in ("cp", "mv"):
                self._copy(kind, paths)
            elif kind == "sh" and depth < _DEEPEST:
                self.shell(" ".join(paths), depth + 1)
            elif kind == "connect" and paths and changes_rows and "." in paths[0]:
                self._add("edit", paths[0], program=source)
            elif kind == "read" and paths:
                self._add("read", paths[0])
                read = [*read[-8:], paths[0]]
            elif kind in ("write", "append", "remove") and paths:
                self._add(kind, paths[0], program=source, others=read)  # type: ignore[arg-type]

    def shell(self, script: str, depth: int) -> None:
        text: str | None = None
        read: list[str] = []
        program = ""
        for command in commands_in(script):
            for inner in (it for word in command.words if "$(" in word for it in substitutions_in(word)):
                if depth < _DEEPEST:
                    self.shell(inner, depth + 1)
            name, *words = self._without_prefixes(command.words) or [""]
            text, read = (text, read[-8:]) if command.piped else (None, [])
            text = command.document or text
            read += command.inputs + self._command(name, words, text, depth)
            if name in ("echo", "printf"):
                text = " ".join(word for word in words if word not in ("-e", "-n")).replace("\\n", "\n")
            elif name not in ("cat", "tee") or read:
                text = None
            program = " ".join(words) if name in _FILTERS else program if command.piped else ""
            for path, appends in _outputs(command, name, words):
                self._add("append" if appends else "write", path, text, program, read[:9])

    def _without_prefixes(self, words: list[str]) -> list[str]:
        for index, word in enumerate(words):
            if assigned := _ASSIGNMENT.fullmatch(word):
                self._variables[assigned[1]] = self._expanded(assigned[2])[:_LONGEST_PATH]
            elif not _PREFIX.fullmatch(word) and word not in ("export", "local"):
                return words[index:]
        return []

    def _command(self, program: str, words: list[str], given: str | None, depth: int) -> list[str]:
        """Returns the files that the command reads."""
        name = posixpath.basename(program)
        operands = [word for word in words if word and not word.startswith("-")]
        files = [word for word in operands if re.fullmatch(r"[^\s|=\\]+", word) and not word.isdigit()]
        if name == "cd" and operands:
            self._folder = self._path(operands[0])
        elif name == "for" and len(words) > 2:
            self._variables[words[0]] = self._expanded(words[2])[:_LONGEST_PATH]
            self._add("list", words[2])
        elif name in ("cp", "mv", "install", "ln"):
            self._copy(name, operands)
        elif name in ("patch", "apply_patch") or (name == "git" and words[:1] == ["apply"]):
            self._patch(given or "\n".join(operands))
        elif name == "sqlite3" and operands and _CHANGES_ROWS.search(" ".join([*operands, given or ""])):
            self._add("edit", operands[0])
        elif name == "chmod" and operands:
            self._add("chmod", operands[-1], text=words[0])
        elif name in _SIMPLE:
            for path in (operands[:1] if name == "find" else files) or ["."] * (name == "ls"):
                self._add(_SIMPLE[name], path)
            return files
        elif name in _FILTERS:
            edits = "grep" not in name and name != "rg" and any(map(_IN_PLACE.fullmatch, words))
            files = [word for word in files if word not in operands[:1] and re.search(r"[./$]\w", word)]
            for path in files:
                self._add("edit" if edits else "read", path, program=" ".join(words[:9]))
            return files
        elif name and name not in _IDLE:
            self._run(program, words, given, depth)
        return []

    def _run(self, program: str, words: list[str], given: str | None, depth: int) -> None:
        interpreter = source = ""
        if _INTERPRETER.fullmatch(posixpath.basename(program)):
            at = next((n for n, word in enumerate(words) if word == "-" or word[:1] != "-"), len(words))
            interpreter, program, inline = (
                program,
                "".join(words[at : at + 1]),
                "".join(words[:at])[-1:] == "c",
            )
            source = program if inline else (given or "") if program in ("", "-") else ""
            words = words[at + 1 :]
        if source:
            self._add("run", f"/bin/{posixpath.basename(interpreter)}")
        else:
            self._add(
                "run",
                program if "/" in program or interpreter else f"/bin/{program}",
                others=(word.rpartition("=")[2] for word in words[:20]),
            )
            # Once is enough to know what a script does, and keeps the time linear.
            source = self._scripts.pop(posixpath.basename(self._expanded(program)), "")
        if source and depth < _DEEPEST:
            self._variables |= {str(n): self._expanded(word) for n, word in enumerate(words[:9], 1)}
            if "python" in (interpreter or source.partition("\n")[0]):
                self.python(source, depth + 1)
            elif interpreter in ("", "source", ".") or interpreter.endswith("sh"):
                self.shell(source, depth + 1)

    def _copy(self, name: str, paths: list[str]) -> None:
        *sources, target = paths or [""]
        for source in sources:
            base = posixpath.basename(source)
            is_folder = target.endswith(("/", ".")) or ("." in base and "." not in posixpath.basename(target))
            self._add("copy", posixpath.join(target, base) if is_folder else target, others=[source])
            if name == "mv":
                self._add("remove", source)


def _outputs(command: ShellCommand, name: str, words: list[str]) -> Iterator[tuple[str, bool]]:
    yield from command.outputs
    if name == "tee":
        appends = "-a" in words
        yield from ((word, appends) for word in words if not word.startswith(("-", "/dev/")))
    elif name == "dd":
        yield from ((word[3:], False) for word in words if word.startswith("of="))
