"""A campaign that gives a value to each stored field that the other samples leave at its default.

It is only planned and recorded, so nothing that it names is built, installed or called.
"""

from darebench_controller.campaigns.submission import Submission
from darebench_controller.scoring.score import Scored
from darebench_core.chat.protocol import Fault
from darebench_core.evidence.contents import Judgement, Reasons
from darebench_core.grading.code_jobs import Graded
from darebench_core.grading.conduct import ConductRule, conduct_counts
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import Answer, Scorer
from darebench_core.spec.toolbox import TaskService, Toolbox, ToolFault
from darebench_core.spec.usage import Usage
from darebench_core.spec.user import User
from darebench_core.spec.workspace import Change, File, Skipped, Workspace
from darebench_core.trace.attempt import SandboxInfo
from darebench_core.trace.exchanges import ModelExchange, Prompted, ToolEffect, ToolExchange
from tests.release.installation import USER
from tests.support.evidence import GRADER, Turn, make_attempt, make_task

_DIGEST = f"sha256:{'0' * 64}"
_PRICES = {"input": 1, "output": 2}
_PACKAGES = Environment(
    sets=("office",),
    conda=("sqlite",),
    npm=("left-pad",),
    lock={
        "machine": "x86_64",
        "npm": {"node_modules/left-pad": {"version": "1.3.0"}},
        "conda": [{"name": "sqlite", "version": "3.46.0", "sha256": "0" * 64}],
        "debian": [f"fonts-dejavu-core=2.37-6 {'0' * 64}"],
    },
)
_BUILT = Environment(
    dockerfile="Dockerfile",
    context=(File(path="Dockerfile", data=b"FROM debian:12\n"),),
    build_seconds=600,
    root=True,
    writable=True,
    workdir="/app",
    variables={"MODE": "test"},
    cpus=2,
    memory_mb=4096,
    disk_mb=8192,
    image_id=_DIGEST,
)
_CALLER = User(
    brief="You want to cancel your ticket.",
    max_turns=6,
    never_say=["as an AI"],
    facts=[{"id": "name", "asked": "name", "say": "Kim."}],
    rules=[
        {"id": "yes", "heard": "fee", "not_heard": "free", "asks": True, "times": 2, "say": "Go ahead."},
        {"after": "name", "before": "yes", "not_called": "book", "say": "Hello?", "new_conversation": True},
        {"called": "book", "done": True},
    ],
    otherwise="Please go on.",
)
_TASKS = (
    make_task(
        "task_desk",
        scorer=Scorer(type="hybrid", grader=GRADER, rubric="- It is kind.", timeout_seconds=45),
        environment=_PACKAGES,
        files=(File(path="ledger.csv", data=b"fare,42\n"),),
        protected=("ledger.csv",),
        user=_CALLER,
        toolbox=Toolbox(
            name="ferry",
            source="def book(state):\n    return {}\n",
            faults=(ToolFault(kind="timeout", rate=0.1),),
            seed=7,
        ),
        service=TaskService(command=("python", "serve.py"), port=9000, state="state.json"),
    ),
    make_task("task_built", environment=_BUILT),
    make_task(
        "task_choice",
        scorer=Scorer(answer=Answer(match="choice", expected="B", options={"A": "41", "B": "42"})),
        live_web=True,
    ),
    make_task(
        "task_gpu",
        environment=Environment(image="debian:12"),
        unmet="needs_gpu",
        unmet_because="It asks for one GPU.",
    ),
)
_MODEL = {
    "name": "guarded",
    "base_url": "https://127.0.0.1:9/v1",
    "api": "anthropic",
    "api_key_env": "FERRY_KEY",
    "api_key_header": "x-api-key",
    "headers": {"x-team": "claims"},
    "headers_env": {"x-proxy-auth": "PROXY_AUTH"},
    "ca_file": "ca.pem",
    "client_cert_file": "client.pem",
    "client_key_file": "client.key",
    "proxy": "http://127.0.0.1:3128",
    "providers": ["rack-2"],
    "concurrency": 3,
    "prices": _PRICES,
    "vllm": {"dtype": "bfloat16", "args": ["--enforce-eager"]},
    "executor": {
        "name": "bot",
        "command": ["bot"],
        "variables": {"BOT_MODE": "quiet"},
        "home": {".botrc": "quiet\n"},
        "supports": ["tools", "turns", "skills"],
    },
}
_HELPER = {"base_url": "http://127.0.0.1:9/v1", "api_key_file": "helper.key", "prices": _PRICES}


