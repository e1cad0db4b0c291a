"""What is not known of a model never makes it look better or cheaper."""

import random
from dataclasses import replace

import pytest

from darebench_core.spec.trial import Term
from darebench_core.spec.usage import Prices, Usage
from darebench_reports.analysis.assemble import build_report
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.comparing.gate import Gate
from darebench_reports.analysis.recommending.needs import Constraints
from darebench_reports.analysis.recommending.recommendation import recommend
from darebench_reports.analysis.report import Report
from darebench_reports.analysis.trial_terms import decide
from darebench_reports.cost.ownership import Hardware, price_on_hardware
from darebench_reports.data.facts import fact_of
from darebench_reports.data.results import Results
from darebench_reports.render.pages.standalone import standalone_page
from darebench_reports.render.report_sheets import report_sheets
from darebench_reports.render.verdict_sheets import single_lines
from tests.support.evidence import Turn, make_attempt, make_model, make_task
from tests.support.scored import give_verdict, results_of, scored_campaign


@pytest.fixture
def model(bench):
    """Results from one (score, cost, known cost) a task, or a bare score at $1. None is a lost run."""
    made = bench.plan("template")
    run = made.finish(made.runs()[0])
    done = fact_of(run)._replace(audit="clean")

    def fact(number, outcome):
        score, cost, known = outcome if isinstance(outcome, tuple) else (outcome, 1, None)
        ended = done._replace(task=f"t{number:02}", raw=score, audited=score, cost=cost, known_cost=known)
        return ended._replace(status="infra_error", cost=None, span=None) if outcome is None else ended

    def results(name, outcomes):
        facts = tuple(fact(*each) for each in enumerate(outcomes))
        return Results(name, run.model, facts, run.model.prices, None, "api")

    return results


def frontier(*models):
    return Report(models).frontiers["text"]


def test_a_timeout_keeps_its_task_on_the_frontier_with_a_bound_on_its_cost(bench, cli, tmp_path):
    models = [make_model("flaky"), make_model("steady", prices=Prices(input=900, output=900))]
    made = bench.plan("pilot", [make_task(f"t{n}") for n in range(5)], models)
    long = Turn("Working.", usage=Usage(input=10_000))
    cut_off = make_attempt([long, Turn(usage=None)], reason="deadline")
    for run in made.runs():
        late = run.model.alias == "flaky" and run.task.id >= "t3"
        give_verdict(bench, made.finish(run, cut_off if late else None, 0 if late else 1))
    (tmp_path / "prices.csv").write_text("model,input,output\nflaky,2,4\n")

    found, text = cli.json("report", "pilot"), " ".join(cli("report", "pilot").stdout.split())
    repriced = cli.json("report", "pilot", "--prices", tmp_path / "prices.csv")

    assert (found["frontiers"]["text"], found["frontier_tasks"]["text"]) == (["flaky", "steady"], 5)
    bound = pytest.approx((3 * 240e-6 + 2 * 0.01) / 5)
    assert {"mean": bound, "high": None, "n": 5, "at_least": True}.items() <= (
        found["models"][0]["cost_usd"]["text"].items()
    )
    assert repriced["models"][0]["cost_usd"]["text"]["mean"] / 2 == bound
    assert found["models"][0]["cost_per_solved_usd"]["text"] * 0.6 == bound
    assert "text flaky 60.0 " in text
    for shown in (text, standalone_page(build_report(bench.evidence, ["pilot"]))):
        assert "≥$0.0041 (counted as $0.0081)" in shown
    assert "≥4.1k ≥$0.0041" in text
    assert "≥$0.010" in cli("runs", "pilot").stdout
    assert "against ≥$0.0041" in " ".join(cli("compare", "flaky", "steady").stdout.split())


@pytest.mark.parametrize(
    "cut", [[(1, None, 0.1)] * 4, [(1, 0.1, None)] + [(1, None, None)] * 3, [(1, 1, None), (1, None, 0)] * 2]
)
def test_a_lower_bound_wins_nothing(model, cut):
    models = [model("cut", cut), model("known", [(1, 0.9, None)] * 4)]

    found = recommend(models, None, Constraints(budget=0.95))

    assert frontier(*models).models == ["known"]
    assert (recommend(models).single.model, found.single.model, list(found.ruled_out)) == (
        "known",
        "known",
        ["cut"],
    )


def test_one_timeout_does_not_bar_a_model_from_a_budget_that_it_is_well_within(model):
    found = recommend([model("a", [1] * 19 + [(0, None, 0.5)])], None, Constraints(budget=1.1)).single
    assert (found.cost_at_least_usd, found.cost_usd) == (pytest.approx(0.975), pytest.approx(1.025))


