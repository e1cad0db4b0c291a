"""What the client needs of each API, and what the three adapters have in common."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from darebench_core.chat.events import Failed
from darebench_core.chat.protocol import ChatRequest, Reply
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Usage
from darebench_core.values import JsonObject

# A provider may bind its signatures to the exact history, which compaction rewrites. The way on is to send
# no earlier reasoning. The reply is then marked with this key, and later requests restore from there.
FRESH_START = "fresh_start"
SIGNATURE_REFUSED = (
    r"invalid `?signature`? in `?thinking|encrypted.content.*could not be (verified|decrypted)"
    r"|thinking`? blocks.*cannot be modified"
    r"|(corrupted|invalid) thought.signature|thought.signature is (not valid|invalid)"
)
# An agent is not told which model it has, so it cannot know that these are beyond that model.
AGENTS_CHOICES = {
    "output_limit": r"max_(completion_|output_)?tokens.{0,80}(too large|at most|maximum|less than|above)",
    "reasoning": r"(reasoning|thinking|effort).{0,80}(not supported|unsupported|not permitted|not support)"
    r"|(unsupported|unknown|unrecognized|not support).{0,60}(reasoning|thinking|effort)",
}
# Hints that agents send to the API's maker, and that some other servers refuse. They change no result.
_LABELS = ("client_metadata", "metadata", "prompt_cache_key", "prompt_cache_retention", "safety_identifier")
HINT_REFUSED = "|".join(
    (*_LABELS, "context_management", "provider_specific_fields", r"\binput\W\d+\W+(id|content)\b")
)
LATE_SYSTEM_REFUSED = (
    r"system.{0,60}(beginning|first)|role.{0,40}system|system.{0,20}role|messages\.\d+\.role|end with a user"
)
# These choose a tariff, and the campaign's prices hold only for the usual one or for that in its `params`.
_TARIFFS = ("service_tier", "speed")
_USUAL_TARIFFS = (None, "auto", "default", "standard", "standard_only")
LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
REASONING_SETTINGS = ("reasoning", "reasoning_effort", "thinking", "enable_thinking", "thinking_budget")
# What reading JSON of the wrong shape raises.
MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)

_BROKEN_CALL = re.compile(
    r"malformed_(function|tool|model)|unexpected_tool_call|too_many_tool_calls|tool_use_failed"
)
_FAILURES = (
    "error",
    "abort",
    "cancelled",
    "timeout",
    "network_error",
    "server_error",
    "insufficient_system_resource",
)


class Reader(Protocol):
    """Gathers one reply from its events. Both methods raise Failed and ModelError."""

    written: int  # the characters of text, reasoning and arguments so far
    raw_usage: JsonObject | None

    @property
    def usage(self) -> Usage | None:
        """Known only once the final counts have come."""

    def feed(self, event: JsonObject) -> None: ...

    def finish(self) -> Reply: ...

    def native(self) -> JsonObject:
        """The finished reply's content in the API's own form."""


@dataclass(frozen=True)
class Adapter:
    path: str
    body: Callable[[ModelSpec, ChatRequest, frozenset[str]], JsonObject]
    # Puts the campaign's settings and the output limit into the body of a request that came in this API.
    passed: Callable[[JsonObject, ModelSpec, ChatRequest, frozenset[str]], None]
    reader: Callable[[], Reader]
    # Choices of ours that some servers refuse, each with a pattern for the words of that refusal. `body` is
    # given the names of those to do without. A user's own setting is never among them.
    optional: Mapping[str, str]


def output_limit(spec: ModelSpec, request: ChatRequest) -> int | None:
    """The lowest of the limits given, under any of the names that `params` may use."""
    limits = [spec.max_output_tokens, request.max_output_tokens, *map(spec.params.get, LIMIT_FIELDS)]
    return min((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


def with_params(body: JsonObject, spec: ModelSpec) -> JsonObject:
    """`params` win, except over the conversation and the output limit. A null removes a field."""
    ours = ("messages", "input", "stream", *LIMIT_FIELDS)
    if spec.providers:
        body = body | {"provider": {"only": list(spec.providers), "allow_fallbacks": False}}
    return merged(body, {name: value for name, value in spec.params.items() if name not in ours})


def merged(base: JsonObject, changes: JsonObject) -> JsonObject:
    result = dict(base)
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict) and isinstance(base.get(name), dict):
            result[name] = merged(base[name], value)
        else:
            result[name] = value
    return result


def body_for(adapter: Adapter, spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> JsonObject:
    """The agent's own settings hold wherever the campaign has none."""
    original = request.original
    if original is None:
        return adapter.body(spec, request, without)
    if "output_limit" in without:
        request = replace(request, max_output_tokens=None)
    is_set = spec.reasoning is not None or any(name in spec.params for name in REASONING_SETTINGS)
    overruled = is_set or "reasoning" in without
    if original.api != spec.api:
        if not overruled:
            spec = spec.model_copy(update={"reasoning": original.settings.get("reasoning_effort")})
        return adapter.body(spec, request, without)
    body: JsonObject = original.body | {"model": spec.model_id, "stream": True}
    for name in other_tariffs(spec, request):
        del body[name]
    if overruled:
        body = merged(body, dict.fromkeys(REASONING_SETTINGS))
        for holder, name in (("output_config", "effort"), ("chat_template_kwargs", "enable_thinking")):
            if isinstance(body.get(holder), dict):
                rest = merged(body.pop(holder), {name: None})
                body |= {holder: rest} if rest else {}
    if overruled and original.api == "anthropic":  # there a message may set the effort too
        turns = (merged(message, {"output_config": None}) for message in body["messages"])
        body["messages"] = [turn for turn in turns if turn.get("content")]
    if "hints" in without:
        body = merged(body, dict.fromkeys(_LABELS))
    if "temperature" in without:
        body.pop("temperature", None)
    adapter.passed(body, spec, request, without)
    return with_params(body, spec)


