"""One model's results in one campaign: the unit that every report, comparison and page is made from."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from typing import Literal

from darebench_core.errors import BadInput
from darebench_core.evidence import layout
from darebench_core.evidence.contents import Settings
from darebench_core.evidence.derived.names import model_names
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.records import Entry
from darebench_core.signing.problems import Erased
from darebench_core.spec.labels import By, LabelKind
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Prices
from darebench_core.store.protocol import PACKS_AT_ONCE
from darebench_reports.data.audit_depth import AuditCoverage
from darebench_reports.data.cache import (
    CampaignListing,
    cached,
    cached_bytes,
    list_models,
    shared_fingerprint,
    unpacked,
)
from darebench_reports.data.decision import Decided
from darebench_reports.data.facts import Fact, fact_of
from darebench_reports.data.labels import UNLABELLED, TaskLabels
from darebench_reports.data.parallel import map_models
from darebench_reports.data.task_means import TOTALS, TaskMeans, by_group, task_means

# Whether the reader of a report may see a campaign's model, by the campaign's name and the model's alias.
Visible = Callable[[str, str], bool]
# What an API charges, what a host would charge for a model that ran locally, or what its hardware costs.
CostBasis = Literal["api", "reference", "hardware"]


def everything(campaign: str, alias: str) -> bool:
    return True


@dataclass(frozen=True)
class Results:
    name: str  # its alias or, after a trial's reveal, its own name; after CAMPAIGN/ where two share it
    entry: Entry
    facts: tuple[Fact, ...]
    prices: Prices | None
    priced_on: date | None
    cost_basis: CostBasis
    gpu_seconds: float | None = None
    # Both are None where the campaign's content is erased or withheld.
    spec: ModelSpec | None = None
    settings: Settings | None = None
    erased: bool = False
    decision: Decided | None = None  # its campaign's
    source: CampaignEvidence | None = field(default=None, compare=False, repr=False)
    labels: TaskLabels | None = field(default=None, compare=False, repr=False)

    @property
    def own_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def scripted(self) -> bool:
        return self.entry.scripted

    @property
    def unsigned(self) -> bool:
        return self.entry.imported

    @cached_property
    def priced(self) -> bool:
        """Whether anything is known of what it cost."""
        return any(fact.cost is not None or fact.known_cost for fact in self.facts)

    @property
    def skipped_runs(self) -> int:
        return sum(fact.status == "skipped" for fact in self.facts)

    @property
    def executor(self) -> str:
        """An import's entry says only that it was imported, and its spec how the model was run."""
        return self.spec.executor_name if self.spec else self.entry.executor

    @property
    def tags(self) -> tuple[str, ...]:
        marks = {
            "scripted baseline": self.scripted,
            "unsigned import": self.unsigned,
            "local": self.entry.deployment == "local" and not self.scripted,
            "no agent loop": self.executor == "basemodel",
        }
        return tuple(mark for mark, applies in marks.items() if applies)

    @cached_property
    def audit(self) -> AuditCoverage:
        return AuditCoverage.of((fact.raw, fact.audit, fact.depth) for fact in self.facts)

    @cached_property
    def tasks(self) -> dict[str, TaskMeans]:
        """The tasks that apply to the model, scored or not."""
        return task_means(self.facts)

    @cached_property
    def groups(self) -> dict[str, list[TaskMeans]]:
        return by_group(self.tasks.values())

    def labels_of(self, fact: Fact, kind: LabelKind) -> tuple[str, ...]:
        return self.labels.of(fact, kind) if self.labels else ()

    def names_of(self, fact: Fact, by: By) -> Sequence[str]:
        """The groups that a run counts in, totals apart. A label never takes the name of a total."""
        if by == "workload":
            return [fact.workload]
        return [f"{name} ({by})" if name in TOTALS else name for name in self.labels_of(fact, by)] or [
            UNLABELLED
        ]

    def runs_by(self, by: By) -> dict[str, list[Fact]]:
        """All its runs, whether or not they apply."""
        if by not in self._runs_by:
            found: dict[str, list[Fact]] = {}
            for fact in self.facts:
                for name in self.names_of(fact, by):
                    found.setdefault(name, []).append(fact)
            self._runs_by[by] = found
        return self._runs_by[by]

    @cached_property
    def _runs_by(self) -> dict[By, dict[str, list[Fact]]]:
        return {}

    def tasks_in(self, group: str, by: By = "workload") -> list[TaskMeans]:
        if by == "workload" or group in TOTALS:
            return self.groups.get(group, [])
        given = dict.fromkeys(fact.task for fact in self.runs_by(by).get(group, ()))
        return [self.tasks[task] for task in given if task in self.tasks]