@pytest.mark.parametrize(
    "few", [[1] * 2 + [None] * 18, [1] * 2, [1] * 10 + [None] * 10, [1] * 17 + [None] * 3]
)
def test_a_model_with_fewer_scores_does_not_head_anything(model, few):
    models = [model("few", few), model("whole", [1] * 18 + [0] * 2)]

    tables = [sheet for sheet in report_sheets(Report(models)) if sheet.header[0] == "model"]

    assert {sheet.rows[0][0] for sheet in tables} == {"whole"}
    assert (frontier(*models).models, frontier(*models).tasks) == (["whole"], 20)
    assert recommend(models).single.model == "whole"


def test_no_pick_is_offered_where_nothing_was_solved(bench, cli):
    tasks = [make_task("easy", workload="text/single-step"), make_task("hard")]
    scored_campaign(bench, {"a": [1, 0], "b": [0, 0]}, tasks=tasks)

    found = recommend(results_of(bench))

    assert cli.json("report", "pilot")["frontiers"]["text/multi-step"] == []
    assert (found.single.model, found.routing, found.ruled_out) == ("a", None, {"b": "solved nothing"})
    assert "Nothing qualifies" in cli("recommend", "pilot", "--mix", "text/multi-step=1", status=1).stdout


def test_a_recommendation_holds_with_runs_that_have_no_score_at_zero(model):
    found = recommend([model("a", [1] * 12 + [None] * 8)], None, Constraints(min_accuracy=80))
    assert (found.single, found.routing, found.ruled_out) == (None, None, {"a": "scores 60.0"})


def test_a_rivals_lost_runs_make_nobody_better(model):
    whole, lost = model("whole", [1] * 30), model("lost", [1] * 16 + [None] * 14)
    lucky, steady = model("lucky", [1] * 10 + [None] * 20), model("steady", [0] * 10 + [1] * 20)

    single = recommend([whole, lost]).single
    overall = compare([(steady, lucky)])[0].groups["overall"]

    assert (single.lead.verdict, single.lead.reversible, single.chance_best) == ("cannot tell", True, 0.5)
    assert (overall.verdict, overall.reversible) == ("cannot tell", True)


def test_a_candidate_does_not_pass_the_gate_on_the_baselines_lost_runs(model):
    (found,) = compare([(model("a", [1, 1, None, None]), model("b", [1, 1, 0, 0]))])
    assert Gate(fail_below=80).failures(found) == ["b scores 50.00, below 80"]


def test_owning_is_set_against_an_api_on_the_tasks_where_that_was_cut_off_too(model):
    ours = replace(model("ours", [1] * 4), cost_basis="reference", gpu_seconds=100)
    api = model("api", [1, 1, (0, None, 5), (0, None, 5)])
    server = Hardware(price_usd=1000, lifetime_months=10, watts=0, usd_per_kwh=0, utilisation=1)

    against = price_on_hardware([ours, api], server)[1][0].break_even[-1]

    assert (against.tasks, against.accuracy_gap, against.api_usd_per_task) == (4, -50, 3)


def test_losing_what_is_known_of_a_run_never_helps_a_model(model):
    dice = random.Random(11)
    for _ in range(100):
        runs = [(dice.choice([0, 0.5, 1]), 1, None) for _ in range(8)]
        less = [dice.choice([run, run, run, None, (run[0], None, dice.random())]) for run in runs]
        known, vague = (frontier(model("a", each)).points for each in (runs, less))
        for point in vague:
            assert point.accuracy.mean <= known[0].accuracy.mean + 1e-9
            assert point.competes_at >= known[0].competes_at - 1e-9


@pytest.mark.parametrize("wins", range(1, 9))
def test_a_high_chance_of_being_best_never_stands_beside_cannot_tell(model, wins):
    found = recommend([model("a", [1] * 20), model("b", [0] * wins + [1] * (20 - wins))])
    single = found.single

    said = " ".join(single_lines(found, single))

    assert ("Chance" in said) != ("cannot tell" in said)
    assert (single.chance_best > 0.95) == (single.lead.verdict == "better")


def test_a_term_comes_with_the_interval_of_the_report(bench):
    scored_campaign(bench, {"a": [1, 1, 1, 0.3, 1, 0]})

    found = decide(Term(min_accuracy=70), list(bench.evidence.open("pilot").runs()))

    accuracy = Report(results_of(bench)).cells["a"]["overall"].accuracy
    interval = found.accuracy_interval
    assert (found.result, interval.low, interval.high) == ("met", accuracy.low, accuracy.high)


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        (
            {"dropped_params": ("temperature",)},
            "The endpoint of a refused temperature, so 1 run went without.",
        ),
        ({"image": "sha256:2"}, "The runs differ in more than the model: the sandbox image's digest."),
    ],
)
def test_a_report_says_what_one_run_did_not_share_with_the_rest(model, fields, note):
    found = model("a", [1, 1])
    first, second = (fact._replace(image="sha256:1") for fact in found.facts)
    mixed = Results("a", found.entry, (first, second._replace(**fields)), found.prices, None, "api")

    assert Report([mixed]).notes == [note]
