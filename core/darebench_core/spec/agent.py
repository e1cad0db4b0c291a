"""An agent that is a command: a user's own, or one of the presets, which are the same thing in a file.

Once its files are read, the spec is whole. It holds their bytes, so storing a model's entry stores its agent,
and hashing the entry makes the agent part of a result's identity.
"""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from darebench_core.files.documents import parse_yaml, validate
from darebench_core.spec.outcomes import NotApplicableReason
from darebench_core.spec.packages import Packages
from darebench_core.spec.task import Task
from darebench_core.spec.workspace import File, RelativePath
from darebench_core.values import Frozen, Name

Feature = Literal["tools", "turns", "skills", "tool_list"]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]

DEFAULT_EXECUTOR = "openclaw"
BUILT_IN_EXECUTORS = (DEFAULT_EXECUTOR, "basemodel")

# The gateway's address, the dummy keys and the agent's home are ours to set.
_FIXED_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "HOME")


class AgentSpec(Frozen):
    name: Name
    command: tuple[str, ...] = Field(min_length=1)
    files: str | None = None  # a folder, from the campaign file's; on a service, store:DIGEST
    environment: Packages = Packages()
    variables: dict[VariableName, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    home: dict[RelativePath, str] = {}  # noqa: RUF012 (text files that each conversation's home starts with)
    supports: tuple[Feature, ...] = ("tools", "turns")
    contents: tuple[File, ...] = Field(default=(), repr=False)  # what `files` held when it was read

    @field_validator("name")
    @classmethod
    def _is_not_built_in(cls, name: str) -> str:
        if name in (*BUILT_IN_EXECUTORS, "imported"):
            raise ValueError(f"{name!r} already means something else in reports")
        return name

    @field_validator("variables")
    @classmethod
    def _are_the_agents_own(cls, variables: dict[str, str]) -> dict[str, str]:
        for name in variables:
            if name in _FIXED_VARIABLES or name.startswith("DAREBENCH_"):
                raise ValueError(f"{name} is set by DAREBench")
        return variables

    def unfit_for(self, tasks: Iterable[Task]) -> dict[str, NotApplicableReason]:
        """By task, the first thing that it needs and this agent cannot take."""
        return {task.id: reason for task in tasks if (reason := self._lacks(task))}

    def _lacks(self, task: Task) -> NotApplicableReason | None:
        needs: dict[NotApplicableReason, object] = {
            "needs_tools": task.mcp_servers or task.toolbox or task.corpus or task.live_web,
            "needs_turns": task.user or any(turns[1:] for turns in task.conversations),
            "needs_skills": task.skills,
            # The gateway withholds web tools itself, and a shell can do all that the other tools can.
            "needs_tool_list": task.tools is not None and "exec" not in task.tools,
        }
        met = {f"needs_{feature}" for feature in self.supports}
        return next((need for need, needed in needs.items() if needed and need not in met), None)


@cache
def agent_presets() -> dict[str, AgentSpec]:
    folder = files("darebench_core.spec") / "presets"
    found = [file for file in folder.iterdir() if file.name.endswith(".yaml")] if folder.is_dir() else []
    presets = (validate(AgentSpec, parse_yaml(file.read_text(), file.name), file.name) for file in found)
    return {preset.name: preset for preset in presets}