def other_tariffs(spec: ModelSpec, request: ChatRequest) -> list[str]:
    """The fields by which an agent asks for a tariff that would make its bill wrong."""
    asked = request.original.body if request.original else {}
    return [name for name in _TARIFFS if asked.get(name) not in _USUAL_TARIFFS and name not in spec.params]


def settings_of(request: ChatRequest, *names: str) -> JsonObject:
    settings = request.original.settings if request.original else {}
    return {name: settings[name] for name in names if name in settings}


def restored(request: ChatRequest, without: frozenset[str]) -> Iterator[tuple[JsonObject, Reply | None]]:
    """Each message with the provider's own tool-call ids put back, and the recorded reply behind it."""
    restarts = (index for index, reply in request.earlier.items() if FRESH_START in carried(reply))
    first_valid = len(request.messages) if FRESH_START in without else max(restarts, default=0)
    ids: dict[str, str] = {}
    for index, message in enumerate(request.messages):
        reply = request.earlier.get(index) if index >= first_valid else None
        if request.original and message.get("is_error"):  # only the Messages API has a field for it
            parts = [{"type": "text", "text": "The tool call failed."}, *parts_of(message)]
            message = {"role": "tool", "tool_call_id": message["tool_call_id"], "content": parts}
        if calls := message.get("tool_calls"):
            ids = _own_ids(calls, request.earlier.get(index))
            if reply is None:  # LiteLLM hides Gemini's signature in the id
                ids = {ours: theirs.partition("__thought__")[0] for ours, theirs in ids.items()}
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
    kinds = ("tool_use", "function_call")
    places = [item for item in recorded if item["type"] in kinds]
    if not recorded or [item[key] for item in places] != [call[key] for call in calls]:
        return None
    remaining = iter(calls)
    return [item | next(remaining) if item["type"] in kinds else item for item in recorded]


def parts_of(message: JsonObject) -> list[JsonObject]:
    """A message's content as a list of parts, without the empty texts that some providers refuse."""
    content = message.get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [part for part in parts if part["type"] != "text" or part["text"].strip()]


def text_of(message: JsonObject) -> str:
    return "\n".join(part["text"] for part in parts_of(message) if part["type"] == "text")


def value_at(source: Any, *path: str) -> Any:
    for key in path:
        source = source.get(key) if isinstance(source, dict) else None
    return source


def count(source: Any, *path: str) -> int | None:
    """The token count at this path of a usage object, if there is one."""
    value = value_at(source, *path)
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def billed_usd(usage: JsonObject | None) -> float | None:
    """OpenRouter's `cost`. With the user's own key that is only its fee, and the provider bills the rest."""
    usage = usage or {}
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        details = usage.get("cost_details")
        parts.append(details.get("upstream_inference_cost") if isinstance(details, dict) else None)
    amounts = [part for part in parts if part is not None and type(part) in (int, float) and 0 <= part < 1e6]
    return float(sum(amounts)) if len(amounts) == len(parts) else None


def check_ending(*reasons: object, error: object = None) -> None:
    """Raises Failed unless the reply ended well. A router gives its own reason and the provider's."""
    given = [str(reason) for reason in reasons if reason]
    ending = f"it ended with {' and '.join(given)}"
    if any(_BROKEN_CALL.search(reason.lower()) for reason in given):
        raise Failed({"code": "tool_use_failed", "message": ending})
    if error or any(reason.lower() in _FAILURES for reason in given):
        raise Failed(error or ending)
