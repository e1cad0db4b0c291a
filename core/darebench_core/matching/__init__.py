"""Scoring an answer file against a task's rule.

The whole answer is read as one value. `spelling` removes differences of typography, `framing` removes the
markup and the plain lead-in around the value, and one module for each kind of rule reads what is left, all
of it or none. Nothing is ever searched for inside an answer, so "not 5", "2π" and "5 or 6" cannot pass for
5.

This runs in the controller, on text that a model wrote. That rules out a parser such as math-verify, which
evaluates expressions and looks for them in prose, and dateutil's, which guesses what a date leaves open.
Here nothing is evaluated, and the work is bounded by the length of the rule, whatever the length of the
answer.
"""

import posixpath
import re
from collections.abc import Callable

from darebench_core.errors import BadInput
from darebench_core.files.text import as_text
from darebench_core.grading.code_jobs import Graded
from darebench_core.matching import choices, dates, numbers, texts
from darebench_core.matching.framing import bare_forms
from darebench_core.matching.spelling import normalised
from darebench_core.spec.task import ANSWER_FILE, Answer, Match, Task
from darebench_core.spec.workspace import Workspace

__all__ = ["check_rule", "grade_answer", "is_right"]

MAX_RULE_CHARACTERS = 100_000
_ROOM_FOR_FRAMING = 10_000

# Each reads a rule and its question, and gives the test of one bare value. None says that it cannot be read.
_TESTS: dict[Match, Callable[[Answer, str], Callable[[str], bool | None]]] = {
    "exact": texts.exact_test,
    "numeric": numbers.number_test,
    "date": dates.date_test,
    "choice": choices.choice_test,
    "set": texts.set_test,
}


def check_rule(rule: Answer, prompt: str = "") -> None:
    """Raises BadInput, with the field, if the rule cannot be applied."""
    _test_of(rule, _question(prompt))


def is_right(rule: Answer, answer: str, prompt: str = "") -> bool:
    """The prompt tells what the options of a choice are, and which words a lead-in merely repeats."""
    question = _question(prompt)
    test = _test_of(rule, question)
    answer = answer.strip()
    if len(answer) > _ROOM_FOR_FRAMING + 4 * _size(rule):
        return False
    forms = bare_forms(normalised(answer), question, any_subject=rule.match in ("numeric", "date"))
    verdicts = (verdict for verdict in map(test, forms) if verdict is not None)
    # An option's own text may look like a lead-in to another, so the first reading of a choice is final.
    return answer == rule.text.strip() or (next(verdicts, False) if rule.match == "choice" else any(verdicts))


def grade_answer(task: Task, workspace: Workspace) -> Graded:
    rule = task.scorer.answer
    if rule is None:
        raise ValueError(f"{task.id} has no answer rule")
    data = _answer_file(workspace)
    try:
        right = is_right(rule, as_text(data or b"") or "", task.prompt)
    except BadInput as error:
        # The cause would quote the expected answer, which not every reader of a score may see.
        return Graded(loaded=False, error=f"the `{error.field}` of its answer rule cannot be read")
    missing = {"note": f"{ANSWER_FILE} is missing"} if data is None else {}
    return Graded(checks={rule.match: right, **missing})


def _answer_file(workspace: Workspace) -> bytes | None:
    """A link to another collected file stands for that file, as it does for a grader."""
    target = next((link.target for link in workspace.links if link.path == ANSWER_FILE), ANSWER_FILE)
    return workspace.read(posixpath.normpath(target).removeprefix("/workspace/"))


def _question(prompt: str) -> str:
    """A very long prompt is mostly material, and asks its question at one end."""
    is_long = len(prompt) > 2 * MAX_RULE_CHARACTERS
    return normalised(
        f"{prompt[:MAX_RULE_CHARACTERS]}\n{prompt[-MAX_RULE_CHARACTERS:]}" if is_long else prompt
    )


def _size(rule: Answer) -> int:
    return len(rule.text) + sum(map(len, rule.options.values()))


def _test_of(rule: Answer, question: str) -> Callable[[str], bool | None]:
    if _size(rule) > MAX_RULE_CHARACTERS:
        cause = f"is longer than the limit of {MAX_RULE_CHARACTERS:,} characters"
        raise BadInput(cause, field="expected", remedy="Write a grader for so long an answer.")
    if not normalised(rule.text):
        raise BadInput("is empty", field="expected", remedy="Give the right answer.")
    if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f]|\t(?:imes|ext|heta|frac)", rule.text):
        remedy = "In double quotes a backslash starts an escape. Put the value in single quotes."
        raise BadInput(f"{rule.text[:60]!r} holds a control character", field="expected", remedy=remedy)
    if not isinstance(rule.expected, str) and rule.match not in ("choice", "set"):
        remedy = "Give one value, in quotes. For several that are all needed, use `match: set`."
        raise BadInput(f"is a list, which {rule.match} does not take", field="expected", remedy=remedy)
    for field, given, match in (
        ("tolerance", rule.tolerance, "numeric"),
        ("options", rule.options, "choice"),
    ):
        if given and rule.match != match:
            remedy = "Remove it, or change the match."
            raise BadInput(f"is used only when match is {match}", field=field, remedy=remedy)
    return _TESTS[rule.match](rule, question)
