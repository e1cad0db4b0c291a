"""Starting and removing sandboxes as Jobs. Each costs two API calls, and shared watches tell the rest.

A pod that admission or a quota refuses leaves no trace on its Job, only an event, so events are watched too.
"""

import asyncio
import logging
import math
import re
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from darebench_controller.cluster.client import Api, ApiError, Object
from darebench_controller.cluster.lease import Lease
from darebench_controller.cluster.mirror import Mirror
from darebench_controller.cluster.pending_pods import Kind, PodDelay, StartTimer, delay_of, refusal
from darebench_controller.cluster.settings import ClusterSettings
from darebench_controller.sandbox.connections import Connections
from darebench_controller.sandbox.kubernetes.delivery import delivering
from darebench_controller.sandbox.kubernetes.endings import container_of, ending_of
from darebench_controller.sandbox.kubernetes.job import SANDBOX_LABEL, job, labels
from darebench_controller.sandbox.launcher import Launch, SandboxExit
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_core.cancelling import cancel_all
from darebench_core.errors import DareError
from darebench_core.spec.outcomes import EndReason
from darebench_core.trace.attempt import SandboxInfo

_REMOVE_SECONDS = 10
_CREATE_AGAIN_SECONDS = 3
_REASONS: dict[Kind, EndReason] = {
    "refused": "sandbox_refused",
    "misconfigured": "sandbox_refused",
    "pull_failing": "image_pull_failed",
    "no_image": "image_pull_failed",
}
_REMEDIES = {
    "sandbox_refused": "Check the sandbox namespace's quotas and admission rules, and the sandboxes' user.",
    "image_pull_failed": "Check the image's name, and that its pull secret is in the sandbox namespace.",
    "sandbox_failed": "Check the sandboxes' requests, node selector and tolerations against the nodes.",
}

log = logging.getLogger("darebench.cluster")


