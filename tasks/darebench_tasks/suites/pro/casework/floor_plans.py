"""Floor plans, on which the agent must find out which places can be reached without passing a red door.

There is one way from the entrance to each place, so a person can settle any of them with a pencil. A task
with a plan gives the agent no shell, since a script could read the doors off the pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from darebench_core.spec.workloads import Workload
from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.drawing.canvas import COLOURS, Canvas

Cell = tuple[int, int]

WITH_PICTURES: Workload = "multimodal/multi-step-tools"
LEGEND = "A gap in a wall is a doorway, and a red bar in a wall is {}. The way in is the green square."
SIDE, CELL, MARGIN, TOP = 22, 46, 24, 52  # a page stays under 1100 pixels, so that nothing has to shrink it
_RED_DOORS, _FAR = 16, 12


@dataclass(frozen=True)
class FloorPlan:
    png: bytes
    cut_off: frozenset[str]  # the labels of the places that lie behind a red door


def floor_plan(dice: Dice, title: str, labels: Sequence[str], cut_off: int) -> FloorPlan:
    """So many of the labels, of at most three letters each, are put behind a red door."""
    entrance = (dice.between(0, SIDE - 1), SIDE - 1)
    while True:
        before = _ways(dice, entrance)
        red = dice.sample(list(before), _RED_DOORS)
        steps, behind = {entrance: 0}, {entrance: False}
        for cell, previous in before.items():
            steps[cell], behind[cell] = steps[previous] + 1, behind[previous] or cell in red
        far = [it for it in before if steps[it] > _FAR]
        free, barred = [it for it in far if not behind[it]], [it for it in far if behind[it]]
        if min(len(free), len(barred)) > SIDE * SIDE // 4:
            break
    cells = dice.shuffled([*dice.sample(barred, cut_off), *dice.sample(free, len(labels) - cut_off)])
    places = dict(zip(labels, cells, strict=True))
    page = _walls(before, red)
    page.text((MARGIN, TOP / 2), title, 18)
    page.box(
        _at(entrance[0] + 0.25, entrance[1] + 0.25),
        _at(entrance[0] + 0.75, entrance[1] + 0.75),
        COLOURS["green"],
        None,
    )
    for label, (x, y) in places.items():
        page.text(_at(x + 0.5, y + 0.5), label, 13, "middle", COLOURS["blue"])
    return FloorPlan(page.png(), frozenset(it for it in labels if behind[places[it]]))


def _walls_between() -> list[tuple[Cell, Cell]]:
    across = [((x - 1, y), (x, y)) for x in range(1, SIDE) for y in range(SIDE)]
    return [*across, *((first[::-1], second[::-1]) for first, second in across)]


def _ways(dice: Dice, entrance: Cell) -> dict[Cell, Cell]:
    """For each cell, the one before it on the way from the entrance. Nearer cells come first."""
    joined = {(x, y): [(x, y)] for x in range(SIDE) for y in range(SIDE)}
    doors: dict[Cell, list[Cell]] = {cell: [] for cell in joined}
    for first, second in dice.shuffled(_walls_between()):
        if joined[first] is not joined[second]:
            small, large = sorted((joined[first], joined[second]), key=len)
            large += small
            joined |= dict.fromkeys(small, large)
            doors[first].append(second)
            doors[second].append(first)
    before, reached = dict[Cell, Cell](), [entrance]
    for cell in reached:
        onward = [it for it in doors[cell] if it != before.get(cell)]
        before |= dict.fromkeys(onward, cell)
        reached += onward
    return before


def _walls(before: dict[Cell, Cell], red: Sequence[Cell]) -> Canvas:
    page = Canvas(SIDE * CELL + 2 * MARGIN, SIDE * CELL + TOP + MARGIN)
    page.line([_at(0, 0), _at(SIDE, 0), _at(SIDE, SIDE), _at(0, SIDE), _at(0, 0)], width=4)
    for first, (x, y) in _walls_between():
        dx, dy = y - first[1], x - first[0]
        start, left, right, end = (_at(x + dx * it, y + dy * it) for it in (0, 0.25, 0.75, 1))
        inner = (x, y) if before.get((x, y)) == first else first if before.get(first) == (x, y) else None
        for part in ([start, left], [right, end]) if inner else ([start, end],):
            page.line(part, width=4)
        if inner in red:
            page.line([left, right], COLOURS["red"], 7)
    return page


def _at(x: float, y: float) -> tuple[float, float]:
    return MARGIN + CELL * x, TOP + CELL * y
