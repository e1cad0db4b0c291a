"""The commands that look at one campaign's runs, or erase them: runs, show, replay, view and erase."""

import socket
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from darebench._cli.flags.options import CampaignName, Json, RunId, StoreOnly, Trust, argument, flag, switch
from darebench._cli.flags.place import Place
from darebench._cli.terminal import note, print_json, print_table, say
from darebench_core.errors import BadInput, DareError
from darebench_core.spec.outcomes import LEFT_OUT

if TYPE_CHECKING:
    from darebench_controller.replay.reexecution import Reexecution
    from darebench_core.evidence.runs import Row

VIEW_PORT = 8642


def runs(place: Place, name: CampaignName, as_json: Json = False) -> None:
    """List a campaign's runs, one row each."""
    from darebench_core.evidence.derived.names import model_names

    campaign = place.connect().evidence.open(name)
    rows = campaign.checked_rows()
    if as_json:
        print_json(rows)
        return
    repeated, names = any(row.repeat for row in rows), model_names(campaign)
    header = ["run", "model", "task", *["repeat"] * repeated, "status", "raw", "audited", "audit"]
    cells = (_run_cells(row, names[row.model], repeated=repeated) for row in rows)
    print_table([*header, "tokens", "cost", "notes"], cells, ("repeat", "raw", "audited", "tokens", "cost"))
    if campaign.imported:
        say("These results were imported, and are unsigned.", "yellow")
    if first := next((row for row in rows if row.status not in LEFT_OUT), None):
        say(f"\nNext: {place.command('show', first.run_id[:10])}")


def _run_cells(row: "Row", model: str, *, repeated: bool) -> list[str]:
    from darebench_reports.figures.wording import NONE, cost, tokens

    scores = [NONE if score is None else f"{score:.2f}" for score in (row.raw_score, row.audited_score)]
    spend = [tokens(row.usage.total if row.usage else None), cost(row.cost_usd, row.cost_at_least_usd)]
    notes = [row.reason, *row.audit.flags, *(f"dropped {name}" for name in row.dropped_params)]
    return [
        *(row.run_id[:10], model, row.task, *[str(row.repeat)] * repeated, row.status, *scores),
        "" if row.raw_score is None else row.audit.state,
        *(["", ""] if row.status in LEFT_OUT else spend),
        ", ".join(filter(None, notes)),
    ]


def show(
    place: Place,
    run_id: RunId,
    full: bool = switch("--full", "Show every text in full."),
    as_json: Json = False,
) -> None:
    """Show one run, step by step, with the reasons for its score."""
    from darebench._cli.output.run_view import print_run
    from darebench_reports.render.exports.run_json import run_json

    campaign, run = place.connect().evidence.find(run_id)
    if as_json:
        print_json(run_json(campaign, run))
    else:
        print_run(campaign, run, full=full)


def replay(
    place: Place,
    run_id: RunId,
    execute: bool = switch(
        "--execute", "Drive the real runtime with the recorded replies. It calls no model."
    ),
    as_json: Json = False,
) -> None:
    """Play a run's whole trace. With --execute, run it again in a fresh sandbox, and exit 1 if it differs."""
    from darebench._cli.output.live import watched

    if not execute:
        show(place, run_id, full=True, as_json=as_json)
        return
    client = place.connect()
    _, run = client.evidence.find(run_id)
    again = watched(lambda watcher: client.reexecute(run.id, watcher))
    if again is None:
        raise DareError("the replay was interrupted")
    if as_json:
        print_json({"run_id": run.id} | again.model_dump(mode="json"))
    else:
        _print_reexecution(run.id, again)
    raise typer.Exit(0 if again.result == "matched" else 1)


def _print_reexecution(run_id: str, again: "Reexecution") -> None:

    def score(value: float | None) -> str:
        return "none" if value is None else f"{value:g}"

    matched = again.result == "matched"
    say(f"Run {run_id}: {again.result}", "green" if matched else "yellow")
    files = again.differing_files
    say(f"Files that differ: {', '.join(map(repr, files))}" if files else "Every file is the same.")
    say(f"Score: {score(again.recorded_score)} recorded, {score(again.replayed_score)} replayed.")
    if first := again.first_difference:
        say(f"First difference: {first.what}" + ("" if first.step is None else f", in step {first.step}"))
        say(f"  recorded: {first.recorded!r}")
        say(f"  replayed: {first.replayed!r}")
    if not matched:
        say("This is no accusation: a run that reads the clock or draws a random number differs every time.")


def view(
    place: Place,
    name: str | None = argument("NAME", "Start at this campaign.", default=None),
    port: int | None = flag(
        "--port",
        None,
        f"Listen on this port. The default is {VIEW_PORT}, or any free one if that is taken.",
        min=0,
        max=65535,
    ),
) -> None:
    """Browse matrices, frontiers, runs and traces. It serves on the loopback address."""
    import uvicorn
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from darebench._client.endings import halt_of
    from darebench._server.local_desk import LocalDesk
    from darebench_reports.render.pages.app import pages_app
    from darebench_reports.render.pages.review.desk import Desk

    evidence = place.connect().evidence
    start = f"campaigns/{evidence.open(name).name}/" if name else ""
    desk = LocalDesk(evidence)
    if place.is_remote:
        pages = pages_app(evidence, desk=Desk("To rule on a service's runs, sign in to its own pages."))
    else:
        pages = pages_app(evidence, ended=lambda _, campaign: halt_of(campaign), desk=desk)
    # Without this check, any web page could read the results by pointing a name of its own at this address.
    app = TrustedHostMiddleware(pages, ["127.0.0.1", "localhost"], www_redirect=False)
    with _listen(port) as listener:
        say(f"Open http://127.0.0.1:{listener.getsockname()[1]}/{start}  (Ctrl-C stops it)")
        if not place.is_remote:
            say(f"To rule on a run there, give the reviewer's key {desk.key}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])


def _listen(port: int | None) -> socket.socket:
    """With none given, the usual one or else any that is free."""
    from darebench_core.listening import listen

    if port is None:
        with suppress(BadInput):
            return listen("127.0.0.1", VIEW_PORT)
    return listen("127.0.0.1", port or 0)


def erase(
    name: CampaignName,
    yes: bool = switch("--yes", "Erase without asking first."),
    store: StoreOnly = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Delete a campaign's tasks, traces and files for good. Its signed scores stay, and still verify."""
    from darebench._campaign_file import local_user
    from darebench._client.local import LocalClient
    from darebench_controller.service import erasure

    client = LocalClient(store, trust)
    client.evidence.open(name)
    if not yes:
        typer.confirm(
            f"{name} can then never be resumed, regraded or replayed. Erase it?", abort=True, err=True
        )
    ledger = client.ledger("controller")
    packs, kept = erasure.erase(client.evidence, ledger, name, local_user())
    for source, other in kept.items():
        note(f"warning: the upload {source} stays, since the campaign {other} also names it.")
    seal = client.evidence.open(name).seal_digest()
    if as_json:
        print_json({"campaign": name, "erased": packs, "seal": seal})
    else:
        say(f"Erased {packs:,} packs of {name}. Its scores remain.\nSeal: {seal}")