class _JobBox:
    is_remote = True

    def __init__(self, unproven: bool) -> None:
        self.name = f"sandbox-{secrets.token_hex(8)}"
        self.pod: Object | None = None
        self.refused: str | None = None  # what the last creation of its Job or pod was answered with
        self.creation: asyncio.Task[bool] | None = None
        self._unproven = unproven
        self._gone = False
        self._changed = asyncio.Event()

    @property
    def info(self) -> SandboxInfo:
        digest = re.search(r"sha256:[0-9a-f]{64}", container_of(self.pod or {}).get("imageID", ""))
        return SandboxInfo(
            backend="kubernetes",
            memory_limit="enforced",
            network="unproven" if self._unproven else "blocked",
            image=digest[0] if digest else None,
        )

    @property
    def is_running(self) -> bool:
        return not self._gone and "running" in container_of(self.pod or {}).get("state", {})

    @property
    def delay(self) -> PodDelay | None:
        """None once it runs or has ended."""
        if self.pod is None:
            return refusal(self.refused)
        return None if self.is_running or ending_of(self.pod, self._gone) else delay_of(self.pod)

    async def ended(self) -> SandboxExit:
        while not (ending := self.pod and ending_of(self.pod, self._gone)):
            await self.next_change()
        return ending

    async def next_change(self, seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    def update(self, pod: Object, gone: bool) -> None:
        if self.pod is None or self.pod["metadata"]["uid"] == pod["metadata"]["uid"]:
            self.pod, self._gone = pod, gone
            self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


class KubernetesLauncher:
    # RLIMIT_NPROC counts all of a user's processes on a node, and a pod cannot set a limit of its own.
    count_processes = False

    def __init__(self, api: Api, settings: ClusterSettings, gateway: str, connections: Connections) -> None:
        self._connections = connections
        self._api = api
        self._settings = settings
        self._gateway = gateway
        self._jobs = f"/apis/batch/v1/namespaces/{settings.sandbox.namespace}/jobs"
        self._ours = {"labelSelector": ",".join(map("=".join, labels(settings.instance).items()))}
        self._boxes: dict[str, _JobBox] = {}
        self._removals: set[asyncio.Task[None]] = set()
        self._last_busy = -math.inf

    @property
    def waiting(self) -> list[str]:
        """Why each sandbox that waits for room does so."""
        delays = (box.delay for box in self._boxes.values() if box.refused or _was_considered(box.pod))
        return [delay.detail for delay in delays if delay and delay.kind == "no_room"]

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """It first removes what a dead controller left. Raises DareError if that controller lives."""
        lease = Lease(
            self._api, self._settings.sandbox.namespace, labels(self._settings.instance), self._gateway
        )
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(lease.held())
                await stack.enter_async_context(self._watching())
            except ApiError as error:
                remedy = "The controller needs the chart's Role in the sandbox namespace."
                raise DareError(f"Sandboxes cannot be run: {error}", remedy=remedy) from None
            yield

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[None]:
        core = f"/api/v1/namespaces/{self._settings.sandbox.namespace}"
        refusals = {"fieldSelector": "reason=FailedCreate,involvedObject.kind=Job"}
        mirrors = (
            Mirror(self._api, f"{core}/pods", self._ours, self._pod_changed),
            Mirror(self._api, f"{core}/events", refusals, self._pod_refused),
        )
        left = (await self._api.get(self._jobs, self._ours))["items"]
        await asyncio.gather(*(self._delete(found["metadata"]["name"]) for found in left))
        for mirror in mirrors:
            await mirror.load()
        watches = [asyncio.create_task(mirror.follow()) for mirror in mirrors]
        try:
            yield
        finally:
            if self._removals:
                await asyncio.wait(self._removals, timeout=_REMOVE_SECONDS)
            await cancel_all(*watches, *self._removals)

    @asynccontextmanager
    async def launch(self, launch: Launch) -> AsyncIterator[_JobBox]:
        box = _JobBox(self._settings.allow_unproven_network)
        self._boxes[box.name] = box
        cut_short = True
        try:
            async with delivering(launch.mounts, self._connections) as delivery:
                await self._start(box, job(box.name, launch, self._settings, self._gateway, delivery))
            yield box
            cut_short = False
        finally:
            removal = asyncio.create_task(self._remove(box, cut_short))
            self._removals.add(removal)
            removal.add_done_callback(self._removals.discard)
            await asyncio.wait([removal], timeout=_REMOVE_SECONDS)

    async def _start(self, box: _JobBox, body: Object) -> None:
        timer, created = StartTimer(self._settings.wait_seconds), False
        while True:
            if not created:
                # It outlives a cancellation, so that the removal cannot overtake it.
                box.creation = asyncio.create_task(self._create(box, body))
                created = await asyncio.shield(box.creation)
            if (delay := box.delay) is None:
                return
            if delay.kind == "no_room" and any(other.is_running for other in self._boxes.values()):
                self._last_busy = time.monotonic()
            if (left := timer.left(delay, self._last_busy)) <= 0:
                reason = _REASONS.get(delay.kind, "sandbox_failed")
                cause = f"The sandbox did not start: {timer.describe_expiry(delay)}"
                raise SandboxLost(reason, cause, remedy=_REMEDIES[reason])
            await box.next_change(left if created else min(left, _CREATE_AGAIN_SECONDS))

    async def _create(self, box: _JobBox, body: Object) -> bool:
        earlier = box.refused
        try:
            await self._api.create(self._jobs, body)
        except ApiError as error:
            if error.is_passing:
                raise SandboxLost("sandbox_failed", f"The sandbox's Job was not made: {error}") from None
            if not (error.status == 409 and "already exists" in error.cause):
                box.refused = error.cause
                return False
        if box.refused is earlier:  # and not the event of its pod, which can come before this reply
            box.refused = None
        return True

    async def _remove(self, box: _JobBox, cut_short: bool) -> None:
        """The supervisor exits when its wire closes. Only an agent that was cut short is waited for."""
        try:
            if box.creation:
                await asyncio.gather(box.creation, return_exceptions=True)
            if box.is_running:
                self._last_busy = time.monotonic()
            await self._delete(box.name)
            with suppress(TimeoutError):
                async with asyncio.timeout(_REMOVE_SECONDS):
                    while cut_short and box.is_running:
                        await box.next_change()
        except ApiError as error:
            log.warning("the Job %s is left to its time to live: %s", box.name, error)
        finally:
            del self._boxes[box.name]

    async def _delete(self, name: str) -> None:
        await self._api.delete(f"{self._jobs}/{name}")

    def _pod_changed(self, pod: Object, gone: bool) -> None:
        if box := self._boxes.get(pod["metadata"]["labels"].get(SANDBOX_LABEL)):
            box.update(pod, gone)

    def _pod_refused(self, event: Object, gone: bool) -> None:
        if not gone and (box := self._boxes.get(event["involvedObject"].get("name"))):
            box.refused = event.get("message", "").removeprefix("Error creating: ")
            box.wake()


def _was_considered(pod: Object | None) -> bool:
    """Every pod is without a node for a moment, before the scheduler has looked at it."""
    return bool(pod and pod.get("status", {}).get("conditions"))
