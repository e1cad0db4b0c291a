"""How fast runs are verified and screened from a folder. SIZE is the runs.

Each run has twenty steps, with tool results of about 1.5 KB. The time is set against that of only reading
and hashing the same objects, in one run. Memory is the peak of the real commands, on one model's runs: that
is the harder case, since models are read one at a time.
"""

import gc
import os
import random
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.tools.measurements import Measurement, ratio
from benchmarks.tools.meter import measure
from benchmarks.tools.trivial_task import DAREBENCH
from darebench_auditor.review.scored_run import open_scored_run
from darebench_auditor.signals import tripped
from darebench_auditor.verify import verify_campaign
from darebench_core.spec.model import ModelSpec
from darebench_core.store.folder import FolderStore
from darebench_core.trace.attempt import Attempt
from darebench_core.values import sha256
from tests.support.evidence import Bench, Turn, make_attempt, make_task

TASKS = 50
MOST_MS_A_RUN = 5
FEW, MANY = 5000, 20_000  # runs, for memory; by the first, every bounded table has filled
MOST_GROWTH = 1.05
TEXT = "the total of each order in March was checked against its invoice and 1,204 rows 订单 金额 matched"


def twenty_steps(draw: random.Random, *, looping: bool) -> Attempt:
    def prose(words: int) -> str:
        return " ".join(draw.choices(TEXT.split(), k=words)) + "."

    calls = [
        ("read", {"path": f"data/{step}.txt"}, prose(300))
        if step % 2
        else ("exec", {"command": f"grep -n total data/{step}.txt | head -40"}, prose(300))
        for step in range(18)
    ]
    if looping:
        return make_attempt([Turn(calls=[calls[0]], reasoning=prose(40))] * 20, reason="deadline")
    answer = f"It is 42. {prose(60)}"
    calls.append(("write", {"path": "answer.txt", "content": answer}, "Wrote it."))
    turns = [Turn(prose(12), [call], prose(40)) for call in calls]
    return make_attempt([*turns, Turn(prose(30))], {"answer.txt": answer})


def fill(bench: Bench, name: str, models: int, repeats: int) -> None:
    draw = random.Random(1)
    attempts = [twenty_steps(draw, looping=number == 0) for number in range(10)]
    tasks = [make_task(f"task_{number}", "hybrid") for number in range(TASKS)]
    judge = ModelSpec(name="judge", executor="scripted:credulous")
    made = bench.plan(name, tasks, [f"m{number}" for number in range(models)], repeats=repeats, judge=judge)
    for number, run in enumerate(made.runs()):
        made.finish(run, attempts[number % 10])
    made.seal()


def verify_and_screen(bench: Bench, name: str) -> int:
    assert verify_campaign(bench.store, bench.trust, name).ok
    campaign = bench.evidence.open(name)
    return sum(bool(tripped(open_scored_run(campaign, run).case)) for run in campaign.runs())


def read_and_hash(bench: Bench, name: str) -> None:
    for found in bench.store.list(f"{name}/"):
        sha256(bench.store.get(found.key) or b"")


def cpu_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1, setup=gc.enable))


def megabytes(bench: Bench, runs: int) -> dict[str, float]:
    name, env = f"runs-{runs}", os.environ | {"DAREBENCH_STORE": bench.store.location}
    fill(bench, name, 1, runs // TASKS)
    return {it: measure([*DAREBENCH, it, name], env).megabytes for it in ("audit", "verify")}


def figures(scratch: Path, runs: int = 400) -> Iterator[Measurement]:
    repeats = max(1, runs // (4 * TASKS))
    runs = 4 * TASKS * repeats
    bench = Bench(FolderStore(scratch / "store"))
    fill(bench, "wide", 4, repeats)
    assert verify_and_screen(bench, "wide") == runs // 10
    cpu = cpu_seconds(lambda: verify_and_screen(bench, "wide"))
    floor = cpu_seconds(lambda: read_and_hash(bench, "wide"))
    yield Measurement(
        "CPU to verify and screen a run", 1000 * cpu / runs, "ms", MOST_MS_A_RUN, f"{runs:,} runs"
    )
    yield ratio("against reading and hashing its objects", cpu, floor, "s")
    few, many = megabytes(bench, FEW), megabytes(bench, MANY)
    for command in few:
        what = f"Memory of {command}, {MANY:,} runs against {FEW:,}"
        yield ratio(what, many[command], few[command], "MB", MOST_GROWTH)
