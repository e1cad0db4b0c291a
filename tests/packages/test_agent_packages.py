"""An agent's packages, from an index and a registry that the test makes to a real sandbox."""

import asyncio
import json
import shutil

import pytest
from pydantic import ValidationError

from darebench_controller.sandbox.agents import agent_argv, holding_agent
from darebench_controller.sandbox.cache.layers import ensure_layer
from darebench_controller.sandbox.packages.build import installed
from darebench_controller.sandbox.packages.resolve import lock_of
from darebench_controller.sandbox.protocol import Command
from darebench_core.errors import BadInput
from darebench_core.spec.agent import AgentSpec
from darebench_core.spec.packages import Packages
from darebench_core.spec.workspace import File
from tests.support.command_agent import PRELUDE
from tests.support.package_index import write_wheel


@pytest.mark.sweep
async def test_the_agent_finds_them_read_only_and_the_tasks_commands_do_not(sandboxes, index):
    files = (
        File(path="main.py", data=b"#!/usr/bin/env python3\nimport pear; pear.main()"),
        File(path="main.mjs", data=b"import 'plum'"),
    )
    packages = Packages(pip=("quince",), npm=("plum",))
    agent = AgentSpec(name="bot", command=("quince",), environment=packages, contents=files)
    commands = [("quince",), ("plum",), ("/agent/main.py",), ("node", "/agent/main.mjs")]
    of_the_task = ["which quince", "which plum", "python -c 'import pear'", """node -e 'require("plum")'"""]
    said = []

    holding, _ = await asyncio.gather(*(holding_agent(sandboxes, agent, said.append) for _ in range(2)))

    async with holding.open("run") as sandbox:
        argvs = [agent_argv(agent.model_copy(update={"command": command})) for command in commands]
        printed = [(await sandbox.run(Command(argv))).stdout for argv in argvs]
        for script in (*of_the_task, "touch /opt/agent/new", "touch /agent/new"):
            assert (await sandbox.run(Command(("bash", "-c", script)))).code, script
    assert printed == ["quince 1.0\n", "plum\n", "pear 1.0\n", "plum\n"]
    assert [note.split()[0] for note in said if "Waiting" not in note] == ["Resolving", "Installing"]
    assert "127.0.0.1" not in (await lock_of(packages, print)).model_dump_json()


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("packages", "reason"),
    [
        (Packages(pip=("quince", "pear>=2")), "quince 1.0 depends on pear<2"),
        (Packages(pip=("fig",)), "No matching distribution found for fig"),
        (Packages(pip=("medlar",)), "needs fig built from source"),
        (Packages(npm=("plum@2",)), "No matching version found for plum@2"),
    ],
)
async def test_what_cannot_be_resolved_is_refused_with_the_resolvers_reason(index, packages, reason):
    with pytest.raises(BadInput, match=reason):
        await lock_of(packages, print)


@pytest.mark.sweep
async def test_a_file_that_is_not_the_locked_one_is_not_installed(index):
    lock = await lock_of(Packages(pip=("pear",)), print)
    write_wheel(index, "pear", "2.0", source="changed = True")

    with pytest.raises(BadInput, match="DO NOT MATCH THE HASHES"):
        await installed(lock, print)


@pytest.mark.sweep
async def test_a_conda_package_runs_in_the_sandbox(sandboxes):
    agent = AgentSpec(name="bot", command=("rg", "--version"), environment=Packages(conda=("ripgrep",)))

    async with (await holding_agent(sandboxes, agent)).open("run") as sandbox:
        assert (await sandbox.run(Command(agent_argv(agent)))).stdout.startswith("ripgrep")


@pytest.mark.sweep
def test_a_campaign_keeps_its_lock_and_a_missing_package_costs_nothing(cli, index, make_endpoint):
    def run(name, wanted, **expected):
        command = ["python", "-c", f"{PRELUDE}import pear; ask(prompt); pear.main()"]
        executor = {"name": "bot", "command": command, "environment": {"pip": [wanted]}}
        model = {"name": "m", "base_url": endpoint.url, "executor": executor}
        (cli.folder / "c.yaml").write_text(json.dumps({"name": name, "tasks": ["smoke"], "models": [model]}))
        return cli("run", "c.yaml", "--only", "*capital", "--no-preflight", **expected)

    endpoint = make_endpoint(lambda _: "Fine.")
    assert "No matching distribution found for peer" in run("typo", "peer", status=2).stderr
    assert not endpoint.requests
    run("own", "pear")
    write_wheel(index, "pear", "3.0")
    shutil.rmtree(index.parent / "cache/package-locks")

    assert "Resolving" not in run("own", "pear").stderr  # and it is not refused as another agent


async def test_a_layer_whose_build_broke_off_is_built_afresh(tmp_path):
    async def hang(draft, _):
        (draft / "half").touch()
        begun.set()
        await asyncio.Event().wait()

    async def finish(draft, _):
        (draft / "whole").touch()

    begun = asyncio.Event()
    first = asyncio.create_task(ensure_layer(tmp_path / "digest", hang, print))
    await begun.wait()
    second = ensure_layer(tmp_path / "digest", finish, lambda _: first.cancel())

    assert [path.name for path in (await second).iterdir()] == ["whole"]


@pytest.mark.parametrize("kind", ["pip", "npm", "conda"])
@pytest.mark.parametrize(
    "wanted",
    [
        "",
        ".",
        "../a",
        "-r x",
        "--pre",
        "a @ https://example.org/a",
        "a@file:b",
        "a@..",
        "a.tar.gz",
        "requirements.txt",
        "a/b",
        "c::a",
        "a\nb",
    ],
)
def test_only_a_name_and_versions_are_taken(kind, wanted):
    with pytest.raises(ValidationError, match="is not a package's name"):
        Packages(**{kind: (wanted,)})


def test_the_usual_spellings_are_taken():
    Packages(
        pip=("openai", "pydantic-ai-slim[openai, mcp] >=1.0, <2", "zope.interface~=7.0", "a==1.*"),
        npm=("@openai/agents", "@a/b@^1.2.3-beta.1", "zod@latest", "a@>=1 <3", "chart.js"),
        conda=("ripgrep", "python=3.13", "nodejs 22.*", "a >=1,<2"),
    )
