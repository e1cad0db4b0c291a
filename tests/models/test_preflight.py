"""Each planted fault is named, with the cure for that server, and a weak model is not taken for one."""

from dataclasses import replace
from functools import partial

import pytest

from darebench_controller.models.preflight import check_model, checks
from darebench_core.spec.model import ModelSpec
from tests.support import endpoint_pages as pages
from tests.support.endpoint import Raw, Say, Stall, Status, call, pass_preflight
from tests.support.endpoint_strict import (
    StrictAnthropic,
    StrictGemini,
    StrictOpenAI,
    StrictOpenRouter,
    StrictResponses,
)
from tests.support.endpoint_talk import opened

check_judge = partial(check_model, part="judge")


async def checked(spec, check=check_model, **options):
    async with opened(spec) as chat:
        return await check(spec, chat, **options)


@pytest.fixture
def findings(make_endpoint):
    async def run(script=pass_preflight, served=None, check=check_model, deep=False, **fields):
        endpoint = make_endpoint(script, preflight=False, pages=served)
        return (await checked(endpoint.spec(**fields), check, deep=deep)).findings

    return run


def verdicts(found):
    return {finding.code: "fatal" if finding.fatal else "warning" for finding in found}


@pytest.mark.parametrize("kind", [StrictOpenAI, StrictGemini, StrictResponses, StrictAnthropic])
@pytest.mark.parametrize("check", [check_model, check_judge])
async def test_a_sound_endpoint_passes_on_a_few_short_prompts(make_endpoint, kind, check):
    endpoint = make_endpoint(kind=kind)
    result = await checked(endpoint.spec(vision=True), check)
    assert result.findings == ()
    assert 0 < result.usage.total < 1000
    assert any(request.images for request in endpoint.preflight_requests)


async def test_a_scripted_model_needs_no_endpoint():
    assert (await check_model(ModelSpec(name="oracle", executor="scripted:oracle"), None)).findings == ()


async def test_a_bare_model_is_not_asked_for_tools(findings):
    assert await findings(["ready"], executor="basemodel") == ()


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "read", "arguments": {"path": "code.txt"}}\n</tool_call>',
        "<function=read>\n<parameter=path>code.txt</parameter>\n</function>",
        '```json\n{"name": "read", "parameters": {"path": "code.txt"}}\n```',
        '[read(path="code.txt")]',
    ],
)
async def test_tool_calls_that_come_as_text_name_vllms_flag(findings, text):
    """Elsewhere, vLLM returned tool calls as text, and a good model scored near 0."""
    (finding,) = await findings([text], pages.vllm("Qwen/Qwen3.6-27B", 262_144), model="Qwen/Qwen3.6-27B")
    assert (finding.code, finding.fatal) == ("tool_calls_as_text", True)
    assert finding.cure == "Start vLLM with --enable-auto-tool-choice --tool-call-parser qwen3_coder."


@pytest.mark.parametrize(
    ("step", "code", "cure"),
    [
        (
            Status(400, '"auto" tool choice requires --tool-call-parser to be set'),
            "tools_refused",
            "--tool-call-parser",
        ),
        (Status(500, "tools param requires --jinja flag"), "tools_refused", "--jinja"),
        (Status(400, "library/tiny:latest does not support tools"), "tools_refused", "ollama show"),
        (Say("I cannot open files."), "no_tool_call", "--tool-call-parser"),
        (Status(401), "key_refused", "api_key_env"),
        (Status(402), "no_credit", "credit"),
        (Status(429), "rate_limited", "rate limit"),
        (Status(404), "model_not_found", "base_url"),
        (Status(400, "top_q is not known"), "request_refused", "params"),
        (Status(400, "maximum context length is 256 tokens"), "window_too_small", "--max-model-len"),
        (Raw(), "server_error", "base_url"),
    ],
)
async def test_a_broken_endpoint_is_fatal_and_has_a_cure(findings, step, code, cure):
    (finding,) = await findings([step])
    assert (finding.code, finding.fatal) == (code, True)
    assert cure in finding.cure


