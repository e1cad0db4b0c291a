"""From a task file to a Task, in two steps, so that a task which is left out cannot fail a campaign."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from darebench_core.documents import did_you_mean, parse_yaml, validate
from darebench_core.errors import BadInput
from darebench_core.task import McpServer, Page, Scorer, Script, Task
from darebench_core.task_file import markdown
from darebench_core.task_file.assets import Assets
from darebench_core.task_file.front_matter import DESCRIPTIVE_KEYS, FileEntry, FrontMatter, Identity
from darebench_core.task_file.markdown import CHECKS, CRITERIA, EXPECTED, GOLD, PROMPT, RUBRIC, SOLUTION
from darebench_core.task_file.published import serves_the_agent_too, serves_the_grader, source_of
from darebench_core.text_files import read_text
from darebench_core.workloads import Workload
from darebench_core.workspace import File

DEFAULT_ARTIFACT = "answer.txt"
# Not final_answer.txt or out/answer.txt. ASCII, because Chinese puts no space before a file's name.
_NAMES_THE_DEFAULT = re.compile(r"(?:(?<![\w./-])(?:\./)?|workspace\W?/)answer\.txt(?!\.?\w)", re.ASCII)

_LANGUAGES: dict[str, Literal["bash", "python"]] = {
    "python": "python",
    "python3": "python",
    "py": "python",
    "bash": "bash",
    "sh": "bash",
    "shell": "bash",
}


@dataclass(frozen=True)
class TaskFile:
    """A file read only far enough to select it."""

    path: Path
    id: str
    workload: Workload
    judged: bool
    keys: dict[str, Any]
    body: str

    def load(self) -> Task:
        front = self._front_matter()
        sections = markdown.split_sections(self.body, self.path) | front.sections
        conversations = _conversations(front, sections, self.path)
        turns = [turn for conversation in conversations for turn in conversation]
        prompt = "\n".join(turns)
        assets = Assets(self.path)
        scorer = _scorer(front, sections, self.path)
        for_agent, for_grader = _stage(front, assets, prompt, scorer.grader or "")
        implied = (DEFAULT_ARTIFACT,) if _NAMES_THE_DEFAULT.search(prompt) else ()
        return Task(
            id=self.id,
            name=front.name,
            category=front.category,
            level=front.level,
            family=front.family,
            workload=self.workload,
            conversations=conversations,
            timeout_seconds=front.timeout_seconds,
            files=for_agent,
            tools=front.tools,
            skills=_skills(front, assets),
            mcp_servers=_servers(front, assets),
            corpus=_corpus(front, assets),
            live_web=_needs_live_web(front),
            artifacts=implied if front.artifacts is None else front.artifacts,
            scorer=scorer.model_copy(update={"files": for_grader}),
            solution=_solution(sections.get(SOLUTION, ""), len(turns), self.path),
        )

    def _front_matter(self) -> FrontMatter:
        for key in self.keys:
            if key not in FrontMatter.model_fields:
                hint = did_you_mean(key, FrontMatter.model_fields)
                fix = hint if hint.startswith("Did") else "Remove it, or move it under `metadata`."
                raise self._unimplemented(key, "is not a key that DAREBench implements", fix)
        try:
            front = validate(FrontMatter, self.keys, self.path)
        except BadInput as error:
            raise self._unimplemented(error.field, error.cause, error.remedy) from None
        if source_of(self.id) is None:  # the authors' runner ignores `environment`, so their tasks may too
            if front.environment.type not in ("sandbox", "browser"):
                cause = f"{front.environment.type!r} is not implemented"
                raise self._unimplemented("environment.type", cause, "Use sandbox.")
            for need in set(front.environment.requirements or ()) - {"web_search", "web_fetch"}:
                cause = f"{need!r} is not implemented"
                raise self._unimplemented("environment.requirements", cause, "Remove it.")
        return front

    def _unimplemented(self, field: str | None, cause: str, fix: str | None) -> BadInput:
        pattern = shlex.quote(f"!{self.id}")
        way_out = f"To leave this task out, pass --only {pattern}, or add {pattern} to the campaign's tasks."
        return BadInput(cause, file=self.path, field=field, remedy=f"{fix}\n{way_out}")


def open_task_file(path: Path) -> TaskFile:
    front, body = markdown.split_front_matter(read_text(path), path)
    given = parse_yaml(front, path) or {}
    if not isinstance(given, dict):
        raise BadInput("the front matter is not a mapping", file=path, remedy="Write `key: value` lines.")
    keys = {"id": path.stem} | {
        str(key): value for key, value in given.items() if value is not None and key not in DESCRIPTIVE_KEYS
    }
    identity = validate(Identity, {key: keys[key] for key in Identity.model_fields if key in keys}, path)
    source = source_of(identity.id)
    workload = identity.workload or (source.workload if source else "unclassified")
    return TaskFile(path, identity.id, workload, identity.grading_type != "automated", keys, body)


def _conversations(front: FrontMatter, sections: dict[str, str], file: Path) -> tuple[tuple[str, ...], ...]:
    if front.multi_session is not None and front.multi_session != bool(front.sessions):
        remedy = "Give `multi_session: true` together with `sessions: [{prompt: ...}]`, or neither."
        raise BadInput("does not agree with `sessions`", file=file, field="multi_session", remedy=remedy)
    if not front.sessions:
        if not sections.get(PROMPT, "").strip():
            remedy = "Add a `## Prompt` section that says what the agent is to do."
            raise BadInput("is missing or empty", file=file, field=PROMPT, remedy=remedy)
        return ((sections[PROMPT],),)
    conversations: list[tuple[str, ...]] = []
    for index, session in enumerate(front.sessions):
        if not session.prompt.strip():
            where = f"sessions[{index}].prompt"
            raise BadInput(
                "is missing or empty", file=file, field=where, remedy="Say what to do in this turn."
            )
        so_far = () if session.new_session or not conversations else conversations.pop()
        conversations.append((*so_far, session.prompt))
    return tuple(conversations)


def _scorer(front: FrontMatter, sections: dict[str, str], file: Path) -> Scorer:
    graders = [script.source for script in _scripts(sections.get(CHECKS, "")) if script.language == "python"]
    scorer = Scorer(
        type=front.grading_type,
        weights=front.grading_weights,
        grader=graders[0] if graders else None,
        expected_behavior=sections.get(EXPECTED, ""),
        rubric=sections.get(RUBRIC, "").strip() or sections.get(CRITERIA, ""),
        gold_answer=sections.get(GOLD, ""),
    )
    if scorer.type != "llm_judge" and scorer.grader is None:
        cause = f"holds no Python fence, which grading_type {scorer.type} needs"
        remedy = "Add a ```python fence that defines grade(transcript, workspace_path), or use llm_judge."
        raise BadInput(cause, file=file, field=CHECKS, remedy=remedy)
    if scorer.type != "automated" and not (scorer.rubric or scorer.expected_behavior or scorer.gold_answer):
        remedy = f"Add a `## {RUBRIC}` section that says what earns credit."
        raise BadInput(
            "is missing, so the judge has nothing to go by", file=file, field=RUBRIC, remedy=remedy
        )
    if scorer.type == "hybrid" and scorer.weights.automated + scorer.weights.llm_judge == 0:
        raise BadInput("are both 0", file=file, field="grading_weights", remedy="Make one of them positive.")
    return scorer


def _scripts(section: str) -> list[Script]:
    return [
        Script(language=_LANGUAGES[fence.language], source=fence.code)
        for fence in markdown.fences(section)
        if fence.language in _LANGUAGES
    ]


def _solution(section: str, turns: int, file: Path) -> tuple[Script, ...]:
    scripts = _scripts(section)
    if len(scripts) > turns:
        cause = f"holds {len(scripts)} scripts, but the task has {turns} turn(s)"
        raise BadInput(cause, file=file, field=SOLUTION, remedy="Give one bash or python fence a turn.")
    if not scripts and markdown.fences(section):
        remedy = "Open the fence with ```bash or ```python."
        raise BadInput("holds no script that can be run", file=file, field=SOLUTION, remedy=remedy)
    return tuple(scripts)


def _stage(
    front: FrontMatter, assets: Assets, prompt: str, grader: str
) -> tuple[tuple[File, ...], tuple[File, ...]]:
    """The agent's files and the grader's."""
    for_agent: list[File] = []
    for_grader: list[File] = []
    for index, entry in enumerate(front.workspace_files):
        for file in assets.files(entry, f"workspace_files[{index}]"):
            if entry.grader_only is not None:
                (for_grader if entry.grader_only else for_agent).append(file)
            elif serves_the_grader(file.path, front.id, grader):
                for_grader.append(file)
                if serves_the_agent_too(file.path, prompt):
                    for_agent.append(file)
            else:
                for_agent.append(file)
    return _distinct(for_agent, assets, "workspace_files"), _distinct(for_grader, assets, "workspace_files")


def _gather(entries: Sequence[FileEntry], assets: Assets, field: str) -> tuple[File, ...]:
    files: list[File] = []
    for index, entry in enumerate(entries):
        if entry.grader_only is not None:
            where, remedy = f"{field}[{index}].grader_only", "Move the entry to workspace_files."
            raise BadInput("has no meaning here", file=assets.task_file, field=where, remedy=remedy)
        files += assets.files(entry, f"{field}[{index}]")
    return _distinct(files, assets, field)


def _distinct(files: Iterable[File], assets: Assets, field: str) -> tuple[File, ...]:
    by_path: dict[str, File] = {}
    clashes = [file.path for file in files if by_path.setdefault(file.path, file) != file]
    clashes += [str(up) for path in by_path for up in PurePosixPath(path).parents if str(up) in by_path]
    if clashes:
        cause = f"two entries claim the path {clashes[0]!r}"
        raise BadInput(cause, file=assets.task_file, field=field, remedy="Give each its own destination.")
    return tuple(by_path.values())


def _skills(front: FrontMatter, assets: Assets) -> tuple[File, ...]:
    files = _gather(front.skills, assets, "skills")
    paths = [file.path for file in files]
    for skill in (path.partition("/")[0] for path in paths):
        if f"{skill}/SKILL.md" not in paths:
            remedy = "List each skill as the folder under assets/ that holds its SKILL.md."
            raise BadInput(f"{skill!r} has no SKILL.md", file=assets.task_file, field="skills", remedy=remedy)
    return files


def _servers(front: FrontMatter, assets: Assets) -> tuple[McpServer, ...]:
    return tuple(
        McpServer(
            name=it.name, command=it.command, files=_gather(it.files, assets, f"mcp_servers[{n}].files")
        )
        for n, it in enumerate(front.mcp_servers)
    )


def _corpus(front: FrontMatter, assets: Assets) -> tuple[Page, ...]:
    return tuple(
        Page(
            url=page.url,
            title=page.title,
            text=assets.text(page.source, f"corpus[{index}]") if page.source else page.text or "",
        )
        for index, page in enumerate(front.corpus)
    )


def _needs_live_web(front: FrontMatter) -> bool:
    if front.live_web is not None:
        return front.live_web
    source = source_of(front.id)
    return not front.corpus and (source.live_web if source else bool(front.environment.requirements))
