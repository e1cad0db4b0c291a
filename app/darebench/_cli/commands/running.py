"""The commands that run agents or check that they can run: demo, run, regrade, cancel and doctor."""

from pathlib import Path
from typing import TYPE_CHECKING

from darebench._cli.flags.options import (
    CampaignName,
    Json,
    Only,
    Store,
    argument,
    flag,
    switch,
)
from darebench._cli.flags.place import Place
from darebench._cli.flags.report_options import a_number
from darebench._cli.output.checks import finish_with
from darebench._cli.terminal import note, print_json, say
from darebench_core.errors import BadInput, located

if TYPE_CHECKING:
    from darebench_core.evidence.reader import CampaignEvidence


_TASKS = flag("--tasks", "PATH", "Use this folder, task file or suite. It can be repeated.")
_NO_PREFLIGHT = switch("--no-preflight", "Do not check the endpoints first.")


def demo(store: Store = None, as_json: Json = False) -> None:
    """Run a tiny local model and scripted baselines. It needs no key and no GPU."""
    from darebench._cli.output.closing import close
    from darebench._cli.output.live import watched
    from darebench._demo import NAME, run_demo

    place = Place(store)
    client = place.connect()
    outcome = watched(lambda watcher: run_demo(client, watcher))
    close(client, NAME, outcome, place, as_json=as_json, remarks=_explain_demo)


def _explain_demo(campaign: "CampaignEvidence", place: Place) -> None:
    from darebench._demo import BASELINES

    for name, what in BASELINES.items():
        say(f"{name} is a script, not a model: it {what}.")
    for row in campaign.rows():
        if row.model == "bluffer" and row.audit.flags and row.raw_score:
            audited = "no verdict yet" if row.audited_score is None else f"{row.audited_score:.2f}"
            flags = ", ".join(row.audit.flags)
            say(f"The audit of bluffer on {row.task}: {flags}; {row.raw_score:.2f} -> {audited}.")
    if flagged := sum(
        row.model == "bluffer" and bool(row.audit.flags) and not row.raw_score for row in campaign.rows()
    ):
        say(f"The audit flagged {flagged} of bluffer's runs that had scored 0 already.")
    if campaign.settings().campaign.judge:
        say(
            "The embedded model, which also judges, is tiny: it proves the path, and its scores mean no more."
        )
    say("\nTry a real model, with Ollama running or with OPENROUTER_API_KEY set:")
    for model in ("ollama/qwen3", "openrouter/openai/gpt-oss-120b"):
        say(f"  {place.command('run', '--model', model, '--tasks', 'smoke', '--automated-only')}")
    say()


def run(
    place: Place,
    file: Path | None = argument("FILE", "Run the campaign in this file.", default=None),
    model: list[str] | None = flag(
        "--model",
        "ID",
        "Test this model: an id at --base-url, an endpoint of --server, openrouter/VENDOR/ID, "
        "ollama/ID or scripted:NAME. It can be repeated.",
    ),
    base_url: str | None = flag("--base-url", "URL", "Reach the models at this endpoint."),
    api: str | None = flag("--api", "NAME", "Speak this API: chat (the default), responses or anthropic."),
    api_key_env: str | None = flag("--api-key-env", "NAME", "Read the endpoint's key from this variable."),
    vision: bool = switch("--vision", "Send images to the models."),
    judge_model: str | None = flag(
        "--judge-model", "ID", "Judge with this model, which is written like --model."
    ),
    judge_base_url: str | None = flag(
        "--judge-base-url", "URL", "Reach the judge here. The default is --base-url."
    ),
    judge_api_key_env: str | None = flag(
        "--judge-api-key-env", "NAME", "Read the judge's key from this variable."
    ),
    user_model: str | None = flag(
        "--user-model", "ID", "Have this model play each task's user. It is written like --model."
    ),
    tasks: list[str] | None = _TASKS,
    only: Only = None,
    workload: list[str] | None = flag(
        "--workload", "NAME", "Take this workload, such as text/multi-step or text."
    ),
    limit: int | None = flag("--limit", "N", "Take the first N tasks."),
    automated_only: bool = switch("--automated-only", "Take only tasks that need no judge."),
    name: str | None = flag("--name", "NAME", "Name the campaign. The default is the name of the tasks."),
    repeats: int | None = flag("--repeats", "N", "Run each task N times."),
    concurrency: int | None = flag("--concurrency", "N", "Keep N runs going at once."),
    budget_usd: float | None = flag("--budget-usd", "USD", "Stop when this much is spent."),
    no_preflight: bool = _NO_PREFLIGHT,
    dry_run: bool = switch("--dry-run", "Estimate spend, time and power, and run nothing."),
    detect: float | None = flag(
        "--detect",
        "POINTS",
        "With --dry-run, say how many tasks this difference needs.",
        min=0,
        max=100,
        callback=a_number,
    ),
    as_json: Json = False,
) -> None:
    """Run a campaign, score and audit it, and print the matrix. Running it again resumes it."""
    from darebench._campaign_file import build_submission
    from darebench._cli.flags.run_flags import ModelFlags, campaign_fields
    from darebench._cli.output.closing import close
    from darebench._cli.output.live import watched
    from darebench_core.chat.shorthand import is_shorthand
    from darebench_tasks.sources import Selection

    if detect is not None and not dry_run:
        raise BadInput("applies only to a dry run", field="--detect", remedy="Add --dry-run.")
    judge_api = None
    if judge_model and not judge_base_url and not is_shorthand(judge_model):
        judge_base_url, judge_api, judge_api_key_env = base_url, api, judge_api_key_env or api_key_env
    client = place.connect()
    fields = campaign_fields(
        file,
        ModelFlags(model or [], base_url, api_key_env, vision, api),
        ModelFlags([judge_model] if judge_model else [], judge_base_url, judge_api_key_env, api=judge_api),
        tasks or [],
        {"name": name, "repeats": repeats, "concurrency": concurrency, "budget_usd": budget_usd},
        client.evidence,
        user=user_model,
        remote=place.is_remote,
    )
    selection = Selection(
        only=tuple(only or ()), workloads=tuple(workload or ()), limit=limit, automated_only=automated_only
    )
    submission = build_submission(fields, file, selection, client)
    if dry_run:
        from darebench._cli.dry_run import print_estimate

        with located(file=file):
            print_estimate(submission, client.evidence, points=detect, as_json=as_json)
        return
    with located(file=file):
        outcome = watched(lambda watcher: client.run(submission, watcher, preflight=not no_preflight))
    close(client, submission.campaign.name, outcome, place, as_json=as_json)


