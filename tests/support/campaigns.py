"""Whole campaigns in this process: the real scheduler, gateway, graders and store, around the tiny agent."""

from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field

from darebench_controller.campaigns.execute import execute
from darebench_controller.campaigns.intake import begin_regrade, begin_run
from darebench_controller.campaigns.submission import Submission
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.capacity import Capacity
from darebench_controller.workers.host import Host
from darebench_core.spec.campaign import Campaign
from darebench_core.telemetry.progress import Unwatched
from tests.support.endpoint import by_step, call
from tests.support.evidence import make_task
from tests.support.tiny_agent import TinySandboxes, tool_loop

SOLVE = by_step(call("write", path="answer.txt", content="42"), "Done.")


def some_tasks(count, grading="automated", **fields):
    return [make_task(f"task_{number}", grading, **fields) for number in range(count)]


def submission(models, tasks, name="pilot", **fields):
    return Submission(
        Campaign(name=name, tasks=("given",), models=tuple(models), **fields), tuple(tasks), "tests"
    )


def tiny_opener(agent=tool_loop):
    """Agents run in this process. Graders run in real sandboxes."""

    @asynccontextmanager
    async def opener(kind, say, settings):
        async with open_sandboxes(kind, say, settings) as real:
            tiny = TinySandboxes(agent)
            tiny.grade, tiny.run_scripts = real.grade, real.run_scripts
            yield tiny

    return opener


@dataclass
class Notes(Unwatched):
    lines: list = field(default_factory=list)
    updates: list = field(default_factory=list)

    def note(self, text):
        self.lines.append(text)

    def progress(self, progress):
        self.updates.append(progress)


class Controller:
    def __init__(self, bench, agent=tool_loop, **host):
        self.bench = bench
        self.notes = Notes()
        self._host = {"opener": tiny_opener(agent), "capacity": Capacity(16, 2)} | host

    def host(self):
        return aclosing(Host(self.bench.evidence, self.bench.ledger, **self._host))

    async def run(self, models, tasks, preflight=False, **fields):
        """Why it stopped early, or None."""
        async with self.host() as host:
            epoch = begin_run(host, submission(models, tasks, **fields), self.notes)
            return await execute(host, epoch, self.notes, preflight=preflight)

    async def regrade(self, changed=None, name="pilot"):
        async with self.host() as host:
            return await execute(
                host, begin_regrade(host, name, changed, "tests"), self.notes, preflight=False
            )

    def rows(self, name="pilot"):
        return self.bench.evidence.open(name).rows()
