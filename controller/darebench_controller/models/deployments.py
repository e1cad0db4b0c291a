"""Served models: Deployments that the chart renders in full, and that are scaled up for their turn.

The cluster's scheduler gives the turns, since only it knows which GPUs are free. A model that holds GPUs
never waits for another, so each wait ends. Campaigns that want the same model share its pod.
"""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import httpx

from darebench_controller.cluster.client import Api, ApiError, Object
from darebench_controller.cluster.pending_pods import (
    PodDelay,
    StartTimer,
    condition,
    containers,
    delay_of,
    refusal,
)
from darebench_controller.cluster.settings import ClusterSettings, ServedModel
from darebench_controller.models.serving import Served
from darebench_core.cancelling import cancel_all
from darebench_core.errors import DareError, located
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import Site

_POLL_SECONDS = 2
_RELEASE_SECONDS = 10
_MOST_CRASHES = 2
_SHOWN = 600

log = logging.getLogger("darebench.cluster")


@dataclass
class _Model:
    served: ServedModel
    holders: int = 0
    has_gpus: bool = False
    scaling: asyncio.Lock = field(default_factory=asyncio.Lock)


class ScaledModels:
    def __init__(self, api: Api, settings: ClusterSettings, site: Site) -> None:
        with located(field="served"):
            for served in settings.served:
                site.endpoint(served.endpoint)
        self._api = api
        self._settings = settings
        self._models = {served.endpoint: _Model(served) for served in settings.served}
        self._releases: set[asyncio.Task[None]] = set()
        self._last_busy = -math.inf

    def free_gpus(self) -> None:
        """Those that an earlier controller held."""
        for model in self._models.values():
            self._release(model)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await cancel_all(*self._releases)

    def serves(self, spec: ModelSpec) -> bool:
        return spec.endpoint in self._models and spec.script is None

    @asynccontextmanager
    async def hold(self, spec: ModelSpec) -> AsyncIterator[Served]:
        model = self._models[spec.endpoint or ""]
        model.holders += 1
        try:
            yield Served(spec, model.served.gpus, await self._bring_up(model, spec))
        finally:
            model.holders -= 1
            if not model.holders:
                self._note_gpus(model, False)
                await asyncio.wait([self._release(model)], timeout=_RELEASE_SECONDS)

    async def _bring_up(self, model: _Model, spec: ModelSpec) -> float:
        """Returns when it got its GPUs."""
        timer, since = StartTimer(self._settings.wait_seconds, model.served.start_seconds), None
        while True:
            pod, delay = await self._look(model)
            self._note_gpus(model, bool(pod and pod["spec"].get("nodeName")))
            since = (since or time.monotonic()) if model.has_gpus else None
            if pod and since:
                if crash := crash_of(pod):
                    raise self._never_ready(model, spec, crash)
                if condition(pod, "Ready").get("status") == "True":
                    if await _accepts_calls(spec):
                        return since
                    delay = PodDelay("starting", "its pod is ready, but its address takes no connection")
            if timer.left(delay, self._last_busy) <= 0:
                raise self._never_ready(model, spec, timer.describe_expiry(delay))
            await asyncio.sleep(_POLL_SECONDS)

    async def _look(self, model: _Model) -> tuple[Object | None, PodDelay]:
        try:
            deployment = await self._api.get(self._path(model))
            # Asked each time, since an upgrade, or a controller on its way out, may have scaled it down.
            if not deployment["spec"].get("replicas"):
                await self._scale(model)
            selector = ",".join(map("=".join, deployment["spec"]["selector"]["matchLabels"].items()))
            path = f"/api/v1/namespaces/{self._settings.namespace}/pods"
            pods = (await self._api.get(path, {"labelSelector": selector}))["items"]
        except ApiError as error:
            return None, PodDelay("no_pod" if error.is_passing else "refused", error.cause)
        if pod := next(filter(_is_live, pods), None):
            return pod, delay_of(pod)
        return None, refusal(condition(deployment, "ReplicaFailure").get("message"))

    def _note_gpus(self, model: _Model, has_gpus: bool) -> None:
        if any(each.has_gpus for each in self._models.values()):
            self._last_busy = time.monotonic()
        model.has_gpus = has_gpus

    def _release(self, model: _Model) -> asyncio.Task[None]:
        async def release() -> None:
            while True:
                try:
                    return await self._scale(model)
                except ApiError as error:
                    log.error("%s could not be scaled down: %s", model.served.deployment, error)
                    if not error.is_passing:
                        return None

        task = asyncio.create_task(release())
        self._releases.add(task)
        task.add_done_callback(self._releases.discard)
        return task

    async def _scale(self, model: _Model) -> None:
        """To what is wanted by the time its turn at the lock comes, so that a late call undoes nothing."""
        async with model.scaling:
            await self._api.patch(f"{self._path(model)}/scale", {"spec": {"replicas": min(model.holders, 1)}})

    def _path(self, model: _Model) -> str:
        return f"/apis/apps/v1/namespaces/{self._settings.namespace}/deployments/{model.served.deployment}"

    def _never_ready(self, model: _Model, spec: ModelSpec, why: str) -> DareError:
        where = f"-n {self._settings.namespace} deployment/{model.served.deployment}"
        remedy = f"To see it start: kubectl scale {where} --replicas 1; kubectl logs {where}"
        return DareError(f"{spec.name} never became ready: {why}", remedy=remedy)


def crash_of(pod: Object) -> str | None:
    """How a server that keeps dying last did, in its own words."""
    for container in containers(pod):
        ended = container.get("lastState", {}).get("terminated")
        if ended and not container.get("ready") and container.get("restartCount", 0) >= _MOST_CRASHES:
            how = f"{ended.get('reason')}, exit status {ended.get('exitCode')}"
            return f"its server keeps ending ({how}). {ended.get('message', '')[-_SHOWN:]}".strip()
    return None


def _is_live(pod: Object) -> bool:
    is_over = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not is_over and not pod["metadata"].get("deletionTimestamp")


async def _accepts_calls(spec: ModelSpec) -> bool:
    """A Service begins to route a moment after its pod is ready."""
    url = httpx.URL(spec.base_url or "")
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        async with asyncio.timeout(_POLL_SECONDS):
            _, writer = await asyncio.open_connection(url.host, port)
    except OSError:
        return False
    writer.close()
    return True
