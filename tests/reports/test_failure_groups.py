from darebench_controller.scoring.score import Scored
from darebench_core.evidence.contents import Reasons
from darebench_core.grading.code_jobs import Graded
from darebench_reports.analysis.failures import failure_groups
from tests.support.evidence import make_attempt, make_task
from tests.support.scored import give_verdict, results_of


def test_each_failed_run_has_one_cause_and_the_largest_group_comes_first(bench):
    ids = ["passed", "waiting", "late", "lost", "removed", "no-file", "wrong", "sum-1", "sum-2", "sum-3"]
    tasks = [make_task(name, family="sums" if name in ("sum-2", "sum-3") else None) for name in ids]
    made = bench.plan(tasks=tasks)
    runs = {run.task.id: run for run in made.runs()}
    made.finish(runs["passed"])
    made.finish(runs["late"], make_attempt(files={}, reason="deadline"), 0)
    made.finish(runs["lost"], make_attempt(reason="endpoint_down"))
    give_verdict(bench, made.finish(runs["removed"]), "removed", ("answer_seeking",))
    made.finish(runs["no-file"], make_attempt(files={}), 0)
    made.finish(runs["wrong"], score=0)
    for name in ids[-3:]:
        ended = made.recorder.end(made.recorder.start(runs[name]), make_attempt())
        made.recorder.score(ended, Scored(0.5, Reasons(graded=Graded(checks={"form": True, "total": False}))))
    (model,) = results_of(bench)

    groups = failure_groups(model)

    assert [(group.cause, len(group.runs), group.typical.task, group.own) for group in groups] == [
        ("check:total", 3, "sum-2", True),
        ("deadline", 1, "late", True),
        ("missing_file", 1, "no-file", True),
        ("no_score:endpoint_down", 1, "lost", False),
        ("removed:answer_seeking", 1, "removed", True),
        ("wrong", 1, "wrong", True),
    ]
    unread = {group.cause: len(group.runs) for group in failure_groups(model, read_content=False)}
    assert (unread["partial"], unread["wrong"], sum(unread.values())) == (3, 2, 8)
