"""The geometry of a frontier plot. The template turns it into SVG."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, inf, log10
from typing import NamedTuple

from darebench_reports.figures import wording as w
from darebench_reports.figures.frontiers import Frontier, Point

WIDTH, HEIGHT = 560, 380
LEFT, RIGHT, TOP, BOTTOM = 44, WIDTH - 12, 12, HEIGHT - 44
_LABEL_ALL_UP_TO = 10
_LETTER, _LINE = 7.2, 14  # the most room that a label's text takes

Scale = Callable[[float], float]
_Box = tuple[float, float, float, float]


class Tick(NamedTuple):
    at: float
    text: str


class Label(NamedTuple):
    x: float
    y: float
    text: str
    width: float

    @property
    def is_squeezed(self) -> bool:
        """A name is never cut, since two versions of a model may differ only at the end."""
        return self.width < _LETTER * len(self.text)


@dataclass(frozen=True)
class Mark:
    name: str
    kind: str  # best, other or aside
    x: float
    y: float
    xs: tuple[float, float]
    ys: tuple[float, float]
    said: str
    link: str | None


@dataclass(frozen=True)
class Plot:
    group: str
    tasks: int
    marks: Sequence[Mark]
    steps: str  # the frontier, as an SVG path
    labels: Sequence[Label]
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    best: Sequence[Point]
    box: _Box = (LEFT, TOP, RIGHT, BOTTOM)
    size: tuple[int, int] = (WIDTH, HEIGHT)


def plots_of(frontiers: Mapping[str, Frontier], link: Callable[[str, str], str | None]) -> list[Plot]:
    return [_plot(group, frontier, link) for group, frontier in frontiers.items() if frontier.points]


def _plot(group: str, frontier: Frontier, link: Callable[[str, str], str | None]) -> Plot:
    (x, x_ticks), (y, y_ticks) = _cost_axis(frontier.points), _accuracy_axis(frontier.points)
    names = frontier.models
    marks = [_mark(point, point.model in names, x, y, link(point.model, group)) for point in frontier.points]
    # The line would say what a lower bound with nothing to stand in for it cannot.
    unplaced = {point.model for point in frontier.points if point.competes_at == inf}
    best = sorted((mark for mark in marks if mark.kind == "best"), key=lambda mark: names.index(mark.name))
    others = [mark for mark in marks if mark.kind != "best"]
    steps = "".join(
        f"{'H' if at else 'M'}{m.x:.1f}{'V' if at else ' '}{m.y:.1f}"
        for at, m in enumerate(mark for mark in best if mark.name not in unplaced)
    )
    labels = _labels(best + (others if len(marks) <= _LABEL_ALL_UP_TO else []), marks, unplaced)
    points = {point.model: point for point in frontier.points}
    return Plot(
        group, frontier.tasks, others + best, steps, labels, x_ticks, y_ticks, [points[n] for n in names]
    )


def _mark(point: Point, best: bool, x: Scale, y: Scale, link: str | None) -> Mark:
    cost, accuracy = point.cost_usd, point.accuracy
    mean = _drawn_at(point)
    return Mark(
        name=point.model,
        kind="best" if best else "other" if point.competes else "aside",
        x=x(mean),
        y=y(accuracy.mean or 0),
        xs=(x(cost.low or cost.mean or 0), x(cost.high or mean)),
        ys=(y(accuracy.low or 0), y(accuracy.high or 0)),
        said=f"{point.model}: {w.with_span(accuracy)}, {point.cost_text} a task",
        link=link,
    )


def _drawn_at(point: Point) -> float:
    return point.counted_usd or point.cost_usd.mean or 0


def _cost_axis(points: Sequence[Point]) -> tuple[Scale, list[Tick]]:
    """Logarithmic. A model that costs nothing stands at the left edge, under a tick of its own."""
    costs = [_drawn_at(point) for point in points]
    logs = [log10(cost) for cost in costs if cost] or [-2]
    pad = max(0.25, (1.2 - max(logs) + min(logs)) / 2)
    least, most = min(logs) - pad, max(logs) + pad
    start = LEFT + (0 if all(costs) else 60)

    def scale(cost: float) -> float:
        if not cost:
            return LEFT + 16
        return round(start + (RIGHT - start) * min(1, max(0, (log10(cost) - least) / (most - least))), 1)

    multiples = (1,) if most - least > 2.6 else (1, 3)
    values = (m * 10.0**power for power in range(floor(least), ceil(most)) for m in multiples)
    ticks = [Tick(scale(v), _price(v)) for v in values if least <= log10(v) <= most - 0.04]
    return scale, ticks if all(costs) else [Tick(scale(0), "$0"), *ticks]


def _price(value: float) -> str:
    return f"${value:,.{0 if value >= 1 else max(2, -floor(log10(value) + 1e-9))}f}"


def _accuracy_axis(points: Sequence[Point]) -> tuple[Scale, list[Tick]]:
    least = 10 * floor(min(point.accuracy.low or 0 for point in points) / 10)
    most = max(least + 10, 10 * ceil(max(point.accuracy.high or 0 for point in points) / 10))

    def scale(accuracy: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (accuracy - least) / (most - least), 1)

    return scale, [Tick(scale(value), str(value)) for value in range(least, most + 1, 10)]


def _labels(wanted: Sequence[Mark], marks: Sequence[Mark], unplaced: Container[str]) -> list[Label]:
    """Each label takes the spot near its mark that covers least. One that would hide another is left out."""
    dots = [(mark.x - 5, mark.y - 5, mark.x + 5, mark.y + 5) for mark in marks]
    placed: list[_Box] = []
    labels = []
    for mark in wanted:
        text = f"{mark.name} (costs more)" if mark.name in unplaced else mark.name
        width = min(_LETTER * len(text), WIDTH - LEFT)
        before, above = mark.x - width - 7, mark.y - 6 - _LINE
        corners = [
            (before, above),
            (before - 2, mark.y - _LINE / 2),
            (mark.x + 7, above),
            (mark.x + 7, mark.y + 6),
        ]
        corners += [(mark.x - width / 2, above - 4), (before, mark.y + 6), (mark.x + 9, mark.y - _LINE / 2)]
        within = min(max(mark.x - width / 2, LEFT), WIDTH - width)  # for a long name near an edge
        corners += [(within, above), (within, mark.y + 6)]
        boxes = [(x, y, x + width, y + _LINE) for x, y in corners]
        free = [box for box in boxes if _inside(box) and not _overlaps(box, placed)]
        if free:
            placed.append(box := min(free, key=lambda box: _overlaps(box, dots)))
            labels.append(Label(round(box[0] + width / 2, 1), round(box[3] - 3, 1), text, width))
    return labels


def _inside(box: _Box) -> bool:
    return box[0] >= LEFT and box[2] <= WIDTH and box[1] >= 0 and box[3] <= BOTTOM


def _overlaps(box: _Box, others: Sequence[_Box]) -> int:
    return sum(box[0] < b[2] and b[0] < box[2] and box[1] < b[3] and b[1] < box[3] for b in others)
