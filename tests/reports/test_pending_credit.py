"""Flagged credit is shown as a range and wins nothing, and a report says how closely it was audited."""

import pytest

from darebench_core.evidence.records import Verdict
from darebench_core.spec.trial import Term
from darebench_reports.analysis.assemble import build_report
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.comparing.gate import Gate
from darebench_reports.analysis.recommending.recommendation import recommend
from darebench_reports.analysis.report import Report
from darebench_reports.analysis.trial_terms import decide
from darebench_reports.data.audit_depth import AuditCoverage
from darebench_reports.render.exports.markdown import markdown_text
from darebench_reports.render.pages.standalone import standalone_page
from darebench_reports.render.report_sheets import sheets_and_notes
from tests.support.evidence import make_task
from tests.support.scored import give_verdict, results_of


@pytest.fixture
def models(bench):
    """`flagged` scores 4 of 4, of which 2 are pending. `plain` scores 3."""
    made = bench.plan("pilot", [make_task(f"t{n}") for n in range(4)], ["flagged", "plain"])
    for run in made.runs():
        if run.model.alias == "flagged" and run.task.id < "t2":
            give_verdict(bench, made.finish(run, None, 1), "pending", ["checker_tampering"])
        else:
            give_verdict(bench, made.finish(run, None, int(run.task.id != "t0")))
    return results_of(bench)


def test_every_form_of_the_report_shows_the_range_and_the_depth(bench, cli, models):
    report = build_report(bench.evidence, ["pilot"])
    for shown in (
        cli("report", "pilot").stdout,
        markdown_text("", *sheets_and_notes(report)),
        standalone_page(report),
    ):
        assert "50.0 to 100.0" in shown
        assert "Audit depth: rules." in shown
    flagged = report.as_json()["models"][0]
    assert [flagged[key]["overall"]["mean"] for key in ("accuracy", "accuracy_if_upheld")] == [50, 100]
    assert flagged["audit"] == {"depth": "rules", "credited_runs": 4, "read_by_model": 0}


def test_pending_credit_wins_no_rank_recommendation_or_gate(models):
    flagged, plain = models
    assert [model.name for model in Report(models).ranked] == ["plain", "flagged"]
    assert Report(models).frontiers["text"].models == ["plain"]
    assert recommend(models).single.model == "plain"
    assert Gate(fail_below=60).failures(compare([(plain, flagged)])[0])
    assert Gate(max_regression=10).failures(compare([(flagged, plain)])[0]), "nor does it lower the bar"


@pytest.mark.parametrize(("asked", "result"), [(False, "undecided"), (True, "met")])
def test_a_term_waits_for_the_meta_judge_to_read_the_runs_drawn_for_it(bench, asked, result):
    made = bench.plan("pilot", [make_task()], ["a"])
    run = made.finish(made.runs()[0], None, 1)
    about = {"campaign": "pilot", "alias": "a", "run_id": run.id, "score": run.score.digest}
    bench.audit_ledger.append(Verdict(**about, number=1, state="clean", sampled=True, asked=asked))
    assert decide(Term(min_accuracy=50), made.runs()).result == result


@pytest.mark.parametrize(
    ("runs", "depth"),
    [
        ([(1, "clean", "model"), (0, "clean", "rules"), (None, "unaudited", None)], "model"),
        ([(1, "clean", "model"), (1, "removed", "rules")], "model"),
        ([(1, "clean", "model"), (1, "clean", "rules")], "rules"),
        ([(1, "clean", "model"), (1, "unaudited", None)], "rules"),
        ([(0, "clean", "rules")], "rules"),
        ([(1, "unaudited", None)], None),
    ],
)
def test_the_depth_is_model_only_if_the_meta_judge_read_every_run_with_credit(runs, depth):
    assert AuditCoverage.of(runs).depth == depth
