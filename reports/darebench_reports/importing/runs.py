"""What every reader of another harness's files gives: runs, in one form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from darebench_core.errors import BadInput
from darebench_core.evidence.contents import Reasons
from darebench_core.files.documents import validate
from darebench_core.files.text import read_text
from darebench_core.spec.agent import DEFAULT_EXECUTOR
from darebench_core.spec.task import Task
from darebench_core.spec.usage import Usage
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import Event, Prompted
from darebench_core.values import parse_json

MAX_FILE_BYTES = 256 << 20
NO_PROMPT = "The task's file was not imported. Its prompt is at the start of each transcript."

# What a user is told about some of the runs. Each is completed by a count of them.
CAVEATS = {
    "untraced": "No transcript was found for {}.",
    "broken": "Some lines could not be read in the transcripts of {}.",
    "misfiled": "The transcript does not hold its task's prompt, and may be another task's, for {}.",
    "error": "Their runner logged an error for {}. The score stands, though a provider may be at fault.",
    "ungraded": "No score is given for {}.",
    "off scale": "The score is not between 0 and its max_score, and is left out, for {}.",
    "no fraction": "The score is not one number from 0 to 1, and is left out, for {}.",
    "invalid": "Harbor holds the reward to be invalid after an error, so it is left out, for {}.",
    "several scores": "Of several scorers, the first gives the score, for {}.",
    "unfinished": "The evaluation did not finish, so samples may be missing beside {}.",
    "unknown task": "No task file was given for {}, so the auditor will see no rubric there.",
    "media": "Some attachments could not be kept, and are only named, in {}.",
    "continuation": "The file that continues the trajectory was not found, so the end is missing from {}.",
    "subagent": "A sub-agent's trajectory is named but was not found, for {}.",
    "copy": "A second copy of the same trace was left out, for {}.",
}

Tokens = Annotated[int, Field(ge=0, lt=2**48)]
Amount = Annotated[float, Field(ge=0, lt=1e12)]


class Foreign(BaseModel):
    """A record of another harness. Keys that are not declared are ignored, and a null counts as absent."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


@dataclass(frozen=True)
class ImportedRun:
    model: str
    task: Task  # as far as the files tell of it
    attempt: Callable[[set[str]], Attempt]  # it may read its file only now, and adds to the caveats
    score: float | None = None
    reasons: Reasons = field(default_factory=Reasons)
    agent: str = ""  # tells apart the runs of one model under several agents
    executor: str = DEFAULT_EXECUTOR
    order: int = 0  # among the runs of one model on one task
    identity: str | None = None  # two runs that share one are copies of the same
    usage: Usage | None = None
    cost_usd: float | None = None
    cost_at_least_usd: float | None = None  # where the whole cost is unknown
    caveats: frozenset[str] = frozenset()


def read_json(path: Path) -> Any:
    return json_in(read_text(path, MAX_FILE_BYTES), path)


def json_in(text: str | bytes, file: Path | str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        raise BadInput(f"is not valid JSON: {error}", file=file, remedy="Fetch it again.") from None


def fraction(value: Any) -> float | None:
    """A score, if the value is a number from 0 to 1, or the text of one."""
    try:
        return float(value) if 0 <= float(value) <= 1 else None
    except (TypeError, ValueError, OverflowError):
        return None


def task_asked(task_id: str, log: Sequence[Event], file: Path | str, **known: Any) -> Task:
    """A task whose prompt is all that the agent was told before it began."""
    told = "\n\n".join(event.text for event in log if isinstance(event, Prompted) and event.turn == 0)
    fields = {"id": task_id, "conversations": [[told.strip() or NO_PROMPT]], "scorer": {}}
    return validate(Task, fields | known, file)
