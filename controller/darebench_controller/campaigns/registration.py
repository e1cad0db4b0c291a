"""Registering a trial, and holding every later run to what was registered.

The commitment is a signed record that names the first plan's hash. That plan names each task by the hash
of its salted pack, so it binds the tasks and their seeds, and reveals neither.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from darebench_controller.campaigns.blinding import blind, departure, draw_blinds
from darebench_controller.campaigns.data_hosts import recipients, require_inside
from darebench_controller.campaigns.plan import accept, settings_of, stored_campaign
from darebench_controller.campaigns.submission import Submission
from darebench_controller.workers.host import Host
from darebench_controller.workers.recorder import Recorder
from darebench_core.errors import BadInput
from darebench_core.evidence import identity, layout
from darebench_core.evidence.contents import Identity, Settings
from darebench_core.evidence.derived.cutoffs import listing
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.records import Cutoff, Registration, Reveal
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.site import Site
from darebench_core.spec.task import Task
from darebench_core.spec.trial import Recipient
from darebench_core.telemetry.progress import Watcher

_SAME_FOR_ALL = ("tools", "skills", "instructions", "concurrency", "executor")


def register(host: Host, submission: Submission) -> tuple[Recipient, ...]:
    """Nothing is run. Registering the same trial again changes nothing."""
    campaign = submission.campaign
    if campaign.trial is None:
        remedy = "Add, for example, trial: {terms: [{workload: text, min_accuracy: 70}]}"
        raise BadInput("is required to register a trial", field="trial", remedy=remedy)
    _require_fair(submission)
    stored = stored_campaign(host.evidence, campaign.name)
    if stored is not None and stored.settings().blinds is None:
        remedy = "A trial is registered before anything runs, so give it a new name."
        raise BadInput(f"{campaign.name} is already a campaign in this store", field="name", remedy=remedy)
    blinded = _blinded(host.site, submission, stored)
    found = _checked_recipients(host, blinded.campaign, blinded.tasks)
    if stored is None:
        accept(blinded, host.evidence, host.ledger, "register")
        stored = host.evidence.open(campaign.name)
    registration = Registration(
        campaign=campaign.name,
        plan=stored.plans[0].digest,
        trial=campaign.trial,
        vendors=len(campaign.models),
        tasks=len(submission.tasks),
        repeats=campaign.repeats,
        limits=campaign.limits,
        timeout_multiplier=campaign.timeout_multiplier,
        concurrency=campaign.concurrency,
        by=submission.by,
    )
    host.ledger.append(registration)
    Recorder(host.ledger, stored, len(stored.epochs)).seal()
    return found


def as_registered(host: Host, submission: Submission, watcher: Watcher) -> Submission:
    """The submission to run: blinded if it is a trial, and refused if it departs from the registration."""
    name = submission.campaign.name
    stored = stored_campaign(host.evidence, name)
    if stored is None or stored.registration is None:
        if submission.campaign.trial is not None:
            remedy = "Run `darebench trial register FILE`, and give the vendors the commitment first."
            raise BadInput(f"{name} has not been registered", field="trial", remedy=remedy)
        return submission
    blinded = _blinded(host.site, submission, stored)
    for each in _checked_recipients(host, blinded.campaign, blinded.tasks):
        watcher.note(f"Task data goes to {each}.")
    return blinded


def require_standing(host: Host, stored: CampaignEvidence) -> None:
    """A resume takes its addresses from the operator's file, which may have changed since."""
    if stored.registration is not None:
        settings = stored.settings()
        campaign = settings.campaign.with_specs(host.site.resolve)
        if _images(host.site, campaign) != settings.images:
            raise departure("a vendor's serving image")
        if campaign.trial and campaign.trial.on_prem_only:
            found = recipients(host, campaign, {server.name for server in host.site.mcp_servers})
            if not all(each.inside for each in found):  # only then does it matter which of them the tasks use
                tasks = (stored.task(planned.pack) for planned in stored.plan.tasks)
                _checked_recipients(host, campaign, tasks)


def reveal(host: Host, name: str, by: str) -> None:
    """It also fixes the records on which the terms are decided. Revealing again changes nothing."""
    stored = host.evidence.open(name)
    stored.require_trial()
    if stored.blind:
        cutoffs = {alias: _cut_off(host, stored, alias) for alias in stored.aliases}
        host.ledger.append(Reveal(campaign=name, by=by, cutoffs=cutoffs))
    host.ledger.seal(name, layout.campaign_scope(name))


