"""Web tools and the operator's MCP servers, through the gateway."""

from urllib.parse import parse_qs, urlsplit

import pytest

from darebench_controller.attempt.runner import run_attempt
from darebench_controller.gateway.tools import mcp
from darebench_controller.gateway.tools.web import live
from darebench_core.errors import BadInput
from darebench_core.files.documents import validate
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import McpServer, Page
from darebench_core.trace.exchanges import ToolExchange
from tests.support.tiny_agent import TinySandboxes, attempt_spec, make_task

LONG = "Filler about the port. " * 600 + "The harbour master is Ines Okoro."
CORPUS = (
    Page(url="https://news.example/weather", title="Weather", text="Rain over the port and the hills."),
    Page(url="https://port.example/staff", title="Port staff", text=LONG),
    Page(url="https://法.example/合同", title="合同法", text="当事人订立合同，可以采用书面形式。"),
    Page(url="https://法.example/刑法", title="刑法", text="故意犯罪，应当负刑事责任。"),
)
CRM_TASK = make_task(mcp_servers=(McpServer(name="crm"),))


def search(query, **more):
    return "/tools/web_search", {"query": query, **more}


def fetch(url, **more):
    return "/tools/web_fetch", {"url": url, **more}


def rpc(method, **params):
    return "/mcp/crm", {"jsonrpc": "2.0", "id": "mine", "method": method, "params": params}


async def use(*requests, task=None, **fields):
    """The answers, and the attempt."""
    answers = []

    async def agent(port):
        answers.extend([(await port.post(*request))[1] for request in requests])

    async with attempt_spec(ModelSpec(name="null", executor="scripted:null"), task, **fields) as spec:
        return answers, await run_attempt(spec, TinySandboxes(agent))


def recorded(attempt):
    return tuple(event for event in attempt.log if isinstance(event, ToolExchange))


@pytest.mark.parametrize(
    ("query", "title", "shown"),
    [
        ("who is the Harbour Master?", "Port staff", "Ines Okoro"),
        ("hill rain", "Weather", "Rain"),
        ("订立合同的形式", "合同法", "书面形式"),
        ("刑事责任", "刑法", "故意犯罪"),
    ],
)
async def test_a_corpus_is_ranked_and_its_snippets_show_the_match(query, title, shown):
    (answer,), _ = await use(search(query, count=1), task=make_task(corpus=CORPUS))

    (hit,) = answer["results"]
    assert hit["title"] == title and shown in hit["snippet"]


async def test_a_long_page_comes_in_parts_and_each_is_recorded():
    requests = fetch("http://PORT.example/staff/#top"), fetch(CORPUS[1].url, offset=10_000), search("zebra")

    answers, done = await use(*requests, task=make_task(corpus=CORPUS))

    assert answers[0]["text"] + answers[1]["text"] == LONG
    assert (answers[0]["next_offset"], answers[1]["next_offset"], answers[2]["results"]) == (10_000, None, [])
    assert [event.response for event in recorded(done)] == answers


@pytest.mark.parametrize(
    "request_",
    [search(""), search("x" * 500), search("a", count="3"), fetch(7), fetch("https://no.example/")],
)
async def test_a_bad_call_is_an_error_for_the_model_to_read(request_):
    (answer,), _ = await use(request_, task=make_task(corpus=CORPUS))

    assert answer["status"] == "error"


async def test_only_the_tasks_own_tools_are_served(crm):
    operator = OperatorTools(mcp_servers=[{"name": "crm", "url": crm.url}])

    answers, done = await use(
        search("port"), rpc("initialize"), task=make_task(corpus=CORPUS, tools=("read",)), operator=operator
    )

    assert all("error" in answer for answer in answers) and crm.visits == []
    assert [event.foreign for event in recorded(done)] == [True, True]


async def test_the_live_web_needs_both_the_operator_and_the_campaign(make_site):
    site = make_site(lambda _: (200, {}, {"results": []}))
    operator = OperatorTools(web={"search": "searxng", "url": site.url})

    for fields in ({"operator": operator}, {"web": "live"}):
        (answer,), _ = await use(search("port"), **fields)
        assert "not available" in answer["error"]
    assert site.visits == []


