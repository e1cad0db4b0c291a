"""Commands on a real MinIO that is 20 ms away. It is a part of `scale`. SIZE is the models.

Each command's time is set against what its requests would take one after another, against its own CPU, and
against a folder's time.
"""

import asyncio
import json
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.tools.filled_store import fill, write_campaign
from benchmarks.tools.measurements import Measurement
from benchmarks.tools.trivial_task import DAREBENCH, RULED_TASK, Model
from darebench_core.store.folder import FolderStore
from darebench_core.store.protocol import RECORDS_AT_ONCE
from darebench_core.store.s3 import S3Store
from tests.support.evidence import Bench
from tests.support.store_fixtures import running_minio

DELAY, BUCKET, RUNS = 0.02, "s3://bench/results", 100
METHODS = (b"GET /", b"PUT /", b"HEAD /", b"POST /")


class Delay:
    """A TCP relay that holds back what the client sends, and counts its requests."""

    def __init__(self, port: int) -> None:
        self._port = port
        self.requests = 0

    @contextmanager
    def serving(self) -> Iterator[str]:
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._relay, "127.0.0.1", 0))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        loop.call_soon_threadsafe(server.close)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        await asyncio.gather(self._carry(reader, far_writer, DELAY), self._carry(far_reader, writer, 0))

    async def _carry(self, source: asyncio.StreamReader, target: asyncio.StreamWriter, delay: float) -> None:
        with suppress(ConnectionError):
            while chunk := await source.read(1 << 20):
                if delay:
                    self.requests += chunk.startswith(METHODS)
                    asyncio.get_running_loop().call_later(delay, target.write, chunk)
                else:
                    target.write(chunk)
        await asyncio.sleep(2 * delay)
        target.close()


def figures(scratch: Path, models: int = 2) -> Iterator[Measurement]:
    folder = scratch / "distant"
    fields, near = write_campaign(folder, models, 1), FolderStore(folder / "store")
    runs = fill(Bench(near), folder, fields)
    with running_minio(folder) as variables, Model() as model:
        far = S3Store(BUCKET, variables)
        list(far.each(lambda key: far.create(key, near.get(key) or b""), near.keys(""), RECORDS_AT_ONCE))
        (folder / "ruled.md").write_text(RULED_TASK)
        entry = {"name": "stub", "base_url": model.url, "executor": "basemodel"}
        new = {"name": "new", "tasks": ["ruled.md"], "models": [entry], "repeats": RUNS, "concurrency": 8}
        (folder / "new.yaml").write_text(json.dumps(new))
        delay = Delay(int(variables["AWS_ENDPOINT_URL"].rpartition(":")[2]))
        with delay.serving() as url:
            env = os.environ | variables | {"AWS_ENDPOINT_URL": url, "DAREBENCH_CACHE": str(folder / "cache")}
            for what, words, indexed in (
                (f"Run {RUNS} of `basemodel`", "run new.yaml", False),
                (f"Verify {runs:,} runs", "verify scale", False),
                (f"First report on {runs:,} runs", "report scale", False),
                (f"Resume {runs:,} finished runs", "run campaign.yaml", True),
            ):
                if not indexed:
                    shutil.rmtree(folder / "cache", ignore_errors=True)
                delay.requests = 0
                (local, _), (seconds, cpu) = (timed(words, store, folder, env) for store in ("store", BUCKET))
                serial = f"{delay.requests:,} requests, which take {delay.requests * DELAY:.0f} s one by one"
                basis = f"{serial}; {cpu:.1f} s of CPU; {local:.1f} s in a folder"
                yield Measurement(f"{what}, on S3", seconds, "s", basis=basis)


def timed(words: str, store: str, folder: Path, env: dict[str, str]) -> tuple[float, float]:
    """Its seconds and its CPU. Not through the meter, which would wait for MinIO too."""
    began, cpu_before = time.monotonic(), children_cpu()
    command = [*DAREBENCH, *words.split(), "--store", store]
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"`{words}` failed on {store}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.monotonic() - began, children_cpu() - cpu_before


def children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
