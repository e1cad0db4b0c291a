"""What a vendor checks beyond hashes and signatures: that the trial which ran is the one that was registered.

The buyer holds the signing keys, so validly signed records can still break the commitment.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from darebench_auditor.verify import Discrepancy, Holding, Verification, verify_campaign
from darebench_auditor.verify.bundle import MANIFEST, BundleStore, scopes_of
from darebench_core.evidence import layout
from darebench_core.evidence.derived.cutoffs import cut_at_reveal
from darebench_core.evidence.objects import Objects
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.records import Entry, Plan, Registration
from darebench_core.evidence.runs import Run
from darebench_core.signing.keys import Trust
from darebench_core.signing.problems import Altered
from darebench_core.spec.outcomes import is_graded


@dataclass(frozen=True)
class CheckedBundle:
    verification: Verification
    campaign: CampaignEvidence | None = None  # only if it verifies
    runs: Sequence[Run] = ()


def verify_bundle(
    store: BundleStore, trust: Trust, seal: str | None, commitment: str | None
) -> CheckedBundle:
    """`commitment` is the digest of the registration that the vendor was given beforehand."""
    name, alias = store.manifest.campaign, store.manifest.alias
    holding = Holding(frozenset([alias]), lambda _: True, store.manifest.other_heads)
    verification = verify_campaign(store, trust, name, seal, holding)
    held = scopes_of(name, alias)
    problems = [
        _problem("added", key, "it is no part of this vendor's trial")
        for key in store.keys("")
        if not key.startswith(held)
    ]
    # Such a head would stand in for seals that were taken away, and --seal would still match.
    if not store.manifest.other_heads.keys().isdisjoint(held):
        problems.append(_problem("changed", MANIFEST, "it gives the vendor's own seal as a rival's"))
    if verification.ok and not problems:
        try:
            campaign = CampaignEvidence(Objects(store, trust), name, packs_withheld=True)
            runs = list(campaign.runs(alias)) if alias in campaign.aliases else []
            problems = list(_breaches(campaign, alias, runs, commitment))
        except Altered as problem:
            problems = [_problem(problem.kind, problem.key, problem.detail)]
        if not problems:
            return CheckedBundle(verification, campaign, runs)
    return CheckedBundle(
        verification.model_copy(update={"ok": False, "problems": (*verification.problems, *problems)})
    )


def _problem(kind: str, key: str, detail: str) -> Discrepancy:
    return Discrepancy.model_validate({"kind": kind, "key": key, "detail": detail})


def _breaches(
    campaign: CampaignEvidence, alias: str, runs: list[Run], commitment: str | None
) -> Iterator[Discrepancy]:
    registered = campaign.registration
    if registered is None or not runs:
        yield _problem(
            "removed", layout.campaign_scope(campaign.name), f"no registered trial includes {alias}"
        )
        return
    if commitment not in (None, registered.digest):
        yield _problem("changed", registered.record.key, "it is not the commitment that you were given")
    first = campaign.plans[0]
    if first.digest != registered.record.plan:
        yield _problem("changed", first.record.key, "it is not the plan that was registered")
    promised, plan = registered.record, first.record
    size = (len(plan.models), len(plan.tasks), plan.repeats)
    if size != (promised.vendors, promised.tasks, promised.repeats):
        yield _problem("changed", plan.key, "its numbers of vendors, tasks and repeats are not as registered")
    for later in campaign.plans[1:]:
        if _binding(campaign, later.record, alias) != _binding(campaign, first.record, alias):
            yield _problem(
                "changed", later.record.key, "its tasks, repeats or prices are not the registered ones"
            )
    cut_at_reveal(campaign, runs)  # raises if a record that the terms were decided on is gone
    for run in runs:
        yield from _run_breaches(run, registered.record)


def _binding(campaign: CampaignEvidence, plan: Plan, alias: str) -> object:
    scope = layout.model_scope(campaign.name, alias)
    entries = [
        campaign.objects.record(
            layout.numbered_key(scope, "entries", model.entry), Entry, model.entry_digest
        ).record
        for model in plan.models
        if model.alias == alias
    ]
    return (
        plan.tasks,
        plan.repeats,
        [(entry.prices, entry.vision, entry.executor, entry.image) for entry in entries],
    )


def _run_breaches(run: Run, registration: Registration) -> Iterator[Discrepancy]:
    if not run.starts and not run.not_applicable:
        key = layout.run_key(layout.model_scope(run.campaign, run.model.alias), run.id, "start", 1)
        yield _problem("removed", key, f"the registered run of {run.task.id} was dropped, or never begun")
    for start in (found.record for found in run.starts):
        if start.task_pack != run.task.pack:
            yield _problem("changed", start.key, f"it ran another task than the registered {run.task.id}")
        if start.at < registration.at:
            yield _problem("changed", start.key, "it began before the trial was registered")
    for end in [found.record for found in run.ends if is_graded(found.record.reason)][1:]:
        yield _problem("added", end.key, "the run already had a result")
    for number, score in enumerate((found.record for found in run.scores), 1):
        if (score.task_pack, score.scoring) != (run.task.pack, run.task.scoring):
            yield _problem("changed", score.key, "its grader, rubric or judge is not the registered one")
        if number > 1 and run.scores[number - 2].record.value is not None:
            yield _problem("added", score.key, "the run already had a score")
