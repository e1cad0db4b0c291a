"""`darebench tasks health`."""

from darebench._cli.flags.options import Json, argument
from darebench._cli.flags.place import Place
from darebench._cli.terminal import print_json, print_table, say
from darebench_core.plurals import counted

_HEADINGS = {
    "all_pass": ("Every model passes", "They cost runs and separate nothing."),
    "all_fail": ("Every model fails", "Read a trace: the task may be unfair, or its grader wrong."),
    "inverted": ("Weak models pass more than strong ones", "The expected answer may be wrong."),
    "flaky": (
        "The result flips between repeats",
        "The task may be ambiguous, or at the edge of a model's skill.",
    ),
}


def health(
    place: Place,
    name: str = argument("NAME", "Read the results of this campaign."),
    as_json: Json = False,
) -> None:
    """Name the tasks that tell models apart badly."""
    from darebench_reports.analysis.health import task_health
    from darebench_reports.data.results import load_results

    report = task_health(load_results([place.connect().evidence.open(name)]))
    if as_json:
        print_json({"models": report.models, "tasks": report.tasks, **report.found, "notes": report.notes})
        return
    tasks, models = counted(report.tasks, "task"), counted(len(report.models), "model")
    named = {each.task for found in report.found.values() for each in found}
    say(f"Worth a look: {len(named):,} of {tasks}, going by {models}.")
    for symptom, found in report.found.items():
        if found:
            title, advice = _HEADINGS[symptom]
            say(f"\n{title}: {counted(len(found), 'task')}", "bold")
            say(advice, "dim")
            print_table(("task", "evidence"), ((each.task, each.detail) for each in found))
    for note in report.notes:
        say(f"\n{note}", "dim")
