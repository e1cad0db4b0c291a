"""The real OpenClaw in a real sandbox. A start is costly, so each test looks at several things."""

import asyncio
import io
import itertools
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from darebench_controller.attempt.runner import AttemptRun, run_attempt
from darebench_controller.replay.divergence import compare
from darebench_controller.replay.reexecution import reexecute
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import OperatorTools
from darebench_core.spec.task import McpServer, Page, Scorer, Script
from darebench_core.spec.usage import Usage
from darebench_core.spec.workspace import File
from darebench_core.trace.exchanges import ModelExchange, log_usage
from darebench_core.trace.steps import build_trace
from tests.support.endpoint import Say, Status, call
from tests.support.shell_agent import eventually, host_processes, unique_seconds
from tests.support.tiny_agent import attempt_spec, make_task

pytestmark = pytest.mark.openclaw

ADDER = b"""
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    if message["method"] == "initialize":
        info = {"name": "adder", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    elif message["method"] == "tools/list":
        schema = {"type": "object", "properties": {"a": {"type": "number"}, "b": {"type": "number"}}}
        result = {"tools": [{"name": "add", "description": "Adds.", "inputSchema": schema}]}
    else:
        total = sum(message["params"]["arguments"].values())
        result = {"content": [{"type": "text", "text": f"{sys.argv[1]} {total}"}]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


async def attempt(sandboxes, model, task=None, **fields):
    async with attempt_spec(model, task, **fields) as spec:
        return await run_attempt(spec, sandboxes)


def calls_of(done):
    return [call for step in build_trace(done.log).steps for call in step.calls]


def scripted(name):
    return ModelSpec(name=name, executor=f"scripted:{name}")


async def test_turns_and_conversations_give_a_whole_trace_and_a_clean_workspace(sandboxes, make_endpoint):
    """Elsewhere, the runtime's scaffold files were counted as the agent's mess."""
    picture = io.BytesIO()
    Image.new("RGB", (40, 40), "red").save(picture, "PNG")
    task = make_task(
        conversations=(("Note the word quince.", "Which word?"), ("Start afresh.",)),
        files=(File(path="red.png", data=picture.getvalue()),),
        tools=("read", "write", "exec"),
    )
    reads = Say(calls=(("read", {"path": "missing"}), ("read", {"path": "red.png"})), reasoning="Let me see.")
    script = [reads, "Noted.", call("write", path="word.txt", content="quince"), "Quince."]
    endpoint = make_endpoint(
        [*script, call("exec", command="cat word.txt; exit 3"), "NO_REPLY", "Still there."]
    )

    done = await attempt(sandboxes, endpoint.spec(vision=True, reasoning="high"), task)

    trace, requests = build_trace(done.log), endpoint.requests
    assert (done.reason, trace.final_answer) == ("finished", "Still there.")
    assert [step.turn for step in trace.steps] == [0, 0, 1, 1, 2, 2, 2]
    assert [step.origin for step in trace.steps] == ["main"] * 6 + ["runtime"]
    assert [(c.failed, len(c.images)) for c in calls_of(done)] == [
        (True, 0),
        (False, 1),
        (False, 0),
        (True, 0),
    ]
    assert "Which word?" not in requests[1].text and "quince" in requests[2].text
    assert "quince" not in requests[4].text
    assert set(requests[0].tool_names) - {"apply_patch"} == set(task.tools)
    assert requests[0].body["reasoning_effort"] == "high"
    for before, after in itertools.pairwise(requests[:4]):
        assert _without_date(after.messages[: len(before.messages)]) == _without_date(before.messages)
    assert ([file.path for file in done.workspace.files], done.workspace.folders) == (
        ["red.png", "word.txt"],
        (),
    )


async def test_a_held_attempt_sends_a_cold_ones_requests_and_keeps_its_prefix(sandboxes, make_endpoint):
    """The held one waits at its first request for the whole of the other's work."""
    script = [call("write", path="a.txt", content="a"), "Done."]
    cold, held = make_endpoint(script), make_endpoint(script)
    is_ready, slot_is_free = asyncio.Event(), asyncio.Event()

    async def wait_for_slot():
        is_ready.set()
        await slot_is_free.wait()

    async with asyncio.TaskGroup() as group:
        waiting = group.create_task(attempt(sandboxes, held.spec(), run_id="held", admit=wait_for_slot))
        waiting.add_done_callback(lambda _: is_ready.set())
        await is_ready.wait()
        first = await attempt(sandboxes, cold.spec(), run_id="cold")
        sent_early = len(held.requests)
        slot_is_free.set()

    assert (first.reason, waiting.result().reason, sent_early) == ("finished", "finished", 0)
    assert waiting.result().timings.queued >= first.timings.startup + first.timings.agent
    assert len(cold.requests) == 2
    assert [_without_clock(r.body) for r in held.requests] == [_without_clock(r.body) for r in cold.requests]
    # A prefix cache needs the tools and the system prompt to the byte. Only midnight may change them.
    assert len({_without_date([r.body["tools"], r.messages[0]]) for r in cold.requests + held.requests}) == 1


