"""What an endpoint says about one of its models, without the model being called."""

import asyncio
import difflib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import quote

import httpx

from darebench_core.chat.adapter import count, value_at
from darebench_core.chat.route import below, route_to
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Prices
from darebench_core.streams import TooLong, read_body
from darebench_core.values import JsonObject, parse_json

Server = Literal["vllm", "llama.cpp", "ollama", "openrouter"]

LIST_SECONDS = 20
LOAD_SECONDS = 300
MAX_LIST_BYTES = 16 << 20
# Where each kind of server puts the window in an entry of its list.
_WINDOWS = (
    ("max_model_len",),  # vLLM, SGLang
    ("meta", "n_ctx"),  # llama.cpp
    ("context_length",),  # OpenRouter, Together, Fireworks
    ("max_input_tokens",),  # Anthropic, LiteLLM
    ("context_window",),  # Groq
    ("max_context_length",),  # Mistral
    ("metadata", "context_length"),  # DeepInfra
)
_OWNERS: dict[str, Server] = {"vllm": "vllm", "llamacpp": "llama.cpp", "library": "ollama"}


@dataclass(frozen=True)
class Listing:
    """None stands for whatever the endpoint does not say."""

    ids: tuple[str, ...] | None = None
    is_listed: bool = False
    server: Server | None = None
    window: int | None = None  # as served, which can be far below what the model was trained for
    vision: bool | None = None
    slots: int | None = None  # how many requests it works on at once
    prices: Prices | None = None

    def hint(self, model_id: str) -> str:
        """What to write in place of an id that is not listed."""
        ids = self.ids or ()
        near = ids if len(ids) <= 5 else difflib.get_close_matches(model_id, ids, n=5, cutoff=0)
        return (
            f"It serves {len(ids)}, such as: {', '.join(near)}."
            if len(ids) > 5
            else f"It serves: {', '.join(near)}."
        )


async def with_window(spec: ModelSpec, environ: Mapping[str, str] = os.environ) -> ModelSpec:
    """`spec`, with the endpoint's own window if it declares none. The result is for use, and is never stored.

    It raises BadInput only where `connect` does too, as for a key that is not set.
    """
    if spec.context_window or spec.script:
        return spec
    listing = await fetch_listing(spec, environ, load=True)
    return spec.model_copy(update={"context_window": listing.window})


async def fetch_listing(
    spec: ModelSpec, environ: Mapping[str, str] = os.environ, *, load: bool = False
) -> Listing:
    """Never fails for the endpoint's sake: many have no list, or one of their own shape.

    Ollama chooses the window as it loads a model, and `load` has it do so.
    """
    route = route_to(spec, environ)
    async with route.open() as http:
        for base in route.bases:
            entries = await _entries(http, base, spec)
            if entries is None:
                continue
            root = base.copy_with(path=base.path.rstrip("/").removesuffix("/v1") or "/")
            listed = read_listing(entries, spec.model_id)
            listing = await _with_details(listed, http, root, spec.model_id)
            if load and listing.server == "ollama" and listing.is_listed and listing.window is None:
                no_prompt = {"model": spec.model_id, "stream": False}
                await fetch_json(http, below(root, "/api/generate"), no_prompt, LOAD_SECONDS)
                listing = await _with_details(listed, http, root, spec.model_id)
            return listing
    return Listing()


async def _entries(http: httpx.AsyncClient, base: httpx.URL, spec: ModelSpec) -> list[Any] | None:
    entries = await _fetch(http, below(base, "/models"), None, LIST_SECONDS)  # Together gives a bare list
    if isinstance(entries, dict) and "data" in entries:
        entries = entries["data"] or []  # an empty Ollama gives null
    if not isinstance(entries, list):
        return None
    if spec.api == "anthropic" and all(value_at(entry, "id") != spec.model_id for entry in entries):
        # Anthropic's list comes in pages, and leaves out aliases.
        entry = await fetch_json(http, below(base, f"/models/{quote(spec.model_id, safe='')}"))
        return [*entries, entry | {"id": spec.model_id}] if entry.get("type") == "model" else entries
    return entries


async def fetch_json(
    http: httpx.AsyncClient, url: httpx.URL, body: JsonObject | None = None, seconds: float = LIST_SECONDS
) -> JsonObject:
    """The object at `url`, or an empty one."""
    answer = await _fetch(http, url, body, seconds)
    return answer if isinstance(answer, dict) else {}


async def _fetch(http: httpx.AsyncClient, url: httpx.URL, body: JsonObject | None, seconds: float) -> Any:
    with suppress(httpx.HTTPError, OSError, ValueError, TooLong):
        async with (
            asyncio.timeout(seconds),
            http.stream("GET" if body is None else "POST", url, json=body) as response,
        ):
            if response.is_success:
                return parse_json(await read_body(response, MAX_LIST_BYTES))
    return None


def read_listing(entries: list[Any], model_id: str) -> Listing:
    by_id = {entry["id"]: entry for entry in entries if isinstance(value_at(entry, "id"), str)}
    sample: JsonObject = next(iter(by_id.values()), {})
    server = "openrouter" if "top_provider" in sample else _OWNERS.get(str(sample.get("owned_by")))
    names = [model_id, f"{model_id}:latest", re.sub(r":(nitro|floor|exacto)$", "", model_id)]
    if server == "llama.cpp" and len(by_id) == 1:  # it answers to any name
        names += by_id
    entry = next((by_id[name] for name in names if name in by_id), None)
    if entry is None:
        return Listing(ids=tuple(by_id), server=server)
    return Listing(
        ids=tuple(by_id),
        is_listed=True,
        server=server,
        window=next(filter(None, (count(entry, *path) for path in _WINDOWS)), None),
        vision=_holds(value_at(entry, "architecture", "input_modalities"), "image"),
        prices=_prices(entry.get("pricing")) if server == "openrouter" else None,
    )


def _prices(per_token: Any) -> Prices | None:
    names = {"input": "prompt", "output": "completion"}
    names |= {"cache_read": "input_cache_read", "cache_write": "input_cache_write"}
    try:
        given = {ours: per_token[theirs] for ours, theirs in names.items() if theirs in per_token}
        return Prices.model_validate({name: round(float(price) * 1e6, 9) for name, price in given.items()})
    except (TypeError, ValueError):  # a router of routers lists -1
        return None


async def _with_details(listing: Listing, http: httpx.AsyncClient, root: httpx.URL, model_id: str) -> Listing:
    if listing.server == "llama.cpp":
        props = await fetch_json(http, below(root, "/props"))
        vision = value_at(props, "modalities", "vision")
        return replace(
            listing,
            window=count(props, "default_generation_settings", "n_ctx") or listing.window,
            slots=count(props, "total_slots"),
            vision=vision if isinstance(vision, bool) else None,
        )
    # Ollama gives a model's namespace as its owner, but always puts a tag in its id.
    if listing.server == "ollama" or (not listing.server and any(":" in name for name in listing.ids or ())):
        loaded = (await fetch_json(http, below(root, "/api/ps"))).get("models")
        if isinstance(loaded, list):
            shown = await fetch_json(http, below(root, "/api/show"), {"model": model_id})
            ours = (entry for entry in loaded if value_at(entry, "name") in (model_id, f"{model_id}:latest"))
            return replace(
                listing,
                server="ollama",
                window=count(next(ours, None), "context_length") or None,  # known only while it is loaded
                vision=_holds(shown.get("capabilities"), "vision"),
            )
    return listing


def _holds(words: Any, word: str) -> bool | None:
    return word in words if isinstance(words, list) else None
