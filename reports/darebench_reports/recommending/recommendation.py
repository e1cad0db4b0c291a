"""The best single model and the best routing, how sure each is, and why the others are out."""

from collections.abc import Sequence
from dataclasses import dataclass

from darebench_reports.comparison import Verdict, verdict_of
from darebench_reports.differences import difference
from darebench_reports.figures import Figure, clusters_of, percent
from darebench_reports.notes import caveats
from darebench_reports.recommending.contest import Contest, Entrant, Route, Values
from darebench_reports.recommending.needs import Limits, Mix, mix_as_run
from darebench_reports.recommending.sureness import Draws, held_out
from darebench_reports.results import Results
from darebench_reports.shared_tasks import shared_tasks
from darebench_reports.wording import dollars, duration


@dataclass(frozen=True)
class Lead:
    over: str
    points: Figure
    verdict: Verdict


@dataclass(frozen=True)
class Single:
    model: str
    accuracy: Figure
    cost_usd: float | None
    seconds: float | None
    chance_best: float | None  # among the models that qualify; None if it is the only one
    lead: Lead | None  # over the runner-up


@dataclass(frozen=True)
class Leg:
    model: str
    accuracy: Figure
    cost_usd: float | None
    chance_best: float | None  # among the models that could take its place within the budget


@dataclass(frozen=True)
class Routing:
    routes: dict[str, Leg]
    accuracy: Figure
    held_out_accuracy: Figure | None  # on tasks that took no part in the choice
    cost_usd: float | None
    seconds: float | None
    lead: Lead | None  # over the best single model, both held out


@dataclass(frozen=True)
class Recommendation:
    mix: Mix
    limits: Limits
    single: Single | None
    routing: Routing | None
    ruled_out: dict[str, str]  # why each other model cannot take the whole mix
    notes: list[str]

    @property
    def routing_is_single(self) -> bool:
        routed = {leg.model for leg in self.routing.routes.values()} if self.routing else None
        return self.single is not None and routed == {self.single.model}


def recommend(
    models: Sequence[Results], mix: Mix | None = None, limits: Limits | None = None
) -> Recommendation:
    limits = limits or Limits()
    out = {model.name: why for model in models if (why := _barred(model, limits))}
    candidates = [model for model in models if model.name not in out]
    mix = mix or mix_as_run([model for model in models if not model.scripted])
    entrants = {workload: _entrants(candidates, workload, limits, out) for workload in mix}
    notes = caveats(candidates, own_tasks=False)
    if not (mix and all(entrants.values())):
        notes = [f"No model qualifies for {workload}." for workload in mix if not entrants[workload]] + notes
        return Recommendation(mix, limits, None, None, out, notes)
    contest = Contest(mix, entrants, limits.budget)
    for model in candidates:
        if model.name not in out and (why := _short(contest, contest.alone(model.name), limits)):
            out[model.name] = why
    draws = Draws(contest)
    single = _single(contest, [model for model in contest.singles() if model not in out], draws)
    route = contest.best_route()
    routing = _routing(contest, route, draws) if route and not _short(contest, route, limits) else None
    for name, found in (("single model", single), ("routing", routing)):
        if found and (found.accuracy.low or 0) < (limits.min_accuracy or 0):
            notes.insert(
                0, f"The {name} meets the accuracy limit as measured, but its interval reaches below it."
            )
    return Recommendation(mix, limits, single, routing, out, notes)


def _barred(model: Results, limits: Limits) -> str | None:
    if model.scripted:
        return "a scripted baseline"
    return "not on-prem" if limits.on_prem and model.entry.deployment != "local" else None


def _entrants(
    models: Sequence[Results], workload: str, limits: Limits, out: dict[str, str]
) -> dict[str, Entrant]:
    shared = shared_tasks(models, workload)
    entrants = {}
    for model in models:
        name = model.name
        entrant = Entrant(shared.tasks.get(name, ()))
        if not entrant.tasks and workload.startswith("multimodal") and not model.entry.vision:
            out.setdefault(name, f"text only, so no score for {workload}")
        elif not entrant.tasks:
            out.setdefault(
                name, f"{'too few scores' if name in shared.too_few else 'no score'} for {workload}"
            )
        elif limits.max_seconds is not None and (entrant.seconds or 0) > limits.max_seconds:
            out.setdefault(name, f"takes {duration(entrant.seconds)} a task for {workload}")
        else:
            entrants[name] = entrant
    return entrants


def _short(contest: Contest, route: Route, limits: Limits) -> str | None:
    if not contest.affordable(route):
        cost = contest.cost(route)
        return "its cost is unknown" if cost is None else f"costs {dollars(cost)} a task"
    accuracy = contest.accuracy(contest.scores(route)).mean or 0
    return f"scores {accuracy:.1f}" if round(accuracy, 9) < (limits.min_accuracy or 0) else None


def _single(contest: Contest, ranked: Sequence[str], draws: Draws) -> Single | None:
    if not ranked:
        return None
    best, *rivals = map(contest.alone, ranked)
    return Single(
        model=ranked[0],
        accuracy=contest.accuracy(contest.scores(best)),
        cost_usd=contest.cost(best),
        seconds=contest.mean(best, lambda entrant: entrant.seconds),
        chance_best=draws.chance_best(best, rivals),
        lead=_lead(contest, contest.scores(best), contest.scores(rivals[0]), ranked[1]) if rivals else None,
    )


def _routing(contest: Contest, route: Route, draws: Draws) -> Routing:
    routed = held_out(contest, contest.best_route)
    alone = held_out(contest, lambda counted: next(map(contest.alone, contest.singles(counted)), None))
    return Routing(
        routes={workload: _leg(contest, route, workload, draws) for workload in route},
        accuracy=contest.accuracy(contest.scores(route)),
        held_out_accuracy=contest.accuracy(routed) if routed else None,
        cost_usd=contest.cost(route),
        seconds=contest.mean(route, lambda entrant: entrant.seconds),
        lead=_lead(contest, routed, alone, "the best single model") if routed and alone else None,
    )


def _leg(contest: Contest, route: Route, workload: str, draws: Draws) -> Leg:
    entrants = contest.entrants[workload]
    swaps = (route | {workload: model} for model in entrants if model != route[workload])
    chosen = entrants[route[workload]]
    return Leg(
        model=route[workload],
        accuracy=percent(clusters_of(chosen.tasks, "score")),
        cost_usd=chosen.cost,
        chance_best=draws.chance_best(route, [swap for swap in swaps if contest.affordable(swap)]),
    )


def _lead(contest: Contest, ours: Values, theirs: Values, over: str) -> Lead:
    gaps = {
        workload: [a - b for a, b in zip(ours[workload], theirs[workload], strict=True)] for workload in ours
    }
    points, p_value = difference(contest.weighted(gaps), contest.tasks)
    return Lead(over, points, verdict_of(points, p_value))
