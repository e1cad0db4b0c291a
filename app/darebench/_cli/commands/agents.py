"""`darebench agents check`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from darebench._cli.flags.options import Json, argument, flag
from darebench._cli.output.checks import finish_with
from darebench._cli.terminal import note
from darebench_core.errors import BadInput, located

if TYPE_CHECKING:
    from darebench_controller.sandbox.checkup import Check
    from darebench_core.spec.campaign import Campaign


def check(
    agent: str = argument("PRESET|FILE", "Give a preset, a file that defines an agent, or a campaign file."),
    sandbox: str | None = flag("--sandbox", "KIND", "Run it under auto, bubblewrap, docker or kubernetes."),
    as_json: Json = False,
) -> None:
    """Try an agent on a scripted model, and say what is wrong."""
    import asyncio

    checks = asyncio.run(_check(_as_campaign(agent, {"sandbox": sandbox} if sandbox else {})))
    finish_with(checks, "Ready for a campaign.", as_json=as_json)


def _as_campaign(target: str, flags: dict[str, str]) -> "Campaign":
    from darebench._agent_files import with_files
    from darebench_core.files.documents import did_you_mean, parse_yaml, validate
    from darebench_core.files.text import read_text
    from darebench_core.spec.agent import AgentSpec, agent_presets
    from darebench_core.spec.campaign import Campaign

    file = Path(target) if os.path.isfile(target) else None  # noqa: PTH113 (it never raises)
    if file is None and target not in agent_presets():
        remedy = did_you_mean(target, agent_presets())
        raise BadInput(f"{target!r} is neither a preset nor a file", remedy=remedy)
    match parse_yaml(read_text(file), file) if file else {"executor": target}:
        case {"models": _} as campaign:
            fields = campaign
        case {"executor": _} as entry:
            fields = {"models": [{"name": "model", **entry}]}
        case definition:
            fields = {"models": [{"name": "model", "executor": validate(AgentSpec, definition, file)}]}
    found = validate(Campaign, {"name": "check", "tasks": ["none"], **fields, **flags}, file)
    if not any(model.agent for model in found.models):
        remedy = (
            "Give a model an `executor` with a name and a command. `darebench doctor` checks the default one."
        )
        raise BadInput("names no agent that is a command", file=file, remedy=remedy)
    with located(file=file):
        return found.with_specs(lambda model: with_files(model, file.parent if file else Path()))


async def _check(campaign: "Campaign") -> list["Check"]:
    from contextlib import closing

    from darebench._cli.output.install_bar import InstallBar
    from darebench_controller.attempt.agent_check import check_agent
    from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes

    checks: list[Check] = []
    with closing(InstallBar()) as bar:
        async with open_sandboxes(campaign.sandbox, note, SandboxSettings(progress=bar)) as sandboxes:
            for model in {(m.agent.model_dump_json(), m.api): m for m in campaign.models if m.agent}.values():
                note(f"Checking {model.executor_name}.")
                checks += await check_agent(model, sandboxes.within(campaign.base_environment), note)
    return checks
