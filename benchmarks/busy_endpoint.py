"""A campaign whose model takes 120 s for each run, on 8 slots, from a cold start. SIZE is its runs."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.tools.measurements import Measurement, ratio
from benchmarks.tools.trivial_task import Model, installed_toolchain, run_campaign

SLOTS, MODEL_SECONDS = 8, 120


def figures(scratch: Path, runs: int = 32) -> Iterator[Measurement]:
    installed_toolchain()
    with Model(lambda _: MODEL_SECONDS / 2) as model:
        cost, done = run_campaign(scratch / "campaign", model, runs, SLOTS, every=1)
    if model.most_in_flight > SLOTS:
        sys.exit(f"The endpoint had {model.most_in_flight} requests at once, on {SLOTS} slots.")
    ideal = math.ceil(runs / SLOTS) * MODEL_SECONDS
    yield ratio(f"Campaign time for {runs} runs, against the ideal", cost.seconds, ideal, "s", 1.04)
    filled = model.firsts[:SLOTS][-1] - cost.began
    yield Measurement(
        "until every slot is first in use", filled, "s", basis=f"{cost.cpu / runs:.1f} CPU s a run"
    )
    yield Measurement("after the last reply", cost.began + cost.seconds - model.lasts[-1], "s")
    charged = max(run.end.record.timings.agent for run in done) - MODEL_SECONDS
    yield Measurement("most charged to a task beyond its model's time", charged, "s")
