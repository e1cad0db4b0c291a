"""Frozen, validated values, and the one way in which they become JSON and hashes."""

import hashlib
import json
import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints

JsonObject = dict[str, Any]

# Names become parts of store keys, URLs and labels.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]
RESERVED_NAMES = ("audit", "control")  # folders of the store's own
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        defer_build=True,
    )


def parse_json(source: bytes | str) -> Any:
    """Parse JSON from an agent or a provider into values that can always be stored and sent on.

    Half a surrogate pair, which JavaScript leaves when it cuts a string, becomes U+FFFD. NaN and the
    infinities become None. Raises ValueError, also for nesting that is too deep.
    """
    text = source.decode("utf-8", "replace") if isinstance(source, bytes) else source
    try:
        value = json.loads(text, parse_constant=lambda _: None, parse_float=_finite)
        if _ESCAPED_SURROGATE.search(text):
            halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
            value = json.loads(halves.decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    return value


def object_in(source: bytes | str) -> JsonObject | None:
    """None unless all of it is one JSON object."""
    try:
        value = parse_json(source)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _finite(literal: str) -> float | None:
    number = float(literal)
    return None if abs(number) == float("inf") else number


def canonical_json(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
