"""The live web: the operator's search engine, and pages from public addresses.

A search that fails is tried again at no cost to the task, and an engine that stays down leaves the run
without a score. An agent must not be able to bring that about with a query. So where the query may be the
cause, the engine is asked a control query. If it answers that one and fails on the agent's again, the failure
is the agent's to read.
"""

import asyncio
import html
import re
import time
from contextlib import aclosing
from typing import Any

import httpx

from darebench_controller.gateway.tools.protocol import Refund, ToolsDown, pause, retry_after
from darebench_controller.gateway.tools.web.fetching import Fetcher, Unreachable, trusted_authorities
from darebench_controller.gateway.tools.web.protocol import Hit, ToolError
from darebench_core.spec.site import LiveWebSettings
from darebench_core.spec.task import Page
from darebench_core.streams import ACCEPT_ENCODING, TooLong, read_body
from darebench_core.values import parse_json

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
SEARCH_SECONDS = 20.0
WAITS = (1.0, 2.0, 4.0, 8.0, 16.0)
CONTROL_QUERY = "weather"
MAX_REPLY_BYTES = 4 << 20

_MAX_FIELD_CHARS = 1000
_MOST_RESULTS_READ = 100
_HOSTS_THAT_PROVE_AN_OUTAGE = 3
# Other text in angle brackets, such as `vector<int>`, is part of the snippet.
_HIGHLIGHT = re.compile(r"</?(?:strong|b|em|i|mark|span)(?: [^<>]*)?>")
_CURE = "Check its url, key and plan. SearXNG needs `json` under `search.formats` in its settings."


