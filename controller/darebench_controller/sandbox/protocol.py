"""What the rest of the controller knows of a sandbox, whichever back end runs it."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from darebench_core.errors import DareError
from darebench_core.grading.code_jobs import CodeRunner
from darebench_core.spec.environment import Environment
from darebench_core.spec.outcomes import EndReason
from darebench_core.spec.task import Task
from darebench_core.spec.workspace import File, Workspace
from darebench_core.trace.attempt import SandboxInfo
from darebench_sandbox.layout import AGENT_PORT as AGENT_PORT
from darebench_sandbox.layout import PACKAGE as PACKAGE
from darebench_sandbox.layout import STATE as STATE
from darebench_sandbox.layout import WORKSPACE as WORKSPACE


class SandboxLost(DareError):
    """The sandbox would not start, or ended before it was told to.

    Until the first command starts, `reason` is always a fault of the infrastructure.
    """

    def __init__(self, reason: EndReason, cause: str, *, remedy: str | None = None) -> None:
        super().__init__(cause, remedy=remedy)
        self.reason: EndReason = reason


@dataclass(frozen=True)
class AgentRequest:
    method: str
    path: str
    headers: Mapping[str, str]  # with lower-case names
    body: bytes


@dataclass(frozen=True)
class AgentResponse:
    status: int
    body: bytes
    content_type: str = "application/json"


AgentRoutes = Callable[[AgentRequest], Awaitable[AgentResponse]]


@dataclass(frozen=True)
class Command:
    """A process that starts in the workspace, with the toolchain on its PATH."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    state_files: tuple[File, ...] = ()  # written under STATE just before it starts


@dataclass(frozen=True)
class Exit:
    code: int  # negative for a signal
    stdout: str  # the end of each stream, capped
    stderr: str
    exhausted: Literal["out_of_memory", "out_of_disk"] | None = None  # the likely cause, if it failed


class Sandbox(Protocol):
    """One fresh sandbox, for one attempt. Every method raises SandboxLost if it is gone."""

    @property
    def info(self) -> SandboxInfo: ...

    def serve(self, routes: AgentRoutes | None) -> None:
        """Answer what arrives on AGENT_PORT with `routes`. None closes the way out, as it is at first."""

    async def forward(self, port: int, to: "Sandbox") -> None:
        """From now on, a connection to this port of its loopback reaches the same port of another's. Once."""

    async def stage(self, workspace: tuple[File, ...] = (), state: tuple[File, ...] = ()) -> None:
        """Write files, with fixed time stamps. It may be called while a command runs."""

    async def run(self, command: Command) -> Exit:
        """Wait for a command to end. The caller owns the deadline: it cancels this, then collects."""

    async def collect(self, task: Task | None = None) -> Workspace:
        """Close the way out, end every process, and only then read the workspace. Once.

        If not everything fits, what `task` asks for comes first.
        """


class Sandboxes(CodeRunner, Protocol):
    """Fresh sandboxes that all hold one environment, which at first is the base toolchain."""

    def within(self, environment: Environment) -> "Sandboxes":
        """The same back end with this environment over its own. It starts nothing, and needs no closing."""

    def mounting(self, layers: Mapping[str, Path]) -> "Sandboxes":
        """The same, with these layers read-only at these paths. They change no variable."""

    async def prepare(self, say: Callable[[str], None]) -> None:
        """Build now what `open` would have to build. Raises BadInput if the environment cannot be built."""

    def open(self, run_id: str) -> AbstractAsyncContextManager[Sandbox]:
        """Leaving the context removes the sandbox within a bounded time, also when cancelled."""


@runtime_checkable
class Provable(Protocol):
    """A back end whose isolation is another system's promise, and so is tried before each campaign."""

    async def prove_isolation(self, say: Callable[[str], None]) -> None:
        """Raises DareError if a sandbox can reach what it must not."""
