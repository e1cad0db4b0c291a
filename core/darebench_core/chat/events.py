"""From the bytes of a reply to its JSON events, whether it was streamed or sent in one piece."""

import re
from collections.abc import AsyncIterator

from darebench_core.chat.protocol import Fault, ModelError
from darebench_core.streams import EventParser, TooLong
from darebench_core.values import JsonObject, object_in

MAX_EVENT_BYTES = 8 * 2**20  # one event may hold the whole reply
# Above what models write at most, unless an entry's own limit or window says otherwise.
MOST_TOKENS = 2**17
DONE: JsonObject = {"type": "[DONE]"}
LAST_EVENTS = ("[DONE]", "message_stop", "response.completed", "response.incomplete")

_SPARE_EVENTS = 4096  # those that hold no token
_MEMORY_A_TOKEN = 2048  # a stream spends some 300 bytes and 20 values on each
_MEMORY_A_VALUE = 32
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|:[^\r\n]*+)*+")  # keep-alives may come before a body too


class Failed(Exception):
    """The reply reports an error, which `fault_of` has yet to read."""

    def __init__(self, error: object) -> None:
        self.error = error


def not_the_api(what: str) -> ModelError:
    return ModelError(Fault(kind="server", message=f"the reply is not this API's: {what}"))


def cut_short() -> ModelError:
    return ModelError(Fault(kind="unreachable", message="the stream ended before the reply did"))


async def read_events(
    chunks: AsyncIterator[bytes], most_tokens: int = MOST_TOKENS
) -> AsyncIterator[JsonObject]:
    """Raises TooLong once more has come than a reply of `most_tokens` can need."""
    events = memory = 0
    async for payload in _payloads(chunks):
        events += 1
        memory += len(payload) + _MEMORY_A_VALUE * sum(map(payload.count, b",{["))
        if events > most_tokens + _SPARE_EVENTS or memory > most_tokens * _MEMORY_A_TOKEN:
            raise TooLong(f"it is longer than a reply of {most_tokens:,} tokens")
        yield _event(payload)


async def _payloads(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Content types are not trusted: what holds no server-sent event is read as one JSON body."""
    parser = EventParser(MAX_EVENT_BYTES)
    body: bytearray | None = bytearray()
    async for chunk in chunks:
        if body is not None:
            body += chunk
        for event in parser.feed(chunk):
            body = None
            yield event.data
    for event in parser.feed(b"\n\n\n"):  # some servers leave out the last blank line
        body = None
        yield event.data
    if body is not None:
        if not (whole := _OPENING.sub(b"", body, count=1)):
            raise cut_short()
        yield whole


def _event(payload: bytes) -> JsonObject:
    if payload == b"[DONE]":
        return DONE
    if (event := object_in(payload)) is None:
        raise not_the_api(payload.decode("utf-8", "replace"))
    return event
