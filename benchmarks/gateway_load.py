"""The gateway under load and at rest. SIZE is the streams: the usual 200 take 200 sandboxes.

Every call takes the whole real path, from a process in a sandbox to an endpoint in a process of its own.
A few lines of Python stand in for OpenClaw, and are also run as an agent that speaks each API.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from benchmarks.tools.measurements import Measurement
from darebench_controller.attempt.runner import AttemptSpec, run_attempt
from darebench_controller.gateway.budget import Budget
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.protocol import AGENT_PORT, Command, Sandbox, Sandboxes
from darebench_core.chat.client import connect
from darebench_core.spec.agent import AgentSpec
from darebench_core.spec.campaign import Limits
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.task import Scorer, Task
from darebench_core.spec.usage import Usage
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.exchanges import log_usage
from darebench_core.trace.steps import build_trace

STREAMS, CHUNKS = 200, 200
ROUNDS, CALLS = 5, 100
MOST_ADDED_MS, MOST_IDLE_MB = 5, 200

# A prompt is "WORD CHUNKS CROWD". No reply begins until CROWD requests are open, and then all go in step.
ENDPOINT = r"""
import asyncio, json, re

async def serve(reader, writer):
    while not reader.at_eof() and (head := await reader.readuntil(b"\r\n\r\n")):
        body = json.loads(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
        asked = (body.get("messages") or body["input"])[-1]
        word, chunks, crowd = re.search(r"(\w+) (\d+) (\d+)", str(asked)).groups()
        if int(crowd) > 1:
            await barriers.setdefault(crowd, asyncio.Barrier(int(crowd))).wait()
        events = [{"choices": [{"delta": {"content": f"{word}.{n} "}}]} for n in range(int(chunks))]
        usage = {"prompt_tokens": 10, "completion_tokens": int(chunks)}
        events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage})
        words, usage = [f"{word}.{n} " for n in range(int(chunks))], {"input_tokens": 10, "output_tokens": 20}
        if b"/responses" in head:
            said = {"type": "message", "content": [{"type": "output_text", "text": "".join(words)}]}
            events = [{"type": "response.output_text.delta", "delta": each} for each in words]
            events.append({"type": "response.completed", "response": {"output": [said], "usage": usage}})
        elif b"/messages" in head:
            opening = {"type": "message_start", "message": {"content": [{"type": "text", "text": ""}]}}
            events = [{"type": "content_block_delta", "index": 0, "delta": {"text": each}} for each in words]
            ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
            events = [opening, *events, ending]
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
        writer.write(b"transfer-encoding: chunked\r\n\r\n")
        for event in [*map(json.dumps, events), "[DONE]"]:
            writer.write(b"%x\r\ndata: %b\n\n\r\n" % (len(event) + 8, event.encode()))
            if int(crowd) > 1:
                await asyncio.sleep(0.01)
        writer.write(b"0\r\n\r\n")

async def main():
    asyncio.get_running_loop().set_exception_handler(lambda *_: None)  # a client hung up
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()

barriers = {}
asyncio.run(main())
"""

CALLER = r"""
import json, sys, time
from http.client import HTTPConnection

port, calls, prompt = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
connection, headers = HTTPConnection("127.0.0.1", port), {}

def post(path, body):
    connection.request("POST", path, json.dumps(body).encode(), headers)
    return connection.getresponse().read().decode()

is_direct = bool(prompt)
if not is_direct:
    headers["authorization"] = "Bearer " + json.loads(post("/runtime/start", {}))["token"]
    prompt = [json.loads(post("/runtime/turn", {"ok": True}))["prompt"]]
system = "<!-- openclaw:attempt:STABLE -->" + "A line of a system prompt.\n" * 750
messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt[0]}]
times = []
for _ in range(calls):
    began = time.perf_counter()
    reply = post("/v1/chat/completions", {"model": "m", "stream": True, "messages": messages})
    times.append(1000 * (time.perf_counter() - began))
