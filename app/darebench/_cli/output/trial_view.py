"""A trial's commitment and verdict, for a terminal."""

from collections import Counter
from collections.abc import Sequence

from darebench._cli.terminal import print_table, say
from darebench_core.evidence.objects import Stored
from darebench_core.evidence.records import Registration
from darebench_core.plurals import counted
from darebench_reports.analysis.trial_report import VendorReport
from darebench_reports.render.term_text import term_figures, term_text


def print_commitment(stored: Stored[Registration]) -> None:
    record = stored.record
    say(f"Trial {record.campaign}, registered by {record.by} at {record.at:%Y-%m-%d %H:%M} UTC", "bold")
    limits = ", ".join(
        f"{value:,} {name}" for name, value in record.limits.model_dump(exclude_none=True).items()
    )
    sizes = {"vendor": record.vendors, "task": record.tasks, "repeat": record.repeats}
    size = ", ".join(counted(number, noun) for noun, number in sizes.items())
    say(f"  {size}, {record.concurrency} at once")
    say(f"  Limits for a run: {limits}; time budgets × {record.timeout_multiplier:g}")
    for term in record.trial.terms:
        say(f"  Term: {term_text(term)}")
    if record.trial.on_prem_only:
        say("  Task data stays on the buyer's premises.")
    say(f"Commitment: {stored.digest}")


def print_verdicts(vendors: Sequence[VendorReport]) -> None:
    rows = [
        (_who(vendor), term_text(result.term), result.result.replace("_", " "), *term_figures(result))
        for vendor in vendors
        for result in vendor.terms
    ]
    print_table(("vendor", "term", "result", "accuracy [95%]", "cost a run [95%]", "runs"), rows)
    say("A result is about these tasks. The interval says how far the figure might move on others like them.")
    say()
    for vendor in vendors:
        endings = Counter(attempt.reason or "open" for attempt in vendor.attempts)
        ways = "".join(f", {number} {reason}" for reason, number in endings.most_common())
        overrides = f"; {counted(vendor.overrides, 'override')} by a reviewer" if vendor.overrides else ""
        say(f"{_who(vendor)}: {counted(len(vendor.attempts), 'attempt')}{ways}{overrides}.")
        if vendor.audit.depth:
            say(f"  {vendor.audit.sentence}")
        for flag in vendor.flags:
            say(
                f"  {flag.code}: {flag.detail} {' '.join(run[:10] for run in flag.runs[:5])}".rstrip(),
                "yellow",
            )
        _print_since_reveal(vendor)


def _print_since_reveal(vendor: VendorReport) -> None:
    if (since := vendor.since_reveal) is None:
        return
    kinds = Counter((record.kind, record.by) for record in since.records)
    what = ", ".join(counted(n, kind) + (f" by {by}" if by else "") for (kind, by), n in kinds.items())
    say(f"  Recorded after the reveal, and not counted above: {what}.", "yellow")
    for before, now in zip(vendor.terms, since.terms, strict=True):
        if now != before:
            result, accuracy = now.result.replace("_", " "), term_figures(now)[0]
            say(f"  With that counted, {term_text(now.term)} would be {result}, at {accuracy}.", "yellow")


def _who(vendor: VendorReport) -> str:
    return f"{vendor.alias} ({vendor.name})" if vendor.name else vendor.alias
