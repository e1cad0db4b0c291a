"""What the replies to preflight's probes show. These are pure functions."""

import re
from collections.abc import Iterator, Sequence

from darebench_controller.models.preflight.cures import SMALLEST_WINDOW, tools_cure, vision_cure, window_cure
from darebench_controller.models.preflight.findings import PreflightFinding, failure, warning
from darebench_core.chat.listing import Listing
from darebench_core.chat.protocol import Reply
from darebench_core.spec.model import ModelSpec
from darebench_core.values import object_in

_CALL_AS_TEXT = re.compile(
    r"<\|?(tool_call|function[= _]|invoke |python_tag|minimax:tool_call)|\[TOOL_CALLS\]|tool▁call"
    r"|to=functions\.|\"(name|tool|function)\"\s*:\s*\"read\"|\bread\s*[({]\s*[\"']?(path|code\.txt)"
)
_JUNK = re.compile(r"(\S.{0,15}?)\1{23,}|(\ufffd[^\ufffd]{0,3}){8}|(<(pad|unk|unused\d+)>\s*){3}", re.DOTALL)


def _quoted(reply: Reply) -> str:
    return repr((reply.text or reply.reasoning)[:120])


def prompt_tokens(reply: Reply) -> int | None:
    return None if reply.usage is None else reply.usage.total - reply.usage.output


def junk(reply: Reply) -> PreflightFinding | None:
    said = (reply.text + reply.reasoning)[:2000]
    # Padding tokens are hidden, so a server that emits only those seems to say nothing at great length.
    only_padding = not said.strip() and reply.stop == "length" and not _has_thought(reply)
    noise = sum(len(match[0]) for match in _JUNK.finditer(said))
    if reply.tool_calls or not (only_padding or noise > len(said) / 2):
        return None
    return PreflightFinding(
        code="junk_output",
        cause=f"The model's output is junk: {_quoted(reply)}",
        cure="Serve it in bfloat16 (vLLM: --dtype bfloat16), and check its quantisation and chat template.",
        fatal=not only_padding,  # some providers hide reasoning, and do not count it apart
    )


def _has_thought(reply: Reply) -> bool:
    counted = re.search(r"'(reasoning|thinking)_tokens': [1-9]", str(reply.raw_usage))
    return bool(reply.reasoning or counted)


def missing_call(reply: Reply, spec: ModelSpec, listing: Listing) -> PreflightFinding:
    """The model was told to call a tool, and no call came."""
    cure = tools_cure(spec, listing)
    if _CALL_AS_TEXT.search(reply.text or reply.reasoning):
        return failure("tool_calls_as_text", f"A tool call came as text: {_quoted(reply)}", cure)
    if reply.stop == "length":
        cause = "The reply reached its token limit before any tool call."
        return warning("reply_cut", cause, "Raise max_output_tokens.")
    if reply.stop == "content_filter":
        cause = "A harmless prompt was filtered, so tools were not checked."
        return warning("content_filter", cause, "Relax the deployment's filter.")
    cause = f"Told twice to call a tool, the model answered {_quoted(reply)}"
    return failure("no_tool_call", cause, cure)


def odd_call(reply: Reply, spec: ModelSpec, listing: Listing) -> PreflightFinding | None:
    call = reply.tool_calls[0]
    if call.name == "read" and object_in(call.arguments) is not None:
        return None
    cause = f"Told to call `read`, the model called {call.name[:60]!r} with {call.arguments[:120]!r}"
    return warning("odd_tool_call", cause, tools_cure(spec, listing))


def unused_result(reply: Reply, code: str) -> PreflightFinding | None:
    if code in reply.text or reply.tool_calls:
        return None
    cause = f"Asked to repeat what a tool returned, the model answered {_quoted(reply)}"
    cure = "Check that the chat template shows tool results. A weak model may also do this."
    return warning("tool_result_unused", cause, cure)


def unseen_image(seeing: Reply, blind: Reply, counts_are_real: bool, listing: Listing) -> PreflightFinding:
    """The colour was wrong. Only equal token counts prove that the image never reached the model."""
    dropped = counts_are_real and prompt_tokens(seeing) == prompt_tokens(blind)
    proof = " The image added no tokens to the prompt." if dropped else ""
    cause = f"Shown a plain green image, the model answered {_quoted(seeing)}.{proof}"
    return PreflightFinding(code="image_ignored", cause=cause, cure=vision_cure(listing), fatal=dropped)


def cut_prompt(
    reply: Reply, counted: int | None, words: int, codes: tuple[str, str], spec: ModelSpec, listing: Listing
) -> PreflightFinding | None:
    """The prompt held at least one token for each word, and a code at each end."""
    counted = counted or 0
    cure = window_cure(spec, listing)
    if 1000 <= counted < words * 0.9:  # a count below any real window is made up, and shows nothing
        cause = f"A prompt of over {words:,} tokens was silently cut to {counted:,}."
        return failure("prompt_cut", cause, cure)
    if counted < words * 0.9 and codes[1] in reply.text and codes[0] not in reply.text:
        cause = (
            f"The model saw the end of a prompt of {words:,} tokens, but seems not to have seen its start."
        )
        return warning("prompt_cut", cause, cure)
    return None


def of_replies(replies: Sequence[Reply], spec: ModelSpec) -> Iterator[PreflightFinding]:
    if any(reply.usage is None for reply in replies):
        cause = "The endpoint reports no usage, so tokens and cost will be unknown, and limits estimated."
        cure = "Let stream_options.include_usage through, or start vLLM with --enable-force-include-usage."
        yield warning("no_usage", cause, cure)
    if any("</think>" in reply.text for reply in replies):
        cause = "Reasoning comes inside the answer, where graders will read it."
        cure = "Start vLLM with --reasoning-parser, or llama-server with --reasoning-format deepseek."
        yield warning("reasoning_in_text", cause, cure)
    if spec.reasoning == "off" and any(map(_has_thought, replies)):
        cause = "`reasoning` is off, but the model reasoned."
        cure = "Put this provider's own switch in `params`."
        yield warning("reasoning_ignored", cause, cure)
    providers = {reply.served_by for reply in replies if reply.served_by is not None}
    if providers and not spec.providers and "provider" not in spec.params:
        cause = f"A router chooses the back end for each call ({', '.join(sorted(providers))} just now)."
        cure = "Back ends differ in quantisation and tool support. Pin one with `providers: [NAME]`."
        yield warning("routing_unpinned", cause, cure)


def of_listing(spec: ModelSpec, listing: Listing) -> Iterator[PreflightFinding]:
    needed = max(spec.context_window or 0, SMALLEST_WINDOW)  # the entry may have been filled from the listing
    if listing.window and listing.window < needed:
        wanted = (
            f"context_window is {needed:,}" if needed == spec.context_window else f"{needed:,} are needed"
        )
        cause = f"The server's window is {listing.window:,} tokens, and {wanted}."
        yield failure("window_too_small", cause, window_cure(spec, listing))
    if spec.api == "chat" and "//api.anthropic.com" in (spec.base_url or ""):
        cause = "Anthropic's Chat Completions layer has no caching, and does not return thinking."
        yield warning("weak_api", cause, "Set `api: anthropic`.")
