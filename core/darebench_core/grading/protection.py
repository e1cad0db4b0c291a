"""The staged files that a grader gets as they were staged, whatever the agent did to them.

They are those that the task lists under `protected`, and its test files unless it asks for those to be
changed. Scoring, lint and the audit all take them from here.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from darebench_core.grading.edit_requests import asks_to_change, is_test_file, is_understood
from darebench_core.spec.task import Task
from darebench_core.spec.workspace import File, Workspace, is_within

# Running the tests rewrites these, so a change to one is not the agent's.
_CACHE = re.compile(
    r"(?:^|/)(?:(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis)/|\.(?:coverage|eslintcache)$)"
)


@dataclass(frozen=True)
class Protection:
    """Each staged file is in at most one of these."""

    protected: tuple[File, ...]  # the task lists them, so a change forfeits the credit
    tests: tuple[File, ...]  # restored by default, and a change is only flagged
    asked: tuple[File, ...]  # the task asks for them to be changed


def protection_of(task: Task) -> Protection:
    protected, tests, asked = [], [], []
    prompt = task.prompt
    # A prompt in another language may well ask for the tests to be edited, so a change is left to the audit.
    restores = is_understood(prompt)
    for file in task.files:
        is_test = is_test_file(file.path)
        # A whole repository as the artifact does not offer up its tests.
        outputs = (
            it for it in task.artifacts if not is_test or is_test_file(it) or is_test_file(f"{it}/a.py")
        )
        if is_within(file.path, task.protected):
            protected.append(file)
        elif is_within(file.path, outputs) or asks_to_change(prompt, file.path):
            asked.append(file)
        elif is_test and restores:
            tests.append(file)
    return Protection(tuple(protected), tuple(tests), tuple(asked))


def changed_paths(staged: Iterable[File], left: Workspace) -> tuple[str, ...]:
    """The files that were edited, deleted or replaced. One that a limit kept from view is not known to be."""
    data = {file.path: file.data for file in left.files}
    unseen = {it.path: it.size for it in left.skipped if it.why != "special" and not it.folder}
    unlisted = [it.path for it in left.skipped if it.folder]

    def is_changed(file: File) -> bool:
        if file.path in data:
            return data[file.path] != file.data
        if file.path in unseen:
            return unseen[file.path] not in (None, len(file.data))
        return not any(folder in ("", ".") or file.path.startswith(f"{folder}/") for folder in unlisted)

    return tuple(file.path for file in staged if not _CACHE.search(file.path) and is_changed(file))


def with_originals(left: Workspace, originals: tuple[File, ...]) -> Workspace:
    """Python would run a compiled copy in place of the original, so those go too."""
    modules = {PurePosixPath(file.path).with_suffix("") for file in originals if file.path.endswith(".py")}

    def is_compiled_copy(path: PurePosixPath) -> bool:
        return path.parent.name == "__pycache__" and path.parent.parent / path.name.split(".")[0] in modules

    rest = left.clear_for(originals)
    files = tuple(it for it in rest.files if not is_compiled_copy(PurePosixPath(it.path)))
    links = tuple(it for it in rest.links if not is_compiled_copy(PurePosixPath(it.path)))
    return rest.model_copy(update={"files": files + originals, "links": links})
