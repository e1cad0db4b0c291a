import csv
import html

import pytest
from starlette.testclient import TestClient

import darebench
from darebench_controller.campaigns import plan
from darebench_core.errors import BadInput
from darebench_core.evidence.identity import task_identity
from darebench_core.task_file.writer import write_tasks
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.recommending.needs import read_mix
from darebench_reports.analysis.recommending.recommendation import recommend
from darebench_reports.analysis.report import Report
from darebench_reports.render.exports.spreadsheet import groups_csv, runs_csv
from darebench_reports.render.pages.app import pages_app
from darebench_tasks.sources import load_tasks
from tests.support.evidence import make_model, make_task
from tests.support.scored import results_of, scored_campaign

ODD = "=Refunds, <b>large</b>"


@pytest.fixture
def desk(bench):
    """Alpha is right on the 8 claims alone, and beta on the 3 refunds and the task with no category."""
    tasks = [make_task(f"c{n}", category="claims", tags=("urgent", "pdf")[: n % 3]) for n in range(8)]
    tasks += [make_task(f"r{n}", category=ODD, family="refund") for n in range(3)] + [make_task("x")]
    scored_campaign(bench, {"alpha": [1] * 8 + [0] * 4, "beta": [0] * 8 + [1] * 4}, tasks=tasks)
    return results_of(bench)


def summary(report):
    return [(group.name, group.tasks, group.answer.choice) for group in report.breakdown]


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("category", [(ODD, 3, "beta"), ("claims", 8, "alpha"), ("(none)", 1, "beta")]),
        ("tag", [("pdf", 2, "alpha"), ("urgent", 5, "alpha"), ("(none)", 7, "beta")]),
        ("family", [("refund", 3, "beta"), ("(none)", 9, "alpha")]),
    ],
)
def test_a_report_is_grouped_and_its_answer_stays_the_same(desk, by, groups):
    report = Report(desk, by=by)
    assert summary(report) == groups
    assert report.answer == Report(desk).answer


def test_a_comparison_has_a_verdict_for_each_category(desk):
    (found,) = compare([tuple(desk)], "category")
    gaps = {name: (each.difference.n, round(each.difference.mean)) for name, each in found.groups.items()}
    assert gaps == {ODD: (3, 100), "claims": (8, -100), "(none)": (1, 100), "overall": (12, -33)}
    assert found.groups["claims"].verdict == "worse"


def test_a_mix_of_categories_changes_the_choice_alike_in_both_commands(desk):
    report = Report(desk, mix=f"Claims=25,{ODD}=75")
    found = recommend(desk, report.mix, by=report.by)
    assert (found.mix, found.single.accuracy.mean) == ({"claims": 0.25, ODD: 0.75}, pytest.approx(75))
    assert found.single.model == report.answer.choice == "beta"
    assert {name: each.model for name, each in found.routing.routes.items()} == {
        "claims": "alpha",
        ODD: "beta",
    }


def test_a_task_with_two_tags_of_the_mix_is_counted_once(desk):
    assert Report(desk, mix="urgent=1,pdf=1").answer.standings[0].accuracy.n == 5


@pytest.mark.parametrize(
    ("mix", "by", "said"),
    [
        ("claim=50", None, "'claim' is not a category.*Did you mean 'claims'"),
        ("claims=1,urgent=1", None, "'urgent' is not a category"),
        ("claims=1", "workload", "'claims' is not a workload"),
        ("claims", None, "has no weight"),
        (None, "level", "no way to group"),
    ],
)
def test_a_mix_that_names_no_group_is_refused(desk, mix, by, said):
    with pytest.raises(BadInput, match=f"(?s){said}"):
        read_mix(mix, desk, by)


def test_a_grouping_that_no_task_has_is_refused(bench):
    scored_campaign(bench, {"alpha": [1]})
    with pytest.raises(BadInput, match="no task has a tag"):
        Report(results_of(bench), by="tag")


def test_a_category_cannot_pass_for_a_total(bench):
    tasks = [make_task("a", category="overall"), make_task("b", category="other")]
    scored_campaign(bench, {"alpha": [1, 0], "beta": [0, 0]}, tasks=tasks)
    (found,) = compare([tuple(results_of(bench))], "category")
    assert {name: each.a for name, each in found.groups.items()} == {
        "other": 0,
        "overall (category)": 100,
        "overall": 50,
    }


