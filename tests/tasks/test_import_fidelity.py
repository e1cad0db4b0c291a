"""What a spreadsheet or a missing quote has spoilt is refused, and all else is kept as it was typed."""

import json

import pytest

from darebench_core.errors import BadInput
from darebench_tasks.importers.table import import_table
from tests.support.workbooks import workbook

CODE = "    x = 1\n    print(x)\nWhat prints?"


@pytest.fixture
def task_of(tmp_path):
    def task_of(saved, **how):
        (tmp_path / "quiz").write_bytes(saved.encode() if isinstance(saved, str) else saved)
        return import_table(tmp_path / "quiz", **how).tasks[0]

    return task_of


@pytest.mark.parametrize(
    "row",
    [
        "What is the capital of Texas, USA?,Austin",
        "What is the capital of Texas, USA?, Austin",
        "Name the capital of Texas, USA,Austin",
        "What is 1,000 + 1?,1001",
        "What is max(3,4)?,4",
        "How many metres make a kilometre?,1,000",
        "How far is it?,1,250\nName the capital,Austin",
        "Find max(3,4),4\nName the capital,Austin",
        "Capital of Texas,USA?,Austin\nName the capital,Austin",
        "Where is the Alamo?,San Antonio, Texas",
    ],
)
def test_a_comma_that_may_belong_to_its_cell_never_shifts_the_key(task_of, row):
    with pytest.raises(BadInput, match=r"(?s)row 2, .*may belong to its text.*double quotes"):
        task_of(f"question,answer,category\n{row}\n")


@pytest.mark.parametrize(
    "row",
    [
        "Capital of Texas?, Austin,geography",
        "Name the capital, Austin, geography",
        "Name the capital,Austin",
        '"Capital of Texas, USA?",Austin',
        '"Name the capital", Austin,geography',
    ],
)
def test_a_row_that_was_typed_with_spaces_or_left_short_is_read(task_of, row):
    assert task_of(f"question,answer,category\n{row}\n").scorer.gold == "Austin"


def test_where_no_row_is_short_a_small_number_may_stand_before_a_larger(task_of):
    assert task_of("question,answer,points\nHow many?,1,250\nAnd now?,2,\n").scorer.gold == "1"


def test_an_answer_may_stand_before_its_question_in_a_short_row(task_of):
    assert task_of("answer,question,category\nAustin,Capital of Texas?\n").scorer.gold == "Austin"


def test_a_short_row_that_lacks_a_cell_in_its_middle_is_refused(task_of):
    saved = "question,context,answer,category\nCapital of Texas?,Austin,maps\nAnd here?,Peru,Lima,maps\n"
    with pytest.raises(BadInput, match=r"row 2: is short, and ends in 'maps'"):
        task_of(saved)
    assert task_of(saved.replace("?,Austin", "?,,Austin")).scorer.gold == "Austin"


@pytest.mark.parametrize("cell", ["P(A|B); P(B|A); P(A)", "A) P(A|B) B) P(A)", "{x|x>0}; {0}", "2|x|; 3|x|"])
def test_options_are_not_cut_at_a_bar_inside_one(task_of, cell):
    with pytest.raises(BadInput, match="may lie inside an item"):
        task_of(json.dumps({"question": "Which?", "choices": cell, "answer": "B"}))


@pytest.mark.parametrize("cell", ["(|)", "[0,1)|(1,2]", "f(x)|g(x)"])
def test_a_bar_between_brackets_still_parts_options(task_of, cell):
    task = task_of(json.dumps({"question": "Which?", "choices": cell, "answer": "B"}))
    assert list(task.scorer.answer.options.values()) == cell.split("|")


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps({"question": f"\n{CODE}\n", "answer": 1}),
        json.dumps({"context": CODE, "question": "Say.", "answer": 1}),
        f'question,answer\n"{CODE}",1',
        workbook([["question", "answer"], [CODE, 1]]),
    ],
    ids=["json", "context", "csv", "excel"],
)
def test_code_keeps_the_indent_of_its_first_line(task_of, saved):
    assert task_of(saved).prompt.startswith(f"Question:\n{CODE}")


@pytest.mark.parametrize(
    ("key", "said", "flag"),
    [
        *((error, "spreadsheet's error", "text") for error in ("#DIV/0!", "#N/A", "#NAME?", "########")),
        ("1.23457E+15", "Excel shortens", "number"),
    ],
)
def test_a_key_that_a_spreadsheet_lost_is_refused_until_the_user_says_it_is_meant(task_of, key, said, flag):
    with pytest.raises(BadInput, match=f"(?s){said}.*--key {flag}"):
        task_of(f"question,answer\nWhich?,{key}")
    assert task_of(f"question,answer\nWhich?,{key}", keys=[flag]).scorer.gold == key


@pytest.mark.parametrize("key", ["3.10", "1E5", "5.0", "12.50%", "6.022E+23", "-0.50"])
def test_a_number_is_stored_as_it_was_typed(task_of, key):
    rule = task_of(f"question,answer\nHow much?,{key}").scorer.answer
    assert (rule.match, rule.expected) == ("numeric", key)


@pytest.mark.parametrize("row", ["Which Python version added match?,3.10", "What is 485 in hex?,1E5"])
def test_a_label_that_looks_like_a_number_is_not_taken_for_one(task_of, row):
    with pytest.raises(BadInput, match="or a label"):
        task_of(f"question,answer\n{row}")
    rule = task_of(f"question,answer\n{row}", keys=["text"]).scorer.answer
    assert (rule.match, rule.expected) == ("exact", row.partition(",")[2])
