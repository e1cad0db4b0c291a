"""Accounts for skipped runs: the signed rule, played over the scores as they stood, must skip just those."""

from darebench_auditor.verify.result import Tally
from darebench_core.evidence.derived.decisions import (
    as_it_stood,
    bounds_of_run,
    rule_of,
    run_id_of,
    scores_from,
)
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import row_of


def check_decision(campaign: CampaignEvidence, tally: Tally) -> None:
    if (decision := campaign.decision) is None:
        return
    bounds = {}
    for run in campaign.runs():
        tally.skipped += row_of(run).status == "skipped"
        if standing := decision.used.get(run.model.alias, {}).get(run.id):
            bounds[run.id] = bounds_of_run(as_it_stood(run, standing))
    plan, rule = campaign.plan, rule_of(campaign, decision.baseline)
    answer = rule.replay(scores_from(plan, bounds))
    needed = {
        alias: {run_id_of(plan, alias, draw) for draw in rule.draws(0, depth)}
        for alias, depth in rule.depths.items()
    }
    if answer != decision.answer or needed != {alias: set(runs) for alias, runs in decision.used.items()}:
        tally.blame("changed", decision.key, "it does not follow from the plan's rule and the stored scores")
