"""The decision report: every model's matrix and profile, the frontiers, and what to bear in mind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from darebench_core.spec.labels import By
from darebench_core.spec.workloads import MODALITIES
from darebench_core.values import JsonObject
from darebench_reports.analysis.agents import AgentTable, agent_table
from darebench_reports.analysis.breakdown import GroupResults, breakdown
from darebench_reports.analysis.conduct import ConductProfile, conduct_of
from darebench_reports.analysis.notes import caveats
from darebench_reports.analysis.profile import Profile, profile_of
from darebench_reports.analysis.recommending.answer import ReportAnswer, answer_of
from darebench_reports.analysis.recommending.needs import read_mix
from darebench_reports.analysis.shortcuts import shortcuts_json
from darebench_reports.analysis.trial_report import VendorReport, report_vendor
from darebench_reports.data.decision import Decided
from darebench_reports.data.results import Results, decision_among
from darebench_reports.data.task_means import GROUPS, OVERALL, known_mean
from darebench_reports.figures.frontiers import Frontier, frontier_of
from darebench_reports.figures.matrix import Cell, cell_of
from darebench_reports.figures.wording import listed
from darebench_reports.published import NOTES, published_frontiers, published_models

if TYPE_CHECKING:
    from darebench_reports.cost.ownership import Ownership


@dataclass(frozen=True)
class ModelRunCounts:
    planned: int
    scored: int
    waiting: int
    infra_error: int
    unscored: int
    not_applicable: int
    skipped: int
    unaudited: int
    pending: int  # flagged, with no verdict yet
    removed: int
    retried: int

    @classmethod
    def of(cls, model: Results) -> "ModelRunCounts":
        status = Counter(fact.status for fact in model.facts)
        audit = Counter(fact.audit for fact in model.facts if fact.raw is not None)
        return cls(
            planned=len(model.facts),
            scored=audit.total(),
            waiting=status["waiting"],
            infra_error=status["infra_error"],
            unscored=status["unscored"],
            not_applicable=status["not_applicable"],
            skipped=status["skipped"],
            unaudited=audit["unaudited"],
            pending=audit["pending"],
            removed=audit["removed"],
            retried=sum(fact.retries > 0 for fact in model.facts),
        )

    @property
    def due(self) -> int:
        return self.planned - self.not_applicable - self.skipped

    @property
    def missing(self) -> int:
        return self.waiting + self.infra_error + self.unscored


class Report:
    """Each part is worked out when it is first asked for, so a bare matrix pays for no frontier."""

    def __init__(
        self,
        models: Sequence[Results],
        pricing_notes: Sequence[str] = (),
        ownership: Sequence["Ownership"] = (),
        *,
        published: bool = False,
        by: By | None = None,
        mix: str | None = None,
        volume: int | None = None,
    ) -> None:
        """`by` adds results by category, tag or family. `mix`, as in `--mix`, weighs the answer."""
        self.mix, self.by = read_mix(mix, models, by)
        self.volume = volume  # tasks a month, for the cost in the answer
        self.models = tuple(models)
        self.ownership = tuple(ownership)
        self.published = published  # the paper's models are shown too, never ranked among these
        self.pricing_notes = pricing_notes

    @cached_property
    def cells(self) -> dict[str, dict[str, Cell]]:
        return {
            model.name: {group: cell_of(tasks) for group, tasks in model.groups.items()}
            for model in self.models
        }

    @property
    def decision(self) -> Decided | None:
        return decision_among(self.models)

    @cached_property
    def counts(self) -> dict[str, ModelRunCounts]:
        return {model.name: ModelRunCounts.of(model) for model in self.models}

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        return {model.name: profile_of(model, self.models) for model in self.models}

    @cached_property
    def conduct(self) -> dict[str, ConductProfile]:
        return {model.name: conduct_of(model) for model in self.models}

    @cached_property
    def by_agent(self) -> AgentTable | None:
        return agent_table(self.models)

    @cached_property
    def vendors(self) -> dict[str, VendorReport]:
        """By model, for those that are in a trial."""
        return {
            model.name: report_vendor(model.source, list(model.source.runs(model.entry.alias)))
            for model in self.models
            if model.source and model.source.registration
        }

    @cached_property
    def answer(self) -> ReportAnswer:
        """`by` alone never changes it: only a mix does."""
        terms = {name: vendor.terms for name, vendor in self.vendors.items()}
        return answer_of(self.models, terms, self.mix, self.by if self.mix else "workload")

    @cached_property
    def breakdown(self) -> list[GroupResults]:
        return [] if self.by == "workload" else breakdown(self.models, self.by)

    @cached_property
    def groups(self) -> list[str]:
        """The workloads and totals that have tasks."""
        used = {group for cells in self.cells.values() for group, cell in cells.items() if cell.planned}
        return [group for group in GROUPS if group in used]

    @cached_property
    def ranked(self) -> list[Results]:
        return self.ranked_in(OVERALL)

    def ranked_in(self, group: str) -> list[Results]:
        """Best first, with every run that has no score counted as 0.

        Text-only models, whose overall figure covers less, follow. Then come those with a score for under
        half of their tasks, or of the best covered model's, and then scripted baselines.
        """
        models = [model for model in self.models if group in model.groups]
        scored = {model.name: self.cells[model.name][group].accuracy.n for model in models}
        text_only = {model.name: group == OVERALL and not model.groups["multimodal"] for model in models}

        def rank(model: Results) -> tuple[bool, bool, bool, bool, float]:
            name, tasks = model.name, model.groups[group]
            most = max(len(tasks), *(n for other, n in scored.items() if text_only[other] == text_only[name]))
            assured = round(known_mean(task.worst for task in tasks) or 0, 9)
            return model.scripted, not scored[name], 2 * scored[name] < most, text_only[name], -assured

        return sorted(models, key=rank)

    @cached_property
    def frontiers(self) -> dict[str, Frontier]:
        workloads = [group for group in self.groups if group not in (*MODALITIES, OVERALL)]
        return {group: frontier_of(self.models, group) for group in (*MODALITIES, *workloads)}

    @property
    def sets_aside(self) -> bool:
        """Whether a frontier passes over a local model, whose cost is only a reference price."""
        return any(not point.competes for frontier in self.frontiers.values() for point in frontier.points)

    @cached_property
    def notes(self) -> list[str]:
        short = sorted({name for frontier in self.frontiers.values() for name in frontier.too_few})
        few = [f"Left off a frontier for sharing too few scored tasks: {listed(short)}."]
        return [
            *caveats(self.models),
            *(few if short else ()),
            *self.pricing_notes,
            *(NOTES if self.published else ()),
        ]

    @property
    def title(self) -> str:
        campaigns = dict.fromkeys(model.entry.campaign for model in self.models)
        return listed(campaigns) or "The paper's models"

    def as_json(self) -> JsonObject:
        paper = published_frontiers() if self.published else {}
        frontiers = self.frontiers if self.models or not paper else paper
        return {
            **({"answer": asdict(self.answer)} if self.models else {}),
            **({"by": self.by, "groups": list(map(_group_json, self.breakdown))} if self.breakdown else {}),
            "models": [
                *map(self._model_json, self.models),
                *(model.as_json() for model in (published_models() if paper else ())),
            ],
            "frontiers": {group: frontier.models for group, frontier in frontiers.items()},
            "frontier_tasks": {group: frontier.tasks for group, frontier in frontiers.items()},
            "published_frontiers": {group: frontier.models for group, frontier in paper.items()} or None,
            "ownership": list(map(asdict, self.ownership)),
            **({"agents": self.by_agent.as_json()} if self.by_agent else {}),
            **({"decision": asdict(self.decision)} if self.decision else {}),
            "notes": self.notes,
        }

    def _model_json(self, model: Results) -> JsonObject:
        profile = asdict(self.profiles[model.name])
        return {
            "name": model.name,
            "alias": model.entry.alias,
            "published": False,
            "campaign": model.entry.campaign,
            "deployment": model.entry.deployment,
            "executor": model.entry.executor,
            "scripted": model.scripted,
            "unsigned": model.unsigned,
            "prices": model.prices.model_dump() if model.prices else None,
            "priced_on": model.priced_on.isoformat() if model.priced_on else None,
            "cost_basis": model.cost_basis,
            "dropped_params": sorted({name for fact in model.facts for name in fact.dropped_params}),
            **cells_json(self.cells[model.name]),
            "audit": asdict(model.audit),
            "shortcuts": shortcuts_json(model),
            **self.conduct[model.name].as_json(),
            "runs": asdict(self.counts[model.name]),
            "profile": profile | {"pass_k": {str(k): figure for k, figure in profile["pass_k"].items()}},
        }


def _group_json(group: GroupResults) -> JsonObject:
    choice = {"choice": group.answer.choice, "certainty": group.answer.certainty}
    return {"name": group.name, "tasks": group.tasks, **choice, **cells_json(group.cells)}


def cells_json(cells: dict[str, Cell]) -> JsonObject:
    figures: JsonObject = {
        name: {group: getattr(cell, name).as_json() for group, cell in cells.items()}
        for name in ("accuracy", "accuracy_if_upheld", "raw_accuracy", "tokens", "cost_usd", "seconds")
    }
    return figures | {
        "cost_per_solved_usd": {group: cell.cost_per_solved.mean for group, cell in cells.items()},
        "coverage": {
            group: {
                "tasks_planned": cell.planned,
                "clusters": cell.clusters,
                "runs_scored": cell.runs,
                "runs_missing": cell.missing,
                "runs_on_raw_score": cell.unaudited,
            }
            for group, cell in cells.items()
        },
    }
