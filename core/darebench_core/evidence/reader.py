"""The one reader. It verifies whatever it opens, and refuses a campaign that a seal shows to be short."""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, cast

from darebench_core.errors import BadInput, EvidenceError, NotFound
from darebench_core.evidence import layout
from darebench_core.evidence.blinding import blinded
from darebench_core.evidence.contents import Findings, Reasons, Settings
from darebench_core.evidence.ledger import seal_digest
from darebench_core.evidence.linking import linked
from darebench_core.evidence.objects import Objects, Stored
from darebench_core.evidence.packs import Content
from darebench_core.evidence.records import (
    Cutoff,
    Decision,
    End,
    Entry,
    Epoch,
    GpuTime,
    Override,
    Plan,
    PlannedModel,
    PlannedTask,
    Registration,
    Reveal,
    RunRecord,
    Score,
    Tombstone,
    Verdict,
)
from darebench_core.evidence.runs import Row, Run, row_of
from darebench_core.evidence.scopes import Scope, heads_of
from darebench_core.signing.keys import Trust
from darebench_core.signing.problems import Altered, Erased
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.task import Task
from darebench_core.store.protocol import RECORDS_AT_ONCE, Store
from darebench_core.trace.attempt import Attempt

_Keys = dict[str, str | None]  # each with the digest that a seal gives it


class Slot(NamedTuple):
    """A run as it was planned."""

    run_id: str
    task: str
    repeat: int


class Evidence:
    def __init__(self, store: Store, trust: Trust) -> None:
        self.store = store
        self.trust = trust
        self.objects = Objects(store, trust)

    def campaigns(self) -> list[str]:
        names = (name for name in self.store.folders("") if name not in layout.RESERVED_NAMES)
        return sorted(name for name in names if any(self.store.keys(f"{layout.campaign_scope(name)}plans/")))

    def open(self, name: str) -> "CampaignEvidence":
        if "/" not in name and name.strip("."):
            campaign = CampaignEvidence(self.objects, name)
            if campaign.plans:
                return campaign
        known = ", ".join(self.campaigns()[:20])
        remedy = f"It holds: {known}." if known else "It holds no campaign. Check --store."
        raise NotFound(f"there is no campaign {name!r} in {self.store.location}", remedy=remedy)

    def find(self, run_id: str) -> tuple["CampaignEvidence", Run]:
        """The run whose id starts with `run_id`. A campaign that does not verify hides no other's runs."""
        found: list[tuple[CampaignEvidence, str, str]] = []
        refused: dict[str, Altered] = {}
        for name in self.campaigns() if run_id else ():
            try:
                campaign = self.open(name)
            except Altered as problem:
                refused[name] = problem
                continue
            for alias in campaign.aliases:
                found += [
                    (campaign, alias, s.run_id) for s in campaign.slots(alias) if s.run_id.startswith(run_id)
                ]
        if len(found) > 1:
            raise BadInput(
                f"{len(found)} runs have ids that start with {run_id!r}", remedy="Give more of it."
            )
        for campaign, alias, whole in found:
            for run in campaign.runs(alias, {whole}):
                return campaign, run
        remedy = "`darebench runs NAME` lists a campaign's runs."
        if refused:
            name, first = refused.popitem()
            cause = f"there is no run {run_id!r} in the campaigns that can be read"
            raise EvidenceError(cause, remedy=f"{remedy} {name} was not searched, since {first}")
        raise NotFound(f"there is no run {run_id!r} in {self.store.location}", remedy=remedy)


