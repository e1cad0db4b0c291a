"""What the gateway asks of a tool service, and what it gives one to work with."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import httpx

from darebench_core.spec.outcomes import EndReason
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import Task
from darebench_core.trace.exchanges import ToolEffect, ToolExchange
from darebench_core.values import JsonObject

# For a task with no corpus. Earlier exchanges also stand in for an MCP server that the operator lacks.
WebMode = Literal["off", "live"] | tuple[ToolExchange, ...]
Refund = Callable[[float], None]  # gives seconds back to the task's clock

_LONGEST_WAIT_SECONDS = 60


class ToolsDown(Exception):
    """A tool service is down, so the attempt would not be a fair one."""

    def __init__(self, cause: str, reason: EndReason = "web_down") -> None:
        super().__init__(cause)
        self.reason: EndReason = reason


class AttestedAnswer(dict[str, Any]):
    """An answer with what only the record is told. No server's JSON can pass for one."""

    effect: ToolEffect


@dataclass(frozen=True)
class ToolContext:
    task: Task
    allowed: Collection[str]  # the built-in tools that both the task and the model allow
    web: WebMode
    operator: OperatorTools
    refund: Refund

    @property
    def earlier(self) -> tuple[ToolExchange, ...]:
        """The recorded exchanges to answer from, if this attempt repeats others."""
        return self.web if isinstance(self.web, tuple) else ()

    @property
    def has_web(self) -> bool:
        """Whether the web tools could find anything."""
        seen = any(exchange.tool.startswith("web_") for exchange in self.earlier)
        return bool(self.task.corpus) or self.task.live_web or self.web == "live" or seen


class ToolService(Protocol):
    """Made anew for each attempt, so that no state passes from one to the next."""

    @property
    def tools(self) -> Collection[str]:
        """What it serves for this task: NAME at /tools/NAME, and mcp:NAME as JSON-RPC at /mcp/NAME."""

    async def call(self, tool: str, request: JsonObject) -> JsonObject:
        """A bad request gets an answer that says so. Raises ToolsDown for a fault that is not the agent's."""

    async def aclose(self) -> None:
        """Called once, however the attempt ends."""


ToolServiceFactory = Callable[[ToolContext], ToolService]


def retry_after(response: httpx.Response) -> float:
    """The seconds that a busy server asks for, or 0."""
    asked = response.headers.get("retry-after", "")
    return min(float(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0


async def pause(seconds: float, refund: Refund) -> None:
    """Wait for a busy server, at no cost to the task."""
    refund(seconds)  # first, or the deadline could pass meanwhile
    await asyncio.sleep(seconds)
