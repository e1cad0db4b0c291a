"""The requests that preflight makes."""

import base64
import io
import random

from darebench_core.chat.completions import call_entry
from darebench_core.chat.protocol import ChatRequest, Reply
from darebench_core.values import JsonObject

CODE = "4817"
WINDOW_CODES = ("7391", "2654")
COLOUR = "green"
MARK = "This is the DAREBench preflight check."

_SYSTEM: JsonObject = {"role": "system", "content": MARK}
_READ: JsonObject = {
    "type": "function",
    "function": {
        "name": "read",
        "description": "Read a file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
}
_TOOL_PROMPTS = (
    "Use the read tool to read the file code.txt, then tell me the code in it.",
    "Call the read tool now, with the path code.txt. Do not answer in words.",
)
_FILLER = ("tree", "road", "lamp", "ship", "rain", "door", "fish", "hill", "book", "salt", "wind", "milk")


def _ask(content: str | list[JsonObject]) -> tuple[JsonObject, ...]:
    return _SYSTEM, {"role": "user", "content": content}


def tool_requests() -> tuple[ChatRequest, ...]:
    return tuple(ChatRequest(_ask(prompt), (_READ,)) for prompt in _TOOL_PROMPTS)


def with_tool_results(request: ChatRequest, reply: Reply) -> ChatRequest:
    calls = list(map(call_entry, reply.tool_calls))
    said = {"role": "assistant", "content": reply.text or None, "tool_calls": calls}
    results = (
        {"role": "tool", "tool_call_id": call["id"], "content": f"The code is {CODE}."} for call in calls
    )
    return ChatRequest(
        (*request.messages, said, *results), request.tools, earlier={len(request.messages): reply}
    )


def plain_request() -> ChatRequest:
    return ChatRequest(_ask("Reply with exactly: ready"))


def verdict_request() -> ChatRequest:
    schema = {
        "type": "object",
        "properties": {"total": {"type": "number"}},
        "required": ["total"],
        "additionalProperties": False,
    }
    return ChatRequest(_ask('Reply with exactly: {"total": 1}'), json_schema=schema, temperature=0)


def image_request(*, with_image: bool) -> ChatRequest:
    parts: list[JsonObject] = [{"type": "text", "text": "What colour is this image? Answer in one word."}]
    if with_image:
        from PIL import Image

        png = io.BytesIO()
        Image.new("RGB", (224, 224), (0, 170, 0)).save(png, "PNG")
        url = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return ChatRequest(_ask(parts))


def long_request(words: int) -> ChatRequest:
    """Each word is one token in the usual vocabularies, and less than one in none."""
    filler = " ".join(random.Random(0).choices(_FILLER, k=words))
    first, last = WINDOW_CODES
    question = "What are the first code and the last code?"
    return ChatRequest(
        _ask(f"The first code is {first}.\n{filler}\nThe last code is {last}.\n{question} {MARK}")
    )
