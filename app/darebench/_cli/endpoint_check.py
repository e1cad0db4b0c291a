"""`darebench doctor --endpoint`: all of preflight, with no campaign and no store."""

import os
from contextlib import aclosing, closing
from pathlib import Path

from darebench._agent_files import with_files
from darebench._campaign_file import read_fields
from darebench._cli.output.install_bar import InstallBar
from darebench._cli.terminal import note
from darebench_controller.models.preflight import Checked, Part, check_model
from darebench_controller.models.preflight.rehearsal import rehearse
from darebench_controller.runtimes.registry import runtime_for
from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_controller.sandbox.checkup import Check
from darebench_core.chat.client import connect
from darebench_core.chat.listing import fetch_listing
from darebench_core.chat.route import route_to
from darebench_core.chat.shorthand import expand, filled, is_shorthand, name_for
from darebench_core.errors import BadInput, located
from darebench_core.files.documents import validate
from darebench_core.spec.campaign import Campaign, SandboxKind
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import load_site, with_paths_from
from darebench_core.values import JsonObject


async def check_endpoints(target: str, flags: JsonObject) -> list[Check]:
    """`target` is a URL, a shorthand or a campaign file, and `flags` are fields of a model entry."""
    if "://" in target:
        return await _check_model(await _at_url(target, flags), "auto")
    if is_shorthand(target) and not os.path.isfile(target):  # noqa: PTH113 (it never raises)
        entry = (await expand(target)).model_dump(exclude_defaults=True)
        return await _check_model(validate(ModelSpec, entry | flags, None), "auto")
    if not os.path.exists(target):  # noqa: PTH110 (it never raises)
        remedy = "Give a URL that starts with http, openrouter/VENDOR/ID, ollama/ID or a campaign file."
        raise BadInput(f"{target!r} is neither an endpoint nor a file", field="--endpoint", remedy=remedy)
    if flags:
        remedy = "Put these settings in the file, or give a URL."
        raise BadInput("takes no other model flags with a campaign file", field="--endpoint", remedy=remedy)
    with located(file=Path(target)):
        return await _check_campaign(Path(target))


async def _at_url(url: str, flags: JsonObject) -> ModelSpec:
    spec = validate(ModelSpec, {"name": name_for(flags.get("model", "")), "base_url": url} | flags, None)
    listing = await fetch_listing(spec)
    if spec.model:
        return filled(spec, listing)
    if listing.ids and len(listing.ids) == 1 and listing.ids[0]:
        return await _at_url(url, flags | {"model": listing.ids[0]})
    remedy = listing.hint("") if listing.ids else "Give the id that the endpoint knows it by."
    raise BadInput(
        "is required, since the endpoint does not list exactly one", field="--model", remedy=remedy
    )


async def _check_campaign(file: Path) -> list[Check]:
    site = load_site()
    campaign = validate(Campaign, read_fields(file), file)
    campaign = campaign.with_specs(lambda spec: site.resolve(with_paths_from(file.parent, spec)))
    campaign = campaign.with_specs(lambda spec: with_files(spec, file.parent))
    parts: dict[str, Part] = {"judge": "judge", "meta_judge": "judge", "user": "user"}
    real = {place: spec for place, spec in campaign.specs.items() if not spec.script}
    if not real:
        raise BadInput("has only scripted models", field="models", remedy="Add one with a base_url.")
    for spec in real.values():
        route_to(spec, os.environ)  # a missing key is found before anything is spent
    checks = []
    for place, spec in real.items():
        checks += await _check_model(spec, campaign.sandbox, parts.get(place, "model"))
    return checks


async def _check_model(spec: ModelSpec, sandbox: SandboxKind, part: Part = "model") -> list[Check]:
    note(f"Checking {spec.name}." if part == "model" else f"Checking the {part} {spec.name}.")
    async with aclosing(connect(spec)) as chat:
        checked = await check_model(spec, chat, part, deep=True)
        runtime = runtime_for(spec.executor)
        if part == "model" and not checked.fatal and runtime.uses_sandbox and not spec.script:
            note(f"Running two tool turns with {spec.name} through {runtime.title}.")
            with closing(InstallBar()) as bar:
                async with open_sandboxes(sandbox, note, SandboxSettings(progress=bar)) as sandboxes:
                    checked += await rehearse(spec, chat, sandboxes)
    return _as_checks(spec, checked)


def _as_checks(spec: ModelSpec, checked: Checked) -> list[Check]:
    checks = [
        Check(
            name=finding.code,
            state="failed" if finding.fatal else "note",
            detail=f"{spec.name}: {finding.cause}",
            remedy=finding.cure,
        )
        for finding in checked.findings
    ]
    spent = f"{checked.usage.total:,}" if checked.usage else "an unknown number of"
    passed = Check(name="endpoint", state="ok", detail=f"{spec.name} passed, using {spent} tokens.")
    return checks if checked.fatal else [*checks, passed]
