"""The Chat Completions API, as OpenAI, vLLM, OpenRouter, Gemini, Ollama and llama.cpp each speak it."""

from dataclasses import dataclass, field
from typing import Any

from darebench_core.chat.adapter import (
    FRESH_START,
    LATE_SYSTEM_REFUSED,
    SIGNATURE_REFUSED,
    Adapter,
    carried,
    check_ending,
    count,
    merged,
    output_limit,
    parts_of,
    restored,
    settings_of,
    text_of,
    with_params,
)
from darebench_core.chat.events import DONE, Failed, cut_short, not_the_api
from darebench_core.chat.protocol import ChatRequest, Reply, StopReason, ToolCall
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Usage
from darebench_core.values import JsonObject, canonical_json, object_in

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_STOPS: dict[str, StopReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
    "safety": "content_filter",
    "sensitive": "content_filter",
}
_DETAIL_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary"}
_NO_SIGNATURE = "skip_thought_signature_validator"  # Gemini's own stand-in for one that is lost
_SETTINGS = ("tool_choice", "parallel_tool_calls", "stop", "top_p", "top_k", "response_format", "verbosity")
# What providers add to a message, and want back or show. Any other field might tell of the endpoint.
_LISTS = ("annotations", "thinking_blocks")
_MOST_LOOKS = 64  # at one call's arguments, to learn whether they are whole


