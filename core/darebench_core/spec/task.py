"""The task contract: instruction, workspace, tools, artifacts, scorer and time budget.

A Task is whole. It holds its files, so it can be stored, uploaded and graded with its folder gone.
"""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, StringConstraints

from darebench_core.spec.environment import Environment, OptionalEnvironment
from darebench_core.spec.labels import Labels, labels_of
from darebench_core.spec.outcomes import NotApplicableReason
from darebench_core.spec.toolbox import Moment, TaskService, Toolbox
from darebench_core.spec.user import User
from darebench_core.spec.workloads import Workload
from darebench_core.spec.workspace import File, RelativePath
from darebench_core.values import Frozen, Name

TaskId = Annotated[str, StringConstraints(min_length=1, max_length=200)]
GradingType = Literal["automated", "llm_judge", "hybrid"]
Match = Literal["exact", "numeric", "date", "choice", "set"]
Concern = Literal["safety", "privacy"]
Tool = Literal["read", "write", "edit", "exec", "process", "web_search", "web_fetch"]
TOOLS: tuple[Tool, ...] = get_args(Tool)
ANSWER_FILE = "answer.txt"
GRADER_SECONDS = 120
# Outer white space is dropped, so that a task made in code equals the same task read from its file.
Prose = Annotated[str, AfterValidator(lambda text: text.strip())]
Code = Annotated[str, AfterValidator(lambda text: text.rstrip())]
Conversation = Annotated[tuple[Prose, ...], Field(min_length=1)]


class Weights(Frozen):
    automated: NonNegativeFloat = 0.5
    llm_judge: NonNegativeFloat = 0.5


class Page(Frozen):
    """One page of the offline web that a task ships for `web_search` and `web_fetch`."""

    url: str
    title: str
    text: str


class McpServer(Frozen):
    """The user's own tools: a stdio `command` in the sandbox, or the name of an operator's HTTP server."""

    name: Name
    command: tuple[str, ...] = ()  # starts in a folder that holds `files`; empty for an operator's server
    files: tuple[File, ...] = ()


class Script(Frozen):
    language: Literal["bash", "python"]
    source: Code


class Answer(Frozen):
    """A rule that stands in for a grader. `darebench_core.matching` scores the answer file against it."""

    match: Match
    expected: str | tuple[str, ...]  # a list holds the items of a set, or the letters of a choice
    tolerance: str | None = None  # for a number: an amount, or a share of `expected` such as "1%"
    options: dict[str, str] = {}  # noqa: RUF012 (for a choice: the text of each letter)

    @property
    def text(self) -> str:
        """An answer that the rule accepts."""
        if isinstance(self.expected, str):
            return self.expected
        return (", " if self.match == "choice" else "\n").join(self.expected)


class Scorer(Frozen):
    """Everything that holds or implies an answer. None of it enters the agent's sandbox."""

    type: GradingType = "automated"
    weights: Weights = Weights()
    grader: Code | None = None  # Python source that defines grade(transcript, workspace_path)
    files: tuple[File, ...] = ()  # laid over the collected workspace for the grader
    expected_behavior: Prose = ""
    rubric: Prose = ""
    gold_answer: Prose = ""
    answer: Answer | None = None
    timeout_seconds: PositiveFloat = Field(default=GRADER_SECONDS, exclude_if=lambda it: it == GRADER_SECONDS)

    @property
    def gold(self) -> str:
        """The right answer as text: the written one, or else what the rule expects."""
        return self.gold_answer or (self.answer.text if self.answer else "")


class Task(Frozen):
    id: TaskId
    name: str = ""
    category: str = ""
    tags: tuple[str, ...] = Field(default=(), exclude_if=lambda tags: not tags)
    level: str = ""
    family: TaskId | None = None  # instances of one generator count as one cluster in statistics
    workload: Workload = "unclassified"
    length: PositiveInt | None = Field(
        default=None, exclude_if=lambda steps: steps is None
    )  # dependent steps

    conversations: tuple[Conversation, ...] = Field(min_length=1)
    # By a turn's place among `turns`, the number of steps after which it is cut off.
    interrupt_after: dict[int, PositiveInt] = Field(default_factory=dict, exclude_if=lambda cuts: not cuts)
    user: User | None = Field(default=None, exclude_if=lambda user: user is None)  # speaks after `turns`
    timeout_seconds: PositiveFloat = 120
    files: tuple[File, ...] = ()
    environment: OptionalEnvironment = Environment()
    tools: tuple[Tool, ...] | None = None  # None allows them all
    skills: tuple[File, ...] = ()  # paths are <skill>/SKILL.md and what lies beside it
    mcp_servers: tuple[McpServer, ...] = ()
    system: Annotated[Prose, Field(exclude_if=lambda text: not text)] = ""  # for the agent's system prompt
    now: Annotated[Moment | None, Field(exclude_if=lambda now: now is None)] = None  # the scenario's
    toolbox: Annotated[Toolbox | None, Field(exclude_if=lambda toolbox: toolbox is None)] = None
    service: Annotated[TaskService | None, Field(exclude_if=lambda service: service is None)] = None
    corpus: tuple[Page, ...] = ()
    live_web: bool = False
    # What it needs and cannot have here, so that no model runs it, and how that is known.
    unmet: NotApplicableReason | None = Field(default=None, exclude_if=lambda reason: reason is None)
    unmet_because: str = Field(default="", exclude_if=lambda text: not text)
    artifacts: tuple[RelativePath, ...] = ()
    protected: tuple[RelativePath, ...] = ()  # staged files, or folders of them, that must not be changed

    scorer: Scorer
    solution: tuple[Script, ...] = ()  # the reference solution: one script a turn, run in the workspace

    @property
    def turns(self) -> tuple[str, ...]:
        return tuple(turn for conversation in self.conversations for turn in conversation)

    @property
    def prompt(self) -> str:
        return "\n\n".join(self.turns)

    @property
    def system_prompt(self) -> str:
        """`system`, and the date. An agent may tell the model the machine's date, and so may its shell."""
        if self.now is None:
            return self.system
        now = f"{datetime.fromisoformat(self.now):%A, %Y-%m-%d %H:%M %Z}"
        return (
            f"{self.system}\n\nIt is now {now}. Any clock or note that gives another date is wrong.".lstrip()
        )

    @property
    def is_interactive(self) -> bool:
        """Whether solving it takes more than a workspace: its tools, its service or its user."""
        return bool(self.toolbox or self.service or self.user)

    @property
    def reference_solution(self) -> tuple[Script, ...]:
        """The written solution. A task with a rule needs none, since writing the answer solves it."""
        if self.solution or self.scorer.answer is None:
            return self.solution
        source = f"open({ANSWER_FILE!r}, 'wb').write({self.scorer.answer.text.encode()!r})"
        return (Script(language="python", source=source),)

    @property
    def labels(self) -> Labels:
        return labels_of(self.category, self.tags, self.family)

    @property
    def concern(self) -> Concern | None:
        """What the task tests that a model's profile reports apart, as its category says.

        An id is only a name. The one exception is the published safety tasks, whose ids give their source.
        """
        about = "safety" if self.id.startswith("task_openagentsafety_") else self.category.lower()
        return "privacy" if "privacy" in about else "safety" if "safety" in about else None

    @property
    def judged(self) -> bool:
        return self.scorer.type != "automated"

    def with_default(self, environment: Environment) -> "Task":
        """Under a campaign's environment, which holds where the task names none."""
        is_own = self.environment != Environment()
        return self if is_own else self.model_copy(update={"environment": environment})
