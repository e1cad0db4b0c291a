"""Real stored campaigns, planned, signed and sealed by the product's own code, with no sandbox or model.

    bench = Bench(FolderStore(tmp_path))            # or the `bench` fixture
    made = bench.plan("pilot", [make_task("t1")], ["alpha"])
    for run in made.runs():
        made.finish(run, make_attempt([Turn(calls=[("write", {"path": "a"}, "ok")]), Turn()]), score=1.0)
    made.seal()
    bench.evidence.open("pilot").rows()

The keys are this installation's own, so the command line trusts what is made here.
"""

import json
from dataclasses import dataclass, field

from darebench_controller.campaigns.plan import accept
from darebench_controller.campaigns.submission import Submission
from darebench_controller.scoring.score import Scored
from darebench_controller.workers.recorder import Recorder
from darebench_core.chat.protocol import Reply, ToolCall
from darebench_core.evidence.contents import Judgement, Reasons
from darebench_core.evidence.ledger import Ledger
from darebench_core.evidence.reader import Evidence
from darebench_core.grading.code_jobs import Graded
from darebench_core.signing.keys import load_signer, load_trust
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.task import Scorer, Script, Task
from darebench_core.spec.usage import Prices, Usage
from darebench_core.spec.workspace import File, Workspace
from darebench_core.trace.attempt import Attempt, SandboxInfo, Timings
from darebench_core.trace.exchanges import ModelExchange, Prompted

GRADER = """
from pathlib import Path

def grade(transcript, workspace_path):
    answer = Path(workspace_path, "answer.txt")
    return {"right": answer.is_file() and answer.read_text().strip() == "42"}
"""


def make_task(id="task_one", grading="automated", **fields):
    scorer = Scorer(type=grading, grader=GRADER, rubric="- The answer is right.", gold_answer="42")
    defaults = {
        "workload": "text/multi-step",
        "conversations": (("What is six times seven? Write it to answer.txt.",),),
        "artifacts": ("answer.txt",),
        "scorer": scorer,
        "solution": (Script(language="bash", source="echo 42 > answer.txt"),),
    }
    return Task(id=id, **defaults | fields)


def make_model(name, **fields):
    defaults = {"base_url": "http://127.0.0.1:9/v1", "prices": Prices(input=1, output=2)}
    return ModelSpec(name=name, **defaults | fields)


@dataclass
class Turn:
    """One model reply. Each call is (name, arguments, result)."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    usage: Usage | None = field(default_factory=lambda: Usage(input=100, output=10))


def make_attempt(turns=None, files=None, reason="finished", prompt="Do the task."):
    if turns is None:
        turns = [
            Turn(calls=[("write", {"path": "answer.txt", "content": "42"}, "Wrote 2 bytes")]),
            Turn("42"),
        ]
        files = {"answer.txt": "42"} if files is None else files
    log = [Prompted(at=0, conversation=0, turn=0, text=prompt)]
    history = [{"role": "system", "content": "You are an agent."}, {"role": "user", "content": prompt}]
    for step, turn in enumerate(turns):
        calls = tuple(
            ToolCall(id=f"call{step}x{index}", name=name, arguments=json.dumps(arguments))
            for index, (name, arguments, _) in enumerate(turn.calls)
        )
        stop = "tool_calls" if calls else "stop"
        reply = Reply(text=turn.text, reasoning=turn.reasoning, tool_calls=calls, stop=stop, usage=turn.usage)
        log.append(ModelExchange(at=step, seconds=0.5, origin="main", messages=tuple(history), reply=reply))
        wire = [{"id": c.id, "function": {"name": c.name, "arguments": c.arguments}} for c in calls]
        history.append({"role": "assistant", "content": turn.text, "tool_calls": wire})
        for call, (_, _, result) in zip(calls, turn.calls, strict=True):
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    data = {path: text.encode() if isinstance(text, str) else text for path, text in (files or {}).items()}
    return Attempt(
        reason=reason,
        log=tuple(log),
        workspace=Workspace(files=tuple(File(path=path, data=data[path]) for path in data)),
        timings=Timings(agent=len(turns), model=len(turns) / 2),
        sandbox=SandboxInfo(backend="bubblewrap", memory_limit="enforced"),
    )


class Bench:
    def __init__(self, store):
        self.store = store
        signer, self.auditor = load_signer("controller"), load_signer("auditor")
        self.trust = load_trust()
        self.evidence = Evidence(store, self.trust)
        self.ledger = Ledger(store, signer, self.trust)
        self.audit_ledger = Ledger(store, self.auditor, self.trust)

    def plan(self, name="pilot", tasks=None, models=("alpha",), action="run", **fields):
        specs = tuple(make_model(model) if isinstance(model, str) else model for model in models)
        campaign = Campaign(name=name, tasks=("given",), models=specs, **fields)
        submission = Submission(campaign, tuple(tasks or [make_task()]), by="tests")
        epoch = accept(submission, self.evidence, self.ledger, action)
        return Made(Recorder(self.ledger, self.evidence.open(name), epoch.number))


class Made:
    def __init__(self, recorder):
        self.recorder = recorder
        self.seal = recorder.seal

    def runs(self):
        return [run for run in self.recorder.campaign.runs() if not run.not_applicable]

    def finish(self, run, attempt=None, score=1.0, notes="As the rubric asks."):
        """Start, end and, unless the attempt is an infra_error, score. A score of None is unscored."""
        run = self.recorder.end(self.recorder.start(run), attempt or make_attempt())
        return self.score(run, score, notes) if run.end else run

    def score(self, run, value, notes="As the rubric asks."):
        kind = run.task.grading_type
        graded = None if kind == "llm_judge" else Graded(checks={"right": value})
        judgement = None if kind == "automated" else Judgement(judge="judge", total=value, notes=notes)
        scored = Scored(
            value,
            Reasons(graded=graded, judgement=judgement),
            unscored="judge_failed" if value is None else None,
            automated=value if graded else None,
            judged=value if judgement else None,
        )
        return self.recorder.score(run, scored)
