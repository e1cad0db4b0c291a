"""The lab accepts a NetworkPolicy and enforces none, as some real clusters do."""

import asyncio
import socket
from contextlib import ExitStack

import pytest

from darebench_controller.sandbox.kubernetes import canary
from darebench_controller.sandbox.protocol import SandboxLost
from tests.support.cluster import blocked
from tests.support.shell_agent import bash

pytestmark = pytest.mark.cluster


async def test_it_refuses_an_open_network_and_passes_a_blocked_one_each_time_it_is_sent(
    back_end, monkeypatch
):
    """Elsewhere, a second policy undid a default deny."""
    monkeypatch.setattr(canary, "SETTLE_SECONDS", 0.5)
    sandboxes = await back_end(allow_unproven_network=False)
    with pytest.raises(SandboxLost, match="not isolated") as refused:
        async with sandboxes.open("before any campaign"):
            pass
    assert refused.value.reason == "sandbox_refused"

    with blocked(sandboxes.ports.host, sandboxes.ports.canary):
        await sandboxes.prove_isolation(print)
        async with sandboxes.open("run") as sandbox:
            assert sandbox.info.network == "blocked"

    with pytest.raises(SandboxLost, match="not isolated"):
        await sandboxes.prove_isolation(print)
    with pytest.raises(SandboxLost, match="not isolated"):
        async with sandboxes.open("of a campaign that the last canary let in"):
            pass


async def test_a_probe_that_cannot_reach_the_gateway_proves_nothing(back_end):
    sandboxes = await back_end()
    host = sandboxes.ports.host
    with socket.socket() as closed:
        closed.bind((host, 0))
        port = closed.getsockname()[1]
        async with sandboxes.open("canary") as sandbox:
            with pytest.raises(SandboxLost, match="proves nothing"):
                await canary.probe(sandbox, host, port, port)


async def test_where_policies_apply_late_no_agent_starts_before_its_own_does(back_end, monkeypatch):
    """The policy is applied only once a pod has got through."""
    called, start_server = asyncio.Event(), asyncio.start_server

    async def observed(answer, *address, **options):
        def noticing(reader, writer):
            called.set()
            return answer(reader, writer)

        return await start_server(answer if options else noticing, *address, **options)

    monkeypatch.setattr(asyncio, "start_server", observed)
    sandboxes = await back_end(allow_unproven_network=False)
    host, port = sandboxes.ports.host, sandboxes.ports.canary

    async def agent():
        async with sandboxes.open("run") as sandbox:
            return (await bash(sandbox, f"timeout 1 bash -c ': </dev/tcp/{host}/{port}' && echo out")).stdout

    for work in (lambda: sandboxes.prove_isolation(print), agent):
        called.clear()
        with ExitStack() as policy:
            task = asyncio.create_task(work())
            async with asyncio.timeout(120):
                await called.wait()
            policy.enter_context(blocked(host, port))
            assert not await task


async def test_a_waiver_is_said_and_marks_each_sandbox(back_end):
    sandboxes, said = await back_end(allow_unproven_network=True), []
    await sandboxes.prove_isolation(said.append)
    async with sandboxes.open("run") as sandbox:
        assert sandbox.info.network == "unproven"
    assert "waived" in said[0]
