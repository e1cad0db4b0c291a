"""Reads the logs of Inspect AI: one JSON document, or an `.eval` archive with a member for each sample.

A sample's messages are its trace. Its events add each reply's tokens, and the tool calls that the messages
leave out, which are those of sub-agents and of a history that was shortened.
"""

import copy
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import zstandard
from pydantic import BeforeValidator, Field

from darebench_core.chat.protocol import Reply
from darebench_core.errors import BadInput
from darebench_core.evidence.contents import Reasons
from darebench_core.files.documents import validate
from darebench_core.spec.outcomes import EndReason
from darebench_core.spec.usage import Usage, total_billed, total_usage
from darebench_core.trace.attempt import Attempt, Timings
from darebench_core.trace.general import GENERAL
from darebench_reports.importing.log_builder import LogBuilder
from darebench_reports.importing.runs import (
    MAX_FILE_BYTES,
    Amount,
    Foreign,
    ImportedRun,
    Tokens,
    fraction,
    json_in,
    task_asked,
)

MAX_UNPACKED_BYTES = 4 << 30

_ZSTANDARD = 93  # the ZIP method that Python reads by itself only from 3.14
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_LIMITS: dict[str, EndReason] = {
    "time": "deadline",
    "working": "deadline",
    "token": "token_limit",
    "cost": "usd_limit",
    "context": "context_limit",
}


class _InspectPart(Foreign):
    type: str = "text"
    text: str = ""
    reasoning: str = ""
    summary: str = ""
    redacted: bool = False
    image: str = ""
    # The rest describe a tool that the provider ran.
    tool_type: str = ""
    name: str = ""
    arguments: Any = None
    result: Any = ""
    error: Any = None


def _as_parts(given: Any) -> Any:
    return given if isinstance(given, list) else [given if isinstance(given, dict) else {"text": str(given)}]


_Content = Annotated[tuple[_InspectPart, ...], BeforeValidator(_as_parts)]


class _InspectCall(Foreign):
    id: str = ""
    function: str
    arguments: Any = None


class _Error(Foreign):
    message: str = ""


class _Message(Foreign):
    id: str | None = None
    role: Literal["system", "user", "assistant", "tool"]
    content: _Content = ()
    tool_calls: tuple[_InspectCall, ...] = ()
    tool_call_id: Any = None
    error: _Error | None = None


class _InspectUsage(Foreign):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    input_tokens_cache_read: Tokens = 0
    input_tokens_cache_write: Tokens = 0
    total_cost: Amount | None = None

    @property
    def ours(self) -> Usage | None:
        usage = Usage(
            input=self.input_tokens,
            output=self.output_tokens,
            cache_read=self.input_tokens_cache_read,
            cache_write=self.input_tokens_cache_write,
        )
        return usage if usage.total else None


class _Choice(Foreign):
    message: _Message
    stop_reason: str = ""


class _Output(Foreign):
    choices: tuple[_Choice, ...] = ()
    usage: _InspectUsage = _InspectUsage()


class _ToolEvent(Foreign):
    id: str = ""
    result: _Content = ()
    error: _Error | None = None


class _Score(Foreign):
    value: Any = None
    explanation: str = ""


class _Limit(Foreign):
    type: str = ""


class _Sample(Foreign):
    id: str
    epoch: int = 1
    uuid: str | None = None
    input: str | tuple[_Message, ...] = ()
    target: str | tuple[str, ...] = ""
    messages: tuple[_Message, ...] = ()
    events: tuple[dict[str, Any], ...] = ()
    scores: dict[str, _Score] = Field(default_factory=dict)
    model_usage: dict[str, _InspectUsage] = Field(default_factory=dict)
    working_time: Amount | None = None
    total_time: Amount = 0
    error: _Error | None = None
    limit: _Limit | None = None


class _Eval(Foreign):
    task: str
    model: str = Field(min_length=1)


class _Header(Foreign):
    eval: _Eval
    status: str = "started"
    samples: tuple[Any, ...] = ()


def is_inspect_log(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("eval"), dict) and "task" in data["eval"]


def read_document(path: Path, data: Any) -> list[ImportedRun]:
    header = validate(_Header, data, path)
    return [_run(header, each, f"{path}: samples[{at}]") for at, each in enumerate(header.samples)]


