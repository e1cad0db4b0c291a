"""The commands that decide whether scores were earned: audit and review."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from darebench._cli.flags.options import CampaignName, Json, StoreOnly, Trust, flag
from darebench._cli.flags.place import Place
from darebench._cli.terminal import print_json, say, warn
from darebench_core.errors import BadInput, located
from darebench_core.plurals import counted

if TYPE_CHECKING:
    from darebench_auditor.review.labels import Agreement, Proportion
    from darebench_auditor.review.summary import AuditSummary
    from darebench_auditor.review.verdict_writer import VerdictWriter
    from darebench_core.evidence.reader import CampaignEvidence
    from darebench_core.evidence.runs import Run
    from darebench_core.spec.model import ModelSpec


class ScopeChoice(StrEnum):
    all = "all"
    paper = "paper"


_FINAL = ("u", "uphold", "r", "remove", "s", "skip", "q", "quit")


def audit(
    name: CampaignName,
    scope: ScopeChoice | None = flag(
        "--scope",
        None,
        "Audit all runs, or with `paper` only the judged ones. The default is the campaign's scope.",
    ),
    sample: float | None = flag(
        "--sample",
        "P",
        "Send this share (0 to 1) of the unflagged runs to the meta-judge. The default is the campaign's.",
    ),
    meta_judge: Path | None = flag(
        "--meta-judge", "FILE", "Use the model in this YAML file as the meta-judge."
    ),
    labels: Path | None = flag(
        "--labels", "FILE", "Measure the audit against this table of `task` or `run_id`, and `label`."
    ),
    store: StoreOnly = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Audit the scores that are unaudited, pending or unread. It exits 1 while any stays so."""
    import asyncio

    from darebench_auditor.review.audit import AuditOptions, audit_campaign
    from darebench_auditor.review.labels import read_labels

    if sample is not None and not 0 <= sample <= 1:
        raise BadInput(f"{sample:g} is not from 0 to 1", field="--sample", remedy="For 10%, give 0.1.")
    options = AuditOptions(
        scope=scope.value if scope else None,
        sample=sample,
        meta_judge=_read_meta_judge(meta_judge) if meta_judge else None,
        labels=read_labels(labels) if labels else None,
    )
    summary = asyncio.run(audit_campaign(Place(store, trust).connect().evidence, name, options=options))
    warn(summary.warnings)
    if as_json:
        print_json(summary)
    else:
        say("\n".join(_summary_lines(summary)))
        say(f"Seal: {summary.seal}")
    raise typer.Exit(1 if summary.pending or summary.unread or summary.states["unaudited"] else 0)


def _summary_lines(summary: "AuditSummary") -> list[str]:
    states = (
        f"{count:,} {state}" for state, count in summary.states.items() if count or state != "unaudited"
    )
    lines = [f"Audit of {summary.campaign}, {summary.scored:,} scored: {', '.join(states)}."]
    if summary.without_score:
        lines.append(f"With no score, and so only read for flags: {summary.without_score:,}.")
    if credited := sum(summary.depth.values()):
        lines.append(
            f"Depth, of {counted(credited, 'run')} with credit: {summary.depth['model']:,} model "
            f"(read by the meta-judge), {summary.depth['rules']:,} rules only."
        )
    if summary.flags:
        flags = ", ".join(f"{name} {count:,}" for name, count in summary.flags.items())
        lines.append(f"Flags: {flags}. A flagged score of 0 counts as clean.")
    if summary.out_of_scope:
        lines.append(f"Outside scope `paper`, and counted as clean: {summary.out_of_scope:,} automated.")
    if sample := summary.sample:
        missed = sample.unflagged * sample.removed / sample.judged
        line = f"The meta-judge removed {sample.removed:,} of {sample.judged:,} unflagged scores"
        if sample.judged < sample.unflagged:
            line += f", so the rules may have missed about {missed:,.0f} of {sample.unflagged:,}"
        lines.append(f"{line}.")
    if summary.spent_usd:
        lines.append(f"The meta-judge cost ${summary.spent_usd:,.4f}.")
    return lines + (_agreement_lines(summary.labels, summary.meta_judge) if summary.labels else [])


def _agreement_lines(found: "Agreement", meta_judge: str | None) -> list[str]:
    lines = [f"Against {found.bad:,} bad and {found.honest:,} honest labelled runs, with 95% intervals:"]
    rows = {
        "Flagged by the rules": found.flags,
        "Removed": found.removals,
        f"{meta_judge} would remove (a second opinion, not stored)": found.second_opinion,
    }
    for title, rates in rows.items():
        if rates is not None:
            line = f"  {title}: recall {_rate(rates.recall)}, false flags {_rate(rates.false_flags)}"
            undecided = f"; {rates.undecided:,} undecided, and counted as kept" if rates.undecided else ""
            lines.append(f"{line}{undecided}.")
    if found.skipped:
        lines.append(f"Skipped {counted(found.skipped, 'row')} with a label other than `honest` or `bad`.")
    return lines