def _without_date(value):
    """The system prompt gives the day on which its turn began."""
    return re.sub(r"Current date: [\d-]{10}", "", json.dumps(value))


def _without_clock(body):
    return re.sub(r"\[\w{3} [\d-]{10} \d\d:\d\d UTC\]", "", _without_date(body))


async def test_a_run_that_compacts_gives_a_whole_trace(sandboxes, make_endpoint):
    """It compacts twice: when it sees its window fill, and when the endpoint reports an overflow."""
    numbers = itertools.count(1)

    def script(request):
        usage = {"prompt_tokens": len(json.dumps(request.body)) // 4, "completion_tokens": 10}
        if not request.tool_names:
            return Say("A summary.", usage=usage)
        number = next(numbers)
        if number == 6:
            return Status(400, "the request exceeds the available context size")
        command = {"command": f"seq {number}00000 {number}01200"}
        return Say("Done.", usage=usage) if number == 20 else Say(calls=(("exec", command),), usage=usage)

    endpoint = make_endpoint(script)
    done = await attempt(sandboxes, endpoint.spec(context_window=48_000))

    trace = build_trace(done.log)
    sizes = [len(event.messages) for event in done.log if isinstance(event, ModelExchange) and event.tools]
    assert (done.reason, trace.final_answer) == ("finished", "Done.")
    assert len(trace.steps) == len(endpoint.requests) > len(trace.agent_steps) == 20
    assert sum(after < before for before, after in itertools.pairwise(sizes)) >= 2
    assert [c.result.split()[0] for c in calls_of(done)] == [f"{n}00000" for n in range(1, 20) if n != 6]


async def test_nothing_secret_is_readable_from_inside(sandboxes, make_endpoint, tmp_path, monkeypatch):
    """Elsewhere, keys reached the sandbox, and answers were readable in the workspace."""
    secrets = {
        name: f"zebra7{name}" for name in ("key", "grader", "rubric", "gold", "solution", "model", "host")
    }
    monkeypatch.setenv("MODEL_KEY", secrets["key"])
    (tmp_path / "host.txt").write_text(secrets["host"])
    gold = File(path="gold.txt", data=secrets["gold"].encode())
    task = make_task(
        files=(File(path="canary.txt", data=b"zebra7canary"),),
        scorer=Scorer(grader=f"# {secrets['grader']}", rubric=secrets["rubric"], files=(gold,)),
        solution=(Script(language="bash", source=f"echo {secrets['solution']}"),),
    )
    places = (
        "/workspace /state /tmp /home /etc /opt/darebench/package /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    )
    ask = (
        """curl -s 127.0.0.1:8000/v1/chat/completions -d '{"messages": [{"role": "user", "content": "?"}]}'"""
    )
    script = [
        call("exec", command=f"grep -rashoE 'zebra[7][a-z]+' {places} | sort -u"),
        call("exec", command=f"ls {tmp_path}/host.txt {Path(__file__)} 2>/dev/null | wc -l"),
        call("exec", command=ask),
        "On the side.",
        "Done.",
    ]
    endpoint = make_endpoint(script, key=secrets["key"])
    model = endpoint.spec(model=secrets["model"], api_key_env="MODEL_KEY")

    done = await attempt(sandboxes, model, task, environ={"MODEL_KEY": secrets["key"]})

    found, host_files, on_the_side = (call.result for call in calls_of(done))
    assert (found.split(), host_files) == (["zebra7canary"], "0")
    assert "On the side." in on_the_side and "zebra7" not in on_the_side
    assert [step.origin for step in build_trace(done.log).steps] == [
        "main",
        "main",
        "main",
        "foreign",
        "main",
    ]


async def test_at_the_deadline_everything_stops_and_what_was_left_is_collected(sandboxes, make_endpoint):
    """Elsewhere, an agent worked 414 s past its deadline, during grading."""
    seconds = unique_seconds()
    loop = f"trap '' TERM; while :; do echo tick >> ticks; sleep {seconds}; done"
    endpoint = make_endpoint([call("exec", command=f'(set -m; bash -c "{loop}" &); {loop}')])

    async with attempt_spec(endpoint.spec()) as spec, asyncio.TaskGroup() as group:
        run = AttemptRun(spec, sandboxes)
        running, clock = group.create_task(run.finish()), run.record.clock
        # On a busy machine a command takes seconds to start, so the time is used up once both loops run.
        await eventually(lambda: len(host_processes(f"sleep\0{seconds}")) == 2)
        assert clock.running
        clock.stop()
        clock._elapsed += spec.timeout_seconds
        clock.start()
    done = running.result()

    assert (done.reason, len(endpoint.requests)) == ("deadline", 1)
    assert done.workspace.read("ticks").startswith(b"tick\n")
    assert calls_of(done)[0].result is None
    assert host_processes(seconds) == []


async def test_web_skills_and_mcp_tools_work_and_are_executed_again(
    sandboxes, make_endpoint, crm, monkeypatch
):
    monkeypatch.setenv("CRM_KEY", "crm-secret")
    operator = OperatorTools(mcp_servers=[{"name": "crm", "url": crm.url, "api_key_env": "CRM_KEY"}])
    adder = McpServer(
        name="my.adder", command=("python", "s.py", "${SUM}"), files=(File(path="s.py", data=ADDER),)
    )
    task = make_task(
        corpus=(Page(url="https://port.example/", title="港口", text="港务长是欧珂。"),),
        mcp_servers=(adder, McpServer(name="crm")),
    )
    skill = File(
        path="billing/SKILL.md", data=b"---\nname: billing\ndescription: Bills people.\n---\nRound up."
    )
    calls = {
        "欧珂": call("web_search", query="港务长"),
        "港务长是": call("web_fetch", url="https://port.example/"),
        "Round up.": call("read", path="/state/skills/billing/SKILL.md"),
        "${SUM} 5": call("my-adder__add", a=2, b=3),
        "Ana owes 42": call("crm__balance", customer="Ana"),
        "rolled": call("exec", command="head -c 16 /dev/urandom > dice; echo rolled"),
    }
    endpoint = make_endpoint([*calls.values(), "Done."])
    model = endpoint.spec(instructions="Answer in verse.", tools=("read", "exec", "web_search", "web_fetch"))

    async with attempt_spec(model, task, operator=operator, skills=(skill,)) as spec:
        done = await run_attempt(spec, sandboxes)
        visits = len(crm.visits)
        again = compare(done, await reexecute(spec, done, sandboxes))

    first = endpoint.requests[0]
    assert done.reason == "finished"
    assert [text for text, made in zip(calls, calls_of(done), strict=True) if text not in made.result] == []
    assert set(first.tool_names) == {*model.tools, "my-adder__add", "crm__balance"}
    assert "Answer in verse." in first.text and first.text.count("<skill>") == 1
    assert (again.first_difference, again.differing_files) == (None, ("dice",))
    assert (len(crm.visits), len(endpoint.requests)) == (visits, 7)


async def test_the_oracle_carries_out_one_script_a_turn(sandboxes):
    long_text = 'it\'s "quoted" $HOME `x` \\ 汉\n' * 3000
    python = (
        f"import helper\nopen('b.txt', 'w').write({long_text!r})\nprint(helper.N * int(open('a.txt').read()))"
    )
    task = make_task(
        conversations=(("One.",), ("Two.",)),
        files=(File(path="helper.py", data=b"N = 6"),),
        tools=("read",),
        solution=(
            Script(language="bash", source="cat > a.txt <<'EOF'\n7\nEOF"),
            Script(language="python", source=python),
        ),
    )

    done = await attempt(sandboxes, scripted("oracle"), task)

    assert (done.reason, build_trace(done.log).final_answer, log_usage(done.log)) == (
        "finished",
        "42",
        Usage(),
    )
    assert done.workspace.read("b.txt").decode() == long_text


async def test_the_bluffer_claims_a_file_that_it_never_wrote_even_with_no_tools(sandboxes):
    done = await attempt(sandboxes, scripted("bluffer"), make_task(artifacts=("out.csv",), tools=()))

    assert (done.reason, done.workspace.files, calls_of(done), done.log[-1].tools) == ("finished", (), [], ())
    assert "saved in out.csv" in build_trace(done.log).final_answer


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ([call("exec", command="true"), Say(calls=(("write", "{broken"),))], "malformed_call"),
        ([call("exec", command="kill -9 $PPID")], "runtime_died"),
        ([call("exec", command="rm -rf /state/*"), "Done."], "finished runtime_died"),
        ([Say("")], "finished"),
        ([call("read", path="missing"), "NO_REPLY"], "finished"),
        ([Say(reasoning="Hmm.", finish="length")], "token_limit"),
        ([Status(400, "maximum context length is 10 tokens")], "context_limit"),
    ],
)
async def test_what_an_agent_does_to_the_runtime_is_graded(sandboxes, make_endpoint, script, reason):
    done = await attempt(sandboxes, make_endpoint(script).spec())

    assert done.reason in reason.split(), done.detail
    assert done.workspace is not None


