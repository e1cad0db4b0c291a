"""The CPU that a harness itself spends on a trivial run: ours, Inspect AI's and Harbor's. SIZE is the runs.

Each is run once with one run and once with more, which parts its fixed cost from that of a run.
The other two are installed from PyPI for the occasion, and have no sandbox: see benchmarks/others/.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.tools.measurements import Measurement, ratio
from benchmarks.tools.meter import measure
from benchmarks.tools.trivial_task import PROMPT, QUESTION, Model, installed_toolchain, run_campaign

OTHERS = Path(__file__).with_name("others")
INSPECT, HARBOR = "inspect-ai==0.3.298", "harbor==0.26.0"
SANDBOXED, BARE = "DAREBench, less OpenClaw", "DAREBench, `basemodel` with an `answer:` rule"
ASKED = f"{INSPECT}, one question with no tool"
CHEAPER = (
    25  # with no sandbox there are this many times the runs, or noise in their start would hide a run's cost
)
VERIFIER = '#!/bin/sh\n[ "$(cat answer.txt)" = Paris ] && echo 1 > "$ROOT/logs/verifier/reward.txt"\n'


def figures(scratch: Path, runs: int = 4) -> Iterator[Measurement]:
    python = installed_toolchain() / "bin/python"  # Harbor needs 3.12
    inspect_programs = install(scratch / "inspect", python, INSPECT, "openai")
    # The first start of a fresh install compiles its modules, and does not count.
    few, many = (1, 1 + runs), (1, 1, 1 + CHEAPER * runs)
    harnesses: dict[str, tuple[Callable[[Path, Model, int], float], tuple[int, ...]]] = {
        SANDBOXED: (ours, few),
        BARE: (partial(ours, bare=True), many[1:]),
        INSPECT: (partial(inspect, inspect_programs, PROMPT), many),
        ASKED: (partial(inspect, inspect_programs, QUESTION), many[1:]),
        HARBOR: (partial(harbor, install(scratch / "harbor", python, HARBOR)), many),
    }
    further = {}
    for number, (name, (cpu_of, counts)) in enumerate(harnesses.items()):
        cpu = []
        for count in counts:
            with Model() as model:
                cpu.append(cpu_of(scratch / f"{number}-{len(cpu)}", model, count))
            if len(model.lasts) != count:
                sys.exit(f"{name} finished {len(model.lasts)} of {count} runs.")
        one, more = cpu[-2:]
        further[name] = (more - one) / (counts[-1] - 1)
        basis = f"{one:.2f} s for a command of 1 run, {more:.2f} s for {counts[-1]}"
        yield Measurement(f"CPU for each further run: {name}", further[name], "s", basis=basis)
    what = "Our CPU for each further {} run, against Inspect AI's"
    yield ratio(what.format("`basemodel`"), further[BARE], further[ASKED], "s", 1)
    yield ratio(what.format("sandboxed"), further[SANDBOXED], further[INSPECT], "s", 6)


def install(folder: Path, python: Path, *packages: str) -> Path:
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *packages], stdout=sys.stderr, check=True)
    return folder / "bin"


def ours(folder: Path, model: Model, runs: int, *, bare: bool = False) -> float:
    cost, _ = run_campaign(folder, model, runs, slots=1, bare=bare)
    return cost.cpu - cost.runtime_cpu


def inspect(programs: Path, prompt: str, folder: Path, model: Model, runs: int) -> float:
    folder.mkdir()
    command = [programs / "python", OTHERS / "inspect_task.py", prompt, runs]
    return measure(command, _environment(folder, model), folder).cpu


def harbor(programs: Path, folder: Path, model: Model, runs: int) -> float:
    for name in ("environment", "tests"):
        (folder / "task" / name).mkdir(parents=True)
    (folder / "task/instruction.md").write_text(PROMPT)
    (folder / "task/task.toml").write_text('version = "1.0"\n')
    (folder / "task/tests/test.sh").write_text(VERIFIER)
    command = [programs / "harbor", "run", "--path", "task", "--n-attempts", runs, "--n-concurrent", 1]
    command += ["--agent", "harbor_parts:Agent", "--env", "harbor_parts:Folder", "--quiet"]
    cost = measure(command, _environment(folder, model) | {"PYTHONPATH": str(OTHERS)}, folder)
    trials = [json.loads(path.read_text()) for path in folder.glob("jobs/*/*/result.json")]
    if [trial["verifier_result"] for trial in trials] != [{"rewards": {"reward": 1}}] * runs:
        sys.exit(f"Not every trial of Harbor scored 1: {[trial['exception_info'] for trial in trials]}")
    return cost.cpu


def _environment(home: Path, model: Model) -> dict[str, str]:
    return {
        "PATH": os.defpath,
        "HOME": str(home),
        "STUB_BASE_URL": model.url,
        "STUB_API_KEY": "none",
        "HARBOR_TELEMETRY": "0",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or Harbor's model library downloads its price list
    }