def _cut_off(host: Host, stored: CampaignEvidence, alias: str) -> str:
    """The reveal names it in place of a seal, so that bundles still match the seal that `run` printed."""
    cutoff = Cutoff(campaign=stored.name, alias=alias, number=1, runs=listing(stored, alias))
    while (written := host.ledger.append(cutoff)) is None:
        cutoff = cutoff.model_copy(update={"number": cutoff.number + 1})
    return written.digest


def _blinded(site: Site, submission: Submission, stored: CampaignEvidence | None) -> Submission:
    registered = stored.settings(1) if stored else None
    blinded = blind(submission, (registered and registered.blinds) or draw_blinds(submission))
    blinded = replace(blinded, images=_images(site, blinded.campaign))
    if registered is not None:
        changed = identity.differences(_commitments(registered), _commitments(settings_of(blinded, stored)))
        if changed:
            raise departure(changed[0])
    return blinded


def _commitments(settings: Settings) -> Identity:
    """All that a trial fixes. Addresses, keys, the back end and the budget may still change."""
    campaign, blinds = settings.campaign, settings.blinds
    assert blinds is not None
    fields = campaign.model_dump(mode="json", include={"trial", "repeats", "concurrency", "audit", "image"})
    for place in ("judge", "meta_judge", "user"):
        fields[place] = (spec := getattr(campaign, place)) and identity.model_identity(spec)
    for name, alias in blinds.vendors.items():
        model = next(model for model in campaign.models if model.name == alias)
        parts = model.model_dump(mode="json", include={"prices", "concurrency"}) | settings.models[alias]
        fields |= {f"model {name}: {part}": value for part, value in parts.items()}
        fields[f"model {name}: image"] = settings.images.get(alias)
    fields |= {f"task {name}": settings.tasks[label].content for name, label in blinds.tasks.items()}
    for name, label in blinds.tasks.items():
        if campaign.trial and (named := campaign.trial.named_among((settings.labels or {}).get(label, ()))):
            fields[f"task {name}: labels"] = named
    return settings.runtime | {name: identity.digest_of(value) for name, value in fields.items()}


def _require_fair(submission: Submission) -> None:
    campaign = submission.campaign
    models = [model for model in campaign.models if model.script is None]
    for field in _SAME_FOR_ALL:
        if other := next((m for m in models if getattr(m, field) != getattr(models[0], field)), None):
            cause = f"differs between {models[0].name} and {other.name}, and a trial treats all alike"
            raise BadInput(cause, field=f"models.{field}", remedy="Give every vendor the same value.")
    assert campaign.trial is not None
    for index, term in enumerate(campaign.trial.terms):
        if not any(term.covers(task.workload, task.labels) for task in submission.tasks):
            part, remedy = "" if term.labels else ".workload", "Add such tasks, or change the term."
            raise BadInput(f"no task is {term.subject}", field=f"trial.terms[{index}]{part}", remedy=remedy)
        if term.max_cost_usd is not None and (unpriced := next((m for m in models if not m.prices), None)):
            cause = f"cannot be decided, since {unpriced.name} has no prices"
            raise BadInput(
                cause, field=f"trial.terms[{index}].max_cost_usd", remedy="Give every vendor prices."
            )


def _images(site: Site, campaign: Campaign) -> dict[str, str]:
    images = {}
    for model in campaign.models:
        if model.endpoint and (image := site.endpoint(model.endpoint).image):
            if not (digest := re.search(r"@(sha256:[0-9a-f]{64})$", image)):
                cause = f"the image of the endpoint {model.endpoint} is a tag, which can be moved"
                raise BadInput(cause, field="models.endpoint", remedy="Pin it as NAME@sha256:DIGEST.")
            images[model.name] = digest[1]
    return images


def _checked_recipients(host: Host, campaign: Campaign, tasks: Iterable[Task]) -> tuple[Recipient, ...]:
    found = recipients(host, campaign, {server.name for task in tasks for server in task.mcp_servers})
    if campaign.trial and campaign.trial.on_prem_only:
        require_inside(found)
    return found
