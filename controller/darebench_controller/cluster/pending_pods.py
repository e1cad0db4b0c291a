"""Reads from a pod's status why it is not yet running, and decides how long to wait for it.

Each kind of delay has its own limit, since a full cluster is worth an hour and a wrong image name is not.
"""

import re
import time
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from kubernetes.utils.quantity import parse_quantity

from darebench_controller.cluster.client import Object

Kind = Literal["no_pod", "refused", "no_room", "pull_failing", "no_image", "misconfigured", "starting"]

# Seconds. Waiting for room is bounded by the operator's setting instead.
_WAIT_SECONDS: dict[Kind, float] = {
    "no_pod": 600,
    "refused": 10,  # a new namespace refuses pods until its service account and quota are ready
    "pull_failing": 30,  # the kubelet tries twice more in that time
    "no_image": 0,
    "misconfigured": 10,
    "starting": 900,  # which includes the first pull on a node
}
_WAITING: dict[str, Kind] = {
    "ErrImagePull": "pull_failing",
    "ImagePullBackOff": "pull_failing",
    "RegistryUnavailable": "pull_failing",
    "ImageInspectError": "pull_failing",
    "SignatureValidationFailed": "no_image",
    "InvalidImageName": "no_image",
    "ErrImageNeverPull": "no_image",
    "CreateContainerConfigError": "misconfigured",
    "CreateContainerError": "misconfigured",
}
_QUOTA = re.compile(r"exceeded quota: .*?requested: (\S+), used: \S+, limited: (\S+)")


@dataclass(frozen=True)
class PodDelay:
    kind: Kind
    detail: str


def refusal(message: str | None) -> PodDelay:
    """The delay of a pod that does not exist, given what its creation was answered with, if anything."""
    if message is None:
        return PodDelay("no_pod", "the cluster has made no pod for it")
    if quota := _QUOTA.search(message):
        requested, limited = map(_amounts, quota.groups())
        if all(amount <= limited.get(name, amount) for name, amount in requested.items()):
            return PodDelay("no_room", f"a quota is in use: {message[quota.start() :]}")
        return PodDelay("refused", f"it is larger than a whole quota: {message[quota.start() :]}")
    return PodDelay("refused", f"the cluster refused it: {message}")


def delay_of(pod: Object) -> PodDelay:
    """For a pod that is not yet running."""
    if not pod["spec"].get("nodeName"):
        return PodDelay(
            "no_room", f"no node takes it: {condition(pod, 'PodScheduled').get('message', 'yet')}"
        )
    for container in containers(pod):
        waiting = container.get("state", {}).get("waiting", {})
        if kind := _WAITING.get(waiting.get("reason")):
            return PodDelay(kind, f"{waiting['reason']}: {waiting.get('message', '')}")
    return PodDelay("starting", f"it is still starting on the node {pod['spec']['nodeName']}")


def condition(found: Object, kind: str) -> Object:
    return next((each for each in found.get("status", {}).get("conditions", ()) if each["type"] == kind), {})


def containers(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


class StartTimer:
    """One pod's wait. The time spent in each kind of delay is added up, so that flapping ends too."""

    def __init__(self, wait_seconds: float, start_seconds: float = _WAIT_SECONDS["starting"]) -> None:
        self._seconds = _WAIT_SECONDS | {"no_room": wait_seconds, "starting": start_seconds}
        self._waited: dict[Kind, float] = defaultdict(float)
        self._kind: Kind = "no_pod"
        self._asked = time.monotonic()

    def left(self, delay: PodDelay, last_busy: float) -> float:
        """`last_busy` is when another pod of ours last had room: until then, this one is only in a queue."""
        now = time.monotonic()
        self._waited[self._kind] += now - self._asked
        self._kind, self._asked = delay.kind, now
        self._waited["no_room"] = min(self._waited["no_room"], now - last_busy)
        return self._seconds[delay.kind] - self._waited[delay.kind]

    def describe_expiry(self, delay: PodDelay) -> str:
        seconds = self._seconds[delay.kind]
        return f"after {seconds:g} s, {delay.detail}" if seconds else delay.detail


def _amounts(text: str) -> dict[str, Decimal]:
    return {name: parse_quantity(amount) for name, amount in re.findall(r"([^=,]+)=([\d.]+[A-Za-z]*)", text)}
