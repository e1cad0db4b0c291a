"""A task's toolbox as a tool service. Its functions run in the tools' sandbox, and its state is kept here.

A function that fails on the agent's arguments, even by ending its process, gives an error that the agent
reads. Only a fault that no argument can cause leaves the run without a score.
"""

import asyncio
import json
import secrets
from collections import Counter
from fnmatch import fnmatchcase

from darebench_controller.gateway.bodies import BadBody, weigh
from darebench_controller.gateway.completions import error_response, json_response
from darebench_controller.gateway.tools.mcp import rpc_error
from darebench_controller.gateway.tools.protocol import AttestedAnswer, ToolsDown
from darebench_controller.sandbox.protocol import (
    AGENT_PORT,
    PACKAGE,
    STATE,
    AgentRequest,
    AgentResponse,
    Command,
    Sandbox,
    SandboxLost,
)
from darebench_core.cancelling import cancel_all
from darebench_core.spec.task import Task
from darebench_core.spec.toolbox import FaultKind, ToolFault
from darebench_core.spec.workspace import File
from darebench_core.trace.exchanges import ToolEffect
from darebench_core.values import JsonObject, canonical_json, parse_json, sha256

LOAD_SECONDS = 120.0

_PROGRAM = (
    f"import sys; sys.path.append('{PACKAGE.rpartition('/')[0]}'); "
    "from darebench_sandbox.toolbox import main; main(sys.argv[1])"
)
_FAULTS = {
    "timeout": "The request timed out. It is not known whether it was carried out.",
    "rate_limit": "Too many requests (429). Nothing was done. Try again.",
}


class _Program:
    """The process that holds the functions. It fetches each request from here, with its last answer."""

    def __init__(self, sandbox: Sandbox, name: str, source: str, variables: dict[str, str]) -> None:
        self._path = f"/{secrets.token_hex(16)}"  # the task's service shares this port
        self._requests: asyncio.Queue[JsonObject] = asyncio.Queue()
        self._answer: asyncio.Future[JsonObject] = asyncio.get_running_loop().create_future()
        file = File(path=f"toolbox/{name}.py", data=source.encode())
        variables = variables | {
            "GATEWAY": f"http://127.0.0.1:{AGENT_PORT}{self._path}",
            "PYTHONHASHSEED": "0",
        }
        sandbox.serve(self._serve)
        command = Command(("python", "-c", _PROGRAM, f"{STATE}/{file.path}"), variables, (file,))
        self.process = asyncio.create_task(sandbox.run(command))

    async def _serve(self, request: AgentRequest) -> AgentResponse:
        if request.path != self._path:
            return error_response(404, "There is no such route.")
        self._answer.set_result(parse_json(request.body))
        return json_response(await self._requests.get())

    async def answer(self, request: JsonObject | None = None) -> JsonObject | None:
        """With no request, its first words. None if it has ended."""
        if request is not None:
            self._answer = asyncio.get_running_loop().create_future()
            self._requests.put_nowait(request)
        await asyncio.wait((self._answer, self.process), return_when=asyncio.FIRST_COMPLETED)
        return self._answer.result() if self._answer.done() else None


