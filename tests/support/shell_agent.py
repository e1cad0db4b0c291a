"""A test agent: a few lines of bash or Python in a real sandbox, in place of OpenClaw."""

import asyncio
import secrets
import textwrap
from contextlib import suppress
from pathlib import Path

from darebench_controller.sandbox.protocol import AgentResponse, Command


async def bash(sandbox, script):
    return await sandbox.run(Command(("bash", "-c", textwrap.dedent(script))))


async def python(sandbox, source):
    return await sandbox.run(Command(("python", "-c", textwrap.dedent(source))))


async def echo(request):
    return AgentResponse(200, request.body, "text/plain")


async def under_way(sandbox, script):
    """Start `script` and return its task once it has run `curl -s localhost:8000/ready`."""
    ready = asyncio.Event()

    async def routes(request):
        ready.set()
        return AgentResponse(200, b"")

    sandbox.serve(routes)
    running = asyncio.create_task(bash(sandbox, script))
    async with asyncio.timeout(120):
        await ready.wait()
    return running


def unique_seconds():
    """An argument for `sleep` by which its process can be found from the host."""
    return f"600.{secrets.randbelow(10**12)}"


def host_processes(word):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if word.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


async def eventually(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.05)
