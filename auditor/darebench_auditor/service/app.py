"""The auditor as a service. Its open routes show counts and name no campaign."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import ValidationError

from darebench_auditor.review.overrides import enter_ruling
from darebench_auditor.review.summary import STATES
from darebench_auditor.review.verdict_writer import VerdictWriter
from darebench_auditor.service.reviewers import Reviewers, SignOn, Unvouched
from darebench_auditor.service.watcher import StoreWatcher, log
from darebench_auditor.signals import RULES
from darebench_core.errors import BadInput, DareError
from darebench_core.evidence.rulings import VouchedRuling
from darebench_core.listening import listen
from darebench_core.telemetry import report

_MAX_RULING_BYTES = 1 << 17


def build_app(watch: StoreWatcher, interval: float, sign_on: SignOn | None = None) -> FastAPI:
    loop: list[asyncio.Task[None]] = []
    registry = CollectorRegistry()
    registry.register(_WatcherMetrics(watch))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        loop.append(asyncio.create_task(watch.forever(interval)))
        yield
        loop[0].cancel()
        with suppress(asyncio.CancelledError):
            await loop[0]
        report.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.get("/healthz")
    async def alive() -> JSONResponse:
        """A store that is away is no reason to restart."""
        return _status(None if loop and not loop[0].done() else "the watch has stopped")

    @app.get("/readyz")
    async def ready() -> JSONResponse:
        return _status("the store cannot be read" if watch.store_fault or not watch.passes else None)

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.post("/rulings")
    async def rule(request: Request) -> JSONResponse:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_RULING_BYTES:
                return _refusal(413, DareError(f"the ruling is over {_MAX_RULING_BYTES:,} bytes"))
        try:
            await asyncio.to_thread(_enter, watch, sign_on, VouchedRuling.model_validate_json(body))
        except ValidationError:
            return _refusal(400, DareError("the body is not a ruling with a credential"))
        except DareError as error:
            return _refusal(403 if isinstance(error, Unvouched) else 409, error)
        return JSONResponse({"status": "signed"}, 201)

    return app


def _enter(watch: StoreWatcher, sign_on: SignOn | None, vouched: VouchedRuling) -> None:
    Reviewers(watch.signer, sign_on).check(vouched)
    run = enter_ruling(VerdictWriter(watch.evidence, watch.signer), vouched.ruling)
    log.info("%s: %s ruled on run %s", run.campaign, vouched.ruling.by, run.id)


def _refusal(status: int, error: DareError) -> JSONResponse:
    field = error.field if isinstance(error, BadInput) else None
    return JSONResponse({"cause": error.cause, "field": field, "remedy": error.remedy}, status)


def serve(watch: StoreWatcher, host: str, port: int, interval: float, sign_on: SignOn | None) -> None:
    with listen(host, port) as listener:
        log.info("health and metrics are on port %d of %s", listener.getsockname()[1], host)
        config = uvicorn.Config(
            build_app(watch, interval, sign_on), log_config=None, log_level="warning", access_log=False
        )
        uvicorn.Server(config).run([listener])


def _status(fault: str | None) -> JSONResponse:
    return JSONResponse({"status": fault or "ok"}, 503 if fault else 200)


class _WatcherMetrics(Collector):
    def __init__(self, watch: StoreWatcher) -> None:
        self._watch = watch

    def collect(self) -> Iterator[Metric]:
        watch = self._watch
        summaries = [seen.summary for seen in watch.seen.values() if seen.summary]
        runs = GaugeMetricFamily("darebench_audit_runs", "Scored runs by audit state.", labels=["state"])
        for state in STATES:
            runs.add_metric([state], sum(summary.states[state] for summary in summaries))
        counted = sum((Counter(summary.flags) for summary in summaries), Counter[str]())
        flags = GaugeMetricFamily("darebench_audit_flags", "Runs that carry each flag.", labels=["flag"])
        for name in RULES:
            flags.add_metric([name], counted[name])
        yield from (runs, flags)
        yield GaugeMetricFamily(
            "darebench_audit_refused_campaigns",
            "Campaigns that could not be audited, as when their evidence does not verify.",
            sum(seen.refusal is not None for seen in watch.seen.values()),
        )
        yield GaugeMetricFamily(
            "darebench_audit_meta_judge_down",
            "Campaigns whose meta-judge does not answer.",
            sum(summary.meta_judge_down for summary in summaries),
        )
        yield GaugeMetricFamily(
            "darebench_audit_last_pass_timestamp_seconds",
            "When the store was last read.",
            watch.last_pass or 0,
        )
        yield CounterMetricFamily("darebench_audit_passes", "Times that the store was read.", watch.passes)
