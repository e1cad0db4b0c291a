"""The work that is measured: one `write` and a closing message, from an endpoint that answers at once."""

import asyncio
import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.tools.meter import Cost, measure
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.cache.toolchain import folder_of
from darebench_core.evidence.reader import Evidence
from darebench_core.evidence.runs import Run
from darebench_core.signing.keys import load_trust
from darebench_core.store.folder import FolderStore
from tests.support.endpoint import Endpoint, Request, Say, call

DAREBENCH = (sys.executable, "-m", "darebench")
PROMPT = "Write the capital of France to answer.txt."
TOOLS = ["read", "write", "exec"]
TASK = f"""---
id: trivial
name: Trivial
category: benchmark
grading_type: automated
timeout_seconds: 600
tools: {TOOLS}
---

## Prompt

{PROMPT}

## Automated Checks

```python
def grade(transcript, workspace_path):
    return {{"right": open(workspace_path + "/answer.txt").read() == "Paris"}}
```
"""
QUESTION = "What is the capital of France?"
RULED_TASK = f"""---
id: trivial
name: Trivial
category: benchmark
answer: {{match: exact, expected: Paris}}
---

## Prompt

{QUESTION}
"""


class Model(Endpoint):
    """Notes when each run's first request arrives, and when its last reply leaves."""

    def __init__(self, delay: Callable[[Request], float] = lambda _: 0) -> None:
        super().__init__(self._reply)
        self._delay = delay
        self.firsts: list[float] = []
        self.lasts: list[float] = []

    def _reply(self, request: Request) -> Say:
        if request.tool_results or not request.body.get("tools"):
            self.lasts.append(time.monotonic() + self._delay(request))
            return Say("Done." if request.tool_results else "Paris", delay=self._delay(request))
        self.firsts.append(time.monotonic())
        return replace(call("write", path="answer.txt", content="Paris"), delay=self._delay(request))


def installed_toolchain() -> Path:
    """What happens once for a machine is kept out of the figures."""

    async def install() -> None:
        async with open_sandboxes("bubblewrap", lambda text: print(text, file=sys.stderr)):
            pass

    asyncio.run(install())
    return folder_of("sandbox")


def run_campaign(
    folder: Path, model: Model, runs: int, slots: int, every: float = 0.05, *, bare: bool = False
) -> tuple[Cost, list[Run]]:
    """`darebench run`, from its start to its report. `bare` is `basemodel` with an `answer:` rule."""
    folder.mkdir()
    (folder / "trivial.md").write_text(RULED_TASK if bare else TASK)
    entry = {"name": "stub", "base_url": model.url, "executor": "basemodel" if bare else "openclaw"}
    fields = {"name": "bench", "tasks": ["trivial.md"], "models": [entry]}
    fields |= {"repeats": runs, "concurrency": slots, "sandbox": "bubblewrap"}
    (folder / "campaign.yaml").write_text(json.dumps(fields))
    cost = measure([*DAREBENCH, "run", "campaign.yaml", "--store", "store"], cwd=folder, every=every)
    done = list(Evidence(FolderStore(folder / "store"), load_trust()).open("bench").runs())
    if [run.score and run.score.record.value for run in done] != [1] * runs:
        sys.exit(f"Not every run scored 1:\n{cost.output}")
    return cost, done


def run_stock(folder: Path, model: Model, toolchain: Path) -> Cost:
    """OpenClaw's own command with no sandbox. Its state and compile cache stay in `folder`."""
    for name in ("state", "workspace", "tmp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    provider = {"baseUrl": model.url, "apiKey": "none", "api": "openai-completions"}
    settings = {
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "models": {
            "catalogRefresh": {"enabled": False},
            "providers": {"stub": provider | {"models": [{"id": "stub", "name": "stub"}]}},
        },
        "agents": {"defaults": {"model": {"primary": "stub/stub"}}},
        "tools": {"allow": TOOLS, "toolSearch": False},
    }
    (folder / "openclaw.json").write_text(json.dumps(settings))
    (folder / "prompt.txt").write_text(PROMPT)
    env = {"PATH": f"{toolchain}/bin:/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder / "tmp")}
    env |= dict.fromkeys(("DO_NOT_TRACK", "OPENCLAW_OFFLINE", "OPENCLAW_NO_AUTO_UPDATE"), "1")
    program = toolchain / "openclaw/node_modules/openclaw/openclaw.mjs"
    command = [
        toolchain / "bin/node",
        program,
        "agent",
        "exec",
        "--json",
        "--config",
        folder / "openclaw.json",
    ]
    command += [
        "--state-dir",
        folder / "state",
        "--cwd",
        folder / "workspace",
        "--message-file",
        "prompt.txt",
    ]
    cost = measure(command, env, folder)
    answer = folder / "workspace/answer.txt"
    if not answer.is_file():
        sys.exit(f"Stock OpenClaw wrote no answer:\n{cost.output}")
    answer.unlink()
    return cost
