"""The campaign contract: the file, the body of the HTTP API and the spec of the Kubernetes resource."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, WrapValidator, field_validator

from darebench_core.errors import located
from darebench_core.spec.environment import Environment, OptionalEnvironment
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.trial import Trial
from darebench_core.values import RESERVED_NAMES, Frozen, Name

SandboxKind = Literal["auto", "bubblewrap", "docker", "kubernetes"]

MAX_MODELS = 200
MAX_REPEATS = 1000
MAX_CONCURRENCY = 1000

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"


class Limits(Frozen):
    """Per run."""

    steps: PositiveInt = 200
    tokens: PositiveInt | None = None
    usd: PositiveFloat | None = None


class AuditSettings(Frozen):
    scope: Literal["all", "paper"] = "all"
    # The share of unflagged credit that the meta-judge reads. A stored plan always spells it out.
    sample: float = Field(default=1, ge=0, le=1)


class Stop(Frozen):
    margin: float = Field(ge=0, le=100)  # in points of accuracy
    risk: float = Field(default=0.05, gt=0, le=0.5)
    # CAMPAIGN/MODEL. The question is then whether the campaign's one model is within the margin of that one.
    baseline: Annotated[str, StringConstraints(pattern=rf"^{_NAME}/{_NAME}$")] | None = None


def _under_each_agent(entry: object, validate: Callable[[object], ModelSpec]) -> list[ModelSpec]:
    """An entry whose `executor` is a list stands for one entry for each item, named MODEL.AGENT."""
    if not (isinstance(entry, dict) and isinstance(executors := entry.get("executor"), list | tuple)):
        return [validate(entry)]
    if not 0 < len(executors) <= MAX_MODELS:
        raise ValueError(f"its executor lists {len(executors):,} agents, and may list 1 to {MAX_MODELS}")
    specs: dict[str, ModelSpec] = {}
    for executor in executors:
        spec = validate(entry | {"executor": executor})
        if (agent := spec.script or spec.executor_name) in specs:
            raise ValueError(f"its executor lists {agent!r} twice")
        renamed = {"name": f"{spec.name}.{agent}", "executor": spec.executor}
        if not (spec.endpoint or spec.preset):  # an endpoint may know the model's id, and a preset needs one
            renamed["model"] = spec.model_id
        specs[agent] = validate(entry | renamed)
    return list(specs.values())


class Campaign(Frozen):
    name: Name
    tasks: tuple[str, ...] = Field(min_length=1)
    models: tuple[Annotated[ModelSpec, WrapValidator(_under_each_agent)], ...] = Field(min_length=1)
    repeats: int = Field(default=1, ge=1, le=MAX_REPEATS)
    concurrency: int = Field(default=4, ge=1, le=MAX_CONCURRENCY)
    sandbox: SandboxKind = "auto"
    image: str | None = None
    environment: OptionalEnvironment = Environment()  # for the tasks that name none
    limits: Limits = Limits()
    budget_usd: PositiveFloat | None = None
    timeout_multiplier: PositiveFloat = 1.0
    web: Name = "off"  # for tasks with no corpus: off, live, or the name of a campaign whose pages to replay
    judge: ModelSpec | None = None
    meta_judge: ModelSpec | None = None
    # It plays the user of each task that has a brief.
    user: ModelSpec | None = Field(default=None, exclude_if=lambda user: user is None)
    audit: AuditSettings = AuditSettings()
    trial: Trial | None = None
    stop: Stop | None = Field(default=None, exclude_if=lambda stop: stop is None)

    @field_validator("name")
    @classmethod
    def _is_not_reserved(cls, name: str) -> str:
        if name in RESERVED_NAMES:
            raise ValueError(f"{name!r} is a folder of the store's own, so no campaign can have that name")
        return name

    @field_validator("models")
    @classmethod
    def _are_few_and_distinct(cls, entries: tuple[list[ModelSpec], ...]) -> tuple[ModelSpec, ...]:
        models = tuple(model for entry in entries for model in entry)
        if len(models) > MAX_MODELS:
            raise ValueError(f"lists {len(models):,} models, and a campaign may have {MAX_MODELS}")
        names = [model.name for model in models]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two models are named {twice!r}")
        return models

    @property
    def specs(self) -> dict[str, ModelSpec]:
        """Every model, the judges and the user, by the field that an error should name."""
        judges = {"judge": self.judge, "meta_judge": self.meta_judge, "user": self.user}
        # Once a list of agents has become several entries, a position is no longer that in the file.
        by_name = any(model.name.endswith(f".{model.executor_name}") for model in self.models)
        models = {f"models[{model.name if by_name else at}]": model for at, model in enumerate(self.models)}
        return models | {field: judge for field, judge in judges.items() if judge}

    @property
    def base_environment(self) -> Environment:
        """What every task's own environment lies over."""
        return Environment(base=self.image)

    def with_specs(self, change: Callable[[ModelSpec], ModelSpec]) -> "Campaign":
        """A copy in which `change` has replaced each of `specs`. Its errors gain the entry's place."""
        changed = {}
        for field, spec in self.specs.items():
            with located(field=field):
                changed[field] = change(spec)
        judges = {field: changed.pop(field, None) for field in ("judge", "meta_judge", "user")}
        return self.model_copy(update={"models": tuple(changed.values()), **judges})
