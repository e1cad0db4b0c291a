"""Probes and Prometheus metrics. They need no token, so they show counts and name nothing."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from darebench_controller.service.election import TAKEN
from darebench_controller.service.http.guard import ThisService
from darebench_controller.service.service import Service
from darebench_core.errors import DareError
from darebench_core.spec.outcomes import Status

_STORE_SECONDS = 3

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """A store that is away is no reason to restart."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "It is starting or stopping, or lacks the store."}})
async def ready(service: ThisService) -> JSONResponse:
    is_standby = service.active_elsewhere is not None and not service.stopping
    fault = None if is_standby else TAKEN if service.election.is_taken else service.unready
    if fault is None:
        try:
            async with asyncio.timeout(_STORE_SECONDS):
                await asyncio.to_thread(service.control.holds, "probe")
        except (DareError, TimeoutError):
            fault = "the store cannot be used"
    return JSONResponse({"status": fault or ("standby" if is_standby else "ok")}, 503 if fault else 200)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


class ServiceMetrics(Collector):
    def __init__(self, service: Service, replies: Counter[int]) -> None:
        self._service = service
        self._replies = replies
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        campaigns, slots = self._service.campaigns, self._service.host.slots.open
        known = [turn.feed.latest for turn in campaigns.running if turn.feed.latest]
        for name, text, value in (
            ("active", "1 in the controller that holds the store.", self._service.election.held.is_set()),
            ("campaigns_running", "Campaigns under way.", len(campaigns.running)),
            ("runs_running", "Attempts that hold a slot of their model.", sum(p.running for p in known)),
            ("runs_remaining", "Runs left in those campaigns.", sum(p.total - p.done for p in known)),
            ("sandbox_slots", "Sandboxes that may be open at once.", slots.size),
            ("sandbox_slots_in_use", "Of those, the ones that are held.", slots.in_use),
        ):
            yield GaugeMetricFamily(f"darebench_{name}", text, value)
        runs = CounterMetricFamily(
            "darebench_runs", "Runs that were scored or given up on.", labels=["status"]
        )
        for status in get_args(Status):
            runs.add_metric([status], campaigns.finished_runs[status])
        replies = CounterMetricFamily("darebench_http_responses", "Replies of the API.", labels=["code"])
        for code, count in sorted(self._replies.items()):
            replies.add_metric([str(code)], count)
        yield from (runs, replies)
