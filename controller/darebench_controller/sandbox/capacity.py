"""How many sandboxes this machine can carry before it, and not the model, would set the pace."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SANDBOX_MIB = 800  # the runtime, and room for what the agent starts
_SANDBOXES_A_CORE = 8  # an agent spends most of its time waiting for the model


@dataclass(frozen=True)
class Capacity:
    sandboxes: int
    starting: int  # start-up keeps a whole core busy


CLUSTER_CAPACITY = Capacity(1000, 1000)  # a cluster's scheduler does the limiting


def local_capacity() -> Capacity:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    by_cores = cores * _SANDBOXES_A_CORE
    with suppress(OSError):
        if free := re.search(r"MemAvailable:\s+(\d+) kB", Path("/proc/meminfo").read_text()):
            return Capacity(max(1, min(by_cores, int(free[1]) // 1024 // SANDBOX_MIB)), cores)
    return Capacity(by_cores, cores)
