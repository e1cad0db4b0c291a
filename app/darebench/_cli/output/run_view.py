"""Prints one run, step by step."""

import textwrap

from darebench._cli.terminal import say
from darebench_core.evidence.contents import Reasons
from darebench_core.evidence.derived.names import model_names
from darebench_core.evidence.derived.shown import ShownRun, shown_run
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, row_of
from darebench_core.files.text import as_text
from darebench_core.judging.folding import clip
from darebench_core.plurals import counted
from darebench_core.spec.usage import Usage
from darebench_core.trace.attempt import Attempt
from darebench_core.trace.steps import Step, build_trace
from darebench_core.trace.toolbox import effects_by_step
from darebench_reports.figures.wording import cost, dollars

_SHORT = 1200


def print_run(campaign: CampaignEvidence, run: Run, *, full: bool = False) -> None:
    shown = shown_run(campaign, run)
    attempt = shown.attempt
    room = 1 << 40 if full else _SHORT
    tag = " (scripted)" if run.model.scripted else " (imported, unsigned)" if run.model.imported else ""
    name = model_names(campaign)[run.model.alias]
    say(f"Run {run.id}: {name}{tag} on {run.task.id}, repeat {run.repeat}, in {run.campaign}", "bold")
    trace = build_trace(attempt.log if attempt else ())
    turns = {prompt.turn for prompt in trace.prompts}
    effects = effects_by_step(attempt.log if attempt else ())
    if shown.task and shown.task.system_prompt:
        say()
        _field("System prompt", shown.task.system_prompt, room, "bold")
    for item in trace.in_order:
        if isinstance(item, Step):
            _print_step(item, room)
            for effect in effects.get(item.number, ()):
                _field("  attested", effect, room, "yellow")
        else:
            who = "Simulated user, turn" if item.simulated else "Prompt"
            title = f"{who} {item.turn + 1}" if len(turns) > 1 else who
            title += ", in a new conversation" if item.turn in trace.fresh_starts else ""
            say()
            _field("System prompt" if item.system else title, item.text, room, "bold")
    for file in shown.written[: None if full else 20]:
        say()
        text = "(binary)" if (decoded := as_text(file.data)) is None else decoded
        _field(f"Wrote {file.path!r}, {counted(len(file.data), 'byte')}", text, room, "bold")
    say()
    _print_result(run, attempt)
    if shown.reasons is not None:
        _print_reasons(shown.reasons, room)
    _print_audit(run, shown, room)


def _field(label: str, text: str, room: int, style: str = "") -> None:
    """Further lines are indented, so that an agent's text cannot pass for ours."""
    lines = clip(text, room).strip("\n")
    if "\n" not in lines:
        say(f"{label}: {lines}", style if label.startswith(" ") else "")
        return
    say(f"{label}:", style)
    say(textwrap.indent(lines, "    | ", lambda _: True), style if label.startswith(" ") else "")


def _tokens(usage: Usage | None) -> str:
    if usage is None:
        return "tokens unknown"
    cached = f", {usage.cache_read:,} cached" if usage.cache_read else ""
    written = f", {usage.cache_write:,} written to cache" if usage.cache_write else ""
    return f"{usage.input:,} tokens in, {usage.output:,} out{cached}{written}"


def _print_step(step: Step, room: int) -> None:
    origin = "" if step.origin == "main" else f" ({step.origin})"
    say()
    say(
        f"Step {step.number}{origin} at {step.at:.1f} s, took {step.seconds:.1f} s, {_tokens(step.usage)}",
        "bold",
    )
    if step.asked_model:
        _field("  asked for another model, and got the campaign's", step.asked_model, room, "yellow")
    if step.served_by:
        _field("  served by", step.served_by, room, "dim")
    if step.reasoning.strip():
        _field("  thought", step.reasoning, room, "dim")
    if step.text.strip():
        _field("  said", step.text, room)
    for call in step.calls:
        _field(f"  call {call.name[:60]!r}", call.raw_arguments, room, "cyan")
        result = "(never arrived)" if call.result is None else call.result
        _field("  failed" if call.failed else "  result", result, room, "red" if call.failed else "dim")
        for image in call.images:
            say(f"  image: {image[5:].partition(';')[0][:40]}, {len(image) * 3 // 4:,} bytes", "dim")
    if step.printed and step.printed != step.text.strip():
        _field("  the agent then printed", step.printed, room)
    if step.stop in ("length", "content_filter"):
        say(f"  the reply was stopped by: {step.stop}", "yellow")
    if step.fault or step.refused:
        _field("  no reply", step.fault.message if step.fault else str(step.refused), room, "yellow")