def _body(spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> JsonObject:
    messages = [_message(message, reply, without) for message, reply in restored(request, without)]
    if request.original:
        messages = _for_chat(messages, without)
    if "unsigned_calls" in without:
        routed = any("reasoning_details" in carried(reply) for reply in request.earlier.values())
        messages = [_signed(message, routed) for message in messages]
    # A request with no tools has no next turn, so writing it to the cache would only cost more.
    if request.tools and "claude" in spec.model_id.lower() and "cache_control" not in without:
        marked = {0, len(messages) - 2, len(messages) - 1}
        messages = [_marked(message) if at in marked else message for at, message in enumerate(messages)]
    body: JsonObject = {"model": spec.model_id, "messages": messages, "stream": True}
    ours: JsonObject = {"stream_options": {"include_usage": True}, "temperature": request.temperature}
    if request.tools:
        body["tools"] = list(request.tools)
    if limit := output_limit(spec, request):
        # Most servers know the older name, and those that do not say so. The newer is often silently ignored.
        body["max_completion_tokens" if "max_tokens" in without else "max_tokens"] = limit
    if request.json_schema:
        schema = {"name": "reply", "schema": request.json_schema}
        ours["response_format"] = {"type": "json_schema", "json_schema": schema}
    ours |= _reasoning(spec)
    body |= {name: value for name, value in ours.items() if value is not None and name not in without}
    return with_params(body | settings_of(request, *_SETTINGS), spec)


def _reasoning(spec: ModelSpec) -> JsonObject:
    if not spec.reasoning:
        return {}
    fields: JsonObject = {"reasoning_effort": "none" if spec.reasoning == "off" else spec.reasoning}
    if spec.deployment == "local":  # most chat templates have a switch, and no levels
        fields["chat_template_kwargs"] = {"enable_thinking": spec.reasoning != "off"}
    return fields


def _passed(body: JsonObject, spec: ModelSpec, request: ChatRequest, without: frozenset[str]) -> None:
    replies = {call.id: reply for reply in request.earlier.values() for call in reply.tool_calls}
    body["messages"] = [_passed_message(message, replies, without) for message in body["messages"]]
    # The campaign's limit must not go under a name that may be ignored.
    is_campaigns = output_limit(spec, ChatRequest(())) is not None
    is_newer = "max_tokens" in without or (body.get("max_completion_tokens") and not is_campaigns)
    for name in ("max_tokens", "max_completion_tokens", "stream_options"):
        body.pop(name, None)
    if limit := output_limit(spec, request):
        body["max_completion_tokens" if is_newer else "max_tokens"] = limit
    ours = {"stream_options": {"include_usage": True}} | _reasoning(spec)
    body |= merged(body, {name: value for name, value in ours.items() if name not in without})


def _passed_message(message: JsonObject, replies: dict[str, Reply], without: frozenset[str]) -> JsonObject:
    """Signatures are no part of this API, so an agent may leave out those that the endpoint insists on."""
    if "hints" in without:  # LiteLLM's own notes on a reply, and its nulls
        message = merged({}, message | {"provider_specific_fields": None})
    if "earlier_reasoning" in without:
        message = merged(message, dict.fromkeys(_REASONING_FIELDS))
    calls = message.get("tool_calls")
    if not calls or (reply := replies.get(calls[0]["id"])) is None:
        return message
    whole = _message(message, reply, without)
    if "absent_reasoning" not in without:
        whole = merged(whole, dict.fromkeys(_REASONING_FIELDS))
    return whole | message | {"tool_calls": whole["tool_calls"]}


def _for_chat(messages: list[JsonObject], without: frozenset[str]) -> list[JsonObject]:
    """Here a tool's result is text alone, so its images and files follow the results as a user's message."""
    sent: list[JsonObject] = []
    attached: list[JsonObject] = []
    for message, following in zip(messages, [*messages[1:], {}], strict=True):
        if message["role"] == "tool":
            if others := [part for part in parts_of(message) if part["type"] != "text"]:
                attached += [{"type": "text", "text": f"From tool call {message['tool_call_id']}:"}, *others]
            message = message | {"content": text_of(message) or ("See the next message." if others else "")}
        elif message["role"] == "system" and sent and "late_system" in without:
            message = message | {"role": "user"}
        sent.append(message)
        if attached and following.get("role") != "tool":
            sent.append({"role": "user", "content": attached})
            attached = []
    return sent


def _message(message: JsonObject, reply: Reply | None, without: frozenset[str]) -> JsonObject:
    if message.get("role") != "assistant":
        return message
    message = {name: value for name, value in message.items() if name not in _REASONING_FIELDS}
    carry = carried(reply)
    if "reasoning_details" in carry:
        message["reasoning_details"] = carry["reasoning_details"]
    elif reply and "reasoning_field" in carry and "earlier_reasoning" not in without:
        message[carry["reasoning_field"]] = reply.reasoning
    if "absent_reasoning" in without:
        message.setdefault("reasoning_content", reply.reasoning if reply else "")
    if "extra_content" in carry:
        message["extra_content"] = carry["extra_content"]
    if "call_extras" in carry and (calls := message.get("tool_calls")):
        extras = carry["call_extras"] + [{}] * len(calls)
        message["tool_calls"] = [call | extra for call, extra in zip(calls, extras, strict=False)]
    return message


def _signed(message: JsonObject, routed: bool) -> JsonObject:
    """Gemini wants a signature with the first call of each turn, in another place behind a router."""
    calls = message.get("tool_calls")
    if not calls or "extra_content" in calls[0] or "reasoning_details" in message:
        return message
    if routed:
        detail = {"type": "reasoning.encrypted", "data": _NO_SIGNATURE, "format": "google-gemini-v1"}
        return message | {"reasoning_details": [detail | {"id": calls[0]["id"], "index": 0}]}
    first = calls[0] | {"extra_content": {"google": {"thought_signature": _NO_SIGNATURE}}}
    return message | {"tool_calls": [first, *calls[1:]]}


def _marked(message: JsonObject) -> JsonObject:
    parts = parts_of(message)
    if not parts:
        return message
    return message | {"content": [*parts[:-1], parts[-1] | {"cache_control": {"type": "ephemeral"}}]}


def usage_of(raw: JsonObject | None) -> Usage | None:
    prompt, output = count(raw, "prompt_tokens"), count(raw, "completion_tokens")
    if prompt is None or output is None or prompt + output == 0:  # no real call is free of tokens
        return None
    read = (
        count(raw, "prompt_tokens_details", "cached_tokens")
        or count(raw, "prompt_cache_hit_tokens")  # DeepSeek
        or count(raw, "cached_tokens")  # Moonshot
        or count(raw, "cache_read_input_tokens")  # LiteLLM
        or 0
    )
    written = (
        count(raw, "prompt_tokens_details", "cache_write_tokens")
        or count(raw, "prompt_tokens_details", "cache_creation_input_tokens")  # Alibaba
        or count(raw, "cache_creation_input_tokens")
        or 0
    )
    # A prompt count below its cached part cannot include it.
    fresh = prompt - read - written if prompt >= read + written else prompt
    # Gemini and xAI leave reasoning out of `completion_tokens`, and put it in the total.
    output = max(output, (count(raw, "total_tokens") or 0) - fresh - read - written)
    return Usage(input=fresh, output=output, cache_read=read, cache_write=written)


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: JsonObject = field(default_factory=dict)
    looks: int = 0


class _CompletionReader:
    def __init__(self) -> None:
        self.written = 0
        self.raw_usage: JsonObject | None = None
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_PartialCall] = []
        self._call_at: dict[Any, _PartialCall] = {}
        self._details: list[tuple[JsonObject, list[str]]] = []  # each block, and the pieces of its text
        self._carry: JsonObject = {}
        self._latest: JsonObject = {}
        self._lists: dict[str, list[Any]] = {}
        self._logprobs: list[Any] = []
        self._finish: str | None = None
        self._began = False
        self._ended = False

    @property
    def usage(self) -> Usage | None:
        return usage_of(self.raw_usage)

    def feed(self, event: JsonObject) -> None:
        if event is DONE:
            self._ended = True
            return
        self._count(event.get("usage"))
        error = event if event.get("error") or event.get("object") == "error" else None
        for name in ("model", "provider", "system_fingerprint"):
            self._latest[name] = event.get(name) or self._latest.get(name)
        for choice in event.get("choices") or []:
            if not choice.get("index"):
                self._choice(choice, error)
        if error:
            raise Failed(error)

    def _count(self, raw: Any) -> None:
        """Some relays follow the real counts with zeros, or with the cost alone."""
        if isinstance(raw, dict) and raw:
            self.raw_usage = (
                raw | self.raw_usage if self.raw_usage and self.usage and not usage_of(raw) else raw
            )

    def _choice(self, choice: JsonObject, error: JsonObject | None) -> None:
        self._began = True
        self._count(choice.get("usage"))
        finish, native = choice.get("finish_reason"), choice.get("native_finish_reason")
        if finish or native or choice.get("error"):
            check_ending(finish, native, error=error or choice.get("error"))
        self._finish = str(finish or "").lower() or self._finish
        self._ended |= "message" in choice and "delta" not in choice
        delta = choice.get("delta") or choice.get("message") or {}
        self._content(delta.get("content") or delta.get("refusal") or "")
        if name := next(filter(delta.get, _REASONING_FIELDS), None):
            self._write(self._reasoning, delta[name])
            self._carry["reasoning_field"] = name
        elif delta.get("reasoning_content") == "":  # DeepSeek wants even that back
            self._carry.setdefault("reasoning_field", "reasoning_content")
        for detail in delta.get("reasoning_details") or []:
            self._detail(detail)
        if delta.get("extra_content"):
            self._carry["extra_content"] = delta["extra_content"]
        for name in _LISTS:
            if isinstance(delta.get(name), list):
                self._lists.setdefault(name, []).extend(delta[name])
        if isinstance(logprobs := choice.get("logprobs"), dict):
            self._logprobs += logprobs.get("content") or []
        for piece in delta.get("tool_calls") or []:
            self._call(piece)

    def _write(self, pieces: list[str], piece: str) -> None:
        pieces.append(piece)
        self.written += len(piece)

    def _detail(self, piece: JsonObject) -> None:
        """OpenRouter streams a block in pieces, and its signature is valid only for the whole."""
        name = _DETAIL_TEXTS.get(piece.get("type", ""))
        last = self._details[-1][0] if self._details else {}
        if name and not last.get("signature") and all(last.get(k) == piece.get(k) for k in ("type", "index")):
            last |= {key: value for key, value in piece.items() if value}
        else:
            self._details.append((dict(piece), []))
        if name and piece.get(name):
            self._write(self._details[-1][1], piece[name])

    def _content(self, content: str | list[JsonObject]) -> None:
        if isinstance(content, str):
            self._write(self._text, content)
            return
        for part in content:  # Mistral's reasoning models
            self._write(self._text, part.get("text", ""))
            for thought in part.get("thinking", []):
                self._write(self._reasoning, thought.get("text", ""))

    def _call(self, piece: JsonObject) -> None:
        function = piece.get("function") or {}
        index, name = piece.get("index"), function.get("name")
        call = self._call_at.get(index)
        # Gemini and older Ollama servers give every call the same index, or none.
        if call is None or (name and call.name and _is_another(call, piece)):
            call = self._call_at[index] = _PartialCall()
            self._calls.append(call)
        call.id = call.id or piece.get("id") or ""
        call.name = call.name or name or ""
        if (arguments := function.get("arguments")) is not None:
            self._write(
                call.arguments,
                arguments if isinstance(arguments, str) else canonical_json(arguments).decode(),
            )
        if piece.get("extra_content"):  # Gemini's thought signature
            call.extra = {"extra_content": piece["extra_content"]}

    def finish(self) -> Reply:
        if not self._began:
            raise not_the_api("it has no choices")
        if not (self._finish or self._ended):
            raise cut_short()
        carry = dict(self._carry)
        if self._calls:
            carry["ids"] = [call.id for call in self._calls]
        if any(call.extra for call in self._calls):
            carry["call_extras"] = [call.extra for call in self._calls]
        details = [
            block | {_DETAIL_TEXTS[block["type"]]: "".join(pieces)} if pieces else block
            for block, pieces in self._details
        ]
        if details:
            carry["reasoning_details"] = details
        shown = self._reasoning or [part.get("text") or part.get("summary") or "" for part in details]
        usual: StopReason = "tool_calls" if self._calls else "stop"
        return Reply(
            text="".join(self._text),
            reasoning="".join(shown),
            tool_calls=tuple(
                ToolCall(id=call.id or f"call{at}", name=call.name, arguments="".join(call.arguments))
                for at, call in enumerate(self._calls)
            ),
            stop=_STOPS.get((self._finish or "").partition(":")[0], usual),
            usage=self.usage,
            raw_usage=self.raw_usage,
            fingerprint=str(self._latest.get("system_fingerprint") or "") or None,
            served_model=self._latest.get("model"),
            served_by=self._latest.get("provider"),
            carry=carry or None,
        )

    def native(self) -> JsonObject:
        reply = self.finish()
        carry, message = carried(reply), message_of(reply)
        if name := carry.get("reasoning_field"):
            message[name] = message.pop("reasoning_content", "")
        message |= {name: carry[name] for name in ("reasoning_details", "extra_content") if name in carry}
        for call, extra in zip(message.get("tool_calls", []), carry.get("call_extras", []), strict=False):
            call.update(extra)
        logprobs = {"content": self._logprobs} if self._logprobs else None
        return {"message": message | self._lists, "logprobs": logprobs}