def decision_among(models: Sequence[Results]) -> Decided | None:
    """A campaign's decision says nothing of another campaign's models."""
    return models[0].decision if len({model.entry.campaign for model in models}) == 1 else None


def group_names(models: Sequence[Results], by: By) -> list[str]:
    """The groups that have tasks, in the order of their names. Tasks with no such label come last."""
    names = {name for model in models for name in model.runs_by(by) if model.tasks_in(name, by)}
    return sorted(names, key=lambda name: (name == UNLABELLED, name.casefold(), name))


def has_labels(models: Sequence[Results], by: By) -> bool:
    return bool(set(group_names(models, by)) - {UNLABELLED})


def require_labels(models: Sequence[Results], by: By) -> None:
    if by == "workload":
        return
    for labels in filter(None, (model.labels for model in models)):
        labels.require(by)
    if not has_labels(models, by):
        key = "tags" if by == "tag" else by
        remedy = f"Give the task files `{key}:`, and run the campaign again. No finished run is repeated."
        raise BadInput(f"no task has a {by}", field="--by", remedy=remedy)


def load_results(
    campaigns: Iterable[CampaignEvidence], visible: Visible = everything, *, may_fork: bool = False
) -> list[Results]:
    """`may_fork` says that this process has one thread, so that it can read on every core."""

    def listed(campaign: CampaignEvidence) -> CampaignListing:
        aliases = [alias for alias in campaign.aliases if visible(campaign.name, alias)]
        return list_models(campaign, aliases, may_fork=may_fork)

    return load_listed(map(listed, campaigns), may_fork=may_fork)


def load_listed(listings: Iterable[CampaignListing], *, may_fork: bool) -> list[Results]:
    models = [model for listing in listings for model in _load(listing, may_fork=may_fork)]
    uses = Counter(model.name for model in models)
    return [qualified(model) if uses[model.name] > 1 else model for model in models]


def qualified(model: Results) -> Results:
    return replace(model, name=f"{model.entry.campaign}/{model.own_name}")


def _load(listing: CampaignListing, *, may_fork: bool) -> Iterable[Results]:
    campaign, aliases = listing.campaign, list(listing.fingerprints)
    store = campaign.objects.store
    cached(
        [store.location, campaign.name], shared_fingerprint(campaign, "packs/"), campaign.check_shared_packs
    )
    last_plan = {model.alias: plan.record.number for plan in campaign.plans for model in plan.record.models}
    labels, names = TaskLabels(campaign), model_names(campaign)
    found = map_models(partial(_cached_facts, listing.fingerprints), campaign, aliases, may_fork=may_fork)
    read = {
        a: (tuple(map(Fact._make, rows)), gpu)
        for a, (rows, gpu) in zip(aliases, map(unpacked, found), strict=True)
    }
    decision = Decided.of(campaign, {alias: facts for alias, (facts, _) in read.items()})

    def results_of(alias: str) -> Results:
        entry, (facts, gpu_seconds) = campaign.entry(alias), read[alias]
        basis: CostBasis = "reference" if entry.deployment == "local" else "api"
        model = Results(names[alias], entry, facts, entry.prices, entry.priced_on, basis, gpu_seconds)
        model = replace(
            model, erased=bool(campaign.erased), decision=decision, source=campaign, labels=labels
        )
        with suppress(Erased):
            settings = campaign.settings(last_plan[alias])
            spec = campaign.model_spec(entry)
            if campaign.blind:  # a price list or an estimate that matched the real id would tell who this is
                spec = spec.model_copy(update={"model": alias})
            model = replace(model, spec=spec, settings=settings)
        return model

    return [model for model in store.each(results_of, aliases, PACKS_AT_ONCE) if model.facts]


def _cached_facts(fingerprints: dict[str, bytes], campaign: CampaignEvidence, alias: str) -> bytes:
    """A model's facts and its GPU seconds, packed."""
    store = campaign.objects.store

    def read() -> tuple[list[Fact], float | None]:
        timed = any(store.keys(f"{layout.model_scope(campaign.name, alias)}gpu/"))
        times = campaign.gpu_times(alias) if timed else ()
        gpu_seconds = sum(each.gpus * each.seconds for each in times) if times else None
        return list(map(fact_of, campaign.checked_runs(alias))), gpu_seconds

    return cached_bytes([store.location, campaign.name, alias], fingerprints[alias], read)
