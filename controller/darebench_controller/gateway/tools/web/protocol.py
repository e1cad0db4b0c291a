"""What every kind of web offers, and the one shape in which the model sees its answers."""

from dataclasses import dataclass
from typing import Protocol

from darebench_core.spec.task import Page
from darebench_core.values import JsonObject

# A runtime may cut a tool result at 16,000 characters in a 32K window, and a cut part would hide its end.
PART_CHARS = 10_000
MAX_QUERY_CHARS = 400
MAX_URL_CHARS = 4000
DEFAULT_RESULTS = 5
MAX_RESULTS = 10

# As MCP lists them. A runtime that declares them itself uses the same words, so that agents compare fairly.
WEB_TOOLS: dict[str, JsonObject] = {
    "web_search": {
        "description": "Search the web. Returns a title, a URL and a snippet for each result.",
        "inputSchema": {
            "type": "object",
            "required": ["query"],
            "properties": {
                "query": {"type": "string", "description": "What to search for."},
                "count": {"type": "integer", "description": "How many results. Default 5."},
            },
        },
    },
    "web_fetch": {
        "description": "Fetch a web page as text. A long page comes in parts: pass next_offset to read on.",
        "inputSchema": {
            "type": "object",
            "required": ["url"],
            "properties": {
                "url": {"type": "string", "description": "An http or https URL."},
                "offset": {"type": "integer", "description": "The character to start at. Default 0."},
            },
        },
    },
}


class ToolError(Exception):
    """This call failed. The model is told why, and goes on."""


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


class Web(Protocol):
    async def search(self, query: str, count: int) -> list[Hit]: ...

    async def fetch(self, url: str) -> Page: ...


class NoWeb:
    async def search(self, query: str, count: int) -> list[Hit]:
        raise ToolError("The web is not available for this task.")

    async def fetch(self, url: str) -> Page:
        raise ToolError("The web is not available for this task.")


async def call_web(web: Web, tool: str, arguments: JsonObject) -> JsonObject:
    try:
        return await (_search if tool == "web_search" else _fetch)(web, arguments)
    except ToolError as error:
        # The trace knows a failed call by this shape.
        return {"status": "error", "tool": tool, "error": str(error)}


async def _search(web: Web, arguments: JsonObject) -> JsonObject:
    query = _text(arguments, "query", MAX_QUERY_CHARS)
    count = min(MAX_RESULTS, max(1, _whole_number(arguments, "count", DEFAULT_RESULTS)))
    hits = (await web.search(query, count))[:count]
    return {"query": query, "results": [vars(hit) for hit in hits]}


async def _fetch(web: Web, arguments: JsonObject) -> JsonObject:
    start = _whole_number(arguments, "offset", 0)
    page = await web.fetch(_text(arguments, "url", MAX_URL_CHARS))
    end = start + PART_CHARS
    return {
        "url": page.url,
        "title": page.title,
        "offset": start,
        "next_offset": end if end < len(page.text) else None,
        "length": len(page.text),
        "text": page.text[start:end],
    }


def _text(arguments: JsonObject, name: str, limit: int) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not 0 < len(value.strip()) <= limit:
        raise ToolError(f"{name} must be text of 1 to {limit} characters.")
    return value.strip()


def _whole_number(arguments: JsonObject, name: str, default: int) -> int:
    value = arguments.get(name)
    if value is not None and (type(value) is not int or value < 0):
        raise ToolError(f"{name} must be a whole number.")
    return default if value is None else value