async def test_a_dead_or_silent_endpoint_is_unreachable(findings, dead_base_url, monkeypatch):
    assert verdicts(await findings(base_url=dead_base_url)) == {"unreachable": "fatal"}
    monkeypatch.setattr(checks, "REPLY_SECONDS", 0.1)
    assert verdicts(await findings([Stall()])) == {"unreachable": "fatal"}


async def test_a_wrong_model_id_is_answered_with_those_served(findings):
    (finding,) = await findings(
        [Status(404, "The model `q` does not exist.")], pages.vllm("Qwen/Q", 4096), model="q"
    )
    assert finding.cure == "Correct `model`. It serves: Qwen/Q."


async def test_a_gpt_model_that_refuses_tools_with_reasoning_is_sent_to_the_responses_api(make_endpoint):
    (finding,) = (await checked(make_endpoint(kind=StrictOpenAI).spec(reasoning="high"))).findings
    assert (finding.fatal, finding.cure) == (True, "Set `api: responses` for this model.")


def test_anthropics_compatible_layer_is_warned_against():
    from darebench_controller.models.preflight.readings import of_listing
    from darebench_core.chat.listing import Listing

    spec = ModelSpec(name="claude", base_url="https://api.anthropic.com/v1")
    assert [finding.cure for finding in of_listing(spec, Listing())] == ["Set `api: anthropic`."]
    assert list(of_listing(spec.model_copy(update={"api": "anthropic"}), Listing())) == []


@pytest.mark.parametrize("check", [check_model, check_judge])
@pytest.mark.parametrize("text", ["!" * 200, "<pad>" * 5, "the " * 60, "\ufffda" * 20])
async def test_junk_from_a_healthy_server_names_the_dtype(findings, check, text):
    """Elsewhere, FP16 overflow made a healthy server emit junk, which was scored."""
    (finding,) = await findings([Say(text, finish="length")], check=check)
    assert (finding.code, finding.fatal) == ("junk_output", True)
    assert "--dtype bfloat16" in finding.cure


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ([call("write", path="answer.txt", content="42")], "odd_tool_call"),
        ([Say(calls=(("read", '{"path":'),))], "odd_tool_call"),
        ([call("read", path="other"), "Nice weather."], "tool_result_unused"),
        (["Sure!", call("read", path="code.txt"), "<think>Hm.</think>4817"], "reasoning_in_text"),
        ([Say(reasoning="The user wants me to", finish="length")], "reply_cut"),
        ([Status(400, {"error": {"code": "content_filter"}})], "content_filter"),
        (lambda request: replace(pass_preflight(request), usage=None), "no_usage"),
    ],
)
async def test_what_may_be_only_a_weak_model_or_a_nuisance_is_a_warning(findings, script, code):
    assert verdicts(await findings(script)) == {code: "warning"}


async def test_reasoning_that_cannot_be_turned_off_is_noticed(findings):
    found = await findings(lambda request: replace(pass_preflight(request), reasoning="Hm."), reasoning="off")
    assert verdicts(found) == {"reasoning_ignored": "warning"}


async def test_a_judge_that_gives_no_json_is_warned_of(findings):
    assert verdicts(await findings(["Looks good!"], check=check_judge)) == {"no_json": "warning"}


async def test_a_router_is_warned_of_until_it_is_pinned(make_endpoint):
    endpoint = make_endpoint(kind=StrictOpenRouter)
    assert verdicts((await checked(endpoint.spec())).findings) == {"routing_unpinned": "warning"}
    assert (await checked(endpoint.spec(providers=["DeepInfra"]))).findings == ()


