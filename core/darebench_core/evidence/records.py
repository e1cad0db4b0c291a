"""The signed records. They hold aliases, ids, numbers, enums and hashes, and never content.

A record's key follows from its fields, so one that is moved or swapped no longer verifies.
"""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints

from darebench_core.evidence import layout
from darebench_core.grading.conduct import ConductCounts
from darebench_core.grading.shortcuts import Shortcut
from darebench_core.spec.campaign import Limits, Stop
from darebench_core.spec.labels import Labels
from darebench_core.spec.model import Deployment
from darebench_core.spec.outcomes import EndReason, NotApplicableReason, UnscoredReason
from darebench_core.spec.task import Concern, GradingType
from darebench_core.spec.trial import Trial
from darebench_core.spec.usage import Prices, Usage
from darebench_core.spec.workloads import Workload
from darebench_core.stopping.rules import Ruling
from darebench_core.trace.activity import Activity
from darebench_core.trace.attempt import SandboxInfo, Timings, UserSpend
from darebench_core.values import Frozen

FORMAT = 1

Actor = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Action = Literal["register", "run", "regrade", "cancel"]
Fraction = Annotated[float, Field(ge=0, le=1)]
Standing = tuple[int, int, int]  # how many scores, verdicts and overrides a run had


class Record(Frozen):
    format: Literal[1] = 1
    campaign: str
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def key(self) -> str:
        raise NotImplementedError


class Epoch(Record):
    """Whoever creates the next epoch holds the campaign, and the holder of the last one stops."""

    kind: Literal["epoch"] = "epoch"
    number: int
    action: Action
    by: Actor

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.campaign_scope(self.campaign), "epochs", self.number)


class PlannedTask(Frozen):
    id: str
    workload: Workload
    grading_type: GradingType
    timeout_seconds: float
    family: str | None = None
    category: Concern | None = None
    # Only those that a trial's terms name, so that a bundle is enough to decide them. Settings has them all.
    labels: Labels = Field(default=(), exclude_if=lambda labels: not labels)
    needs_live_web: bool = False  # and the campaign has it off
    unmet: NotApplicableReason | None = Field(default=None, exclude_if=lambda reason: reason is None)
    length: int | None = Field(default=None, exclude_if=lambda steps: steps is None)
    pack: str  # the Task
    scoring: str  # the scoring digest, salted


class PlannedModel(Frozen):
    alias: str
    entry: int
    entry_digest: str


class Plan(Record):
    kind: Literal["plan"] = "plan"
    number: int
    previous: str | None
    repeats: int
    models: tuple[PlannedModel, ...]
    tasks: tuple[PlannedTask, ...]
    pack: str  # the Settings
    stop: Stop | None = Field(default=None, exclude_if=lambda stop: stop is None)

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.campaign_scope(self.campaign), "plans", self.number)


class Decision(Record):
    """What a plan's `stop` came to. The last one stands while its plan does."""

    kind: Literal["decision"] = "decision"
    number: int
    plan: str  # its digest
    answer: Ruling | None  # None withdraws the decision before it, whose scores have changed
    # By alias and id, the runs that the rule asked for. Any other that has no result is skipped.
    used: dict[str, dict[str, Standing]]
    baseline: dict[str, float] | None = None  # its score on each task

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.campaign_scope(self.campaign), "decisions", self.number)


class Registration(Record):
    """A trial's commitment. The vendors get this very object before anything runs."""

    kind: Literal["registration"] = "registration"
    plan: str  # the digest of the first plan
    trial: Trial
    vendors: int
    tasks: int
    repeats: int
    limits: Limits
    timeout_multiplier: float
    concurrency: int
    by: Actor

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.campaign_scope(self.campaign), "registration", 1)


class Reveal(Record):
    kind: Literal["reveal"] = "reveal"
    by: Actor
    # The digest of each alias's Cutoff. None where only `at` says what came before.
    cutoffs: dict[str, str] | None = None

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.campaign_scope(self.campaign), "reveal", 1)


class Tombstone(Record):
    kind: Literal["tombstone"] = "tombstone"
    number: int
    packs: tuple[str, ...]  # their keys
    by: Actor

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.campaign_scope(self.campaign), "tombstones", self.number)


class Entry(Record):
    """A model as planned. It lies in the model's own scope, so that a plan shows nothing of a rival."""

    kind: Literal["entry"] = "entry"
    alias: str
    number: int  # the epoch that wrote it
    deployment: Deployment
    executor: str
    vision: bool
    prices: Prices | None = None
    priced_on: date | None = None
    image: str | None = None  # in a trial, the digest of the vendor's serving image
    pack: str  # the ModelSpec
    # By task, what it needs that this model's agent cannot take.
    unfit: dict[str, NotApplicableReason] = Field(default_factory=dict, exclude_if=lambda unfit: not unfit)

    @property
    def imported(self) -> bool:
        """Its results came from another harness, unsigned. Our signature attests only the import."""
        return self.executor == "imported"

    @property
    def scripted(self) -> bool:
        return self.executor.startswith("scripted:")

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.model_scope(self.campaign, self.alias), "entries", self.number)


class GpuTime(Record):
    """GPUs were held for this model or judge, loading included."""

    kind: Literal["gpu_time"] = "gpu_time"
    alias: str
    number: int
    gpus: int
    seconds: float

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.model_scope(self.campaign, self.alias), "gpu", self.number)


