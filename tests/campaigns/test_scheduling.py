import asyncio
import threading
import time
from contextlib import asynccontextmanager

import pytest

from darebench_controller.campaigns.execute import execute
from darebench_controller.campaigns.intake import begin_run
from darebench_controller.models.serving import Served
from darebench_controller.sandbox.capacity import Capacity
from darebench_controller.scheduling.scheduler import MAX_FAILURES_IN_A_ROW
from darebench_controller.scheduling.slots import Slots
from darebench_core.errors import BadInput, DareError
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import Prices
from darebench_core.store.protocol import StoreUnavailable
from tests.support.campaigns import SOLVE, Controller, some_tasks, submission
from tests.support.endpoint import Say, Status
from tests.support.evidence import Bench, make_task
from tests.support.tiny_agent import tool_loop

PRESENCE = ModelSpec(name="judge", executor="scripted:presence")
DOLLAR_A_CALL = Prices(input=10_000, output=0)


def meeting(parties):
    """A script that answers only once `parties` requests are in flight together."""
    barrier = threading.Barrier(parties, timeout=60)

    def script(_):
        barrier.wait()
        return Say("Done.", delay=0.05)

    return script


async def test_a_campaign_keeps_exactly_its_concurrency_in_flight(controller, make_endpoint):
    endpoint = make_endpoint(meeting(3))
    await controller.run([endpoint.spec()], some_tasks(9, "llm_judge"), concurrency=3, judge=PRESENCE)
    assert (endpoint.most_in_flight, len(endpoint.requests)) == (3, 9)
    last = controller.notes.updates[-1]
    assert (last.total, last.done, last.running) == (9, 9, 0)


async def test_models_at_one_address_share_its_limit(controller, make_endpoint):
    endpoint = make_endpoint(meeting(2))
    models = [endpoint.spec(name="a", concurrency=2), endpoint.spec(name="b")]
    await controller.run(models, some_tasks(1, "llm_judge"), repeats=3, concurrency=8, judge=PRESENCE)
    assert endpoint.most_in_flight == 2


@pytest.mark.parametrize(("slots", "waiting"), [(4, 2), (8, 4), (11, 4)])
async def test_more_slots_keep_more_runs_ready_up_to_a_few(bench, make_endpoint, slots, waiting):
    alive, most = set(), []

    async def agent(port):
        alive.add(id(port))
        most.append(len(alive))
        await tool_loop(port)
        alive.remove(id(port))

    def script(_):
        give_up = time.monotonic() + 60
        while max(most) < slots + waiting and time.monotonic() < give_up:
            time.sleep(0.01)
        return Say("Done.")

    models, tasks = [make_endpoint(script).spec()], some_tasks(18, "llm_judge")
    await Controller(bench, agent).run(models, tasks, concurrency=slots, judge=PRESENCE)
    assert max(most) == slots + waiting


async def test_the_next_run_has_started_up_before_its_slot_is_free(bench, make_endpoint):
    booted = []

    async def agent(port):
        booted.append(port)
        await tool_loop(port)

    def script(_):
        give_up = time.monotonic() + 60
        while len(booted) < 2 and time.monotonic() < give_up:
            time.sleep(0.01)
        return Say(f"{len(booted)} booted")

    endpoint = make_endpoint(script)
    await Controller(bench, agent).run(
        [endpoint.spec()], some_tasks(2, "llm_judge"), concurrency=1, judge=PRESENCE
    )
    campaign = bench.evidence.open("pilot")
    assert {campaign.attempt(run.end.record).log[-1].reply.text for run in campaign.runs()} == {"2 booted"}
    assert endpoint.most_in_flight == 1
    assert endpoint.requests[0].body == endpoint.requests[1].body


