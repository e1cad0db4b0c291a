"""Re-executions as jobs. They write nothing, so a restart simply forgets them."""

import asyncio
import logging
from typing import Literal

from darebench_controller.replay.reexecution import Reexecution, reexecute_run
from darebench_controller.workers.host import Host
from darebench_core.cancelling import cancel_all
from darebench_core.errors import DareError, NotFound
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run
from darebench_core.telemetry.logs import about_run
from darebench_core.values import Frozen

_KEPT = 1000
_OWNER = "_reexecutions"  # together they get one campaign's share of the slots

log = logging.getLogger("darebench.service")


class Job(Frozen):
    run_id: str
    state: Literal["running", "done", "failed"]
    outcome: Reexecution | None = None
    detail: str | None = None


class Reexecutions:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._jobs: dict[str, asyncio.Task[Job]] = {}

    def start(self, campaign: CampaignEvidence, run: Run) -> Job:
        """One that is under way for this run is joined."""
        if run.id not in self._jobs or self._jobs[run.id].done():
            for run_id in [run_id for run_id, job in self._jobs.items() if job.done()][:-_KEPT]:
                del self._jobs[run_id]
            with about_run(campaign.name, run.id):
                self._jobs[run.id] = asyncio.create_task(self._work(campaign, run))
        return self.job(run.id)

    def job(self, run_id: str) -> Job:
        if (job := self._jobs.get(run_id)) is None or job.cancelled():
            raise NotFound(f"run {run_id!r} has not been executed again since the service started")
        return job.result() if job.done() else Job(run_id=run_id, state="running")

    async def aclose(self) -> None:
        await cancel_all(*self._jobs.values())

    async def _work(self, campaign: CampaignEvidence, run: Run) -> Job:
        try:
            self._host.admit(await asyncio.to_thread(campaign.task, run.task.pack))
            async with self._host.slots.open.hold(_OWNER):
                sandboxes = await self._host.sandboxes("auto", log.info)
                return Job(run_id=run.id, state="done", outcome=await reexecute_run(campaign, run, sandboxes))
        except DareError as error:
            return Job(run_id=run.id, state="failed", detail=str(error))
        except Exception as error:
            log.exception("its re-execution met a bug")
            return Job(run_id=run.id, state="failed", detail=f"a bug in the service ({type(error).__name__})")
