"""Writes Tasks as files that read back as the same Tasks.

A text that a Markdown section would not give back unchanged goes under `sections` in the front matter.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from darebench_core.errors import BadInput
from darebench_core.spec.task import GRADER_SECONDS, Task, Weights
from darebench_core.spec.workspace import File
from darebench_core.task_file import markdown
from darebench_core.task_file.commands import command_of
from darebench_core.task_file.dockerfiles import dockerfile_keys
from darebench_core.task_file.markdown import CHECKS, EXPECTED, GOLD, PROMPT, RUBRIC, SOLUTION
from darebench_core.task_file.published import implied_environment, serves_the_grader, source_of
from darebench_core.task_file.toolbox import system_keys


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # The reader takes 1e3 for a number, which PyYAML would leave unquoted.
    unusual = re.search(r"^[-+.\d]|[\x85\u2028\u2029]", text)
    style = '"' if unusual else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def write_tasks(tasks: Sequence[Task], folder: Path) -> tuple[Path, ...]:
    """Write `folder/NAME.md` and `folder/assets/NAME/` for each task. It never overwrites other content."""
    names = _file_names(task.id for task in tasks)
    files = [file for task, name in zip(tasks, names, strict=True) for file in task_as_files(task, name)]
    try:
        for file in files:
            path = folder / file.path
            if path.exists() and path.read_bytes() != file.data:
                raise BadInput("already exists", file=path, remedy="Remove it, or choose another folder.")
        # The task files come last, so that an interrupted write leaves no task without its fixtures.
        for file in sorted(files, key=lambda file: "/" not in file.path):
            file.write_into(folder)
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        raise BadInput(cause, file=error.filename or folder, remedy="Choose another folder.") from None
    return tuple(folder / f"{name}.md" for name in names)


def task_as_files(task: Task, name: str) -> list[File]:
    assets: list[File] = []

    def entries(files: Iterable[File], part: str) -> list[dict[str, Any]]:
        listed: list[dict[str, Any]] = []
        for file in files:
            # A backslash in `source` or `dest` would be read as a Windows separator.
            source = f"{name}/{part}/{file.path}".replace("\\", "%5C")
            assets.append(file.model_copy(update={"path": f"assets/{source}"}))
            listed.append({"source": source, "path" if "\\" in file.path else "dest": file.path})
            if file.executable:
                listed[-1]["executable"] = True
        return listed

    staged = entries(task.files, "workspace")
    for entry, file in zip(staged, task.files, strict=True):
        if serves_the_grader(file.path, task.id, task.scorer.grader or ""):
            entry["grader_only"] = False
    staged += [entry | {"grader_only": True} for entry in entries(task.scorer.files, "grader")]
    servers = [
        {"name": server.name, "command": list(server.command), "files": entries(server.files, f"mcp-{index}")}
        for index, server in enumerate(task.mcp_servers)
    ]
    sections = _sections(task)
    plain = {title: text for title, text in sections.items() if _survives(title, text)}
    optional = {
        "workspace_files": staged,
        "protected": list(task.protected),
        "skills": entries(task.skills, "skills"),
        "mcp_servers": servers,
        **system_keys(task, entries),
        "corpus": [page.model_dump() for page in task.corpus],
        "sections": {title: text for title, text in sections.items() if title not in plain},
    }
    keys = _plain_keys(task) | {key: value for key, value in optional.items() if value}
    if task.environment.dockerfile:
        keys["environment"] |= dockerfile_keys(task.environment, entries)
    front = yaml.dump(keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in plain.items())
    return [File(path=f"{name}.md", data=f"---\n{front}---\n{body}".encode()), *assets]


def _plain_keys(task: Task) -> dict[str, Any]:
    labels = {
        "name": task.name,
        "category": task.category,
        "level": task.level,
        "family": task.family,
        "length": task.length,
        "unmet": task.unmet,
        "unmet_because": task.unmet_because,
    }
    seconds = task.timeout_seconds
    keys: dict[str, Any] = {
        "id": task.id,
        **{key: value for key, value in labels.items() if value},
        **({"tags": list(task.tags)} if task.tags else {}),
        "workload": task.workload,
        "grading_type": task.scorer.type,
        "timeout_seconds": int(seconds) if seconds == int(seconds) else seconds,
        "artifacts": list(task.artifacts),
    }
    if task.scorer.answer:
        keys["answer"] = task.scorer.answer.model_dump(mode="json", exclude_defaults=True)
    if task.scorer.timeout_seconds != GRADER_SECONDS:
        keys["grader_timeout_seconds"] = task.scorer.timeout_seconds
    if task.scorer.weights != Weights():
        keys["grading_weights"] = task.scorer.weights.model_dump()
    not_written = {"lock", "image_id", "base", "context"}
    if environment := task.environment.model_dump(mode="json", exclude=not_written, exclude_defaults=True):
        keys["environment"] = environment
    elif implied_environment(task.id).sets:
        keys["environment"] = {"sets": []}
    if task.tools is not None:
        keys["tools"] = list(task.tools)
    source = source_of(task.id)
    if task.live_web or (source and source.live_web):
        keys["live_web"] = task.live_web
    if len(task.turns) > 1:
        keys["multi_session"] = True
        keys["sessions"] = [
            {"prompt": turn} | ({"new_session": True} if number and not place else {})
            for number, conversation in enumerate(task.conversations)
            for place, turn in enumerate(conversation)
        ]
        for turn, steps in task.interrupt_after.items():
            keys["sessions"][turn]["interrupt_after"] = steps
    if task.user:
        keys["user"] = task.user.model_dump(mode="json", exclude_defaults=True)
    return keys


def _sections(task: Task) -> dict[str, str]:
    scorer = task.scorer
    sections = {
        PROMPT: "" if len(task.turns) > 1 else task.prompt,
        EXPECTED: scorer.expected_behavior,
        CHECKS: "" if scorer.grader is None else _grader_fence(scorer.grader),
        RUBRIC: scorer.rubric,
        GOLD: scorer.gold_answer,
        SOLUTION: "\n\n".join(markdown.fenced(script.language, script.source) for script in task.solution),
    }
    return {title: text for title, text in sections.items() if text}


def _grader_fence(grader: str) -> str:
    command = command_of(grader)
    return markdown.fenced("bash", command) if command else markdown.fenced("python", grader)


def _survives(title: str, text: str) -> bool:
    try:
        found = markdown.split_sections(f"## {title}\n\n{text}\n\n## {markdown.NOTES}\n\nend", "")
    except BadInput:
        return False
    return found == {title: text, markdown.NOTES: "end"} and not re.search("[\r\0]", text)


def _file_names(ids: Iterable[str]) -> list[str]:
    taken: dict[str, str] = {}
    for task_id in ids:
        stem = "task_" + re.sub(r"[^\w-]+", "_", task_id.removeprefix("task_"))[:60]
        numbered = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
        name = next(name for name in numbered if name.casefold() not in taken)
        taken[name.casefold()] = name
    return list(taken.values())
