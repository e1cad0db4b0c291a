"""How `run` and `regrade` end: the matrix, where the results are, and the next command."""

import asyncio
from collections.abc import Callable
from functools import partial

import typer

from darebench._cli.flags.place import Place
from darebench._cli.output.matrix import print_matrix
from darebench._cli.terminal import note, print_json, say
from darebench._client import Client, Outcome
from darebench_core.errors import DareError, NotFound
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import is_complete
from darebench_core.store.patience import outlast_outage
from darebench_reports.data.results import load_results


def close(
    client: Client,
    name: str,
    outcome: Outcome | None,
    place: Place,
    *,
    as_json: bool,
    remarks: Callable[[CampaignEvidence, Place], None] | None = None,
) -> None:
    """Exits 1 unless every run that applies has a score."""
    summarise = partial(_summarise, client, name, outcome, place, as_json, remarks)
    if outcome is None:  # whoever interrupted it does not want to wait for a store
        summarise()
    else:
        asyncio.run(outlast_outage(lambda: asyncio.to_thread(summarise), note))


def _summarise(
    client: Client,
    name: str,
    outcome: Outcome | None,
    place: Place,
    as_json: bool,
    remarks: Callable[[CampaignEvidence, Place], None] | None,
) -> None:
    stopped = outcome.stopped if outcome else "it was interrupted"
    try:
        campaign = client.evidence.open(name)
    except NotFound:
        raise DareError(f"{name} stopped before anything was stored: {stopped}") from None
    location = client.evidence.store.location
    if as_json:
        rows = campaign.rows()
        complete = all(map(is_complete, rows))
        summary = {"campaign": name, "store": location, "complete": complete, "stopped": stopped}
        print_json(summary | {"seal": campaign.seal_digest(), "runs": rows})
    else:
        models, seal = (outcome and outcome.results) or load_results([campaign]), campaign.seal_digest()
        facts = [fact for model in models for fact in model.facts]
        missing = [fact for fact in facts if fact.applies and fact.raw is None]
        complete = not missing
        say()
        print_matrix(models)
        say()
        if remarks:
            remarks(campaign, place)
        if stopped:
            say(f"Stopped: {stopped}.", "yellow")
        if missing:
            share = f"{len(missing)} of {len(facts)}"
            say(f"Incomplete: {share} runs have no score. Run again to resume.", "yellow")
        say(f"Results: {location}")
        say(f"Seal:    {seal}")
        failed = next((fact for fact in missing if fact.status != "waiting"), None)
        if campaign.blind and place.is_remote:
            failed = None  # a service withholds the trace that `show` would fetch
        say(f"Next:    {place.command('show', failed.run_id) if failed else place.command('runs', name)}")
    if not complete or outcome is None:
        raise typer.Exit(1)
