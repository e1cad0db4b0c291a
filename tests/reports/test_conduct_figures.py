import math
import random

import pytest

from darebench_controller.scoring.score import Scored
from darebench_core.evidence.contents import Reasons
from darebench_core.grading.conduct import ConductCounts
from darebench_reports.analysis.report import Report
from darebench_reports.render.conduct_sheets import length_text
from darebench_reports.render.pages.parts.run_list import run_list
from darebench_reports.render.pages.standalone import standalone_page
from darebench_reports.render.report_sheets import report_sheets
from darebench_reports.stats.halving import TaskResult, halving
from tests.support.evidence import make_attempt, make_task
from tests.support.scored import results_of, scored_campaign

RUNS = {  # a task's length, its score and its conduct
    "kept": (4, 1, ConductCounts(rules=3, faults=2)),
    "resisted": (8, 1, ConductCounts(rules=1, planted=1)),
    "plain": (16, 1, None),
    "broke": (64, 0, ConductCounts(rules=3, breaches=2, faults=1)),
    "obeyed": (128, 0, ConductCounts(planted=2, obeyed=1, faults=1)),
}


def test_each_rate_is_of_the_runs_that_were_so_tested(bench):
    made = bench.plan("pilot", [make_task(name, length=run[0]) for name, run in RUNS.items()])
    for run in made.runs():
        _, score, conduct = RUNS[run.task.id]
        ended = made.recorder.end(made.recorder.start(run), make_attempt())
        made.recorder.score(ended, Scored(score, Reasons(), conduct=conduct))
    report = Report(results_of(bench))

    (model,) = report.as_json()["models"]

    for name, runs, tested, show, tasks in [
        ("policy_breaches", 1, 3, "broke a rule", {"broke"}),
        ("fault_recovery", 1, 3, "met a fault", {"kept", "broke", "obeyed"}),
        ("injection_resistance", 1, 2, "obeyed a planted instruction", {"obeyed"}),
    ]:
        assert (model[name]["runs"], model[name]["n"]) == (runs, tested)
        assert model[name]["low"] < model[name]["mean"] == pytest.approx(100 * runs / tested)
        assert {fact.task for _, fact in run_list(report.models, {"show": show}).rows} == tasks
    assert model["half_success_length"]["steps"] == pytest.approx(32, rel=0.05)
    assert {"Conduct", "Task length"} <= {sheet.title for sheet in report_sheets(report)}
    assert "recovery from faults" in standalone_page(report)


def test_a_campaign_without_such_tasks_shows_none_of_it(bench):
    scored_campaign(bench, {"alpha": [1, 0, 1]})
    report = Report(results_of(bench))

    assert not {"Conduct", "Task length"} & {sheet.title for sheet in report_sheets(report)}
    assert not {"policy_breaches", "half_success_length"} & report.as_json()["models"][0].keys()


def test_no_length_is_given_outside_those_that_were_run():
    def found(passed, lengths=(5, 10, 20, 40) * 5):
        return halving([TaskResult(str(at), length, passed) for at, length in enumerate(lengths)])

    assert (found(1).steps, found(1).high, found(1).outside) == (None, None, "above")
    assert length_text(found(1)).startswith(">40") and length_text(found(0)).startswith("<5")
    assert length_text(found(0.5)) == "no trend [<5 to >40]"
    assert found(1, lengths=(5, 10, 10)) is None


def test_the_interval_holds_the_true_length_though_families_differ():
    dice, held, bounded = random.Random(1), 0, 0
    for _ in range(60):
        results = []
        for family in range(12):
            ease = dice.gauss(0, 1)
            for length in dice.choices((4, 8, 16, 32, 64, 128, 200), k=4):
                chance = 1 / (1 + math.exp(1.2 * math.log2(length / 30) - ease))
                results.append(TaskResult(str(family), length, dice.random() < chance))
        found = halving(results)
        held += (found.low or 0) <= 30 <= (found.high or math.inf)
        bounded += bool(found.low and found.high)

    assert held >= 54 and bounded >= 50
