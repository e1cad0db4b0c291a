"""llama.cpp's server, run for as long as the embedded model is wanted."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from darebench_controller.models.child_process import ChildProcess, becomes_healthy, child_process, free_port
from darebench_controller.models.embedded.weights import ensure_weights
from darebench_controller.sandbox.cache.toolchain import Say, host_programs
from darebench_core.errors import DareError
from darebench_core.spec.model import ModelSpec

NAME = "granite-4.0-350m"
CONTEXT_WINDOW = 32768
MAX_OUTPUT_TOKENS = 512  # a model this small sometimes repeats itself until it is stopped
LOAD_SECONDS = 300
MOST_THREADS = 8


@asynccontextmanager
async def embedded_model(on_status: Say = print, *, threads: int | None = None) -> AsyncIterator[ModelSpec]:
    """Serves the model on loopback, after fetching what is missing. Raises DareError if it cannot."""
    weights = await ensure_weights(on_status)
    program = await host_programs("llama.cpp", on_status) / "llama-server"
    port = free_port()
    command = _command(program, weights, port, threads or _threads())
    async with child_process(command, _ENVIRON) as server:
        await _until_ready(server, port)
        yield _spec(port)


def is_embedded(spec: ModelSpec) -> bool:
    """Whether `embedded_model` gave this entry, whose address then ended with its server."""
    port = re.search(r":([0-9]+)/v1$", spec.base_url or "")
    return port is not None and spec.model_dump() == _spec(int(port[1])).model_dump()


def _spec(port: int) -> ModelSpec:
    return ModelSpec(
        name=NAME,
        base_url=f"http://127.0.0.1:{port}/v1",
        deployment="local",
        context_window=CONTEXT_WINDOW,
        max_output_tokens=MAX_OUTPUT_TOKENS,
        params={"temperature": 0},
        concurrency=1,
    )


# Ours is not passed on: it holds keys, and any LLAMA_ARG_ variable in it would change the server. Threads
# that spin as they wait make it many times slower once a sandbox wants one of its cores.
_ENVIRON = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0"}


def _command(program: Path, weights: Path, port: int, threads: int) -> list[str]:
    options = {
        "--model": weights,
        "--alias": NAME,
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": CONTEXT_WINDOW,
        "--threads": threads,
        "--poll": 0,
        "--parallel": 1,  # on a few cores a second slot only slows the first, and splits the prefix cache
        "--cache-ram": 1024,  # MiB, which keeps the agent's long prefix while a judge has the slot
        "--flash-attn": "on",  # reads a prompt about four times as fast on a CPU
        "--fit": "off",
    }
    flags = ["--jinja", "--offline", "--no-ui", "--no-slots", "--no-warmup"]
    return [str(program), *flags, *(str(word) for option in options.items() for word in option)]


def _threads() -> int:
    """The cores that are really ours. In a container the quota can be far below the cores that show."""
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, int(quota) // int(period))
    return max(1, min(cores, MOST_THREADS))


async def _until_ready(server: ChildProcess, port: int) -> None:
    remedy = "It needs about 3 GB of free memory. Or serve a model yourself, and give --base-url and --model."
    with suppress(TimeoutError):
        if await becomes_healthy(server, port, LOAD_SECONDS):
            return
        raise DareError(f"llama.cpp ended as it started: {await server.last_line()}", remedy=remedy)
    raise DareError(f"llama.cpp did not load the model in {LOAD_SECONDS} s", remedy=remedy)
