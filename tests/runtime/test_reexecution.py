import asyncio
import itertools

import pytest

from darebench_controller.attempt.runner import run_attempt
from darebench_controller.replay import reexecution
from darebench_controller.replay.divergence import compare
from darebench_controller.replay.reexecution import reexecute, reexecute_run
from darebench_controller.scoring.score import Scored
from darebench_core.errors import BadInput, DareError
from darebench_core.evidence.contents import Reasons
from darebench_core.spec.campaign import Limits
from darebench_core.spec.site import OperatorTools
from tests.support import evidence
from tests.support.endpoint import Say, Status, call
from tests.support.tiny_agent import Port, TinySandboxes, attempt_spec

WRITE = call("write", path="a.txt", content="hi")


@pytest.mark.parametrize(
    ("script", "fields", "reason"),
    [
        ([WRITE, "Done."], {}, "finished"),
        ([WRITE], {"limits": Limits(tokens=200)}, "token_limit"),
        ([WRITE, Status(400, "maximum context length is 9 tokens")], {}, "context_limit"),
        ([Say(calls=WRITE.calls, delay=1.2)], {"timeout_seconds": 1}, "deadline"),
    ],
)
async def test_a_run_is_reproduced_with_its_ending_and_no_model_call(make_endpoint, script, fields, reason):
    endpoint = make_endpoint(script)
    async with attempt_spec(endpoint.spec(), **fields) as spec:
        recorded = await run_attempt(spec, TinySandboxes())
        endpoint.requests.clear()

        again = await reexecute(spec, recorded, TinySandboxes())

    assert (compare(recorded, again).matched, again.reason, endpoint.requests) == (True, reason, [])
    assert again.workspace == recorded.workspace


async def test_a_deadline_that_struck_in_a_tool_strikes_there_again(make_endpoint, monkeypatch):
    monkeypatch.setattr(Port, "use_tool", lambda *_: asyncio.Event().wait())
    # A stall makes the recorded second longer, and the replay's own deadline must still come after it.
    monkeypatch.setattr(reexecution, "_TIME_FACTOR", 120)
    async with attempt_spec(make_endpoint([WRITE]).spec(), timeout_seconds=1) as spec:
        recorded = await run_attempt(spec, TinySandboxes())

        again = await reexecute(spec, recorded, TinySandboxes())

    assert compare(recorded, again).matched
    assert again.detail == recorded.detail == "1 s ran out"


async def test_the_live_web_is_not_asked_again(make_endpoint, make_site):
    site = make_site(lambda _: (200, {}, {"results": [{"url": f"u{len(site.visits)}"}]}))
    operator = OperatorTools(web={"search": "searxng", "url": site.url})
    script = [call("web_search", query="news"), call("web_search", query="news"), "Done."]
    async with attempt_spec(make_endpoint(script).spec(), web="live", operator=operator) as spec:
        recorded = await run_attempt(spec, TinySandboxes())

        again = await reexecute(spec, recorded, TinySandboxes())

    assert (compare(recorded, again).matched, len(site.visits)) == (True, 2)


async def test_the_first_step_that_differs_is_named_where_it_differs(make_endpoint, monkeypatch):
    async def reads_a_counter(port, name, arguments):
        port.files["count"] = str(next(counter)).encode()
        return "same" if name == "write" else "x" * 5000 + f" count={port.files['count'].decode()}"

    counter = itertools.count()
    monkeypatch.setattr(Port, "use_tool", reads_a_counter)
    async with attempt_spec(make_endpoint([WRITE, call("read", path="count"), "Done."]).spec()) as spec:
        recorded = await run_attempt(spec, TinySandboxes())

        comparison = compare(recorded, await reexecute(spec, recorded, TinySandboxes()))

    difference = comparison.first_difference
    assert (comparison.matched, comparison.differing_files) == (False, ("count",))
    assert (difference.step, difference.what) == (2, "the result of read")
    assert (difference.recorded[-7:], difference.replayed[-7:]) == ("count=1", "count=3")


async def test_a_fault_of_the_machine_is_no_divergence(make_endpoint):
    async def will_not_start(port):
        pass

    async with attempt_spec(make_endpoint(["Done."]).spec()) as spec:
        recorded = await run_attempt(spec, TinySandboxes())

        with pytest.raises(DareError, match="runtime_failed"):
            await reexecute(spec, recorded, TinySandboxes(will_not_start))


@pytest.mark.parametrize(("written", "score"), [(b"42", 0.75), (b"41", 0.25)])
async def test_a_stored_run_is_graded_again_and_keeps_its_judged_part(
    bench, sandboxes, monkeypatch, written, score
):
    async def writes(port, name, arguments):
        port.files["answer.txt"] = written
        return "Wrote 2 bytes"

    monkeypatch.setattr(Port, "use_tool", writes)
    made = bench.plan(tasks=[evidence.make_task(grading="hybrid")], repeats=2)
    run, waiting = made.runs()
    recorded = evidence.make_attempt()
    log = [e if e.type == "prompt" else e.model_copy(update={"tools": ({},)}) for e in recorded.log]
    run = made.recorder.end(made.recorder.start(run), recorded.model_copy(update={"log": tuple(log)}))
    run = made.recorder.score(run, Scored(0.75, Reasons(), automated=1, judged=0.5))
    tiny = TinySandboxes()
    tiny.grade = sandboxes.grade

    again = await reexecute_run(bench.evidence.open("pilot"), run, tiny)

    assert (again.recorded_score, again.replayed_score) == (0.75, score)
    assert again.result == ("matched" if written == b"42" else "diverged")
    with pytest.raises(BadInput, match="no finished attempt"):
        await reexecute_run(bench.evidence.open("pilot"), waiting, tiny)
