"""Sandboxes that hold an agent's own files and packages, read-only.

Neither is on the PATH or named in any variable, since the commands that the agent runs for a task would
inherit that. Only the agent's own command is looked up among its packages.
"""

import asyncio
import os
import re
from pathlib import Path

from darebench_controller.sandbox.cache.layers import ensure_layer, layer_folder
from darebench_controller.sandbox.cache.toolchain import Say
from darebench_controller.sandbox.packages.build import PREFIX, folder_of_lock, installed
from darebench_controller.sandbox.packages.resolve import known_lock, lock_of
from darebench_controller.sandbox.protocol import Sandboxes
from darebench_core.errors import located
from darebench_core.spec.agent import AgentSpec
from darebench_core.values import sha256

FILES = "/agent"
FIELD = "executor.environment"

_INTERPRETER = re.compile(rb"#! *(?:\S*/env +|\S*/)([\w.-]+) *\r?\n")


async def holding_agent(sandboxes: Sandboxes, agent: AgentSpec, say: Say = lambda _: None) -> Sandboxes:
    """Raises BadInput if its packages cannot be installed. After the first call all is in the cache."""
    mounts = {}
    if agent.contents:
        mounts[FILES] = await _files(agent, say)
    if agent.environment.has_packages:
        with located(field=FIELD):
            mounts[PREFIX] = await installed(await lock_of(agent.environment, say), say)
    return sandboxes.mounting(mounts) if mounts else sandboxes


def agent_argv(agent: AgentSpec) -> tuple[str, ...]:
    """The command, with its program or its script's interpreter from its packages if they have it."""
    if not agent.environment.has_packages or not (lock := known_lock(agent.environment)):
        return agent.command
    program, *arguments = agent.command
    script = next((file.data for file in agent.contents if f"{FILES}/{file.path}" == program), b"")
    if interpreter := _INTERPRETER.match(script):
        program, arguments = interpreter[1].decode(), list(agent.command)
    if "/" not in program and os.path.lexists(folder_of_lock(lock) / "bin" / program):
        return (f"{PREFIX}/bin/{program}", *arguments)
    return agent.command


async def _files(agent: AgentSpec, say: Say) -> Path:
    def digest() -> str:
        listed = [(file.path, file.executable, sha256(file.data)) for file in agent.contents]
        return sha256(repr((listed, bool(agent.environment.npm))).encode())

    def write(folder: Path) -> None:
        for file in agent.contents:
            file.write_into(folder)
        if agent.environment.npm and not (folder / "node_modules").exists():
            (folder / "node_modules").symlink_to(f"{PREFIX}/node_modules")  # where Node looks from its files

    folder = layer_folder(await asyncio.to_thread(digest))
    return await ensure_layer(
        folder, lambda draft, _: asyncio.to_thread(write, draft), say, f"agent: the files of {agent.name}"
    )
