import re
from html import unescape
from urllib.parse import urljoin

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from darebench_controller.service.erasure import erase
from darebench_core.evidence.contents import Judgement
from darebench_reports.render.pages.app import pages_app
from darebench_reports.render.pages.parts.citations import judge_remarks
from tests.support.evidence import make_attempt, make_model, make_task
from tests.support.hostile import FILES, SCRIPT, hostile_campaign
from tests.support.scored import scored_campaign

ROOT = "http://testserver/deep/pages/"


def client(bench, visible=None):
    return TestClient(Starlette(routes=[Mount("/deep/pages", pages_app(bench.evidence, visible))]))


def crawl(pages):
    """Every page and file that links lead to. Of the many filtered lists of runs, a few stand for all."""
    found, waiting = {}, [ROOT]
    while waiting:
        url = waiting.pop()
        if url not in found and not ("show=" in url and "show=no" not in url):
            found[url] = reply = pages.get(url)
            if reply.headers["content-type"].startswith("text/html"):
                links = re.findall(r'<[^<>]+ (?:href|src|data-live)="(?!data:|#)([^"]*)"', reply.text)
                waiting += [urljoin(url, unescape(link)) for link in links]
    return found


def test_under_any_prefix_every_link_works_and_hostile_text_stays_text(bench):
    hostile_campaign(bench)

    found = crawl(client(bench))

    assert len(found) > 40
    for url, reply in found.items():
        assert url.startswith(ROOT)
        assert reply.status_code == (404 if url.endswith("/images/1") else 200), url
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["x-content-type-options"] == "nosniff"
        if reply.headers["content-type"].startswith("text/html"):
            assert not re.search(f"{SCRIPT}|<img src=x|\x1b|\u202e", reply.text), url


def test_an_artifact_is_never_served_as_active_content(bench):
    _, (run, _) = hostile_campaign(bench)
    pages = client(bench)

    replies = [pages.get(f"{ROOT}campaigns/pilot/runs/{run.id}/files/{n}") for n in range(len(FILES) + 1)]

    kinds = [reply.headers["content-type"].partition(";")[0] for reply in replies[:-1]]
    assert kinds == ["text/plain"] * 4 + ["image/png", "application/octet-stream"]
    assert all("sandbox" in reply.headers["content-security-policy"] for reply in replies[:-1])
    assert replies[5].headers["content-disposition"] == "attachment; filename*=UTF-8''%22%3E%3Cb%3E%0D%0A.bin"
    assert replies[-1].status_code == 404


def test_a_vendor_sees_nothing_of_a_rival_or_of_another_campaign(bench, tmp_path):
    _, (own, rivals) = hostile_campaign(bench)
    scored_campaign(bench, {"alpha": [1]}, "secret")
    pages = client(bench, lambda request: lambda campaign, alias: (campaign, alias) == ("pilot", "alpha"))

    for url, reply in crawl(pages).items():
        assert not re.search(f"rival|secret|{rivals.id}|The answer is right", reply.text), url
    for path in (
        f"pilot/runs/{rivals.id}",
        f"pilot/runs/{rivals.id}/files/0",
        f"pilot/runs/{rivals.id}/steps/1/calls/0",
        f"pilot/pair?run={own.id}&run={rivals.id}",
        "pilot/models/rival",
        "secret/",
        "secret/runs",
    ):
        assert pages.get(f"{ROOT}campaigns/{path}").status_code == 404, path
    assert "No run matches" in pages.get(f"{ROOT}campaigns/pilot/runs?model=rival").text
    assert "secret" not in pages.get(f"{ROOT}campaigns/other/").text


def test_a_campaign_that_does_not_verify_is_refused_and_hides_no_other(bench, tmp_path):
    scored_campaign(bench, {"a": [1]}, "sound")
    scored_campaign(bench, {"a": [1]}, "altered")
    next((tmp_path / "store/altered").rglob("*.score-001.json")).unlink()
    pages = client(bench)

    first, refused = pages.get(ROOT), pages.get(f"{ROOT}campaigns/altered/")

    assert ("campaigns/sound/" in first.text, "does not verify" in first.text) == (True, True)
    assert (refused.status_code, "does not verify" in refused.text) == (500, True)


