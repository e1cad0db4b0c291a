"""What a release stored opens whole in every later one. See docs/reference/compatibility.md."""

import csv
import inspect
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import pytest
from pydantic import BaseModel

from darebench_controller.campaigns.plan import settings_of
from darebench_controller.service import election, journal, tokens
from darebench_controller.service.control import PREFIX, Control
from darebench_controller.service.task_sets import TaskSets
from darebench_core.evidence import contents, layout
from darebench_core.evidence.reader import CampaignEvidence, Evidence
from darebench_core.evidence.records import AnyRecord, Record
from darebench_core.signing.keys import Signer, load_trust
from darebench_core.signing.problems import Erased
from darebench_core.store.folder import FolderStore
from tests.release.installation import USER, releases, upgraded
from tests.release.make_store import submission_in
from tests.release.stored_bytes import content_of, files_in, lost, payload_of, readable, unzstd
from tests.support.hostile import PNG

PROMISE = "What a release stored opens whole in every later one: see docs/reference/compatibility.md."

_CONTROL_KINDS = {
    r"tokens/": tokens._Kept,
    r"revoked/|signed-out/": tokens._Revocation,
    r"controllers/": election._Mark,
    r"turns/.*\.order\.json": journal.Order,
    r"turns/.*\.ending\.json": journal.TurnOutcome,
}

# These are filled in only after a record is read.
_NEVER_STORED = {"Token.revoked", "Environment.base"}

each_release = pytest.mark.parametrize("release", releases(), ids=lambda folder: folder.name)


@pytest.fixture
def old(release, tmp_path):
    with upgraded(release, tmp_path) as installation:
        yield installation


def evidence():
    return Evidence(FolderStore(Path("store")), load_trust())


def assert_kept(recorded, now):
    assert lost(recorded, now) == [], PROMISE


def pack_of(campaign, record):
    """The key and content of each pack that a record names, by way of the reader."""
    shared = layout.campaign_scope(campaign.name)
    if record.kind == "plan":
        yield layout.pack_key(shared, record.pack), campaign.settings(record.number)
        yield from ((layout.pack_key(shared, task.pack), campaign.task(task.pack)) for task in record.tasks)
    elif record.kind == "entry":
        scope = layout.model_scope(campaign.name, record.alias)
        yield layout.pack_key(scope, record.pack), campaign.model_spec(record)
    elif getattr(record, "pack", None):
        read = {"end": campaign.attempt, "score": campaign.reasons}.get(record.kind, campaign.findings)
        yield layout.pack_key(record.scope, record.pack), read(record)


def opened_objects():
    """Every object in the store by its key, as today's code reads it."""
    found, opened = evidence(), {}
    campaigns = {name: found.open(name) for name in found.campaigns()}
    control = Control(found.store, Signer("controller"), found.trust)
    for key in files_in(Path("store")):
        if key.startswith(f"{PREFIX}task-sets/"):
            opened[key] = TaskSets(found.store).get(f"store:{Path(key).name.partition('.')[0]}")
        elif key.startswith(PREFIX):
            name = key.removeprefix(PREFIX)
            (kind,) = (kind for pattern, kind in _CONTROL_KINDS.items() if re.match(pattern, name))
            opened[key] = control.read(name, kind)
        elif not key.endswith(".pack"):
            opened[key] = record = found.objects.record(key, Record).record
            with suppress(Erased):
                opened.update(pack_of(campaigns[record.campaign], record))
    return opened


@each_release
def test_every_field_of_every_object_is_still_read(old):
    stored, opened = files_in(Path("store")), opened_objects()
    assert stored.keys() == opened.keys()
    for key, data in stored.items():
        if key.endswith(".pack"):
            fields, mode = content_of(data), "python"
        elif key.endswith(".zst"):
            fields, mode = json.loads(unzstd(data)), "json"
        else:
            fields, mode = payload_of(data)["value"] if key.startswith(PREFIX) else payload_of(data), "json"
        assert lost(fields, opened[key].model_dump(mode=mode), key) == [], PROMISE


