"""Answers whether the model or the agent made the difference, where one model ran under several agents.

The entries are laid out with a row for each model and a column for each agent. Two entries in one row differ
by their agent, and two in one column by their model, so each such pair gives one paired effect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Literal, NamedTuple

from darebench_core.spec.model import ModelSpec
from darebench_core.values import JsonObject
from darebench_reports.analysis.comparing.comparison import Verdict, verdict_of
from darebench_reports.analysis.notes import SETTINGS
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import OVERALL
from darebench_reports.figures.differences import is_assured, paired
from darebench_reports.figures.matrix import Cell, Figure, cell_of
from darebench_reports.stats.intervals import holm

if TYPE_CHECKING:
    from darebench_reports.analysis.recommending.recommendation import Recommendation

Factor = Literal["agent", "model"]

# Beyond this many in a row or a column, each is compared only with the first.
_MOST_FOR_ALL_PAIRS = 4


class Pairing(NamedTuple):
    model: str
    agent: str
    results: Results
    spec: ModelSpec

    @property
    def cell(self) -> Cell:
        return cell_of(self.results.groups[OVERALL])


@dataclass(frozen=True)
class Effect:
    change: Factor
    keeping: str  # the model whose agent changes, or the agent whose model does
    a: str
    b: str
    difference: Figure  # B minus A, in points; the interval is not corrected
    p_value: float  # corrected
    verdict: Verdict  # on B
    reversible: bool  # the runs with no score or no verdict could reverse the difference
    also_differs: list[str]  # the settings that change with it


@dataclass(frozen=True)
class AgentTable:
    pairings: Sequence[Pairing]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(each.model for each in self.pairings))

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(each.agent for each in self.pairings))

    @cached_property
    def effects(self) -> list[Effect]:
        found = [effect for pair in self._pairs() if (effect := _effect(*pair))]
        corrected = holm([effect.p_value for effect in found])
        return [_corrected(effect, p_value) for effect, p_value in zip(found, corrected, strict=True)]

    def _pairs(self) -> Iterator[tuple[Pairing, Pairing]]:
        # In the table's order, so that every row's difference runs in the same direction.
        models, agents = self.models, self.agents
        ordered = sorted(self.pairings, key=lambda each: (models.index(each.model), agents.index(each.agent)))
        rows = ([each for each in ordered if each.model == model] for model in models)
        columns = ([each for each in ordered if each.agent == agent] for agent in agents)
        for line in (*rows, *columns):
            few = len(line) <= _MOST_FOR_ALL_PAIRS
            yield from combinations(line, 2) if few else ((line[0], other) for other in line[1:])

    @cached_property
    def recommendation(self) -> "Recommendation":
        # It needs NumPy, which a report with one agent does not load.
        from darebench_reports.analysis.recommending.recommendation import recommend

        return replace(recommend([each.results for each in self.pairings]), routing=None)

    def named(self, entry: str) -> Pairing:
        return next(each for each in self.pairings if each.results.name == entry)

    def as_json(self) -> JsonObject:
        best = self.recommendation.single
        return {
            "table": list(map(_pairing_json, self.pairings)),
            "effects": list(map(asdict, self.effects)),
            "recommended": best and asdict(best) | _names(self.named(best.model)),
            "ruled_out": self.recommendation.ruled_out,
        }


def agent_table(models: Sequence[Results]) -> AgentTable | None:
    """None unless some model ran under more than one agent."""
    ids = [model.spec.model_id for model in models if model.spec]
    if len(set(ids)) == len(ids):
        return None
    by_id: dict[str, list[Pairing]] = {}
    for model in models:
        if model.spec and (agent := _agent_of(model, model.spec)):
            pairing = Pairing(model.spec.model_id, agent, model, model.spec)
            by_id.setdefault(pairing.model, []).append(pairing)
    rows = [row for entries in by_id.values() for row in _variants(entries)]
    if all(len(row) == 1 for row in rows):
        return None
    names = [_row_name(row, is_alone=len(row) == len(by_id[row[0].model])) for row in rows]
    return AgentTable(
        [
            each._replace(model=name if names.count(name) == 1 else row[0].results.name)
            for name, row in zip(names, rows, strict=True)
            for each in row
        ]
    )


def _agent_of(model: Results, spec: ModelSpec) -> str | None:
    """None for what has no place in the table. Even a row that two vendors share would say who they are."""
    is_blind = model.settings and model.settings.blinds and spec.model == model.entry.alias
    if is_blind or model.scripted:
        return None
    if not model.unsigned or model.executor == "basemodel":
        return model.executor
    # An import keeps its agent only in its name, and only if the model came under several.
    from darebench_core.chat.shorthand import name_for

    stem = f"{name_for(spec.model_id)[:60]}."
    return spec.name.removeprefix(stem) if spec.name.startswith(stem) else None


def _variants(entries: list[Pairing]) -> list[list[Pairing]]:
    """One model's entries make one row, unless an agent has two of them. Then those that are alike do."""
    if len({each.agent for each in entries}) == len(entries):
        return [entries]
    rows: list[list[Pairing]] = []
    for entry in entries:
        free = (row for row in rows if all(each.agent != entry.agent for each in row))
        alike = [
            row
            for row in free
            if not _differing(row[0], entry, ("base_url", "endpoint", "providers", "deployment", *SETTINGS))
        ]
        if alike:
            min(alike, key=lambda row: _stem(row[0]) != _stem(entry)).append(entry)
        else:
            rows.append([entry])
    return rows


def _stem(pairing: Pairing) -> str:
    return pairing.results.name.removesuffix(f".{pairing.agent}")


def _row_name(row: Sequence[Pairing], *, is_alone: bool) -> str:
    """The name that its entries share, or else the model's id if no other row has that."""
    return row[0].model if is_alone and len(set(map(_stem, row))) > 1 else _stem(row[0])


def _differing(a: Pairing, b: Pairing, fields: Sequence[str]) -> list[str]:
    return [field for field in fields if getattr(a.spec, field) != getattr(b.spec, field)]


def _effect(a: Pairing, b: Pairing) -> Effect | None:
    """Before the correction for the other effects. None if the two share no scored task."""
    if not (both := paired(a.results, b.results).get(OVERALL)):
        return None
    difference, p_value = both.difference()
    ahead, behind = (b.results.tasks, a.results.tasks)[:: 1 if (difference.mean or 0) > 0 else -1]
    given = [task for task in ahead if task in behind]
    reversible = not is_assured((ahead[task] for task in given), (behind[task] for task in given))
    found = difference, p_value, verdict_of(difference, p_value), reversible
    if a.model == b.model:
        return Effect("agent", a.model, a.agent, b.agent, *found, _differing(a, b, SETTINGS))
    return Effect("model", a.agent, a.model, b.model, *found, _differing(a, b, ("executor", *SETTINGS)))


def _corrected(effect: Effect, p_value: float) -> Effect:
    verdict = verdict_of(effect.difference, p_value)
    reversible = effect.reversible and verdict != "cannot tell"
    return replace(
        effect, p_value=p_value, verdict="cannot tell" if reversible else verdict, reversible=reversible
    )


def _names(pairing: Pairing) -> JsonObject:
    return {"model": pairing.model, "agent": pairing.agent, "entry": pairing.results.name}


def _pairing_json(pairing: Pairing) -> JsonObject:
    cell = pairing.cell
    figures = {name: getattr(cell, name).as_json() for name in ("accuracy", "accuracy_if_upheld", "cost_usd")}
    return _names(pairing) | figures | {"tasks_planned": cell.planned, "runs_missing": cell.missing}
