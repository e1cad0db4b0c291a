"""The commands that draw conclusions from results: report, compare, recommend and prices."""

import gc
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from darebench._cli.flags.options import Json, argument, flag, switch
from darebench._cli.flags.place import Place
from darebench._cli.flags.report_options import (
    GroupBy,
    MixText,
    Names,
    Pricing,
    a_number,
    grouping,
    warn_if_a_fraction,
    write_file,
)
from darebench._cli.output.sheets import print_notes, print_sheet
from darebench._cli.terminal import note, print_json, print_table, say
from darebench_core.errors import BadInput

if TYPE_CHECKING:
    from darebench_reports.analysis.recommending.recommendation import Recommendation
    from darebench_reports.analysis.report import Report


def report(
    place: Place,
    pricing: Pricing,
    names: list[str] | None = argument("NAME", "Use the results of these campaigns.", default=None),
    published: bool = switch("--published", "Show the paper's models."),
    html: Path | None = flag("--html", "FILE", "Write the report as one self-contained page."),
    memo: Path | None = flag("--memo", "FILE", "Write the decision as a short page for a buyer to print."),
    by: GroupBy = None,
    mix: MixText = None,
    volume: int | None = flag(
        "--volume", "TASKS", "State the cost of this many tasks a month.", min=1, max=10**12
    ),
    pages: str | None = flag("--pages", "URL", "Link the memo's runs to the pages at this address."),
    as_json: Json = False,
) -> None:
    """Say which model to choose, with accuracy and cost."""
    gc.disable()  # the process ends with the report, and looking for cycles among its rows takes 7% of that
    from darebench_reports.analysis.assemble import cached_view

    evidence = place.connect().evidence
    if not (names or published):
        held = ", ".join(evidence.campaigns()[:20]) or "none"
        raise BadInput(
            "no campaign is named", remedy=f"Name one (the store holds: {held}), or give --published."
        )
    own = {
        "--prices": pricing.prices,
        "--hardware": pricing.hardware,
        "--memo": memo,
        "--by": by,
        "--mix": mix,
    }
    if not names and (given := [name for name, value in (own | {"--volume": volume}).items() if value]):
        cause = "applies to campaigns, and not to the paper's figures"
        raise BadInput(cause, field=given[0], remedy="Name a campaign, or leave it out.")
    if pages and not memo:
        raise BadInput("applies only to a memo", field="--pages", remedy="Add --memo FILE.")
    options: dict[str, Any] = {"published": published, "by": grouping(by), "mix": mix, "volume": volume}
    names, may_fork = names or [], threading.active_count() == 1
    view = _as_json if as_json else _as_sheets
    if pricing.is_given or html or memo:
        found = pricing.report(evidence, names, may_fork=may_fork, **options)
        if memo is not None:
            write_file(memo, _memo(found, place, evidence.store.location, pages).encode())
            note(f"Wrote {memo}")
        if html is not None:
            from darebench_reports.render.pages.standalone import standalone_page

            write_file(html, standalone_page(found).encode())
            note(f"Wrote {html}")
        if (html or memo) and not as_json:
            return
        shown: Any = view(found)
    else:
        shown = cached_view(evidence, names, view, may_fork=may_fork, **options)
    if as_json:
        print_json(shown)
    else:
        sheets, notes = shown
        for sheet in sheets:
            print_sheet(sheet)
        print_notes(notes)
    gc.freeze()  # or Python would look for cycles at its exit


def _as_json(found: "Report") -> object:
    return found.as_json()


def _as_sheets(found: "Report") -> object:
    from darebench_reports.render.report_sheets import sheets_and_notes

    return sheets_and_notes(found)


def _memo(found: "Report", place: Place, location: str, pages: str | None) -> str:
    from darebench._cli.commands.results import VIEW_PORT
    from darebench_reports.render.pages.memo_page import memo_page

    if pages and not pages.startswith(("http://", "https://")):
        raise BadInput("is not a web address", field="--pages", remedy="Write it like https://HOST/pages/.")
    served = pages or (f"{location.rstrip('/')}/pages" if place.is_remote else None)
    root = (served or f"http://127.0.0.1:{VIEW_PORT}").rstrip("/") + "/"
    return memo_page(found, root, partial(place.command, program="darebench"), needs_view=not served)


