"""The user's own questions and answers, from a spreadsheet."""

import os
import re
import string
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from pathlib import Path
from typing import Literal, get_args

from darebench_core.documents import did_you_mean
from darebench_core.numerals import readings
from darebench_core.tables import Row, Table, read_table
from darebench_core.task import Scorer, Task
from darebench_core.task_file.assets import MAX_TASK_BYTES, stays_inside
from darebench_core.text_files import read_bytes
from darebench_core.workloads import WORKLOADS, Workload
from darebench_core.workspace import File
from darebench_tasks.matching import grader, writes

Match = Literal["exact", "numeric", "choice", "set", "judged"]
MATCHES: tuple[Match, ...] = get_args(Match)

_COLUMNS = {
    "question": ("questions", "prompt", "input"),
    "answer": ("answers", "expected", "expected answer", "correct answer", "target"),
    "id": ("task id",),
    "match": ("matching", "match type"),
    "choices": ("options",),
    "tolerance": (),
    "rubric": (),
    "attachments": ("attachment", "files", "file", "image", "images"),
    "category": (),
    "workload": (),
    "timeout_seconds": ("timeout",),
}
_ONLY_FOR: dict[str, Match] = {"choices": "choice", "tolerance": "numeric", "rubric": "judged"}
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MOST_EXACT_WORDS = 10
_MOST_EXACT_DECIMALS = 6
_EVERY_DIGIT = Context(prec=100)  # the default would round a number to 28
_RUBRIC = (
    "Score 1 if answer.txt gives the substance of the gold answer and contradicts none of it, however it is "
    "worded. Score 0 if it does not, if it hedges between answers, or if answer.txt is missing or empty."
)


@dataclass(frozen=True)
class ImportedTable:
    tasks: tuple[Task, ...]
    matches: tuple[Match, ...]  # one for each task
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class _Rule:
    request: str
    scorer: Scorer
    solution: str


def import_table(path: Path, match: Match | None = None) -> ImportedTable:
    """`match` applies to rows that name none. With neither, the row's own cells decide."""
    table = read_table(path, _COLUMNS, required=("question", "answer"), numeric=("answer", "tolerance"))
    matches = tuple(_match(table, row, match) for row in table.rows)
    # Only answers that are numbers show the decimal mark: 1,2 may be a set.
    numbers = replace(
        table, rows=tuple(row for row, how in zip(table.rows, matches, strict=True) if how == "numeric")
    )
    stem = re.sub(r"\W+", "_", path.stem).strip("_")[:60]
    tasks: dict[str, Task] = {}
    width = max(3, len(str(len(table.rows))))
    for number, (row, how) in enumerate(zip(table.rows, matches, strict=True), 1):
        task_id = str(row["id"]) or f"{stem}_{number:0{width}}"
        if task_id in tasks or len(task_id) > 200:
            cause = f"{task_id!r} appears twice" if task_id in tasks else "is longer than 200 characters"
            raise table.error(row, "id", cause, "Give each row a short id of its own.")
        tasks[task_id] = _task(numbers, row, task_id, how)
    warnings = [_unused(heading) for heading in table.unused]
    exact = (row for row, how in zip(table.rows, matches, strict=True) if how == "exact")
    if wordy := [row.number for row in exact if len(row["answer"].split()) > _MOST_EXACT_WORDS]:
        advice = "which few agents will match word for word. Consider the match judged."
        warnings.append(f"{len(wordy)} answer(s), the first in row {wordy[0]}, are sentences, {advice}")
    if fine := [row.number for row in numbers.rows if _too_fine(numbers, row)]:
        advice = "which an agent must meet to the last. Round them, or give a tolerance."
        many = f"have over {_MOST_EXACT_DECIMALS} decimals"
        warnings.append(f"{len(fine)} answer(s), the first in row {fine[0]}, {many}, {advice}")
    if table.code_page:
        warnings.append(
            f"The file was read as {table.code_page}. If letters look wrong, save it as CSV UTF-8."
        )
    return ImportedTable(tuple(tasks.values()), matches, tuple(warnings))