class _SearchFailed(Exception):
    """The search may work if it is tried again. The model gets `verdict` if its query was the cause."""

    def __init__(
        self, cause: str, verdict: ToolError | list[Hit] | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(cause)
        self.verdict = verdict
        self.retry_after = retry_after


class LiveWeb:
    def __init__(self, settings: LiveWebSettings, key: str | None, refund: Refund, fetcher: Fetcher) -> None:
        self._settings = settings
        self._key = key
        self._refund = refund
        self._fetcher = fetcher
        self._last: tuple[str, Page] | None = None
        self._found: set[str] = set()
        self._unreachable: set[str] = set()
        self._one_search = asyncio.Lock()  # or an agent could draw a rate limit, and with it a free retry

    async def fetch(self, url: str) -> Page:
        # The parts of a long page must come from one version of it.
        if self._last is None or self._last[0] != url:
            try:
                self._last = url, await self._fetcher.fetch(url)
            except Unreachable:
                self._note_unreachable(url)
                raise
        return self._last[1]

    def _note_unreachable(self, url: str) -> None:
        """Only search results count, since an agent can make up any number of dead addresses."""
        if self._last is None and url in self._found:
            self._unreachable.add(httpx.URL(url).host)
            if len(self._unreachable) >= _HOSTS_THAT_PROVE_AN_OUTAGE:
                hosts = ", ".join(sorted(self._unreachable))
                raise ToolsDown(
                    f"no page can be fetched ({hosts}). The controller needs direct internet access."
                )

    async def search(self, query: str, count: int) -> list[Hit]:
        async with self._one_search:
            waits = iter(WAITS)
            answers_others = False
            while True:
                try:
                    return await self._timed(query, count)
                except _SearchFailed as failure:
                    failed = failure
                if failed.verdict is not None and answers_others:
                    if isinstance(failed.verdict, ToolError):
                        raise failed.verdict
                    return failed.verdict
                answers_others = failed.verdict is not None and await self._answers_others()
                if (wait := next(waits, None)) is None:
                    raise ToolsDown(f"{self._settings.search} is not answering: {failed}")
                await pause(max(wait, failed.retry_after), self._refund)

    async def _answers_others(self) -> bool:
        try:
            return bool(await self._timed(CONTROL_QUERY, 1, charged=False))
        except (_SearchFailed, ToolError):
            return False

    async def _timed(self, query: str, count: int, charged: bool = True) -> list[Hit]:
        """The time is given back beforehand, or the task's deadline could pass while the engine hangs."""
        began = time.monotonic()
        self._refund(SEARCH_SECONDS)
        lost = True
        try:
            hits = await self._search_once(query, count)
            self._found.update(hit.url for hit in hits)
            lost = not charged
            return hits
        finally:
            self._refund((time.monotonic() - began if lost else 0) - SEARCH_SECONDS)

    async def _search_once(self, query: str, count: int) -> list[Hit]:
        try:
            async with (
                asyncio.timeout(SEARCH_SECONDS),
                httpx.AsyncClient(
                    headers=ACCEPT_ENCODING, verify=trusted_authorities(), timeout=None
                ) as client,
                aclosing(await client.send(self._request(client, query, count), stream=True)) as response,
            ):
                body = await read_body(response, MAX_REPLY_BYTES)
        except (httpx.HTTPError, TimeoutError) as error:
            raise _SearchFailed(type(error).__name__) from None
        except TooLong:
            raise _SearchFailed(f"its reply is larger than {MAX_REPLY_BYTES >> 20} MiB", _refusal()) from None
        status, code = response.status_code, _error_code(body)
        said = f"HTTP {status} {code}".strip()
        if status in (408, 429) or status > 500 or code == "RATE_LIMITED":
            raise _SearchFailed(said, retry_after=retry_after(response))
        if code == "VALIDATION" and b'"header"' not in body:  # Brave also says this of a missing key
            raise _refusal()
        if status == 500 or (status in (400, 403, 413, 414, 422) and not code):
            raise _SearchFailed(f"{said}. {_CURE}", _refusal())
        if status != 200 or code:
            raise ToolsDown(f"{self._settings.search} answered {said}. {_CURE}")
        try:
            return self._hits(parse_json(body))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise _SearchFailed("its reply is not a list of results") from None

    def _request(self, client: httpx.AsyncClient, query: str, count: int) -> httpx.Request:
        url, key = self._settings.url, self._key
        if self._settings.search == "brave":
            headers = {"x-subscription-token": key or "", "accept": "application/json"}
            return client.build_request(
                "GET", url or BRAVE_URL, params={"q": query, "count": count}, headers=headers
            )
        # In SearXNG a word that starts with "!" picks an engine or redirects, which is the operator's choice.
        plain = " ".join(word.lstrip("!") for word in query.split())
        return client.build_request(
            "GET",
            f"{(url or '').rstrip('/').removesuffix('/search')}/search",
            params={"q": plain, "format": "json"},
            headers={"authorization": f"Bearer {key}"} if key else {},
        )

    def _hits(self, reply: Any) -> list[Hit]:
        if self._settings.search == "brave":
            if not reply.keys() & {"web", "query", "type"}:
                raise KeyError("web")
            results, snippet = (reply.get("web") or {}).get("results", []), "description"
        else:
            results, snippet = reply["results"], "content"
        hits = [_hit(result, snippet) for result in results[:_MOST_RESULTS_READ] if result.get("url")]
        if not hits and (silent := reply.get("unresponsive_engines")):
            raise _SearchFailed(f"its engines do not answer: {str(silent)[:300]}", [])
        return hits


def _refusal() -> ToolError:
    return ToolError("The search engine refused this query.")


def _error_code(body: bytes) -> str:
    """Brave's name for a fault. Its statuses do not tell a bad query from a bad key or plan."""
    try:
        code = parse_json(body)["error"]["code"]
    except (ValueError, TypeError, KeyError):
        return ""
    return code[:100] if isinstance(code, str) else ""


def _hit(result: Any, snippet_key: str) -> Hit:
    title, snippet = (
        " ".join(html.unescape(_HIGHLIGHT.sub("", str(result.get(key) or "")[:_MAX_FIELD_CHARS])).split())
        for key in ("title", snippet_key)
    )
    return Hit(title, str(result["url"])[:_MAX_FIELD_CHARS], snippet)