def compare(
    place: Place,
    a: str = argument("A", "Name the baseline as CAMPAIGN/MODEL, a campaign or a model."),
    b: str = argument("B", "Name the candidate in the same way, or give a campaign file to run."),
    fail_below: float | None = flag(
        "--fail-below", "PERCENT", "Exit 1 if B scores less than this.", min=0, max=100, callback=a_number
    ),
    max_regression: float | None = flag(
        "--max-regression",
        "POINTS",
        "Exit 1 if B is more than this many points below A.",
        min=0,
        max=100,
        callback=a_number,
    ),
    by: GroupBy = None,
    strict: bool = switch("--strict", "Judge by the 95% interval, and exit 3 if the data cannot tell."),
    junit: Path | None = flag("--junit", "FILE", "Write the gate's checks as JUnit XML."),
    summary: Path | None = flag("--summary", "FILE", "Write the result as Markdown."),
    as_json: Json = False,
) -> None:
    """Compare two models or campaigns on the tasks that they share."""
    from darebench._cli.gate import EXIT_STATUS, is_campaign_file, print_comparisons, run_candidate
    from darebench_reports.analysis.comparing import comparison
    from darebench_reports.analysis.comparing.gate import Gate, result_of
    from darebench_reports.analysis.comparing.naming import named_pairs
    from darebench_reports.render.exports.gate_files import junit_xml, summary_markdown

    warn_if_a_fraction("--fail-below", fail_below)
    client, gate = place.connect(), Gate(fail_below, max_regression, strict)
    if not gate.is_set and (strict or junit):
        remedy = "Add --max-regression or --fail-below."
        raise BadInput("applies only to a gate", field="--strict" if strict else "--junit", remedy=remedy)
    if is_campaign_file(b):
        a, b = run_candidate(client, a, Path(b), gate)
    found = comparison.compare(named_pairs(client.evidence, a, b), grouping(by) or "workload")
    checks = [check for each in found for check in gate.checks(each)]
    if junit:
        write_file(junit, junit_xml(checks))
    if summary:
        write_file(summary, summary_markdown(found, checks).encode())
    if as_json:
        failures = [finding for each in found for finding in gate.failures(each)]
        result = result_of(checks) if checks else None
        print_json({"comparisons": found, "failures": failures, "result": result, "checks": checks})
    else:
        print_comparisons(found, checks)
    raise typer.Exit(EXIT_STATUS[result_of(checks)])


def recommend(
    place: Place,
    pricing: Pricing,
    names: Names,
    mix: MixText = None,
    by: GroupBy = None,
    budget: float | None = flag("--budget", "USD", "Allow a task to cost at most this on average."),
    min_accuracy: float | None = flag("--min-accuracy", "PERCENT", "Require at least this accuracy."),
    max_latency: float | None = flag(
        "--max-latency", "SECONDS", "Allow at most this mean time for a task in each workload."
    ),
    on_prem: bool = switch("--on-prem", "Consider only models with `deployment: local`."),
    as_json: Json = False,
) -> None:
    """Recommend a model, and a routing, for your mix of work. It exits 1 if nothing qualifies."""
    from darebench_reports.analysis.recommending import recommendation
    from darebench_reports.analysis.recommending.needs import Constraints

    limits = Constraints(budget, min_accuracy, max_latency, on_prem)
    warn_if_a_fraction("--min-accuracy", min_accuracy)
    report = pricing.report(place.connect().evidence, names, by=grouping(by), mix=mix)
    found = recommendation.recommend(report.models, report.mix, limits, report.by)
    found.notes.extend(report.pricing_notes)
    if as_json:
        print_json(found)
    else:
        _print_recommendation(found)
    raise typer.Exit(found.single is None and found.routing is None)


def _print_recommendation(found: "Recommendation") -> None:
    from darebench_reports.render.verdict_sheets import NO_GAIN, routing_lines, routing_sheet, single_lines

    if found.single:
        say(f"Best single model: {found.single.model}", "bold")
        say("\n".join(single_lines(found, found.single)) + "\n")
    else:
        say("No single model qualifies.\n" if found.routing else "Nothing qualifies.\n", "bold")
    if found.routing_is_single:
        say(NO_GAIN + "\n")
    elif found.routing:
        print_sheet(routing_sheet(found, found.routing))
        say("\n".join(routing_lines(found.routing)) + "\n")
    if found.ruled_out:
        say("Ruled out as the single model", "bold")
        say("\n".join(f"  {model}: {why}" for model, why in found.ruled_out.items()) + "\n")
    print_notes(found.notes)


def prices(
    place: Place,
    names: list[str] | None = argument("NAME", "Show how these campaigns' prices have moved.", default=None),
    out: Path | None = flag("--out", "FILE", "Write to this file. The default is prices-DATE.csv."),
    as_json: Json = False,
) -> None:
    """Save OpenRouter's prices of today. The prices kept with a campaign never change."""
    import asyncio
    import shlex

    from darebench_core.spec.usage import Prices
    from darebench_reports.analysis.assemble import build_report
    from darebench_reports.cost.prices import fetch_prices, quote_for
    from darebench_reports.render.exports.spreadsheet import prices_csv

    def text(rates: Prices | None) -> str:
        return f"{rates.input:g} / {rates.output:g}" if rates else "unknown"

    stored = build_report(place.connect().evidence, names).models if names else ()
    quotes = asyncio.run(fetch_prices())
    out = out or Path(f"prices-{next(iter(quotes.values())).day}.csv")
    write_file(out, prices_csv(quotes).encode())
    moves = [(model, quote.prices if (quote := quote_for(model, quotes)) else None) for model in stored]
    if as_json:
        models = [
            {"name": m.name, "stored": m.prices, "priced_on": m.priced_on, "today": now} for m, now in moves
        ]
        print_json({"file": str(out), "listed": len(quotes), "models": models})
        return
    if moves:
        rows = [(m.name, text(m.prices), str(m.priced_on or "–"), text(now)) for m, now in moves]
        print_table(("model", "stored (in / out)", "on", "today (in / out)"), rows)
    say(f"Wrote {len(quotes):,} prices, in dollars per million tokens, to {out}")
    say(f"Next: {shlex.join(['darebench', 'report', *(names or ['NAME']), '--prices', str(out)])}")