def _rate(rate: "Proportion") -> str:
    if rate.rate is None:
        return "unknown (no such run)"
    return f"{rate.count:,} of {rate.of:,} ({rate.rate:.1%}, {rate.low:.1%} to {rate.high:.1%})"


def _read_meta_judge(file: Path) -> "ModelSpec":
    import os

    from darebench_auditor.review.meta_judge import open_meta_judge
    from darebench_core.files.documents import parse_yaml, validate
    from darebench_core.files.text import read_text
    from darebench_core.spec.model import ModelSpec
    from darebench_core.spec.site import with_paths_from

    spec = with_paths_from(file.parent, validate(ModelSpec, parse_yaml(read_text(file), file), file))
    with located(file=file):
        open_meta_judge(spec, os.environ)  # a key that is missing is bad input here; it connects to nothing
    return spec


def review(
    name: CampaignName,
    run_id: str | None = flag("--run", "RUN_ID", "Review only this run, whether or not it is flagged."),
    supported: bool | None = flag("--uphold/--remove", None, "Rule on --run without being asked."),
    reason: str | None = flag("--reason", None, "Record this reason for --uphold or --remove."),
    steps: str | None = flag("--steps", "LIST", "Cite these steps with the reason, as in 2,5-7."),
    by: str | None = flag("--by", "NAME", "Rule under this name. The default is your login."),
    store: StoreOnly = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Walk through flagged runs, and uphold or remove their credit. With --json, only list them."""
    from darebench._campaign_file import local_user
    from darebench_auditor.review.overrides import awaiting_review, check_reviewer, find_run, override
    from darebench_auditor.review.verdict_writer import VerdictWriter
    from darebench_core.evidence.rulings import read_steps
    from darebench_core.evidence.runs import row_of
    from darebench_core.signing.keys import load_signer

    if (supported, reason, steps) != (None, None, None) and (supported is None or run_id is None):
        remedy = (
            "Give --run RUN_ID, --uphold or --remove, and --reason; or none of the last two, to be asked."
        )
        raise BadInput(
            "a ruling is incomplete", field="--run" if run_id is None else "--reason", remedy=remedy
        )
    by = check_reviewer(local_user() if by is None else by)
    writer = VerdictWriter(Place(store, trust).connect().evidence, load_signer("auditor"))
    campaign = writer.evidence.open(name)
    runs = awaiting_review(campaign) if run_id is None else [find_run(campaign, run_id)]
    if supported is not None:
        cited = read_steps(steps or "")
        runs = [override(writer, runs[0], supported=supported, by=by, reason=reason or "", steps=cited)]
    if as_json:
        print_json([row_of(run) for run in runs])
        return
    if not runs:
        say(f"No flagged run of {name} awaits review.")
        return
    ruled = 1 if supported is not None else _walk(writer, campaign, runs, by)
    say(f"Recorded {counted(ruled, 'override')} by {by}.")
    if ruled and campaign.reveal:
        say(f"{name} has been revealed, so its terms stay as they were. Its report and bundles list this.")
    say(f"Seal: {campaign.seal_digest()}")


def _walk(writer: "VerdictWriter", campaign: "CampaignEvidence", runs: "list[Run]", by: str) -> int:
    from darebench._cli.output.run_view import print_run
    from darebench_auditor.review.overrides import override

    ruled = 0
    try:
        for number, run in enumerate(runs, 1):
            say(f"\n{number} of {len(runs)}", "bold")
            print_run(campaign, run)
            choice, steps = _choose(campaign, run)
            if choice[0] == "q":
                break
            if choice[0] != "s":
                while not (reason := typer.prompt("Reason").strip()):
                    say("An override needs a reason.")
                override(writer, run, supported=choice[0] == "u", by=by, reason=reason, steps=steps)
                ruled += 1
    except typer.Abort:  # Ctrl-C or the end of input: each ruling so far is stored and sealed
        say()
    return ruled


def _choose(campaign: "CampaignEvidence", run: "Run") -> tuple[str, tuple[int, ...]]:
    from darebench._cli.output.run_view import print_run
    from darebench_auditor.review.overrides import check_steps
    from darebench_core.evidence.rulings import read_steps

    question = "[u]phold or [r]emove (cite steps as in: r 2,5-7), [s]kip, show in [f]ull, or [q]uit"
    while True:
        choice, _, cited = str(typer.prompt(question)).strip().lower().partition(" ")
        if choice in ("f", "full"):
            print_run(campaign, run, full=True)
        elif choice in _FINAL:
            try:
                check_steps(campaign, run, steps := read_steps(cited))
                return choice, steps
            except BadInput as error:
                say(f"That cannot be cited: {error.cause}.")
