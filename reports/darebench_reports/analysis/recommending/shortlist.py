"""Which models qualify for a mix of work, in what order, and how far one leads another.

The answer that opens a report and `darebench recommend` both start here, so they choose alike.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from darebench_core.spec.labels import By
from darebench_reports.analysis.comparing.comparison import Verdict, verdict_of
from darebench_reports.analysis.recommending.contest import Contest, Route, Values
from darebench_reports.analysis.recommending.needs import Constraints, Mix, mix_as_run
from darebench_reports.data.decision import Decided
from darebench_reports.data.results import Results, decision_among
from darebench_reports.figures.differences import difference
from darebench_reports.figures.matrix import Figure
from darebench_reports.figures.shared_tasks import Entrant, shared_tasks
from darebench_reports.figures.wording import counted_cost, duration


@dataclass(frozen=True)
class Lead:
    over: str
    points: Figure
    verdict: Verdict
    reversible: bool = False  # the other's runs with no score or no verdict could close the gap


@dataclass(frozen=True)
class Shortlist:
    mix: Mix
    candidates: list[Results]
    unserved: list[str]  # the parts of the mix for which no model qualifies
    contest: Contest | None  # None if there is such a part
    ranked: list[str]  # the models that can take the whole mix: most accurate first, then cheapest
    ruled_out: dict[str, str]  # why each other model cannot
    decision: Decided | None = None  # that of `stop`, if it is what ranks the first
    stopped: Sequence[Results] = ()  # those that are out because it ended their runs before the leader's


def shortlist(
    models: Sequence[Results],
    mix: Mix | None,
    limits: Constraints,
    by: By,
    barred: Mapping[str, str] | None = None,
) -> Shortlist:
    """`barred` gives the models that the caller has ruled out, and why."""
    out = {model.name: why for model in models if (why := _why_excluded(model, limits))} | dict(barred or {})
    # A decision of `stop` is about the campaign's own mix, and knows of no limits.
    decided = decision_among(models) if mix is None and limits == Constraints() else None
    leader = next((m for m in models if decided and decided.known and m.name == decided.leader), None)
    stopped = []
    if decided and leader and leader.name not in out:
        why = f"stopped early, once it could not lead {leader.name} by more than {decided.margin:g} points"
        stopped = [model for model in models if model.name not in out and _stopped_before(model, leader)]
        out = {model.name: why for model in stopped} | out
    candidates = [model for model in models if model.name not in out]
    mix = mix or mix_as_run([model for model in models if not model.scripted], by)
    entrants = {workload: _entrants(candidates, workload, by, limits, out) for workload in mix}
    if (unserved := [workload for workload in mix if not entrants[workload]]) or not mix:
        return Shortlist(mix, candidates, unserved, None, [], out)
    contest = Contest(mix, entrants, limits.budget)
    for model in candidates:
        if model.name not in out and (why := shortfall(contest, contest.alone(model.name), limits)):
            out[model.name] = why
    ranked = [name for name in contest.singles() if name not in out]
    ranked.sort(key=lambda name: leader is None or name != leader.name)
    decision = decided if leader and leader.name in ranked else None
    return Shortlist(mix, candidates, [], contest, ranked, out, decision, stopped)


def _stopped_before(model: Results, leader: Results) -> bool:
    """Left in, it would narrow the contest to the few tasks that it took."""
    skipped = {(fact.task, fact.repeat) for fact in model.facts if fact.status == "skipped"}
    return any(fact.applies and (fact.task, fact.repeat) in skipped for fact in leader.facts)


def _why_excluded(model: Results, limits: Constraints) -> str | None:
    if model.scripted:
        return "a scripted baseline"
    return "not on-prem" if limits.on_prem and model.entry.deployment != "local" else None


def _entrants(
    models: Sequence[Results], workload: str, by: By, limits: Constraints, out: dict[str, str]
) -> dict[str, Entrant]:
    # Left in, a text-only model would take the tasks with images away from all its rivals.
    blind = {model.name for model in models if by != "workload" and _misses_images(model, workload, by)}
    for name in sorted(blind):
        out.setdefault(name, f"text only, so it cannot take all of {workload}")
    models = [model for model in models if model.name not in blind]
    shared = shared_tasks(models, workload, by)
    entrants = {}
    for model in models:
        name = model.name
        entrant = shared.entrants.get(name, Entrant(()))
        if not entrant.tasks and workload.startswith("multimodal") and not model.entry.vision:
            out.setdefault(name, f"text only, so no score for {workload}")
        elif not entrant.tasks and model.skipped_runs:
            out.setdefault(name, f"stopped early, with too few scores for {workload}")
        elif not entrant.tasks:
            out.setdefault(
                name, f"{'too few scores' if name in shared.too_few else 'no score'} for {workload}"
            )
        elif limits.max_seconds is not None and (entrant.seconds or 0) > limits.max_seconds:
            out.setdefault(name, f"takes {duration(entrant.seconds)} a task for {workload}")
        else:
            entrants[name] = entrant
    return entrants


def _misses_images(model: Results, group: str, by: By) -> bool:
    return any(fact.reason == "needs_vision" for fact in model.runs_by(by).get(group, ()))


def shortfall(contest: Contest, route: Route, limits: Constraints) -> str | None:
    if not contest.affordable(route):
        cost = contest.cost(route)
        least = contest.cost_at_least(route)
        return "its cost is unknown" if cost is None else f"costs {counted_cost(cost, least)} a task"
    accuracy = contest.accuracy(contest.scores(route)).mean
    if not accuracy:
        return "solved nothing"
    return f"scores {accuracy:.1f}" if round(accuracy, 9) < (limits.min_accuracy or 0) else None


def lead_over(contest: Contest, chosen: Route, rival: Route, name: str) -> tuple[Lead, float]:
    """With its p-value. There is no verdict while the rival's open runs could close the gap."""
    lead, p_value = lead_in(contest, contest.scores(chosen), contest.scores(rival), name)
    return (as_reversible(lead), 1) if contest.could_overtake(rival, chosen) else (lead, p_value)


def as_reversible(lead: Lead) -> Lead:
    return replace(lead, verdict="cannot tell", reversible=True) if lead.verdict == "better" else lead


def lead_in(contest: Contest, ours: Values, theirs: Values, over: str) -> tuple[Lead, float]:
    gaps = {
        workload: [a - b for a, b in zip(ours[workload], theirs[workload], strict=True)] for workload in ours
    }
    points, p_value = difference(contest.weighted(gaps), contest.tasks, contest.skipped)
    return Lead(over, points, verdict_of(points, p_value)), p_value
