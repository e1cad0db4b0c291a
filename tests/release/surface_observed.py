"""The parts of the surface that only running shows: what commands print, and what the services answer.

All of it happens on a copy of the newest release's store.
"""

import json
import subprocess
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args
from unittest import mock

from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

import darebench
from darebench._campaign_file import build_submission
from darebench_auditor import service as auditor_service
from darebench_auditor.watch import Watch
from darebench_controller.cluster import evaluation_status
from darebench_controller.service.feed import Note
from darebench_core.evidence.keys import Signer
from darebench_core.store.folder import FolderStore
from darebench_core.telemetry.otlp import Exporter
from darebench_tasks.sources import Selection
from tests.release.installation import program
from tests.release.store_samples import quiz, trial
from tests.release.surface_declared import commands
from tests.release.surface_shapes import Schemas, has_all_of, model_lines, shape, shape_lines
from tests.reports.test_import import entry, write_logs
from tests.support.command_fixtures import PROGRAM
from tests.support.evidence import Bench, make_model, make_task
from tests.support.published_tasks import write, write_published_repository
from tests.support.service import ADMIN

# The fields whose keys are the user's own words, by the command that prints them.
_OPEN_FIELDS = {
    "audit": ("flags",),
    "import": ("runs",),
    "recommend": ("ruled_out",),
    "report": ("flags", "pass_k"),
    "show": ("arguments", "checks", "flags", "scores"),
    "trial reveal": ("tasks", "vendors"),
}
# Each of these prints at least what another does, and so needs no lines of its own for that.
_LIKE = {
    "demo": "run",
    "regrade": "run",
    "replay": "show",
    "review": "runs",
    "darebench.report()": "report",
    "darebench.run()": "runs",
    "darebench.runs()": "runs",
    "darebench.show()": "show",
    "GET /v1/runs/{run_id}": "show",
}
_TAKEN = {"Campaign": "campaign", "ModelSpec": "model"}
_GIVEN = {"Problem": "problem", "Row": "row", "Status": "status", "Token": "token", "Usage": "usage"}

_INPUTS = {
    "hardware.yaml": "{price_usd: 9000, lifetime_months: 36, watts: 600, usd_per_kwh: 0.2, utilisation: 0.5}",
    "table.csv": "question,answer\nSix times seven?,42\n",
    "1_1.json": json.dumps({"instruction": "请选择。", "input": "A: 甲\nB: 乙", "answer": "A"}),
    "tables.jsonl": json.dumps(
        {"id": "a", "qtype": "FactChecking", "qsubtype": "MatchBased", "question": "Which?", "answer": "1"}
        | {"table": {"columns": ["n"], "data": [[1]]}}
    ),
    "faulty/task_faulty.md": "---\nid: task_faulty\ntimeout_seconds: soon\n---\n",
    "entry.yaml": json.dumps(quiz("entry") | {"judge": None}),
    "another.yaml": json.dumps(trial("another")),
}


class Printed:
    """The shapes of all that each command has printed."""

    def __init__(self, here):
        self._here = here
        self._shapes = defaultdict(set)

    def __call__(self, name, *words):
        """`name` is a command, with the flags or the placeholder that give it another shape."""
        value = self._here.json(*(word for word in name.split() if not word.isupper()), *words, status=None)
        return self.add(name, value)

    def add(self, name, value):
        self._shapes[name] |= shape(value, _OPEN_FIELDS.get(_LIKE.get(name, name), ()))
        return value

    def lines(self):
        for name, found in self._shapes.items():
            subject = f"{name} --json" if name[0].islower() and "(" not in name else name
            if name in _LIKE and has_all_of(found, other := self._shapes[_LIKE[name]]):
                yield f"{subject}: gives what {_LIKE[name]} --json does"
                found = {(path, kind) for path, kind in found if path not in dict(other)}
            yield from shape_lines(subject, found)

    def require_every_command(self):
        offering = (
            name for name, each in commands(program()) if any("--json" in p.opts for p in each.params)
        )
        unseen = [name for name in offering if name.removeprefix("darebench ") not in self._shapes]
        assert not unseen, f"These have --json, so tests/release/surface_observed.py must run them: {unseen}"


