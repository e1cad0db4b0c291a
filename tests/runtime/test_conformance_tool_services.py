"""What every tool service promises. A new one subclasses `ToolServiceContract`, as the toy one does."""

import json

import pytest

from darebench_controller.attempt.runner import run_attempt
from darebench_controller.gateway.tools.mcp import McpTools
from darebench_controller.gateway.tools.web.service import WebTools
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import McpServer, Page
from darebench_core.trace.exchanges import ToolExchange
from darebench_core.trace.steps import build_trace
from tests.support.tiny_agent import TinySandboxes, attempt_spec, make_task


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def exchanges(attempt):
    return tuple(event for event in attempt.log if isinstance(event, ToolExchange))


class ToolServiceContract:
    """A subclass sets these, and gives the fixture `site` if the operator has to set something up."""

    service: type
    task = make_task()  # one that has the service
    route: str
    requests: tuple[dict, ...]  # good ones, in order
    expected: str  # in the last one's answer
    bad_request: dict

    @pytest.fixture
    def site(self):
        return {}

    async def send(self, requests, task=None, foreign=False, **fields):
        answers = []

        async def agent(port):
            answers.extend([await port.post(self.route, request, foreign) for request in requests])

        model = ModelSpec(name="null", executor="scripted:null")
        async with attempt_spec(model, task or self.task, tool_services=(self.service,), **fields) as spec:
            return answers, await run_attempt(spec, TinySandboxes(agent))

    async def test_what_the_agent_is_told_is_what_is_recorded(self, site):
        answers, done = await self.send(self.requests, **site)

        assert self.expected in json.dumps(answers[-1])
        for (status, answer), exchange in zip(answers, exchanges(done), strict=True):
            assert status == 200 and exchange.response.items() <= answer.items()

    async def test_each_attempt_starts_afresh(self, site):
        assert (await self.send(self.requests, **site))[0] == (await self.send(self.requests, **site))[0]

    async def test_a_re_execution_gets_the_same_answers_with_nothing_set_up(self, site):
        answers, done = await self.send(self.requests, **site)

        assert (await self.send(self.requests, web=exchanges(done)))[0] == answers

    async def test_a_bad_request_is_answered_and_the_attempt_goes_on(self, site):
        *opening, last = self.requests

        answers, _ = await self.send([*opening, self.bad_request, last], **site)

        assert answers[-2][0] == 200 and "error" in answers[-2][1]
        assert self.expected in json.dumps(answers[-1])

    @pytest.mark.parametrize("case", [{"foreign": True}, {"task": make_task(tools=("read",))}])
    async def test_only_the_runtime_of_a_task_that_has_it_is_served(self, site, case):
        answers, done = await self.send(self.requests[:1], **case, **site)

        assert answers[0][0] == 403 and len(build_trace(done.log).foreign_tools) == 1


class TestWeb(ToolServiceContract):
    service = WebTools
    task = make_task(corpus=(Page(url="https://port.example/", title="Port", text="Rain over the port."),))
    route, requests, expected, bad_request = "/tools/web_search", ({"query": "port"},), "Rain", {"query": 7}


class TestMcp(ToolServiceContract):
    service = McpTools
    task = make_task(mcp_servers=(McpServer(name="crm"),))
    route, expected = "/mcp/crm", "Ana owes 42"
    requests = (rpc("initialize"), rpc("tools/call", name="balance", arguments={"customer": "Ana"}))
    bad_request = rpc("tools/call", name="balance", arguments={})

    @pytest.fixture
    def site(self, crm, monkeypatch):
        monkeypatch.setenv("CRM_KEY", "crm-secret")
        return {
            "operator": OperatorTools(mcp_servers=[{"name": "crm", "url": crm.url, "api_key_env": "CRM_KEY"}])
        }
