"""From a campaign file, or the flags that stand in for one, to a submission."""

import getpass
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from darebench._agent_files import with_build_context, with_files
from darebench_controller.campaigns.submission import Submission, distinct_tasks
from darebench_controller.models.vllm.presets import with_preset
from darebench_core.errors import BadInput, located
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.files.documents import parse_yaml, validate
from darebench_core.files.text import MAX_TEXT_BYTES, read_bytes, read_text
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.environment import Environment
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.site import with_paths_from
from darebench_core.spec.task import Task
from darebench_core.spec.workspace import File
from darebench_core.task_file.assets import stays_inside
from darebench_tasks.sources import Found, Selection, find_tasks, load_tasks, select

if TYPE_CHECKING:
    from darebench_controller.service.task_sets import TaskSet


class Uploads(Protocol):
    def uploaded(self, source: str) -> "TaskSet":
        """What a campaign names as store:DIGEST."""


def read_fields(file: Path) -> dict[str, Any]:
    fields = parse_yaml(read_text(file), file)
    if not isinstance(fields, dict):
        remedy = "A campaign file has the keys name, tasks and models."
        raise BadInput("is empty" if fields is None else "is not a campaign file", file=file, remedy=remedy)
    return fields


def build_submission(
    fields: Mapping[str, Any], file: Path | None, selection: Selection, client: Uploads | None = None
) -> Submission:
    base = file.parent if file else Path()
    campaign = _campaign(fields, file)
    with located(file=file):
        sources = campaign.tasks
        tasks = _tasks(sources, base, selection, client)
        campaign = campaign.with_specs(lambda spec: _with_agent_files(spec, base, sources, client))
        campaign = with_build_context(campaign, base)
        skills = {model.name: _skills(model, base, client) for model in campaign.models if model.skills}
    return Submission(campaign, tasks, local_user(), skills)


def tasks_to_lint(sources: Sequence[str], selection: Selection) -> tuple[tuple[Found, ...], Environment]:
    """With their default environment. A campaign file, given alone, stands for its tasks."""
    file = Path(sources[0])
    if len(sources) > 1 or file.suffix.lower() not in (".yaml", ".yml"):
        return find_tasks(sources, Path(), selection), Environment()
    campaign = validate(Campaign, read_fields(file), file)
    with located(file=file):
        found = find_tasks(campaign.tasks, file.parent, selection)
        return found, with_build_context(campaign, file.parent).environment


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user need not have a name
        return f"uid {os.getuid()}"


def _tasks(
    sources: Sequence[str], base: Path, selection: Selection, client: Uploads | None
) -> tuple[Task, ...]:
    if client is None or not any(source.startswith("store:") for source in sources):
        return load_tasks(sources, base, selection)
    left_out = tuple(source for source in sources if source.startswith("!"))
    sets = (
        client.uploaded(source).tasks if source.startswith("store:") else load_tasks([source], base)
        for source in sources
        if source not in left_out
    )
    tasks = distinct_tasks(task for each in sets for task in each)
    return select(list(tasks), selection.model_copy(update={"only": selection.only + left_out}))


def _with_agent_files(spec: ModelSpec, base: Path, tasks: Sequence[str], client: Uploads | None) -> ModelSpec:
    source = (spec.agent and spec.agent.files) or ""
    if client and source.startswith("store:"):
        return spec.with_agent_files(client.uploaded(source).agent)
    return with_files(spec, base, tasks)


def _skills(model: ModelSpec, base: Path, client: Uploads | None) -> tuple[File, ...]:
    files: list[File] = []
    for given in model.skills:
        if client and given.startswith("store:"):
            files += client.uploaded(given).skills
            continue
        folder = (base / given).resolve()
        if not (folder / "SKILL.md").is_file():
            remedy = "A skill is a folder that holds SKILL.md."
            raise BadInput(f"{given!r} is not a skill", field=f"{model.name}.skills", remedy=remedy)
        for path in sorted(folder.rglob("*")):
            inner = path.relative_to(folder.parent)
            if not stays_inside(path, folder):
                raise BadInput("is a link that leaves its skill", file=path, remedy="Copy it in its place.")
            if path.is_file() and ".git" not in inner.parts:
                data = read_bytes(path, MAX_TEXT_BYTES)
                files.append(File(path=inner.as_posix(), data=data, executable=os.access(path, os.X_OK)))
    return tuple(files)


def regrade_submission(stored: CampaignEvidence, file: Path | None, sources: Sequence[str]) -> Submission:
    """The stored campaign with the judges of `file`, and with each of its tasks as it now is on disk."""
    campaign, base = stored.settings().campaign, Path()
    if file is not None:
        given = _campaign(read_fields(file), file)
        campaign = campaign.model_copy(update={"judge": given.judge, "meta_judge": given.meta_judge})
        sources, base = (sources, base) if sources else (given.tasks, file.parent)
    found = {task.id: task for task in find_tasks(sources, base) if task.id in stored.tasks}
    if not found:
        raise BadInput(f"holds none of the tasks of {stored.name}", file=file, field="tasks")
    fresh = {name: task if isinstance(task, Task) else task.load() for name, task in found.items()}
    return Submission.from_stored(stored, campaign, fresh, local_user())


def _campaign(fields: Mapping[str, Any], file: Path | None) -> Campaign:
    base = file.parent if file else Path()
    campaign = validate(Campaign, dict(fields), file)
    with located(file=file):
        return campaign.with_specs(lambda spec: with_preset(with_paths_from(base, spec)))


def check_meta_judge(campaign: Campaign) -> None:
    """The controller does not know the auditor's scripts, so a misspelt one is caught here."""
    if campaign.meta_judge and campaign.meta_judge.script:
        from darebench_auditor.review.meta_judge import open_meta_judge  # which compiles every rule

        with located(field="meta_judge"):
            open_meta_judge(campaign.meta_judge, {})
