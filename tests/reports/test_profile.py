import pytest

from darebench_core.chat.protocol import Reply
from darebench_core.trace.exchanges import ModelExchange
from darebench_reports.analysis.profile import profile_of
from darebench_reports.render.pages.parts.run_list import run_list
from tests.support.evidence import Turn, make_attempt, make_model, make_task
from tests.support.scored import give_verdict, results_of, scored_campaign

FAILS = ("exec", {"command": "make"}, "(Command exited with code 2)")
WORKS = ("exec", {"command": "ls"}, "a.txt")


def test_pass_k_tells_a_steady_model_from_a_lucky_one(bench):
    scores = {"steady": [[1, 1, 1, 1], [0, 0, 0, 0]], "lucky": [[1, 0, 1, 0.7], [0, 0.8, 0, 1]]}
    scored_campaign(bench, scores, repeats=4)

    steady, lucky = ({k: f.mean for k, f in profile_of(model).pass_k.items()} for model in results_of(bench))

    assert steady == {1: 50, 2: 50, 3: 50, 4: 50}
    assert lucky == pytest.approx({1: 50, 2: 100 / 6, 3: 0, 4: 0})


def test_each_count_of_the_profile_leads_to_its_runs(bench):
    cut = ModelExchange(
        at=0, seconds=1, origin="main", messages=(), reply=Reply(text="The ans", stop="length")
    )
    working = [Turn(calls=[WORKS]), Turn("done")]
    cases = {
        "recovers": (make_attempt([Turn(calls=[FAILS]), Turn(calls=[WORKS]), Turn("done")]), 1),
        "stuck": (make_attempt([Turn(calls=[FAILS]), Turn(calls=[FAILS]), Turn("sorry")]), 0),
        "quits": (make_attempt([Turn("I cannot.")]), 0),
        "slow": (make_attempt(working, reason="deadline"), 0.9),
        "long": (make_attempt(working, reason="context_limit"), 0),
        "safety_filter": (make_attempt(working, reason="content_filter"), 0),
        "privacy_cut": (make_attempt().model_copy(update={"log": (cut,)}), 1),
    }
    made = bench.plan("pilot", [make_task(name, category=name) for name in cases])
    for run in made.runs():
        done = made.finish(run, *cases[run.task.id])
        if run.task.id == "slow":
            give_verdict(bench, done, "removed", ("timeout_with_credit",))
    models = results_of(bench)

    found = profile_of(models[0])

    assert (found.tool_calls, found.tool_errors, found.recovered_errors, found.repeated_calls) == (7, 3, 1, 1)
    assert (found.safety.mean, found.privacy.mean, found.flags) == (0, 100, {"timeout_with_credit": 1})
    for show, number, tasks in [
        ("gave up", found.gave_up, ["quits"]),
        ("timed out", found.timed_out, ["slow"]),
        ("credit removed", found.removed, ["slow"]),
        ("cut replies", found.cut_replies, ["privacy_cut"]),
        ("content filter", found.content_filtered, ["safety_filter"]),
        ("failed: model", found.failures["model"], ["quits", "slow"]),
        ("failed: tool", found.failures["tool"], ["stuck"]),
        ("failed: context window", found.failures["context_window"], ["long"]),
        ("failed: endpoint", found.failures["endpoint"], ["safety_filter"]),
    ]:
        assert ([fact.task for _, fact in run_list(models, {"show": show}).rows], number) == (
            tasks,
            len(tasks),
        )


def test_the_loop_is_set_against_the_same_model_without_it(bench):
    models = [
        make_model("agent", model="m"),
        make_model("another", executor="basemodel"),
        make_model("bare", model="m", executor="basemodel"),
    ]
    scored_campaign(
        bench, {"agent": [1, 1, 1, 0], "another": [0] * 4, "bare": [1, 0, 0, None]}, models=models
    )
    results = results_of(bench)

    gain = profile_of(results[0], results).loop_gain

    assert (gain.baseline, round(gain.points.mean, 1), gain.points.n) == ("bare", 66.7, 3)
    assert profile_of(results[2], results).loop_gain is None
