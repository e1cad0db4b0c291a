"""A model request in the form that is recorded, and the part of Chat Completions that a runtime is served.

A runtime's settings are ours, so only its messages and tools are taken. A command is served by `apis`.
"""

import json
from dataclasses import dataclass

from darebench_controller.gateway.bodies import BadBody, parse_object
from darebench_controller.sandbox.protocol import AgentResponse
from darebench_core.chat.completions import message_of
from darebench_core.chat.protocol import OriginalRequest, Reply
from darebench_core.spec.usage import Usage
from darebench_core.values import JsonObject

MODEL_ID = "model"
MAX_REQUEST_BYTES = 64 << 20
MAX_FOREIGN_BYTES = 2 << 20  # parsing holds up every other run, so the agent's own requests get less
MAX_MESSAGES = 20_000

_ROLES = ("system", "developer", "user", "assistant", "tool")


@dataclass(frozen=True)
class Completion:
    """All that is taken from a request. The model is not the sandbox's to choose."""

    messages: tuple[JsonObject, ...] = ()
    tools: tuple[JsonObject, ...] = ()
    max_output_tokens: int | None = None
    stream: bool = False
    original: OriginalRequest | None = None
    asked_model: str | None = None


def parse_completion(body: bytes, *, foreign: bool) -> Completion:
    request = parse_object(body, MAX_FOREIGN_BYTES if foreign else MAX_REQUEST_BYTES)
    messages, tools = request.get("messages"), request.get("tools") or []
    if not isinstance(messages, list) or not 0 < len(messages) <= MAX_MESSAGES:
        raise BadBody(f"messages must be a list of 1 to {MAX_MESSAGES:,} messages")
    if not all(map(_is_message, messages)):
        raise BadBody("a message has no known role, or its content or tool calls have the wrong shape")
    if not isinstance(tools, list) or not all(map(_names_function, tools)):
        raise BadBody("tools must be a list of functions")
    cap = request.get("max_completion_tokens")
    return Completion(
        messages=tuple(messages),
        tools=tuple(tools),
        max_output_tokens=cap if type(cap) is int and cap > 0 else None,
        stream=request.get("stream") is True,
    )


def _is_message(message: object) -> bool:
    if not isinstance(message, dict) or message.get("role") not in _ROLES:
        return False
    content, calls = message.get("content"), message.get("tool_calls") or []
    return (
        (all(map(_is_part, content)) if isinstance(content, list) else isinstance(content, str | None))
        and isinstance(calls, list)
        and all(_names_function(call) and isinstance(call.get("id"), str) for call in calls)
        and (message["role"] != "tool" or isinstance(message.get("tool_call_id"), str))
    )


def _is_part(part: object) -> bool:
    match part:
        case {"type": "text", "text": str()}:
            return True
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            # An endpoint would fetch any other URL, which is a way out of the sandbox.
            return url.startswith("data:image/")
    return False


def _names_function(value: object) -> bool:
    match value:
        case {"type": "function", "function": {"name": str()}}:
            return True
    return False


def reply_response(reply: Reply, stream: bool) -> AgentResponse:
    message = message_of(reply)
    for index, call in enumerate(message.get("tool_calls", [])):
        call["index"] = index
    head = {"id": "reply", "created": 0, "model": MODEL_ID}
    usage = {} if reply.usage is None else {"usage": _usage(reply.usage)}
    if not stream:
        choice = {"index": 0, "message": message, "finish_reason": reply.stop}
        return json_response({**head, "object": "chat.completion", "choices": [choice], **usage})
    head["object"] = "chat.completion.chunk"
    chunks = (
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reply.stop}], **usage},
    )
    events = [*(json.dumps(chunk) for chunk in chunks), "[DONE]"]
    return AgentResponse(200, "".join(f"data: {event}\n\n" for event in events).encode(), "text/event-stream")


def _usage(usage: Usage) -> JsonObject:
    """The runtime decides from these when to compact."""
    return {
        "prompt_tokens": usage.total - usage.output,
        "completion_tokens": usage.output,
        "total_tokens": usage.total,
    }


def json_response(value: object, status: int = 200) -> AgentResponse:
    return AgentResponse(status, json.dumps(value, ensure_ascii=False).encode())


def error_response(status: int, message: str, code: str = "refused") -> AgentResponse:
    return json_response(
        {"error": {"message": message, "type": "invalid_request_error", "code": code}}, status
    )


# OpenAI's wording, which a runtime answers by compacting. The endpoint's own might name the model.
OVERFLOW = "This model's maximum context length is exceeded. Please reduce the length of the messages."
OVERFLOW_CODE = "context_length_exceeded"
