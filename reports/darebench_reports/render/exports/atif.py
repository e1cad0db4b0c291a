"""A run as an ATIF v1.8 trajectory, the format that Harbor writes and Inspect Scout reads."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.metadata import version

from darebench_core.evidence.derived.names import model_names
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, row_of
from darebench_core.spec.usage import Prices, Usage, spent_usd
from darebench_core.trace.exchanges import DEFAULT_DIALECT, Prompted
from darebench_core.trace.steps import Call, Step, build_trace
from darebench_core.values import JsonObject, sha256
from darebench_reports.analysis.notes import UNSIGNED
from darebench_reports.data.media import picture_at


def atif_files(campaign: CampaignEvidence, run: Run) -> dict[str, bytes]:
    """The trajectory and the images that it names, by relative path. A run with no trace gives none."""
    if run.end is None or run.start is None:
        return {}
    trace = build_trace(campaign.attempt(run.end.record).log)
    imported = run.model.imported
    began = None if imported else run.start.record.at
    files: dict[str, bytes] = {}
    steps = [
        {"step_id": number, "timestamp": _time(began, item.at)}
        | (_prompt(item) if isinstance(item, Prompted) else _step(item, run.model.prices, files))
        for number, item in enumerate(trace.in_order, 1)
    ]
    if not steps:
        return {}
    row = row_of(run)
    totals = {f"total_{name}": value for name, value in _metrics(row.usage, row.cost_usd).items()}
    task = {"family": run.task.family, "category": run.task.category, "grading_type": run.task.grading_type}
    trajectory = {
        "schema_version": "ATIF-v1.8",
        "session_id": run.id,
        "agent": {
            "name": f"darebench/{run.model.executor}",
            "version": version("darebench"),
            "model_name": model_names(campaign)[run.model.alias],
        },
        "steps": [_known(step) for step in steps],
        "notes": f"These results are {UNSIGNED}." if imported else None,
        "final_metrics": totals | {"total_steps": len(steps)},
        "extra": {
            "campaign": run.campaign,
            "unsigned": imported,
            "run": row.model_dump(mode="json"),
            "task": _known(task),
            "dialect": trace.prompts[0].dialect if trace.prompts else DEFAULT_DIALECT,
        },
    }
    return files | {f"{run.id}.json": json.dumps(_known(trajectory), indent=2).encode() + b"\n"}


def _known(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}


def _time(began: datetime | None, at: float) -> str | None:
    return (began + timedelta(seconds=at)).isoformat() if began else None


def _prompt(prompt: Prompted) -> JsonObject:
    extra = prompt.model_dump(include={"printed", "simulated"}) or None
    if prompt.conversation:
        extra = (extra or {}) | {"conversation": prompt.conversation}
    return {"source": "system" if prompt.system else "user", "message": prompt.text, "extra": extra}


def _step(step: Step, prices: Prices | None, files: dict[str, bytes]) -> JsonObject:
    results = [_result(call, files) for call in step.calls if call.result is not None]
    metrics = _metrics(step.usage, spent_usd(step.usage, step.billed_usd, prices))
    if step.usage and step.usage.cache_write:
        metrics["extra"] = {"cache_creation_input_tokens": step.usage.cache_write}
    fault = step.fault.kind if step.fault else None
    about = {
        "step": step.number,
        "origin": step.origin,
        "nudged": step.nudged or None,
        "printed": step.printed or None,
        "asked_model": step.asked_model,
        "stop": step.stop,
        "fault": fault,
        "refused": step.refused,
    }
    return {
        "source": "agent",
        "message": step.text,
        "reasoning_content": step.reasoning or None,
        "tool_calls": [_call(call) for call in step.calls] or None,
        "observation": {"results": results} if results else None,
        "metrics": metrics or None,
        "extra": _known(about),
    }


def _call(call: Call) -> JsonObject:
    broken = {"extra": {"raw_arguments": call.raw_arguments}} if call.arguments is None else {}
    return {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments or {}} | broken


def _result(call: Call, files: dict[str, bytes]) -> JsonObject:
    images = list(_images(call, files))
    content = [{"type": "text", "text": call.result}, *images] if images else call.result
    return {"source_call_id": call.id, "content": content, "extra": {"failed": call.failed}}


def _images(call: Call, files: dict[str, bytes]) -> Iterator[JsonObject]:
    for picture in filter(None, map(picture_at, call.images)):
        path = f"images/{sha256(picture.data)[:20]}.{picture.kind}"
        files[path] = picture.data
        yield {"type": "image", "source": {"media_type": picture.media_type, "path": path}}


def _metrics(usage: Usage | None, usd: float | None) -> JsonObject:
    """ATIF's prompt tokens include the cached ones, and ours do not."""
    if usage is None:
        return _known({"cost_usd": usd})
    counts = {
        "prompt_tokens": usage.total - usage.output,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
    }
    return _known(counts | {"cost_usd": usd})
