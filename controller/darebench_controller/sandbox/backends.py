"""Choosing a back end. There is no unsandboxed mode, and no fallback to one."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace

from darebench_controller.sandbox.bubblewrap.backend import bubblewrap_sandboxes
from darebench_controller.sandbox.bubblewrap.host import BubblewrapBlocked
from darebench_controller.sandbox.cache.toolchain import Say
from darebench_controller.sandbox.launched import LaunchedSandboxes
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_controller.sandbox.protocol import Sandboxes
from darebench_controller.sandbox.supervised import SupervisedSandbox
from darebench_core.errors import DareError
from darebench_core.spec.campaign import SandboxKind
from darebench_sandbox.toolchain.install import Progress


@dataclass(frozen=True)
class SandboxSettings:
    limits: SandboxLimits = field(default_factory=SandboxLimits)
    progress: Progress | None = None  # of a first use's install; it may be called from another thread


@dataclass(frozen=True, kw_only=True)
class _DockerForImages(LaunchedSandboxes):
    """What `auto` gives where bubblewrap works: Docker is opened only when a task brings an image."""

    docker: Callable[[], Awaitable[LaunchedSandboxes]]

    @asynccontextmanager
    async def open(self, run_id: str) -> AsyncIterator[SupervisedSandbox]:
        if self.environment.has_image:
            opening = replace(await self.docker(), environment=self.environment, mounts=self.mounts).open(
                run_id
            )
        else:
            opening = super().open(run_id)
        async with opening as sandbox:
            yield sandbox


@asynccontextmanager
async def open_sandboxes(
    kind: SandboxKind, say: Say, settings: SandboxSettings | None = None
) -> AsyncIterator[Sandboxes]:
    """Raises DareError, with the cure, if this machine cannot run that kind."""
    settings = settings or SandboxSettings()
    async with AsyncExitStack() as stack:
        match kind:
            case "auto":
                yield await _first_that_works(stack, say, settings)
            case "bubblewrap":
                yield await bubblewrap_sandboxes(settings.limits, say, settings.progress)
            case "docker":
                yield await _docker(stack, settings)
            case "kubernetes":
                from darebench_controller.sandbox.kubernetes.backend import kubernetes_sandboxes

                yield await stack.enter_async_context(kubernetes_sandboxes(settings.limits))


async def _first_that_works(stack: AsyncExitStack, say: Say, settings: SandboxSettings) -> Sandboxes:
    opened: list[LaunchedSandboxes] = []
    opening = asyncio.Lock()

    async def docker() -> LaunchedSandboxes:
        async with opening:
            if not opened:
                opened.append(await _docker(stack, settings))
        return opened[0]

    try:
        first = await bubblewrap_sandboxes(settings.limits, say, settings.progress)
        return _DockerForImages(first.launcher, first.connections, first.limits, docker=docker)
    except BubblewrapBlocked as blocked:
        try:
            sandboxes = await _docker(stack, settings)
        except DareError as error:
            remedy = f"{blocked.remedy}\nDocker was tried too. {error}"
            raise BubblewrapBlocked(blocked.cause, remedy=remedy) from None
    say("bubblewrap cannot run here, so the sandboxes are Docker containers.")
    return sandboxes


async def _docker(stack: AsyncExitStack, settings: SandboxSettings) -> LaunchedSandboxes:
    from darebench_controller.sandbox.docker.backend import docker_sandboxes

    return await stack.enter_async_context(docker_sandboxes(settings.limits))
