import io

import numpy as np
import pytest
from PIL import Image

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.pro.casework.floor_plans import CELL, MARGIN, SIDE, TOP, floor_plan


@pytest.mark.parametrize("seed", range(4))
def test_the_pixels_of_a_plan_show_what_the_task_is_graded_on(seed):
    labels = ["8", "88", "888"]  # which their amounts of ink tell apart
    plan = floor_plan(Dice(str(seed)), "office", labels, 1 + seed % 2)
    pixels = np.asarray(Image.open(io.BytesIO(plan.png)).convert("RGB"), int)[TOP:, MARGIN:]

    def ink(cell, channel):
        x, y = (CELL * it for it in cell)
        inside = pixels[y + 5 : y + CELL - 5, x + 5 : x + CELL - 5]
        return (inside[..., channel] - inside[..., 0] > 100).sum()

    cells = [(x, y) for x in range(SIDE) for y in range(SIDE)]
    reached = [max(cells, key=lambda it: ink(it, 1))]
    for x, y in reached:
        for there in {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)}.intersection(cells).difference(reached):
            if pixels[CELL * (y + there[1] + 1) // 2, CELL * (x + there[0] + 1) // 2].min() == 255:
                reached.append(there)
    marked = sorted((it for it in cells if ink(it, 2)), key=lambda it: ink(it, 2))
    assert {label for label, cell in zip(labels, marked, strict=True) if cell not in reached} == plan.cut_off
    assert len(plan.cut_off) == 1 + seed % 2