def message_of(reply: Reply) -> JsonObject:
    message: JsonObject = {"role": "assistant", "content": reply.text}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_calls:
        message["tool_calls"] = [call_entry(call) for call in reply.tool_calls]
    return message


def call_entry(call: ToolCall) -> JsonObject:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _is_another(call: _PartialCall, piece: JsonObject) -> bool:
    if piece.get("id") and call.id:
        return bool(piece["id"] != call.id)
    opening = (piece["function"].get("arguments") or "{") if call.looks < _MOST_LOOKS else ""
    if not str(opening).lstrip().startswith("{"):
        return False
    call.looks += 1
    return object_in("".join(call.arguments)) is not None


COMPLETIONS = Adapter(
    path="/chat/completions",
    body=_body,
    passed=_passed,
    reader=_CompletionReader,
    optional={
        FRESH_START: SIGNATURE_REFUSED,
        "unsigned_calls": r"missing a `?thought.signature|reasoning details (must|to) be preserved",
        "absent_reasoning": r"reasoning_content.{0,40}(passed back|is missing|is required)"
        r"|missing.{0,3}reasoning_content",
        "max_tokens": r"max_completion_tokens|(unsupported|unknown|unrecognized).{0,30}max_tokens",
        "stream_options": r"stream_options",
        "temperature": r"temperature",
        "response_format": r"response.?(format|schema)|json.schema|structured.output|grammar",
        "chat_template_kwargs": r"chat_template_kwargs",
        "cache_control": r"cache_control",
        "late_system": LATE_SYSTEM_REFUSED,
        "earlier_reasoning": r"(?m)^(?=.*(messages|assistant)).*\breasoning(_content)?\b",
    },
)
