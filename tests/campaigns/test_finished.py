"""What a resume may leave out, and what a campaign with no agent and no task code never needs."""

from pathlib import Path

import pytest

from darebench._client.finished import finished_results
from darebench._client.local import LocalClient
from darebench_auditor.verify import verify_campaign
from darebench_core.errors import EvidenceError
from darebench_core.evidence import layout
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.spec.task import Answer, Scorer
from darebench_core.telemetry.progress import Unwatched
from tests.support.campaigns import Controller, some_tasks, submission
from tests.support.evidence import make_model
from tests.support.scored import give_verdict

RULED = some_tasks(2, scorer=Scorer(answer=Answer(match="exact", expected="42")))


class Opened(Exception):
    pass


def no_sandboxes(*_):
    raise Opened


@pytest.fixture
def endpoint(make_endpoint):
    return make_endpoint(lambda _: "42")


@pytest.fixture
def run(bench, endpoint):
    def run(**fields):
        given = submission([endpoint.spec(executor="basemodel")], RULED, **fields)
        return LocalClient(bench.store.location, None).run(given, Unwatched(), preflight=False)

    return run


async def test_a_bare_model_with_an_answer_rule_needs_no_sandbox(bench, endpoint):
    controller, model = Controller(bench, opener=no_sandboxes), endpoint.spec(executor="basemodel")
    await controller.run([model], RULED)
    assert [row.raw_score for row in controller.rows()] == [1, 1]

    with pytest.raises(Opened):
        await controller.run([model], some_tasks(1), name="graded")
    assert len(endpoint.requests) == 2


async def test_a_finished_campaign_is_resumed_without_opening_a_run(bench, run, monkeypatch):
    assert (await run()).results is None
    indexed = (await run()).results
    with monkeypatch.context() as patched:
        patched.delattr(CampaignEvidence, "_runs_of")
        patched.delattr(CampaignEvidence, "_check_packs")
        assert (await run()).results == indexed
    assert [fact.raw for fact in indexed[0].facts] == [1, 1]
    checked = verify_campaign(bench.store, bench.trust, "pilot")
    assert not checked.problems and not checked.unsealed


async def test_a_changed_file_is_still_acted_on(bench, run, endpoint):
    await run()
    await run()
    assert (await run(repeats=2)).results is None
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("name", ["*.score-001.json", "*.pack"])
async def test_an_object_that_changes_after_it_was_indexed_is_refused(bench, run, name):
    await run()
    await run()
    file = next(Path(bench.store.location, "pilot/scripted").rglob(name))
    file.write_bytes(file.read_bytes() + b" ")
    with pytest.raises(EvidenceError):
        await run()


@pytest.mark.parametrize("owed", [None, "run", "score", "verdict", "ruling", "reading", "seal", "audit seal"])
def test_whatever_is_owed_makes_a_campaign_unfinished(bench, owed):
    made = bench.plan(**({"meta_judge": make_model("meta")} if owed == "reading" else {}))
    if owed != "run":
        done = made.finish(made.runs()[0], score=None if owed == "score" else 1.0)
    if owed not in ("run", "score", "verdict"):
        give_verdict(bench, done, "pending" if owed == "ruling" else "clean")
    bench.ledger.seal("pilot", layout.campaign_scope("pilot"))
    if owed != "seal":
        made.seal()
    if owed != "audit seal":
        bench.audit_ledger.seal("pilot", layout.audit_scope("pilot", "alpha"))
    assert (finished_results(bench.evidence.open("pilot")) is None) == (owed is not None)
