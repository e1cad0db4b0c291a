"""Calls to the Kubernetes API for each run, in a small campaign and in one ten times its size and width.

    .ci/lab/lab run cluster .venv/bin/python -m benchmarks.cluster_calls

A run is a shell agent in one pod and its grader in another. It exits 1 if the larger campaign needs more.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from darebench_controller.cluster.client import Api
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.protocol import Command, Sandboxes
from darebench_core.grading.code_jobs import GradeJob
from tests.support.cluster import is_in_lab, own_namespace, sandbox_settings

SIZES = (10, 100)
RUNS_A_SLOT = 10
GRADER = "def grade(transcript, workspace): return {'right': open(workspace + '/answer').read() == '42\\n'}"


def count_requests() -> Counter[str]:
    """Every request that the client sends, retries and renewed watches included."""
    sent: Counter[str] = Counter()
    send = Api._send

    async def counted(api: Api, method: str, path: str, query: dict[str, str], *rest: Any) -> Any:
        sent[f"{'WATCH' if 'watch' in query else method} {path.split('/namespaces/')[1].split('/')[1]}"] += 1
        return await send(api, method, path, query, *rest)

    Api._send = counted
    return sent


async def one_run(sandboxes: Sandboxes, slots: asyncio.Semaphore) -> float:
    async with slots:
        async with sandboxes.open("run") as sandbox:
            await sandbox.run(Command(("bash", "-c", "echo 42 > answer")))
            workspace = await sandbox.collect()
        return (await sandboxes.grade(GradeJob(grader=GRADER, workspace=workspace, transcript=()))).score


async def campaign(runs: int) -> None:
    slots = asyncio.Semaphore(runs // RUNS_A_SLOT)
    async with open_sandboxes("kubernetes", print) as sandboxes:
        scores = await asyncio.gather(*(one_run(sandboxes, slots) for _ in range(runs)))
    if scores != [1] * runs:
        sys.exit(f"Not every run scored 1: {Counter(scores)}")


def main() -> int:
    if not is_in_lab():
        sys.exit("Run this under `.ci/lab/lab run cluster`, where pods can call this process.")
    sent, per_run = count_requests(), []
    with own_namespace() as namespace, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cluster.yaml")
        file.write_text(json.dumps(sandbox_settings(namespace)))
        os.environ.update(DAREBENCH_CLUSTER=str(file), DAREBENCH_GATEWAY_HOST=os.environ["NODE_IP"])
        for runs in SIZES:
            sent.clear()
            began = time.monotonic()
            asyncio.run(campaign(runs))
            per_run.append(sent.total() / runs)
            calls = ", ".join(f"{count} {kind}" for kind, count in sent.most_common())
            print(f"{runs} runs in {time.monotonic() - began:.0f} s: {per_run[-1]:.2f} calls a run ({calls})")
    return int(per_run[-1] > per_run[0])


if __name__ == "__main__":
    sys.exit(main())