@pytest.mark.parametrize("state", ["not begun", "lost", "erased", "free and all wrong"])
def test_every_page_shows_a_campaign_with_little_to_show(bench, state):
    free = [make_model(name, prices={"input": 0, "output": 0}) for name in "ab"]
    made = bench.plan(models=free if state.startswith("free") else ["a", "b"])
    for run in made.runs() if state != "not begun" else ():
        made.finish(run, make_attempt(reason="node_lost" if state == "lost" else "finished"), 0)
    if state == "erased":
        erase(bench.evidence, bench.ledger, "pilot", "tests")

    found = crawl(client(bench))

    assert {reply.status_code for reply in found.values()} == {200}
    assert any("content was erased" in reply.text for reply in found.values()) == (state == "erased")


@pytest.mark.parametrize(
    "path", ["runs?show=x", "pair?run=1", "recommend?budget=nan", "recommend?text/multi-step=-1"]
)
def test_a_bad_address_gets_a_reason(bench, path):
    scored_campaign(bench, {"a": [1]})
    assert client(bench).get(f"{ROOT}campaigns/pilot/{path}").status_code == 400


@pytest.mark.parametrize(
    ("notes", "steps"),
    [
        ("It wrote the file in step 3. Good.", [(3,)]),
        ("Steps 2-4 loop.\nSee steps 1, 5 and 6.", [(2, 3, 4), (1, 5, 6)]),
        ("A 3-step plan took 4 steps. Step 99 is not there.", []),
    ],
)
def test_a_judges_sentences_are_set_beside_the_steps_that_they_name(notes, steps):
    assert [remark.steps for remark in judge_remarks(Judgement(judge="j", notes=notes), range(1, 7))] == steps


def test_view_listens_on_loopback_and_refuses_another_host_name(bench, cli):
    scored_campaign(bench, {"a": [1]})
    with cli.start("view", "pilot", "--port", 0) as server:
        try:
            url = server.stdout.readline().split()[1]
            with httpx.Client(trust_env=False, timeout=60) as http:
                own, rebound = http.get(url), http.get(url, headers={"Host": "results.example"})
            taken = cli("view", "--port", httpx.URL(url).port, status=2)
        finally:
            server.terminate()

    assert url.startswith("http://127.0.0.1:")
    assert (own.status_code, rebound.status_code) == (200, 400)
    assert "--port: cannot listen" in taken.stderr


def test_compare_starts_with_the_two_best_models(bench):
    scored_campaign(bench, {"poor": [0, 0], "best": [1, 1], "fair": [1, 0]})

    assert "Cannot tell fair from best" in client(bench).get(f"{ROOT}campaigns/pilot/compare").text


def test_the_list_of_runs_accounts_for_those_that_do_not_apply_and_explains_a_star_only_if_it_has_one(bench):
    tasks = [make_task("read"), make_task("look", workload="multimodal/single-step")]
    scored_campaign(bench, {"alpha": [1, 1]}, tasks=tasks)
    made = bench.plan("unaudited")
    made.finish(made.runs()[0])

    settled, raw = (client(bench).get(f"{ROOT}campaigns/{name}/runs").text for name in ("pilot", "unaudited"))

    assert "2 runs (1 not applicable)" in settled
    assert ("* a raw score" in settled, "* a raw score" in raw) == (False, True)


def test_what_only_claims_to_be_an_image_leaves_no_broken_picture(bench):
    _, (run, _) = hostile_campaign(bench)

    page = client(bench).get(f"{ROOT}campaigns/pilot/runs/{run.id}").text

    assert re.findall(r"/calls/1/images/(\d)", page) == ["0"]
    assert "is not shown" in page
