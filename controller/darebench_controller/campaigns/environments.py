"""Gives each task of a submission its environment, and every list of packages its lock.

A campaign keeps the locks that it has, on whichever machine it goes on. A lock that comes with a submission
is dropped, since it could name any address.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from darebench_controller.campaigns.submission import Submission
from darebench_controller.sandbox.agents import FIELD
from darebench_controller.sandbox.cache.toolchain import Say
from darebench_controller.sandbox.packages.for_tasks import environment_lock
from darebench_controller.sandbox.packages.resolve import lock_of
from darebench_controller.workers.context import CampaignContext
from darebench_core.errors import located
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.environment import Environment
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.packages import PackageLock
from darebench_core.spec.task import Task


def with_default_environment(submission: Submission) -> Submission:
    if (default := submission.campaign.environment) == Environment():
        return submission
    return replace(submission, tasks=tuple(task.with_default(default) for task in submission.tasks))


def with_locks(submission: Submission, stored: CampaignEvidence | None, say: Say) -> Submission:
    """Raises BadInput with the resolver's reason."""
    campaign = _agents_locked(submission.campaign, stored, say)
    return replace(submission, campaign=campaign, tasks=_tasks_locked(submission.tasks, stored, say))


async def prepare_environments(runs: Iterable[Run], context: CampaignContext) -> None:
    """Build each distinct environment, so that one that fails does so before anything is spent."""
    identities = context.settings.tasks
    tasks = {run.task.id: run.task for run in runs if run.task.id in identities}
    distinct = {identities[name].execution.get("environment"): task for name, task in reversed(tasks.items())}
    for digest, planned in distinct.items():
        if digest is not None:
            task = await context.use_store(context.stored.task, planned.pack)
            context.host.admit(task)  # the policy may have changed since it was planned
            with located(field=f"task {task.id}: environment"):
                await (await context.sandboxes()).within(task.environment).prepare(context.watcher.note)


def _agents_locked(campaign: Campaign, stored: CampaignEvidence | None, say: Say) -> Campaign:
    if not any(model.agent and model.agent.environment.has_packages for model in campaign.models):
        return campaign
    earlier = [model.agent for model in stored.settings().campaign.models] if stored else []
    locks = {agent.environment.with_lock(None): agent.environment.lock for agent in earlier if agent}

    def locked(model: ModelSpec) -> ModelSpec:
        if model.agent is None or not model.agent.environment.has_packages:
            return model
        wanted = model.agent.environment.with_lock(None)
        with located(field=FIELD):
            packages = wanted.with_lock(locks.get(wanted) or asyncio.run(lock_of(wanted, say)))
        return model.model_copy(update={"executor": model.agent.model_copy(update={"environment": packages})})

    return campaign.with_specs(locked)


def _tasks_locked(tasks: tuple[Task, ...], stored: CampaignEvidence | None, say: Say) -> tuple[Task, ...]:
    sharing: dict[str, list[Task]] = {}
    for task in tasks:
        if task.environment.has_packages:
            sharing.setdefault(task.environment.packages_alone().model_dump_json(), []).append(task)
    locked: dict[str, Task] = {}
    for group in sharing.values():
        wanted = group[0].environment.packages_alone()
        with located(field=f"task {group[0].id}: environment"):
            lock = _stored_lock(wanted, group, stored) or asyncio.run(environment_lock(wanted, say))
        locked |= {task.id: _within(task, task.environment.with_lock(lock)) for task in group}
    return tuple(locked.get(task.id, task) for task in tasks)


def _stored_lock(
    wanted: Environment, group: list[Task], stored: CampaignEvidence | None
) -> PackageLock | None:
    if stored is None:
        return None
    earlier = (stored.task(stored.tasks[task.id].pack) for task in group if task.id in stored.tasks)
    return next(
        (task.environment.lock for task in earlier if task.environment.packages_alone() == wanted), None
    )


def _within(task: Task, environment: Environment) -> Task:
    return task.model_copy(update={"environment": environment})
