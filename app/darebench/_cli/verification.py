"""What `darebench verify` prints, and how it checks a vendor's two files: the commitment and the bundle."""

import json
import zipfile
from pathlib import Path

from darebench._cli.output.trial_view import print_commitment, print_verdicts
from darebench._cli.terminal import print_json, say
from darebench_auditor.verify import Verification
from darebench_auditor.verify.bundle import open_bundle
from darebench_auditor.verify.trial import verify_bundle
from darebench_core.errors import BadInput
from darebench_core.evidence.objects import Stored
from darebench_core.evidence.records import Registration
from darebench_core.evidence.runs import row_of
from darebench_core.files.text import read_text
from darebench_core.plurals import counted
from darebench_core.signing.envelope import Envelope
from darebench_core.signing.keys import Trust
from darebench_core.values import sha256
from darebench_reports.analysis.trial_report import report_vendor

_MOST_LISTED = 10  # of objects that are no fault


def verify_file(
    file: Path, trust: Trust, seal: str | None, commitment: Path | None, *, as_json: bool
) -> bool:
    if not zipfile.is_zipfile(file):
        registration = read_commitment(file, trust)
        if as_json:
            print_json({"ok": True, "commitment": registration.digest, "registration": registration.record})
        else:
            print_commitment(registration)
            say("Its signature verifies.", "green")
        return True
    with open_bundle(file) as store:
        checked = verify_bundle(
            store, trust, seal, read_commitment(commitment, trust).digest if commitment else None
        )
        vendor = report_vendor(checked.campaign, checked.runs) if checked.campaign else None
    registered = checked.campaign and checked.campaign.registration
    if as_json:
        details = {"commitment": registered and registered.digest, "vendor": vendor}
        print_json(dict(checked.verification) | details | {"runs": [row_of(run) for run in checked.runs]})
        return checked.verification.ok
    if registered and vendor:
        print_commitment(registered)
        if commitment is None:
            say("Compare it with the one that you were given, or pass that file with --commitment.", "yellow")
        say()
        print_verdicts([vendor])
        say("Every registered run is there, on the registered task and under the registered scorer.")
    print_verification(checked.verification)
    return checked.verification.ok


def read_commitment(file: Path, trust: Trust) -> Stored[Registration]:
    data = read_text(file).strip().encode() + b"\n"  # mail and editors change line ends
    if not data.startswith(b'{"payloadType"'):
        raise BadInput(
            "is neither a bundle nor a commitment", file=file, remedy="Ask the buyer for it again."
        )
    envelope = Envelope.parse(data, str(file))
    envelope.check(str(file), "controller", trust)
    if json.loads(envelope.payload).get("kind") != "registration":
        raise BadInput("is a signed record, but not a commitment", file=file)
    return Stored(Registration.model_validate_json(envelope.payload), sha256(data))


def print_verification(result: Verification) -> None:
    for problem in result.problems:
        say(f"{problem.kind:<9} {problem.key}: {problem.detail}", "red")
    for label, keys in (("unsealed", result.unsealed), ("unreferenced", result.unreferenced)):
        for key in keys[:_MOST_LISTED]:
            say(f"{label:<9} {key}", "dim")
        if len(keys) > _MOST_LISTED:
            say(f"{label:<9} and {len(keys) - _MOST_LISTED:,} more, which --json lists", "dim")
    for line in _remarks(result):
        say(line)
    if result.ok:
        say(f"{result.campaign} verifies: {result.objects:,} objects.", "green")
        say(f"Seal: {result.seal}")
    else:
        count = len(result.problems)
        wrong = f": {count:,} of its objects {'is' if count == 1 else 'are'} wrong" if count else ""
        say(f"{result.campaign} does not verify{wrong}.", "bold red")


def _remarks(result: Verification) -> list[str]:
    check = result.seal_check
    state = check.state if check else None
    remarks = [
        (
            result.ok and (result.unsealed or result.unreferenced),
            "Unsealed and unreferenced objects are validly signed. A crash or a writer at work leaves them.",
        ),
        (
            result.ok and result.skipped,
            f"Skipped: {counted(result.skipped, 'run')}. The signed rule, replayed, does not need them.",
        ),
        (result.erased, f"Erased under a signed tombstone: {counted(result.erased, 'pack')}."),
        (result.withheld, f"Withheld, and known only by hash: {counted(result.withheld, 'pack')}."),
        (
            any(problem.kind == "untrusted" for problem in result.problems),
            "If you know the signer, pass the output of their `darebench keys` with --trust FILE.",
        ),
        (result.imported, "Its runs are imported and unsigned: nothing here shows that they happened."),
        (state == "current", "The given seal matches."),
        (
            state == "earlier",
            "The given seal matches an earlier state. The campaign has since grown by "
            f"{check.later_objects if check else 0:,} sealed objects, which that seal does not cover.",
        ),
        (
            state == "different",
            "The given seal matches no state of this campaign. Its newest seals were removed or replaced, "
            "or the digest is another campaign's.",
        ),
        (result.ok and not check, "Only --seal DIGEST can show that the newest objects were not taken away."),
    ]
    return [text for wanted, text in remarks if wanted]