@each_release
def test_each_campaign_verifies_against_its_seal_and_reads_as_it_did(old):
    assert evidence().campaigns() == list(old.recorded["campaigns"])
    for name, was in old.recorded["campaigns"].items():
        verified = old.json("verify", name, "--seal", was["verify"]["seal"], status=None)
        assert_kept(was["verify"] | {"seal_check": {"state": "current"}}, verified)
        assert_kept(was["runs"], old.json("runs", name))
        models = old.json("report", name)["models"]
        means = {model["alias"]: model["accuracy"]["overall"]["mean"] for model in models}
        assert means == pytest.approx(was["accuracy"])
        for shown in was["show"]:
            assert_kept(shown, old.json("show", shown["run_id"]))
    earlier = old.json("verify", "pilot", "--seal", old.recorded["first_seal_of_pilot"])
    assert earlier["seal_check"]["state"] == "earlier"


@each_release
def test_runs_replay_and_export(old):
    campaigns = {name: was for name, was in old.recorded["campaigns"].items() if was["show"]}
    shown = [run for was in campaigns.values() for run in was["show"]]
    for run in (run for run in shown if run["final_answer"]):
        assert run["final_answer"] in old.types("replay", run["run_id"])
    rows = csv.DictReader(old.types("export", *campaigns).splitlines())
    assert {row["run_id"]: row["status"] for row in rows} == {run["run_id"]: run["status"] for run in shown}
    assert "hosted" in old.types("export", "pilot", "--format", "markdown")
    old.types("report", "pilot", "--html", "report.html")
    assert "hosted" in Path("report.html").read_text("utf-8")
    old.types("export", *campaigns, "--format", "atif", "--out", "traces")
    traces = files_in(Path("traces"))
    assert PNG in traces.values()
    assert any(
        "答案是 42。" in str(json.loads(data)) for name, data in traces.items() if name.endswith(".json")
    )


@each_release
def test_a_trial_and_its_vendors_files_give_the_same_verdicts(old):
    assert_kept(old.recorded["trial"], old.json("trial", "report", "bakeoff"))
    seal = old.recorded["campaigns"]["bakeoff"]["verify"]["seal"]
    for file, was in old.recorded["vendor_files"].items():
        assert_kept(was, old.json("verify", file))
        if file.endswith(".zip"):
            checked = old.json("verify", file, "--commitment", "bakeoff.commitment.json", "--seal", seal)
            assert checked["seal_check"]["state"] == "current"


@each_release
def test_unchanged_files_have_the_digests_that_were_stored(old):
    stored = evidence().open("pilot")
    was, now = stored.settings(), settings_of(submission_in(Path("pilot.yaml")), stored)
    assert (now.runtime, now.models, now.tasks) == (was.runtime, was.models, was.tasks), PROMISE


@each_release
@pytest.mark.parametrize(("name", "left"), [("quiz", 1), ("tender", 4)])
def test_a_campaign_resumes_and_a_registered_trial_runs(old, name, left):
    was = old.recorded["campaigns"][name]
    done = [row for row in was["runs"] if row["status"] == "completed"]

    rows = old.json("run", f"{name}.yaml", "--no-preflight")["runs"]

    assert_kept(done, rows[: len(done)])
    assert [row["raw_score"] for row in rows[len(done) :]] == [1] * left
    assert sum(request.body["model"] != "judge" for request in old.endpoint.requests) == left
    assert old.json("verify", name, "--seal", was["verify"]["seal"])["seal_check"]["state"] == "earlier"


@each_release
def test_a_service_takes_up_its_campaigns_and_uploads(old):
    was = old.recorded["control"]
    with old.service() as service:
        assert_kept(was["served"], service.status("served"))
        assert service.until_ended("nightly")["phase"] == "complete"
        assert [(row["raw_score"], row["retries"]) for row in service.rows("nightly")] == [(1, 1)]
        upload = service.admin.get(f"/v1/task-sets/{was['upload']}").json()
    assert [task["id"] for task in upload["tasks"]] == ["task_quiz_0"]