def read_archive(path: Path) -> list[ImportedRun]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {each.filename: each for each in archive.infolist()}  # a member written again wins
            samples = [each for name, each in members.items() if re.fullmatch(r"samples/.+\.json", name)]
            # An evaluation that was cut short has only the header with which it began.
            first = members.get("header.json") or members.get("_journal/start.json")
            if first is None:
                raise BadInput("is no Inspect log, as it holds no header.json", file=path)
            sizes = [each.file_size for each in (first, *samples)]
            if max(sizes) > MAX_FILE_BYTES or sum(sizes) > MAX_UNPACKED_BYTES:
                limits = f"{MAX_FILE_BYTES >> 20} MiB for a sample, or {MAX_UNPACKED_BYTES >> 30} GiB in all"
                raise BadInput(f"unpacks to more than the limit of {limits}", file=path)
            header = validate(_Header, json_in(_unpack(archive, first), path), path)
            named = ((each, f"{path}: {each.filename}") for each in samples)
            return [_run(header, json_in(_unpack(archive, each), name), name) for each, name in named]
    except (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, OSError, EOFError, RuntimeError) as error:
        cause = f"cannot be read as an Inspect log: {error}"
        raise BadInput(cause, file=path, remedy="Check the path, or fetch it again.") from None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    if member.compress_type != _ZSTANDARD:
        raise zipfile.BadZipFile(f"{member.filename} is packed with method {member.compress_type}")
    raw = copy.copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC  # it is that of the unpacked bytes
    with archive.open(raw) as file:
        data = (
            zstandard.ZstdDecompressor()
            .stream_reader(file, read_across_frames=True)
            .read(member.file_size + 1)
        )
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} is damaged")
    return data


def _run(header: _Header, data: Any, file: str) -> ImportedRun:
    sample = validate(_Sample, _with_attachments(data, file), file)
    outputs, tools = _agents_events(sample, file)
    trace = _Trace(outputs)
    for message in _whole_history(sample, outputs, tools):
        trace.add(message)
    log, caveats = trace.log.finish(), trace.caveats
    reason: EndReason = _LIMITS.get(sample.limit.type, "step_limit") if sample.limit else "finished"
    attempt = Attempt(
        reason="runtime_died" if sample.error else reason,
        detail=sample.error.message[:500] if sample.error else "",
        log=log,
        timings=Timings(agent=sample.total_time if sample.working_time is None else sample.working_time),
    )
    score = next((_score(each.value) for each in sample.scores.values()), None)
    holds = {
        "no fraction": sample.scores and score is None,
        "several scores": len(sample.scores) > 1,
        "error": sample.error and score is not None,
        "unfinished": header.status != "success",
    }
    notes = (f"{name}: {each.value}\n{each.explanation}".strip() for name, each in sample.scores.items())
    # A sample's own total includes what its scorers used, if they ask the same model.
    spent = [each.usage for each in outputs] or [sample.model_usage.get(header.eval.model, _InspectUsage())]
    target = sample.target if isinstance(sample.target, str) else "\n".join(sample.target)
    return ImportedRun(
        model=header.eval.model,
        task=task_asked(f"{header.eval.task}/{sample.id}", log, file, scorer={"gold_answer": target}),
        attempt=lambda _: attempt,
        score=score,
        reasons=Reasons(note="\n\n".join(notes)),
        order=sample.epoch,
        identity=sample.uuid,
        usage=total_usage(each.ours for each in spent),
        cost_usd=total_billed(each.total_cost for each in spent),
        caveats=frozenset(caveats | {name for name, found in holds.items() if found}),
    )


def _score(value: Any) -> float | None:
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, str):
        value = _GRADES.get(value, _GRADES.get(value.lower(), value))
    return fraction(value)


def _with_attachments(data: Any, file: str) -> Any:
    """Inspect keeps a long text once, and puts its address wherever it is used."""
    if not isinstance(data, dict):
        return data
    attachments, size = data.get("attachments"), 0

    def resolved(value: Any) -> Any:
        nonlocal size
        if isinstance(value, dict):
            return {key: resolved(each) for key, each in value.items()}
        if isinstance(value, list):
            return [resolved(each) for each in value]
        if (
            isinstance(value, str)
            and (found := _ATTACHMENT.fullmatch(value))
            and isinstance(attachments, dict)
        ):
            value = str(attachments.get(found[1], value))
            size += len(value)
        return value

    events = data.get("events") if isinstance(data.get("events"), list) else []
    # A model event repeats the history before it, which is not read.
    kept = ("event", "type", "name", "id", "output", "result", "error", "action", "events")
    slim = [{key: each.get(key) for key in kept} if isinstance(each, dict) else each for each in events or ()]
    try:
        whole = data | resolved(
            {"input": data.get("input"), "messages": data.get("messages"), "events": slim}
        )
    except RecursionError:
        raise BadInput("is nested too deeply", file=file) from None
    if size > 2 * MAX_FILE_BYTES:
        raise BadInput(
            f"is larger than the limit of {MAX_FILE_BYTES >> 19} MiB with its attachments", file=file
        )
    return whole