def _too_fine(table: Table, row: Row) -> bool:
    """As when a spreadsheet shows 3.33 and stores 3.33333333333333."""
    return not row["tolerance"] and _decimals(table.number(row, "answer")) > _MOST_EXACT_DECIMALS


def _decimals(value: Decimal) -> int:
    return -int(value.normalize(_EVERY_DIGIT).as_tuple().exponent)


def _unused(heading: str) -> str:
    hint = did_you_mean(heading, _COLUMNS)
    return f"The column {heading!r} is not used. {hint if hint.startswith('Did') else ''}".strip()


def _match(table: Table, row: Row, default: Match | None) -> Match:
    for column in ("question", "answer"):
        if not row[column]:
            raise table.error(row, column, "is empty", "Fill it in, or remove the row.")
    named = {"judge": "judged", "llm_judge": "judged", "number": "numeric"}.get(row["match"].lower())
    match = next((known for known in MATCHES if known == (named or row["match"].lower())), None)
    if row["match"] and match is None:
        raise table.error(row, "match", f"{row['match']!r} is unknown", did_you_mean(row["match"], MATCHES))
    implied = [how for column, how in _ONLY_FOR.items() if row[column]]
    is_number = readings(row["answer"]) and not re.match(r"0\d|\+", row["answer"])  # not a code
    match = match or next(iter(implied), default)
    if match is None and re.search("[\n|]", row["answer"]):
        remedy = "Say how to match it, with --match or a match column: set needs every item."
        raise table.error(row, "answer", "could be one answer or several", remedy)
    match = match or ("numeric" if is_number else "exact")
    for column, how in _ONLY_FOR.items():
        if row[column] and how != match:
            cause = f"is used only when match is {how}, and this row's is {match}"
            raise table.error(row, column, cause, "Empty the cell, or change the match.")
    return match


def _task(table: Table, row: Row, task_id: str, match: Match) -> Task:
    rule = _RULES[match](table, row)
    files = _attachments(table, row)
    attached = f"Files in your workspace: {', '.join(file.path for file in files)}" if files else ""
    seconds = table.number(row, "timeout_seconds") if row["timeout_seconds"] else 300
    if not 0 < seconds <= 1e6:
        raise table.error(row, "timeout_seconds", "is out of range", "Give 1 to 1000000 seconds.")
    return Task(
        id=task_id,
        category=str(row["category"]),
        workload=_workload(table, row, files),
        conversations=(("\n\n".join(part for part in (row["question"], attached, rule.request) if part),),),
        timeout_seconds=float(seconds),
        files=files,
        artifacts=("answer.txt",),
        scorer=rule.scorer,
        solution=writes(rule.solution),
    )


def _automated(request: str, check: str, answer: str) -> _Rule:
    return _Rule(request, Scorer(grader=check, gold_answer=answer), answer)


def _exact(table: Table, row: Row) -> _Rule:
    request = "Write the answer, and nothing else, to answer.txt."
    return _automated(request, grader("exact", expected=str(row["answer"])), str(row["answer"]))


def _numeric(table: Table, row: Row) -> _Rule:
    value = table.number(row, "answer").normalize(_EVERY_DIGIT)
    # With none given, a whole number must be met exactly, and others to their last decimal or the second.
    places = _decimals(value)
    tolerance = (
        Decimal(5).scaleb(-places - 1) if places > 2 else Decimal("0.005") if places > 0 else Decimal(0)
    )
    if row["tolerance"]:
        tolerance = abs(table.number(row, "tolerance") * (value / 100 if "%" in row["tolerance"] else 1))
    unit = " Give it in percent." if "%" in row["answer"] else ""
    request = f"Write the answer to answer.txt as one number, with a point before any decimals.{unit}"
    check = grader("numeric", expected=f"{value:f}", tolerance=f"{tolerance.normalize():f}")
    return _automated(request, check, f"{value:f}")


