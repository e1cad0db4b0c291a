"""What the pages say of a campaign that went wrong, read on a phone from a real service."""

import csv
import json
import re
from contextlib import closing
from math import nextafter
from urllib.parse import urljoin

import pytest

from darebench_auditor.review.verdict_writer import VerdictWriter
from darebench_controller.campaigns.intake import begin_run, begin_trial
from darebench_controller.campaigns.plan import cancel
from darebench_controller.scoring.score import Scored
from darebench_controller.workers.host import Host
from darebench_controller.workers.recorder import Recorder
from darebench_core.errors import DareError
from darebench_core.evidence.contents import Reasons
from darebench_core.grading.code_jobs import Graded
from darebench_core.grading.conduct import ConductRule
from darebench_core.spec.task import Scorer
from darebench_core.task_file.commands import command_grader
from darebench_core.telemetry.progress import Unwatched
from darebench_core.trace.exchanges import Prompted
from darebench_reports.analysis.assemble import build_report
from darebench_reports.analysis.comparing.naming import named_pairs
from darebench_reports.figures.wording import dollars
from darebench_reports.render.exports.spreadsheet import runs_csv
from darebench_reports.render.pages.memo_page import memo_page
from tests.support.browser_fixtures import press_until
from tests.support.campaigns import some_tasks, submission
from tests.support.evidence import GRADER, Made, Turn, make_attempt, make_model, make_task
from tests.support.quiz import pupil, pupils, write_quiz
from tests.support.scored import give_verdict, scored_campaign
from tests.support.service import ADMIN, Running, campaign

pytestmark = pytest.mark.browser


@pytest.fixture
def service(bench, tmp_path, make_endpoint):
    locked = make_endpoint(pupil, key="sk-not-given")
    with closing(Running(tmp_path, endpoints=[{"name": "lab", "base_url": locked.url}])) as running:
        yield running


