"""Model calls: limited, sent on, read whole and recorded, and only then answered.

An agent's parallel requests go out together only while they cannot overshoot a limit, and otherwise in turn.
Those that come through `serve` always go in turn. Each runs in a task of its own, so that it is recorded even
if the sandbox that asked for it is gone.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from darebench_controller.gateway.blame import blame, for_request
from darebench_controller.gateway.bodies import BadBody
from darebench_controller.gateway.completions import (
    OVERFLOW,
    OVERFLOW_CODE,
    Completion,
    error_response,
    parse_completion,
    reply_response,
)
from darebench_controller.gateway.history import History
from darebench_controller.gateway.meter import Meter, estimate_input
from darebench_controller.gateway.record import AttemptRecord, Ending
from darebench_controller.sandbox.protocol import AgentResponse
from darebench_core.cancelling import cancel_all
from darebench_core.chat.protocol import ChatModel, ChatRequest, Fault, ModelError, Reply, Retry
from darebench_core.spec.outcomes import EndReason, is_graded
from darebench_core.spec.usage import Usage, spent_usd
from darebench_core.spec.workspace import File
from darebench_core.trace.exchanges import ModelExchange, Origin

# How long a reply that is still streaming at the deadline is awaited, for its token counts alone.
LATE_REPLY_SECONDS = 20.0
# An endpoint that is silent at the deadline gets twice the task's time again, within these bounds.
SILENCE_SECONDS = (60.0, 600.0)
# Meanwhile it is asked for a few tokens, to learn whether the silence is the model's alone.
PROBE_AFTER_SECONDS = 5.0
PROBE = ChatRequest(({"role": "user", "content": "Reply with exactly: ready"},), max_output_tokens=16)
MAX_WAITING_FOREIGN_CALLS = 8
MAX_PARALLEL_CALLS = 16

T = TypeVar("T")
Admit = Callable[[], Awaitable[None]]

ENDED = error_response(403, "The run has ended.")
# It closes a turn that the task interrupts. An error would have a runtime try again, or give up the model.
_CUT_OFF = Reply(text="(This turn was interrupted.)", usage=Usage())


@dataclass(eq=False)
class _OpenCall:
    origin: Origin
    at: float
    request: Completion = field(default_factory=Completion)
    retries: list[Fault] = field(default_factory=list)
    heard: asyncio.Event = field(default_factory=asyncio.Event)  # the endpoint has sent something
    task: asyncio.Task[Any] | None = None


class ModelRoute:
    def __init__(
        self,
        chat: ChatModel,
        record: AttemptRecord,
        meter: Meter,
        usual_output_tokens: int,
        admit: Admit | None,
        given: Sequence[File] = (),
    ) -> None:
        """`given` are the task's own files, which are never the agent's doing."""
        self._given = given
        self._chat = chat
        self._record = record
        self._meter = meter
        self._usual_output_tokens = usual_output_tokens
        self._admit = admit
        self._history = History()
        self._one_at_a_time = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._calls: list[_OpenCall] = []
        self._refunded_until = 0.0

    async def serve(self, body: bytes, origin_of: Callable[[Completion], Origin] | None) -> AgentResponse:
        """For a runtime whose settings are ours. `origin_of` is None for a caller that is not the runtime."""
        if origin_of is None and len(self._tasks) >= MAX_WAITING_FOREIGN_CALLS:
            return error_response(429, "Too many requests at once.")
        task = self._detach(self._serve(body, origin_of))
        await asyncio.wait([task])
        return ENDED if task.cancelled() else task.result()

    async def ask(
        self, request: Completion | BadBody, origin_of: Callable[[Completion], Origin]
    ) -> ModelExchange | None:
        """For any other agent, which may go on after a request that is refused. None if the run has ended."""
        task = self._detach(self._ask_in_turn(request, origin_of))
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def _ask_in_turn(
        self, request: Completion | BadBody, origin_of: Callable[[Completion], Origin]
    ) -> ModelExchange | None:
        async with self._one_at_a_time:
            await self._start_clock()
            while not self._has_room():
                tasks = [call.task for call in self._calls if call.task]
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        # Nothing is awaited from here until the call counts as open, so the next in line sees it.
        if self._record.ending or self._record.is_interrupted:
            return None
        if isinstance(request, BadBody):
            return self._keep_refusal(str(request), "runtime")
        request, size = self._history.share(request)
        origin = origin_of(request)
        return await self._exchange(request if self._record.make_room(size) else Completion(), origin)

    def _has_room(self) -> bool:
        """Input is taken at twice its estimate, since tokenizers differ and images are not in it."""
        pending = [
            Usage(
                input=2 * estimate_input(call.request.messages, call.request.tools),
                output=call.request.max_output_tokens or self._usual_output_tokens,
            )
            for call in self._calls
        ]
        return not pending or (len(pending) < MAX_PARALLEL_CALLS and self._meter.has_room_after(pending))

    async def ask_directly(self, request: Completion, temperature: float) -> ModelExchange:
        """For an executor that runs in the controller."""
        await self._start_clock()
        return await asyncio.shield(self._detach(self._exchange(request, "main", temperature)))

    async def _start_clock(self) -> None:
        record = self._record
        if record.ready_at is None:
            record.ready_at = record.now()
            try:
                if self._admit:
                    await self._admit()
            finally:
                record.admitted_at = record.now()
        if not record.ending:
            record.clock.start()

    def _detach(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _serve(self, body: bytes, origin_of: Callable[[Completion], Origin] | None) -> AgentResponse:
        async with self._one_at_a_time:
            await self._start_clock()
            if self._record.ending:
                return ENDED
            try:
                request, size = self._history.share(parse_completion(body, foreign=origin_of is None))
            except BadBody as error:
                return self._refuse_body(str(error), foreign=origin_of is None)
            origin = origin_of(request) if origin_of else "foreign"
            exchange = await self._exchange(request if self._record.make_room(size) else Completion(), origin)
        if exchange.refused == "interrupted" and not self._record.ending:
            return reply_response(_CUT_OFF, request.stream)
        if exchange.reply and not self._record.ending:
            return reply_response(exchange.reply, request.stream)
        if exchange.fault and exchange.fault.kind == "context_overflow":
            return error_response(400, OVERFLOW, OVERFLOW_CODE)
        return ENDED if self._record.ending else error_response(502, "The model did not answer.")

    def _keep_refusal(self, cause: str, origin: Origin) -> ModelExchange:
        """It costs a step, which bounds how many of these are kept."""
        if refusal := self._meter.refusal():
            self._record.end(refusal.reason, refusal.detail)
        return self._keep(
            _OpenCall(origin, self._record.now()), fault=Fault(kind="bad_request", message=cause)
        )

    def _refuse_body(self, cause: str, *, foreign: bool) -> AgentResponse:
        self._keep_refusal(cause, "foreign" if foreign else "runtime")
        if not foreign:
            self._record.end("malformed_call" if self._record.agent_has_acted else "runtime_failed", cause)
        return error_response(400, cause)

    async def _exchange(
        self, request: Completion, origin: Origin, temperature: float | None = None
    ) -> ModelExchange:
        record, call = (
            self._record,
            _OpenCall(origin, self._record.now(), request, task=asyncio.current_task()),
        )
        if refusal := record.ending or self._meter.refusal():
            record.end(refusal.reason, refusal.detail)
            return self._keep(call, refused=refusal.reason)
        if origin == "main" and record.steps_left is not None:
            if not record.steps_left:  # kept, since it reports the results of the last calls
                record.interrupted.set()
                return self._keep(call, refused="interrupted")
            record.steps_left -= 1
        self._calls.append(call)
        record.calling = True
        try:
            reply = await self._send(call, temperature)
        except ModelError as error:
            fault = for_request(error.fault, request, record.dialect)
            exchange = self._keep(call, fault=fault)
            self._failed(call, fault)
            return exchange
        except asyncio.CancelledError:
            self._keep(call)
            raise
        finally:
            self._calls.remove(call)
            record.calling = bool(self._calls)
            call.heard.set()
        exchange = self._keep(call, self._history.adopt(reply, foreign=origin == "foreign"))
        if reply.stop == "content_filter" and origin != "foreign":
            record.end("content_filter", "the provider's content filter stopped the reply")
        return exchange

    async def _send(self, call: _OpenCall, temperature: float | None) -> Reply:
        request = call.request
        cap = request.max_output_tokens
        if request.original:
            temperature = request.original.settings.get("temperature")
        elif cap is not None and cap >= self._usual_output_tokens:
            cap = None  # a runtime asks for less as the window fills, and until then the model's own holds
        outgoing = ChatRequest(
            messages=request.messages,
            tools=request.tools,
            max_output_tokens=cap,
            temperature=temperature,
            earlier=self._history.earlier(request.messages),
            on_progress=call.heard.set,
            original=request.original,
        )
        try:
            return await self._chat.complete(outgoing, lambda retry: self._retrying(call, retry))
        except ModelError:
            raise
        except Exception as error:
            # Its text is left out, because nothing has scrubbed it of keys.
            message = f"the model client raised {type(error).__name__}"
            raise ModelError(Fault(kind="server", message=message)) from error

    def _retrying(self, call: _OpenCall, retry: Retry) -> None:
        call.retries.append(retry.fault)
        if call.origin == "foreign":
            return  # or the agent could buy time by drawing rate limits
        if self._record.ending:
            self._failed(call, retry.fault)
            if call.task:
                call.task.cancel()
            return
        call.heard.clear()
        seconds, until = retry.lost_seconds + retry.wait_seconds, self._record.now() + retry.wait_seconds
        if call.request.original:  # parallel calls that are held up together lose the same seconds
            seconds = max(0.0, min(seconds, until - self._refunded_until))
            self._refunded_until = max(until, self._refunded_until)
        self._record.clock.refund(seconds)

    def _failed(self, call: _OpenCall, fault: Fault) -> None:
        record = self._record
        if call.origin == "foreign" or fault.kind == "context_overflow":
            return
        reason = blame(fault, record.own_exchanges, self._given, is_verbatim=bool(call.request.original))
        if record.ending and record.ending.reason == "deadline" and not is_graded(reason):
            # The time went into a try that the endpoint then lost, so it was never the agent's.
            record.ending = Ending(reason, fault.message)
        record.end(reason, fault.message)

    def _keep(
        self,
        call: _OpenCall,
        reply: Reply | None = None,
        fault: Fault | None = None,
        refused: EndReason | None = None,
    ) -> ModelExchange:
        record, request = self._record, call.request
        exchange = ModelExchange(
            at=call.at,
            seconds=0 if refused else round(record.now() - call.at, 3),
            origin=call.origin,
            messages=request.messages,
            tools=request.tools,
            reply=reply,
            fault=fault,
            refused=refused,
            late=record.ending is not None and not refused,
            retries=tuple(call.retries),
            asked_model=request.asked_model,
        )
        record.log.append(exchange)
        if not refused:
            self._meter.charge(exchange)
        return exchange

    async def settle(self) -> None:
        """After the deadline, learn how the call in flight ends: a slow model is graded, a stall is not."""
        call, ending = next(iter(self._calls), None), self._record.ending
        if call is None or call.task is None or ending is None or ending.reason != "deadline":
            return
        if call.origin != "foreign":
            call.heard.clear()  # what came before the deadline does not rule out a stall since
            await self._check_for_stall(call, call.task, ending)
        tasks = [call.task, *(other.task for other in self._calls if other.task)]
        await asyncio.wait(tasks, timeout=LATE_REPLY_SECONDS)

    async def _check_for_stall(self, call: _OpenCall, task: asyncio.Task[Any], deadline: Ending) -> None:
        """The deadline stands if this request or another one is answered. If not, the endpoint is down.

        Whether it waited behind our own requests is settled afterwards, by `AttemptChat`.
        """
        record = self._record
        least, most = SILENCE_SECONDS
        patience = min(most, max(least, 2 * record.clock.charged))
        probe = self._detach(self._probe(call.heard, min(PROBE_AFTER_SECONDS, patience / 2)))
        try:
            if await _within(patience, call.heard):
                return
            cause = f"no word from the endpoint {patience:.0f} s after the deadline, nor to another request"
            record.ending = Ending("endpoint_down", cause)
            # A server with one slot can answer the probe only once the silent request has let go of it.
            task.cancel()
            await asyncio.wait([task])
            await asyncio.wait([probe], timeout=min(LATE_REPLY_SECONDS, patience))
            if probe.done() and probe.result():
                record.ending = deadline
        finally:
            probe.cancel()

    async def _probe(self, heard: asyncio.Event, after_seconds: float) -> bool:
        """It is no step of the run, so it counts against the budget alone."""
        await asyncio.sleep(after_seconds)
        try:
            reply = await self._chat.complete(PROBE)
        except ModelError:
            return False
        self._meter.budget.charge(spent_usd(reply.usage, reply.billed_usd, self._meter.prices))
        heard.set()
        return True

    async def aclose(self) -> None:
        """Cut off what is still in flight, which records it."""
        await cancel_all(*self._tasks)


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
