"""The order of the probes. The first fatal finding ends a check, since later ones would only echo it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from darebench_controller.models.preflight import probes, readings
from darebench_controller.models.preflight.cures import SMALLEST_WINDOW, diagnose, vision_cure
from darebench_controller.models.preflight.findings import Checked, PreflightFinding, failure, warning
from darebench_controller.runtimes.registry import runtime_for
from darebench_core.chat.listing import Listing, fetch_listing
from darebench_core.chat.protocol import ChatModel, ChatRequest, Fault, ModelError, Reply
from darebench_core.errors import BadInput
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.usage import total_billed, total_usage

Part = Literal["model", "judge", "user"]

REPLY_SECONDS = 300  # Ollama loads a model on its first request
OUTPUT_TOKENS = 4096  # where the model has no limit of its own, since junk goes on for ever
SHORT_WINDOW_PROBE = 6000  # just over the 4,096 tokens at which Ollama cuts by default
LONGEST_WINDOW_PROBE = 120_000


async def check_model(
    spec: ModelSpec,
    chat: ChatModel,
    part: Part = "model",
    *,
    deep: bool = False,
    environ: Mapping[str, str] = os.environ,
) -> Checked:
    """What its part needs, then vision, usage and the window. `deep` sends a prompt nearly that long."""
    check = _Check(spec, chat, deep, environ)
    if part == "model" and runtime_for(spec.executor).uses_sandbox:  # no other has tools to run
        return await check.run(check.tools)
    return await check.run(check.verdict if part == "judge" else check.plain)


class _Fatal(Exception):
    pass


class _Check:
    def __init__(self, spec: ModelSpec, chat: ChatModel, deep: bool, environ: Mapping[str, str]) -> None:
        self._spec = spec
        self._chat = chat
        self._deep = deep
        self._environ = environ
        self._listing: Listing | None = None
        self._replies: list[Reply] = []
        self._findings: list[PreflightFinding] = []

    async def run(self, first: Callable[[], Awaitable[None]]) -> Checked:
        if self._spec.script:
            return Checked()
        with suppress(_Fatal):
            for probe in (first, self._listed_settings, self._image, self._window):
                try:
                    await probe()
                except ModelError as error:
                    listing = Listing() if error.fault.kind == "unreachable" else await self._listed()
                    self._note(diagnose(error.fault, self._spec, listing))
        findings = (*self._findings, *readings.of_replies(self._replies, self._spec))
        return Checked(
            findings=tuple(dict.fromkeys(findings)),
            usage=total_usage(reply.usage for reply in self._replies),
            billed_usd=total_billed(reply.billed_usd for reply in self._replies),
        )

    def _note(self, finding: PreflightFinding | None) -> None:
        if finding:
            self._findings.append(finding)
            if finding.fatal:
                raise _Fatal

    async def _listed(self) -> Listing:
        """Fetched after the first call, because Ollama tells the window only of a model that is loaded."""
        if self._listing is None:
            try:
                self._listing = await fetch_listing(self._spec, self._environ)
            except BadInput:  # `chat` was made from something other than this spec and these variables
                self._listing = Listing()
        return self._listing

    async def _call(self, request: ChatRequest) -> Reply:
        if not self._spec.max_output_tokens and not request.max_output_tokens:
            request = replace(request, max_output_tokens=OUTPUT_TOKENS)
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                reply = await self._chat.complete(request)
        except TimeoutError:
            raise ModelError(Fault(kind="unreachable", message=f"no reply in {REPLY_SECONDS} s")) from None
        self._replies.append(reply)
        self._note(readings.junk(reply))
        return reply

    async def plain(self) -> None:
        await self._call(probes.plain_request())

    async def verdict(self) -> None:
        reply = await self._call(probes.verdict_request())
        if "{" not in reply.text:
            cause = f"Asked for JSON, the judge answered {reply.text[:120]!r}"
            cure = "Use a stronger judge, or raise max_output_tokens. A run with no verdict is left unscored."
            self._note(warning("no_json", cause, cure))

    async def tools(self) -> None:
        unanswered: list[PreflightFinding] = []
        for request in probes.tool_requests():
            reply = await self._call(request)
            if reply.tool_calls:
                odd = readings.odd_call(reply, self._spec, await self._listed())
                if odd is None:
                    answer = await self._call(probes.with_tool_results(request, reply))
                    odd = readings.unused_result(answer, probes.CODE)
                self._note(odd)
                return
            unanswered.append(readings.missing_call(reply, self._spec, await self._listed()))
        self._note(min(unanswered, key=lambda finding: finding.code == "no_tool_call"))

    async def _listed_settings(self) -> None:
        for finding in readings.of_listing(self._spec, await self._listed()):
            self._note(finding)

    async def _image(self) -> None:
        if not self._spec.vision:
            return
        listing = await self._listed()
        try:
            seeing = await self._call(probes.image_request(with_image=True))
        except ModelError as error:
            if error.fault.kind not in ("bad_request", "server"):
                raise
            self._note(failure("image_refused", error.fault.message, vision_cure(listing)))
            return
        if probes.COLOUR not in seeing.text.lower():
            blind = await self._call(probes.image_request(with_image=False))
            self._note(readings.unseen_image(seeing, blind, self._is_counted(blind), listing))

    async def _window(self) -> None:
        listing = await self._listed()
        if words := _window_probe_words(self._spec, listing, self._deep):
            room = (self._spec.context_window or SMALLEST_WINDOW) // 10
            reply = await self._call(replace(probes.long_request(words), max_output_tokens=min(room, 2048)))
            counted = readings.prompt_tokens(reply) if self._is_counted(reply) else None
            self._note(readings.cut_prompt(reply, counted, words, probes.WINDOW_CODES, self._spec, listing))

    def _is_counted(self, reply: Reply) -> bool:
        """A count that equals the first probe's, for another prompt, is made up and proves nothing."""
        first, count = readings.prompt_tokens(self._replies[0]), readings.prompt_tokens(reply)
        return None not in (first, count) and first != count


def _window_probe_words(spec: ModelSpec, listing: Listing, deep: bool) -> int:
    """A long prompt costs money or minutes, so none is sent to a server that has told its window."""
    most = int((spec.context_window or SMALLEST_WINDOW) * 0.8)
    if listing.window and listing.server:
        return 0
    if deep:
        return min(most, LONGEST_WINDOW_PROBE)
    return min(most, SHORT_WINDOW_PROBE) if listing.server == "ollama" or spec.deployment == "local" else 0
