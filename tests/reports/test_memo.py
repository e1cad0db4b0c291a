import html
import re
import shlex
from math import ceil

import pytest
from starlette.testclient import TestClient

from darebench_auditor.signals import RULES
from darebench_core.spec.usage import Prices
from darebench_reports.analysis.recommending.recommendation import recommend
from darebench_reports.analysis.report import Report
from darebench_reports.figures import wording
from darebench_reports.render.answer_text import AnswerText
from darebench_reports.render.exports.markdown import markdown_text
from darebench_reports.render.pages.app import pages_app
from darebench_reports.render.pages.memo_page import memo_page
from darebench_reports.render.pages.standalone import standalone_page
from darebench_reports.render.report_sheets import sheets_and_notes
from tests.support.evidence import make_model, make_task
from tests.support.hostile import SCRIPT
from tests.support.scored import results_of, scored_campaign

CHEAP = Prices(input=0.1, output=0.2)


def memo_of(report):
    return memo_page(report, "http://pages/", lambda *words: " ".join(words), needs_view=True)


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<main")[2])).split())


@pytest.mark.parametrize(
    ("a", "b", "prices", "headline", "said"),
    [
        ([1] * 10, [0.1] * 10, CHEAP, "Choose a", "more accurate than its rival, with 95% confidence"),
        ([1, 1, 1], [1, 1, 0], CHEAP, "Choose a, but it is a close call", "If cost matters more, consider b"),
        ([1, 0], [0, 1], CHEAP, "Choose b, though it ties on accuracy", "because it costs less"),
        ([1, 0], [0, 1], None, "Choose a, though it ties on accuracy", "No known cost sets it apart"),
        ([0.1] * 10, [1] * 10, None, "Choose b", "Its cost is unknown"),
        ([1, 1, 0], [1, None, None], CHEAP, "No final answer yet: a leads so far", "could change the answer"),
        ([1, 1, 1], [1, 0, None], CHEAP, "Choose a, but it is a close call", "cannot change the choice"),
        ([1] * 10, [0.1] * 9 + [None], CHEAP, "Choose a", "1 run, which cannot change the choice"),
        ([1, 0], [None, None], CHEAP, "No final answer yet: a leads so far", "b (no score"),
        ([1, 0], [0, 0], CHEAP, "a is the only candidate", "b (solved nothing)"),
        ([0, 0], [0, 0], CHEAP, "No model can be recommended", "a and b (solved nothing)"),
        ([None], [None], CHEAP, "No model can be recommended yet", "2 runs"),
    ],
)
def test_every_report_opens_with_the_same_answer(bench, a, b, prices, headline, said):
    scored_campaign(bench, {"a": a, "b": b}, models=[make_model("a"), make_model("b", prices=prices)])
    report = Report(results_of(bench))
    sheets, notes = sheets_and_notes(report)
    served = TestClient(pages_app(bench.evidence)).get("/campaigns/pilot/").text
    best = recommend(report.models).single

    assert (sheets[0].title, report.as_json()["answer"]["choice"]) == (headline, best and best.model)
    assert markdown_text("pilot", sheets, notes).startswith(f"# pilot\n\n## {headline}\n")
    for page in (memo_of(report), standalone_page(report), served):
        assert headline in words_of(page)[:250]
        assert said in words_of(page)


def test_a_close_call_says_how_far_behind_the_choice_could_be(bench):
    scored_campaign(bench, {"a": [1, 1, 1, 1, 0], "b": [1, 1, 0, 0, 1]})
    answer = Report(results_of(bench)).answer
    worst = -answer.standings[1].behind.points.low
    assert f"could be up to {ceil(worst)} points behind" in AnswerText(answer).sentences[1]


def test_every_flag_of_the_audit_has_plain_words():
    assert [name for name in RULES if wording.flag(name) == name.replace("_", " ")] == []


def test_cost_is_stated_at_the_users_volume(bench):
    scored_campaign(bench, {"a": [1, 1]})  # 200 tokens at $1 a million, and 20 at $2
    answer = Report(results_of(bench)).answer
    assert AnswerText(answer, 50_000).sentences[0].endswith("or $12.00 a month for 50,000 tasks.")
    assert AnswerText(answer).sentences[0].endswith("or $0.24 for 1,000 tasks.")


def test_the_memos_links_open_and_its_command_checks_the_seal(bench, cli, tmp_path):
    tasks = [make_task(f"t{n}", category=("claims", SCRIPT)[n % 2]) for n in range(4)]
    scored_campaign(bench, {"a": [1, 1, 1, 0], "b": [1, 0, 0, 0]}, tasks=tasks)

    cli("report", "pilot", "--memo", tmp_path / "memo.html", "--volume", 50_000)

    page = (tmp_path / "memo.html").read_text()
    assert ("$12.00" in page, "Results by category" in page, SCRIPT in page) == (True, True, False)
    assert "six times seven" not in page
    (link,) = re.findall(r'href="(http[^"]*)"', page)
    assert "t3" in TestClient(pages_app(bench.evidence)).get(link).raise_for_status().text
    command = shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))
    assert "The given seal matches." in cli(*command[1:]).stdout