class ToolboxTools:
    def __init__(self, task: Task, sandbox: Sandbox, variables: dict[str, str]) -> None:
        assert task.toolbox is not None
        self._task_id, self._box = task.id, task.toolbox
        self._sandbox, self._variables = sandbox, variables
        self.tools = {f"mcp:{self._box.name}"}
        self.state = self._earlier = json.dumps(self._box.state, ensure_ascii=False)
        self.parameters: dict[str, tuple[str, ...]] = {}
        self._listing: list[JsonObject] = []
        self._program: _Program | None = None
        self._made: Counter[str] = Counter()
        self._one_at_a_time = asyncio.Lock()

    async def open(self) -> None:
        """Raises ToolsDown."""
        box = self._box
        self._program = program = _Program(self._sandbox, box.name, box.source, self._variables)
        try:
            async with asyncio.timeout(LOAD_SECONDS):
                loaded = await program.answer()
        except TimeoutError:
            raise self._down(f"did not load in {LOAD_SECONDS:g} s") from None
        if loaded is None:
            raise self._down(f"cannot load: {self._last_words(program)}")
        self._listing = loaded["tools"]
        self.parameters = {it["name"]: tuple(it["inputSchema"]["properties"]) for it in self._listing}
        if not self.parameters:
            raise self._down("defines no public function")
        for name in self.parameters:
            if not name.isascii() or len(f"{box.name}__{name}") > 64:
                raise self._down(f"has a tool whose name, {name}, is too long or not ASCII")
        for fault in box.faults:
            if not any(fnmatchcase(name, fault.tool) for name in self.parameters):
                raise self._down(f"has no tool {fault.tool!r}, which is among its faults")

    async def call(self, tool: str, request: JsonObject) -> JsonObject:
        params = request.get("params") or {}
        match request.get("method"):
            case "initialize":
                server = {"name": self._box.name, "version": "1"}
                version = params.get("protocolVersion") or "2025-06-18"
                return {
                    "result": {
                        "protocolVersion": version,
                        "capabilities": {"tools": {}},
                        "serverInfo": server,
                    }
                }
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": self._listing}}
            case "tools/call":
                name, arguments = params.get("name"), params.get("arguments") or {}
                if not (isinstance(name, str) and name in self.parameters and isinstance(arguments, dict)):
                    return rpc_error("No tool has that name and takes such arguments.")
                async with self._one_at_a_time:
                    return await self._use(name, arguments)
        return {"error": {"code": -32601, "message": "Only tools are served."}}

    async def _use(self, name: str, arguments: JsonObject) -> AttestedAnswer:
        self._made[name] += 1
        fault = self._fault_for(name)
        if fault and fault.kind != "stale" and not fault.applied:
            return _answered({"error": _FAULTS[fault.kind]}, fault.kind)
        answer = await self._run(name, arguments, self.state)
        if changed := answer.get("state") is not None:
            self._earlier, self.state = self.state, answer["state"]
        if fault and fault.applied:
            return _answered({"error": _FAULTS["timeout"]}, "timeout", changed=changed)
        if fault and not changed:
            old = await self._run(name, arguments, self._earlier)
            if old != answer and old.get("state") is None:  # an old answer that is still right is no fault
                return _answered(old, "stale")
        return _answered(answer, None, changed=changed)

    def _fault_for(self, name: str) -> ToolFault | None:
        """It depends on the call's number alone, so every model and every repeat meets the same faults."""
        number = self._made[name]
        for place, fault in enumerate(self._box.faults):
            draw = int(sha256(canonical_json([self._box.seed, self._task_id, place, name, number]))[:8], 16)
            if fnmatchcase(name, fault.tool) and (number in fault.calls or draw < fault.rate * 16**8):
                return fault
        return None

    async def _run(self, name: str, arguments: JsonObject, state: str) -> JsonObject:
        assert self._program is not None
        answer = await self._program.answer({"tool": name, "arguments": arguments, "state": state})
        if answer is None:
            self._last_words(self._program)
            await self.open()
            return {"error": "The tool stopped before it had done anything."}
        if "broken" in answer:
            raise self._down(f"is at fault: {answer['broken']}")
        try:
            weigh(parse_json(answer["text"]) if answer.get("is_json") else None)
        except (BadBody, ValueError):
            answer["is_json"] = False  # the grader gets it as text
        return answer

    def _last_words(self, program: _Program) -> str:
        try:
            ended = program.process.result()
        except SandboxLost as lost:
            raise ToolsDown(f"The tools' sandbox is gone: {lost}", "sandbox_failed") from None
        return ended.stderr[-1500:].strip() or f"it exited with status {ended.code}"

    def _down(self, cause: str) -> ToolsDown:
        return ToolsDown(f"The toolbox {self._box.name}.py {cause}", "runtime_failed")

    async def aclose(self) -> None:
        if self._program:
            await cancel_all(self._program.process)


def _answered(answer: JsonObject, fault: FaultKind | None, *, changed: bool = False) -> AttestedAnswer:
    text = answer.get("error", answer.get("text"))
    sent = AttestedAnswer(result={"content": [{"type": "text", "text": text}], "isError": "error" in answer})
    sent.effect = ToolEffect(changed=changed, fault=fault, is_json=answer.get("is_json", False))
    return sent
