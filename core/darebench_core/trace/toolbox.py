"""The calls to a task's toolbox. The gateway made them itself, so unlike other results these are attested."""

from collections.abc import Iterable
from typing import Any

from darebench_core.grading.code_jobs import Witnessed
from darebench_core.spec.toolbox import FaultKind, FinalState
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import Event, ModelExchange, Prompted, ToolExchange, content_text
from darebench_core.values import Frozen, JsonObject, parse_json


class AttestedCall(Frozen):
    tool: str  # the function's name
    name: str  # as it was offered: desk__cancel_policy
    arguments: JsonObject
    result: Any  # what the function returned, or None if the agent got an error
    error: str | None
    fault: FaultKind | None
    changed: bool  # whether it changed the state
    turn: int
    step: int  # the latest model request before it


def attested_calls(log: Iterable[Event]) -> list[AttestedCall]:
    calls = []
    turn = step = 0
    for event in log:
        if isinstance(event, Prompted):
            turn = event.turn
        elif isinstance(event, ModelExchange):
            step += 1
        elif isinstance(event, ToolExchange) and (effect := event.effect):
            asked, answer = event.request["params"], (event.response or {}).get("result")
            text = content_text(answer["content"]) if answer else "The run has ended."
            failed = not answer or answer["isError"]
            call = AttestedCall(
                tool=asked["name"],
                name=f"{event.tool.removeprefix('mcp:')}__{asked['name']}",
                arguments=asked.get("arguments") or {},
                result=None if failed else parse_json(text) if effect.is_json else text,
                error=text if failed else None,
                fault=effect.fault,
                changed=effect.changed,
                turn=turn,
                step=step,
            )
            calls.append(call)
    return calls


def effects_by_step(log: Iterable[Event]) -> dict[int, list[str]]:
    """In words, what a trace's results do not show: the faults that were injected, and the changes."""
    effects: dict[int, list[str]] = {}
    for call in attested_calls(log):
        if call.fault:
            effects.setdefault(call.step, []).append(f"{call.tool} met an injected fault: {call.fault}")
        if call.changed:
            effects.setdefault(call.step, []).append(f"{call.tool} changed the state")
    return effects


def witnessed(attempt: Attempt) -> Witnessed:
    return Witnessed(
        final=attempt.final or FinalState(),
        calls=tuple(call.model_dump() for call in attested_calls(attempt.log)),
        printed={it.turn: it.printed for it in attempt.log if isinstance(it, Prompted) and it.printed},
    )
