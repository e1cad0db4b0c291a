"""The bytes stored for a run of 200 steps against one of 20, each of which repeats the history so far.

The steps pass through the real gateway. Each writes 2 kB of random text, so compression hides no repetition.
"""

import asyncio
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.tools.measurements import Measurement, ratio
from darebench_controller.attempt.runner import run_attempt
from darebench_core.store.folder import FolderStore
from darebench_core.trace.attempt import Attempt
from tests.support.endpoint import Endpoint, call
from tests.support.evidence import Bench
from tests.support.tiny_agent import TinySandboxes, attempt_spec


def figures(scratch: Path) -> Iterator[Measurement]:
    long, short = (stored(scratch / str(steps), steps) / 1000 for steps in (200, 20))
    yield ratio("Stored bytes, 200 steps against 20", long, short, "kB", 12)


def stored(folder: Path, steps: int) -> int:
    """What the run adds to a store that holds its plan."""
    made = Bench(FolderStore(folder)).plan()
    before = _size(folder)
    made.finish(made.runs()[0], asyncio.run(_attempt(steps)))
    made.seal()
    return _size(folder) - before


async def _attempt(steps: int) -> Attempt:
    draw = random.Random(steps)
    writes = [call("write", path="notes.txt", content=draw.randbytes(1000).hex()) for _ in range(steps - 1)]
    with Endpoint([*writes, "Done."]) as endpoint:
        async with attempt_spec(endpoint.spec()) as spec:
            attempt = await run_attempt(spec, TinySandboxes())
    assert (attempt.reason, len(endpoint.requests)) == ("finished", steps)
    return attempt


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
