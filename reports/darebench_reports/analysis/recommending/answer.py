"""The answer with which every report opens: which model to choose, at what cost, and how sure that is.

It is the best single model of `darebench recommend`. In a trial, a vendor that fails a term is out.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from darebench_core.spec.labels import By
from darebench_reports.analysis.recommending.contest import Contest
from darebench_reports.analysis.recommending.needs import Constraints, Mix
from darebench_reports.analysis.recommending.shortlist import Lead, Shortlist, lead_over, shortlist
from darebench_reports.analysis.trial_terms import TermResult
from darebench_reports.data.decision import Decided
from darebench_reports.data.results import CostBasis, Results
from darebench_reports.figures.matrix import Figure
from darebench_reports.stats.intervals import amount_interval

# `only`: it has no rival. `clear`: it beats every rival. `close`: chance could explain a lead. `tie`: it has
# no lead. `open`: runs with no final score could change it. `none`: no model qualifies.
# `decided`: the campaign's `stop` showed it to be within the margin of the best.
Certainty = Literal["decided", "clear", "close", "tie", "only", "open", "none"]
Terms = Mapping[str, Sequence[TermResult]]  # by model, in a trial


@dataclass(frozen=True)
class Standing:
    model: str
    accuracy: Figure
    cost_usd: (
        Figure  # of a task; where part of it is unknown, with an allowance for that part and no interval
    )
    cost_at_least_usd: float | None
    cost_basis: CostBasis
    seconds: float | None
    behind: Lead | None  # the lead of the first model over this one

    @property
    def is_close(self) -> bool:
        return self.behind is not None and self.behind.verdict != "better"


@dataclass(frozen=True)
class ReportAnswer:
    choice: str | None
    certainty: Certainty
    standings: list[Standing]  # of the models that qualify, the choice first
    ruled_out: dict[str, str]
    open_runs: int  # of those that could qualify, with no score or with a pending audit
    terms: Literal["met", "undecided"] | None  # the choice's, in a trial
    by: By
    mix: Mix
    mix_is_given: bool
    decision: Decided | None = None
    stopped: Sequence[Standing] = ()  # ruled out by that decision, each on the fewer tasks that it took

    @property
    def close_rivals(self) -> list[Standing]:
        return [each for each in self.standings if each.is_close]

    @property
    def cheaper_rival(self) -> Standing | None:
        """The cheapest that cannot be told from the choice, if it saves a tenth or more."""
        cost = self.standings[0].cost_usd.mean if self.standings else None
        priced = [each for each in self.close_rivals if each.cost_usd.mean is not None]
        cheapest = min(priced, key=lambda each: each.cost_usd.mean or 0, default=None)
        return cheapest if cheapest and cost and (cheapest.cost_usd.mean or 0) <= 0.9 * cost else None


def answer_of(
    models: Sequence[Results], terms: Terms, mix: Mix | None = None, by: By = "workload"
) -> ReportAnswer:
    barred = {
        name: f"does not meet the trial's term on {failed[0].term.subject}"
        for name, results in terms.items()
        if (failed := [each for each in results if each.result == "not_met"])
    }
    short = shortlist(models, mix, Constraints(), by, barred)
    named = {model.name: model for model in models}
    contest, ranked = short.contest, short.ranked
    standings = [_standing(contest, named[name], ranked[0]) for name in ranked] if contest else []
    open_runs = {model.name: _open_runs(model, short.mix, by) for model in short.candidates}
    choice = ranked[0] if ranked else None
    results = {each.result for each in terms.get(choice or "", ())}
    is_open = "undecided" in results or any(
        runs and _could_matter(short, named[name], by) for name, runs in open_runs.items()
    )
    return ReportAnswer(
        choice=choice,
        certainty="decided" if short.decision else _certainty(standings, is_open=is_open),
        standings=standings,
        ruled_out=short.ruled_out,
        open_runs=sum(open_runs.values()),
        terms="undecided" if "undecided" in results else "met" if results else None,
        by=by,
        mix=short.mix,
        mix_is_given=mix is not None,
        decision=short.decision,
        stopped=sorted(_by_themselves(short.stopped), key=lambda each: -(each.accuracy.mean or 0)),
    )


def _by_themselves(models: Sequence[Results]) -> Iterator[Standing]:
    for model in models:
        if contest := shortlist([model], None, Constraints(), "workload").contest:
            yield _standing(contest, model, model.name)


def _open_runs(model: Results, mix: Mix, by: By) -> int:
    facts = (fact for name in mix for fact in model.runs_by(by).get(name, ()))
    return len({f.run_id for f in facts if f.applies and (f.raw is None or f.audit == "pending")})


def _could_matter(short: Shortlist, model: Results, by: By) -> bool:
    """Whether its open runs could change the answer. The leader's only add to its lead, if it has a rival."""
    if not (short.contest and short.ranked):
        return True
    contest, first = short.contest, short.ranked[0]
    if model.name == first:
        return len(short.ranked) == 1
    if all(model.name in entrants for entrants in contest.entrants.values()):
        return contest.could_overtake(contest.alone(model.name), contest.alone(first))
    return all(model.tasks_in(name, by) for name in short.mix)  # it is out only for lack of scores


def _certainty(standings: Sequence[Standing], *, is_open: bool) -> Certainty:
    if not standings:
        return "none"
    if is_open:
        return "open"
    first, close = standings[0], [each for each in standings if each.is_close]
    if not close:
        return "clear" if len(standings) > 1 else "only"
    return "close" if round((first.accuracy.mean or 0) - (close[0].accuracy.mean or 0), 9) else "tie"


def _standing(contest: Contest, model: Results, first: str) -> Standing:
    route = contest.alone(model.name)
    entrants = {part: contest.entrants[part][model.name] for part in route}
    spread = None
    if all(each.cost_is_known for each in entrants.values()):
        costs = {part: [task.known_cost for task in each.tasks] for part, each in entrants.items()}
        spread = amount_interval(contest.weighted(costs))
    low, high = (spread.low, spread.high) if spread else (None, None)
    return Standing(
        model=model.name,
        accuracy=contest.accuracy(contest.scores(route)),
        cost_usd=Figure(contest.cost(route), low, high, contest.tasks),
        cost_at_least_usd=contest.cost_at_least(route),
        cost_basis=model.cost_basis,
        seconds=contest.mean(route, lambda entrant: entrant.seconds),
        behind=None
        if model.name == first
        else lead_over(contest, contest.alone(first), route, model.name)[0],
    )
