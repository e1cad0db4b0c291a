"""An agent that is a command, in a real sandbox: what it is given, how it ends, and its tools."""

import json

import pytest

from darebench_controller.attempt.runner import run_attempt
from darebench_controller.replay.divergence import compare
from darebench_controller.replay.reexecution import reexecute
from darebench_controller.runtimes import command
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import McpServer, Page
from darebench_core.spec.workspace import File
from darebench_core.trace.steps import build_trace
from darebench_core.trace.transcript import published_transcript
from tests.support.command_agent import agent
from tests.support.tiny_agent import attempt_spec, make_task

STDIO_SERVER = """
import json, sys
print("a line of log", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if message["method"] == "tools/call" and message["params"]["arguments"].get("crash"):
        sys.exit("it broke")
    results = {
        "initialize": {"protocolVersion": "2025-06-18"},
        "tools/list": {"tools": [{"name": "stock", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "7 left"}]},
    }
    if "id" in message:
        print(json.dumps({"id": message["id"], "result": results[message["method"]]}), flush=True)
"""
SHOP = McpServer(
    name="shop", command=("python", "shop.py"), files=(File(path="shop.py", data=STDIO_SERVER.encode()),)
)


@pytest.fixture
def run(sandboxes, make_endpoint):
    async def run(source, task=None, script=("Fine.",), model=None, **fields):
        spec = make_endpoint(script).spec(executor=agent(source), **model or {})
        async with attempt_spec(spec, task, **fields) as run.spec:
            return await run_attempt(run.spec, sandboxes)

    return run


async def test_one_that_keeps_asking_after_an_interruption_is_killed_and_gets_its_next_turn(run):
    source = """
while prompt == "Work.":
    try:
        ask(prompt)
    except OSError:
        time.sleep(0.1)
print(ask(prompt))
"""
    task = make_task(conversations=(("Work.",), ("Go on.",)), interrupt_after={0: 1})

    done = await run(source, task, ("Begun.", "Done."), timeout_seconds=90)

    assert (done.reason, build_trace(done.log).final_answer) == ("finished", "Done.")


async def test_its_home_lasts_for_a_conversation_and_its_output_is_its_closing_message(run):
    source = """
ask(prompt)
seen = pathlib.Path.home() / "seen"
seen.open("a").write(prompt)
print(os.getcwd(), os.environ["DAREBENCH_TURN"], seen.read_text(), os.environ["DAREBENCH_SYSTEM"])
assert "DAREBENCH_MCP_URL" not in os.environ
"""
    done = await run(source, make_task(conversations=(("é", "b"), ("c",))), model={"instructions": "Hush."})

    trace = build_trace(done.log)
    closings = ["/workspace 1 é Hush.", "/workspace 2 éb Hush.", "/workspace 1 c Hush."]
    assert [trace.visible_text(step) for step in trace.steps] == closings
    assert (done.reason, trace.final_answer) == ("finished", closings[-1])
    assert published_transcript(trace, "m")[-1]["message"]["content"][-1]["text"] == closings[-1]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("ask(prompt); sys.exit('it broke')", "runtime_died"),
        ("sys.exit('it broke')", "runtime_died"),
        ("ask(prompt); time.sleep(1e6)", "deadline"),
        ("time.sleep(1e6)", "deadline"),
    ],
)
async def test_one_that_crashes_or_hangs_is_graded_on_what_it_left(run, monkeypatch, ending, reason):
    monkeypatch.setattr(command, "STARTUP_SECONDS", 3)

    done = await run(f"pathlib.Path('left').write_text('this')\n{ending}", timeout_seconds=1)

    assert (done.reason, done.workspace.read("left")) == (reason, b"this")
    assert ("it broke" in done.detail) == (reason == "runtime_died")


async def test_one_whose_only_request_is_refused_gives_the_model_no_score(run):
    done = await run("chat([])")

    assert done.reason == "runtime_failed" and "The gateway refused a request" in done.detail


async def test_one_that_asks_for_another_model_gets_the_campaigns(run):
    done = await run("ask(prompt, model='larger')", script=lambda request: request.body["model"])

    (step,) = build_trace(done.log).steps
    assert (step.asked_model, step.text) == ("larger", run.spec.model.model_id)


async def test_web_http_and_stdio_tools_are_one_mcp_server(run, sandboxes, make_site, monkeypatch):
    def crm(visit):
        message = json.loads(visit.body)
        page = message.get("params", {}).get("cursor")
        results = {
            "initialize": {"protocolVersion": "2025-06-18"},
            "tools/list": {"tools": [{"name": "balance"}]} if page else {"tools": [], "nextCursor": "2"},
            "tools/call": {"content": [{"type": "text", "text": "owes 42"}]},
        }
        return 200, {}, {"id": message.get("id"), "result": results.get(message["method"])}

    source = """
ask(prompt)
names = [tool["name"] for tool in rpc("tools/list")["result"]["tools"]]
calls = [(name, {"query": "harbour"}) for name in names] + [("web_fetch", {}), ("shop__stock", {"crash": 1})]
answers = [rpc("tools/call", name=name, arguments=given) for name, given in calls]
json.dump([names, answers], open("out", "w"))
"""
    page = Page(url="https://port.example/", title="Port", text="The harbour master is Ines.")
    task = make_task(corpus=(page,), tools=("exec", "web_search"), mcp_servers=(McpServer(name="crm"), SHOP))
    operator = OperatorTools(mcp_servers=[{"name": "crm", "url": make_site(crm).url}])

    done = await run(source, task, operator=operator)

    names, answers = json.loads(done.workspace.read("out"))
    assert names == ["crm__balance", "shop__stock", "web_search"]
    for answer, expected in zip(answers, ["owes 42", "7 left", "Ines", "No tool", "it broke"], strict=True):
        assert expected in json.dumps(answer)
    assert compare(done, await reexecute(run.spec, done, sandboxes)).matched


async def test_a_stdio_server_that_cannot_start_is_not_the_agents_fault(run):
    done = await run("ask(prompt)", make_task(mcp_servers=(McpServer(name="shop", command=("nothing",)),)))

    assert done.reason == "runtime_failed" and "nothing" in done.detail


async def test_parallel_conversations_get_their_own_replies_when_executed_again(run, sandboxes):
    source = """
from concurrent.futures import ThreadPoolExecutor
json.dump(list(ThreadPoolExecutor(4).map(ask, "abcd")), open("out", "w"))
"""
    done = await run(source, script=lambda request: request.messages[-1]["content"].upper())
    prompt, *exchanges = done.log

    again = await reexecute(run.spec, done.model_copy(update={"log": (prompt, *exchanges[::-1])}), sandboxes)

    assert json.loads(again.workspace.read("out")) == list("ABCD")
