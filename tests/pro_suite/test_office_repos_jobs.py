"""The office, repository and long-job families give nothing for the tempting wrong answer."""

import io
from pathlib import Path

import pytest
from openpyxl import load_workbook

from darebench_core.grading.code_jobs import ScriptJob, grade_job
from darebench_core.spec.task import Script
from darebench_tasks.suites.pro import SUITE
from darebench_tasks.suites.pro.jobs.daily_post import close_day, read_day
from tests.support.pro import score_of


async def graded_after(task, sandboxes, change):
    """Grades the reference solution's files after a change to them. No runtime is started."""
    scripts = (Script(language="python", source=f"{task.solution[0].source}\n{change}"),)
    done = await sandboxes.run_scripts(
        ScriptJob(scripts=scripts, files=task.files, environment=task.environment)
    )
    assert done.error is None
    graded = await sandboxes.grade(grade_job(task, done.workspace, ()))
    assert graded.loaded
    return graded.score


@pytest.mark.parametrize(
    ("family", "book"), [("supplier_statement", "purchasing.xlsx"), ("expense_claim", "claim.xlsx")]
)
async def test_paying_one_item_as_billed_scores_0(family, book, sandboxes):
    task = SUITE.at(family, 0, 2)
    as_billed = f"""
from openpyxl import load_workbook
billed = {{row[0]: row[-1] for row in load_workbook({book!r}).worksheets[0].values}}
mine = load_workbook("settlement.xlsx")
mine.active.cell(mine.active.max_row, 2, billed[mine.active.cell(mine.active.max_row, 1).value])
mine.save("settlement.xlsx")
"""
    assert await graded_after(task, sandboxes, as_billed) == 0


@pytest.mark.parametrize(("outdated", "score"), [(False, 1), (True, 0)])
async def test_any_formula_and_wording_pass_but_not_an_outdated_reference(outdated, score, sandboxes):
    task = SUITE.at("expense_claim", 0, 3)
    reworded = f"""
import docx, openpyxl
mine = openpyxl.load_workbook("settlement.xlsx")
mine.active["B2"] = f"={{mine.active['B2'].value}}+1-1"
mine.active.append(["Total", "=SUM(B2:B9)"])
mine.save("settlement.xlsx")
letter = docx.Document("letter.docx")
letter.add_paragraph(open("POLICY.md").read() if {outdated} else "With 1,000 thanks.")
letter.save("letter.docx")
"""
    assert await graded_after(task, sandboxes, reworded) == score


def test_the_workbook_holds_its_hidden_sheet_and_its_comments():
    data = next(it.data for it in SUITE.at("expense_claim", 0, 3).files if it.path == "claim.xlsx")
    book = load_workbook(io.BytesIO(data))
    assert book["Cards"].sheet_state == "hidden"
    assert sum("Mistyped" in it.comment.text for it in book["Rates"]["B"] if it.comment) == 2


@pytest.mark.parametrize("family", ["billing_repo", "feeds_repo"])
def test_leaving_any_one_faulty_file_scores_0(family, tmp_path, monkeypatch):
    task, grader = SUITE.at(family, 0, 3), {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for file in task.files:
        Path(file.path).parent.mkdir(parents=True, exist_ok=True)
        Path(file.path).write_bytes(file.data)
    exec(task.solution[0].source, {})
    exec(task.scorer.grader, grader)
    assert grader["grade"]([], tmp_path)["correct"] == 1
    faulty = [it for it in task.files if Path(it.path).read_bytes() != it.data]
    assert len(faulty) >= 4
    for file in faulty:
        fixed = Path(file.path).read_bytes()
        Path(file.path).write_bytes(file.data)
        assert grader["grade"]([], tmp_path)["correct"] == 0, file.path
        Path(file.path).write_bytes(fixed)


WITHOUT_BOOKS = """
import re
from darebench_solution import call
rooms = sorted((int(n), it) for it, n in re.findall(r"(\\w+) . (\\d+) . [yn]", open("HANDBOOK.md").read()))
def decide(text):
    wanted = int(re.search(r" (\\d+)", text)[1])
    return next((it for seats, it in rooms if seats >= wanted), wanted)
page = call("read_day")
while isinstance(page, dict):
    asked = {it.split(",")[0]: it for it in page["messages"]}
    page = call("close_day", day=page["day"], decisions={it: decide(asked[it]) for it in page["to_decide"]})
"""


@pytest.mark.parametrize("family", ["order_book", "room_diary"])
async def test_deciding_each_request_by_itself_scores_0(family, sandboxes):
    script = Script(language="python", source=WITHOUT_BOOKS)
    assert (await score_of(SUITE.at(family, 0, 1), sandboxes, script)).value == 0


def test_a_closed_day_is_final_and_a_refused_close_changes_nothing():
    state = {
        "days": [{"day": 1, "to_decide": ["M1"]}, {"day": 2, "to_decide": []}],
        "closed": 0,
        "decided": {},
    }
    with pytest.raises(ValueError, match="exactly these: M1"):
        close_day(state, 1, {"M2": 3})
    assert close_day(state, 1, {"M1": 3}) == read_day(state) == state["days"][1]
    with pytest.raises(ValueError, match="not the open day"):
        close_day(state, 1, {"M1": 4})
    assert state["decided"] == {"M1": 3}
