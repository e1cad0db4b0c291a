"""The commands that move results to and from other tools: export and import."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from darebench._cli.flags.options import Json, StoreOnly, argument, flag
from darebench._cli.flags.place import Place
from darebench._cli.flags.report_options import GroupBy, Names, Pricing, grouping, write_file
from darebench._cli.terminal import note, print_json, say, warn
from darebench_core.errors import BadInput
from darebench_core.plurals import counted

if TYPE_CHECKING:
    from darebench_core.evidence.reader import Evidence


class ExportFormat(StrEnum):
    csv = "csv"
    markdown = "markdown"
    atif = "atif"


def export(
    place: Place,
    pricing: Pricing,
    names: Names,
    kind: ExportFormat = flag(
        "--format",
        None,
        "Write the runs as csv, the report as markdown, or traces as atif.",
        ExportFormat.csv,
    ),
    out: Path | None = flag(
        "--out", "PATH", "Write to this file, or folder for atif. The default is standard output."
    ),
    by: GroupBy = None,
    as_json: Json = False,
) -> None:
    """Export runs as CSV, the report as Markdown, or traces as ATIF."""
    from darebench_reports.render.exports.markdown import markdown_text
    from darebench_reports.render.exports.spreadsheet import groups_csv, runs_csv
    from darebench_reports.render.report_sheets import report_sheets

    if out is None and (as_json or kind is ExportFormat.atif):
        raise BadInput(
            "is required with --format atif or --json", field="--out", remedy="Say where to write."
        )
    if kind is ExportFormat.atif and pricing.is_given:
        raise BadInput("atif holds the campaign's own prices", remedy="Leave out --prices and --hardware.")
    if kind is ExportFormat.atif and by:
        raise BadInput("does not apply to atif", field="--by", remedy="Leave it out.")
    if out and kind is ExportFormat.csv and out.suffix.lower() in (".md", ".json", ".html", ".xlsx"):
        remedy = "End it in .csv, or choose another --format."
        raise BadInput(f"ends in {out.suffix}, but the format is csv", field="--out", remedy=remedy)
    evidence = place.connect().evidence
    if kind is ExportFormat.atif and out:
        written = _write_atif(evidence, names, out)
    else:
        report = pricing.report(evidence, names, by=grouping(by))
        if kind is ExportFormat.csv:
            text = groups_csv(report.models, report.by) if by else runs_csv(report.models)
        else:
            text = markdown_text(report.title, report_sheets(report), report.notes)
        if out is None:
            print(text, end="")
            return
        # Without the mark, Excel reads UTF-8 in the local code page.
        write_file(
            out, text.encode("utf-8-sig" if kind is ExportFormat.csv and not text.isascii() else "utf-8")
        )
        written = [out]
    if as_json:
        print_json({"files": list(map(str, written))})
    else:
        note(f"Wrote {len(written):,} trajectories to {out}" if kind is ExportFormat.atif else f"Wrote {out}")


def _write_atif(evidence: "Evidence", names: list[str], folder: Path) -> list[Path]:
    from darebench_reports.render.exports.atif import atif_files

    written = []
    for campaign in [evidence.open(name) for name in dict.fromkeys(names)]:
        for run in campaign.runs():
            for path, data in atif_files(campaign, run).items():
                write_file(folder / path, data)
                written += [folder / path] if path.endswith(".json") else []
    return written


def import_results(
    paths: list[Path] = argument("PATH", "Import these files, or all that these folders hold."),
    name: str = flag("--name", "NAME", "Give the new campaign this name.", "imported"),
    tasks: list[str] | None = flag(
        "--tasks", "PATH", "Take the rubrics from these tasks, which are the ones that were run."
    ),
    store: StoreOnly = None,
    as_json: Json = False,
) -> None:
    """Import another harness's runs. It reads ATIF, Harbor, Inspect and the paper's results."""
    from darebench._campaign_file import local_user
    from darebench._client.local import LocalClient
    from darebench_reports.analysis.notes import UNSIGNED
    from darebench_reports.importing import intake
    from darebench_reports.importing.discovery import find_runs
    from darebench_tasks.sources import load_tasks

    runs, passed_over = find_runs(paths)
    given = load_tasks(tasks, Path()) if tasks else ()
    found = intake.import_results(
        LocalClient(store, None).ledger("controller"), name, runs, given, local_user()
    )
    found.warnings.extend(passed_over)
    warn(found.warnings)
    if as_json:
        print_json(found)
        return
    for alias, count in found.runs.items():
        say(f"{alias}: {counted(count, 'run')}")
    say(f"The results in {name} are {UNSIGNED}.", "yellow")
    say(f"Next: darebench audit {name}, or darebench report {name}")
