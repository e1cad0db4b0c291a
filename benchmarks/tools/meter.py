"""What a command costs, with every process that descends from it. Linux only.

CPU time is the kernel's own sum over processes that were waited for. This process adopts orphans, so that
it waits for those too. The kernel drops the time of processes that die with their pid namespace, so the
tree is also sampled, and the larger of the two sums counts.
"""

import ctypes
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_SET_CHILD_SUBREAPER = 36
_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Cost:
    began: float  # on the monotonic clock
    seconds: float
    cpu: float
    runtime_cpu: float  # the part that went to Node and to what it started
    megabytes: float  # the whole tree's peak
    sandbox_megabytes: float  # the peak of the largest subtree below the command
    output: str


@dataclass(frozen=True)
class _Process:
    pid: int
    branch: int  # the command's child that it descends from, or 0 for the command
    in_runtime: bool
    cpu: float
    private: int
    shared: int


@dataclass
class _Samples:
    latest: dict[int, _Process] = field(default_factory=dict)
    peak: int = 0
    branch_peak: int = 0

    def add(self, tree: list[_Process]) -> None:
        self.latest |= {process.pid: process for process in tree}
        self.peak = max(self.peak, _resident(tree))
        for branch in {process.branch for process in tree} - {0}:
            self.branch_peak = max(self.branch_peak, _resident([p for p in tree if p.branch == branch]))


def measure(
    command: Sequence[object],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    every: float = 0.05,
    status: int = 0,
) -> Cost:
    """This process must have no other child meanwhile. Any other exit status ends the benchmark."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    family, samples, waited, began = _Family(), _Samples(), 0.0, time.monotonic()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [*map(str, command)], env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        with suppress(ChildProcessError):
            while True:
                pid, ending, used = os.wait4(-1, os.WNOHANG)
                if pid:
                    waited += used.ru_utime + used.ru_stime
                    if pid == process.pid:
                        process.returncode, ended = os.waitstatus_to_exitcode(ending), time.monotonic()
                else:
                    samples.add(family.sample())
                    time.sleep(every)
        output.seek(0)
        errors.seek(0)
        if process.returncode != status:
            said = output.read()[-2000:] + errors.read()[-2000:]
            raise SystemExit(f"{process.args} exited with status {process.returncode}:\n{said}")
        seen = samples.latest.values()
        return Cost(
            began=began,
            seconds=ended - began,
            cpu=max(waited, sum(each.cpu for each in seen)),
            runtime_cpu=sum(each.cpu for each in seen if each.in_runtime),
            megabytes=samples.peak / 1e6,
            sandbox_megabytes=samples.branch_peak / 1e6,
            output=output.read(),
        )


def _resident(processes: list[_Process]) -> int:
    """Processes of one program share its mapped files, so only the largest such mapping counts."""
    return sum(each.private for each in processes) + max((each.shared for each in processes), default=0)


class _Family:
    """Finds this process's descendants. Each process's parent is read once, so orphans keep their place."""

    def __init__(self) -> None:
        self._strangers = set(_pids())
        self._branches: dict[int, int] = {}
        self._runtime: set[int] = set()

    def sample(self) -> list[_Process]:
        alive = _pids()
        self._strangers.intersection_update(alive)
        found = []
        for pid in alive:
            if pid not in self._strangers:
                with suppress(OSError):  # it has just ended
                    found += self._read(pid)
        return found

    def _read(self, pid: int) -> Iterator[_Process]:
        stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        parent = int(stat[1])
        if pid not in self._branches:
            if parent != os.getpid() and parent not in self._branches:
                self._strangers.add(pid)
                return
            self._branches[pid] = (self._branches[parent] or pid) if parent in self._branches else 0
        with suppress(OSError):  # the supervisor hides its program
            if parent in self._runtime or Path(f"/proc/{pid}/exe").readlink().name == "node":
                self._runtime.add(pid)
        _, resident, shared, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
        cpu, private = (int(stat[11]) + int(stat[12])) / _TICKS, (resident - shared) * _PAGE
        yield _Process(pid, self._branches[pid], pid in self._runtime, cpu, private, shared * _PAGE)


def _pids() -> list[int]:
    """Parents before their children, also when the numbers have wrapped around."""
    pids, own = [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()], os.getpid()
    return sorted(pids, key=lambda pid: (pid < own, pid))