def test_a_text_only_model_does_not_win_a_category_by_missing_its_images(bench):
    tasks = [
        make_task("a", category="claims"),
        make_task("b", category="claims", workload="multimodal/single-step"),
    ]
    models = [make_model("reader", vision=False), make_model("seer", vision=True)]
    scored_campaign(bench, {"reader": [1, None], "seer": [0.9, 1]}, tasks=tasks, models=models)
    answer = Report(results_of(bench), mix="claims=1").answer
    assert (answer.choice, answer.standings[0].accuracy.n, list(answer.ruled_out)) == ("seer", 2, ["reader"])


def test_a_plan_that_lists_no_labels_gives_its_categories_from_the_tasks(bench, monkeypatch):
    settings_of = plan.settings_of
    monkeypatch.setattr(
        plan, "settings_of", lambda *given: settings_of(*given).model_copy(update={"labels": None})
    )
    scored_campaign(bench, {"alpha": [1]}, tasks=[make_task(category="claims")])
    assert summary(Report(results_of(bench), by="category")) == [("claims", 1, "alpha")]


def test_tags_can_be_added_after_the_runs(bench):
    scored_campaign(bench, {"alpha": [1]}, tasks=[make_task()])
    bench.plan(tasks=[make_task(tags=("late",))])
    assert summary(Report(results_of(bench), by="tag")) == [("late", 1, "alpha")]
    assert task_identity(make_task(tags=("late",)), None) == task_identity(make_task(), None)


@pytest.mark.parametrize(
    ("written", "tags"),
    [
        ("[a, b c, a, 1.10]", ("a", "b c", "1.10")),
        ("a, b", ("a", "b")),
        ("{lang: de}", ("lang:de",)),
        ("", ()),
    ],
)
def test_tags_are_read_as_people_write_them(tmp_path, written, tags):
    (file,) = write_tasks([make_task()], tmp_path / "one")
    file.write_text(file.read_text().replace("---\n", f"---\ntags: {written}\n", 1))
    (task,) = load_tasks([str(file)], tmp_path)
    (again,) = write_tasks([task], tmp_path / "two")
    assert task.tags == load_tasks([str(again)], tmp_path)[0].tags == tags


def test_the_csv_has_each_runs_labels_and_each_groups_figures(desk):
    runs = {row["task"]: row for row in csv.DictReader(runs_csv(desk).splitlines())}
    assert [runs["c2"]["category"], runs["c2"]["tags"], runs["r0"]["category"]] == [
        "claims",
        "urgent, pdf",
        f"'{ODD}",
    ]
    rows = [
        row
        for row in csv.DictReader(groups_csv(desk, "category").splitlines())
        if row["category"] == "claims"
    ]
    figures = [(row["model"], row["tasks_scored"], row["accuracy"], row["is_best"]) for row in rows]
    assert figures == [("alpha", "8", "100.0", "True"), ("beta", "8", "0.0", "False")]


def test_the_pages_group_filter_and_weigh_by_category(desk, bench):
    pages = TestClient(pages_app(bench.evidence), base_url="http://pages/campaigns/pilot")
    report = pages.get("/").text
    assert ("By category" in report, html.escape(ODD) in report, ODD in report) == (True, True, False)
    assert "runs?model=alpha&amp;category=claims" in report
    assert "By tag" in pages.get("/?by=tag").text
    assert ">8 runs<" in pages.get("/runs?model=alpha&category=claims").text
    assert "category=claims" in pages.get("/compare?by=category").text
    weighed = pages.get("/recommend", params={"by": "category", f"category:{ODD}": 9, "category:claims": 1})
    assert "Accuracy 90.0" in weighed.text
    assert pages.get("/?by=level").status_code == 400


def test_a_vendor_sees_no_category_and_is_told_of_no_choice(desk, bench):
    app = pages_app(bench.evidence, lambda request: lambda campaign, alias: alias == "alpha")
    pages = TestClient(app, base_url="http://pages/campaigns/pilot")
    for text in (pages.get(path).text for path in ("/", "/runs", "/?by=category", "/recommend?by=category")):
        assert ("claims" in text, 'id="answer"' in text) == (False, False)


def test_the_commands_take_the_grouping(desk, cli):
    assert [group["name"] for group in darebench.report("pilot", by="tag")["groups"]] == [
        "pdf",
        "urgent",
        "(none)",
    ]
    assert "Accuracy and cost by category" in cli("report", "pilot", "--by", "category").stdout
    assert "urgent" in cli("compare", "alpha", "beta", "--by", "tag").stdout
    assert "Accuracy 100.0" in cli("recommend", "pilot", "--mix", "claims=50").stdout
    assert cli("export", "pilot", "--by", "family").stdout.startswith("campaign,model,family,")
