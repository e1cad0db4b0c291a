"""Packs: content as one salted, compressed, signed object.

A pack is a zstd stream. A skippable frame holds an envelope that signs the pack's key, and the key holds
the SHA-256 of the rest, which is MessagePack. So `zstd -d` opens a pack, and one that a crash left
behind with no record can still be told from one that was planted.
"""

import json
import secrets
import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeVar

import msgpack
import zstandard
from pydantic import BaseModel

from darebench_core.evidence import layout
from darebench_core.evidence.records import FORMAT
from darebench_core.signing.envelope import Envelope
from darebench_core.signing.keys import Signer, Trust
from darebench_core.signing.problems import Altered
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import ModelExchange
from darebench_core.values import JsonObject, canonical_json, sha256

Content = TypeVar("Content", bound=BaseModel)

_FRAME = struct.Struct("<II")
_SKIPPABLE = 0x184D2A50
_HISTORIES = ("messages", "tools")


def encode_pack(scope: str, content: BaseModel, signer: Signer) -> tuple[str, bytes]:
    """The pack's digest and its bytes."""
    fields = _fold(content) if isinstance(content, Attempt) else content.model_dump()
    document = {"format": FORMAT, "salt": secrets.token_bytes(16), "content": fields}
    # MessagePack has no integer above 64 bits, which JSON from an agent may hold.
    body = zstandard.compress(msgpack.packb(document, default=str, unicode_errors="replace"), 6)
    digest = sha256(body)
    envelope = Envelope.sign(_claim(layout.pack_key(scope, digest)), signer).encode()
    return digest, _FRAME.pack(_SKIPPABLE, len(envelope)) + envelope + body


def check_pack(key: str, data: bytes, trust: Trust) -> bytes:
    """The compressed body, once hash and signature hold."""
    magic, length = _FRAME.unpack_from(data.ljust(_FRAME.size, b"\0"))
    body = data[_FRAME.size + length :]
    if magic != _SKIPPABLE or sha256(body) != layout.pack_digest_in(key):
        raise Altered("changed", key, "its content does not match its hash")
    envelope = Envelope.parse(data[_FRAME.size : _FRAME.size + length], key)
    envelope.check(key, layout.role_of(key), trust)
    if envelope.payload != _claim(key):
        raise Altered("changed", key, "it was signed for another place")
    return body


def decode_pack(key: str, data: bytes, trust: Trust, kind: type[Content]) -> Content:
    document = zstandard.decompress(check_pack(key, data, trust))
    fields = msgpack.unpackb(document, strict_map_key=False)["content"]  # some keys are the numbers of turns
    return kind.model_validate(_unfold(fields) if kind is Attempt else fields)


def _claim(key: str) -> bytes:
    return canonical_json({"format": FORMAT, "kind": "pack", "key": key})


class _MessageTable:
    """Each distinct message once. Every request repeats the history, so this keeps evidence linear."""

    def __init__(self) -> None:
        self.items: list[JsonObject] = []
        self._by_object: dict[int, int] = {}
        self._by_value: dict[str, int] = {}

    def spans(self, items: Sequence[JsonObject]) -> list[list[int]]:
        """The items as [first, after last] ranges of the table."""
        spans: list[list[int]] = []
        for index in map(self._index, items):
            if spans and spans[-1][1] == index:
                spans[-1][1] += 1
            else:
                spans.append([index, index + 1])
        return spans

    def _index(self, item: JsonObject) -> int:
        if id(item) not in self._by_object:
            index = self._by_value.setdefault(json.dumps(item), len(self.items))
            if index == len(self.items):
                self.items.append(item)
            self._by_object[id(item)] = index
        return self._by_object[id(item)]


def _fold(attempt: Attempt) -> dict[str, Any]:
    table = _MessageTable()
    log = []
    for event in attempt.log:
        fields = event.model_dump(exclude=set(_HISTORIES), exclude_none=isinstance(event, ModelExchange))
        if isinstance(event, ModelExchange):
            fields |= {name: table.spans(getattr(event, name)) for name in _HISTORIES}
        log.append(fields)
    return attempt.model_dump(exclude={"log"}) | {"log": log, "table": table.items}


def _unfold(fields: dict[str, Any]) -> dict[str, Any]:
    table = fields.pop("table")
    for event in fields["log"]:
        if event["type"] == "model":
            for name in _HISTORIES:
                event[name] = tuple(chain.from_iterable([table[first:end] for first, end in event[name]]))
    return fields
