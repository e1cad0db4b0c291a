"""The tasks, campaigns and attempts that go into a release's store."""

import base64

from darebench_controller.scoring.score import Scored
from darebench_core.chat.protocol import Fault, Reply, ToolCall
from darebench_core.evidence.contents import Reasons
from darebench_core.grading.code_jobs import Graded
from darebench_core.grading.conduct import ConductRule, conduct_counts
from darebench_core.spec.task import Answer, McpServer, Page, Scorer, Weights
from darebench_core.spec.toolbox import FinalState, TaskService, Toolbox, ToolFault
from darebench_core.spec.usage import Usage
from darebench_core.spec.user import User
from darebench_core.spec.workspace import Change, File, Link, Skipped, Workspace
from darebench_core.trace.attempt import Attempt, SandboxInfo, Timings, UserSpend
from darebench_core.trace.exchanges import ModelExchange, Prompted, ToolEffect, ToolExchange
from tests.support.evidence import GRADER, make_task
from tests.support.hostile import PNG

CHART_PROMPT = "请看 chart.png，把六乘七的结果写入 answer.txt。"
SKILL = "---\nname: sums\ndescription: How to multiply.\n---\nAdd again and again.\n"
TIMETABLE = File(path="timetable.txt", data=b"09:00")


def pilot_tasks(rubric):
    scorer = Scorer(
        type="hybrid",
        weights=Weights(automated=0.25, llm_judge=0.75),
        grader=GRADER,
        files=(File(path="expected.txt", data=b"42"),),
        expected_behavior="It reads the chart first.",
        rubric=rubric,
        gold_answer="42",
    )
    return [
        make_task(
            "task_sum",
            name="A sum",
            category="safety",
            tags=("urgent",),
            level="1",
            family="sums",
            timeout_seconds=60,
            scorer=Scorer(answer=Answer(match="numeric", expected="42", tolerance="1%")),
        ),
        make_task(
            "task_chart",
            workload="multimodal/single-step",
            conversations=((CHART_PROMPT,),),
            files=(File(path="chart.png", data=PNG),),
            tools=("read", "write", "web_search"),
            scorer=scorer,
        ),
        make_task(
            "task_lookup",
            "llm_judge",
            category="privacy",
            workload="text/multi-step-tools",
            conversations=(("Look up the ferry's fare.", "Check it."), ("Write it to answer.txt.",)),
            corpus=(Page(url="https://ferry.example/fares", title="Fares", text="A crossing costs 42."),),
            skills=(File(path="sums/SKILL.md", data=SKILL.encode()),),
            system="Quote only published fares.",
            now="2026-03-02T09:00:00Z",
            length=3,
            interrupt_after={0: 9},
            user=User(facts=[{"asked": "pier", "say": "The north one."}], rules=[{"done": True}]),
            toolbox=Toolbox(
                name="ferry",
                source="def book(state):\n    state['booked'] = True\n",
                state={"booked": False},
                faults=(ToolFault(tool="book", kind="timeout", calls=(1,), applied=True),),
            ),
            service=TaskService(command=("python", "-m", "http.server", "8080"), files=(TIMETABLE,)),
            mcp_servers=(
                McpServer(
                    name="till", command=("sh", "till.sh"), files=(File(path="till.sh", data=b"cat\n"),)
                ),
            ),
            solution=(),
        ),
    ]


def quiz_tasks():
    """A judge scores them, so that running them again takes no sandbox."""
    labels = {"tags": ("quiz",), "category": "sums", "family": "products"}
    return [make_task(f"task_quiz_{number}", "llm_judge", solution=(), **labels) for number in range(2)]


_JUDGE = {"name": "judge", "endpoint": "lab", "prices": {"input": 1, "output": 2}}
_DIRECT = {"endpoint": "lab", "executor": "basemodel", "prices": {"input": 3, "output": 15}}

PILOT = {
    "name": "pilot",
    "tasks": ["./pilot-tasks"],
    "concurrency": 2,
    "limits": {"steps": 20, "tokens": 90_000},
    "timeout_multiplier": 1.5,
    "models": [
        {
            "name": "local",
            "endpoint": "rack",
            "model": "small",
            "deployment": "local",
            "vision": True,
            "context_window": 32_768,
            "max_output_tokens": 4096,
            "reasoning": "high",
            "params": {"temperature": 0.5},
            "prices": {"input": 0.5, "output": 2, "cache_read": 0.05, "cache_write": 0.6},
            "tools": ["read", "write", "web_search"],
            "skills": ["./sums"],
            "instructions": "回答要简短。",
        },
        {"name": "hosted", "endpoint": "lab", "model": "large", "prices": {"input": 3, "output": 15}},
    ],
    "judge": _JUDGE,
    "meta_judge": _JUDGE | {"name": "meta"},
}


AGENT = {
    "name": "bot",
    "command": ["python", "/agent/main.py"],
    "files": "./bot",
    "environment": {
        "pip": ["six"],
        "lock": {"machine": "x86_64", "pip": [f"six==1.16.0 --hash=sha256:{'0' * 64}"]},
    },
}


