"""What the client needs of each API, and what the three adapters have in common."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from darebench_core.chat.protocol import ChatRequest, Reply
from darebench_core.model_spec import ModelSpec
from darebench_core.values import JsonObject

# A provider may bind its signatures to the exact history, which compaction rewrites. The way on is to send
# no earlier reasoning. The reply is then marked with this key, and later requests restore from there.
FRESH_START = "fresh_start"
SIGNATURE_REFUSED = (
    r"invalid `?signature`? in `?thinking|encrypted.content.*could not be (verified|decrypted)"
    r"|thinking`? blocks.*cannot be modified"
)


class Reader(Protocol):
    """Gathers one reply from its events. Both methods raise ModelError."""

    def feed(self, event: JsonObject) -> None: ...

    def finish(self) -> Reply: ...


@dataclass(frozen=True)
class Adapter:
    path: str
    body: Callable[[ModelSpec, ChatRequest, frozenset[str]], JsonObject]
    reader: Callable[[], Reader]
    # Choices of ours that some servers refuse, each with a pattern for the words of that refusal. `body` is
    # given the names of those to do without. A user's own setting is never among them.
    optional: Mapping[str, str]


def output_limit(spec: ModelSpec, request: ChatRequest) -> int | None:
    """The lowest of the limits given, under any of the names that `params` may use."""
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    limits = [spec.max_output_tokens, request.max_output_tokens, *map(spec.params.get, names)]
    return min((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


def with_params(body: JsonObject, spec: ModelSpec) -> JsonObject:
    """`params` win, except over the conversation and the output limit. A null removes a field."""
    ours = ("messages", "input", "stream", "max_tokens", "max_completion_tokens", "max_output_tokens")
    if spec.providers:
        body = body | {"provider": {"only": list(spec.providers), "allow_fallbacks": False}}
    return _merge(body, {name: value for name, value in spec.params.items() if name not in ours})


def _merge(base: JsonObject, changes: JsonObject) -> JsonObject:
    merged = dict(base)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(base.get(name), dict):
            merged[name] = _merge(base[name], value)
        else:
            merged[name] = value
    return merged


def restored(request: ChatRequest, without: frozenset[str]) -> Iterator[tuple[JsonObject, Reply | None]]:
    """Each message with the provider's own tool-call ids put back, and the recorded reply behind it."""
    restarts = (index for index, reply in request.earlier.items() if FRESH_START in carried(reply))
    first_valid = len(request.messages) if FRESH_START in without else max(restarts, default=0)
    ids: dict[str, str] = {}
    for index, message in enumerate(request.messages):
        reply = request.earlier.get(index) if index >= first_valid else None
        if calls := message.get("tool_calls"):
            ids = _own_ids(calls, request.earlier.get(index))
            calls = [call | {"id": ids.get(call["id"], call["id"])} for call in calls]
            yield message | {"tool_calls": calls}, reply
        elif message.get("tool_call_id") in ids:
            yield message | {"tool_call_id": ids[message["tool_call_id"]]}, None
        else:
            yield message, reply


def _own_ids(calls: list[JsonObject], reply: Reply | None) -> dict[str, str]:
    own = carried(reply).get("ids", [])
    if reply is None or not all(own) or not len(set(own)) == len(own) == len(reply.tool_calls):
        return {}
    by_id = dict(zip((call.id for call in reply.tool_calls), own, strict=True))
    if len(calls) == len(own) and not any(call["id"] in by_id for call in calls):
        return dict(zip((call["id"] for call in calls), own, strict=True))
    return by_id


def carried(reply: Reply | None) -> JsonObject:
    return (reply.carry if reply else None) or {}


def in_recorded_order(
    recorded: list[JsonObject], calls: list[JsonObject], key: str
) -> list[JsonObject] | None:
    """A recorded turn with `calls` in the places kept for them, or None if the history has other calls."""
    places = [item for item in recorded if item["type"] in ("tool_use", "function_call")]
    if not recorded or [item[key] for item in places] != [call[key] for call in calls]:
        return None
    remaining = iter(calls)
    return [item | next(remaining) if item in places else item for item in recorded]


def parts_of(message: JsonObject) -> list[JsonObject]:
    """A message's content as a list of parts, without the empty texts that some providers refuse."""
    content = message.get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part for part in parts if part["type"] != "text" or part["text"].strip()]


def text_of(message: JsonObject) -> str:
    return "\n".join(part["text"] for part in parts_of(message) if part["type"] == "text")


def count(source: Any, *path: str) -> int | None:
    """The token count at this path of a usage object, if there is one."""
    for key in path:
        source = source.get(key) if isinstance(source, dict) else None
    is_number = isinstance(source, int | float) and not isinstance(source, bool)
    return int(source) if is_number and 0 <= source < 2**53 else None
