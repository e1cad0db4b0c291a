"""Reads one row of a table into its question, its key and its options, as the row gives them."""

import re
from dataclasses import dataclass, replace

from darebench_core.errors import BadInput
from darebench_core.files.text import MAX_TEXT_BYTES
from darebench_core.tables.cells import Cut, Merged, Nested, Number, with_indent
from darebench_core.tables.reader import TableRow, plain_heading
from darebench_tasks.importers.items import (
    MAX_KEY_CHARACTERS,
    bad_cell,
    too_large,
)
from darebench_tasks.importers.table import choices
from darebench_tasks.importers.table.choices import Options
from darebench_tasks.importers.table.columns import REFERENCES, Uses
from darebench_tasks.importers.table.lists import prose, structure, text_of
from darebench_tasks.importers.table.match_kinds import Match, MatchChooser, named_match
from darebench_tasks.importers.table.promptfoo import expected_by

_REFERENCE_RUBRIC = (
    "Score 1 if answer.txt gives the substance of the gold answer or of one that is also right, and asserts "
    "nothing that is listed as wrong. Score 0 otherwise, or if answer.txt is missing or empty."
)


@dataclass(frozen=True)
class Item:
    row: TableRow  # in which the answer cell is the key alone
    question: str
    options: Options | None
    rubric: str
    match: Match


@dataclass(frozen=True)
class RowReader:
    _uses: Uses
    _chooser: MatchChooser

    def item_or_fault(self, row: TableRow) -> Item | BadInput:
        try:
            return row.fault or self._item(row)
        except BadInput as error:
            return error.with_traceback(None)

    def _item(self, row: TableRow) -> Item:
        question, key, rubric = self._question(row), row["answer"], row["rubric"]
        if len(key) > MAX_KEY_CHARACTERS:
            raise bad_cell("answer", f"has more than {MAX_KEY_CHARACTERS:,} characters", "Shorten it.")
        if self._uses.is_promptfoo and (
            cells := [it for it in (key, *map(row.other, self._uses.assertions)) if it]
        ):
            expected = expected_by(cells, "judged" in (self._chooser.default, named_match(row)))
            key, rubric = expected.key, expected.rubric or rubric
        elif worked := re.search(r"(?:^|\s)#### ?([^\n#]+)\Z", key):  # GSM8K gives its working, then the key
            key = worked[1].strip()
        if isinstance(key, Nested) and isinstance(key.value, list) and len(key.value) == 1:
            [only] = key.value
            key = Number(only) if type(only) in (int, Number) else text_of(only, "answer")
        if not key and not (self._uses.is_promptfoo and rubric):
            raise bad_cell("answer", "is empty", "Fill it in, or remove the row.")
        for heading in ("id", "match", "tolerance", "workload", "timeout_seconds"):
            if isinstance(row[heading], Nested):
                raise bad_cell(heading, "holds an object or a list", "Give text or a number.")
        options = self._options(row, question, key)
        _refuse_cut_cells(row)
        if self._uses.distractors and options and not (row["choices"] or self._uses.options):
            [key] = choices.right_letters(key, options, ("text",), None)
            options = replace(options, labels={letter: letter for letter in options.texts})
        references = [
            f"{REFERENCES[plain_heading(it)]}: {text}" for it, text in row.filled(self._uses.references)
        ]
        row = replace(row, cells={**row.cells, "answer": key, "rubric": rubric})
        match = self._chooser.choose(row, question, options, bool(references))
        if match == "choice" and options is None:
            letters = {letter: letter for letter in choices.LETTERS}
            options = choices.from_question(question) or Options(dict.fromkeys(letters, ""), letters, True)
        if references:
            rubric = "\n\n".join([rubric or _REFERENCE_RUBRIC, *references])
        return Item(row, question, options, rubric, match)

    def _question(self, row: TableRow) -> str:
        cell = row["question"]
        if not cell:
            raise bad_cell("question", "is empty", "Fill it in, or remove the row.")
        if isinstance(cell, Merged):
            raise bad_cell("question", "is merged with the row above", "Give each question one row.")
        context = row.filled(self._uses.context)
        if len(cell) + sum(len(text) for _, text in context) > MAX_TEXT_BYTES:
            raise too_large()
        if self._uses.is_promptfoo and any(
            it.startswith("file://") for it in (cell, *dict(context).values())
        ):
            raise bad_cell("question", "refers to a file for its text", "Put the text itself in the cell.")
        parts = [
            f"{heading}:\n{prose(text)}" if len(context) > 1 and heading[0] != "_" else prose(text)
            for heading, text in context
        ]
        parts.append(_messages(cell) if isinstance(cell, Nested) else with_indent(cell))
        parts += map(row.other, self._uses.suffix)
        text = "\n\n".join(filter(None, parts))
        # A task strips its prompt, so a first line of code keeps its indent only under another line.
        return f"Question:\n{text}" if text.startswith((" ", "\t")) else text

    def _options(self, row: TableRow, question: str, key: str) -> Options | None:
        in_columns = [row.other(heading) for heading in self._uses.options]
        wrong = list(filter(None, map(row.other, self._uses.distractors)))
        if sum(map(len, (row["choices"], *in_columns, *wrong))) > MAX_KEY_CHARACTERS:
            raise bad_cell("choices", f"has more than {MAX_KEY_CHARACTERS:,} characters", "Shorten them.")
        if row["choices"] and structure(row["choices"]) not in ([], {}):
            options = choices.from_cell(row["choices"])
        elif any(in_columns):
            options = choices.from_texts(in_columns)
        else:
            return choices.with_distractors(question, key, wrong) if wrong else None
        return replace(options, in_question=choices.is_listed_in(question, options))


def _refuse_cut_cells(row: TableRow) -> None:
    # If the question took in the next cell, another would have to be left for the answer.
    for column, cells_needed in (("question", 2), ("answer", 1), ("choices", 1)):
        if isinstance(cell := row[column], Cut) and cell.cells_after >= cells_needed:
            if cell.rest == row["question"] and cell.rest.endswith("?"):
                continue  # the question's own column comes next
            cause = f"ends at the comma after {cell[-30:]!r}, which may belong to its text"
            raise bad_cell(column, cause, "Put the whole cell in double quotes, to show where it ends.")


def _messages(cell: Nested) -> str:
    match cell.value:
        case [str(text)] | [{"role": "user", "content": str(text)}]:
            return text
        case [{"role": "system", "content": str(system)}, {"role": "user", "content": str(text)}]:
            return f"{system}\n\n{text}"
    raise bad_cell(
        "question", "holds an object, or several turns", "Give text, or one message from the user."
    )
