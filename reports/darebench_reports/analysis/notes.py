"""What a reader must know before trusting a figure: what is missing, stands in, or differs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from darebench_core.evidence.contents import Identity, Settings
from darebench_core.evidence.identity import shared_identity
from darebench_core.plurals import counted
from darebench_reports.data.audit_depth import AuditCoverage
from darebench_reports.data.results import Results
from darebench_reports.figures.wording import dollars, listed, tokens

UNSIGNED = "imported and unsigned. Nothing proves who ran them or that they are unchanged"

# What a campaign can set for one model and not for another, other than which model and agent it is.
SETTINGS = ("reasoning", "params", "context_window", "max_output_tokens", "tools", "skills", "instructions")
_SET_UP = ("executor", *SETTINGS)


def caveats(models: Sequence[Results], *, own_tasks: bool = True, as_zero: bool = False) -> list[str]:
    """`own_tasks` says that each model's figures cover all its tasks, and not only those that it shares.

    `as_zero` says that the figures count a run with no score as 0.
    """
    return [
        *_stopping(models),
        *_provenance(models),
        *_audit(models, starred=own_tasks),
        *_gaps(models, as_zero=as_zero),
        *(_coverage(models) if own_tasks else ()),
        *_unknowns(models),
        *_dropped(models),
        *_user(models),
        *differences(models),
    ]


def _names(models: Sequence[Results], test: Callable[[Results], object]) -> str:
    return listed(model.name for model in models if test(model))


def _stopping(models: Sequence[Results]) -> Iterator[str]:
    yield from dict.fromkeys(model.decision.sentence for model in models if model.decision)
    if where := listed(
        f"{model.name} ({model.skipped_runs:,} skipped)" for model in models if model.skipped_runs
    ):
        yield f"Skipped runs are left out, so these models' figures come from a random sample: {where}."
        yield (
            "Runs tend to stop when one side has been lucky, so a lead may read slightly high, and a model "
            "that is behind slightly low. Accuracy's intervals and comparisons allow for that."
        )


def _provenance(models: Sequence[Results]) -> Iterator[str]:
    if names := _names(models, lambda model: model.unsigned):
        yield f"The results of {names} are {UNSIGNED}."
    if names := _names(models, lambda model: model.scripted):
        yield f"Scripted baselines are not models, and stay off frontiers and recommendations: {names}."
    campaigns = [model.settings.campaign for model in models if model.settings]
    if any(campaign.judge and campaign.judge.script for campaign in campaigns):
        yield "The judge is scripted, not a model: judged scores show only that the harness works."
    if any(campaign.meta_judge and campaign.meta_judge.script for campaign in campaigns):
        yield "The meta-judge is scripted, not a model."
    if runs := sum(fact.network_unproven for model in models for fact in model.facts):
        yield f"The sandbox's network block was not proven for {counted(runs, 'run')}."
    if erased := sorted({model.entry.campaign for model in models if model.erased}):
        yield f"The content of {listed(erased)} was erased: scores stand, but traces and settings are gone."


def _audit(models: Sequence[Results], *, starred: bool) -> Iterator[str]:
    facts = [fact for model in models for fact in model.facts if fact.raw is not None]
    states = Counter(fact.audit for fact in facts)
    if runs := states["unaudited"]:
        yield f"Raw scores stand in{' (*)' if starred else ''} for {counted(runs, 'run')} not audited yet."
    if runs := states["pending"]:
        ends = " A range runs from removing that credit to upholding it." if starred else ""
        yield (
            f"No credit counts yet for {counted(runs, 'run')} flagged and awaiting a verdict.{ends} "
            "A meta-judge or `darebench review` settles it."
        )
    if depth := AuditCoverage.of((fact.raw, fact.audit, fact.depth) for fact in facts).sentence:
        yield depth
    shallow = _names(models, lambda model: model.audit.depth == "rules" and model.audit.credited_runs)
    if shallow and (deep := _names(models, lambda model: model.audit.depth == "model")):
        yield f"The audit's depth differs: model for {deep}, and rules for {shallow}."


def _gaps(models: Sequence[Results], *, as_zero: bool) -> Iterator[str]:
    missing = {model.name: sum(task.missing for task in model.tasks.values()) for model in models}
    if total := sum(missing.values()):
        where = listed(f"{name} ({number:,})" for name, number in missing.items() if number)
        treated = "counted as 0 here" if as_zero else "left out of averages, and 0 in rankings and frontiers"
        yield f"No score for {counted(total, 'run')}, {treated}: {where}."


def _coverage(models: Sequence[Results]) -> Iterator[str]:
    scored = {frozenset(t.task for t in model.tasks.values() if t.score is not None) for model in models}
    if len(scored - {frozenset()}) > 1:
        yield (
            "Each model's averages cover its own tasks, which differ. "
            "Frontiers, comparisons and recommendations use shared tasks only."
        )


def _unknowns(models: Sequence[Results]) -> Iterator[str]:
    real = [model for model in models if not model.scripted]
    if runs := sum(fact.raw is not None and fact.usage is None for model in real for fact in model.facts):
        yield (
            f"Token usage is unknown for {counted(runs, 'run')}. A figure marked ≥ is a lower bound, "
            "from the requests that are known. One with a smaller n leaves those runs out."
        )
    if names := _names(real, lambda model: model.prices is None and not model.priced):
        yield f"Cost is unknown without prices: {names}."
    if names := _names(real, lambda model: model.prices and model.cost_basis == "reference"):
        yield (
            f"Cost is a hosted reference price for {names}. `--hardware FILE` gives the cost on your server."
        )


def _user(models: Sequence[Results]) -> Iterator[str]:
    facts = [fact for model in models for fact in model.facts]
    if used := sum(fact.user_tokens for fact in facts):
        cost = f" and {dollars(usd)}" if (usd := sum(fact.user_cost for fact in facts)) else ""
        yield f"The model that played the user took {tokens(used)} tokens{cost}, which are billed apart."
    strayed = {model.name: sum(fact.lost.count("user_off_brief") for fact in model.facts) for model in models}
    if total := sum(strayed.values()):
        where = listed(f"{name} ({number:,})" for name, number in strayed.items() if number)
        yield f"The user leaked or left its brief in {counted(total, 'attempt')}, now left out: {where}."


def _dropped(models: Sequence[Results]) -> Iterator[str]:
    for model in models:
        if dropped := [fact.dropped_params for fact in model.facts if fact.dropped_params]:
            names = listed(sorted(set().union(*dropped)), 9)
            runs = counted(len(dropped), "run")
            yield f"The endpoint of {model.name} refused {names}, so {runs} went without."


def differences(models: Sequence[Results]) -> Iterator[str]:
    """Where the results differ in more than the model."""
    real = [model for model in models if not model.scripted]
    ours = [model.spec for model in real if model.spec and not model.unsigned]
    if fields := [name for name in _SET_UP if any(getattr(s, name) != getattr(ours[0], name) for s in ours)]:
        yield f"The models' settings differ in {listed(fields, 9)}."
    if len({model.unsigned for model in real}) > 1:
        yield "Imported results came from another runtime and judge, so they compare only in kind."
    plans = list({id(m.settings): m.settings for m in real if m.settings and not m.unsigned}.values())
    if parts := _changed([shared_identity(plan) for plan in plans]):
        yield f"The runs differ in more than the model: {listed(sorted(parts), 9)}."
    if "image" not in parts and len({fact.image for model in real for fact in model.facts} - {None}) > 1:
        yield "The runs differ in more than the model: the sandbox image's digest."
    yield from _task_changes(plans, "execution", "set")
    yield from _task_changes(plans, "scoring", "scored")


def _task_changes(
    plans: Sequence[Settings], side: Literal["execution", "scoring"], verb: str
) -> Iterator[str]:
    if len(plans) < 2:
        return
    changed = [
        parts
        for task in {task for plan in plans for task in plan.tasks}
        if (parts := _changed([getattr(plan.tasks[task], side) for plan in plans if task in plan.tasks]))
    ]
    if changed:
        named = listed(sorted(set().union(*changed)), 9)
        yield f"Not {verb} alike for every model: {counted(len(changed), 'task')} ({named})."


def _changed(identities: Sequence[Identity]) -> set[str]:
    parts = {part for identity in identities for part in identity}
    return {part for part in parts if len({identity.get(part) for identity in identities}) > 1}