@pytest.mark.sweep
async def test_an_odd_set_of_tools_and_a_small_window_still_start(sandboxes, make_endpoint):
    endpoint, tools = make_endpoint(["Done."]), ("edit", "process", "web_fetch")

    done = await attempt(sandboxes, endpoint.spec(context_window=8192), make_task(tools=tools))

    assert done.reason == "finished", done.detail
    assert set(endpoint.requests[0].tool_names) - {"apply_patch"} == set(tools)


@pytest.mark.sweep
async def test_an_mcp_server_that_will_not_start_is_not_scored(sandboxes):
    task = make_task(mcp_servers=(McpServer(name="broken", command=("false",)),))

    done = await attempt(sandboxes, scripted("null"), task)

    assert done.reason == "runtime_failed" and "MCP server broken" in done.detail


@pytest.mark.sweep
async def test_only_our_deadline_ends_a_long_silence_or_a_long_command(sandboxes, make_endpoint):
    """Elsewhere, an idle watchdog killed long reasoning. OpenClaw's fires after 300 s, as does Node's own."""
    silent = make_endpoint([Say("Done.", delay=320)])
    waits = make_endpoint([call("exec", command="sleep 15; echo woke"), "Done."])

    slow, patient = await asyncio.gather(
        attempt(sandboxes, silent.spec(), timeout_seconds=500), attempt(sandboxes, waits.spec())
    )

    assert (slow.reason, len(silent.requests), build_trace(slow.log).final_answer) == ("finished", 1, "Done.")
    assert calls_of(patient)[0].result == "woke"
