"""A cache of facts, kept outside the store.

An entry is used only while the trusted keys, and the name and version of every object that the facts came
from, are as they were when the reader verified them. Any change sends the reader over that model's evidence
again, so the cache cannot hide what the reader would refuse.
"""

import hashlib
import secrets
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgpack

from darebench_core.evidence import layout
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.homes import cache_home
from darebench_core.store.protocol import Listed
from darebench_core.values import canonical_json, sha256
from darebench_reports.facts import Fact, fact_of

_SCHEME = 1  # raise it when the same records come to give other facts
_KEPT_SECONDS = 30 * 24 * 3600


class Indexed(NamedTuple):
    facts: tuple[Fact, ...]
    gpu_seconds: float | None


def indexed(campaign: CampaignEvidence, alias: str) -> Indexed:
    place = canonical_json([campaign.objects.store.location, campaign.name, alias])
    file = cache_home() / "index" / sha256(place)[:32]
    # Taken before the read, so that whatever changes during the read makes the entry stale.
    listing = _listing(campaign, alias)
    state = _state(campaign, listing)
    if (found := _load(file, state)) is None:
        held = f"{layout.model_scope(campaign.name, alias)}gpu/"
        times = campaign.gpu_times(alias) if any(key.startswith(held) for key, _ in listing) else ()
        gpu_seconds = sum(each.gpus * each.seconds for each in times) if times else None
        found = Indexed(tuple(map(fact_of, campaign.checked_runs(alias))), gpu_seconds)
        _save(file, state, found)
    return found


def _listing(campaign: CampaignEvidence, alias: str) -> list[Listed]:
    store, name = campaign.objects.store, campaign.name
    return [*store.list(layout.model_scope(name, alias)), *store.list(layout.audit_scope(name, alias))]


def _state(campaign: CampaignEvidence, listing: list[Listed]) -> bytes:
    """A store lists the same objects in the same order, and one that did not would only miss the cache."""
    given = [_SCHEME, Fact._fields, str(campaign.objects.trust), campaign.plans[-1].digest]
    text = "\0".join([repr(given), *sorted(campaign.erased), *chain.from_iterable(listing)])
    return hashlib.sha256(text.encode(errors="surrogateescape")).digest()


def _checksum(state: bytes, body: bytes) -> bytes:
    return hashlib.sha256(state + body).digest()


def _load(file: Path, state: bytes) -> Indexed | None:
    try:
        data = file.read_bytes()
    except OSError:
        return None
    if data[:32] != _checksum(state, data[32:]):
        return None
    facts, gpu_seconds = msgpack.unpackb(data[32:], use_list=False)
    return Indexed(tuple(map(Fact._make, facts)), gpu_seconds)


def _save(file: Path, state: bytes, found: Indexed) -> None:
    """A cache that cannot be written costs only time."""
    body = msgpack.packb(found)
    staged = file.with_suffix(f".{secrets.token_hex(8)}")
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            staged.write_bytes(_checksum(state, body) + body)
            staged.replace(file)
        finally:
            staged.unlink(missing_ok=True)
        # Entries of stores that are long gone would pile up. Each save sweeps a small share of them.
        for other in file.parent.glob(f"{file.name[:2]}*"):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
