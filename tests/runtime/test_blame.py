"""The model's faults are graded and paid for, and the provider's give no score."""

import base64
import io
import os
import threading

import pytest
from PIL import Image

from darebench_controller.attempt.runner import run_attempt
from darebench_controller.gateway import model_route
from darebench_controller.gateway.budget import Budget
from darebench_controller.gateway.meter import accounts
from darebench_core.spec.campaign import Limits
from darebench_core.spec.usage import Prices, Usage
from darebench_core.spec.workspace import File
from darebench_core.trace.exchanges import log_usage
from tests.support.agent_apis import served
from tests.support.endpoint import USAGE, Endless, Raw, Say, Stall, Status, StreamError, call, sse
from tests.support.tiny_agent import TinySandboxes, attempt_spec, make_task, tool_loop

WRITE = call("write", path="a.txt", content="hi")
A_CENT_A_STEP = Prices(input=100, output=0)
EXECUTORS = pytest.mark.parametrize("executor", ["openclaw", "basemodel"])
TOO_LARGE = Raw(b"<html><title>413 Request Entity Too Large</title></html>", code=413)


async def attempt(model, agent=tool_loop, task=None, **fields):
    async with attempt_spec(model, task, dict(os.environ), **fields) as spec:
        return await run_attempt(spec, TinySandboxes(agent))


@EXECUTORS
@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Status(500, "error parsing tool call: raw='insufficient funds'"), "malformed_call"),
        (StreamError({"message": "Output blocked by content filtering policy"}), "content_filter"),
        (Endless(sse({"choices": [{"delta": {"content": "again " * 2000}}]})), "token_limit"),
    ],
)
async def test_the_models_fault_gets_no_second_try_and_is_never_free(make_endpoint, executor, step, reason):
    endpoint, budget = make_endpoint([step, "Done."]), Budget()

    done = await attempt(endpoint.spec(executor=executor, prices=A_CENT_A_STEP), budget=budget)

    assert (done.reason, len(endpoint.requests), log_usage(done.log)) == (reason, 1, None)
    assert budget.spent_usd > 0


@EXECUTORS
@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Say(usage=None), "endpoint_down"),
        (Endless(b"x"), "endpoint_down"),
        (TOO_LARGE, "endpoint_refused"),
        (StreamError({"type": "request_too_large", "message": "Over 32 MB."}), "endpoint_refused"),
        (Status(413, "prompt is too long: 9 tokens > 8 maximum"), "context_limit"),
    ],
)
async def test_a_first_request_is_not_the_agents_content(make_endpoint, executor, step, reason):
    assert (await attempt(make_endpoint([step]).spec(executor=executor))).reason == reason


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (WRITE, "endpoint_refused"),
        (call("read", path="long.txt"), "endpoint_refused"),
        (call("write", path="a.txt", content="x" * 50_000), "context_limit"),
    ],
)
async def test_too_many_bytes_are_the_agents_only_if_it_made_them(make_endpoint, step, reason):
    task = make_task(files=[File(path="long.txt", data=b"x" * 50_000)])

    assert (await attempt(make_endpoint([step, TOO_LARGE]).spec(), task=task)).reason == reason


def png():
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    return picture.getvalue()


