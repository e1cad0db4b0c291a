"""Store a little of everything with this release's code, for every later release to open.

python -m tests.release.make_store
"""

import argparse
import getpass
import json
import re
import shutil
import socket
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import yaml

from darebench._campaign_file import build_submission, read_fields
from darebench_controller.campaigns.plan import accept
from darebench_controller.service.control import Control
from darebench_controller.service.journal import Journal, Order, TurnOutcome
from darebench_controller.workers.recorder import Recorder
from darebench_core.evidence import layout
from darebench_core.evidence.records import Verdict
from darebench_core.signing.keys import load_signer
from darebench_core.spec.site import load_site
from darebench_core.store.folder import FolderStore
from darebench_core.task_file.writer import write_tasks
from darebench_core.telemetry.progress import Progress
from darebench_core.trace.attempt import Attempt
from darebench_sandbox import toolchain_digest
from darebench_tasks.sources import Selection
from tests.release import rare_samples
from tests.release import store_samples as samples
from tests.release.installation import STORES, USER, installed, reply
from tests.release.stored_bytes import files_in, readable
from tests.reports.test_import import entry, message, read_call, write_logs
from tests.support.endpoint import Stall
from tests.support.evidence import Bench, Made, Turn, make_attempt
from tests.support.manual import ROOT
from tests.support.service import until

# It opens nothing: a token counts only under the key that signed it, and that key is thrown away.
TOKEN = f"dare_{'0' * 48}"

_LEFT_OUT = ("home", "site.yaml", "logs", "scratch.yaml")


def write_campaign(fields):
    file = Path(f"{fields['name']}.yaml")
    file.write_text(yaml.safe_dump(fields, allow_unicode=True, sort_keys=False), "utf-8")
    return file


def submission_in(file):
    given = build_submission(read_fields(file), file, Selection())
    return replace(given, campaign=given.campaign.with_specs(load_site().resolve))


def store_pilot(here):
    """Retries, a regrade under a second plan, GPU time, verdicts and an override."""
    bench = Bench(FolderStore(Path("store")))
    Path("sums").mkdir()
    Path("sums/SKILL.md").write_text(samples.SKILL)

    def plan(action, rubric):
        shutil.rmtree("pilot-tasks", ignore_errors=True)
        write_tasks(samples.pilot_tasks(rubric), Path("pilot-tasks"))
        epoch = accept(submission_in(write_campaign(samples.PILOT)), bench.evidence, bench.ledger, action)
        return Made(Recorder(bench.ledger, bench.evidence.open("pilot"), epoch.number))

    def by_name(made):
        return {f"{run.model.alias} {run.task.id}": run for run in made.runs()}

    made = plan("run", "- The answer is right.")
    runs = by_name(made)
    retried = made.finish(runs["local task_sum"], Attempt(reason="endpoint_down", detail="No connection."))
    killed = made.recorder.start(retried)
    made.recorder.spend(killed, 1, samples.full_attempt().log)
    made.finish(made.recorder.end(killed, None))
    made.finish(runs["local task_chart"], samples.full_attempt(), score=0.5)
    made.finish(runs["local task_lookup"], make_attempt([Turn("The fare is in answer.txt.")]))
    late = made.finish(runs["hosted task_sum"], make_attempt(reason="deadline"), score=0.0)
    made.recorder.score(late, samples.scored_with_a_breach())
    made.finish(runs["hosted task_lookup"], score=None)
    made.recorder.gpu_time("local", 2, 90.5)
    made.seal()
    first_seal = here.json("audit", "pilot")["seal"]

    made = plan("regrade", "- 答案正确。")
    made.score(by_name(made)["local task_chart"], 1.0, "图读对了。")
    made.seal()
    here.types("audit", "pilot")
    ruling = ("--uphold", "--reason", "调用被拒绝了。")
    here.types("review", "pilot", "--run", runs["local task_chart"].id, *ruling)
    return first_seal


def store_agent():
    """A user's own agent, with its files and its lock. It is only planned, so nothing is installed."""
    bench = Bench(FolderStore(Path("store")))
    Path("bot").mkdir()
    Path("bot/main.py").write_text("print(42)\n")
    fields = samples.quiz(
        "own", models=[{"name": "large", "endpoint": "lab", "executor": samples.AGENT}], web="live"
    )
    epoch = accept(submission_in(write_campaign(fields)), bench.evidence, bench.ledger)
    made = Made(Recorder(bench.ledger, bench.evidence.open("own"), epoch.number))
    made.finish(made.runs()[0])
    made.seal()


def store_rare_fields():
    """With two verdicts that settle nothing, and a service's turn that its budget ended."""
    bench = Bench(FolderStore(Path("store")))
    epoch = accept(rare_samples.submission(), bench.evidence, bench.ledger)
    recorder = Recorder(bench.ledger, bench.evidence.open("rare"), epoch.number)
    run = next(run for run in recorder.campaign.runs() if run.task.id == "task_desk")
    run = recorder.end(recorder.start(run), rare_samples.attempt(), window=32_768)
    for scored in rare_samples.scores():
        run = recorder.score(run, scored)
    recorder.seal()
    about = {"campaign": "rare", "alias": run.model.alias, "run_id": run.id, "score": run.score.digest}
    for number, fields in enumerate([{"examined": False}, {"undecided": True}], 1):
        bench.audit_ledger.append(Verdict(**about, number=number, state="clean", **fields))
    bench.audit_ledger.seal("rare", layout.audit_scope("rare", run.model.alias))
    journal = Journal(Control(bench.store, load_signer("controller")), bench.evidence)
    progress = Progress(total=3, done=1, running=0, spent_usd=10, all_priced=False, seconds_left=60)
    journal.begin(epoch, Order(regraded_since=epoch.at))
    journal.end(epoch, TurnOutcome(phase="stopped", detail="The budget is spent.", progress=progress))


