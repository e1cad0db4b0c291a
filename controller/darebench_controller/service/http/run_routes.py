"""Runs, traces and artifacts as plain JSON. These are the only results that a bound token can read."""

import asyncio
from typing import Any
from urllib.parse import quote

from fastapi import Response
from pydantic_core import to_json

from darebench_controller.service.http import guard
from darebench_controller.service.http.guard import Caller, Download, Paged, ResultPage, ThisService, needs
from darebench_controller.service.reexecutions import Job
from darebench_controller.service.service import Service
from darebench_controller.service.tokens import Grant
from darebench_core.errors import NotFound
from darebench_core.evidence.derived.shown import require_open_to_vendors, shown_run
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Row, Run, row_of
from darebench_core.trace.steps import Trace, build_trace
from darebench_core.values import Name

# `shown_run` has emptied these for a vendor, whose reply leaves them out.
_NOT_FOR_VENDORS = ("detail", "sandbox", "scoring", "findings")

router = guard.v1_router("runs")


@router.get("/campaigns/{name}/runs")
@needs("viewer", bound=True)
def list_runs(
    name: Name, service: ThisService, caller: Caller, paging: Paged, model: str = ""
) -> ResultPage[Row]:
    """By run id. A page can be short of `limit` and still have a `next`."""
    if caller.bound and name != caller.campaign:
        raise NotFound(f"there is no campaign {name!r}")
    campaign = _open(service, caller, name)
    aliases = [alias for alias in campaign.aliases if caller.sees(name, alias) and model in ("", alias)]
    ids, following = paging.take([slot.run_id for alias in aliases for slot in campaign.slots(alias)])
    wanted = set(ids)
    runs = (run for alias in aliases for run in campaign.runs(alias, wanted))
    return ResultPage(items=sorted(map(row_of, runs), key=lambda row: row.run_id), next=following)


@router.get("/runs/{run_id}", response_model=dict[str, Any])
@needs("viewer", bound=True)
def get_run(run_id: str, service: ThisService, caller: Caller) -> Response:
    """What `darebench show --json` prints."""
    fields = service.describe_run(*find_run(service, caller, run_id), caller.bound)
    shown = {name: value for name, value in fields.items() if not (caller.bound and name in _NOT_FOR_VENDORS)}
    return Response(to_json(shown, bytes_mode="base64"), media_type="application/json")


@router.get("/runs/{run_id}/trace")
@needs("viewer", bound=True)
def get_trace(run_id: str, service: ThisService, caller: Caller) -> Trace:
    attempt = shown_run(*find_run(service, caller, run_id), to_vendor=caller.bound).attempt
    return build_trace(attempt.log if attempt else ())


@router.get("/runs/{run_id}/artifacts/{path:path}", response_class=Download)
@needs("viewer", bound=True)
def get_artifact(run_id: str, path: str, service: ThisService, caller: Caller) -> Download:
    """A file that the agent wrote. It is always a download, so no browser runs it."""
    campaign, run = find_run(service, caller, run_id)
    for file in shown_run(campaign, run, to_vendor=caller.bound).written:
        if file.path == path:
            name = quote(path.rpartition("/")[2], safe="")
            return Download(
                file.data, headers={"content-disposition": f"attachment; filename*=UTF-8''{name}"}
            )
    raise NotFound(f"run {run.id} wrote no file {path!r}", remedy=f"/v1/runs/{run.id} lists its artifacts.")


@router.post("/runs/{run_id}/reexecution", status_code=202)
@needs("operator")
async def reexecute_run(run_id: str, service: ThisService, caller: Caller) -> Job:
    """Execute the run again in a fresh sandbox, with its recorded replies for a model."""

    def admitted() -> tuple[CampaignEvidence, Run]:
        campaign, run = find_run(service, caller, run_id)
        service.admission.check_image(
            campaign.settings(run.start.record.plan if run.start else None).campaign
        )
        return campaign, run

    return service.reexecutions.start(*await asyncio.to_thread(admitted))


@router.get("/runs/{run_id}/reexecution")
@needs("viewer")
async def get_reexecution(run_id: str, service: ThisService) -> Job:
    """The last one, by the run's whole id."""
    return service.reexecutions.job(run_id)


def find_run(service: Service, caller: Grant, run_id: str) -> tuple[CampaignEvidence, Run]:
    """For a bound token, a rival's run and no run at all give the same answer."""
    if caller.campaign is None or caller.alias is None:
        return service.host.evidence.find(run_id)
    campaign = _open(service, caller, caller.campaign)
    require_open_to_vendors(campaign)
    if caller.alias in campaign.aliases:
        for run in campaign.runs(caller.alias, {run_id}):
            return campaign, run
    raise NotFound(f"there is no run {run_id!r}", remedy="Give the whole id.")


def _open(service: Service, caller: Grant, name: str) -> CampaignEvidence:
    try:
        return service.host.evidence.open(name)
    except NotFound:
        if caller.bound:  # the usual remedy lists the other campaigns
            raise NotFound(f"there is no campaign {name!r}") from None
        raise
