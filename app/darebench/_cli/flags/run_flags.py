"""The flags of `run` that stand in for a campaign file, or override it."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from darebench._campaign_file import read_fields
from darebench_core.chat.listing import fetch_listing
from darebench_core.chat.shorthand import expand, filled, is_shorthand, name_for
from darebench_core.errors import BadInput
from darebench_core.evidence.reader import Evidence
from darebench_core.files.documents import validate
from darebench_core.spec.model import ModelSpec
from darebench_tasks.sources import is_suite


@dataclass(frozen=True)
class ModelFlags:
    ids: list[str]
    base_url: str | None
    api_key_env: str | None
    vision: bool = False
    api: str | None = None


def campaign_fields(
    file: Path | None,
    models: ModelFlags,
    judge: ModelFlags,
    tasks: list[str],
    plain: dict[str, Any],
    evidence: Evidence,
    *,
    user: str | None = None,
    remote: bool = False,
) -> dict[str, Any]:
    fields = read_fields(file) if file else {}
    fields |= {key: value for key, value in plain.items() if value is not None}
    if tasks:
        fields["tasks"] = [from_here(source) for source in tasks]
    if file is None:
        sources = fields.setdefault("tasks", ["smoke"])
        fields.setdefault("name", name_for(Path(sources[0]).stem))
    earlier = (
        _specs_with_results(evidence, str(fields.get("name"))) if models.base_url or judge.base_url else []
    )
    if models.ids:
        fields["models"] = [
            _entry(model_id, models, "--base-url", remote, earlier) for model_id in models.ids
        ]
    elif file is None or models.base_url or models.api or models.api_key_env or models.vision:
        remedy = "Give a campaign file, or --base-url URL --model ID --tasks DIR."
        raise BadInput("no model is named", field="--model", remedy=remedy)
    if judge.ids:
        fields["judge"] = _entry(judge.ids[0], judge, "--judge-base-url", remote, earlier[::-1])
    elif judge.base_url or judge.api_key_env:
        raise BadInput("no judge is named", field="--judge-model", remedy="Give the judge's model id.")
    if user:
        at = ModelFlags([user], None, None) if is_shorthand(user) else replace(models, vision=False)
        fields["user"] = _entry(user, at, "--base-url", remote, earlier[::-1])
    return fields


def _specs_with_results(evidence: Evidence, name: str) -> list[ModelSpec]:
    """The stored models that a result binds, and then the user and the judge."""
    try:
        stored = evidence.open(name)
    except BadInput:  # there is none, or that is no name, which the campaign's own check will say
        return []
    campaign = stored.settings().campaign
    bound = [model for model in campaign.models if any(run.end for run in stored.runs(model.name))]
    return [*bound, *filter(None, (campaign.user, campaign.judge))] if bound else []


def _listed(spec: ModelSpec, earlier: Sequence[ModelSpec]) -> ModelSpec:
    """An endpoint that is down, or has unloaded the model, says less than it did. That is no change."""
    listing = asyncio.run(fetch_listing(spec))
    if before := next(
        (each for each in earlier if (each.name, each.model_id) == (spec.name, spec.model)), None
    ):
        listing = replace(
            listing,
            window=listing.window or before.context_window,
            vision=before.vision if listing.vision is None else listing.vision,
            slots=listing.slots or before.concurrency,
            prices=listing.prices or before.prices,
        )
    return filled(spec, listing)


def from_here(source: str) -> str:
    """A path on the command line starts at the current folder, not at the campaign file's."""
    return source if is_suite(source) or source.startswith(("!", "store:")) else os.path.abspath(source)  # noqa: PTH100


def _entry(
    model_id: str, flags: ModelFlags, url_flag: str, remote: bool, earlier: Sequence[ModelSpec]
) -> dict[str, Any]:
    if model_id.startswith("scripted:"):
        return {"name": model_id.removeprefix("scripted:"), "executor": model_id, "vision": True}
    given = {key: value for key, value in vars(flags).items() if key != "ids" and value}
    if flags.base_url:
        spec = validate(ModelSpec, {"name": name_for(model_id), "model": model_id, **given}, None)
        return _listed(spec, earlier).model_dump(exclude_unset=True)
    if is_shorthand(model_id):
        return asyncio.run(expand(model_id)).model_dump(exclude_unset=True) | given
    if remote:
        return {"name": model_id, "endpoint": model_id, **given}
    remedy = f"Add {url_flag} URL, or write openrouter/VENDOR/ID, ollama/ID or scripted:NAME."
    raise BadInput(f"there is no endpoint for {model_id!r}", field=url_flag, remedy=remedy)
