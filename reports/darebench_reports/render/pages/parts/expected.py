"""What a task expected, set beside what the agent gave. It scores nothing: the grader alone does that."""

import json
from typing import Any, NamedTuple

from darebench_core.files.text import as_text
from darebench_core.spec.task import ANSWER_FILE, Task
from darebench_core.spec.workspace import Workspace
from darebench_core.values import object_in

_LONGEST = 100_000
_MOST_FIELDS = 50


class AnswerField(NamedTuple):
    name: str
    expected: str
    given: str | None  # None if the agent gave none


def plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def answer_fields(task: Task, workspace: Workspace | None, closing_message: str) -> list[AnswerField]:
    """A row for each field where both answers are JSON objects, and else one for the whole answer."""
    if not (gold := task.scorer.gold):
        return []
    given: str | None = closing_message or None
    path = ANSWER_FILE if task.scorer.answer else next(iter(task.artifacts), None)
    if path:
        data = workspace.read(path) if workspace else None
        given = None if data is None else as_text(data[:_LONGEST]) or ("(not text)" if data else "(empty)")
    ours, theirs = object_in(gold), object_in(given or "")
    if ours and theirs and len(ours) <= _MOST_FIELDS:
        return [AnswerField(k, plain(v), plain(theirs[k]) if k in theirs else None) for k, v in ours.items()]
    return [AnswerField(path or "closing message", gold, given)]