def _agents_events(sample: _Sample, file: str) -> tuple[list[_Output], dict[str, _ToolEvent]]:
    """The replies and the tools' results, up to where the scorers begin."""
    outputs, tools = [], {}
    waiting = list(reversed(sample.events))
    while waiting:
        match event := waiting.pop():
            case {"event": "span_begin" | "step", "type": "scorer" | "scorers"}:
                break
            case {"event": "model", "output": {"choices": [_, *_]} as output}:
                outputs.append(validate(_Output, output, file))
            case {"event": "tool"}:
                tool = validate(_ToolEvent, event, file)
                tools[tool.id] = tool
                # Older logs nest a sub-agent's events in those of its call.
                waiting += reversed(event["events"]) if isinstance(event.get("events"), list) else ()
    return outputs, tools


def _whole_history(
    sample: _Sample, outputs: list[_Output], tools: dict[str, _ToolEvent]
) -> Iterator[_Message]:
    """The messages, with each step that only the events hold put before the next one that both hold."""
    asked = sample.input
    messages = sample.messages or (
        (_Message.model_validate({"role": "user", "content": asked}),) if isinstance(asked, str) else asked
    )
    places = {call.id: at for at, each in enumerate(messages) for call in each.tool_calls}
    places |= {each.id: at for at, each in enumerate(messages) if each.id}
    missing: dict[int, list[_Message]] = {}
    waiting: list[_Message] = []
    for reply in (output.choices[0].message for output in outputs):
        keys = (reply.id or "", *(call.id for call in reply.tool_calls))
        if (place := next((places[key] for key in keys if key and key in places), None)) is not None:
            missing.setdefault(place, []).extend(waiting)
            waiting = []
        elif not all(GENERAL.closes(call.function) for call in reply.tool_calls):
            # Inspect turns a closing call into text, so the messages do hold that one.
            waiting.append(reply)
            for call in reply.tool_calls:
                if tool := tools.get(call.id):
                    empty = _Message(role="tool", tool_call_id=call.id, error=tool.error)
                    waiting.append(empty.model_copy(update={"content": tool.result}))
    ends_in_reply = bool(messages) and messages[-1].role == "assistant"
    missing.setdefault(len(messages) - ends_in_reply, []).extend(waiting)
    for at in range(len(messages) + 1):
        yield from (*missing.get(at, ()), *messages[at : at + 1])


class _Trace:
    def __init__(self, outputs: list[_Output]) -> None:
        self.log = LogBuilder()
        self.caveats: set[str] = set()
        self._outputs = {each.choices[0].message.id: each for each in outputs if each.choices[0].message.id}

    def add(self, message: _Message) -> None:
        text, images = self._content(message)
        if message.role == "assistant":
            self._reply(message, text)
        elif message.role != "tool":
            self.log.prompt(text, system=message.role == "system")
        else:
            text = "\n".join(filter(None, (text, message.error.message if message.error else "")))
            failed = True if message.error else None
            if call := self.log.called(str(message.tool_call_id)):
                self.log.result(call, text, images, failed)
            else:
                self.log.unplaced([(text, images, failed)])

    def _reply(self, message: _Message, text: str) -> None:
        calls = []
        for part in (part for part in message.content if part.type == "tool_use"):
            calls.append(
                self.log.call(part.name if part.tool_type == "mcp_call" else part.tool_type, part.arguments)
            )
            self.log.result(calls[-1], str(part.error or part.result), failed=bool(part.error))
        calls += (self.log.call(each.function, each.arguments, each.id) for each in message.tool_calls)
        thoughts = (part.summary if part.redacted else part.reasoning for part in message.content)
        output = self._outputs.get(message.id or "")
        cut = output is not None and output.choices[0].stop_reason in ("max_tokens", "model_length")
        self.log.step(
            Reply(
                text=text,
                reasoning="\n".join(filter(None, thoughts)),
                tool_calls=tuple(calls),
                stop="length" if cut else "tool_calls" if message.tool_calls else "stop",
                usage=output.usage.ours if output else None,
            )
        )

    def _content(self, message: _Message) -> tuple[str, list[str]]:
        """A log holds images only in the results of tools. Any other attachment is named in the text."""
        texts, images = [], []
        for part in message.content:
            if part.type == "text":
                texts.append(part.text)
            elif message.role == "tool" and part.image.startswith("data:image/"):
                images.append(part.image)
            elif part.type not in ("reasoning", "tool_use", "data"):
                texts.append(f"[{part.type}]")
                self.caveats.add("media")
        return "\n".join(texts), images
