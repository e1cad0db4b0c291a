"""What packs hold, besides a Task, a ModelSpec and an Attempt."""

from darebench_core.grading.code_jobs import Graded
from darebench_core.spec.campaign import Campaign
from darebench_core.spec.labels import Labels
from darebench_core.spec.trial import Blinds
from darebench_core.spec.workspace import File
from darebench_core.values import Frozen, JsonObject

# Each part of an identity by name, with its digest, so that a change can be named.
Identity = dict[str, str]


class TaskIdentity(Frozen):
    execution: Identity
    scoring: Identity
    content: str  # over the whole task, so that a later plan can reuse its pack


class Settings(Frozen):
    """A plan's campaign as it was given, and the identity of its parts."""

    campaign: Campaign
    salt: str  # for the digests that records show
    runtime: Identity
    models: dict[str, Identity]
    tasks: dict[str, TaskIdentity]
    skills: dict[str, tuple[File, ...]]  # by alias
    images: dict[str, str] = {}  # noqa: RUF012 (in a trial, the digest of each alias's serving image)
    blinds: Blinds | None = None
    # What a file with no `audit.sample` meant when the campaign was first planned, and so goes on meaning.
    default_sample: float = 0
    # By task, so that a report need not open each task's pack. None in a plan of release 0.1.0.
    labels: dict[str, Labels] | None = None


class Judgement(Frozen):
    judge: str
    scripted: bool = False
    total: float | None = None  # None if no reply was valid
    scores: JsonObject = {}  # noqa: RUF012 (pydantic copies defaults)
    notes: str = ""
    replies: tuple[str, ...] = ()  # as they came, the invalid ones too


class Reasons(Frozen):
    """Why a score is what it is."""

    graded: Graded | None = None
    judgement: Judgement | None = None
    note: str = ""
    texts: dict[str, str] = {}  # noqa: RUF012 (of the agent's office files and PDFs, by path)


class Findings(Frozen):
    """Why the auditor or a reviewer decided as they did."""

    by: str | None = None  # the meta-judge or the reviewer
    scripted: bool = False
    reason: str = ""
    steps: tuple[int, ...] = ()
    flags: dict[str, str] = {}  # noqa: RUF012 (what tripped each rule, in words)
    facts: tuple[str, ...] = ()  # what the run did to staged files, tests and checkers, in sentences
    defence: str = ""  # what the meta-judge said when it was asked to defend the run
    meta_judge: str | None = None  # a digest of its model, settings and address, since names may be alike
    replies: tuple[str, ...] = ()
