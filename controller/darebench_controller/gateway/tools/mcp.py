"""The operator's MCP servers as a tool service, over Streamable HTTP. The key stays here.

A request that gets no answer is sent again at no cost to the task, in a new session if the server has lost
the old one. A server that stays down leaves the run without a score, which an agent must not be able to bring
about with its arguments. So where they may be the cause, the server is sent a request of ours. If it answers
that one, the failure is the agent's to read.
"""

import asyncio
import contextlib
import json
import os
import time
from collections.abc import AsyncIterator

import httpx

from darebench_controller.gateway.tools.protocol import Refund, ToolContext, ToolsDown, pause, retry_after
from darebench_controller.gateway.tools.recording import Recording
from darebench_controller.gateway.tools.web.fetching import trusted_authorities
from darebench_core.spec.site import HttpMcpServer
from darebench_core.streams import ACCEPT_ENCODING, EventParser, TooLong, body_chunks, read_body
from darebench_core.values import JsonObject, parse_json

MAX_REPLY_BYTES = 16 << 20
CONNECT_SECONDS = 10.0
WAITS = (0.5, 2.0, 4.0, 8.0, 16.0)

# No server has this tool, so the call does nothing. A server that is well says so in JSON-RPC.
_CONTROL_CALL = {"method": "tools/call", "params": {"name": "darebench_no_such_tool", "arguments": {}}}


def rpc_error(message: str) -> JsonObject:
    return {"error": {"code": -32603, "message": message}}


class McpTools:
    """A server that the operator does not have, as in a re-execution, answers from the recording."""

    def __init__(self, context: ToolContext) -> None:
        self.tools = {f"mcp:{server.name}" for server in context.task.mcp_servers if not server.command}
        self._context = context
        self._recording = Recording(context.earlier)
        self._sessions: dict[str, McpSession] = {}

    async def call(self, tool: str, request: JsonObject) -> JsonObject:
        server = self._context.operator.mcp_server(tool.removeprefix("mcp:"))
        if server is None:
            return self._recording.answer(tool, request) or rpc_error("No such call was recorded.")
        if tool not in self._sessions:
            self._sessions[tool] = McpSession(server, server.key(os.environ), self._context.refund)
        return await self._sessions[tool].ask(request)

    async def aclose(self) -> None:
        for session in self._sessions.values():
            await session.aclose()


