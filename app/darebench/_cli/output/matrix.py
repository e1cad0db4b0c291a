"""Prints the 2×3 matrix of each model with which a run ends."""

from collections.abc import Iterable, Sequence

from darebench._cli.output.sheets import fill, print_notes
from darebench._cli.terminal import say
from darebench_core.spec.workloads import FORMS, MODALITIES
from darebench_reports.analysis.notes import caveats
from darebench_reports.analysis.report import ModelRunCounts, Report
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import OVERALL
from darebench_reports.figures import wording as w
from darebench_reports.figures.matrix import Cell
from darebench_reports.render.sheets import accuracy_text, modality_cells, spend_text, starred_points

_LABEL, _COLUMN = 14, 21


def print_matrix(models: Sequence[Results]) -> None:
    report = Report(models)
    for model in report.models:
        _print_model(model, report.cells[model.name], report.counts[model.name])
    say(
        "Accuracy in percent [95% interval], tasks scored/planned. Tokens, cost and time are per task.", "dim"
    )
    print_notes(caveats(report.models))


def _print_model(model: Results, cells: dict[str, Cell], counts: ModelRunCounts) -> None:
    say(f"{model.name} ({', '.join(model.tags)})" if model.tags else model.name, "bold")
    modalities = [modality for modality in MODALITIES if cells[modality].planned]
    if modalities:
        say(_line("", [*FORMS, "all"]), "dim")
    for modality in modalities:
        _print_row(modality, modality_cells(cells, modality))
    if "unclassified" in cells:
        _print_row("unclassified", [cells["unclassified"]])
    say(_wrapped("overall", _overall(cells[OVERALL])), "bold")
    say(_wrapped("runs", _counts(counts)))
    say()


def _print_row(label: str, cells: list[Cell | None]) -> None:
    for number, line in enumerate(zip(*map(_lines, cells), strict=True)):
        if any(line):
            say(_line("" if number else label, line), "dim" if number else "")


def _line(label: str, columns: Iterable[str]) -> str:
    return (f"  {label}".ljust(_LABEL) + "".join(f" {column:<{_COLUMN - 1}}" for column in columns)).rstrip()


def _wrapped(label: str, text: str) -> str:
    indent = _LABEL + 1
    return fill(text, initial_indent=f"  {label}".ljust(indent), subsequent_indent=" " * indent)


def _lines(cell: Cell | None) -> tuple[str, str, str]:
    if cell is None:
        return w.NONE, "", ""
    score = f"{starred_points(cell)}  {w.share(cell.accuracy.n, cell.planned)}"
    if not cell.runs:
        return score, "", ""
    raw = f"raw {w.points(cell.raw_accuracy.mean)}" if cell.credit_removed else ""
    used, cost = w.amount(cell.tokens, w.tokens), w.amount(cell.cost_usd, w.dollars)
    return score, raw, f"{used.replace(w.UNKNOWN, '?')} tok  {cost.replace(w.UNKNOWN, '$?')}"


def _overall(cell: Cell) -> str:
    tasks = f"{cell.accuracy.n:,} of {cell.planned:,} tasks"
    if not cell.runs:
        return f"no score, {tasks}"
    raw = f", raw {w.points(cell.raw_accuracy.mean)}" if cell.credit_removed else ""
    spend = (
        f"tokens {spend_text(cell.tokens, w.tokens, cell)}, cost {spend_text(cell.cost_usd, w.dollars, cell)}"
    )
    return f"{accuracy_text(cell)}{raw} on {tasks}; {spend}, {w.duration(cell.seconds.mean)}"


def _counts(counts: ModelRunCounts) -> str:
    parts = {
        "waiting": counts.waiting,
        "lost to infrastructure": counts.infra_error,
        "unscored": counts.unscored,
        "not applicable": counts.not_applicable,
        "skipped": counts.skipped,
        "not audited": counts.unaudited,
        "pending a verdict": counts.pending,
        "with credit removed": counts.removed,
        "retried": counts.retried,
    }
    others = [f"{number:,} {words}" for words, number in parts.items() if number]
    return ", ".join([f"{counts.scored:,} of {counts.planned:,} scored", *others])
