"""A stored campaign's stopping rule, as the controller plays it and as reports and `verify` replay it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from darebench_core.errors import BadInput
from darebench_core.evidence import layout
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.records import Entry, Plan, Standing
from darebench_core.evidence.runs import Run, row_of
from darebench_core.stopping.order import Draw, blocks_of
from darebench_core.stopping.rules import UNKNOWN, Bounds, Course, Race, RegressionCheck, Scores, StoppingRule


def contenders(entries: Iterable[Entry]) -> list[Entry]:
    """A scripted baseline is no choice, so it competes only where two real models do not."""
    entries = list(entries)
    real = [entry for entry in entries if not entry.scripted]
    return real if len(real) > 1 else entries


def rule_of(campaign: CampaignEvidence, baseline: Mapping[str, float] | None) -> StoppingRule:
    """It decides on the tasks that every contender can take, and that a baseline has a score for."""
    plan = campaign.plan
    assert plan.stop is not None
    entries = [campaign.entry(model.alias) for model in plan.models]
    competing = contenders(entries)
    tasks = {
        task.id
        for task in plan.tasks
        if (baseline is None or task.id in baseline)
        and not any(Run(plan.campaign, "", task, entry, 0).not_applicable for entry in competing)
    }
    if not tasks:
        cause = (
            "the models share no task" if baseline is None else "the baseline has a score for no task here"
        )
        raise BadInput(f"cannot decide, since {cause}", field="stop", remedy="Leave it out.")
    line = ((task.workload, task.family or "", task.id) for task in plan.tasks)
    course = Course(blocks_of(line, plan.repeats, seed=plan.campaign), tasks, plan.repeats)
    names = [entry.alias for entry in competing]
    if baseline is not None:
        return RegressionCheck(course, plan.stop, names[0], {task: baseline[task] for task in tasks})
    return Race(course, plan.stop, names, [entry.alias for entry in entries if entry.alias not in names])


def run_id_of(plan: Plan, alias: str, draw: Draw) -> str:
    return layout.run_id_of(plan.campaign, alias, *draw)


def bounds_of(raw: float | None, audited: float | None) -> Bounds:
    """Until the audit has spoken, it may remove any of a run's credit."""
    if raw is None:
        return UNKNOWN
    return (0.0, raw) if audited is None else (audited, audited)


def bounds_of_run(run: Run) -> Bounds:
    row = row_of(run)
    return bounds_of(row.raw_score, row.audited_score)


def scores_from(plan: Plan, bounds: Mapping[str, Bounds]) -> Scores:
    """From each run's bounds, by its id."""
    return lambda alias, draw: bounds.get(run_id_of(plan, alias, draw), UNKNOWN)


def standing_of(run: Run) -> Standing:
    return len(run.scores), len(run.verdicts), len(run.overrides)


def as_it_stood(run: Run, standing: Standing) -> Run:
    scores, verdicts, overrides = standing
    return replace(
        run, scores=run.scores[:scores], verdicts=run.verdicts[:verdicts], overrides=run.overrides[:overrides]
    )
