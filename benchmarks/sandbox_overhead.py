"""What a sandbox costs. Each figure is a median.

A call through the agent's port is set against the same call to a server inside the sandbox, in one run.
"""

import asyncio
import json
import time
from pathlib import Path
from statistics import median

from benchmarks.tools.measurements import Measurement, ratio
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.protocol import AGENT_PORT, AgentRequest, AgentResponse, Command
from darebench_core.grading.code_jobs import GradeJob
from darebench_core.spec.workspace import Workspace

CALLER = f"""
import json, statistics, threading, time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

class Direct(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\\r\\ncontent-length: 0\\r\\n\\r\\n")

def call(connection):
    began = time.perf_counter()
    connection.request("POST", "/", bytes(20_000))
    connection.getresponse().read()
    return 1000 * (time.perf_counter() - began)

server = HTTPServer(("127.0.0.1", 0), Direct)
threading.Thread(target=server.serve_forever, daemon=True).start()
connections = [HTTPConnection("127.0.0.1", port) for port in (server.server_port, {AGENT_PORT})]
rounds = [[call(connection) for connection in connections] for _ in range(500)]
print(json.dumps([statistics.median(times) for times in zip(*rounds)]))
"""


async def answer(request: AgentRequest) -> AgentResponse:
    return AgentResponse(200, b"")


def figures(scratch: Path) -> list[Measurement]:
    return asyncio.run(overheads())


async def overheads() -> list[Measurement]:
    job = GradeJob(grader="def grade(t, w): return {'ok': 1}", transcript=(), workspace=Workspace())
    starts, grades = [], []
    async with open_sandboxes("auto", print) as sandboxes:
        for _ in range(11):
            began = time.perf_counter()
            async with sandboxes.open("benchmark") as sandbox:
                await sandbox.collect()
            between = time.perf_counter()
            assert (await sandboxes.grade(job)).score == 1
            starts.append(between - began)
            grades.append(time.perf_counter() - between)
        async with sandboxes.open("benchmark") as sandbox:
            sandbox.serve(answer)
            direct, through = json.loads((await sandbox.run(Command(("python", "-c", CALLER)))).stdout)
    return [
        Measurement("Start, collect and remove a sandbox", median(starts), "s"),
        Measurement("Run a grader, sandbox included", median(grades), "s"),
        ratio("A 20 kB call through the agent's port, against one inside", through, direct, "ms"),
    ]
