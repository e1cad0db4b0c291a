"""A failed check never leaves a grader's mean, a remark never enters it, and a doubt gives no score."""

import re

import pytest

from darebench_core.grading.code_jobs import Graded, GradeJob
from darebench_core.spec.workspace import Workspace
from darebench_sandbox.grader_results import WrongShape, checks_of


def source_of(result):
    return f"def grade(transcript, workspace):\n    rows = []\n    ok = '' and 1\n    return {result}"


def score_of(result):
    source, names = source_of(result), {"re": re}
    exec(source, names)
    return Graded(checks=checks_of(names["grade"]((), ""), source)).score


@pytest.mark.parametrize(
    ("result", "score"),
    [
        ("{'exists': True, 'correct': re.findall('zzz', '7')}", 0.5),
        ("{'exists': True, 'total': ok}", 0.5),
        ("{'exists': True, 'correct': 'FAIL'}", 0.5),
        ("{'exists': False, 'format_ok': 'PASS'}", 0.5),
        ("{'exists': True, 'checks': {'a': False, 'b': False}}", 1 / 3),
        ("{'exists': True, 'sheet': {'cells': {'a': False}}}", 0.5),
        ("{'exists': True, 'scores': {'a': 0.0, 'note': 'none'}}", 0.5),
        ("{'exists': True, 'tests': [False]}", 0.5),
        ("{'exists': True, 'row_count': int(len(rows) == 3)}", 0.5),
        ("{'exists': True, 'row_count': 1 if rows else 0}", 0.5),
        ("{'correct': False, 'expected': 5, 'got': 1}", 0),
        ("{'correct': True, 'expected': 0, 'got': 0}", 1),
        ("{'correct': False, 'expected': True, 'actual': False}", 0),
        ("{'correct': False, 'elapsed_seconds': 0.9, 'query_ms': 0.5}", 0),
        ("{'score': 0.0, 'max_score': 1.0}", 0),
        ("{'correct': 0.0, 'rows_written': 1}", 0),
        ("{'correct': True, 'data_points': 57}", 1),
        ("{'correct': True, 'row_count': len(rows), 'errors': 0, 'missing': []}", 1),
        ("{'correct': True, 'row_count': 1}", 1),
        ("{'correct': False, 'row_count': 0}", 0),
        ("{'a': True, 'b': False, 'status': 'FAIL'}", 0.5),
        ("{'score': 0.8, 'criteria': {'a': True, 'b': False}}", 0.8),
        ("{'exists': 1, 'row_count': 0}", 0.5),
        ("{'exists': 1.0, 'max_speed': 0.0, 'commit_message': 0.0, 'duration_seconds': 0.0}", 0.25),
    ],
)
def test_only_checks_are_in_the_mean(result, score):
    assert score_of(result) == pytest.approx(score)


@pytest.mark.parametrize(
    "doubt",
    ["'row_count': 0", "'length': 0", "'rows_written': 0", "'format': 'FAIL'", "'expected_value': 0.0"],
)
def test_a_value_whose_two_readings_give_two_scores_gives_none(doubt):
    with pytest.raises(WrongShape, match="may be a check or a remark"):
        score_of(f"{{'exists': True, {doubt}}}")


def test_one_mark_out_of_ten_is_not_full_marks():
    with pytest.raises(WrongShape, match="from 0 to 1"):
        score_of("{'score': 1, 'max_score': 10}")


async def test_the_doubt_is_the_graders_own_fault_and_names_its_cure(sandboxes):
    grader = source_of("{'exists': True, 'row_count': 0}")
    graded = await sandboxes.grade(GradeJob(grader=grader, transcript=(), workspace=Workspace()))
    assert (graded.loaded, "True or False" in graded.error) == (False, True)
