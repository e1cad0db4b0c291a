"""Tells whether an endpoint refused a request because the agent that wrote it had malformed it.

A 400 can also mean that the endpoint lacks a feature, and that must never become a score. So two things have
to agree: the conversation holds a mistake that the APIs forbid, and the refusal speaks of that kind of
mistake. A tool's definition never counts, since the agent may only have passed on the task's own.
"""

import re
from collections.abc import Callable, Sequence

from darebench_core.trace.exchanges import content_text
from darebench_core.trace.steps import parse_arguments
from darebench_core.values import JsonObject

Messages = Sequence[JsonObject]


def _calls(messages: Messages) -> list[JsonObject]:
    return [call for message in messages for call in message.get("tool_calls") or []]


def _has_unpaired_call(messages: Messages) -> bool:
    """As after a history was trimmed between a call and its result. Their order differs by API."""
    answered = {message["tool_call_id"] for message in messages if message["role"] == "tool"}
    return answered != {call["id"] for call in _calls(messages)}


def _has_broken_arguments(messages: Messages) -> bool:
    written = (call["function"].get("arguments") for call in _calls(messages))
    return any(each and parse_arguments(each) is None for each in written)


def _has_empty_message(messages: Messages) -> bool:
    """An assistant's does not count: the gateway itself gives empty text for a reply that holds no words."""
    said = (each.get("content") for each in messages if each["role"] in ("system", "user"))
    return any(not isinstance(each, list) and not content_text(each).strip() for each in said)


_MISTAKES: dict[Callable[[Messages], bool], str] = {
    _has_unpaired_call: r"tool[ _](call|use|result|output|message)|function[ _](call|response)|role .?tool",
    _has_broken_arguments: r"arguments|expecting (value|property)|unterminated string",
    _has_empty_message: r"non-empty|non-whitespace|not be empty|is empty|empty (text|content|message)",
}


def explains_refusal(messages: Messages, refusal: str, accepted: Messages) -> bool:
    """A mistake that was also in an `accepted` request is one that this endpoint lets pass."""
    return any(
        re.search(words, refusal, re.IGNORECASE) and is_in(messages) and not is_in(accepted)
        for is_in, words in _MISTAKES.items()
    )
