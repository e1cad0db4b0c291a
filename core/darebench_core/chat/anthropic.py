"""Anthropic's Messages API."""

import re

from darebench_core.chat.adapter import (
    FRESH_START,
    LATE_SYSTEM_REFUSED,
    SIGNATURE_REFUSED,
    Adapter,
    carried,
    check_ending,
    count,
    in_recorded_order,
    merged,
    output_limit,
    parts_of,
    restored,
    settings_of,
    with_params,
)
from darebench_core.chat.events import Failed, cut_short, not_the_api
from darebench_core.chat.protocol import ChatRequest, Reply, StopReason, ToolCall
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Usage
from darebench_core.values import JsonObject, canonical_json, object_in

USUAL_OUTPUT_TOKENS = 32_000  # this API requires a limit
BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 31_000}
_THOUGHTS = ("thinking", "redacted_thinking")
_STOPS: dict[str, StopReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


def _body(spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> JsonObject:
    limit = output_limit(spec, request) or _usual_limit(spec)
    system, messages = _conversation(request, without)
    body: JsonObject = {"model": spec.model_id, "max_tokens": limit, "messages": messages, "stream": True}
    body |= _thinking(spec, limit, without)
    if system:
        body["system"] = system
    if request.tools:
        body["tools"] = [_tool(tool["function"], request) for tool in request.tools]
    if request.json_schema and "response_format" not in without:
        body.setdefault("output_config", {})["format"] = {
            "type": "json_schema",
            "schema": request.json_schema,
        }
    if request.temperature is not None and "temperature" not in without:
        body["temperature"] = request.temperature
    return with_params(merged(body, _settings(request)), spec)


def _usual_limit(spec: ModelSpec) -> int:
    return min(USUAL_OUTPUT_TOKENS, (spec.context_window or 2**20) // 4)


def _settings(request: ChatRequest) -> JsonObject:
    given = settings_of(request, "stop", "tool_choice", "parallel_tool_calls", "response_format")
    fields = settings_of(request, "top_p", "top_k") | {"stop_sequences": given.get("stop")}
    if shape := given.get("response_format"):
        fields["output_config"] = {
            "format": {"type": "json_schema", "schema": shape["json_schema"]["schema"]}
        }
    if given.keys() & {"tool_choice", "parallel_tool_calls"}:
        match given.get("tool_choice", "auto"):
            case {"function": {"name": name}}:
                choice: JsonObject = {"type": "tool", "name": name}
            case kind:
                choice = {"type": "any" if kind == "required" else kind}
        if given.get("parallel_tool_calls") is False and choice["type"] != "none":
            choice["disable_parallel_tool_use"] = True
        fields["tool_choice"] = choice
    return fields


def _passed(body: JsonObject, spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> None:
    body["max_tokens"] = limit = output_limit(spec, request) or _usual_limit(spec)
    body |= merged(body, _thinking(spec, limit, without))
    thinking = body.get("thinking") or {}
    if (thinking.get("budget_tokens") or 0) >= limit:  # the campaign's limit is lower than the agent's
        budget = max(1024, limit * 4 // 5)
        body["thinking"] = thinking | {"budget_tokens": budget} if budget < limit else {"type": "disabled"}
    is_off = (body.get("thinking") or {}).get("type", "disabled") == "disabled"
    if (is_off or "hints" in without) and (managed := body.pop("context_management", None)):
        # An edit of thinking is refused where there is none.
        edits = [
            edit
            for edit in managed.get("edits") or []
            if not (keeps_all_thinking(edit) or (is_off and edit["type"].startswith("clear_thinking")))
        ]
        body |= {"context_management": managed | {"edits": edits}} if edits else {}
    if "late_system" in without:
        body["messages"] = [
            {"role": "user", "content": parts_of(turn)} if turn["role"] == "system" else turn
            for turn in body["messages"]
        ]
    if FRESH_START in without:
        body["messages"] = [turn for turn in map(_unthinking, body["messages"]) if turn.get("content") != []]


def _unthinking(turn: JsonObject) -> JsonObject:
    if not isinstance(turn.get("content"), list):
        return turn
    return turn | {"content": [block for block in turn["content"] if block["type"] not in _THOUGHTS]}


def keeps_all_thinking(edit: JsonObject) -> bool:
    return bool(edit["type"].startswith("clear_thinking") and edit.get("keep") in ("all", {"type": "all"}))


def _thinking(spec: ModelSpec, limit: int, without: frozenset[str]) -> JsonObject:
    if spec.reasoning is None:
        return {}
    if spec.reasoning == "off":
        return {"thinking": {"type": "disabled"}}
    if "adaptive" not in without:
        shown = {} if "display" in without else {"display": "summarized"}
        effort = "low" if spec.reasoning == "minimal" else spec.reasoning
        return {"thinking": {"type": "adaptive", **shown}, "output_config": {"effort": effort}}
    # Older models take a budget, which must be 1,024 at least and leave room for the answer.
    budget = max(1024, min(BUDGETS[spec.reasoning], limit * 4 // 5))
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget < limit else {}


def _tool(function: JsonObject, request: ChatRequest) -> JsonObject:
    schema = {"type": "object"} | (function.get("parameters") or {})
    tool = {"name": function["name"], "description": function.get("description", ""), "input_schema": schema}
    return tool | ({"strict": True} if request.original and function.get("strict") else {})


def _conversation(request: ChatRequest, without: frozenset[str]) -> tuple[list[JsonObject], list[JsonObject]]:
    # A request with no tools has no next turn, so writing it to the cache would only cost more.
    last = len(request.messages) - 1
    marked = {0, last - 1, last} if request.tools and "cache_control" not in without else set()
    system: list[JsonObject] = []
    turns: list[JsonObject] = []
    for index, (message, reply) in enumerate(restored(request, without)):
        role = "assistant" if message["role"] == "assistant" else "user"
        blocks = _said(message, reply) if role == "assistant" else _told(message)
        if index in marked and blocks:
            blocks[-1] = blocks[-1] | {"cache_control": {"type": "ephemeral"}}
        if message["role"] in ("system", "developer") and not turns:
            system += blocks
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    for turn in turns:  # results must come first, though an image may have been sent between two of them
        turn["content"].sort(key=lambda block: block["type"] != "tool_result")
    return system, turns


def _told(message: JsonObject) -> list[JsonObject]:
    blocks = [_block(part) for part in parts_of(message)]
    if message["role"] != "tool":
        return blocks
    return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": blocks or ""}]


def _block(part: JsonObject) -> JsonObject:
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    is_file = part["type"] == "file"
    url = part["file"]["file_data"] if is_file else part["image_url"]["url"]
    if inline := re.match(r"data:([^;,]+);base64,", url):
        source = {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}
        return {"type": "document" if is_file else "image", "source": source}
    return {"type": "image", "source": {"type": "url", "url": url}}


def _said(message: JsonObject, reply: Reply | None) -> list[JsonObject]:
    calls = [
        {
            "type": "tool_use",
            "id": call["id"],
            "name": call["function"]["name"],
            "input": input_of(call["function"]["arguments"]),
        }
        for call in message.get("tool_calls") or []
    ]
    recorded = carried(reply).get("blocks", [])
    thoughts = [block for block in recorded if block["type"] in _THOUGHTS]
    blocks = in_recorded_order(recorded, calls, "id") or [*thoughts, *map(_block, parts_of(message)), *calls]
    while blocks and blocks[-1]["type"] in _THOUGHTS:  # a turn that ends in thinking is refused
        blocks.pop()
    return blocks


def input_of(written: str) -> JsonObject:
    """This API has no way to say that a call's arguments were broken."""
    return object_in(written) or {}


def _usage(raw: JsonObject) -> Usage | None:
    fresh, output = count(raw, "input_tokens"), count(raw, "output_tokens")
    if fresh is None or output is None:
        return None
    read, written = count(raw, "cache_read_input_tokens"), count(raw, "cache_creation_input_tokens")
    usage = Usage(input=fresh, output=output, cache_read=read or 0, cache_write=written or 0)
    return usage if usage.total else None


class _MessagesReader:
    def __init__(self) -> None:
        self.written = 0
        self.raw_usage: JsonObject | None = None
        self._message: JsonObject = {}
        self._blocks: dict[int, JsonObject] = {}
        self._pieces: dict[int, dict[str, list[str]]] = {}

    @property
    def usage(self) -> Usage | None:
        """The first event's count of output is only that of the first token."""
        return _usage(self.raw_usage or {}) if self._message.get("stop_reason") else None

    def feed(self, event: JsonObject) -> None:
        if event.get("error"):
            raise Failed(event)
        match event.get("type"):
            case "message_start" | "message":
                self._message = dict(event.get("message", event))
                self._count(self._message.get("usage") or {})
                self._blocks = dict(enumerate(self._message.get("content") or []))
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for name in {"text", "thinking", "signature", "partial_json"} & event["delta"].keys():
                    piece = event["delta"][name]
                    self._pieces.setdefault(event["index"], {}).setdefault(name, []).append(piece)
                    self.written += len(piece)
                if citation := event["delta"].get("citation"):
                    block = self._blocks[event["index"]]
                    block["citations"] = [*(block.get("citations") or []), citation]
            case "message_delta":
                self._message |= event["delta"]
                if edits := event.get("context_management"):
                    self._message["context_management"] = edits
                self._count(event.get("usage") or {})

    def _count(self, counts: JsonObject) -> None:
        """They are running totals, so a later zero, which proxies send, only means "not said"."""
        for name, value in counts.items():
            known = self.raw_usage = self.raw_usage or {}
            if value or known.get(name) is None:
                known[name] = value

    def finish(self) -> Reply:
        if not self._message:
            raise not_the_api("it has no message")
        if not self._message.get("stop_reason"):
            raise cut_short()
        check_ending(self._message["stop_reason"], self._message.get("native_finish_reason"))
        blocks = [self._whole(index) for index in sorted(self._blocks)]
        calls = tuple(_call(block) for block in blocks if block["type"] == "tool_use")
        stop = _STOPS.get(self._message["stop_reason"], "tool_calls" if calls else "stop")
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            reasoning="\n\n".join(filter(None, (block.get("thinking") for block in blocks))),
            tool_calls=calls,
            stop=stop,
            usage=self.usage,
            raw_usage=self.raw_usage,
            served_model=self._message.get("model"),
            served_by=self._message.get("provider"),
            carry={
                "ids": [call.id for call in calls],
                "blocks": [kept for block in blocks if (kept := _kept(block, stop))],
            },
        )

    def native(self) -> JsonObject:
        blocks = [self._whole(index) for index in sorted(self._blocks)]
        for block in blocks:
            if written := block.pop("partial_json", None):
                block["input"] = input_of(written)
        kept = ("stop_reason", "stop_sequence", "context_management")
        return {"content": blocks} | {name: self._message[name] for name in kept if name in self._message}

    def _whole(self, index: int) -> JsonObject:
        block = self._blocks[index]
        pieces = self._pieces.get(index, {})
        return block | {name: (block.get(name) or "") + "".join(texts) for name, texts in pieces.items()}


def _call(block: JsonObject) -> ToolCall:
    arguments = block.get("partial_json") or canonical_json(block.get("input") or {}).decode()
    return ToolCall(id=block["id"], name=block["name"], arguments=arguments)


def _kept(block: JsonObject, stop: StopReason) -> JsonObject | None:
    """What goes back with this turn. Thinking that was cut off has no signature, and would be refused."""
    match block["type"]:
        case "thinking" if block.get("signature") or stop != "length":
            return {
                "type": "thinking",
                "thinking": block["thinking"],
                "signature": block.get("signature", ""),
            }
        case "redacted_thinking":
            return {"type": "redacted_thinking", "data": block["data"]}
        case "text" if block["text"].strip():
            return {"type": "text", "text": block["text"]}
        case "tool_use":
            return {"type": "tool_use", "id": block["id"]}
    return None


ANTHROPIC = Adapter(
    path="/messages",
    body=_body,
    passed=_passed,
    reader=_MessagesReader,
    optional={
        FRESH_START: SIGNATURE_REFUSED,
        "display": r"\bdisplay\b",
        # "In adaptive mode" is how a temperature or a top_p is refused.
        "adaptive": r"adaptive(?! mode)|support the effort|output_config(\.effort)?: extra",
        "temperature": r"temperature",
        "response_format": r"output.(config|format)|schema|structured.output|grammar",
        "cache_control": r"cache_control",
        "late_system": LATE_SYSTEM_REFUSED,
    },
)