def dropping_images(request):
    for message in request.messages:
        if isinstance(message["content"], list):
            message["content"] = [part for part in message["content"] if part["type"] == "text"]
    return pass_preflight(request)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (dropping_images, {"image_ignored": "fatal"}),
        (
            lambda r: Status(400, "not multimodal") if r.images else pass_preflight(r),
            {"image_refused": "fatal"},
        ),
        (lambda r: replace(pass_preflight(r), text="Blue 4817"), {"image_ignored": "warning"}),
        ([call("read", path="code.txt"), "4817"], {"image_ignored": "warning"}),
    ],
    ids=["dropped", "refused", "seen but misnamed", "counts that show nothing"],
)
async def test_vision_is_fatal_only_when_the_image_surely_never_arrived(findings, script, expected):
    assert verdicts(await findings(script, vision=True)) == expected


def cutting_at(window, usage=True):
    def script(request):
        say = pass_preflight(request)
        if say.usage["prompt_tokens"] <= window:
            return say if usage else replace(say, usage=None)
        return Say(
            "I see only 2654.", usage={"prompt_tokens": window, "completion_tokens": 5} if usage else None
        )

    return script


@pytest.mark.parametrize(("window", "code"), [(4096, "window_too_small"), (None, "prompt_cut")])
async def test_ollamas_small_default_window_is_caught_though_short_prompts_pass(findings, window, code):
    """Ollama cuts a long prompt silently, and the scores are junk."""
    served = pages.ollama("q:4b", window)
    (finding,) = await findings(cutting_at(4096), served, model="q:4b", context_window=32768, concurrency=1)
    assert (finding.code, finding.fatal) == (code, True)
    assert "OLLAMA_CONTEXT_LENGTH=32768" in finding.cure


async def test_a_tiny_window_is_caught_even_when_the_entry_took_it_from_the_server(findings):
    (finding,) = await findings(served=pages.ollama("q:4b", 4096), model="q:4b", context_window=4096)
    assert (finding.code, finding.fatal) == ("window_too_small", True)
    assert finding.cure == "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, since its /v1 ignores num_ctx."


async def test_a_cut_with_no_usage_to_prove_it_is_a_warning(findings):
    found = await findings(cutting_at(4096, usage=False), deployment="local")
    assert verdicts(found) == {"prompt_cut": "warning", "no_usage": "warning"}


@pytest.mark.parametrize("for_each_step", [0, 100])
async def test_token_counts_that_ignore_the_prompt_prove_no_cut_and_no_lost_image(findings, for_each_step):
    def script(request):
        usage = {"prompt_tokens": 2000 + for_each_step * request.step, "completion_tokens": 40}
        return replace(pass_preflight(request), text="4817", usage=usage)

    found = await findings(script, deployment="local", vision=True, context_window=32768)
    assert verdicts(found) == {"image_ignored": "warning"}


async def test_only_the_deep_check_finds_an_unlisted_window_below_the_declared_one(findings):
    def refusing(request):
        return Status(400, "prompt is too long") if len(request.text) > 80_000 else pass_preflight(request)

    assert await findings(refusing, context_window=64_000) == ()
    assert verdicts(await findings(refusing, deep=True, context_window=64_000)) == {
        "window_too_small": "fatal"
    }
    assert verdicts(await findings(cutting_at(20_000), deep=True, context_window=64_000)) == {
        "prompt_cut": "fatal"
    }
    assert await findings(refusing, deep=True, context_window=16_000) == ()


@pytest.mark.parametrize(
    ("served", "fields", "expected"),
    [
        (pages.vllm("m", 32768), {"context_window": 65536}, {"window_too_small": "fatal"}),
        (pages.vllm("m", 32768), {"context_window": 32768}, {}),
        (pages.vllm("m", 32768), {}, {}),
        (pages.ollama("m:latest", 32768), {}, {}),
        (pages.ollama("m:latest", 32768), {"context_window": 32768}, {}),
        (pages.llama_cpp(200_000, slots=2), {"concurrency": 3}, {}),
        (pages.llama_cpp(200_000, slots=2), {"concurrency": 2}, {}),
        ({"/v1/models": {"data": [7, {"id": []}, {"id": "m", "context_length": "big"}]}}, {}, {}),
    ],
)
async def test_the_entry_is_held_against_what_the_server_says_of_itself(findings, served, fields, expected):
    assert verdicts(await findings(served=served, model="m", **fields)) == expected
