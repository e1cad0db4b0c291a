"""Watches a store, and audits each campaign that has changed. All that it remembers is a cache."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from darebench_auditor.review.audit import AuditOptions, audit_campaign
from darebench_auditor.review.summary import AuditSummary
from darebench_core.cancelling import cancel_all
from darebench_core.errors import DareError, EvidenceError
from darebench_core.evidence.reader import Evidence
from darebench_core.signing.keys import Signer, Trust
from darebench_core.store.protocol import StoreUnavailable

log = logging.getLogger("darebench.auditor")


@dataclass(frozen=True)
class Seen:
    fingerprint: int | None  # None if the next pass must try again, changed or not
    summary: AuditSummary | None = None
    refusal: str | None = None


class StoreWatcher:
    def __init__(self, evidence: Evidence, signer: Signer, trust: Callable[[], Trust] | None = None) -> None:
        """`trust` is called at each pass, since a controller may make or change its key later."""
        self._trust = trust
        self.evidence = evidence
        self.signer = signer
        self._audits: dict[str, asyncio.Task[None]] = {}
        self.seen: dict[str, Seen] = {}
        self.passes = 0
        self.last_pass: float | None = None
        self.store_fault: str | None = None

    async def forever(self, interval: float) -> None:
        try:
            while True:
                await self.look()
                await asyncio.sleep(interval)
        finally:
            await cancel_all(*self._audits.values())

    async def look(self) -> None:
        """Start an audit of each campaign that needs one. They run apart, so a slow one holds up no other."""
        try:
            if self._trust is not None:
                self.evidence = Evidence(self.evidence.store, self._trust())
            names = await asyncio.to_thread(self.evidence.campaigns)
        except DareError as error:
            if self.store_fault != error.cause:
                log.error("%s", error)
            self.store_fault = error.cause
            return
        self.store_fault = None
        self.seen = {name: seen for name, seen in self.seen.items() if name in names}
        self._audits = {name: audit for name, audit in self._audits.items() if not audit.done()}
        for name in set(names) - self._audits.keys():
            self._audits[name] = asyncio.create_task(self._audit(name))
        self.passes += 1
        self.last_pass = time.time()

    async def settled(self) -> None:
        await asyncio.gather(*self._audits.values())

    async def _audit(self, name: str) -> None:
        before = self.seen.get(name, Seen(None))
        fingerprint = None
        try:
            # Taken first, so that whatever is written during the audit, by it too, brings another.
            fingerprint = await asyncio.to_thread(self._fingerprint, name)
            if fingerprint == before.fingerprint:
                return
            summary = await audit_campaign(self.evidence, name, self.signer, AuditOptions(ask_again=False))
            after = Seen(None if summary.meta_judge_down else fingerprint, summary)
        except StoreUnavailable as error:
            after = Seen(None, before.summary, error.cause)
        except DareError as error:
            # Only altered evidence stays as it is: rights that were refused may be granted.
            after = Seen(fingerprint if isinstance(error, EvidenceError) else None, None, error.cause)
        except Exception as error:
            log.exception("%s: the audit failed", name)
            after = Seen(fingerprint, None, f"the audit failed: {type(error).__name__}")
        self.seen[name] = after
        _log_change(name, before, after)

    def _fingerprint(self, name: str) -> int:
        store = self.evidence.store
        listed = (found for prefix in (f"{name}/", f"audit/{name}/") for found in store.list(prefix))
        return hash(str(self.evidence.trust)) + sum(map(hash, listed))


def _log_change(name: str, before: Seen, after: Seen) -> None:
    if after.refusal and after.refusal != before.refusal:
        log.error("%s: %s", name, after.refusal)
    if after.summary is None:
        return
    if before.summary is None or before.summary.seal != after.summary.seal:
        states = ", ".join(f"{count} {state}" for state, count in after.summary.states.items() if count)
        log.info("%s: %s; seal %s", name, states or "no scores yet", after.summary.seal)
    for warning in after.summary.warnings:
        if before.summary is None or warning not in before.summary.warnings:
            log.warning("%s: %s", name, warning)