class CampaignEvidence:
    """A campaign's plans as they stood when it was opened. Runs are read afresh, one model at a time."""

    def __init__(self, objects: Objects, name: str, *, packs_withheld: bool = False) -> None:
        self._packs_withheld = packs_withheld
        self.name = name
        self._objects = objects
        self._shared = Scope(objects, layout.campaign_scope(name))
        self.epochs = tuple(self._shared.numbered("epochs", Epoch))
        self.plans = tuple(self._shared.numbered("plans", Plan))
        tombstones = self._shared.numbered("tombstones", Tombstone)
        self.erased = frozenset(key for tombstone in tombstones for key in tombstone.record.packs)
        self._shared.require_whole(self._may_be_absent)
        self.registration = next(self._shared.numbered("registration", Registration), None)
        self.reveal = next((found.record for found in self._shared.numbered("reveal", Reveal)), None)
        self.blind = self.registration is not None and self.reveal is None
        for before, plan in zip((None, *self.plans), self.plans, strict=False):
            if plan.record.previous != (before.digest if before else None):
                raise Altered("changed", plan.record.key, "it does not follow the plan before it")
        self._cached_pack = lru_cache(maxsize=16)(self._pack)

    @property
    def objects(self) -> Objects:
        """The store and the trust behind it, by which an index tells whether it is stale."""
        return self._objects

    @property
    def plan(self) -> Plan:
        return self.plans[-1].record

    @property
    def was_planned_under_seal(self) -> bool:
        """False for a plan that no controller has yet worked on and sealed."""
        return self.plan.key not in self._shared.unsealed()

    @cached_property
    def decisions(self) -> tuple[Stored[Decision], ...]:
        return tuple(self._shared.numbered("decisions", Decision))

    @property
    def decision(self) -> Decision | None:
        """The one that stands."""
        last = self.decisions[-1].record if self.plan.stop and self.decisions else None
        return last if last and last.answer and last.plan == self.plans[-1].digest else None

    @cached_property
    def _models(self) -> dict[str, PlannedModel]:
        return {model.alias: model for plan in self.plans for model in plan.record.models}

    @cached_property
    def tasks(self) -> dict[str, PlannedTask]:
        """Every task that was ever planned, as it was last planned."""
        return {task.id: task for plan in self.plans for task in plan.record.tasks}

    @property
    def aliases(self) -> tuple[str, ...]:
        """Every model that was ever planned."""
        return tuple(self._models)

    def slots(self, alias: str) -> Iterator[Slot]:
        """Every run that was ever planned for a model."""
        for task, count in _repeats(alias, [plan.record for plan in self.plans]).items():
            for repeat in range(count):
                yield Slot(layout.run_id_of(self.name, alias, task, repeat), task, repeat)

    def entry(self, alias: str) -> Entry:
        planned = self._models[alias]
        key = layout.numbered_key(layout.model_scope(self.name, alias), "entries", planned.entry)
        return self._objects.record(key, Entry, planned.entry_digest).record

    @property
    def imported(self) -> bool:
        return any(self.entry(alias).imported for alias in self.aliases)

    def refuse_if_imported(self) -> None:
        if self.imported:
            remedy = "It can be viewed, audited and reported. Give a new campaign another name."
            raise BadInput(f"{self.name} was imported, so it cannot be run or graded here", remedy=remedy)

    def require_trial(self) -> Stored[Registration]:
        if self.registration is None:
            raise BadInput(f"{self.name} is not a trial", remedy="`darebench trial register FILE` makes one.")
        return self.registration

    def alias_of(self, vendor: str) -> str:
        """A trial's vendor, given by alias or, once the blind is lifted, by name."""
        self.require_trial()
        if vendor in self.aliases:
            return vendor
        blinds = None if self.blind else self.settings().blinds
        if blinds and vendor in blinds.vendors:
            return blinds.vendors[vendor]
        names = " Names work after `darebench trial reveal`." if self.blind else ""
        raise NotFound(
            f"{self.name} has no vendor {vendor!r}", remedy=f"Use one of: {', '.join(self.aliases)}.{names}"
        )

    def runs(self, alias: str | None = None, wanted: Container[str] | None = None) -> Iterator[Run]:
        """The runs of the current plan, and those of earlier plans that have a result: none is dropped.

        With `wanted`, only the runs that have those ids are read.
        """
        for name in self.aliases if alias is None else (alias,):
            yield from self._runs_of(name, *self._scopes_of(name), wanted)

    def checked_runs(self, alias: str) -> Iterator[Run]:
        """Rows come from records alone, so whoever shows them asks here, to refuse altered packs too."""
        scopes = self._scopes_of(alias)
        self._check_packs(*scopes)
        return self._runs_of(alias, *scopes, None)

    def check_shared_packs(self) -> None:
        """The tasks and settings."""
        self._check_packs(self._shared)

    def _check_packs(self, *scopes: Scope) -> None:
        if not self._objects.store.guards_packs:
            for scope in scopes:
                scope.check_packs()

    def checked_rows(self) -> list[Row]:
        self.check_shared_packs()
        return [row_of(run) for alias in self.aliases for run in self.checked_runs(alias)]

    def rows(self) -> list[Row]:
        return [row_of(run) for run in self.runs()]

    def _scopes_of(self, alias: str) -> tuple[Scope, Scope]:
        # The audit is listed first, so that every score that it names is in the second listing.
        audit = self._scope(layout.audit_scope(self.name, alias))
        return self._scope(layout.model_scope(self.name, alias)), audit

    def _runs_of(self, alias: str, own: Scope, audit: Scope, wanted: Container[str] | None) -> Iterator[Run]:
        entry, current = self.entry(alias), _repeats(alias, [self.plan])
        if entry.imported:  # nobody planned its repeats, so only a task with no run at all is missing
            current = dict.fromkeys(current, 1)
        used = self.decision.used.get(alias) if self.decision else None
        in_trial, sealed = self.registration is not None, not any(chain(own.unsealed(), audit.unsealed()))

        def listed() -> Iterator[tuple[Slot, _Keys]]:
            for slot in self.slots(alias):
                if wanted is None or slot.run_id in wanted:
                    yield slot, own.keys_of_run(slot.run_id) | audit.keys_of_run(slot.run_id)

        def read(found: tuple[Slot, _Keys]) -> tuple[Slot, list[Stored[RunRecord]]]:
            slot, keys = found
            return slot, [self._objects.record(key, RunRecord, sealed_as) for key, sealed_as in keys.items()]

        for (run_id, task, repeat), records in self._objects.store.each(read, listed(), RECORDS_AT_ONCE):
            unneeded = used is not None and run_id not in used
            planned = Run(
                self.name,
                run_id,
                self.tasks[task],
                entry,
                repeat,
                in_trial=in_trial,
                unneeded=unneeded,
                sealed=sealed,
            )
            run = self._assemble(planned, records, own)
            if repeat < current.get(task, 0) or run.end is not None:
                yield run

    def _assemble(self, run: Run, records: list[Stored[RunRecord]], scope: Scope) -> Run:
        try:
            return linked(run, records)
        except Altered:
            # A listing is no snapshot: beside a writer it can show a record and miss the one before it.
            known = {found.record.key for found in records}
            again = self._objects.store.keys(layout.run_prefix(scope.name, run.id))
            return linked(run, records + [scope.record(key, RunRecord) for key in again if key not in known])

    def _scope(self, name: str) -> Scope:
        scope = Scope(self._objects, name)
        scope.require_whole(self._may_be_absent)
        return scope

    def _may_be_absent(self, key: str) -> bool:
        return key in self.erased or (self._packs_withheld and layout.pack_digest_in(key) is not None)

    def gpu_times(self, alias: str) -> tuple[GpuTime, ...]:
        scope = self._scope(layout.model_scope(self.name, alias))
        return tuple(found.record for found in scope.numbered("gpu", GpuTime))

    def cutoff(self, alias: str) -> Cutoff | None:
        """The one that the reveal names. A reveal that was cut short may have left others."""
        if self.reveal is None or self.reveal.cutoffs is None:
            return None
        scope = self._scope(layout.model_scope(self.name, alias))
        for found in scope.numbered("cutoffs", Cutoff):
            if found.digest == self.reveal.cutoffs.get(alias):
                return found.record
        raise Altered("removed", f"{scope.name}cutoffs/", "the reveal names a record here")

    def scope_names(self) -> list[str]:
        store = self._objects.store
        own = [f"{self.name}/{name}/" for name in store.folders(f"{self.name}/")]
        return sorted(own + [f"audit/{self.name}/{name}/" for name in store.folders(f"audit/{self.name}/")])

    def seal_digest(self) -> str:
        return seal_digest(heads_of(self._objects, self.scope_names()))

    def settings(self, plan: int | None = None) -> Settings:
        digest = (self.plan if plan is None else self.plans[plan - 1].record).pack
        return self._shared_pack(digest, Settings)

    def task(self, pack: str) -> Task:
        """The task that a PlannedTask's `pack`, or a start's or a score's `task_pack`, names."""
        return self._shared_pack(pack, Task)

    def model_spec(self, entry: Entry) -> ModelSpec:
        return self._pack(layout.pack_key(layout.model_scope(self.name, entry.alias), entry.pack), ModelSpec)

    def attempt(self, end: End) -> Attempt:
        if end.pack is None:
            return Attempt(reason=end.reason, detail="Its controller stopped before the attempt was stored.")
        attempt = self._pack(layout.pack_key(end.scope, end.pack), Attempt)
        return blinded(attempt) if self.blind else attempt

    def reasons(self, score: Score) -> Reasons:
        return self._pack(layout.pack_key(score.scope, score.pack), Reasons)

    def findings(self, decision: Verdict | Override) -> Findings:
        if decision.pack is None:
            return Findings()
        return self._pack(layout.pack_key(decision.scope, decision.pack), Findings)

    def _shared_pack(self, digest: str, kind: type[Content]) -> Content:
        return cast(Content, self._cached_pack(layout.pack_key(self._shared.name, digest), kind))

    def _pack(self, key: str, kind: type[Content]) -> Content:
        if key in self.erased:
            raise Erased(f"the content of {self.name} was erased; only its signed scores remain")
        return self._objects.pack(key, kind)


def _repeats(alias: str, plans: Iterable[Plan]) -> dict[str, int]:
    """How often these plans have a model run each task."""
    repeats: dict[str, int] = {}
    for plan in plans:
        if any(model.alias == alias for model in plan.models):
            repeats |= {task.id: max(plan.repeats, repeats.get(task.id, 0)) for task in plan.tasks}
    return repeats
