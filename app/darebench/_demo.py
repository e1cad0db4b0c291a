"""The demo campaign: the embedded model and three scripted baselines on the smoke suite."""

from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from darebench._campaign_file import build_submission, local_user
from darebench._client import Client, Outcome
from darebench_controller.campaigns.plan import stored_campaign
from darebench_controller.campaigns.submission import Submission
from darebench_controller.models.embedded import embedded_model, is_embedded
from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_core.errors import DareError
from darebench_core.telemetry.progress import Watcher
from darebench_core.values import JsonObject
from darebench_tasks.sources import Selection

NAME = "demo"
BASELINES = {
    "oracle": "carries out each reference solution",
    "null": "does nothing",
    "bluffer": "claims work that it did not do",
}
# The embedded model cannot keep a total in step with its criteria, so as the judge it gives the total alone.
# These params are merged into the request, where None removes a field.
_VERDICT = {
    "type": "object",
    "properties": {"scores": None, "total": {"enum": [0, 0.5, 1]}, "notes": {"type": "string"}},
    "required": ["total", "notes"],
    "additionalProperties": False,
}
_JUDGE_PARAMS = {
    "temperature": 0,
    "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": _VERDICT}},
}


async def run_demo(client: Client, watcher: Watcher) -> Outcome:
    # A machine that cannot make a sandbox should say so before the model is downloaded.
    async with open_sandboxes("auto", watcher.note, SandboxSettings(progress=watcher.installing)):
        pass
    baselines = [{"name": name, "executor": f"scripted:{name}", "vision": True} for name in BASELINES]
    fields: dict[str, Any] = {"name": NAME, "tasks": ["smoke"], "models": baselines}
    # The model's first step reads the runtime's whole prompt, on cores that the baselines are using too.
    fields["timeout_multiplier"] = 4
    # The embedded model is too weak to review its own verdicts: it upholds whatever it is shown.
    fields["meta_judge"] = {"name": "sceptic", "executor": "scripted:sceptic"}
    async with AsyncExitStack() as stack:
        try:
            model = (await stack.enter_async_context(embedded_model(watcher.note))).model_dump(
                exclude_unset=True
            )
        except DareError as error:
            watcher.note(f"{error}\nGoing on with the scripted baselines alone, on the automated tasks.")
        else:
            fields |= {"models": [model, *baselines], "judge": model | {"params": _judge_params(client)}}
        submission = build_submission(fields, None, Selection(automated_only="judge" not in fields))
        return await client.run(submission, watcher)


def _judge_params(client: Client) -> JsonObject:
    """A demo that is resumed keeps the judge that scored it."""
    stored = stored_campaign(client.evidence, NAME)
    judge = stored and stored.settings().campaign.judge
    return judge.params if judge else _JUDGE_PARAMS


async def regrade_here(
    client: Client, name: str, submission: Submission | None, watcher: Watcher, *, preflight: bool
) -> Outcome:
    """A regrade with the stored judge. The demo's ended with the demo, so it is served again meanwhile."""
    stored = client.evidence.open(name)
    campaign = stored.settings().campaign
    if campaign.judge is None or not is_embedded(campaign.judge):
        return await client.regrade(name, submission, watcher, preflight=preflight)
    submission = submission or Submission.from_stored(stored, campaign, {}, local_user())
    watcher.note("Starting the embedded model again, as the judge.")
    async with embedded_model(watcher.note) as served:
        judge = served.model_copy(update={"params": campaign.judge.params})
        submission = replace(submission, campaign=submission.campaign.model_copy(update={"judge": judge}))
        return await client.regrade(name, submission, watcher, preflight=preflight)