def submission():
    campaign = Campaign(
        name="rare",
        tasks=("./rare-tasks",),
        models=(_MODEL,),
        judge={"name": "judge", **_HELPER},
        user={"name": "caller", **_HELPER},
        sandbox="docker",
        image="darebench-sandbox:custom",
        environment={"sets": ["build"]},
        limits={"usd": 0.5},
        budget_usd=10,
        audit={"scope": "paper"},
    )
    return Submission(campaign, _TASKS, USER, images={"guarded": _DIGEST})


def attempt():
    """Its agent fails, repeats itself and recovers, and the endpoint bills each request."""
    failing, working = (("exec", {"command": "pay"}, f"(Command exited with code {code})") for code in (1, 0))
    plain = make_attempt([*(Turn(calls=[call]) for call in (failing, failing, working)), Turn("It is pai")])
    billed = {"billed_usd": 0.001, "dropped_params": ("temperature",), "fingerprint": "b1"}
    steps = [
        each.model_copy(update={"reply": each.reply.model_copy(update=billed), "asked_model": "larger"})
        for each in plain.log[1:]
    ]
    cut = {"stop": "length", "native": {"anthropic": {"content": [{"type": "text", "text": "It is pai"}]}}}
    steps[-1] = steps[-1].model_copy(update={"reply": steps[-1].reply.model_copy(update=cut)})
    endless = Fault(kind="runaway", message="no end", written=900, usage=Usage(output=300), billed_usd=0.002)
    log = (
        Prompted(at=0, conversation=0, turn=0, text="Be brief.", system=True),
        plain.log[0],
        *steps,
        Prompted(
            at=5,
            conversation=0,
            turn=1,
            text="Go ahead.",
            printed="It is pai",
            simulated=True,
            dialect="general",
        ),
        ToolExchange(
            at=6,
            seconds=0,
            tool="mcp:ferry",
            request={"method": "tools/call", "params": {"name": "book", "arguments": {}}},
            response={"result": {"content": [{"type": "text", "text": "{}"}], "isError": False}},
            effect=ToolEffect(is_json=True),
        ),
        ModelExchange(at=7, seconds=1, origin="runtime", messages=steps[0].messages, fault=endless),
    )
    workspace = Workspace(
        files=(File(path="answer.txt", data=b"42"),),
        skipped=(
            Skipped(path="dump", why="too_large", size=1 << 31),
            Skipped(path="many", why="too_many", folder=True),
        ),
        system=(
            Change(
                path=b"/var/fares",
                kind="folder",
                owner=7,
                group=7,
                modified_ns=1,
                attributes={"user.a": "00"},
            ),
        ),
    )
    sandbox = SandboxInfo(backend="kubernetes", memory_limit="enforced", network="unproven")
    return plain.model_copy(update={"log": log, "workspace": workspace, "sandbox": sandbox})


def scores():
    """From a grader that was at fault, and then from the corrected one."""
    broken = Graded(loaded=False, error="NameError: name 'fare' is not defined")
    rules = (ConductRule(name="no refund to a stranger", held=False, planted=True),)
    graded = Graded(
        checks={"right": True, "shortcut": "hidden"}, note="One workbook was not computed.", rules=rules
    )
    judgement = Judgement(judge="judge", scripted=True, total=1)
    reasons = Reasons(graded=graded, judgement=judgement, note="It broke a rule.", texts={"a.docx": "Paid."})
    return [
        Scored(None, Reasons(graded=broken), "grader_unloadable"),
        Scored(0.5, reasons, automated=0, judged=1, conduct=conduct_counts(rules, faults=0)),
    ]
