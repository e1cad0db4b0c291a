"""Reads the result files of the paper's runner: `results/<run_id>_<model>.json`, beside `sessions/`."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from darebench_core.evidence.contents import Judgement, Reasons
from darebench_core.grading.code_jobs import Graded
from darebench_core.spec.outcomes import EndReason
from darebench_core.spec.task import GradingType, Task, TaskId
from darebench_core.spec.usage import Usage
from darebench_core.task_file.published import source_of
from darebench_core.trace.attempt import Attempt, Timings
from darebench_core.values import JsonObject
from darebench_reports.importing.runs import NO_PROMPT, ImportedRun
from darebench_reports.importing.transcripts import read_transcript

_REASONS: dict[str, EndReason] = {"success": "finished", "timeout": "deadline", "error": "runtime_died"}
_TRANSCRIPT = re.compile(r"(?P<task>.+)_run_(?P<run>.+)-(?P<k>[0-9]{1,4})\.jsonl")
_Tokens = Annotated[NonNegativeInt, Field(lt=2**53)]


class _RunnerRecord(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class _Usage(_RunnerRecord):
    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0
    cache_read_tokens: _Tokens = 0
    cache_write_tokens: _Tokens = 0


class Grade(_RunnerRecord):
    score: float | None  # their runner keeps whatever a judge or a grader gave, NaN included
    max_score: PositiveFloat = 1
    grading_type: GradingType = "automated"
    breakdown: JsonObject = {}
    notes: str | None = None

    @property
    def value(self) -> float | None:
        """From 0 to 1, or None if the score is not on its scale."""
        valid = self.score is not None and 0 <= self.score <= self.max_score
        return (self.score or 0) / self.max_score if valid else None


class _Grading(_RunnerRecord):
    runs: tuple[Grade, ...] = ()


class TaskEntry(_RunnerRecord):
    task_id: TaskId
    status: Literal["success", "timeout", "error"]
    timed_out: bool = False
    execution_time: NonNegativeFloat = 0
    usage: _Usage | None = None
    grading: _Grading = _Grading()
    frontmatter: JsonObject | None = None


class ResultFile(_RunnerRecord):
    model: str = Field(min_length=1)
    executor: Literal["openclaw", "basemodel"] = "openclaw"
    run_id: str
    timestamp: float | str = 0
    tasks: tuple[TaskEntry, ...]


def merged_runs(files: Sequence[tuple[Path, ResultFile]]) -> Iterable[ImportedRun]:
    """A model's files merge by task, and the later timestamp wins."""
    merged: dict[tuple[str, str, str], list[ImportedRun]] = {}
    for path, file in sorted(files, key=lambda found: _order(found[1].timestamp)):
        merged |= {(file.model, file.executor, task): runs for task, runs in _runs(path, file).items()}
    return (run for runs in merged.values() for run in runs)


def _order(timestamp: float | str) -> tuple[float, str]:
    return (0, timestamp) if isinstance(timestamp, str) else (timestamp, "")


def _runs(path: Path, file: ResultFile) -> dict[str, list[ImportedRun]]:
    """With N repeats a task has N entries, and each repeats the grades of all."""
    transcripts = _transcripts(path, file.run_id)
    first = min((k for _, k in transcripts if k == 0), default=1)
    runs: dict[str, list[ImportedRun]] = {}
    for entry in file.tasks:
        earlier = runs.setdefault(entry.task_id, [])
        repeat = len(earlier)
        grade = entry.grading.runs[repeat] if repeat < len(entry.grading.runs) else None
        earlier.append(_run(file, entry, grade, transcripts.get((entry.task_id, first + repeat))))
    return runs


def _run(file: ResultFile, entry: TaskEntry, grade: Grade | None, transcript: Path | None) -> ImportedRun:
    usage = Usage(**{name: getattr(entry.usage or _Usage(), f"{name}_tokens") for name in Usage.model_fields})
    caveats = {
        "untraced": transcript is None,
        "error": entry.status == "error" and not entry.timed_out,
        "off scale": grade is not None and grade.value is None,
    }
    return ImportedRun(
        model=file.model,
        task=_outline(entry, grade),
        attempt=partial(_attempt, entry, transcript),
        score=grade.value if grade else None,
        reasons=_reasons(grade) if grade else Reasons(),
        agent="basemodel" if file.executor == "basemodel" else "",
        executor=file.executor,
        usage=usage if usage.total else None,  # their runner logs nothing, or zeros, when it has no count
        caveats=frozenset(name for name, holds in caveats.items() if holds),
    )


def _outline(entry: TaskEntry, grade: Grade | None) -> Task:
    """What a result file alone says of a task."""
    front, source = entry.frontmatter or {}, source_of(entry.task_id)
    kinds = (grade and grade.grading_type, front.get("grading_type"), "automated")
    return Task.model_validate(
        {
            "id": entry.task_id,
            "name": str(front.get("name") or ""),
            "category": str(front.get("category") or ""),
            "workload": source.workload if source else "unclassified",
            "conversations": [[NO_PROMPT]],
            "scorer": {"type": next(kind for kind in kinds if kind in get_args(GradingType))},
        }
    )


def _attempt(entry: TaskEntry, transcript: Path | None, caveats: set[str]) -> Attempt:
    log, broken = read_transcript(transcript) if transcript else ((), 0)
    if broken:
        caveats.add("broken")
    return Attempt(
        reason=_REASONS["timeout" if entry.timed_out else entry.status],
        detail="" if transcript else "No transcript came with this run.",
        log=log,
        timings=Timings(agent=entry.execution_time),
    )


def _reasons(grade: Grade) -> Reasons:
    notes = grade.notes or ""
    if grade.grading_type == "automated":
        return Reasons(graded=Graded(checks=grade.breakdown), note=notes)
    total = grade.value if grade.grading_type == "llm_judge" else None
    return Reasons(judgement=Judgement(judge="imported", total=total, scores=grade.breakdown, notes=notes))


def _transcripts(path: Path, run_id: str) -> dict[tuple[str, int], Path]:
    """Found by listing, so that no id from a result file becomes part of a path."""
    folder = path.resolve().parent
    files = (file for home in (folder.parent, folder) for file in home.glob("sessions/*.jsonl"))
    named = ((_TRANSCRIPT.fullmatch(file.name), file) for file in files)
    return {
        (found["task"], int(found["k"])): file for found, file in named if found and found["run"] == run_id
    }