def store_trials(here):
    """One that is over, with a vendor's files, and one that is only registered."""
    for name in ("bakeoff", "tender"):
        here.types("trial", "register", write_campaign(samples.trial(name)))
    here.types("run", "bakeoff.yaml", "--no-preflight")
    here.types("trial", "reveal", "bakeoff")
    here.types("trial", "export", "bakeoff", "--vendor", "acme", "--out", "withheld.zip")
    here.types("trial", "export", "bakeoff", "--vendor", "borealis", "--disclose", "--out", "disclosed.zip")


def store_import(here):
    events = [message("user", "Go."), *read_call("42"), message("assistant", "42", stopReason="stop")]
    logs = write_logs(Path(), [entry("task_quiz_0", 1.0)], {("task_quiz_0", 1): events})
    here.types("import", logs, "--name", "theirs")


def store_service(here):
    """Tokens, an upload, a campaign that ended, and one that the service was stopped in."""
    with here.service() as service:
        with mock.patch("darebench_controller.service.tokens.secrets") as secrets:
            secrets.token_hex.return_value = TOKEN.removeprefix("dare_")
            service.token("viewer", campaign="pilot", alias="local")
        service.admin.delete(f"/v1/tokens/{service.token('operator')['id']}").raise_for_status()
        upload = service.upload(samples.quiz_tasks()[:1])
        service.submit(samples.quiz("served", upload))
        assert service.until_ended("served")["phase"] == "complete"
        tokens = [
            token for token in service.admin.get("/v1/tokens").json()["items"] if token["role"] != "admin"
        ]
        status = service.status("served")
        asked, here.endpoint.script = len(here.endpoint.requests), [Stall()]
        service.submit(samples.quiz("nightly", upload))
        until(lambda: len(here.endpoint.requests) > asked)
    here.endpoint.script = reply
    return {"secret": TOKEN, "tokens": tokens, "upload": upload, "served": status}


def read_back(here, name):
    rows = here.json("runs", name)
    verified = here.json("verify", name, status=None)
    models = here.json("report", name)["models"]
    return {
        "verify": verified,
        "runs": rows,
        "show": [] if verified["erased"] else [here.json("show", row["run_id"]) for row in rows],
        "accuracy": {model["alias"]: model["accuracy"]["overall"]["mean"] for model in models},
    }


def store_everything(here):
    write_tasks(samples.quiz_tasks(), Path("quiz-tasks"))
    first_seal = store_pilot(here)
    for name in ("quiz", "scratch"):
        here.types("run", write_campaign(samples.quiz(name)), "--no-preflight", "--limit", 1)
    here.types("erase", "scratch", "--yes")
    for fields in samples.stopping_early():
        here.types("run", write_campaign(fields), "--no-preflight")
    store_agent()
    store_rare_fields()
    store_trials(here)
    store_import(here)
    control = store_service(here)
    Path("keys.pub").write_text(here.types("keys"))
    names = sorted(path.parent.name for path in Path("store").glob("*/_campaign"))
    files = ("bakeoff.commitment.json", "withheld.zip", "disclosed.zip")
    recorded = {
        "toolchain": toolchain_digest(),
        "first_seal_of_pilot": first_seal,
        "campaigns": {name: read_back(here, name) for name in names},
        "trial": here.json("trial", "report", "bakeoff"),
        "vendor_files": {file: here.json("verify", file) for file in files},
        "control": control,
    }
    Path("recorded.json").write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n", "utf-8")


def traces_of_this_machine(folder, scratch):
    words = {str(scratch), str(ROOT), str(Path.home()), socket.gethostname(), getpass.getuser()} - {USER}
    # A field's name is no trace, though `root` is a user's too.
    pattern = re.compile(b"|".join(rb"(?<!\w)%b(?!\w|': )" % re.escape(word.encode()) for word in words))
    found = ((name, pattern.search(readable(name, data))) for name, data in files_in(folder).items())
    return [f"{name} holds {match[0].decode()!r}" for name, match in found if match]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replace", action="store_true", help="only for a version that is not yet released")
    target = STORES / version("darebench")
    if not parser.parse_args().replace and target.exists():
        raise SystemExit(f"{target} exists, and a release's store is never rewritten. Raise the version.")
    with tempfile.TemporaryDirectory() as scratch:
        work, kept = Path(scratch, "work"), Path(scratch, "kept")
        work.mkdir()
        with installed(work) as here:
            store_everything(here)
        shutil.copytree(work, kept, ignore=shutil.ignore_patterns(*_LEFT_OUT, ".staging"))
        if traces := traces_of_this_machine(kept, scratch):
            raise SystemExit("\n".join(["Nothing was kept, since it would name this machine:", *traces]))
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(kept, target)
    files = files_in(target)
    print(f"Wrote {len(files)} files, {sum(map(len, files.values())):,} bytes, to {target.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
