"""`darebench trial`: the commands that register, report, reveal and export a blind trial."""

from pathlib import Path

import typer

from darebench._cli.flags.options import (
    CampaignName,
    Json,
    argument,
    flag,
    switch,
)
from darebench._cli.flags.place import Place
from darebench._cli.flags.report_options import write_file
from darebench._cli.terminal import note, print_json, print_table, say
from darebench_core.errors import DareError, located


def register(
    place: Place,
    file: Path = argument("FILE", "Register the `trial:` in this campaign file."),
    out: Path | None = flag("--out", "FILE", "Write to this file. The default is NAME.commitment.json."),
    as_json: Json = False,
) -> None:
    """Sign a commitment to tasks, judge, limits and terms. It is for the vendors, and reveals no task."""
    import asyncio

    from darebench._campaign_file import build_submission, read_fields
    from darebench._cli.output.trial_view import print_commitment
    from darebench_tasks.sources import Selection

    client = place.connect()
    submission = build_submission(read_fields(file), file, Selection(), client)
    with located(file=file):
        hosts = asyncio.run(client.register(submission))
    name = submission.campaign.name
    registration = client.evidence.open(name).require_trial()
    out = out or Path(f"{name}.commitment.json")
    write_file(out, client.evidence.store.get(registration.record.key) or b"")
    if as_json:
        print_json({"campaign": name, "commitment": registration.digest, "file": str(out), "hosts": hosts})
        return
    print_commitment(registration)
    say()
    for host in hosts:
        say(f"Task data will go to {host}.")
    say(f"Give each vendor {out}, and the output of `darebench keys`.")
    say(f"Next: {place.command('run', str(file))}")


def report(place: Place, name: CampaignName, as_json: Json = False) -> None:
    """Say for each vendor and term: met, not met or undecided. It exits 1 while any is undecided."""
    from darebench._cli.output.trial_view import print_verdicts
    from darebench_reports.analysis.trial_report import report_trial

    trial = report_trial(place.connect().evidence.open(name))
    undecided = any(term.result == "undecided" for vendor in trial.vendors for term in vendor.terms)
    if as_json:
        print_json(trial)
    else:
        print_verdicts(trial.vendors)
        if undecided and trial.revealed:
            say("A term is undecided if what was still open at the reveal could have changed it.")
        elif undecided:
            say("A term is undecided while missing runs, pending audits or unknown costs could change it.")
            say("Settle it before `darebench trial reveal`: the terms stay as they stand then.")
        say(f"Commitment: {trial.commitment}")
    if not trial.revealed and place.is_remote:
        note("Flags come from the traces, which the service withholds until the reveal.")
    raise typer.Exit(int(undecided))


def reveal(place: Place, name: CampaignName, as_json: Json = False) -> None:
    """Lift the blind, for good, and record who did. The terms stay as they stand now."""
    import asyncio

    client = place.connect()
    asyncio.run(client.reveal(name))
    blinds = client.evidence.open(name).settings().blinds
    assert blinds is not None
    if as_json:
        print_json(blinds)
    else:
        print_table(("alias", "vendor"), sorted((alias, vendor) for vendor, alias in blinds.vendors.items()))


def export(
    place: Place,
    name: CampaignName,
    vendor: str = flag(
        "--vendor", "V", "Export the vendor with this alias, or this name once it is revealed.", ...
    ),
    disclose: bool = switch("--disclose", "Include the tasks with their answers, and this vendor's traces."),
    out: Path | None = flag("--out", "FILE", "Write to this file. The default is NAME-V.zip."),
    as_json: Json = False,
) -> None:
    """Write one vendor's scores and proofs to an archive. `darebench verify` checks it offline."""
    from darebench_auditor.verify.bundle import open_bundle, write_bundle
    from darebench_auditor.verify.trial import verify_bundle

    evidence = place.connect().evidence
    campaign = evidence.open(name)
    alias = campaign.alias_of(vendor)
    out = out or Path(f"{name}-{vendor}.zip")
    write_bundle(campaign, alias, out, disclose=disclose)
    with open_bundle(out) as bundle:
        checked = verify_bundle(bundle, evidence.trust, None, None).verification
    if not checked.ok:
        out.unlink()
        causes = "\n".join(f"{problem.key}: {problem.detail}" for problem in checked.problems[:5])
        raise DareError(
            f"the vendor could not verify this bundle:\n{causes}", remedy="Finish the trial first."
        )
    if as_json:
        print_json({"file": str(out), "alias": alias, "disclosed": disclose, "seal": checked.seal})
    else:
        say(f"Wrote {out}: {alias}, with tasks and traces {'disclosed' if disclose else 'withheld by hash'}.")
        say(f"The vendor runs: darebench verify {out.name} --trust KEYS --commitment {name}.commitment.json")
