"""The trace: a pure, versioned function of the gateway's log.

Model replies are attested by the gateway. Tool results are only reported by the sandbox, so the first
report stands, and one that never arrived is None.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from darebench_core.chat.protocol import Fault, StopReason, ToolCall
from darebench_core.spec.outcomes import EndReason
from darebench_core.spec.usage import Usage
from darebench_core.trace.command import COMMAND, with_results
from darebench_core.trace.dialect import Argument, Dialect, Role
from darebench_core.trace.exchanges import (
    DEFAULT_DIALECT,
    DialectName,
    Event,
    ModelExchange,
    Origin,
    Prompted,
    content_images,
    content_text,
)
from darebench_core.trace.general import GENERAL
from darebench_core.trace.openclaw import OPENCLAW
from darebench_core.trace.toolbox import attested_calls
from darebench_core.values import Frozen, JsonObject, object_in

TRACE_VERSION = 1
MAX_ARGUMENT_DEPTH = 30

DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (OPENCLAW, GENERAL, COMMAND)}

_Place = tuple[Sequence[JsonObject], int]  # a request's messages, and an index into them


class Call(Frozen):
    """A tool call. `name` and `arguments` are the runtime's own, and the properties mean the same for all."""

    id: str
    name: str
    raw_arguments: str
    arguments: JsonObject | None  # None if the model's JSON was broken
    result: str | None = None
    images: tuple[str, ...] = ()  # data URLs that came with the result
    failed: bool = False  # the tool gave an error, or the command ended with a status other than 0
    dialect: DialectName = DEFAULT_DIALECT

    @property
    def role(self) -> Role | None:
        return DIALECTS[self.dialect].role(self.name, self.arguments or {})

    @property
    def overwrites(self) -> bool:
        """Whether it replaces the whole file at `path` with `content`, where another write only edits."""
        return DIALECTS[self.dialect].overwrites(self.name, self.arguments or {})

    @property
    def polls(self) -> bool:
        """Whether it looks in on a command that is still running."""
        return DIALECTS[self.dialect].polls(self.name, self.arguments or {})

    @property
    def closing_message(self) -> str:
        """What it tells the user, if it is a call such as `finish` that ends the agent's work."""
        return DIALECTS[self.dialect].closing_message(self.name, self.arguments or {})

    def argument(self, *meanings: Argument) -> str:
        """The first of these that the call gives as text, whatever the runtime names it, or else ""."""
        dialect, given = DIALECTS[self.dialect], self.arguments or {}
        values = (dialect.argument(self.name, given, meaning) for meaning in meanings)
        return next((value for value in values if value is not None), "")


class Step(Frozen):
    """One model request. Steps count from 1."""

    number: int
    origin: Origin = "main"
    turn: int = 0
    at: float = 0
    seconds: float = 0
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    stop: StopReason | None = None  # None if no reply reached the agent
    usage: Usage | None = None
    billed_usd: float | None = None
    served_by: str | None = None  # the back end that a router chose
    fault: Fault | None = None
    refused: EndReason | None = None
    nudged: bool = False  # the runtime asked, without tools, for a closing message that the agent left out
    # The agent asked for this model, and got the campaign's.
    asked_model: Annotated[str | None, Field(exclude_if=lambda name: name is None)] = None
    # On a turn's last step, what an agent that is a command then printed. The user sees this, not `text`.
    printed: Annotated[str, Field(exclude_if=lambda printed: not printed)] = ""

    @property
    def is_agents(self) -> bool:
        """Whether this is the agent at work, and not a summary or a call that it made on the side."""
        return self.origin == "main" or self.nudged


class Trace(Frozen):
    version: int = TRACE_VERSION
    prompts: tuple[Prompted, ...] = ()
    steps: tuple[Step, ...] = ()
    foreign_tools: tuple[str, ...] = ()  # web and MCP routes that the agent tried to call by itself

    @property
    def in_order(self) -> list[Prompted | Step]:
        """Each prompt, then the steps of its turn."""
        items: list[Prompted | Step] = [*self.prompts, *self.steps]
        return sorted(items, key=lambda item: item.turn)

    @property
    def agent_steps(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.is_agents)

    @property
    def fresh_starts(self) -> set[int]:
        """The turns that begin a conversation, other than the first."""
        return {now.turn for was, now in pairwise(self.prompts) if now.conversation != was.conversation}

    def visible_text(self, step: Step) -> str:
        """What a user would see of a step: its text, and what it said through a closing tool."""
        if step.printed:
            return step.printed
        said = (_dialect_of(self.prompts).visible_text(step.text), *(c.closing_message for c in step.calls))
        return "\n\n".join(filter(None, said))

    @property
    def final_answer(self) -> str:
        """The last thing that the agent said to the user."""
        if self.prompts and self.prompts[-1].printed:  # it may have asked the model nothing
            return self.prompts[-1].printed
        return next(filter(None, map(self.visible_text, reversed(self.agent_steps))), "")


