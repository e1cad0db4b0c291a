import asyncio
import signal
import sys
from pathlib import Path

import httpx
import pytest

from darebench_controller.attempt.runner import AttemptSpec, run_attempt
from darebench_controller.gateway.budget import Budget
from darebench_controller.models.child_process import child_process
from darebench_controller.models.embedded import embedded_model
from darebench_controller.models.embedded.weights import weights_file
from darebench_controller.models.preflight import check_model
from darebench_core.errors import DareError
from darebench_core.spec.campaign import Limits
from darebench_core.spec.task import Scorer, Task
from darebench_core.trace.steps import build_trace
from tests.support.endpoint_talk import fault_from, opened

STUBBORN = """
import os, pathlib, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
pathlib.Path(sys.argv[1]).write_text(str(os.getpid()))
time.sleep(600)
"""
OWNER = """
import asyncio, sys
from darebench_controller.models.child_process import child_process
async def own():
    async with child_process(sys.argv[1:]):
        await asyncio.sleep(600)
asyncio.run(own())
"""


async def eventually(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


async def process_behind(pid_file):
    await eventually(lambda: pid_file.exists() and pid_file.read_text())
    return Path("/proc", pid_file.read_text())


async def test_a_server_that_ignores_sigterm_is_gone_when_the_block_ends(tmp_path):
    async with child_process([sys.executable, "-c", STUBBORN, str(tmp_path / "pid")]):
        process = await process_behind(tmp_path / "pid")
        assert process.exists()
    assert not process.exists()


async def test_a_server_ends_when_its_owner_is_killed(tmp_path):
    command = (sys.executable, "-c", OWNER, sys.executable, "-c", STUBBORN, tmp_path / "pid")
    owner = await asyncio.create_subprocess_exec(*command)
    process = await process_behind(tmp_path / "pid")
    owner.send_signal(signal.SIGKILL)
    await owner.wait()
    await eventually(lambda: not process.exists())


async def test_a_failed_download_is_an_error_with_a_remedy_and_leaves_no_model(
    make_endpoint, tmp_path, monkeypatch
):
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", make_endpoint().origin)
    with pytest.raises(DareError, match="Could not fetch ibm-granite") as raised:
        async with embedded_model(lambda _: None):
            pass
    assert "HF_ENDPOINT" in raised.value.remedy
    assert "Traceback" not in raised.value.cause
    assert "501" in raised.value.cause  # what the server answered, and not a guess about the connection
    assert not weights_file().exists()


@pytest.mark.sweep
@pytest.mark.openclaw
@pytest.mark.timeout(1800)
async def test_the_real_model_passes_preflight_and_does_a_task_on_each_api(sandboxes):
    prompt = "Use the write tool to create the file hello.txt with the content: hello world"
    task = Task(id="hello", conversations=((prompt,),), tools=("write",), scorer=Scorer())
    async with embedded_model(threads=1) as served:
        for api in ("chat", "responses", "anthropic"):
            model = served.model_copy(update={"api": api})
            async with opened(model) as chat:
                assert (await check_model(model, chat)).findings == (), api
                assert not (await check_model(model, chat, "judge")).fatal, api
                spec = AttemptSpec(f"hello-{api}", task, model, chat, Limits(steps=4), 500, Budget())
                attempt = await run_attempt(spec, sandboxes)
            steps = build_trace(attempt.log).steps
            assert attempt.reason == "finished", (api, attempt.detail)
            # The model is too weak to be held to the right path, so only the round trip is required.
            assert (steps[0].calls[0].name, bool(steps[0].calls[0].result)) == ("write", True), api
            assert steps[1].usage.cache_read > steps[1].usage.input > 0, api
            too_long = ({"role": "user", "content": "word " * 40_000},)
            assert (await fault_from(model, messages=too_long)).kind == "context_overflow", api
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{served.base_url}/models", trust_env=False)