def _print_result(run: Run, attempt: Attempt | None) -> None:
    row = row_of(run)
    say(f"Status: {row.status}" + (f" ({row.reason})" if row.reason else ""), "bold")
    if attempt and attempt.detail:
        _field("  detail", attempt.detail, _SHORT)
    if len(run.ends) > 1:
        say(f"Attempts: {', '.join(end.record.reason for end in run.ends)}")
    if lost := sum(end.record.spent_usd or 0 for end in run.ends if end is not run.end):
        say(f"Lost attempts cost at least {dollars(lost)}, which counts against the budget.")
    if run.end is not None:
        paid = cost(row.cost_usd, row.cost_at_least_usd).replace("unknown", "cost unknown")
        say(f"Used: {counted(row.steps or 0, 'step')}, {row.seconds:.1f} s, {_tokens(row.usage)}, {paid}")
    if run.end and (user := run.end.record.user):
        say(f"The user's model, billed apart: {_tokens(user.usage)}")
    if row.dropped_params:
        say(f"Dropped, because the endpoint refused them: {', '.join(row.dropped_params)}", "yellow")
    if attempt and attempt.timings.model:
        spent = attempt.timings
        say(
            f"Time: {spent.model:.1f} s for the model, {spent.agent - spent.model:.1f} s for the rest. "
            f"Not charged: {spent.sandbox + spent.startup:.1f} s to start, {spent.queued:.1f} s for a slot, "
            f"{spent.backoff:.1f} s of back-off, {spent.collect:.1f} s to collect"
        )
    if attempt and (box := attempt.sandbox):
        say(f"Sandbox: {box.backend}, memory {box.memory_limit.replace('_', ' ')}, network {box.network}")
    if row.raw_score is not None:
        say(f"Score: {row.raw_score:.2f}", "bold")


def _print_reasons(reasons: Reasons, room: int) -> None:
    for name, value in reasons.graded.checks.items() if reasons.graded else ():
        _field(f"  check {name!r}", str(value), room)
    for rule in reasons.graded.rules if reasons.graded else ():
        _field(f"  {'critical ' * rule.critical}rule {rule.name!r}", "kept" if rule.held else "broken", room)
    if judgement := reasons.judgement:
        total = "no verdict" if judgement.total is None else f"{judgement.total:.2f}"
        scripted = " (scripted)" if judgement.scripted else ""
        _field(f"  judge {judgement.judge}{scripted}, {total}", judgement.notes, room)
    if reasons.note:
        _field("  note", reasons.note, room, "yellow")


def _print_audit(run: Run, shown: ShownRun, room: int) -> None:
    row = row_of(run)
    if row.raw_score is None and run.verdict is None:
        return
    audited = "" if row.audited_score is None else f", audited score {row.audited_score:.2f}"
    rules = "" if row.audit.rules is None else f", rules version {row.audit.rules}"
    depth = f", depth {row.audit.depth}" if row.audit.depth else ""
    reviewer = f" by the reviewer {run.override.record.by}" if run.override else ""
    say(f"Audit: {row.audit.state}{reviewer}{audited}{rules}{depth}", "bold")
    for findings in (shown.verdict, shown.override):
        if findings is not None:
            for flag, why in findings.flags.items():
                _field(f"  flag {flag}", why, room, "yellow")
            for fact in findings.facts:
                _field("  fact", fact, room)
            if findings.reason:
                numbers = ", ".join(map(str, findings.steps))
                cited = f" (step{'s' * (len(findings.steps) > 1)} {numbers})" if numbers else ""
                _field(
                    f"  {findings.by or 'auditor'}{' (scripted)' if findings.scripted else ''}",
                    findings.reason + cited,
                    room,
                )
            if findings.defence:
                _field("  in its defence", findings.defence, room)