def output_lines(here, service):
    write(Path(), _INPUTS)
    printed = Printed(here)
    for step in (_read, _decide, _make_tasks, _operate, _change):
        step(printed, here, service)
    printed.require_every_command()
    yield from printed.lines()
    header = here.types("export", "quiz").splitlines()[0].split(",")
    yield from (f"export --format csv: has {name} as column {at}" for at, name in enumerate(header, 1))


def _read(printed, here, service):
    for name in ("pilot", "quiz"):
        printed.add("darebench.runs()", darebench.runs(name, store="store"))
        for run_id in (row["run_id"] for row in printed("runs", name)):
            printed("show", run_id)
            printed("replay", run_id)
            printed.add("darebench.show()", darebench.show(run_id, store="store"))
            printed.add("GET /v1/runs/{run_id}", service.admin.get(f"/v1/runs/{run_id}").json())
    printed.add("darebench.table()", darebench.table("pilot", store="store"))
    printed("keys")
    printed("trial report", "bakeoff")
    printed("verify", "pilot", "--seal", here.recorded["first_seal_of_pilot"])
    Path("nobody.pub").write_text(str(Signer("controller").public))
    printed("verify", "quiz", "--trust", "nobody.pub")
    printed(
        "verify BUNDLE", "withheld.zip", "--seal", here.recorded["campaigns"]["bakeoff"]["verify"]["seal"]
    )
    printed("verify COMMITMENT", "bakeoff.commitment.json")
    printed("export", "pilot", "--out", "runs.csv")
    printed("prices", "quiz")


def _decide(printed, here, service):
    """It takes more runs than a release's store holds to fill every figure."""
    workloads = ("text/multi-step", "multimodal/single-step") * 5
    tasks = [make_task(f"task_{number}", workload=workload) for number, workload in enumerate(workloads)]
    models = [
        make_model("near", vision=True, deployment="local"),
        make_model("far", vision=True),
        make_model("bare", model="far", executor="basemodel"),
    ]
    made = Bench(FolderStore(Path("store"))).plan("wide", tasks, models)
    for run in made.runs():
        made.finish(run, score=float((run.model.alias == "near") == run.task.workload.startswith("text")))
    made.seal()
    printed("report", "wide", "pilot", "--hardware", "hardware.yaml")
    printed("report --published")
    printed("compare", "wide/far", "wide/near", "--fail-below", 100)
    printed("recommend", "wide", "--budget", 1, "--min-accuracy", 0, "--max-latency", 60)
    printed.add("darebench.report()", darebench.report("wide", "pilot", store="store"))


def _make_tasks(printed, here, service):
    printed("tasks list", "quiz-tasks")
    printed("tasks lint", "faulty")
    printed("tasks export", "quiz-tasks", "--out", "exported")
    printed("tasks curate", "quiz-tasks", "faulty", "--out", "curated")
    printed("tasks pull", "omnistepbench", "--from", write_published_repository(Path("authors")))
    for kind, file in (("table", "table.csv"), ("tablebench", "tables.jsonl"), ("lexeval", "1_1.json")):
        printed(f"tasks import {kind}", file, "--out", kind)