@pytest.mark.parametrize(
    ("engine", "header", "reply"),
    [
        ("searxng", "authorization", {"results": [{"title": "T", "url": "u", "content": "a b"}]}),
        (
            "brave",
            "x-subscription-token",
            {"web": {"results": [{"title": "T", "url": "u", "description": "a <strong>b</strong>"}]}},
        ),
    ],
)
async def test_live_search_has_one_shape_and_outlasts_a_rate_limit(
    make_site, monkeypatch, engine, header, reply
):
    monkeypatch.setenv("SEARCH_KEY", "search-secret")
    monkeypatch.setattr(live, "WAITS", (0,))
    site = make_site(lambda _: (429, {}, b"") if len(site.visits) == 1 else (200, {}, reply))
    operator = OperatorTools(web={"search": engine, "url": site.url, "api_key_env": "SEARCH_KEY"})

    (answer,), done = await use(search("港口 & more"), web="live", operator=operator)

    assert answer == {"query": "港口 & more", "results": [{"title": "T", "url": "u", "snippet": "a b"}]}
    assert parse_qs(urlsplit(site.visits[1].path).query)["q"] == ["港口 & more"]
    assert "search-secret" in site.visits[1].headers[header]
    assert "search-secret" not in done.model_dump_json()


@pytest.mark.parametrize(
    ("status", "code", "down"),
    [
        (503, "", True),
        (403, "", True),
        (200, "", True),
        (422, "SUBSCRIPTION_TOKEN_INVALID", True),
        (422, "VALIDATION", False),
    ],
)
async def test_a_search_engine_that_is_down_is_an_infra_error(make_site, monkeypatch, status, code, down):
    monkeypatch.setattr(live, "WAITS", (0,))
    operator = OperatorTools(
        web={"search": "searxng", "url": make_site(lambda _: (status, {}, {"error": {"code": code}})).url}
    )

    _, done = await use(search("port"), web="live", operator=operator)

    assert (done.reason == "web_down") is down


async def test_a_replay_gives_what_was_seen_and_searches_it_for_new_queries():
    seen = search("port"), fetch(CORPUS[1].url), fetch(CORPUS[1].url, offset=10_000)
    first, done = await use(*seen, task=make_task(corpus=CORPUS))

    new = search("Okoro"), fetch(CORPUS[1].url, offset=5000), fetch(CORPUS[0].url)
    again, _ = await use(*seen, *new, web=recorded(done))

    assert again[:3] == first
    assert [hit["url"] for hit in again[3]["results"]] == [CORPUS[1].url]
    assert (again[4]["text"], again[5]["status"]) == (LONG[5000:], "error")


async def test_an_mcp_call_gets_the_operators_key_and_is_replayed_without_the_server(crm, monkeypatch):
    monkeypatch.setenv("CRM_KEY", "crm-secret")
    operator = OperatorTools(mcp_servers=[{"name": "crm", "url": crm.url, "api_key_env": "CRM_KEY"}])
    calls = (
        rpc("initialize"),
        *(rpc("tools/call", name="balance", arguments=a) for a in ({"customer": "Ana"}, {})),
    )

    answers, done = await use(*calls, task=CRM_TASK, operator=operator)
    visits = len(crm.visits)
    again, _ = await use(*calls, task=CRM_TASK, web=recorded(done))

    assert (answers[1]["id"], answers[1]["result"]["content"][0]["text"]) == (
        "mine",
        "Ana owes 42 (key [key])",
    )
    assert "HTTP 500" in answers[2]["error"]["message"] and done.reason != "web_down"
    assert "crm-secret" not in done.model_dump_json()
    assert (again, len(crm.visits), crm.visits[-1].method) == (answers, visits, "DELETE")


async def test_an_mcp_server_that_is_down_or_refuses_the_key_is_an_infra_error(
    crm, dead_base_url, monkeypatch
):
    monkeypatch.setattr(mcp, "WAITS", (0,))
    for url in (crm.url, dead_base_url):
        operator = OperatorTools(mcp_servers=[{"name": "crm", "url": url}])
        _, done = await use(rpc("initialize"), task=CRM_TASK, operator=operator)
        assert done.reason == "web_down"


@pytest.mark.parametrize(
    ("settings", "live_web", "message"),
    [
        ({}, False, "mcp_servers.crm: task task needs this"),
        ({}, True, "web: task task needs this"),
        ({"web": {"search": "brave", "api_key_env": "UNSET"}}, True, "web.api_key_env: the variable UNSET"),
        ({"web": {"search": "searxng"}}, True, "SearXNG needs a url"),
        ({"mcp_servers": [{"name": "crm", "url": "https://me:pw@crm.example"}]}, False, "no user name"),
    ],
)
def test_what_the_operator_has_not_set_up_is_named_before_any_run(settings, live_web, message):
    with pytest.raises(BadInput, match=message):
        validate(OperatorTools, settings, "operator.yaml").check(CRM_TASK, live_web, {})
