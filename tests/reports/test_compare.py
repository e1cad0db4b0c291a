import pytest

from darebench_core.errors import BadInput
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.comparing.gate import Gate
from darebench_reports.analysis.comparing.naming import named_pairs
from tests.support.evidence import make_task
from tests.support.scored import scored_campaign


def compared(bench, a="pilot/a", b="pilot/b"):
    return compare(named_pairs(bench.evidence, a, b))


def test_only_shared_tasks_are_compared(bench):
    """Elsewhere, two models were averaged over different tasks."""
    scored_campaign(bench, {"a": [1, 0, 0, None], "b": [1, 0, None, 1]})

    overall = compared(bench)[0].groups["overall"]

    assert (overall.a, overall.b, overall.difference.n, overall.verdict) == (50, 50, 2, "cannot tell")


def test_a_lead_that_only_one_of_many_comparisons_shows_is_not_called(bench):
    kinds = ["text/single-step", "text/multi-step", "text/multi-step-tools"]
    tasks = [make_task(f"t{n}", workload=kinds[n // 10]) for n in range(30)]
    scored_campaign(bench, {"a": [0] * 5 + [1] * 25, "b": [1] * 30}, tasks=tasks)
    scored_campaign(bench, {"a": [0] * 5 + [1] * 5, "b": [1] * 10}, "alone")

    among_many = compared(bench)[0].groups["text/single-step"]
    alone = compared(bench, "alone/a", "alone/b")[0].groups["overall"]

    assert among_many.difference == alone.difference
    assert (alone.verdict, among_many.verdict) == ("better", "cannot tell")


@pytest.mark.parametrize(
    ("b", "gate", "reason"),
    [
        ([1, 1, 1, 0], Gate(fail_below=75), None),
        ([1, 1, 1, 0], Gate(fail_below=76), "below 76"),
        ([1, 1, 1, 0], Gate(max_regression=25), None),
        ([1, 1, 1, 0], Gate(max_regression=0), "25.00 points below"),
        ([1, 1, 1, None], Gate(fail_below=0), "no score for 1 run"),
        ([0, 0, 0, None], Gate(), None),
    ],
)
def test_the_gate(bench, b, gate, reason):
    scored_campaign(bench, {"a": [1, 1, 1, 1], "b": b})

    failures = gate.failures(compared(bench)[0])

    assert [reason in failure for failure in failures] == ([True] if reason else [])


def test_a_collapse_in_one_workload_fails_the_gate_though_another_hides_it(bench):
    tasks = [
        make_task(f"t{n}", workload="text/multi-step" if n < 9 else "text/single-step") for n in range(18)
    ]
    scored_campaign(bench, {"a": [1] * 9 + [0] * 9, "b": [0] * 9 + [1] * 9}, tasks=tasks)

    (failure,) = Gate(max_regression=5).failures(compared(bench)[0])

    assert "(text/multi-step)" in failure


def test_a_candidate_cannot_pass_by_leaving_tasks_out(bench):
    scored_campaign(bench, {"m": [1, 1, 1]}, "before")
    scored_campaign(bench, {"m": [1]}, "after")

    (failure,) = Gate(max_regression=5).failures(compared(bench, "before", "after")[0])

    assert "no score for 2 runs" in failure


def test_two_campaigns_pair_up_by_alias_and_unclear_names_are_refused(bench):
    scored_campaign(bench, {"x": [1], "y": [1]}, "before")
    scored_campaign(bench, {"y": [0], "x": [1], "new": [1]}, "after")

    pairs = [(each.a, each.b) for each in compared(bench, "before", "after")]

    assert pairs == [("before/x", "after/x"), ("before/y", "after/y")]
    assert compared(bench, "after/x", "new")[0].b == "new"
    for a, b, cause in [
        ("x", "new", "2 campaigns have a model 'x'"),
        ("after", "before", "no model to pair with new"),
        ("after/nwe", "new", "Did you mean 'new'"),
        ("new", "after/new", "the same results"),
        ("nothing", "new", "no campaign or model 'nothing'"),
        ("nwe", "after/x", "Did you mean 'new'"),
        ("befor", "after", "Did you mean 'before'"),
    ]:
        with pytest.raises(BadInput, match=cause):
            compared(bench, a, b)


def test_the_command_exits_1_only_when_its_gate_fails(bench, cli):
    scored_campaign(bench, {"a": [1, 1], "b": [1, 0]})

    assert "Cannot tell b from a overall: -50.0" in cli("compare", "a", "b").stdout
    assert cli.json("compare", "a", "b", "--max-regression", 10, status=1)["failures"]
    cli("compare", "a", "b", "--fail-below", "nan", status=2)


def test_a_limit_that_looks_like_a_fraction_gets_a_warning(bench, cli):
    scored_campaign(bench, {"a": [1, 1], "b": [1, 0]})

    assert "For 60%, write 60." in cli("compare", "a", "b", "--fail-below", 0.6).stderr
    assert "For 60%, write 60." in cli("recommend", "pilot", "--min-accuracy", 0.6).stderr
    assert not cli("compare", "a", "b", "--fail-below", 40).stderr


def test_a_comparison_says_that_raw_scores_stand_in_and_points_to_no_star(bench):
    made = bench.plan(models=["a", "b"])
    for run in made.runs():
        made.finish(run)

    assert compared(bench, "a", "b")[0].notes == ["Raw scores stand in for 2 runs not audited yet."]
