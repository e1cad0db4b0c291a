"""An agent that is a command: started once for each turn, with the prompt on its standard input.

It is told only where the gateway is. Nothing that it writes is believed but its standard output, which is
its closing message, and its exit status. The commands that it runs share its sandbox, so every request from
there counts as its own.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files

from darebench_controller.gateway.completions import MODEL_ID
from darebench_controller.gateway.record import AttemptRecord, Ending
from darebench_controller.gateway.routes import CommandGateway
from darebench_controller.runtimes.protocol import AgentSetup
from darebench_controller.sandbox.agents import agent_argv
from darebench_controller.sandbox.protocol import AGENT_PORT, STATE, Command, Exit, Sandbox
from darebench_core.cancelling import cancel_all
from darebench_core.errors import DareError
from darebench_core.spec.agent import AgentSpec
from darebench_core.spec.task import McpServer, Task
from darebench_core.spec.workspace import File
from darebench_core.trace.command import COMMAND
from darebench_core.trace.dialect import Dialect
from darebench_sandbox.layout import HOME, PYTHON

# Start-up is not charged to the task. Until its first model request, an agent has this long besides its time.
STARTUP_SECONDS = 20.0
TOOLS_STARTUP_SECONDS = 300.0

_GATEWAY = f"http://127.0.0.1:{AGENT_PORT}"
_DUMMY_KEY = "no-key-is-needed"
_PROMPT = "darebench/prompt"
_RELAY = "darebench/mcp_relay.py"
_PID = f"{STATE}/darebench/pid"  # the command leads a process group
_EMPTY_HOME = f"chmod -R u+rwX {HOME}; rm -rf {HOME}; mkdir {HOME}"
_FILL_HOME = f'cp -R {HOME}/. "$HOME"'  # root's is part of its image


class CommandRuntime:
    dialect: Dialect = COMMAND
    uses_sandbox = True
    prompt_tokens = 3000  # a guess, which the first reply's count replaces

    def __init__(self, spec: AgentSpec) -> None:
        self.title = spec.name
        self._spec = spec

    def scripted_model(self, task: Task) -> None:
        return None

    def agent(self, setup: AgentSetup, record: AttemptRecord) -> "CommandAgent":
        return CommandAgent(self._spec, setup, record)


class CommandAgent:
    def __init__(self, spec: AgentSpec, setup: AgentSetup, record: AttemptRecord) -> None:
        self.spec = spec
        self._setup = setup
        self._record = record

    async def run(self, sandbox: Sandbox, gateway: CommandGateway) -> None:
        servers = [server for server in self._setup.task.mcp_servers if server.command]
        relays = [asyncio.create_task(_relay(server, sandbox, gateway)) for server in servers]
        try:
            if await self._open_tools(gateway):
                relays.append(asyncio.create_task(self._end_if_it_never_asks()))
                await self._take_turns(sandbox, has_tools=bool(gateway.mcp.listing))
        finally:
            await cancel_all(*relays)

    async def _open_tools(self, gateway: CommandGateway) -> bool:
        try:
            async with asyncio.timeout(TOOLS_STARTUP_SECONDS):
                await gateway.mcp.open()
        except (DareError, TimeoutError) as error:
            self._record.end("runtime_failed", str(error) or "an MCP server did not list its tools in time")
        return self._record.ending is None

    async def _end_if_it_never_asks(self) -> None:
        """The clock starts at the first model request, so it cannot end an agent that makes none."""
        record, waited = self._record, 0.0
        while (left := STARTUP_SECONDS + self._setup.timeout_seconds + record.clock.queued() - waited) > 0.05:
            await asyncio.sleep(left)
            waited += left
        if not (record.own_exchanges or record.calling):
            record.end("deadline", f"{self.spec.name} neither asked the model nor ended in {waited:.0f} s")

    async def _take_turns(self, sandbox: Sandbox, *, has_tools: bool) -> None:
        record, variables = self._record, dict(self._variables(has_tools))
        start, words = f'exec "$@" < {STATE}/{_PROMPT}', (self.spec.name, *agent_argv(self.spec))
        await sandbox.stage(state=tuple(_under("skills", self._setup.skills)))
        turns, taken = self._setup.turns(record), Counter[int]()  # by conversation
        while turn := await turns.next():
            begun = len(record.log) - 1
            if not taken[turn.conversation]:
                await self._make_home(sandbox, is_used=turn.conversation > 0)
            taken[turn.conversation] += 1
            numbered = variables | {"DAREBENCH_TURN": str(taken[turn.conversation])}
            given = File(path=_PROMPT, data=turn.text.encode())
            script = start if record.steps_left is None else f"echo $$ > {_PID}; {start}"
            ended = await self._unless_interrupted(
                sandbox, Command(("bash", "-c", script, *words), numbered, (given,))
            )
            if ended is None:
                continue
            self._keep_printed(begun, ended.stdout.strip())
            if failure := self._failure(ended):
                record.end(failure.reason, failure.detail)

    async def _unless_interrupted(self, sandbox: Sandbox, command: Command) -> Exit | None:
        """One that is interrupted is killed, or it might ask for the model again until its time ran out."""
        working = asyncio.create_task(self.take_turn(sandbox, command))
        cut = asyncio.create_task(self._record.interrupted.wait())
        try:
            await asyncio.wait((working, cut), return_when=asyncio.FIRST_COMPLETED)
            if self._record.is_interrupted:
                await sandbox.run(Command(("bash", "-c", f'kill -KILL -- "-$(< {_PID})"')))
            ended = await working
        finally:
            await cancel_all(working, cut)
        return None if self._record.is_interrupted else ended

    async def _make_home(self, sandbox: Sandbox, *, is_used: bool) -> None:
        if is_used:
            await sandbox.run(Command(("bash", "-c", _EMPTY_HOME)))
        home = (File(path=path, data=text.encode()) for path, text in self.spec.home.items())
        await sandbox.stage(state=tuple(_under(HOME.removeprefix(f"{STATE}/"), tuple(home))))
        if self.spec.home and (environment := self._setup.task.environment).root and environment.writable:
            await sandbox.run(Command(("bash", "-c", _FILL_HOME)))

    async def take_turn(self, sandbox: Sandbox, command: Command) -> Exit:
        return await sandbox.run(command)

    def _keep_printed(self, place: int, printed: str) -> None:
        log = self._record.log
        log[place] = log[place].model_copy(update={"printed": printed})

    def _variables(self, has_tools: bool) -> Iterator[tuple[str, str]]:
        setup = self._setup
        yield from self.spec.variables.items()
        yield from (("OPENAI_BASE_URL", f"{_GATEWAY}/v1"), ("ANTHROPIC_BASE_URL", _GATEWAY))
        yield from (("OPENAI_API_KEY", _DUMMY_KEY), ("ANTHROPIC_API_KEY", _DUMMY_KEY))
        yield "DAREBENCH_MODEL", MODEL_ID
        yield "DAREBENCH_CONTEXT_WINDOW", str(setup.context_window)
        yield "DAREBENCH_TOOLS", ",".join(setup.tools)
        if has_tools:
            yield "DAREBENCH_MCP_URL", f"{_GATEWAY}/mcp"
        if setup.instructions:
            yield "DAREBENCH_SYSTEM", setup.instructions
        if setup.task.now:
            yield "DAREBENCH_NOW", setup.task.now
        if setup.skills:
            yield "DAREBENCH_SKILLS", f"{STATE}/skills"

    def _failure(self, ended: Exit) -> Ending | None:
        exchanges = self._record.own_exchanges
        fault = exchanges[-1].fault if exchanges else None
        # With Python's heading, the agent's crash would read as one of ours.
        last_words = (ended.stderr or ended.stdout).replace("Traceback (most recent call last):", "")
        last_words = last_words[-1400:].rstrip()
        said = f"{self.spec.name} exited with status {ended.code}: {last_words}"
        if fault and fault.kind == "context_overflow":
            return Ending("context_limit", fault.message)
        if (
            fault and not self._record.agent_has_acted
        ):  # the model never had its say, so this is not its score
            return Ending("runtime_failed", f"The gateway refused a request: {fault.message}\n{said}")
        if ended.code and self._record.calling and self._record.clock.refunded:
            return Ending("endpoint_down", f"It gave up while the gateway was retrying the endpoint. {said}")
        return Ending(ended.exhausted or "runtime_died", said) if ended.code else None


def _under(folder: str, given: tuple[File, ...]) -> Iterator[File]:
    return (file.model_copy(update={"path": f"{folder}/{file.path}"}) for file in given)


async def _relay(server: McpServer, sandbox: Sandbox, gateway: CommandGateway) -> None:
    folder, cause = f"mcp/{server.name}", "its sandbox is gone"
    program = File(path=_RELAY, data=(files("darebench_sandbox") / "mcp_relay.py").read_bytes())
    argv = (PYTHON, "-I", f"{STATE}/{_RELAY}", f"{_GATEWAY}/relay/{server.name}", f"{STATE}/{folder}")
    try:
        command = Command((*argv, *server.command), state_files=(program, *_under(folder, server.files)))
        cause = (await sandbox.run(command)).stderr
    finally:
        gateway.stdio.stopped(server.name, cause)
