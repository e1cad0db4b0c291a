"""Real controller and auditor processes, and the things that are done to them.

Blows are paced by the campaign's progress and not by the clock, so a slow machine meets the same ones.
"""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.soak.stores import children
from tests.support.command_fixtures import PROGRAM
from tests.support.service import until

PATIENCE = 6 * 3600  # each test's own timeout comes first


class Process:
    def __init__(self, folder, name, *words):
        self._log = folder / f"{name}.log"
        with self._log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = subprocess.Popen([PROGRAM, *words], cwd=folder, **streams)

    @property
    def output(self):
        return self._log.read_text()

    @property
    def status(self):
        return self._process.poll()

    @property
    def megabytes(self):
        """What it holds in memory now, or 0 once it has ended."""
        status = Path(f"/proc/{self._process.pid}/status").read_text() if self.status is None else ""
        return sum(int(found) for found in re.findall(r"VmRSS:\s+(\d+) kB", status)) / 1000

    def kill_sandbox(self, namespace):
        """Kills the bubblewrap process of its own that holds this pid namespace, if there is one."""
        for bwrap in children(self._process.pid):
            with suppress(FileNotFoundError, ProcessLookupError):
                if any(str(Path(f"/proc/{pid}/ns/pid").readlink()) == namespace for pid in children(bwrap)):
                    os.kill(bwrap, signal.SIGKILL)
                    return True
        return False

    def kill(self):
        """Whether it was still there to be killed."""
        was_running = self.status is None
        self._process.kill()
        self._process.wait()
        return was_running

    def stop(self):
        self._process.terminate()
        self._process.wait(PATIENCE)


class Storm:
    def __init__(self, folder, store, candidate, seed, outage_seconds):
        self._folder = folder
        self._store = store
        self._candidate = candidate
        self._dice = random.Random(seed)
        self._outage_seconds = outage_seconds
        self.processes = []
        self.landed = Counter()
        candidate.kill_sandbox = self.kill_sandbox
        self.controller = self._controller()
        self.auditor = self._auditor()

    def _controller(self):
        return self._start("controller", "run", "soak.yaml")

    def _auditor(self):
        return self._start("auditor", "auditor", "serve", "--port", "0", "--interval", "3")

    def _start(self, role, *words):
        self.processes.append(Process(self._folder, f"{len(self.processes):02}-{role}", *words))
        return self.processes[-1]

    def rage(self, blows, runs):
        """Each blow waits for its share of the first so many runs, and then a random moment."""
        blows = self._dice.sample(blows, len(blows))
        for number, blow in enumerate(blows):
            self._await_progress(max(len(self._candidate.begun) + 1, runs * number / len(blows)))
            time.sleep(self._dice.uniform(0, 0.5))
            getattr(self, blow)()

    def _await_progress(self, begun):
        until(lambda: len(self._candidate.begun) >= begun or self.controller.status is not None, PATIENCE)
        assert self.controller.status in (None, 0), self.controller.output

    def kill_controller(self):
        self.landed["controller killed"] += self.controller.kill()
        self.controller = self._controller()

    def kill_controller_as_it_starts(self):
        self.kill_controller()
        until(lambda: self.controller.output or self.controller.status is not None, PATIENCE)
        self.kill_controller()

    def kill_auditor(self):
        self.landed["auditor killed"] += self.auditor.kill()
        self.auditor = self._auditor()

    def kill_sandbox(self, namespace):
        return any(each.kill_sandbox(namespace) for each in self.processes if each.status is None)

    def second_controller(self):
        self._candidate.brisk.clear()  # or the first could finish while the second starts
        older, self.controller = self.controller, self._controller()
        until(lambda: older.status is not None, PATIENCE)
        self._candidate.brisk.set()
        self.landed["taken over"] += "taken over" in older.output

    def fail_store(self):
        def waits():
            return self.controller.output.count("Waiting for the store")

        before = waits()
        with self._store.failing():
            until(lambda: waits() > before or self.controller.status is not None, PATIENCE)
            time.sleep(self._outage_seconds)
            assert (self.controller.status, self.auditor.status) == (None, None), self.controller.output
        self.landed["store failed"] += 1

    def peak_megabytes(self, since, runs):
        """Of the controller and of the auditor, sampled between two counts of begun runs."""
        self._await_progress(since)
        samples = []
        while len(self._candidate.begun) < runs and self.controller.status is None:
            samples.append((self.controller.megabytes, self.auditor.megabytes))
            time.sleep(0.5)
        return [max(each) for each in zip(*samples, strict=True)]

    def see_it_through(self):
        """The last controller must finish the campaign by itself, but for the judge's rarest runs of faults.

        About one verdict in a thousand fails on every try. Such a run has no score until the next resume.
        """
        until(lambda: self.controller.status is not None, PATIENCE)
        left = re.search(r"Incomplete: (\d+) of (\d+) runs have no score", self.controller.output)
        if left and 1000 * int(left[1]) <= int(left[2]):
            self.controller = self._controller()
            until(lambda: self.controller.status is not None, PATIENCE)
        assert self.controller.status == 0, self.controller.output
        self.auditor.stop()

    def close(self):
        for process in self.processes:
            process.kill()
