"""The reports' one cache. It lives outside the store, and losing or damaging it costs only time.

Verifying thousands of signed records takes seconds, while listing them takes a fraction of one. So an entry
is stored with a fingerprint of what it came from: the name and version of every object, the trusted keys, and
our own code. Any change sends the reader over that evidence again, so the cache cannot hide what the reader
would refuse. It holds each model's facts, the check of a campaign's tasks, and a whole printed report.
"""

import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

import darebench_core
from darebench_core.evidence import layout
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.files.homes import cache_home
from darebench_core.values import canonical_json, sha256
from darebench_reports.data.parallel import map_models

_KEPT_SECONDS = 30 * 24 * 3600


def cached(key: object, fingerprint: bytes, work: Callable[[], object]) -> Any:
    """What `work` gives, as plain values and tuples. It is called unless `key` has this fingerprint.

    Take the fingerprint before the work, so that whatever changes meanwhile makes the entry stale.
    """
    return unpacked(cached_bytes(key, fingerprint, work))


def unpacked(body: bytes) -> Any:
    return msgpack.unpackb(body, use_list=False)


def cached_bytes(key: object, fingerprint: bytes, work: Callable[[], object]) -> bytes:
    """As `cached`, but still packed, which is small and quick to pass between processes."""
    file = cache_home() / "index" / sha256(canonical_json(key))[:32]
    try:
        data = file.read_bytes()
    except OSError:
        data = b""
    checksum, body = data[:32], data[32:]
    if checksum != _checksum(fingerprint, body):
        body = msgpack.packb(work())
        _save(file, _checksum(fingerprint, body) + body)
    return body


class CampaignListing(NamedTuple):
    campaign: CampaignEvidence
    fingerprints: dict[str, bytes]  # by alias


def list_models(campaign: CampaignEvidence, aliases: Sequence[str], *, may_fork: bool) -> CampaignListing:
    found = map_models(_model_fingerprint, campaign, aliases, may_fork=may_fork, are_light=True)
    return CampaignListing(campaign, dict(zip(aliases, found, strict=True)))


def shared_fingerprint(campaign: CampaignEvidence, folder: str = "") -> bytes:
    return _fingerprint(campaign, layout.campaign_scope(campaign.name) + folder)


def _model_fingerprint(campaign: CampaignEvidence, alias: str) -> bytes:
    scopes = layout.model_scope(campaign.name, alias), layout.audit_scope(campaign.name, alias)
    return _fingerprint(campaign, *scopes)


def _fingerprint(campaign: CampaignEvidence, *scopes: str) -> bytes:
    """A store lists the same objects in the same order, and one that did not would only miss the cache."""
    listed = chain.from_iterable(map(campaign.objects.store.list, scopes))
    given = [str(campaign.objects.trust), campaign.plans[-1].digest, *sorted(campaign.erased)]
    given += [decision.digest for decision in campaign.decisions]
    text = "\0".join(chain(given, chain.from_iterable(listed)))
    return hashlib.sha256(text.encode(errors="surrogateescape")).digest()


def _checksum(fingerprint: bytes, body: bytes) -> bytes:
    return hashlib.sha256(_code_digest() + fingerprint + body).digest()


@cache
def _code_digest() -> bytes:
    """Stands for the code that does the work, so that nothing outlives an upgrade or an edit."""
    folders = (Path(__file__).parents[1], Path(darebench_core.__file__).parent)
    files = sorted(file for folder in folders for file in folder.rglob("*.*") if file.suffix != ".pyc")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _save(file: Path, data: bytes) -> None:
    staged = file.with_suffix(f".{secrets.token_hex(8)}")
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            staged.write_bytes(data)
            staged.replace(file)
        finally:
            staged.unlink(missing_ok=True)
        # Entries of stores that are long gone would pile up. Each save sweeps a small share of them.
        for other in file.parent.glob(f"{file.name[:2]}*"):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
