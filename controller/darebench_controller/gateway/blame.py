"""Decides who caused a failed model call. If the agent did, the run is graded, and otherwise it is retried.

An endpoint's limits, such as on a request's bytes or on its number of images, are not the model's. A refusal
is laid on the agent only where its own content is what was refused.
"""

import base64
import io
import json
from collections.abc import Sequence

from darebench_controller.gateway.completions import Completion
from darebench_controller.gateway.mistakes import explains_refusal
from darebench_core.chat.faults import is_size_limit
from darebench_core.chat.protocol import Fault, FaultKind
from darebench_core.spec.outcomes import EndReason
from darebench_core.spec.workspace import File
from darebench_core.trace.dialect import Dialect
from darebench_core.trace.exchanges import ModelExchange, content_images, content_text
from darebench_core.trace.steps import parse_arguments
from darebench_core.values import JsonObject

_REASONS: dict[FaultKind, EndReason] = {
    "unreachable": "endpoint_down",
    "rate_limit": "endpoint_down",
    "server": "endpoint_down",
    "auth": "key_refused",
    "credit": "credit_exhausted",
    "context_overflow": "context_limit",
    "content_filter": "content_filter",
    "bad_request": "endpoint_refused",
    "malformed_call": "malformed_call",
    "runaway": "token_limit",
}
_ABOUT_CONTENT = (None, 400, 415, 422)  # a 404, for one, says nothing of what the request held
_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def blame(
    fault: Fault, exchanges: Sequence[ModelExchange], given: Sequence[File] = (), *, is_verbatim: bool = False
) -> EndReason:
    """For a fault in the last of `exchanges`, in a task with the files `given`.

    `is_verbatim` says that the agent wrote the whole request, and no runtime of ours.
    """
    accepted = next((exchange for exchange in reversed(exchanges[:-1]) if exchange.reply), None)
    if fault.kind == "bad_request" and fault.status in _ABOUT_CONTENT and (accepted or is_verbatim):
        before = accepted.messages if accepted else ()
        new_images = _images(exchanges[-1].messages) - _images(before)
        if any(_is_agents_broken_image(url, given) for url in new_images):
            return "malformed_call"
        if accepted and is_malformed(accepted) and "image" not in fault.message.lower():
            return "malformed_call"
        if is_verbatim and explains_refusal(exchanges[-1].messages, fault.message, before):
            return "malformed_call"
    return _REASONS[fault.kind]


def for_request(fault: Fault, request: Completion, dialect: Dialect) -> Fault:
    """A limit on bytes counts as the model's window only if the agent's own output is most of the request."""
    if is_size_limit(fault) and 2 * _agents_share(request, dialect) <= _size(
        [request.messages, request.tools]
    ):
        return fault.model_copy(update={"kind": "bad_request"})
    return fault


def is_malformed(exchange: ModelExchange) -> bool:
    """Whether the reply holds a call with broken arguments, or to a tool that was not offered."""
    offered = {tool["function"]["name"] for tool in exchange.tools}
    calls = exchange.reply.tool_calls if exchange.reply else ()
    return any(call.name not in offered or parse_arguments(call.arguments) is None for call in calls)


def _agents_share(request: Completion, dialect: Dialect) -> int:
    """What it wrote and what its commands printed, but not the files and pages that it was given to read."""
    said = [message for message in request.messages if message["role"] == "assistant"]
    calls = (call for message in said for call in message.get("tool_calls") or [])
    shell_tools = {*dialect.polling_tools, *(tool for tool, role in dialect.roles.items() if role == "run")}
    commands = {call["id"] for call in calls if call["function"]["name"] in shell_tools}
    results = (message for message in request.messages if message["role"] == "tool")
    printed = [content_text(each.get("content")) for each in results if each["tool_call_id"] in commands]
    return _size([said, printed])


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def _images(messages: Sequence[JsonObject]) -> set[str]:
    return {url for message in messages for url in content_images(message.get("content"))}


def _is_agents_broken_image(url: str, given: Sequence[File]) -> bool:
    from PIL import Image

    data = b""
    try:
        data = base64.b64decode(url.partition(",")[2])
        Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS).verify()
    except Exception:  # Pillow has no one error for a damaged file
        return all(file.data != data for file in given)
    return False