@each_release
def test_tokens_hold_under_the_key_that_signed_them(old):
    """A service takes only its present key's tokens. That key is not kept, so its public half stands in."""
    was = old.recorded["control"]
    desk = tokens.Tokens(Control(evidence().store, Signer("controller"), load_trust()))
    assert_kept(was["tokens"], [token.model_dump(mode="json") for token in desk.all()])
    assert desk.check(was["secret"]).sees("pilot", "local")


@each_release
def test_it_holds_no_private_key_and_names_no_machine_or_person(release):
    for name, data in files_in(release).items():
        text = readable(name, data).decode(errors="replace")
        assert not re.search(r"PRIVATE KEY|/(home|root|tmp|Users)/", text), name
        assert set(re.findall(r"https?://([\w.-]+)", text)) <= {"127.0.0.1", "ferry.example"}, name
        if name.endswith(".json") and name.startswith("store/"):
            assert json.loads(text).get("by", USER).split()[0] in (USER, "admin"), name


def types_within(annotation, found):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel) and annotation not in found:
        found.add(annotation)
        for field in annotation.model_fields.values():
            types_within(field.annotation, found)
    for inner in get_args(annotation):
        types_within(inner, found)
    return found


def fields_of(kind):
    """Those that are stored, and can take more than one value."""
    fields = {name: field for name, field in kind.model_fields.items() if not field.exclude}
    return {
        name: field
        for name, field in fields.items()
        if not (get_origin(field.annotation) is Literal and len(get_args(field.annotation)) == 1)
    }


def samples_in(value):
    """The names of the types in it, and of their fields that do not have the default."""
    if isinstance(value, BaseModel):
        kind = type(value)
        given = {
            field_name(kind, name)
            for name, field in fields_of(kind).items()
            if field.default_factory or getattr(value, name) != field.default
        }
        return {kind.__name__} | given | samples_in(dict(value))
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return set().union(*map(samples_in, parts))


def field_name(kind, name):
    """By the class that declares it."""
    owner = next(each for each in reversed(kind.__mro__) if name in getattr(each, "model_fields", ()))
    return f"{owner.__name__}.{name}"


def test_every_type_and_field_that_can_be_stored_is_in_some_releases_store(tmp_path):
    readers = (method for _, method in inspect.getmembers(CampaignEvidence, inspect.isfunction))
    packs = [get_type_hints(method).get("return") for method in readers if method.__name__[0] != "_"]
    packs = [kind for kind in packs if inspect.isclass(kind)]
    storable, seen = set(), set()
    for kind in (AnyRecord, *packs, *vars(contents).values(), *_CONTROL_KINDS.values()):
        if getattr(kind, "model_fields", True):
            types_within(kind, storable)
    for release in releases():
        with upgraded(release, tmp_path / release.name):
            seen |= samples_in(opened_objects())
    wanted = {kind.__name__ for kind in storable}
    wanted |= {field_name(kind, name) for kind in storable for name in fields_of(kind)}
    assert wanted >= {"Seal", "Graded.note", "Environment.image"}
    assert sorted(wanted - seen - _NEVER_STORED) == [], (
        "No stored release holds these. Add them to tests/release/make_store.py, raise the version, "
        "and run: python -m tests.release.make_store"
    )


@pytest.mark.parametrize(
    ("now", "places"),
    [
        ({"usage": {"input": 1, "audio": 0}, "steps": (1, 2), "new": True}, []),
        ({"usage": {}, "steps": [1, 2]}, [".usage.input"]),
        ({"usage": {"input": 2}, "steps": [1, 2]}, [".usage.input: 1 became 2"]),
        ({"usage": {"input": 1}, "steps": [1]}, [".steps: [1, 2] became [1]"]),
    ],
)
def test_a_field_may_be_added_but_not_dropped_or_changed(now, places):
    assert lost({"usage": {"input": 1}, "steps": [1, 2]}, now) == places
