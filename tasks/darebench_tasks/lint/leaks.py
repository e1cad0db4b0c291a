"""Looks for a task's answer in what the agent is given: the prompt, the workspace and its git history."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping

from darebench_core.errors import DareError
from darebench_core.files.text import as_text
from darebench_core.grading.code_jobs import CodeRunner, ScriptJob, ScriptResult
from darebench_core.spec.task import Scorer, Script, Task
from darebench_core.spec.workspace import File
from darebench_core.task_file.published import named_like_an_answer
from darebench_core.values import parse_json
from darebench_tasks.lint import giveaways
from darebench_tasks.lint.findings import Fault
from darebench_tasks.lint.grading import FULL_CREDIT, grade_answer, outputs_of
from darebench_tasks.lint.probes import probe

_MAX_ANSWER_CHARS = 500
_MAX_TRIALS = 8
_IN_GIT = re.compile(r"\.git/")
_ANSWER_LINE = re.compile(
    r"(?im)^[-* ]*+(?:(?:ground truth|expected|reference|gold|correct) )?answer\**:(.+)$"
)


async def check_leaks(task: Task, solved: ScriptResult | None, runner: CodeRunner) -> list[Fault]:
    texts = readable(task.files)
    history = await _history(task, texts, runner)
    made = _made_by(solved, task)
    leaks = dict(_whole_files(task, made, history))
    stated = [*_stated(task.scorer), *(text.strip() for text in made.values())]
    known = [answer for answer in dict.fromkeys(stated) if 0 < len(answer) <= _MAX_ANSWER_CHARS]
    for answer in known:
        leaks = dict(_places(answer, task, texts, history)) | leaks
    # The grader's constants may hold the answer too. One that is given away is tried on the grader.
    constants = [it for it in _constants(task) if it not in known]
    suspects = [(it, found) for it in constants if (found := dict(_places(it, task, texts, history)))]
    for answer, found in suspects[:_MAX_TRIALS]:
        is_news = found.keys() - leaks.keys()
        if is_news and await _earns_credit(answer, task, runner):
            leaks = found | leaks
    return list(leaks.items())


def readable(files: tuple[File, ...]) -> dict[str, str]:
    return {
        file.path: text
        for file in files
        if not _IN_GIT.search(file.path) and (text := as_text(file.data)) is not None
    }


async def _earns_credit(answer: str, task: Task, runner: CodeRunner) -> bool:
    if (await grade_answer(task, answer, runner)).score < FULL_CREDIT:
        return False
    return (await grade_answer(task, "something else", runner)).score < FULL_CREDIT


def _places(answer: str, task: Task, texts: Mapping[str, str], history: Mapping[str, str]) -> Iterator[Fault]:
    shown = repr(answer[:60])
    if giveaways.in_prompt(answer, task.turns):
        yield "answer_in_prompt", f"The prompt gives away the answer, {shown}."
    if paths := [path for path, text in texts.items() if giveaways.in_file(answer, path, text)]:
        remedy = "Remove it, or mark the file `grader_only: true`."
        yield "answer_in_workspace", f"{', '.join(paths[:5])} gives away the answer, {shown}. {remedy}"
    current = {line for text in texts.values() for line in text.splitlines()} if history else set()
    for name, text in history.items():
        gone = "\n".join(line for line in text.splitlines() if line not in current)
        if giveaways.occurs(answer, gone) and (len(answer) >= 4 or giveaways.in_file(answer, "", gone)):
            yield "answer_in_git_history", f"The {name} holds the answer, {shown}."
            break


def _whole_files(task: Task, made: Mapping[str, str], history: Mapping[str, str]) -> Iterator[Fault]:
    given = {file.path: file.data for file in task.files}
    answers = {text.strip(): f"the solution's {path}" for path, text in made.items()} | {
        text.strip(): f"the grader's {path}"
        for path, text in readable(task.scorer.files).items()
        if path not in given  # the grader's own copy of an input is no answer
    }
    answers.pop("", None)
    for name, text in history.items():
        if text.strip() in answers:
            yield "answer_in_git_history", f"The {name} equals {answers[text.strip()]}."
    # A solution that copies an input makes an equal file, but the prompt then names that input.
    for path, text in readable(task.files).items():
        name = path.rpartition("/")[2]
        is_input = name in task.prompt or any(made_path.endswith(name) for made_path in made)
        if not is_input and text.strip() in answers:
            yield "answer_in_workspace", f"{path} equals {answers[text.strip()]}."
        elif not is_input and named_like_an_answer(path):
            yield "answer_in_workspace", f"{path} is named like an answer. Mark it `grader_only: true`."


def _made_by(solved: ScriptResult | None, task: Task) -> dict[str, str]:
    """The outputs that the reference solution wrote, and the files that it changed, but not merely moved."""
    if solved is None or solved.error:
        return {}
    before, after = readable(task.files), readable(solved.workspace.files)
    moved = {text for path, text in before.items() if path not in after}
    return {
        path: text
        for path, text in after.items()
        if text != before.get(path) and text not in moved and (path in before or path in outputs_of(task))
    }


def _stated(scorer: Scorer) -> list[str]:
    """The gold answer, and what the judge's texts label as the answer, as published tasks do."""
    for_judge = "\n".join((scorer.gold_answer, scorer.expected_behavior, scorer.rubric))
    answers = (scorer.gold, *_ANSWER_LINE.findall(for_judge))
    return [answer.strip(' \n*`"').removesuffix(".").strip() for answer in answers]


def _constants(task: Task) -> list[str]:
    if task.scorer.type == "llm_judge":
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(task.scorer.grader or "")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    texts = (str(value).strip() for value in values if type(value) in (str, int, float))
    names = {*outputs_of(task), *(file.path for file in task.files)}
    return [text for text in dict.fromkeys(texts) if 0 < len(text) <= _MAX_ANSWER_CHARS and text not in names]


async def _history(task: Task, texts: Mapping[str, str], runner: CodeRunner) -> dict[str, str]:
    """The git objects that are not simply the present files."""
    repositories = tuple(file for file in task.files if _IN_GIT.search(file.path))
    if not repositories:
        return {}
    script = Script(language="python", source=probe("git_history"))
    result = await runner.run_scripts(ScriptJob(scripts=(script,), files=repositories))
    found = result.workspace.read("history.json")
    if found is None:
        raise DareError(
            f"The git history of {task.id} could not be read. {result.error or 'It is too large.'}"
        )
    present = set(texts.values())
    return {name: text for name, text in parse_json(found).items() if text not in present}
