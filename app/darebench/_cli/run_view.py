"""One run, step by step, for a terminal and as JSON."""

import textwrap
from typing import Any

from darebench._cli.terminal import say
from darebench_core.attempt import Attempt
from darebench_core.evidence.contents import Reasons
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, row_of
from darebench_core.judging.folding import clip, written_files
from darebench_core.plurals import counted
from darebench_core.trace import Step, build_trace
from darebench_core.usage import Usage
from darebench_core.values import sha256
from darebench_core.workspace import File
from darebench_reports.wording import dollars

_SHORT = 1200


def _attempt(campaign: CampaignEvidence, run: Run) -> Attempt | None:
    """The attempt that counts, or else the last, which says why there is no score."""
    end = run.end or (run.ends[-1] if run.ends else None)
    return campaign.attempt(end.record) if end else None


def _written(campaign: CampaignEvidence, run: Run, attempt: Attempt | None) -> list[File]:
    if attempt is None or attempt.workspace is None or run.start is None:
        return []
    return written_files(campaign.task(run.start.record.task_pack), attempt.workspace)


def run_json(campaign: CampaignEvidence, run: Run) -> dict[str, Any]:
    attempt = _attempt(campaign, run)
    trace = build_trace(attempt.log if attempt else ())
    decision = run.override or run.verdict
    return row_of(run).model_dump(mode="json") | {
        "campaign": run.campaign,
        "detail": attempt and attempt.detail,
        "attempts": [{"number": end.record.number, "reason": end.record.reason} for end in run.ends],
        "sandbox": attempt and attempt.sandbox,
        "timings": attempt and attempt.timings,
        "trace": trace,
        "final_answer": trace.final_answer,
        "artifacts": [
            {"path": file.path, "bytes": len(file.data), "sha256": sha256(file.data)}
            for file in _written(campaign, run, attempt)
        ],
        "scoring": run.score and campaign.reasons(run.score.record),
        "findings": decision and campaign.findings(decision.record),
    }


def print_run(campaign: CampaignEvidence, run: Run, *, full: bool = False) -> None:
    attempt = _attempt(campaign, run)
    room = 1 << 40 if full else _SHORT
    tag = " (scripted)" if run.model.scripted else " (imported, unsigned)" if run.model.imported else ""
    say(
        f"Run {run.id}: {run.model.alias}{tag} on {run.task.id}, repeat {run.repeat}, in {run.campaign}",
        "bold",
    )
    trace = build_trace(attempt.log if attempt else ())
    for prompt in trace.prompts:
        say()
        _field(f"Prompt {prompt.turn + 1}" if len(trace.prompts) > 1 else "Prompt", prompt.text, room, "bold")
        for step in trace.steps:
            if step.turn == prompt.turn:
                _print_step(step, room)
    for file in _written(campaign, run, attempt)[: None if full else 20]:
        say()
        text = "(binary)" if b"\0" in file.data else file.data.decode(errors="replace")
        _field(f"Wrote {file.path!r}, {counted(len(file.data), 'byte')}", text, room, "bold")
    say()
    _print_result(run, attempt)
    if run.score is not None:
        _print_reasons(campaign.reasons(run.score.record), room)
    _print_audit(campaign, run, room)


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
    if run.end is not None:
        cost = "cost unknown" if row.cost_usd is None else dollars(row.cost_usd)
        say(f"Used: {counted(row.steps or 0, 'step')}, {row.seconds:.1f} s, {_tokens(row.usage)}, {cost}")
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
    if judgement := reasons.judgement:
        total = "no verdict" if judgement.total is None else f"{judgement.total:.2f}"
        scripted = " (scripted)" if judgement.scripted else ""
        _field(f"  judge {judgement.judge}{scripted}, {total}", judgement.notes, room)
    if reasons.note:
        _field("  note", reasons.note, room, "yellow")


def _print_audit(campaign: CampaignEvidence, run: Run, room: int) -> None:
    row = row_of(run)
    if row.raw_score is None:
        return
    audited = "" if row.audited_score is None else f", audited score {row.audited_score:.2f}"
    say(f"Audit: {row.audit.state}{audited}", "bold")
    for decision in (run.verdict, run.override):
        if decision is not None:
            findings = campaign.findings(decision.record)
            for flag, why in findings.flags.items():
                _field(f"  flag {flag}", why, room, "yellow")
            if findings.reason:
                _field(
                    f"  {findings.by or 'auditor'}{' (scripted)' if findings.scripted else ''}",
                    findings.reason,
                    room,
                )
