"""The second stage of an audit: runs go to the meta-judge, until it fails or the budget is spent."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from darebench_auditor.review.opinion import MetaJudge, Opinion, Referral
from darebench_auditor.review.scored_run import open_scored_run
from darebench_auditor.review.verdict_writer import VerdictWriter
from darebench_auditor.signals.case import Signal
from darebench_core.cancelling import cancel_all
from darebench_core.evidence.contents import Findings
from darebench_core.evidence.identity import digest_of, model_identity
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, wants_meta_judge
from darebench_core.signing.problems import Erased
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import spent_usd
from darebench_core.store.patience import outlast_outage

MOST_FAILURES_IN_A_ROW = 5

log = logging.getLogger("darebench.auditor")


def meta_judge_digest(spec: ModelSpec) -> str:
    return digest_of([model_identity(spec), spec.base_url])


class Referrals:
    def __init__(
        self,
        writer: VerdictWriter,
        campaign: CampaignEvidence,
        spec: ModelSpec,
        judge: MetaJudge,
        left_usd: float | None,
    ) -> None:
        self._writer = writer
        self._campaign = campaign
        self._spec = spec
        self._judge = judge
        self._left_usd = left_usd
        self._failures = 0
        self.spent_usd: float | None = 0.0
        self.stopped: str | None = None  # why the remaining runs were not sent
        self.down = False

    async def send(self, runs: list[Run], concurrency: int) -> list[Run]:
        """The runs as they then stand."""
        after = {run.id: run for run in runs}

        async def refer(run: Run) -> None:
            after[run.id] = await self._refer(run)

        await self._each(runs, concurrency, refer)
        return list(after.values())

    async def second_opinions(self, runs: list[Run], concurrency: int) -> dict[str, bool | None]:
        """By run id, whether this meta-judge finds the credit supported. Nothing is stored."""
        found: dict[str, bool | None] = {run.id: None for run in runs}

        async def consult(run: Run) -> None:
            with suppress(Erased):
                opinion, _ = await self._consult(await asyncio.to_thread(self._referral, run))
                found[run.id] = opinion.supported

        await self._each(runs, concurrency, consult)
        return found

    async def _each(self, runs: list[Run], concurrency: int, do: Callable[[Run], Awaitable[None]]) -> None:
        """Flagged runs go first, since they have no score until they are decided. Otherwise the order is
        random, so that no model is always last when money runs out, and two auditors seldom pay twice."""
        queue = random.sample(runs, len(runs))
        queue.sort(key=lambda run: bool(run.verdict and run.verdict.record.flags))

        async def work() -> None:
            while queue and not self._must_stop():
                await do(queue.pop())

        workers = [asyncio.create_task(work()) for _ in range(min(concurrency, len(runs)))]
        try:
            await asyncio.gather(*workers)
        finally:
            await cancel_all(*workers)

    def _must_stop(self) -> bool:
        if (
            self.stopped is None
            and self._left_usd is not None
            and self._left_usd <= 0
            and not self._spec.script
        ):
            self.stopped = "The campaign's budget_usd is spent. Raise it and run the campaign again."
        return self.stopped is not None

    async def _refer(self, run: Run) -> Run:
        run = await asyncio.to_thread(self._writer.refreshed, run)
        if not wants_meta_judge(run):
            return run
        try:
            referral = await asyncio.to_thread(self._referral, run)
        except Erased:
            return run
        began = time.monotonic()
        opinion, spent = await self._consult(referral)
        if opinion.down and not opinion.replies:
            return run  # nothing was learnt or paid, so there is nothing to record
        record = partial(self._record, run, referral, opinion, spent, time.monotonic() - began)
        return await outlast_outage(lambda: asyncio.to_thread(record), log.warning)

    async def _consult(self, referral: Referral) -> tuple[Opinion, float | None]:
        opinion = await self._judge.judge(referral)
        spent = 0.0 if self._spec.script else spent_usd(opinion.usage, opinion.billed_usd, self._spec.prices)
        self._note(opinion, spent)
        return opinion, spent

    def _referral(self, run: Run) -> Referral:
        assert run.verdict
        findings = self._campaign.findings(run.verdict.record)
        signals = {
            flag.name: Signal(findings.flags.get(flag.name, ""), flag.steps)
            for flag in run.verdict.record.flags
        }
        scored, model = open_scored_run(self._campaign, run), self._campaign.model_spec(run.model)
        replies = (getattr(event, "reply", None) for event in scored.attempt.log)
        ids = {
            model.name,
            model.model_id,
            *(reply.served_model for reply in replies if reply and reply.served_model),
        }
        names = () if model.script else (*ids, *(name.rpartition("/")[2] for name in ids))
        return Referral(scored, signals, names, findings.facts)

    def _note(self, opinion: Opinion, spent: float | None) -> None:
        if opinion.replies:
            self.spent_usd = None if spent is None or self.spent_usd is None else self.spent_usd + spent
        if self._left_usd is not None:
            self._left_usd -= spent or 0
        self._failures = self._failures + 1 if opinion.supported is None else 0
        if opinion.down:
            self.down, self.stopped = True, f"The meta-judge cannot be asked: {opinion.reason}"
        elif self._failures >= MOST_FAILURES_IN_A_ROW:
            self.stopped = f"The meta-judge failed on {self._failures} runs in a row: {opinion.reason}"

    def _record(
        self, run: Run, referral: Referral, opinion: Opinion, spent: float | None, seconds: float
    ) -> Run:
        assert run.verdict
        standing = "upheld" if referral.signals or opinion.contested else "clean"
        fields = {
            "state": {True: standing, False: "removed", None: run.verdict.record.state}[opinion.supported],
            "flags": run.verdict.record.flags,
            "rules": run.verdict.record.rules,
            "sampled": run.verdict.record.sampled,
            "asked": not opinion.down,
            "undecided": opinion.supported is None,
            "usage": opinion.usage,
            "spent_usd": spent,
        }
        findings = Findings(
            by=self._spec.name,
            scripted=self._spec.script is not None,
            reason=opinion.reason,
            steps=opinion.steps,
            flags={name: signal.why for name, signal in referral.signals.items()},
            facts=referral.facts,
            defence=opinion.defence,
            meta_judge=meta_judge_digest(self._spec),
            replies=opinion.replies,
        )
        return self._writer.enter(run, self._writer.blank(run).model_copy(update=fields), findings, seconds)
