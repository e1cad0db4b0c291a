"""A grader and a judge see what a workbook's formulas give."""

import hashlib

import pytest

from darebench_controller.scoring.documents import document_texts
from darebench_core.grading.code_jobs import grade_job
from darebench_core.spec.task import Scorer, Task
from darebench_core.spec.workspace import File, Workspace
from tests.support.workbooks import SHEET, parts_of, workbook, zipped

GRADER = """
import hashlib, openpyxl
def grade(transcript, workspace):
    path = f"{workspace}/out.xlsx"
    cells = [openpyxl.load_workbook(path, data_only=only).active["E2"].value for only in (True, False)]
    return {"read": 1, "cells": cells, "sha": hashlib.sha256(open(path, "rb").read()).hexdigest()}
"""


def book(formula, stored=None, stale=True):
    parts = parts_of(workbook([["name"], ["a", "b", 10, 3, formula]]))
    if stored is not None:
        assert b"<v />" in parts[SHEET] or b"<v></v>" in parts[SHEET]
        for empty in (b"<v />", b"<v></v>"):
            parts[SHEET] = parts[SHEET].replace(empty, b"<v>%d</v>" % stored)
    if not stale:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    return zipped(parts)


async def graded(sandboxes, data, given=(), now=None):
    task = Task(id="t", conversations=(("Fill it in.",),), files=given, now=now, scorer=Scorer(grader=GRADER))
    return await sandboxes.grade(grade_job(task, Workspace(files=(File(path="out.xlsx", data=data),)), ()))


@pytest.mark.parametrize(
    "saved", [{}, {"stored": 0}, {"stale": False}], ids=["openpyxl", "xlsxwriter", "bare"]
)
async def test_the_grader_sees_the_result_and_still_the_formula(sandboxes, saved):
    found = await graded(sandboxes, book("=C2-D2", **saved))
    assert (found.checks["cells"], found.note) == ([7, "=C2-D2"], "")


async def test_what_a_spreadsheet_program_stored_and_the_tasks_own_files_keep_their_bytes(sandboxes):
    saved, own = book("=STOCKHISTORY(C2)", stored=41, stale=False), book("=C2-D2")
    for data, given in ((saved, ()), (own, (File(path="in.xlsx", data=own),))):
        assert (await graded(sandboxes, data, given)).checks["sha"] == hashlib.sha256(data).hexdigest()


async def test_a_function_that_the_engine_lacks_is_noted(sandboxes):
    assert "NOSUCH" in (await graded(sandboxes, book("=NOSUCH(C2)"))).note


async def test_a_bad_formula_spoils_only_the_cells_that_depend_on_it(sandboxes):
    data = workbook([["=== Q&A ===", "=B1+1", "=A1"], ["a", "b", 10, 3, "=C2-D2"]])
    assert (await graded(sandboxes, data)).note.endswith("circular formula in Sheet!A1, Sheet!B1.")
    text = (await document_texts([File(path="out.xlsx", data=data)], sandboxes.grade))["out.xlsx"]
    for cell in ("=== Q&A === [gives #NAME?]", "=B1+1 [gives #REF!]", "=A1 [gives #NAME?]", "D2 [gives 7]"):
        assert cell in text


async def test_today_is_the_tasks_date(sandboxes):
    found = await graded(sandboxes, book("=TODAY()-DATE(2020,3,1)"), now="2020-03-05T23:30:00-08:00")
    assert found.checks["cells"][0] == 4


async def test_the_judge_reads_the_result(sandboxes):
    texts = await document_texts([File(path="out.xlsx", data=book("=C2-D2"))], sandboxes.grade)
    assert "E2: =C2-D2 [gives 7]" in texts["out.xlsx"]
