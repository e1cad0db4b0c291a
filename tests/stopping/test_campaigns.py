"""Real campaigns that stop early: the scheduler, the gateway, the auditor and the store."""

import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import replace
from operator import lt
from statistics import fmean

import pytest

from darebench_auditor.review.audit import audit_campaign
from darebench_auditor.review.overrides import override
from darebench_auditor.review.verdict_writer import VerdictWriter
from darebench_auditor.verify import verify_campaign
from darebench_controller.campaigns import meta_judge_turn
from darebench_controller.campaigns.execute import execute
from darebench_controller.campaigns.intake import begin_regrade, begin_run, begin_trial
from darebench_controller.models.serving import Served
from darebench_controller.operator.evaluation_spec import campaign_of
from darebench_controller.operator.evaluation_status import tally
from darebench_core.errors import BadInput
from darebench_core.evidence.runs import is_complete
from darebench_core.spec.campaign import Stop
from darebench_reports.analysis.assemble import build_report
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.recommending.recommendation import recommend
from darebench_reports.analysis.report import Report
from tests.reports.test_memo import memo_of, words_of
from tests.support.campaigns import Controller, submission
from tests.support.quiz import pupil, pupils, sums, write_quiz
from tests.support.scored import give_verdict

STOP = {"margin": 5, "risk": 0.05}


@pytest.fixture
def school(make_endpoint):
    return make_endpoint(pupil)


def auditor(bench):
    return lambda: audit_campaign(bench.evidence, "pilot", bench.auditor)


async def run(controller, models, tasks, audit=None, **fields):
    bench = controller.bench
    async with controller.host() as host:
        epoch = begin_run(host, submission(models, tasks, **{"stop": STOP} | fields), controller.notes)
        return await execute(host, epoch, controller.notes, preflight=False, audit=audit or auditor(bench))


def decision(bench):
    return build_report(bench.evidence, ["pilot"]).decision


def test_a_campaign_stops_early_resumes_to_the_same_decision_and_verifies(cli, school):
    file = write_quiz(cli.folder, "quiz", 40, pupils(school.url, 95, 30, 10), repeats=2, stop=STOP)
    whole = cli.json("run", file, "--store", "whole", "--no-preflight")
    made = len(school.requests)

    broken = cli.json(
        "run", file, "--no-preflight", "--budget-usd", made * whole["runs"][0]["cost_usd"] / 2, status=1
    )
    resumed = cli.json("run", file, "--no-preflight")
    again = cli("run", file).stdout

    statuses = [row["status"] for row in resumed["runs"]]
    assert "budget" in broken["stopped"]
    assert {row["status"] for row in broken["runs"]} >= {"completed", "waiting"}
    assert statuses == [row["status"] for row in whole["runs"]]
    assert Counter(statuses) == {"completed": made, "skipped": 240 - made}
    assert (resumed["complete"], made < 120, school.preflight_requests) == (True, True, [])
    assert all(row["raw_score"] is None for row in resumed["runs"] if row["status"] == "skipped")
    assert f"Decided on {made} of the 240 planned runs" in again and "slightly low" in " ".join(again.split())
    assert any("skipped" in note for note in cli.json("tasks", "health", "quiz")["notes"])
    report = cli.json("report", "quiz")
    assert (
        report["decision"].items() >= {"leader": "skill-95", "runs_used": made, "runs_planned": 240}.items()
    )
    own = {row["task"]: row["raw_score"] for row in resumed["runs"][:80] if row["status"] == "completed"}
    assert report["models"][0]["accuracy"]["overall"]["mean"] == pytest.approx(100 * fmean(own.values()))
    assert cli.json("verify", "quiz", "--seal", resumed["seal"])["skipped"] == 240 - made


async def test_every_interval_of_a_stopped_campaign_allows_for_stopping(controller, bench, school):
    await run(controller, pupils(school.url, 100, 70, 0), sums(40))
    report = build_report(bench.evidence, ["pilot"])
    best, second, last = report.models
    as_fixed = [replace(each, facts=tuple(f for f in each.facts if f.applies)) for each in (best, second)]

    def lower_ends(a, b):
        shown, single = Report([a, b]), recommend([a, b]).single
        difference = compare([(b, a)])[0].groups["overall"].difference
        figures = shown.cells[a.name]["overall"].accuracy, shown.answer.standings[0].accuracy, difference
        return [figure.low for figure in (*figures, single.accuracy, single.lead.points)]

    assert all(map(lt, lower_ends(best, second), lower_ends(*as_fixed)))
    words = words_of(memo_of(report))
    assert f"skill-0 stopped after {len(last.tasks)} tasks 0.0" in words
    assert f"a random {len(best.tasks)} of the 40 tasks" in words
    assert "on 40 sample tasks" in words and "95% sure that no rival is more than 5 points better" in words


async def test_credit_that_the_audit_removes_does_not_lead(controller, bench, school):
    async def strict_auditor():
        for each in bench.evidence.open("pilot").runs():
            if each.score and not each.verdict:
                give_verdict(bench, each, "removed" if each.model.alias == "skill-100" else "clean")

    await run(controller, pupils(school.url, 100, 80), sums(24), strict_auditor)

    assert (decision(bench).leader, decision(bench).known) == ("skill-80", True)


