"""Opens the Kubernetes back end, which starts no sandbox until a canary has found the network closed."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from darebench_controller.cluster.client import open_api
from darebench_controller.cluster.settings import gateway_host, load_cluster_settings
from darebench_controller.sandbox.cache.toolchain import Say
from darebench_controller.sandbox.connections import Connections
from darebench_controller.sandbox.kubernetes import canary
from darebench_controller.sandbox.kubernetes.launcher import KubernetesLauncher
from darebench_controller.sandbox.launched import LaunchedSandboxes
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_controller.sandbox.supervised import SupervisedSandbox
from darebench_core.errors import DareError
from darebench_core.spec.outcomes import MAX_ATTEMPTS

_REFUSAL_KEPT_SECONDS = 60
_PASSING = ("evicted", "node_lost")


@dataclass(frozen=True)
class Ports:
    host: str
    gateway: int
    canary: int


class NetworkProof:
    """What the canaries have shown of the cluster's network. Every campaign and environment shares it."""

    def __init__(self, sandboxes: LaunchedSandboxes, ports: Ports, waived: bool) -> None:
        self._sandboxes = sandboxes
        self._ports = ports
        self._waived = waived
        self._proven: canary.Isolation | None = None
        self._failure: SandboxLost | None = None  # of the last canary
        self._sent_at = -math.inf
        self._proving = asyncio.Lock()

    async def renew(self, say: Say) -> None:
        if self._waived:
            say("warning: the operator has waived the network canary, so every result says `unproven`.")
            return
        say("Checking that sandboxes cannot reach the network.")
        await self._prove(since=time.monotonic())

    async def require(self) -> None:
        """A canary that got through also stops the campaigns that an earlier one let in."""
        if not self._waived and self._proven is None:
            await self._prove(since=time.monotonic() - _REFUSAL_KEPT_SECONDS)

    async def until_blocked(self, sandbox: SupervisedSandbox) -> None:
        """Where the policy is applied late, each new pod can reach the network for a moment."""
        if self._proven == "blocked_late":
            await self._probe(sandbox)

    async def _prove(self, since: float) -> None:
        """Those who ask together share one canary."""
        async with self._proving:
            if self._sent_at < since:
                try:
                    found = await self._send_canary()
                    # A cluster that was late once may be so again.
                    self._proven = self._proven if self._proven == "blocked_late" else found
                    self._failure = None
                except canary.NotIsolated as lost:
                    self._proven, self._failure = None, lost
                except SandboxLost as lost:
                    self._failure = lost
                self._sent_at = time.monotonic()
            if failure := self._failure:
                raise SandboxLost(failure.reason, failure.cause, remedy=failure.remedy)

    async def _send_canary(self) -> canary.Isolation:
        tries = 0
        while True:
            try:
                async with self._sandboxes.open("canary") as sandbox:
                    return await self._probe(sandbox)
            except SandboxLost as lost:
                tries += 1
                if lost.reason not in _PASSING or tries == MAX_ATTEMPTS:
                    raise

    async def _probe(self, sandbox: SupervisedSandbox) -> canary.Isolation:
        return await canary.probe(sandbox, self._ports.host, self._ports.gateway, self._ports.canary)


@dataclass(frozen=True, kw_only=True)
class KubernetesSandboxes(LaunchedSandboxes):
    launcher: KubernetesLauncher
    ports: Ports
    proof: NetworkProof

    async def prove_isolation(self, say: Say) -> None:
        await self.proof.renew(say)

    @asynccontextmanager
    async def open(self, run_id: str) -> AsyncIterator[SupervisedSandbox]:
        await self.proof.require()
        async with super().open(run_id) as sandbox:
            await self.proof.until_blocked(sandbox)
            yield sandbox


@asynccontextmanager
async def kubernetes_sandboxes(limits: SandboxLimits) -> AsyncIterator[KubernetesSandboxes]:
    settings, host, connections = load_cluster_settings(), gateway_host(), Connections()
    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(open_api())
        try:
            gateway = await connections.listen_tcp(host, settings.gateway_port)
            stack.callback(gateway.close)
            canary_target = await asyncio.start_server(
                lambda _, writer: writer.close(), host, settings.canary_port
            )
            stack.callback(canary_target.close)
        except OSError as error:
            remedy = "DAREBENCH_GATEWAY_HOST must be an address of this machine, and the ports free."
            raise DareError(f"Sandboxes cannot be listened for: {error}", remedy=remedy) from None
        ports = Ports(host, gateway.sockets[0].getsockname()[1], canary_target.sockets[0].getsockname()[1])
        launcher = KubernetesLauncher(api, settings, f"{host}:{ports.gateway}", connections)
        await stack.enter_async_context(launcher.watching())
        proof = NetworkProof(
            LaunchedSandboxes(launcher, connections, limits), ports, settings.allow_unproven_network
        )
        yield KubernetesSandboxes(
            launcher=launcher, connections=connections, limits=limits, ports=ports, proof=proof
        )