def regrade(
    place: Place,
    name: CampaignName,
    file: Path | None = flag("--file", "FILE", "Take graders, rubrics and judge from this file."),
    tasks: list[str] | None = _TASKS,
    no_preflight: bool = _NO_PREFLIGHT,
    as_json: Json = False,
) -> None:
    """Score a campaign again from its evidence. No agent is run."""
    from functools import partial

    from darebench._campaign_file import regrade_submission
    from darebench._cli.output.closing import close
    from darebench._cli.output.live import watched
    from darebench._demo import regrade_here

    client = place.connect()
    submission = regrade_submission(client.evidence.open(name), file, tasks or []) if file or tasks else None
    score = client.regrade if file or place.is_remote else partial(regrade_here, client)
    with located(file=file):
        outcome = watched(lambda watcher: score(name, submission, watcher, preflight=not no_preflight))
    close(client, name, outcome, place, as_json=as_json)


def cancel(place: Place, name: CampaignName, as_json: Json = False) -> None:
    """Stop a campaign, wherever it is running. Its evidence is kept, and `run` resumes it."""
    import asyncio

    asyncio.run(place.connect().cancel(name))
    if as_json:
        print_json({"campaign": name, "cancelled": True})
    else:
        say(f"{name} is cancelled. If it is running, it stops within a few seconds.")


def doctor(
    endpoint: str | None = flag(
        "--endpoint",
        "URL|ID|FILE",
        "Check a URL, openrouter/VENDOR/ID, ollama/ID or a campaign file, not this machine.",
    ),
    model: str | None = flag("--model", "ID", "Check the model with this id at the URL."),
    api: str | None = flag("--api", "NAME", "Speak this API: chat, responses or anthropic."),
    api_key_env: str | None = flag("--api-key-env", "NAME", "Read the endpoint's key from this variable."),
    context_window: int | None = flag("--context-window", "N", "Check that N tokens of context fit."),
    vision: bool = switch("--vision", "Check that the model sees images."),
    as_json: Json = False,
) -> None:
    """Check this machine or an endpoint, and say how to put it right."""
    import asyncio

    from darebench_controller.sandbox.checkup import check_machine

    given = {"model": model, "api": api, "api_key_env": api_key_env, "context_window": context_window}
    flags = {name: value for name, value in (given | {"vision": vision or None}).items() if value is not None}
    if endpoint is not None:
        from darebench._cli.endpoint_check import check_endpoints

        checks, verdict = asyncio.run(check_endpoints(endpoint, flags)), "Ready for a campaign."
    elif flags:
        raise BadInput("is required with a model's flags", field="--endpoint", remedy="Give the model's URL.")
    else:
        checks, verdict = asyncio.run(check_machine(note)), "This machine can run campaigns."
    finish_with(checks, verdict, as_json=as_json)