def _operate(printed, here, service):
    made = printed("tokens create", "reader", "--campaign", "pilot", "--alias", "local")
    printed("tokens list")
    printed("tokens revoke", made["id"])
    printed("doctor", "--endpoint", "entry.yaml")
    (run,) = (row for row in here.recorded["campaigns"]["pilot"]["runs"] if row["audit"]["state"] == "upheld")
    with mock.patch.dict("os.environ", DAREBENCH_TOKEN=ADMIN):  # that service has the tiny agent
        printed("replay --execute", run["run_id"], "--server", service.url)
    command = [PROGRAM, "serve", "--json", "--port", "0", "--store", "empty"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            printed.add("serve", json.loads(process.stdout.readline()))
        finally:
            process.kill()


def _change(printed, here, service):
    async def small_demo(client, watcher):
        """The real one downloads a model."""
        return await client.run(build_submission(quiz("demo"), None, Selection()), watcher, preflight=False)

    printed("run --dry-run", "quiz.yaml")
    printed("run", "quiz.yaml", "--no-preflight")
    printed.add("darebench.run()", darebench.run("quiz.yaml", preflight=False, store="store"))
    printed("regrade", "quiz", "--no-preflight")
    with mock.patch("darebench._demo.run_demo", small_demo):
        printed("demo")
    printed("audit", "served", "--sample", 1)
    printed("review", "pilot")
    printed("cancel", "quiz")
    printed("erase", "quiz", "--yes")
    printed("import", write_logs(Path(), [entry("task_quiz_0", 1.0)]))
    printed("trial register", "another.yaml")
    printed("trial reveal", "another")
    printed("trial export", "bakeoff", "--vendor", "acme")


def route_lines(service):
    document = service.admin.get("/openapi.json").json()
    definitions = document["components"]["schemas"]
    taken, given = Schemas(definitions, "takes", _TAKEN), Schemas(definitions, "gives", _GIVEN)
    yield "GET /openapi.json: is a route"
    for title, name in _GIVEN.items():
        yield from given.lines(name, definitions.get(title) or definitions[f"{title}-Output"])
    yield from model_lines("note event", Note, "gives")
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield from _operation_lines(f"{method.upper()} {path}", operation, taken, given)


def _operation_lines(route, operation, taken, given):
    yield f"{route}: is a route"
    if "security" in operation:
        yield f"{route}: requires a token"
    for each in operation.get("parameters", ()):
        yield from taken.lines(f"{route} {each['in']} {each['name']}", each["schema"])
        if each.get("required") and each["in"] != "path":
            yield f"{route}: requires {each['name']}"
    body = operation.get("requestBody", {})
    if body.get("required"):
        yield f"{route}: requires a body"
    parts = {"body": (taken, body)} | {code: (given, each) for code, each in operation["responses"].items()}
    for name, (schemas, part) in parts.items():
        if name.startswith("2"):
            yield f"{route}: answers {name}"
        for media, content in part.get("content", {}).items():
            kind = "" if media.endswith("json") else f" as {media}"
            yield from schemas.lines(f"{route} {name}{kind}", content.get("schema", {}))


def metric_lines(service):
    auditor = TestClient(auditor_service.build_app(Watch(service.evidence, Signer("auditor")), 1))
    for where, client in (("service", service.admin), ("auditor", auditor)):
        for family in text_string_to_metric_families(client.get("/metrics").text):
            for sample in family.samples if family.name.startswith("darebench_") else ():
                yield f"{where} {sample.name}: is a {family.type}"
                yield from (f"{where} {sample.name}: has the label {label}" for label in sample.labels)
    yield from (f"auditor {route.path}: is a route" for route in auditor.app.routes)
    exporter = Exporter(traces=False, metrics=False)
    for kind, instruments in (("histogram", exporter._histograms), ("counter", exporter._counters)):
        yield from (f"OTLP {instrument.name}: is a {kind}" for instrument in instruments.values())
    exporter.close()


def status_lines(service):
    """The resource's own schema leaves its status open."""
    counted = evaluation_status.tally(service.evidence.open("pilot").runs(), True, True)
    status = counted.fields | evaluation_status.with_phase({}, "Complete", "", 1, datetime.now(UTC))
    yield from shape_lines("Evaluation.status", shape(status))
    for phase in get_args(evaluation_status.Phase):
        yield f"Evaluation.status .phase: gives {json.dumps(phase)}"
    for condition in status["conditions"]:
        yield f"Evaluation.status .conditions[].type: gives {json.dumps(condition['type'])}"
