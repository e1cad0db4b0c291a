"""Plan, resume, verify and report at 92,180 runs against 9,218. SIZE is the models, of the paper's 42.

The larger campaign has ten times the repeats. That is the harder case, since models are read one at a time.
The store takes 2.5 GB, in memory where the system has room, since filling it is not what is measured.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import distant_store
from benchmarks.tools.filled_store import fill, write_campaign
from benchmarks.tools.measurements import Measurement, ratio
from benchmarks.tools.meter import Cost, measure
from benchmarks.tools.trivial_task import DAREBENCH
from darebench_core.store.folder import FolderStore
from tests.support.evidence import Bench

MEMORY = Path("/dev/shm")


def figures(scratch: Path, models: int = 42) -> Iterator[Measurement]:
    roomy = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 8e9
    with tempfile.TemporaryDirectory(dir=MEMORY if roomy else scratch, prefix="darebench-bench-") as name:
        (few, small), (many, large) = (costs(Path(name, str(times)), models, times) for times in (1, 10))
    for step in ("Resume", "Resume with no index"):
        what = f"{step}, {few:,} finished runs, against `verify`: CPU"
        yield ratio(what, small[step].cpu, small["Verify"].cpu, "s", 0.3)
    for step in small:
        what = f"{step}, {many:,} runs against {few:,}"
        yield ratio(f"{what}: CPU", large[step].cpu, small[step].cpu, "s", 12)
        yield ratio(f"{what}: memory", large[step].megabytes, small[step].megabytes, "MB", 12)
    yield from distant_store.figures(scratch)


def costs(folder: Path, models: int, repeats: int) -> tuple[int, dict[str, Cost]]:
    fields = write_campaign(folder, models, repeats)
    env = os.environ | {"DAREBENCH_STORE": str(folder / "store"), "DAREBENCH_CACHE": str(folder / "cache")}

    def command(*words: str, indexed: bool = False) -> Cost:
        if not indexed:
            shutil.rmtree(folder / "cache", ignore_errors=True)
        return measure([*DAREBENCH, *words], env, folder, every=0.2)

    bench = Bench(FolderStore(folder / "store"))
    taken = {"Plan": command("run", "campaign.yaml", "--dry-run")}
    runs = fill(bench, folder, fields)
    taken["Resume with no index"] = command("run", "campaign.yaml")
    taken["Resume"] = command("run", "campaign.yaml", indexed=True)  # as the run that finished it leaves it
    taken["Verify"] = command("verify", "scale")
    taken["Report"] = command("report", "scale")
    shutil.rmtree(folder)
    return runs, taken
