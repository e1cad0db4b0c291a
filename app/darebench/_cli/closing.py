"""How `run` and `regrade` end: the matrix, where the results are, and the next command."""

import asyncio
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer

from darebench._cli.matrix import print_matrix
from darebench._cli.terminal import note, print_json, say
from darebench._client import Client, Outcome, chosen_server
from darebench_core.errors import DareError, NotFound
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Row, is_complete, row_of
from darebench_core.store.patience import outlast_outage


@dataclass(frozen=True)
class Place:
    """Where the results are, as the user gave it."""

    store: str | None = None
    trust: Path | None = None
    server: str | None = None

    def command(self, *words: str) -> str:
        """A command that works as printed, also from a virtual environment that is not active."""
        server = chosen_server(self.store, self.server)
        flags = {
            "--server": server,
            "--store": None if server else self.store,
            "--trust": self.trust,
        }
        given = [word for flag, value in flags.items() if value for word in (flag, str(value))]
        return shlex.join([program(), *words, *given])


def program() -> str:
    path, found = Path(sys.argv[0]), shutil.which("darebench")
    if path.name != "darebench" or (found and Path(found).resolve() == path.resolve()):
        return "darebench"
    whole = path.absolute()
    return (
        str(whole.relative_to(Path.cwd()))
        if whole.parent.is_relative_to(Path.cwd() / ".venv")
        else str(whole)
    )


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
    rows: list[Row] = []
    total = 0
    for row in map(row_of, campaign.runs()):
        total += 1
        if as_json or not is_complete(row):  # all of a large campaign's rows would fill memory
            rows.append(row)
    missing, seal = [row for row in rows if not is_complete(row)], campaign.seal_digest()
    location = client.evidence.store.location
    if as_json:
        summary = {"campaign": name, "store": location, "complete": not missing, "stopped": stopped}
        print_json(summary | {"seal": seal, "runs": rows})
    else:
        say()
        print_matrix(campaign)
        say()
        if remarks:
            remarks(campaign, place)
        if stopped:
            say(f"Stopped: {stopped}.", "yellow")
        if missing:
            say(
                f"Incomplete: {len(missing)} of {total} runs have no score. Run again to resume.",
                "yellow",
            )
        say(f"Results: {location}")
        say(f"Seal:    {seal}")
        failed = next((row for row in missing if row.status != "waiting"), None)
        say(f"Next:    {place.command('show', failed.run_id) if failed else place.command('runs', name)}")
    if missing or outcome is None:
        raise typer.Exit(1)