async def test_long_tasks_start_first(bench, make_endpoint):
    controller = Controller(bench, capacity=Capacity(sandboxes=1, starting=1))  # two at once could overtake
    endpoint = make_endpoint()
    tasks = [
        make_task(f"t{seconds}", "llm_judge", timeout_seconds=seconds, conversations=((f"Take {seconds}",),))
        for seconds in (60, 480, 120)
    ]
    await controller.run([endpoint.spec()], tasks, concurrency=1, judge=PRESENCE)
    assert [request.messages[-1]["content"] for request in endpoint.requests] == [
        "Take 480",
        "Take 120",
        "Take 60",
    ]


async def test_a_dead_endpoint_is_retried_and_never_a_zero(controller, dead_base_url, make_endpoint):
    models = [ModelSpec(name="dead", base_url=dead_base_url), make_endpoint(SOLVE).spec(name="alive")]
    await controller.run(models, some_tasks(1))
    rows = [(row.status, row.reason, row.raw_score, row.retries) for row in controller.rows()]
    assert rows == [("infra_error", "endpoint_down", None, 2), ("completed", None, 1, 0)]


async def test_a_model_that_keeps_failing_is_set_aside(controller, make_endpoint):
    """Elsewhere failed starts were retried without end, and filled a cluster with pods."""
    endpoint = make_endpoint([Status(401)])
    await controller.run([endpoint.spec()], some_tasks(40), concurrency=1)
    assert len(endpoint.requests) <= MAX_FAILURES_IN_A_ROW + 1
    assert {row.raw_score for row in controller.rows()} == {None}
    assert any("set aside" in line for line in controller.notes.lines)


async def test_a_failed_preflight_stops_everything_before_any_run(controller, make_endpoint):
    good, bad = make_endpoint(SOLVE), make_endpoint([Status(401)], preflight=False)
    with pytest.raises(DareError, match="bad failed its preflight"):
        await controller.run([good.spec(name="good"), bad.spec(name="bad")], some_tasks(1), preflight=True)
    assert good.requests == []


async def test_a_meta_judges_key_is_needed_only_where_it_is_asked(controller, make_endpoint):
    meta = make_endpoint().spec(name="meta", api_key_env="UNSET_META_KEY")
    given = submission([make_endpoint().spec()], some_tasks(1), meta_judge=meta)
    async with controller.host() as host:
        with pytest.raises(BadInput, match="UNSET_META_KEY is not set"):
            begin_run(host, given, controller.notes)
        assert begin_run(host, given, controller.notes, beside_auditor=True).campaign == "pilot"


async def test_a_meta_judge_that_cannot_answer_is_named_first_and_stops_nothing(controller, make_endpoint):
    meta = make_endpoint([Status(401)], preflight=False).spec(name="meta")
    model = make_endpoint(SOLVE).spec(name="good")
    assert await controller.run([model], some_tasks(1), preflight=True, meta_judge=meta) is None
    before = "\n".join(controller.notes.lines[: controller.notes.lines.index("Checking good.")])
    assert "pending until the meta-judge meta answers" in before and "HTTP 401" in before
    assert [row.status for row in controller.rows()] == ["completed"]


@pytest.mark.parametrize(("preflight", "beside_auditor"), [(False, False), (True, True)])
async def test_a_meta_judge_is_not_checked_without_preflight_or_beside_an_auditor(
    controller, make_endpoint, preflight, beside_auditor
):
    meta = make_endpoint([Status(401)], preflight=False)
    given = submission([make_endpoint(SOLVE).spec()], some_tasks(1), meta_judge=meta.spec(name="meta"))
    async with controller.host() as host:
        epoch = begin_run(host, given, controller.notes)
        await execute(host, epoch, controller.notes, preflight=preflight, beside_auditor=beside_auditor)
    assert meta.requests == []


async def test_the_budget_stops_a_campaign_that_a_larger_one_resumes(controller, make_endpoint):
    endpoint = make_endpoint(SOLVE)
    model = endpoint.spec(prices=DOLLAR_A_CALL)
    for _ in range(2):
        assert "budget of $3" in await controller.run([model], some_tasks(3), concurrency=1, budget_usd=3)
        assert len(endpoint.requests) == 3
    assert sorted(row.status for row in controller.rows()) == ["completed", "infra_error", "waiting"]
    assert await controller.run([model], some_tasks(3), budget_usd=100) is None
    assert [row.raw_score for row in controller.rows()] == [1, 1, 1]