@pytest.mark.parametrize(
    ("data", "refusal", "reason"),
    [
        (png(), Status(400, "Exceeded maximum number of images (50)"), "endpoint_refused"),
        (png(), Status(400, "Invalid image."), "endpoint_refused"),
        (b"the task's", Status(400, "Invalid image."), "endpoint_refused"),
        (png()[:40], Status(400, "Invalid image."), "malformed_call"),
        (b"the agent's", Status(400, "Invalid image."), "malformed_call"),
        (b"the agent's", Status(404, "No such model."), "endpoint_refused"),
    ],
    ids=["one too many", "sound", "the task's", "cut short", "no image", "another cause"],
)
async def test_a_refused_image_is_the_agents_only_if_it_broke_it(make_endpoint, data, refusal, reason):
    async def looks(port):
        messages = [{"role": "user", "content": await port.next_turn()}]
        await port.ask(messages)
        url = f"data:image/png;base64,{base64.b64encode(data).decode()}"
        await port.ask(
            [*messages, {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]
        )

    task = make_task(files=[File(path="a.png", data=b"the task's")])
    endpoint = make_endpoint([call("read", path="a.png"), refusal])

    assert (await attempt(endpoint.spec(vision=True), looks, task)).reason == reason


HELLO = {"role": "user", "content": "Hello."}
RESULT = {"role": "tool", "tool_call_id": "one", "content": "Done."}
UNANSWERED = "An assistant message with 'tool_calls' must be followed by tool messages"
NO_IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def calling(arguments="{}"):
    entry = {"id": "one", "type": "function", "function": {"name": "look", "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [entry]}


@pytest.mark.parametrize(
    ("history", "refusal", "reason"),
    [
        ([calling(), HELLO], UNANSWERED, "malformed_call"),
        ([RESULT], "unexpected `tool_use_id` found in `tool_result` blocks", "malformed_call"),
        ([calling("{path"), RESULT], "Expecting property name enclosed in double quotes", "malformed_call"),
        ([{"role": "user", "content": " "}], "text content blocks must be non-empty", "malformed_call"),
        ([{"role": "user", "content": [NO_IMAGE]}], "Invalid image.", "malformed_call"),
        ([calling(), RESULT], UNANSWERED, "endpoint_refused"),
        ([{"role": "assistant", "content": ""}, HELLO], "'assistant' must not be empty", "endpoint_refused"),
        ([RESULT], '"auto" tool choice requires --tool-call-parser to be set', "endpoint_refused"),
    ],
)
async def test_a_refusal_is_an_own_agents_if_it_names_a_mistake_that_is_there(
    make_endpoint, history, refusal, reason
):
    async with served(make_endpoint([Status(400, refusal)]).spec(vision=True)) as gateway:
        await gateway.post("chat", messages=[HELLO, *history])

    assert gateway.record.ending.reason == reason


async def test_a_mistake_that_the_endpoint_let_pass_does_not_explain_a_later_refusal(make_endpoint):
    async with served(make_endpoint(["Hi.", Status(400, "Too many tool calls.")]).spec()) as gateway:
        for _ in range(2):
            await gateway.post("chat", messages=[HELLO, RESULT])

    assert gateway.record.ending.reason == "endpoint_refused"


@EXECUTORS
async def test_a_silent_model_on_an_endpoint_that_answers_has_timed_out(make_endpoint, monkeypatch, executor):
    monkeypatch.setattr(model_route, "PROBE_AFTER_SECONDS", 0)
    monkeypatch.setattr(model_route, "LATE_REPLY_SECONDS", 0.01)
    endpoint = make_endpoint(lambda request: Stall() if "Do it." in request.text else "ready")

    done = await attempt(endpoint.spec(executor=executor), timeout_seconds=0.1)

    assert (done.reason, log_usage(done.log)) == ("deadline", None)


async def test_a_server_whose_one_slot_the_silent_model_holds_is_not_down(make_endpoint, monkeypatch):
    monkeypatch.setattr(model_route, "SILENCE_SECONDS", (1, 1))
    pause = threading.Event()

    def one_slot(request):
        if "Do it." in request.text:
            return Stall()
        while endpoint.in_flight > 1:
            pause.wait(0.01)
        return "ready"

    endpoint = make_endpoint(one_slot)

    assert (await attempt(endpoint.spec(), timeout_seconds=0.1)).reason == "deadline"


async def test_the_bill_and_not_the_list_price_meets_the_limit_and_the_budget(make_endpoint):
    endpoint, budget = make_endpoint([Say(calls=WRITE.calls, usage=USAGE | {"cost": 0.25})]), Budget()

    done = await attempt(endpoint.spec(prices=A_CENT_A_STEP), limits=Limits(usd=0.4), budget=budget)

    totals = accounts(done.log, A_CENT_A_STEP)
    assert (done.reason, budget.spent_usd) == ("usd_limit", 0.5)
    assert (totals["billed_usd"], totals["spent_usd"]) == (0.5, 0.5)


async def test_what_is_known_of_a_run_is_kept_apart_from_what_is_not(make_endpoint):
    script = [Say(calls=WRITE.calls, usage=USAGE | {"cost": 0.25}), WRITE, Say("Done.", usage=None)]

    totals = accounts((await attempt(make_endpoint(script).spec())).log, A_CENT_A_STEP)

    assert (totals["usage"], totals["billed_usd"]) == (None, None)
    assert (totals["known_usage"], totals["spent_usd"]) == (Usage(input=200, output=20), pytest.approx(0.26))
    assert totals["estimated_usd"] > 0
