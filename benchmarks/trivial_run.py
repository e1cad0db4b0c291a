"""A trivial run against stock OpenClaw with no sandbox: CPU, memory, and the wait for a first request.

SIZE is the number of rounds. Each is one stock run and then one campaign, so both meet the same load.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.tools.measurements import Measurement, ratio
from benchmarks.tools.trivial_task import Model, installed_toolchain, run_campaign, run_stock

RUNS = 4  # of a campaign, which share the cost of starting the controller, preflight, audit and report


def figures(scratch: Path, rounds: int = 3) -> Iterator[Measurement]:
    toolchain = installed_toolchain()
    with Model() as model:
        run_stock(scratch / "stock", model, toolchain)  # fills its compile cache
    taken = [one_round(scratch, number, toolchain) for number in range(rounds)]

    def compared(what: str, key: str, unit: str, at_most: float) -> Measurement:
        ours, stock = (median(side) for side in zip(*(each[key] for each in taken), strict=True))
        return ratio(what, ours, stock, unit, at_most)

    yield compared("CPU of a trivial run, all in", "cpu", "s", 0.2)
    yield compared("of which our own code", "own", "s", 0.07)
    yield compared("From a free slot to the first request, warm", "wait", "s", 0.1)
    yield compared("Peak memory of a sandbox", "memory", "MB", 0.45)


def one_round(scratch: Path, number: int, toolchain: Path) -> dict[str, tuple[float, float]]:
    with Model() as model:
        stock = run_stock(scratch / "stock", model, toolchain)
    stock_wait = model.firsts[0] - stock.began
    # The first reply takes as long as a stock start, during which the second run gets ready.
    with Model(lambda request: stock_wait if request.number == 0 else 0) as model:
        ours, runs = run_campaign(scratch / str(number), model, RUNS, slots=1)
    second = sorted(runs, key=lambda run: run.start.record.at)[1]
    if second.end.record.timings.queued < 0.01:
        sys.exit("The second run was not ready when the slot came free, so no warm start was measured.")
    return {
        "cpu": (ours.cpu / RUNS, stock.cpu),
        "own": ((ours.cpu - ours.runtime_cpu) / RUNS, stock.cpu),
        "wait": (model.firsts[1] - model.lasts[0], stock_wait),
        "memory": (ours.sandbox_megabytes, stock.megabytes),
    }
