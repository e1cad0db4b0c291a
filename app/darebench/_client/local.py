"""The client that does the work on this machine. A command that only reads needs no controller or asyncio."""

import os
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from darebench._client.protocol import Outcome
from darebench_core.errors import BadInput
from darebench_core.evidence import layout
from darebench_core.evidence.ledger import Ledger
from darebench_core.evidence.reader import Evidence
from darebench_core.signing.keys import ROLES, Role, Signer, Trust, load_signer, load_trust
from darebench_core.spec.trial import Recipient
from darebench_core.store.locations import open_store
from darebench_core.telemetry.progress import Unwatched, Watcher

if TYPE_CHECKING:
    from darebench_controller.campaigns.submission import Submission
    from darebench_controller.replay.reexecution import Reexecution
    from darebench_controller.service.task_sets import TaskSet
    from darebench_controller.workers.host import Host
    from darebench_core.evidence.records import Epoch


class LocalClient:
    def __init__(self, store: str | os.PathLike[str] | None, trust: Path | None) -> None:
        self.evidence = Evidence(open_store(store), load_trust(trust))

    def _signer(self, role: Role) -> Signer:
        """From now on this client also trusts its own keys, since it is about to sign with one."""
        signer = load_signer(role)
        self.evidence = Evidence(self.evidence.store, self.evidence.trust | load_trust())
        return signer

    def _trust_own_auditor(self) -> None:
        """Or its key could be made later, here or by a command beside this one, and sign unseen."""
        with suppress(BadInput):
            self._signer("auditor")

    def ledger(self, role: Role) -> Ledger:
        signer = self._signer(role)
        return Ledger(self.evidence.store, signer, self.evidence.trust)

    async def run(self, submission: "Submission", watcher: Watcher, *, preflight: bool = True) -> Outcome:
        import asyncio

        from darebench._campaign_file import check_meta_judge
        from darebench_controller.campaigns.intake import begin_run
        from darebench_core.store.patience import outlast_outage

        check_meta_judge(submission.campaign)
        self._trust_own_auditor()
        host = self._host(watcher, submission)
        epoch = await asyncio.to_thread(begin_run, host, submission, watcher)
        read = partial(asyncio.to_thread, self._if_finished, host, epoch)
        if outcome := await outlast_outage(read, watcher.note):
            return outcome
        return await self._execute_and_audit(host, epoch, watcher, preflight=preflight)

    def _if_finished(self, host: "Host", epoch: "Epoch") -> Outcome | None:
        from darebench._client.finished import finished_results

        if results := finished_results(self.evidence.open(epoch.campaign)):
            host.ledger.seal(epoch.campaign, layout.campaign_scope(epoch.campaign))  # for the new epoch
            return Outcome(results=results)
        return None

    async def regrade(
        self, name: str, submission: "Submission | None", watcher: Watcher, *, preflight: bool = True
    ) -> Outcome:
        import asyncio

        from darebench._campaign_file import local_user
        from darebench_controller.campaigns.intake import begin_regrade

        self._trust_own_auditor()
        host = self._host(watcher)
        epoch = await asyncio.to_thread(begin_regrade, host, name, submission, local_user())
        return await self._execute_and_audit(host, epoch, watcher, preflight=preflight)

    async def reexecute(self, run_id: str, watcher: Watcher) -> "Reexecution":
        from darebench_controller.replay.reexecution import reexecute_run

        campaign, run = self.evidence.find(run_id)
        async with aclosing(self._host(watcher)) as host:
            return await reexecute_run(campaign, run, await host.sandboxes("auto", watcher.note))

    async def cancel(self, name: str) -> None:
        from darebench._campaign_file import local_user
        from darebench_controller.campaigns.plan import cancel

        ledger = self.ledger("controller")
        cancel(self.evidence, ledger, name, local_user())

    async def register(self, submission: "Submission") -> tuple[Recipient, ...]:
        import asyncio

        from darebench._campaign_file import check_meta_judge
        from darebench_controller.campaigns.intake import begin_trial

        check_meta_judge(submission.campaign)
        return await asyncio.to_thread(begin_trial, self._host(Unwatched()), submission)

    async def reveal(self, name: str) -> None:
        from darebench._campaign_file import local_user
        from darebench_controller.campaigns.registration import reveal

        reveal(self._host(Unwatched()), name, local_user())

    def public_keys(self) -> Trust:
        """Missing keys are made now, where they can be, so that the list still holds later."""
        for role in ROLES:
            with suppress(BadInput):
                load_signer(role)
        return load_trust()

    def uploaded(self, source: str) -> "TaskSet":
        from darebench_controller.service.task_sets import TaskSets

        return TaskSets(self.evidence.store).get(source)

    async def _execute_and_audit(
        self, host: "Host", epoch: "Epoch", watcher: Watcher, *, preflight: bool
    ) -> Outcome:
        from darebench._client.endings import noting_why
        from darebench_controller.campaigns.execute import execute
        from darebench_core.store.patience import outlast_outage

        async def audit(*, last: bool) -> None:
            once = partial(self._audit, host, epoch, watcher, preflight=preflight, last=last)
            await outlast_outage(once, watcher.note)

        async with aclosing(host):
            work = execute(host, epoch, watcher, preflight=preflight, audit=partial(audit, last=False))
            stopped = await noting_why(work, host.evidence, load_signer("controller"), epoch)
        await audit(last=True)
        return Outcome(stopped)

    async def _audit(
        self, host: "Host", epoch: "Epoch", watcher: Watcher, *, preflight: bool, last: bool
    ) -> None:
        """Those before the `last` are for `stop`, and repeat neither a failed question nor a warning."""
        from darebench_auditor.review.audit import AuditOptions, audit_campaign
        from darebench_controller.campaigns.meta_judge_turn import meta_judge_up

        signer = self._signer("auditor")
        summary = await audit_campaign(self.evidence, epoch.campaign, signer, AuditOptions(ask_again=last))
        if summary.pending or summary.unread:
            host = replace(host, evidence=self.evidence)  # which now trusts the auditor's key
            async with meta_judge_up(host, epoch, watcher, preflight=preflight) as address:
                if address:
                    options = AuditOptions(served_at=address, ask_again=last)
                    summary = await audit_campaign(self.evidence, epoch.campaign, signer, options)
        for warning in summary.warnings if last else ():
            watcher.note(f"audit: {warning}")

    def _host(self, watcher: Watcher, to_run: "Submission | None" = None) -> "Host":
        """It needs closing only once it has opened sandboxes."""
        from darebench_controller.models.vllm.local import LocalVllm
        from darebench_controller.models.vllm.presets import with_presets
        from darebench_controller.sandbox.backends import SandboxSettings
        from darebench_controller.workers.host import Host
        from darebench_core.spec.site import load_site

        site, serving = with_presets(load_site()), LocalVllm(watcher.note)
        if to_run:
            to_run.campaign.with_specs(lambda spec: serving.check(site.resolve(spec)))
        ledger = self.ledger("controller")
        settings = SandboxSettings(progress=watcher.installing)
        return Host(self.evidence, ledger, site, sandbox_settings=settings, serving=serving)
