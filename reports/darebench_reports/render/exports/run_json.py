"""One run with its trace and the reasons for its score, as `show --json` and both APIs give it."""

from typing import Any

from darebench_core.evidence.derived.shown import shown_run
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, row_of
from darebench_core.trace.steps import build_trace
from darebench_core.values import sha256


def run_json(campaign: CampaignEvidence, run: Run, to_vendor: bool = False) -> dict[str, Any]:
    shown = shown_run(campaign, run, to_vendor=to_vendor)
    attempt = shown.attempt
    trace = build_trace(attempt.log if attempt else ())
    return row_of(run).model_dump(mode="json") | {
        "campaign": run.campaign,
        "detail": attempt and attempt.detail,
        "attempts": [
            {"number": end.record.number, "reason": end.record.reason, "spent_usd": end.record.spent_usd}
            for end in run.ends
        ],
        "sandbox": attempt and attempt.sandbox,
        "timings": attempt and attempt.timings,
        "trace": trace,
        "final_answer": trace.final_answer,
        "artifacts": [
            {"path": file.path, "bytes": len(file.data), "sha256": sha256(file.data)}
            for file in shown.written
        ],
        "scoring": shown.reasons,
        "findings": shown.override or shown.verdict,
    }