events = [json.loads(line[6:]) for line in reply.splitlines() if line.startswith("data: {")]
text = "".join(choice["delta"].get("content") or "" for event in events for choice in event["choices"])
with open("seen.json", "w") as file:
    json.dump({"text": text, "times": times}, file)
if not is_direct:
    post("/runtime/turn", {"ok": True})
    time.sleep(600)
"""

API_CALLER = r"""
import json, sys, time
from http.client import HTTPConnection

port, calls, path = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
system, asked = "A line of a system prompt.\n" * 750, [{"role": "user", "content": "word 20 1"}]
body = {
    "/v1/chat/completions": {"messages": [{"role": "system", "content": system}, *asked]},
    "/v1/responses": {"instructions": system, "input": asked},
    "/v1/messages": {"system": system, "messages": asked, "max_tokens": 100},
}[path] | {"model": "model", "stream": True}
connection, times = HTTPConnection("127.0.0.1", port), []
for _ in range(calls):
    began = time.perf_counter()
    connection.request("POST", path, json.dumps(body).encode())
    assert b"word.19" in connection.getresponse().read()
    times.append(1000 * (time.perf_counter() - began))
print(json.dumps(times))
"""
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}


class WithCaller:
    """Real sandboxes that run the caller in the runtime's place. Only a few start at once."""

    def __init__(self, real: Sandboxes, calls: int) -> None:
        self._real = real
        self._command = Command(("python", "-S", "-c", CALLER, str(AGENT_PORT), str(calls)))
        self.starting = asyncio.Semaphore(4)

    def within(self, environment: object) -> "WithCaller":
        return self

    @asynccontextmanager
    async def open(self, run_id: str) -> AsyncIterator[Sandbox]:
        await self.starting.acquire()
        async with self._real.open(run_id) as sandbox:
            run = sandbox.run
            sandbox.run = lambda _: run(self._command)
            yield sandbox

    async def attempt(self, model: ModelSpec, prompt: str) -> tuple[Attempt, dict[str, Any]]:
        async def started() -> None:
            self.starting.release()

        task = Task(id="load", conversations=((prompt,),), tools=(), scorer=Scorer())
        async with aclosing(connect(model, {})) as chat:
            spec = AttemptSpec("load", task, model, chat, Limits(), 900, Budget(), admit=started)
            attempt = await run_attempt(spec, self)
        return attempt, json.loads((attempt.workspace and attempt.workspace.read("seen.json")) or "{}")


@contextmanager
def process(*words: str, **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True, **options) as started:
        try:
            yield started
        finally:
            started.terminate()


async def added_delay(real: Sandboxes, model: ModelSpec, port: str, folder: Path) -> Measurement:
    direct, through = [], []
    for _ in range(ROUNDS):
        subprocess.run([sys.executable, "-c", CALLER, port, str(CALLS), "word 20 1"], cwd=folder, check=True)
        direct += json.loads((folder / "seen.json").read_text())["times"]
        through += (await WithCaller(real, CALLS).attempt(model, "word 20 1"))[1]["times"]
    added, basis = median(through) - median(direct), f"{median(direct):.2f} ms direct"
    return Measurement("Added by the gateway to a 20 kB call", added, "ms", MOST_ADDED_MS, basis)


async def added_for_api(real: Sandboxes, model: ModelSpec, port: str, api: str, rounds: int) -> Measurement:
    """The larger of the two delays: passed through, and translated for an endpoint with another API."""
    task = Task(id="load", conversations=(("Go.",),), scorer=Scorer())
    words = ("-S", "-c", API_CALLER)
    agent = AgentSpec(name="caller", command=("python", *words, str(AGENT_PORT), str(CALLS), PATHS[api]))
    direct: list[float] = []
    through: dict[str, list[float]] = {api: [], "anthropic" if api == "chat" else "chat": []}
    for _ in range(rounds):
        direct += json.loads(subprocess.check_output([sys.executable, *words, port, str(CALLS), PATHS[api]]))
        for spoken, times in through.items():
            entry = model.model_copy(update={"api": spoken, "executor": agent})
            async with aclosing(connect(entry, {})) as chat:
                attempt = await run_attempt(
                    AttemptSpec("load", task, entry, chat, Limits(), 900, Budget()), real
                )
            times += json.loads(attempt.log[0].printed)
    passed, translated = (median(times) - median(direct) for times in through.values())
    basis = f"{passed:.2f} ms passed through, {translated:.2f} ms translated"
    return Measurement(
        f"Added to an agent's 20 kB call to {PATHS[api]}", max(passed, translated), "ms", MOST_ADDED_MS, basis
    )