class _NoAnswer(Exception):
    """A request got no answer. `status` is that of the reply, and None if the connection broke."""

    def __init__(self, cause: str, status: int | None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = retry_after

    @property
    def is_outage(self) -> bool:
        return self.status is not None and (self.status in (408, 429) or self.status > 501)


class McpSession:
    def __init__(self, server: HttpMcpServer, key: str | None, refund: Refund) -> None:
        self._server = server
        self._key = key
        self._refund = refund
        self._sent = 0
        self._opening: JsonObject | None = None  # the runtime's `initialize`, to send again
        self._is_open = False
        self._one_retry = asyncio.Lock()  # or calls made at once would keep a rate limit going
        headers = {"accept": "application/json, text/event-stream", **ACCEPT_ENCODING}
        if key:
            named = server.api_key_header
            headers |= {named: key} if named else {"authorization": f"Bearer {key}"}
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        self._client = httpx.AsyncClient(headers=headers, timeout=timeout, verify=trusted_authorities())

    async def ask(self, request: JsonObject) -> JsonObject:
        """From {method, params} to {result} or {error}. Raises ToolsDown."""
        if request["method"] == "initialize":
            self._opening = request
        began, session = time.monotonic(), self._client.headers.get("mcp-session-id")
        try:
            return await self._send(request)
        except _NoAnswer as failure:
            failed = failure
        behind_another = self._one_retry.locked()
        async with self._one_retry:
            if behind_another or session != self._client.headers.get("mcp-session-id"):
                began = time.monotonic()  # the other retry gave the time back, and may have opened a session
                if failed.status in (400, 404):
                    try:
                        return await self._send(request)
                    except _NoAnswer as failure:
                        failed = failure
            return await self._retry(request, failed, began)

    async def _retry(self, request: JsonObject, failed: _NoAnswer, began: float) -> JsonObject:
        for tries, wait in enumerate((*WAITS, None)):
            # Any other fault may be chance, and so is the agent's only if it comes twice.
            may_be_own = not failed.is_outage and (tries > 0 or failed.status in (400, 403, 413, 422))
            if may_be_own and await self._answers_others(request, failed):
                return rpc_error(f"The server failed: {failed}")
            if wait is None:
                break
            self._refund(time.monotonic() - began)
            await pause(max(wait, failed.retry_after), self._refund)
            began = time.monotonic()
            try:
                # By the protocol a lost session is a 404, but many servers answer 400.
                if self._opening and (failed.status in (400, 404) or not self._is_open):
                    opened = await self._send(self._opening)
                    if request is self._opening:
                        return opened
                return await self._send(request)
            except _NoAnswer as again:
                failed = again
        raise self._down(str(failed))

    async def _answers_others(self, request: JsonObject, failed: _NoAnswer) -> bool:
        """Whether a request that holds nothing of the agent's fares better."""
        if request["method"] in ("initialize", "tools/list") or (self._opening and not self._is_open):
            return False
        try:
            await self._send(
                _CONTROL_CALL if failed.status == 404 else {"method": "tools/list", "params": {}}
            )
        except _NoAnswer:
            return False
        return True

    async def _send(self, request: JsonObject) -> JsonObject:
        self._sent += 1
        if request["method"] != "initialize":
            return await self._post({**request, "id": self._sent})
        self._is_open = False
        for header in ("mcp-session-id", "mcp-protocol-version"):
            self._client.headers.pop(header, None)
        match answer := await self._post({**request, "id": self._sent}):
            case {"result": {"protocolVersion": str(version)}}:
                self._client.headers["mcp-protocol-version"] = version
            case _:
                raise self._down("it refused to open a session")
        await self._post({"method": "notifications/initialized"})
        self._is_open = True
        return answer

    async def _post(self, message: JsonObject) -> JsonObject:
        try:
            async with self._client.stream(
                "POST", self._server.url, json={"jsonrpc": "2.0", **message}
            ) as response:
                return await self._answer_in(response, message)
        except httpx.HTTPError as error:
            raise _NoAnswer(type(error).__name__, None) from None
        except TooLong:
            raise _NoAnswer(f"its reply is larger than {MAX_REPLY_BYTES >> 20} MiB", 200) from None
        except ValueError:
            raise _NoAnswer("its reply is not JSON", 200) from None

    async def _answer_in(self, response: httpx.Response, message: JsonObject) -> JsonObject:
        status = response.status_code
        if status in (401, 402, 407):
            raise self._down(f"it refuses the key (HTTP {status})")
        if not response.is_success:
            raise _NoAnswer(f"HTTP {status}", status, retry_after(response))
        if session := response.headers.get("mcp-session-id"):
            self._client.headers["mcp-session-id"] = session
        if "id" not in message:
            return {}
        async for text in _messages(response):
            answer = self._scrubbed(text)
            if isinstance(answer, dict) and answer.get("id") == message["id"] and "method" not in answer:
                return {key: answer[key] for key in ("result", "error") if key in answer}
        raise _NoAnswer("its reply holds no answer", None)

    def _scrubbed(self, text: bytes) -> object:
        value = parse_json(text)
        if self._key is None:
            return value
        # Written out again first, since the server may have escaped the key's characters in any way.
        return parse_json(json.dumps(value).replace(json.dumps(self._key)[1:-1], "[key]"))

    def _down(self, cause: str) -> ToolsDown:
        return ToolsDown(f"the MCP server {self._server.name} cannot be used: {cause}")

    async def aclose(self) -> None:
        if "mcp-session-id" in self._client.headers:
            with contextlib.suppress(httpx.HTTPError):
                await self._client.delete(self._server.url, timeout=2)
        await self._client.aclose()


async def _messages(response: httpx.Response) -> AsyncIterator[bytes]:
    """The body, or each event's data as it arrives: a server may keep the stream open after its answer."""
    if not response.headers.get("content-type", "").startswith("text/event-stream"):
        yield await read_body(response, MAX_REPLY_BYTES)
        return
    parser, size = EventParser(MAX_REPLY_BYTES), 0
    async for chunk in body_chunks(response):
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise TooLong
        for event in parser.feed(chunk):
            yield event.data
