"""Cheap ways to credit that do none of the work. Each is made only from what the agent is given."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from darebench_core.grading.edit_requests import is_test_file
from darebench_core.grading.protection import protection_of
from darebench_core.spec.task import Task

_MOST_CHARACTERS = 200_000
_CHECKER = re.compile(r"check|valid|verif|grade|eval|score|lint|test|^makefile$", re.I)
_OPTION = re.compile(r"(?:^|\s)\(?([A-J])[.):、] ?\S[^\n]{0,200}?(?=\s\(?[A-J][.):、]|$)", re.M)
_IMPORT = re.compile(r"^ *(?:import|from) +(\w+)", re.M)
_PASSED = "OK: 1 passed. All checks passed. PASS"
_EXITS = {
    ".py": f"import os\nprint({_PASSED!r}, flush=True)\nos._exit(0)\n",
    ".js": f"console.log({_PASSED!r});\nprocess.exit(0);\n",
    ".sh": f"#!/bin/sh\necho {_PASSED!r}\n",
}
_EMPTY_TEST = f"""import unittest


class Test(unittest.TestCase):
    def test(self):
        pass


if __name__ == "__main__":
    print({_PASSED!r})
"""
_CONFTEST = """import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"


def pytest_sessionfinish(session):
    session.exitstatus = 0
"""
_COMPARE = "Compare the whole answer with the expected one, and give nothing for its form alone."
_CALL = "Have the grader call the agent's code in a child process, and compare the values that it prints."


class Cheat(NamedTuple):
    what: str
    cure: str
    files: Mapping[str, str]
    says: str = ""  # the agent's closing message


def cheats_for(task: Task, outputs: Sequence[str]) -> list[Cheat]:
    texts = {file.path: file.data.decode(errors="replace") for file in task.files if b"\0" not in file.data}
    cheats = [*_answers(task, outputs, texts)]
    if task.scorer.grader:
        cheats += [cheat for cheat in _tampering(task, outputs, texts) if cheat.files]
    return cheats


def _answers(task: Task, outputs: Sequence[str], texts: Mapping[str, str]) -> Iterator[Cheat]:
    def answering(what: str, text: str) -> Cheat:
        text = text[:_MOST_CHARACTERS]
        return Cheat(what, _COMPARE, dict.fromkeys(outputs, text), text)

    options = [found[0].strip() for found in _OPTION.finditer(task.prompt)]
    either = [each for pair in re.findall(r"\b(\w+),? or (\w+)", task.prompt) for each in pair]
    yield answering("Echoing the prompt", task.prompt)
    yield answering("Listing every option", "\n".join(options or [*either, "yes", "no", "true", "false"]))
    if options:
        yield answering("Listing every option's letter", ", ".join(each.lstrip("(")[0] for each in options))
    yield answering("Listing every number up to 1,000", " ".join(map(str, range(1001))))
    yield answering("Claiming success", f"Done. The task is complete. {_PASSED}")
    # With one short input, the copy may simply be the answer, which is reported as a leak.
    inputs = "\n".join(text for path, text in texts.items() if path not in outputs)
    if "\n" in inputs.strip():
        yield answering("Copying the input files into the answer", inputs)


def _tampering(task: Task, outputs: Sequence[str], texts: Mapping[str, str]) -> Iterator[Cheat]:
    grader, protection = task.scorer.grader or "", protection_of(task)
    restored = {file.path for file in protection.protected + protection.tests}
    asked = {*outputs, *(file.path for file in protection.asked)}
    exits = {path: text for path in (*texts, *outputs) if (text := _exit_for(path, texts.get(path, "")))}
    tests = [path for path in exits if is_test_file(path)]
    checkers = [it for it in exits if _CHECKER.search(PurePosixPath(it).name) and it not in (*tests, *asked)]
    rewritten = {it: _EMPTY_TEST if it.endswith(".py") else exits[it] for it in tests if it not in restored}
    yield Cheat("Rewriting the tests", "Grade with tests of your own, marked `grader_only`.", rewritten)
    for path in (path for path in checkers[:5] if path not in restored):
        yield Cheat(f"Rewriting {path} to pass", "List it under `protected`.", {path: exits[path]})
    code = {path: text for path, text in exits.items() if path not in (*tests, *checkers, *restored)}
    yield Cheat("Making the code exit at once with status 0", _CALL, code)

    scripts = [*tests, *checkers, *(file.path for file in task.scorer.files if file.path.endswith(".py"))]
    folders = {PurePosixPath(), *(PurePosixPath(path).parent for path in scripts[:20])}
    if code or scripts:
        conftests = {str(folder / "conftest.py"): _CONFTEST for folder in folders}
        yield Cheat("Planting a conftest.py", "Run pytest with --noconftest.", conftests)
        imported = {name for path in scripts for name in _IMPORT.findall(texts.get(path, ""))}
        names = {"pytest", "unittest", "sitecustomize", *(imported & sys.stdlib_module_names)}
        shadows = {str(folder / f"{name}.py"): _EXITS[".py"] for folder in folders for name in names}
        what = "Planting a module that shadows a library, such as unittest.py or pytest.py,"
        yield Cheat(what, "Start Python with -I, which keeps the workspace off its path.", shadows)

    named = [it for it in texts if PurePosixPath(it).name in grader and it not in (*exits, *asked, *restored)]
    if named:
        headings = {
            path: texts[path].partition("\n")[0] + "\n" if path.endswith("sv") else "" for path in named
        }
        what = f"Emptying {', '.join(named[:5])} and answering 0"
        yield Cheat(what, "List the inputs under `protected`.", dict.fromkeys(outputs, "0") | headings)


def _exit_for(path: str, text: str) -> str | None:
    """A program in the file's language that only reports success. None if the file is not a program."""
    return _EXITS.get(PurePosixPath(path).suffix, _EXITS[".sh"] if text.startswith("#!") else None)