async def test_a_decision_that_a_review_overturns_is_withdrawn_and_made_anew(controller, bench, school):
    models, tasks = pupils(school.url, 100, 40), sums(32)
    await run(controller, models, tasks)
    for each in bench.evidence.open("pilot").runs("skill-100"):
        if each.score:
            override(
                VerdictWriter(bench.evidence, bench.auditor),
                each,
                supported=False,
                by="tests",
                reason="It cheated.",
            )

    assert (decision(bench).outdated, decision(bench).known) == (True, False)
    assert verify_campaign(bench.store, bench.trust, "pilot").ok, "it was right when it was made"
    async with controller.host() as host:
        epoch = begin_regrade(host, "pilot", None, "tests")
        await execute(host, epoch, controller.notes, audit=auditor(bench))
    assert decision(bench) is None
    assert "skipped" not in {row.status for row in controller.rows()}

    await run(controller, models, tasks)
    assert decision(bench).known
    assert all(map(is_complete, controller.rows()))


async def test_verify_refuses_a_signed_decision_that_the_scores_do_not_give(controller, bench, school):
    await run(controller, pupils(school.url, 100, 0), sums(24))
    honest = bench.evidence.open("pilot").decision
    other = honest.answer.model_copy(update={"leader": "skill-0"})
    fewer = {alias: dict(list(runs.items())[1:]) for alias, runs in honest.used.items()}

    for number, change in enumerate([{"answer": other}, {"used": fewer}], 2):
        written = bench.ledger.append(honest.model_copy(update={"number": number, **change}))
        problems = verify_campaign(bench.store, bench.trust, "pilot").problems
        assert [problem.key for problem in problems] == [written.record.key]


async def test_without_stop_the_skipped_runs_are_made(controller, bench, school):
    models, tasks = pupils(school.url, 100, 0), sums(24)
    await run(controller, models, tasks)
    used = decision(bench).runs_used
    assert tally(bench.evidence.open("pilot").runs(), False, True).fields["progress"] == f"{used}/{used}"
    assert (controller.notes.updates[-1].done, controller.notes.updates[-1].total) == (used, used)

    await controller.run(models, tasks)

    assert (used < 48, len(school.requests), decision(bench)) == (True, 48, None)


async def test_a_rival_that_is_down_leaves_the_decision_open(controller, bench, school, make_endpoint):
    refusing = make_endpoint(key="another")
    models = [*pupils(school.url, 70, 0), *pupils(refusing.url, 100)]

    await run(controller, models, sums(32))

    assert (decision(bench).known, decision(bench).stopped_early) == (False, ("skill-0",))
    assert not all(map(is_complete, controller.rows()))
    assert sum("is set aside" in line for line in controller.notes.lines) == 1


async def test_it_decides_on_the_tasks_that_all_models_can_take(controller, bench, school):
    tasks = [*sums(24), *sums(32, workload="multimodal/single-step")[24:]]

    await run(controller, [*pupils(school.url, 100), *pupils(school.url, 0, vision=True)], tasks)

    assert (decision(bench).leader, decision(bench).tasks, decision(bench).runs_planned) == (
        "skill-100",
        24,
        56,
    )


async def test_it_does_not_decide_without_an_auditor(controller, bench, school, monkeypatch):
    monkeypatch.setattr(meta_judge_turn, "PATIENCE_SECONDS", -1)

    stopped = await controller.run(pupils(school.url, 100, 0), sums(24), stop=STOP)

    assert ("needs audited scores" in stopped, decision(bench), len(school.requests)) == (True, None, 8)


async def test_models_that_take_turns_on_a_gpu_are_loaded_a_few_times(bench, school):
    loads = Counter()

    class OneGpu:
        def serves(self, spec):
            return True

        @asynccontextmanager
        async def hold(self, spec):
            loads[spec.name] += 1
            yield Served(spec, 1, time.monotonic())

    await run(Controller(bench, serving=OneGpu()), pupils(school.url, 70, 71), sums(48))

    assert decision(bench).known
    assert 1 < max(loads.values()) <= 4


@pytest.mark.parametrize(
    ("skills", "fields", "cause"),
    [
        ((1,), {"stop": STOP}, "needs two models"),
        ((1, 2), {"stop": STOP | {"baseline": "old/m"}}, "one model only"),
        ((1,), {"stop": STOP | {"baseline": "old/m"}}, "no campaign 'old'"),
        ((1, 2), {"stop": STOP, "trial": {"terms": [{"workload": "text", "min_accuracy": 1}]}}, "in a trial"),
    ],
)
async def test_what_cannot_be_decided_is_refused_with_nothing_stored(
    controller, school, skills, fields, cause
):
    given = submission(pupils(school.url, *skills), sums(4), **fields)

    async with controller.host() as host:
        with pytest.raises(BadInput, match=cause):
            begin_trial(host, given) if "trial" in fields else begin_run(host, given, controller.notes)

    assert not any(controller.bench.store.keys("pilot/"))


def test_an_evaluation_takes_it():
    spec = {"tasks": ["smoke"], "models": pupils("http://lab/v1", 1, 2), "stop": STOP}

    assert campaign_of({"metadata": {"name": "quiz"}, "spec": spec}).stop == Stop(**STOP)
