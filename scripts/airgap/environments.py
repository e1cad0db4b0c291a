"""The built environments of some campaigns, for a machine that can reach no package source."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from darebench._campaign_file import build_submission, read_fields
from darebench_controller.campaigns.environments import with_default_environment, with_locks
from darebench_controller.campaigns.submission import Submission
from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.cache.layers import ABOUT
from darebench_controller.sandbox.packages.build import installed
from darebench_controller.sandbox.packages.for_tasks import environment_folder, environment_lock_file
from darebench_controller.sandbox.packages.resolve import lock_file
from darebench_core.errors import located
from darebench_tasks.sources import Selection


def built_environments(campaigns: Sequence[Path]) -> list[Path]:
    """The folders and files of the cache that their tasks and agents need."""
    paths = []
    for file in campaigns:
        submission = with_default_environment(build_submission(read_fields(file), file, Selection()))
        with located(file=file):
            paths += asyncio.run(_build(with_locks(submission, None, print)))
    return sorted({*paths, *(path.with_suffix(ABOUT) for path in paths if path.is_dir())})


async def _build(submission: Submission) -> list[Path]:
    paths = []
    for agent in (model.agent for model in submission.campaign.models):
        if agent and agent.environment.lock:
            paths += [await installed(agent.environment.lock, print), lock_file(agent.environment)]
    async with open_sandboxes("auto", print) as sandboxes:
        for task in submission.tasks:
            if lock := task.environment.lock:
                packages = task.environment.packages_alone().with_lock(lock)
                with located(field=f"task {task.id}: environment"):
                    await sandboxes.within(packages).prepare(print)
                paths += [environment_folder(packages, lock), environment_lock_file(packages)]
    return paths
