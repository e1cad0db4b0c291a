"""What a service adds to a campaign's content, and to what can give a vendor away."""

from contextlib import closing

import pytest

from darebench_core.files.homes import cache_home
from darebench_reports.analysis.assemble import build_report
from tests.support.campaigns import SOLVE, some_tasks
from tests.support.endpoint import Status
from tests.support.service import Running, campaign

TELLING = "acme-large is not loaded"


@pytest.fixture
def serve(tmp_path):
    return lambda endpoint: closing(Running(tmp_path, endpoints=[{"name": "lab", "base_url": endpoint.url}]))


@pytest.mark.parametrize("preflight", [False, True])
def test_a_failure_names_no_vendor_to_a_viewer_until_the_reveal(serve, make_endpoint, preflight):
    with serve(make_endpoint([Status(400, TELLING)], preflight=False)) as service:
        trial = {"terms": [{"workload": "text", "min_accuracy": 50}]}
        body = campaign("pilot", service.upload(some_tasks(1, "llm_judge")), trial=trial)
        service.admin.post("/v1/trials", json=body).raise_for_status()
        service.submit(body, preflight=preflight)
        service.until_ended("pilot")
        run = service.rows("pilot")[0]["run_id"]
        paths = ["/v1/campaigns", "/v1/campaigns/pilot", "/v1/campaigns/pilot/events"]
        paths += [f"/v1/runs/{run}", f"/v1/runs/{run}/trace", f"/pages/campaigns/pilot/runs/{run}"]

        def telling(client):
            return {path for path in paths if TELLING in client.get(path).raise_for_status().text}

        viewer = service.client(service.token()["token"])
        assert telling(viewer) == set()
        assert "/v1/campaigns/pilot/events" in telling(service.admin)
        told = [
            line for path in paths for line in service.admin.get(path).text.splitlines() if TELLING in line
        ]
        assert not [line for line in told if "vendor-1" in line]
        service.admin.post("/v1/trials/pilot/reveal")
        assert telling(viewer) >= set(paths[:3] if preflight else paths[2:])


def test_erasure_takes_uploads_endings_and_what_a_crash_left(serve, make_endpoint, cli):
    tasks = some_tasks(2, "llm_judge")
    with serve(make_endpoint(SOLVE)) as service:
        own, shared = service.upload(tasks[:1]), service.upload(tasks[1:])
        for body in (campaign("pilot", own) | {"tasks": [own, shared]}, campaign("other", shared)):
            service.submit(body)
            service.until_ended(body["name"])
        later = service.upload([tasks[0].model_copy(update={"name": "corrected"})])
        service.admin.post("/v1/campaigns/pilot/regrade", json={"tasks": [later]}).raise_for_status()
        service.until_ended("pilot")
        killed_writer = service.evidence.store._staged("pilot/alpha/packs/x.pack", b"a trace")
        staged = killed_writer.__enter__()

        assert (
            f"{shared} stays, since the campaign other"
            in cli("erase", "pilot", "--yes", "--store", "store").stderr
        )

        found = [service.admin.get(f"/v1/task-sets/{name}").status_code for name in (own, later, shared)]
        assert (found, staged.exists()) == ([404, 404, 200], False)
        assert not any(service.evidence.store.list("control/turns/pilot/"))
        assert [service.status(name)["phase"] for name in ("pilot", "other")] == ["cancelled", "complete"]


def test_the_reports_index_holds_no_content_to_erase(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path / "cache"))
    made = bench.plan(tasks=some_tasks(1, "hybrid"))
    made.finish(made.runs()[0])
    build_report(bench.evidence, ["pilot"])
    held = b"".join(entry.read_bytes() for entry in (cache_home() / "index").iterdir())
    assert b"task_0" in held
    for content in (b"six times seven", b"answer.txt", b"Wrote 2 bytes", b"rubric", b"127.0.0.1"):
        assert content not in held
