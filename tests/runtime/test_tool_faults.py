"""Whose fault it is when a search engine or an MCP server fails."""

import asyncio
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from darebench_controller.gateway.tools import mcp
from darebench_controller.gateway.tools.protocol import ToolsDown
from darebench_controller.gateway.tools.web import live
from darebench_controller.gateway.tools.web.fetching import Fetcher
from darebench_controller.gateway.tools.web.protocol import ToolError
from darebench_core.spec.site import HttpMcpServer, LiveWebSettings, OperatorTools
from tests.runtime.test_tools import search, use

HIT = {"title": "T", "url": "u", "content": "vector<int>"}
FOUND = 200, {}, {"results": [HIT], "web": {"results": [HIT]}, "unresponsive_engines": [["bing", "CAPTCHA"]]}
SILENT = 200, {}, {"results": [], "unresponsive_engines": [["google", "Suspended: too many requests"]]}
HUGE = 200, {}, b" " * (live.MAX_REPLY_BYTES + 1) + json.dumps(FOUND[2]).encode()
OWN_OR_NOT = {"silent": SILENT, "400": (400, {}, b""), "500": (500, {}, b""), "huge": HUGE}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(live, "WAITS", (0.001, 0.001))
    monkeypatch.setattr(mcp, "WAITS", (0.001, 0.001))
    monkeypatch.setenv("SEARCH_KEY", "k")


async def searched(site, engine="searxng"):
    operator = OperatorTools(web={"search": engine, "url": site.url, "api_key_env": "SEARCH_KEY"})
    answers, done = await use(search("port"), web="live", operator=operator)
    return answers and answers[0], done.reason == "web_down"


@pytest.mark.parametrize("fault", OWN_OR_NOT)
async def test_a_failed_search_is_the_agents_only_if_its_query_alone_fails(make_site, fault):
    reply = OWN_OR_NOT[fault]
    once = make_site(lambda _: reply if len(once.visits) == 1 else FOUND)
    picky = make_site(lambda visit: reply if parse_qs(urlsplit(visit.path).query)["q"] == ["port"] else FOUND)

    answer, down = await searched(once)
    assert (answer["results"][0]["snippet"], down) == ("vector<int>", False)
    answer, down = await searched(picky)
    assert not down and not answer.get("results")
    assert (await searched(make_site(lambda _: reply)))[1]


@pytest.mark.parametrize(
    ("status", "reply", "down"),
    [
        (400, {"error": {"code": "OPTION_NOT_IN_PLAN"}}, True),
        (422, {"error": {"code": "SUBSCRIPTION_NOT_FOUND"}}, True),
        (429, {"error": {"code": "QUOTA_LIMITED"}}, True),
        (200, {"type": "ErrorResponse", "error": {"code": "INTERNAL"}}, True),
        (200, {"message": "Sign in to the proxy"}, True),
        (422, {"error": {"code": "VALIDATION", "meta": {"errors": [{"loc": ["header", "token"]}]}}}, True),
        (422, {"error": {"code": "VALIDATION", "meta": {"errors": [{"loc": ["query", "q"]}]}}}, False),
        (200, {"type": "search", "query": {"original": "port"}}, False),
    ],
)
async def test_braves_faults_are_told_from_a_bad_query_and_from_no_results(make_site, status, reply, down):
    assert (await searched(make_site(lambda _: (status, {}, reply)), "brave"))[1] is down


@pytest.mark.parametrize("reaches_one", [False, True])
async def test_a_controller_that_can_reach_no_search_result_gives_no_score(make_site, reaches_one):
    async def resolve(host):
        if host != "up":
            raise OSError("no such name")
        return ["127.0.0.1"]

    results = [{"url": f"http://{host}/"} for host in "abc"]
    site = make_site(lambda _: (200, {}, {"results": results}))
    web = live.LiveWeb(LiveWebSettings(search="searxng", url=site.url), None, abs, Fetcher(resolve, bool))
    await web.search("port", 3)
    if reaches_one:
        await web.fetch(f"http://up:{site.server_port}/")
    for made_up_or_found in "xyzab":
        with pytest.raises(ToolError):
            await web.fetch(f"http://{made_up_or_found}/")
    with pytest.raises(ToolError if reaches_one else ToolsDown):
        await web.fetch("http://c/")


class Server:
    """It has sessions. `fault(message)` gives a status, or None to answer."""

    def __init__(self, make_site, fault=lambda _: None, lost=404):
        self.session, self.done, self.refunds, self._fault, self._lost = 0, [], [], fault, lost
        url = make_site(self._respond).url
        self.client = mcp.McpSession(HttpMcpServer(name="crm", url=url), None, self.refunds.append)

    def _respond(self, visit):
        message = json.loads(visit.body or "{}")
        if message.get("method") == "initialize" and "mcp-session-id" not in visit.headers:
            self.session += 1
            answer = {"id": message["id"], "result": {"protocolVersion": "2025-11-25"}}
            return 200, {"mcp-session-id": str(self.session)}, answer
        if visit.headers.get("mcp-session-id") != str(self.session):
            return self._lost, {}, b""
        if "id" not in message:
            return 202, {}, b""
        if status := self._fault(message):
            return status, {}, b""
        self.done.append(message["params"].get("name"))
        return 200, {}, {"id": message["id"], "result": {}}

    async def __aenter__(self):
        await self.client.ask({"method": "initialize", "params": {}})
        return self

    async def __aexit__(self, *_):
        await self.client.aclose()

    async def call(self, name="pay"):
        return await self.client.ask({"method": "tools/call", "params": {"name": name}})


@pytest.mark.parametrize("lost", [404, 400])
async def test_a_lost_session_is_opened_again_once_for_all_the_calls_that_met_it(make_site, lost):
    async with Server(make_site, lost=lost) as server:
        server.session += 1
        assert await asyncio.gather(*map(server.call, "abc")) == [{"result": {}}] * 3
    assert (sorted(filter(None, server.done)), server.session) == (["a", "b", "c"], 3)


@pytest.mark.parametrize("status", [404, 408, 429, 500, 502, 503, 504, 200])
async def test_a_passing_fault_is_retried_at_no_cost(make_site, status):
    faults = [status]
    async with Server(make_site, lambda _: faults and faults.pop()) as server:
        assert await server.call() == {"result": {}}
    assert server.done == ["pay"] and sum(server.refunds) > 0


@pytest.mark.parametrize(
    ("status", "methods"),
    [(404, "call"), (429, "call"), (503, "call"), (402, "call"), (403, "call list"), (500, "call list")],
)
async def test_a_lasting_fault_gives_no_score(make_site, status, methods):
    async with Server(make_site, lambda it: it["method"][6:] in methods and status) as server:
        with pytest.raises(ToolsDown, match=str(status)):
            await server.call()


@pytest.mark.parametrize("status", [400, 403, 404, 413, 500])
async def test_a_fault_that_only_the_agents_call_draws_is_the_agents(make_site, status):
    async with Server(make_site, lambda it: it["params"].get("name") == "odd" and status) as server:
        assert f"HTTP {status}" in (await server.call("odd"))["error"]["message"]
        assert await server.call() == {"result": {}}
