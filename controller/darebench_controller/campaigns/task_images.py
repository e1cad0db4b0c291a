"""Deciding, before a campaign is stored, what becomes of the tasks that bring an image.

Each is held to the operator's policy. Where the back end can run it, its image is built or pulled and the
digest is written into the task, and so into the evidence and the identity. Elsewhere it is not applicable.
"""

import asyncio
from collections import Counter
from contextlib import closing
from dataclasses import replace

from darebench_controller.campaigns.submission import Submission
from darebench_controller.sandbox.cache.toolchain import Say
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_controller.workers.host import Host
from darebench_core.errors import BadInput, located
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.spec.campaign import SandboxKind
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import Task


def with_images(host: Host, submission: Submission, say: Say) -> Submission:
    """Raises BadInput if the policy refuses a task, or its image cannot be built or pulled."""
    for task in submission.tasks:
        host.admit(task)
    # An id that came with the submission is dropped, since it could name any image of the engine.
    wanting = [
        _with_id(task, None) for task in submission.tasks if task.environment.has_image and not task.unmet
    ]
    if not wanting:
        return submission
    kind = host.sandbox or submission.campaign.sandbox
    pinned = asyncio.run(_pinned(wanting, kind, say)) if kind in ("auto", "docker") else None
    tasks = pinned or [_off_docker(task, kind) for task in wanting]
    for why, count in Counter(task.unmet_because for task in tasks if task.unmet).items():
        say(f"warning: {count} of the tasks will be left out. {why}")
    decided = {task.id: task for task in tasks}
    return replace(submission, tasks=tuple(decided.get(task.id, task) for task in submission.tasks))


def with_images_as_stored(submission: Submission, stored: CampaignEvidence) -> Submission:
    """A regrade uses the image that the agent had, though its name may have moved since."""

    def as_stored(task: Task) -> Task:
        if not task.environment.has_image or task.id not in stored.tasks:
            return task
        earlier = stored.task(stored.tasks[task.id].pack)
        unmet = {"unmet": earlier.unmet, "unmet_because": earlier.unmet_because}
        return _with_id(task, earlier.environment.image_id).model_copy(update=unmet)

    return replace(submission, tasks=tuple(map(as_stored, submission.tasks)))


async def _pinned(tasks: list[Task], kind: SandboxKind, say: Say) -> list[Task] | None:
    """None if Docker was not asked for, and is not there."""
    from darebench_controller.sandbox.docker.building import task_image
    from darebench_controller.sandbox.docker.engine import Engine, NoEngine

    try:
        engine = Engine(None)
    except NoEngine:
        if kind == "auto":
            return None
        raise

    async def digest(environment: Environment) -> str:
        try:
            return (await task_image(engine, environment, say)).digest
        except SandboxLost as lost:
            if lost.reason == "sandbox_failed":
                raise
            raise BadInput(lost.cause, remedy=lost.remedy) from None

    pinned = []
    with closing(engine):
        for task in tasks:
            with located(field=f"task {task.id}: environment"):
                pinned.append(_with_id(task, await digest(task.environment)))
    return pinned


def _off_docker(task: Task, kind: SandboxKind) -> Task:
    here = "no Docker engine answers" if kind == "auto" else f"the sandbox is {kind}"
    if task.environment.needs_docker and kind == "kubernetes":
        reason, needs = "needs_docker", "A Dockerfile, root or a writable root needs Docker"
    elif kind != "kubernetes":
        reason, needs = "needs_containers", "A task's own image needs a container"
    else:
        return task
    return task.model_copy(update={"unmet": reason, "unmet_because": f"{needs}, and {here}."})


def _with_id(task: Task, image_id: str | None) -> Task:
    environment = task.environment.model_copy(update={"image_id": image_id})
    return task.model_copy(update={"environment": environment})