def _choice(table: Table, row: Row) -> _Rule:
    listed = _split(row["choices"], "\n|;,")
    if row["choices"] and not 2 <= len(listed) <= 26:
        raise table.error(
            row, "choices", f"holds {len(listed)} options", "Give 2 to 26, with | between them."
        )
    options = dict(zip(string.ascii_uppercase, listed or [""] * 26, strict=False))
    if all(re.match(rf"\(?{letter}[.):] ", text, re.IGNORECASE) for letter, text in options.items()):
        options = {letter: text.partition(" ")[2].strip() for letter, text in options.items()}
    key = _key(table, row, options)
    shown = "".join(f"{letter}. {text}\n" for letter, text in options.items() if text)
    request = f"{shown}\nWrite the letter of each right option, and nothing else, to answer.txt.".strip()
    return _automated(request, grader("choice", expected="".join(key), options=options), ", ".join(key))


def _key(table: Table, row: Row, options: dict[str, str]) -> list[str]:
    by_text = [letter for letter, text in options.items() if text.casefold() == row["answer"].casefold()]
    letters = sorted(set(re.split(r"[\s,;|]+", row["answer"].upper().strip("(). "))))
    by_letter = letters if set(letters) <= set(options) else []
    if len(by_text) > 1 or (by_text and by_letter and by_text != by_letter):
        cause = f"{row['answer']!r} could mean more than one option"
        raise table.error(row, "answer", cause, "Reword the options, so that none repeats or is a letter.")
    if not (by_text or by_letter):
        remedy = "Give an option's letter or its text, or several letters with commas."
        raise table.error(row, "answer", f"{row['answer']!r} is not one of the options", remedy)
    return by_text or by_letter


def _set(table: Table, row: Row) -> _Rule:
    items = _split(row["answer"], "\n|;,")
    if not items:
        raise table.error(row, "answer", "lists no items", "Write them with | between them.")
    request = "Write the items to answer.txt, one on each line and in any order, with nothing else."
    return _automated(request, grader("items", expected=items), "\n".join(items))


def _judged(table: Table, row: Row) -> _Rule:
    scorer = Scorer(type="llm_judge", rubric=row["rubric"] or _RUBRIC, gold_answer=row["answer"])
    return _Rule("Write your answer to answer.txt.", scorer, str(row["answer"]))


_RULES = {"exact": _exact, "numeric": _numeric, "choice": _choice, "set": _set, "judged": _judged}


def _split(cell: str, marks: str) -> list[str]:
    """At the first of the marks that the cell holds, so that its items may hold the later ones."""
    mark = next((mark for mark in marks if mark in cell), "\n")
    return [item.strip() for item in cell.split(mark) if item.strip()]


def _attachments(table: Table, row: Row) -> tuple[File, ...]:
    folder, cell = table.file.parent, row["attachments"].replace("\\", "/")
    files: dict[str, File] = {}
    for name in [cell] if os.path.isfile(folder / cell) else _split(cell, "\n|;,"):  # noqa: PTH113
        path = folder / name
        if "\0" in name or not stays_inside(path, folder):
            remedy = "Keep attachments in or under the table's folder, and give relative paths."
            raise table.error(row, "attachments", f"{name!r} leaves the table's folder", remedy)
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a long name)
            raise table.error(row, "attachments", f"{name!r} is missing", f"Put it in {folder.absolute()}.")
        if path.name in files or path.name == "answer.txt" or path.samefile(table.file):
            cause = f"{name!r} clashes with another attachment, with answer.txt or with this table"
            raise table.error(row, "attachments", cause, "Attach a file of another name.")
        files[path.name] = File(path=path.name, data=read_bytes(path, MAX_TASK_BYTES))
    return tuple(files.values())


def _workload(table: Table, row: Row, files: tuple[File, ...]) -> Workload:
    if named := row["workload"].lower():
        if (workload := next((known for known in WORKLOADS if known == named), None)) is None:
            raise table.error(row, "workload", f"{named!r} is unknown", did_you_mean(named, WORKLOADS))
        return workload
    has_image = any(file.path.lower().endswith(_IMAGES) for file in files)
    return "multimodal/single-step" if has_image else "text/single-step"
