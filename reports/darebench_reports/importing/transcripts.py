"""A published transcript as a log of the same run."""

import codecs
from pathlib import Path
from typing import Any

from darebench_core.chat.protocol import Fault, Reply, StopReason
from darebench_core.files.text import read_bytes
from darebench_core.spec.usage import Usage
from darebench_core.trace.exchanges import Event
from darebench_core.trace.openclaw import OPENCLAW
from darebench_core.values import JsonObject, parse_json
from darebench_reports.importing.log_builder import LogBuilder

MAX_TRANSCRIPT_BYTES = 512 << 20

_USAGE = {"input": "input", "output": "output", "cache_read": "cacheRead", "cache_write": "cacheWrite"}


def read_transcript(path: Path) -> tuple[tuple[Event, ...], int]:
    """The log, and the number of lines that could not be read, as when a time-out cut the last one short."""
    data = read_bytes(path, MAX_TRANSCRIPT_BYTES).removeprefix(codecs.BOM_UTF8)
    log, last, broken = LogBuilder(OPENCLAW.name), None, 0
    for line in filter(bytes.strip, data.splitlines()):
        try:
            event = parse_json(line)
        except ValueError:
            broken += 1
            continue
        match event:
            case {"type": "message", "message": dict(message)}:
                _add(log, message)
                last = message.get("role")
    if last == "toolResult":
        log.step(None)  # the request that was under way when the run ended
    return log.finish() if last else (), broken


def _items(message: JsonObject, kind: str) -> list[JsonObject]:
    content = message.get("content")
    items = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    return [item for item in items if isinstance(item, dict) and item.get("type") == kind]


def _text(message: JsonObject, kind: str = "text") -> str:
    return "\n".join(str(item.get(kind) or "") for item in _items(message, kind))


def _usage(given: Any) -> Usage | None:
    counts = (
        {ours: given.get(theirs, 0) for ours, theirs in _USAGE.items()} if isinstance(given, dict) else {}
    )
    known = all(isinstance(count, int) and 0 <= count < 2**53 for count in counts.values()) and any(
        counts.values()
    )
    return Usage(**counts) if known else None


def _add(log: LogBuilder, message: JsonObject) -> None:
    match message.get("role"):
        case "user":
            log.prompt(_text(message))
        case "assistant":
            _add_step(log, message)
        case "toolResult" if call := log.called(str(message.get("toolCallId"))):
            details, images = message.get("details"), _items(message, "image")
            failed = message.get("isError") or (
                isinstance(details, dict) and details.get("status") == "error"
            )
            urls = [
                f"data:{image.get('mimeType', 'image/png')};base64,{image.get('data')}" for image in images
            ]
            log.result(call, _text(message), urls, True if failed else None)


def _add_step(log: LogBuilder, message: JsonObject) -> None:
    made = _items(message, "toolCall")
    calls = tuple(log.call(str(it.get("name")), it.get("arguments"), str(it.get("id"))) for it in made)
    text, reasoning, ending = _text(message), _text(message, "thinking"), message.get("stopReason")
    if ending == "error" and not (text or reasoning or calls):
        log.step(None, fault=Fault(kind="server", message=str(message.get("errorMessage") or "")))
        return
    stop: StopReason = "length" if ending == "length" else "tool_calls" if calls else "stop"
    usage = _usage(message.get("usage"))
    log.step(Reply(text=text, reasoning=reasoning, tool_calls=calls, stop=stop, usage=usage))