def build_trace(log: Sequence[Event]) -> Trace:
    prompts = tuple(event for event in log if isinstance(event, Prompted))
    dialect = _dialect_of(prompts)
    log = with_results(log) if dialect is COMMAND else log
    results = dict(_results(log))
    steps: list[Step] = []
    foreign_tools: list[str] = []
    turn = 0
    for event in log:
        if isinstance(event, Prompted):
            turn = event.turn
        elif isinstance(event, ModelExchange):
            steps.append(_step(len(steps) + 1, turn, event, results, dialect))
        elif event.foreign:
            foreign_tools.append(event.tool)
    _mark_refusals(steps, log)
    last = {step.turn: at for at, step in enumerate(steps) if step.is_agents}
    for prompt in prompts:
        if prompt.printed and (at := last.get(prompt.turn)) is not None:
            steps[at] = steps[at].model_copy(update={"printed": prompt.printed})
    return Trace(prompts=prompts, steps=tuple(steps), foreign_tools=tuple(foreign_tools))


def _mark_refusals(steps: list[Step], log: Sequence[Event]) -> None:
    """A runtime may report a toolbox's error as it would any result, but the gateway knows."""
    for made in attested_calls(log):
        if made.error is not None and made.step:
            step = steps[made.step - 1]
            calls = tuple(
                it.model_copy(update={"failed": True})
                if it.name.endswith(made.name) and made.error in (it.result or "")
                else it
                for it in step.calls
            )
            steps[made.step - 1] = step.model_copy(update={"calls": calls})


def _dialect_of(prompts: Sequence[Prompted]) -> Dialect:
    return DIALECTS[prompts[0].dialect if prompts else DEFAULT_DIALECT]


def _results(log: Sequence[Event]) -> Iterator[tuple[str, _Place]]:
    """By a call's id, where its result was first reported after the call was made."""
    awaited: set[str] = set()
    for event in log:
        if not isinstance(event, ModelExchange):
            continue
        for index, message in enumerate(event.results):
            yield message["tool_call_id"], (event.results, index)
        if event.origin == "foreign":
            continue
        # New results are at the end, so reading backwards skips the history that every request repeats.
        for index in reversed(range(len(event.messages))):
            if not awaited:
                break
            message = event.messages[index]
            call_id = message.get("tool_call_id")
            if isinstance(call_id, str) and call_id in awaited and message.get("role") == "tool":
                awaited.remove(call_id)
                yield call_id, (event.messages, index)
        if reply := event.delivered:
            awaited.update(call.id for call in reply.tool_calls)


def parse_arguments(text: str) -> JsonObject | None:
    parsed = object_in(text or "{}")
    return parsed if _fits(parsed, MAX_ARGUMENT_DEPTH) else None


def _fits(value: Any, depth: int) -> bool:
    """Whether every encoder that the value may meet can take it."""
    if not isinstance(value, dict | list):
        return not isinstance(value, int) or value.bit_length() < 64
    children = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_fits(child, depth - 1) for child in children)


def _step(
    number: int, turn: int, exchange: ModelExchange, results: dict[str, _Place], dialect: Dialect
) -> Step:
    reply, imported = exchange.delivered, bool(exchange.results)
    calls = reply.tool_calls if reply else ()
    return Step(
        number=number,
        origin=exchange.origin,
        turn=turn,
        at=exchange.at,
        seconds=exchange.seconds,
        text=reply.text if reply else "",
        reasoning=reply.reasoning if reply else "",
        calls=tuple(_call(call, results.get(call.id), dialect, imported=imported) for call in calls),
        stop=reply.stop if reply else None,
        usage=exchange.usage,
        billed_usd=exchange.billed_usd,
        served_by=reply.served_by if reply else None,
        fault=exchange.fault,
        refused=exchange.refused,
        nudged=dialect.is_nudge(exchange),
        asked_model=exchange.asked_model,
    )


def _call(call: ToolCall, place: _Place | None, dialect: Dialect, *, imported: bool) -> Call:
    result, images, failed = None, [], False
    if place:
        messages, index = place
        content = messages[index].get("content")
        result = content_text(content)
        images = content_images(content) if imported else dialect.images(messages, index)
        marked = messages[index].get("failed") if imported else None
        failed = dialect.failed(call.name, result) if marked is None else marked
    return Call(
        id=call.id,
        name=call.name,
        raw_arguments=call.arguments,
        arguments=parse_arguments(call.arguments),
        result=result,
        images=tuple(images),
        failed=failed,
        dialect=dialect.name,
    )
