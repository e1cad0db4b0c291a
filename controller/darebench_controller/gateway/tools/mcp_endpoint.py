"""All of a task's tools as one MCP server, over Streamable HTTP, for an agent that is a command.

The web tools keep their names, and a tool of the task's MCP server `crm` is `crm__TOOL`, for every agent,
so graders find the same calls. It keeps no sessions and answers in plain JSON, which the protocol allows.
"""

import json
import re

from darebench_controller.gateway.bodies import BadBody, parse_object
from darebench_controller.gateway.completions import json_response
from darebench_controller.gateway.tools.routes import MAX_REQUEST_BYTES, ToolRoutes
from darebench_controller.gateway.tools.web.protocol import WEB_TOOLS
from darebench_controller.sandbox.protocol import AgentResponse
from darebench_core.errors import DareError
from darebench_core.trace.command import MCP_SERVER
from darebench_core.values import JsonObject

_VERSIONS = ("2025-06-18", "2025-11-25", "2025-03-26", "2024-11-05")  # the first is what we ask for
_US = {"name": MCP_SERVER, "version": "1"}
_MOST_PAGES = 100


class McpEndpoint:
    def __init__(self, routes: ToolRoutes) -> None:
        self._routes = routes
        self._targets: dict[str, tuple[str, str | None]] = {}  # a service's tool, and its own name there
        self.listing: list[JsonObject] = []

    async def open(self) -> None:
        """Ask each server for its tools. Raises DareError if one does not list them."""
        for tool in sorted(self._routes.tools):
            if not tool.startswith("mcp:"):
                self._offer(WEB_TOOLS.get(tool, {"inputSchema": {"type": "object"}}), tool, (tool, None))
                continue
            for each in await self._tools_of(tool):
                # Providers take no other characters in a function's name.
                name = re.sub(r"[^A-Za-z0-9_-]", "-", f"{tool.removeprefix('mcp:')}__{each['name']}")
                self._offer(each, name, (tool, each["name"]))

    def _offer(self, described: JsonObject, name: str, target: tuple[str, str | None]) -> None:
        self._targets[name] = target
        self.listing.append(described | {"name": name})

    async def _tools_of(self, server: str) -> list[JsonObject]:
        hello = {"protocolVersion": _VERSIONS[0], "capabilities": {}, "clientInfo": _US}
        answer = await self._routes.call(server, {"method": "initialize", "params": hello})
        found: list[JsonObject] = []
        params: JsonObject = {}
        for _ in range(_MOST_PAGES if "result" in answer else 0):
            match answer := await self._routes.call(server, {"method": "tools/list", "params": params}):
                case {"result": {"tools": list(tools)} as page}:
                    found += [each for each in tools if isinstance(each, dict) and "name" in each]
                    if not page.get("nextCursor"):
                        return found
                    params = {"cursor": page["nextCursor"]}
                case _:
                    break
        raise DareError(f"{server} did not list its tools: {json.dumps(answer):.1200}")

    async def serve(self, body: bytes) -> AgentResponse:
        message = parse_object(body, MAX_REQUEST_BYTES)
        method, params = message.get("method"), message.get("params") or {}
        if "id" not in message or method is None:
            return AgentResponse(202, b"")
        if not isinstance(params, dict):
            raise BadBody("the request is not JSON-RPC")
        return json_response({"jsonrpc": "2.0", "id": message["id"], **await self._answer(method, params)})

    async def _answer(self, method: object, params: JsonObject) -> JsonObject:
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                version = asked if asked in _VERSIONS else _VERSIONS[0]
                return {
                    "result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": _US}
                }
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": self.listing}}
            case "tools/call":
                return await self.call(str(params.get("name")), params.get("arguments") or {})
        return {"error": {"code": -32601, "message": "Only tools are served."}}

    async def call(self, name: str, arguments: object) -> JsonObject:
        if name not in self._targets or not isinstance(arguments, dict):
            return {"error": {"code": -32602, "message": "No tool has that name and takes such arguments."}}
        tool, own_name = self._targets[name]
        if own_name is not None:
            request = {"method": "tools/call", "params": {"name": own_name, "arguments": arguments}}
            return await self._routes.call(tool, request)
        answer = await self._routes.call(tool, arguments)
        text = json.dumps(answer, ensure_ascii=False)
        return {"result": {"content": [{"type": "text", "text": text}], "isError": "error" in answer}}
