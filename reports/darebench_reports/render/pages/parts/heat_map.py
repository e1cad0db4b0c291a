"""The matrix as heat maps, one for each measure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

from darebench_reports.analysis.breakdown import GroupResults
from darebench_reports.analysis.report import Report
from darebench_reports.data.results import Results
from darebench_reports.data.task_means import GROUPS, OVERALL
from darebench_reports.figures import wording as w
from darebench_reports.figures.matrix import Cell, Figure
from darebench_reports.published import published_models
from darebench_reports.render.pages.links import Anchors, Links
from darebench_reports.render.sheets import starred_points

SHADES = 10
# In reading order: each modality's forms, then its total.
COLUMNS = (*GROUPS[:3], "text", *GROUPS[3:6], "multimodal", "unclassified", OVERALL)

Format = Callable[[float | None], str]
_GROUPS_ACROSS = 8
_MEASURES: dict[str, tuple[str, Format]] = {
    "accuracy": ("Audited accuracy", w.points),
    "raw_accuracy": ("Raw accuracy", w.points),
    "cost_usd": ("Cost", w.dollars),
    "tokens": ("Tokens", w.tokens),
    "seconds": ("Time", w.duration),
}


@dataclass(frozen=True)
class Square:
    value: str
    interval: str
    tasks: str
    shade: int | None
    link: str | None = None
    short: bool = False  # some of its runs have no score


@dataclass(frozen=True)
class HeatMapRow:
    name: str
    tags: Sequence[str]
    link: str | None
    squares: Sequence[Square | None]


@dataclass(frozen=True)
class HeatMap:
    key: str
    title: str
    columns: Sequence[str]
    lines: Sequence[HeatMapRow]

    @property
    def in_percent(self) -> bool:
        return self.key.endswith("accuracy")

    @property
    def any_short(self) -> bool:
        return any(square and square.short for line in self.lines for square in line.squares)


def heat_maps(report: Report, links: Links | Anchors) -> Iterator[HeatMap]:
    columns = [group for group in COLUMNS if group in report.groups]
    for key, (title, _) in _MEASURES.items():
        shade = _shading(key, (getattr(cell, key) for row in report.cells.values() for cell in row.values()))
        lines = []
        for model in report.ranked:
            cells, text_only = report.cells[model.name], "multimodal" in columns and not model.entry.vision
            squares = [_square(key, cells.get(g), shade, links.evidence(model, g)) for g in columns]
            tags = [*model.tags, *["text only"] * text_only, *["stopped early"] * bool(model.skipped_runs)]
            lines.append(HeatMapRow(model.name, tags, links.model(model), squares))
        yield HeatMap(key, title, columns, lines)


def group_maps(report: Report, links: Links | Anchors) -> Iterator[HeatMap]:
    """Accuracy by category, tag or family, with the cost of a task under it, in as many maps as it takes."""
    shade = _shading("accuracy", ())

    def square(model: Results, group: GroupResults) -> Square | None:
        cell = group.cells.get(model.name)
        found = _square("accuracy", cell, shade, links.evidence(model, group.name, report.by))
        if not (found and cell and cell.runs):
            return found
        return replace(found, tasks=f"{found.tasks} · {w.amount(cell.cost_usd, w.dollars)}")

    for start in range(0, len(report.breakdown), _GROUPS_ACROSS):
        groups = report.breakdown[start : start + _GROUPS_ACROSS]
        lines = [
            HeatMapRow(model.name, model.tags, links.model(model), [square(model, each) for each in groups])
            for model in report.ranked
        ]
        yield HeatMap("accuracy", f"Accuracy by {report.by}", [each.name for each in groups], lines)


def published_heat_maps() -> Iterator[HeatMap]:
    columns = [group for group in COLUMNS if group != "unclassified"]
    for key in ("accuracy", "cost_usd", "tokens"):
        shade = _shading(key, (each for model in published_models() for each in getattr(model, key).values()))
        lines = []
        for model in published_models():
            tags = {"local": model.deployment == "local", "text only": not model.accuracy["multimodal"].n}
            squares = [_published_square(key, getattr(model, key).get(group), shade) for group in columns]
            lines.append(HeatMapRow(model.name, [tag for tag in tags if tags[tag]], None, squares))
        yield HeatMap(key, _MEASURES[key][0], columns, lines)


def _shading(key: str, figures: Iterable[Figure]) -> Callable[[float], int]:
    """Accuracy is shaded from 0 to 100, and an amount by its logarithm between the least and the most."""
    if key.endswith("accuracy"):
        return lambda value: min(SHADES - 1, int(value / 100 * SHADES))
    logs = [log(figure.mean) for figure in figures if figure.mean] or [0]
    least, reach = min(logs), max(max(logs) - min(logs), log(10))
    return lambda value: min(SHADES - 1, int((log(value) - least) / reach * SHADES)) if value else 0


def _interval(key: str, figure: Figure) -> str:
    if figure.at_least:
        return ""
    if figure.low is None or key.endswith("accuracy"):
        return w.span(figure)
    write = _MEASURES[key][1]
    return f"{write(figure.low)}–{write(figure.high).removeprefix('$')}".replace(" ", "")


def _square(key: str, cell: Cell | None, shade: Callable[[float], int], link: str) -> Square | None:
    if cell is None or not cell.planned:
        return None
    figure: Figure = getattr(cell, key)
    tasks = f"n {figure.n}" if figure.n == cell.planned else f"n {figure.n}/{cell.planned}"
    if figure.mean is None:
        return Square(w.UNKNOWN if cell.runs else "no score", "", tasks, None, link, cell.missing > 0)
    value, interval = w.amount(figure, _MEASURES[key][1]), _interval(key, figure)
    if key == "accuracy":
        value, interval = starred_points(cell), w.span(cell.accuracy_bounds)
    return Square(value, interval, tasks, shade(figure.mean), link, cell.missing > 0)


def _published_square(key: str, figure: Figure | None, shade: Callable[[float], int]) -> Square | None:
    if figure is None or figure.mean is None:
        return None
    return Square(_MEASURES[key][1](figure.mean), _interval(key, figure), f"n {figure.n}", shade(figure.mean))