async def lost_streams(real: Sandboxes, model: ModelSpec, streams: int) -> Measurement:
    sandboxes = WithCaller(real, 1)
    ends = await asyncio.gather(
        *(sandboxes.attempt(model, f"s{n} {CHUNKS} {streams}") for n in range(streams))
    )
    lost = 0
    for number, (attempt, seen) in enumerate(ends):
        sent = "".join(f"s{number}.{chunk} " for chunk in range(CHUNKS))
        found = (
            attempt.reason,
            seen.get("text"),
            build_trace(attempt.log).final_answer,
            log_usage(attempt.log),
        )
        lost += found != ("finished", sent, sent, Usage(input=10, output=CHUNKS))
    return Measurement("Streams lost or altered", lost, "", 0, f"of {streams} open at once")


def idle_memory(url: str, folder: Path) -> Measurement:
    """Just after its start, and again after a campaign and a look at its report."""
    (folder / "site.yaml").write_text(json.dumps({"endpoints": [{"name": "lab", "base_url": url}]}))
    task = Task(id="idle", conversations=(("word 20 1",),), scorer=Scorer(type="llm_judge", rubric="Any."))
    environ = os.environ | {
        "DAREBENCH_HOME": str(folder / "home"),
        "DAREBENCH_ADMIN_TOKEN": (token := "t" * 20),
    }
    words = ("-m", "darebench", "serve", "--port", "0", "--site", "site.yaml", "--store", "store")
    with process(*words, cwd=folder, env=environ, stderr=subprocess.PIPE) as service:
        address = re.search(r"http://[\d.:]+", service.stderr.readline())[0]
        with httpx.Client(base_url=address, headers={"authorization": f"Bearer {token}"}, timeout=120) as api:

            def resident() -> float:
                return (
                    float(re.search(r"\nprocess_resident_memory_bytes (\S+)", api.get("/metrics").text)[1])
                    / 1e6
                )

            fresh = resident()
            tasks = api.post("/v1/task-sets", json={"tasks": [task.model_dump(mode="json")]}).json()["name"]
            models = [{"name": "m", "endpoint": "lab", "executor": "basemodel"}]
            judge = {"name": "judge", "executor": "scripted:credulous"}
            fields = {"name": "idle", "tasks": [tasks], "models": models, "judge": judge, "repeats": 100}
            api.post("/v1/campaigns?preflight=false", json=fields).raise_for_status()
            assert '"phase": "complete"' in api.get("/v1/campaigns/idle/events").text
            api.get("/pages/campaigns/idle/").raise_for_status()
            used = resident()
    basis = f"{fresh:.0f} MB at first, {used:.0f} MB after 100 runs and a report"
    return Measurement("Memory of the idle controller", max(fresh, used), "MB", MOST_IDLE_MB, basis)


async def under_load(model: ModelSpec, port: str, folder: Path, streams: int) -> list[Measurement]:
    async with open_sandboxes("auto", print) as real:
        by_api = [await added_for_api(real, model, port, api, ROUNDS) for api in PATHS]
        return [
            await added_delay(real, model, port, folder),
            *by_api,
            await lost_streams(real, model, streams),
        ]


def figures(scratch: Path, streams: int = STREAMS) -> Iterator[Measurement]:
    with process("-c", ENDPOINT) as endpoint:
        port = endpoint.stdout.readline().strip()
        model = ModelSpec(name="m", base_url=f"http://127.0.0.1:{port}/v1")
        yield idle_memory(model.base_url, scratch)
        yield from asyncio.run(under_load(model, port, scratch, streams))
