"""How long a report takes at the paper's size, and how long a 500-step trace takes to open.

It stores a simulated campaign of 9,218 runs, which takes about a minute, and then times the real command.
The baseline, timed in the same run, is merely reading and hashing every record. Each time is the median of
three. The trace is opened in the `chromium` on PATH. SIZE is the models, of the paper's 42.
"""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.tools.measurements import Measurement, ratio
from benchmarks.tools.meter import measure
from benchmarks.tools.trivial_task import DAREBENCH
from darebench_core.store.folder import FolderStore
from tests.support.evidence import Bench, Turn, make_attempt
from tests.support.simulated import simulate

ROUNDS = 3
REPORT = (*DAREBENCH, "report", "simulated")


def store_campaigns(store: Path, models: int) -> str:
    """Returns the id of the run with the long trace."""
    bench = Bench(FolderStore(store))
    simulate(bench, models=models)
    output = "".join(f"{line:4} def step_{line}(value): return value + {line}\n" for line in range(40))
    turns = [
        Turn(f"Next is part {n}.", [("exec", {"command": f"cat {n}.py"}, f"{n}\n{output}")])
        for n in range(499)
    ]
    made = bench.plan("long")
    return made.finish(made.runs()[0], make_attempt([*turns, Turn("Done.")])).id


def read_records(store: Path) -> float:
    began = time.perf_counter()
    for path in store.rglob("*.json"):
        hashlib.sha256(path.read_bytes())
    return time.perf_counter() - began


def report_seconds(cache: Path, *, cold: bool) -> float:
    """Not through the meter, whose sampling would take a share of the cores that a report uses."""
    if cold:
        shutil.rmtree(cache, ignore_errors=True)
    began = time.perf_counter()
    subprocess.run(REPORT, check=True, capture_output=True)
    return time.perf_counter() - began


def open_trace(run_id: str, chromium: str) -> float:
    """From the request until the browser has drawn a frame after loading."""
    command = [*DAREBENCH, "view", "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            site = server.stdout.readline().split()[1]
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            times = []
            for _ in range(ROUNDS):
                page.goto(f"{site}campaigns/long/runs")
                began = time.perf_counter()
                page.goto(f"{site}campaigns/long/runs/{run_id}")
                page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
                times.append(time.perf_counter() - began)
                assert page.locator("#step-500").count() == 1
            return statistics.median(times)
        finally:
            server.terminate()


def figures(scratch: Path, models: int = 42) -> Iterator[Measurement]:
    store, cache = scratch / "store", scratch / "cache"
    os.environ |= {"DAREBENCH_STORE": str(store), "DAREBENCH_CACHE": str(cache)}
    run_id = store_campaigns(store, models)
    megabytes = measure(REPORT, every=0.02).megabytes
    baseline = statistics.median(read_records(store) for _ in range(ROUNDS))
    first, later = (
        statistics.median(report_seconds(cache, cold=cold) for _ in range(ROUNDS)) for cold in (True, False)
    )
    yield ratio("First report, against reading and hashing the records", first, baseline, "s", 2)
    yield Measurement("First report", first, "s", 5)
    yield Measurement("Later reports", later, "s", 1)
    yield Measurement("Peak memory of a report", megabytes, "MB", 500)
    if chromium := shutil.which("chromium"):
        yield Measurement("Opening a 500-step trace", open_trace(run_id, chromium), "s", 1)
    else:
        print("Opening a trace was not measured, because `chromium` is not on PATH.", file=sys.stderr)
