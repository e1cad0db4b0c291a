"""OpenAI's Responses API, used without state: nothing is stored there, and reasoning comes back encrypted."""

from darebench_core.chat.adapter import (
    FRESH_START,
    SIGNATURE_REFUSED,
    Adapter,
    carried,
    check_ending,
    count,
    in_recorded_order,
    output_limit,
    parts_of,
    restored,
    settings_of,
    text_of,
    with_params,
)
from darebench_core.chat.events import Failed, cut_short, not_the_api
from darebench_core.chat.protocol import ChatRequest, Reply, StopReason, ToolCall
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Usage
from darebench_core.values import JsonObject, canonical_json

LEAST_OUTPUT_TOKENS = 16  # a lower limit is refused
ENCRYPTED_REASONING = "reasoning.encrypted_content"
# The tools that this API defines and the agent runs. A call to one is an item of the type NAME_call.
AGENTS_TOOLS = ("local_shell", "shell", "apply_patch", "computer", "tool_search")
_SENT_BACK = {
    "reasoning": ("type", "id", "summary", "content", "encrypted_content"),
    "message": ("type", "id", "role", "status", "content", "phase"),
    "function_call": ("type", "id", "call_id"),
}


def _body(spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> JsonObject:
    items = [item for message, reply in restored(request, without) for item in _items(message, reply)]
    body: JsonObject = {"model": spec.model_id, "input": items, "stream": True}
    ours: JsonObject = {
        "store": False,
        "include": [ENCRYPTED_REASONING],
        "temperature": request.temperature,
    }
    body |= {name: value for name, value in ours.items() if value is not None and name not in without}
    if request.tools:
        # Unless told otherwise this API makes every argument required, which changes what a tool is.
        body["tools"] = [
            {"type": "function", "parameters": None}
            | tool["function"]
            | {"strict": bool(request.original and tool["function"].get("strict"))}
            for tool in request.tools
        ]
    if limit := output_limit(spec, request):
        body["max_output_tokens"] = max(limit, LEAST_OUTPUT_TOKENS)
    if request.json_schema and "response_format" not in without:
        shape = {"type": "json_schema", "name": "reply", "schema": request.json_schema, "strict": False}
        body["text"] = {"format": shape}
    return with_params(body | _reasoning(spec, without) | _settings(request), spec)


def _reasoning(spec: ModelSpec, without: frozenset[str]) -> JsonObject:
    if spec.reasoning == "off":
        return {"reasoning": {"effort": "none"}}
    shown = {} if "summary" in without else {"summary": "auto"}
    return {"reasoning": {"effort": spec.reasoning, **shown}} if spec.reasoning else {}


def _settings(request: ChatRequest) -> JsonObject:
    fields = settings_of(request, "tool_choice", "parallel_tool_calls", "top_p", "response_format")
    if isinstance(choice := fields.get("tool_choice"), dict):
        fields["tool_choice"] = {"type": "function", "name": choice["function"]["name"]}
    text = settings_of(request, "verbosity")
    if shape := fields.pop("response_format", None):
        text["format"] = {"type": shape["type"], **shape.get("json_schema", {})}
    return fields | ({"text": text} if text else {})


def _passed(body: JsonObject, spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> None:
    body |= _reasoning(spec, without)
    if FRESH_START in without and isinstance(body["input"], list):
        # An item that has its id is refused without the reasoning that came before it.
        rest = (item for item in body["input"] if item.get("type") != "reasoning")
        body["input"] = [{name: value for name, value in item.items() if name != "id"} for item in rest]
    if "hints" in without and isinstance(body["input"], list):
        body["input"] = [_unlabelled(item) for item in body["input"]]
    for name in ("max_output_tokens", "store"):
        body.pop(name, None)
    if limit := output_limit(spec, request):
        body["max_output_tokens"] = max(limit, LEAST_OUTPUT_TOKENS)
    if "store" not in without:
        body["store"] = False
    # With nothing stored, reasoning can come back in the next request only in this form.
    included = [name for name in body.pop("include", None) or [] if name != ENCRYPTED_REASONING]
    if included := included + ([] if "include" in without else [ENCRYPTED_REASONING]):
        body["include"] = included


def _unlabelled(item: JsonObject) -> JsonObject:
    """Codex gives ids to its own messages too, and writes null for what an item lacks."""
    is_agents = item.get("role", "assistant") != "assistant"
    return {
        name: value for name, value in item.items() if value is not None and not (is_agents and name == "id")
    }


def _items(message: JsonObject, reply: Reply | None) -> list[JsonObject]:
    if message["role"] == "assistant":
        return _said(message, reply)
    parts = [_part(part) for part in parts_of(message)]
    content = text_of(message) if all(part["type"] == "input_text" for part in parts) else parts
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    return [{"type": "message", "role": message["role"], "content": content}]


def _part(part: JsonObject) -> JsonObject:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    if part["type"] == "file":
        return {"type": "input_file", **part["file"]}
    image = part["image_url"]
    return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail") or "auto"}


def _said(message: JsonObject, reply: Reply | None) -> list[JsonObject]:
    calls = [
        {"type": "function_call", "call_id": call["id"]}
        | {name: call["function"][name] for name in ("name", "arguments")}
        for call in message.get("tool_calls") or []
    ]
    text = [{"type": "message", "role": "assistant", "content": said}] if (said := text_of(message)) else []
    return in_recorded_order(carried(reply).get("items", []), calls, "call_id") or [*text, *calls]


def _usage(raw: JsonObject | None) -> Usage | None:
    prompt, output = count(raw, "input_tokens"), count(raw, "output_tokens")
    if prompt is None or output is None or prompt + output == 0:
        return None
    read = count(raw, "input_tokens_details", "cached_tokens") or 0
    written = count(raw, "input_tokens_details", "cache_write_tokens") or 0
    return Usage(input=max(0, prompt - read - written), output=output, cache_read=read, cache_write=written)


class _ResponseReader:
    """The last event holds the whole reply, so the deltas before it are not needed."""

    def __init__(self) -> None:
        self.written = 0
        self.raw_usage: JsonObject | None = None
        self._began = False
        self._done_items: list[JsonObject] = []
        self._response: JsonObject | None = None

    @property
    def usage(self) -> Usage | None:
        return _usage(self.raw_usage)

    def feed(self, event: JsonObject) -> None:
        kind = event.get("type") or ""
        response = event if event.get("object") == "response" else event.get("response") or {}
        if isinstance(response.get("usage"), dict):
            self.raw_usage = response["usage"]
        if response:
            failed = response.get("error") or response.get("status") == "failed"
            reasons = response.get("status"), _why_incomplete(response), response.get("native_finish_reason")
            check_ending(*reasons, error=_failure(response) if failed else None)
        if kind == "error" or event.get("error"):
            raise Failed(event.get("error") or event)
        if isinstance(event.get("delta"), str):
            self.written += len(event["delta"])
        self._began |= kind.startswith("response.")
        if kind == "response.output_item.done":
            self._done_items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete") or response is event:
            self._response = response

    def finish(self) -> Reply:
        if self._response is None:
            raise cut_short() if self._began else not_the_api("it has no response")
        response = self._response
        items = response.get("output") or self._done_items
        calls = tuple(call for item in items if (call := call_of(item)))
        thoughts = (part for item in _of_type(items, "reasoning") for part in _shown_thoughts(item))
        return Reply(
            text="\n\n".join(filter(None, map(_text, _of_type(items, "message")))),
            reasoning="\n\n".join(part["text"] for part in thoughts),
            tool_calls=calls,
            stop=_stop(response, calls),
            usage=self.usage,
            raw_usage=self.raw_usage,
            served_model=response.get("model"),
            served_by=response.get("provider"),
            carry={"ids": [call.id for call in calls], "items": _kept(items)},
        )

    def native(self) -> JsonObject:
        return {"output": (self._response or {}).get("output") or self._done_items}


def call_of(item: JsonObject) -> ToolCall | None:
    """The call that an item makes, if any. The record knows only functions, so each kind is put as one."""
    kind = item["type"].removesuffix("_call")
    if kind == "function":
        arguments = item.get("arguments") or ""
    elif kind == "custom_tool":
        arguments = canonical_json({"input": item["input"]}).decode()
    elif kind in AGENTS_TOOLS:
        given = next(filter(None, map(item.get, ("action", "operation", "arguments"))), None)
        arguments = canonical_json(given or {"actions": item.get("actions")}).decode()
    else:
        return None
    name = kind if kind in AGENTS_TOOLS else full_name(item.get("namespace"), item["name"])
    return ToolCall(id=item["call_id"], name=name, arguments=arguments)


def full_name(namespace: str | None, name: str) -> str:
    return f"{namespace.rstrip('_')}__{name}" if namespace and namespace != "functions" else name


def _failure(response: JsonObject) -> object:
    """OpenRouter puts the exact cause beside the error."""
    error = response.get("error") or {"message": "the response failed"}
    return {"error_type": response.get("error_type")} | error if isinstance(error, dict) else error


def _text(message: JsonObject) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in message["content"])


def _of_type(items: list[JsonObject], kind: str) -> list[JsonObject]:
    return [item for item in items if item["type"] == kind]


def _shown_thoughts(item: JsonObject) -> list[JsonObject]:
    return item.get("content") or item.get("summary") or []


def _why_incomplete(response: JsonObject) -> object:
    return (response.get("incomplete_details") or {}).get("reason")


def _stop(response: JsonObject, calls: tuple[ToolCall, ...]) -> StopReason:
    if response.get("status") == "incomplete":
        return "content_filter" if _why_incomplete(response) == "content_filter" else "length"
    return "tool_calls" if calls else "stop"


def _kept(items: list[JsonObject]) -> list[JsonObject]:
    """All of a turn's items or none: reasoning is refused without what followed it, and the reverse."""
    kept = [
        {name: item[name] for name in _SENT_BACK[item["type"]] if item.get(name) is not None}
        for item in items
        if item["type"] in _SENT_BACK
    ]
    is_whole = all(
        item.get("encrypted_content") or item.get("content") for item in _of_type(kept, "reasoning")
    )
    return kept if kept and is_whole and kept[-1]["type"] != "reasoning" else []


RESPONSES = Adapter(
    path="/responses",
    body=_body,
    passed=_passed,
    reader=_ResponseReader,
    optional={
        FRESH_START: SIGNATURE_REFUSED,
        "include": r"encrypted content is not supported|(parameter|field|argument).{0,20}\binclude\b",
        "summary": r"reasoning.summar",
        "store": r"(parameter|field|argument).{0,20}\bstore\b",
        "temperature": r"temperature",
        "response_format": r"text\.format|response.?format|json.schema|structured.output|grammar",
    },
)