async def test_a_resume_does_not_refill_the_budget_of_an_endpoint_that_reports_no_usage(
    controller, make_endpoint
):
    endpoint = make_endpoint([Say("Done.", usage=None)])
    for _ in range(2):
        stopped = await controller.run(
            [endpoint.spec(prices=DOLLAR_A_CALL)], some_tasks(3), concurrency=1, budget_usd=0.01
        )
        assert ("budget" in stopped, len(endpoint.requests)) == (True, 1)
    assert {row.cost_usd for row in controller.rows()} == {None}


async def test_the_judges_spend_counts_against_the_budget(controller, make_endpoint):
    judge = make_endpoint(['{"total": 1}'])
    model = make_endpoint().spec(deployment="local")
    fields = {"concurrency": 1, "budget_usd": 2, "judge": judge.spec(prices=DOLLAR_A_CALL)}
    assert "budget" in await controller.run([model], some_tasks(4, "llm_judge"), **fields)
    assert len(judge.requests) == 2
    assert [row.raw_score for row in controller.rows()].count(None) == 2


async def test_a_budget_that_could_not_be_enforced_is_refused(controller, make_endpoint):
    with pytest.raises(BadInput, match=r"models\[0\].prices"):
        await controller.run([make_endpoint().spec()], some_tasks(1), budget_usd=1)


async def test_exhausted_credit_stops_the_campaign_at_once(controller, make_endpoint):
    endpoint = make_endpoint([Status(402, "Insufficient credits")])
    assert "Insufficient credits" in await controller.run([endpoint.spec()], some_tasks(5), concurrency=1)
    assert len(endpoint.requests) <= 2


async def test_a_paid_run_waits_out_a_store_that_is_away(bench, make_endpoint):
    create, refusals = bench.store.create, []

    def flaky(key, data):
        if ".end-" in key and not refusals:
            refusals.append(key)
            raise StoreUnavailable("no space left")
        return create(key, data)

    bench.store.create = flaky
    controller, endpoint = Controller(Bench(bench.store)), make_endpoint(SOLVE)
    await controller.run([endpoint.spec()], some_tasks(1))
    assert (controller.rows()[0].raw_score, len(endpoint.requests), len(refusals)) == (1, 2, 1)


async def test_served_models_and_then_the_judge_take_turns_on_one_gpu(bench, make_endpoint):
    class OneGpu:
        lock, turns = asyncio.Lock(), []

        def serves(self, spec):
            return True

        @asynccontextmanager
        async def hold(self, spec):
            async with self.lock:
                self.turns.append(spec.name)
                url = make_endpoint(['{"total": 0.5}']).url
                yield Served(spec.model_copy(update={"base_url": url}), 1, time.monotonic())

    controller = Controller(bench, serving=OneGpu())
    models = [ModelSpec(name="a"), ModelSpec(name="b")]
    await controller.run(models, some_tasks(2, "llm_judge"), judge=ModelSpec(name="judge"))
    assert OneGpu.turns == ["a", "b", "judge"]
    assert [row.raw_score for row in controller.rows()] == [0.5] * 4
    assert [len(bench.evidence.open("pilot").gpu_times(name)) for name in OneGpu.turns] == [1, 1, 1]


async def test_a_free_slot_goes_to_the_owner_that_holds_least():
    slots, order, release = Slots(2), [], asyncio.Event()

    async def use(owner):
        async with slots.hold(owner):
            order.append(owner)
            await (release.wait() if owner == "slow" else asyncio.sleep(0))

    slow = [asyncio.create_task(use("slow")) for _ in range(5)]
    await asyncio.gather(*(use("quick") for _ in range(3)))
    assert order[:4] == ["slow", "quick", "quick", "quick"]
    for task in slow:
        task.cancel()
    await asyncio.wait(slow)
    assert slots.in_use == 0
