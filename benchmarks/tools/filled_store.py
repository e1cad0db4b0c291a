"""A campaign of the paper's shape, and a store in which it is finished."""

import json
from pathlib import Path

from benchmarks.tools.trivial_task import TASK
from darebench._campaign_file import build_submission
from darebench._client import connect
from darebench_controller.campaigns.plan import accept
from darebench_controller.workers.recorder import Recorder
from darebench_core.evidence import layout
from darebench_tasks.sources import Selection
from tests.support.evidence import Bench, Made, Turn, make_attempt
from tests.support.scored import give_verdict
from tests.support.simulated import SIZES


def write_campaign(folder: Path, models: int, repeats: int) -> dict[str, object]:
    (folder / "tasks").mkdir(parents=True)
    for number, workload in enumerate(cell for cell, size in SIZES.items() for _ in range(size)):
        task = TASK.replace("id: trivial", f"id: task_{number}\nworkload: {workload}")
        (folder / f"tasks/task_{number}.md").write_text(task)
    entries = [
        {"name": f"m{number}", "executor": "scripted:null", "vision": number % 5 != 3}
        for number in range(models)
    ]
    fields = {"name": "scale", "tasks": ["tasks"], "repeats": repeats, "models": entries}
    (folder / "campaign.yaml").write_text(json.dumps(fields))
    return fields


def fill(bench: Bench, folder: Path, fields: dict[str, object]) -> int:
    """Every run is ended, scored, audited and sealed, by the product's own code."""
    submission = build_submission(fields, folder / "campaign.yaml", Selection(), connect(folder / "store"))
    epoch = accept(submission, bench.evidence, bench.ledger)
    made = Made(Recorder(bench.ledger, bench.evidence.open("scale"), epoch.number))
    attempt, runs = make_attempt([Turn("Paris")]), made.runs()
    for number, run in enumerate(runs):
        give_verdict(bench, made.finish(run, attempt, score=float(number % 3 > 0)))
    made.seal()
    for alias in made.recorder.campaign.aliases:
        bench.audit_ledger.seal("scale", layout.audit_scope("scale", alias))
    return len(runs)