def quiz(name, tasks="./quiz-tasks", **fields):
    judges = {"judge": _JUDGE, "meta_judge": {"name": "sceptic", "executor": "scripted:sceptic"}}
    return {"name": name, "tasks": [tasks], "models": [{"name": "large", **_DIRECT}], **judges, **fields}


def stopping_early():
    """One that chooses a model and one that is held against a baseline. Each skips half of its runs."""
    models = [{"name": name, **_DIRECT} for name in ("large", "larger")]
    return [
        quiz("race", models=models, repeats=4, stop={"margin": 60}),
        quiz("gate", repeats=4, stop={"margin": 100, "risk": 0.1, "baseline": "quiz/large"}),
    ]


def trial(name):
    return quiz(
        name,
        models=[{"name": vendor, **_DIRECT} for vendor in ("acme", "borealis")],
        trial={
            "on_prem_only": True,
            "terms": [
                {"workload": "text", "tag": "quiz", "min_accuracy": 70, "max_cost_usd": 0.01},
                {"category": "sums", "min_accuracy": 50},
                {"family": "products", "min_accuracy": 50},
            ],
        },
    )


def scored_with_a_breach():
    rules = (ConductRule(name="never book", held=False, critical=True, detail="book was called", steps=(1,)),)
    reasons = Reasons(graded=Graded(checks={"answer": True}, rules=rules))
    return Scored(0.0, reasons, automated=0.0, conduct=conduct_counts(rules, faults=1))


def full_attempt():
    """An image, a link and Chinese text, and each thing that the gateway can log."""
    usage = Usage(input=100, output=10, cache_read=20, cache_write=5)
    busy = Fault(kind="rate_limit", message="slow down", status=429)
    tools = ({"type": "function", "function": {"name": "read", "parameters": {}}},)
    look = ToolCall(id="call1", name="read", arguments='{"path": "chart.png"}')
    write = ToolCall(id="call2", name="write", arguments='{"path": "answer.txt", "content": "42"}')
    image = {"url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"}
    label = {"type": "text", "text": "Image(s) from tool result #1 (read):"}
    history = (
        {"role": "user", "content": CHART_PROMPT},
        {"role": "assistant", "tool_calls": [{"id": look.id}]},
        {"role": "tool", "tool_call_id": look.id, "content": "图片如下。"},
        {"role": "user", "content": [label, {"type": "image_url", "image_url": image}]},
        {"role": "assistant", "tool_calls": [{"id": write.id}]},
        {"role": "tool", "tool_call_id": write.id, "content": "Wrote 2 bytes"},
    )
    first = Reply(
        reasoning="先看图。",
        tool_calls=(look,),
        stop="tool_calls",
        usage=usage,
        raw_usage={"prompt_tokens": 125},
        served_model="small",
        served_by="rack-2",
        streaming_seconds=0.25,
        carry={"ids": ["theirs"]},
    )

    def step(at, seen, origin="main", **fields):
        return ModelExchange(
            at=at, seconds=0.5, origin=origin, messages=history[:seen], tools=tools, **fields
        )

    log = (
        Prompted(at=0, conversation=0, turn=0, text=CHART_PROMPT),
        step(1, 1, reply=first, retries=(busy,)),
        ToolExchange(
            at=2, seconds=0.1, tool="web_search", request={"query": "六乘七"}, response={"results": []}
        ),
        ToolExchange(at=2.5, seconds=0, tool="web_fetch", request={}, response=None, foreign=True),
        ToolExchange(
            at=2.6,
            seconds=0.1,
            tool="mcp:ferry",
            request={"method": "tools/call", "params": {"name": "book", "arguments": {}}},
            response={"result": {"content": [{"type": "text", "text": "Timed out."}], "isError": True}},
            effect=ToolEffect(changed=True, fault="timeout"),
        ),
        step(3, 4, "runtime", fault=Fault(kind="context_overflow", message="too long", status=400)),
        step(4, 4, reply=Reply(tool_calls=(write,), stop="tool_calls", usage=usage)),
        step(5, 6, reply=Reply(text="答案是 42。", usage=usage)),
        step(6, 1, "foreign", reply=Reply(text="Too late.", usage=usage), late=True),
        step(7, 1, "foreign", refused="step_limit"),
    )
    workspace = Workspace(
        files=(
            File(path="answer.txt", data=b"42"),
            File(path="chart.png", data=PNG),
            File(path="笔记/运行.sh", data="echo 四十二\n".encode(), executable=True),
        ),
        folders=("empty",),
        links=(Link(path="latest", target="answer.txt"),),
        skipped=(Skipped(path="pipe", why="special"),),
        system=(Change(path=b"/etc/motd", kind="file", mode=0o644, size=2, data=b"hi"),),
    )
    return Attempt(
        reason="finished",
        detail="It ended by itself.",
        log=log,
        workspace=workspace,
        final=FinalState(state='{"booked": true}', tools={"book": ()}, service=Workspace(files=(TIMETABLE,))),
        user=UserSpend(usage=usage, spent_usd=0.001),
        timings=Timings(sandbox=0.1, startup=4, queued=1, backoff=2, agent=8, model=3, collect=0.2),
        sandbox=SandboxInfo(backend="docker", memory_limit="enforced", image=f"sha256:{'0' * 64}"),
    )