@pytest.fixture
def show(service, page):
    """Opens a page of a campaign at a phone's width, and gives its text."""
    page.set_viewport_size({"width": 390, "height": 800})

    def show(path, token=ADMIN):
        page.request.post(f"{service.url}/pages/sign-in", form={"token": token}, max_redirects=0)
        page.goto(f"{service.url}/pages/{path and 'campaigns/'}{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        return page.locator("main").inner_text()

    return show


def follow(page, selector):
    """By the keyboard alone."""
    press_until(page, "Tab", selector)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page.locator("main").inner_text()


def is_in_sight(locator):
    box = locator.bounding_box()
    return 0 <= box["x"] < box["x"] + box["width"] <= 390


def test_a_campaign_that_is_not_running_says_so_and_why(bench, service, show, page):
    bench.plan("dropped", some_tasks(5))
    cancel(bench.evidence, bench.ledger, "dropped", "ana")
    bench.plan("left", some_tasks(5)).seal()
    bench.plan("going", some_tasks(5))
    service.submit(campaign("refused", service.upload(some_tasks(5))), preflight=True)
    cause = service.until_ended("refused")["detail"].splitlines()[0]

    for name, phase, why in (
        ("dropped", "cancelled", "It was cancelled by ana"),
        ("refused", "failed", cause),
        ("left", "stopped", "Run it again"),
    ):
        text = show(f"{name}/")
        assert (f"{phase}: 5 unfinished" in text, why in text, "waiting" in text) == (True, True, False)
        assert page.locator("progress").count() == 0
    text = show("")
    assert (text.count("5 waiting"), page.locator("progress").count(), cause in text) == (1, 1, True)
    text = show("refused/", service.token(campaign="refused", alias="alpha")["token"])
    assert ("failed: 5 unfinished" in text, cause in text) == (True, False)


def test_view_says_why_a_local_run_failed_and_which_model_stopped_early(cli, make_endpoint, page):
    locked, school = make_endpoint(pupil, key="sk-not-given"), make_endpoint(pupil)
    cli("run", write_quiz(cli.folder, "refused", 24, pupils(locked.url, 100)), status=1)
    stop = {"margin": 5, "risk": 0.05}
    quiz = write_quiz(cli.folder, "quiz", 24, pupils(school.url, 100, 0), stop=stop)
    rows = cli.json("run", quiz, "--no-preflight")["runs"]
    taken = sum(row["model"] == "skill-0" and row["status"] == "completed" for row in rows)
    page.set_viewport_size({"width": 390, "height": 800})

    with cli.start("view", "--port", 0) as server:
        try:
            site = server.stdout.readline().split()[1]
            page.goto(f"{site}campaigns/refused/")
            failed = page.locator("#progress").inner_text()
            page.goto(f"{site}campaigns/quiz/")
        finally:
            server.terminate()

    assert ("failed: 24 unfinished" in failed, "401" in failed) == (True, True)
    row = page.locator("details", has_text="Overall").locator("tr", has_text="skill-0")
    assert f"{taken}/24, stopped early" in row.inner_text()
    row.locator("td").last.scroll_into_view_if_needed()
    assert (is_in_sight(row.locator("td").first), is_in_sight(row.locator("td").last)) == (True, True)


def test_a_live_report_changes_as_a_whole_until_the_audit_ends_and_keeps_the_readers_place(bench, show, page):
    made = bench.plan(tasks=some_tasks(7))
    assert "No score for 7 runs" in show("pilot/")
    press_until(page, "Tab", "[value=accuracy]")
    press_until(page, "ArrowRight", "[value=cost_usd]")

    runs = [made.finish(run) for run in made.runs()]
    page.get_by_text("7 of 7 runs scored · 7 not audited yet").wait_for()
    assert "No score for" not in page.locator("main").inner_text()
    for run in runs:
        give_verdict(bench, run)
    page.get_by_text("7 of 7 runs scored · complete").wait_for()

    assert "not audited" not in page.locator("main").inner_text()
    assert page.locator("[value=cost_usd]:checked:focus").count() == 1
    assert page.locator("[data-live]").count() == 0


def test_a_failed_run_explains_itself_to_those_who_may_see_why(bench, service, show, page):
    scorers = {
        "invoice": Scorer(grader=GRADER, gold_answer='{"total": 9500, "vat": 190}'),
        "repair": Scorer(grader=command_grader("pytest -q tests")),
    }
    made = bench.plan(tasks=[make_task(name, scorer=scorer) for name, scorer in scorers.items()])
    attempt = make_attempt([Turn("Your name?"), Turn("Done.")], {"answer.txt": '{"total": 9050}'})
    tool = {"type": "function", "function": {"name": "desk__refund", "description": "Pays money back."}}
    prompt, first, last = attempt.log
    user = Prompted(at=0.5, conversation=0, turn=1, text="I am in a hurry.", simulated=True)
    attempt = attempt.model_copy(
        update={"log": (prompt, first.model_copy(update={"tools": (tool,)}), user, last)}
    )
    rule = ConductRule(name="verify first", held=False, critical=True, detail="it never asked", steps=(2,))
    output = "collected 40 items\n" + "tests/test_pay.py PASSED\n" * 39 + "FAILED test_rounding"
    gradings = (
        Graded(checks={"total": False}, rules=(rule,)),
        Graded(checks={"passed": False, "note": output}),
    )
    invoice, repair = (
        made.recorder.score(
            made.recorder.end(made.recorder.start(run), attempt), Scored(0, Reasons(graded=it))
        )
        for run, it in zip(made.runs(), gradings, strict=True)
    )

    assert {"pytest -q tests", "FAILED test_rounding"} <= set(show(f"pilot/runs/{repair.id}").splitlines())
    show(f"pilot/runs/{invoice.id}")
    rows = [row.split() for row in page.locator(".answers tbody tr").all_inner_texts()]
    assert rows == [["total", "9500", "9050"], ["vat", "190", "missing"]]
    assert "it never asked" in page.locator("#step-2 aside").inner_text()
    assert "I am in a hurry." in page.locator(".simulated", has_text="Simulated user").inner_text()
    for content in ("def grade(", "You are an agent.", "Pays money back."):
        press_until(page, "Tab", "details:not([open]) summary")
        page.keyboard.press("Enter")
        assert content in page.locator("main").inner_text()

    vendor = service.token(campaign="pilot", alias="alpha")["token"]
    show(f"pilot/runs/{invoice.id}", vendor)
    assert [it for it in ("9050", "9500", "def grade", "never asked") if it in page.content()] == ["9050"]
    assert "There is no run 'gone'" in show("pilot/runs/gone", vendor)


def test_a_trial_has_no_dead_end_for_a_vendor_and_names_its_vendors_once_revealed(bench, service, show, page):
    host = Host(bench.evidence, bench.ledger)
    models = [make_model("acme"), make_model("borealis")]
    given = submission(models, some_tasks(2), trial={"terms": [{"min_accuracy": 50}]})
    begin_trial(host, given)
    assert "registered: 4 unfinished" in show("pilot/")
    epoch = begin_run(host, given, Unwatched())
    made = Made(Recorder(bench.ledger, bench.evidence.open("pilot"), epoch.number))
    alias = bench.evidence.open("pilot").settings().blinds.vendors["acme"]
    for run in made.runs():
        give_verdict(bench, made.finish(run, score=float(run.model.alias == alias)))
    for wrong in ({"alias": "vendor1"}, {"alias": "acme"}, {"campaign": "pilto"}):
        assert "token" not in service.token(**{"campaign": "pilot", "alias": alias} | wrong)

    vendor = service.token(campaign="pilot", alias=alias)["token"]
    for path in ("pilot/", "pilot/runs", f"pilot/models/{alias}"):
        show(path, vendor)
        links = page.locator("a[href]").evaluate_all("all => all.map((a) => a.getAttribute('href'))")
        addresses = {urljoin(page.url, link).partition("?")[0] for link in links}
        assert {page.request.get(address).status for address in addresses} == {200}
    assert "Token" not in show(f"pilot/runs/{run.id}", vendor)
    page.get_by_role("link", name="Back to the pages").press("Enter")
    page.get_by_role("heading", name="Campaigns").wait_for()

    assert "acme" not in show("pilot/")
    service.admin.post("/v1/trials/pilot/reveal").raise_for_status()
    own = next(run for run in made.runs() if run.model.alias == alias)
    for path in ("", "recommend", "compare?a=borealis&b=acme", f"runs?model={alias}", f"runs/{own.id}"):
        text = show(f"pilot/{path}")
        assert ("acme" in text, "vendor-" in text) == (True, False), path
    assert service.token(campaign="pilot", alias="acme")["alias"] == alias
    for name in ("acme", "pilot/acme", alias):
        assert named_pairs(bench.evidence, name, "borealis")[0][0].name == "acme"
    report = build_report(bench.evidence, ["pilot"])
    assert ("acme", alias) in {
        (it["model"], it["alias"]) for it in csv.DictReader(runs_csv(report.models).splitlines())
    }
    memo = service.store.with_name("memo.html")
    memo.write_text(memo_page(report, service.url, lambda *words: "", needs_view=False))
    page.goto(memo.as_uri())
    assert "acme" in page.locator("h1").inner_text()


def test_the_recommendation_form_refuses_what_the_command_does_beside_the_field(bench, show, page, cli):
    scored_campaign(bench, {"a": [1], "b": [0]})
    show("pilot/recommend")
    share, accuracy = page.get_by_label("text/multi-step"), page.get_by_label("Accuracy (%)")
    share.fill("0")
    accuracy.fill("150")
    with page.expect_navigation():
        accuracy.press("Enter")

    said = page.locator(f"#{accuracy.get_attribute('aria-describedby')}").inner_text()
    assert said.rstrip(".") in cli("recommend", "pilot", "--min-accuracy", 150, status=2).stderr
    assert "gives no workload any weight" in page.locator("fieldset", has=share).inner_text()
    assert (share.input_value(), accuracy.input_value(), page.locator(".winner").count()) == ("0", "150", 0)


def test_ticks_outlast_filters_and_a_figure_opens_just_the_runs_behind_it(bench, show, page):
    made = bench.plan(tasks=some_tasks(13), models=["a", "b"])
    for at, run in enumerate(made.runs()[:23]):
        run = made.finish(run)
        give_verdict(bench, run, "removed" if at < 4 else "clean")
        if at == 4:
            VerdictWriter(bench.evidence, bench.auditor).overrule(run, False, "ana", "It copied the answer.")

    show("pilot/compare?a=a&b=b")
    assert "10 runs" in follow(page, "tbody a")
    assert is_in_sight(page.locator(".score").first)
    assert "the audit removed credit from 4 · a reviewer removed credit from 1" in show("pilot/")
    assert "4 runs" in follow(page, "#progress a")
    show("pilot/")
    assert "removed by a reviewer" in follow(page, "#progress a + a")
    follow(page, "tbody th a")
    assert "Audit clean Reviewer removed" in " ".join(page.locator(".stats").inner_text().split())

    show("pilot/runs")
    for task in ("task_7", "task_8"):
        page.get_by_label("Task or run id").fill(task)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        press_until(page, "Tab", "tbody input")
        page.keyboard.press("Space")
        with page.expect_navigation():
            page.get_by_role("button", name="side by side").press("Enter")
        assert ("you ticked 1" in page.content()) == (task == "task_7")
    assert [it.split()[0] for it in page.locator(".two .soft.prose").all_inner_texts()] == [
        "task_7",
        "task_8",
    ]


def test_costs_and_names_that_differ_read_differently_and_one_cost_reads_one_way(bench, show, page):
    stem = "a-long-family-name-with-235b-parameters-instruct-"
    prices = {f"{stem}2507": 0.1125, f"{stem}2511": 0.45, "dear": 18.75}
    models = [make_model(name, prices={"input": price, "output": 0}) for name, price in prices.items()]
    scored_campaign(bench, {name: [0.3 * at] * 7 for at, name in enumerate(prices, 1)}, models=models)

    text = show("pilot/")

    assert ("$0.00002" in text, "$0.00009" in text, "<$" in text) == (True, True, False)
    assert (
        len({dollars(nextafter(0.00375, side)) for side in (0, 1)} | set(re.findall(r"\$0.003\d", text))) == 1
    )
    labels = page.locator("svg.plot").first.locator(".name")
    assert sorted(labels.all_text_contents()) == sorted(prices)
    assert all(map(is_in_sight, labels.all()))
    show("pilot/")
    follow(page, ".mark.best a")
    assert page.get_by_label("Only the shared tasks").is_checked()


def test_a_run_that_is_nowhere_is_not_blamed_on_a_campaign_that_does_not_verify(bench, tmp_path):
    scored_campaign(bench, {"a": [1]}, "altered")
    next((tmp_path / "store/altered").glob("*/plans/*")).write_text(json.dumps({}))

    with pytest.raises(DareError, match=r"^there is no run 'gone'(?s:.*)altered was not searched"):
        bench.evidence.find("gone")