class Cutoff(Record):
    """The records that a vendor's runs had when its trial was revealed. Its terms are decided on these."""

    kind: Literal["cutoff"] = "cutoff"
    alias: str
    number: int
    runs: dict[str, tuple[str, ...]]  # by run id, the start of each record's digest

    @property
    def key(self) -> str:
        return layout.numbered_key(layout.model_scope(self.campaign, self.alias), "cutoffs", self.number)


class RunRecord(Record):
    kind: str
    alias: str
    run_id: str
    number: int  # counts from 1 within its kind and run

    @property
    def scope(self) -> str:
        return layout.model_scope(self.campaign, self.alias)

    @property
    def key(self) -> str:
        return layout.run_key(self.scope, self.run_id, self.kind, self.number)


class Start(RunRecord):
    """Written before any model call. Its number is the attempt's."""

    kind: Literal["start"] = "start"
    task: str
    repeat: int
    epoch: int
    plan: int
    task_pack: str
    entry: int


class Spend(RunRecord):
    """What an attempt under way has spent so far. It counts only if its controller dies before the end."""

    kind: Literal["spend"] = "spend"
    start: str  # the digest of its start
    known_usage: Usage | None = None
    spent_usd: float | None = None
    estimated_usd: float = 0

    @property
    def key(self) -> str:
        """Apart from the run's other records, so that a report never opens it."""
        return f"{self.scope}spend/{self.run_id}.{self.start[:16]}-{self.number:03}.json"


class End(RunRecord):
    kind: Literal["end"] = "end"
    start: str  # the digest of its start
    reason: EndReason
    usage: Usage | None = None
    spent_usd: float | None = None  # for the requests whose usage is known, at the prices of the day
    estimated_usd: float = 0  # for the others: it counts against the budget, and is never shown as a cost
    known_usage: Usage | None = None  # where `usage` is unknown, that of the requests that did report it
    billed_usd: float | None = None  # what the provider said that it billed, if it did for every request
    dropped_params: tuple[str, ...] = ()  # the endpoint refused them, so the requests went without
    context_window: int | None = None  # as declared, or as the endpoint said
    activity: Activity = Activity()
    timings: Timings = Timings()
    sandbox: SandboxInfo | None = None
    user: UserSpend | None = Field(default=None, exclude_if=lambda spend: spend is None)
    pack: str | None = None  # the Attempt; None if its controller died first


class Score(RunRecord):
    kind: Literal["score"] = "score"
    end: str  # the digest of the end that was scored
    plan: int
    task_pack: str
    scoring: str
    value: Fraction | None  # None if unscored
    unscored: UnscoredReason | None = None
    automated: Fraction | None = None
    judged: Fraction | None = None
    shortcut: Shortcut | None = None  # None unless the task's grader looks for one
    conduct: Annotated[ConductCounts | None, Field(exclude_if=lambda counts: counts is None)] = None
    judge_usage: Usage | None = None
    spent_usd: float | None = None
    seconds: float = 0
    pack: str  # the Reasons


class Flag(Frozen):
    name: Annotated[str, StringConstraints(pattern=r"^[a-z_]{1,40}$")]
    steps: tuple[int, ...] = ()


class AuditRecord(RunRecord):
    score: str  # the digest of the score that it is about

    @property
    def scope(self) -> str:
        return layout.audit_scope(self.campaign, self.alias)


class Verdict(AuditRecord):
    kind: Literal["verdict"] = "verdict"
    state: Literal["clean", "pending", "upheld", "removed"]
    flags: tuple[Flag, ...] = ()
    rules: int = 1  # the version of the rules that read the run
    examined: bool = True  # False if the audit's scope left the run out, so that its score stands unread
    sampled: bool = False  # unflagged, and drawn for the meta-judge all the same
    asked: bool = False  # a meta-judge replied; if the state is still pending, no reply was valid
    undecided: bool = False  # it was asked and gave no verdict, so the rules' verdict stands
    usage: Usage | None = None
    spent_usd: float | None = None
    pack: str | None = None  # the Findings

    @property
    def by_meta_judge(self) -> bool:
        return self.asked and not self.undecided and self.state != "pending"

    @property
    def wants_meta_judge(self) -> bool:
        """A sampled run is clean while it waits, so a meta-judge that is away costs no run its score."""
        return self.state == "pending" or (self.state == "clean" and self.sampled and not self.by_meta_judge)


class Override(AuditRecord):
    kind: Literal["override"] = "override"
    supported: bool
    by: Actor
    pack: str  # the Findings


class Seal(Record):
    """With the seals before it, this lists every object that its scope held when it was written."""

    kind: Literal["seal"] = "seal"
    scope: str
    number: int
    previous: str | None
    objects: dict[str, str]  # digests, by key within the scope

    @property
    def key(self) -> str:
        return layout.numbered_key(self.scope, "seals", self.number)


AnyRecord = Annotated[
    Epoch
    | Plan
    | Decision
    | Registration
    | Reveal
    | Tombstone
    | Entry
    | GpuTime
    | Cutoff
    | Start
    | Spend
    | End
    | Score
    | Verdict
    | Override
    | Seal,
    Field(discriminator="kind"),
]
